"""One interface for stepping single, vector and PettingZoo parallel envs. A row is an agent."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from sensorgym._base.array_conversion import to_array
from sensorgym._base.arrays import Array
from sensorgym.mlagents.player.behaviors import AgentSlot, Behavior
from sensorgym.mlagents.wire.masks import MASK
from sensorgym.sources.vector_rows import info_rows
from sensorgym.wrappers import infos
from sensorgym.wrappers.chain import owner_of_attribute

TEAM_REWARD = "team_reward"
_STEP_INFO_KEYS = (MASK, f"_{MASK}", TEAM_REWARD, f"_{TEAM_REWARD}")
# For each behavior and team: its rows, their continuous actions, and their discrete actions.
ActionBatches: TypeAlias = Sequence[tuple[list[int], Array, Array]]


class AgentReport(NamedTuple):
    """One row's result for the trainer. A row whose episode restarts may have two in one step."""

    row: int
    observations: tuple[bytes, ...]
    sensor_mask: Any
    info: Mapping[str, Any]
    reward: Any = 0.0
    terminated: bool = False
    truncated: bool = False

    @property
    def done(self) -> bool:
        return self.terminated or self.truncated


class EnvStepper(ABC):
    """Steps an env, and restarts the episodes that end.

    ``on_done`` is called after an episode and, if the env allows it, before the next one.
    """

    max_reports = 2  # for one row in one step

    def __init__(self, env: Any, slots: Sequence[AgentSlot], on_done: Callable[[], None]) -> None:
        self._env, self._slots, self._on_done = env, slots, on_done

    @abstractmethod
    def reset(self, seed: int | None = None) -> list[AgentReport]:
        """Begin an episode in every row."""

    @abstractmethod
    def step(self, batches: ActionBatches) -> list[AgentReport]:
        """Take the actions of the rows whose last report was not done."""


def stepper_class(env: Any) -> type[EnvStepper]:
    if isinstance(env, VectorEnv):
        return _VectorStepper
    return _SingleStepper if isinstance(env, gym.Env) else _ParallelStepper


def _encode(behavior: Behavior, obs: Any, info: Any) -> tuple[tuple[bytes, ...], Any, Any]:
    """One agent's messages, its mask sensor's reading, and a copy of its info (envs reuse it)."""
    return behavior.encoder.encode(obs)[0], behavior.masks.sensor_reading(obs), dict(info)


class _SingleStepper(EnvStepper):
    def reset(self, seed: int | None = None) -> list[AgentReport]:
        return [AgentReport(0, *_encode(self._slots[0].behavior, *self._env.reset(seed=seed)))]

    def step(self, batches: ActionBatches) -> list[AgentReport]:
        ((_, floats, choices),), behavior = batches, self._slots[0].behavior
        obs, reward, *flags, info = self._env.step(behavior.actions.join(floats[0], choices[0]))
        report = AgentReport(0, *_encode(behavior, obs, info), reward, *map(bool, flags))
        if not report.done:
            return [report]
        self._on_done()
        return [report, *self.reset()]


class _VectorStepper(EnvStepper):
    def __init__(self, env: Any, slots: Sequence[AgentSlot], on_done: Callable[[], None]) -> None:
        super().__init__(env, slots, on_done)
        self._mode = AutoresetMode(owner_of_attribute(env, "autoreset_mode").autoreset_mode)
        self._behavior, self._rows = slots[0].behavior, len(slots)  # All rows are alike.
        if self._mode == AutoresetMode.NEXT_STEP:
            self.max_reports = 1

    def reset(self, seed: int | None = None) -> list[AgentReport]:
        return self._reports(*self._env.reset(seed=seed))

    def step(self, batches: ActionBatches) -> list[AgentReport]:
        actions, env = self._behavior.actions, self._env
        # A row that resets in this step gets a default action, which the env ignores.
        floats = actions.from_unity(np.zeros((self._rows, actions.continuous)))
        choices = np.zeros((self._rows, len(actions.branches)), np.int64)
        for rows, row_floats, row_choices in batches:
            floats[rows], choices[rows] = row_floats, row_choices
        obs, rewards, terminated, truncated, info = env.step(actions.join(floats, choices))
        outcome = [to_array(rewards, "the rewards").tolist()]
        outcome += [to_array(it, "a flag").astype(bool).tolist() for it in (terminated, truncated)]
        if not any(outcome[1]) and not any(outcome[2]):
            if isinstance(info, Mapping):  # Split only the needed keys into rows, for speed.
                info = {key: info[key] for key in _STEP_INFO_KEYS if key in info}
            return self._reports(obs, info, *outcome)
        reports, done = self._reports(obs, info, *outcome), np.logical_or(*outcome[1:])
        self._on_done()
        ended = np.flatnonzero(done).tolist()
        if self._mode == AutoresetMode.DISABLED:
            after_reset = self._reports(*env.reset(options={"reset_mask": done}))
            reports += [after_reset[row] for row in ended]
        elif self._mode == AutoresetMode.SAME_STEP:
            if (infos.final_rows(info, done) != done).any():
                raise ValueError("a SAME_STEP env must give info['final_obs'] for each row it ends")
            last = self._reports(
                *infos.final_step(info, done, env.single_observation_space), *outcome
            )
            for row in ended:
                first = reports[row]
                reports.append(AgentReport(row, first.observations, first.sensor_mask, first.info))
                reports[row] = last[row]
        return reports

    def _reports(self, obs: Any, info: Any, *outcome: list[Any]) -> list[AgentReport]:
        behavior, rows = self._behavior, info_rows(info, self._rows)
        observations = behavior.encoder.encode(obs, (self._rows,))
        masks = behavior.masks.sensor_reading(obs)
        columns = observations, [None] * self._rows if masks is None else masks, rows, *outcome
        return [AgentReport(row, *fields) for row, fields in enumerate(zip(*columns, strict=True))]


class _ParallelStepper(EnvStepper):
    _last_observations: dict[int, tuple[bytes, ...]]  # of the rows that are in an episode

    def reset(self, seed: int | None = None) -> list[AgentReport]:
        obs, info = self._env.reset(seed=seed)
        self._last_observations = {}
        reports = self._reports(obs, {}, {}, {}, info)
        if not reports:
            raise ValueError("the env has no agent with an observation after its reset")
        return reports

    def step(self, batches: ActionBatches) -> list[AgentReport]:
        actions = {}
        for rows, floats, choices in batches:
            for i, row in enumerate(rows):
                slot = self._slots[row]
                actions[slot.agent] = slot.behavior.actions.join(floats[i], choices[i])
        reports = self._reports(*self._env.step(actions))
        if self._last_observations:
            return reports
        self._on_done()
        return reports + self.reset()

    def _reports(
        self, obs: Any, rewards: Any, terminated: Any, truncated: Any, info: Any
    ) -> list[AgentReport]:
        reports, present = [], set(self._env.agents)
        before, self._last_observations = self._last_observations, {}
        for row, (agent, behavior, *_) in enumerate(self._slots):
            is_truncated = bool(truncated.get(agent))
            is_terminated = bool(terminated.get(agent)) or not (is_truncated or agent in present)
            if row not in before and (is_terminated or is_truncated or agent not in obs):
                continue
            if agent in obs:
                encoded, mask, agent_info = _encode(behavior, obs[agent], info.get(agent, {}))
            else:  # Some envs give no last observation to an agent that leaves.
                encoded, mask, agent_info = before[row], None, dict(info.get(agent, {}))
            outcome = rewards.get(agent, 0.0), is_terminated, is_truncated
            reports.append(AgentReport(row, encoded, mask, agent_info, *outcome))
            if not (is_terminated or is_truncated):
                self._last_observations[row] = encoded
        return reports
