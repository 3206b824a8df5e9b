"""Writes a YAML configuration for ``mlagents-learn`` that suits an env."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from sensorgym.mlagents.player.behaviors import AgentSlot, Behavior

_BEHAVIOR = """\
  {name}:
    trainer_type: {trainer}
    max_steps: 200000
    summary_freq: 10000
    time_horizon: 32
    hyperparameters:
      batch_size: 256
      buffer_size: 2048
      learning_rate: 0.001
    network_settings:
      hidden_units: 64
      num_layers: 2
      normalize: {normalize}
      vis_encode_type: {encoder}
    reward_signals:
      extrinsic:
        gamma: 0.95
"""
_SELF_PLAY = """\
    self_play:
      save_steps: 5000
      swap_steps: 2000
      team_change: 25000
      window: 10
"""


def trainer_config(slots: Sequence[AgentSlot], encoder: str) -> str:
    """The YAML of a short run: MA-POCA where agents have team-mates, self-play between teams."""
    sizes = Counter(slot.group for slot in slots if slot.group)
    has_opponents = len({slot.team for slot in slots}) > 1
    text = "# A short first run. For a harder task, raise max_steps, gamma and hidden_units.\n"
    text += "behaviors:\n"
    for behavior in dict.fromkeys(slot.behavior for slot in slots):
        in_group = any(sizes[slot.group] > 1 for slot in slots if slot.behavior is behavior)
        text += _BEHAVIOR.format(
            name=_quoted(behavior.name),
            trainer="poca" if in_group else "ppo",
            normalize=str(_needs_normalizing(behavior)).lower(),
            encoder=encoder,
        )
        text += _SELF_PLAY if has_opponents else ""
    return text


def _needs_normalizing(behavior: Behavior) -> bool:
    """Whether a vector may hold values far from −1..1. The trainer normalises only vectors."""
    vectors = [spec for spec in behavior.specs.values() if len(spec.shape) == 1]
    return any(np.abs(np.array([spec.low, spec.high], float)).max() > 3 for spec in vectors)


def _quoted(name: str) -> str:
    """A behavior's name as a YAML string, in ASCII: the trainer reads the locale's encoding."""
    return '"{}"'.format("".join(c if c.isascii() else f"\\U{ord(c):08x}" for c in name))
