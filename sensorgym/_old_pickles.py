"""Where classes lived in earlier releases. Stored pickles name those modules, so they import."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_MODIFIERS = ("bias", "clip", "delay", "dropout", "every", "map", "noise", "scale", "select")

# Each module of a release, with the module that has its classes today.
_MOVED = {
    # 0.1.0
    "_descriptions": "_base.descriptions",
    "inspector.auditing": "inspector",
    "inspector.findings": "inspector",
    "mlagents.demonstration": "mlagents",
    "mlagents.png": "mlagents",
    "mlagents.policy": "mlagents",
    "mlagents.reader": "mlagents",
    "mlagents.specs": "mlagents.wire.specs",
    "scene.adapters.declared": "scene",
    "scene.adapters.engines": "scene",
    **{f"sensors.{name}": "sensors" for name in ("base", "members", "suite", "writer")},
    **{f"sensors.{name}": f"modifiers.{name}" for name in ("delay", "every", "noise", "stack")},
    "sensors.normalize": "modifiers.normalize",
    # 0.1.0 and 0.2.0
    **{f"sensors.{name}": f"core.{name}" for name in ("labels", "spec", "statistics")},
    # 0.2.0
    "sensors.modifiers": "modifiers",
    **{f"sensors.modifiers.{name}": f"modifiers.{name}" for name in (*_MODIFIERS, "normalize")},
}
# The classes that have left the module above, each with its module today.
_LEFT = {"modifiers.normalize": {"Moments": "core.moments"}}


class _OldModules:
    """An import hook. It makes each old module with the names of the one that replaced it."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, inner = name.partition(".")
        if package != "sensorgym" or inner not in _MOVED:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        today = _MOVED[module.__name__.removeprefix("sensorgym.")]
        for key, value in vars(_imported(today)).items():
            if not (key.startswith("__") or isinstance(value, ModuleType)):
                setattr(module, key, value)
        for key, home in _LEFT.get(today, {}).items():
            setattr(module, key, getattr(_imported(home), key))


def _imported(name: str) -> ModuleType:
    return importlib.import_module(f"sensorgym.{name}")


sys.meta_path.append(_OldModules())
