"""Statistics that go from one wrapper to another, against NumPy over all the readings."""

import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from sensorgym.inspector.session import Session
from sensorgym.sensors import BufferSensor, SensorSuite, VectorSensor
from sensorgym.wrappers import SensorObservation, vector

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")
SENSORS = [VectorSensor().normalize(), VectorSensor(name="plain")]


def make(**options):
    learns = "statistics" not in options
    return SensorObservation(gym.make("CartPole-v1"), SENSORS, learn_statistics=learns, **options)


def make_in_outer_wrapper():
    return gym.wrappers.RecordEpisodeStatistics(make())


def play(env, seed, resets=20):
    return [env.reset(seed=seed + i)[0]["plain"] for i in range(resets)]


def assert_describes(statistics, readings):
    found, readings = statistics["state"], np.array(readings, np.float64)
    assert found.count.tolist() == [len(readings)] * readings.shape[1]
    np.testing.assert_allclose(found.mean, readings.mean(axis=0), rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(found.variance, readings.var(axis=0), rtol=1e-9)


@pytest.fixture
def trained():
    env = make()
    return env.statistics, play(env, 0)


@pytest.mark.parametrize("form", ["object", "path", "text", "state_dict"])
@pytest.mark.parametrize("kind", ["single", "vector", "suite"])
def test_the_argument_loads_and_freezes(trained, form, kind, tmp_path):
    (statistics, readings), path = trained, tmp_path / "s.json"
    statistics.save(path)
    assert statistics.state_dict() == json.loads(path.read_text())
    forms = {"object": statistics, "path": path, "text": str(path)}
    source = forms.get(form, statistics.state_dict())
    if kind == "suite":
        holder = SensorSuite(SENSORS, make().env.observation_space, statistics=source)
        obs = holder.reset([0.01, 0.02, 0.03, 0.04])
    else:
        batch = gym.make_vec("CartPole-v1", 2)
        holder = make(statistics=source)
        if kind == "vector":
            holder = vector.SensorObservation(batch, SENSORS, statistics=source)
        obs = holder.reset(seed=99)[0]
    expected = (obs["plain"] - np.mean(readings, axis=0)) / np.std(readings, axis=0)
    np.testing.assert_allclose(obs["state"], expected, atol=1e-4)
    assert_describes(holder.statistics, readings)
    assert holder.statistics.frozen
    assert not statistics.frozen


def test_teams_take_statistics():
    pettingzoo = pytest.importorskip("pettingzoo")
    from sensorgym.envs.food_collector_parallel import parallel_env
    from sensorgym.wrappers import parallel

    first, second = parallel_env(2).possible_agents
    own = {first: VectorSensor("reward").normalize(), second: VectorSensor("reward").normalize()}
    own[second] = own[second].stack(2)
    trained = parallel.SensorObservation(parallel_env(2), own, learn_statistics=True)
    trained.reset(seed=0), trained.reset()
    given = parallel.SensorObservation(parallel_env(2), own, statistics=trained.statistics)
    assigned = parallel.SensorObservation(parallel_env(2), own)
    assigned.statistics = trained.statistics
    for env, count in ((given, 2), (assigned, 3)):
        env.reset(seed=0)
        counts = {name: env.statistics[name].count.item() for name in env.statistics}
        assert counts == {f"{first}/last_reward": count, f"{second}/last_reward": count}
    outer = pettingzoo.utils.BaseParallelWrapper(given)
    outer.statistics = trained.statistics
    with pytest.raises(RuntimeError, match="outer wrapper BaseParallelWrapper"):
        outer.reset()


def test_a_spec_rebuilds_the_statistics_without_their_file(trained, tmp_path):
    trained[0].save(tmp_path / "s.json")
    env = make(statistics=tmp_path / "s.json")
    (tmp_path / "s.json").unlink()
    rebuilt = gym.make(type(env.spec).from_json(env.spec.to_json()))
    np.testing.assert_equal(rebuilt.reset(seed=50)[0], env.reset(seed=50)[0])
    assert "statistics" not in make().spec.additional_wrappers[-1].kwargs


def test_a_summary_has_the_shape_of_the_reading():
    space = spaces.Tuple([spaces.Discrete(2), spaces.Box(-9, 9, (1,))])
    things = BufferSensor("info.things", 3, 1, name="things")
    suite = SensorSuite(
        [VectorSensor().normalize(), things.normalize()], space, learn_statistics=True
    )
    suite.reset((0, [1]), {"things": [[2], [4]]}), suite.reset((1, [5]), {"things": [[9]]})
    state, listed = (suite.statistics[name] for name in suite.statistics)
    np.testing.assert_equal(
        vars(state), {"mean": [0, 0, 3], "variance": [1, 1, 4], "count": [0, 0, 2]}
    )
    assert listed.mean.shape == suite.specs["things"].shape
    np.testing.assert_allclose(listed.variance[:, -1], np.var([2, 4, 9]))
    with pytest.raises(KeyError, match=r"\['state', 'things'\], found 'stat'"):
        suite.statistics["stat"]


@pytest.mark.parametrize("offset", [0, 1e4])
def test_rounds_of_merging_count_each_reading_once(offset):
    def suite():
        return SensorSuite(VectorSensor(size=3).normalize(), learn_statistics=True)

    random, total, workers, seen = np.random.default_rng(0), suite(), [suite(), suite()], []
    for turn in range(30):
        if turn == 20:  # A worker that died comes back with nothing.
            workers[0] = suite()
        for i, worker in enumerate(workers):
            for reading in random.normal(offset + i, 1 + turn, (random.integers(4), 3)):
                seen.append(reading.astype(np.float32))
                worker.reset(seen[-1])
        sent = pickle.loads(pickle.dumps([worker.statistics for worker in workers * 2]))
        total.statistics.merge(*sent, total.statistics, only_new=True)
        for worker in workers:
            worker.load_statistics(total.statistics, frozen=False)
    assert_describes(total.statistics, seen)
    with pytest.raises(TypeError, match="only_new needs Statistics"):
        total.statistics.merge(total.statistics.state_dict(), only_new=True)


@pytest.mark.parametrize("kind", [gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv])
def test_call_and_set_attr_reach_the_workers(kind):
    total, envs, seen = make().statistics, kind([make_in_outer_wrapper] * 2), []
    seen.extend(envs.reset(seed=0)[0]["plain"])
    for turn in range(3):
        seen.extend(row for i in range(20) for row in envs.step([turn % 2, i % 2])[0]["plain"])
        total.merge(*envs.call("statistics"), only_new=True)
        envs.call("load_statistics", total, frozen=False)
    envs.step([0, 0])
    total.frozen = True
    envs.set_attr("statistics", total)
    envs.reset(seed=7)
    for own in envs.get_attr("statistics"):
        assert_describes(own, seen)
    envs.close()


def test_assigning_works_or_raises(trained):
    (statistics, readings), env = trained, make()
    env.statistics = statistics
    readings = readings + play(env, 100)
    assert_describes(env.statistics, readings)
    env.statistics = env.statistics.state_dict()
    other = SensorSuite(VectorSensor(size=2).normalize()).statistics
    for wrong, error, message in [
        (None, TypeError, "expected a statistics file.*found None"),
        (other, ValueError, r"'state' has shape \[4\], found \[2\]"),
        ({"model": 1}, ValueError, "the state_dict: expected .* it has no 'format'"),
        ("absent.json", FileNotFoundError, "absent"),
    ]:
        with pytest.raises(error, match=message):
            env.statistics = wrong
    with pytest.raises(TypeError, match="frozen must be True or False"):
        env.load_statistics(statistics, "no")
    play(env, 200)
    assert_describes(env.statistics, readings)
    with pytest.raises(ValueError, match="have no statistics"):
        make(statistics=make().statistics).reset()


@pytest.mark.parametrize("batched", [False, True])
def test_assigning_to_an_outer_wrapper_raises_at_reset(trained, batched):
    env = make_in_outer_wrapper()
    if batched:
        env = vector.SensorObservation(
            gym.make_vec("CartPole-v1", 2), SENSORS, learn_statistics=True
        )
        env = gym.wrappers.vector.RecordEpisodeStatistics(env)
    env.statistics = env.env.statistics
    env.reset()
    for source in (trained[0], trained[0].state_dict(), "s.json"):
        env.statistics = source
        with pytest.raises(RuntimeError, match="outer wrapper RecordEpisodeStatistics.*load_stat"):
            env.reset()
        env.reset()


def test_corruption_on_an_outer_wrapper_raises_at_reset():
    env = make_in_outer_wrapper()
    env.corruption = False
    with pytest.raises(RuntimeError, match="'corruption' was assigned.*set_wrapper_attr"):
        env.reset()
    env.set_wrapper_attr("corruption", False)
    env.reset()
    assert not env.env.corruption


def test_a_users_wrapper_keeps_its_own_attributes():
    env = type("Own", (gym.Wrapper,), {})(make())
    env.statistics, env.corruption = {"wins": 0}, 0.1
    env.reset()
    assert (env.statistics, env.corruption) == ({"wins": 0}, 0.1)


def test_sensors_edited_in_the_inspector_keep_frozen_statistics(trained):
    session = Session(make(statistics=trained[0]), "random", 0)
    session.reset()
    before = session.arrays()["state"].copy()
    session.edit([SENSORS[0], SENSORS[1].stack(2)])
    np.testing.assert_equal(session.arrays()["state"], before)
    session.edit([VectorSensor(indices=[0]).normalize()])
    assert session.arrays()["state"].tolist() == [0]
