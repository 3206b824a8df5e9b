"""Sensors whose measurements the caller supplies, as a robot does with a real scan."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.core.modifier import Modifier, method_of
from sensorgym.core.sensor import Sensor, chains_of
from sensorgym.core.stage import Stage
from sensorgym.core.supplied_reading import SuppliedReading, SuppliedSensor
from sensorgym.core.world_access import WorldAccess
from sensorgym.scene.adapter import SceneAdapter
from sensorgym.scene.patterns import RayPattern
from sensorgym.scene.world import World
from sensorgym.scene.world2d import World2D

_OWNER = "SensorSuite"


class Supply:
    """The arguments ``supplied``, ``keep_delays`` and ``missing`` of a `SensorSuite`.

    A supplied name is that of a sensor that measures, or of a modifier on it. Inside a
    `ConcatSensor` it may follow that one's name and a dot. A *chain* is a sensor after all those
    around it, outermost first.
    """

    def __init__(
        self,
        supplied: Sequence[str],
        keep_delays: bool | Sequence[str] | None,
        missing: Mapping[str, float] | None,
    ) -> None:
        names = _checked_names("supplied", supplied)
        self._readings: dict[str, list[SuppliedReading]] = {name: [] for name in names}
        self._missing = checked_missing(_OWNER, missing, names)
        self._keep_delays = keep_delays
        if isinstance(keep_delays, bool | np.bool_):
            self._keep_delays = bool(keep_delays)
        elif keep_delays is not None:
            self._keep_delays = _checked_names("keep_delays", keep_delays)

    def check_names(self, sensors: Sequence[Sensor]) -> None:
        """Raise unless every name that was given means one of these sensors."""
        _check_names(list(self._readings), sensors)
        if isinstance(self._keep_delays, tuple):
            _check_among(
                _OWNER, "keep_delays", self._keep_delays, self._supplied_in(chains_of(sensors))
            )

    def stand_in_for(
        self, chain: Sequence[Sensor], without_env: Callable[[Sensor], Stage]
    ) -> BatchSensor | None:
        """What writes the readings of a chain's last sensor in its place, if anything does."""
        sensor = chain[-1]
        if method_of(sensor) == "delay" and self._drops_delay(chain):
            return sensor._inner_sensors[0].every(1)  # type: ignore[return-value]  # It changes nothing.
        names = [name for name in _names(chain) if name in self._readings]
        if sensor._inner_sensors or not names:
            return None
        own, missing = without_env(sensor), self._missing.get(names[0])
        reading = SuppliedReading(sensor._owner, names[0], own.spec, own.batch.saturates, missing)
        self._readings[names[0]].append(reading)
        return SuppliedSensor(reading)

    def take(self, readings: Any, began: bool) -> None:
        """Check the readings for the next update. If one is refused, no sensor's state changes."""
        if readings is None:
            if not self._readings:
                return
            readings = {}
        if not isinstance(readings, Mapping):
            raise TypeError(
                f"{_OWNER}: readings must be a dict from a sensor's name to its values, "
                f"found {checks.show(readings)}"
            )
        supplied = list(self._readings)
        for name in readings:
            if name not in supplied:
                raise ValueError(
                    f"{_OWNER}: readings must be for the sensors in supplied={supplied}, "
                    f"found {name!r}.{checks.closest(name, supplied)}"
                )
        for name, own in self._readings.items():
            if name not in readings:
                raise ValueError(
                    f"{_OWNER}: readings must have {name!r} at each reset and step, found "
                    f"{list(readings)}. If none has come, pass the last one again."
                )
            for reading in own:
                reading.take(readings[name], began)

    def _supplied_in(self, chains: Iterable[Sequence[Sensor]]) -> list[str]:
        """The names of the supplied sensors among these chains, and of those that hold them."""
        return [
            name
            for chain in chains
            if not self._readings.keys().isdisjoint(_names(chain))
            for name in (*_names(chain), *(sensor._name for sensor in chain))
        ]

    def _drops_delay(self, chain: Sequence[Any]) -> bool:
        """Whether a chain ends in a delay that only imitates the latency of a real sensor."""
        *outer, delay = chain
        if not (supplied := self._supplied_in(chains_of([delay], outer))):
            return False
        if isinstance(self._keep_delays, tuple):
            return set(self._keep_delays).isdisjoint(supplied)
        if self._keep_delays is None and delay.steps:
            raise ValueError(
                f"{_OWNER}: {delay._name!r} is supplied, and has a delay of {delay.steps}. If that "
                "imitates a latency that the real sensor already has, pass keep_delays=False. To "
                "delay the readings, pass keep_delays=True, or list the sensors that keep theirs."
            )
        return self._keep_delays is False


class NoWorldAccess(WorldAccess):
    """Gives a supplied sensor a stand-in for the world, unless its spec depends on the real one."""

    def get(
        self,
        owner: str,
        tags: Collection[str] = (),
        dimensions: int | None = None,
        for_spec: bool = False,
        on: Any = None,
    ) -> World:
        if for_spec:
            return super().get(owner, tags, dimensions, on=on)
        world = _NoWorld(self._inputs)
        world.dimensions = self.given.dimensions if isinstance(self.given, SceneAdapter) else 2
        return world


class _NoWorld(World2D):
    """A world that allows every query, and is never asked one."""

    def check_rays(self, owner: str, pattern: RayPattern) -> None:
        """Accept any rays, those in 3-D too."""

    def expect_body(self, owner: str, fields: Collection[str]) -> None:
        """Accept any fields."""

    def read_env(self) -> None:
        raise NotImplementedError


def _checked_names(field: str, value: Any) -> tuple[str, ...]:
    names = checks.items(_OWNER, field, value, "sensor names")
    if not all(isinstance(name, str) for name in names):
        raise TypeError(
            f"{_OWNER}: {field} must be a list of sensor names, found {checks.show(value)}"
        )
    return names


def checked_missing(owner: str, missing: Any, supplied: Sequence[str]) -> dict[str, float]:
    """The argument ``missing``: by a sensor's name, the value that NaN stands for."""
    missing = {} if missing is None else missing
    if not isinstance(missing, Mapping):
        raise TypeError(
            f"{owner}: missing must be a dict from a sensor's name to the value that NaN stands "
            f"for, found {checks.show(missing)}"
        )
    _check_among(owner, "missing", missing, supplied)
    return {
        name: value
        if isinstance(value, float) and math.isinf(value)
        else checks.number(owner, f"missing[{name!r}]", value)
        for name, value in missing.items()
    }


def _check_among(owner: str, field: str, names: Iterable[str], supplied: Sequence[str]) -> None:
    for name in names:
        if name not in supplied:
            raise ValueError(
                f"{owner}: {field} must name supplied sensors, found {name!r}."
                + checks.closest(name, supplied)
            )


def _names(around: Sequence[Sensor]) -> list[str]:
    """The names that ``supplied`` may use for the innermost of a chain of nested sensors."""
    path: list[str] = []  # the key of each ConcatSensor on the way
    own: list[str] = []
    for sensor in around:
        own.append(sensor._name)
        if sensor._inner_sensors and not isinstance(sensor, Modifier):
            path, own = [*path, own[0]], []
    return list(dict.fromkeys([*own, *(".".join([*path, name]) for name in own)]))


def _check_names(supplied: list[str], sensors: Sequence[Sensor]) -> None:
    """Raise if a supplied name is unknown or ambiguous, or if two names mean the same sensor."""
    found = [(_names(chain), chain) for chain in chains_of(sensors)]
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
