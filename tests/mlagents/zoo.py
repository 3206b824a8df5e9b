"""An env with four kinds of agent, which between them have every kind of input and action."""

import numpy as np
import pytest
from gymnasium import spaces

from sensorgym.sensors import BufferSensor, ImageSensor, VectorSensor

ParallelEnv = pytest.importorskip("pettingzoo").ParallelEnv
from sensorgym.wrappers.parallel import SensorObservation  # noqa: E402

ACTIONS = {
    "sac": spaces.Box(np.float32([0, -2]), np.float32([10, 2])),
    "memory": spaces.Dict(move=spaces.Box(-1, 1, (2,)), pick=spaces.MultiDiscrete([3, 2])),
    "pictures": spaces.Dict(move=spaces.Box(-1, 1, (1,)), pick=spaces.Discrete(4)),
    "entities": spaces.Discrete(2),
}
MODELS = ["sac", "memory", "pictures"]  # A model with attention is too large to keep.
SEEN = spaces.Dict(
    state=spaces.Box(-40, 40, (3,)),
    camera=spaces.Box(0, 255, (20, 22, 3), np.uint8),
    things=spaces.Box(-1, 1, (2, 2)),
)
SENSORS = {
    "sac": [VectorSensor("obs.state")],
    "memory": [VectorSensor("obs.state")],
    "pictures": [
        VectorSensor("obs.state", name="Goal", goal=True),
        ImageSensor("obs.camera", name="camera"),
    ],
    "entities": [VectorSensor("obs.state"), BufferSensor("obs.things", 3, 2, name="Things")],
}


class Zoo(ParallelEnv):
    """Episodes of five steps, whose observations follow from the count of all steps alone."""

    metadata = {"name": "zoo"}
    possible_agents = tuple(ACTIONS)
    render_mode = None

    def __init__(self):
        self.taken, self.time = [], 0

    def observation_space(self, agent):
        return SEEN

    def action_space(self, agent):
        return ACTIONS[agent]

    def reset(self, seed=None, options=None):
        self.agents, self.age = list(ACTIONS), 0
        return self.observe()

    def step(self, actions):
        self.taken.append(actions)
        self.time, self.age = self.time + 1, self.age + 1
        over = dict.fromkeys(ACTIONS, self.age == 5)
        self.agents = [] if self.age == 5 else self.agents
        obs, infos = self.observe()
        return obs, dict.fromkeys(ACTIONS, 0.5), over, dict.fromkeys(ACTIONS, False), infos

    def observe(self):
        t = self.time + 3 * self.age
        obs = {
            "state": np.float32([t * 17 % 81, t * 29 % 81, t * 5 % 81]) - 40,
            "camera": np.fromfunction(
                lambda y, x, c: (9 * y + 3 * x + 80 * c + 31 * t) % 256, (20, 22, 3)
            ).astype(np.uint8),
            "things": np.float32([[t % 3, t % 5], [t % 4, 1]]) / 4,
        }
        infos = {agent: {"age": self.age} for agent in ACTIONS}
        infos["memory"]["action_mask"] = (np.arange(3) != t % 3, np.ones(2, bool))
        return dict.fromkeys(ACTIONS, obs), infos


def zoo():
    return SensorObservation(Zoo(), SENSORS)


OPTIONS = {"behavior": {agent: agent for agent in ACTIONS}, "stats": ["age"]}
