"""Warns of sensor names that a trainer gives a meaning of its own."""

import warnings
from collections.abc import Mapping
from typing import Any

from sensorgym._base.warnings import TrainerKeyWarning

# Keys of a Dict observation that a trainer fails on, or silently takes for something else.
_MISREAD = {
    "Stable-Baselines3": (
        *("type", "keys", "values", "items", "training", "train", "eval", "forward", "to"),
        *("clear", "pop", "update", "children", "modules", "parameters", "buffers", "apply"),
    ),
    "TorchRL": ("action", "reward", "done", "next", "shape"),
    "Tianshou": ("mask", "obs"),
}


def warn_of_misread_names(specs: Mapping[str, Any]) -> None:
    """Warn of each key of a Dict observation that is one of those."""
    for trainer, names in _MISREAD.items():
        for name in specs.keys() & names:
            warnings.warn(
                f"{trainer} gives the key {name!r} a meaning of its own, and fails on it or "
                "misreads it. Give the sensor another name=.",
                TrainerKeyWarning,
                stacklevel=2,
            )
