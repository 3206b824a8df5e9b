"""The view from above that goes beside an env's own frame."""

import itertools

import cv2
import numpy as np
import pytest

from sensorgym import sensors as s
from sensorgym.inspector.session import Session
from sensorgym.scene import MujocoScene
from sensorgym.scene.colors import tag_color
from sensorgym.viewer import Viewer
from sensorgym.wrappers import SensorObservation
from tests.support import Counter, scene_with_observer

RED, SIDE = (255, 0, 0), 256
TAGS = ["wall", "enemy", "coin", "goal", "food", "poison", "rock", "door", "key", "player"]


def wrapped(scene, sensors):
    inner = Counter(render_mode="rgb_array")
    inner.scene = scene
    env = SensorObservation(inner, sensors)
    env.reset()
    return env


def panel(scene, sensors):
    return wrapped(scene, sensors).render()[:SIDE, -SIDE:]


def room(position=(0, 0)):
    """Walls from -10 to 10."""
    scene, _ = scene_with_observer(position)
    for sign in (-1, 1):
        scene.add_box((9.5 * sign, 0), (1, 20), tag="wall", color=RED)
        scene.add_box((0, 9.5 * sign), (20, 1), tag="wall", color=RED)
    return scene


def red_span(picture):
    columns = np.nonzero((picture == RED).all(axis=2))[1]
    return columns.min(), columns.max() + 1


@pytest.mark.parametrize("position", [(0, 0), (7, -6)])
@pytest.mark.parametrize("far", [100, 1e9])
def test_a_generous_range_does_not_shrink_the_world(position, far):
    sensors = [
        s.NearestSensor(["wall"], 4, far),
        s.LidarSensor(8, far),
        s.RayPerceptionSensor(["wall"], far),
    ]
    expected = SIDE / 2 * (1 + np.array([-1, 1]) / 1.05)
    assert red_span(panel(room(position), sensors)) == pytest.approx(expected, abs=1.5)


def test_a_grid_is_shown_whole_however_small_the_world():
    sensors = [s.NearestSensor(["wall"], 4, 1000), s.GridSensor(["wall"], 3, 4, 20)]
    left, right = red_span(panel(room(), sensors))
    assert right - left == pytest.approx(SIDE * 20 / 105, abs=2)


def test_a_short_range_follows_the_observer():
    span = red_span(panel(room((7, 0)), s.LidarSensor(1, 4, direction_degrees=90)))
    assert span == pytest.approx(SIDE / 2 * (1 + np.array([2, 3]) / 4.2), abs=1.5)


def test_an_observer_that_is_alone_does_not_fill_the_picture():
    picture = panel(scene_with_observer(radius=1)[0], s.NearestSensor(["agent"], 1, 10))
    blue = (picture[..., 2] > 200) & (picture[..., 0] < 30)
    assert 0 < blue.sum() < np.pi * (SIDE / 21) ** 2


def test_a_hit_on_the_ground_of_a_3d_world_stays_in_the_picture():
    mujoco = pytest.importorskip("mujoco")
    model = mujoco.MjModel.from_xml_string("""<mujoco><worldbody><geom type="plane" size="0 0 1"/>
      <body name="a" pos="0 0 1" zaxis="1 0 4"><geom size="0.2"/></body></worldbody></mujoco>""")
    inner = Counter(render_mode="rgb_array")
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    inner.model, inner.data = model, data
    env = SensorObservation(inner, s.LidarSensor(1, 10), scene=MujocoScene("a"))
    env.reset()
    columns = np.nonzero(env.render()[:SIDE, -SIDE:, 2] > 200)[1]
    assert columns.max() == pytest.approx(SIDE / 2 * (1 + 17**0.5 / 10.5), abs=5)


def row_of_things():
    scene, _ = scene_with_observer((0, -3))
    for i, tag in enumerate(TAGS):
        scene.add_box((2 * i - 9, 0), (2, 2), tag=tag)
    return scene


def least_difference(colors):
    lab = cv2.cvtColor(np.float32([colors]) / 255, cv2.COLOR_RGB2Lab)[0]
    return min(np.linalg.norm(a - b) for a, b in itertools.combinations(lab, 2))


def test_tags_get_distinct_colours_in_the_picture_and_the_inspector():
    env = wrapped(row_of_things(), s.NearestSensor(["agent"], 1, 100))
    columns = SIDE / 2 * (1 + np.arange(-9, 10, 2) / 10.5)
    colors = env.render()[round(SIDE / 2 * (1 - 1.125 / 10.5)), -SIDE:][columns.astype(int)]
    assert least_difference([tag_color(tag) for tag in TAGS]) < 15
    assert least_difference(colors) > 25
    expected = dict(zip(TAGS, map(tuple, colors.tolist()), strict=True))
    assert Session(env, None, 0).colors() == {"agent": (0, 0, 255), **expected}


def test_what_sensors_can_read_keeps_the_default_colours():
    scene = row_of_things()
    env = wrapped(scene, s.CameraSensor(24, dtype="uint8"))
    env.render()
    env.unwrapped.viewer = viewer = Viewer((-10, -4), (10, 4))
    for picture in (env.step(0)[0], viewer.render(scene, "rgb_array")[:256]):
        assert all((picture == tag_color(tag)).all(axis=2).any() for tag in TAGS)
    assert all(Session(env, None, 0).colors()[tag] == tag_color(tag) for tag in TAGS)
