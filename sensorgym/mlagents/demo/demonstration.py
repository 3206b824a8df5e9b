"""`Demonstration`, a recording that has been read into memory, and its `Episode`s."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym._base.arrays import Array
from sensorgym._base.text import printable
from sensorgym.sensors import ObservationSpec


@dataclass(frozen=True, eq=False, repr=False)
class Episode:
    """Steps for imitation learning: row t has an observation, the action taken, and its reward.

    Attributes:
        observations: An array for each sensor, with a row for each step.
        actions: The action taken from each observation.
        action_masks: Which options were allowed then.
        rewards: The reward of each action.
        group_rewards: The reward that the agent's group got for it.
        final_observation: For each sensor, the reading after the last action.
        terminated: Whether the episode reached its end.
        truncated: Whether it was cut short. If neither is true, this is only part of an episode.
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
        behavior: The agent's behavior name.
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
    # True for Unity's oldest recordings, which it converted. There a record holds the action taken
    # from it, and a done record shows the world after the reset, so it also begins an episode.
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
        episodes, first, offset = [], 0, int(not self._converted)
        for last in [*np.flatnonzero(self.dones).tolist(), len(self) - 1]:
            if last > first:
                done, cut_short = bool(self.dones[last]), bool(self.truncations[last])
                episode = Episode(
                    observations=[array[first:last] for array in self.observations],
                    actions=_slice_actions(self.actions, slice(first + offset, last + offset)),
                    action_masks=self.action_masks[first:last],
                    rewards=self.rewards[first + 1 : last + 1],
                    group_rewards=self.group_rewards[first + 1 : last + 1],
                    final_observation=[array[last] for array in self.observations],
                    terminated=done and not cut_short,
                    truncated=done and cut_short,
                )
                episodes.append(episode)
            first = last + offset
        return episodes


def _slice_actions(actions: Any, rows: slice) -> Any:
    if isinstance(actions, dict):
        return {key: array[rows] for key, array in actions.items()}
    return actions[rows]
