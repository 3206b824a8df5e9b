"""The catalog's sensors that need a 3-D scene, through the checks that the others share."""

import pickle
from dataclasses import replace

import gymnasium as gym
import mujoco
import numpy as np
import pytest
from gymnasium.envs.mujoco import MujocoEnv
from gymnasium.utils.env_checker import data_equivalence
from PIL import Image

from sensorgym.cli import main
from sensorgym.files import check_layout, load_sensors, save_layout, save_sensors
from sensorgym.inspector import audit
from sensorgym.scene import MujocoScene
from sensorgym.sensors import (
    BodySensor,
    ContactSensor,
    HeightScanSensor,
    JointSensor,
    NearestSensor,
    check_sensor,
)
from sensorgym.viewer.arrows import MOVING
from sensorgym.viewer.canvas import ACCENT, FAINT, NEGATIVE
from sensorgym.viewer.robots import TOUCH
from sensorgym.wrappers import SensorObservation, vector
from tests.catalog import SOLID, combinations
from tests.scene.adapters.stages import Batch, Holder
from tests.scene.adapters.test_mujoco_rays import load

SCENE = MujocoScene("tor*", {"floor": "floor"}, groups=[0])


def ant(sensors, **options):
    return SensorObservation(gym.make("Ant-v5", max_episode_steps=6), sensors, **options)


def play(env, steps=5):
    env.action_space.seed(0)
    return [env.reset(seed=0)[0], *(env.step(env.action_space.sample())[0] for _ in range(steps))]


def test_every_modifier_through_a_file_a_layout_and_pickle(tmp_path):
    sensors = combinations(SOLID)
    assert pickle.loads(pickle.dumps((sensors, SCENE))) == (sensors, SCENE)
    save_sensors(tmp_path / "sensors.toml", sensors, SCENE)
    assert load_sensors(tmp_path / "sensors.toml") == (sensors, SCENE)
    env, loaded = (
        ant(sensors, scene=SCENE, learn_statistics=True),
        ant(tmp_path / "sensors.toml", learn_statistics=True),
    )
    save_layout(tmp_path / "layout.json", env)
    check_layout(tmp_path / "layout.json", loaded)
    seen = play(env)
    assert all(obs in env.observation_space for obs in seen)
    assert data_equivalence(seen, play(loaded), exact=True)


@pytest.mark.parametrize("sensor", SOLID, ids=lambda sensor: sensor.name)
def test_conformance(sensor):
    check_sensor(sensor, gym.make("Ant-v5", max_episode_steps=6), scene=SCENE, steps=10)


def test_a_row_that_is_not_reset_keeps_its_reading():
    ants = [gym.make("Ant-v5").unwrapped for _ in range(2)]
    env = vector.SensorObservation(Batch(2, data=[it.data for it in ants]), SOLID, scene=SCENE)
    [it.reset(seed=0) for it in ants]
    before = env.reset()[0]
    [it.reset(seed=1) for it in ants]
    after = env.reset(options={"reset_mask": np.array([False, True])})[0]
    alone = SensorObservation(ants[1], SOLID, scene=SCENE).reset(seed=1)[0]
    for name in before:
        assert after[name].tolist() == [before[name][0].tolist(), alone[name].tolist()]
        # At reset the Ant is in the air.
        assert after[name][0].tolist() != after[name][1].tolist() or name == "contacts"


def test_the_audit_names_joints_and_fields():
    sensors = [JointSensor(), BodySensor(["gravity"], rotate="yaw"), replace(SOLID[0], length=0.1)]
    report = audit(ant(sensors, scene=SCENE), episodes=5)
    found = {(it.sensor, it.label, it.kind) for it in report.findings}
    assert {("body", "gravity_up", "constant"), ("heights", "height", "constant")} <= found
    assert not any(sensor == "joints" and kind == "constant" for sensor, _, kind in found)


def picture(sensor):
    """The panel of a robot that faces +y and moves that way, with a step ahead on its left."""
    data = load(
        '<geom type="plane" size="0 0 1"/><geom type="box" size=".4 .4 .3" pos="-1 1 0"/>'
        '<body name="a" pos="0 0 1" euler="0 0 90"><joint type="slide" axis="1 0 0" ref="-1"/>'
        '<geom size=".1"/></body>'
    )
    data.qvel[0] = 2
    mujoco.mj_forward(data.model, data)
    env = Holder(data=data, render_mode="rgb_array")
    env = SensorObservation(env, sensor, scene=MujocoScene("a"))
    env.reset()
    return env.render()[:, 10:]


def places(pixels, color):
    """The rows and columns that have a colour, from the middle of the square."""
    return np.argwhere((abs(pixels.astype(int) - color) <= 2).all(axis=2)) - pixels.shape[1] / 2


def test_overlays():
    highest = places(picture(HeightScanSensor(3, 3, 1, 2)), MOVING)
    assert ((highest[:, 0] < -30) & (highest[:, 1] < -30)).any() and highest[:, 0].max() < -30
    arrow = places(picture(BodySensor(["velocity"])), MOVING)
    tall, wide = np.ptp(arrow, axis=0)
    assert wide < 8 and 22 < tall < 38
    assert arrow[:, 0].mean() < arrow[:, 0].min() + tall / 2  # Its head is at the top.
    bars = picture(JointSensor())
    assert places(bars, NEGATIVE)[:, 0].max() < places(bars, ACCENT)[:, 0].min()


def test_the_command_draws_without_opengl(monkeypatch, tmp_path, capsys):
    tries = []

    def fail(self):
        tries.append(self)
        raise mujoco.FatalError("an OpenGL platform library has not been loaded")

    monkeypatch.setattr(MujocoEnv, "render", fail)
    monkeypatch.setattr("sensorgym.wrappers.rendering._without_opengl", set())
    save_sensors(file := tmp_path / "ant.toml", HeightScanSensor(3, 3, 1, 2), SCENE)
    output = tmp_path / "ant.png"
    assert main(["render", "Ant-v5", f"--sensors={file}", "--steps=1", "-o", str(output)]) == 0
    assert "only the view from above" in capsys.readouterr().err and len(tries) == 1
    assert len(places(np.array(Image.open(output)), FAINT)) > 100  # the scan's outline


def test_a_foot_that_touches_is_green():
    def pixels(height):
        data = load(
            f'<geom type="plane" size="0 0 1"/><body name="a" pos="0 0 {height}"><freejoint/>'
            '<geom size=".01"/><geom name="foot" size=".1" pos="1 0 0"/></body>'
        )
        sensor = ContactSensor(["foot"], ["touching", "air_time"])
        env = Holder(data=data, render_mode="rgb_array")
        env = SensorObservation(env, sensor, scene=MujocoScene("a"))
        env.reset()
        return places(env.render()[:, 10:], TOUCH)

    assert pixels(0.09)[:, 1].min() > 60 and not len(pixels(0.5))


def test_what_is_measured_from_a_leaning_part_is_drawn_where_it_is():
    """A site that looks straight down has ahead along -z, and up along +x."""
    data = load(
        '<body name="a" pos="0 0 1"><geom size=".1"/><site name="down" euler="0 90 0"/></body>'
        '<body name="b" pos="2 1 0"><geom size=".1"/></body>'
    )
    scene = MujocoScene("a", {"b": "b"})
    for sensor in (
        NearestSensor(["b"], 1, 3),
        BodySensor(["position"], on="b", relative_to="a"),
    ):
        setting = "on" if isinstance(sensor, NearestSensor) else "relative_to"
        pictures = []
        for own in sensor, replace(sensor, **{setting: "down"}):
            env = SensorObservation(Holder(data=data, render_mode="rgb_array"), own, scene=scene)
            env.reset()
            pictures.append(env.render()[90:].astype(int))  # without the inset
        assert (abs(pictures[0] - pictures[1]) > 40).any(axis=2).sum() < 20


def test_sensors_without_a_reach_on_two_parts_still_show_the_whole_world():
    data = load(
        '<body name="a"><geom size=".1"/><site name="grip" pos=".3 0 0"/></body>'
        '<body name="cube" pos="3 -2 0"><geom size=".3"/></body>'
    )
    sensors = [BodySensor(["position"]), BodySensor(["position"], on="grip", name="grip")]
    env = Holder(data=data, render_mode="rgb_array")
    env = SensorObservation(env, sensors, scene=MujocoScene("a", {"cube": "cube"}))
    env.reset()
    picture = env.render()[:, 10:]
    legend_color = picture[-16, 18]
    assert len(places(picture[:-32], legend_color)) > 50
