"""A picture of each modifier: what goes in, and what comes out."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from gymnasium.spaces import MultiDiscrete

from docs.pictures.sensors import INK, STYLE, save_figure, show_reading
from sensorgym.sensors import RawSensor, SensorSuite, VectorSensor

WAVE, EPISODE = np.sin(np.arange(90) / 5), 30
VALUE, THREE = VectorSensor(size=1, labels=["x"]), VectorSensor(size=3, labels=["x", "y", "fuel"])
OVER_TIME = {
    "scale(0.5, shift=1)": VALUE.scale(0.5, shift=1),
    "clip(-0.5, 0.5)": VALUE.clip(-0.5, 0.5),
    "normalize()": VALUE.normalize(),
    "map(abs)": VALUE.map(abs),
    "every(5)": VALUE.every(5),
    "delay(5)": VALUE.delay(5),
    "noise(0.2)": VALUE.noise(0.2),
    "bias(0.5)": VALUE.bias(0.5),
    "dropout(0.15)": VALUE.dropout(0.15),
}
CODES = RawSensor(space=MultiDiscrete([4, 4, 4]))
# The sensor, its modified form, and what it reads at each step.
AS_TABLES = {
    'select("fuel", "x")': (THREE, THREE.select("fuel", "x"), [[1, 2, 3]]),
    'drop("y")': (THREE, THREE.drop("y"), [[1, 2, 3]]),
    "one_hot(4)": (CODES, CODES.one_hot(4), [[2, 0, 3]]),
    "stack(3)": (VALUE, VALUE.stack(3), [[1], [2], [3], [4]]),
}


def play(sensor, values, seed=0):
    suite = SensorSuite(sensor, learn_statistics=True)
    readings = [suite.reset(values[0], seed=seed), *map(suite.step, values[1:])]
    return suite.specs["state"], np.array(readings)


def over_time(call, sensor):
    values = (6 + 3 * WAVE if "normalize" in call else WAVE)[:, None]
    episodes = np.split(values, len(values) // EPISODE if "bias" in call else 1)
    readings = np.vstack([play(sensor, it, seed)[1] for seed, it in enumerate(episodes)])
    figure, axes = plt.subplots(figsize=(5.5, 1.9), layout="constrained")
    axes.plot(values, color="#7c889e", label="in", drawstyle="steps-mid")
    axes.plot(readings, color="#78beeb", label="out", drawstyle="steps-mid")
    for start in range(EPISODE, len(episodes) * EPISODE, EPISODE):
        axes.axvline(start - 0.5, color="#7c889e", linestyle=":")
    axes.set_title(f".{call}", loc="left")
    axes.set_xlabel("step" if len(episodes) == 1 else "step, in three episodes", color=INK)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def as_tables(call, plain, modified, values):
    size = 5.5, 1 + 0.25 * max(len(values), 3 * ("one_hot" in call))
    figure, both = plt.subplots(1, 2, figsize=size, layout="constrained")
    for axes, sensor, title in zip(both, (plain, modified), ("in", f".{call}"), strict=True):
        spec, readings = play(sensor, values)
        show_reading(axes, "table", spec, readings[0] if len(values) == 1 else readings)
        axes.set_title(title)
        if len(values) > 1:
            axes.set_ylabel("step", color=INK)
    return figure


def draw(folder: Path) -> None:
    with plt.rc_context(STYLE):
        for call in (*OVER_TIME, *AS_TABLES):
            if call in OVER_TIME:
                figure = over_time(call, OVER_TIME[call])
            else:
                figure = as_tables(call, *AS_TABLES[call])
            save_figure(figure, folder / f"modifier-{call.partition('(')[0]}.png")
