"""Each built-in modifier, in each of its forms and on each array library, against one reference.

The reference works on one row at a time, from the whole history of that row's episode. Four rows
advance, reset and hold at random. Their random numbers come from a table, as the reference's do.
"""

import itertools
from dataclasses import dataclass, field

import array_api_strict
import gymnasium as gym
import numpy as np
import pytest
from array_api_compat import array_namespace

from examples.low_pass import LowPass
from sensorgym import _jit
from sensorgym import sensors as s
from sensorgym.core.portable import PortableBatch
from sensorgym.core.suite import Suite
from sensorgym.sources.roster import Roster
from sensorgym.sources.step_inputs import ADVANCE, HOLD, RESET, StepInputs

ROWS, STEPS = 4, 30
Spec = s.ObservationSpec
LIST = {"labels": ["present", "a", "b"], "continuous": [False, True, True]}
SPECS = {
    "vector": Spec.vector(
        3, low=-4, high=4, labels=["a", "b", "on"], continuous=[True, True, False]
    ),
    "bytes": Spec.visual(2, 3, 2, dtype=np.uint8, labels=["b", "a"]),
    "grey": Spec.visual(2, 2, 1, dtype=np.uint8, labels=["a"]),
    "planes": Spec((2, 2, 3), np.float32, -4, 4, (1, 2, 2), labels=["b", "a"]),
    "list": Spec.variable_length(3, 3, low=[0, -4, -4], high=[1, 4, 4], **LIST),
}


@dataclass(frozen=True)
class Scripted(s.BatchSensor):
    """Gives the readings that the test has put in ``now``."""

    kind: str
    now: dict = field(default_factory=dict, init=False, compare=False)

    def spec(self):
        return SPECS[self.kind]

    def write_batch(self, batch, out):
        out[...] = self.now["values"]


class Script:
    """Random modes, readings and draws, and what the reference needs to know of their elements."""

    def __init__(self, kind):
        random, self.kind = np.random.default_rng(0), kind
        self.spec = spec = SPECS["list" if kind == "joined" else kind]
        self.axis = 0 if kind == "planes" else len(spec.shape) - 1
        self.modes = random.choice([HOLD, ADVANCE, RESET], (STEPS, ROWS), p=[0.15, 0.7, 0.15])
        self.modes[0], self.modes[10:16] = RESET, ADVANCE
        values = random.uniform(spec.low, spec.high, (STEPS, ROWS, *spec.shape))
        if kind == "vector":
            values[..., 2] = values[..., 2] > 0
        if kind in ("list", "joined"):
            values[..., 0] = 1
            values *= random.random((STEPS, ROWS, 3, 1)) < 0.6
        self.values = values.astype(spec.dtype)
        self.uniforms = random.random(values.shape)
        self.normals = random.normal(size=values.shape)
        along = [-1 if axis == self.axis else 1 for axis in range(len(spec.shape))]
        self.continuous = np.broadcast_to(np.reshape(spec.continuous, along), spec.shape)

    def free(self, x):
        """The elements of a reading that amounts act on."""
        is_list = self.kind in ("list", "joined")
        return self.continuous & x.any(axis=1, keepdims=True) if is_list else self.continuous

    def with_error(self, x, error):
        noisy = x + error if self.spec.dtype.kind == "f" else np.rint(x + error)
        return np.where(self.free(x), np.clip(noisy, self.spec.low, self.spec.high), x)


@dataclass
class Episode:
    """What one row has had since its reset, and all that every row has had."""

    readings: list
    uniforms: list
    normals: list
    of_all_rows: list

    def ago(self, steps, padding="repeat"):
        if steps < len(self.readings):
            return self.readings[-1 - steps]
        return self.readings[0] * (padding == "repeat")


def stacked(n, padding, stride):
    def reference(script, x, episode):
        lags = [stride * i for i in reversed(range(n))]
        frames = [episode.ago(lag, padding) for lag in lags]
        if script.kind == "list":
            return [
                [*row, lag * row.any()] for lag, it in zip(lags, frames, strict=True) for row in it
            ]
        return np.concatenate(frames, 0 if script.kind == "joined" else script.axis)

    return lambda sensor: sensor.stack(n, padding, stride), reference


def normalized(script, x, episode):
    seen = np.array(episode.of_all_rows, float)
    seen = np.ma.array(seen, mask=[~script.free(it) for it in seen])
    axes = (0, 1) if script.kind == "list" else 0
    scores = (x - seen.mean(axes).filled(0)) / np.sqrt(seen.var(axes).filled(1) + 1e-8)
    return np.where(script.free(x), np.clip(scores, -10, 10), x)


def jittered(script, x, episode):
    """The newest of the readings that the draws so far have asked for."""
    times = [now - 1 - int(4 * drawn.flat[0]) for now, drawn in enumerate(episode.uniforms)]
    return episode.readings[max(0, *times)]


def held(script, x, episode):
    given = episode.readings[0]
    pairs = itertools.pairwise(episode.readings)
    for (before, now), drawn in zip(pairs, episode.uniforms[1:], strict=True):
        given = np.where(script.free(before) & script.free(now) & (drawn < 0.4), given, now)
    return given


def selected(script, x, episode):
    labels = ["present", "a"] if script.kind in ("list", "joined") else ["a"]
    return x.take([script.spec.labels.index(label) for label in labels], script.axis)


def dropped(script, x, episode):
    return np.delete(x, script.spec.labels.index("b"), script.axis)


def planes(script, x, episode):
    return np.clip(np.rint(x), 0, 3)[..., None] == np.arange(4)


def as_planes(sensor):
    """Whole numbers from 0 to 3, in a spec that has no entities, and then their one-hots."""
    spec = SPECS[getattr(sensor, "kind", "list")]
    shape = (spec.size,) if sensor.name == "concat" else spec.shape

    def whole(rows):
        xp = array_namespace(rows)
        return xp.clip(xp.round(xp.astype(rows, xp.float32)), 0, 3)

    return sensor.map(whole, Spec(shape)).one_hot(4)


CASES = {
    "drop": (lambda it: it.drop("*.b[*" if it.name == "concat" else "b"), dropped),
    "one_hot": (as_planes, planes),
    "select": (lambda it: it.select("*.a[*" if it.name == "concat" else "a"), selected),
    "scale": (lambda it: it.scale(-2, 1), lambda c, x, e: np.where(c.free(x), 1 - 2 * x, x)),
    "clip": (lambda it: it.clip(1, 3), lambda c, x, e: np.where(c.free(x), np.clip(x, 1, 3), x)),
    "map": (
        lambda it: it.map(lambda rows: rows * rows + 1),
        lambda c, x, e: np.where(c.free(x) | (c.kind == "vector"), x * x + 1, x),
    ),
    "normalize": (lambda it: it.normalize(), normalized),
    "every": (lambda it: it.every(3), lambda c, x, e: e.ago((len(e.readings) - 1) % 3)),
    "delay": (lambda it: it.delay(2), lambda c, x, e: e.ago(2)),
    "random delay": (
        lambda it: it.delay(1, at_most=3),
        lambda c, x, e: e.ago(1 + int(3 * e.uniforms[0].flat[0])),
    ),
    "noise": (lambda it: it.noise(2), lambda c, x, e: c.with_error(x, 2 * e.normals[-1])),
    "bias": (lambda it: it.bias(2), lambda c, x, e: c.with_error(x, 2 * e.normals[0])),
    "dropout": (
        lambda it: it.dropout(0.4, fill=3),
        lambda c, x, e: np.where(c.free(x) & (e.uniforms[-1] < 0.4), 3, x),
    ),
    "mixed noise": (
        lambda it: it.noise(0.3, uniform=2, relative=0.1),
        lambda c, x, e: c.with_error(
            x, np.sqrt(0.09 + 0.01 * x**2) * e.normals[-1] + 4 * e.uniforms[-1] - 2
        ),
    ),
    "uniform noise": (
        lambda it: it.noise(uniform=2),
        lambda c, x, e: c.with_error(x, 4 * e.uniforms[-1] - 2),
    ),
    "known bias": (
        lambda it: it.bias(0.5, mean=-1),
        lambda c, x, e: c.with_error(x, 0.5 * e.normals[0] - 1),
    ),
    "jitter": (lambda it: it.delay(1, at_most=4, jitter=True), jittered),
    "holding dropout": (lambda it: it.dropout(0.4, fill="last"), held),
    "stack of 1": stacked(1, "zero", 1),
    "stack of 4": stacked(4, "zero", 1),
    "repeated stack": stacked(3, "repeat", 1),
    "strided stack": stacked(3, "zero", 2),
    "repeated strided stack": stacked(2, "repeat", 3),
    "deep stack": stacked(4, "zero", 3),
    "deep random delay": (
        lambda it: it.delay(2, at_most=9),
        lambda c, x, e: e.ago(2 + int(8 * e.uniforms[0].flat[0])),
    ),
}


def namespace(form):
    if form == "torch":
        pytest.importorskip("torch")
        return pytest.importorskip("array_api_compat.torch")
    return {"array-api-strict": array_api_strict, "cells of numpy": np}.get(form)


def play(script, modify, form, monkeypatch):
    """The modifier's readings of all rows, at each step."""
    monkeypatch.setattr(_jit, "compiles", lambda: form == "numpy kernel")
    source = Scripted("list" if script.kind == "joined" else script.kind)
    inputs, xp = StepInputs(None, roster=Roster(ROWS)), namespace(form)
    suite = Suite(inputs, modify(s.ConcatSensor([source]) if script.kind == "joined" else source))
    batches = {stage: PortableBatch(stage, xp) for stage in suite.stages[1:]} if xp else {}
    states = {stage: {} for stage in batches}

    def draw(batch, shape, is_normal):
        table = (script.normals if is_normal else script.uniforms)[step].reshape(ROWS, -1)
        drawn = table.reshape(ROWS, *shape) if shape else table[:, 0]
        return xp.asarray(drawn) if xp else np.ascontiguousarray(drawn[inputs.live_index])

    for kind in s.Batch, PortableBatch:
        monkeypatch.setattr(kind, "_draw", draw)
    for step, mode in enumerate(script.modes):
        if xp is None:
            inputs.set_modes(mode)
            source.now["values"] = script.values[step][mode != HOLD]
            suite.update()
            yield suite.read(slice(None))
            continue
        out, flags = xp.asarray(script.values[step]), (mode == RESET, mode != HOLD)
        for stage, batch in batches.items():
            states[stage], out = batch.step(states[stage], [out], *map(xp.asarray, flags))
        assert np.from_dlpack(out).dtype == stage.spec.dtype
        yield np.from_dlpack(out)


@pytest.mark.parametrize(
    "form", ["numpy kernel", "numpy", "cells of numpy", "array-api-strict", "torch"]
)
@pytest.mark.parametrize(
    ("case", "kind"),  # A grey picture has no channel to spare.
    [it for it in itertools.product(CASES, [*SPECS, "joined"]) if it != ("drop", "grey")],
)
def test_a_modifier_equals_the_reference(case, kind, form, monkeypatch):
    (modify, reference), script = CASES[case], Script(kind)
    episodes, of_all_rows = {}, []
    for step, found in enumerate(play(script, modify, form, monkeypatch)):
        live = np.flatnonzero(script.modes[step] != HOLD)
        of_all_rows += list(script.values[step, live])
        for row in live:
            if script.modes[step, row] == RESET:
                episodes[row] = Episode([], [], [], of_all_rows)
            episode, x = episodes[row], script.values[step, row].astype(float)
            episode.readings.append(x)
            episode.uniforms.append(script.uniforms[step, row])
            episode.normals.append(script.normals[step, row])
            expected = np.ravel(reference(script, x, episode))
            np.testing.assert_allclose(found[row].ravel(), expected, 1e-5, 1e-5)
    assert step == STEPS - 1


def test_every_built_in_modifier_has_a_case():
    tested = {type(modify(Scripted("vector"))) for modify, _ in CASES.values()}
    assert tested == set(s.Sensor._modifiers.values())


@pytest.mark.parametrize("form", ["array-api-strict", "torch"])
def test_the_check_passes_a_chain_of_all_with_the_same_draws(form):
    things = s.NearestSensor(["food", "poison"], 3, 6).noise(0.1).normalize().stack(2)
    rays = s.LidarSensor(5, 9).bias(0.1).dropout(0.2, 1).every(2).delay(0, at_most=2)
    chain = LowPass(s.ConcatSensor([things, rays]).scale(2, 1).clip(-3, 3).select("*ahead*"))
    env = gym.make("sensorgym/FoodCollector-v0", max_episode_steps=9)
    assert s.check_sensor(chain, env, xp=namespace(form)) is None


class AssignsRows(s.Modifier):
    def transform(self, batch, values, out):
        out[...] = values
        out[batch.began] = 0 * values[batch.began]


class KeepsAView(s.Modifier):
    """On NumPy, ``before`` is a view of the state, and so changes with it."""

    def transform(self, batch, values, out):
        last = batch.state("last", values.shape[1:])
        before = last[...]
        last[...] = values
        out[...] = before


class CallsNumPy(s.Modifier):
    def transform(self, batch, values, out):
        out[...] = np.tanh(values) / 10


class RebindsOut(s.Modifier):
    def transform(self, batch, values, out):
        out = values / 2  # noqa: F841


class ReadsTheEnv(s.Modifier):
    def transform(self, batch, values, out):
        out[...] = batch.read("obs")


@pytest.mark.parametrize(
    ("kind", "problem"),
    [
        (AssignsRows, "assigns whole arrays"),
        (KeepsAView, "where NumPy"),
        (ReadsTheEnv, "NumPy alone"),
        (CallsNumPy, "batch.xp instead"),
        (RebindsOut, "never assigned"),
    ],
)
def test_the_check_names_a_modifier_that_is_not_portable(kind, problem):
    env = gym.make("CartPole-v1")
    s.check_sensor(kind(s.VectorSensor()), env)
    with pytest.raises(AssertionError, match=f"{kind.__name__} of 'state' must be port.*{problem}"):
        s.check_sensor(kind(s.VectorSensor()), env, xp=array_api_strict)


def test_a_new_transform_replaces_the_kernel_of_a_built_in_base_class():
    class Doubled(s.StackingSensor):
        def transform(self, batch, values, out):
            super().transform(batch, 2 * values, out)

    suite = s.SensorSuite(Doubled(s.VectorSensor(size=1), 2))
    assert [suite.reset([1]).tolist(), suite.step([3]).tolist()] == [[0, 2], [2, 6]]


def test_a_modifier_that_changes_its_state_in_place_reads_as_the_portable_one():
    class InPlace(s.Modifier):
        def transform(self, batch, values, out):
            last = batch.state("last", values.shape[1:])
            last[batch.began] = values[batch.began]
            last += 0.5 * (values - last)
            out[:] = np.where(batch.spec.continuous, last, values)

    script = Script("vector")
    with pytest.MonkeyPatch.context() as patch:
        found, expected = (list(play(script, it, "numpy", patch)) for it in (InPlace, LowPass))
    np.testing.assert_array_equal(found, expected)
