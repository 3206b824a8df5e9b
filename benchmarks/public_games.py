"""docs/recipes/public-games.md, against each env's own way of making its observation."""

import itertools
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.harness import faster, race
from sensorgym.sensors import NearestSensor, SensorSuite

PAGE = Path(__file__).parents[1] / "docs" / "recipes" / "public-games.md"


def recipe(word):
    """What the block that has this word defines."""
    blocks = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    exec(next(block for block in blocks if word in block), names := {})
    return SimpleNamespace(**names)


def suite_of(made):
    suite = SensorSuite(made.sensors, env=made.env.unwrapped)
    suite.reset()
    return suite


def lander():
    from gymnasium.envs.box2d import lunar_lander as lunar

    made = recipe("LunarLander")
    game = made.env.unwrapped
    width, height = lunar.VIEWPORT_W / lunar.SCALE / 2, lunar.VIEWPORT_H / lunar.SCALE / 2

    def own():  # The env has no method for it, so this does what its step does.
        at, velocity = game.lander.position, game.lander.linearVelocity
        state = [
            (at.x - width) / width,
            (at.y - (game.helipad_y + lunar.LEG_DOWN / lunar.SCALE)) / height,
            velocity.x * width / lunar.FPS,
            velocity.y * height / lunar.FPS,
            game.lander.angle,
            20 * game.lander.angularVelocity / lunar.FPS,
            1.0 if game.legs[0].ground_contact else 0.0,
            1.0 if game.legs[1].ground_contact else 0.0,
        ]
        return np.array(state, np.float32)

    np.testing.assert_allclose(made.obs["vector"], own(), atol=1e-6)
    ours, theirs = race(suite_of(made).step, own)
    yield faster("LunarLander's 8 numbers", ours, "its own code", theirs)


def board():
    made = recipe("TwentyFortyEight")
    ours, theirs = race(suite_of(made).step, made.env.unwrapped._get_obs)
    yield faster("2048's board", ours, "its own code", theirs)


def highway():
    made = recipe("highway-fast")
    env = made.env.unwrapped
    sensor = NearestSensor(["car"], 4, 200, rotate=False, features=["relative_velocity"])
    suite, cars = SensorSuite(sensor, env=env, scene=made.scene), env.road.vehicles
    suite.reset()
    places = itertools.cycle([[each.position + shift for each in cars] for shift in (0, 0.5)])

    def move():
        for each, place in zip(cars, next(places), strict=True):
            each.position = place

    bare, ours, theirs = race(
        move, lambda: (move(), suite.step()), lambda: (move(), env.observation_type.observe())
    )
    work = f"The 4 nearest of highway-env's {len(cars)} cars, with velocities"
    yield faster(work, ours - bare, "its `KinematicObservation`", theirs - bare)


def pistonball():
    made = recipe("pistonball")
    env, game = made.env, made.env.unwrapped
    result = env.env.step(actions := dict.fromkeys(env.agents, np.zeros(1, np.float32)))
    env.env.step = lambda actions: result  # The game stands still, and its screen stays.
    ours, theirs = race(
        lambda: env.step(actions), lambda: [game.observe(agent) for agent in game.agents], rounds=9
    )
    yield faster("Pistonball's 20 crops of its screen", ours, "its `observe`", theirs)


def battle():
    """Every unit walks at random, and none attacks."""
    made, rng = recipe("battle_v4"), np.random.default_rng(0)
    games = [made.battle_v4.parallel_env(map_size=45, max_cycles=10**9) for _ in range(3)]
    envs = [games[0], made.SensorObservation(games[1], made.sensors, scene=made.scene), games[2]]
    obs, *_ = [env.reset(seed=0)[0] for env in envs]
    games[0]._compute_observations = games[1]._compute_observations = lambda: obs
    walks = rng.integers(13, size=(64, len(obs))).tolist()
    moves = itertools.cycle([dict(zip(obs, walk, strict=True)) for walk in walks])
    base, ours, theirs = race(*(lambda env=env: env.step(next(moves)) for env in envs))
    work = f"MAgent2's battle: a grid for each of {len(obs)} agents"
    yield faster(work, ours - base, "its C++", theirs - base)


def rows():
    for part in (lander, board, highway, pistonball, battle):
        yield from part()
