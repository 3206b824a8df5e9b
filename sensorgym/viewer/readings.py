"""What there is to draw of a suite's sensors."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.overlay import Mark, record_marks
from sensorgym.core.suite import Suite
from sensorgym.core.tracing import as_received, kept_elements
from sensorgym.scene import MujocoScene
from sensorgym.scene.colors import Color, tag_color
from sensorgym.scene.patterns import YAW, Rotate
from sensorgym.scene.top_view import TopView
from sensorgym.sensors import (
    FirstPersonSensor,
    HeightScanSensor,
    LidarSensor,
    NearestSensor,
    RayPerceptionSensor,
)
from sensorgym.sensors._mounted import mount_of, offset_in_3d


class Reading(NamedTuple):
    """The newest frame that one observer got from a sensor, and what lies around that observer.

    ``kept`` says of each value whether it reaches the agent, or a ``select`` drops it.
    ``row`` is the observer's.
    """

    stage: Any
    values: Array
    view: TopView | None
    is_3d: bool
    kept: Array
    row: int

    def axes(
        self, rotate: Rotate, heading: tuple[float, float] = (1, 0)
    ) -> tuple[Array, Array, Array]:
        """The observer's position, and its directions ahead and left.

        Without ``rotate``, ahead is ``heading`` as it lies on screen.
        """
        if self.view is None:
            return np.zeros(2), np.array([1.0, 0.0]), np.array([0.0, 1.0])
        pose, mirror = self.view.observers()[0], -1 if self.view.y_down else 1
        if rotate is True and self.view.tilt is not None:
            return pose.position, self.view.tilt[0], self.view.tilt[1]
        cos, sin = pose.ahead if rotate else (heading[0], heading[1] * mirror)
        return pose.position, np.array([cos, sin]), np.array([-sin, cos]) * mirror

    def up(self, rotate: Rotate) -> Array:
        """The x and y of the observer's direction up, which are 0 unless it leans."""
        tilt = self.view.tilt if self.view and rotate is True else None
        return np.zeros(2) if tilt is None else tilt[2]

    def from_above(self, vectors: Array, rotate: Rotate) -> Array:
        """The x and y of some rows of (ahead, left), or of (ahead, left, up)."""
        axes = np.array([*self.axes(rotate)[1:], self.up(rotate)])
        flat: Array = vectors @ axes[: vectors.shape[1]]
        return flat

    def mount(self, heading: tuple[float, float] = (1, 0)) -> tuple[Array, Array, Array]:
        """Where a spatial sensor sits, and its own directions ahead and left. See `axes`."""
        sensor = self.stage.sensor
        (forward, aside, above), (cos, sin) = offset_in_3d(sensor), mount_of(sensor).turn
        rotate = sensor.rotate and YAW if isinstance(sensor, HeightScanSensor) else sensor.rotate
        position, ahead, left = self.axes(rotate, heading)
        position = position + forward * ahead + aside * left + above * self.up(rotate)
        return position, cos * ahead + sin * left, cos * left - sin * ahead

    def table(self) -> Array:
        """The values of a spatial sensor, with a row for each ray, cell or entity."""
        return self.values.reshape(-1, self.stage.prepared.columns.width)

    def tag_colors(self) -> dict[str, Color]:
        """The colour that each tag has in the scene."""
        return self.view.tag_colors() if self.view else {}

    def colors(self, tags: Sequence[str]) -> list[Color]:
        """The colours of these tags."""
        known = self.tag_colors()
        return [known.get(tag) or tag_color(tag) for tag in tags]

    def marks(self) -> list[Mark]:
        """What the sensor's own ``draw_overlay`` draws."""
        return record_marks(self.stage.sensor.draw_overlay, self.values, self.tag_colors())

    def reach(self) -> float:
        """How far from the observer the overlay goes."""
        return max(float(getattr(self.stage.prepared, "reach", 0)), self._marks_reach())

    def least_reach(self) -> float:
        """How far a picture that holds every shape must still go, to show all that was read.

        Rays, a view ahead and a list of the nearest find only shapes, so their range may be cut
        off. In 3-D they also find the ground, which is not drawn.
        """
        kinds = FirstPersonSensor | LidarSensor | NearestSensor | RayPerceptionSensor
        ranged = isinstance(self.stage.sensor, kinds)
        return self._marks_reach() if ranged and not self.is_3d else self.reach()

    def _marks_reach(self) -> float:
        ends = (np.hypot(*mark.points.T).max() + mark.radius for mark in self.marks())
        return float(max(ends, default=0))


def readings(suites: Sequence[Suite], world: int) -> Iterator[Reading]:
    """The readings of all observers in one world."""
    for suite in suites:
        for row in suite.inputs.roster.rows_of(world):
            if suite.has_reading[row]:
                yield from _readings_of(suite, row)


def _readings_of(suite: Suite, row: int) -> Iterator[Reading]:
    views = {world: world.top_view(row) for world in suite.worlds.made.values()}
    usual = suite.worlds.made.get(None, suite.worlds.first)
    is_3d = isinstance(suite.adapter, MujocoScene)
    for output in suite.outputs.values():
        kept = kept_elements(output)
        for stage, values in as_received(output, row, output.out[row].ravel()):
            shape, own = stage.spec.shape, kept[stage]
            view = views[(stage.worlds or [usual])[0]] if usual else None
            if own.any():
                yield Reading(stage, values.reshape(shape), view, is_3d, own.reshape(shape), row)
