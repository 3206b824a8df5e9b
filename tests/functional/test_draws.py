"""The random errors on a device, against their distributions and against NumPy's errors."""

import math
import sys

import numpy as np
import pytest
from gymnasium import spaces

from sensorgym import sensors as s
from sensorgym._base.devices import to_host
from sensorgym.functional import Pipeline
from sensorgym.wrappers.vector import SensorObservation
from tests.functional.support import LIBRARIES, Scripted, maker

ROWS, STEPS, SIZE = 500, 40, 25
SPACE = spaces.Box(-np.inf, np.inf, (SIZE,))
STATE = s.VectorSensor()
SEVERAL = ["numpy", *LIBRARIES]


def readings(library, sensor, seed=0, rows=ROWS, steps=STEPS, obs=lambda time: 0):
    make, pipeline, found = maker(library), Pipeline(sensor, SPACE, flatten=True), []
    step = sys.modules["jax"].jit(pipeline.step) if "jax" in library else pipeline.step
    state = pipeline.init(make(np.zeros((rows, SIZE))), seed)
    for time in range(steps):
        given = make(np.full((rows, SIZE), obs(time), np.float32))
        state, reading = step(state, given, time % 10 == 0)
        found.append(to_host(reading))
    return np.float64(found)


def largest_gap(first, second):
    """Kolmogorov and Smirnov's distance between two samples."""
    first, second = np.sort(first, None), np.sort(second, None)
    both = np.concatenate([first, second])
    shares = [np.searchsorted(it, both, "right") / len(it) for it in (first, second)]
    return abs(shares[0] - shares[1]).max()


@pytest.mark.parametrize("library", SEVERAL)
def test_normal_numbers_have_the_right_tails_and_are_independent(library):
    drawn = readings(library, [STATE.noise(1), s.VectorSensor(name="other").noise(1)])
    for limit in (0.5, 1, 2, 3, 4):
        expected = drawn.size * math.erfc(limit / 2**0.5) / 2
        for side in (drawn, -drawn):
            assert abs((side > limit).sum() - expected) < 4.5 * expected**0.5
    for values in (drawn, drawn**2):
        for axis, length in enumerate(drawn.shape):  # steps, rows, and both sensors' elements
            series = np.moveaxis(values, axis, 0).reshape(length, -1)
            correlations = np.corrcoef(series) - np.eye(length)
            assert abs(correlations).max() < 5.5 / series.shape[1] ** 0.5


@pytest.mark.parametrize("library", SEVERAL)
@pytest.mark.parametrize(
    "sensor",
    [
        STATE.noise(0.3, uniform=2, relative=0.1),
        STATE.bias(2, mean=1),
        STATE.dropout(0.3, fill=-1),
        STATE.dropout(0.6, fill="last"),
        STATE.delay(1, at_most=3),
        STATE.delay(0, at_most=4, jitter=True),
    ],
    ids=repr,
)
def test_errors_are_distributed_as_numpys(library, sensor):
    inner = Scripted(np.array, space=SPACE)
    inner.num_envs, flags = ROWS, np.zeros(ROWS, bool)
    inner.reset = lambda **options: (np.zeros((ROWS, SIZE), np.float32), {})
    inner.step = lambda time: (np.full((ROWS, SIZE), time, np.float32), flags, flags, flags, {})
    env = SensorObservation(inner, sensor)
    theirs = np.array(
        [
            env.step(time % 10)[0] if time % 10 else env.reset(seed=ROWS * time)[0]
            for time in range(STEPS)
        ]
    )
    ours = readings(library, sensor, obs=lambda time: time % 10)
    for time in (1, 6):
        assert largest_gap(ours[time::10, :, 3], theirs[time::10, :, 3]) < 0.06
        changes = [it[time + 1 :: 10, :, 3] - it[time::10, :, 3] for it in (ours, theirs)]
        assert largest_gap(*np.round(changes, 3)) < 0.06


@pytest.mark.parametrize("library", SEVERAL)
def test_the_seed_and_the_row_decide_the_draws(library):
    sensor = STATE.noise(1).bias(1)
    first = readings(library, sensor, 3, 6, 2)
    np.testing.assert_array_equal(readings(library, sensor, 3, 6, 2), first)
    np.testing.assert_allclose(readings(library, sensor, 3, 9, 2)[:, :6], first, atol=1e-4)
    for seed in (4, 3 + 2**32, None):
        assert np.isin(readings(library, sensor, seed, 6, 2), first).mean() < 0.02


def test_a_jax_key_is_a_seed():
    jax, sensor = pytest.importorskip("jax"), STATE.noise(1)
    for seed in (jax.random.key(3), jax.random.PRNGKey(3), jax.numpy.int32(3)):
        np.testing.assert_array_equal(*(readings("jax", sensor, it, 6, 2) for it in (3, seed)))
    with pytest.raises(TypeError, match="seed must be a whole number or one JAX key"):
        readings("jax", sensor, jax.random.split(jax.random.key(0), 2), 6, 2)
