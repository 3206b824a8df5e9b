"""The modifiers: what their kernels gain, what ``every`` saves, and the cost of a user's own."""

from unittest import mock

import numpy as np
from gymnasium import spaces
from gymnasium.wrappers.vector import NormalizeObservation

from benchmarks.fixtures import RAY_LENGTH, Field, Fields, Still, StillBatch, stepper
from benchmarks.harness import Row, added, duration, faster, race
from sensorgym import wrappers
from sensorgym.sensors import (
    BatchSensor,
    CameraSensor,
    LidarSensor,
    Modifier,
    ObservationSpec,
    VectorSensor,
)
from sensorgym.wrappers import vector

ROWS, STATE, SPACE = 1024, VectorSensor(), spaces.Box(-5, 5, (48,))
BATCH = f"{ROWS:,} rows of 48 floats"


KERNELS = {
    "`.stack(4)`": STATE.stack(4),
    "`.delay(0, at_most=4)`": STATE.delay(0, at_most=4),
    "`.every(4)`": STATE.every(4),
    "`.normalize()`": STATE.normalize(),
    "`.scale().clip()`": STATE.scale(0.5, 0.25).clip(-1, 1),
    "`.select()`": STATE.select("1*"),
    "`.noise()`": STATE.noise(0.1),
    "`.bias()`": STATE.bias(0.1),
}


class OwnSensor(BatchSensor):
    def spec(self):
        return ObservationSpec(48, low=-5, high=5)

    def write_batch(self, batch, out):
        out[...] = batch.read("obs")


class OwnModifier(Modifier):
    def transform(self, batch, values, out):
        out[...] = values


def one(sensor):
    return stepper(wrappers.SensorObservation(Still(SPACE), sensor, learn_statistics=True))


def batch(sensor):
    return stepper(vector.SensorObservation(StillBatch(SPACE, ROWS), sensor, learn_statistics=True))


def shaping():
    plain, shaped = batch(STATE), STATE.scale(0.5, 0.25).clip(-1, 1)
    bare, ours, numpy = race(plain, batch(shaped), lambda: np.clip(plain()[0] * 0.5 + 0.25, -1, 1))
    yield faster(f"`.scale().clip()`, {BATCH}", ours - bare, "NumPy", numpy - bare)


def wrappers_of_batches():
    """Each is timed whole, with the reading of the observation and its copy."""
    rng, bare = np.random.default_rng(0), stepper(StillBatch(SPACE, ROWS))

    def noisy():
        obs = bare()[0]
        return obs + 0.1 * rng.standard_normal(obs.shape, np.float32)

    ours = batch(STATE.noise(0.1))
    yield added(f"`.noise()`, {BATCH}", bare, ours, "NumPy's float32 generator", noisy)
    ours, peer = batch(STATE.normalize()), stepper(NormalizeObservation(StillBatch(SPACE, ROWS)))
    yield added(f"`.normalize()`, {BATCH}", bare, ours, "Gymnasium's vector wrapper", peer)


def kernels():
    """Each modifier that has a form for NumPy, against its portable form on NumPy."""
    for size, make in (("one env", one), (f"{ROWS:,} rows", batch)):
        for name, sensor in KERNELS.items():
            with mock.patch("sensorgym._jit.compiles", lambda: False):
                portable = make(sensor)
            bare, ours, peer = race(make(STATE), make(sensor), portable, rounds=9)
            yield faster(f"{name}, {size}", ours - bare, "portable", peer - bare)
    bare, ours, peer = race(batch(STATE), batch(STATE.dropout(0.1)), batch(STATE.noise(0.1)))
    yield faster(f"`.dropout()`, {ROWS:,} rows", ours - bare, "`.noise()`", peer - bare)


def own():
    steps = one(STATE), one(OwnModifier(STATE)), one(OwnSensor().stack(4)), one(STATE.stack(4))
    bare, plain, modified, ours, built_in = race(stepper(Still(SPACE)), *steps)
    yield faster(
        "Your `BatchSensor` with a stack, one env", ours - bare, "`VectorSensor`", built_in - bare
    )
    yield Row("Your `Modifier` that only copies, one env", duration(modified - plain), "", "")


def skipping():
    for name, sensor in [
        ("84×84 camera", CameraSensor(20)),
        ("360 rays", LidarSensor(360, RAY_LENGTH)),
    ]:
        for size, wrap in [
            ("one env", lambda it: wrappers.SensorObservation(Field(), it)),
            ("64 worlds", lambda it: vector.SensorObservation(Fields(64), it)),
        ]:
            ours, peer = race(stepper(wrap(sensor.every(4))), stepper(wrap(sensor)))
            yield faster(f"A step with `.every(4)`, {name}, {size}", ours, "without", peer)


def rows():
    for part in (wrappers_of_batches, shaping, kernels, own, skipping):
        yield from part()
