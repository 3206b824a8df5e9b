"""The code of docs/recipes/more.md does what the page says."""

import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation, TransformObservation

from tests.docs.test_snippets import BLOCK, ROOT


def recipe(word):
    blocks = BLOCK.finditer((ROOT / "docs" / "recipes" / "more.md").read_text("utf-8"))
    (source,) = (block[2] for block in blocks if word in block[2])
    return source


@pytest.mark.parametrize("cropped", [False, True])
def test_atari_agrees_with_gymnasiums_preprocessing(cropped):
    cv2, names = pytest.importorskip("cv2"), {}
    pytest.importorskip("ale_py")
    exec(recipe("make_pong"), names)
    ours = names["make_pong"]() if cropped else names["make_pong"](crop=None)

    def shrink(screen):
        return cv2.resize(screen[34:194], (84, 84), interpolation=cv2.INTER_AREA)

    theirs = gym.make("ALE/Pong-v5", frameskip=1)
    theirs = AtariPreprocessing(theirs, noop_max=0, screen_size=(160, 210) if cropped else 84)
    if cropped:
        theirs = TransformObservation(theirs, shrink, gym.spaces.Box(0, 255, (84, 84), np.uint8))
    actions = np.random.default_rng(0).integers(6, size=100)
    runs = [
        [(env.reset(seed=0)[0], 0), *(env.step(action)[:2] for action in actions)]
        for env in (ours, FrameStackObservation(theirs, 4))
    ]
    (found, rewards), (expected, their_rewards) = (zip(*run, strict=True) for run in runs)
    assert rewards == their_rewards and any(rewards)
    assert abs(np.moveaxis(found, -1, 1).astype(int) - expected).max() <= 1


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_a_plain_id_gives_the_wrapped_env(tmp_path, monkeypatch):
    (tmp_path / "my_envs.py").write_text(recipe("LidarRacer").replace("LidarRacer", "Plain"))
    monkeypatch.syspath_prepend(tmp_path)
    env = gym.make("my_envs:Plain-v0", render_mode="rgb_array")
    expected = sys.modules["my_envs"].make_racer().reset(seed=3)[0]
    np.testing.assert_array_equal(env.reset(seed=3)[0], expected)
    assert env.render().ndim == 3
    assert [env.step(np.zeros(2, np.float32))[3] for _ in range(500)].index(True) == 499
    np.testing.assert_array_equal(gym.make(env.spec).reset(seed=3)[0], expected)
    check_env(gym.make("Plain-v0"), skip_render_check=True)
    for mode in ("vector_entry_point", "sync"):
        envs = gym.make_vec("Plain-v0", 2, mode)
        np.testing.assert_allclose(envs.reset(seed=2)[0][1], expected, atol=1e-6)
