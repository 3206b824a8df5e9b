"""A layer is the shapes that one source of a `PygameScene` gives at one step."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.warnings import NoMatchWarning
from sensorgym.scene._geometry.storage.mirror import as_pieces
from sensorgym.scene.adapters.env_reader import EnvReader, UnreadableError, converted
from sensorgym.scene.adapters.pygame.declared import Declared, Pixels
from sensorgym.scene.adapters.pygame.headings import Convention
from sensorgym.scene.adapters.pygame.pictures import Bitmap, Pictures


@dataclass(eq=False, slots=True)
class Details:
    """What a declaration of things adds to its pieces.

    Attributes:
        kept: The place of each piece's thing among all things, if ``where`` chose some.
        angles: Each piece's heading, in radians from +x toward +y.
        turned: Whether the pieces are turned to their headings.
        carried: Each piece's velocity and features, in the store's columns.
        vertices: The polygons' corners about their centres, end to end.
        counts: How many corners each polygon has.
    """

    kept: list[int] | None = None
    angles: Array | None = None
    turned: bool = True
    carried: Array | None = None
    vertices: Array | None = None
    counts: tuple[int, ...] = ()


@dataclass(eq=False, slots=True)
class Layer:
    """The shapes that one source gave at one step.

    Attributes:
        pieces: The pieces. The bitmaps' come last.
        things: What the source holds, to find the observer among. Each has a piece, in order,
            unless ``details`` says which were kept.
        rects: The Rect of each of those things, if they have one.
        made_from: A copy of the source's value, to tell quickly whether it has changed.
        places: Where each object is among the things, by its id, once `index` has been called.
    """

    pieces: Array
    bitmaps: tuple[Bitmap, ...] = ()
    things: Any = ()
    rects: Sequence[Any] = ()
    made_from: Any = None
    details: Details | None = None
    places: dict[int, list[int]] | None = None

    def index(self) -> None:
        """Prepare for many calls of `find`."""
        if self.places is None and not self.rects and type(self.things) is list:
            self.places = {}
            for i, thing in enumerate(self.things):
                self.places.setdefault(id(thing), []).append(i)

    def find(self, observer: Any, rect: Any) -> list[int]:
        """The pieces that were read from this very object, or from its Rect."""
        things = self.things
        if rect is not None and self.rects:
            if rect not in self.rects:
                return []
            pairs = enumerate(zip(things, self.rects, strict=True))
            found = [i for i, (thing, own) in pairs if thing is observer or own is rect]
        elif isinstance(things, np.ndarray):  # Each read of a row makes another view of it.
            observer = converted(observer)
            is_row = isinstance(observer, np.ndarray) and observer.shape == things.shape[1:]
            if not (is_row and np.may_share_memory(things, observer)):
                return []
            equal = np.flatnonzero((things == observer).reshape(len(things), -1).any(axis=1))
            found = [i for i in equal.tolist() if np.shares_memory(things[i], observer)]
        elif self.places is not None:
            found = self.places.get(id(observer), [])
        else:
            found = [i for i, thing in enumerate(things) if thing is observer]
        if found and self.details and (kept := self.details.kept) is not None:
            return [kept.index(i) for i in found if i in kept]
        return found


def of_bitmap(bitmap: Bitmap, made_from: Any) -> Layer:
    """The layer that is one bitmap."""
    return Layer(as_pieces(bitmap.piece), (bitmap,), made_from=made_from)


def finite(pieces: Array) -> Array:
    """The pieces, if all their numbers are finite."""
    if not math.isfinite(pieces.sum()):
        bad = pieces[np.isfinite(pieces).all(axis=1).argmin(), 1:].tolist()
        found = "x {:g}, y {:g}, half size ({:g}, {:g}) and radius {:g}".format(*bad)
        raise UnreadableError(None, "finite numbers", ValueError, found)
    return pieces


class Tools(NamedTuple):
    """What all readers of one adapter share. ``columns`` has the store's column of each feature."""

    env_reader: EnvReader
    pictures: Pictures
    convention: Convention
    columns: dict[str, int]


class LayerReader(ABC):
    """Reads one source.

    Attributes:
        source: The path or function.
        get: Gives its value for a row.
        shareable: Whether rows that get the same object get the same layer.
        is_static: Whether a row reads it at reset alone.
    """

    def __init__(self, given: Any, tools: Tools) -> None:
        self.given, self.env_reader, self.pictures = given, tools.env_reader, tools.pictures
        self.source = getattr(given, "read", given)
        self.get = tools.env_reader.bind_things(self.source)
        self.shareable = isinstance(self.source, str)
        self.is_static: bool = isinstance(given, Declared) and getattr(given, "static", False)

    @abstractmethod
    def read(self, value: Any, row: int, last: Layer | None) -> Layer:
        """The layer for a value. It may be ``last``, the row's previous one."""

    def picture(self, value: Any, pixels: Pixels | None, last: Layer | None) -> Layer:
        """The layer for a Mask or a Surface."""
        bitmap = self.pictures.bitmap(value, pixels)
        return last if last is not None and last.made_from is bitmap else of_bitmap(bitmap, bitmap)

    def warn_of_no_match(self, row: int, words: str) -> None:
        """Warn that the declaration matches no ``words``."""
        message = f"{self.given}{self.env_reader.inputs.where(row)} matches no {words}"
        warnings.warn(message, NoMatchWarning, stacklevel=2)
