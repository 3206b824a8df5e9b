"""Sensors whose measurements the caller supplies, as a robot does with a real scan."""

import copy
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np

from sensorgym._base import checks
from sensorgym.core.binding import Context, RuntimeSensor, SceneSource
from sensorgym.core.concat import ConcatSensor
from sensorgym.core.modifier import Modifier
from sensorgym.core.runtime import Runtime
from sensorgym.core.sensor import Sensor
from sensorgym.core.supplied_reading import SuppliedRuntime
from sensorgym.scene.patterns import RayPattern
from sensorgym.scene.world import World, World2D
from sensorgym.scene.world3d import World3D
from sensorgym.sources.step_inputs import StepInputs

_OWNER = "SensorSuite"


class SupplyContext(Context):
    """Binds the sensors that are named to the caller's readings, and the others as usual.

    A name is that of a measuring sensor or of a modifier on it. Inside a `ConcatSensor` it may
    follow that one's name and a dot.
    """

    def __init__(
        self,
        inputs: StepInputs,
        scene: SceneSource,
        supplied: Sequence[str],
        keep_delays: bool | Sequence[str] | None,
        missing: Mapping[str, float] | None,
    ) -> None:
        super().__init__(inputs, scene)
        names = _checked_names("supplied", supplied)
        self._runtimes: dict[str, list[SuppliedRuntime]] = {name: [] for name in names}
        self._around: list[Sensor] = []  # the sensor that is being bound, after those that hold it
        self._missing = _checked_missing({} if missing is None else missing, names)
        self._keep_delays = keep_delays
        if isinstance(keep_delays, bool | np.bool_):
            self._keep_delays = bool(keep_delays)
        elif keep_delays is not None:
            self._keep_delays = _checked_names("keep_delays", keep_delays)

    def bind_all(self, sensors: Sequence[Sensor]) -> dict[str, Runtime]:
        _check_names(list(self._runtimes), sensors)
        if isinstance(self._keep_delays, tuple):
            _check_among("keep_delays", self._keep_delays, self._supplied_in(_chains(sensors)))
        return super().bind_all(sensors)

    def keeps_delay(self, steps: int) -> bool:
        *outer, delay = self._around
        if isinstance(self._keep_delays, tuple):
            return not set(self._keep_delays).isdisjoint(self._supplied_in(_chains([delay], outer)))
        if self._keep_delays is None and steps:
            raise ValueError(
                f"{_OWNER}: {delay._name!r} is supplied, and has a delay of {steps}. If that "
                "imitates a latency that the real sensor already has, pass keep_delays=False. To "
                "delay the readings, pass keep_delays=True, or list the sensors that keep theirs."
            )
        return self._keep_delays is not False

    def bind(self, sensor: Sensor) -> Runtime:
        self._around.append(sensor)
        measures = not isinstance(sensor, Modifier | ConcatSensor)
        names = [name for name in _names(self._around) if name in self._runtimes]
        runtime: Runtime
        if measures and names:
            own, missing = self._without_world(sensor), self._missing.get(names[0])
            runtime = SuppliedRuntime(own, self.inputs, names[0], missing)
            self._runtimes[names[0]].append(runtime)
        else:
            runtime = super().bind(sensor)
        self._around.pop()
        return runtime

    def use_solid_scene(self, owner: str, tags: Collection[str] = ()) -> World3D:
        if isinstance(self.scene, _NoScene):
            return cast(World3D, self.scene)
        return super().use_solid_scene(owner, tags)

    def take(self, readings: Any, began: bool) -> None:
        """Check the readings for the next update. If one is refused, no sensor's state changes."""
        if readings is None:
            if not self._runtimes:
                return
            readings = {}
        if not isinstance(readings, Mapping):
            raise TypeError(
                f"{_OWNER}: readings must be a dict from a sensor's name to its values, "
                f"found {checks.show(readings)}"
            )
        supplied = list(self._runtimes)
        for name in readings:
            if name not in supplied:
                raise ValueError(
                    f"{_OWNER}: readings must be for the sensors in supplied={supplied}, "
                    f"found {name!r}.{checks.closest(name, supplied)}"
                )
        for name, runtimes in self._runtimes.items():
            if name not in readings:
                raise ValueError(
                    f"{_OWNER}: readings must have {name!r} at each reset and step, found "
                    f"{list(readings)}. If none has come, pass the last one again."
                )
            for runtime in runtimes:
                runtime.take(readings[name], began)

    def _supplied_in(self, chains: Iterable[Sequence[Sensor]]) -> list[str]:
        """The names of the supplied sensors among these chains, and of those that hold them."""
        return [
            name
            for chain in chains
            if not self._runtimes.keys().isdisjoint(_names(chain))
            for name in (*_names(chain), *(sensor._name for sensor in chain))
        ]

    def _without_world(self, sensor: Sensor) -> Runtime:
        """The sensor's own runtime, which is good for its spec but cannot measure."""
        context = copy.copy(self)  # It counts the same random streams, so later ones stay the same.
        context.inputs = copy.copy(self.inputs)
        context.inputs.refusals = {}
        labelled = isinstance(sensor, RuntimeSensor) and sensor._labelled_by_scene
        context.scene = None if labelled else _NoScene(context.inputs)
        return Context.bind(context, sensor)


class _NoScene(World2D):
    """Stands in for the scene while a supplied sensor makes its spec. It is never queried."""

    def check_rays(self, owner: str, pattern: RayPattern) -> None:
        """Accept any rays, those in 3-D too."""

    def caster(self, *args: Any) -> Callable[[], None]:
        return World.caster(self, *args)  # A flat scene's would sort the rays as 2-D ones.

    def read_env(self) -> None:
        raise NotImplementedError

    def top_view(self, row: int) -> Any:
        raise NotImplementedError


def _checked_names(field: str, value: Any) -> tuple[str, ...]:
    names = checks.items(_OWNER, field, value, "sensor names")
    if not all(isinstance(name, str) for name in names):
        raise TypeError(
            f"{_OWNER}: {field} must be a list of sensor names, found {checks.show(value)}"
        )
    return names


def _checked_missing(missing: Any, supplied: Sequence[str]) -> dict[str, float]:
    if not isinstance(missing, Mapping):
        raise TypeError(
            f"{_OWNER}: missing must be a dict from a sensor's name to the value that NaN stands "
            f"for, found {checks.show(missing)}"
        )
    _check_among("missing", missing, supplied)
    return {
        name: value
        if isinstance(value, float) and math.isinf(value)
        else checks.number(_OWNER, f"missing[{name!r}]", value)
        for name, value in missing.items()
    }


def _check_among(field: str, names: Iterable[str], supplied: Sequence[str]) -> None:
    for name in names:
        if name not in supplied:
            raise ValueError(
                f"{_OWNER}: {field} must name supplied sensors, found {name!r}."
                + checks.closest(name, supplied)
            )


def _names(around: Sequence[Sensor]) -> list[str]:
    """The names that ``supplied`` may use for the innermost of a chain of nested sensors."""
    path: list[str] = []  # the key of each ConcatSensor on the way
    own: list[str] = []
    for sensor in around:
        own.append(sensor._name)
        if isinstance(sensor, ConcatSensor):
            path, own = [*path, own[0]], []
    return list(dict.fromkeys([*own, *(".".join([*path, name]) for name in own)]))


def _chains(sensors: Sequence[Sensor], around: Sequence[Sensor] = ()) -> Iterator[list[Sensor]]:
    """For each measuring sensor, the sensors that hold it, outermost first, and then itself."""
    for sensor in sensors:
        if isinstance(sensor, Modifier):
            yield from _chains([sensor.sensor], [*around, sensor])
        elif isinstance(sensor, ConcatSensor):
            yield from _chains(sensor.sensors, [*around, sensor])
        else:
            yield [*around, sensor]


def _check_names(supplied: list[str], sensors: Sequence[Sensor]) -> None:
    """Raise if a supplied name is unknown or ambiguous, or if two names mean the same sensor."""
    found = [(_names(chain), chain) for chain in _chains(sensors)]
    for name in supplied:
        named = [(names[-1], chain[-1]) for names, chain in found if name in names]
        parts = [names[-1] for names, chain in found if any(it._name == name for it in chain)]
        if not named and parts:
            raise ValueError(
                f"{_OWNER}: supplied must name sensors that measure, found the ConcatSensor "
                f"{name!r}. Name its parts: {parts}."
            )
        if not named:
            hint = checks.closest(name, [own for names, _ in found for own in names])
            raise ValueError(f"{_OWNER}: supplied must name sensors, found {name!r}.{hint}")
        if any(sensor != named[0][1] for _, sensor in named):
            raise ValueError(
                f"{_OWNER}: supplied has {name!r}, but sensors with different settings have that "
                f"name. Say which: {[full for full, _ in named]}."
            )
    for names, _ in found:
        if len(both := [name for name in names if name in supplied]) > 1:
            raise ValueError(f"{_OWNER}: supplied must name a sensor once, found {both}")
