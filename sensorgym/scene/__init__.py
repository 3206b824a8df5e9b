"""Geometry for spatial sensors: a `Scene` of your own, or an adapter to another engine's world."""

from sensorgym.scene.adapters.declared import Boxes, Circles, Pixels, Segments, Tiles
from sensorgym.scene.adapters.engines import Box2DScene, MujocoScene, PygameScene, PymunkScene
from sensorgym.scene.scene import Hit, Scene
from sensorgym.scene.shapes import Shape

__all__ = [
    "Box2DScene",
    "Boxes",
    "Circles",
    "Hit",
    "MujocoScene",
    "Pixels",
    "PygameScene",
    "PymunkScene",
    "Scene",
    "Segments",
    "Shape",
    "Tiles",
]
