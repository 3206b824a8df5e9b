"""The README's animation, and a picture of each sensor beside its reading."""

import re
from pathlib import Path

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

from sensorgym import sensors as s
from sensorgym.envs.food_collector import Meal
from sensorgym.viewer import save_gif
from sensorgym.wrappers import SensorObservation

TAGS = ["food", "poison", "wall"]
SENSORS = [
    s.VectorSensor(labels=["x", "y", "cos", "sin", "speed"], name="vector"),
    s.RawSensor("info.food", space=gym.spaces.Discrete(99), name="raw"),
    s.EnumSensor("env.last_meal", Meal, name="enum"),
    s.ObservableSensor(),
    s.RayPerceptionSensor(TAGS, 20),
    s.LidarSensor(48, 8, fov_degrees=180),
    s.GridSensor(TAGS, 7, 9, 1),
    s.CameraSensor(12, width=42, height=42),
    s.ImageSensor(grayscale=True),
    s.NearestSensor(TAGS[:2], 6, 7),
    s.BufferSensor(lambda step: [(0, 0), (3, 4)], 3, 2),
    s.ConcatSensor([s.LidarSensor(4, 10), s.EnumSensor("env.last_meal", Meal)]),
]
BACKGROUND, INK = "#151921", "#d6dce6"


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
        yield env, action


def show_reading(axes, name, spec, obs):
    labels = spec.labels
    if obs.ndim == 3:
        colors = np.array([(112, 200, 150), (232, 116, 124), (124, 136, 158)], np.uint8)
        axes.imshow((obs @ colors).astype(np.uint8) if name == "grid" else obs, cmap="gray")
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
            range(len(labels)), [re.sub("[.=]", "\\n", label) for label in labels], size=8
        )
        axes.set_yticks(range(len(rows)), rows) if len(rows) > 1 else axes.set_yticks([])
        for (row, column), value in np.ndenumerate(table):
            axes.text(column, row, f"{round(float(value), 2):g}", ha="center", va="center")


def draw(folder: Path) -> None:
    save_gif(folder / "food_collector.gif", (env.render() for env, _ in expert_play(90)), fps=12)
    actions = [action for _, action in expert_play(30)]
    style = dict.fromkeys(("text.color", "xtick.color", "ytick.color"), INK) | {"font.size": 9}
    style |= dict.fromkeys(("figure.facecolor", "axes.facecolor", "axes.edgecolor"), BACKGROUND)
    for sensor in SENSORS:
        env = make(sensor)
        env.reset(seed=5)
        obs = [env.step(action)[0] for action in actions][-1]
        spatial = not hasattr(sensor, "read") or sensor.name == "image"
        with plt.rc_context(style):
            size = (8, 3.8) if spatial else (5.5, 0.75 + 0.45 * len(np.atleast_2d(obs)))
            figure, (axes,) = plt.subplots(
                1, 1 + spatial, figsize=size, layout="constrained", squeeze=False
            )
            if spatial:
                axes[0].imshow(env.render())
                axes[0].axis("off")
            show_reading(axes[-1], sensor.name, env.specs[sensor.name], obs)
            figure.canvas.draw()
        picture = Image.fromarray(np.asarray(figure.canvas.buffer_rgba())[..., :3])
        picture.quantize(255, Image.Quantize.MAXCOVERAGE).save(
            folder / f"sensor_{sensor.name}.png", optimize=True
        )
        plt.close(figure)
