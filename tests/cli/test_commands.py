import json
import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pygame
import pytest
from gymnasium import spaces
from PIL import Image

from sensorgym.cli import main
from sensorgym.wrappers import SensorObservation
from tests.support import Counter, Playback

FOOD, GRID = "sensorgym/FoodCollector-v0", "sensorgym/GridWorld-v0"
LIDAR = '[[sensors]]\ntype = "LidarSensor"\nrays = 4\nlength = 5\n'
MIXED = spaces.Dict(
    picture=spaces.Box(0, 255, (8, 8, 3), np.uint8), task=spaces.Text(5), way=spaces.Discrete(4)
)


def fail_at_8(obs):
    if obs["state"][0] == 8:
        raise ValueError("the policy broke")
    return 0


def interrupt_in_episode_3(obs, seen=[]):  # noqa: B006
    seen.append(obs)
    if len(seen) == 2 * 9 + 4:
        raise KeyboardInterrupt
    return 1


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, maker in (
        ("Counter-v0", lambda render_mode=None: Counter(10, render_mode)),
        ("Mixed-v0", lambda: Playback(MIXED, [MIXED.sample()])),
    ):
        monkeypatch.setitem(gym.registry, name, gym.envs.registration.EnvSpec(name, maker))
    return tmp_path


@pytest.fixture
def run(capsys):
    def call(line, status=0):
        assert main(line.split()) == status, capsys.readouterr()
        return capsys.readouterr()

    return call


def test_list(run):
    listed = [line.split()[0] for line in run("list").out.splitlines()]
    assert listed == [key for key in gym.registry if key.startswith("sensorgym/")]


def test_describe(run, folder):
    assert SensorObservation(gym.make(FOOD)).describe() in run(f"describe {FOOD}").out
    assert "left70.wall[t]" in run(f"describe {FOOD} --labels").out
    assert "state: shape (4,)" in run("describe CartPole").out
    (folder / "s.toml").write_text(LIDAR)
    assert "ahead, left90, left180, right90" in run(f"describe {FOOD} --sensors s.toml").out
    out, err = run("describe Mixed-v0")
    assert "picture: shape (8, 8, 3), uint8" in out and "way: shape (4,)" in out
    assert err == "sensorgym: warning: 'obs.task', a Text, is not shown\n"


def test_a_module_in_this_folder_registers_its_env(run, folder):
    (folder / "my_game.py").write_text(
        "import gymnasium\ngymnasium.register('MyGame-v0', 'tests.support:Counter')"
    )
    try:
        assert run("list my_game").out == "my_game:MyGame-v0\n"
        assert "state: shape (1,)" in run("describe my_game:MyGame-v0").out
    finally:
        gym.registry.pop("MyGame-v0", None)
        sys.modules.pop("my_game", None)


def test_render(run):
    run("render Counter-v0 --steps 12 -o out.gif")
    with Image.open("out.gif") as gif:
        levels = [gif.seek(i) or gif.convert("L").getpixel((0, 0)) for i in range(gif.n_frames)]
    assert levels == [2, 3, 4, 5, 6, 7, 8, 9, 10, 2, 3, 4]
    run(f"render {FOOD} --steps 1 --seed 4 -o out.png")
    env = SensorObservation(gym.make(FOOD, render_mode="rgb_array"))
    env.step(env.unwrapped.expert(env.reset(seed=4)[0]))
    assert np.array_equal(Image.open("out.png"), env.render())


@pytest.mark.parametrize("name", ["out.gif", "out.png"])
def test_a_failed_render_leaves_the_old_file(run, folder, name):
    (folder / name).write_text("old")
    assert "broke" in run(f"render Counter-v0 -o {name} --policy {__name__}:fail_at_8", 1).err
    assert [path.read_text() for path in folder.iterdir()] == ["old"]


def test_audit_as_json(run):
    report = json.loads(run("audit Counter-v0 --episodes 2 --json").out)
    assert (report["steps"], report["findings"], list(report["seconds"])) == (18, [], ["state"])


@pytest.mark.parametrize(
    ("line", "words", "status"),
    [
        ("descibe CartPole-v1", "closest is 'describe'", 2),
        ("describe CartPol-v1", "closest is 'CartPole-v1'", 1),
        ("describe FoodCollector-v0", f"closest is '{FOOD}'", 1),
        ("describe no_such_module:Game-v0", "no_such_module", 1),
        ("describe :", "expected a module's name", 1),
        ("describe CartPole-v1 --sensers a", "closest is '--sensors'", 2),
        ("describe CartPole-v1 --sensors none.toml", "none.toml: No such file", 1),
        ("describe CartPole-v1 --sensors type.toml", "closest is 'LidarSensor'", 1),
        ("describe CartPole-v1 --sensors option.toml", "closest is 'length'", 1),
        ("describe CartPole-v1 --sensors syntax.toml", "syntax.toml: Invalid value (at line 3", 1),
        ("describe CartPole-v1 --sensors good.toml", "needs a scene", 1),
        ("render Counter-v0 -o out.mp4", ".gif or .png", 1),
        ("render Counter-v0 -o none/out.gif", "none/out.gif: No such file", 1),
        ("render Counter-v0 -o out.gif --steps 0", "at least 1, found '0'", 2),
        ("audit Counter-v0 --policy expert", "Counter-v0 has no expert", 1),
        ("audit Counter-v0 --policy os:nothing", "cannot be imported", 1),
    ],
)
def test_bad_input_gets_a_line_or_two(run, folder, line, words, status):
    faults = {"type": ("Lidar", "Lida"), "option": ("length", "len"), "syntax": ("4", "four")}
    for name, change in (faults | {"good": ("", "")}).items():
        (folder / f"{name}.toml").write_text(LIDAR.replace(*change))
    out, err = run(line, status)
    assert words in err
    assert len(err.splitlines()) <= 2 and not out


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere there is always a display.")
def test_no_display_says_to_render():
    pytest.importorskip("pygame_gui")
    hidden = ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR")
    variables = {key: value for key, value in os.environ.items() if key not in hidden}
    command = [sys.executable, "-m", "sensorgym", "inspect", "CartPole-v1"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    lines = [line for line in done.stderr.splitlines() if "is compiling" not in line]
    assert "sensorgym render" in done.stderr and len(lines) <= 2


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygame_gui", None)
    assert "sensorgym[inspector]" in run("inspect CartPole-v1", 1).err


def test_the_inspector_says_that_it_needs_pygame_ce(run, monkeypatch):
    pytest.importorskip("pygame_gui")
    for name in [name for name in sys.modules if name.startswith("pygame_gui")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.delattr("pygame.DIRECTION_LTR")  # pygame 2.6 lacks it.
    assert "needs pygame-ce" in run("inspect CartPole-v1", 1).err


@pytest.fixture
def read_demo():
    pytest.importorskip("google.protobuf")
    from sensorgym.mlagents import read_demo

    return read_demo


def test_record_the_expert_and_summarise(run, folder, read_demo):
    run(f"record {GRID} -o a.demo --policy expert --episodes 3")
    episodes = read_demo("a.demo").episodes()
    assert [episode.rewards.sum() > 0.5 for episode in episodes] == [True] * 3
    assert "episodes: 3 finished" in run("demo a.demo").out
    before = (folder / "a.demo").read_bytes()
    assert "--overwrite" in run(f"record {GRID} -o a.demo --policy random", 1).err
    assert "no expert" in run("record Counter-v0 -o a.demo --policy expert --overwrite", 1).err
    assert (folder / "a.demo").read_bytes() == before
    (folder / "cut.demo").write_bytes(before[:-5])
    assert "--partial" in run("demo cut.demo", 1).err
    assert "episodes: 2 finished" in run("demo cut.demo --partial").out
    run("record Counter-v0 -o a.demo --policy random --episodes 1 --overwrite")
    assert len(read_demo("a.demo")) == 10


def test_ctrl_c_keeps_the_finished_episodes(run, read_demo):
    out = run(f"record Counter-v0 -o a.demo --policy {__name__}:interrupt_in_episode_3", 130).out
    assert "Finished episodes: 2" in out
    assert [len(it) for it in read_demo("a.demo").episodes() if it.terminated] == [9, 9]


def test_record_by_keyboard(run, read_demo, monkeypatch):
    pytest.importorskip("pygame_gui")
    keys = [pygame.K_RIGHT, pygame.K_LEFT, pygame.K_RIGHT] * 3
    taps = (
        [pygame.event.Event(k, key=key) for k in (pygame.KEYDOWN, pygame.KEYUP)] for key in keys
    )
    frames = (events for tap in taps for events in (tap, [], [], []))
    monkeypatch.setattr(pygame.event, "get", lambda: next(frames))
    run("record Counter-v0 -o a.demo --episodes 1")
    assert read_demo("a.demo").episodes()[0].actions.tolist() == [1, 0, 1] * 3


def test_export_to_minari(run, folder, monkeypatch, read_demo):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(folder))
    run("record Counter-v0 -o a.demo --policy random --episodes 2")
    run("demo a.demo --minari count-v0")
    episode = minari.load_dataset("count-v0")[1]
    assert episode.observations["state"].ravel().tolist() == list(range(1, 11))
    assert "exists already" in run("demo a.demo --minari count-v0", 1).err


def give_seven(obs):
    return 7


def test_a_policys_bad_action_is_one_line(run):
    error = run(f"audit CartPole-v1 --policy {__name__}:give_seven", 1).err
    assert error == "sensorgym: error: the policy must give an action of Discrete(2), found 7\n"


def test_a_scripted_recording_of_an_endless_env_ends(run, read_demo):
    run("record Mixed-v0 -o a.demo --policy random --episodes 2 --max-steps 5")
    assert [len(episode) for episode in read_demo("a.demo").episodes()] == [5, 5]


def test_control_characters_are_escaped(run, folder):
    (folder / "s.toml").write_text(
        '[[sensors]]\ntype = "VectorSensor"\nname = "a\\u001b[2J\\nb"\nlabels = ["c\\r\\u0000é"]'
    )
    head, labels, *_ = run("describe Counter-v0 --sensors s.toml").out.splitlines()
    assert head.startswith(r"a\x1b[2J\nb: shape") and labels == r"    c\r\x00é"
    assert r"x\x1b[2J.toml" in run("describe Counter-v0 --sensors x\x1b[2J.toml", 1).err
    out, err = run("render Counter-v0 --steps 1 -o x\x07.png")
    assert out == "Saved x\\x07.png\n" and "\x07" not in err


@pytest.mark.parametrize(
    "line", ["list script", "describe script:Game-v0", "audit Counter-v0 --policy script:act"]
)
def test_a_module_that_exits_on_import_is_an_error(run, folder, line):
    (folder / "script.py").write_text("raise SystemExit(0)")
    assert "cannot be imported: it exits" in run(line, 1).err


SEEN = []


def remember(obs):
    SEEN.append(obs["state"].copy())
    return 0


@pytest.mark.parametrize(
    "command",
    ["audit --episodes 1", "record --episodes 1 -o a.demo --overwrite", "render -o a.png"],
)
def test_a_policy_gets_its_statistics(run, folder, command):
    (folder / "s.toml").write_text(
        '[[sensors]]\ntype = "VectorSensor"\nmodifiers = [{ type = "normalize" }]'
    )
    trained = SensorObservation(gym.make("CartPole-v1"), "s.toml", learn_statistics=True)
    raw = np.array([gym.make("CartPole-v1").reset(seed=seed)[0] for seed in range(9)])
    for seed in range(9):
        trained.reset(seed=seed)
    trained.statistics.save("s.json")
    line = f"{command} CartPole-v1 --sensors s.toml --policy {__name__}:remember"
    line += " --steps 2" if "render" in command else " --max-steps 2"
    assert "['state'] have no statistics" in run(line, 1).err
    own = line.replace(f"{__name__}:remember", "random")
    assert ("--statistics" in run(own, int("record" in command)).err) == ("record" in command)
    SEEN.clear()
    assert "statistics" not in run(f"{line} --statistics s.json").err
    np.testing.assert_allclose(SEEN[0], (raw[0] - raw.mean(0)) / raw.std(0), atol=1e-3)
    assert "s.toml: expected sensorgym statistics" in run(f"{line} --statistics s.toml", 1).err
    assert "normalised sensors [], found" in run("audit CartPole-v1 --statistics s.json", 1).err
