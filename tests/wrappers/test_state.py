"""``state=`` on the PettingZoo wrappers, and the source ``"agent"``."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from sensorgym import wrappers
from sensorgym.files import check_layout, save_layout
from sensorgym.sensors import LidarSensor, RawSensor, SensorSuite, VectorSensor
from sensorgym.wrappers import aec, parallel, vector
from tests.wrappers.test_aec import Script, play
from tests.wrappers.test_shared_sources import Trio, readings

TIME = VectorSensor("env.time", size=1, low=0, high=9)
WHO = VectorSensor("agent")


def test_the_state_is_flat_and_advances_once_a_step():
    state = [TIME.stack(2), VectorSensor("env.now.speeds", size=3)]
    env = parallel.SensorObservation(Trio(), WHO, state=state)
    assert env.state_space.shape == (5,)
    with pytest.raises(RuntimeError, match=r"before state\(\)"):
        env.state()
    for _ in range(2):
        for t, _ in enumerate(readings(env)):
            env.state()[:] = -1
            assert env.state().tolist() == [max(t - 1, 0), t, t, t + 10, t + 20]
            assert env.state() in env.state_space
    assert "speeds" in env.describe().partition("state()")[2]


def test_in_turns_the_state_advances_at_each_move():
    env = aec.SensorObservation(Script("abBaA"), WHO, state=TIME.stack(2))
    env.reset()
    seen = []
    for action in (0, 0, None, 0):
        env.step(action)
        seen.append(env.state().tolist())
    assert seen == [[1, 2], [2, 3], [2, 3], [3, 5]]


def test_without_sensors_the_state_is_the_envs():
    game = Trio()
    game.state, game.state_space = lambda: 3, spaces.Discrete(4)
    env = parallel.SensorObservation(game, WHO)
    assert (env.state(), env.state_space) == (3, spaces.Discrete(4))


@pytest.mark.parametrize(
    "sensor",
    [
        LidarSensor(4, 1).stack(2),
        VectorSensor("env.now.speeds.{index}", size=1),
        *map(VectorSensor, ["obs", "action", "reward", "agent"]),
        VectorSensor("info.x", size=1),
    ],
)
def test_a_state_sensor_that_needs_an_observer_is_refused(sensor):
    for wrapper, game in ((parallel, Trio()), (aec, Script("aA"))):
        with pytest.raises(ValueError, match="Sensor.*state= belongs to no agent"):
            wrapper.SensorObservation(game, WHO, state=sensor)


@pytest.mark.parametrize("field", ["obs", "action", "reward", "info", "agent"])
def test_a_function_in_the_state_cannot_read_what_belongs_to_an_agent(field):
    sensor = VectorSensor(lambda step: float(bool(getattr(step, field))), size=1)
    env = parallel.SensorObservation(Trio(), WHO, state=sensor)
    with pytest.raises(ValueError, match=f"step.{field}, but state= belongs to no agent"):
        env.reset()


def time_of(step):
    return step.env.time


def test_the_state_of_a_copy_follows_the_copy(clone):
    env = aec.SensorObservation(Script("abAB"), WHO, state=VectorSensor(time_of, size=1).stack(2))
    env.reset()
    other = clone(env)
    other.step(0)
    assert (env.state().tolist(), other.state().tolist()) == ([0, 1], [1, 2])


def test_the_states_noise_follows_the_seed_and_corruption():
    env = parallel.SensorObservation(Trio(), WHO, state=TIME.noise(0.1))
    first, second = ([env.state().item() for _ in readings(env)] for _ in range(2))
    assert first == second != [0, 1, 2, 3]
    env.corruption = False
    assert [env.state().item() for _ in readings(env)] == [0, 1, 2, 3]


def test_the_states_statistics_are_kept_and_a_policy_needs_only_its_own(tmp_path):
    own, path = TIME.normalize(), tmp_path / "statistics.json"
    env = parallel.SensorObservation(Trio(), own, state=own, learn_statistics=True)
    list(readings(env))
    assert {name: env.statistics[name].count.item() for name in env.statistics} == {
        "time": 12,
        "state()/time": 4,
    }
    env.statistics.save(path)
    loaded = parallel.SensorObservation(Trio(), own, state=own, statistics=path)
    expected = (np.arange(4) - 1.5) / np.arange(4).std()
    assert [loaded.state().item() for _ in readings(loaded)] == pytest.approx(expected)
    assert SensorSuite(own, env=Trio(), statistics=path).statistics["time"].mean == [1.5]


def test_the_states_layout_is_kept(tmp_path):
    path = tmp_path / "layout.json"

    def team(state):
        return parallel.SensorObservation(Trio(), TIME, state=state)

    save_layout(path, team(TIME.stack(2)))
    check_layout(path, team(TIME.stack(2)))
    check_layout(path, SensorSuite(TIME, env=Trio()))
    with pytest.raises(ValueError, match=r"state: sensor 'time': shape was \(2,\), is now \(3,\)"):
        check_layout(path, team(TIME.stack(3)))
    with pytest.raises(ValueError, match="the state is missing now"):
        check_layout(path, team(None))


def test_agent_is_the_place_in_possible_agents_in_every_team():
    raw = RawSensor("agent")
    env = parallel.SensorObservation(Trio(), {"a": [WHO], "b": [raw], "c": [WHO]})
    for obs in readings(env):
        assert [obs[agent]["agent"].tolist() for agent in "abc"] == [[1, 0, 0], [1], [0, 0, 1]]
    assert env.observation_space("b")["agent"] == spaces.Box(0, 2, (1,), np.int64)
    seen = play(aec.SensorObservation(Script("caCA"), raw))
    assert seen == [("c", [2]), ("a", [0]), ("c", [2]), ("a", [0])]


def test_agent_needs_agents():
    with pytest.raises(ValueError, match="only a PettingZoo env has agents.*'env.agent'"):
        wrappers.SensorObservation(gym.make("CartPole-v1"), WHO)
    with pytest.raises(ValueError, match="only a PettingZoo env has agents"):
        vector.SensorObservation(gym.make_vec("CartPole-v1", 2), WHO)
    with pytest.raises(ValueError, match="write 'env.agent.speed'"):
        VectorSensor("agent.speed")
