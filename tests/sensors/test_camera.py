import math

import numpy as np
import pytest
import shapely

from sensorgym.sensors import CameraSensor
from tests.scene.reference import random_scene, view_point
from tests.support import scene_with_observer, sense

RED = (255, 0, 0)


@pytest.mark.parametrize("seed", range(10))
def test_pixels_agree_with_shapely(seed):
    y_down, width, height, pixel = seed % 2 == 1, 60, 44, 0.25
    scene, me, things = random_scene(seed, y_down=y_down)
    rows, columns = np.mgrid[:height, :width] + 0.5
    x, y = view_point(me, y_down, (height / 2 - rows) * pixel, (columns - width / 2) * pixel)
    expected = np.zeros((height, width, 3), np.uint8)
    expected[np.hypot(x - me.position[0], y - me.position[1]) < 0.25] = (0, 0, 255)
    sure = np.ones((height, width), bool)
    for _, geometry, _, color in things:
        expected[shapely.contains_xy(geometry, x, y)] = color
        if geometry.area == 0:
            sure &= ~shapely.contains_xy(geometry.buffer(pixel), x, y)
    found = sense(scene, CameraSensor(width * pixel, width=width, height=height))
    np.testing.assert_array_equal(found[sure], expected[sure])


@pytest.mark.parametrize("degrees", [0, 20, 45, 70, 90, 160])
def test_a_thin_segment_is_one_pixel_wide(degrees):
    scene, _ = scene_with_observer()
    end = 1e6 * np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))])
    scene.add_segment(0.01 - end, end + 0.01, color=RED)
    line = sense(scene, CameraSensor(20, width=20, height=20, rotate=False))[..., 0] > 0
    assert line.sum() == 20
    assert (line.sum(axis=0) == 1).all() or (line.sum(axis=1) == 1).all()


@pytest.mark.parametrize(("y_down", "row"), [(False, 1), (True, 3)])
def test_without_rotation_the_view_is_as_on_screen(y_down, row):
    scene, _ = scene_with_observer(angle=2, y_down=y_down)
    scene.add_box((2, 1), (1, 1), color=RED)
    picture = sense(scene, CameraSensor(5, width=5, height=5, rotate=False))
    assert np.argwhere(picture[..., 0]).tolist() == [[row, 4]]


def test_the_image_options_apply():
    scene, _, _ = random_scene(3)
    color = sense(scene, CameraSensor(12, width=20, height=10))
    first = sense(scene, CameraSensor(12, width=20, height=10, channels_first=True))
    grey = sense(scene, CameraSensor(12, width=20, height=10, grayscale=True, dtype="float32"))
    np.testing.assert_array_equal(first, color.transpose(2, 0, 1))
    np.testing.assert_allclose(grey, color.mean(axis=2, keepdims=True) / 255, atol=1e-6)


def test_a_tags_default_colour_does_not_depend_on_the_scene():
    def color_of_food(*tags):
        scene, _ = scene_with_observer()
        for tag in tags:
            scene.add_circle((0, 0) if tag == "food" else (50, 0), 1, tag=tag)
        return sense(scene, CameraSensor(1, width=1, height=1)).tolist()

    assert color_of_food("food", "wall") == color_of_food("wall", "food") != color_of_food()
