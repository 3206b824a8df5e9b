"""VectorSensor and RawSensor, and through them the sources."""

import types

import numpy as np
import pytest
from gymnasium import spaces

from sensorgym.sensors import RawSensor, SensorSuite, VectorSensor
from sensorgym.wrappers import SensorObservation
from tests.support import Counter, Playback, numbers, play

SPACES = [
    spaces.Box(-2, 3, (2, 3)),
    spaces.Box(-1, 1, (), np.float64),
    spaces.Box(0, 9, (2,), np.int32),
    spaces.Discrete(4, start=-1),
    spaces.MultiDiscrete([2, 3], start=[1, 0]),
    spaces.MultiDiscrete([[2, 3], [4, 2]]),
    spaces.MultiBinary([2, 2]),
]
NESTED = spaces.Dict([("z", spaces.Tuple(SPACES)), ("a", spaces.Dict({"b": spaces.Discrete(2)}))])


@pytest.mark.parametrize("space", [*SPACES, NESTED])
def test_a_space_flattens_as_in_gymnasium(space):
    space.seed(0)
    samples = [space.sample() for _ in range(5)]
    env, flat = (
        SensorObservation(Playback(space, samples), VectorSensor()),
        spaces.flatten_space(space),
    )
    assert env.observation_space == spaces.Box(np.float32(flat.low), np.float32(flat.high))
    np.testing.assert_allclose(play(env, 4), [spaces.flatten(space, s) for s in samples], 1e-6)


@pytest.mark.parametrize("space", SPACES)
def test_raw_keeps_shape_dtype_and_values(space):
    sample = space.sample()
    obs = SensorSuite(RawSensor(), space).reset(sample)
    assert (obs.dtype, obs.shape) == (space.dtype, space.shape or (1,))
    np.testing.assert_array_equal(obs, sample)


def test_raw_never_wraps_around_or_rounds():
    suite = SensorSuite(RawSensor("info.mask", space=spaces.MultiBinary(2)))
    assert suite.reset(info={"mask": [True, False]}).tolist() == [1, 0]
    with pytest.warns(UserWarning, match="'mask'.*found 256"):
        assert suite.reset(info={"mask": [256, 0]}).tolist() == [1, 0]
    for bad, message in (([0.5, 0], "whole"), ([np.nan, 0], "finite"), ([1], r"shape \(2,\)")):
        with pytest.raises(ValueError, match=f"'mask'.*{message}"):
            suite.reset(info={"mask": bad})


def test_paths_follow_attributes_keys_and_indices():
    player = types.SimpleNamespace(bag={"coins": [3, 4], 7: 5})
    env = Playback(
        spaces.Dict(goal=spaces.Box(0, 9, (2,))), [{"goal": np.float32([1, 2])}], player=player
    )
    reads = ["obs.goal.1", "env.player.bag.coins.-1", "env.player.bag.7", lambda step: step.reward]
    wrapped = SensorObservation(env, [VectorSensor(read, size=1) for read in reads], flatten=True)
    assert list(wrapped.specs) == ["goal", "coins", "bag", "vector"]
    assert wrapped.reset()[0].tolist() == [2, 4, 5, 0]
    env.player = types.SimpleNamespace(bag={"coins": [6], 7: 8})
    assert wrapped.step(0)[0].tolist() == [2, 6, 8, 1]


def test_at_reset_action_and_reward_read_zero():
    actions = spaces.Tuple([spaces.Discrete(2, start=1), spaces.Box(1, 2, (1,))])
    suite = SensorSuite(
        [VectorSensor("action"), VectorSensor("reward")], None, actions, flatten=True
    )
    assert list(suite.specs) == ["last_action", "last_reward"]
    for _ in range(2):
        assert suite.reset().tolist() == [0, 0, 0, 0]
        assert suite.reset() in suite.observation_space
        assert suite.step(None, (2, [1.5]), -3).tolist() == [0, 1, 1.5, -3]


def test_indices_pick_elements_with_their_bounds_and_labels():
    space = spaces.Box(np.float32([0, -1, -2]), np.float32([1, 2, 3]))
    suite = SensorSuite(VectorSensor(indices=[2, 0]), space)
    assert suite.reset([1, np.nan, 3]).tolist() == [3, 1]
    assert (suite.specs["state"].low.tolist(), suite.specs["state"].labels) == ([-2, 0], ("2", "0"))


def test_clipping_warns_once_and_names_the_label():
    env = SensorObservation(numbers(300, 5, 400), VectorSensor(low=0, high=100, labels=["speed"]))
    with pytest.warns(
        UserWarning, match="'state': 'speed' must be from 0 to 100, found 300"
    ) as caught:
        assert play(env, 2) == [[100], [5], [100]]
    assert len(caught) == 1


def test_a_discrete_value_outside_its_space_warns():
    with pytest.warns(UserWarning, match="from 0 to 2, found 3"):
        assert SensorSuite(VectorSensor(), spaces.Discrete(3)).reset(3).tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([1, 2], "expected 3 values, found 2"),
        (7, "expected 3 values, found 1"),
        ([1, np.nan, 3], "'1' must be finite"),
        ([np.inf, 0, 0], "'0' must be finite"),
        (None, "expected numbers"),
        (["1", "2", "3"], "expected numbers"),
        ([1, [2, 3]], "numbers"),
    ],
)
def test_bad_values_name_the_sensor(value, message):
    with pytest.raises(ValueError, match=f"'arm'.*{message}"):
        SensorSuite(VectorSensor("info.arm", size=3)).reset(info={"arm": value})


def test_pad_pads_or_cuts_with_one_warning():
    suite = SensorSuite(VectorSensor(size=3, low=1, on_mismatch="pad"))
    with pytest.warns(UserWarning, match="expected 3 values, found 4") as caught:
        found = [suite.reset([1, 2, 3, 4]).tolist(), suite.step([5, 6]).tolist()]
    assert (found, len(caught)) == ([[1, 2, 3], [5, 6, 0]], 1)
    with pytest.warns(UserWarning, match="space of 1"):
        assert play(SensorObservation(Counter(), VectorSensor(size=2, on_mismatch="pad")), 0) == [
            [1, 0]
        ]


@pytest.mark.parametrize(
    ("sensor", "message"),
    [
        (VectorSensor("env.cont", size=1), "'cont'.*closest is 'count'"),
        (VectorSensor("info.cont", size=1), "no key 'cont'.*closest is 'count'"),
        (VectorSensor("obs.3"), "'obs.3'"),
        (VectorSensor("obs.goal"), "no part 'goal'"),
        (VectorSensor("env.count"), "needs size="),
        (VectorSensor(size=4), "expected 4 values, found a space of 1"),
        (VectorSensor(indices=[1]), "indices must be below"),
        (VectorSensor(labels=["a", "b"]), "'state': labels must have 1"),
        (VectorSensor("env.{agent}", size=1), "only a PettingZoo env"),
        (VectorSensor("render", size=1), "render_mode='rgb_array'"),
        (RawSensor("env.count"), "needs space="),
    ],
)
def test_sources_that_cannot_be_read(sensor, message):
    with pytest.raises(ValueError, match=message):
        SensorObservation(Counter(), sensor).reset()


@pytest.mark.parametrize("read", ["evn.x", "", "env..x", "env.__class__", "__import__('os')"])
def test_a_path_is_checked_when_the_sensor_is_made(read):
    with pytest.raises(ValueError, match="read"):
        VectorSensor(read, size=1)


def test_labels_that_clip_together_are_all_named():
    with pytest.warns(UserWarning, match=r"'a' must be.*So are \['b'\]"):
        SensorSuite(VectorSensor(size=2, high=1, labels=["a", "b"])).reset([5, 6])


def test_an_error_in_a_function_names_the_sensor():
    with pytest.raises(AttributeError, match="source of VectorSensor 'vector'.*with a Step"):
        SensorSuite(VectorSensor(lambda env: env.speed, size=1)).reset()


def test_the_action_is_the_one_given_even_if_the_env_changes_it():
    class Eraser(Counter):
        def step(self, action):
            action *= 0
            return super().step(action)

    inner = Eraser()
    inner.action_space = spaces.Box(0, 1, (1,))
    env = SensorObservation(inner, VectorSensor("action"))
    env.reset()
    assert env.step(np.float32([0.5]))[0] == 0.5


@pytest.mark.parametrize(("read", "hint"), [("evn.x", "'env'"), ("player.x", "'env.player.x'")])
def test_a_wrong_root_gets_the_hint_that_fits(read, hint):
    with pytest.raises(ValueError, match=f"{hint}.$"):
        VectorSensor(read, size=1)
