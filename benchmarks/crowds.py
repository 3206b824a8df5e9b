"""Many moving agents in one world, and many cars on one picture."""

import math
import time
from types import SimpleNamespace

import numpy as np
import pygame
from gymnasium import spaces
from pettingzoo import ParallelEnv

from benchmarks.harness import beside, memory
from sensorgym.scene import Pixels, PygameScene, Scene
from sensorgym.sensors import LidarSensor, NearestSensor, SensorSuite
from sensorgym.wrappers.parallel import SensorObservation

SMALL, LARGE, CARS = 1_000, 10_000, 30
AREA, REACH = 4.0, 5.0  # for each agent, so that about 20 others are within reach


class Crowd(ParallelEnv):
    """Agents that all walk and turn at every step, and cost little else."""

    def __init__(self, count, wrap=False):
        self.metadata, self.render_mode = {}, None
        self.possible_agents = [f"agent_{i}" for i in range(count)]
        self.side, self.space = math.sqrt(AREA * count), spaces.Discrete(2)
        edges = {"bounds": ((0, 0), (self.side, self.side)), "wrap": True} if wrap else {}
        self.scene = Scene(**edges)
        bodies = [self.scene.add_circle((0, 0), 0.3, tag="agent") for _ in range(count)]
        for agent, body in zip(self.possible_agents, bodies, strict=True):
            self.scene.add_observer(body, agent=agent)
        self.bodies = self.scene.group(bodies)
        self.zeros = dict.fromkeys(self.possible_agents, 0)
        self.infos = {agent: {} for agent in self.possible_agents}

    def observation_space(self, agent):
        return self.space

    def action_space(self, agent):
        return self.space

    def reset(self, seed=None, options=None):
        rng, self.agents = np.random.default_rng(seed), list(self.possible_agents)
        self.bodies.position = rng.uniform(0, self.side, (len(self.agents), 2))
        self.velocity = rng.normal(0, 0.2, (len(self.agents), 2))
        self.bodies.angle = rng.uniform(0, 2 * np.pi, len(self.agents))
        return self.zeros, self.infos

    def step(self, actions):
        self.bodies.position = (self.bodies.position + self.velocity) % self.side
        self.bodies.angle = self.bodies.angle + 0.1
        return self.zeros, self.zeros, self.zeros, self.zeros, self.infos


def crowd(count, wrap=False):
    """A function that steps a crowd with its sensors. It has been called once."""
    sensors = [LidarSensor(32, REACH), NearestSensor(["agent"], 8, REACH)]
    env = SensorObservation(Crowd(count, wrap), sensors)
    env.reset(seed=0)
    actions = dict.fromkeys(env.possible_agents, 0)
    env.step(actions)
    return lambda: env.step(actions)


def mean_times(counts, wrap=False, rounds=10, agent_steps=40_000):
    """The mean seconds for an agent's step in each crowd. No step is left out, however slow."""
    steps, totals = [crowd(count, wrap) for count in counts], np.zeros(len(counts))
    for _ in range(rounds):
        for i, (count, step) in enumerate(zip(counts, steps, strict=True)):
            start = time.process_time()
            for _ in range(agent_steps // count):
                step()
            totals[i] += time.process_time() - start
    return totals / (rounds * agent_steps)


def racers(track, count):
    """A suite for each of so many cars on one track."""
    suites = []
    for i in range(count):
        game = SimpleNamespace(track=track, car=pygame.Rect(900 + i, 130, 20, 10))
        adapter = PygameScene(observer="env.car", tags={"grass": Pixels("env.track", "white")})
        suites.append(SensorSuite(LidarSensor(8, 300), env=game, scene=adapter))
        suites[-1].reset()
    return suites


def rows():
    work, peer = f"{LARGE:,} moving agents, 32 rays and 8 nearest", f"{SMALL:,} agents"
    for wrap, name in ((False, work), (True, "The same in a wrapped world")):
        small, large = mean_times((SMALL, LARGE), wrap)
        yield beside(f"{name}: mean time an agent", large, peer, small, "×")
    small, large = (memory(crowd, count).peak / count / 1e3 for count in (SMALL, LARGE))
    yield beside(f"{work}: peak memory an agent", large, peer, small, "×", "{:.1f} kB".format)

    track = pygame.Surface((1920, 1080))
    track.fill("white")
    pygame.draw.ellipse(track, "black", (60, 60, 1800, 960), 160)
    racers(track, 1)  # Compile.
    one, many = (memory(racers, track, count).held / 1e6 for count in (1, CARS))
    work = f"{CARS} suites on one 1920 × 1080 track: memory kept"
    yield beside(work, many, "one suite", one, "×", "{:.1f} MB".format)
