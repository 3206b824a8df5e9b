import gymnasium as gym
import numpy as np
import pygame
import pytest
from gymnasium.utils.env_checker import data_equivalence
from PIL import Image, ImageSequence

from sensorgym.envs.food_collector_parallel import parallel_env
from sensorgym.sensors import ImageSensor, LidarSensor, RayPerceptionSensor, VectorSensor
from sensorgym.viewer import Viewer, save_gif
from sensorgym.viewer.window import Window
from sensorgym.wrappers import SensorObservation, parallel, vector
from tests.catalog import MODIFIERS, SENSORS, allow_idle_noise, combinations
from tests.support import Counter, scene_with_observer

FOOD = "sensorgym/FoodCollector-v0"
RAY = RayPerceptionSensor(["wall"], 10, rays_per_direction=0)
pytestmark = allow_idle_noise


class Room(Counter):
    """A red wall at x=4, at 32 pixels a unit. The agent is at pixel (64, 64)."""

    def __init__(self, render_mode="rgb_array", y_down=False):
        super().__init__(render_mode=render_mode)
        self.scene, self.me = scene_with_observer(y_down=y_down)
        self.wall = self.scene.add_box((4.5, 0), (1, 4), tag="wall", color=(255, 0, 0))
        self.viewer = Viewer((-2, -2), (8, 2), 32, fps=1000)

    def step(self, action):
        if self.render_mode == "human":
            self.render()
        return super().step(action)

    def render(self):
        return self.viewer.render(self.scene, self.render_mode)


def overlay_of(env):
    return (env.render() != env.unwrapped.render()).any(axis=2)


@pytest.mark.parametrize("modify", MODIFIERS[:5] + MODIFIERS[6:])
def test_a_hit_is_drawn_where_it_is_in_the_colour_of_its_tag(modify):
    env = SensorObservation(Room(), modify(RAY), learn_statistics=True)
    env.reset()
    rows, columns = np.nonzero(overlay_of(env))
    dot = columns[abs(rows - 63.5) > 2]
    assert dot.mean() + 0.5 == pytest.approx(64 + 128, abs=1)
    red, green, blue = env.render()[64, 130]
    assert red > 150 and max(green, blue) < 50


@pytest.mark.parametrize("y_down", [False, True])
def test_a_left_ray_is_drawn_on_the_left(y_down):
    env = SensorObservation(Room(y_down=y_down), LidarSensor(1, 1.5, direction_degrees=90))
    env.reset()
    assert np.nonzero(overlay_of(env))[0].min() == pytest.approx(64 - 48, abs=1)


def test_the_overlay_shows_the_reading_that_the_agent_got():
    env = SensorObservation(Room(), RAY.delay(1).stack(2))
    env.reset()
    env.unwrapped.wall.position = (6.5, 0)
    ends = []
    for _ in range(2):
        env.step(0)
        ends.append(np.nonzero(overlay_of(env))[1].max())
    assert ends[1] - ends[0] == 64


@pytest.mark.parametrize(
    "sensor",
    [s for s in SENSORS if not hasattr(getattr(s, "sensor", s), "read") or s.name == "entities"],
    ids=lambda s: s.name,
)
def test_overlays_can_be_switched_off(sensor):
    envs = [
        SensorObservation(gym.make(FOOD, render_mode="rgb_array"), sensor, overlay=on)
        for on in (True, False)
    ]
    for env in envs:
        env.reset(seed=0)
    assert overlay_of(envs[0]).any() == (sensor.name not in ("total", "wander"))
    assert not overlay_of(envs[1]).any()


def test_rendering_never_changes_an_observation():
    sensors = [*combinations(SENSORS), ImageSensor(width=20, height=20)]
    drawn, plain = (
        SensorObservation(
            gym.make(FOOD, render_mode="rgb_array"), sensors, overlay=on, learn_statistics=True
        )
        for on in (True, False)
    )
    drawn.reset(seed=0), plain.reset(seed=0)
    for _ in range(3):
        drawn.render()
        assert data_equivalence(drawn.step(1), plain.step(1), exact=True)


def test_an_env_with_its_own_pictures_gets_a_panel_beside_them():
    inner = Counter(render_mode="rgb_array")
    inner.scene = Room().scene
    env = SensorObservation(inner, RAY)
    env.reset()
    frame = env.render()
    np.testing.assert_array_equal(frame[:4, :6], inner.render())
    assert (frame[:, 6:] == (255, 0, 0)).all(axis=2).any()
    blind = SensorObservation(inner, VectorSensor())
    blind.reset()
    np.testing.assert_array_equal(blind.render(), inner.render())


def test_each_row_of_a_batch_is_drawn_like_a_single_env():
    batch = vector.SensorObservation(gym.make_vec(FOOD, 2, render_mode="rgb_array"))
    single = SensorObservation(gym.make(FOOD, render_mode="rgb_array"))
    batch.reset(seed=4), single.reset(seed=5)
    np.testing.assert_array_equal(batch.render()[1], single.render())
    team = parallel.SensorObservation(parallel_env(render_mode="rgb_array"))
    team.reset(seed=0)
    assert overlay_of(team).any()


def test_human_mode_shows_one_frame_a_step_with_the_new_reading(monkeypatch):
    shown = []
    monkeypatch.setattr(Window, "show", lambda self, frame: shown.append(frame))
    window, array = (SensorObservation(Room(mode), RAY) for mode in ("human", "rgb_array"))
    for env in (window, array):
        env.reset()
        env.unwrapped.wall.position = (6.5, 0)
        env.step(0)
    assert len(shown) == 2
    np.testing.assert_array_equal(shown[1], array.render())


@pytest.mark.parametrize("mode", ["human", "rgb_array"])
def test_closing_one_env_leaves_another_rendering(mode):
    first, second = (SensorObservation(gym.make(FOOD, render_mode=mode)) for _ in range(2))
    first.reset(seed=0), second.reset(seed=0)
    before = second.render()
    first.close()
    pygame.quit()  # as Gymnasium's own envs do when they close
    assert data_equivalence(second.render(), before, exact=True)
    assert bool(second.unwrapped.viewer._window._parts) == (mode == "human")
    second.close()


def test_a_gif_holds_the_frames(tmp_path):
    frames = [np.full((8, 9, 3), color, np.uint8) for color in ((200, 0, 0), (0, 90, 30))]
    save_gif(tmp_path / "a.gif", iter(frames), fps=20)
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.info["duration"], gif.info["loop"]) == (50, 0)
        np.testing.assert_array_equal(
            [f.convert("RGB") for f in ImageSequence.Iterator(gif)], frames
        )


@pytest.mark.parametrize("frames", [[], [np.zeros((2, 2, 3), np.uint8), None]])
def test_a_failed_gif_leaves_the_old_file(tmp_path, frames):
    (tmp_path / "a.gif").write_text("old")
    with pytest.raises(ValueError, match="frame"):
        save_gif(tmp_path / "a.gif", frames)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
