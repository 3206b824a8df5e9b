import cv2
import numpy as np
import pygame
import pytest
from gymnasium import spaces

from sensorgym.sensors import ImageSensor, SensorSuite
from sensorgym.wrappers import SensorObservation
from tests.support import Counter


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def read(picture, space=None, **options):
    return SensorSuite(ImageSensor("obs", **options), space).reset(picture)


def box(picture):
    return spaces.Box(0, 255, picture.shape, picture.dtype)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ((210, 160, 3), (84, 84)),
        ((64, 64, 3), (16, 32)),
        ((37, 91, 1), (36, 5)),
        ((9, 7, 4), (1, 1)),
        ((8, 8, 3), (16, 24)),
        ((10, 7, 2), (13, 19)),
        ((400, 600, 3), (84, 84)),
    ],
)
def test_resizing_agrees_with_opencv(source, target):
    picture = noise(*source)
    expected = cv2.resize(picture, target[::-1], interpolation=cv2.INTER_AREA)
    found = read(picture, box(picture), height=target[0], width=target[1])
    assert found.shape == (*target, source[2])
    assert abs(found.astype(int) - expected.reshape(found.shape)).max() <= 1


def test_grey_is_the_mean_or_luma():
    picture = noise(6, 5, 3)
    mean, luma = (read(picture, box(picture), grayscale=kind)[..., 0] for kind in (True, "luma"))
    np.testing.assert_array_equal(mean, np.rint(picture.mean(axis=2)))
    assert abs(luma.astype(int) - cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)).max() <= 1


def test_a_lone_channel_stays():
    picture = noise(8, 8)
    assert read(picture, box(picture), height=4, width=6).shape == (4, 6, 1)


def test_float_and_channels_first():
    picture = noise(6, 5, 3)
    found = read(picture, box(picture), dtype="float32", channels_first=True)
    np.testing.assert_allclose(found, picture.transpose(2, 0, 1) / 255, atol=1e-6)
    assert read(np.full((7, 9, 3), 255, np.uint8), dtype="float32").max() == 1


def test_every_kind_of_source_gives_the_same_picture():
    picture = noise(6, 5, 3)
    rgba = np.dstack([picture, noise(6, 5)])
    surface = pygame.surfarray.make_surface(picture.swapaxes(0, 1))
    for source in (np.asfortranarray(picture), rgba, surface, picture / 255, picture.tolist()):
        np.testing.assert_array_equal(read(source, height=6, width=5), picture)
    levels = picture.astype(np.float32)
    np.testing.assert_array_equal(read(levels, box(levels)), picture)
    assert read(np.eye(2, dtype=bool), height=2, width=2)[0].tolist() == [[255] * 3, [0] * 3]


def test_render_is_the_default_source():
    env = SensorObservation(Counter(render_mode="rgb_array"), ImageSensor())
    assert env.observation_space == spaces.Box(0, 255, (84, 84, 3), np.uint8)
    assert [np.unique(obs).tolist() for obs in (env.reset()[0], env.step(0)[0])] == [[1], [2]]


def test_bad_pictures():
    for value, message in (
        (np.zeros(5), "height × width"),
        (None, "numbers"),
        (np.full((2, 2), np.nan), "finite"),
    ):
        with pytest.raises(ValueError, match=f"'image'.*{message}"):
            read(value)
    with pytest.warns(UserWarning, match="from 0 to 1, found 7"):
        assert read(np.full((2, 2), 7.0)).min() == 255
    with pytest.raises(ValueError, match="'image'.*found the space"):
        read(None, spaces.Discrete(3))


def test_the_space_tells_the_axis_order_and_the_white():
    picture = noise(12, 16, 3)
    first = picture.transpose(2, 0, 1)
    np.testing.assert_array_equal(read(first, box(first)), picture)
    board = np.eye(2, dtype=np.uint8)
    assert read(board, spaces.Box(0, 1, (2, 2), np.uint8), dtype="float32")[..., 0].tolist() == [
        [1, 0],
        [0, 1],
    ]
