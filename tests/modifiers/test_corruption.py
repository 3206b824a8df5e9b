"""bias, dropout, a random delay and noise by label, and turning them off."""

from dataclasses import replace

import array_api_strict
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from sensorgym.sensors import (
    ImageSensor,
    LidarSensor,
    RayPerceptionSensor,
    SensorSuite,
    VectorSensor,
    check_sensor,
)
from sensorgym.wrappers import SensorObservation

STATE = VectorSensor()
FREE = spaces.Box(-np.inf, np.inf, (3,))
pytestmark = pytest.mark.filterwarnings("error")


def episode(suite, steps, seed=None):
    """The readings of the step counter, from 1."""
    later = (suite.step([t] * 3) for t in range(2, steps + 1))
    return np.array([suite.reset([1] * 3, seed=seed), *later])


def test_a_bias_is_gaussian_and_lasts_one_episode():
    suite = SensorSuite(STATE.bias({"0": 0.5, "1": 2}), FREE)
    errors = np.array([episode(suite, 2, None if i else 0) for i in range(3000)]) - [[1], [2]]
    np.testing.assert_allclose(errors[:, 0], errors[:, 1], atol=2e-6)
    np.testing.assert_allclose(errors[:, 0].mean(axis=0), 0, atol=0.1)
    np.testing.assert_allclose(np.cov(errors[:, 0].T), np.diag([0.25, 4, 0]), 0.07, 0.05)
    assert (abs(errors[:, 0, 0]) > 1).mean() == pytest.approx(0.0455, abs=0.012)


def test_a_bias_on_bytes_is_rounded_and_clipped():
    picture = np.tile(np.uint8([128, 255]), (50, 10))
    found = SensorSuite(ImageSensor("obs", grayscale=True).bias(3), spaces.Box(0, 255, (50, 20)))
    values = found.reset(picture, seed=0)[..., 0]
    assert values[:, ::2].mean() == pytest.approx(128, abs=0.3)
    assert 235 < values[:, 1::2].min() < 255


def test_dropout_is_independent_and_widens_the_bounds():
    space = spaces.Tuple([spaces.Box(1, 9, (3,)), spaces.Discrete(2)])
    labels = SensorSuite(STATE, space).specs["state"].labels
    suite = SensorSuite(STATE.dropout({labels[0]: 0.2, labels[1]: 0.5}, fill=-1), space)
    assert suite.observation_space.low.tolist() == [-1, -1, 1, 0, 0]
    suite.reset(([5] * 3, 1), seed=0)
    found = np.array([suite.step(([5] * 3, 1)) for _ in range(4000)])
    assert set(found[:, :2].flat) == {-1, 5}
    assert (found[:, 2:] == [5, 0, 1]).all()
    first, second = (found[:, :2] == -1).T
    events = [first, second, first & second, first[1:] & first[:-1]]
    np.testing.assert_allclose([it.mean() for it in events], [0.2, 0.5, 0.1, 0.04], atol=0.02)


@pytest.mark.parametrize(("least", "most"), [(0, 2), (1, 4), (2, 2), (0, 0)])
def test_each_episode_has_one_delay_and_all_are_as_likely(least, most):
    suite, lags = SensorSuite(STATE.delay(least, at_most=most), FREE), []
    for i in range(600):
        found = episode(suite, 7, None if i else 0)[:, 0]
        lags.append(int(7 - found[-1]))
        assert found.tolist() == [max(t - lags[-1], 1) for t in range(1, 8)]
    assert set(lags) == set(range(least, most + 1))
    np.testing.assert_allclose(np.bincount(lags)[least:] / 600, 1 / (most - least + 1), atol=0.06)


def test_noise_by_label_is_the_same_noise():
    def errors(sensor):
        return episode(SensorSuite(sensor, FREE), 5, 3) - np.arange(1, 6)[:, None]

    plain = errors(STATE.noise(1))
    np.testing.assert_array_equal(errors(STATE.noise({"*": 1})), plain)
    np.testing.assert_allclose(errors(STATE.noise({"1": 3, "*": 1})), plain * [1, 3, 1], atol=1e-5)
    assert errors(STATE.noise({"1": 1})).any(axis=0).tolist() == [False, True, False]
    others = STATE.bias(0).dropout(0).delay(0, at_most=0)
    np.testing.assert_array_equal(errors(others.noise(1)), plain)


@pytest.mark.parametrize(
    "sensor", [STATE.bias(1), STATE.dropout(0.5), STATE.delay(1, at_most=9), STATE.noise({"0": 1})]
)
def test_a_corruption_follows_the_seed_and_can_be_turned_off(sensor):
    on, again, off = (SensorSuite(sensor, FREE, corruption=it) for it in (True, True, False))
    first = episode(on, 12, 0)
    np.testing.assert_array_equal(episode(again, 12, 0), first)
    assert any((episode(again, 12, seed) != first).any() for seed in (1, 2, 3))
    clean = STATE.delay(1) if hasattr(sensor, "at_most") else STATE
    np.testing.assert_array_equal(episode(off, 12, 0), episode(SensorSuite(clean, FREE), 12))
    assert off.specs == on.specs


@pytest.mark.parametrize("sensor", [STATE.bias(1), STATE.delay(0, at_most=9)])
def test_turning_it_on_within_an_episode_gives_that_episodes_draw(sensor):
    steady, switched = SensorSuite(sensor, FREE), SensorSuite(sensor, FREE)
    for suite in (steady, switched):
        episode(suite, 3, 0)
    for _ in range(5):
        switched.corruption = False
        episode(steady, 10)
        assert episode(switched, 10)[:, 0].tolist() == list(range(1, 11))
        switched.corruption = True
        np.testing.assert_array_equal(switched.step([11] * 3), steady.step([11] * 3))
        switched.corruption = False
        assert switched.step([12] * 3).tolist() == [12] * 3


def test_uniform_and_relative_noise_have_their_distributions():
    suite = SensorSuite(STATE.noise({"2": 0.3}, uniform={"0": 2}, relative=[0, 0.1, 0.1]), FREE)
    suite.reset([0] * 3, seed=0)
    errors = np.array([suite.step([5, -20, 4]) for _ in range(4000)]) - [5, -20, 4]
    np.testing.assert_allclose(errors.std(axis=0), [2 / 3**0.5, 2, 0.5], rtol=0.04)
    np.testing.assert_allclose(np.quantile(errors[:, 0], [0, 0.25, 1]), [-2, -1, 2], atol=0.08)


def test_jitter_uses_every_delay_and_never_goes_back():
    suite = SensorSuite(STATE.delay(1, at_most=4, jitter=True), FREE)
    times = episode(suite, 500, seed=0)[:, 0]
    assert (np.diff(times) >= 0).all() and set((np.arange(1, 501) - times)[5:]) == {1, 2, 3, 4}
    for step in range(501, 560):  # Nor when corruption comes and goes.
        suite.corruption = step % 3 > 0
        times = [times[-1], suite.step([step] * 3)[0]]
        assert times[0] <= times[1] and (suite.corruption or times[1] == step - 1)
    with pytest.raises(ValueError, match="jitter=True .* needs at_most="):
        STATE.delay(2, jitter=True)


def test_a_dropout_may_hold_the_last_value():
    suite = SensorSuite(STATE.dropout({"0": 0.3, "1": 1}, fill="last"), spaces.Box(1, 9999, (3,)))
    assert suite.observation_space == spaces.Box(1, 9999, (3,))
    found = episode(suite, 2000, seed=0)
    is_held = np.diff(found[:, 0]) == 0
    assert is_held.mean() == pytest.approx(0.3, abs=0.03) and (found[:, 1] == 1).all()
    assert (found[1:, 0] == found[1:, 2])[~is_held].all()
    assert suite.reset([7] * 3).tolist() == [7] * 3
    with pytest.raises(ValueError, match="fill must be one of 'last', found 'latest'"):
        STATE.dropout(0.1, fill="latest")


@pytest.mark.parametrize(
    "rays",
    [
        LidarSensor(9, 3),
        LidarSensor(9, 3, features=["velocity"]),
        RayPerceptionSensor(["food", "wall"], 3, features=["heading"]),
    ],
)
def test_a_ray_that_hit_nothing_gets_no_error(rays):
    noisy = rays.noise(0.01).bias(0.01, mean=-0.02).delay(0, at_most=0).noise(uniform=0.01)
    check_sensor(noisy, gym.make("sensorgym/FoodCollector-v0"), xp=array_api_strict, steps=10)
    both = [replace(rays, name="clean"), replace(noisy, name="noisy")]
    env = SensorObservation(gym.make("sensorgym/FoodCollector-v0"), both)
    readings = [env.reset(seed=seed)[0] for seed in range(10)]
    count = getattr(rays, "rays", 7)
    clean, found = (np.reshape([it[key] for it in readings], (10 * count, -1)) for key in env.specs)
    fraction = 3 * isinstance(rays, RayPerceptionSensor)
    missed = clean[:, fraction] == 1
    assert 0.1 < missed.mean() < 0.9 and np.array_equal(found[missed], clean[missed])
    assert (found[~missed, fraction] != clean[~missed, fraction]).all()
