"""Other libraries' arrays and containers read like NumPy's and Python's own."""

import enum
from collections import UserDict, UserList, defaultdict, deque
from dataclasses import dataclass
from types import MappingProxyType, SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from sensorgym import sensors as s
from sensorgym.wrappers import SensorObservation, vector
from tests.support import Counter, Playback


class Tensor:
    """Like torch's: hashed by identity, and no Sequence."""

    def __init__(self, values, device="cpu"):
        self.values, self.device = np.array(values), device
        self.ndim = self.values.ndim

    def __array__(self, dtype=None, copy=None):
        return self.values

    def __len__(self):
        return len(self.values)

    def __getitem__(self, index):
        return Tensor(self.values[index], self.device)

    def __dlpack_device__(self):
        return (1, 0) if self.device == "cpu" else (2, 0)

    def clone(self):
        return Tensor(self.values, self.device)


@pytest.fixture(params=["stand-in", "torch", "jax.numpy"])
def tensor(request):
    return Tensor if request.param == "stand-in" else pytest.importorskip(request.param).asarray


class Mood(enum.Enum):
    CALM, ANGRY = 1, 2


class Keys(enum.Flag):
    RED, BLUE = 1, 2


@dataclass(frozen=True)
class Written(s.Sensor):
    def spec(self):
        return s.ObservationSpec.vector(4)

    def write(self, step, writer):
        writer.add(step.obs)
        writer.add_one_hot(step.obs, 3)


@dataclass(frozen=True)
class Doubled(s.BatchSensor):
    def spec(self):
        return s.ObservationSpec.vector(2)

    def write_batch(self, batch, out):
        out[:] = 2 * batch.read("obs")


PAIR = spaces.Box(-9, 9, (2,))
CASES = [
    (s.VectorSensor(), spaces.Discrete(3), 1, [0, 1, 0]),
    (s.VectorSensor(), spaces.Discrete(3, start=-1), [1], [0, 0, 1]),
    (s.VectorSensor(), spaces.MultiDiscrete([2, 2]), [1, 0], [0, 1, 1, 0]),
    (s.VectorSensor(), PAIR, [1.5, 2.0], [1.5, 2]),
    (s.VectorSensor("obs.1"), PAIR, [1.5, 2.0], [2]),
    (s.RawSensor(), spaces.MultiBinary(2), [0, 1], [0, 1]),
    (s.EnumSensor("obs", Mood), spaces.Discrete(3), 2, [0, 1]),
    (s.EnumSensor("obs", Keys), spaces.Discrete(4), 3, [1, 1]),
    (s.BufferSensor("obs", 2, 1), spaces.Box(0, 9, (1, 1)), [[4.0]], [[1, 4], [0, 0]]),
    (s.ImageSensor("obs"), spaces.Box(0, 1, (1, 2)), [[0.0, 1.0]], [[[0], [255]]]),
    (Written(), spaces.Discrete(3), 2, [2, 0, 0, 1]),
    (Doubled(), PAIR, [1.5, 2.0], [3, 4]),
]


class Batch(gym.vector.VectorEnv):
    metadata = {"autoreset_mode": gym.vector.AutoresetMode.NEXT_STEP}

    def __init__(self, space, obs, info=None, **attributes):
        self.num_envs, self.obs, self.info = 2, obs, info or {}
        self.single_observation_space, self.single_action_space = space, spaces.Discrete(2)
        self.observation_space = gym.vector.utils.batch_space(space, 2)
        self.action_space = spaces.MultiDiscrete([2, 2])
        vars(self).update(attributes)

    def reset(self, *, seed=None, options=None):
        return self.obs, self.info


@pytest.mark.parametrize(("sensor", "space", "value", "expected"), CASES)
def test_tensors_read_as_arrays(tensor, sensor, space, value, expected):
    assert s.SensorSuite(sensor, space).reset(tensor(value)).tolist() == expected
    env = vector.SensorObservation(Batch(space, tensor([value, value])), sensor)
    assert env.reset()[0].tolist() == [expected, expected]


@pytest.mark.parametrize(("sensor", "space", "value", "_"), CASES)
def test_an_array_on_a_gpu_is_refused(sensor, space, value, _):
    message = f"{sensor.name}.* on the CPU.*found a Tensor on cuda:0"
    with pytest.raises((TypeError, ValueError), match=message):
        s.SensorSuite(sensor, space).reset(Tensor(value, "cuda:0"))
    with pytest.raises((TypeError, ValueError), match=message):
        vector.SensorObservation(Batch(space, Tensor([value, value], "cuda:0")), sensor).reset()


def test_tensors_with_gradients_and_lists_of_them():
    torch = pytest.importorskip("torch")
    values, suite = (
        torch.tensor([1.0, 2.0], requires_grad=True) * 2,
        s.SensorSuite(CASES[3][0], PAIR),
    )
    assert suite.reset(values).tolist() == suite.reset(list(values)).tolist() == [2, 4]


def test_a_tensor_as_the_action(tensor):
    env = SensorObservation(Counter(), s.VectorSensor("action"))
    env.reset()
    assert env.step(tensor(1))[0].tolist() == [0, 1]


@pytest.mark.parametrize("kind", [Tensor, UserList, deque])
def test_an_action_is_read_as_it_was_before_the_env_changed_it(kind):
    class Eraser(Playback):
        def step(self, action):
            if not isinstance(action, int):
                getattr(action, "values", action)[0] = 0
            return super().step(action)

    inner = Eraser(spaces.Discrete(1), [0], action_space=PAIR)
    env = SensorObservation(inner, s.VectorSensor("action"))
    env.reset()
    assert env.step(kind([3.0, 4.0]))[0].tolist() == [3, 4]


def test_an_info_of_tensors_is_cut_into_rows(tensor):
    info = UserDict(hp=tensor([3, 4]), _hp=tensor([True, True]))
    both = [s.VectorSensor(read, size=1, name=n) for n, read in [("a", "info.hp"), ("b", hp)]]
    env = vector.SensorObservation(Batch(PAIR, np.zeros((2, 2)), info), both, flatten=True)
    assert env.reset()[0].tolist() == [[3, 3], [4, 4]]


def hp(step):
    return step.info["hp"]


@pytest.mark.parametrize("kind", [UserList, deque])
def test_any_sequence_holds_rows(kind):
    players = kind([SimpleNamespace(hp=3), SimpleNamespace(hp=4)])
    inner = Batch(PAIR, np.zeros((2, 2)), players=players)
    env = vector.SensorObservation(inner, s.VectorSensor("env.players.hp", size=1))
    assert env.reset()[0].tolist() == [[3], [4]]


@pytest.mark.parametrize("kind", [tuple, UserList])
def test_one_value_in_any_sequence_sets_its_slot(kind):
    assert s.SensorSuite(s.EnumSensor("obs", Mood)).reset(kind([2])).tolist() == [0, 1]


def test_sensors_in_any_sequence_of_mappings():
    records = [{"type": "VectorSensor", "indices": [1], "modifiers": [{"type": "stack", "n": 2}]}]
    given = UserList(map(MappingProxyType, records))
    assert s.SensorSuite(given, PAIR).reset([1, 2])["state"].tolist() == [0, 2]
    given = pytest.importorskip("omegaconf").OmegaConf.create(records)
    assert s.SensorSuite(given, PAIR).sensors == (s.VectorSensor(indices=[1]).stack(2),)


def test_a_path_into_a_defaultdict_inserts_nothing():
    stock = defaultdict(lambda: defaultdict(lambda: 7.0))
    inner = Playback(spaces.Discrete(1), [0], stock=stock)
    env = SensorObservation(inner, s.VectorSensor("env.stock.wood.0", size=1))
    assert env.reset()[0].tolist() == [7]
    assert not stock


def test_a_subclass_of_a_built_in_sensor_is_used_or_refused():
    class OnlySpec(s.VectorSensor):
        def spec(self):
            return s.ObservationSpec.vector(1)

    class Both(OnlySpec):
        def write(self, step, writer):
            writer.add(sum(step.obs))

    assert s.SensorSuite(Both(), PAIR).reset([1, 2]).tolist() == [3]
    with pytest.raises(TypeError, match=r"OnlySpec 'state' defines spec\(\)"):
        s.SensorSuite(OnlySpec(), PAIR)
