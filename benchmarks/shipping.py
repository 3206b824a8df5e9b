"""An `Agent`: its step on a robot, and examples/gem_rush as the manual builds it. Needs PyPI."""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import gymnasium as gym
import numpy as np

from benchmarks.harness import Row, beside, duration, faster, race
from sensorgym.deploy import Agent, export
from sensorgym.sensors import LidarSensor, SensorSuite

ROOT = Path(__file__).parents[1]
FRAMES, LAUNCHES = 600, 5
# It runs before the game. It notes when the first frame is shown, and the time of the bot's calls.
HOOK = """
import json, os, sys, time, pygame
shown, calls, flip = [], [], pygame.display.flip
def timed(method):
    def call(*args):
        start, action = time.perf_counter(), method(*args)
        calls.append(time.perf_counter() - start)
        return action
    return call
def note_frame():
    flip()
    shown.append(time.time())
    if len(shown) == 1 and "sensorgym.deploy" in sys.modules:
        agent = sys.modules["sensorgym.deploy"].Agent
        agent.reset, agent.step = timed(agent.reset), timed(agent.step)
    if len(shown) == int(os.environ["FRAMES"]):
        print(json.dumps([shown[0], calls]))
        sys.exit()
pygame.display.flip = note_frame
"""
RAYS = """
import sys, types
if sys.argv[2] == "without":
    sys.modules["numba"] = None
import numpy as np, pygame
from benchmarks.harness import race
from sensorgym.scene import PygameScene
from sensorgym.sensors import LidarSensor, SensorSuite
corners = np.random.default_rng(0).integers(0, 640, (int(sys.argv[1]), 2)).tolist()
walls = [pygame.Rect(*corner, 20, 20) for corner in corners]
game = types.SimpleNamespace(at=(320, 320), angle=0, walls=walls)
scene = PygameScene("env.at", {"wall": "env.walls"}, "env.angle")
suite = SensorSuite(LidarSensor(32, 300), env=game, scene=scene)
suite.reset()
def step():
    game.angle += 7
    suite.step()
print(race(step)[0])
"""


def robot(folder):
    import torch

    scan = np.random.default_rng(0).uniform(size=360)
    scan[::7] = np.inf
    sensor, actions = LidarSensor(360, 10).normalize().stack(3), gym.spaces.Box(-1, 1, (2,))
    suite = SensorSuite(sensor, action_space=actions, supplied=["lidar"], learn_statistics=True)
    suite.reset(readings={"lidar": scan})
    suite.statistics.frozen = True
    layers = [torch.nn.Linear(1080, 64), torch.nn.Tanh(), torch.nn.Linear(64, 2)]
    export(suite, policy := torch.nn.Sequential(*layers), folder / "robot.onnx")
    agent, found = Agent(folder / "robot.onnx"), suite.statistics["lidar"]
    agent.reset(readings={"lidar": scan})
    spread, frames = np.sqrt(found.variance + 1e-8), deque([np.zeros(360, np.float32)] * 3, 3)

    @torch.no_grad()
    def by_hand():
        frames.append(((np.clip(scan, 0, 1) - found.mean) / spread).astype(np.float32))
        return policy(torch.from_numpy(np.concatenate(frames))).numpy().clip(-1, 1)

    ours, peer = race(lambda: agent.step(readings={"lidar": scan}), by_hand)
    work = "A real scan of 360 rays, normalised, stacked and through a policy"
    return faster(work, ours, "NumPy and torch", peer)


def build(clone):
    """Train a bot briefly, then run the manual's commands, and pack the game without a bot too."""
    for name in "sensorgym", "examples":
        shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "setup.cfg", "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, clone)
    quiet = {"cwd": clone, "check": True, "capture_output": True}
    subprocess.run([sys.executable, "examples/gem_rush/train.py", "--steps", "40000"], **quiet)
    (clone / "hook.py").write_text(HOOK)
    manual = (ROOT / "docs" / "guides" / "shipping.md").read_text("utf-8")
    script = re.search(r"```sh\n(python3 -m venv .*?)\n```", manual, re.DOTALL)[1]
    script = script.replace("path/to/sensorgym", ".").replace(" bot.", " examples/gem_rush/bot.")
    commands = script.split("\n")
    commands[-1] += " --runtime-hook hook.py"
    commands.append(".venv-game/bin/pyinstaller examples/gem_rush/game.py --runtime-hook hook.py")
    subprocess.run(" && ".join(commands), shell=True, **quiet)


def launch(command, frames):
    """The seconds to the first frame, and those of each later call of the bot."""
    variables = os.environ | {"SDL_VIDEODRIVER": "dummy", "FRAMES": str(frames)}
    start, output = time.time(), subprocess.check_output(command, env=variables, text=True)
    first, calls = json.loads(output.splitlines()[-1])
    return first - start, calls


def megabytes(folder):
    return sum(path.lstat().st_size for path in folder.rglob("*")) / 1e6


def rows():
    with tempfile.TemporaryDirectory() as name:
        clone = Path(name)
        yield robot(clone)
        build(clone)
        bot, game = clone / "dist/bot/bot", clone / "dist/game/game"
        sizes = megabytes(bot.parent), megabytes(game.parent)
        yield beside(
            "Gem Rush, packed",
            sizes[0],
            "without a bot",
            sizes[1],
            "× the size",
            "{:.0f} MB".format,
        )
        starts = np.array([[launch([it], 1)[0] for it in (bot, game)] for _ in range(LAUNCHES)])
        ours, peer = starts.max(axis=0)
        yield beside(
            f"Its first frame, the slowest of {LAUNCHES} launches", ours, "without a bot", peer
        )
        plain = launch([bot], FRAMES)[1]
        folders = [str(clone), str(clone / "examples/gem_rush")]
        script = f"import sys; sys.path += {folders}; import hook, bot; bot.main()"
        compiled = launch([sys.executable, "-c", script], FRAMES)[1]
        means = statistics.fmean(plain), statistics.fmean(compiled)
        yield beside("Its bot, a frame", means[0], "with numba", means[1])
        yield Row(f"The same, the slowest of {FRAMES} frames", duration(max(plain)), "", "")
    for count in 32, 128:
        command = [sys.executable, "-c", RAYS, str(count)]
        times = (subprocess.check_output([*command, it], cwd=ROOT) for it in ("without", "with"))
        plain, compiled = map(float, times)
        yield beside(f"32 rays among {count} Rects, without numba", plain, "with numba", compiled)
