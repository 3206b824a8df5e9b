"""Soccer for PettingZoo."""

from sensorgym.envs.soccer import Soccer
from sensorgym.envs.task_parallel import TaskParallelEnv

__all__ = ["parallel_env"]


class parallel_env(Soccer, TaskParallelEnv):
    """Soccer for the agents ``blue_0``, ``blue_1``, ``red_0`` and ``red_1``.

    Args:
        max_episode_steps: When a game without a goal is truncated.
        render_mode: None, ``"human"`` or ``"rgb_array"``.
    """

    metadata = TaskParallelEnv.metadata | {"name": "soccer_v0"}

    def __init__(self, max_episode_steps: int = 200, render_mode: str | None = None) -> None:
        super().__init__(max_episode_steps, render_mode)
