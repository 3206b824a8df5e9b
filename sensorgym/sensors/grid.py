"""`GridSensor`."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from sensorgym import _checks
from sensorgym.scene.cells import ENCODINGS, fill_grid
from sensorgym.sensors.base import Sensor
from sensorgym.sensors.runtime import Context, Runtime
from sensorgym.sensors.spec import ObservationSpec
from sensorgym.sensors.tags import check_tags, tag_labels


@dataclass(frozen=True, repr=False)
class GridSensor(Sensor):
    """What lies in each cell of a grid about the observer, as rows × columns × tags.

    The observer is in the centre and ahead is up. A shape counts in a cell only if it enters
    the cell's interior, so an aligned tile marks one cell.

    Args:
        tags: The tags to mark.
        rows: The number of cells from ahead to behind.
        columns: The number of cells from left to right.
        cell_size: The side of a cell in world units.
        rotate: Whether the grid turns with the observer. If not, it lies as on screen.
        encoding: ``"one_hot"`` marks the shape nearest the observer, ``"count"`` counts all, and
            ``"index"`` is one channel that holds the nearest shape's tag index + 1.
        occlusion: Whether shapes of any tag hide what is behind them. A shape that the observer
            is inside hides nothing.
    """

    tags: Sequence[str]
    rows: int
    columns: int
    cell_size: float
    _: KW_ONLY
    rotate: bool = True
    encoding: str = "one_hot"
    occlusion: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_tags, "tags")
        _checks.count(self._owner, "the number of tags", len(self.tags))
        self._check(_checks.count, "rows", "columns")
        self._check(_checks.positive, "cell_size")
        self._check(_checks.flag, "rotate", "occlusion")
        self._check(_checks.choice, "encoding", options=ENCODINGS)
        channels = 1 if self.encoding == "index" else len(self.tags)
        self._check_size(self.rows * self.columns * channels)

    def _bind(self, context: Context) -> Runtime:
        return _GridRuntime(self, context)


class _GridRuntime(Runtime):
    sensor: GridSensor

    def __init__(self, sensor: GridSensor, context: Context) -> None:
        labels = ["tag"] if sensor.encoding == "index" else tag_labels(sensor.tags)
        spec = ObservationSpec.visual(
            sensor.rows,
            sensor.columns,
            len(labels),
            high={"one_hot": 1, "count": math.inf, "index": len(sensor.tags)}[sensor.encoding],
            labels=labels,
            continuous=sensor.encoding == "count",
        )
        super().__init__(sensor, context.feed, spec)
        self.world = context.flat_world(sensor._owner, sensor.tags)

    def update(self) -> None:
        sensor = self.sensor
        self.world.query(
            fill_grid,
            tuple(sensor.tags),
            () if sensor.occlusion else None,
            sensor.rotate,
            sensor.cell_size,
            ENCODINGS.index(sensor.encoding),
            sensor.occlusion,
            self.out.reshape(-1, *self.spec.shape),
        )
