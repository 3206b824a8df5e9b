"""`Plan`: which stages of a suite go into the graph, and which become its inputs."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import is_built_in, owner_of
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.core.modifier import IMITATIONS, method_of
from sensorgym.core.sensor import Sensor, measures, name_of
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.stage import Stage
from sensorgym.core.statistics import is_empty
from sensorgym.core.suite import Suite
from sensorgym.deploy._export.wrapped_env import OWNER
from sensorgym.deploy.naming import input_names
from sensorgym.deploy.spaces import ActionSpace
from sensorgym.modifiers.one_hot import OneHot
from sensorgym.sensors import EnumSensor, RawSensor, VectorSensor
from sensorgym.sources.step_inputs import StepInputs


class Plan:
    """What to export of a suite. It never changes the suite.

    Attributes:
        outputs: The last stage of each sensor that the policy reads, by name.
        inputs: The stage of each measurement, by the name of its input.
        of_action: The stages that read the last action, which the graph remembers.
    """

    def __init__(
        self, suite: Suite, sensors: Any, keep_delays: Any, reserved: Collection[str]
    ) -> None:
        self.suite = suite
        self.outputs = {name: suite.outputs[name] for name in _chosen_names(suite, sensors)}
        self._chains = [chain for stage in self.outputs.values() for chain in _chains(stage)]
        ends = [chain for chain in self._chains if measures(chain[-1].sensor)]
        self.of_action = [chain[-1] for chain in ends if self._reads_action(chain[-1])]
        ends = [chain for chain in ends if chain[-1] not in self.of_action]
        names = input_names([[stage.sensor for stage in chain] for chain in ends], reserved)
        self._input_of = {chain[-1]: name for chain, name in zip(ends, names, strict=True)}
        self.inputs = {name: stage for stage, name in self._input_of.items()}
        for stage in self.inputs.values():
            _check_measurement(stage)
        self._kept_delays = self._delays_to_keep(keep_delays)

    def check_statistics(self, least: int) -> None:
        """Refuse statistics that a fresh env has only begun to learn, from fewer readings."""
        for name, output in self.outputs.items():
            for stage in output.walk():
                moments = stage.moments
                if not moments or moments.frozen or moments.loaded is not None:
                    continue
                count = int(moments.table[0].max(initial=0))
                if 0 < count < least and not stage.spec.entities:  # An entity may be rare.
                    raise ValueError(
                        f"{OWNER}: the statistics of {name!r} are still learning, and have seen "
                        f"only {count:,} readings. Export the env of the training, or give this "
                        "one its statistics=. To keep these, set statistics.frozen = True."
                    )

    def replica(self) -> Suite:
        """A suite of one row that does what the graph must. Its ``obs`` is a dict of the inputs."""
        spaces = self.suite.inputs.spaces
        inputs = StepInputs(None, spaces["obs"], spaces["action"])
        inputs.corruption = False
        inputs.refusals["env"] = inputs.refusals["scene"] = "a portable modifier reads no env"
        sensors = [stage.sensor for stage in self.outputs.values()]
        stand_ins = _InOrder([self._stand_in(chain[-1]) for chain in self._chains])
        with checks.naming(OWNER):
            replica = Suite(inputs, sensors, flatten=True, stand_ins=stand_ins)
        replica.statistics.load(self.suite.statistics)
        replica.statistics.frozen = True
        if is_empty(replica.statistics):
            raise ValueError(
                f"{OWNER}: the normalised sensors {list(replica.statistics)} have no statistics. "
                "Export the env of the training, or give this one its statistics=."
            )
        return replica

    def _stand_in(self, stage: Stage) -> Any:
        """What takes a stage's place in a replica, or None if it runs as it is."""
        sensor: Any = stage.sensor
        if stage in self._input_of:
            return Measurement(self._input_of[stage], stage.spec, stage.batch.saturates)
        if stage in self._kept_delays:
            return sensor.sensor.delay(sensor.steps)  # without its random part
        if method_of(sensor) in IMITATIONS:
            return _Unchanged(sensor.sensor, stage.spec)
        if method_of(sensor) == "one_hot":
            return _AnyOneHot(sensor.sensor, sensor.n, name=sensor.name)
        return None

    def _reads_action(self, stage: Stage) -> bool:
        sensor = stage.sensor
        return (
            isinstance(sensor, VectorSensor | RawSensor | EnumSensor)
            and is_built_in(sensor)
            and stage.roots == {"action"}
            and isinstance(self.suite.inputs.spaces["action"], ActionSpace)
        )

    def _delays_to_keep(self, keep_delays: Any) -> list[Stage]:
        delays: dict[Stage, set[str]] = {}  # each with the names of the sensors around and in it
        for *around, stage in self._chains:
            if method_of(stage.sensor) == "delay" and vars(stage.sensor)["steps"]:
                delays[stage] = {name_of(it.sensor) for it in (*around, *stage.walk())}
                delays[stage].update(filter(None, map(self._input_of.get, stage.walk())))
        if keep_delays is None:
            for stage in delays:
                raise ValueError(
                    f"{OWNER}: {name_of(stage.sensor)!r} has a delay of "
                    f"{vars(stage.sensor)['steps']}. If that imitates a latency that the real "
                    "sensor already has, pass keep_delays=False. To delay the readings, as a game "
                    "must, pass keep_delays=True, or list the sensors that keep theirs."
                )
        if keep_delays is None or isinstance(keep_delays, bool | np.bool_):
            return list(delays) if keep_delays else []
        known = [*self.inputs, *(name_of(chain[-1].sensor) for chain in self._chains)]
        names = _checked_names("keep_delays", keep_delays, list(dict.fromkeys(known)))
        return [stage for stage, own in delays.items() if not own.isdisjoint(names)]


def _chosen_names(suite: Suite, sensors: Any) -> list[str]:
    """The names of the sensors that the policy reads, in the order of the suite."""
    if sensors is None:
        return list(suite.specs)
    names = _checked_names("sensors", sensors, list(suite.specs))
    checks.count(OWNER, "the number of sensors", len(names))
    return [name for name in suite.specs if name in names]


@dataclass(frozen=True)
class Measurement(BatchSensor, abstract=True):
    """In a replica, the stage that is an input of the graph."""

    input: str
    own_spec: ObservationSpec
    saturates: tuple[bool, bool]

    unchecked: ClassVar[bool] = True

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        batch.saturates = self.saturates
        return self.own_spec

    def write_batch(self, batch: Batch, out: Array) -> None:
        out[...] = batch.read(lambda step: step.obs[self.input])


@dataclass(frozen=True)
class _Unchanged(BatchSensor, abstract=True):
    """Takes the place of a modifier that is left out, and keeps its spec."""

    sensor: Sensor
    own_spec: ObservationSpec

    unchecked: ClassVar[bool] = True

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        batch.include(self.sensor)
        return self.own_spec

    def write_batch(self, batch: Batch, out: Array) -> None:
        out[...] = batch.readings()


class _AnyOneHot(OneHot, abstract=True):
    """Gives zeros for a sample that is none of its numbers, as the graph does."""

    def _refuse(self, batch: Batch, values: Array) -> None:
        pass


class _InOrder:
    """The stand-ins of a replica, whose sensors are bound in the order of the plan's chains."""

    def __init__(self, stand_ins: Sequence[BatchSensor | None]) -> None:
        self._stand_ins = iter(stand_ins)

    def check_names(self, sensors: Sequence[Sensor]) -> None:
        """It was given no names."""

    def stand_in_for(
        self, chain: Sequence[Sensor], without_env: Callable[[Sensor], Stage]
    ) -> BatchSensor | None:
        return next(self._stand_ins)


def _chains(stage: Stage, around: Sequence[Stage] = ()) -> Iterator[list[Stage]]:
    """Each stage down to those that measure, after the stages around it."""
    yield [*around, stage]
    for inner in () if measures(stage.sensor) else stage.inner:
        yield from _chains(inner, [*around, stage])


def _check_measurement(stage: Stage) -> None:
    """A user's sensor may include others. The graph has none of them, and so no statistics."""
    for inner in stage.walk():
        if inner.moments or method_of(inner.sensor) == "delay":
            raise ValueError(
                f"{OWNER}: {owner_of(stage.sensor)} is no modifier, so it is measured outside the "
                f"file, but it includes {owner_of(inner.sensor)}. Make it a Modifier, or apply "
                "that to its result."
            )


def _checked_names(field: str, value: Any, known: Sequence[str]) -> tuple[str, ...]:
    names = checks.items(OWNER, field, value, "sensor names")
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise ValueError(
                f"{OWNER}: {field} must name some of the sensors {checks.show(known)}, found "
                f"{checks.show(name)}.{checks.closest(name, known)}"
            )
    return names
