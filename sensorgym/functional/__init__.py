"""Sensors as a pure function, for envs that are functions in JAX or torch."""

from sensorgym._base.public import publish
from sensorgym.functional.pipeline import Pipeline

__all__ = ["Pipeline"]
publish(globals())
