"""Imports of optional dependencies."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import a module, or raise an ImportError that names the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{module} is not installed. It comes with the extra sensorgym[{extra}]: "
            f'in a clone of sensorgym, run pip install ".[{extra}]"',
            name=error.name,
        ) from error
