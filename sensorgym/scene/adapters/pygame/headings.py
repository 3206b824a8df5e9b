"""Reads a game's heading, in whichever way the game keeps it."""

import enum
import math
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene.adapters.env_reader import UnreadableError, converted
from sensorgym.scene.adapters.pygame.plain import NUMBER, as_numbers, as_point

_NAMES = (("right", "east"), ("down", "south"), ("left", "west"), ("up", "north"))
_DIRECTIONS = {name: turns * math.pi / 2 for turns, names in enumerate(_NAMES) for name in names}
_NUMBERS = frozenset({float, int, np.float64, np.float32, np.int64, np.int32})
_A_HEADING = (
    "an angle, a direction vector, or an Enum or string named up, down, left or right "
    "(or north, south, east or west)"
)


def expected_for(heading: Any) -> str:
    """What an error message says was expected, for a value that is not a heading."""
    if isinstance(heading, bool | np.bool_):
        return "a heading (a bool is no direction, so give 'right' or 'left' for it)"
    return _A_HEADING


class AngleConvention:
    """How a game measures angles. It converts the game's headings to radians.

    Attributes:
        zero: Where its angle 0 points, in radians from +x toward +y.
    """

    def __init__(self, zero: str, clockwise: bool, radians: bool, y_down: bool) -> None:
        self._down = 1 if y_down else -1
        self.zero = self._down * _DIRECTIONS[zero]
        self._scale = self._down * (1 if clockwise else -1) * (1.0 if radians else math.pi / 180)

    def angles(self, headings: list[Any]) -> Array | None:
        """`angle` for many plain numbers at once. None if a heading is anything else."""
        numbers = as_numbers(headings) if _NUMBERS.issuperset(map(type, headings)) else None
        return None if numbers is None else self.zero + self._scale * numbers

    def angle(self, heading: Any) -> float | None:
        """A heading in radians from +x toward +y. A zero vector gives None."""
        angle: float
        if type(heading) is not float:
            heading = converted(heading)
            if type(heading) is np.ndarray and heading.size == 1:
                heading = heading.item()
            if isinstance(heading, bool | np.bool_):
                raise UnreadableError(heading, expected_for(heading))
        if type(heading) is float or (
            isinstance(heading, NUMBER) and not isinstance(heading, enum.Enum)
        ):
            angle = self.zero + self._scale * float(heading)
        elif isinstance(name := getattr(heading, "name", heading), str) and (
            name.lower() in _DIRECTIONS
        ):
            return self._down * _DIRECTIONS[name.lower()]
        elif not (vector := as_point(getattr(heading, "value", heading))):
            raise UnreadableError(heading, _A_HEADING)
        elif vector != (0, 0):
            angle = math.atan2(vector[1], vector[0])
        else:
            return None
        if not math.isfinite(angle):
            raise UnreadableError(heading, "a finite heading", ValueError)
        return angle
