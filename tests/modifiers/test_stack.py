import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from sensorgym.sensors import ImageSensor, RawSensor, SensorSuite, StackingSensor, VectorSensor
from sensorgym.wrappers import SensorObservation
from tests.support import Counter, Playback, numbers, play


def test_unitys_values():
    env = SensorObservation(
        numbers((1, 2), (3, 4), (5, 6), (7, 8), (5, 6)), VectorSensor().stack(3)
    )
    assert play(env, 3) == [
        [0, 0, 0, 0, 1, 2],
        [0, 0, 1, 2, 3, 4],
        [1, 2, 3, 4, 5, 6],
        [3, 4, 5, 6, 7, 8],
    ]
    assert env.reset()[0].tolist() == [0, 0, 0, 0, 5, 6]
    assert env.sensors == (StackingSensor(VectorSensor(), 3),)


def test_unitys_image_values():
    frames = np.arange(1, 13, dtype=np.uint8)
    last = Playback(spaces.Box(0, 255, (2, 1, 2), np.uint8), frames.reshape(3, 2, 1, 2))
    found = np.reshape(play(SensorObservation(last, ImageSensor("obs").stack(2)), 1), (2, -1))
    assert found.tolist() == [[0, 0, 1, 2, 0, 0, 3, 4], [1, 2, 5, 6, 3, 4, 7, 8]]
    first = Playback(spaces.Box(0, 255, (2, 2), np.uint8), frames.reshape(3, 2, 2))
    env = SensorObservation(first, ImageSensor("obs", channels_first=True).stack(2))
    assert env.observation_space.shape == (2, 2, 2)
    assert np.reshape(play(env, 2), (3, -1)).tolist() == [
        [0, 0, 0, 0, 1, 2, 3, 4],
        [*range(1, 9)],
        [*range(5, 13)],
    ]


@pytest.mark.parametrize(("padding", "expected"), [("zero", [0, 2, 5]), ("repeat", [2, 2, 5])])
def test_padding_is_inside_the_space(padding, expected):
    env = SensorObservation(numbers(2, 5, low=1, high=5), VectorSensor().stack(3, padding))
    assert play(env, 1)[1] == expected
    assert np.float32(expected) in env.observation_space
    assert env.observation_space.low.min() == (padding == "repeat")


@pytest.mark.parametrize(("padding", "pad"), [("zero", 0), ("repeat", 1)])
def test_a_stride_is_refreshed_at_every_step(padding, pad):
    env = SensorObservation(Counter(), VectorSensor().stack(3, padding, stride=2))
    for _ in range(2):
        assert play(env, 6) == [[max(t - 4, pad), max(t - 2, pad), t] for t in range(1, 8)]
    assert env.specs["state"].labels == ("0[t-4]", "0[t-2]", "0[t]")


@pytest.mark.parametrize(("ours", "theirs"), [("zero", "zero"), ("repeat", "reset")])
@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(-1, 1, (5,)),
        spaces.Box(0, 255, (40, 48, 3), np.uint8),
        spaces.Box(0, 255, (7, 9, 1), np.uint8),
        spaces.Box(-9, 9, (3, 1), np.int8),
    ],
)
def test_stacks_agree_with_gymnasium(space, ours, theirs):
    space.seed(0)
    frames = [space.sample() for _ in range(20)]
    env = SensorObservation(Playback(space, frames), RawSensor().stack(4, ours))
    peer = gym.wrappers.FrameStackObservation(Playback(space, frames), 4, padding_type=theirs)
    for _ in range(2):
        for found, expected in zip(play(env, 6), play(peer, 6), strict=True):
            np.testing.assert_array_equal(found, np.concatenate(expected, axis=-1))
    assert env.observation_space.dtype == space.dtype


def test_reading_again_does_not_advance_history():
    suite = SensorSuite(VectorSensor(size=1).stack(3))
    suite.reset(1), suite.step(2)
    assert suite.read().tolist() == suite.read().tolist() == [0, 1, 2]
    assert suite.step(3).tolist() == [1, 2, 3]


def test_a_stack_keeps_at_most_twice_its_frames():
    env = SensorObservation(Counter(), VectorSensor().stack(50))
    env.reset()
    assert 50 <= sum(array.size for it in env._suite.stages for array in it.arrays()) <= 100
