"""The recipes of docs/public-games.md, against the observations of the envs themselves."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from sensorgym.files import load_sensors, save_sensors
from tests.test_docs import BLOCK, ROOT

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")


def recipe(package):
    """What the block that imports a package defines."""
    pytest.importorskip(package)
    blocks = BLOCK.finditer((ROOT / "docs" / "public-games.md").read_text("utf-8"))
    (source,) = (block[2] for block in blocks if package in block[2])
    names = {}
    exec(source, names)
    return SimpleNamespace(**names)


def team_episode(env, seed):
    """Each agent's observation at each step, under random actions."""
    rng = np.random.default_rng(seed)
    yield from env.reset(seed=seed)[0].items()
    while env.agents:
        yield from env.step({agent: rng.integers(5) for agent in env.agents})[0].items()


def episode(env, seed, policy):
    obs, over = env.reset(seed=seed)[0], False
    yield obs
    while not over:
        obs, _, terminated, truncated, _ = env.step(policy())
        over = terminated or truncated
        yield obs


def test_simple_tag():
    env = recipe("mpe2").env
    bare, steps = copy.deepcopy(env.env), 0
    for seed in range(3):
        pairs = zip(team_episode(env, seed), team_episode(bare, seed), strict=True)
        for (_, obs), (_, theirs) in pairs:
            rows = obs["nearest"]
            prey = rows[rows[:, 5] == 1]
            ours = [obs["velocity"], obs["position"], *(10 * rows[:, 1:3]), *prey[:, 6:]]
            np.testing.assert_allclose(np.concatenate(ours), theirs, atol=1e-6)
            steps += 1
    assert steps == 3 * 26 * 4


def shapely_lidar(me, others, rays, length):
    """y runs down the screen, so a ray further left has a smaller angle."""
    turns = me.heading - np.linspace(0, 2 * np.pi, rays, endpoint=False)
    ends = me.position + length * np.column_stack([np.cos(turns), np.sin(turns)])
    lines = shapely.linestrings([[me.position, end] for end in ends])
    cars = shapely.union_all([shapely.Polygon(car.polygon()) for car in others])
    found = shapely.distance(shapely.Point(me.position), shapely.intersection(lines, cars))
    return np.nan_to_num(found / length, nan=1)


def test_highway():
    env = recipe("highway_env").env
    game, rng = env.unwrapped, np.random.default_rng(0)
    game.configure({"observation": {"type": "Kinematics", "normalize": False}})
    listed = turned = 0
    for seed in range(3):
        for obs in episode(env, seed, lambda: rng.choice([0, 1, 2, 4, 4])):
            rows = obs["nearest"][obs["nearest"][:, 0] == 1]
            ours = rows[:, [1, 2, 4, 5]] * [200, -200, 1, -1]
            theirs = game.observation_type.observe()[1:]
            for car in theirs[theirs[:, 0] == 1, 1:]:
                assert abs(ours - car).max(axis=1).min() < 1e-4
                listed += 1
            others = [car for car in game.road.vehicles if car is not game.vehicle]
            expected = shapely_lidar(game.vehicle, others, 64, 60)
            np.testing.assert_allclose(obs["lidar"], expected, atol=1e-6)
            turned += abs(game.vehicle.heading) > 0.01 and expected.min() < 1
    assert listed > 100
    assert turned > 10


def test_minigrid_door_key():
    made = recipe("minigrid")
    env, game, rng = made.env, made.env.unwrapped, np.random.default_rng(0)
    kinds = [made.OBJECT_TO_IDX[name] for name in made.tags]
    headings, carried = set(), 0
    for seed in range(2):
        for obs in episode(env, seed, lambda: rng.choice([0, 1, 2, 2, 2, 3, 5])):
            theirs = game.gen_obs()["image"][:, :, 0].T
            np.testing.assert_array_equal(obs["grid"], theirs[..., None] == kinds)
            headings.add(game.agent_dir)
            carried += bool(game.carrying)
    assert len(headings) == 4
    assert carried


def test_pursuit():
    env = recipe("pettingzoo").env
    game = env.unwrapped
    game.env.max_cycles = 60
    crowded = underfoot = 0
    for seed in range(2):
        for agent, obs in team_episode(env, seed):
            theirs = game.observe(agent)[..., [0, 2]]
            assert np.array_equal(obs["grid"], theirs)
            crowded += theirs.max() > 1
            underfoot += theirs[3, 3, 1] > 0
    assert crowded
    assert underfoot


@pytest.mark.parametrize("package", ["mpe2", "highway_env", "pettingzoo"])
def test_a_recipe_of_paths_alone_goes_through_a_sensor_file(package, tmp_path):
    made = recipe(package)
    save_sensors(tmp_path / "sensors.toml", made.sensors, made.scene)
    sensors, scene = load_sensors(tmp_path / "sensors.toml")
    assert (sensors, scene) == (made.sensors, made.scene)
    again = made.SensorObservation(made.env.env, sensors, scene=scene)
    np.testing.assert_equal(again.reset(seed=0)[0], made.obs)
