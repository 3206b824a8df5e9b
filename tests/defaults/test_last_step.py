"""A game may remove the observer on an episode's last step, and on no other."""

from types import SimpleNamespace

import Box2D
import gymnasium as gym
import numpy as np
import pygame
import pymunk
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from pettingzoo import ParallelEnv
from pettingzoo.utils import parallel_to_aec

from sensorgym.files import check_layout, save_layout
from sensorgym.scene import Box2DScene, Circles, Pixels, PygameScene, PymunkScene, Scene, Sprites
from sensorgym.sensors import ConcatSensor, LidarSensor, SensorSuite, VectorSensor
from sensorgym.wrappers import SensorObservation, aec, parallel, vector

SENSORS = [LidarSensor(1, 100), VectorSensor("obs")]
TIME = spaces.Box(0, 9, (1,))
WALL = [(50, -9), (50, 9)]


class Sprite:
    """A world in which the observer is ``10 * time`` along the way to a wall 50 ahead."""

    adapter = PygameScene(Sprites("env.game.players"), {"wall": "env.game.wall"})

    def __init__(self):
        self.me, self.wall = pygame.sprite.Sprite(), pygame.Rect(50, -9, 9, 18)
        self.players, self.me.rect = pygame.sprite.Group(self.me), pygame.Rect(-1, -1, 2, 2)

    def move(self, x):
        self.me.rect.centerx = x

    def kill(self):
        self.me.kill()


class TaggedSprite(Sprite):
    adapter = PygameScene(
        "env.game.me", {"player": Sprites("env.game.players", angle=0), "wall": "env.game.wall"}
    )


class Plain:
    adapter = PygameScene("env.game.me.pos", {"wall": Circles((51, 0), 1)}, "env.game.me.angle")

    def __init__(self):
        self.move(0)

    def move(self, x):
        self.me = SimpleNamespace(pos=(x, 0), angle=0)

    def kill(self):
        self.me = None


class Pymunk:
    adapter = PymunkScene("env.game.space", "env.game.me")

    def __init__(self):
        self.space, self.me = pymunk.Space(), pymunk.Body(1, 1)
        self.space.add(self.me, pymunk.Segment(self.space.static_body, *WALL, 0))

    def move(self, x):
        self.me.position = (x, 0)

    def kill(self):
        self.space.remove(self.me)


class Box2d(Pymunk):
    adapter = Box2DScene("env.game.world", "env.game.me")

    def __init__(self):
        self.world = Box2D.b2World()
        self.world.CreateStaticBody().CreateEdgeFixture(vertices=WALL)
        self.me = self.world.CreateDynamicBody()

    def kill(self):
        self.world.DestroyBody(self.me)


class Native(Pymunk):
    adapter = None

    def __init__(self, agent=None):
        self.scene = Scene()
        self.me = self.scene.add_circle((0, 0), 1)
        self.scene.add_observer(self.me, agent)
        self.scene.add_segment(*WALL)

    def kill(self):
        self.me.remove()


WORLDS = [Sprite, TaggedSprite, Plain, Pymunk, Box2d, Native]


class Rules:
    """The observer is removed at time 2, which ends the episode unless the game ``goes_on``."""

    metadata = {"render_modes": ["rgb_array"], "name": "rules"}
    render_mode = "rgb_array"

    def __init__(self, world, goes_on=False):
        self.world, self.goes_on = world, goes_on

    def begin(self, *agent):
        self.game, self.time = self.world(*agent if self.world is Native else ()), 0
        self.scene = getattr(self.game, "scene", None)
        return np.zeros(1, np.float32)

    def advance(self):
        self.time += 1
        self.game.kill() if self.time == 2 else self.game.move(10 * self.time)
        return np.float32([self.time]), self.time == 2 and not self.goes_on

    def render(self):
        return np.zeros((300, 300, 3), np.uint8)


class Single(Rules, gym.Env):
    observation_space, action_space = TIME, spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        return self.begin(), {}

    def step(self, action):
        obs, done = self.advance()
        return obs, 0.0, done, False, {}


class Team(Rules, ParallelEnv):
    possible_agents = ["a"]

    def observation_space(self, agent):
        return TIME

    def action_space(self, agent):
        return Single.action_space

    def reset(self, seed=None, options=None):
        self.agents = ["a"]
        return {"a": self.begin("a")}, {"a": {}}

    def step(self, actions):
        obs, done = self.advance()
        self.agents = [] if done else ["a"]
        return {"a": obs}, {"a": 0.0}, {"a": done}, {"a": False}, {"a": {}}


class Batch(VectorEnv):
    """Row 0 plays by the rules. Row 1 is a step behind it."""

    single_observation_space, single_action_space = TIME, spaces.Discrete(1)

    def __init__(self, world, goes_on=False, mode=AutoresetMode.NEXT_STEP):
        self.num_envs = 1 if world is Native else 2  # Removal holds for all worlds of a Scene.
        self.rows = [Rules(world, goes_on) for _ in range(self.num_envs)]
        self.observation_space = batch_space(TIME, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.metadata = {"autoreset_mode": mode}

    game = property(lambda self: [row.game for row in self.rows])
    scene = property(lambda self: getattr(self.rows[0], "scene", None))

    def reset(self, *, seed=None, options=None):
        mask = (options or {}).get("reset_mask", [True] * self.num_envs)
        for i in np.flatnonzero(mask).tolist():
            self.rows[i].begin()
            self.rows[i].time = -i
        return np.zeros((self.num_envs, 1), np.float32), {}

    def step(self, actions):
        obs, done = map(np.array, zip(*(row.advance() for row in self.rows), strict=True))
        return obs, np.zeros(self.num_envs), done, np.zeros_like(done), {}


def play_single(world, goes_on):
    env = SensorObservation(Single(world, goes_on), SENSORS, flatten=True, scene=world.adapter)
    env.reset(), env.step(0)
    size, last = env.render().shape, env.step(0)[0]
    assert env.render().shape == size
    assert env.reset()[0].tolist() == [0.5, 0]
    return last


def play_suite(world, goes_on):
    env = Single(world, goes_on)
    suite = SensorSuite(SENSORS, env=env, flatten=True, scene=world.adapter)
    suite.reset(env.begin())
    for _ in range(2):
        obs, done = env.advance()
        last = suite.step(obs, done=done)
    return last


def play_vector(world, goes_on):
    env = vector.SensorObservation(
        Batch(world, goes_on), SENSORS, flatten=True, scene=world.adapter
    )
    env.reset(), env.step(env.action_space.sample())
    last, *others = env.step(env.action_space.sample())[0]
    assert all(row == pytest.approx([0.4, 1]) for row in others)  # They are read as usual.
    return last


def play_same_step(world, goes_on):
    inner = Batch(world, goes_on, AutoresetMode.DISABLED)
    env = vector.SensorObservation(
        inner, SENSORS, flatten=True, scene=world.adapter, autoreset_mode=AutoresetMode.SAME_STEP
    )
    env.reset(), env.step(env.action_space.sample())
    obs, *_, info = env.step(env.action_space.sample())
    assert obs[0].tolist() == [0.5, 0]
    return info["final_obs"][0]


def play_parallel(world, goes_on):
    inner = Team(world, goes_on)
    env = parallel.SensorObservation(inner, SENSORS, flatten=True, scene=world.adapter)
    env.reset(), env.step({"a": 0})
    return env.step({"a": 0})[0]["a"]


def play_aec(world, goes_on):
    inner = parallel_to_aec(Team(world, goes_on))
    env = aec.SensorObservation(inner, SENSORS, flatten=True, scene=world.adapter)
    env.reset(), env.step(0), env.step(0)
    return env.last()[0]


PLAYS = [play_single, play_suite, play_vector, play_same_step, play_parallel, play_aec]


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("play", PLAYS)
def test_an_observer_that_is_removed_on_the_last_step_keeps_its_reading(play, world):
    assert play(world, False) == pytest.approx([0.4, 2])


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("play", PLAYS)
def test_an_observer_that_is_removed_while_the_episode_goes_on_raises(play, world):
    with pytest.raises(ValueError, match="observer|a body that is in the world|'env.game.me.pos'"):
        play(world, True)


def test_a_suite_is_told_how_to_mark_the_last_step():
    with pytest.raises(ValueError, match=r"step\(..., done=True\)"):
        play_suite(Sprite, True)


def test_a_value_of_the_removed_observer_is_kept_too():
    sensors = [LidarSensor(1, 100), VectorSensor("env.game.me.pos", size=2)]
    env = SensorObservation(Single(Plain), sensors, flatten=True, scene=Plain.adapter)
    env.reset()
    assert env.step(0)[0].tolist() == env.step(0)[0].tolist() == pytest.approx([0.4, 10, 0])


def test_a_layout_passes_after_static_is_added(tmp_path):
    def suite(static, features=None):
        things = [Pixels("env.a", "red", static=static)]
        things += [Sprites("env.b", static=static, features=features)]
        return SensorSuite(SENSORS[0], env=object(), scene=PygameScene((0, 0), {"it": things}))

    save_layout(tmp_path / "layout.json", suite(False, {"static": ".a"}))
    check_layout(tmp_path / "layout.json", suite(True, {"static": ".a"}))
    with pytest.raises(ValueError, match="features.static"):
        check_layout(tmp_path / "layout.json", suite(True, {"static": ".b"}))


def test_a_value_of_a_player_who_is_gone_keeps_its_reading_only_at_the_last_step():
    sensor = VectorSensor("env.game.me.pos.0", size=1)
    ends, goes_on = (SensorObservation(Single(Plain, it), sensor) for it in (False, True))
    for env in ends, goes_on:
        env.reset(), env.step(0)
    assert ends.step(0)[0] == 10
    with pytest.raises(ValueError, match="cannot read 'env.game.me.pos.0'"):
        goes_on.step(0)


@pytest.mark.parametrize("lost", [LidarSensor(1, 100), VectorSensor("env.game.me.pos.0", size=1)])
def test_the_other_parts_of_a_concat_are_read_as_usual(lost):
    sensor, scene = ConcatSensor([lost, VectorSensor("obs")]).stack(2), Plain.adapter
    env = SensorObservation(Single(Plain), sensor, scene=scene)
    team = parallel.SensorObservation(Team(Plain), sensor, scene=scene)
    env.reset(), team.reset()
    last = env.step(0)[0][-2]
    team.step({"a": 0})
    assert env.step(0)[0].tolist() == team.step({"a": 0})[0]["a"].tolist() == [last, 1, last, 2]
