"""Steps each kind of env in the same way: actions by row go in, and reports come out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from sensorgym._base.array_conversion import to_array
from sensorgym._base.arrays import Array
from sensorgym.mlagents.player.behaviors import Behavior, Role
from sensorgym.mlagents.wire.masks import MASK
from sensorgym.sources.vector_rows import info_rows
from sensorgym.wrappers import infos
from sensorgym.wrappers.chain import holder_of

TEAM_REWARD = "team_reward"
_EACH_STEP = (MASK, f"_{MASK}", TEAM_REWARD, f"_{TEAM_REWARD}")  # what each step needs of info
# Some rows of one behaviour, with their floats in the env's range and their choices.
Orders: TypeAlias = Sequence[tuple[list[int], Array, Array]]


class Report(NamedTuple):
    """What one row tells the trainer. A row that starts anew may give two in a step."""

    row: int
    observations: tuple[bytes, ...]
    sensed_mask: Any
    info: Mapping[str, Any]
    reward: Any = 0.0
    terminated: bool = False
    truncated: bool = False

    @property
    def done(self) -> bool:
        return self.terminated or self.truncated


class Driver(ABC):
    """Steps an env, and restarts the episodes that end.

    Args:
        env: The env.
        roles: Its rows.
        between: Called after an episode ends and, where the env lets it, before the next begins.

    Attributes:
        most_reports: How many reports a row may give in one step.
    """

    most_reports = 2

    def __init__(self, env: Any, roles: Sequence[Role], between: Callable[[], None]) -> None:
        self._env, self._roles, self._between = env, roles, between

    @abstractmethod
    def reset(self, seed: int | None = None) -> list[Report]:
        """Begin an episode in every row."""

    @abstractmethod
    def step(self, orders: Orders) -> list[Report]:
        """Take the actions of the rows whose last report was not done."""


def driver_of(env: Any, roles: Sequence[Role], between: Callable[[], None]) -> Driver:
    """The driver for this kind of env."""
    if isinstance(env, VectorEnv):
        return _Vector(env, roles, between)
    return (_Single if isinstance(env, gym.Env) else _Parallel)(env, roles, between)


def _seen(behavior: Behavior, obs: Any, info: Any) -> tuple[tuple[bytes, ...], Any, dict[str, Any]]:
    """One agent's observations and sensed mask, and a copy of its info, which an env may refill."""
    return behavior.encoder.encode(obs)[0], behavior.masks.reading(obs), dict(info)


class _Single(Driver):
    def reset(self, seed: int | None = None) -> list[Report]:
        return [Report(0, *_seen(self._roles[0].behavior, *self._env.reset(seed=seed)))]

    def step(self, orders: Orders) -> list[Report]:
        ((_, floats, choices),), behavior = orders, self._roles[0].behavior
        obs, reward, *ends, info = self._env.step(behavior.actions.join(floats[0], choices[0]))
        report = Report(0, *_seen(behavior, obs, info), reward, *map(bool, ends))
        if not report.done:
            return [report]
        self._between()
        return [report, *self.reset()]


class _Vector(Driver):
    def __init__(self, env: Any, roles: Sequence[Role], between: Callable[[], None]) -> None:
        super().__init__(env, roles, between)
        self._mode = AutoresetMode(holder_of(env, "autoreset_mode").autoreset_mode)
        self._behavior, self._rows = roles[0].behavior, len(roles)  # All rows are alike.
        if self._mode == AutoresetMode.NEXT_STEP:
            self.most_reports = 1

    def reset(self, seed: int | None = None) -> list[Report]:
        return self._reports(*self._env.reset(seed=seed))

    def step(self, orders: Orders) -> list[Report]:
        actions, env = self._behavior.actions, self._env
        # A row that resets in this step has no order, and the env ignores its action.
        floats = actions.from_unity(np.zeros((self._rows, actions.continuous)))
        choices = np.zeros((self._rows, len(actions.branches)), np.int64)
        for rows, own_floats, own_choices in orders:
            floats[rows], choices[rows] = own_floats, own_choices
        obs, rewards, terminated, truncated, info = env.step(actions.join(floats, choices))
        outcome = [to_array(rewards, "the rewards").tolist()]
        outcome += [to_array(it, "a flag").astype(bool).tolist() for it in (terminated, truncated)]
        if not any(outcome[1]) and not any(outcome[2]):
            if isinstance(info, Mapping):  # Splitting all of it into rows would be wasted.
                info = {key: info[key] for key in _EACH_STEP if key in info}
            return self._reports(obs, info, *outcome)
        reports, done = self._reports(obs, info, *outcome), np.logical_or(*outcome[1:])
        self._between()
        ended = np.flatnonzero(done).tolist()
        if self._mode == AutoresetMode.DISABLED:
            fresh = self._reports(*env.reset(options={"reset_mask": done}))
            reports += [fresh[row] for row in ended]
        elif self._mode == AutoresetMode.SAME_STEP:
            if (infos.final_rows(info, done) != done).any():
                raise ValueError("a SAME_STEP env must give info['final_obs'] for each row it ends")
            last = self._reports(
                *infos.final_step(info, done, env.single_observation_space), *outcome
            )
            for row in ended:
                first = reports[row]
                reports.append(Report(row, first.observations, first.sensed_mask, first.info))
                reports[row] = last[row]
        return reports

    def _reports(self, obs: Any, info: Any, *outcome: list[Any]) -> list[Report]:
        behavior, rows = self._behavior, info_rows(info, self._rows)
        observations = behavior.encoder.encode(obs, (self._rows,))
        masks = behavior.masks.reading(obs)
        columns = observations, [None] * self._rows if masks is None else masks, rows, *outcome
        return [Report(row, *own) for row, own in enumerate(zip(*columns, strict=True))]


class _Parallel(Driver):
    def __init__(self, env: Any, roles: Sequence[Role], between: Callable[[], None]) -> None:
        super().__init__(env, roles, between)
        self._live: dict[int, tuple[bytes, ...]] = {}  # each acting row's last observations

    def reset(self, seed: int | None = None) -> list[Report]:
        obs, info = self._env.reset(seed=seed)
        self._live = {}
        reports = self._reports(obs, {}, {}, {}, info)
        if not reports:
            raise ValueError("the env has no agent with an observation after its reset")
        return reports

    def step(self, orders: Orders) -> list[Report]:
        actions = {}
        for rows, floats, choices in orders:
            for i, row in enumerate(rows):
                role = self._roles[row]
                actions[role.agent] = role.behavior.actions.join(floats[i], choices[i])
        reports = self._reports(*self._env.step(actions))
        if self._live:
            return reports
        self._between()
        return reports + self.reset()

    def _reports(
        self, obs: Any, rewards: Any, terminated: Any, truncated: Any, info: Any
    ) -> list[Report]:
        reports, present, before, self._live = [], set(self._env.agents), self._live, {}
        for row, (agent, behavior, *_) in enumerate(self._roles):
            stopped = bool(truncated.get(agent))
            ended = bool(terminated.get(agent)) or not (stopped or agent in present)
            if row not in before and (ended or stopped or agent not in obs):
                continue
            if agent in obs:
                seen, mask, own = _seen(behavior, obs[agent], info.get(agent, {}))
            else:  # Some envs give no last observation to an agent that leaves.
                seen, mask, own = before[row], None, dict(info.get(agent, {}))
            reports.append(Report(row, seen, mask, own, rewards.get(agent, 0.0), ended, stopped))
            if not (ended or stopped):
                self._live[row] = seen
        return reports
