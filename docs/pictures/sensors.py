"""A picture of each sensor beside its reading."""

import re
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

from sensorgym import sensors as s
from sensorgym.envs import palette
from sensorgym.envs.food_collector import Meal
from sensorgym.scene import Scene
from sensorgym.viewer import Viewer
from sensorgym.wrappers import SensorObservation

TAGS = ["food", "poison", "wall"]
SENSORS = [
    s.VectorSensor(labels=["x", "y", "cos", "sin", "speed"], name="vector"),
    s.RawSensor("info.food", space=gym.spaces.Discrete(99), name="raw"),
    s.EnumSensor("env.last_meal", Meal, name="enum"),
    s.TextSensor(lambda step: "Go left!", ["go", "stop", "left", "right"], max_words=4),
    s.ObservableSensor(),
    s.RayPerceptionSensor(TAGS, 20),
    s.LidarSensor(48, 8, fov_degrees=180),
    s.GridSensor(TAGS, 7, 9, 1),
    s.CameraSensor(12, width=42, height=42),
    s.ImageSensor(grayscale=True),
    s.NearestSensor(TAGS[:2], 6, 7),
    s.BufferSensor(lambda step: [(0, 0), (3, 4)], 3, 2),
    s.ConcatSensor([s.LidarSensor(4, 10), s.EnumSensor("env.last_meal", Meal)]),
    s.GridSensor(TAGS, 7, 7, 1.5, offset=(4.5, 0), occlusion=True, unseen=True, name="mounts"),
]
FEATURES = s.NearestSensor(["rock"], 5, 8, fov_degrees=200, features=["velocity"], name="features")
BACKGROUND, INK = "#151921", "#d6dce6"
STYLE = dict.fromkeys(("text.color", "xtick.color", "ytick.color"), INK) | {"font.size": 9}
STYLE |= dict.fromkeys(("figure.facecolor", "axes.facecolor", "axes.edgecolor"), BACKGROUND)


class Rocks(gym.Env):
    """One moment among moving rocks."""

    observation_space = action_space = gym.spaces.Discrete(1)
    metadata, render_mode = {"render_modes": ["rgb_array"]}, "rgb_array"

    def __init__(self):
        self.scene, self.viewer = Scene(), Viewer((-6, -8.5), (11, 8.5), 24)
        self.scene.add_observer(self.scene.add_circle((0, 0), 0.5, tag="agent"))
        places = [(3, 1), (2, -4), (1, 5.5), (6.5, -2), (-4, 2), (9, 5)]
        velocities = [(0, 2), (1.5, -1), (2, 0.5), (-3, 0), (1, 1), (0, -1)]
        for place, velocity in zip(places, velocities, strict=True):
            self.scene.add_circle(place, 0.6, tag="rock", color=(124, 136, 158)).velocity = velocity

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def render(self):
        return self.viewer.render(self.scene, self.render_mode)


class Yard(Rocks):
    """Shapes of several heights, before a wall."""

    def __init__(self):
        self.scene = scene = Scene()
        self.viewer = Viewer((-1, -4), (7, 4), 45)
        scene.add_observer(scene.add_circle((0, 0), 0.2, tag="agent", color=palette.AGENT))
        for start, end in [((1, 2.5), (4, 2.5)), ((4, 2.5), (4, -3))]:
            scene.add_segment(start, end, tag="wall", color=palette.WALL)
        scene.add_circle((5, -1), 0.5, tag="post", color=palette.GOLD)["height"] = 3
        scene.add_circle((2.2, -1.2), 0.4, tag="post", color=palette.GOLD)
        crate = scene.add_box((1.5, 0.4), (0.6, 0.6), tag="crate", color=palette.BAD)
        crate["height"], crate.angle = 0.2, 0.6


def save_views(folder):
    """The first-person view's three outputs, beside the scene from above."""
    view = s.FirstPersonSensor(6, width=96, height=72)
    env = SensorObservation(Yard(), view)
    color, tags = env.reset()[0], ["wall", "post", "crate"]
    others = [replace(view, output="depth"), replace(view, output="tags", tags=tags)]
    depth, mask = (s.SensorSuite(it, scene=env.unwrapped.scene).reset() for it in others)
    mask = (mask @ [palette.WALL, palette.GOLD, palette.BAD]).astype(np.uint8)
    pictures = {"": env.render(), "color": color, "depth": depth, "tags": mask}
    figure, row = plt.subplots(1, 4, figsize=(10, 2.8), layout="constrained", facecolor=BACKGROUND)
    for axes, (title, picture) in zip(row, pictures.items(), strict=True):
        axes.imshow(picture, cmap="gray", vmin=0)
        axes.set_title(title, color=INK, size=10)
        axes.axis("off")
    figure.savefig(folder / "sensor_view.png", metadata={"Software": None})
    plt.close(figure)


def make(sensors=None):
    return SensorObservation(
        gym.make("sensorgym/FoodCollector-v0", render_mode="rgb_array"), sensors
    )


def expert_play(steps):
    env = make()
    obs, _ = env.reset(seed=5)
    for _ in range(steps):
        action = env.unwrapped.expert(obs)
        obs = env.step(action)[0]
        yield action


def show_reading(axes, name, spec, obs):
    labels = spec.labels or [str(i) for i in range(obs.shape[-1])]
    if obs.ndim == 3:
        if name in ("grid", "mounts"):
            colors = np.array([(112, 200, 150), (232, 116, 124), (124, 136, 158), (52, 56, 84)])
            obs = (obs @ colors[: len(labels)]).astype(np.uint8)
        axes.imshow(obs, cmap="gray")
    elif name == "lidar":
        axes.bar(range(len(obs)), obs, color="#78beeb")
        axes.set_xticks([0, len(obs) - 1], [labels[0], labels[-1]])
    else:
        table, rows = np.atleast_2d(obs), range(len(np.atleast_2d(obs)))
        if name == "rays":
            table, rows = obs.reshape(7, 5), [label.rpartition(".")[0] for label in labels[::5]]
            labels = [label.rpartition(".")[2] for label in labels[:5]]
        axes.imshow(
            abs(table), cmap="bone", vmin=-0.3, vmax=2.2 * max(abs(table).max(), 1), aspect=0.5
        )
        axes.set_xticks(
            range(len(labels)),
            [re.sub("[.=]|(?<=velocity)_", "\\n", label) for label in labels],
            size=8,
        )
        axes.set_yticks(range(len(rows)), rows) if len(rows) > 1 else axes.set_yticks([])
        for (row, column), value in np.ndenumerate(table):
            axes.text(column, row, f"{round(float(value), 2):g}", ha="center", va="center")


def save_figure(figure, path):
    figure.canvas.draw()
    picture = Image.fromarray(np.asarray(figure.canvas.buffer_rgba())[..., :3])
    picture.quantize(255, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
    plt.close(figure)


def save(path, env, obs, with_frame):
    """The reading of the one sensor that an env has, and perhaps the env's frame beside it."""
    ((name, spec),) = env.specs.items()
    with plt.rc_context(STYLE):
        size = (8, 3.8) if with_frame else (5.5, 0.75 + 0.45 * len(np.atleast_2d(obs)))
        figure, (axes,) = plt.subplots(
            1, 1 + with_frame, figsize=size, layout="constrained", squeeze=False
        )
        if with_frame:
            axes[0].imshow(env.render())
            axes[0].axis("off")
        show_reading(axes[-1], name, spec, obs)
        if name == "text":
            axes[0].set_title(f'"Go left!" with the vocabulary {list(env.sensors[0].vocabulary)}')
        save_figure(figure, path)


def draw(folder: Path) -> None:
    actions = list(expert_play(30))
    for sensor in SENSORS:
        env = make(sensor)
        env.reset(seed=5)
        obs = [env.step(action)[0] for action in actions][-1]
        is_spatial = not hasattr(sensor, "read") or sensor.name == "image"
        save(folder / f"sensor_{sensor.name}.png", env, obs, is_spatial)
    env = SensorObservation(Rocks(), FEATURES)
    save(folder / "sensor_features.png", env, env.reset()[0], with_frame=True)
    save_views(folder)
