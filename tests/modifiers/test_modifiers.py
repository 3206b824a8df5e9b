"""delay, every, noise and normalize, and ConcatSensor."""

import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from sensorgym.sensors import BufferSensor, ConcatSensor, ImageSensor, SensorSuite, VectorSensor
from sensorgym.wrappers import SensorObservation, vector
from tests.support import Counter, numbers, play

STATE = VectorSensor()
MIXED = spaces.Tuple([spaces.Box(-np.inf, np.inf, (2,)), spaces.Discrete(2)])


@pytest.mark.parametrize(
    ("sensor", "expected"),
    [
        (STATE.delay(2), [[1], [1], [1], [2], [3], [4]]),
        (STATE.every(3), [[1], [1], [1], [4], [4], [4]]),
        (STATE.every(2).stack(2), [[0, 1], [1, 1], [1, 3], [3, 3], [3, 5], [5, 5]]),
        (STATE.stack(2).every(2), [[0, 1], [0, 1], [2, 3], [2, 3], [4, 5], [4, 5]]),
    ],
)
def test_timing_follows_the_order_written(sensor, expected):
    env = SensorObservation(Counter(), sensor)
    play(env, 3)
    assert play(env, 5) == expected


def test_noise_is_gaussian_and_only_on_continuous_elements():
    suite = SensorSuite(STATE.noise(0.5), MIXED)
    found = np.array(
        [suite.reset(([3, -3], 1), seed=0), *(suite.step(([3, -3], 1)) for _ in range(5000))]
    )
    np.testing.assert_allclose(found.mean(axis=0), [3, -3, 0, 1], atol=0.03)
    np.testing.assert_allclose(np.cov(found.T), np.diag([0.25, 0.25, 0, 0]), atol=0.02)
    assert (abs(found[:, 0] - 3) > 1).mean() == pytest.approx(0.0455, abs=0.01)


@pytest.mark.filterwarnings("error")
def test_noise_is_clipped_without_a_warning():
    found = np.ravel(play(SensorObservation(numbers(1, low=0, high=1), STATE.noise(0.3)), 50))
    assert found.min() < found.max() == 1
    white = np.full((9, 9), 255, np.uint8)
    pixels = SensorSuite(ImageSensor("obs", grayscale=True).noise(4)).reset(white, seed=0)
    assert 200 < pixels.min() < 255


def test_noise_follows_the_seed_and_leaves_the_world_alone():
    def run(sensors, seed):
        env = SensorObservation(gym.make("CartPole-v1"), sensors)
        first = env.reset(seed=seed)[0]["state"].tolist()
        return [first, env.reset()[0]["state"].tolist()], env.unwrapped.state.tolist()

    noisy = STATE.noise(0.01)
    other = VectorSensor(name="other").noise(0.01)
    assert run([noisy], 3) == run([noisy], 3) == run([other, noisy], 3) != run([noisy], 4)
    assert run([noisy], 3)[1] == run([STATE], 3)[1]
    env = SensorObservation(numbers(0), [noisy, other])
    first, second = env.reset(seed=3)[0], env.reset()[0]
    assert len({first["state"][0], first["other"][0], second["state"][0]}) == 3


def test_concat_is_what_flatten_makes_and_keeps_absent_entities_quiet():
    parts = [
        VectorSensor("info.x", size=1),
        ImageSensor("obs", width=1, height=1),
        BufferSensor("info.all", 2, 1),
    ]
    given = (np.full((2, 2, 3), 51, np.uint8), {"x": 7, "all": [4]})
    expected = np.float32([7, 0.2, 0.2, 0.2, 1, 4, 0, 0])
    joined, flat = SensorSuite(ConcatSensor(parts)), SensorSuite(parts, flatten=True)
    assert joined.reset(*given).tolist() == flat.reset(*given).tolist() == expected.tolist()
    assert joined.observation_space == flat.observation_space
    noisy = SensorSuite(ConcatSensor(parts).stack(2, "repeat").noise(0.01)).reset(*given, seed=0)
    assert (noisy != np.tile(expected, 2)).tolist() == [1, 1, 1, 1, 0, 1, 0, 0] * 2


def trained(values, sensor=STATE):
    suite = SensorSuite(sensor.normalize(), MIXED, learn_statistics=True)
    return suite, [suite.reset((values[0], 1)), *(suite.step((value, 1)) for value in values[1:])]


HISTORY = np.random.default_rng(0).normal([1000, -2], [0.5, 30], (60, 2)).astype(np.float32)


def score(value, history):
    history = history.astype(float)
    return [*(value - history.mean(axis=0)) / np.sqrt(history.var(axis=0) + 1e-8), 0, 1]


def test_normalize_agrees_with_numpy_on_the_whole_history():
    for i, found in enumerate(trained(HISTORY)[1]):
        np.testing.assert_allclose(found, score(HISTORY[i], HISTORY[: i + 1]), atol=1e-5)


def test_normalize_agrees_with_numpy_on_a_large_batch():
    noise = np.random.default_rng(0).normal(size=(5, 40, 3))
    history = np.float32(noise * (1, 0.1, 0) + (0, 1e5, 0.3))
    history[0, 0, 0] = 1e4
    env = gym.make_vec("CartPole-v1", 40, vectorization_mode="vector_entry_point")
    env.values = history[0]
    sensor = VectorSensor("env.values", size=3).normalize()
    env = vector.SensorObservation(env, sensor, learn_statistics=True)
    for i in range(len(history)):
        env.unwrapped.values = history[i]
        found = env.step(np.zeros(40, int))[0] if i else env.reset(seed=0)[0]
        seen = history[: i + 1].reshape(-1, 3).astype(float)
        expected = (history[i] - seen.mean(axis=0)) / np.sqrt(seen.var(axis=0) + 1e-8)
        np.testing.assert_allclose(found, expected, atol=1e-5)
        assert not found[:, 2].any()


def test_statistics_freeze_save_load_and_merge(tmp_path):
    first, second, third = (trained(part)[0] for part in np.split(HISTORY, [10, 45]))
    second.statistics.save(tmp_path / "second.json")
    fresh = SensorSuite(STATE.normalize(), MIXED)
    fresh.statistics.load(tmp_path / "second.json")
    np.testing.assert_allclose(fresh.reset(([999, 6], 1)), score([999, 6], HISTORY[10:45]), 1e-5)
    fresh.statistics.merge(first.statistics, pickle.loads(pickle.dumps(third.statistics)))
    np.testing.assert_allclose(fresh.step(([999, 6], 1)), score([999, 6], HISTORY), 1e-5)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (VectorSensor(name="body"), r"sensors \['state'\], found \['body'\]"),
        (STATE.stack(2), r"shape \[4\], found \[8\]"),
        (VectorSensor(indices=[1, 0, 2, 3]), r"label '0\[0\]', found '0\[1\]'"),
    ],
)
def test_statistics_of_another_layout_are_refused(tmp_path, other, message):
    trained(HISTORY, other)[0].statistics.save(tmp_path / "other.json")
    statistics = trained(HISTORY)[0].statistics
    for use in (statistics.load, statistics.merge):
        with pytest.raises(ValueError, match=f"other.json.*{message}"):
            use(tmp_path / "other.json")


def test_a_damaged_or_newer_statistics_file_is_refused(tmp_path):
    statistics, path = trained(HISTORY)[0].statistics, tmp_path / "s.json"
    statistics.save(path)
    text = path.read_text()
    negative = json.loads(text)
    negative["sensors"]["state"]["squares"][0] = -1
    for bad in (
        "",
        text[:50],
        "[]",
        "{}",
        text.replace('"version": 2', '"version": 3'),
        json.dumps(negative),
    ):
        path.write_text(bad)
        with pytest.raises(ValueError, match=r"s\.json: expected sensorgym statistics, version 2"):
            statistics.load(path)
