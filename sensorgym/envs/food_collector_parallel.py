"""FoodCollector for PettingZoo: several agents in one arena."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from sensorgym import _checks
from sensorgym._extras import require
from sensorgym.envs.food_collector import FoodCollector, Meal
from sensorgym.envs.task import METADATA
from sensorgym.sensors import ObservableSensor, RayPerceptionSensor, observable

__all__ = ["parallel_env"]

ParallelEnv = object if TYPE_CHECKING else require("pettingzoo", "pettingzoo").ParallelEnv


class _Forager:
    """One agent's observable members."""

    def __init__(self, arena: FoodCollector, index: int) -> None:
        self._arena, self._index = arena, index

    @observable
    def last_meal(self) -> Meal:
        return Meal(self._arena._meals[0, self._index])

    @observable(low=0, high=1)
    def speed(self) -> float:
        return float(self._arena._motion[0, self._index, 2])


class parallel_env(FoodCollector, ParallelEnv):  # type: ignore[misc, valid-type]
    """FoodCollector's rules for the agents ``agent_0``, ``agent_1``, ..., who see each other.

    Args:
        agents: How many agents, 32 at most.
        max_episode_steps: When the episode is truncated.
        render_mode: None, ``"human"`` or ``"rgb_array"``.
    """

    metadata = METADATA | {"name": "food_collector_v0"}
    default_sensors = (
        RayPerceptionSensor(tags=["food", "poison", "wall", "agent"], length=20).stack(3),
        ObservableSensor("env.foragers.{agent}"),
    )

    def __init__(
        self, agents: int = 3, max_episode_steps: int = 300, render_mode: str | None = None
    ) -> None:
        _checks.number(
            "parallel_env", "agents", _checks.count("parallel_env", "agents", agents), 1, 32
        )
        self._limit = _checks.count("parallel_env", "max_episode_steps", max_episode_steps)
        self.possible_agents = self._names = [f"agent_{i}" for i in range(agents)]
        self.agents: list[str] = []
        self.foragers = {name: _Forager(self, i) for i, name in enumerate(self._names)}
        self._set_up(1, render_mode)
        self.observation_spaces = dict.fromkeys(self._names, self.single_observation_space)
        self.action_spaces = {name: spaces.Discrete(4) for name in self._names}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._restart(np.zeros(1, np.int64), [seed])
        self.agents, self._steps = list(self._names), 0
        self._show()
        return self._each(self._observe_agents()[0]), self._infos()

    def step(self, actions: Mapping[str, Any]) -> Any:
        for name in self._names:
            if actions.get(name) not in self.action_spaces[name]:
                raise ValueError(
                    f"parallel_env: expected an action from Discrete(4) for {name!r}, "
                    f"found {_checks.show(actions.get(name))}"
                )
        rewards = self._advance_agents(np.array([[actions[name] for name in self._names]]))
        self._steps += 1
        over = self._steps >= self._limit
        self.agents = [] if over else self.agents
        self._show()
        return (
            self._each(self._observe_agents()[0]),
            self._each(rewards[0].astype(float).tolist()),
            dict.fromkeys(self._names, False),
            dict.fromkeys(self._names, over),
            self._infos(),
        )

    def caption(self, world: int) -> str:
        return "food {}   poison {}".format(*self._eaten[0].sum(axis=0))

    def render(self) -> Any:
        return self._picture()

    def close(self) -> None:
        self.viewer.close()

    def _each(self, values: Any) -> dict[str, Any]:
        return dict(zip(self._names, values, strict=True))

    def _infos(self) -> dict[str, Any]:
        return self._each({"food": food, "poison": bad} for food, bad in self._eaten[0].tolist())
