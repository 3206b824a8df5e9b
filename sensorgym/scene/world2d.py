"""`World2D`: a flat world, whose shapes are in a `Store` and are queried by compiled kernels."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import groupby
from typing import Any, Final

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.warnings import SensorWarning
from sensorgym.scene._geometry.queries.cells import find_in_cells
from sensorgym.scene._geometry.queries.entity_order import rank_entities
from sensorgym.scene._geometry.queries.features import write_features
from sensorgym.scene._geometry.queries.line_of_sight import find_unseen
from sensorgym.scene._geometry.queries.nearest import find_nearest
from sensorgym.scene._geometry.queries.perspective import draw_perspective
from sensorgym.scene._geometry.queries.query_context import MountPoint, pack_query
from sensorgym.scene._geometry.queries.raster import draw_top_down
from sensorgym.scene._geometry.queries.rays import cast_fan, needed_parts
from sensorgym.scene._geometry.storage.store import Store
from sensorgym.scene._geometry.storage.tables import OWNER, private, width_of
from sensorgym.scene.bodies import ANGULAR_VELOCITY, GRAVITY, WIDTHS, write_flat_states
from sensorgym.scene.features import DIRECTED, FeatureColumns
from sensorgym.scene.hits import QueryResults, check_pictures, check_room
from sensorgym.scene.lens import HEIGHT, Lens
from sensorgym.scene.patterns import ENCODINGS, CellPattern, Mount, RayPattern, Rotate, Sector
from sensorgym.scene.tags import TagFilter
from sensorgym.scene.top_view import TopView
from sensorgym.scene.world import World
from sensorgym.sources.step_inputs import StepInputs

MOUNT_IS_COVERED = (
    "a sensor is mounted on= a thing that lies inside another shape, so every ray hits that at "
    "distance 0. If it is what carries the thing, list its tag in ignore=."
)


class World2D(World):
    """A 2-D world. It serves every spatial sensor except the height scan.

    Attributes:
        stores: The shapes: one store that all rows share, or that of each row.
        observers: For each row, its world in its store and the number of its observer's shape.
        spins: For each row, its observer's angular velocity, if the world has one.
        wanted_of_body: The fields of the observer that sensors read.
        cover_warning: What to say if the first rays all start inside a shape, or None.
    """

    dimensions = 2
    cover_warning: str | None = None

    def __init__(self, inputs: StepInputs) -> None:
        super().__init__(inputs)
        self.stores: Sequence[Store] = []
        self.observers: Final = np.zeros((inputs.rows, 2), np.int64)
        self.spins = np.zeros(inputs.rows)
        self.wanted_of_body: set[str] = set()

    def tags(self) -> Collection[str | None]:
        return {tag for store in self.stores for tag in store.tags}

    def features(self) -> Collection[str]:
        return {*DIRECTED, *(name for store in self.stores for name in store.columns)}

    def check_rays(self, owner: str, pattern: RayPattern) -> None:
        if pattern.directions.shape[1] > 2:
            raise ValueError(
                f"{owner}: a ray that has a part upward, as from pitch_degrees or an offset of "
                "three numbers, needs a 3-D scene (MujocoScene), found a 2-D one"
            )

    def cast_rays(self, pattern: RayPattern, tags: TagFilter, hits: QueryResults) -> None:
        check_room(len(self.inputs.live), (len(pattern.directions),), *hits, optional=2)
        for store, start, stop, observers in self._parts():
            for point, fan in pattern.flat_fans:
                packed = pack_query(store, stop - start, tags, observers, point)
                parts = needed_parts(store, pattern.radius)
                self.inputs.run(cast_fan, start, stop, packed, *parts, *fan, *hits)
        if self.cover_warning:
            self._warn_if_covered(hits.distance[: len(self.inputs.live)])

    def nearest(
        self, reach: float, rotate: Rotate, tags: TagFilter, hits: QueryResults, points: Array
    ) -> None:
        self.find_in_sector(Sector(Mount((0.0, 0.0, bool(rotate))), reach), tags, hits, points)

    def find_in_sector(
        self,
        sector: Sector,
        tags: TagFilter,
        hits: QueryResults,
        points: Array,
        no_room: Array | None = None,
    ) -> None:
        """Like `nearest`, for the things whose centres are in a sector.

        Args:
            no_room: A flag for each row. If it is given, each thing keeps its place in the list,
                and the flag says whether a thing in sight had no place.
        """
        (point, turn), reach, least_cos, occlusion = sector
        rows, places = len(self.inputs.live), hits.shape.shape[1]
        check_room(rows, (places,), *hits)
        check_room(rows, (places, 2), points)
        if no_room is not None:
            check_room(rows, (), no_room)
        ranks = None if no_room is None else self._ranks(tags, places)
        options = (*turn, reach, least_cos, occlusion or None, ranks, no_room)
        self._query(find_nearest, tags, point, *options, *hits, points)

    def find_in_cells(
        self, pattern: CellPattern, tags: TagFilter, hits: QueryResults, grids: Array
    ) -> None:
        """Clear ``grids``, which is (row, grid row, grid column, channel), and mark its tags."""
        (point, turn), size, aspect, occlusion, encoding = pattern
        rows, cells = len(self.inputs.live), hits.shape.shape[1:]
        channels = max(1 if encoding == ENCODINGS["index"] else len(tags.listed), grids.shape[-1])
        check_room(rows, (*cells, channels), grids, optional=1)
        check_room(rows, cells, *hits, optional=0 if len(hits.slot) else 3)
        options = (turn, size, aspect, occlusion or None, encoding)
        self._query(find_in_cells, tags, point, *options, *hits, grids)

    def mark_unseen(
        self, pattern: CellPattern, tags: TagFilter, hits: QueryResults, grids: Array
    ) -> None:
        """After `find_in_cells`, mark the hidden cells in the last channel."""
        point, turn = pattern.mount
        check_room(len(self.inputs.live), grids.shape[1:3], hits.shape, grids[..., -1])
        self._query(find_unseen, tags, point, turn, pattern.size, pattern.aspect, hits.shape, grids)

    def draw_from_above(self, mount: Mount, pixel_size: float, tags: TagFilter, out: Array) -> None:
        """Draw the view from above into bytes for (row, height, width, RGB)."""
        check_room(len(self.inputs.live), (*out.shape[1:3], 3), out)
        self._query(draw_top_down, tags, mount.point, mount.turn, pixel_size, out)

    def look(self, lens: Lens, tags: TagFilter, hits: QueryResults, colors: Array) -> Array:
        """Draw the view in first person, into those of the arrays that have rows.

        Returns each row's least depth at the level of the eye.
        """
        gaps = np.empty(len(self.inputs.live))
        check_pictures(len(gaps), lens.height, lens.width, hits, colors)
        for store, start, stop, observers in self._parts():
            column = store.columns.get(HEIGHT, -1)
            heights = (store.grown_features(), column) if column >= 0 or lens.looks_down else None
            packed = pack_query(store, stop - start, tags, observers, lens.point)
            args = (heights, *lens.arguments, gaps, hits.distance, hits.slot, colors)
            self.inputs.run(draw_perspective, start, stop, packed, *args)
        if self.cover_warning:
            self._warn_if_covered(gaps[:, None])
        return gaps

    def write_features(self, columns: FeatureColumns, shapes: Array, out: Array) -> None:
        check_room(len(self.inputs.live), shapes.shape[1:], shapes)
        check_room(len(self.inputs.live), (shapes.shape[1] * columns.stride,), out)
        for store, start, stop, observers in self._parts():
            tables = (
                store.t.pose,
                store.grown_features(),
                columns.plan(store.columns),
                store.mirror,
            )
            args = (observers, *tables, columns.frame, shapes, out)
            self.inputs.run(write_features, start, stop, *args)

    def body_width(self) -> float:
        """How wide the widest shape of any observer's own body is; 0 if they are all points."""
        widths = [0.0]
        for store, start, stop, observers in self._parts():
            bodies = observers[start:stop, 1]
            own = np.isin(store.t.meta[: store.count, OWNER], [bodies, private(bodies)])
            widths += [width_of(store.t, shape) for shape in np.flatnonzero(own).tolist()]
        return max(widths)

    def lacking(self) -> Mapping[str, str]:
        """The fields of a body that this world lacks, each with the kind of scene that has it."""
        return {
            GRAVITY: "a 3-D scene (MujocoScene)",
            ANGULAR_VELOCITY: "a physics engine (PymunkScene, Box2DScene or MujocoScene)",
        }

    def expect_body(self, owner: str, fields: Collection[str]) -> None:
        for field, need in self.lacking().items():
            if field in fields:
                raise ValueError(f"{owner}: this scene has no {field!r}. That takes {need}.")
        self.wanted_of_body.update(fields)

    def body_states(self, rotate: Rotate, states: Array) -> None:
        check_room(len(self.inputs.live), (1, sum(WIDTHS[2])), states)
        spins = self.spins[self.inputs.live_index]
        for store, start, stop, observers in self._parts():
            args = (observers, store.t.pose, store.grown_features(), spins, store.mirror)
            write_flat_states(start, stop, *args, bool(rotate), states)

    def periods(self) -> Array:
        """For each row, the width and height of a world that wraps around, or else zeros."""
        periods = np.zeros((len(self.inputs.live), 2))
        for store, start, stop, _ in self._parts():
            periods[start:stop] = store.bounds.period if store.bounds else 0
        return periods

    def top_view(self, row: int) -> TopView:
        world, observer = self.observers[row].tolist()
        return TopView(self.stores[row if len(self.stores) > 1 else 0], world, [observer])

    def things_in_order(self, store: Any) -> Array:
        """The numbers of the shapes in a store, in the order that the user gave them."""
        return np.arange(store.count)

    def _warn_if_covered(self, distances: Array) -> None:
        message, self.cover_warning = self.cover_warning, None
        if message and not distances.any(axis=1).all():
            warnings.warn(message, SensorWarning, stacklevel=2)

    def _parts(self) -> list[tuple[Store, int, int, Array]]:
        """Split the batch into runs of rows that share a store.

        Each is the store, its first row, the row after its last, and the whole batch's observers.
        """
        inputs = self.inputs
        observers = self.observers if inputs.all_live else self.observers[inputs.live_index]
        if len(self.stores) == 1:
            return [(self.stores[0], 0, len(observers), observers)]
        parts, stop = [], 0
        for store, rows in groupby(inputs.live, self.stores.__getitem__):
            start, stop = stop, stop + len(list(rows))
            parts.append((store, start, stop, observers))
        return parts

    def _query(
        self, kernel: Callable[..., None], tags: TagFilter, point: MountPoint, *args: Any
    ) -> None:
        for store, start, stop, observers in self._parts():
            packed = pack_query(store, stop - start, tags, observers, point)
            self.inputs.run(kernel, start, stop, packed, *args)

    def _ranks(self, tags: TagFilter, places: int) -> Array:
        """For each row, the thing that each place of its list is kept for."""
        ranks = np.empty((len(self.inputs.live), places), np.int64)
        for store, start, stop, observers in self._parts():
            things = self.things_in_order(store)
            args = (tuple(store.t), things, store.slots(tags), observers, tags.see_self, ranks)
            self.inputs.run(rank_entities, start, stop, *args)
        return ranks
