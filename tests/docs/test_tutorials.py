"""Follows each tutorial in an empty folder, training included."""

import re

import pytest
from PIL import Image

from docs.tutorial_steps import follow

pytest.importorskip("stable_baselines3")


def outputs(page, folder):
    printed = {}
    for command, found, shown in follow(page, folder):
        assert shown in (None, found), command
        printed[command] = found
    return printed


def test_the_first_agent_learns_to_eat(tmp_path):
    printed = outputs("first-agent.md", tmp_path)["python train.py"]
    before, after = map(int, re.findall(r"score \w+: (\S+)", printed))
    assert before < 3 and after >= 17
    with Image.open(tmp_path / "agent.gif") as gif:
        assert gif.n_frames > 150


def test_the_bot_collects_coins_in_the_game(tmp_path):
    printed = outputs("pygame-game.md", tmp_path)
    assert "python bot.py" in printed
    assert int(printed["python score.py"].split()[-1]) >= 10


def test_the_arm_reaches_its_targets_from_its_file(tmp_path):
    import gymnasium as gym

    from sensorgym.deploy import Agent

    printed = outputs("mujoco-robot.md", tmp_path)["python robot.py"]
    assert re.fullmatch(r"torques: \[[\d. ]+\]\nimported MuJoCo or torch: False\n", printed)
    env = gym.make("Reacher-v5")
    agent, distances = Agent(tmp_path / "arm.onnx", env=env), []
    for seed in range(20):
        env.reset(seed=seed)
        info = env.step(agent.reset())[4]
        for _ in range(49):
            info = env.step(agent.step())[4]
        distances.append(-info["reward_dist"])
    assert sum(distances) / 20 < 0.02  # At rest it is about 0.2 from the target.
