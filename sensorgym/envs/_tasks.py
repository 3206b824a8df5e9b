"""`Task` and `TeamTask`: a game's rules, written once for single, vector and PettingZoo envs."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_numpy
from sensorgym._base.arrays import Array
from sensorgym.core.random import RowRandom
from sensorgym.scene import Scene
from sensorgym.scene.rosters import observer_names
from sensorgym.sensors import Sensor
from sensorgym.viewer import Viewer

METADATA = {"render_modes": ["human", "rgb_array"], "render_fps": 25}
_AGENTS_HINT = (
    "To choose the number of agents, use gym.make_vec('sensorgym/FoodCollector-v0', 8, agents=2) "
    "in its default vectorization_mode, or parallel_env(agents=2) from "
    "sensorgym.envs.food_collector_parallel. Soccer has four agents in gym.make_vec and in "
    "sensorgym.envs.soccer_parallel. The other example scenes have one."
)
_OPTION_HINTS = {  # what to do instead, for options that users often pass to an env by mistake
    **dict.fromkeys(("agents", "n_agents", "num_agents"), _AGENTS_HINT),
    "num_envs": "For a batch, use gym.make_vec(id, num_envs).",
    "autoreset_mode": "Only a batch resets itself: use gym.make_vec in its default mode.",
    "max_episode_steps": "Pass it to gym.make, or wrap the env in TimeLimit.",
    "seed": "Pass it to reset().",
    "sensors": "Pass them to the wrapper, as in SensorObservation(env, sensors).",
}


class Task(ABC):
    """The rules of a game, for all worlds at once. Every array has one row per world.

    Attributes:
        default_sensors: The sensors that ``SensorObservation(env)`` takes.
        keys: The action for each set of keys held down, by pygame's names; ``()`` is for none.
        fps: The steps a second at which to watch or play it.
        scene: The shapes. `build` adds them, or replaces it with a scene of as many worlds.
        viewer: The `Viewer` that draws them. `build` makes it.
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
        """The text beside the picture's legend: by default the entries of ``info``."""
        return "   ".join(f"{key} {values[world]:g}" for key, values in self.report().items())

    def uniform(self, rows: Array, low: Any = 0.0, high: Any = 1.0, shape: Any = ()) -> Array:
        """Random numbers of shape ``(len(rows), *shape)``.

        Each world has its own stream, which is why row i of a batch that is reset with seed s
        equals a single env that is reset with seed s + i.
        """
        return self._random.uniform(rows, low, high, shape)

    @property
    def random_streams(self) -> Array:
        """The state of each world's random stream, to pass to `sensorgym.kernels.uniform`."""
        return self._random.state

    def per_env(self, values: Array) -> Any:
        """For an ``env.`` path: the whole array in a batch, or its only row in a single env."""
        return values if isinstance(self, VectorEnv) else values[0]

    def _refuse_options(self, unknown: Mapping[str, Any], known: str) -> None:
        """Raise if the env was given an option that it lacks, and say what to use instead."""
        for name in unknown:
            hint = _OPTION_HINTS.get(name, "")
            raise TypeError(
                f"{type(self).__name__} has no option {name!r}; it takes {known}. {hint}".strip()
            )

    def _set_up(self, worlds: int, render_mode: str | None) -> None:
        self.render_mode = checks.choice(
            type(self).__name__, "render_mode", render_mode, (None, "human", "rgb_array")
        )
        self.scene = Scene(worlds=worlds)
        self._leading_axes: tuple[int, ...] = (worlds,)  # (worlds, agents) for a team
        self._random = RowRandom([""] * worlds)
        self.build(worlds)

    def _restart(self, rows: Array, seeds: Sequence[int | None] | None = None) -> None:
        self._random.restart(rows, seeds)
        self.restart(rows)

    def _advance(self, actions: Any, expected: gym.Space[Any]) -> tuple[Array, Array]:
        given, space = actions, self.single_action_space
        if type(given) is not np.ndarray:
            given = np.asarray(to_numpy(actions, "the action"))
        if not is_valid_action(given, expected.shape, space):
            raise ValueError(
                f"{type(self).__name__}: expected an action of shape {expected.shape} from "
                f"{space}, found {checks.show(actions)}"
            )
        return self._advance_checked(given)

    def _advance_checked(self, actions: Array) -> tuple[Array, Array]:
        """Take an action for each row. Return each row's reward, and which worlds terminated."""
        shape = self.single_action_space.shape or ()
        return self.advance(actions.reshape(*self._leading_axes, *shape))

    def _flatten_agents(self, values: Array, what: str) -> Array:
        """Merge a team's axes (worlds, agents) into one. ``what`` names the array in an error."""
        return values

    def _render_world(self, world: int = 0) -> Any:
        return self.viewer.render(self.scene, self.render_mode, world, self.caption(world))

    def _render_if_human(self) -> None:
        if self.render_mode == "human":
            self._render_world()


class TeamTask(Task):
    """A `Task` with several agents in each world, for `TaskVectorEnv` and `TaskParallelEnv`.

    Actions, rewards, observations and reports have an axis for the agents after that for the
    worlds. A world's agents end together, so `advance` still says which worlds terminated. The
    single spaces are those of one agent.

    Attributes:
        possible_agents: The agents' names. Set it in the class, or before the env's ``__init__``
            runs. `build` adds an observer for each, in this order.
        teams: The team of each agent, for trainers that play teams against each other, or None.
    """

    possible_agents: Sequence[Any] = ()
    teams: Mapping[Any, Any] | None = None

    def caption(self, world: int) -> str:
        """The text beside the legend: by default the entries of ``info``, summed over agents."""
        report = self.report()
        return "   ".join(f"{key} {values[world].sum():g}" for key, values in report.items())

    def _checked_agent_names(self) -> list[Any]:
        owner = type(self).__name__
        names = list(checks.items(owner, "possible_agents", self.possible_agents, "names"))
        if not names or None in names or len(set(names)) < len(names):
            raise ValueError(
                f"{owner}: possible_agents must be one or more different names, "
                f"found {checks.show(names)}"
            )
        return names

    def _set_up(self, worlds: int, render_mode: str | None) -> None:
        self.possible_agents = names = self._checked_agent_names()
        super()._set_up(worlds, render_mode)
        self._leading_axes = (worlds, len(names))
        if (found := observer_names(self.scene)) != names:
            raise ValueError(
                f"{type(self).__name__}: build() must call scene.add_observer(shape, agent=name) "
                f"for each of {checks.show(names)}, in that order, found {checks.show(found)}"
            )

    def _flatten_agents(self, values: Array, what: str) -> Array:
        if (shape := np.shape(values))[:2] != self._leading_axes:
            raise ValueError(
                f"{type(self).__name__}: {what} must begin with the axes (worlds, agents), "
                f"{self._leading_axes}, found shape {shape}"
            )
        return np.reshape(values, (shape[0] * shape[1], *shape[2:]))

    def _advance_checked(self, actions: Array) -> tuple[Array, Array]:
        rewards, terminated = super()._advance_checked(actions)
        if np.shape(terminated) != self._leading_axes[:1]:
            raise ValueError(
                f"{type(self).__name__}: a world's agents end together, so advance() must say "
                f"which of the {self.scene.worlds} worlds terminated, found shape "
                f"{np.shape(terminated)}"
            )
        return self._flatten_agents(rewards, "the rewards"), terminated


def is_valid_action(action: Array, shape: Any, space: gym.Space[Any]) -> bool:
    """Whether an array has this shape and holds actions of a space."""
    kind = action.dtype.kind
    if action.shape != shape or kind not in "iuf":
        return False
    if isinstance(space, gym.spaces.Discrete):
        first = int(space.start)
        low, high = (action.min(), action.max()) if shape else (action.item(),) * 2
        return kind != "f" and bool(first <= low and high < first + int(space.n))
    # The bounds of a Box are not checked, because the task clips its actions.
    if action.size <= 8:  # For a few numbers, Python is faster than NumPy.
        return all(map(math.isfinite, action.ravel().tolist()))
    return bool(np.isfinite(action).all())


def step_limit(owner: str, max_episode_steps: int | None) -> float:
    """The step at which an episode is truncated. None and −1 stand for never."""
    if max_episode_steps in (None, -1):
        return np.inf
    return checks.count(owner, "max_episode_steps", max_episode_steps)
