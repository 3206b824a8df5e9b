"""Wrappers that give an env sensors. See also ``vector``, ``parallel``, ``aec`` and ``sb3``."""

from sensorgym.wrappers import vector
from sensorgym.wrappers.single import SensorObservation

__all__ = ["SensorObservation", "vector"]
