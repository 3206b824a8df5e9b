"""An env needs no observation space, nor an observation, when no sensor reads that."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import AECEnv, ParallelEnv

from sensorgym.inspector import audit
from sensorgym.sensors import VectorSensor
from sensorgym.wrappers import SensorObservation, aec, parallel, vector
from tests.support import DISABLED, NEXT, SAME

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*(infinity|unwrapped|render modes)")
SENSORS = [VectorSensor(["env.count"]), VectorSensor(lambda step: step.reward, size=1, name="r")]
TWO = gym.spaces.Discrete(2)


class Game(gym.Env):
    action_space = TWO

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return None, {}

    def step(self, action):
        self.count += 1
        return None, 1.0, self.count == 2, False, {}


class Games(gym.vector.VectorEnv):
    num_envs, single_action_space = 2, TWO
    action_space = gym.spaces.MultiDiscrete([2, 2])

    def __init__(self, mode):
        self.metadata, self.count = {"autoreset_mode": mode}, np.zeros(2)

    def reset(self, *, seed=None, options=None):
        self.count[(options or {}).get("reset_mask", slice(None))] = 0
        return None, {}

    def step(self, actions):
        self.count = np.where(self.count == 2, 0, self.count + 1)
        return None, np.ones(2), self.count == (2, 3), np.zeros(2, bool), {}


class Team:
    metadata, possible_agents, render_mode = {}, ["a", "b"], None

    def action_space(self, agent):
        return TWO


class AtOnce(Team, ParallelEnv):
    def reset(self, seed=None, options=None):
        self.agents, self.count = ["a", "b"], 0
        return dict.fromkeys("ab"), {"a": {}, "b": {}}

    def step(self, actions):
        self.count += 1
        return tuple(dict.fromkeys("ab", it) for it in (None, 1.0, False, False, {}))


class InTurns(Team, AECEnv):
    def reset(self, seed=None, options=None):
        self.agents, self.count, self.agent_selection = ["a", "b"], 0, "a"
        self.terminations = self.truncations = dict.fromkeys("ab", False)
        self.rewards, self._cumulative_rewards = dict.fromkeys("ab", 0), dict.fromkeys("ab", 0)
        self.infos = {"a": {}, "b": {}}

    def observe(self, agent):
        return None

    def step(self, action):
        self.count += 1
        self.agent_selection = "ab"[self.count % 2]


def test_a_single_env():
    env = SensorObservation(Game(), SENSORS)
    check_env(env)
    env.reset()
    assert env.step(0)[0]["vector"] == 1
    assert "vector" in str(audit(env))


def test_a_registered_env_and_its_copies(monkeypatch):
    spec = gym.envs.registration.EnvSpec("Bare-v0", Game, disable_env_checker=True)
    monkeypatch.setitem(gym.registry, "Bare-v0", spec)
    envs = gym.make_vec(SensorObservation(gym.make("Bare-v0"), SENSORS[:1]).spec, 2)
    envs.reset()
    assert envs.step([0, 0])[0]["vector"].tolist() == [[1], [1]]


@pytest.mark.parametrize(("own", "ours"), [(NEXT, NEXT), (DISABLED, SAME)])
def test_a_native_vector_env(own, ours):
    env = vector.SensorObservation(Games(own), SENSORS, autoreset_mode=ours)
    env.reset()
    counts = [env.step([0, 0])[0]["vector"][0, 0] for _ in range(3)]
    assert counts == ([1, 2, 0] if ours == NEXT else [1, 0, 1])


def test_a_native_vector_env_for_sb3():
    pytest.importorskip("stable_baselines3")
    from sensorgym.wrappers.sb3 import SB3VecEnv

    env = SB3VecEnv(vector.SensorObservation(Games(DISABLED), SENSORS, autoreset_mode=SAME))
    env.reset()
    env.step(np.zeros(2, int))
    obs, _, _, infos = env.step(np.zeros(2, int))
    assert (obs["vector"][0], infos[0]["terminal_observation"]["vector"]) == (0, 2)


def test_a_parallel_env():
    env = parallel.SensorObservation(AtOnce(), SENSORS)
    env.reset()
    obs = env.step({"a": 0, "b": 0})[0]
    assert obs["b"]["vector"] == 1
    assert obs["b"] in env.observation_space("b")


def test_an_env_of_turns():
    env = aec.SensorObservation(InTurns(), SENSORS)
    env.reset()
    env.step(0)
    assert env.last()[0]["vector"] == 1


def test_a_sensor_that_reads_the_observation_says_what_it_needs():
    with pytest.raises(ValueError, match="needs size=, because 'obs' has no space"):
        SensorObservation(Game(), VectorSensor())


def test_it_exports(tmp_path):
    pytest.importorskip("ndonnx")
    from sensorgym.deploy import Agent, export

    export(SensorObservation(Game(), SENSORS[0].stack(2)), None, tmp_path / "agent.onnx")
    game = Game()
    agent = Agent(tmp_path / "agent.onnx", env=game)
    game.count = 4
    assert agent.reset().tolist() == [0, 4]
