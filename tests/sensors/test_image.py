import cv2
import gymnasium as gym
import numpy as np
import pygame
import pytest
from gymnasium import spaces
from PIL import Image

from sensorgym import ClippingWarning, SensorWarning
from sensorgym.files import load_sensors, save_sensors
from sensorgym.sensors import ImageSensor, SensorSuite
from sensorgym.wrappers import SensorObservation, vector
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
    with pytest.warns(ClippingWarning, match="from 0 to 1, found 7"):
        assert read(np.full((2, 2), 7.0), source_range=(0, 1)).min() == 255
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


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("grayscale", [True, "luma"])
def test_alpha_is_no_part_of_grey(grayscale):
    picture = noise(6, 6, 4)
    picture[0, 0] = 0, 0, 0, 255
    with pytest.warns(SensorWarning, match="taken for alpha"):
        read(picture, box(picture), grayscale=grayscale)
    picture[..., 3] = 255
    found = read(picture, box(picture), grayscale=grayscale)
    assert found[0, 0] == 0
    assert (found == read(picture[..., :3], width=6, height=6, grayscale=grayscale)).all()


def test_four_frames_that_come_first_all_count_for_grey():
    frames = np.zeros((4, 9, 9), np.uint8)
    frames[3] = 200
    assert (read(frames, box(frames), grayscale=True) == 50).all()


def test_sixteen_bit_pictures_use_their_whole_range():
    picture, space = np.full((2, 2), 40000, np.uint16), spaces.Box(0, 65535, (2, 2), np.uint16)
    assert read(picture, space, dtype="float32") == pytest.approx(40000 / 65535)
    with pytest.raises(ValueError, match="source_range"):
        read(picture, grayscale=True)


@pytest.mark.parametrize(
    ("low", "high", "dtype"), [(-1, 1, "f4"), (0, 4, "u1"), (10, 14, "u1"), (1e9, 1e9 + 4, "f8")]
)
def test_source_range_says_what_is_black_and_white(low, high, dtype):
    picture = np.linspace([low], [high], 5).astype(dtype)
    options = {"source_range": (low, high), "dtype": "float32", "grayscale": True}
    for space in (None, spaces.Box(0, 255, (5, 1))):
        found = read(picture, space, width=1, height=5, **options)
        assert found.ravel() == pytest.approx([0, 0.25, 0.5, 0.75, 1], abs=1e-6)


@pytest.mark.parametrize(
    "options",
    [{"source_range": r} for r in [(1, 1), (2, 1), (1,), 255, (0, np.inf)]]
    + [{"crop": c} for c in [(1, 2), 5, "0101", (0, 0.5, 0, 1)]]
    + [{"source_axes": "c"}, {"interpolation": "cubic"}],
)
def test_bad_source_options_are_refused(options):
    with pytest.raises((TypeError, ValueError), match=f"'image':.* {next(iter(options))} must"):
        ImageSensor(**options)


@pytest.mark.filterwarnings("error")
def test_source_axes_says_where_the_channels_are():
    frames, size = noise(9, 84, 84), {"width": 42, "height": 42}
    assert read(frames, box(frames), source_axes="hwc", **size).shape == (42, 42, 84)
    found = read(frames, box(frames), source_axes="chw", **size)
    assert (
        np.abs(found - frames.reshape(9, 42, 2, 42, 2).mean((2, 4)).transpose(1, 2, 0)).max() <= 0.5
    )
    rgb = frames[:3]
    assert (read(rgb, source_axes="chw") == rgb.transpose(1, 2, 0)).all()
    assert read(rgb, box(rgb), source_axes="hwc").shape == (3, 84, 84)
    with pytest.raises(ValueError, match="source_axes='chw'"):
        read(rgb)


def test_a_grey_frame_without_a_space_warns_once():
    suite = SensorSuite(ImageSensor(lambda step: noise(84, 84)).stack(4))
    with pytest.warns(SensorWarning, match="grayscale=True") as caught:
        shapes = suite.reset().shape, suite.step().shape
    assert len(caught) == 1
    assert shapes == ((84, 84, 12),) * 2


class Depth(Counter):
    metadata = {"render_modes": ["depth_array", "rgbd_tuple"]}

    def render(self):
        depth = np.full((4, 6), 1 / self.length, np.float32)
        return depth if self.render_mode == "depth_array" else (super().render(), depth)


@pytest.mark.parametrize(("mode", "path"), [("depth_array", "render"), ("rgbd_tuple", "render.1")])
def test_depth_frames_are_read(mode, path):
    sensor = ImageSensor(path, width=1, height=1, grayscale=True, dtype="float32")
    assert SensorObservation(Depth(4, mode), sensor).reset()[0].item() == pytest.approx(0.25)
    both = gym.vector.SyncVectorEnv([lambda: Depth(4, mode), lambda: Depth(2, mode)])
    found = vector.SensorObservation(both, sensor).reset()[0]
    assert found.ravel() == pytest.approx([0.25, 0.5])


@pytest.mark.parametrize("target", [(84, 84), (7, 300), (211, 161), (1, 1), (105, 23)])
def test_nearest_agrees_with_pillow(target):
    picture = noise(211, 161, 3)  # With odd sizes, few centres lie between two pixels.
    expected = Image.fromarray(picture).resize(target[::-1], Image.Resampling.NEAREST)
    found = read(picture, height=target[0], width=target[1], interpolation="nearest")
    np.testing.assert_array_equal(found, expected)


def test_a_centre_between_two_pixels_takes_the_later_one():
    picture = noise(8, 12, 3)
    found = read(picture, height=4, width=3, interpolation="nearest")
    np.testing.assert_array_equal(found, picture[1::2, 2::4])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "crop", [(3, 17, 0, 30), (None, -4, 5, None), (-9, None, -30, -1), (7, 8, 2, 3)]
)
def test_a_crop_is_a_slice(crop):
    picture = noise(20, 30, 3)
    part = picture[crop[0] : crop[1], crop[2] : crop[3]]
    for source in (picture, picture.transpose(2, 0, 1)):
        np.testing.assert_array_equal(read(source, box(source), crop=crop), part)
    expected = cv2.resize(part, (1, 1), interpolation=cv2.INTER_AREA).astype(int)
    for source in (picture, pygame.surfarray.make_surface(picture.swapaxes(0, 1))):
        assert abs(read(source, crop=crop, width=1, height=1) - expected).max() <= 1


@pytest.mark.parametrize("depth", [8, 16, 24, 32])
@pytest.mark.parametrize("crop", [(3, 17, 1, 28), (-9, None, -30, -1)])
def test_a_crop_of_a_surface_has_its_pixels(crop, depth):
    whole = pygame.Surface((40, 25), depth=depth)
    whole.blit(pygame.surfarray.make_surface(noise(40, 25, 3)), (0, 0))
    surface = whole.subsurface(4, 2, 30, 20)
    pixels = np.frombuffer(pygame.image.tobytes(surface.copy(), "RGB"), np.uint8).reshape(20, 30, 3)
    part = pixels[crop[0] : crop[1], crop[2] : crop[3]]
    found = read(surface, crop=crop, height=part.shape[0], width=part.shape[1])
    np.testing.assert_array_equal(found, part)


@pytest.mark.filterwarnings("error")
def test_what_is_cropped_away_is_not_checked():
    picture = np.array([[np.nan, 7], [1, 0]])
    found = read(picture, crop=(1, 2, 0, 2), width=2, height=1, grayscale=True)
    assert found.ravel().tolist() == [255, 0]


def test_each_row_of_a_batch_is_cropped():
    envs = gym.vector.SyncVectorEnv([lambda: gym.make("CartPole-v1", render_mode="rgb_array")] * 2)
    sensor = ImageSensor(crop=(160, 320, 250, 350), width=100, height=160)
    found = vector.SensorObservation(envs, sensor).reset(seed=0)[0]
    np.testing.assert_array_equal(found, np.array(envs.render())[:, 160:320, 250:350])
    assert (found[0] != found[1]).any()


def test_a_crop_that_does_not_fit_names_the_pictures_size():
    picture = noise(20, 30, 3)
    for space in (None, box(picture)):
        with pytest.raises(ValueError, match="'image'.*nothing of a picture 20 high and 30 wide"):
            read(picture, space, crop=(5, 5, 0, 10))
        with pytest.warns(SensorWarning, match="'image'.*edge of a picture 20 high") as caught:
            suite = SensorSuite(ImageSensor("obs", crop=(0, 30, 0, 20), width=20, height=20), space)
            suite.reset(picture)
            np.testing.assert_array_equal(suite.step(picture), picture[:, :20])
        assert len(caught) == 1


def test_a_crop_to_the_edge_survives_a_sensor_file(tmp_path):
    sensor = ImageSensor(crop=(34, None, None, -8), interpolation="nearest").stack(2)
    save_sensors(tmp_path / "sensors.toml", [sensor])
    assert load_sensors(tmp_path / "sensors.toml") == ([sensor], None)
