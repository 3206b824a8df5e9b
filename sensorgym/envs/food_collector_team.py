"""FoodCollector with several agents in each arena."""

from typing import Any

import numpy as np

from sensorgym.envs.food_collector import FoodCollector, FoodCollectorVectorEnv, Meal
from sensorgym.envs.task import TaskVectorEnv, TeamTask
from sensorgym.sensors import ObservableSensor, RayPerceptionSensor, observable

MOST_AGENTS = 32


class _Forager:
    """One agent's speed and last meal, which sensors read at ``env.foragers.{agent}``."""

    def __init__(self, game: FoodCollector, index: int, agents: int) -> None:
        self._game, self._rows = game, slice(index, None, agents)

    @observable
    def last_meal(self) -> Meal | np.ndarray:
        meals = self._game.per_env(self._game.arena.last_meal[self._rows])
        return meals if isinstance(meals, np.ndarray) else Meal(meals)

    @observable(low=0, high=1)
    def speed(self) -> float | np.ndarray:
        speeds = self._game.per_env(self._game.arena.speed[self._rows])
        return speeds if isinstance(speeds, np.ndarray) else float(speeds)


class FoodCollectorTeam(FoodCollector, TeamTask):
    """FoodCollector's rules for the agents ``agent_0``, ``agent_1``, ..., who see each other."""

    default_sensors = (
        RayPerceptionSensor(tags=["food", "poison", "wall", "agent"], length=20).stack(3),
        ObservableSensor("env.foragers.{agent}"),
    )

    @observable
    def last_meal(self) -> Meal | np.ndarray:
        """What the only agent ate last."""
        meal: Meal | np.ndarray = self._only_forager().last_meal
        return meal

    @observable(low=0, high=1)
    def speed(self) -> float | np.ndarray:
        """The only agent's speed, as a fraction of its top speed."""
        speed: float | np.ndarray = self._only_forager().speed
        return speed

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rewards, terminated = super().advance(actions.ravel())
        return rewards.reshape(actions.shape), terminated

    def observe(self) -> np.ndarray:
        return super().observe().reshape(self.scene.worlds, len(self.foragers), -1)

    def report(self) -> dict[str, np.ndarray]:
        shape = self.scene.worlds, len(self.foragers)
        return {key: counts.reshape(shape) for key, counts in super().report().items()}

    def _only_forager(self) -> _Forager:
        if len(self.foragers) > 1:
            raise ValueError(
                "FoodCollector: a team has no one speed or last_meal. For each agent's own, read "
                "'env.foragers.{agent}'."
            )
        return self.foragers["agent_0"]

    def _set_agent_count(self, agents: int) -> None:
        """Name the agents and make their `_Forager`. Call it before the env's ``__init__``."""
        owner = type(self).__name__
        if isinstance(agents, bool) or not isinstance(agents, int | np.integer):
            raise TypeError(f"{owner}: agents must be a whole number, found {agents!r}")
        if not 1 <= agents <= MOST_AGENTS:
            limit = "at least 1" if agents < 1 else f"at most {MOST_AGENTS}"
            raise ValueError(f"{owner}: agents must be {limit}, found {agents}")
        self.possible_agents = self.agent_names = names = [f"agent_{i}" for i in range(agents)]
        self.foragers = {name: _Forager(self, i, agents) for i, name in enumerate(names)}


class FoodCollectorTeamVectorEnv(FoodCollectorTeam, TaskVectorEnv):
    """FoodCollector as a native vector env, with ``agents`` rows in each world."""

    def __init__(self, num_envs: int, *, agents: int, **options: Any) -> None:
        self._set_agent_count(agents)
        super().__init__(num_envs, **options)


def vector_env(num_envs: int = 1, *, agents: int | None = None, **options: Any) -> TaskVectorEnv:
    """What ``gym.make_vec`` makes: one agent in each world, or ``agents`` if it is given."""
    if agents is None:
        return FoodCollectorVectorEnv(num_envs, **options)
    return FoodCollectorTeamVectorEnv(num_envs, agents=agents, **options)
