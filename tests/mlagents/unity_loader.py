"""Run by Unity's own Python: loads a .demo file, and saves what Unity's trainer would get."""

import sys

import numpy as np
from mlagents.trainers.buffer import BufferKey
from mlagents.trainers.demo_loader import demo_to_buffer
from mlagents.trainers.trajectory import ObsUtil

if __name__ == "__main__":
    behavior, buffer = demo_to_buffer(sys.argv[1], 1)
    names = [spec.name for spec in behavior.observation_specs]
    np.savez(
        sys.argv[2],
        names=names,
        goals=[spec.observation_type.value for spec in behavior.observation_specs],
        branches=behavior.action_spec.discrete_branches,
        actions=buffer[BufferKey.DISCRETE_ACTION],
        rewards=buffer[BufferKey.ENVIRONMENT_REWARDS],
        dones=buffer[BufferKey.DONE],
        **{name: buffer[ObsUtil.get_name_at(i)] for i, name in enumerate(names)},
    )
