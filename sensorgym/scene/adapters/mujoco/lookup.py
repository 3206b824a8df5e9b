"""Finds each row's ``MjData`` in the env, and the ``MjModel`` with which the env steps it.

That is not always ``data.model``: pickling an env gives its ``MjData`` a copy of the model, and an
env may replace its model and keep the data. So the model that the env holds is preferred, as long
as ``data.model`` is an unedited copy of it.
"""

import zlib
from collections.abc import Iterable, Mapping
from typing import Any
from weakref import WeakValueDictionary

import mujoco

from sensorgym.scene.adapters.env_reader import EnvReader, GoneError, UnreadableError
from sensorgym.scene.adapters.mujoco.names import UnknownNameError
from sensorgym.scene.adapters.mujoco.simulation import Simulation
from sensorgym.sources.paths import PathError, Source
from sensorgym.sources.reader import Reader, batched_value
from sensorgym.sources.step_inputs import RESET
from sensorgym.sources.vector_rows import as_rows

# An attribute's name, and the index or key in it if it is a list or a dict.
_Place = tuple[str, Any]
_SIZES = ("nq", "nv", "nmocap", "nbody", "ngeom", "names")
# The arrays of a model that readings depend on.
_SENSED = (
    *("geom_type", "geom_size", "geom_pos", "geom_quat", "geom_dataid", "geom_group", "geom_rgba"),
    *("geom_matid", "mat_rgba", "geom_contype", "geom_conaffinity", "body_pos", "body_quat"),
    *("jnt_pos", "jnt_axis", "qpos0", "site_pos", "site_quat", "cam_pos", "cam_quat"),
    *("hfield_size", "hfield_data", "mesh_vert", "flex_vert", "flex_radius"),
)


class SimulationLookup:
    """Reads a `MujocoScene`'s ``data`` and ``model`` for each row. A suite's worlds share one.

    Attributes:
        current: Each row's simulation, as it was last found.
        watches_mocap: Whether a sensor reads a velocity, which a mocap body lacks.
    """

    def __init__(
        self, env_reader: EnvReader, data: Source, model: Source | None, tags: Mapping[str, Any]
    ) -> None:
        self._env_reader, self._data_source = env_reader, data
        self._data, self.tags = env_reader.bind(data), tags
        self.current: dict[int, Simulation] = {}
        self.watches_mocap = False
        self._model = None if model is None else Reader(model, env_reader.inputs, env_reader.owner)
        parent = data.rpartition(".")[0] if isinstance(data, str) else ""
        self._parent = (
            env_reader.bind(parent) if parent and env_reader.inputs.batched_step is None else None
        )
        held_as: set[str] = set()
        self._finders = [_ModelFinder(held_as) for _ in range(env_reader.inputs.rows)]
        self._last: dict[int, tuple[Any, Any]] = {}  # each row's model and data
        self._digests: dict[int, int] = {}  # the digest of a row's data.model, when it last matched
        self._simulations: WeakValueDictionary[tuple[int, int], Simulation] | None = None

    def __getstate__(self) -> dict[str, Any]:
        digests = self._digests | {
            row: _digest(model) for row, (model, data) in self._last.items() if model is data.model
        }
        return vars(self) | {"_last": {}, "current": {}, "_digests": digests, "_simulations": None}

    def has_data(self) -> bool:
        """Whether the env has made its data yet."""
        try:
            return str(self._data_source).startswith("env.") and self._data(0) is not None
        except PathError:
            return False

    def update(self) -> None:
        """Bring the simulation of each live row up to date. Rows may share one."""
        inputs = self._env_reader.inputs
        self._env_reader.batches.clear()
        begins = {self._find(row): inputs.mode.item(row) == RESET for row in inputs.live}
        for simulation, resets in begins.items():
            if resets:
                simulation.begin()
            simulation.update()
            if self.watches_mocap:
                simulation.watch_mocap()

    def peek(self, row: int) -> Simulation:
        """A row's simulation, outside an update."""
        try:
            return self._find(row)
        finally:
            self._env_reader.batches.clear()

    def _find(self, row: int) -> Simulation:
        model, data = self._model_and_data(row)
        known = self.current.get(row)
        if known is None or not known.follows(model, data):
            try:
                known = self.current[row] = self._simulation(model, data)
            except UnknownNameError as error:  # An agent's body may go with its last step.
                raise error if known is None else GoneError(str(error)) from None
        return known

    def _model_and_data(self, row: int) -> tuple[Any, Any]:
        """The row's ``MjModel`` and ``MjData``, as they are now."""
        given, (last_model, last_data) = self._data(row), self._last.get(row, (None, None))
        if (data := _unwrapped(given, mujoco.MjData)) is None:
            kind = GoneError if given is None and last_data is not None else TypeError
            error = UnreadableError(given, "an MjData", kind)
            raise self._env_reader.failure(self._data_source, row, error)
        if self._model is None:
            if data is not last_data:
                self._search(row, data)
            model = self._finders[row].current(data)
        else:
            model = self._given_model(self._model, row)
        is_new = data is not last_data
        if (is_new or model is not last_model) and not _fits(model, data):
            raise ValueError(
                f"{self._where(row)}: the env's MjData was made for a model with other sizes or "
                "names than its MjModel. Make a new MjData with each new model, or pass the right "
                "one as model=."
            )
        if self._model is None and (is_new or self._env_reader.inputs.mode[row] == RESET):
            self._check_same_model(row, model, data, is_new)
        self._last[row] = (model, data)
        return model, data

    def _simulation(self, model: Any, data: Any) -> Simulation:
        """The simulation of a model and its data. Rows that have the same ones share it."""
        if self._simulations is None:
            self._simulations = WeakValueDictionary()
        key = (id(model), id(data))
        if (found := self._simulations.get(key)) is None:
            found = self._simulations[key] = Simulation(model, data, self.tags)
        return found

    def _given_model(self, reader: Reader, row: int) -> Any:
        given = batched_value(reader) if reader.is_batched else reader.read_row(row)
        if reader.is_batched and _unwrapped(given, mujoco.MjModel) is None:  # Rows may share one.
            given = as_rows(given, self._env_reader.inputs.roster, self._where(row))[row]
        if (model := _unwrapped(given, mujoco.MjModel)) is None:
            raise self._env_reader.failure(reader.source, row, UnreadableError(given, "an MjModel"))
        return model

    def _check_same_model(self, row: int, model: Any, data: Any, is_new: bool) -> None:
        """Raise if ``data.model`` differs from the env's model, and is not just an old copy."""
        if model is data.model and not is_new:
            return
        own = _digest(data.model)
        if model is data.model or own in self._digests.values() or own == _digest(model):
            self._digests[row] = own
        else:
            raise self._ambiguous_error(row, "which differs from the one that the env holds")

    def _ambiguous_error(self, row: int, why: str) -> ValueError:
        return ValueError(
            f"{self._where(row)} cannot tell which MjModel the env steps: the MjData has one of "
            f"its own, {why}. Pass its source as model=, such as model='env.model' or "
            "model='env.data.model'."
        )

    def _where(self, row: int) -> str:
        return f"{self._env_reader.owner}{self._env_reader.inputs.where(row)}"

    def _search(self, row: int, data: Any) -> None:
        inputs = self._env_reader.inputs
        holders = [self._parent(row), inputs.unwrapped] if self._parent else [inputs.unwrapped]
        if names := self._finders[row].search(data, holders):
            raise self._ambiguous_error(row, f"and the env holds others as {names}")


def _digest(model: Any) -> int:
    """A checksum of everything in a model that readings depend on."""
    digest = 0
    for name in _SENSED:
        digest = zlib.crc32(getattr(model, name).ravel(), digest)
    return digest


def _unwrapped(value: Any, kind: type) -> Any:
    """An ``MjData`` or ``MjModel``, which dm_control keeps as ``ptr``; None for anything else."""
    if not isinstance(value, kind) and type(value).__name__ == kind.__name__:
        value = getattr(value, "ptr", None)
    return value if isinstance(value, kind) else None


def _fits(model: Any, data: Any) -> bool:
    """Whether the data could have been made for this model."""
    return all(getattr(model, size) == getattr(data.model, size) for size in _SIZES)


class _ModelFinder:
    """Remembers where the env keeps the model of one row.

    ``held_as`` collects the names of the attributes in which ``data.model`` was found. After
    pickling they still show where the env keeps its model. All rows share the set.
    """

    def __init__(self, held_as: set[str]) -> None:
        self._held_as = held_as
        self._place: _Place | None = None
        self._members: Mapping[str, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_members": {}}

    def search(self, data: Any, holders: Iterable[Any]) -> list[str]:
        """Look for the data's model among the attributes of the first holder that has a model.

        Returns:
            Nothing if the model is clear. Otherwise the attributes that may hold it.
        """
        self._place = None
        for holder in holders:
            members = holder if isinstance(holder, Mapping) else getattr(holder, "__dict__", {})
            if not (models := _find_objects(members, mujoco.MjModel)):
                continue
            datas = _find_objects(members, mujoco.MjData)
            own = [place for place, it in datas.items() if it is data]
            named = [(_model_name(name), key) for name, key in own]
            same = [place for place in (*named, *models) if models.get(place) is data.model]
            self._held_as.update(name for name, _ in same[:1])
            keys = (None, *(key for _, key in own))
            known = [(name, key) for name in sorted(self._held_as) for key in keys]
            likely = [it for it in (*known, *named) if it in models and _fits(models[it], data)]
            if same or likely:
                self._members, self._place = members, [*same, *likely][0]
                return []
            if names := {name for (name, _), model in models.items() if _fits(model, data)}:
                return sorted(names)
        return []

    def current(self, data: Any) -> Any:
        """The model that is now in the place that `search` found, or else the data's own."""
        if self._place is None:
            return data.model
        name, key = self._place
        try:
            held = self._members[name] if key is None else self._members[name][key]
        except (LookupError, TypeError):
            return data.model
        return _unwrapped(held, mujoco.MjModel) or data.model


def _model_name(data_name: str) -> str:
    """What the model is usually called, such as ``mj_model`` beside ``mj_data``."""
    return "m" if data_name == "d" else data_name.replace("data", "model")


def _find_objects(members: Mapping[str, Any], kind: type) -> dict[_Place, Any]:
    """Find the objects of a type among attributes, and in the lists and dicts that they hold."""
    found = {}
    for name, member in members.items():
        items: Iterable[tuple[Any, Any]] = [(None, member)]
        if isinstance(member, list | tuple | dict):
            items = member.items() if isinstance(member, dict) else enumerate(member)
        for key, item in items:
            if (it := _unwrapped(item, kind)) is None:
                break
            found[str(name), key] = it
    return found
