"""Runs the Python blocks of each page in order, in an empty folder."""

import importlib.util
import re
import sys
import types
import warnings
from importlib.metadata import version
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from sensorgym.wrappers import SensorObservation

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(<!-- needs a window -->\s*)?^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
TRAINERS = ("torch", "stable_baselines3", "sb3_contrib", "torchrl", "tianshou", "ray")
OPTIONAL = (*TRAINERS, "ale_py", "highway_env", "minigrid", "mpe2")
OPTIONAL += ("jax", "gymnax", "gymnasium_2048", "lbforaging", "magent2", "gymnasium_robotics")
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if BLOCK.search(page.read_text("utf-8")) and page.parent.name != "tutorials"
]
LEVEL = """<map orientation="orthogonal" width="3" height="3" tilewidth="32" tileheight="32">
<tileset firstgid="1" name="tiles" tilewidth="32" tileheight="32" tilecount="1"/>
<layer name="Walls" width="3" height="3"><data encoding="csv">1,1,1,0,0,1,0,0,0</data></layer>
</map>"""


def name_of(page):
    """Its path, and the large libraries that it needs, so that ``-k`` can pick those pages."""
    text = page.read_text("utf-8")
    needs = {"torch": "import torch|from stable_baselines3", "jax": "import jax"}
    found = (name for name, pattern in needs.items() if re.search(pattern, text))
    return "-".join([page.relative_to(ROOT).as_posix(), *found])


def is_usable(package):
    """Whether an optional package is installed. Fetch also needs the MuJoCo that it is made for."""
    if not importlib.util.find_spec(package):
        return False
    if package == "jax":  # Its snippets go on from the one that makes a gymnax env.
        return is_usable("gymnax")
    return package != "gymnasium_robotics" or version("mujoco").startswith("3.3.")


def write_model(path):
    """A model for FoodCollector's sensors that takes the action of its largest observable."""
    onnx = pytest.importorskip("onnx")
    text = """<ir_version: 4, opset_import: ["" : 9]>
    agent (float[N, 4] obs_0, float[N, 105] obs_1, float[N, 4] action_masks) => (
        int64[N, 1] discrete_actions, int64[N, 1] deterministic_discrete_actions,
        float[1] version_number, float[1] discrete_action_output_shape
    ) {
        discrete_actions = ArgMax<axis = 1>(obs_0)
        deterministic_discrete_actions = Identity(discrete_actions)
        version_number = Constant<value = float[1] {3}>()
        discrete_action_output_shape = Constant<value = float[1] {4}>()
    }"""
    onnx.save(onnx.parser.parse_model(text), path)


def write_dataset():
    """Two episodes of Pendulum as a Minari dataset, with the seeds 0 and 1."""
    minari, env, buffers = pytest.importorskip("minari"), gym.make("Pendulum-v1"), []
    for seed in range(2):
        first, actions = env.reset(seed=seed)[0], [env.action_space.sample() for _ in range(200)]
        later, rewards, ends, cuts, _ = map(list, zip(*map(env.step, actions), strict=True))
        steps = {"actions": actions, "rewards": rewards, "terminations": ends, "truncations": cuts}
        buffers.append(minari.data_collector.EpisodeBuffer(observations=[first, *later], **steps))
    with warnings.catch_warnings(action="ignore"):  # It has no author and no description.
        minari.create_dataset_from_buffers("pendulum/random-v0", buffers, env)


def check_minari_recipe(names):
    env = SensorObservation(
        gym.make("Pendulum-v1"), names.sensors, flatten=True, statistics=names.suite.statistics
    )
    for seed, episode in enumerate(names.dataset):
        live = [env.reset(seed=seed)[0], *(env.step(action)[0] for action in episode.actions)]
        np.testing.assert_array_equal(names.readings[seed], live)
    assert len(names.readings) == 2


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    (tmp_path / "level.tmx").write_text(LEVEL)
    if page.name == "ml-agents.md":
        write_model(tmp_path / "Agent.onnx")
    if page.name == "shipping.md":  # Each snippet there plays the file that the first one trains.
        pytest.importorskip("stable_baselines3")
    if page.name == "more.md":
        write_dataset()
    module = types.ModuleType("snippets")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    text, missing = page.read_text("utf-8"), set()
    for block in BLOCK.finditer(text):
        source = "\n" * text.count("\n", 0, block.start(2)) + block[2]
        code = compile(source, str(page), "exec", dont_inherit=True)
        imported = re.findall(r"^(?:from|import) (\w+)", block[2], re.MULTILINE)
        lacking = {name for name in OPTIONAL if name in imported and not is_usable(name)}
        missing |= lacking
        if not lacking and not block[1]:
            exec(code, vars(module))
    if page.name == "more.md":
        check_minari_recipe(module)
    if "level.tmx" in text:
        assert module.suite.read().tolist() == [0.25, 0.25, 1, 1]  # a wall to the right and above
    if missing:
        pytest.skip(f"the other snippets ran; some need {', '.join(sorted(missing))}")
