"""A crowd whose world is a pygame game or a pymunk space, at two sizes."""

import math
from functools import partial

import numpy as np
import pygame
import pymunk
from gymnasium import spaces
from pettingzoo import ParallelEnv

from benchmarks.harness import beside, race
from sensorgym.scene import Circles, PygameScene, PymunkScene
from sensorgym.sensors import LidarSensor, NearestSensor
from sensorgym.wrappers.parallel import SensorObservation

SMALL, LARGE = 100, 1_000
AREA, REACH, RADIUS = 1600, 100, 6  # The area is an agent's, so about 20 others are within reach.


class Walkers(ParallelEnv):
    """Agents that all walk and turn at every step. Each is a sprite, a row and a body."""

    def __init__(self, count):
        self.metadata, self.render_mode = {}, None
        self.agents = self.possible_agents = [f"agent_{i}" for i in range(count)]
        self.side, self.zeros = math.sqrt(AREA * count), dict.fromkeys(self.agents, 0)
        self.infos = {agent: {} for agent in self.agents}
        self.units, self.space = [pygame.sprite.Sprite() for _ in self.agents], pymunk.Space()
        rng = np.random.default_rng(0)
        self.places, self.speeds = (
            rng.uniform(0, self.side, (count, 2)),
            rng.normal(0, 4, (count, 2)),
        )
        for i, unit in enumerate(self.units):
            unit.rect, unit.body = pygame.Rect(0, 0, 2 * RADIUS, 2 * RADIUS), pymunk.Body(1, 1)
            unit.angle, unit.team = float(i), i % 2
            self.space.add(unit.body, pymunk.Circle(unit.body, RADIUS))
        self.bodies = [unit.body for unit in self.units]

    def observation_space(self, agent):
        return spaces.Discrete(2)

    action_space = observation_space

    def reset(self, seed=None, options=None):
        return self.step({})[::4]

    def step(self, actions):
        self.places = (self.places + self.speeds) % self.side
        for unit, place in zip(self.units, self.places.tolist(), strict=True):
            unit.rect.center = unit.pos = unit.body.position = place
            unit.angle = unit.body.angle = unit.angle + 0.1
        return self.zeros, self.zeros, self.zeros, self.zeros, self.infos


ME = "env.units.{index}"
TEAMS = {
    tag: Circles("env.units", RADIUS, position=".pos", **{relation: ".team"})
    for tag, relation in (("friend", "same"), ("foe", "other"))
}
SCENES = {
    "sprites": PygameScene(ME, {"agent": "env.units"}, f"{ME}.angle"),
    "friends and foes": PygameScene(ME, TEAMS, f"{ME}.angle"),
    "rows of an array": PygameScene("env.places.{index}", {"agent": Circles("env.places", RADIUS)}),
    "pymunk bodies": PymunkScene("env.space", "env.bodies.{index}", {"agent": "env.bodies"}),
}


def steps(scene, count):
    """The step of a bare crowd, and that of one with sensors."""
    sensors = [LidarSensor(32, REACH), NearestSensor(list(scene.tags), 8, REACH)]
    env = SensorObservation(Walkers(count), sensors, scene=scene)
    env.reset(seed=0)
    return [partial(it.step, env.zeros) for it in (Walkers(count), env)]


def rows():
    for name, scene in SCENES.items():
        bare, large, few, small = race(*steps(scene, LARGE), *steps(scene, SMALL), rounds=9)
        work = f"{LARGE:,} agents as {name}, 32 rays and 8 nearest"
        yield beside(work, large - bare, f"{SMALL} agents", small - few)
