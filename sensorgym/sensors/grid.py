"""`GridSensor`."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec, with_channels_first
from sensorgym.core.tags import check_listed_and_ignored, check_tags
from sensorgym.scene.patterns import ENCODINGS
from sensorgym.scene.queries import NO_SHAPE, OUTSIDE, CellPattern, QueryResults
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
    filter_of,
    mount_of,
    reach_of,
    sides_of,
    world_of,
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
        encoding: ``"one_hot"`` marks the tag of the shape nearest the observer, and ``"multi_hot"``
            every tag in the cell. ``"count"`` counts all shapes, and ``"index"`` is one channel
            that holds the nearest shape's tag index + 1.
        occlusion: Whether shapes of any tag hide what is behind them. A shape that the observer
            is inside hides nothing. Lines of sight start at the observer, whatever the offset.
        offset: Where the centre of the grid is, as (ahead, left) of the observer.
        direction_degrees: Which direction is up in the grid; left is positive.
        ignore: Tags that hide nothing.
        see_self: Whether the observer's own shapes are marked too, under the tags that they have.
        on: An object to mount it on, instead of the observer. Name it as you name the observer.
        features: More channels, read from the shape in each cell that is nearest the observer:
            ``"velocity"``, ``"relative_velocity"``, ``"heading"``, or a name of the scene's own.
            With ``"multi_hot"``, each is read from the first listed tag that has it.
        unseen: Whether to add a last channel that is 1 in hidden cells. It needs ``occlusion``.
        channels_first: Whether the channels are the first axis.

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
    channels_first: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_tags, "tags")
        checks.count(self._owner, "the number of tags", len(self.tags))
        self._check(checks.count, "rows", "columns")
        self._check(check_cell_size, "cell_size")
        self._check(checks.flag, "occlusion", "unseen", "channels_first")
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
        prepared.world = world_of(self, batch, self.tags, dimensions=2)
        prepare_columns(self, batch, columns, screen_up=True)
        prepared.reach = reach_of(self, math.hypot(ahead * self.rows, across * self.columns) / 2)
        prepared.tags = filter_of(self, columns.tags, self.occlusion)
        fields = ("shape",) if self.features or self.unseen else ()
        prepared.hits = QueryResults.empty(len(batch), self.rows, self.columns, fields=fields)
        encoding = ENCODINGS[self.encoding]
        prepared.pattern = CellPattern(
            mount_of(self), ahead, across / ahead, self.occlusion, encoding
        )
        spec = ObservationSpec.visual(self.rows, self.columns, columns.width, **columns.fields())
        return with_channels_first(spec) if self.channels_first else spec

    def write_batch(self, batch: Batch, out: Array) -> None:
        prepared, shape = batch.prepared, (len(out), self.rows, self.columns)
        grids = np.empty((*shape, out.shape[1]), out.dtype) if self.channels_first else out
        prepared.world.find_in_cells(prepared.pattern, prepared.tags, prepared.hits, grids)
        if self.unseen:
            prepared.world.mark_unseen(prepared.pattern, prepared.tags, prepared.hits, grids)
        if self.features and self.encoding == "multi_hot":
            self._write_features_by_tag(prepared, grids)
        elif self.features:
            _write_features(prepared, grids)
        if self.channels_first:
            out[...] = np.moveaxis(grids, -1, 1)

    def _write_features_by_tag(self, prepared: Any, grids: Array) -> None:
        """Look for each tag by itself, so that a floor tile does not hide a unit's features.

        A shape has a feature if that differs from the outside's, which stands still and has none.
        """
        shapes = prepared.hits.shape[: len(grids)]
        shapes[shapes != NO_SHAPE] = OUTSIDE
        _write_features(prepared, grids)
        plain, own = grids.copy(), np.empty_like(grids)
        for tag in reversed(self.tags):
            tags = filter_of(self, [tag], self.occlusion)
            prepared.world.find_in_cells(prepared.pattern, tags, prepared.hits, own)
            _write_features(prepared, own)
            for span in prepared.columns.of_features.values():
                has_it = (own[..., span] != plain[..., span]).any(axis=-1) & (shapes != NO_SHAPE)
                np.copyto(grids[..., span], own[..., span], where=has_it[..., None])


def _write_features(prepared: Any, grids: Array) -> None:
    """Write the features of the shapes that were found last."""
    shapes = prepared.hits.shape.reshape(len(prepared.hits.shape), -1)
    prepared.world.write_features(prepared.features, shapes, grids.reshape(len(grids), -1))


def _columns(sensor: GridSensor) -> Columns:
    tags, features, last = sensor.tags, sensor.features, [Column("unseen")] * sensor.unseen
    if sensor.encoding == "index":
        return Columns(tags, features, before=[Column("tag", 0, len(tags))], tag=None, last=last)
    tag = Column("", 0, math.inf, True) if sensor.encoding == "count" else Column("")
    return Columns(tags, features, tag=tag, last=last)
