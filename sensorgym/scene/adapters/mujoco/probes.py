"""`ModelProbe`, and the probes of the observer's parts and of the model's own sensors."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.scene.adapters.mujoco.names import find, name_of
from sensorgym.scene.adapters.mujoco.observer import Observer
from sensorgym.scene.probes import Names, Probe
from sensorgym.sources.step_inputs import StepInputs

# Three numbers of these sensors need not be a vector.
_NO_VECTORS = ("USER", "PLUGIN", "CONTACT", "TACTILE", "RANGEFINDER")


class Found(NamedTuple):
    """What a probe has found in one model.

    Attributes:
        arrays: Whatever it needs to read them.
    """

    labels: list[str]
    arrays: Any
    balls: Sequence[str] = ()


class ModelProbe(Probe):
    """Finds things in each row's model, and again whenever that row gets another model.

    Attributes:
        things: What messages call them.
        field: The sensor's setting that names them.
    """

    things: str
    field = "names"

    def __init__(self, owner: str, inputs: StepInputs, names: Names | None = None) -> None:
        self.owner, self.inputs, self.names = owner, inputs, names
        self.labels = []
        self.arrays: dict[int, Any] = {}
        self._kept: dict[int, list[str]] = {}  # each row's own labels

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"arrays": {}}

    @abstractmethod
    def search(self, observer: Observer, row: int) -> Found:
        """Find the things in the observer's model."""

    def attach(self, observer: Observer, row: int) -> None:
        """Serve a row from this model. The first one gives the labels."""
        found, where = self.search(observer, row), f"{self.owner}{self.inputs.where(row)}"
        holder = "the model" if self.names else "the observer's tree"
        if not self.labels:
            self.labels, self.balls = found.labels, found.balls
        if (kept := self._kept.setdefault(row, found.labels)) != found.labels:
            raise ValueError(
                f"{where}: {holder} must keep the {self.things} that label its readings, "
                f"{checks.show(kept)}, found {checks.show(found.labels)}"
            )
        if not found.labels or _layout(found) != _layout(self):
            balls = f", of which {checks.show(found.balls)} are ball joints" if found.balls else ""
            raise ValueError(
                f"{where}: {holder} must have {len(self.labels) or 'one or more'} {self.things}, "
                f"found {checks.show(found.labels)}{balls}"
            )
        self.arrays[row] = found.arrays

    def matches(
        self, observer: Observer, row: int, kinds: tuple[str, ...], bodies: Mapping[str, Array]
    ) -> list[tuple[str | None, list[tuple[str, int]]]]:
        """For each of the names, its label if it was given one, and the objects that it matches.

        A pattern that matches in the observer's tree leaves out the rest of the model.

        Args:
            bodies: For each kind that belongs to a body, the body of each object.
        """
        names, agent = self.names or (), str(self.inputs.roster.agents[row])
        pairs = names.items() if isinstance(names, Mapping) else [(None, it) for it in names]
        what, found = f"{self.owner}: each of {self.field}", []
        for label, name in pairs:
            if not isinstance(name, str):
                raise TypeError(f"{what} must be a name in a MujocoScene, found a function")
            if self.inputs.roster.has_names:
                name = name.replace("{agent}", agent)
            every = find(observer.model, what, name, kinds)
            own = [it for it in every if bodies and observer.in_tree[bodies[it[0]][it[1]]]]
            found.append((label, own or every))
        return found


def _layout(things: Found | Probe) -> list[bool]:
    """What must be the same for all rows: how many things there are, and which are balls."""
    return [label in things.balls for label in things.labels]


def names_in_order(model: Any, kind: str, numbers: Sequence[int]) -> list[str]:
    """The names of some objects. An unnamed one is called by its place, as ``joint#2``."""
    return [name_of(model, kind, n) or f"{kind}#{i}" for i, n in enumerate(numbers)]


class PartsProbe(ModelProbe):
    """Only keeps the labels of the observer's parts. `World.body_states` reads them."""

    things = "other bodies"

    def search(self, observer: Observer, row: int) -> Found:
        return Found(names_in_order(observer.model, "body", observer.parts.tolist()), None)

    def read(self, table: Array) -> None:
        raise NotImplementedError


class SensorsProbe(ModelProbe):
    """The numbers of the model's ``<sensor>`` elements, from the env's own ``sensordata``."""

    things = "sensor values"

    def search(self, observer: Observer, row: int) -> Found:
        model, places = observer.model, dict[str, int]()
        is_team = self.inputs.roster.has_names  # One agent may well read a sensor of a thing.
        bodies = {"sensor": _bodies_of_sensors(model, observer.body)} if is_team else {}
        for _, matched in self.matches(observer, row, ("sensor",), bodies):
            for _, number in matched:
                start = int(model.sensor_adr[number])
                places |= {it: start + i for i, it in enumerate(_labels(model, number))}
        return Found(list(places), (observer.simulation, np.array([*places.values()])))

    def read(self, table: Array) -> None:
        for i, row in enumerate(self.inputs.live):
            simulation, places = self.arrays[row]
            table[i, 0] = simulation.results().sensordata[places]


def _bodies_of_sensors(model: Any, default: int) -> Array:
    """The body that each sensor is on, or ``default`` for one that is on none."""
    kinds, joints = mujoco.mjtObj, model.jnt_bodyid.tolist()
    drives_joint = model.actuator_trntype <= int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)
    driven = zip(model.actuator_trnid[:, 0], drives_joint, strict=True)
    tables = {
        **dict.fromkeys((int(kinds.mjOBJ_BODY), int(kinds.mjOBJ_XBODY)), range(model.nbody)),
        int(kinds.mjOBJ_GEOM): model.geom_bodyid,
        int(kinds.mjOBJ_SITE): model.site_bodyid,
        int(kinds.mjOBJ_CAMERA): model.cam_bodyid,
        int(kinds.mjOBJ_JOINT): joints,
        int(kinds.mjOBJ_ACTUATOR): [joints[it] if is_joint else default for it, is_joint in driven],
    }
    objects = zip(model.sensor_objtype.tolist(), model.sensor_objid.tolist(), strict=True)
    return np.array([tables[kind][it] if kind in tables else default for kind, it in objects])


def _labels(model: Any, sensor: int) -> list[str]:
    name, size = name_of(model, "sensor", sensor), int(model.sensor_dim[sensor])
    kind = mujoco.mjtSensor(int(model.sensor_type[sensor])).name.removeprefix("mjSENS_")
    if size == 1:
        return [name]
    if size in (3, 4) and kind not in _NO_VECTORS:
        return [f"{name}.{axis}" for axis in "wxyz"[-size:]]
    return [f"{name}.{i}" for i in range(size)]
