"""Whole runs of Unity's own trainer. They take several minutes, and print their figures."""

import os
import re
import signal

import gymnasium as gym
import numpy as np
import pytest

from sensorgym.cli import main
from sensorgym.mlagents import OnnxPolicy
from sensorgym.wrappers import vector
from tests.mlagents.real_trainer import PYTHON, Run, is_alive

pytestmark = pytest.mark.skipif(
    not PYTHON, reason="SENSORGYM_MLAGENTS_PYTHON names no Python with mlagents"
)
FOOD = "sensorgym/FoodCollector-v0"


def launcher(folder, env, *options, more="", **settings):
    """Write the launcher, and change or add to its configuration."""
    assert main(["launcher", env, "-o", str(folder), *options]) == 0
    text = (folder / "config.yaml").read_text()
    for key, value in settings.items():
        text, found = re.subn(rf"(?<= {key}: ).*", str(value), text)
        assert found
    (folder / "config.yaml").write_text(text + more)


def score(run, deterministic=True):
    """The mean return of the exported model, in 100 worlds that it has not seen."""
    env = vector.SensorObservation(gym.make_vec(FOOD, 100))
    path, space = run.results / "FoodCollector.onnx", env.single_action_space
    policy = OnnxPolicy(path, env.specs, space, deterministic=deterministic, seed=0)
    obs, returns = env.reset(seed=10**6)[0], np.zeros(100)
    for _ in range(300):
        obs, rewards, *_ = env.step(policy(obs))
        returns += rewards
    print(f"score, {deterministic=}: {returns.mean():.1f} ± {returns.std() / 10:.1f}")
    return returns.mean()


def our_share(run):
    ours, whole = sum(run.seconds[player] for player in run.players), sum(run.seconds.values())
    print(f"CPU time: {ours:.1f} s of {whole:.1f} s")
    return ours / whole


def test_ppo_learns_from_the_unedited_launcher(tmp_path):
    launcher(tmp_path, FOOD)
    with Run(tmp_path) as run:
        assert run.finish() == 0, run.output
    assert "has ended its run" in run.log
    assert 0 < our_share(run) < 0.2
    assert min(score(run), score(run, deterministic=False)) >= 15


def test_cloning_learns_from_a_folder_of_recordings(tmp_path):
    (tmp_path / "demos").mkdir()
    for seed in "0", "1000":
        path = str(tmp_path / "demos" / f"{seed}.demo")
        options = ["--policy", "expert", "--episodes", "15", "--seed", seed]
        assert main(["record", FOOD, "-o", path, *options]) == 0
    # Without a reward or a bonus for entropy, only the recordings teach.
    more = "        strength: 0\n    behavioral_cloning: {demo_path: demos, num_epoch: 6}\n"
    launcher(
        tmp_path,
        FOOD,
        more=more,
        max_steps=20000,
        batch_size="256\n      epsilon: 0\n      beta: 0",
    )
    with Run(tmp_path) as run:
        assert run.finish() == 0, run.output
    assert min(score(run), score(run, deterministic=False)) >= 15


def test_poca_with_self_play_runs_on_soccer(tmp_path):
    short = {"save_steps": 2000, "swap_steps": 1000, "team_change": 6000, "summary_freq": 4000}
    launcher(tmp_path, "sensorgym/Soccer-v0", "--rows", "32", max_steps=16000, **short)
    with Run(tmp_path) as run:
        assert run.finish() == 0, run.output
    print(*re.findall(".* Step: .*", run.output), f"our share: {our_share(run):.2f}", sep="\n")
    assert re.search(r"trainer_type:\spoca", run.output)
    assert "Connected new brain: Soccer?team=1" in run.output
    assert "Mean Group Reward" in run.output
    assert float(re.findall(r"ELO: (\d+\.\d+)", run.output)[-1]) != 1200  # It counted games.
    env = vector.SensorObservation(gym.make_vec("sensorgym/Soccer-v0", 4))
    policy = OnnxPolicy(run.results / "Soccer.onnx", env.specs, env.single_action_space)
    assert policy(env.reset()[0]) in env.action_space


def set_length(env, parameters):
    env.set_attr("length", parameters["length"])
    print("length", env.envs[0].unwrapped.length, flush=True)


def test_a_curriculum_reaches_two_workers(tmp_path):
    more = """environment_parameters:
  length:
    curriculum:
      - name: short
        value: 0.25
        completion_criteria: {measure: progress, behavior: CartPole, threshold: 0.5}
      - {name: long, value: 2}
"""
    options = ["--rows", "8", "--on-parameters", f"{__name__}:set_length"]
    launcher(tmp_path, "CartPole-v1", *options, more=more, max_steps=2000)
    with Run(tmp_path, "--num-envs", "2") as run:
        assert run.finish() == 0, run.output
    assert len(run.players) == 2
    assert re.findall("length (.*)", run.log) == ["0.25", "2.0"] * 2


@pytest.mark.parametrize(
    ("send", "how", "words"),
    [
        ("kill", "SIGTERM", "its main process was killed"),
        ("killpg", "SIGKILL", "has vanished"),
        ("killpg", "SIGINT", "has ended its run"),
    ],
)
def test_stopping_the_trainer_ends_the_player(tmp_path, send, how, words):
    launcher(tmp_path, FOOD, summary_freq=100)
    with Run(tmp_path) as run:
        run.wait_for_steps()
        (player,) = run.players
        getattr(os, send)(run.process.pid, signal.Signals[how])
        run.wait_for(lambda: not is_alive(player), seconds=60)
        assert words in run.log


def test_killing_the_player_ends_the_trainer(tmp_path):
    launcher(tmp_path, FOOD, summary_freq=100)
    with Run(tmp_path, "--max-lifetime-restarts", "0") as run:
        run.wait_for_steps()
        os.kill(*run.players, signal.SIGKILL)
        run.wait_for(lambda: run.process.poll() is not None, seconds=120)
        assert run.process.returncode == 1
    assert (run.results / "FoodCollector.onnx").exists()
