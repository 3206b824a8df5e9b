import gymnasium as gym
import numpy as np

from sensorgym.envs import maze
from sensorgym.sensors import FirstPersonSensor, LidarSensor, RayPerceptionSensor
from sensorgym.wrappers import vector

WORLDS = 40
WAITS = np.full(WORLDS, maze.WAIT)


def batch(sensors=None):
    env = vector.SensorObservation(gym.make_vec("sensorgym/Maze-v0", WORLDS), sensors)
    return env, env.unwrapped, env.reset(seed=0)[0]


def test_each_world_and_episode_has_its_own_maze_with_one_way_between_any_two_cells():
    env, game, _ = batch(LidarSensor(4, 1, rotate=False))
    layouts = set()
    for _ in range(2):
        ways = np.zeros((WORLDS, 16, 16), bool)
        for cell in range(16):
            game._cells[:] = cell
            for world, heading in np.argwhere(env.step(WAITS)[0] == 1):
                ways[world, cell, cell + (4, 1, -4, -1)[heading]] = True
        assert (ways.sum(axis=(1, 2)) == 2 * 15).all()
        assert np.linalg.matrix_power(ways + np.eye(16), 15).all()
        layouts.update(it.tobytes() for it in ways)
        env.reset()
    assert len(layouts) > 1.9 * WORLDS


def test_a_move_meets_what_a_ray_sees():
    tags, angles = ["wall", "green_door", "red_door"], [0, 90, 180, -90]
    env, game, obs = batch(RayPerceptionSensor(tags, 1, angles_degrees=angles))
    rng, done, met = np.random.default_rng(0), np.zeros(WORLDS, bool), np.zeros(4)
    for _ in range(30):
        actions, before = rng.integers(5, size=WORLDS), game.observe()
        seen = obs.reshape(WORLDS, 4, 5)[range(WORLDS), actions % 4, :4] * (actions < 4)[:, None]
        obs, rewards, terminated, truncated, info = env.step(actions)
        after, (_, green, red, free) = game.observe()[~done], seen[~done].T
        np.testing.assert_allclose(rewards[~done], green - red - 0.01, atol=1e-6)
        np.testing.assert_array_equal(terminated[~done], green + red)
        np.testing.assert_array_equal(info["success"][~done], green)
        np.testing.assert_array_equal(4 * (after - before[~done])[:, :2].T, free * after[:, 2:].T)
        done, met = terminated | truncated, met + seen.sum(axis=0)
    assert met.all()


def test_only_colour_tells_the_doors_apart():
    env, game, before = batch(
        [FirstPersonSensor(5, output=it, name=it) for it in ("color", "depth")]
    )
    doors = game._doors
    doors.position, doors.angle = doors.position[:, ::-1], doors.angle[:, ::-1]
    after = env.step(WAITS)[0]
    np.testing.assert_array_equal(after["depth"], before["depth"])
    assert (after["color"] != before["color"]).any()
