"""Write an env's dynamics once, for ``Scene(worlds=n)``, and get a single and a vector env."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from sensorgym import _checks
from sensorgym._kernels import Array
from sensorgym._random import RowRandom, row_seeds
from sensorgym.scene import Scene
from sensorgym.sensors import Sensor
from sensorgym.viewer import Viewer
from sensorgym.wrappers.vector import check_mode

__all__ = ["Task", "TaskEnv", "TaskVectorEnv"]

METADATA = {"render_modes": ["human", "rgb_array"], "render_fps": 25}


class Task(ABC):
    """The rules of a game, for all worlds at once. Every array has one row per world.

    Attributes:
        default_sensors: The sensors that ``SensorObservation(env)`` takes.
        keys: The action for each set of keys held down, by pygame's names; ``()`` is for none.
        fps: The steps a second at which to watch or play it.
        scene: The shapes. `build` adds them.
        viewer: What draws them. `build` makes it.
        single_observation_space: The space of one row of `observe`. `build` sets it.
        single_action_space: The space of one world's action. `build` sets it.
    """

    default_sensors: ClassVar[Sequence[Sensor]]
    keys: ClassVar[Mapping[tuple[str, ...], Any]]
    fps: ClassVar[int] = 25
    scene: Scene
    viewer: Viewer
    single_observation_space: gym.Space[Any]
    single_action_space: gym.Space[Any]
    render_mode: str | None

    @abstractmethod
    def build(self, worlds: int) -> None:
        """Add the shapes and the observer to `scene`, and make the viewer and the spaces."""

    @abstractmethod
    def restart(self, rows: Array) -> None:
        """Begin an episode in the worlds with these indices."""

    @abstractmethod
    def advance(self, actions: Array) -> tuple[Array, Array]:
        """Take one step in every world, and return the rewards and which worlds terminated."""

    @abstractmethod
    def observe(self) -> Array:
        """The env's own observations, in a fresh array."""

    def report(self) -> dict[str, Array]:
        """The entries of ``info``."""
        return {}

    def caption(self, world: int) -> str:
        """The words beside the legend: by default the entries of ``info``."""
        return "   ".join(f"{key} {values[world]:g}" for key, values in self.report().items())

    def uniform(self, rows: Array, low: Any = 0.0, high: Any = 1.0, shape: Any = ()) -> Array:
        """Random numbers of shape ``(len(rows), *shape)``.

        Each world has its own stream, which is why row i of a batch that is reset with seed s
        equals a single env that is reset with seed s + i.
        """
        return self._random.uniform(rows, low, high, shape)

    def per_env(self, values: Array) -> Any:
        """An array as sensors expect it of an ``env.`` path: whole in a batch, else its one row."""
        return values if isinstance(self, VectorEnv) else values[0]

    def _set_up(self, worlds: int, render_mode: str | None) -> None:
        self.render_mode = _checks.choice(
            type(self).__name__, "render_mode", render_mode, (None, "human", "rgb_array")
        )
        self.scene = Scene(worlds=worlds)
        self._random = RowRandom([""] * worlds)
        self.build(worlds)

    def _restart(self, rows: Array, seeds: Sequence[int | None] | None = None) -> None:
        self._random.restart(rows, seeds)
        self.restart(rows)

    def _advance(self, actions: Any, expected: gym.Space[Any]) -> tuple[Array, Array]:
        given, space = np.asarray(actions), self.single_action_space
        fits = given.shape == expected.shape and given.dtype.kind in "iuf"
        if fits and isinstance(space, gym.spaces.Discrete):
            fits = given.dtype.kind != "f" and bool(
                space.start <= given.min() <= given.max() < space.start + space.n
            )
        elif fits:  # A continuous action outside its Box is for the task to clip.
            fits = bool(np.isfinite(given).all())
        if not fits:
            raise ValueError(
                f"{type(self).__name__}: expected an action of shape {expected.shape} from "
                f"{space}, found {_checks.show(actions)}"
            )
        return self.advance(given.reshape(self.scene.worlds, *(space.shape or ())))

    def _picture(self, world: int = 0) -> Any:
        return self.viewer.render(self.scene, self.render_mode, world, self.caption(world))

    def _show(self) -> None:
        if self.render_mode == "human":
            self._picture()


class TaskEnv(Task, gym.Env[Any, Any]):
    """A `Task` as one env: ``class MyEnv(MyTask, TaskEnv)``."""

    metadata = METADATA

    def __init__(self, render_mode: str | None = None) -> None:
        self.metadata = METADATA | {"render_fps": self.fps}
        self._set_up(1, render_mode)
        self.observation_space = self.single_observation_space
        self.action_space = self.single_action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        self._restart(np.zeros(1, np.int64), [seed])
        self._show()
        return self.observe()[0], self._info()

    def step(self, action: Any) -> Any:
        rewards, terminated = self._advance(action, self.action_space)
        self._show()
        return self.observe()[0], float(rewards[0]), bool(terminated[0]), False, self._info()

    def render(self) -> Any:
        return self._picture()

    def close(self) -> None:
        self.viewer.close()

    def _info(self) -> dict[str, Any]:
        return {key: values[0].tolist() for key, values in self.report().items()}


class TaskVectorEnv(Task, VectorEnv):  # type: ignore[type-arg, unused-ignore]
    """A `Task` as a native vector env: ``class MyVectorEnv(MyTask, TaskVectorEnv)``.

    Args:
        num_envs: How many worlds.
        max_episode_steps: When to truncate an episode.
        render_mode: ``"rgb_array"`` draws every world, and ``"human"`` shows the first.
        autoreset_mode: NEXT_STEP or DISABLED.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        owner = type(self).__name__
        self.num_envs = _checks.count(owner, "num_envs", num_envs)
        self.autoreset_mode = check_mode(owner, autoreset_mode)
        if self.autoreset_mode == AutoresetMode.SAME_STEP:
            raise ValueError(
                f"{owner}: autoreset_mode must be NEXT_STEP or DISABLED, found SAME_STEP. "
                "Use DISABLED here, and give SensorObservation autoreset_mode=SAME_STEP."
            )
        self.metadata = METADATA | {"render_fps": self.fps, "autoreset_mode": self.autoreset_mode}
        self._limit = np.inf
        if max_episode_steps not in (None, -1):
            self._limit = _checks.count(owner, "max_episode_steps", max_episode_steps)
        self._set_up(num_envs, render_mode)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._steps = np.zeros(num_envs, np.int64)
        self._done = np.zeros(num_envs, bool)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed if isinstance(seed, int) else None)
        mask = np.array((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        rows = np.arange(self.num_envs)[mask]
        self._restart(rows, None if seed is None else row_seeds(seed, self.num_envs))
        self._steps[rows], self._done[rows] = 0, False
        self._show()
        return self.observe(), self._info(mask)

    def step(self, actions: Any) -> Any:
        rewards, terminated = self._advance(actions, self.action_space)
        rewards, terminated = rewards.astype(np.float64), terminated.astype(bool)
        self._steps += 1
        if self.autoreset_mode == AutoresetMode.NEXT_STEP and self._done.any():
            rows = np.flatnonzero(self._done)
            self._restart(rows)
            self._steps[rows], rewards[rows], terminated[rows] = 0, 0, False
        truncated = self._steps >= self._limit
        self._done = terminated | truncated
        self._show()
        return self.observe(), rewards, terminated, truncated, self._info(np.ones_like(truncated))

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            return tuple(self._picture(world) for world in range(self.num_envs))
        return self._picture()

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "viewer"):
            self.viewer.close()

    def _info(self, mask: Array) -> dict[str, Any]:
        info = {}
        for key, values in self.report().items():
            info[key], info[f"_{key}"] = values.copy(), mask.copy()
        return info
