"""Imports the user's modules and functions that are named on the command line."""

import importlib
import pkgutil
import sys
from typing import Any

from sensorgym._base import checks


def resolve_policy(name: str | None) -> Any:
    """Import a policy given as ``module:function``. Others, such as "random", are unchanged."""
    return name if name is None or ":" not in name else import_function("--policy", name)


def import_function(option: str, name: str) -> Any:
    """Import the function that an option gives as ``module:function``."""
    _add_current_folder_to_path()
    try:
        found = pkgutil.resolve_name(name)
    except (AttributeError, ImportError, ValueError) as error:
        raise ValueError(f"{option} {name!r} cannot be imported: {error}") from error
    except SystemExit as stop:
        raise _exits_on_import(f"{option} {name!r}", stop) from stop
    if not callable(found):
        raise TypeError(f"{option} {name!r} must be a function, found {checks.show(found)}")
    return found


def import_module(name: str) -> None:
    """Import a module, so that the envs and classes that it defines can be found."""
    if not all(part.isidentifier() for part in name.split(".")):
        raise ValueError(f"expected a module's name, such as my_game.envs, found {name!r}")
    _add_current_folder_to_path()
    try:
        importlib.import_module(name)
    except SystemExit as stop:
        raise _exits_on_import(f"the module {name!r}", stop) from stop


def _add_current_folder_to_path() -> None:
    if "" not in sys.path:
        sys.path.append("")


def _exits_on_import(what: str, stop: SystemExit) -> ValueError:
    return ValueError(
        f"{what} cannot be imported: it exits, with {stop!r}. Put its script under "
        "if __name__ == '__main__'."
    )
