"""What sensors send their queries to: a scene or an adapter, bound to the rows of a feed."""

import functools
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Final

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array, Shaped
from sensorgym._base.calls import with_views
from sensorgym._base.warnings import NoMatchWarning
from sensorgym.scene._geometry.queries.cells import find_in_cells
from sensorgym.scene._geometry.queries.features import write_features
from sensorgym.scene._geometry.queries.line_of_sight import find_unseen
from sensorgym.scene._geometry.queries.nearest import find_nearest
from sensorgym.scene._geometry.queries.perspective import draw_perspective
from sensorgym.scene._geometry.queries.query_context import MountPoint, pack_query, tables_for
from sensorgym.scene._geometry.queries.ranks import rank_entities
from sensorgym.scene._geometry.queries.raster import draw_view
from sensorgym.scene._geometry.queries.rays import cast_fan, fan_variant
from sensorgym.scene._geometry.queries.standing import StandingQuery
from sensorgym.scene._geometry.storage.store import Store
from sensorgym.scene._geometry.storage.tables import OWNER, Tables, width_of
from sensorgym.scene.bodies import ANGULAR_VELOCITY, GRAVITY, write_flat_states
from sensorgym.scene.features import DIRECTED, HEADING, RELATIVE_VELOCITY, VELOCITY, FeatureColumns
from sensorgym.scene.hits import QueryResults
from sensorgym.scene.lens import HEIGHT, Lens
from sensorgym.scene.patterns import CellPattern, Mount, Ranking, RayPattern, Rotate, Sector
from sensorgym.scene.tags import TagFilter
from sensorgym.scene.top_view import TopView
from sensorgym.sources.step_inputs import StepInputs

_MOST_WARNINGS = 10  # Further unknown tags share one warning: finding the closest tag is slow.
_HOW_TO_DECLARE = {
    VELOCITY: "Declare velocity= for the things.",
    RELATIVE_VELOCITY: "Declare velocity= for the observer, and for the things that move.",
    HEADING: "Declare angle= for the things.",
}


class World(ABC):
    """The surroundings of each row of a feed. Queries fill the rows that are not on hold.

    Attributes:
        dimensions: 2 or 3.
        wanted_features: The features that sensors list. An adapter need not read the others.
    """

    dimensions: int

    def __init__(self, inputs: StepInputs) -> None:
        self.inputs = inputs
        self.wanted_features: set[str] = set()
        self._expected: list[tuple[str, str, str]] = []  # a sensor, "tag" or "feature", a name

    def refresh(self) -> None:
        """Catch up with the env. It is called once an update, before any query."""
        self.read_env()
        if self._expected:
            self.warn_of_unknown_tags()

    @abstractmethod
    def read_env(self) -> None:
        """Find the shapes and the observers as they are now."""

    @abstractmethod
    def tags(self) -> Collection[str | None]:
        """The tags that the scene has."""

    def features(self) -> Collection[str]:
        """The features that the scene has."""
        return DIRECTED

    @abstractmethod
    def check_rays(self, owner: str, pattern: RayPattern) -> None:
        """Raise if the scene cannot cast these rays."""

    @abstractmethod
    def cast(self, pattern: RayPattern, tags: TagFilter, hits: QueryResults) -> None:
        """Find each ray's nearest hit. Distances are fractions of the length, and 1 for a miss."""

    def caster(
        self, pattern: RayPattern, tags: TagFilter, hits: QueryResults
    ) -> Callable[[], None]:
        """A function that does `cast` with these arguments, for use at every update."""
        return functools.partial(self.cast, pattern, tags, hits)

    @abstractmethod
    def nearest(
        self, reach: float, rotate: Rotate, tags: TagFilter, hits: QueryResults, points: Array
    ) -> None:
        """List the shapes whose centres are nearest, in order.

        ``points`` gets their centres in the observer's axes. Those and the distances are fractions
        of ``reach``.
        """

    @abstractmethod
    def write_features(self, columns: FeatureColumns, shapes: Array, out: Array) -> None:
        """Write the features of ``shapes``, which is (row, place), into flat readings.

        The columns of a place without a shape are left as they are.
        """

    @abstractmethod
    def expect_body(self, owner: str, fields: Collection[str]) -> None:
        """Note that a sensor reads these fields of the observer. Raises if the scene lacks one."""

    @abstractmethod
    def body_states(self, rotate: Rotate, states: Array) -> None:
        """Fill (row, body, column), as `bodies.WIDTHS` lays it out. Body 0 is the observer."""

    @abstractmethod
    def top_view(self, row: int) -> TopView:
        """What to draw for a row."""

    def expect(self, owner: str, tags: Collection[str]) -> None:
        """Note that a sensor lists these tags."""
        self._expected += [(owner, "tag", tag) for tag in tags if tag]

    def expect_features(self, owner: str, names: Collection[str]) -> None:
        """Note that a sensor lists these features. Raises if the scene can never have one."""
        self.wanted_features.update(names)
        self._expected += [(owner, "feature", name) for name in names]

    def warn_of_unknown_tags(self) -> None:
        """Warn, once, of each tag and each feature that a sensor lists and the scene lacks.

        Things have a velocity and a heading whether or not those are declared, so for them it
        raises: a reading of 0 would be wrong.
        """
        if not self._expected:
            return
        features = set(self.features())
        for owner, kind, name in self._expected:
            if kind == "feature" and name in DIRECTED and name not in features:
                advice = _HOW_TO_DECLARE[name]
                raise ValueError(f"{owner}: the scene has no feature {name!r}. {advice}")
        expected, self._expected = self._expected, []
        _warn_of_unknown("tag", expected, {tag for tag in self.tags() if tag})
        _warn_of_unknown("feature", expected, features)


def _warn_of_unknown(kind: str, expected: list[tuple[str, str, str]], known: set[str]) -> None:
    unknown = [(owner, name) for owner, of, name in expected if of == kind and name not in known]
    for owner, name in unknown[:_MOST_WARNINGS]:
        message = f"{owner}: the scene has no {kind} {name!r}.{checks.closest(name, known)}"
        warnings.warn(message, NoMatchWarning, stacklevel=3)
    if rest := [name for _, name in unknown[_MOST_WARNINGS:]]:
        message = f"the scene lacks {len(rest):,} more {kind}s that are listed: {checks.show(rest)}"
        warnings.warn(message, NoMatchWarning, stacklevel=3)


class World2D(World):
    """A 2-D scene whose shapes are in a `Store`. It serves every spatial sensor.

    Attributes:
        parts: Each store, with the range of rows that it serves, as start and stop.
        observers: For each row, its world in that store and its observer's shape.
        spins: For each row, its observer's angular velocity, if the scene has one.
        wanted_of_body: The fields of the observer that sensors read.
    """

    dimensions = 2

    def __init__(self, inputs: StepInputs) -> None:
        super().__init__(inputs)
        self.parts: list[tuple[Store, int, int]] = []
        self.observers: Final = np.zeros((inputs.rows, 2), np.int64)
        self.spins = np.zeros(inputs.rows)
        self.wanted_of_body: set[str] = set()

    def tags(self) -> Collection[str | None]:
        return {tag for store, _, _ in self.parts for tag in store.tags}

    def features(self) -> Collection[str]:
        return {*DIRECTED, *(name for store, _, _ in self.parts for name in store.columns)}

    def check_rays(self, owner: str, pattern: RayPattern) -> None:
        if pattern.directions.shape[1] > 2:
            raise ValueError(
                f"{owner}: a ray that has a part upward, as from pitch_degrees or an offset of "
                "three numbers, needs a 3-D scene (MujocoScene), found a 2-D one"
            )

    def cast(self, pattern: RayPattern, tags: TagFilter, hits: QueryResults) -> None:
        self.caster(pattern, tags, hits)()

    def caster(
        self, pattern: RayPattern, tags: TagFilter, hits: QueryResults
    ) -> Callable[[], None]:
        fans = [
            StandingQuery(self, cast_fan, tags, mount, (*fan, *hits), fan_variant)
            for mount, fan in pattern.flat_fans
        ]
        return fans[0].run if len(fans) == 1 else functools.partial(_run_all, fans)

    def nearest(
        self, reach: float, rotate: Rotate, tags: TagFilter, hits: QueryResults, points: Array
    ) -> None:
        sector = Sector(Mount((0.0, 0.0, bool(rotate))), reach)
        self.entity_query(sector, None, tags, hits, points).run()

    def entity_query(
        self,
        sector: Sector,
        ranking: Ranking | None,
        tags: TagFilter,
        hits: QueryResults,
        points: Array,
    ) -> StandingQuery:
        """Lists what is in a sector, nearest first or as `rank` says. See `find_nearest`."""
        (mount, (cos, sin)), reach, least_cos, occlusion = sector
        options = (cos, sin, reach, least_cos, occlusion or None, *(ranking or (None, None)))
        return StandingQuery(self, find_nearest, tags, mount, (*options, *hits, points))

    def rank(self, ranking: Ranking, tags: TagFilter) -> None:
        """Find which entity each row of a list is kept for."""
        for store, start, stop in self.live_parts():
            things = self.things_in_order(store, start)
            args = (tuple(store.t), things, store.slots(tags), self.observers, ranking.ranks)
            self.inputs.run(rank_entities, start, stop, *args)

    def things_in_order(self, store: Store, row: int) -> Array:
        """The numbers of the shapes in a row's store, in the order that the user gave them."""
        return np.arange(store.count)

    def cell_query(
        self, pattern: CellPattern, tags: TagFilter, hits: QueryResults, grids: Shaped
    ) -> StandingQuery:
        """Finds what lies in each cell of a grid. See `find_in_cells`."""
        (mount, turn), size, aspect, occlusion, encoding = pattern
        args = (turn, size, aspect, occlusion or None, encoding, *hits, grids)
        return StandingQuery(self, find_in_cells, tags, mount, args)

    def unseen_query(
        self, pattern: CellPattern, tags: TagFilter, hits: QueryResults, grids: Shaped
    ) -> StandingQuery:
        """Marks the hidden cells, after `cell_query` has filled ``hits``. See `find_unseen`."""
        mount, turn = pattern.placement
        args = (turn, pattern.size, pattern.aspect, hits.shape, grids)
        return StandingQuery(self, find_unseen, tags, mount, args)

    def view_query(
        self, placement: Mount, pixel_size: float, tags: TagFilter, out: Shaped
    ) -> StandingQuery:
        """Draws the view from above. See `draw_view`."""
        args = (placement.turn, pixel_size, out)
        return StandingQuery(self, draw_view, tags, placement.mount, args)

    def body_width(self) -> float:
        """How wide the widest shape of any observer's own body is; 0 if they are all points."""
        widths = [0.0]
        for store, start, stop in self.parts:
            own = np.isin(store.t.meta[: store.count, OWNER], self.observers[start:stop, 1])
            widths += [width_of(store.t, shape) for shape in np.flatnonzero(own).tolist()]
        return max(widths)

    def looker(
        self, lens: Lens, tags: TagFilter, hits: QueryResults, colors: Shaped
    ) -> Callable[[], None]:
        """A function that draws the view in first person. See `draw_perspective`."""
        args = (*lens.arguments, lens.gaps, hits.distance, hits.slot, colors)
        level = StandingQuery(self, draw_perspective, tags, lens.mount, (None, *args))
        return functools.partial(self._look, level, lens, tags, args)

    def _look(
        self, level: StandingQuery, lens: Lens, tags: TagFilter, args: tuple[Any, ...]
    ) -> None:
        if len(self.parts) == 1 and not (lens.looks_down or HEIGHT in self.parts[0][0].columns):
            level.run()
            return
        inputs, args = self.inputs, with_views(args)
        for store, start, stop in self.live_parts():
            column = store.columns.get(HEIGHT, -1)
            heights = (store.carrying(), column) if column >= 0 or lens.looks_down else None
            packed = self.pack(store, tables_for(store, inputs.mode), tags, lens.mount)
            inputs.run(draw_perspective, start, stop, packed, heights, *args)

    def write_features(self, columns: FeatureColumns, shapes: Array, out: Array) -> None:
        inputs = self.inputs
        for store, start, stop in self.live_parts():
            inputs.run(
                write_features,
                start,
                stop,
                inputs.mode,
                self.observers,
                store.t.pose,
                store.carrying(),
                columns.plan(store.columns),
                store.mirror,
                columns.frame,
                shapes,
                out,
            )

    def lacking(self) -> Mapping[str, str]:
        """The fields of a body that this scene lacks, each with the kind of scene that has it."""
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
        for store, start, stop in self.live_parts():
            args = (self.observers, store.t.pose, store.carrying(), self.spins, store.mirror)
            write_flat_states(start, stop, self.inputs.mode, *args, bool(rotate), states)

    def top_view(self, row: int) -> TopView:
        store = next(store for store, start, stop in self.parts if start <= row < stop)
        world, observer = self.observers[row].tolist()
        return TopView(store, world, [observer])

    def live_parts(self) -> Sequence[tuple[Store, int, int]]:
        """The parts that have a row to query."""
        parts = self.parts
        if 1 < len(parts) == self.inputs.rows:  # Each row has a store, so skip those on hold.
            return [parts[row] for row in self.inputs.live]
        return parts

    def pack(self, store: Store, t: Tables, tags: TagFilter, mount: MountPoint) -> tuple[Any, ...]:
        """The argument ``packed`` of a kernel that queries one of the stores."""
        return pack_query(store, t, tags, self.observers, self.inputs.mode, mount)


def _run_all(queries: list[StandingQuery]) -> None:
    for query in queries:
        query.run()
