"""The pages that lead a reader somewhere are complete and true."""

import re
import warnings
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from pygame import Rect

from docs.docstrings import HEADING, anchor
from sensorgym import sensors as s
from sensorgym.deploy import export
from sensorgym.scene import PygameScene
from sensorgym.wrappers import SensorObservation, vector
from tests.docs.test_reference import BUILT_IN
from tests.docs.test_snippets import ROOT


def read(path):
    return (ROOT / path).read_text("utf-8")


def test_the_table_of_choices_makes_every_sensor():
    snippets = re.findall(r"\[`(\w+Sensor\(.*?)`\]\(", read("docs/guides/choosing.md"))
    assert all(isinstance(eval(it, vars(s).copy()), s.Sensor) for it in snippets)
    assert {it.partition("(")[0] for it in snippets} == set(BUILT_IN)


def test_the_index_of_the_examples_has_each_of_them():
    files = {it.name for it in (ROOT / "examples").iterdir()} - {"README.md", "__pycache__"}
    assert set(re.findall(r"^\| \[`.*?`\]\((.+?)/?\)", read("examples/README.md"), re.M)) == files


@pytest.mark.parametrize("page", ["README.md", "CHANGELOG.md", "examples/README.md"])
def test_the_links_that_mkdocs_does_not_check(page):
    links = re.findall(r"\]\((?!https)([^)#]+)#?(.*?)\)", read(page))
    assert links
    for path, section in links:
        target = (ROOT / page).parent / path
        assert target.exists()
        assert not section or section in map(anchor, HEADING.findall(read(target)))


def cartpole(sensors):
    return SensorObservation(gym.make("CartPole-v1"), sensors)


def in_a_game(sensor, walls=None):
    game = SimpleNamespace(me=Rect(0, 0, 20, 20), walls=walls or [Rect(50, 0, 20, 20)])
    s.SensorSuite(sensor, env=game, scene=PygameScene("env.me", {"wall": "env.walls"})).reset()


class Spaceless(gym.Env):
    action_space = gym.spaces.Discrete(2)


def with_a_dict():
    pytest.importorskip("stable_baselines3").PPO("MlpPolicy", cartpole([s.VectorSensor()]))


MISTAKES = {
    "needs a scene": lambda: cartpole(s.LidarSensor(4, 9)),
    "expected a Rect, a sprite": lambda: in_a_game(s.LidarSensor(4, 9), [(1, 2), (3, 4)]),
    "the scene has no tag": lambda: in_a_game(s.RayPerceptionSensor(["walls"], 9)),
    "this scene has no 'velocity'": lambda: in_a_game(s.BodySensor(["velocity"])),
    "the scene has no feature": lambda: in_a_game(s.LidarSensor(4, 9, features=["velocity"])),
    "shapes are 1 high by default": lambda: in_a_game(s.FirstPersonSensor(400)),
    "needs size=": lambda: cartpole(s.VectorSensor("env.state")),
    "the dict has no key": lambda: cartpole(s.VectorSensor("info.x", size=1)).reset(),
    "names must differ": lambda: cartpole([s.VectorSensor()] * 2),
    "matches no label": lambda: cartpole(s.VectorSensor().select("x*")),
    "It is clipped": lambda: cartpole(s.VectorSensor(low=1, high=2)).reset(),
    "have no statistics": lambda: cartpole(s.VectorSensor().normalize()).reset(),
    "is not a native vector env": lambda: vector.SensorObservation(
        gym.make_vec("CartPole-v1", 2, "sync"), s.VectorSensor("env.state", size=4)
    ),
    "must specify an observation space": lambda: gym.wrappers.PassiveEnvChecker(Spaceless()),
    "when working with dict observation space": with_a_dict,
    "pass keep_delays=False": lambda: export(cartpole(s.VectorSensor().delay(1)), None, "a.onnx"),
    "must be portable": lambda: export(cartpole(s.VectorSensor().map(np.tanh)), None, "a.onnx"),
}
TABLE = read("docs/guides/troubleshooting.md").split("## Errors and warnings")[1].split("\n## ")[0]


@pytest.mark.parametrize("words", re.findall(r"^\| `(.+?)` \|", TABLE, re.MULTILINE))
def test_a_mistake_gives_the_message_that_the_manual_quotes(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mistake = MISTAKES[words]
    with (
        warnings.catch_warnings(action="error", category=UserWarning),
        pytest.raises(Exception, match=re.escape(words)),
    ):
        mistake()
