"""A configuration of the trainer that fits an env."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from sensorgym.mlagents.player.behaviors import Behavior, Role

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


def trainer_config(roles: Sequence[Role], encoder: str) -> str:
    """The YAML of a short run: MA-POCA where agents have team-mates, self-play between teams."""
    members = Counter(role.group for role in roles if role.group)
    rivals = len({role.team for role in roles}) > 1
    text = "# A short first run. For a harder task, raise max_steps, gamma and hidden_units.\n"
    text += "behaviors:\n"
    for behavior in dict.fromkeys(role.behavior for role in roles):
        has_mates = any(members[role.group] > 1 for role in roles if role.behavior is behavior)
        text += _BEHAVIOR.format(
            name=_quoted(behavior.name),
            trainer="poca" if has_mates else "ppo",
            normalize=str(_is_unscaled(behavior)).lower(),
            encoder=encoder,
        )
        text += _SELF_PLAY if rivals else ""
    return text


def _is_unscaled(behavior: Behavior) -> bool:
    """Whether a vector may hold values far from −1..1. The trainer normalises only vectors."""
    vectors = [spec for spec in behavior.specs.values() if len(spec.shape) == 1]
    return any(np.abs(np.array([spec.low, spec.high], float)).max() > 3 for spec in vectors)


def _quoted(name: str) -> str:
    """A behaviour's name as a YAML string, in ASCII: the trainer reads the locale's encoding."""
    return '"{}"'.format("".join(c if c.isascii() else f"\\U{ord(c):08x}" for c in name))
