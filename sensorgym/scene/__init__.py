"""Geometry for spatial sensors: a `Scene` of your own, or an adapter to another engine's world."""

from sensorgym.scene.scene import Hit, Scene
from sensorgym.scene.shapes import Shape

__all__ = ["Hit", "Scene", "Shape"]
