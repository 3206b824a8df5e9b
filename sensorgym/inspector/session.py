"""A single env in play, with the sensors that are shown of it. Nothing here needs a window."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym

from sensorgym.core.suite import Suite
from sensorgym.inspector.base_session import BaseSession, Policy, checked_action
from sensorgym.inspector.wrapping import with_sensors
from sensorgym.sensors import Sensor
from sensorgym.sources.step_inputs import StepInputs
from sensorgym.wrappers.chain import find_suites


class Session(BaseSession):
    """Plays a Gymnasium env."""

    def __init__(self, env: gym.Env[Any, Any], policy: Policy, seed: int | None) -> None:
        self.env = with_sensors(env)
        own = find_suites(self.env)[0]
        super().__init__(seed)
        self.own = self.suite = self._expert_suite = own
        actions = copy.deepcopy(env.action_space)
        actions.seed(self._seed)
        self.players = {}
        self.players["random"] = actions.sample
        if (expert := self._expert()) and self._has_own_actions():
            if not self.fits_expert(own):
                self._expert_suite = Suite(StepInputs(own.inputs.env), None)
            self.players["expert"] = lambda: expert(self.alter(self._expert_suite.current()))
        if callable(policy):
            # A policy for an env that came without sensors takes that env's own observation.
            wrapped = self.env is env
            self.players["policy"] = lambda: checked_action(
                env.action_space,
                policy(self.alter(self._obs if wrapped else own.inputs.steps[0].obs)),
            )
        self._take_policy(policy)
        self._obs: Any = None

    @property
    def name(self) -> str:
        spec = self.env.unwrapped.spec
        return str(spec.id) if spec else type(self.env.unwrapped).__name__

    @property
    def action_space(self) -> Any:
        return self.env.action_space

    def reset(self) -> None:
        seed, self._seed = self._seed, None
        self._obs, _ = self.env.reset(seed=seed)
        step = self.own.inputs.steps[0]
        for suite in self._others():
            suite.reset(step.obs, step.info, seed)
        self._count_reset()

    def step(self, action: Any) -> None:
        self._obs, reward, terminated, truncated, _ = self.env.step(action)
        step = self.own.inputs.steps[0]
        for suite in self._others():
            suite.step(step.obs, step.action, step.reward, step.info, terminated or truncated)
        self._count_step({None: reward}, bool(terminated or truncated))

    def advance(self) -> None:
        if self.done:
            self.reset()
        else:
            self.step(self.players[self.player]())

    def edit(self, sensors: Sequence[Sensor]) -> None:
        suite = own = self.own
        if tuple(sensors) != own.sensors:
            suite = Suite(StepInputs(own.inputs.env), list(sensors), scene=own.worlds.given)
            self._inherit(suite)
            suite.reset(own.inputs.steps[0].obs, own.inputs.steps[0].info)
        self.suite = suite

    def keys(self) -> Mapping[Any, Any]:
        given = self._own_keys()
        if given is None and self.env.has_wrapper_attr("get_keys_to_action"):
            given = self.env.get_wrapper_attr("get_keys_to_action")()
        return given if given and self._has_own_actions() else {}

    def _has_own_actions(self) -> bool:
        """Whether no wrapper has replaced the actions that the expert and the keys give."""
        return bool(self.env.action_space == self.env.unwrapped.action_space)

    def _others(self) -> list[Suite]:
        return [suite for suite in (self.suite, self._expert_suite) if suite is not self.own]
