"""`GridSensor`."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.tags import check_listed_and_ignored, check_tags
from sensorgym.scene.patterns import ENCODINGS
from sensorgym.scene.queries import CellPattern, QueryResults, TagFilter
from sensorgym.sensors._columns import (
    Column,
    Columns,
    check_features,
    feature_width,
    prepare_columns,
)
from sensorgym.sensors._mounted import (
    MountedSensor,
    check_cell_size,
    mount_of,
    reach_of,
    sides_of,
)


@dataclass(frozen=True, repr=False)
class GridSensor(MountedSensor):
    """What lies in each cell of a grid around the observer, as rows × columns × channels.

    The observer is in the centre and ahead is up. A shape counts in a cell only if it enters
    the cell's interior, so an aligned tile marks one cell.

    Args:
        tags: The tags to mark.
        rows: The number of cells from ahead to behind.
        columns: The number of cells from left to right.
        cell_size: The side of a cell in world units, or its two sides as (ahead, across).
        rotate: Whether the grid turns with the observer. If not, it lies as on screen.
        encoding: ``"one_hot"`` marks the shape nearest the observer, ``"count"`` counts all, and
            ``"index"`` is one channel that holds the nearest shape's tag index + 1.
        occlusion: Whether shapes of any tag hide what is behind them. A shape that the observer
            is inside hides nothing. Lines of sight start at the observer, whatever the offset.
        offset: Where the centre of the grid is, as (ahead, left) of the observer.
        direction_degrees: Which direction is up in the grid; left is positive.
        ignore: Tags that hide nothing.
        features: More channels, read from the shape in each cell that is nearest the observer:
            ``"velocity"``, ``"relative_velocity"``, ``"heading"``, or a name of the scene's own.
        unseen: Whether a last channel marks the cells that ``occlusion`` hides.

    Examples:
        >>> from sensorgym.scene import Scene
        >>> from sensorgym.sensors import GridSensor, SensorSuite
        >>> scene = Scene()
        >>> scene.add_observer(scene.add_circle((0, 0), 0.5))
        >>> food = scene.add_circle((1, 1), 0.3, tag="food")  # ahead and to the left
        >>> sensor = GridSensor(["food"], rows=3, columns=3, cell_size=1)
        >>> SensorSuite(sensor, scene=scene).reset()[..., 0]
        array([[1., 0., 0.],
               [0., 0., 0.],
               [0., 0., 0.]], dtype=float32)
    """

    tags: Sequence[str]
    rows: int
    columns: int
    cell_size: float | Sequence[float]
    _: KW_ONLY
    encoding: str = "one_hot"
    occlusion: bool = False
    features: Sequence[str] = ()
    unseen: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_tags, "tags")
        checks.count(self._owner, "the number of tags", len(self.tags))
        self._check(checks.count, "rows", "columns")
        self._check(check_cell_size, "cell_size")
        self._check(checks.flag, "occlusion", "unseen")
        self._check(checks.choice, "encoding", options=tuple(ENCODINGS))
        self._check(check_features, "features")
        check_listed_and_ignored(self._owner, self.tags, self.ignore)
        if self.unseen and not self.occlusion:
            raise ValueError(
                f"{self._owner}: unseen=True needs occlusion=True, or no cell is hidden"
            )
        channels = 1 if self.encoding == "index" else len(self.tags)
        channels += feature_width(self.features) + self.unseen
        self._check_size(self.rows * self.columns * channels)

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        prepared, columns, (ahead, across) = (
            batch.prepared,
            _columns(self),
            sides_of(self.cell_size),
        )
        prepared.world = batch.world((*self.tags, *self.ignore), dimensions=2)
        prepare_columns(self, batch, columns, screen_up=True)
        prepared.reach = reach_of(self, math.hypot(ahead * self.rows, across * self.columns) / 2)
        prepared.tags = TagFilter(columns.tags, tuple(self.ignore) if self.occlusion else None)
        fields = ("shape",) if self.features or self.unseen else ()
        prepared.hits = QueryResults.empty(len(batch), self.rows, self.columns, fields=fields)
        encoding = ENCODINGS[self.encoding]
        prepared.pattern = CellPattern(
            mount_of(self), ahead, across / ahead, self.occlusion, encoding
        )
        return ObservationSpec.visual(self.rows, self.columns, columns.width, **columns.fields())

    def write_batch(self, batch: Batch, out: Array) -> None:
        prepared = batch.prepared
        prepared.world.find_in_cells(prepared.pattern, prepared.tags, prepared.hits, out)
        if prepared.features:
            shapes = prepared.hits.shape.reshape(-1, self.rows * self.columns)
            prepared.world.write_features(prepared.features, shapes, out.reshape(len(out), -1))
        if self.unseen:
            prepared.world.mark_unseen(prepared.pattern, prepared.tags, prepared.hits, out)


def _columns(sensor: GridSensor) -> Columns:
    tags, features, last = sensor.tags, sensor.features, [Column("unseen")] * sensor.unseen
    if sensor.encoding == "index":
        return Columns(tags, features, before=[Column("tag", 0, len(tags))], tag=None, last=last)
    tag = Column("", 0, math.inf, True) if sensor.encoding == "count" else Column("")
    return Columns(tags, features, tag=tag, last=last)
