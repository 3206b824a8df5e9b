"""Sensors for Gymnasium. Importing this package registers the example scenes."""

from sensorgym import envs as envs

__version__ = "0.1.0"
