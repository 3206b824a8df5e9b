"""Sensors for Gymnasium. Importing this package registers the example scenes."""

from sensorgym import _old_pickles as _old_pickles
from sensorgym import envs as envs
from sensorgym._base.public import publish
from sensorgym._base.warnings import (
    ClippingWarning,
    NoMatchWarning,
    SensorWarning,
    TrainerKeyWarning,
)

__version__ = "0.3.0"
__all__ = ["ClippingWarning", "NoMatchWarning", "SensorWarning", "TrainerKeyWarning"]
publish(globals())
