"""A PettingZoo env in play, parallel or turn-based."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_array
from sensorgym._base.arrays import Array
from sensorgym._base.layers import find_layer
from sensorgym.core.suite import Suite
from sensorgym.inspector.base_session import BaseSession, Policy, checked_action
from sensorgym.inspector.session import Session
from sensorgym.inspector.wrapping import is_team, team_with_sensors
from sensorgym.sensors import Sensor
from sensorgym.sources.agent_inputs import AgentStep
from sensorgym.sources.paths import PathError
from sensorgym.wrappers.pettingzoo_base import PettingZooBase, agent_steps_of, place_of
from sensorgym.wrappers.teams import agents_of, step_teams, with_other_sensors

_MASK = "action_mask"  # PettingZoo's key for it, in an observation or an info


def open_session(env: Any, policy: Policy, seed: int | None) -> BaseSession:
    """The session for an env of either kind."""
    return (TeamSession if is_team(env) else Session)(env, policy, seed)


class TeamSession(BaseSession):
    """Plays every agent. Under the keyboard, the others keep the player that they had.

    In a turn-based env, a step is one turn. Each of `players` takes the agent.
    """

    def __init__(self, env: Any, policy: Policy, seed: int | None) -> None:
        self.env = team_with_sensors(env)
        wrapper = find_layer(self.env, PettingZooBase)
        assert wrapper is not None
        super().__init__(seed)
        self._wrapper, self._is_wrapped = wrapper, self.env is env
        self.agents = list(wrapper.possible_agents)
        self._shown = {suite: suite for suite, _ in (place_of(wrapper, it) for it in self.agents)}
        self._for_expert = dict(self._shown)
        self._obs: dict[Any, Any] = {}  # as the outermost wrapper gave them
        self._inner_obs: dict[Any, Any] = {}
        self._infos: dict[Any, Any] = {}
        self._samplers = {it: copy.deepcopy(env.action_space(it)) for it in self.agents}
        seeds = np.random.SeedSequence(self._seed).generate_state(len(self.agents)).tolist()
        for sampler, own in zip(self._samplers.values(), seeds, strict=True):
            sampler.seed(own)
        self.choose(self.agents[0])
        self._in_turns = agents_of(self.own).in_turns
        self.players = {"random": self._random_action}
        if self._expert() and all(map(self._has_own_actions, self.agents)):
            for suite in self._shown:
                if not self.fits_expert(suite):
                    self._for_expert[suite] = with_other_sensors(suite, None, None)
            self.players["expert"] = self._expert_action
        if callable(policy) or isinstance(policy, Mapping):
            self._policies = self._by_agent(policy)
            self.players["policy"] = self._policy_action
        self._take_policy(policy)
        self._others_player = list(self.players)[-1]

    @property
    def name(self) -> str:
        return str(self.env.metadata.get("name") or type(self.env.unwrapped).__name__)

    @property
    def action_space(self) -> Any:
        return self.env.action_space(self.agent)

    def note(self) -> str:
        env = self.env
        if self.agent not in env.agents:
            return "not in play"
        return f"turn of {env.agent_selection}" if self._in_turns else ""

    def choose(self, agent: Any) -> None:
        self.own, self.row = place_of(self._wrapper, agent)
        self.agent, self.suite = agent, self._shown[self.own]

    def reset(self) -> None:
        seed, self._seed = self._seed, None
        result = self.env.reset(seed=seed)
        self._obs, self._inner_obs = {} if self._in_turns else result[0], {}
        for suite in self._others():
            agents_of(suite).restart(seed)
        self._catch_up()
        self._count_reset()

    def step(self, action: Any) -> None:
        self._step({self.agent: action})

    def advance(self) -> None:
        if self.done:
            self.reset()
        else:
            self._step({})

    def can_act(self) -> bool:
        return self.agent in self._acting()

    def allows(self, action: Any) -> bool:
        mask = self._mask(self.agent)
        return mask is None or bool(mask[action - self.action_space.start])

    def edit(self, sensors: Sequence[Sensor]) -> None:
        suite = self.own
        if tuple(sensors) != suite.sensors:
            suite = with_other_sensors(suite, list(sensors), suite.worlds.given)
            self._inherit(suite)
            last = agent_steps_of(self._wrapper)[-1:]
            now = {agent for given in last for agent in given.obs}
            waiting = (it for it in self.env.agents if it in self._inner_obs and it not in now)
            obs = {agent: self._inner_obs[agent] for agent in waiting}
            for given in (AgentStep(obs, {}, {}, self._infos, provisional=True), *last):
                _replay([suite], given)
        self.suite = self._shown[self.own] = suite

    def keys(self) -> Mapping[Any, Any]:
        given = self._own_keys()
        if given is None:
            given = getattr(self.env, "get_keys_to_action", dict)()
        fits = all(action in self.action_space for action in given.values())
        return given if fits and self._has_own_actions(self.agent) else {}

    def picture(self) -> Array | None:
        return self._picture(list(self._shown.values()))

    def close_up(self) -> Array | None:
        suite = self.suite
        marks, suite.has_reading = suite.has_reading, np.zeros_like(suite.has_reading)
        suite.has_reading[self.row] = marks[self.row] or (
            self.agent in self.env.agents and self._in_turns and self.agent in self._inner_obs
        )
        try:
            return self._picture([suite])
        finally:
            suite.has_reading = marks

    def _step(self, given: Mapping[Any, Any]) -> None:
        """Take one step. The player chooses the actions that are not given."""
        env = self.env
        if self.player in self.players:
            self._others_player = self.player
        act = self.players[self._others_player]
        actions = {it: given[it] if it in given else act(it) for it in self._acting()}
        if self._in_turns:
            env.step(actions.get(env.agent_selection))
            rewards = env.rewards
        else:
            self._obs, rewards, *_ = env.step(actions)
        self._catch_up()
        self._count_step(rewards, not env.agents)

    def _acting(self) -> Sequence[Any]:
        """The agents that act in the next step."""
        env = self.env
        if not (self._in_turns and env.agents):
            return list(env.agents)
        agent = env.agent_selection
        return [] if env.terminations[agent] or env.truncations[agent] else [agent]

    def _others(self) -> list[Suite]:
        """The suites that run beside the env's own."""
        pairs = (*self._shown.items(), *self._for_expert.items())
        return [suite for own, suite in pairs if suite is not own]

    def _catch_up(self) -> None:
        others = self._others()
        for given in agent_steps_of(self._wrapper):
            self._inner_obs.update(given.obs)
            self._infos.update(given.infos)
            _replay(others, given)

    def _has_own_actions(self, agent: Any) -> bool:
        """Whether no wrapper has replaced the actions that the expert and the keys give."""
        return bool(self.env.action_space(agent) == self.env.unwrapped.action_space(agent))

    def _mask(self, agent: Any) -> Array | None:
        """Which of an agent's Discrete actions the env allows now, if it says."""
        space = self.env.action_space(agent)
        for holder in (self._inner_obs.get(agent), self._infos.get(agent)):
            if isinstance(space, spaces.Discrete) and isinstance(holder, Mapping):
                mask = to_array(holder.get(_MASK, ()), _MASK)
                if mask.shape == (space.n,):
                    return np.array(mask != 0, np.int8)
        return None

    def _random_action(self, agent: Any) -> Any:
        mask, sampler = self._mask(agent), self._samplers[agent]
        return sampler.sample() if mask is None else sampler.sample(mask)

    def _expert_action(self, agent: Any) -> Any:
        own, row = place_of(self._wrapper, agent)
        return self._expert()(self._altered(agent, self._for_expert[own].read(row)))

    def _policy_action(self, agent: Any) -> Any:
        policy = self._policies[agent]
        if isinstance(policy, str):
            return self.players[policy](agent)
        if not self._is_wrapped:  # It is a policy for the env as it came.
            obs = self._inner_obs[agent]
        else:
            obs = self.env.observe(agent) if self._in_turns else self._obs[agent]
        return checked_action(self.env.action_space(agent), policy(self._altered(agent, obs)))

    def _altered(self, agent: Any, obs: Any) -> Any:
        return self.alter(obs) if agent == self.agent else obs

    def _by_agent(self, policy: Any) -> Mapping[Any, Any]:
        if not isinstance(policy, Mapping):
            return dict.fromkeys(self.agents, policy)
        if set(policy) != set(self.agents):
            raise ValueError(
                f"policy must have an entry for each of the agents {checks.show(self.agents)}, "
                f"found {checks.show(list(policy))}"
            )
        for own in policy.values():
            if not callable(own):
                self._check_name(own)
        return policy


def _replay(suites: Sequence[Suite], given: AgentStep) -> None:
    try:
        step_teams(suites, given)
    except PathError:
        if not given.provisional:  # Some envs give values only to the agent on turn.
            raise
