"""`Suite`: some sensors at work on an env. Every wrapper steps its sensors through one."""

import contextlib
import copy
import itertools
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.safe_writes import FilePath
from sensorgym._base.warnings import SensorWarning
from sensorgym.core.binding import Binder, StandIns
from sensorgym.core.flat import divisor_of, flat_spec, slices
from sensorgym.core.last_step import LastStep, refresh_world
from sensorgym.core.random import RowRandom
from sensorgym.core.sensor import Sensor, check_sensors
from sensorgym.core.sensor_file import load_sensors
from sensorgym.core.skipping import Schedule, rows_to_skip
from sensorgym.core.splitting import Form
from sensorgym.core.stage import Stage
from sensorgym.core.statistics import Statistics
from sensorgym.core.trainer_keys import warn_of_misread_names
from sensorgym.core.world_access import SceneSource, WorldAccess
from sensorgym.scene.adapter import SceneAdapter
from sensorgym.sources.step_inputs import RESET, StepInputs

Sensors: TypeAlias = Sensor | Mapping[str, Any] | Sequence[Sensor | Mapping[str, Any]]
SensorSource: TypeAlias = Sensors | FilePath | None
_OWNER = "sensorgym"


class ResetNeededError(RuntimeError, ResetNeeded):
    """There is no episode to go on with."""


class Suite:
    """Some sensors, bound to the rows of an env. `update` is the only place where time advances.

    Attributes:
        inputs: What the env gave, and which rows take a reading of it.
        worlds: The worlds that spatial sensors query, and the ``scene=`` that they come from.
        sensors: The sensors, in list order.
        stages: A `Stage` for each sensor and each modifier, each after those that it reads.
        outputs: The last stage of each sensor, which has the readings that the agent gets.
        specs: Each sensor's `ObservationSpec`, by name.
        form: How an observation is laid out.
        observation_space: The space of one observer's observations.
        statistics: The running `Statistics` of the sensors that are normalised.
        has_reading: For each row, whether it has a current reading to draw.
        running: Whether the rows are in an episode that can go on.
        failed: Whether an error has cut a step or a reset short since the last whole reset.
        interrupted: Whether the env raised in its last step, and may or may not have moved on.
    """

    def __init__(
        self,
        inputs: StepInputs,
        sensors: SensorSource,
        flatten: bool = False,
        scene: SceneSource = None,
        stand_ins: StandIns | None = None,
    ) -> None:
        sensors, scene = resolve(sensors, scene)
        sensors = default_sensors(inputs) if sensors is None else sensors
        alone = isinstance(sensors, Sensor | Mapping | type)
        self.sensors = check_sensors(_OWNER, [sensors] if alone else sensors)
        if checks.flag(_OWNER, "flatten", flatten):
            checks.elements(_OWNER, sum(sensor._least_size for sensor in self.sensors))
        if stand_ins:
            stand_ins.check_names(self.sensors)
        self.inputs, self.worlds = inputs, WorldAccess(inputs, scene)
        # The rows of a vector env differ by their seeds. Agents share a seed, and differ by name.
        self._episodes = RowRandom([f"sensors.{agent}" for agent in inputs.roster.agents])
        self._schedules: list[Schedule] = []
        self.stages: list[Stage] = []
        self.outputs = {sensor._name: self._bind(sensor, stand_ins) for sensor in self.sensors}
        self.specs = {name: stage.spec for name, stage in self.outputs.items()}
        self.form: Form = "flat" if flatten else "box" if alone else "dict"
        self.statistics = Statistics(self.outputs)
        self.running = self.failed = self.interrupted = False
        self.has_reading = np.zeros(inputs.rows, bool)
        self._last = self.stages[-1]
        self._sorted = sorted(self.outputs.items())  # as in a Dict space
        self._flat_parts = [
            (self.outputs[name], place, divisor_of(self.specs[name]))
            for name, place in slices(self.specs).items()
        ]
        with checks.within_memory(f"the observation of {checks.show(list(self.specs))}"):
            self.observation_space = self._space()

    def update(self, done: Any = False) -> None:
        """Advance, reset or hold each row, as the inputs say.

        Args:
            done: For each row or for all, whether this step ends its episode.
        """
        inputs = self.inputs
        inputs.frame = None
        if inputs.any_began:
            self._episodes.restart(np.flatnonzero(inputs.mode == RESET), inputs.seeds)
        gone = {}
        for world in self.worlds.made.values():
            gone[world] = refresh_world(world, done)
        last_step = None if done is False else LastStep(inputs, done, gone)
        skipping = rows_to_skip(self._schedules) if self._schedules else None  # under .every
        for stage in self.stages:
            if last_step:
                last_step.update(stage, skipping.get(stage) if skipping else None)
            elif skipping:
                stage.update_without(skipping.get(stage))
            else:
                stage.update()

    def read(self, rows: Any) -> Any:
        """The current observation of one row, or of a slice or array of rows, in fresh arrays."""
        if self.form == "box":
            return self._last.out[rows].copy()
        if self.form == "dict":
            return {name: stage.out[rows].copy() for name, stage in self._sorted}
        lead = self.has_reading[rows].shape
        flat = np.empty((*lead, self._flat_parts[-1][1].stop), np.float32)
        for stage, place, divisor in self._flat_parts:
            values = stage.out[rows].reshape(*lead, place.stop - place.start)
            if divisor == 1:
                flat[..., place] = values
            else:
                np.divide(values, np.float32(divisor), out=flat[..., place])
        return flat

    def reset(self, obs: Any, info: Any, seed: int | None = None) -> Any:
        """Begin the episode of a suite's one observer, and return its first observation."""
        self.invalidate()  # If the update raises, the suite stays failed.
        self.inputs.begin(obs, info, seed)
        self.update()
        self.start()
        self.has_reading[:] = True
        return self.read(0)

    def step(self, obs: Any, action: Any, reward: Any, info: Any, done: Any = False) -> Any:
        """Advance the time of a suite's one observer by a step, and return its observation."""
        if not self.running:
            raise self.reset_needed("step()")
        try:
            self.inputs.advance(obs, action, reward, info)
            self.update(done)
        except BaseException:
            self.invalidate()
            raise
        return self.read(0)

    def current(self) -> Any:
        """The last observation of a suite's one observer again."""
        if not self.running:
            raise self.reset_needed("read()")
        return self.read(0)

    @contextlib.contextmanager
    def restoring(self, row: int, only_on_error: bool = False) -> Iterator[None]:
        """A block after which all that the suite remembers of a row is as it was."""
        before = [[array[row : row + 1].copy() for array in own] for own in self._memory()]
        for memory in itertools.chain(*self._memory()):
            if memory.dtype == object:  # The block gets a copy of a sensor's memory.
                memory[row] = copy.deepcopy(memory[row])
        is_kept = False
        try:
            yield
            is_kept = only_on_error
        finally:  # A state that was made in the block starts as zeros.
            for arrays, kept in () if is_kept else zip(self._memory(), before, strict=True):
                for array, value in itertools.zip_longest(arrays, kept, fillvalue=0):
                    array[row : row + 1] = value  # type: ignore[index]

    @property
    def adapter(self) -> SceneAdapter | None:
        """The adapter, if one was passed."""
        return self.worlds.given if isinstance(self.worlds.given, SceneAdapter) else None

    def start(self) -> None:
        """Note that every row has been reset."""
        self.running, self.failed, self.interrupted = True, False, False

    def invalidate(self) -> None:
        """Trust no reading until `start`. It is called after an error, and as a reset begins."""
        self.running, self.failed = False, True
        self.has_reading[:] = False

    def resume(self) -> None:
        """Allow a step after the env raised in its last one. Warns that histories may lack it."""
        self.interrupted = False
        warnings.warn(
            "the env raised an error in its last step. Unless it only rejected the action, "
            "call reset(): stacks, delays and other histories lack that step.",
            SensorWarning,
            stacklevel=3,
        )

    def reset_needed(self, call: str) -> ResetNeededError:
        """The error for a call that needs a running episode."""
        reason = ": an error cut the last step or reset short, so the sensors are out of step"
        return ResetNeededError(f"call reset() before {call}{reason if self.failed else ''}")

    def _bind(self, sensor: Sensor, stand_ins: StandIns | None) -> Stage:
        binder = Binder(self.inputs, self.worlds, self._episodes.state, stand_ins)
        with checks.within_memory(sensor._owner):
            binder.bind(sensor)
        self._schedules += binder.schedules
        self.stages += binder.stages
        return self.stages[-1]

    def _space(self) -> spaces.Space[Any]:
        if self.form == "flat":
            return flat_spec(_OWNER, self.specs).to_space()
        if self.form == "box":
            return self._last.spec.to_space()
        warn_of_misread_names(self.specs)
        return spaces.Dict({name: spec.to_space() for name, spec in self.specs.items()})

    def _memory(self) -> list[list[Array]]:
        own = [*self._episodes.arrays(), *(it.clock for it in self._schedules)]
        return [own, *(stage.arrays() for stage in self.stages)]


def resolve(sensors: SensorSource, scene: SceneSource) -> tuple[Sensors | None, SceneSource]:
    """The arguments, with a sensor file read. A scene that is given comes before the file's."""
    if not isinstance(sensors, str | os.PathLike):
        return sensors, scene
    listed, adapter = load_sensors(sensors)
    return listed, adapter if scene is None else scene


def default_sensors(inputs: StepInputs) -> list[Sensor]:
    """The list that an env offers for ``sensors=None``."""
    if "env" in inputs.refusals:
        raise ValueError(
            f"sensors=None takes the env's default_sensors, but {inputs.refusals['env']}"
        )
    found = getattr(inputs.unwrapped, "default_sensors", None)
    if found is None:
        raise ValueError(
            f"{type(inputs.unwrapped).__name__} has no default_sensors. "
            "Pass a list of sensors, such as [VectorSensor()]."
        )
    return [found] if isinstance(found, Sensor) else list(found)
