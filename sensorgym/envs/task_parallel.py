"""`TaskParallelEnv`: a `TeamTask` for PettingZoo."""

import copy
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_numpy
from sensorgym._base.arrays import Array
from sensorgym._base.extras import require
from sensorgym.envs._tasks import METADATA, Task, TeamTask, is_valid_action, step_limit

__all__ = ["TaskParallelEnv"]

if TYPE_CHECKING:
    ParallelEnv = object
else:
    ParallelEnv = require("pettingzoo", "pettingzoo").ParallelEnv


class TaskParallelEnv(Task, ParallelEnv):
    """A `TeamTask` as a PettingZoo parallel env: ``class MyEnv(MyTeamTask, TaskParallelEnv)``.

    Args:
        max_episode_steps: When to truncate an episode.
        render_mode: None, ``"human"`` or ``"rgb_array"``.
    """

    metadata: dict[str, Any] = METADATA

    def __init__(
        self, max_episode_steps: int | None = None, render_mode: str | None = None
    ) -> None:
        owner = type(self).__name__
        if not isinstance(self, TeamTask):
            raise TypeError(
                f"{owner}: TaskParallelEnv serves a TeamTask, found a Task with one agent. "
                "Use TaskEnv or TaskVectorEnv."
            )
        self.metadata = {"name": owner} | self.metadata | {"render_fps": self.fps}
        self._step_limit, self._steps = step_limit(owner, max_episode_steps), 0
        self._set_up(1, render_mode)
        self.agents: list[Any] = []
        self.observation_spaces = dict.fromkeys(self.possible_agents, self.single_observation_space)
        self.action_spaces = {
            name: copy.deepcopy(self.single_action_space) for name in self.possible_agents
        }

    def observation_space(self, agent: Any) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: Any) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._restart(np.zeros(1, np.int64), [seed])
        self.agents, self._steps = list(self.action_spaces), 0
        self._render_if_human()
        return self._observations(), self._infos()

    def step(self, actions: Mapping[Any, Any]) -> Any:
        names = self.action_spaces
        taken = np.array([self._checked_action(name, actions.get(name)) for name in names])
        rewards, ended = self._advance_checked(taken)
        self._steps += 1
        terminated, truncated = bool(ended[0]), self._steps >= self._step_limit
        self.agents = [] if terminated or truncated else self.agents
        self._render_if_human()
        return (
            self._observations(),
            self._by_name(rewards.astype(float).tolist()),
            dict.fromkeys(names, terminated),
            dict.fromkeys(names, truncated),
            self._infos(),
        )

    def per_env(self, values: Array) -> Any:
        """The one world's entry of an array that has an entry for each world."""
        if len(values) != 1:  # In a batch, an entry for each agent passes unnoticed.
            raise ValueError(
                f"{type(self).__name__}: per_env() takes an array whose first axis is the worlds, "
                f"found shape {np.shape(values)} for 1 world. Give the agents an axis after that, "
                "and read it as 'env.name.{index}'."
            )
        return values[0]

    def render(self) -> Any:
        return self._render_world()

    def close(self) -> None:
        self.viewer.close()

    def _checked_action(self, name: Any, action: Any) -> Any:
        space, given = self.action_spaces[name], to_numpy(action, f"the action of {name!r}")
        if isinstance(space, spaces.Discrete):
            if given in space:
                return int(given)
        elif is_valid_action(np.asarray(given), space.shape, space):
            return given
        raise ValueError(
            f"{type(self).__name__}: expected an action from {space} for {name!r}, "
            f"found {checks.show(given)}"
        )

    def _by_name(self, values: Iterable[Any]) -> dict[Any, Any]:
        return dict(zip(self.action_spaces, values, strict=True))

    def _observations(self) -> dict[Any, Any]:
        return self._by_name(self._flatten_agents(self.observe(), "observe()"))

    def _infos(self) -> dict[Any, dict[str, Any]]:
        infos: dict[Any, dict[str, Any]] = {name: {} for name in self.action_spaces}
        for key, values in self.report().items():
            per_agent = self._flatten_agents(values, "a report").tolist()
            for info, value in zip(infos.values(), per_agent, strict=True):
                info[key] = value
        return infos
