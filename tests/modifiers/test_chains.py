"""Random chains of modifiers: against plain NumPy, and a batch against single envs."""

import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from sensorgym import sensors as s
from sensorgym.sensors import ObservationSpec, SensorSuite
from sensorgym.wrappers import SensorObservation, vector
from tests.modifiers.test_shaping import Given

CHAINS = 60
FOOD, TAGS = "sensorgym/FoodCollector-v0", ["food", "wall"]
pytestmark = pytest.mark.filterwarnings("error")

# Each modifier, and what it makes of the series of values of one continuous element.
EXACT = [
    (lambda it: it.scale(-0.5, 3), lambda x: x * -0.5 + 3),
    (lambda it: it.scale({"*": 3}), lambda x: x * 3),
    (lambda it: it.clip(1, 4), lambda x: x.clip(1, 4)),
    (lambda it: it.clip(high=2), lambda x: x.clip(None, 2)),
    (lambda it: it.map(lambda rows: rows + 1), lambda x: x + 1),
    (lambda it: it.dropout(1, fill=7), lambda x: x * 0 + 7),
    (lambda it: it.select("*"), lambda x: x),
    (lambda it: it.bias(0).noise(0), lambda x: x),
    (lambda it: it.stack(1).select("*x*"), None),
    (lambda it: s.ConcatSensor([it]), None),
]
IN_TIME = [
    (lambda it: it.every(2), lambda t: t // 2 * 2),
    (lambda it: it.delay(1, at_most=1), lambda t: np.maximum(t - 1, 0)),
]
RANDOM = [
    lambda it: it.noise(0.3),
    lambda it: it.bias(0.3),
    lambda it: it.dropout(0.3, fill=2),
    lambda it: it.delay(0, at_most=2),
    lambda it: it.every(2),
    lambda it: it.every(3),
    lambda it: it.stack(2),
    lambda it: it.scale(-0.7, 0.1),
    lambda it: it.clip(0.1, 3),
    lambda it: it.select("*"),
    lambda it: it.map(np.cos),
    lambda it: s.ConcatSensor([it]),
]


@pytest.mark.parametrize("seed", range(CHAINS))
def test_a_chain_on_entities_equals_numpy(seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    present = numbers.integers(2, size=(6, 3))
    x = numbers.integers(-2, 6, (6, 3)) * present
    frames = np.stack([present, x], axis=-1)
    labels = {"labels": ["present", "x"], "continuous": [False, True]}
    sensor = Given(ObservationSpec.variable_length(3, 2, low=[0, -2], high=[1, 5], **labels))
    for modify, reference in rng.choices(EXACT + IN_TIME, k=5):
        sensor = modify(sensor)
        if (modify, reference) in IN_TIME:
            present, x = (it[reference(np.arange(6))] for it in (present, x))
        elif reference:
            x = reference(x) * present
    suite = SensorSuite(sensor)
    found = [suite.reset(frames[0]), *map(suite.step, frames[1:])]
    assert all(it in suite.observation_space for it in found), sensor
    expected = np.stack([present, x], axis=-1)
    np.testing.assert_array_equal(np.reshape(found, expected.shape), expected, repr(sensor))


@pytest.mark.parametrize("mode", AutoresetMode)
def test_each_row_of_a_batch_equals_a_single_env(mode):
    rng, sensors = random.Random(mode.name), []
    for i in range(CHAINS // 3):
        sensor = [
            s.LidarSensor(4, 12, name=f"s{i}"),
            s.NearestSensor(TAGS, 3, 6, name=f"s{i}"),
            s.CameraSensor(10, width=4, height=4, name=f"s{i}"),
        ][i % 3]
        for modify in rng.choices(RANDOM, k=4):
            sensor = modify(sensor)
        sensors.append(s.ConcatSensor([sensor], name=f"s{i}"))

    own_mode = AutoresetMode.DISABLED if mode == AutoresetMode.SAME_STEP else mode
    inner = gym.make_vec(FOOD, 3, autoreset_mode=own_mode, max_episode_steps=5)
    batch = vector.SensorObservation(inner, sensors, autoreset_mode=mode)
    singles = [SensorObservation(gym.make(FOOD, max_episode_steps=5), sensors) for _ in range(3)]
    found, done = batch.reset(seed=5)[0], np.zeros(3, bool)
    expected = [env.reset(seed=5 + row)[0] for row, env in enumerate(singles)]
    for step in range(24):
        if step in (1, 2):  # The rows' episodes part.
            found = batch.reset(options={"reset_mask": np.arange(3) == step})[0]
            expected[step] = singles[step].reset()[0]
        assert found in batch.observation_space
        for row, own in enumerate(expected):
            np.testing.assert_equal({name: it[row] for name, it in found.items()}, own)
        for env in (batch, *singles):
            env.corruption = step % 7 < 5
        found = batch.step(np.ones(3, int))[0]
        for row, env in enumerate(singles):
            if done[row] and mode == AutoresetMode.NEXT_STEP:
                expected[row], done[row] = env.reset()[0], False
                continue
            expected[row], _, *ends, _ = env.step(1)
            done[row] = any(ends)
            if done[row] and mode != AutoresetMode.NEXT_STEP:
                expected[row] = env.reset()[0]
        if done.any() and mode == AutoresetMode.DISABLED:
            found = batch.reset(options={"reset_mask": done.copy()})[0]


@pytest.mark.parametrize("corrupt", RANDOM[:4])
def test_equal_corruptions_draw_their_own_numbers(corrupt):
    parts = [corrupt(s.VectorSensor(size=9, name=name)) for name in "ab"]
    suite, differences = SensorSuite(s.ConcatSensor(parts)), []
    for seed in range(9):
        suite.reset([3] * 9, seed=seed)
        first, second = suite.step([4] * 9).reshape(2, -1)
        differences.append((first != second).any())
    assert any(differences)
