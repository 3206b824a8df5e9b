"""A *layer* is the shapes that one source of a `PygameScene` gives at one step."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import FrozenDict
from sensorgym._base.warnings import NoMatchWarning
from sensorgym.scene._geometry.storage.mirror import as_colliders
from sensorgym.scene.adapters.env_reader import EnvReader, Input, UnreadableError, converted
from sensorgym.scene.adapters.pygame.declared_maps import Declared, Pixels
from sensorgym.scene.adapters.pygame.headings import AngleConvention
from sensorgym.scene.adapters.pygame.pictures import Bitmap, Pictures


@dataclass(eq=False, slots=True)
class Details:
    """The optional data that a declaration such as `Circles` adds to a layer.

    Attributes:
        kept: The index of each collider's thing among all things, if only some are kept.
        angles: Each collider's heading, in radians from +x toward +y.
        rotated: Whether the colliders are rotated to match their headings.
        features: Each collider's velocity and features, in the store's columns.
        vertices: The polygons' corners relative to their centres, concatenated.
        counts: How many corners each polygon has.
    """

    kept: list[int] | None = None
    angles: Array | None = None
    rotated: bool = True
    features: Array | None = None
    vertices: Array | None = None
    counts: tuple[int, ...] = ()


@dataclass(eq=False, slots=True)
class Layer:
    """The shapes that one source gave at one step.

    Attributes:
        colliders: A row for each shape (see `mirror`). Those of bitmaps come last.
        things: The game's objects, kept to look for the observer. Each has a collider, in order,
            unless ``details`` says which were kept.
        rects: The Rect of each of those things, if they have one.
        made_from: A copy of the source's value, to tell quickly whether it has changed.
        read_features: If the features have yet to be read, it reads those of some colliders, or
            with None of all.
        indices: The colliders of each thing and each Rect, by its id, once `index` has been called.
    """

    colliders: Array
    bitmaps: tuple[Bitmap, ...] = ()
    things: Any = ()
    rects: Sequence[Any] = ()
    made_from: Any = None
    details: Details | None = None
    read_features: Callable[[list[int] | None], Array] | None = None
    indices: dict[int, Sequence[int]] | None = None

    def features_of(self, collider: int) -> Array:
        """The velocity and the features of a collider, in a layer that has some."""
        if self.read_features:
            return self.read_features([collider])[0]  # type: ignore[no-any-return]
        return self.details.features[collider]  # type: ignore[union-attr, index, no-any-return]

    def index(self) -> None:
        """Prepare for many calls of `find`."""
        kept = self.details.kept if self.details else None
        places = range(len(self.things)) if kept is None else kept
        self.indices = {}
        if isinstance(self.things, np.ndarray):
            self.indices |= _places_of(places)
        else:
            for objects in (self.things, self.rects) if self.rects else (self.things,):
                self.indices |= _places_of([id(objects[i]) for i in places])

    def find(self, observer: Any, rect: Any) -> Sequence[int]:
        """The indices of the colliders that were read from this same object, or from its Rect."""
        things, indices = self.things, self.indices
        if isinstance(things, np.ndarray):  # Each read of a row is a new view, so `is` fails.
            found = _row_in(things, converted(observer))
            if indices is not None:
                return [collider for i in found for collider in indices.get(i, ())]
        elif indices is not None:
            own = indices.get(id(observer), ())
            by_rect = indices.get(id(rect), own)
            return own if by_rect == own else sorted({*own, *by_rect})
        elif rect is not None and self.rects:
            if rect not in self.rects:
                return []
            pairs = enumerate(zip(things, self.rects, strict=True))
            found = [i for i, (thing, own) in pairs if thing is observer or own is rect]
        else:
            found = [i for i, thing in enumerate(things) if thing is observer]
        if found and self.details and (kept := self.details.kept) is not None:
            return [collider for collider, i in enumerate(kept) if i in found]
        return found


def _places_of(keys: Sequence[int]) -> dict[int, Sequence[int]]:
    """Where each key is among them."""
    places: dict[int, Sequence[int]] = dict(zip(keys, zip(range(len(keys))), strict=True))
    if len(places) < len(keys):
        places = dict.fromkeys(keys, ())
        for i, key in enumerate(keys):
            places[key] = (*places[key], i)
    return places


def _row_in(table: Array, view: Any) -> list[int]:
    """The index of the row of a table that a value is a view of, if there is one."""
    is_row = isinstance(view, np.ndarray) and view.shape == table.shape[1:]
    if not (is_row and np.may_share_memory(table, view)):
        return []
    if view.strides != table.strides[1:]:  # One of them has its columns in reverse, for example.
        return [i for i, row in enumerate(table) if np.shares_memory(row, view)]
    row, rest = divmod(view.ctypes.data - table.ctypes.data, table.strides[0] or 1)
    return [row] if 0 <= row < len(table) and not rest else []


def bitmap_layer(bitmap: Bitmap, made_from: Any) -> Layer:
    """A layer that holds one bitmap."""
    return Layer(as_colliders(bitmap.collider), (bitmap,), made_from=made_from)


def check_finite(colliders: Array) -> Array:
    """Return the colliders. Raises if one of their numbers is not finite."""
    if not math.isfinite(colliders.sum()):
        bad = colliders[np.isfinite(colliders).all(axis=1).argmin(), 1:].tolist()
        found = "x {:g}, y {:g}, half size ({:g}, {:g}) and radius {:g}".format(*bad)
        raise UnreadableError(None, "finite numbers", ValueError, found)
    return colliders


@dataclass(slots=True)
class CurrentObserver:
    """The observer of the row that is being read.

    Attributes:
        holders: Readers of the objects of which the observer may be a part, such as its position.
    """

    holders: list[Input]
    thing: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return CurrentObserver, (self.holders,)  # The game's object may not pickle.

    def objects(self, row: int) -> list[Any]:
        """The objects that may have the observer's own fields, the likeliest first."""
        return [read(row) for read in self.holders] + [self.thing]


class ReaderContext(NamedTuple):
    """What all readers of one adapter share. ``columns`` has the store's column of each feature."""

    env_reader: EnvReader
    pictures: Pictures
    convention: AngleConvention
    columns: dict[str, int]
    observer: CurrentObserver


class LayerReader(ABC):
    """Turns the value of one source into a `Layer`.

    Attributes:
        given: The declaration, or the bare source if there is none.
        source: The path or function.
        get: Gives its value for a row.
        shareable: Whether rows that get the same object, and have the same ``own_fields``, get the
            same layer.
        is_static: Whether it is read only at reset.
        own_fields: For each field of the observer that the layer depends on, a function of the row
            that reads it.
    """

    own_fields: Mapping[str, Input] = FrozenDict({})

    def __init__(self, given: Any, context: ReaderContext) -> None:
        self.given, self.env_reader, self.pictures = given, context.env_reader, context.pictures
        self.source = getattr(given, "read", given)
        self.get = context.env_reader.bind_things(self.source)
        self.shareable = isinstance(self.source, str)
        self.is_static: bool = isinstance(given, Declared) and given.static

    @abstractmethod
    def read(self, value: Any, row: int, last: Layer | None) -> Layer:
        """The layer for a value. It may be ``last``, the row's previous one."""

    def keep(self, row: int, last: Layer) -> Layer:
        """The layer of a static source, at a step after the reset."""
        return last

    def picture(self, value: Any, pixels: Pixels | None, last: Layer | None) -> Layer:
        """The layer for a Mask or a Surface."""
        bitmap = self.pictures.bitmap(value, pixels)
        return last if last and last.made_from is bitmap else bitmap_layer(bitmap, bitmap)

    def warn_of_no_match(self, row: int, words: str) -> None:
        """Warn that the declaration matches nothing. ``words`` completes the message."""
        message = f"{self.given}{self.env_reader.inputs.where(row)} matches no {words}"
        warnings.warn(message, NoMatchWarning, stacklevel=2)
