"""Reads `Circles` and `Boxes`, and the arguments that all declarations of things share."""

import difflib
import math
from abc import abstractmethod
from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import kernel
from sensorgym.scene._geometry.storage.mirror import NOTHING
from sensorgym.scene._geometry.storage.store import VELOCITY
from sensorgym.scene._geometry.storage.tables import BOX, CIRCLE
from sensorgym.scene.adapters.arguments import is_constant, listed
from sensorgym.scene.adapters.env_reader import UnreadableError, converted
from sensorgym.scene.adapters.pygame import plain
from sensorgym.scene.adapters.pygame.columns import Chosen, Column, bind_column
from sensorgym.scene.adapters.pygame.headings import expected_for
from sensorgym.scene.adapters.pygame.layers import Details, Layer, LayerReader, Tools, finite
from sensorgym.scene.adapters.pygame.things import Things
from sensorgym.scene.adapters.pygame.where import Condition
from sensorgym.scene.arguments import CARRIABLE, MOST_CARRIED
from sensorgym.sources.fields import Field, FieldError, is_field
from sensorgym.sources.paths import as_index
from sensorgym.sources.step_inputs import RESET


class ThingsReader(LayerReader):
    """Chooses among a declaration's things, and reads what they carry."""

    def __init__(self, given: Things, tools: Tools) -> None:
        super().__init__(given, tools)
        self._tools, bind = tools, self.bind
        self.position = None if given.position is None else bind(given.position, "position")
        self._angle = None if given.angle is None else bind(given.angle, "angle")
        self._latest: dict[int, Details] = {}  # by row; it holds none of the game's objects
        self._where = [
            Condition(bind(key, "where"), wanted, tools.env_reader)
            for key, wanted in (given.where or {}).items()
        ]
        self.shareable &= all(condition.common for condition in self._where)
        self._carried: list[tuple[int | slice, Column]] = [
            (tools.columns[name], bind(value, f"feature {name!r}"))
            for name, value in (given.features or {}).items()
        ]
        if given.velocity is not None:
            self._carried.append((VELOCITY, bind(given.velocity, "velocity")))

    def bind(self, value: Any, name: str, of_lists: bool = False) -> Column:
        """The column for one of the declaration's arguments."""
        column = bind_column(value, name, self.given, self._tools.env_reader, of_lists)
        self.shareable &= column.common
        return column

    def choose(self, things: Any, row: int) -> Chosen:
        """Apply ``where``."""
        chosen = Chosen(row, things, things)
        for condition in self._where:
            chosen = condition.narrow(chosen)
        return chosen

    def describe(self, layer: Layer, chosen: Chosen, last: Layer | None) -> Layer:
        """Add the things' headings, velocities and features to their layer."""
        if self._where or self._angle or self._carried:
            details = layer.details = layer.details or Details()
            details.kept = chosen.kept
            if self._angle:
                details.angles = self._angles(self._angle, chosen, last)
                self._latest[chosen.row] = details
            if self._carried:
                width = VELOCITY.stop + len(self._tools.columns)
                details.carried = np.zeros((len(chosen.things), width))
                for place, column in self._carried:
                    column.write(chosen, details.carried[:, place])
                if np.vdot(details.carried, details.carried) > MOST_CARRIED**2:
                    self._refuse_huge(details.carried, chosen)
        return layer

    def _refuse_huge(self, carried: Array, chosen: Chosen) -> None:
        for i, column in np.argwhere(abs(carried) > MOST_CARRIED).tolist():
            names = {at: f"feature {name!r}" for name, at in self._tools.columns.items()}
            what = f"the {names.get(column, 'velocity')} of thing {chosen.place(i)} of {self.given}"
            raise UnreadableError(carried.item(i, column), f"{what} to be {CARRIABLE}", ValueError)

    def _angles(self, column: Column, chosen: Chosen, last: Layer | None) -> Array:
        headings, convention = column.each(chosen), self._tools.convention
        angles = convention.angles(headings)
        if angles is not None and math.isfinite(np.vdot(angles, angles)):
            return angles
        angles, before = np.empty(len(headings)), None
        for i, heading in enumerate(headings):
            try:
                angle = convention.angle(heading)
            except UnreadableError as error:
                expected = expected_for(heading) if error.kind is TypeError else "a finite heading"
                raise column.unfit(chosen, i, expected) from None
            if angle is None:  # A zero vector keeps the heading.
                before = self._last_angles(chosen, last) if before is None else before
                angle = before.get(chosen.place(i), convention.zero)
            angles[i] = angle
        return angles

    def _last_angles(self, chosen: Chosen, last: Layer | None) -> dict[int, float]:
        """The last step's heading of each thing, by its present place."""
        if self._tools.env_reader.inputs.mode[chosen.row] == RESET:
            return {}
        details = last.details if last else self._latest.get(chosen.row)
        if details is None or details.angles is None:
            return {}
        by_place = dict(zip(details.kept or count(), details.angles.tolist(), strict=False))
        angles = {_identity(last.things, at): it for at, it in by_place.items()} if last else {}
        now = {_identity(chosen.listed, at): at for at in range(len(chosen.listed))}
        # Things that were all made anew, or copied with the sensor, are known by their places.
        return {now[thing]: it for thing, it in angles.items() if thing in now} or by_place


def _identity(things: Any, place: int) -> int:
    """What tells a thing from the others across steps. Bare numbers have only their place."""
    return place if isinstance(things[place], np.ndarray | tuple) else id(things[place])


class PlacedReader(ThingsReader):
    """Reads things that are points, or that have a ``position``. A subclass makes their pieces."""

    def __init__(self, given: Things, tools: Tools) -> None:
        super().__init__(given, tools)
        path = next(filter(is_field, listed(given.position)), None)
        self._place = Field(path, f"{tools.env_reader.owner}: {given}") if path else None
        self._key = path.split(".")[1] if path else ""
        self._by_index = as_index(self._key) is not None

    def read(self, value: Any, row: int, last: Layer | None) -> Layer:
        try:
            chosen = self.choose(self.list_things(value), row)
            layer = self.shapes(chosen)
        except FieldError:
            self._blame_a_key(value)
            raise
        return self.describe(layer, chosen, last)

    @abstractmethod
    def shapes(self, chosen: Chosen) -> Layer:
        """The layer of the things that were kept."""

    def list_things(self, value: Any) -> Any:
        """The things in a source's value: a list, or an array with a row for each."""
        if self.position is None:
            return plain.list_points(value)
        if type(value) is not list or self._by_index:
            if value is None:
                return []
            if self._is_one(value):
                return [value]
            if isinstance(array := converted(value), np.ndarray) and array.ndim > 1:
                return array
        return [thing for thing in plain.members(value) if thing is not None]

    def write_positions(self, chosen: Chosen, out: Array) -> None:
        """Fill (n, 2) with the things' positions."""
        if self.position:
            self.position.write(chosen, out)
        else:
            out[:] = plain.read_points(chosen.things)

    def _is_one(self, value: Any) -> bool:
        if not plain.is_collection(value):
            return True
        if self._place is None:
            return False
        if isinstance(value, Mapping):
            return self._place.resolves(value) and not self._by_index
        if not self._by_index:
            return hasattr(value, self._key)
        # Both a thing and a list of things have an item 0. Only a thing's is its position.
        found = plain.unboxed(self._place.of(value)) if self._place.resolves(value) else None
        if isinstance(self.given.position, tuple):
            return isinstance(found, plain.NUMBER)
        return plain.as_point(found) is not None

    def _blame_a_key(self, value: Any) -> None:
        """Raise for a dict that was taken for many things, if ``position`` misspells its key."""
        if self._place and isinstance(value, Mapping):
            keys = [key for key in value if isinstance(key, str)]
            if difflib.get_close_matches(self._key, keys) or any(
                isinstance(item, str | int | float) for item in value.values()
            ):
                self._place.of(value)


@kernel
def _finish(pieces: Array, is_round: bool, topleft: bool, points: bool) -> bool:
    """Give pieces their kinds, and halve their sizes. Returns whether the numbers are finite."""
    total = 0.0
    for p in pieces:
        if is_round:
            p[0] = CIRCLE if p[5] > 0 or (points and p[5] == 0) else NOTHING
        else:
            p[3], p[4] = p[3] / 2, p[4] / 2
            p[0] = BOX if min(p[3], p[4]) > 0 else NOTHING
        if topleft:
            p[1], p[2] = p[1] + p[3], p[2] + p[4]
        total += p[1] + p[2]
    return math.isfinite(total)


class CirclesReader(PlacedReader):
    """Reads `Circles`."""

    def __init__(self, given: Any, tools: Tools) -> None:
        super().__init__(given, tools)
        self._radius = self.bind(given.radius, "radius")
        self._points = is_constant(given.radius) or is_field(given.radius)

    def shapes(self, chosen: Chosen) -> Layer:
        pieces = np.zeros((len(chosen.things), 6))
        self.write_positions(chosen, pieces[:, 1:3])
        self._radius.write(chosen, pieces[:, 5])
        if not _finish(pieces, True, False, self._points):
            finite(pieces)
        return Layer(pieces, (), chosen.listed)


class BoxesReader(PlacedReader):
    """Reads `Boxes`."""

    def __init__(self, given: Any, tools: Tools) -> None:
        super().__init__(given, tools)
        self._size = self.bind(given.size, "size")

    def shapes(self, chosen: Chosen) -> Layer:
        pieces = np.zeros((len(chosen.things), 6))
        self.write_positions(chosen, pieces[:, 1:3])
        self._size.write(chosen, pieces[:, 3:5], or_number=True)
        if not _finish(pieces, False, self.given.anchor == "topleft", False):
            finite(pieces)
        return Layer(pieces, (), chosen.listed)
