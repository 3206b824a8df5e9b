"""Answers the sensors' queries from a MuJoCo model."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.scene.adapters.env_reader import GoneError
from sensorgym.scene.adapters.mujoco.bodies import (
    bodies_of_shapes,
    motions_of_shapes,
    velocities_of,
    write_states,
)
from sensorgym.scene.adapters.mujoco.contacts import ContactsProbe
from sensorgym.scene.adapters.mujoco.entities import Entities
from sensorgym.scene.adapters.mujoco.joints import JointsProbe
from sensorgym.scene.adapters.mujoco.lookup import SimulationLookup
from sensorgym.scene.adapters.mujoco.names import UnknownNameError, name_of
from sensorgym.scene.adapters.mujoco.observer import Observer
from sensorgym.scene.adapters.mujoco.probes import ModelProbe, PartsProbe, SensorsProbe
from sensorgym.scene.adapters.mujoco.ray_grid import RayGrid
from sensorgym.scene.adapters.mujoco.rays import cast
from sensorgym.scene.adapters.mujoco.shading import paint
from sensorgym.scene.adapters.mujoco.simulation import Simulation
from sensorgym.scene.adapters.mujoco.top_down import mujoco_top_view
from sensorgym.scene.bodies import ANGULAR_VELOCITY, GRAVITY, VELOCITY
from sensorgym.scene.features import DIRECTED, HEADING, RELATIVE_VELOCITY, FeatureColumns
from sensorgym.scene.hits import NO_SHAPE, QueryResults, check_pictures
from sensorgym.scene.patterns import RayPattern, Rotate
from sensorgym.scene.probes import EFFORT, FORCE, Names, Probe, labels_without_model
from sensorgym.scene.tags import IGNORED, MISSED, TagFilter
from sensorgym.scene.top_view import TopView
from sensorgym.scene.world3d import Cone, Pinhole, Scan, World3D
from sensorgym.sources.paths import PathError, Source
from sensorgym.sources.step_inputs import StepInputs


class MujocoWorld(World3D):
    """A bound `MujocoScene`, as seen from one body, site or camera.

    Args:
        observer: What messages call the setting that names it, and that name or its function.
        lookup: It finds the simulations, which all the worlds of a suite share.
        leads: Whether this is the first of those worlds, which brings them up to date.
    """

    def __init__(
        self,
        inputs: StepInputs,
        owner: str,
        observer: tuple[str, Source],
        lookup: SimulationLookup,
        groups: Sequence[int] | None,
        leads: bool,
    ) -> None:
        super().__init__(inputs)
        self._owner, self.lookup, self._groups, self._leads = owner, lookup, groups, leads
        self._what, self._observer = f"{owner}: {observer[0]}", observer[1]
        self._known: dict[int, Observer] = {}
        self._top_views: dict[int, TopView] = {}
        self._ray_grids: dict[Pinhole | Scan, RayGrid] = {}
        self._entities: dict[tuple[int, TagFilter], Entities] = {}  # by row and filter
        self._probes: list[ModelProbe] = []
        self._reads_motion: str | None = None  # a sensor that needs the observer's velocity
        self._reads_hit_motion: str | None = None  # one that needs that of what it hits
        self._reads_gravity: str | None = None
        if isinstance(name := self._observer, str):
            if "{agent}" in name and not inputs.roster.has_names:
                raise ValueError(f"{owner} cannot find {name!r}: only a PettingZoo env has agents")
            if lookup.has_data():  # The env may make its model in reset.
                self._find(0, lookup.peek(0))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_known": {}, "_entities": {}}

    def read_env(self) -> None:
        if self._leads:
            self.lookup.update()
        self._top_views.clear()
        for row in self.inputs.live:
            observer = self._find(row, self.lookup.current[row])
            if self.inputs.any_began:
                self._check_gravity(observer.model)
            if self._reads_motion:
                self._check_mocap(self._reads_motion, row, observer.body)

    def tags(self) -> Collection[str | None]:
        return self.lookup.tags.keys()

    def check_rays(self, owner: str, pattern: RayPattern) -> None:
        if pattern.radius:
            raise ValueError(
                f"{owner}: radius must be 0, as MuJoCo casts thin rays only, found {pattern.radius}"
            )

    def expect_features(self, owner: str, names: Collection[str]) -> None:
        for name in names:
            checks.choice(owner, "each feature in a MujocoScene", name, DIRECTED)
        if set(names) - {HEADING}:
            self._reads_hit_motion, self.lookup.watches_mocap = owner, True
        if RELATIVE_VELOCITY in names:
            self._expect_motion(owner)

    def cast_rays(self, pattern: RayPattern, tags: TagFilter, hits: QueryResults) -> None:
        width = pattern.directions.shape[1]
        for i, row in enumerate(self.inputs.live):
            observer = self._known[row]
            axes = observer.frame(pattern.rotate)
            for start, stop, offset in pattern.fans:
                origin = observer.position + axes[:, :width] @ offset
                rays = pattern.directions[start:stop] @ axes[:, :width].T
                sight = observer.sight_from(origin, tags)
                found = cast(observer.simulation, sight, origin, rays, pattern.length)
                if found is None:
                    raise self._not_finite(row, "the pose of the observer or of a geom")
                shapes, distances = found
                hits.distance[i, start:stop] = distances / pattern.length
                if len(hits.shape):
                    hits.shape[i, start:stop] = shapes
                if len(hits.slot):
                    hits.slot[i, start:stop] = sight.slots[shapes]

    def nearest(
        self, reach: float, rotate: Rotate, tags: TagFilter, hits: QueryResults, points: Array
    ) -> None:
        for i, row in enumerate(self.inputs.live):
            observer = self._known[row]
            slots, axes = observer.sight(tags).slots, observer.frame(rotate)
            centers = np.vstack([observer.data.geom_xpos, observer.simulation.flexes.centers()])
            centers = (centers - observer.position) @ axes / reach
            distances = np.linalg.norm(centers, axis=1)
            if not np.isfinite(distances[slots[:-1] != IGNORED]).all():
                raise self._not_finite(row, "the pose of the observer or of a geom")
            seen = np.flatnonzero((slots[:-1] != IGNORED) & (distances <= 1))
            geoms = seen[np.lexsort((slots[seen], distances[seen]))][: points.shape[1]]
            hits.distance[i], hits.shape[i], points[i] = 1, NO_SHAPE, 0
            found = (i, slice(len(geoms)))
            hits.distance[found], hits.shape[found], points[found] = (
                distances[geoms],
                geoms,
                centers[geoms],
            )
            hits.slot[i] = slots[hits.shape[i]]

    def find_in_cone(
        self,
        cone: Cone,
        tags: TagFilter,
        hits: QueryResults,
        points: Array,
        no_room: Array | None = None,
    ) -> None:
        for i, row in enumerate(self.inputs.live):
            things, room = self._entities.get((row, tags)), points.shape[1]
            if things is None or things.observer is not self._known[row]:
                things = self._entities[row, tags] = Entities(self._known[row], tags)
            if (seen := things.in_sight(cone)) is None:
                raise self._not_finite(row, "the pose of the observer or of a geom")
            found, centers, distances = seen
            if no_room is None:
                found = found[np.argsort(distances[found], kind="stable")[:room]]
                places = np.arange(len(found))
            else:
                no_room[i], found = (found >= room).any(), found[found < room]
                places = found
            hits.distance[i], hits.shape[i], hits.slot[i], points[i] = 1, NO_SHAPE, MISSED, 0
            hits.distance[i, places], points[i, places] = distances[found], centers[found]
            hits.shape[i, places], hits.slot[i, places] = things.numbers[found], things.slots[found]

    def write_features(self, columns: FeatureColumns, shapes: Array, out: Array) -> None:
        for i, row in enumerate(self.inputs.live):
            observer = self._known[row]
            model, data = observer.model, observer.data
            axes = observer.turned_frame(columns.rotate, columns.mount.turn)
            places = np.flatnonzero(shapes[i] != NO_SHAPE)
            hit = shapes[i, places]
            velocities, headings = motions_of_shapes(observer.simulation, hit)
            if self._reads_hit_motion and model.nmocap and columns.starts.keys() - {HEADING}:
                bodies = bodies_of_shapes(observer.simulation, hit)
                self._check_mocap(self._reads_hit_motion, row, bodies[bodies >= 0])
            for name, start in columns.starts.items():
                vectors = headings if name == HEADING else velocities
                if name == RELATIVE_VELOCITY:
                    body = np.array([observer.body])
                    vectors = vectors - velocities_of(model, data, body, observer.position[None])
                width = 2 + (columns.has_up and name != HEADING)
                vectors = vectors @ axes[:, :width]
                if not np.isfinite(vectors).all():
                    raise self._not_finite(row, f"the feature {name!r}")
                if name == HEADING:
                    lengths = np.hypot(*vectors.T)[:, None]
                    vectors /= np.where(lengths > 1e-9, lengths, np.inf)  # Upright, it has none.
                out[i].reshape(-1, columns.stride)[places, start : start + width] = vectors

    def look(self, eye: Pinhole, tags: TagFilter, hits: QueryResults, colors: Array) -> None:
        check_pictures(len(self.inputs.live), eye.height, eye.width, hits, colors)
        grid = self._ray_grids.get(eye) or self._ray_grids.setdefault(eye, RayGrid.of_pinhole(eye))
        for i, row in enumerate(self.inputs.live):
            slots = self._cast_grid(row, grid, tags, in_color=len(colors) > 0)
            if len(hits.distance):
                hits.distance[i] = grid.far.ravel() / grid.reach
            if len(hits.shape):
                hits.shape[i] = grid.geoms.ravel()
            if len(hits.slot):
                hits.slot[i] = slots.take(grid.geoms.ravel())
            if len(colors):
                paint(self._known[row].simulation, grid, colors[i])

    def scan(self, scan: Scan, tags: TagFilter, heights: Array) -> None:
        grid = self._ray_grids.get(scan) or self._ray_grids.setdefault(scan, RayGrid.of_scan(scan))
        for i, row in enumerate(self.inputs.live):
            self._cast_grid(row, grid, tags)
            heights[i] = scan.length - grid.far.ravel()

    def expect_body(self, owner: str, fields: Collection[str]) -> None:
        if GRAVITY in fields:
            self._reads_gravity = owner
            for observer in self._known.values():
                self._check_gravity(observer.model)
        if VELOCITY in fields or ANGULAR_VELOCITY in fields:
            self._expect_motion(owner)

    def body_states(self, rotate: Rotate, states: Array) -> None:
        for i, row in enumerate(self.inputs.live):
            if not self._known[row].is_placed():
                raise self._not_finite(row, "the pose of the observer")
            write_states(self._known[row], rotate, states[i])

    def expect_parts(self, owner: str) -> list[str]:
        return list(self._added(PartsProbe(owner, self.inputs)).labels)

    def joints(self, owner: str, names: Names | None, fields: Collection[str]) -> Probe:
        probe = JointsProbe(owner, self.inputs, names, EFFORT in fields)
        return self._added(probe, labels_without_model(names))

    def contacts(
        self, owner: str, parts: Names, fields: Collection[str], tags: Collection[str] | None
    ) -> Probe:
        probe = ContactsProbe(owner, self.inputs, parts, tags, FORCE in fields)
        return self._added(probe, labels_without_model(parts))

    def own_sensors(self, owner: str, names: Sequence[str]) -> Probe:
        return self._added(SensorsProbe(owner, self.inputs, names))

    def top_view(self, row: int) -> TopView:
        if row not in self._top_views:
            observer = self._known.get(row) or self._find(row, self.lookup.peek(row))
            observer.simulation.appearance.refresh()
            self._top_views[row] = mujoco_top_view(observer)
        return self._top_views[row]

    def _cast_grid(self, row: int, grid: RayGrid, tags: TagFilter, in_color: bool = False) -> Array:
        """Cast a sheet from a row's observer, and return the slot of each shape."""
        observer = self._known[row]
        if (sight := grid.cast(observer, tags, in_color)) is None:
            raise self._not_finite(row, "the pose of the observer or of a geom")
        return sight.slots

    def _check_gravity(self, model: Any) -> None:
        if self._reads_gravity and not model.opt.gravity.any():
            raise ValueError(
                f"{self._reads_gravity}: 'gravity' has no direction, as the model's gravity is 0. "
                "Read 'orientation' instead."
            )

    def _expect_motion(self, owner: str) -> None:
        self._reads_motion, self.lookup.watches_mocap = owner, True
        for observer in self._known.values():
            self._check_motion(observer)

    def _check_motion(self, observer: Observer) -> None:
        if self._reads_motion and not observer.is_rigid():
            raise ValueError(
                f"{self._reads_motion} needs the observer's velocity, which a camera has only in "
                f"the mode 'fixed', found {observer.name!r} in another. Use a body or a site."
            )

    def _check_mocap(self, owner: str, row: int, bodies: Array | int) -> None:
        simulation = self._known[row].simulation
        if (body := simulation.driven_mocap(bodies)) is not None:
            raise ValueError(
                f"{owner}{self.inputs.where(row)} reads a velocity, but the mocap body "
                f"{name_of(simulation.model, 'body', body)!r} moves at every step, and MuJoCo "
                "gives it none. Weld a body with a free joint to it and sense that one instead, "
                "or leave the velocity out."
            )

    def _where(self, row: int) -> str:
        return f"{self._owner}{self.inputs.where(row)}"

    def _not_finite(self, row: int, what: str) -> ValueError:
        return ValueError(
            f"{self._where(row)}: {what} is not finite. Look for NaN or "
            "infinity in what the env writes to qpos, qvel, mocap_pos or the model."
        )

    def _added(self, probe: ModelProbe, labels: list[str] | None = None) -> Probe:
        """Let a probe serve every row. ``labels`` will do while the env has no model."""
        for row in range(self.inputs.rows):
            try:
                observer = self._find(row, self.lookup.peek(row))
            except (AttributeError, TypeError, PathError) as error:
                if not labels:
                    raise ValueError(
                        f"{probe.owner} takes its labels from the model, so the env must have its "
                        "MjData when it is wrapped; reset it first if it makes one there. "
                        f"A suite needs that env= even for supplied readings. ({error})"
                    ) from error
                probe.labels = probe.labels or labels
            else:
                probe.attach(observer, row)
        self._probes.append(probe)
        return probe

    def _find(self, row: int, simulation: Simulation) -> Observer:
        name, known = self._observer, self._known.get(row)
        if callable(name):
            name = str(name(self.inputs.step(row)))
        elif "{agent}" in name:
            name = name.replace("{agent}", str(self.inputs.roster.agents[row]))
        if known and known.name == name and known.simulation is simulation:
            return known
        try:
            observer = Observer(simulation, self._what, name, self._groups)
            for probe in self._probes:
                probe.attach(observer, row)
        except UnknownNameError as error:  # An agent's body may go with its last step.
            raise error if known is None else GoneError(str(error)) from None
        self._check_motion(observer)
        self._known[row] = observer
        return observer
