"""Gymnasium's Ant among steps and rocks, as each of the robots' sensors reads it."""

from importlib.resources import files
from pathlib import Path

import gymnasium as gym
import mujoco
import numpy as np
from PIL import Image

from docs.pictures.sensors import save
from examples import arm, sim_to_real
from sensorgym.scene import MujocoScene
from sensorgym.sensors import (
    BodySensor,
    ContactSensor,
    FirstPersonSensor,
    HeightScanSensor,
    JointSensor,
    MujocoSensor,
    SensorSuite,
)
from sensorgym.wrappers import SensorObservation

THINGS = """
<geom name="step1" type="box" size=".25 .7 .08" pos="1.3 .5 .08" rgba=".9 .6 .3 1"/>
<geom name="step2" type="box" size=".25 .7 .16" pos="1.8 .5 .16" rgba=".9 .6 .3 1"/>
<geom name="step3" type="box" size=".25 .7 .24" pos="2.3 .5 .24" rgba=".9 .6 .3 1"/>
<geom name="rock1" size=".45" pos="1.7 -.8 0" rgba=".5 .8 .6 1"/>
<geom name="rock2" type="ellipsoid" size=".5 .7 .9" pos="4 -1.5 0" rgba=".5 .8 .6 1"/>
<geom name="post" type="cylinder" size=".2 1.2" pos="4.5 2.5 1.2" rgba=".9 .4 .4 1"/>
"""
OWN_SENSORS = (
    '<sensor><gyro name="gyro" site="imu"/><velocimeter name="speed" site="imu"/></sensor>'
)
SCENE = MujocoScene("torso", {"step": "step*", "rock": "rock*"})


class Yard(gym.Env):
    """It stands still, and has no picture of its own, so that no OpenGL is needed."""

    observation_space = action_space = gym.spaces.Discrete(1)
    render_mode = "rgb_array"

    def __init__(self, things):
        text = (files("gymnasium") / "envs/mujoco/assets/ant.xml").read_text()
        text = text.replace("</worldbody>", f"{things}</worldbody>{OWN_SENSORS}")
        text = text.replace('<camera name="track"', '<site name="imu"/><camera name="track"')
        model = mujoco.MjModel.from_xml_string(text)
        self.data = data = mujoco.MjData(model)
        data.qpos[2:] = 0.7, 1, 0, 0, 0.05, 0.3, 0.9, -0.2, -0.7, 0.1, -1, -0.4, 0.6
        data.qvel[:] = np.random.default_rng(0).normal(size=model.nv) * 2
        data.qvel[:6] = 1.5, 0.3, 0, 0.1, -0.3, 0.6
        mujoco.mj_forward(model, data)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def render(self):
        return np.zeros((400, 1, 3), np.uint8)


def wrapped(sensor, things=THINGS):
    env = SensorObservation(Yard(things), sensor, scene=SCENE if things else MujocoScene("torso"))
    return env, env.reset()[0]


def draw_arm(folder: Path) -> None:
    """A push: from the side and from the wrist, and beside those the view from above."""
    env, size = arm.make_env(render_mode="rgb_array"), {"width": 480, "height": 274}
    obs, touches = env.reset(seed=0)[0], 0
    while touches < 6:
        obs = env.step(arm.push(obs))[0]
        touches += obs["contacts"][:2].all()
    cameras = [
        FirstPersonSensor(4, **size, fov_degrees=62, on="side", name="side"),
        FirstPersonSensor(1, **size, on="wrist", see_self=True, name="wrist"),
    ]
    side, wrist = SensorSuite(cameras, env=env.unwrapped, scene=arm.SCENE).reset().values()
    views = np.vstack([side, np.full((12, 480, 3), 255), wrist])
    picture = np.hstack([views, np.full((560, 12, 3), 255), env.render()])
    Image.fromarray(picture.astype(np.uint8)).save(folder / "robot-arm.png", optimize=True)


def draw_tables(folder: Path) -> None:
    """The sensors whose readings say more than an overlay does."""
    save(folder / "robot-mujoco.png", *wrapped(MujocoSensor(["gyro", "speed"])), with_frame=False)
    feet = {"left": "foot_left", "right": "foot"}
    sensor = ContactSensor(feet, ["touching", "force", "air_time"])
    env = SensorObservation(gym.make("Walker2d-v5"), sensor, scene=MujocoScene("torso"))
    obs, _ = env.reset(seed=0)
    while obs[:2].sum() != 1 or obs[4:].max() < 0.1:  # Raise the right leg.
        obs = env.step([-0.3, -0.3, 0, 0, 0, 0])[0]
    save(folder / "robot-contacts.png", env, obs, with_frame=False)


def draw(folder: Path) -> None:
    draw_arm(folder)
    draw_tables(folder)
    sim_to_real.record_and_compare().save_chart(folder / "comparison.png")
    for sensor in (
        HeightScanSensor(17, 11, 0.2, 1.5, offset=(0.8, 0)),
        BodySensor(["position", "velocity", "angular_velocity", "gravity"], parts=True),
        JointSensor(),
    ):
        env, _ = wrapped(sensor, THINGS if sensor.name == "heights" else "")
        picture = Image.fromarray(env.render()[:, 1:])
        picture.save(folder / f"robot-{sensor.name}.png", optimize=True)
    size, views = {"width": 240, "height": 160}, []
    for options in ({}, {"output": "depth"}, {"output": "tags", "tags": ["step", "rock"]}):
        values = wrapped(FirstPersonSensor(8, offset=(0, 0, 0.3), **size, **options))[1]
        colors = {3: np.eye(3), 1: [[255] * 3], 2: [[230, 153, 77], [128, 204, 153]]}
        views += [values @ colors[values.shape[2]], np.full((len(values), 12, 3), 255)]
    picture = Image.fromarray(np.hstack(views[:-1]).astype(np.uint8))
    picture.save(folder / "robot-view.png", optimize=True)
