"""`SensorObservation` for PettingZoo's parallel API."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from sensorgym._base.extras import require
from sensorgym.sources.agent_inputs import AgentStep
from sensorgym.sources.step_inputs import snapshot
from sensorgym.wrappers.pettingzoo_base import PettingZooBase
from sensorgym.wrappers.teams import observations

__all__ = ["SensorObservation"]

pettingzoo = require("pettingzoo", "pettingzoo")
if TYPE_CHECKING:
    BaseParallelWrapper = object
else:
    from pettingzoo.utils import BaseParallelWrapper

_IMMUTABLE = {int, np.int32, np.int64}


class SensorObservation(PettingZooBase, BaseParallelWrapper):
    """Gives each agent of a parallel env its own readings and its own history.

    An agent's history begins when it joins. In a path, ``{agent}`` stands for its name. If an
    agent's path no longer resolves at its last step, that sensor keeps its reading. An entry of the
    observation that is no agent's, such as ``"common"``, is passed through. Agents with the same
    sensors and spaces share their statistics. The other arguments are as for a single env.

    Args:
        env: A parallel env that lists its ``possible_agents``.
        sensors: The sensors of every agent, in any form that a single env takes; or a dict from
            each agent to its own.
        state: Sensors that read the env as a whole. Their flat reading is ``state()``, and its
            space is ``state_space``.

    Examples:
        >>> from sensorgym.envs.food_collector_parallel import parallel_env
        >>> from sensorgym.sensors import VectorSensor
        >>> from sensorgym.wrappers import parallel
        >>> env = parallel.SensorObservation(parallel_env(agents=2), VectorSensor("agent"))
        >>> env.reset(seed=0)[0]
        {'agent_0': array([1., 0.], dtype=float32), 'agent_1': array([0., 1.], dtype=float32)}
    """

    _kind, _wrapper = pettingzoo.ParallelEnv, BaseParallelWrapper

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        obs, infos = self._reset_env(seed, options)
        self._changes_of_agents()
        readings = self._observe(AgentStep(obs, {}, {}, infos))
        self._start(seed)
        return readings, infos

    def step(self, actions: Mapping[Any, Any]) -> Any:
        if _IMMUTABLE.issuperset(map(type, actions.values())):
            taken = dict(actions)
        else:
            taken = {agent: snapshot(action) for agent, action in actions.items()}
        obs, rewards, terminated, truncated, infos = self._step_env(actions)
        try:
            leaving, gone = set(), self._changes_of_agents()[1]
            if any(terminated.values()) or any(truncated.values()):
                ended = {it for flags in (terminated, truncated) for it in flags if flags[it]}
                leaving, gone = ended.intersection(obs), gone | ended
            readings = self._observe(AgentStep(obs, taken, rewards, infos, leaving, gone=gone))
            self._advance_state()
        except BaseException:
            self._invalidate()
            raise
        self._show()
        return readings, rewards, terminated, truncated, infos

    def _observe(self, given: AgentStep) -> dict[Any, Any]:
        """Advance time, and return the env's observation with the readings in it."""
        self._step_teams(given)
        found, count = dict(given.obs), 0
        for suite in self._suites:
            found.update(observations(suite))
            count += len(suite.inputs.live)
        for key in found.keys() - self._numbers.keys() if count < len(found) else ():
            if key in given.leaving or key in self.env.agents:
                self._check_agent(key)
            self._extras |= {key}
        return found
