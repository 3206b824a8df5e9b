"""Casts rays in a MuJoCo model, through MuJoCo's own ray casts."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import mujoco
import numpy as np

from sensorgym import _checks
from sensorgym._feed import Feed
from sensorgym._kernels import Array
from sensorgym.scene.adapters.engines import MujocoScene, listed
from sensorgym.scene.adapters.inputs import Inputs, UnreadableError
from sensorgym.scene.adapters.mujoco_geoms import from_above, lowest_slot_about
from sensorgym.scene.fans import Fan
from sensorgym.scene.geometry import Geometry
from sensorgym.scene.tables import IGNORED, MISSED, UNLISTED
from sensorgym.scene.worlds import World
from sensorgym.sources import PathError

_FIRST_GROUP = np.array([1, 0, 0, 0, 0, 0], np.uint8)
_NO_NORMALS = {"normal": None} if "normal:" in (mujoco.mj_multiRay.__doc__ or "") else {}


@dataclass
class _Roles:
    """What each geom of a model is to one observer."""

    model: Any
    body: int
    own: Array
    tags: list[str | None]
    _views: dict[Fan, tuple[Array, Array, Array]] = field(default_factory=dict)

    def view(self, fan: Fan) -> tuple[Array, Array, Array]:
        """Each geom's slot, then MISSED; a group for each that is 0 if seen; and the rays."""
        if fan not in self._views:
            named = {tag: i for i, tag in enumerate(fan.tags)} | dict.fromkeys(fan.ignore, IGNORED)
            slots = np.array(
                [*(named.get(t, UNLISTED) if t else UNLISTED for t in self.tags), MISSED]
            )
            slots[:-1][self.own] = IGNORED
            pitches = np.zeros(len(fan.angles)) if fan.pitches is None else fan.pitches
            level = np.cos(pitches)
            rays = [level * np.cos(fan.angles), level * np.sin(fan.angles), np.sin(pitches)]
            self._views[fan] = slots, (slots[:-1] == IGNORED).astype(np.int32), np.stack(rays, 1)
        return self._views[fan]


class MujocoWorld(World):
    """The world of a `MujocoScene`."""

    def __init__(self, feed: Feed, scene: MujocoScene) -> None:
        super().__init__(feed)
        self._scene, self._inputs = scene, Inputs(feed, scene._owner)
        self._data = self._inputs.bind(scene.data)
        self._known: dict[int, tuple[Any, _Roles]] = {}
        self._top_views: dict[int, tuple[Geometry, int, int]] = {}
        name = scene.observer
        if isinstance(name, str) and "{agent}" in name and feed.steps[0].agent is None:
            raise ValueError(f"MujocoScene cannot find {name!r}: only a PettingZoo env has agents")
        if isinstance(name, str) and str(scene.data).startswith("env."):
            with contextlib.suppress(PathError):  # The env may make its model in reset.
                if self._data(0) is not None:
                    self._look(0)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_known": {}}

    def refresh(self) -> None:
        self._inputs.batches.clear()
        self._top_views.clear()
        for row in self.feed.live:
            self._look(row)

    def tags(self) -> Collection[str | None]:
        return self._scene.tags.keys()

    def check_fan(self, owner: str, fan: Fan) -> None:
        if fan.radius:
            raise ValueError(
                f"{owner}: radius must be 0, as MuJoCo casts thin rays only, found {fan.radius}"
            )

    def cast(self, fan: Fan, out_fraction: Array, out_slot: Array) -> None:
        count, offset = len(fan.angles), np.array((*fan.offset, 0.0)[:3])
        geoms, distances = np.empty(count, np.int32), np.empty(count)
        for row in self.feed.live:
            data, roles = self._known[row]
            model, (slots, groups, rays) = roles.model, roles.view(fan)
            axes = data.xmat[roles.body].reshape(3, 3) if fan.rotate else np.eye(3)
            origin = data.xpos[roles.body] + axes @ offset
            inside = lowest_slot_about(model, data, slots, origin)
            if inside != MISSED:
                out_fraction[row], out_slot[row] = 0, inside
                continue
            # MuJoCo can leave out one body only, or whole groups: lend it ours for this call.
            in_model = model.geom_group
            theirs, in_model[:] = in_model.copy(), groups
            try:
                mujoco.mj_multiRay(
                    *(model, data, origin, (rays @ axes.T).ravel(), _FIRST_GROUP, True, -1),
                    geomid=geoms,
                    dist=distances,
                    nray=count,
                    cutoff=mujoco.mjMAXVAL,  # It would measure to a plane's centre.
                    **_NO_NORMALS,
                )
            finally:
                in_model[:] = theirs
            missed = (distances < 0) | (distances > fan.length)
            geoms[missed], distances[missed] = -1, fan.length
            out_fraction[row], out_slot[row] = distances / fan.length, slots[geoms]

    def top_view(self, row: int) -> tuple[Geometry, int, int]:
        if row not in self._top_views:
            data, roles = self._known.get(row) or self._look(row)
            geometry = from_above(roles.model, data, roles.tags, roles.body)
            self._top_views[row] = (geometry, 0, geometry.count - 1)
        return self._top_views[row]

    def _look(self, row: int) -> tuple[Any, _Roles]:
        scene, data, name = self._scene, self._data(row), self._scene.observer
        if not isinstance(data, mujoco.MjData):
            raise self._inputs.failure(scene.data, row, UnreadableError(data, "an MjData"))
        if callable(name):
            name = name(self.feed.step(row))
        elif "{agent}" in name:
            name = name.replace("{agent}", str(self.feed.step(row).agent))
        model, roles = data.model, self._known.get(row, (None, None))[1]
        body = _find(model, "observer", str(name), ("body",))[0]
        if roles is None or roles.model is not model or roles.body != body:
            own = model.body_rootid[model.geom_bodyid] == model.body_rootid[body]
            roles = _Roles(model, body, own, _geom_tags(model, scene))
        self._known[row] = (data, roles)
        return data, roles


def _find(model: Any, field: str, name: str, kinds: tuple[str, ...]) -> list[int]:
    """The id that a name has as each kind of object, or -1. It must have one."""
    types = {"body": mujoco.mjtObj.mjOBJ_BODY, "geom": mujoco.mjtObj.mjOBJ_GEOM}
    found = [mujoco.mj_name2id(model, types[kind], name) for kind in kinds]
    if max(found) < 0:
        names = (
            mujoco.mj_id2name(model, types[kind], i)
            for kind in kinds
            for i in range(getattr(model, f"n{kind}"))
        )
        raise ValueError(
            f"MujocoScene: {field} must name a {' or '.join(kinds)} of the model, found {name!r}."
            + _checks.closest(name, filter(None, names), most=3)
        )
    return found


def _geom_tags(model: Any, scene: MujocoScene) -> list[str | None]:
    of_body: dict[int, str | None] = {}
    of_geom: dict[int, str | None] = {}
    for tag, names in scene.tags.items():
        for name in listed(names):
            body, geom = _find(model, f"tags[{tag!r}]", name, ("body", "geom"))
            of_body.setdefault(body, tag)
            of_geom.setdefault(geom, tag)
    for body, parent in enumerate(model.body_parentid.tolist()):  # Parents come first.
        of_body.setdefault(body, of_body[parent] if parent else None)
    return [of_geom.get(i, of_body[body]) for i, body in enumerate(model.geom_bodyid.tolist())]
