"""Write an env's dynamics once, for ``Scene(worlds=n)``, and get a single and a vector env.

A `TeamTask` gives a vector and a PettingZoo env. The latter's base, ``TaskParallelEnv``, is
imported from here too, and needs the extra ``pettingzoo``.
"""

from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_numpy
from sensorgym._base.arrays import Array
from sensorgym._base.public import publish
from sensorgym.envs._tasks import METADATA, Task, TeamTask, step_limit
from sensorgym.sources.roster import Roster
from sensorgym.wrappers.autoreset import check_mode

if TYPE_CHECKING:
    from sensorgym.envs.task_parallel import TaskParallelEnv as TaskParallelEnv

__all__ = ["Task", "TaskEnv", "TaskVectorEnv", "TeamTask"]


class TaskEnv(Task, gym.Env[Any, Any]):
    """A `Task` as one env: ``class MyEnv(MyTask, TaskEnv)``."""

    metadata = METADATA

    def __init__(self, render_mode: str | None = None, **unknown: Any) -> None:
        self._refuse_options(unknown, "render_mode")
        if isinstance(self, TeamTask):
            raise TypeError(
                f"{type(self).__name__}: TaskEnv serves one agent, found a TeamTask. "
                "Use TaskParallelEnv or TaskVectorEnv."
            )
        self.metadata = METADATA | {"render_fps": self.fps}
        self._set_up(1, render_mode)
        self.observation_space = self.single_observation_space
        self.action_space = self.single_action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        self._restart(np.zeros(1, np.int64), [seed])
        self._render_if_human()
        return self.observe()[0], self._info()

    def step(self, action: Any) -> Any:
        rewards, terminated = self._advance(action, self.action_space)
        self._render_if_human()
        return self.observe()[0], float(rewards[0]), bool(terminated[0]), False, self._info()

    def render(self) -> Any:
        return self._render_world()

    def close(self) -> None:
        self.viewer.close()

    def _advance_checked(self, actions: Array) -> tuple[Array, Array]:
        return self.advance(actions[None])

    def _info(self) -> dict[str, Any]:
        info = {}
        for key, values in self.report().items():
            info[key] = np.asarray(values).tolist()[0]
        return info


class TaskVectorEnv(Task, VectorEnv):  # type: ignore[type-arg, unused-ignore]
    """A `Task` as a native vector env: ``class MyVectorEnv(MyTask, TaskVectorEnv)``.

    Args:
        num_envs: How many worlds. For a `TeamTask`, how many agents in all worlds together: row
            ``world * agents + agent`` is that agent.
        max_episode_steps: When to truncate an episode.
        render_mode: ``"rgb_array"`` gives each row the picture of its world, and ``"human"``
            shows the first.
        autoreset_mode: NEXT_STEP or DISABLED.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **unknown: Any,
    ) -> None:
        self._refuse_options(unknown, "num_envs, max_episode_steps, render_mode and autoreset_mode")
        owner = type(self).__name__
        self.num_envs = checks.count(owner, "num_envs", num_envs)
        self.autoreset_mode = check_mode(owner, autoreset_mode)
        if self.autoreset_mode == AutoresetMode.SAME_STEP:
            raise ValueError(
                f"{owner}: autoreset_mode must be NEXT_STEP or DISABLED, found SAME_STEP. "
                "Use DISABLED here, and give SensorObservation autoreset_mode=SAME_STEP."
            )
        self.metadata = METADATA | {"render_fps": self.fps, "autoreset_mode": self.autoreset_mode}
        self._step_limit = step_limit(owner, max_episode_steps)
        names = self._checked_agent_names() if isinstance(self, TeamTask) else [None]
        worlds, remainder = divmod(self.num_envs, len(names))
        if remainder:
            raise ValueError(
                f"{owner}: num_envs counts agents, so it must be a multiple of the {len(names)} "
                f"in a world, such as {(worlds + 1) * len(names)}, found {num_envs}"
            )
        self._set_up(worlds, render_mode)
        self._env_roster = Roster(worlds, names)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._steps = np.zeros(worlds, np.int64)
        self._done = np.zeros(worlds, bool)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed if isinstance(seed, int) else None)
        mask = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        roster, mask = self._env_roster, np.array(to_numpy(mask, "reset_mask"))
        worlds = np.arange(self.num_envs)[mask]
        if roster.has_names:
            marked = np.isin(np.arange(self.num_envs), worlds)
            what = f"{type(self).__name__}: reset_mask"
            worlds = np.flatnonzero(roster.whole_worlds(marked, what))
        self._restart(worlds, None if seed is None else roster.world_seeds(seed))
        self._steps[worlds], self._done[worlds] = 0, False
        self._render_if_human()
        return self._flatten_agents(self.observe(), "observe()"), self._info(mask)

    def step(self, actions: Any) -> Any:
        rewards, terminated = self._advance(actions, self.action_space)
        rewards, terminated = rewards.astype(np.float64), terminated.astype(bool)
        self._steps += 1
        if self.autoreset_mode == AutoresetMode.NEXT_STEP and self._done.any():
            worlds = np.flatnonzero(self._done)
            self._restart(worlds)
            self._steps[worlds], terminated[worlds] = 0, False
            rewards.reshape(len(terminated), -1)[worlds] = 0
        truncated = self._steps >= self._step_limit
        self._done = terminated | truncated
        if (agents := len(self._env_roster.names)) > 1:
            terminated, truncated = terminated.repeat(agents), truncated.repeat(agents)
        self._render_if_human()
        obs = self._flatten_agents(self.observe(), "observe()")
        return obs, rewards, terminated, truncated, self._info(np.ones_like(truncated))

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            pictures = [self._render_world(world) for world in range(self.scene.worlds)]
            return tuple(pictures[world] for world in self._env_roster.worlds)
        return self._render_world()

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "viewer"):
            self.viewer.close()

    def _info(self, mask: Array) -> dict[str, Any]:
        info = {}
        for key, values in self.report().items():
            info[key], info[f"_{key}"] = (
                self._flatten_agents(values, "a report").copy(),
                mask.copy(),
            )
        return info


if not TYPE_CHECKING:

    def __getattr__(name):
        """Import PettingZoo only when `TaskParallelEnv` is first used."""
        if name != "TaskParallelEnv":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from sensorgym.envs.task_parallel import TaskParallelEnv

        return TaskParallelEnv


publish(globals())
