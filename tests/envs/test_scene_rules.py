"""The rules of each scene."""

import gymnasium as gym
import numpy as np
import pytest

from sensorgym.envs import asteroids, food_collector, grid_world, hallway, push_block, racer, sorter
from sensorgym.wrappers import SensorObservation, vector


def start(name, seed=0):
    env = SensorObservation(gym.make(f"sensorgym/{name}-v0"))
    return env, env.unwrapped, env.reset(seed=seed)[0]


def batch(name, worlds):
    env = vector.SensorObservation(gym.make_vec(f"sensorgym/{name}-v0", worlds))
    return env, env.unwrapped, env.reset(seed=0)[0]


def test_food_collector_pays_for_food_and_charges_for_poison():
    env, _, _ = batch("FoodCollector", 64)
    totals = np.zeros(64)
    for _ in range(40):
        obs, rewards, _, _, info = env.step(np.full(64, food_collector.FORWARD))
        totals += rewards
        meals = obs["observables"][:, :3].argmax(axis=1)
        assert (meals[rewards != 0] != food_collector.Meal.NOTHING).all()
    assert info["food"].any() and info["poison"].any()
    np.testing.assert_array_equal(totals, info["food"] - info["poison"])


def walk_the_hallway(choose):
    """For each of 400 worlds: the position and the frames of each step, and the last reward."""
    env, scene, obs = batch("Hallway", 400)
    walks, rewards = [[] for _ in range(400)], np.zeros(400)
    while not rewards.all():
        for i in np.flatnonzero(rewards == 0):
            walks[i].append((scene._agent.position[i], obs["rays"][i].reshape(4, 5, 7)))
        obs, given, terminated, _, _ = env.step(choose())
        np.testing.assert_array_equal(terminated, given != 0)
        rewards = np.where(rewards == 0, given, rewards)
    return walks, rewards


def test_hallway_leaves_the_sign_in_the_stack_and_nowhere_else():
    random = np.random.default_rng(0)
    walks, _ = walk_the_hallway(lambda: random.integers(3, size=400))
    for walk in walks:
        blind = [(y, frames) for (x, y), frames in walk if x > 8.5]
        assert blind[0][0] == 0  # Whatever the agent did, it ends the corridor in the middle.
        for _, frames in blind:
            assert not frames[-1, :, :2].any()
            assert frames[:, :, :2].any(axis=(0, 1)).sum() == 1


@pytest.mark.parametrize("action", [hallway.LEFT, hallway.RIGHT])
def test_hallway_pays_for_the_door_of_the_signs_colour(action):
    walks, rewards = walk_the_hallway(lambda: np.full(400, action))
    last = np.array([walk[-1][1] for walk in walks])
    sign, door = last[..., :2].sum(axis=(1, 2)).argmax(1), last[:, -1, 0, 2:4].argmax(1)
    np.testing.assert_array_equal(rewards, np.where(sign == door, 1, -1))
    assert np.bincount(2 * sign + door).min() > 75  # The four cases are about as common.


def test_hallway_has_no_door_straight_ahead():
    assert (walk_the_hallway(lambda: np.full(400, hallway.STRAIGHT))[1] == -1).all()


def push(agent, block, goal, action, steps):
    env, scene, _ = start("PushBlock")
    scene._agent.position, scene._block.position = agent, block
    scene._goal.position, scene._goal.angle = (goal * 5.7, 0), 0
    for _ in range(steps):
        obs, reward, terminated, _, info = env.step(action)
    assert terminated == info["success"]
    return scene.observe()[0, :4] * 6, obs["observables"].item(), reward, terminated


@pytest.mark.parametrize(
    ("agent", "goal", "steps", "positions", "touching", "reward"),
    [
        ((-2.1, 0), 1, 2, [-1.6, 0, 0, 0], 0, -0.005),  # not there yet
        ((-2.1, 0), 1, 4, [-1.1, 0, 0.4, 0], 1, -0.005),
        ((-2.0, 1.6), 1, 12, [1, 1.6, 0, 0], 0, -0.005),  # past it
        ((-1.5, 0), 1, 17, [2.75, 0, 4.25, 0], 1, -0.005),  # short of the goal, which begins at 5.4
        ((-1.5, 0), 1, 18, [3, 0, 4.5, 0], 1, 0.995),
        ((-1.5, 0), -1, 40, [3.5, 0, 5, 0], 1, -0.005),  # A wall stops both.
    ],
)
def test_push_block_moves_the_block_by_contact(agent, goal, steps, positions, touching, reward):
    found, *rest = push(agent, (0, 0), goal, push_block.RIGHT, steps)
    assert found == pytest.approx(positions, abs=1e-5)
    assert rest == [touching, pytest.approx(reward), reward > 0]


def test_push_block_never_overlaps_the_agent_or_a_wall():
    env, scene, _ = batch("PushBlock", 256)
    random, touches = np.random.default_rng(0), 0
    for _ in range(20):
        actions = random.integers(5, size=256)
        for _ in range(15):
            assert scene._block.distance(scene._agent.position).min() > push_block.RADIUS - 1e-9
            assert abs(scene._block.position).max() <= 5
            assert abs(scene._agent.position).max() < 5.5 + 1e-9
            touches += env.step(actions)[0]["observables"].sum()
    assert touches > 1000


@pytest.mark.parametrize("goal", grid_world.Goal)
@pytest.mark.parametrize(("action", "tile"), [(grid_world.RIGHT, 0), (grid_world.UP, 1)])
def test_grid_world_pays_for_the_tile_asked_for(goal, action, tile):
    env, scene, _ = start("GridWorld")
    scene._agent.position, scene._tiles.position = (0.5, 0.5), [(1.5, 0.5), (0.5, 1.5)]
    scene._goals[:] = goal
    obs, reward, terminated, _, _ = env.step(grid_world.LEFT)  # into the wall
    assert (reward, terminated) == (-0.01, False)
    assert np.argwhere(obs["grid"][..., :2]).tolist() == [[3, 4, 1], [4, 5, 0]]
    assert obs["goal"].tolist() == [goal == 0, goal == 1]
    _, reward, terminated, _, info = env.step(action)
    assert reward == pytest.approx(0.99 if tile == goal else -1.01)
    assert terminated and info["success"] == (tile == goal)


def test_grid_world_always_shows_both_tiles_beside_the_agent():
    _, _, obs = batch("GridWorld", 500)
    assert (obs["grid"][..., :2].sum(axis=(1, 2)) == 1).all()
    assert not obs["grid"][:, 4, 4].any()
    assert obs["goal"].sum(axis=0).min() > 200


def test_sorter_lists_two_to_six_tiles_in_no_order():
    _, _, obs = batch("Sorter", 500)
    lists = [rows[rows[:, 0] > 0] for rows in obs["entities"]]
    assert np.bincount([len(rows) for rows in lists]).clip(max=70).tolist() == [0, 0] + [70] * 5
    for rows in lists:
        places = {(0, 0)} | set(map(tuple, rows[:, 1:3].tolist()))
        assert len(set(rows[:, 3])) == len(rows) == len(places) - 1
    lowest_is_first = np.mean([rows[:, 3].argmin() == 0 for rows in lists])
    assert lowest_is_first == pytest.approx(np.mean(1 / np.arange(2, 7)), abs=0.06)


def test_sorter_takes_only_the_lowest_tile():
    env, scene, _ = start("Sorter")
    scene._left[:] = scene._tiles.active = [False, True, False, False, True, False]
    scene._agent.position, scene._tiles[0, [4, 1]].position = (0.5, 0.5), [(1.5, 0.5), (2.5, 0.5)]
    steps = [env.step(action) for action in (sorter.RIGHT, sorter.DOWN, sorter.RIGHT, sorter.LEFT)]
    obs, rewards, terminated, _, infos = zip(*steps, strict=True)
    assert rewards == pytest.approx([-0.26, -0.01, 0.99, 0.99])
    assert [each["entities"][:, 0].sum() for each in obs] == [2, 2, 1, 0]
    assert terminated == (False, False, False, True)
    assert infos[-1] == {"left": 0, "mistakes": 1, "success": True}


def test_racer_earns_ten_a_lap():
    env, scene, obs = start("Racer")
    total, path = 0, [complex(*scene._car.position[0])]
    for _ in range(200):
        obs, reward, terminated, _, info = env.step(scene.expert(obs))
        total += reward
        path.append(complex(*scene._car.position[0]))
        assert not terminated
    laps = np.ptp(np.unwrap(np.angle(path))) / (2 * np.pi)
    assert laps > 1
    assert (total, info["laps"]) == pytest.approx((10 * laps, laps))


def test_racer_crashes_at_a_barrier_and_never_jumps_it():
    env, scene, _ = batch("Racer", 100)
    line, racing = racer.middle(np.linspace(0, 2 * np.pi, 1000)), np.ones(100, bool)
    for _ in range(60):
        _, rewards, crashed, _, _ = env.step(np.tile(np.float32([0, 1]), (100, 1)))
        aside = abs((scene._car.position @ (1, 1j))[:, None] - line).min(axis=1)
        assert (aside[~crashed] < racer.ROAD - racer.RADIUS + racer.CELL).all()
        assert (aside[crashed] > racer.ROAD - racer.RADIUS - racer.CELL).all()
        assert (rewards[crashed] < -0.8).all()
        racing &= ~crashed
    assert not racing.any()


def test_racer_clips_its_actions_and_does_not_reverse():
    (first, _, _), (second, scene, _) = start("Racer"), start("Racer")
    before = scene._car.angle[0]
    np.testing.assert_equal(first.step(np.float32([1, 1])), second.step(np.float32([9, 9])))
    assert scene._car.angle[0] > before
    assert second.step(np.float32([0, -1]))[1] == 0 == scene.speed


def lone_rock(size, position, velocity=(0, 0)):
    """Asteroids with the ship at (8, 0), looking along +x at the seam, and one rock."""
    env, game, _ = start("Asteroids")
    game.ship.position, game.ship.angle, game.rocks.active = (8, 0), 0, False
    rock = game.rocks.spawn()
    rock.position, rock.velocity, rock["size"], rock.radius = position, velocity, size, 0.7
    return env, game


@pytest.mark.parametrize(("size", "halves"), [(3, [2, 2]), (1, [])])
def test_a_bullet_crosses_the_seam_and_splits_a_rock(size, halves):
    env, game = lone_rock(size, (-7.4, 0))  # 4.6 ahead: the fifth stride of 0.8 reaches it
    steps = [env.step(action) for action in [asteroids.FIRE] * 4 + [asteroids.WAIT]]
    assert [step[1] for step in steps] == pytest.approx([-0.1, 0, 0, 0, 1])
    assert steps[-1][2:] == (not halves, False, {"hits": 1, "shots": 1})
    rocks = game.rocks[game.rocks.active]
    assert (rocks["size"].tolist(), rocks.radius.tolist()) == (halves, [1] * len(halves))
    assert not game.bullets.active.any()


def test_the_ship_sees_a_rock_come_across_the_seam_and_crashes():
    env, _ = lone_rock(1, (-9, 0), (-0.3, 0))
    obs, reward, terminated, _, _ = env.step(asteroids.THRUST)
    assert obs["nearest"][0] == pytest.approx([1, 0.264, 0, 1, -0.36, 0, 1], abs=1e-6)
    assert (reward, terminated) == (0, False)
    assert [env.step(asteroids.WAIT)[1:3] for _ in range(4)] == [(0, False)] * 3 + [(-1, True)]


def test_a_bullet_that_misses_is_spent():
    env, game = lone_rock(1, (0, 5))
    flying = []
    for action in [asteroids.FIRE] + [asteroids.WAIT] * 12:
        env.step(action)
        flying.append(game.bullets.active.sum())
    assert flying == [1] * 10 + [0] * 3
