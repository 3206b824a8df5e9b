"""FoodCollector for PettingZoo: several agents in one arena."""

from sensorgym.envs.food_collector_team import FoodCollectorTeam
from sensorgym.envs.task_parallel import TaskParallelEnv

__all__ = ["parallel_env"]


class parallel_env(FoodCollectorTeam, TaskParallelEnv):
    """FoodCollector's rules for the agents ``agent_0``, ``agent_1``, ..., who see each other.

    Args:
        agents: How many agents, 32 at most.
        max_episode_steps: When the episode is truncated.
        render_mode: None, ``"human"`` or ``"rgb_array"``.
    """

    metadata = TaskParallelEnv.metadata | {"name": "food_collector_v0"}

    def __init__(
        self, agents: int = 3, max_episode_steps: int = 300, render_mode: str | None = None
    ) -> None:
        self._set_agent_count(agents)
        super().__init__(max_episode_steps, render_mode)
