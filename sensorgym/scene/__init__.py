"""Geometry for spatial sensors: a `Scene` of your own, or an adapter to another engine's world."""

from sensorgym._base.public import publish
from sensorgym.scene.adapters.mujoco.adapter import MujocoScene
from sensorgym.scene.adapters.physics.adapter import Box2DScene, PymunkScene
from sensorgym.scene.adapters.pygame.adapter import PygameScene
from sensorgym.scene.adapters.pygame.declared_maps import Pixels, Tiles
from sensorgym.scene.adapters.pygame.declared_things import (
    Boxes,
    Circles,
    Polygons,
    Segments,
    Sprites,
)
from sensorgym.scene.scene import Hit, Scene
from sensorgym.scene.shapes import Shape

__all__ = [
    "Box2DScene",
    "Boxes",
    "Circles",
    "Hit",
    "MujocoScene",
    "Pixels",
    "Polygons",
    "PygameScene",
    "PymunkScene",
    "Scene",
    "Segments",
    "Shape",
    "Sprites",
    "Tiles",
]
publish(globals())
