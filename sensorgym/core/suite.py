"""Sensors bound together: their names, their layout and their updates."""

import contextlib
import os
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from sensorgym._base import checks
from sensorgym._base.safe_writes import FilePath
from sensorgym._base.warnings import SensorWarning, TrainerKeyWarning
from sensorgym.core.binding import Context, SceneSource
from sensorgym.core.concat import Flattener, check_sensors
from sensorgym.core.last_step import is_last_for_all, rows_with_observers, update_at_last_step
from sensorgym.core.runtime import Runtime
from sensorgym.core.sensor import Sensor
from sensorgym.core.sensor_file import load_sensors
from sensorgym.core.spec import ObservationSpec, label_axis
from sensorgym.core.splitting import Form, split
from sensorgym.core.statistics import Statistics
from sensorgym.scene.adapter import SceneAdapter
from sensorgym.scene.hits import TooManyCopiesError
from sensorgym.scene.scene import Scene
from sensorgym.scene.top_view import TopView
from sensorgym.sources.paths import PathError
from sensorgym.sources.step_inputs import HOLD, StepInputs

Sensors: TypeAlias = Sensor | Mapping[str, Any] | Sequence[Sensor | Mapping[str, Any]]
SensorSource: TypeAlias = Sensors | FilePath | None

# Keys of a Dict observation that a trainer fails on, or silently takes for something else.
_MISREAD = {
    "Stable-Baselines3": (
        *("type", "keys", "values", "items", "training", "train", "eval", "forward", "to"),
        *("clear", "pop", "update", "children", "modules", "parameters", "buffers", "apply"),
    ),
    "TorchRL": ("action", "reward", "done", "next", "shape"),
    "Tianshou": ("mask", "obs"),
}


class ResetNeededError(RuntimeError, ResetNeeded):
    """There is no episode to go on with."""


class Suite:
    """Sensors bound to the rows of a feed. The wrappers, viewer, files and inspector work on this.

    Attributes:
        feed: The rows.
        sensors: The sensors, in list order.
        runtimes: Each sensor's runtime, by name.
        specs: Each sensor's `ObservationSpec`, by name.
        form: How an observation is laid out.
        observation_space: The space of one observer's observations.
        statistics: The running `Statistics` of the sensors that are normalised.
        has_reading: For each row, whether it has a current reading to draw. Its owner sets it.
        running: Whether the rows are in an episode that can go on.
        failed: Whether an error has cut a step or a reset short since the last whole reset.
        interrupted: Whether the env raised in its last step, and may or may not have moved on.
    """

    running = False
    failed = False
    interrupted = False

    def __init__(
        self,
        inputs: StepInputs,
        sensors: SensorSource,
        flatten: bool,
        scene: SceneSource,
        context: Callable[[StepInputs, SceneSource], Context] = Context,
    ) -> None:
        owner = "sensorgym"
        sensors, scene = resolve(sensors, scene)
        if sensors is None:
            sensors = default_sensors(inputs)
        alone = isinstance(sensors, Sensor | Mapping | type)
        self.sensors = check_sensors(owner, [sensors] if alone else sensors)
        if checks.flag(owner, "flatten", flatten):
            checks.elements(owner, sum(sensor._least_size for sensor in self.sensors))
        self.inputs, self._context = inputs, context(inputs, scene)
        self.runtimes = self._context.bind_all(self.sensors)
        self.specs: dict[str, ObservationSpec] = {n: r.spec for n, r in self.runtimes.items()}
        self.form: Form = "flat" if flatten else "box" if alone else "dict"
        self.statistics = Statistics(self.runtimes)
        self.has_reading = np.zeros(inputs.rows, bool)
        self._in_order, self._sorted = list(self.runtimes.values()), sorted(self.runtimes.items())
        self._times: dict[str | None, list[float]] | None = None
        with checks.within_memory(f"the observation of {checks.show(list(self.specs))}"):
            self._flattener = Flattener(owner, self._in_order) if flatten else None
            self.observation_space = self._space()

    def _space(self) -> spaces.Space[Any]:
        if self._flattener:
            return self._flattener.spec().to_space()
        if self.form == "box":
            return self._in_order[0].spec.to_space()
        _warn_of_misread_names(self.specs)
        return spaces.Dict({name: spec.to_space() for name, spec in self.specs.items()})

    @property
    def given_scene(self) -> SceneAdapter | Scene | None:
        """What was passed as ``scene=``."""
        return self._context.given

    @property
    def adapter(self) -> SceneAdapter | None:
        """The adapter, if one was passed."""
        return self.given_scene if isinstance(self.given_scene, SceneAdapter) else None

    def top_view(self, row: int) -> TopView | None:
        """What lies about a row's observer, if any sensor uses a scene."""
        scene = self._context.scene
        return None if scene is None else scene.top_view(row)

    def walk(self) -> Iterator[Runtime]:
        """Every runtime, those inside others too."""
        return (runtime for outer in self._in_order for runtime in outer.walk())

    def explain(self, obs: Any) -> dict[str, Any]:
        """An observation, or a batch of them, as ``"sensor.label"`` → value."""
        explained = {}
        for name, values in split(self.specs, obs, self.form)[0].items():
            spec = self.specs[name]
            if values.shape[-len(spec.shape) :] != spec.shape:
                raise ValueError(f"{name!r} must have shape {spec.shape}, found {values.shape}")
            columns = np.moveaxis(values, label_axis(spec) - len(spec.shape), 0)
            for label, column in zip(spec.labels, columns, strict=True):
                explained[f"{name}.{label}"] = column if column.ndim else column.item()
        return explained

    def start(self) -> None:
        """Note that every row has been reset."""
        self.running, self.failed, self.interrupted = True, False, False

    def fail(self) -> None:
        """Note that an error cut a step or a reset short, so that no reading can be trusted."""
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

    def update(self, done: Any = False) -> None:
        """Advance, reset or hold each row, as the feed says.

        Args:
            done: For each row or for all, whether this ends its episode, so that its observer may
                be gone.
        """
        inputs, times = self.inputs, self._times
        inputs.frame = None
        # At a last step, the rows that still have their observers
        present = (
            inputs.mode != HOLD if done is not False and is_last_for_all(inputs, done) else None
        )
        if (scene := self._context.scene) is not None:
            has_failed = False
            try:
                if times is None:
                    scene.refresh()
                else:
                    times[None].append(_seconds(scene.refresh))
            except PathError:
                has_failed = True
            if has_failed:
                present = rows_with_observers(scene, done)
        for name, runtime in self.runtimes.items():
            try:
                if present is not None:
                    update_at_last_step(runtime, present, done)
                elif times is None:
                    runtime.update()
                else:
                    times[name].append(_seconds(runtime.update))
            except TooManyCopiesError as error:
                raise runtime.error(None, error) from None

    def refresh_scene(self) -> None:
        """Let the scene catch up with the env, for a caller that updates the runtimes itself."""
        if (scene := self._context.scene) is not None:
            scene.refresh()

    def read(self, rows: Any) -> Any:
        """Fresh arrays of the current readings of one row, or of a slice or array of rows."""
        flattener = self._flattener
        if flattener:
            lead = self.inputs.mode[rows].shape
            return flattener.fill(np.empty((*lead, flattener.size), np.float32), rows)
        if self.form == "box":
            return self._in_order[0].read(rows)
        return {name: runtime.read(rows) for name, runtime in self._sorted}

    @contextlib.contextmanager
    def timed(self) -> Iterator[Mapping[str | None, list[float]]]:
        """Collect the seconds that each update takes, by sensor. The scene's are under None."""
        self._times = defaultdict(list)
        try:
            yield self._times
        finally:
            self._times = None


def _seconds(work: Callable[[], None]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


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


def _warn_of_misread_names(specs: Mapping[str, Any]) -> None:
    for trainer, names in _MISREAD.items():
        for name in specs.keys() & names:
            warnings.warn(
                f"{trainer} gives the key {name!r} a meaning of its own, and fails on it or "
                "misreads it. Give the sensor another name=.",
                TrainerKeyWarning,
                stacklevel=2,
            )
