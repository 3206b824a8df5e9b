"""Torch networks built from observation specs. The module ``sb3`` is for Stable-Baselines3."""

from sensorgym._base.extras import require
from sensorgym._base.public import publish

require("torch", "torch")

from sensorgym.encoders.encoder import SpecEncoder  # noqa: E402

__all__ = ["SpecEncoder"]
publish(globals())
