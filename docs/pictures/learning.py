"""The curves of docs/learning.md, from learning/results.json."""

import json
from pathlib import Path

import numpy as np

RESULTS = Path(__file__).parents[2] / "learning" / "results.json"
BACK, FLOOR, GRID, TEXT, FAINT = "#151921", "#1e232d", "#2c3340", "#d6dce6", "#7c889e"
COLORS = ("#70c896", "#e8747c")
TRIALS = ("Hallway", "FoodCollector", "GridWorld", "Sorter", "CartPole", "Asteroids", "Maze")
TRIALS += ("Platformer",)


def draw(folder: Path) -> None:
    from matplotlib.figure import Figure

    results = json.loads(RESULTS.read_text("utf-8"))
    figure = Figure(figsize=(13, 6.6), dpi=90, facecolor=BACK, layout="constrained")
    for place, name in enumerate(TRIALS, 1):
        axes = figure.add_subplot(2, 4, place)
        arms = {arm: seeds for arm, seeds in results.get(name, {}).items() if "curve" in seeds["0"]}
        for (arm, seeds), color in zip(arms.items(), COLORS, strict=False):
            for seed, run in seeds.items():
                returns = np.array(run["curve"], float)
                steps = np.linspace(0, run["steps"] / 1000, len(returns) + 1)[1:]
                known, label = ~np.isnan(returns), arm if seed == "0" else None
                axes.plot(steps[known], returns[known], color=color, linewidth=1.4, label=label)
        axes.set_title(name, color=TEXT, loc="left")
        axes.set_xlabel("thousands of steps", color=FAINT)
        axes.set_ylabel("return", color=FAINT)
        axes.set_xlim(left=0)
        axes.set_facecolor(FLOOR)
        axes.grid(color=GRID)
        axes.tick_params(colors=FAINT, length=0)
        axes.spines[:].set_visible(False)
        if arms:
            below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.2), "ncols": 1}
            axes.legend(frameon=False, labelcolor=TEXT, fontsize=9, **below)
    words = "One line for each seed. Each point is the mean return of recent training episodes."
    figure.supxlabel(words, color=FAINT, fontsize=10)
    figure.savefig(folder / "learning.png", metadata={"Software": None})
