"""Reads `Circles` and `Boxes`, and the arguments that they share with `Polygons` and `Sprites`."""

import difflib
import math
from abc import abstractmethod
from collections.abc import Mapping
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import kernel
from sensorgym.scene._geometry.storage.mirror import NOTHING
from sensorgym.scene._geometry.storage.store import VELOCITY
from sensorgym.scene._geometry.storage.tables import BOX, CIRCLE
from sensorgym.scene.adapters.arguments import is_constant, listed
from sensorgym.scene.adapters.env_reader import UnreadableError, converted
from sensorgym.scene.adapters.pygame import plain
from sensorgym.scene.adapters.pygame.columns import Column, Selection
from sensorgym.scene.adapters.pygame.declared_things import Things
from sensorgym.scene.adapters.pygame.headings import expected_for
from sensorgym.scene.adapters.pygame.layers import (
    Details,
    Layer,
    ReaderContext,
    check_finite,
)
from sensorgym.scene.adapters.pygame.selecting import SelectingReader
from sensorgym.scene.arguments import FEATURE_RANGE, MAX_FEATURE
from sensorgym.scene.lens import HEIGHT
from sensorgym.sources.fields import Field, FieldError, is_field
from sensorgym.sources.paths import as_index
from sensorgym.sources.step_inputs import RESET

_FEW_THINGS = 32  # Of more, only those that a sensor finds have their features read.


class ThingsReader(SelectingReader):
    """Reads a declaration's angles, velocities and features."""

    def __init__(self, given: Things, context: ReaderContext) -> None:
        super().__init__(given, context)
        bind = self.bind
        self.position = None if given.position is None else bind(given.position, "position")
        self._angle = None if given.angle is None else bind(given.angle, "angle")
        self._latest: dict[int, Details] = {}  # by row; it holds none of the game's objects
        self._features: list[tuple[int | slice, Column]] = [
            (context.columns[name], bind(value, f"feature {name!r}"))
            for name, value in (given.features or {}).items()
        ]
        if given.velocity is not None:
            self._features.append((VELOCITY, bind(given.velocity, "velocity")))
        # A view in first person needs every height.
        needs_all = given.static or HEIGHT in (given.features or ())
        is_separable = all(column.needs_only_things for _, column in self._features)
        self._reads_on_demand = is_separable and not needs_all

    def add_details(self, layer: Layer, selection: Selection, last: Layer | None) -> Layer:
        """Add the things' headings, velocities and features to their layer."""
        if self.selects or self._angle or self._features:
            details = layer.details = layer.details or Details()
            details.kept = selection.kept
            if self._angle:
                details.angles = self._angles(self._angle, selection, last)
                self._latest[selection.row] = details
            if self._features:
                is_first = self.env_reader.inputs.mode.item(selection.row) == RESET
                if self._reads_on_demand and len(selection.things) > _FEW_THINGS and not is_first:
                    layer.read_features = partial(self._features_of_some, selection)
                else:
                    details.features = self._features_of(selection)
        return layer

    def _features_of(self, selection: Selection) -> Array:
        features = np.zeros((len(selection.things), VELOCITY.stop + len(self._context.columns)))
        for at, column in self._features:
            column.write(selection, features[:, at])
        if np.vdot(features, features) > MAX_FEATURE**2:
            self._raise_too_large(features, selection)
        return features

    def _features_of_some(self, selection: Selection, colliders: list[int] | None) -> Array:
        try:
            return self._features_of(
                selection if colliders is None else selection.narrowed(colliders)
            )
        except UnreadableError as error:
            raise self.env_reader.failure(self.source, selection.row, error) from None

    def _raise_too_large(self, features: Array, selection: Selection) -> None:
        for i, column in np.argwhere(abs(features) > MAX_FEATURE).tolist():
            names = {at: f"feature {name!r}" for name, at in self._context.columns.items()}
            name, at = names.get(column, "velocity"), selection.index_of(i)
            expected = f"the {name} of thing {at} of {self.given} to be {FEATURE_RANGE}"
            raise UnreadableError(features.item(i, column), expected, ValueError)

    def _angles(self, column: Column, selection: Selection, last: Layer | None) -> Array:
        headings, convention = column.each(selection), self._context.convention
        angles = convention.angles(headings)
        if angles is not None and math.isfinite(np.vdot(angles, angles)):
            return angles
        angles, before = np.empty(len(headings)), None
        for i, heading in enumerate(headings):
            try:
                angle = convention.angle(heading)
            except UnreadableError as error:
                expected = expected_for(heading) if error.kind is TypeError else "a finite heading"
                raise column.error_for(selection, i, expected) from None
            if angle is None:  # A zero vector keeps the heading.
                before = self._last_angles(selection, last) if before is None else before
                angle = before.get(selection.index_of(i), convention.zero)
            angles[i] = angle
        return angles

    def _last_angles(self, selection: Selection, last: Layer | None) -> dict[int, float]:
        """Each thing's heading at the last step, by its index now."""
        if self._context.env_reader.inputs.mode[selection.row] == RESET:
            return {}
        details = last.details if last else self._latest.get(selection.row)
        if details is None or details.angles is None:
            return {}
        by_index = dict(zip(details.kept or count(), details.angles.tolist(), strict=False))
        angles = {_identity(last.things, at): it for at, it in by_index.items()} if last else {}
        now = {_identity(selection.all_things, at): at for at in range(len(selection.all_things))}
        # If no object is the same (all were remade, or the sensor was copied), match by index.
        return {now[thing]: it for thing, it in angles.items() if thing in now} or by_index


def _identity(things: Any, index: int) -> int:
    """What identifies a thing across steps: its id, or its index if it is only numbers."""
    return index if isinstance(things[index], np.ndarray | tuple) else id(things[index])


class PlacedReader(ThingsReader):
    """Reads things that are points, or have a ``position``. A subclass makes the colliders."""

    def __init__(self, given: Things, context: ReaderContext) -> None:
        super().__init__(given, context)
        path = next(filter(is_field, listed(given.position)), None)
        self._field = Field(path, f"{context.env_reader.owner}: {given}") if path else None
        self._key = path.split(".")[1] if path else ""
        self._by_index = as_index(self._key) is not None

    def read(self, value: Any, row: int, last: Layer | None) -> Layer:
        try:
            selection = self.select(self.list_things(value), row)
            layer = self.shapes(selection)
        except FieldError:
            self._check_for_typo(value)
            raise
        return self.add_details(layer, selection, last)

    @abstractmethod
    def shapes(self, selection: Selection) -> Layer:
        """The layer for the selected things."""

    def list_things(self, value: Any) -> Any:
        """The things in a source's value: a list, or an array with a row for each."""
        if self.position is None:
            return plain.list_points(value)
        if type(value) is not list or self._by_index:
            if value is None:
                return []
            if self._is_one_thing(value):
                return [value]
            if isinstance(array := converted(value), np.ndarray) and array.ndim > 1:
                return array
        return plain.members(value)

    def write_positions(self, selection: Selection, out: Array) -> None:
        """Fill (n, 2) with the things' positions."""
        if self.position:
            self.position.write(selection, out)
        else:
            out[:] = plain.read_points(selection.things)

    def _is_one_thing(self, value: Any) -> bool:
        if not plain.is_collection(value):
            return True
        if self._field is None:
            return False
        if isinstance(value, Mapping):
            return self._field.resolves(value) and not self._by_index
        if not self._by_index:
            return hasattr(value, self._key)
        # Both a thing and a list of things have an item 0, but only a thing's is a position.
        found = plain.unboxed(self._field.of(value)) if self._field.resolves(value) else None
        if isinstance(self.given.position, tuple):
            return isinstance(found, plain.NUMBER)
        return plain.as_point(found) is not None

    def _check_for_typo(self, value: Any) -> None:
        """Raise a clearer error if a dict was taken for many things as ``position`` has a typo."""
        if self._field and isinstance(value, Mapping):
            keys = [key for key in value if isinstance(key, str)]
            if difflib.get_close_matches(self._key, keys) or any(
                isinstance(item, str | int | float) for item in value.values()
            ):
                self._field.of(value)


@kernel
def _finish(colliders: Array, is_round: bool, topleft: bool, allows_points: bool) -> bool:
    """Set the colliders' kinds, and halve their sizes. Returns whether the numbers are finite."""
    total = 0.0
    for p in colliders:
        if is_round:
            p[0] = CIRCLE if p[5] > 0 or (allows_points and p[5] == 0) else NOTHING
        else:
            p[3], p[4] = p[3] / 2, p[4] / 2
            p[0] = BOX if min(p[3], p[4]) > 0 else NOTHING
        if topleft:
            p[1], p[2] = p[1] + p[3], p[2] + p[4]
        total += p[1] + p[2]
    return math.isfinite(total)


class CirclesReader(PlacedReader):
    """Reads `Circles`."""

    def __init__(self, given: Any, context: ReaderContext) -> None:
        super().__init__(given, context)
        self._radius = self.bind(given.radius, "radius")
        self._allows_points = is_constant(given.radius) or is_field(given.radius)

    def shapes(self, selection: Selection) -> Layer:
        colliders = np.zeros((len(selection.things), 6))
        self.write_positions(selection, colliders[:, 1:3])
        self._radius.write(selection, colliders[:, 5])
        if not _finish(colliders, True, False, self._allows_points):
            check_finite(colliders)
        return Layer(colliders, (), selection.all_things)


class BoxesReader(PlacedReader):
    """Reads `Boxes`."""

    def __init__(self, given: Any, context: ReaderContext) -> None:
        super().__init__(given, context)
        self._size = self.bind(given.size, "size")

    def shapes(self, selection: Selection) -> Layer:
        colliders = np.zeros((len(selection.things), 6))
        self.write_positions(selection, colliders[:, 1:3])
        self._size.write(selection, colliders[:, 3:5], or_number=True)
        if not _finish(colliders, False, self.given.anchor == "topleft", False):
            check_finite(colliders)
        return Layer(colliders, (), selection.all_things)
