import gymnasium as gym
import numpy as np
import pygame
import pytest

from sensorgym import sensors as s
from sensorgym.files import load_sensors
from sensorgym.inspector import inspect
from sensorgym.inspector.session import Session
from sensorgym.wrappers import SensorObservation
from tests.inspector.support import click, hold, post, slide, tap

pytest.importorskip("pygame_gui")
from sensorgym.inspector.window.live import LiveWindow

FOOD, TAGS = "sensorgym/FoodCollector-v0", ["food", "poison", "wall"]


class Log(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.actions = []

    def step(self, action):
        self.actions.append(np.asarray(action).tolist())
        return super().step(action)


@pytest.fixture
def show():
    windows = []

    def make(env, policy=None):
        windows.append(LiveWindow(Session(env, policy, 0)))
        pygame.event.clear()
        return windows[-1]

    yield make
    for window in windows:
        window.close()


def set_to(window, title, value):
    ((setting, slider),) = [p for p in window.editor.sliders.items() if p[0].title == title]
    slide(window, slider, round(value / setting.tick))


@pytest.mark.parametrize("name", [key for key in gym.registry if key.startswith("sensorgym/")])
def test_each_scene_plays_and_every_slider_goes_to_both_ends(show, name):
    window = show(gym.make(name))
    window.frame(0)
    before = pygame.surfarray.array3d(window.surface)
    window.frame(1)
    assert window.session.player == "expert"
    assert (pygame.surfarray.array3d(window.surface)[:, 60:] != before[:, 60:]).any()
    for setting, slider in window.editor.sliders.items():
        for ticks in (setting.most, setting.least):
            slide(window, slider, ticks)
            assert setting.read(window.session.suite.sensors[0]) == setting.value(ticks)


def test_time_pause_step_and_reset(show):
    window = show(gym.make(FOOD))
    session = window.session
    for _ in range(13):  # at 25 steps a second
        window.frame(1 / 60)
    assert session.steps == 5
    click(window, window.buttons["Pause"])
    window.frame(1)
    click(window, window.buttons["Step"])
    tap(window, pygame.K_n)
    assert session.steps == 7
    tap(window, pygame.K_r)
    assert (session.episode, session.steps) == (2, 0)
    click(window, window.buttons["Random"])
    assert session.player == "random"


def test_editing_leaves_the_env_and_its_policy_alone(show, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    env, seen = SensorObservation(gym.make(FOOD)), []
    window = show(env, lambda obs: seen.append(obs) or 2)
    set_to(window, "Stacked Raycasts", 50)
    set_to(window, "Rays Per Direction", 5)
    set_to(window, "Ray Length", 7)
    set_to(window, "Ray Radius", 0.3)
    window.frame(1)
    expected = s.RayPerceptionSensor(TAGS, 7, rays_per_direction=5, radius=0.3).stack(50)
    twin = SensorObservation(gym.make(FOOD), expected)
    twin.reset(seed=0)
    assert np.array_equal(window.arrays()["rays"], twin.step(2)[0])
    assert env.observation_space["rays"].shape == seen[0]["rays"].shape == (105,)
    click(window, window.editor.export)
    assert load_sensors("sensors.toml") == ([expected, s.ObservableSensor()], None)
    click(window, window.editor.revert)
    assert window.arrays()["rays"].shape == (105,)


def test_export_asks_before_it_replaces_a_file(show, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sensors.toml").write_text("mine")
    window = show(gym.make(FOOD))
    click(window, window.editor.export)
    assert (tmp_path / "sensors.toml").read_text() == "mine"
    assert "exists" in window.editor.message[0]
    click(window, window.editor.export)
    assert len(load_sensors("sensors.toml")[0]) == 2


def test_a_sensor_inside_a_concat_is_edited(show):
    import pygame_gui

    joined = s.ConcatSensor([s.LidarSensor(4, 5).stack(2), s.VectorSensor()]).delay(1)
    window = show(SensorObservation(gym.make(FOOD), joined))
    changed = pygame_gui.UI_DROP_DOWN_MENU_CHANGED
    post(window, changed, ui_element=window.editor.menu, selected_option_id="sensor1")
    set_to(window, "Stacked Raycasts", 1)
    expected = s.ConcatSensor([s.LidarSensor(4, 5), s.VectorSensor()]).delay(1)
    assert window.session.suite.sensors == (expected,)


def test_the_expert_plays_alike_whatever_is_shown():
    logs = [Log(gym.make(FOOD)) for _ in range(2)]
    for log, sensors in zip(logs, (None, s.LidarSensor(3, 1)), strict=True):
        session = Session(SensorObservation(log, sensors), "expert", 0)
        session.reset()
        for step in range(40):
            session.advance()
            if step == 10 and sensors:
                session.edit([s.VectorSensor()])
    assert logs[0].actions == logs[1].actions
    assert len(set(logs[0].actions)) > 1


@pytest.mark.parametrize(
    ("name", "keys", "actions"),
    [
        (FOOD, [pygame.K_UP, pygame.K_LEFT], [1, 2, 0]),
        ("MountainCar-v0", [pygame.K_RIGHT, pygame.K_LEFT], [2, 1, 1]),  # get_keys_to_action
        ("Pendulum-v1", [pygame.K_LEFT], [[-2.0], [0.0]]),
        ("CartPole-v1", [pygame.K_RIGHT], [1]),  # No action means nothing, so it waits.
        ("Acrobot-v1", [pygame.K_2], [2]),
    ],
)
def test_keys(show, name, keys, actions):
    log = Log(gym.make(name))
    window = show(log)
    period = 1.001 / log.metadata["render_fps"]
    for key in keys:
        hold(window, key)
        window.frame(period)
    for key in keys:
        post(window, pygame.KEYUP, key=key, mod=0)
    window.frame(period)
    assert log.actions == actions


def test_keys_go_to_the_game_and_not_to_a_slider_nor_from_a_text_field(show):
    window = show(gym.make(FOOD))
    sensors = window.session.suite.sensors
    window.manager.set_focus_set(next(iter(window.editor.sliders.values())))
    tap(window, pygame.K_RIGHT)
    assert window.session.suite.sensors == sensors
    click(window, window.editor.entry)
    tap(window, pygame.K_r)
    assert window.session.episode == 1


def test_inspect_returns_when_the_window_is_closed():
    def policy(obs):
        pygame.event.post(pygame.event.Event(pygame.QUIT))
        return 0

    log = Log(gym.make("CartPole-v1", render_mode="rgb_array"))
    inspect(log, policy)
    assert set(log.actions) == {0}
    assert log.render().shape == (400, 600, 3)
    with pytest.raises(ValueError, match="render_mode='rgb_array', found 'human'"):
        inspect(gym.make(FOOD, render_mode="human"))
