import os
import subprocess
import sys

import gymnasium as gym
import pytest

from sensorgym.cli import main
from tests.mlagents import trainer as t
from tests.support import Counter

pytest.importorskip("grpc")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the launcher is for Linux")
HOSTILE = 'it\'s "$(touch x)" `touch x`; {a}\n-b'
STACK = '[[sensors]]\ntype = "VectorSensor"\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / HOSTILE).mkdir()
    monkeypatch.chdir(tmp_path / HOSTILE)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path / HOSTILE


def launch(folder, port, *more):
    """Run the player as the trainer does, from another folder, and return its status and log."""
    log = folder / f"{port} a.log"
    words = ["-nographics", "-batchmode", "--mlagents-port", str(port), "-logFile", log, *more]
    return subprocess.run([folder / "out" / "player", *words], cwd="/").returncode, log.read_text()


def test_the_player_quotes_its_arguments_and_logs_its_errors(folder):
    (folder / HOSTILE).write_text(STACK)
    (folder / "lessons.py").write_text("def apply(env, values):\n    print(env.num_envs, values)")
    options = ["--sensors", HOSTILE, "--behavior", "A b", "--on-parameters", "lessons:apply"]
    assert main(["launcher", "CartPole-v1", "-o", "out", "--rows", "2", *options]) == 0
    meanwhile = []

    def answer(message):
        meanwhile.extend(path.read_text() for path in folder.glob("*.log"))
        return t.answer_all()(message)

    with t.trainer([t.hello(), t.reset(t.parameter("g", "if", 0, 2)), answer]) as trainer:
        status, log = launch(folder, trainer.port, "--rows", "3")
        assert meanwhile == ["3 {'g': 2.0}\n"]
        assert (status, log) == (0, "3 {'g': 2.0}\nThe trainer has ended its run.\n")
        assert len(t.rows(trainer.heard[3])["A b?team=0"]) == 3
        (folder / HOSTILE).unlink()
        status, log = launch(folder, trainer.port)
    assert status == 1
    assert "No such file" in log
    assert "x" not in os.listdir(folder)


def test_the_encoder_fits_a_small_grid(folder):
    grid = '[[sensors]]\ntype = "GridSensor"\ntags = ["food"]\nrows = 9\ncolumns = 9\ncell_size = 1'
    (folder / "grid.toml").write_text(grid)
    env = ["sensorgym/FoodCollector-v0", "--sensors", "grid.toml"]
    assert main(["launcher", *env, "-o", "out"]) == 0
    assert "vis_encode_type: match3" in (folder / "out" / "config.yaml").read_text()
    assert "--encoder=match3" in (folder / "out" / "player").read_text()
    with t.trainer([t.hello(), t.reset()]) as trainer:
        command = ["serve", *env, "--port", str(trainer.port)]
        assert (main(command), main([*command, "--encoder", "match3"])) == (1, 0)
    rows = t.rows(trainer.heard[2])["FoodCollector?team=0"]
    assert (len(rows), rows[0].compressed) == (64, [True])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-o taken", "--overwrite"),
        ("-o my.apps", "holds '.app'"),
        ("-o out --on-parameters os:nothing", "--on-parameters 'os:nothing' cannot be imported"),
        ("-o out --rows 100000000", "at most 65,536"),
        ("-o out --behavior a/b", "a behavior's name"),
        ("-o out --sensors normal.toml", "--statistics FILE"),
    ],
)
def test_nothing_is_written_after_a_refusal(folder, capsys, words, message):
    (folder / "taken").mkdir()
    (folder / "taken" / "config.yaml").write_text("mine")
    normal = '[[sensors]]\ntype = "Normalize"\nsensor = {type = "VectorSensor"}'
    (folder / "normal.toml").write_text(normal)
    before = set(folder.rglob("*"))
    assert main(["launcher", "CartPole-v1", "--rows", "1", *words.split()]) == 1
    assert message in capsys.readouterr().err
    assert set(folder.rglob("*")) == before


def test_warming_up_takes_only_allowed_actions(monkeypatch):
    taken = []

    class Strict(Counter):
        def reset(self, **options):
            return super().reset(**options)[0], {"action_mask": (0, 1)}

        def step(self, action):
            taken.append(action)
            return *super().step(action)[:4], {"action_mask": (0, 1)}

    spec = gym.envs.registration.EnvSpec("Strict-v0", Strict)
    monkeypatch.setitem(gym.registry, spec.id, spec)
    assert main(["launcher", spec.id, "-o", "out", "--rows", "2"]) == 0
    assert taken == [1] * 6


@pytest.mark.parametrize(
    ("env", "rows", "kind", "behaviors"),
    [
        ("sensorgym/FoodCollector-v0", 64, "FoodCollectorVectorEnv", ["FoodCollector?team=0"]),
        ("sensorgym/Soccer-v0", 64, "SoccerVectorEnv", ["Soccer?team=0", "Soccer?team=1"]),
        (f"{__name__}:short_food", 64, "SyncVectorEnv", ["FoodCollector?team=0"]),
        ("tests.mlagents.test_serve_teams:relay", 2, "Relay", ["relay_v0?team=0"]),
    ],
)
def test_each_env_is_served_in_its_fastest_form(capsys, env, rows, kind, behaviors):
    with t.trainer([t.hello(), t.reset(t.parameter("g", "if", 0, 2))]) as trainer:
        words = ["serve", env, "--port", str(trainer.port), "--on-parameters", f"{__name__}:show"]
        assert main(words) == 0
        said = t.rows(trainer.heard[2])
        assert (list(said), sum(map(len, said.values()))) == (behaviors, rows)
        assert capsys.readouterr().out.split()[0] == kind
        if kind == "Relay":
            assert main([*words, "--rows", "8"]) == 1
            assert "leave --rows out" in capsys.readouterr().err


def short_food():
    return gym.make("sensorgym/FoodCollector-v0", max_episode_steps=5)


def show(env, values):
    print(type(env.unwrapped).__name__)
