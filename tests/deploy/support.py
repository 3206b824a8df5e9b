"""Helpers that play an exported file by onnxruntime alone, beside a wrapped env."""

import subprocess
import sys
import textwrap

import gymnasium as gym
import numpy as np
import pytest

from sensorgym.deploy import Agent

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("ndonnx")

FOOD = "sensorgym/FoodCollector-v0"
SPACES = {
    "box": gym.spaces.Box(np.float32([-2, 0]), np.float32([0.1, 3])),
    "discrete": gym.spaces.Discrete(4),
    "multi_discrete": gym.spaces.MultiDiscrete([3, 2, 4]),
    "multi_binary": gym.spaces.MultiBinary(3),
}


class Drift(gym.Env):
    """Five numbers that wander, and that the action pushes. Episodes have 4 to 11 steps."""

    observation_space = gym.spaces.Box(-5, 5, (5,))
    dt = 0.05

    def __init__(self, action_space=SPACES["discrete"]):
        self.action_space = action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left, self.state = self.np_random.integers(4, 12), np.zeros(5)
        return self._next(0), {}

    def step(self, action):
        assert action in self.action_space, action
        self.left -= 1
        push = gym.spaces.flatten(self.action_space, action).argmax()
        return self._next(push), float(self.state[0]), self.left == 0, False, {}

    def action_masks(self):
        return self.mask

    def _next(self, push):
        self.state = np.clip(0.5 * self.state + self.np_random.normal(0, 2, 5) + 0.3 * push, -5, 5)
        space = self.action_space
        sides = getattr(space, "nvec", [getattr(space, "n", 1)])
        sides = [2] * space.n if isinstance(space, gym.spaces.MultiBinary) else np.ravel(sides)
        self.mask = np.concatenate([self.np_random.permutation(n) < (n + 1) // 2 for n in sides])
        return self.state.astype(np.float32)


def food(steps=9):
    return gym.make(FOOD, max_episode_steps=steps)


def learnt(env, steps=40):
    """The env, once it has learnt statistics and frozen them, with its corruption off."""
    env.statistics.frozen = False
    env.action_space.seed(0)
    env.reset(seed=0)
    for _ in range(steps):
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()
    env.statistics.frozen, env.corruption = True, False
    return env


def play_beside(env, bare, path, expect, episodes=4, atol=1e-4, **options):
    """Let an Agent play a bare env, and expect what a policy makes of the wrapped env's twin.

    Args:
        expect: Gives the expected output for an observation, and whether it is an episode's first.
    """
    agent, outputs = Agent(path, env=bare, **options), []
    has_policy = session(path).get_outputs()[0].name == "action"
    env.action_space.seed(1)
    for seed in range(episodes):
        obs, _ = env.reset(seed=seed)
        raw, info = bare.reset(seed=seed)
        found, began, done = agent.reset(raw, info=info), True, False
        while True:
            np.testing.assert_allclose(found, expect(obs, began), atol=atol, rtol=1e-5)
            outputs.append(found)
            if done:
                break
            action = found if has_policy else env.action_space.sample()
            obs, _, terminated, truncated, _ = env.step(action)
            raw, reward, *_, info = bare.step(action)
            taken = {} if has_policy else {"action": action}
            found = agent.step(raw, reward=reward, info=info, **taken)
            began, done = False, terminated or truncated
    assert len(np.unique(np.reshape(outputs, (len(outputs), -1)), axis=0)) > 1
    return outputs


def session(path):
    return onnxruntime.InferenceSession(path)


def shapes(path):
    """The shape of each input of a graph."""
    return {it.name: it.shape for it in session(path).get_inputs()}


def linear(path, inputs, outputs, seed=0, rows="N", opset=17, then=""):
    """Write an ONNX policy that is one matrix, and return the matrix."""
    weights = np.random.default_rng(seed).normal(size=(inputs, outputs)).astype(np.float32)
    lead = f"{rows}, " if rows else ""
    text = f"""<ir_version: 8, opset_import: ["" : {opset}]>
    policy (float[{lead}{inputs}] x) => (float[{lead}{outputs}] y) {{
        z = MatMul(x, w)
        y = {then or "Identity"}(z)
    }}"""
    model = onnx.parser.parse_model(text)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, path)
    return weights


def run_without(modules, code, folder):
    """Run code in a process that cannot import these modules, and return what it prints."""
    block = f"import sys; sys.modules.update(dict.fromkeys({list(modules)}))\n"
    command = [sys.executable, "-W", "error::UserWarning", "-c", block + textwrap.dedent(code)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout
