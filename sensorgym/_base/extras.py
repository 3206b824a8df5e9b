"""Imports of optional dependencies."""

import contextlib
import importlib
from collections.abc import Iterator
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import a module, or raise an ImportError that names the extra that brings it."""
    with needing(module, extra):
        return importlib.import_module(module)


@contextlib.contextmanager
def needing(module: str, extra: str) -> Iterator[None]:
    """Like `require`, around an import statement, which tools such as PyInstaller can follow."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{module} is not installed. It comes with the extra sensorgym[{extra}]: "
            f'in a clone of sensorgym, run pip install ".[{extra}]"',
            name=error.name,
        ) from error


def require_widgets() -> None:
    """Import pygame_gui for the inspector's window, or say what keeps it from loading."""
    try:
        require("pygame_gui", "inspector")
    except ImportError as error:
        if error.name != "pygame":
            raise
        raise ImportError(
            "the inspector's window needs pygame-ce, found pygame in its place. "
            "Run pip uninstall -y pygame && pip install --force-reinstall pygame-ce"
        ) from error
