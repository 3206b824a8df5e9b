"""`SensorObservation` for PettingZoo's turn-based API."""

import contextlib
import functools
from typing import TYPE_CHECKING, Any

from sensorgym._base.extras import require
from sensorgym.core.statistics import left_unchanged
from sensorgym.sources.agent_inputs import AgentStep
from sensorgym.sources.paths import PathError
from sensorgym.sources.step_inputs import snapshot
from sensorgym.wrappers.pettingzoo_base import PettingZooBase
from sensorgym.wrappers.teams import preview

__all__ = ["SensorObservation"]

pettingzoo = require("pettingzoo", "pettingzoo")
if TYPE_CHECKING:
    BaseWrapper = object
else:
    from pettingzoo.utils import BaseWrapper


class SensorObservation(PettingZooBase, BaseWrapper):
    """Gives each agent of a turn-based (AEC) env its own readings and its own history.

    An agent's history begins at its first turn, and advances each time that its turn comes. The
    source ``"action"`` is its last move, and ``"reward"`` the sum since then, as ``last()`` gives
    it. The arguments and attributes are those of `sensorgym.wrappers.parallel.SensorObservation`.
    The sensors of ``state=`` advance at each move of any agent.

    Examples:
        >>> from pettingzoo.classic.tictactoe import tictactoe
        >>> from sensorgym.sensors import RawSensor
        >>> from sensorgym.wrappers import aec
        >>> env = aec.SensorObservation(tictactoe.env(), RawSensor("obs.action_mask"))
        >>> env.reset(seed=0)
        >>> env.step(4)
        >>> env.agent_selection, env.last()[0]
        ('player_2', array([1, 1, 1, 1, 0, 1, 1, 1, 1], dtype=int8))
    """

    _kind, _wrapper, _in_turns = pettingzoo.AECEnv, BaseWrapper, True
    _actions: dict[Any, Any]  # each agent's last move
    _joined: set[Any]  # the agents that have a reading in this episode

    @functools.cached_property
    def metadata(self) -> dict[str, Any]:
        """The env's metadata, marked as not parallelizable.

        A conversion to a parallel env would read each agent when it is not that agent's turn.
        """
        return {**self.env.metadata, "is_parallelizable": False}

    def observe(self, agent: Any) -> Any:
        """What an agent reads now. Only its turn advances its history.

        Off its turn, this is the reading that it would get if its turn came now. An agent that has
        left the game keeps its last reading.
        """
        suite, row = self._place(agent)
        if not suite.running:
            raise suite.reset_needed("observe()")
        env, problem = self.env, f"SensorObservation: agent {agent!r} has no reading"
        if agent not in env.agents or agent == env.agent_selection:
            if agent not in self._joined:
                raise ValueError(f"{problem} before its first turn: it has not been in env.agents")
            return suite.read(row)
        if (obs := env.observe(agent)) is None:
            raise ValueError(f"{problem} off its turn: the env gave it no observation")
        is_over = env.terminations[agent] or env.truncations[agent]
        given = self._turn(agent, obs, self._cumulative_rewards[agent], is_over, env.infos[agent])
        try:
            with left_unchanged(self._statistics):
                return preview(suite, given, row)
        except PathError as error:  # Some envs give values only to the agent whose turn it is.
            raise ValueError(f"{problem} off its turn: {error}") from error

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._reset_env(seed, options)
        self._actions, self._joined = {}, set()
        self._begin_turn()
        self._start(seed)

    def step(self, action: Any) -> None:
        if not self._suites[0].running:
            raise self._suites[0].reset_needed("step()")
        agent, taken = self.env.agent_selection, snapshot(action)
        self._step_env(action)
        try:
            self._actions[agent] = taken
            self._begin_turn()
            if action is not None:  # None is no move: it only removes a finished agent.
                self._advance_state()
        except BaseException:
            self._invalidate()
            raise
        self._show()

    def _begin_turn(self) -> None:
        """Advance the time of the agent whose turn has come."""
        env = self.env
        new, gone = self._changes_of_agents()
        if not env.agents:
            return
        if gone:
            self._step_teams(AgentStep({}, {}, {}, {}, gone=gone))
        agent = env.agent_selection
        self._read_newcomers([other for other in new if other != agent])
        self._check_agent(agent)
        obs, reward, terminated, truncated, info = env.last()
        self._step_teams(self._turn(agent, obs, reward, terminated or truncated, info))
        self._joined.add(agent)

    def _turn(self, agent: Any, obs: Any, reward: Any, is_last: bool, info: Any) -> AgentStep:
        actions = {agent: self._actions[agent]} if agent in self._actions else {}
        leaving = {agent} if is_last else ()
        return AgentStep({agent: obs}, actions, {agent: reward}, {agent: info}, leaving)

    def _read_newcomers(self, agents: list[Any]) -> None:
        """Read the agents that have just joined, so that they can be shown before their turns."""
        for agent in agents:
            self._check_agent(agent)
        obs = {agent: own for agent in agents if (own := self.env.observe(agent)) is not None}
        if obs:
            with contextlib.suppress(PathError):  # Some envs have values only for one agent.
                self._step_teams(AgentStep(obs, {}, {}, self.env.infos, provisional=True))
                self._joined.update(obs)
