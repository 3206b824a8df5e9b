"""Sensors bound together: their names, their layout and their updates."""

import contextlib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from sensorgym import _checks
from sensorgym._feed import ADVANCE, RESET, Feed
from sensorgym.scene.scene import Scene
from sensorgym.scene.worlds import SceneAdapter
from sensorgym.sensors.base import Sensor
from sensorgym.sensors.concat import Flattener, check_sensors
from sensorgym.sensors.describe import describe
from sensorgym.sensors.runtime import Context
from sensorgym.sensors.spec import ObservationSpec, label_axis
from sensorgym.sensors.statistics import Statistics
from sensorgym.sources import PathError, Step

Sensors: TypeAlias = Sensor | Mapping[str, Any] | Sequence[Sensor | Mapping[str, Any]]
SceneSource: TypeAlias = SceneAdapter | Scene | Mapping[str, Any] | None

# Keys of a Dict observation that a trainer fails on, or silently takes for something else.
_MISREAD = {
    "Stable-Baselines3": (
        *("type", "keys", "values", "items", "training", "train", "eval", "forward", "to"),
        *("clear", "pop", "update", "children", "modules", "parameters", "buffers", "apply"),
    ),
    "TorchRL": ("action", "reward", "done", "next", "shape"),
    "Tianshou": ("mask", "obs"),
}


class Suite:
    """Sensors bound to the rows of a feed.

    Attributes:
        sensors: The sensors, in list order.
        specs: Each sensor's `ObservationSpec`, by name.
        observation_space: The space of one observer's observations.
        statistics: The running `Statistics` of the sensors that are normalised.
    """

    def __init__(
        self, feed: Feed, sensors: Sensors | None, flatten: bool, scene: SceneSource
    ) -> None:
        owner = "sensorgym"
        if sensors is None:
            sensors = default_sensors(feed)
        self._alone = isinstance(sensors, Sensor | Mapping | type)
        self.sensors = check_sensors(owner, [sensors] if self._alone else sensors)
        if flatten:
            _checks.elements(owner, sum(sensor._least_size for sensor in self.sensors))
        if scene is not None and not isinstance(scene, Scene):
            scene = SceneAdapter._from_record(scene)
        self._feed, self._scene = feed, scene
        context = Context(feed, scene)
        self._runtimes = {}
        for sensor in self.sensors:
            context.begin(sensor._name)
            self._runtimes[sensor._name] = sensor._bind(context)
        self._world = context.bound_world
        self._in_order = list(self._runtimes.values())
        self._sorted = sorted(self._runtimes.items())
        self.specs: dict[str, ObservationSpec] = {n: r.spec for n, r in self._runtimes.items()}
        self.statistics = Statistics(self._runtimes)
        self._flattener = None
        self.observation_space: spaces.Space[Any]
        if _checks.flag(owner, "flatten", flatten):
            self._flattener = Flattener(owner, self._in_order)
            self.observation_space = self._flattener.spec().to_space()
        elif self._alone:
            self.observation_space = self._in_order[0].spec.to_space()
        else:
            self.observation_space = spaces.Dict({n: s.to_space() for n, s in self.specs.items()})
            _warn_of_misread_names(self.specs)

    def describe(self) -> str:
        """Each sensor's shape, bounds and labels, as text."""
        return describe(self.specs)

    def explain(self, obs: Any) -> dict[str, Any]:
        """An observation as ``"sensor.label"`` → value.

        The value is a number for one vector, and an array for an image's channel, an entity
        list's column or a batch.
        """
        explained = {}
        for name, values in self._split(obs).items():
            spec = self.specs[name]
            columns = np.moveaxis(values, label_axis(spec) - len(spec.shape), 0)
            for label, column in zip(spec.labels, columns, strict=True):
                explained[f"{name}.{label}"] = column if column.ndim else column.item()
        return explained

    def _split(self, obs: Any) -> dict[str, Any]:
        """An observation, or a batch of them, as an array for each sensor."""
        space: Any = self.observation_space
        if self._flattener:
            flat = _fitting("the observation", obs, space.shape)
            return {
                runtime.sensor._name: flat[..., place].reshape(flat.shape[:-1] + runtime.spec.shape)
                for runtime, place, _ in self._flattener.parts
            }
        parts = dict.fromkeys(self.specs, obs) if self._alone else obs
        if not isinstance(parts, Mapping) or not self.specs.keys() <= parts.keys():
            raise ValueError(
                f"expected an observation with the keys {list(self.specs)}, "
                f"found {_checks.show(obs)}"
            )
        return {name: _fitting(repr(name), parts[name], s.shape) for name, s in self.specs.items()}

    def _update(self) -> None:
        """Advance, reset or hold each row, as the feed says."""
        self._feed.frame = None
        world = self._world
        if world is not None:
            world.refresh()
            world.warn_of_unknown_tags()
        for runtime in self._in_order:
            runtime.update()

    def _update_what_resolves(self) -> None:
        """Like `_update`, but a sensor whose path does not resolve keeps its reading."""
        self._feed.frame = None
        blind = True
        with contextlib.suppress(PathError):
            if self._world is not None:
                self._world.refresh()
            blind = False
        for runtime in self._in_order:
            if not (blind and any(hasattr(part, "world") for part in runtime.walk())):
                with contextlib.suppress(PathError):
                    runtime.update()

    def _read(self, rows: Any) -> Any:
        """Fresh arrays of the current readings of one row, or of a slice or array of rows."""
        flattener = self._flattener
        if flattener:
            lead = self._feed.mode[rows].shape
            return flattener.fill(np.empty((*lead, flattener.size), np.float32), rows)
        if self._alone:
            return self._in_order[0].read(rows)
        return {name: runtime.read(rows) for name, runtime in self._sorted}


class SensorSuite(Suite):
    """Sensors for one observer, without Gymnasium's env loop.

    A deployed policy gets the same preprocessing from it as it got in training. It has the
    wrapper's `specs`, `observation_space`, `statistics`, `describe` and `explain`.

    Args:
        sensors: One sensor, or a list.
        observation_space: The space of what is passed as ``obs``; by default the env's.
        action_space: The space of what is passed as ``action``; by default the env's.
        env: Any object, for ``env.`` paths and the attribute ``scene``.
        flatten: Whether to give one float32 vector.
        scene: A `Scene` or an adapter, in place of ``env.scene``.
    """

    def __init__(
        self,
        sensors: Sensors | None,
        observation_space: spaces.Space[Any] | None = None,
        action_space: spaces.Space[Any] | None = None,
        *,
        env: Any = None,
        flatten: bool = False,
        scene: SceneSource = None,
    ) -> None:
        if observation_space is None:
            observation_space = getattr(env, "observation_space", None)
        if action_space is None:
            action_space = getattr(env, "action_space", None)
        self._step = Step(info={})
        feed = Feed(env, observation_space, action_space, [self._step])
        super().__init__(feed, sensors, flatten, scene)
        self._running = False

    def reset(self, obs: Any = None, info: Any = None, *, seed: int | None = None) -> Any:
        """Begin an episode, and return its first observation. ``seed`` seeds the noise."""
        feed, step = self._feed, self._step
        step.obs, step.action, step.reward, step.info = obs, feed.no_action, 0.0, info or {}
        feed.mode[0], feed.seeds, self._running = RESET, [seed], False
        self._update()
        feed.mode[0], feed.seeds, self._running = ADVANCE, None, True
        return self._read(0)

    def step(self, obs: Any = None, action: Any = None, reward: Any = 0.0, info: Any = None) -> Any:
        """Advance time by one step, and return the observation."""
        if not self._running:
            raise RuntimeError("call reset() before step()")
        step = self._step
        step.obs, step.action, step.reward, step.info = obs, action, reward, info or {}
        self._update()
        return self._read(0)

    def read(self) -> Any:
        """The last observation again, in fresh arrays. Time does not advance."""
        if not self._running:
            raise RuntimeError("call reset() before read()")
        return self._read(0)


def default_sensors(feed: Feed) -> list[Sensor]:
    """The list that an env offers for ``sensors=None``."""
    if "env" in feed.refusals:
        raise ValueError(
            f"sensors=None takes the env's default_sensors, but {feed.refusals['env']}"
        )
    found = getattr(feed.unwrapped, "default_sensors", None)
    if found is None:
        raise ValueError(
            f"{type(feed.unwrapped).__name__} has no default_sensors. "
            "Pass a list of sensors, such as [VectorSensor()]."
        )
    return [found] if isinstance(found, Sensor) else list(found)


def _fitting(what: str, value: Any, shape: tuple[int, ...]) -> Any:
    array = np.asarray(value)
    if array.shape[-len(shape) :] != shape:
        raise ValueError(f"{what} must have shape {shape}, found {array.shape}")
    return array


def _warn_of_misread_names(specs: Mapping[str, Any]) -> None:
    for trainer, names in _MISREAD.items():
        for name in specs.keys() & names:
            warnings.warn(
                f"{trainer} gives the key {name!r} a meaning of its own, and fails on it or "
                "misreads it. Give the sensor another name=.",
                stacklevel=2,
            )
