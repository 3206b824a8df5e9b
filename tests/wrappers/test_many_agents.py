"""A crowd, which is read all at once, reads as each of its agents does alone."""

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo import ParallelEnv

from sensorgym.sensors import RawSensor, SensorSuite, VectorSensor
from sensorgym.wrappers.parallel import SensorObservation

SPACE = spaces.Dict({"place": spaces.Box(0, 99, (2,)), "mood": spaces.Discrete(3)})


class Crowd(ParallelEnv):
    """Agent i observes (i, time), and leaves at time 2 if i is a multiple of 3. All end at 4."""

    metadata = {"name": "crowd"}
    possible_agents = list(range(20))

    def observation_space(self, agent):
        return SPACE

    def action_space(self, agent):
        return SPACE["mood"]

    def reset(self, seed=None, options=None):
        self.time, self.agents = -1, self.possible_agents[::-1]
        return self.step({})[::4]

    def step(self, actions):
        self.time = time = self.time + 1
        over = {i: time == (4 if i % 3 else 2) for i in self.agents}
        self.agents = [i for i in over if not over[i]]
        obs = {i: {"place": np.float32([i, time]), "mood": (i + time) % 3} for i in over}
        infos = {i: {"size": i * time} for i in over}
        self.last = self.spoil(obs), {i: i / 2 for i in over}, infos
        return *self.last[:2], over, dict.fromkeys(over, False), infos

    def spoil(self, obs):
        return obs


@pytest.mark.parametrize("flatten", [False, True])
def test_each_agent_reads_as_it_would_alone(flatten):
    sensors = [VectorSensor().stack(2), RawSensor("obs.place"), VectorSensor("info.size", size=1)]
    sensors += [VectorSensor("action"), VectorSensor("reward")]
    game = Crowd()
    env = SensorObservation(game, sensors, flatten=flatten)
    alone = [SensorSuite(sensors, SPACE, SPACE["mood"], flatten=flatten) for _ in range(20)]
    found = [env.reset()[0]]
    expected = [{i: alone[i].reset(game.last[0][i], game.last[2][i]) for i in game.agents}]
    while env.agents:
        found.append(env.step({i: i % 3 for i in env.agents})[0])
        obs, rewards, infos = game.last
        expected.append({i: alone[i].step(obs[i], i % 3, rewards[i], infos[i]) for i in obs})
    assert data_equivalence(found, expected, exact=True)
    assert list(map(list, found)) == list(map(list, expected))


@pytest.mark.parametrize(
    ("place", "message"), [(np.float32([1, np.nan]), "finite"), (np.zeros(3), "expected 2 values")]
)
def test_an_error_names_the_one_agent(place, message):
    game = Crowd()
    game.spoil = lambda obs: obs | {7: {"place": place, "mood": 0}}
    with pytest.raises(ValueError, match=f"for agent 7.*{message}"):
        SensorObservation(game, VectorSensor()).reset()


def test_running_statistics_take_the_last_readings_with_the_others_of_that_step():
    env = SensorObservation(Crowd(), VectorSensor("obs.place.0").normalize(), learn_statistics=True)
    env.reset()
    env.step({})
    obs = env.step({})[0]
    history = [*range(20)] * 3
    for i in range(20):
        assert obs[i] == pytest.approx((i - np.mean(history)) / np.std(history), abs=1e-6)
