"""Answers the sensors' queries from a MuJoCo model."""

import contextlib
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import mujoco
import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.warnings import SensorWarning
from sensorgym._rows.feed import Feed
from sensorgym.scene.adapters.inputs import Inputs, UnreadableError
from sensorgym.scene.adapters.mujoco.bodies import velocities_of, write_states
from sensorgym.scene.adapters.mujoco.geoms import from_above, visible
from sensorgym.scene.adapters.mujoco.observer import Observer
from sensorgym.scene.adapters.mujoco.rays import cast
from sensorgym.scene.adapters.mujoco.shading import paint
from sensorgym.scene.adapters.mujoco.sheets import Sheet
from sensorgym.scene.bodies import ANGULAR_VELOCITY, GRAVITY, VELOCITY
from sensorgym.scene.features import DIRECTED, HEADING, RELATIVE_VELOCITY, FeatureColumns
from sensorgym.scene.hits import NO_SHAPE, HitTable
from sensorgym.scene.patterns import YAW, RayPattern, Rotate
from sensorgym.scene.solid import Pinhole, Scan, SolidScene
from sensorgym.scene.tags import IGNORED, TagFilter
from sensorgym.scene.top_view import TopView
from sensorgym.sources import PathError, Source

_MEMBERS = {"body": "other bodies", "joint": "hinge or slide joints"}


class BoundMujoco(SolidScene):
    """A bound `MujocoScene`."""

    def __init__(
        self,
        feed: Feed,
        owner: str,
        observer: Source,
        tags: Mapping[str, Any],
        data: Source,
        groups: Sequence[int] | None,
    ) -> None:
        super().__init__(feed)
        self._observer, self._tags, self._source, self._groups = observer, tags, data, groups
        self._inputs = Inputs(feed, owner)
        self._data = self._inputs.bind(data)
        self._known: dict[int, Observer] = {}
        self._top_views: dict[int, TopView] = {}
        self._sheets: dict[Pinhole | Scan, Sheet] = {}
        self._labelled: dict[tuple[int, str], list[str]] = {}  # by row and kind of member
        self._reads_motion: str | None = None  # a sensor that needs the observer's velocity
        self._warned = False
        if isinstance(observer, str) and "{agent}" in observer and not feed.roster.has_names:
            raise ValueError(f"{owner} cannot find {observer!r}: only a PettingZoo env has agents")
        if isinstance(observer, str) and str(data).startswith("env."):
            with contextlib.suppress(PathError):  # The env may make its model in reset.
                if self._data(0) is not None:
                    self._find(0)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_known": {}, "_sheets": {}}

    def read_env(self) -> None:
        self._inputs.batches.clear()
        self._top_views.clear()
        for row in self.feed.live:
            self._find(row)

    def tags(self) -> Collection[str | None]:
        return self._tags.keys()

    def check_rays(self, owner: str, pattern: RayPattern) -> None:
        if pattern.radius:
            raise ValueError(
                f"{owner}: radius must be 0, as MuJoCo casts thin rays only, found {pattern.radius}"
            )

    def expect_features(self, owner: str, names: Collection[str]) -> None:
        for name in names:
            checks.choice(owner, "each feature in a MujocoScene", name, DIRECTED)
        if RELATIVE_VELOCITY in names:
            self._expect_motion(owner)

    def cast(self, pattern: RayPattern, tags: TagFilter, hits: HitTable) -> None:
        width = pattern.directions.shape[1]
        for row in self.feed.live:
            observer = self._known[row]
            if not (self._warned or observer.is_placed()):
                self._warned = True  # No error, so that programs from 0.1.0 keep running.
                warnings.warn(str(self._unplaced(row, "the observer")), SensorWarning, stacklevel=2)
            slots, axes = observer.slots(tags), observer.frame(pattern.rotate)
            for start, stop, offset in pattern.fans:
                origin = observer.position + axes[:, :width] @ offset
                rays = pattern.directions[start:stop] @ axes[:, :width].T
                geoms, distances = cast(
                    observer.model, observer.data, slots, origin, rays, pattern.length
                )
                hits.distance[row, start:stop] = distances / pattern.length
                if len(hits.shape):
                    hits.shape[row, start:stop] = geoms
                if len(hits.slot):
                    hits.slot[row, start:stop] = slots[geoms]

    def nearest(
        self, reach: float, rotate: Rotate, tags: TagFilter, hits: HitTable, points: Array
    ) -> None:
        for row in self.feed.live:
            observer = self._known[row]
            slots, axes = observer.slots(tags), observer.frame(rotate)
            centers = (observer.data.geom_xpos - observer.position) @ axes / reach
            distances = np.linalg.norm(centers, axis=1)
            seen = np.flatnonzero(
                (slots[:-1] != IGNORED) & (distances <= 1) & visible(observer.model)
            )
            geoms = seen[np.lexsort((slots[seen], distances[seen]))][: points.shape[1]]
            hits.distance[row], hits.shape[row], points[row] = 1, NO_SHAPE, 0
            found = (row, slice(len(geoms)))
            hits.distance[found], hits.shape[found], points[found] = (
                distances[geoms],
                geoms,
                centers[geoms],
            )
            hits.slot[row] = slots[hits.shape[row]]

    def write_features(self, columns: FeatureColumns, shapes: Array, out: Array) -> None:
        cos, sin = columns.placement.turn
        for row in self.feed.live:
            observer = self._known[row]
            model, data = observer.model, observer.data
            axes = observer.frame(columns.rotate)[:, :2] @ np.array([[cos, -sin], [sin, cos]])
            places = np.flatnonzero(shapes[row] != NO_SHAPE)
            bodies = np.append(model.geom_bodyid[shapes[row, places]], observer.body)
            points = data.xpos[bodies]
            points[-1] = observer.position
            velocities = velocities_of(model, data, bodies, points) @ axes
            for name, start in columns.starts.items():
                vectors = velocities[:-1] - (velocities[-1] if name == RELATIVE_VELOCITY else 0)
                if name == HEADING:
                    vectors = data.xmat[bodies[:-1], ::3] @ axes
                    lengths = np.hypot(*vectors.T)[:, None]
                    vectors /= np.where(lengths > 1e-9, lengths, np.inf)  # Upright, it has none.
                out[row].reshape(-1, columns.stride)[places, start : start + 2] = vectors

    def look(self, eye: Pinhole, tags: TagFilter, hits: HitTable, colors: Array | None) -> None:
        sheet = self._sheets.get(eye) or self._sheets.setdefault(eye, Sheet.of_pinhole(eye))
        for row in self.feed.live:
            slots = self._cast_sheet(row, sheet, tags)
            if len(hits.distance):
                hits.distance[row] = sheet.far.ravel() / sheet.reach
            if len(hits.shape):
                hits.shape[row] = sheet.geoms.ravel()
            if len(hits.slot):
                hits.slot[row] = slots.take(sheet.geoms.ravel())
            if colors is not None:
                paint(self._known[row], sheet, colors[row])

    def scan(self, scan: Scan, tags: TagFilter, heights: Array) -> None:
        sheet = self._sheets.get(scan) or self._sheets.setdefault(scan, Sheet.of_scan(scan))
        for row in self.feed.live:
            self._cast_sheet(row, sheet, tags)
            heights[row] = scan.length - sheet.far.ravel()

    def expect_body(self, owner: str, fields: Collection[str]) -> None:
        if GRAVITY in fields and not all(it.model.opt.gravity.any() for it in self._known.values()):
            raise ValueError(f"{owner}: 'gravity' has no direction, as the model's gravity is 0")
        if VELOCITY in fields or ANGULAR_VELOCITY in fields:
            self._expect_motion(owner)

    def body_states(self, rotate: Rotate, states: Array) -> None:
        for row in self.feed.live:
            if not self._known[row].is_placed():
                raise self._unplaced(row, "the observer")
            write_states(self._known[row], rotate, states[row])

    def expect_parts(self, owner: str) -> list[str]:
        return self._label(owner, "body")

    def expect_joints(self, owner: str) -> list[str]:
        return self._label(owner, "joint")

    def joint_states(self, states: Array) -> None:
        for row in self.feed.live:
            observer = self._known[row]
            model, data, joints = observer.model, observer.data, observer.joints
            states[row, 0] = data.qpos[model.jnt_qposadr[joints]]
            states[row, 1] = data.qvel[model.jnt_dofadr[joints]]

    def top_view(self, row: int) -> TopView:
        if row not in self._top_views:
            it = self._known.get(row) or self._find(row)
            pose = (*it.position[:2], *it.axes(YAW)[:2])
            self._top_views[row] = from_above(it.model, it.data, it.tags, it.in_groups(), pose)
        return self._top_views[row]

    def _cast_sheet(self, row: int, sheet: Sheet, tags: TagFilter) -> Array:
        """Cast a sheet from a row's observer, and return the slot of each geom."""
        observer = self._known[row]
        if not sheet.cast(observer, slots := observer.slots(tags)):
            raise self._unplaced(row, "the observer or a geom")
        return slots

    def _expect_motion(self, owner: str) -> None:
        self._reads_motion = owner
        for observer in self._known.values():
            self._check_motion(observer)

    def _check_motion(self, observer: Observer) -> None:
        if self._reads_motion and not observer.is_rigid():
            raise ValueError(
                f"{self._reads_motion} needs the observer's velocity, which a camera has only in "
                f"the mode 'fixed', found {observer.name!r} in another. Use a body or a site."
            )

    def _unplaced(self, row: int, what: str) -> ValueError:
        return ValueError(
            f"{self._inputs.owner}{self.feed.where(row)}: {what} has no pose in the MjData, or one "
            "that is not finite. Call mujoco.mj_forward(model, data) at the end of the env's reset."
        )

    def _label(self, owner: str, kind: str) -> list[str]:
        """The names of the first row's parts or joints. From now on each row must keep its own."""
        for row in range(self.feed.rows):
            try:
                names = self._find(row).names(kind)
            except (AttributeError, TypeError, PathError) as error:
                raise ValueError(
                    f"{owner} takes its labels from the model, so the env must have its MjData "
                    f"when it is wrapped; reset it first if it makes one there. ({error})"
                ) from error
            self._labelled[row, kind] = names
            first = self._labelled[0, kind]
            if not names or len(names) != len(first):
                raise ValueError(
                    f"{owner}{self.feed.where(row)}: the observer's tree must have "
                    f"{len(first) or 'one or more'} {_MEMBERS[kind]}, found {checks.show(names)}"
                )
        self._inputs.batches.clear()
        return first

    def _find(self, row: int) -> Observer:
        given, name = self._data(row), self._observer
        data = given if isinstance(given, mujoco.MjData) else getattr(given, "ptr", None)
        if not isinstance(data, mujoco.MjData):  # dm_control keeps the MjData as ptr.
            raise self._inputs.failure(self._source, row, UnreadableError(given, "an MjData"))
        if callable(name):
            name = str(name(self.feed.step(row)))
        elif "{agent}" in name:
            name = name.replace("{agent}", str(self.feed.roster.agents[row]))
        observer = self._known.get(row)
        if observer is None or observer.data is not data or observer.name != name:
            observer = Observer(data, name, self._tags, self._groups)
            self._check_motion(observer)
            for kind, members in _MEMBERS.items():
                if (names := self._labelled.get((row, kind))) and names != observer.names(kind):
                    raise ValueError(
                        f"{self._inputs.owner}{self.feed.where(row)}: the observer's tree must "
                        f"keep the {members} that label its readings, {checks.show(names)}, "
                        f"found {checks.show(observer.names(kind))}"
                    )
            self._known[row] = observer
        return observer
