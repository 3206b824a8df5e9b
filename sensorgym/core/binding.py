"""`Binder`: makes the stages of a suite's sensors, when the env is wrapped."""

import copy
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Protocol

from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import is_ours
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.core.row_by_row import RowByRow
from sensorgym.core.sensor import Sensor, has_overlay
from sensorgym.core.skipping import Schedule
from sensorgym.core.stage import Stage
from sensorgym.core.supplied import NoWorldAccess
from sensorgym.core.world_access import WorldAccess
from sensorgym.sources.step_inputs import StepInputs


class StandIns(Protocol):
    """Replaces some sensors of a suite, such as those whose readings are supplied."""

    def check_names(self, sensors: Sequence[Sensor]) -> None:
        """Raise unless every name that it was given means one of these sensors."""

    def stand_in_for(
        self, chain: Sequence[Sensor], without_env: Callable[[Sensor], Stage]
    ) -> BatchSensor | None:
        """What writes the readings of a chain's last sensor in its place, if anything does.

        Args:
            chain: The sensor, after all those around it.
            without_env: Makes a stage that has a sensor's spec, but cannot measure.
        """


class Binder:
    """Makes the stages of one of a suite's sensors, and of the sensors inside it.

    Attributes:
        stages: The stages, each after those that it reads.
        schedules: A `Schedule` for each ``.every`` that lets stages skip steps.
    """

    def __init__(
        self,
        inputs: StepInputs,
        worlds: WorldAccess,
        episode_keys: Array,
        stand_ins: StandIns | None,
    ) -> None:
        self.stages: list[Stage] = []
        self.schedules: list[Schedule] = []
        self._inputs, self._worlds, self._episode_keys = inputs, worlds, episode_keys
        self._stand_ins = stand_ins
        self._chain: list[Sensor] = []  # the sensor that is being bound, after those around it
        self._kinds: Counter[str] = Counter()

    def bind(self, sensor: Sensor, every: int = 1) -> Stage:
        """The stage of a sensor whose reading is needed every so many steps."""
        self._chain.append(sensor)
        stand_in = self._stand_ins and self._stand_ins.stand_in_for(self._chain, self._without_env)
        batch = Batch(sensor._owner, self._inputs, self._worlds, self._episode_keys)
        stage = Stage(sensor, stand_in or self._implementation(sensor), batch, self.bind)
        # A random stream is named after its sensor, its kind and how many of that kind came before.
        # So it stays the same when other sensors, or later modifiers, are added.
        self._kinds[kind := type(sensor).__name__] += 1
        batch._name_stream(f"{self._chain[0]._name}.{kind}{self._kinds[kind]}")
        self._chain.pop()
        self.stages.append(stage)
        if every > 1 and all(it.implementation.skippable for it in stage.walk()):
            self.schedules.append(Schedule(self._inputs, every, list(stage.walk())))
        return stage

    def _implementation(self, sensor: Sensor) -> BatchSensor:
        kind = type(sensor)
        if has_overlay(sensor) and self._worlds.has_scene:
            self._worlds.get(sensor._owner)  # The overlay is drawn around the observer.
        if not is_ours(kind):
            sensor._check_subclass()
        if not isinstance(sensor, BatchSensor) or kind.write is not Sensor.write:
            return RowByRow(sensor)
        preparer = next(cls for cls in kind.__mro__ if "prepare_batch" in vars(cls))
        has_spec = callable(kind.spec) and kind.spec is not Sensor.spec
        if has_spec and is_ours(preparer) and preparer is not BatchSensor:
            raise TypeError(
                f"{sensor._owner} defines spec(), which its built-in base class does not use. "
                "Define write() too, or change the reading in a Modifier."
            )
        return sensor

    def _without_env(self, sensor: Sensor) -> Stage:
        """A stage that needs no env and no world. It has the right spec, but cannot measure."""
        inputs = copy.copy(self._inputs)
        inputs.refusals = {}
        worlds = NoWorldAccess(inputs, self._worlds.given)
        return Binder(inputs, worlds, self._episode_keys, None).bind(sensor)
