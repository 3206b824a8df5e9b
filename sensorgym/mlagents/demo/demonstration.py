"""A recording in memory, and its episodes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym._base.arrays import Array
from sensorgym._base.text import printable
from sensorgym.sensors import ObservationSpec


@dataclass(frozen=True, eq=False, repr=False)
class Episode:
    """Steps for imitation learning: row t is an observation and what was done and earned from it.

    Attributes:
        observations: An array for each sensor, with a row for each step.
        actions: The action taken from each observation.
        action_masks: Which options were allowed then.
        rewards: The reward of each action.
        group_rewards: The reward that the agent's group got for it.
        final_observation: For each sensor, the reading after the last action.
        terminated: Whether the episode reached its end.
        truncated: Whether it was stopped. If neither is true, the recording or the piece ends.
    """

    observations: list[Array]
    actions: Any
    action_masks: Array
    rewards: Array
    group_rewards: Array
    final_observation: list[Array]
    terminated: bool
    truncated: bool

    def __len__(self) -> int:
        return len(self.rewards)

    def __repr__(self) -> str:
        end = "terminated" if self.terminated else "truncated" if self.truncated else "unfinished"
        return f"<Episode of {len(self)} steps, reward {self.rewards.sum():g}, {end}>"


@dataclass(frozen=True, eq=False, repr=False)
class Demonstration:
    """Records in the order of time: each holds an observation and the action that led to it.

    For the action taken *from* each observation, use `episodes`.

    Attributes:
        name: The recording's name.
        behavior: The agent's behaviour name.
        specs: Each sensor's spec, in the file's order, under a name that is unique.
        action_space: A Box, Discrete or MultiDiscrete; for mixed actions, a Dict of
            ``continuous`` and ``discrete``. The Box is −1..1, unless the file holds its bounds.
        observations: An array for each sensor, with a row for each record. Images are height ×
            width × channels, and uint8 where they were PNG.
        actions: An array with a row for each record; for mixed actions, a dict of two. Continuous
            ones are as the env took them.
        action_masks: For each record, the options of all branches: True where allowed.
        rewards: The reward since the record before.
        group_rewards: The same for the agent's group.
        dones: Whether a record is the last of an episode.
        truncations: Whether that episode was stopped, as by a step limit.
        damage: With ``partial=True``, why the file was not read to its end; otherwise None.
    """

    name: str
    behavior: str
    specs: dict[str, ObservationSpec]
    action_space: spaces.Space[Any]
    observations: list[Array]
    actions: Any
    action_masks: Array
    rewards: Array
    group_rewards: Array
    dones: Array
    truncations: Array
    damage: str | None = None
    # Unity converted its oldest recordings so that a record holds the action taken from it.
    # Their done record shows the world after the reset, and so also begins the next episode.
    _converted: bool = field(default=False, kw_only=True)

    def __len__(self) -> int:
        return len(self.rewards)

    def __repr__(self) -> str:
        sensors = printable(", ".join(self.specs))
        return f"<Demonstration {self.name!r} of {len(self)} records: {sensors}>"

    def episodes(self) -> list[Episode]:
        """Each episode that has a step, with observations paired with the action taken from them.

        The first and the last may be parts of episodes. The arrays are views of this object's.
        """
        episodes, first, lag = [], 0, int(not self._converted)
        for last in [*np.flatnonzero(self.dones).tolist(), len(self) - 1]:
            if last > first:
                done, stopped = bool(self.dones[last]), bool(self.truncations[last])
                episode = Episode(
                    observations=[array[first:last] for array in self.observations],
                    actions=_rows(self.actions, slice(first + lag, last + lag)),
                    action_masks=self.action_masks[first:last],
                    rewards=self.rewards[first + 1 : last + 1],
                    group_rewards=self.group_rewards[first + 1 : last + 1],
                    final_observation=[array[last] for array in self.observations],
                    terminated=done and not stopped,
                    truncated=done and stopped,
                )
                episodes.append(episode)
            first = last + lag
        return episodes


def _rows(actions: Any, rows: slice) -> Any:
    if isinstance(actions, dict):
        return {key: array[rows] for key, array in actions.items()}
    return actions[rows]
