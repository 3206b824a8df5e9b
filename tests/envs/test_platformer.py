"""Platformer's rules, against shapely and arithmetic."""

import gymnasium as gym
import numpy as np
import pytest
import shapely

from sensorgym.envs import palette
from sensorgym.envs import platformer as p
from sensorgym.wrappers import SensorObservation


def make(**options):
    return SensorObservation(gym.make("sensorgym/Platformer-v0", **options))


def box(centre, half):
    return shapely.box(*(centre - np.array(half)), *(centre + np.array(half)))


def test_the_player_never_enters_a_tile_and_the_grid_shows_the_tiles_that_it_collides_with():
    env, random = make(), np.random.default_rng(0)
    w, standing, levels = env.unwrapped._worlds, 0, set()
    for seed in range(4):
        obs, done = env.reset(seed=seed)[0], False
        levels.add(w.tiles.tobytes())
        tiles = shapely.union_all(
            [box(it[::-1] + 0.5, (0.5, 0.5)) for it in np.argwhere(w.tiles[0])]
        )
        while not done:
            action = env.unwrapped.expert(obs) if random.random() < 0.85 else random.integers(6)
            obs, _, terminated, truncated, _ = env.step(action)
            done, body = terminated or truncated, box(w.player[0], p.BODY)
            assert tiles.intersection(body).area < 1e-5
            if obs["body"][0]:
                standing += 1
                assert tiles.intersection(box(w.player[0] - (0, 0.01), p.BODY)).area > 0
            rows, columns = np.indices((7, 9))
            x, y = w.player[0, 0] + columns - 2, w.player[0, 1] + 3 - rows
            cells = shapely.box(x - 0.4999, y - 0.4999, x + 0.4999, y + 0.4999)
            np.testing.assert_array_equal(obs["grid"][..., 0], shapely.intersects(tiles, cells))
    assert standing > 100
    assert len(levels) == 4


def beside_an_enemy(offset, rise=0.0):
    """The outcome of a step of waiting, so far from the centre of an enemy that walks."""
    env = make()
    w = env.unwrapped._worlds
    env.reset(seed=0)
    w.paces[:], w.paces[0, 0] = 0, 1e-9
    w.enemies[0, 0], w.posts[0, 0] = (5, 2 + p.HIT_BOX[1]), 5
    w.player[0], w.rise[0], w.on_ground[0] = w.enemies[0, 0] + offset, rise, False
    _, reward, terminated, *_ = env.step(p.WAIT)
    return reward, terminated, bool(w.paces[0, 0])


def test_a_hit_box_kills_from_the_side_and_is_gone_from_above():
    assert beside_an_enemy((-0.74, 0.2)) == (-1, True, True)
    assert beside_an_enemy((-0.76, 0.2)) == (0, False, True)
    assert beside_an_enemy((0.3, 0.9), rise=-0.3) == (0, False, False)


def test_the_return_is_the_way_the_coins_and_the_flag():
    env = make()
    obs, total, info = env.reset(seed=3)[0], 0, {"success": False}
    start = env.unwrapped._worlds.player[0, 0]
    while not info["success"]:
        obs, reward, terminated, _, info = env.step(env.unwrapped.expert(obs))
        assert terminated == info["success"]
        total += reward
    way = env.unwrapped._worlds.player[0, 0] - start
    assert info["coins"] > 0
    assert total == pytest.approx(0.1 * way + 0.2 * info["coins"] + 1)


def test_the_picture_scrolls_with_the_player():
    env = make(render_mode="rgb_array")
    obs, _ = env.reset(seed=0)
    for _ in range(3):
        columns = np.flatnonzero((env.render()[:360] == palette.AGENT).all(axis=2).any(axis=0))
        assert columns.mean() == pytest.approx(7 * 36, abs=2)
        for _ in range(30):
            obs = env.step(env.unwrapped.expert(obs))[0]
