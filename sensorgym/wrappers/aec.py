"""`SensorObservation` for PettingZoo's turn-based API."""

import functools
from typing import TYPE_CHECKING, Any

from sensorgym._base.extras import require
from sensorgym._rows.agents import Moment
from sensorgym._rows.feed import snapshot
from sensorgym.sources import PathError
from sensorgym.wrappers.crew import Crew

__all__ = ["SensorObservation"]

pettingzoo = require("pettingzoo", "pettingzoo")
if TYPE_CHECKING:
    BaseWrapper = object
else:
    from pettingzoo.utils import BaseWrapper


class SensorObservation(Crew, BaseWrapper):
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
    _listed: list[Any]  # env.agents, as it was after the last step
    _unread: dict[Any, str]  # for each agent that has no reading, the reason

    @functools.cached_property
    def metadata(self) -> dict[str, Any]:
        """The env's metadata, marked as not parallelizable.

        A conversion to a parallel env would read each agent when it is not that agent's turn.
        """
        return {**self.env.metadata, "is_parallelizable": False}

    def observe(self, agent: Any) -> Any:
        """An agent's reading at its latest turn, or before its first turn the one at reset."""
        suite, row = self._place(agent)
        if not suite.running:
            raise suite.reset_needed("observe()")
        if agent in self._unread:
            raise ValueError(
                f"SensorObservation: agent {agent!r} has no reading before its first turn: "
                f"{self._unread[agent]}"
            )
        return suite.read(row)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._reset_env(seed, options)
        self._actions, self._listed = {}, []
        self._unread = dict.fromkeys(self.possible_agents, "it has not been in env.agents")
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
            self._fail()
            raise
        self._show()

    def _begin_turn(self) -> None:
        """Advance the time of the agent whose turn has come."""
        env = self.env
        if not (agents := list(env.agents)):
            return
        agent = env.agent_selection
        if agents != self._listed:
            known, self._listed = set(self._listed), agents
            self._greet([other for other in agents if other not in known and other != agent])
        self._check_agent(agent)
        obs, reward, terminated, truncated, info = env.last()
        actions = {agent: self._actions[agent]} if agent in self._actions else {}
        leaving = {agent} if terminated or truncated else ()
        self._follow(Moment({agent: obs}, actions, {agent: reward}, {agent: info}, leaving))
        self._unread.pop(agent, None)

    def _greet(self, agents: list[Any]) -> None:
        """Read the agents that have just joined, so that `observe` works before their turns."""
        obs = {}
        for agent in agents:
            self._check_agent(agent)
            self._unread[agent] = "the env gave it no observation"
            if (own := self.env.observe(agent)) is not None:
                obs[agent] = own
        if not obs:
            return
        try:
            self._follow(Moment(obs, {}, {}, self.env.infos, provisional=True))
        except PathError as error:  # Some envs give values only to the agent whose turn it is.
            self._unread |= dict.fromkeys(obs, str(error))
        else:
            for agent in obs:
                del self._unread[agent]
