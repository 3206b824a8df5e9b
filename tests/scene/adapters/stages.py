"""One little world, built in each engine behind the same few calls, and envs that hold it."""

import math
from dataclasses import dataclass, replace

import Box2D
import gymnasium as gym
import numpy as np
import pygame
import pymunk
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from pettingzoo import ParallelEnv

from sensorgym.scene import Box2DScene, PygameScene, PymunkScene, Scene, Segments

TAGS = ("food", "wall", "fence", "agent")


@dataclass(frozen=True)
class Thing:
    """Food and agents are circles, walls upright boxes, and fences run from -half to +half."""

    tag: str
    x: float
    y: float
    radius: float = 0
    half: tuple = (0, 0)
    angle: float = 0


class Stage:
    """Things by name. Each subclass keeps them as its engine's users do."""

    def __init__(self, things=()):
        self.things, self.made = {}, {}
        self.open()
        for name, thing in dict(things).items():
            self.add(name, thing)

    def add(self, name, thing):
        self.things[name], self.made[name] = thing, self.make(thing)
        self.move(name, thing.x, thing.y, thing.angle)

    def move(self, name, x, y, angle=0):
        self.things[name] = replace(self.things[name], x=x, y=y, angle=angle)
        self.put(self.made[name], self.things[name])

    def remove(self, name):
        del self.things[name]
        self.destroy(self.made.pop(name))

    @property
    def tagged(self):
        return {tag: [self.made[n] for n, t in self.things.items() if t.tag == tag] for tag in TAGS}


def paths(root):
    return {tag: f"{root}.tagged.{tag}" for tag in TAGS}


class SceneStage(Stage):
    def open(self):
        self.scene = Scene(y_down=True)

    def make(self, thing):
        if thing.radius:
            return self.scene.add_circle((0, 0), thing.radius, tag=thing.tag)
        if thing.tag == "wall":
            return self.scene.add_box((0, 0), np.multiply(thing.half, 2), tag=thing.tag)
        return self.scene.add_segment(np.negative(thing.half), thing.half, tag=thing.tag)

    def put(self, shape, thing):
        shape.position, shape.angle = (thing.x, thing.y), thing.angle

    def destroy(self, shape):
        shape.active = False

    def add(self, name, thing):
        super().add(name, thing)
        if thing.tag == "agent":
            self.scene.add_observer(self.made[name], agent=name)

    @staticmethod
    def adapter(root="env.stage", me="me"):
        return None


class Ball:
    def __init__(self, radius):
        self.rect, self.radius, self.angle = pygame.Rect(0, 0, 2, 2), radius, 0


class PygameStage(Stage):
    def open(self):
        pass

    def make(self, thing):
        if thing.radius:
            return Ball(thing.radius)
        return (
            pygame.Rect((0, 0), np.multiply(thing.half, 2).tolist()) if thing.tag == "wall" else []
        )

    def put(self, made, thing):
        x, y, (dx, dy) = thing.x, thing.y, thing.half
        if thing.radius:
            made.rect.center, made.angle = (x, y), thing.angle
        elif thing.tag == "wall":
            made.center = (x, y)
        else:
            made[:] = (x - dx, y - dy), (x + dx, y + dy)

    def destroy(self, made):
        pass

    @staticmethod
    def adapter(root="env.stage", me="me"):
        tags, me = paths(root) | {"fence": Segments(f"{root}.tagged.fence")}, f"{root}.made.{me}"
        return PygameScene(me, tags, f"{me}.angle", clockwise=True, radians=True)


class PymunkStage(Stage):
    def open(self):
        self.space = pymunk.Space()

    def make(self, thing):
        body = pymunk.Body(1, 1) if thing.radius else pymunk.Body(body_type=pymunk.Body.STATIC)
        dx, dy = thing.half
        if thing.radius:
            shape = pymunk.Circle(body, thing.radius)
        elif thing.tag == "wall":
            shape = pymunk.Poly.create_box(body, (2 * dx, 2 * dy))
        else:
            shape = pymunk.Segment(body, (-dx, -dy), (dx, dy), 0)
        self.space.add(body, shape)
        return body

    def put(self, body, thing):
        body.position, body.angle = (thing.x, thing.y), thing.angle

    def destroy(self, body):
        self.space.remove(*body.shapes, body)

    @staticmethod
    def adapter(root="env.stage", me="me"):
        return PymunkScene(f"{root}.space", f"{root}.made.{me}", paths(root), y_down=True)


class Box2DStage(Stage):
    def open(self):
        self.world = Box2D.b2World()

    def make(self, thing):
        body = self.world.CreateDynamicBody() if thing.radius else self.world.CreateStaticBody()
        dx, dy = thing.half
        if thing.radius:
            body.CreateCircleFixture(radius=thing.radius)
        elif thing.tag == "wall":
            body.CreatePolygonFixture(box=(dx, dy))
        else:
            body.CreateEdgeFixture(vertices=[(-dx, -dy), (dx, dy)])
        return body

    def put(self, body, thing):
        body.transform = ((thing.x, thing.y), thing.angle)

    def destroy(self, body):
        self.world.DestroyBody(body)

    def __reduce__(self):  # Box2D's objects cannot be pickled.
        return type(self), (self.things,)

    @staticmethod
    def adapter(root="env.stage", me="me"):
        return Box2DScene(f"{root}.world", f"{root}.made.{me}", paths(root), y_down=True)


ADAPTED = [PygameStage, PymunkStage, Box2DStage]


def scatter(seed, count=24, agents=("me",)):
    """Things on whole coordinates, in the order of TAGS. None lies on an agent."""
    rng, things = np.random.default_rng(seed), {}
    for i in range(count):
        tag, turn = TAGS[3 * i // count], rng.uniform(0, 2 * math.pi)
        x, y = (round(rng.uniform(25, 40 + 2 * count) * f(turn)) for f in (math.cos, math.sin))
        half = tuple(rng.integers(1, 9, 2).tolist())
        things[i] = Thing(tag, x, y, half[0] + 0.25) if tag == "food" else Thing(tag, x, y, 0, half)
    for i, agent in enumerate(agents):
        things[agent] = Thing("agent", 7 * i - 7, seed % 5, 2.25, angle=rng.uniform(-3, 3))
    return things


class Holder(gym.Env):
    """Holds whatever it is given, and does nothing."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)
    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}

    def __init__(self, **attributes):
        vars(self).update(attributes)

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), 0.0, False, False, {}

    def render(self):
        return np.zeros((300, 10, 3), np.uint8)


class Theatre(Holder):
    """Builds a new stage at each reset, and has none before."""

    def reset(self, *, seed=None, options=None):
        self.stage = self.kind(self.script(seed or 0))
        self.scene = getattr(self.stage, "scene", None)
        return super().reset()


class Batch(gym.vector.VectorEnv):
    """A native vector env that holds whatever it is given."""

    metadata = {"autoreset_mode": gym.vector.AutoresetMode.DISABLED}

    def __init__(self, n, **attributes):
        vars(self).update(attributes)
        self.num_envs = n
        self.single_observation_space = Holder.observation_space
        self.single_action_space = Holder.action_space
        self.observation_space = batch_space(self.single_observation_space, n)
        self.action_space = batch_space(self.single_action_space, n)

    def reset(self, *, seed=None, options=None):
        return np.zeros((self.num_envs, 1), np.float32), {}

    def step(self, actions):
        no = np.zeros(self.num_envs, bool)
        return self.reset()[0], np.zeros(self.num_envs), no, no, {}


class Troupe(ParallelEnv):
    """A PettingZoo env that holds whatever it is given. The agents in ``leaving`` end."""

    metadata, render_mode = {}, None

    def __init__(self, agents, **attributes):
        vars(self).update(attributes)
        self.possible_agents, self.leaving = list(agents), set()

    def observation_space(self, agent):
        return Holder.observation_space

    def action_space(self, agent):
        return Holder.action_space

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return dict.fromkeys(self.agents, np.zeros(1, np.float32)), {a: {} for a in self.agents}

    def step(self, actions):
        agents, self.agents = self.agents, [a for a in self.agents if a not in self.leaving]
        obs, done = dict.fromkeys(agents, np.zeros(1)), {a: a in self.leaving for a in agents}
        return obs, dict.fromkeys(agents, 0), done, done, {a: {} for a in agents}
