"""`HeightScanSensor`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec
from sensorgym.scene.arguments import check_reach
from sensorgym.scene.queries import Scan
from sensorgym.sensors._mounted import (
    MountedSensor,
    check_cell_size,
    filter_of,
    mount_of,
    reach_of,
    sides_of,
    world_of,
)

_MOST_CELLS = 2**24  # Each takes some thirty bytes while it is measured.


@dataclass(frozen=True, repr=False)
class HeightScanSensor(MountedSensor):
    """The height of the ground around the observer, as rows × columns × 1, in a 3-D scene.

    The grid stays level and turns with the observer's yaw; the observer is in the centre and ahead
    is up. A cell holds the height of the topmost surface at its centre, less the observer's, in
    world units. It reads ``length`` if an obstacle is taller than that, and −``length`` if nothing
    is in range.

    Args:
        rows: The number of cells from ahead to behind.
        columns: The number of cells from left to right.
        cell_size: The side of a cell in world units, or its two sides as (ahead, across).
        length: How far above and below the observer to look.
        offset: Where the centre of the grid is, as (ahead, left) of the observer.
        direction_degrees: Which direction is up in the grid; left is positive.
        rotate: Whether the grid turns with the observer. If not, up is +y, as seen from above.
        ignore: Tags that the scan passes through.
        see_self: Whether the observer's own body counts as ground.
        on: An object to mount it on, instead of the observer. Name it as you name the observer.

    Examples:
        >>> import gymnasium as gym
        >>> from sensorgym.scene import MujocoScene
        >>> from sensorgym.sensors import HeightScanSensor
        >>> from sensorgym.wrappers import SensorObservation
        >>> ant = gym.make("Ant-v5", reset_noise_scale=0)  # Its torso is 0.75 above the floor.
        >>> scan = HeightScanSensor(rows=2, columns=3, cell_size=0.5, length=2)
        >>> SensorObservation(ant, scan, scene=MujocoScene("torso")).reset()[0][..., 0]
        array([[-0.75, -0.75, -0.75],
               [-0.75, -0.75, -0.75]], dtype=float32)
    """

    rows: int
    columns: int
    cell_size: float | Sequence[float]
    length: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(checks.count, "rows", "columns")
        self._check(check_cell_size, "cell_size")
        self._check(check_reach, "length")
        self._check_size(cells := self.rows * self.columns)
        if cells > _MOST_CELLS:
            raise ValueError(
                f"{self._owner} may have at most {_MOST_CELLS:,} cells, found {cells:,}"
            )

    def _default_name(self) -> str:
        return "heights"

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        prepared, cells, length = batch.prepared, (self.rows, self.columns), self.length
        (point, turn), sides = mount_of(self), sides_of(self.cell_size)
        prepared.world = world_of(self, batch, dimensions=3)
        prepared.reach = reach_of(self, math.hypot(sides[0] * cells[0], sides[1] * cells[1]) / 2)
        prepared.scan = Scan(point[:2], turn, point[2], *cells, sides, length)
        prepared.tags = filter_of(self)
        return ObservationSpec.visual(*cells, 1, low=-length, high=length, labels=["height"])

    def write_batch(self, batch: Batch, out: Array) -> None:
        prepared = batch.prepared
        prepared.world.scan(prepared.scan, prepared.tags, out.reshape(len(out), -1))
