"""`Pipeline`, against the vector wrapper on NumPy."""

import copy
import dataclasses
import subprocess
import sys

import numpy as np
import pytest
from gymnasium import spaces

from sensorgym import sensors as s
from sensorgym._base.devices import leaves, to_host
from sensorgym.functional import Pipeline
from sensorgym.wrappers.vector import SensorObservation
from tests.functional.support import (
    ACTIONS,
    CHAINS,
    LEARNING,
    LIBRARIES,
    MEASUREMENTS,
    OBSERVATIONS,
    POSE,
    ROWS,
    Scripted,
    allow_idle_noise,
    assert_close,
    maker,
    mapped,
    named,
)
from tests.support import SAME, Total

pytestmark = allow_idle_noise
SENSORS = named(MEASUREMENTS | CHAINS)
PAIR = spaces.Box(-np.inf, np.inf, (2,))


def recording(sensors, steps=12):
    """The arguments of each step, the readings that NumPy gives, and its statistics after them."""
    raw, env = (
        Scripted(np.array, SAME),
        SensorObservation(Scripted(np.array, SAME), sensors, **LEARNING),
    )
    (obs, info), random = raw.reset(), np.random.default_rng(0)
    given = [(obs, np.ones(ROWS, bool), np.full(ROWS, 7), np.ones(ROWS, np.float32), info)]
    readings = [env.reset()[0]]
    for action in random.integers(3, size=(steps, ROWS)):
        obs, reward, terminated, truncated, info = raw.step(action)
        given.append((obs, terminated | truncated, action, reward, info))
        readings.append(env.step(action)[0])
    return given, readings, env.statistics


def assert_plays_as_numpy(make, sensors=SENSORS, compiled=lambda step: step, read=to_host):
    given, expected, statistics = recording(sensors)
    pipeline = Pipeline(sensors, OBSERVATIONS, ACTIONS, **LEARNING)
    state, step = pipeline.init(mapped(make, given[0][0]), seed=0), compiled(pipeline.step)
    for time, arguments in enumerate(given):
        state, reading = step(state, *mapped(make, arguments))
        assert_close(mapped(read, reading), expected[time], f"at {time}:")
    for name in statistics:
        assert_close(vars(pipeline.statistics(state)[name]), vars(statistics[name]))


@pytest.mark.parametrize("library", ["numpy", "array-api-strict", "torch", "torch on a gpu"])
def test_readings_equal_the_wrappers(library):
    read = np.from_dlpack if library == "array-api-strict" else to_host
    assert_plays_as_numpy(maker(library), read=read)


def test_jax_without_jit():
    assert_plays_as_numpy(maker("jax"), [CHAINS["history"], MEASUREMENTS["listed"]])


@pytest.mark.parametrize("library", ["jax", "jax on a gpu"])
def test_a_whole_run_is_one_scan_inside_jit(library):
    make, jax = maker(library), pytest.importorskip("jax")
    given, expected, statistics = recording(SENSORS)
    pipeline = Pipeline(SENSORS, OBSERVATIONS, ACTIONS, **LEARNING)

    @jax.jit
    def run(key, inputs):
        state = pipeline.init(jax.tree.map(lambda it: it[0], inputs[0]), seed=key)
        return jax.lax.scan(lambda state, own: pipeline.step(state, *own), state, inputs)

    with jax.checking_leaks():
        state, found = run(jax.random.key(0), jax.tree.map(lambda *it: make(np.stack(it)), *given))
    assert_close(found, jax.tree.map(lambda *it: np.stack(it), *expected))
    assert_close(vars(pipeline.statistics(state)["joined"]), vars(statistics["joined"]))


def test_jax_with_64_bits_and_under_vmap():
    jax = pytest.importorskip("jax")
    with jax.enable_x64():
        pipeline = Pipeline(
            s.RawSensor().noise(1).normalize(),
            spaces.Box(-9, 9, (2,), np.float64),
            learn_statistics=True,
        )
        obs = jax.numpy.zeros((3, 2))

        def run(seed):
            return pipeline.step(pipeline.init(obs, seed), obs, True)

        states, readings = jax.vmap(run)(jax.numpy.arange(2))
        assert_close(readings[1], to_host(run(1)[1]))
        assert not np.allclose(readings[0], readings[1])
        with pytest.raises(ValueError, match="the state of one run, found 2"):
            pipeline.statistics(states)
        first = pipeline.statistics(jax.tree.map(lambda array: array[0], states))
        assert first["state"].count.tolist() == [3, 3]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("library", ["torch", "torch on a gpu"])
def test_torch_compiles_a_step_as_one_graph(library):
    make, torch, graphs = maker(library), pytest.importorskip("torch"), []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph.forward

    torch.compiler.reset()
    assert_plays_as_numpy(
        make, compiled=lambda it: torch.compile(it, fullgraph=True, backend=backend)
    )
    assert len(graphs) == 1


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("library", ["torch", "torch on a gpu"])
def test_torchs_compiler_gives_the_same_noise(library):
    make, torch = maker(library), pytest.importorskip("torch")
    sensor = s.VectorSensor(size=19).noise(1).dropout(0.2).delay(0, at_most=2).normalize()
    pipeline, obs = Pipeline(sensor, learn_statistics=True), make(np.zeros((33, 19)))
    torch.compiler.reset()
    compiled, began = torch.compile(pipeline.step, fullgraph=True), make(np.arange(33) < 3)
    ours = theirs = pipeline.init(obs, seed=5)
    for _ in range(3):
        (ours, found), (theirs, expected) = (
            compiled(ours, obs, began),
            pipeline.step(theirs, obs, began),
        )
        assert_close(found, to_host(expected))


@pytest.fixture(params=["numpy", *LIBRARIES])
def make(request):
    return maker(request.param)


def zeroed(array):
    """Spoil an array in place, if its library allows that."""
    if not type(array).__module__.startswith("jax"):
        array[...] = 0


class Lowered(s.Modifier):
    def transform_spec(self, inner):
        return inner.replace(low=None, high=None)

    def transform(self, batch, values, out):
        kept = batch.state("kept", values.shape[1:])
        out[...] += kept[...]
        before = out[...]
        kept[...] = values
        kept[...] -= 1
        out[...] = before
        before *= 0


@pytest.mark.parametrize(
    "sensor", [s.RawSensor(), s.VectorSensor().every(2), s.VectorSensor().delay(1).stack(1)]
)
def test_a_step_shares_memory_with_neither_the_env_nor_the_caller(make, sensor):
    pipeline = Pipeline([sensor, Lowered(sensor, name="lowered")], PAIR)
    obs = make(np.float32([[1, 2]]))
    state, reading = pipeline.step(pipeline.init(obs), obs, True)
    assert obs.tolist() == reading["state"].tolist() == [[1, 2]]
    before = copy.deepcopy(to_host(state))
    for array in (obs, *reading.values()):
        zeroed(array)
    results = [pipeline.step(state, make(np.float32([[1, 2]])), False)[1] for _ in range(2)]
    np.testing.assert_equal(to_host(state), before)
    for result in results:
        assert mapped(lambda it: it.tolist(), result) == {"lowered": [[0, 1]], "state": [[1, 2]]}


def test_a_map_that_mixes_up_its_axes_raises(make):
    obs = make(np.zeros((4, 2)))
    for function, found in ((lambda rows: rows.T, "2, 4"), (lambda rows: rows[0, :], "2,")):
        pipeline = Pipeline(s.VectorSensor().map(function), PAIR)
        with pytest.raises(
            ValueError, match=rf"'state': the function must return .*found \({found}\)"
        ):
            pipeline.step(pipeline.init(obs), obs, True)


def test_frozen_statistics_hold_whatever_state_is_given(make):
    sensor, obs = s.VectorSensor().normalize(), make(np.float32([[1, 10], [3, 30]]))
    training = Pipeline(sensor, PAIR, learn_statistics=True)
    first = training.init(obs)
    trained = training.step(first, obs, True)[0]
    frozen = Pipeline(sensor, PAIR, statistics=training.statistics(trained))
    after, reading = frozen.step(first, obs, make([[True], [True]]))
    assert_close(reading, np.float32([[-1, -1], [1, 1]]))
    assert frozen.statistics(after)["state"].count.tolist() == [2, 2]
    assert not training.statistics(after)["state"].count.any()
    with pytest.raises(ValueError, match="have no statistics"):
        Pipeline(sensor, PAIR).step(trained, obs, False)


@pytest.mark.parametrize(("value", "problem"), [(np.nan, "found nan"), (1e20, "must fit float32")])
def test_a_value_that_the_statistics_cannot_take_raises(make, value, problem):
    pipeline = Pipeline(s.VectorSensor().normalize(), PAIR, learn_statistics=True)
    obs = make(np.float32([[1, value], [3, 0]]))
    with np.errstate(all="ignore"):
        state = pipeline.step(pipeline.init(obs), obs, True)[0]
    with pytest.raises(ValueError, match=f"(?s){problem}.*check=False"):
        pipeline.statistics(state)
    assert pipeline.statistics(state, check=False)["state"].mean[0] == 2


def test_an_observation_may_be_a_dataclass(make):
    obs = dataclasses.make_dataclass("Obs", ["name", "speed"])("car", make([1.0, 2.0]))
    pipeline = Pipeline(s.VectorSensor("obs.speed", size=1))
    assert pipeline.step(pipeline.init(obs), obs, True)[1].tolist() == [[1], [2]]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_torch_compiles_for_any_number_of_rows():
    torch, pipeline = (
        pytest.importorskip("torch"),
        Pipeline(s.VectorSensor().noise(1).normalize().stack(2), PAIR, learn_statistics=True),
    )
    torch.compiler.reset()
    step = torch.compile(pipeline.step, fullgraph=True, backend="eager")
    for rows in (32, 5, 48):
        obs = torch.ones(rows, 2)
        given = pipeline.init(obs), obs, torch.ones(rows, dtype=torch.bool)
        assert torch.equal(step(*given)[1], pipeline.step(*given)[1])


def test_jax_on_two_devices():
    pytest.importorskip("jax")
    code = """
import copy, jax, numpy as np
from sensorgym.functional import Pipeline
from sensorgym.sensors import VectorSensor

jax.config.update("jax_num_cpu_devices", 2)
sensors = [VectorSensor(size=2).normalize().stack(2), VectorSensor("reward")]
pipeline, obs = Pipeline(sensors, flatten=True, learn_statistics=True), np.float32(np.eye(4, 2))

def run(obs):
    state = pipeline.step(pipeline.init(obs, 0), obs, True)[0]
    def step(state, _):
        return pipeline.step(state, obs, False, reward=obs[:, 0])
    return jax.lax.scan(step, state, length=2)[1][-1]

second = jax.devices("cpu")[1]
assert {it.device for it in jax.tree.leaves(pipeline.init(jax.device_put(obs, second)))} == {second}
expected, rows = run(jax.numpy.asarray(obs)), jax.sharding.PartitionSpec("rows")
with jax.set_mesh(jax.make_mesh((2,), ("rows",), devices=jax.devices("cpu"))):
    split, pipeline = jax.device_put(obs, rows), copy.deepcopy(pipeline)
    assert jax.jit(jax.shard_map(run, in_specs=rows, out_specs=rows))(split).shape == (4, 5)
    np.testing.assert_allclose(jax.jit(run)(split), expected, 1e-5)
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_the_first_step_begins_every_row(make):
    pipeline, obs = Pipeline(s.VectorSensor().delay(1), PAIR), make(np.float32([[1, 2]]))
    assert pipeline.step(pipeline.init(obs), obs, False)[1].tolist() == [[1, 2]]


def test_an_action_may_be_left_out_only_where_all_rows_begin(make):
    sensors = [s.VectorSensor("action"), s.RawSensor("reward")]
    pipeline, obs = Pipeline(sensors, PAIR, ACTIONS, flatten=True), make(np.zeros((2, 2)))
    for began in (True, make([True, True])):
        state, reading = pipeline.step(pipeline.init(obs), obs, began)
        assert reading.tolist() == [[0] * 4] * 2
    with pytest.raises(ValueError, match="'last_action' cannot read 'action'.*given no action="):
        pipeline.step(state, obs, make([True, False]), reward=make([1.0, 2.0]))
    reading = pipeline.step(state, obs, make([1.0, 0.0]), action=make([1, 2]), reward=np.ones(2))[1]
    assert reading.tolist() == [[0, 0, 0, 0], [0, 0, 1, 1]]


def test_statistics_are_saved_loaded_merged_and_exported(make, tmp_path):
    from sensorgym.deploy import Agent, export

    sensor, seen = s.VectorSensor().normalize(), np.random.default_rng(0).normal(3, 2, (2, 200, 2))
    learning, first = Pipeline(sensor, PAIR, learn_statistics=True), make(np.float32(seen[0]))
    start = learning.init(first)
    learning.statistics(learning.step(start, first, True)[0]).save(tmp_path / "first.json")
    assert not learning.statistics(start)["state"].count.any()

    resumed = Pipeline(sensor, PAIR, statistics=tmp_path / "first.json", learn_statistics=True)
    learnt = resumed.statistics(
        resumed.step(resumed.init(first), make(np.float32(seen[1])), True)[0]
    )
    learnt.merge(copy.deepcopy(learnt))  # What both loaded counts once.
    thrice = np.concatenate([*seen, seen[1]])
    assert_close(
        vars(learnt["state"]),
        {"mean": thrice.mean(0), "variance": thrice.var(0), "count": [600] * 2},
    )

    frozen = Pipeline(sensor, PAIR, statistics=learnt)
    state, reading = frozen.step(frozen.init(first), first, True)
    assert_close(reading, (seen[0] - thrice.mean(0)) / thrice.std(0))
    assert frozen.statistics(state)["state"].count.tolist() == [600] * 2
    export(s.SensorSuite(sensor, PAIR, statistics=learnt), None, tmp_path / "agent.onnx")
    assert_close(reading[0], Agent(tmp_path / "agent.onnx").reset(seen[0, 0]))


def test_moments_go_on_learning_after_a_trillion_rows(make):
    sensor, rows, steps, before = s.VectorSensor().normalize(), 64, 50, 10**12 + 1
    statistics = Pipeline(sensor, PAIR, learn_statistics=True)
    obs = make(np.full((rows, 2), 1100, np.float32))
    document = statistics.statistics(statistics.init(obs)).state_dict()
    document["sensors"]["state"] |= {
        "count": [before] * 2,
        "mean": [100.1] * 2,
        "squares": [before] * 2,
    }
    pipeline = Pipeline(sensor, PAIR, statistics=document, learn_statistics=True)
    state = pipeline.init(obs)
    for _ in range(steps):
        state = pipeline.step(state, obs, False)[0]
    learnt, share = pipeline.statistics(state)["state"], rows * steps / (before + rows * steps)
    assert learnt.count.tolist() == [before + rows * steps] * 2
    np.testing.assert_allclose(learnt.mean - 100.1, share * 999.9, 1e-3)
    np.testing.assert_allclose(learnt.variance - 1, share * 999.9**2, 1e-3)


def test_a_constant_scores_zero_and_a_far_mean_keeps_its_variance(make):
    values = np.random.default_rng(0).normal([123.456, 1000], [0, 0.1], (3, 3001, 2))
    values, pipeline = (
        np.float32(values),
        Pipeline(s.VectorSensor().normalize(), PAIR, learn_statistics=True),
    )
    state = pipeline.init(make(values[0]))
    for time, obs in enumerate(values, 1):
        state, reading = pipeline.step(state, make(obs), False)
        seen = np.float64(values[:time, :, 1])
        assert not to_host(reading)[:, 0].any()
        np.testing.assert_allclose(
            to_host(reading)[:, 1], (obs[:, 1] - seen.mean()) / seen.std(), 0, 2e-3
        )


def test_a_pipeline_is_copied_and_goes_on_from_a_state(make, clone):
    pipeline = Pipeline(CHAINS["history"], OBSERVATIONS, learn_statistics=True)
    obs = {"pose": make(np.float32([[1, 2, 3], [0, 0, 1]]))}
    state = pipeline.step(pipeline.init(obs, seed=1), obs, True)[0]
    found = clone(pipeline).step(clone(state), obs, False)[1]
    assert_close(found, to_host(pipeline.step(state, obs, False)[1]))


def test_it_describes_its_readings():
    pipeline = Pipeline([POSE.stack(2), s.RawSensor("obs.gear")], OBSERVATIONS, flatten=True)
    suite = s.SensorSuite(pipeline.sensors, OBSERVATIONS, flatten=True)
    assert pipeline.observation_space == suite.observation_space
    assert (pipeline.describe(), pipeline.flat_labels) == (suite.describe(), suite.flat_labels)
    assert pipeline.explain(np.arange(7))["gear.0"] == 6


def test_torch_keeps_no_graph_and_runs_on_meta():
    torch, pipeline = (
        pytest.importorskip("torch"),
        Pipeline(CHAINS["own"], OBSERVATIONS, learn_statistics=True),
    )
    for device in ("cpu", "meta"):
        obs = {"pose": torch.ones(2, 3, requires_grad=True, device=device), "gear": np.ones(2, int)}
        state, reading = pipeline.step(pipeline.init(obs), obs, True)
        arrays = [reading, *leaves(tuple(state["stages"]))]
        assert {(it.device.type, it.requires_grad) for it in arrays} == {(device, False)}


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ((s.LidarSensor(3, 5),), "LidarSensor 'lidar' .* spatial sensors run on NumPy alone"),
        ((s.VectorSensor("env.fuel", size=1),), "a Pipeline has no env. .* as info="),
        ((Total(), PAIR), "Total 'total': it runs on NumPy alone"),
        ((s.VectorSensor(), (2,)), "observation_space must be a Gymnasium space, found a .*tuple"),
        ((s.VectorSensor().normalize(), PAIR), "have no statistics.*learn_statistics=True"),
    ],
)
def test_what_a_pipeline_refuses(arguments, problem):
    with pytest.raises((TypeError, ValueError), match=problem):
        Pipeline(*arguments).init(np.zeros((2, 2)))


@pytest.mark.parametrize(
    ("sensor", "given", "problem"),
    [
        (s.VectorSensor(), {"obs": np.zeros((3, 2))}, r"each of the 2 envs, found shape \(3, 2\)"),
        (s.VectorSensor(), {"obs": np.zeros((2, 3))}, "'obs': expected 2 values, found 3"),
        (s.RawSensor(), {"obs": np.zeros((2, 3))}, r"expected shape \(2,\), found \(3,\)"),
        (s.VectorSensor(), {"began": np.zeros((2, 2))}, r"began must be .* found shape \(2, 2\)"),
        (s.VectorSensor("info.a", size=1), {}, "cannot read 'info.a': step.. was given no info="),
        (s.VectorSensor("info.a", size=1), {"info": {"b": 1}}, "has no key 'a'"),
        (s.VectorSensor("info.a.2", size=1), {"info": {"a": np.zeros((2, 2))}}, "no part '2'"),
        (s.VectorSensor("info.a.0", size=1), {"info": {"a": [[1], [2]]}}, "a list is read row"),
        (s.VectorSensor("info.a", size=1), {"info": {"a": "ab"}}, "array of numbers, found 'ab'"),
        (s.ImageSensor("info.a"), {"info": {"a": np.zeros((2, 3))}}, "expected height × width"),
    ],
)
def test_an_array_that_does_not_fit_raises_at_once(make, sensor, given, problem):
    pipeline, obs = Pipeline(sensor, PAIR), make(np.zeros((2, 2)))
    with pytest.raises(ValueError, match=problem):
        pipeline.step(pipeline.init(obs), **{"obs": obs, "began": True} | given)


def test_importing_loads_neither_jax_nor_torch():
    code = (
        "import sys, sensorgym.functional, sensorgym.wrappers.vector\n"
        "assert not {'jax', 'torch'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
