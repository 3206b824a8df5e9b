"""Torch networks chosen by the specs. See also the module ``sb3``."""

from sensorgym._base.extras import require
from sensorgym._base.public import publish

require("torch", "torch")

from sensorgym.encoders.encoder import SpecEncoder  # noqa: E402

__all__ = ["SpecEncoder"]
publish(globals())
