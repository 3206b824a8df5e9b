"""The first-person view's overlay and sliders. A unit is 32 pixels, from (64, 64)."""

import numpy as np
import pytest

from sensorgym import sensors as s
from sensorgym.viewer.canvas import ACCENT
from tests.viewer.test_features import box_of, shown

VIEW = {"width": 8, "height": 8, "direction_degrees": -90, "shape_height": 2, "eye_height": 1}


@pytest.mark.parametrize("y_down", [False, True])
def test_the_field_of_view_is_outlined_from_the_mount(y_down):
    sensor = s.FirstPersonSensor(2, fov_degrees=53.13, offset=(0, -1), output="depth", **VIEW)
    lines = (abs(shown(sensor, y_down).render()[:128, :175] - np.array(ACCENT)) < 70).all(axis=2)
    lines[:, :85] = False  # the observer
    assert box_of(lines) == pytest.approx([96, 32, 160, 96], abs=3)


@pytest.mark.parametrize("channels_first", [False, True])
@pytest.mark.parametrize("options", [{}, {"output": "depth"}, {"output": "tags", "tags": ["wall"]}])
def test_the_picture_is_shown(options, channels_first):
    sensor = s.FirstPersonSensor(7, channels_first=channels_first, **options, **VIEW)
    env = shown(sensor)
    pixel = np.moveaxis(env.step(0)[0], 0 if channels_first else -1, -1)[3, 3]
    with_wall = env.render()
    wall = env.unwrapped.wall
    color = {"color": pixel, "depth": int(255.0 * pixel[0]), "tags": wall.color}[sensor.output]
    wall.position = (500, 0)
    env.step(0)
    corner = np.s_[:70, -60:]
    assert (with_wall[corner] == color).all(axis=2).any()
    assert not (env.render()[corner] == color).all(axis=2).any()


def test_every_slider_gives_a_sensor_at_both_ends():
    pytest.importorskip("pygame_gui")
    from sensorgym.inspector.window.settings import settings

    sensor = s.FirstPersonSensor(9, eye_height=2)
    sliders = {it.title: it for it in settings(sensor)}
    assert {"Field of View", "Width", "Height", "Eye Height"} <= sliders.keys()
    assert "Shape Height" not in sliders
    for slider in sliders.values():
        for value in (slider.value(slider.least), slider.value(slider.most)):
            assert slider.read(slider.write(sensor, value)) == value
