"""Sensors whose measurements the caller supplies, as a robot does with a real scan."""

import copy
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.compiling import kernel
from sensorgym._base.warnings import SensorWarning
from sensorgym._rows.feed import Feed
from sensorgym.scene.bound import BoundScene, FlatScene
from sensorgym.scene.patterns import RayPattern
from sensorgym.scene.solid import SolidScene
from sensorgym.sensors.base import Sensor
from sensorgym.sensors.binding import Context, RuntimeSensor, SceneSource
from sensorgym.sensors.checked import CheckedRuntime
from sensorgym.sensors.concat import ConcatSensor
from sensorgym.sensors.extending.modifier import Modifier
from sensorgym.sensors.gates import clear_by_flag
from sensorgym.sensors.modifiers.elementwise import label_of
from sensorgym.sensors.runtime import Runtime
from sensorgym.sensors.writer import WriteError, numbers

_OWNER = "SensorSuite"


class SupplyContext(Context):
    """Binds the sensors that are named to the caller's readings, and the others as usual.

    A name is that of a measuring sensor or of a modifier on it. Inside a `ConcatSensor` it may
    follow that one's name and a dot.
    """

    def __init__(self, feed: Feed, scene: SceneSource, supplied: Sequence[str]) -> None:
        super().__init__(feed, scene)
        names = checks.items(_OWNER, "supplied", supplied, "sensor names")
        if not all(isinstance(name, str) for name in names):
            raise TypeError(
                f"{_OWNER}: supplied must be a list of sensor names, found {checks.show(supplied)}"
            )
        self._runtimes: dict[str, list[_SuppliedRuntime]] = {name: [] for name in names}
        self._around: list[Sensor] = []  # the sensor that is being bound, after those that hold it

    def bind_all(self, sensors: Sequence[Sensor]) -> dict[str, Runtime]:
        _check_names(list(self._runtimes), sensors)
        return super().bind_all(sensors)

    def bind(self, sensor: Sensor) -> Runtime:
        self._around.append(sensor)
        measures = not isinstance(sensor, Modifier | ConcatSensor)
        names = [name for name in _names(self._around) if name in self._runtimes]
        runtime: Runtime
        if measures and names:
            runtime = _SuppliedRuntime(self._without_world(sensor), self.feed)
            self._runtimes[names[0]].append(runtime)
        else:
            runtime = super().bind(sensor)
        self._around.pop()
        return runtime

    def use_solid_scene(self, owner: str, tags: Collection[str] = ()) -> SolidScene:
        if isinstance(self.scene, _NoScene):
            return cast(SolidScene, self.scene)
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

    def _without_world(self, sensor: Sensor) -> Runtime:
        """The sensor's own runtime, which is good for its spec but cannot measure."""
        context = copy.copy(self)  # It counts the same random streams, so later ones stay the same.
        context.feed = copy.copy(self.feed)
        context.feed.refusals = {}
        labelled = isinstance(sensor, RuntimeSensor) and sensor._labelled_by_scene
        context.scene = None if labelled else _NoScene(context.feed)
        return Context.bind(context, sensor)


class _NoScene(FlatScene):
    """Stands in for the scene while a supplied sensor makes its spec. It is never queried."""

    def check_rays(self, owner: str, pattern: RayPattern) -> None:
        """Accept any rays, those in 3-D too."""

    def caster(self, *args: Any) -> Callable[[], None]:
        return BoundScene.caster(self, *args)  # A flat scene's would sort the rays as 2-D ones.

    def read_env(self) -> None:
        raise NotImplementedError

    def top_view(self, row: int) -> Any:
        raise NotImplementedError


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


@kernel
def _mend(
    values: Array, last: Array, low: Array, high: Array, largest: float, whole: bool
) -> tuple[int, int]:
    """Replace NaN by ``last``, and infinity by a bound.

    Returns the index of a NaN, and that of a value that the spec cannot hold; -1 for none.
    """
    gap = -1
    for i in range(len(values)):
        if math.isnan(values[i]):
            values[i], gap = last[i], i
        elif math.isinf(values[i]):
            values[i] = high[i] if values[i] > 0 else low[i]
        if abs(values[i]) > largest or (whole and values[i] != np.floor(values[i])):
            return gap, i
    return gap, -1


class _SuppliedRuntime(CheckedRuntime):
    """Gives the one row what the caller supplied."""

    def __init__(self, own: Runtime, feed: Feed) -> None:
        super().__init__(own.sensor, feed, own.spec)
        spec, self.gates = own.spec, own.gates
        self._bounds = spec.low.flatten(), spec.high.flatten()
        self._whole = spec.dtype.kind != "f"
        self._largest = float(np.finfo(np.float64 if self._whole else spec.dtype).max)
        self._next = self.out[0].copy()
        self._gap = -1  # an element of the next reading that came as NaN
        self._warned = False

    def take(self, value: Any, began: bool) -> None:
        """Check a reading, and keep it for `update`."""
        spec = self.spec
        if isinstance(value, np.ma.MaskedArray):
            value = np.where(np.ma.getmaskarray(value), np.nan, value.data)
        try:
            given = numbers(value)
        except WriteError as error:
            raise self.error(None, f"in its reading, {error}") from None
        if given.shape != spec.shape and not given.size == spec.size == 1:
            raise self.error(None, f"expected a reading of shape {spec.shape}, found {given.shape}")
        self._next, self._gap = given.flatten(), -1
        if self.gates is not None:
            clear_by_flag(self.gates, self._next)
        if given.dtype.kind == "f":
            self._next, (low, high) = self._next.astype(np.float64), self._bounds
            last = high if began else self.out[0]
            self._gap, wrong = _mend(self._next, last, low, high, self._largest, self._whole)
            if wrong >= 0:
                raise self._refusal(wrong, given.flat[wrong])

    def update(self) -> None:
        if self._whole and self._next.dtype != self.out.dtype:
            self.store_whole(0, self._next)
        else:
            self.out[0] = self._next
            self.check()
        if self._gap >= 0 and not self._warned:
            self._warned = True
            message = (
                f"{label_of(self.spec, self._gap)!r} is NaN. Such an element keeps its last value, "
                "or at reset takes its upper bound, from here on without a warning."
            )
            self.warn(0, message, SensorWarning)

    def _refusal(self, element: int, found: float) -> ValueError:
        dtype = self.spec.dtype
        if math.isfinite(found):
            expected = f"a whole number ({dtype})" if self._whole else f"a {dtype}"
        else:
            expected = "finite, as it has no bound to take its place"
        label = label_of(self.spec, element)
        return self.error(None, f"{label!r} must be {expected}, found {found}")
