"""Rays among each kind of thing that an adapter or a Scene holds."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pygame
import pymunk
from PIL import Image

from sensorgym import scene as s
from sensorgym.sensors import LidarSensor
from sensorgym.wrappers import SensorObservation

LIDAR, PLACES = LidarSensor(24, 90), [(55, 15), (-35, -50), (-50, 40)]
LEVEL = ["#######", "#..#..#", "#.....#", "......#", "#.....#", "#.##..#", "#######"]


class Still(gym.Env):
    """It holds some things, and draws nothing, so its picture is the view from above."""

    action_space, render_mode = gym.spaces.Discrete(1), "rgb_array"

    def __init__(self, **things):
        vars(self).update(things)

    def reset(self, *, seed=None, options=None):
        return None, {}

    def render(self):
        return np.zeros((260, 0, 3), np.uint8)


def view(scene, sensor=LIDAR, **things):
    env = SensorObservation(Still(**things), sensor, scene=scene)
    env.reset()
    return env.render()


def crescent(center):
    sprite = pygame.sprite.Sprite()
    sprite.image = pygame.Surface((56, 56), pygame.SRCALPHA)
    pygame.draw.circle(sprite.image, "white", (28, 28), 28)
    pygame.draw.circle(sprite.image, (0, 0, 0, 0), (14, 28), 22)
    sprite.rect = sprite.image.get_rect(center=center)
    return sprite


def track():
    surface = pygame.Surface((200, 200))
    surface.fill("white")
    pygame.draw.ellipse(surface, "black", (5, 70, 190, 125), width=48)
    return surface


def declared():
    """For each declaration, one that reads env.things, and those things."""
    outline = [(-14, 0), (-22, -24), (26, 0), (-22, 24)]
    return [
        (s.Circles("env.things", 18), PLACES),
        (s.Boxes("env.things", (50, 22), angle=30), PLACES),
        (s.Polygons("env.things", outline=outline, angle=70), PLACES),
        (s.Sprites("env.things", mask=True), [crescent(place) for place in PLACES]),
        (s.Segments("env.things"), [[(-70, -40), (20, -60), (70, 10)], [(-60, 30), (30, 60)]]),
        (s.Tiles("env.things", "#", 26, origin=(-91, -91)), LEVEL),
        (s.Pixels("env.things", "white", origin=(-100, -94)), track()),
    ]


def space():
    world, me = pymunk.Space(), pymunk.Body(1, 1)
    ground = world.static_body
    world.add(me, pymunk.Circle(me, 8), pymunk.Segment(ground, (-90, -45), (90, -65), 3))
    balls = [pymunk.Circle(ground, 15, place) for place in ((55, 15), (-20, 60))]
    world.add(*balls, pymunk.Poly(ground, [(-80, -20), (-45, -10), (-65, 30)]))
    return {"space": world, "me": me, "balls": balls}


def shapes():
    """The scene of the reference."""
    scene = s.Scene()
    scene.add_box((5, 0), size=(1, 8), tag="wall")
    scene.add_segment((-6, -4), (5, -4), tag="wall")
    scene.add_polygon([(-5, 1), (-3, 1), (-4, 3)], tag="rock", color="gray")
    scene.add_bitmap(np.eye(3), cell_size=0.5, origin=(-5, -3), tag="rock")
    for x in range(3):
        scene.add_circle((x, 3), radius=0.3, tag="food")
    scene.add_observer(scene.add_circle((0, 0), radius=0.5))
    return scene


def draw(folder: Path) -> None:
    pictures = {}
    for declaration, things in declared():
        name = type(declaration).__name__.lower()
        scene = s.PygameScene((0, 0), {name: declaration})
        pictures[f"declare-{name}"] = view(scene, things=things)
    scene = s.PymunkScene("env.space", "env.me", {"ball": "env.balls"})
    pictures["world-pymunk"] = view(scene, **space())
    pictures["world-scene"] = view(shapes(), LidarSensor(24, 6.5))

    tags = {"floor": s.Boxes((10, 0), 170), "rock": s.Circles("env.things", 18)}
    sensors = LIDAR, LidarSensor(24, 90, ignore=["floor"])
    blind, cured = (view(s.PygameScene((0, 0), tags), it, things=PLACES) for it in sensors)
    pictures["blind-rays"] = np.hstack([blind, np.full((len(blind), 12, 3), 255, np.uint8), cured])
    for name, picture in pictures.items():
        Image.fromarray(picture).save(folder / f"{name}.png", optimize=True)
