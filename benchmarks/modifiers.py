"""The modifiers that shape and corrupt a reading, and what ``every`` saves."""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from benchmarks.fixtures import RAY_LENGTH, Field, Fields, Still, StillBatch, stepper
from benchmarks.harness import faster, race
from sensorgym import wrappers
from sensorgym.sensors import CameraSensor, LidarSensor, Modifier, VectorSensor
from sensorgym.wrappers import vector

ROWS, STATE, SPACE = 1024, VectorSensor(), spaces.Box(-5, 5, (48,))
BATCH = f"{ROWS:,} rows of 48 floats"


@dataclass(frozen=True)
class PublicScaleClip(Modifier):
    def transform(self, batch, values, out):
        np.clip(values * 0.5 + 0.25, -1, 1, out=out)


@dataclass(frozen=True)
class PublicSelect(Modifier):
    def transform_spec(self, inner):
        return inner.replace(shape=11, low=-5, high=5, labels=None, continuous=True)

    def transform(self, batch, values, out):
        out[:] = values[:, [1, *range(10, 20)]]


@dataclass(frozen=True)
class PublicBias(Modifier):
    def transform(self, batch, values, out):
        bias = batch.state("bias", 48)
        bias[batch.began] = 0.1 * batch.normal(48)[batch.began]
        np.clip(values + bias, -5, 5, out=out)


@dataclass(frozen=True)
class PublicDropout(Modifier):
    def transform(self, batch, values, out):
        np.multiply(values, batch.uniform(48) >= 0.1, out=out)


def one(sensor):
    return stepper(wrappers.SensorObservation(Still(SPACE), sensor))


def batch(sensor):
    return stepper(vector.SensorObservation(StillBatch(SPACE, ROWS), sensor))


def added_times(make, *sensors):
    """The time that each sensor's modifiers add to a step."""
    bare, *times = race(make(STATE), *map(make, sensors))
    return [time - bare for time in times]


def shaping():
    plain, shaped = batch(STATE), STATE.scale(0.5, 0.25).clip(-1, 1)
    bare, ours, numpy, public = race(
        plain,
        batch(shaped),
        lambda: np.clip(plain()[0] * 0.5 + 0.25, -1, 1),
        batch(PublicScaleClip(STATE)),
    )
    yield faster(f"`.scale().clip()`, {BATCH}", ours - bare, "NumPy", numpy - bare)
    yield faster("The same", ours - bare, "as a `Modifier`", public - bare)


def corruptions():
    ways = {
        "`.bias()`": STATE.bias(0.1),
        "`.dropout()`": STATE.dropout(0.1),
        "`.delay(at_most=)`": STATE.delay(0, at_most=4),
    }
    noise, *times = added_times(batch, STATE.noise(0.1), *ways.values())
    for name, time in zip(ways, times, strict=True):
        yield faster(f"{name}, {BATCH}", time, "`.noise()`", noise)


def one_env():
    for name, built_in, public in [
        ("select", STATE.select("1*"), PublicSelect(STATE)),
        ("bias", STATE.bias(0.1), PublicBias(STATE)),
        ("dropout", STATE.dropout(0.1), PublicDropout(STATE)),
    ]:
        ours, peer = added_times(one, built_in, public)
        yield faster(f"`.{name}()`, one env", ours, "as a `Modifier`", peer)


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
    for part in (shaping, corruptions, one_env, skipping):
        yield from part()
