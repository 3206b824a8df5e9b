"""An observation of a public env, against the env's own way of making it."""

import itertools

import gymnasium as gym
import highway_env

from benchmarks.harness import faster, race
from sensorgym.scene import Boxes, PygameScene
from sensorgym.sensors import NearestSensor, SensorSuite


def rows():
    gym.register_envs(highway_env)
    env = gym.make("highway-fast-v0").unwrapped
    env.reset(seed=0)
    car = {"size": (5, 2), "position": ".position", "angle": ".heading", "velocity": ".velocity"}
    tags = {"car": Boxes("env.road.vehicles", **car)}
    scene = PygameScene(Boxes("env.vehicle", **car), tags, radians=True, clockwise=True)
    sensor = NearestSensor(["car"], 4, 200, rotate=False, features=["relative_velocity"])
    suite, cars = SensorSuite(sensor, env=env, scene=scene), env.road.vehicles
    suite.reset()
    places = itertools.cycle([[each.position + shift for each in cars] for shift in (0, 0.5)])

    def move():
        for each, place in zip(cars, next(places), strict=True):
            each.position = place

    bare, ours, theirs = race(
        move, lambda: (move(), suite.step()), lambda: (move(), env.observation_type.observe())
    )
    work = f"the 4 nearest of highway-env's {len(cars)} cars, with velocities"
    yield faster(work, ours - bare, "its `KinematicObservation`", theirs - bare)
