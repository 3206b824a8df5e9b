"""What the graph makes of measurements, beside a wrapped env over whole episodes."""

import enum
from dataclasses import dataclass, replace

import gymnasium as gym
import numpy as np
import pytest

from examples.low_pass import LowPass
from sensorgym import SensorWarning
from sensorgym import sensors as s
from sensorgym.deploy import Agent, export
from sensorgym.wrappers import SensorObservation, vector
from tests import catalog
from tests.deploy.support import SPACES, Drift, food, learnt, play_beside, session, shapes
from tests.support import Wander

pytestmark = [catalog.allow_idle_noise, pytest.mark.filterwarnings("error:the file takes one row")]


def squashed(rows):
    return rows.__array_namespace__().tanh(rows / 2)


def nearest(rows):
    return rows.__array_namespace__().min(rows, axis=1)


MODIFIERS = [
    *(it for i, it in enumerate(catalog.MODIFIERS) if i != 6),  # That one is not portable.
    *catalog.CHAINS,
    lambda sensor: sensor.delay(1, at_most=3).normalize().stack(2, padding="repeat"),
    lambda sensor: sensor.stack(2).every(2).normalize().clip(-1, 1),
    lambda sensor: sensor.map(squashed),
]
KINDS = {
    "vector": s.RayPerceptionSensor(catalog.TAGS, 12),
    "entities": s.NearestSensor(catalog.TAGS, 4, 4),
    "picture": s.CameraSensor(10, width=6, height=5),
    "planes": s.CameraSensor(10, width=4, height=5, dtype="float32", channels_first=True),
    "joined": catalog.SPATIAL[-1],
    "whole numbers": s.RawSensor("env.left", space=gym.spaces.Discrete(12)),
}


def same_readings(make, sensors, path, **options):
    env = learnt(SensorObservation(make(), sensors, flatten=True))
    export(env, None, path, keep_delays=True)
    play_beside(env, make(), path, lambda obs, _: obs, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_every_modifier_on_every_kind_of_reading(kind, tmp_path):
    sensors = [replace(modify(KINDS[kind]), name=f"n{i}") for i, modify in enumerate(MODIFIERS)]
    sensors[0] = KINDS[kind]
    same_readings(Drift if kind == "whole numbers" else food, sensors, tmp_path / "agent.onnx")
    assert len(shapes(tmp_path / "agent.onnx")) == 2 + (3 if kind == "joined" else 1)


def test_every_sensor_is_measured(tmp_path):
    listed = [it for it in catalog.SENSORS if not isinstance(it, Wander)]  # It draws at random.
    sensors = [replace(it, name=f"n{i}") for i, it in enumerate(listed)]
    env = learnt(SensorObservation(food(), sensors, flatten=True))
    export(env, None, tmp_path / "agent.onnx")
    play_beside(env, food(), tmp_path / "agent.onnx", lambda obs, _: obs, 1, sensors=sensors)


def test_a_users_portable_modifier_and_a_function_with_a_spec(tmp_path):
    lidar, spec = s.LidarSensor(5, 12), s.ObservationSpec.vector(1, low=0, high=1)
    sensors = [LowPass(lidar.noise(0.1), 0.3).stack(2), replace(lidar.map(nearest, spec), name="m")]
    same_readings(food, sensors, tmp_path / "agent.onnx")


class Keys(enum.Flag):
    JUMP, FIRE = 1, 2


Gear = enum.Enum("Gear", {"LOW": 0, "HIGH": 3})
OF_ACTIONS = {
    "box": [s.VectorSensor("action.1", name="a"), s.VectorSensor("action", low=-1, indices=[1, 0])],
    "discrete": [s.EnumSensor("action", Gear, name="a"), s.EnumSensor("action", Keys, name="b")],
    "multi_discrete": [s.VectorSensor("action.2", name="a"), s.RawSensor("action.0", name="b")],
    "multi_binary": [s.VectorSensor("action", indices=[2], name="a")],
}


@pytest.mark.filterwarnings("ignore::sensorgym.ClippingWarning")
@pytest.mark.parametrize("kind", SPACES)
def test_sensors_of_the_action_have_no_input(kind, tmp_path):
    sensors = [
        s.VectorSensor("action", name="all").stack(2),
        s.RawSensor("action", name="raw"),
        *OF_ACTIONS[kind],
    ]
    same_readings(lambda: Drift(SPACES[kind]), sensors, tmp_path / "agent.onnx")
    assert list(shapes(tmp_path / "agent.onnx")) == ["is_first", "memory_in"]


def test_rows_reset_apart_as_in_a_vector_env(tmp_path):
    def make(sensors):
        envs = gym.vector.SyncVectorEnv([Drift] * 5)
        return vector.SensorObservation(envs, sensors, flatten=True)

    state = s.VectorSensor()
    env = make([LowPass(state.delay(2).stack(3).every(2)), s.VectorSensor("action").stack(2)])
    export(env, None, tmp_path / "agent.onnx", keep_delays=True)
    bare, graph = make(state), session(tmp_path / "agent.onnx")
    expected, raw, began = env.reset(seed=0)[0], bare.reset(seed=0)[0], np.ones(5, bool)
    memory, done = np.zeros((5, graph.get_inputs()[-1].shape[1]), np.float32), ~began
    resets = 0
    for _ in range(40):
        found, memory = graph.run(None, {"state": raw, "is_first": began, "memory_in": memory})
        np.testing.assert_allclose(found, expected, atol=1e-6)
        memory[:, 0] = actions = env.action_space.sample()
        expected, _, terminated, *_ = env.step(actions)
        raw, began, done = bare.step(actions)[0], done, terminated
        resets += 0 < began.sum() < 5
    assert resets > 5


@pytest.mark.filterwarnings("ignore:.*The env has left its own space")
def test_an_env_that_leaves_its_own_space_is_not_pulled_back(tmp_path):
    def make():
        (env := Drift()).observation_space = gym.spaces.Box(-1, 1, (5,))
        return env

    sensor = LowPass(s.VectorSensor().noise(0.1).scale(2), 0.5).stack(2)
    same_readings(make, sensor, tmp_path / "a.onnx")
    assert run_once(tmp_path / "a.onnx", state=[4] * 5)[-1] == 8


def run_once(path, **measurements):
    graph = session(path)
    memory = np.zeros((1, graph.get_inputs()[-1].shape[1]), np.float32)
    feeds = {name: np.float32([value]) for name, value in measurements.items()}
    return graph.run(None, feeds | {"is_first": np.array([True]), "memory_in": memory})[0][0]


def test_in_the_graph_infinity_is_the_bound_and_an_absent_entity_is_zeros(tmp_path):
    space = gym.spaces.Box(-1, 1, (2,))
    sensors = [s.LidarSensor(3, 8), s.VectorSensor(), s.NearestSensor(["a"], 2, 5)]
    export(s.SensorSuite(sensors, space, supplied=["lidar", "nearest"]), None, tmp_path / "a.onnx")
    nearest = [[1, 0.5, 0.5, 1], [0, np.nan, 0.3, 1]]
    found = run_once(
        tmp_path / "a.onnx", lidar=[np.inf, 2, -1], state=[-np.inf, 3], nearest=nearest
    )
    # The env's own space changes no finite value.
    assert found.tolist() == [1, 1, 0, -1, 3, *nearest[0], 0, 0, 0, 0]


def test_the_memory_has_a_width_of_at_least_1_and_none_for_corruption(tmp_path):
    sensor = s.VectorSensor(size=3).bias(1).noise(1).dropout(0.5).delay(0, at_most=5)
    export(s.SensorSuite(sensor), None, tmp_path / "a.onnx")
    assert shapes(tmp_path / "a.onnx") == {
        "state": ["rows", 3],
        "is_first": ["rows"],
        "memory_in": ["rows", 1],
    }
    assert run_once(tmp_path / "a.onnx", state=[1, 2, 3]).tolist() == [1, 2, 3]


@dataclass(frozen=True)
class SinceStart(s.Modifier):
    """How far a value has come since reset. Both are too fine for float32."""

    def transform_spec(self, inner):
        return s.ObservationSpec(inner.shape)

    def transform(self, batch, values, out):
        start = batch.state("start", values.shape[1:], dtype=values.dtype)
        start[...] = batch.xp.where(batch.per_row(batch.began, values), values, start[...])
        out[...] = values - start[...]


@pytest.mark.parametrize(("dtype", "step"), [(np.float64, 0.125), (np.int64, 1)])
def test_the_memory_keeps_what_float32_would_round(dtype, step, tmp_path):
    sensor = SinceStart(s.RawSensor(space=gym.spaces.Box(0, 2**40, (1,), dtype)))
    export(s.SensorSuite(sensor), None, tmp_path / "a.onnx")
    agent, start = Agent(tmp_path / "a.onnx"), 1_234_567_891
    agent.reset([start])
    assert agent.step([start + step]).tolist() == [step]


def test_inputs_are_named_after_their_sensors(tmp_path):
    near, far = s.LidarSensor(2, 5), s.LidarSensor(3, 20)
    shared = s.VectorSensor("info.food", size=1, name="is_first")
    sensors = [
        s.ConcatSensor([near.noise(0.1), shared], name="actor"),
        s.ConcatSensor([far, shared], name="critic").stack(2),
        s.VectorSensor(name="observation"),
    ]
    same_readings(food, sensors, tmp_path / "a.onnx")
    names = ["actor.lidar", "is_first_in", "critic.lidar", "observation_in"]
    assert list(shapes(tmp_path / "a.onnx")) == [*names, "is_first", "memory_in"]
    assert list(Agent(tmp_path / "a.onnx", env=food(), sensors=sensors).inputs) == names
    export(SensorObservation(food(), sensors), None, tmp_path / "a.onnx", sensors=["actor"])
    assert list(Agent(tmp_path / "a.onnx", env=food(), sensors=sensors).inputs) == [
        "lidar",
        "is_first_in",
    ]


@pytest.mark.parametrize(
    ("keep", "expected"), [(True, [1, 10]), (False, [3, 30]), (["b"], [3, 10]), (["both"], [1, 10])]
)
def test_keep_delays(keep, expected, tmp_path):
    parts = [s.VectorSensor(f"info.{name}", size=1).delay(2, at_most=4) for name in "ab"]
    suite = s.SensorSuite(s.ConcatSensor(parts, name="both"))
    with pytest.raises(ValueError, match="'a' has a delay of 2.*keep_delays=False"):
        export(suite, None, tmp_path / "a.onnx")
    with pytest.raises(ValueError, match="keep_delays must name.*found 'c'"):
        export(suite, None, tmp_path / "a.onnx", keep_delays=["c"])
    export(suite, None, tmp_path / "a.onnx", keep_delays=keep)
    agent = Agent(tmp_path / "a.onnx")
    agent.reset(info={"a": 1, "b": 10})
    agent.step(info={"a": 2, "b": 20})
    assert agent.step(info={"a": 3, "b": 30}).tolist() == expected


class UsesNumpy(s.Modifier):
    def transform(self, batch, values, out):
        out[...] = np.sort(values)


class Branches(s.Modifier):
    def transform(self, batch, values, out):
        out[...] = values if batch.xp.any(values > 0) else -values


class ReadsEnv(s.Modifier):
    def transform(self, batch, values, out):
        out[...] = values * batch.read("env.dt")


class AlwaysRandom(s.Modifier):
    def transform(self, batch, values, out):
        out[...] = values * batch.xp.astype(batch.uniform(5), values.dtype)


class Disagrees(s.Modifier):
    def transform(self, batch, values, out):
        out[...] = values

    def transform_numpy(self, batch, values, out):
        out[...] = -values


@pytest.mark.parametrize(
    ("modify", "name"),
    [
        *((it, it.__name__) for it in (UsesNumpy, Branches, ReadsEnv, AlwaysRandom, Disagrees)),
        (lambda sensor: sensor.map(np.tanh), r"\.map\(\)"),
    ],
)
def test_a_modifier_that_is_not_portable_is_named_and_the_file_stays(modify, name, tmp_path):
    (path := tmp_path / "a.onnx").write_text("earlier")
    with pytest.raises(ValueError, match=f"{name} of 'state' must be portable"):
        export(SensorObservation(Drift(), modify(s.VectorSensor()).stack(2)), None, path)
    assert path.read_text() == "earlier" and list(tmp_path.iterdir()) == [path]


class CountsRows(s.Modifier):
    def transform(self, batch, values, out):
        out[...] = values + batch.xp.zeros((len(batch), 5), dtype=values.dtype)


def test_a_modifier_that_needs_the_number_of_rows_gives_a_graph_of_one_row(tmp_path):
    with pytest.warns(SensorWarning, match="one row at a time.*CountsRows"):
        same_readings(Drift, CountsRows(s.VectorSensor()).stack(2), tmp_path / "a.onnx")
    assert shapes(tmp_path / "a.onnx")["state"] == [1, 5]


def test_statistics_are_needed_and_the_env_is_left_as_it_was(tmp_path):
    sensor = s.VectorSensor().noise(0.1).normalize().stack(2)
    env, twin = (SensorObservation(Drift(), sensor, learn_statistics=True) for _ in range(2))
    with pytest.raises(ValueError, match=r"\['state'\] have no statistics"):
        export(env, None, tmp_path / "a.onnx")
    for each in env, twin:
        each.reset(seed=0)
    with pytest.raises(ValueError, match="still learning, and have seen only 1 readings"):
        export(env, None, tmp_path / "a.onnx")
    for each in env, twin:
        each.step(1)
    export(env, None, tmp_path / "a.onnx")
    np.testing.assert_array_equal(env.step(2)[0], twin.step(2)[0])
    assert env.corruption and env.statistics["state"].count[0] == 3
