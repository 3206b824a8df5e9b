"""An exported agent of each version of the format still plays."""

from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import pygame
import pytest

from sensorgym.deploy import Agent

pytest.importorskip("onnxruntime")


def test_version_1():
    """It was exported from a game whose `PygameScene` has the observer env.player and the tag wall.

    Its sensors were ``LidarSensor(2, 100).stack(2)``, ``VectorSensor().normalize()`` with a mean of
    4 and a deviation of 2, and ``VectorSensor("action", indices=[0])``. Its action is its
    observation, flat.
    """
    game = SimpleNamespace(player=pygame.Rect(0, 0, 20, 20), walls=[pygame.Rect(60, 0, 20, 20)])
    agent = Agent(Path(__file__).parent / "agents" / "version_1.onnx", env=game)
    assert agent.inputs["lidar"].labels == ("ahead", "left180")
    assert (agent.dt, agent.action_space) == (0.02, gym.spaces.Box(-9, 9, (6,)))
    assert agent.reset([6]).tolist() == [0, 0, 0.5, 1, 1, 0]
    game.player.x += 25
    assert agent.step([0]).tolist() == [0.5, 1, 0.25, 1, -2, 0]
    assert agent.step([4], readings={"lidar": [0, 0]}).tolist() == [0.25, 1, 0, 0, 0, 0.5]
