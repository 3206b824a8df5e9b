"""docs/recipes/public-robots.md, against the observations of the envs themselves."""

import copy
from collections import Counter
from types import SimpleNamespace

import gymnasium as gym
import mujoco
import numpy as np
import pytest
from gymnasium.envs.box2d.bipedal_walker import ContactDetector

from sensorgym.deploy import export
from sensorgym.files import save_sensors
from sensorgym.wrappers import SensorObservation
from tests.deploy.support import play_beside
from tests.docs.test_snippets import BLOCK, ROOT, is_usable

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")


def recipe(env_id):
    if "Fetch" in env_id and not is_usable("gymnasium_robotics"):
        pytest.skip("needs gymnasium-robotics with MuJoCo 3.3")
    blocks = BLOCK.finditer((ROOT / "docs" / "recipes" / "public-robots.md").read_text("utf-8"))
    (source,) = (block[2] for block in blocks if env_id in block[2])
    exec(source, names := {})
    return SimpleNamespace(**names)


def episodes(env, policy=None, count=3):
    for seed in range(count):
        env.action_space.seed(seed)
        obs, over = env.reset(seed=seed)[0], False
        yield obs
        while not over:
            obs, _, *ends, _ = env.step(policy(obs) if policy else env.action_space.sample())
            over = any(ends)
            yield obs


def own_observation(env):
    """What the env makes of a copy of its data, after ``mj_forward``."""
    stand_in = object.__new__(type(env.unwrapped))
    vars(stand_in).update(vars(env.unwrapped), data=copy.copy(env.unwrapped.data))
    mujoco.mj_forward(stand_in.model, stand_in.data)
    return stand_in._get_obs()


def test_pusher():
    env = recipe("Pusher-v5").env
    pairs = np.array([(obs, own_observation(env)) for obs in episodes(env)])
    assert pairs.shape == (303, 2, 23)
    np.testing.assert_allclose(pairs[:, 0], pairs[:, 1], atol=1e-6)


def test_reacher():
    env, steps = recipe("Reacher-v5").env, 0
    for obs in episodes(env):
        ours, steps = [*np.cos(obs[:2]), *np.sin(obs[:2]), *obs[2:]], steps + 1
        np.testing.assert_allclose(ours, own_observation(env), atol=2e-6, rtol=1e-6)
    assert steps == 153


def test_fetch_push():
    env = recipe("FetchPush-v4").env

    def bump(obs):
        return np.clip([*20 * obs[6:9], 0] + 0.3 * env.action_space.sample(), -1, 1)

    found = [(obs, own_observation(env)) for obs in episodes(env, bump)]
    pairs = np.array([(obs, [*own["observation"], *own["desired_goal"]]) for obs, own in found])
    assert pairs.shape == (153, 2, 28)
    np.testing.assert_allclose(pairs[:, 0], pairs[:, 1], atol=1e-6)
    assert np.ptp(pairs[:, 1, 11:14], axis=0).min() > 0.01  # The cube was knocked about.


def test_bipedal_walker(monkeypatch):
    """The contacts equal a count of Box2D's callbacks, of which the env keeps only the last."""
    counts = Counter()
    for name, change in (("BeginContact", 1), ("EndContact", -1)):
        own = getattr(ContactDetector, name)

        def counting(self, contact, own=own, change=change):
            own(self, contact)
            for fixture in contact.fixtureA, contact.fixtureB:
                counts[int(fixture.body.this)] += change

        monkeypatch.setattr(ContactDetector, name, counting)
    env, rows = recipe("BipedalWalker-v3").env, []
    bare = gym.make("BipedalWalker-v3")
    for seed in range(3):
        theirs = bare.reset(seed=seed)[0]
        counts.clear()
        obs, over = env.reset(seed=seed)[0], False
        env.action_space.seed(seed)
        while not over:
            np.testing.assert_allclose(
                obs["joints"], theirs[[4, 6, 9, 11, 5, 7, 10, 12]], atol=1e-6
            )
            feet = [counts[int(env.unwrapped.legs[i].this)] > 0 for i in (1, 3)]
            rows.append([obs["contacts"], feet, theirs[[8, 13]]])
            theirs = bare.step(action := env.action_space.sample())[0]
            obs, _, *ends, _ = env.step(action)
            over = any(ends)
    ours, counted, flags = np.moveaxis(np.array(rows), 1, 0)
    assert np.array_equal(ours, counted) and 0.1 < ours.mean() < 0.9
    assert (flags <= ours).all()
    print(f"{len(rows)} steps; the env's flags miss {1 - flags.sum() / ours.sum():.0%} of contacts")


@pytest.mark.parametrize("env_id", ["Pusher-v5", "Reacher-v5", "FetchPush-v4", "BipedalWalker-v3"])
def test_a_sensor_file_holds_it_and_an_exported_agent_measures_it(env_id, tmp_path):
    names = recipe(env_id)
    save_sensors(file := tmp_path / "sensors.toml", names.sensors, names.scene)
    env = SensorObservation(gym.make(env_id, max_episode_steps=30), file, flatten=True)
    export(env, None, path := tmp_path / "agent.onnx")
    play_beside(env, gym.make(env_id), path, lambda obs, began: obs, episodes=2)
