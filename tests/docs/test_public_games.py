"""docs/recipes/public-games.md, against the observations of the envs themselves."""

import copy
import dataclasses
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
import shapely

from sensorgym.deploy import Agent, export
from sensorgym.files import load_sensors, save_sensors
from tests.docs.test_snippets import BLOCK, ROOT

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")


# For each recipe, the package that it needs and a word that only its block has.
RECIPES = {
    "mpe2": ("mpe2", "simple_tag"),
    "highway_env": ("highway_env", "highway-fast"),
    "minigrid": ("minigrid", "DoorKey"),
    "pettingzoo": ("pettingzoo", "pursuit"),
    "lander": ("Box2D", "LunarLander"),
    "2048": ("gymnasium_2048", "TwentyFortyEight"),
    "missions": ("minigrid", "TextSensor"),
    "foraging": ("lbforaging", "Foraging"),
    "battle": ("magent2", "battle_v4"),
    "pistons": ("pettingzoo", "pistonball"),
}


def recipe(name):
    """What a recipe's block defines."""
    package, word = RECIPES[name]
    pytest.importorskip(package)
    blocks = BLOCK.finditer((ROOT / "docs" / "recipes" / "public-games.md").read_text("utf-8"))
    (source,) = (block[2] for block in blocks if word in block[2])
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


def beside_its_own(env, seeds, policy):
    """Each observation of whole episodes, with the one that the env inside gave at that step."""
    own, inner = [], env.env
    reset, step = inner.reset, inner.step
    inner.reset = lambda **options: own.append(reset(**options)) or own[-1]
    inner.step = lambda action: own.append(step(action)) or own[-1]
    for seed in seeds:
        env.action_space.seed(seed)
        for obs in episode(env, seed, policy):
            yield obs, own[-1][0]


def test_lunar_lander():
    made = recipe("lander")
    contacts = 0
    for obs, theirs in beside_its_own(made.env, range(4), made.env.action_space.sample):
        np.testing.assert_allclose(obs["vector"], theirs, atol=1e-6)
        contacts += theirs[6:].sum()
    assert contacts
    assert made.env.specs["vector"].labels == (
        *("position[0]", "position[1]", "linearVelocity[0]", "linearVelocity[1]"),
        *("angle", "angularVelocity", "0.ground_contact", "1.ground_contact"),
    )


def test_2048():
    env, largest = recipe("2048").env, 0
    for obs, theirs in beside_its_own(env, range(3), env.action_space.sample):
        np.testing.assert_array_equal(obs["board"], theirs)
        largest = max(largest, theirs.argmax(axis=2).max())
    assert largest >= 6


@pytest.mark.parametrize("task", ["Fetch-8x8-N3", "GoToDoor-5x5", "LockedRoom"])
def test_minigrid_missions(task):
    made, missions = recipe("missions"), set()
    sensor = dataclasses.replace(made.sensors[0], max_words=30)
    env = made.SensorObservation(gym.make(f"MiniGrid-{task}-v0", max_steps=20), sensor)
    wrapper = made.DictObservationSpaceWrapper(env.env)
    for obs, theirs in beside_its_own(env, range(8), env.action_space.sample):
        numbers = wrapper.string_to_indices(theirs["mission"])
        assert obs.tolist() == numbers + [0] * (30 - len(numbers))
        missions.add(theirs["mission"])
    assert len(missions) > 2


@pytest.mark.parametrize("player", range(3))
def test_level_based_foraging(player):
    made = recipe("foraging")
    observer = dataclasses.replace(made.scene.observer, read=f"env.players.{player}")
    scene = dataclasses.replace(made.scene, observer=observer)
    env = made.SensorObservation(made.game, made.sensors, scene=scene)
    levels, foods, game = set(), set(), env.unwrapped
    game._grid_observation = True  # As an argument, this makes the env fail at its space.
    game.observation_space = gym.spaces.Tuple([gym.spaces.Box(0, 9, (3, 5, 5))] * 3)
    for obs, theirs in beside_its_own(env, range(12), env.action_space.sample):
        tags, features = obs["grid"][:3], obs["grid"][3:]
        np.testing.assert_array_equal([*features, 1 - tags.sum(axis=0)], theirs[player])
        levels.update(features[1].flat)
        foods.add(np.count_nonzero(game.field))
    assert len(levels) > 3
    assert len(foods) > 1  # Some food was eaten.


def test_pistonball():
    env, rng = recipe("pistons").env, np.random.default_rng(0)
    for _ in range(5):
        obs = env.step({agent: rng.uniform(-1, 1, 1).astype("f") for agent in env.agents})[0]
        for agent in env.possible_agents:
            np.testing.assert_array_equal(obs[agent], env.unwrapped.observe(agent))
    assert len({it.tobytes() for it in obs.values()}) > 10


def test_battle():
    made, rng = recipe("battle"), np.random.default_rng(0)
    env, game, own = made.env, made.game, []
    observe = game._compute_observations
    game._compute_observations = lambda: own.append(observe()) or own[-1]
    y, x = np.indices((13, 13)) - 6
    in_range, hurt, deaths = (np.hypot(x, y) <= 6)[..., None], 0, 0

    def attack_or_advance(grid, agent):
        foes = grid[5:8, 5:8, 2].ravel()[[0, 1, 2, 3, 5, 6, 7, 8]]
        toward = 7 if agent.startswith("red") else 5
        return 13 + foes.argmax() if foes.any() else rng.choice([toward, rng.integers(13)])

    for seed in range(2):
        obs, dead = env.reset(seed=seed)[0], {}
        while True:
            for agent in (agent for agent in obs if not dead.get(agent)):
                ours = obs[agent]["grid"][..., [0, 1, 3, 2, 4]] * in_range
                np.testing.assert_array_equal(ours, own[-1][agent], agent)
                hurt += 0 < ours[6, 6, 2] < 1
            if not env.agents:
                break
            actions = {agent: attack_or_advance(obs[agent]["grid"], agent) for agent in env.agents}
            obs, _, dead, _, _ = env.step(actions)
            deaths += sum(dead.values())
    assert hurt > 100
    assert deaths > 5


OF_PATHS = [name for name in RECIPES if name not in ("minigrid", "pistons")]


@pytest.mark.parametrize("name", OF_PATHS)
def test_a_recipe_of_paths_alone_goes_through_a_sensor_file(name, tmp_path):
    made = recipe(name)
    save_sensors(tmp_path / "sensors.toml", made.sensors, getattr(made, "scene", None))
    sensors, scene = load_sensors(tmp_path / "sensors.toml")
    assert (sensors, scene) == (made.sensors, getattr(made, "scene", None))
    again = made.SensorObservation(recipe(name).env.env, sensors, scene=scene)
    np.testing.assert_equal(again.reset(seed=1)[0], made.env.reset(seed=1)[0])


@pytest.mark.parametrize("name", ["lander", "2048", "missions", "foraging"])
def test_a_recipe_exports(name, tmp_path):
    from tests.deploy.support import play_beside

    made, bare = recipe(name), recipe(name).env.env
    scene = getattr(made, "scene", None)
    env = made.SensorObservation(made.env.env, made.sensors, scene=scene, flatten=True)
    export(env, None, tmp_path / "agent.onnx")
    play_beside(env, bare, tmp_path / "agent.onnx", lambda obs, began: obs, episodes=2)


def test_the_battle_exports_for_either_army(tmp_path):
    pytest.importorskip("ndonnx")
    made = recipe("battle")
    export(made.env, None, tmp_path / "agent.onnx", agent="red_0")
    for agent in "red_3", "blue_5":
        found = Agent(tmp_path / "agent.onnx", env=made.game, agent=agent).reset()
        np.testing.assert_array_equal(found, made.obs[agent]["grid"].ravel())
