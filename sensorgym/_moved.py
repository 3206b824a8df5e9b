"""Keeps the modules of earlier releases importable, because stored pickles name them."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Each module that holds classes today, with the modules that held them in a release.
_MOVED = {
    "_base.descriptions": "_descriptions",
    "inspector": "inspector.auditing inspector.findings",
    "mlagents": "mlagents.demonstration mlagents.png mlagents.policy mlagents.reader",
    "mlagents.wire.specs": "mlagents.specs",
    "scene": "scene.adapters.declared scene.adapters.engines",
    "sensors": (
        "sensors.buffer sensors.camera sensors.concat sensors.enums sensors.grid sensors.image "
        "sensors.lidar sensors.members sensors.nearest sensors.observables sensors.raw "
        "sensors.rays sensors.stack sensors.vector"
    ),
    "sensors.modifiers.delay": "sensors.delay",
    "sensors.modifiers.every": "sensors.every",
    "sensors.modifiers.noise": "sensors.noise",
    "sensors.modifiers.normalize": "sensors.normalize",
}
_TODAY = {
    f"sensorgym.{old}": f"sensorgym.{new}" for new, olds in _MOVED.items() for old in olds.split()
}


class _OldModules:
    """Finds and loads an old module, as one that has the names of its successor."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _TODAY else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        names = vars(importlib.import_module(_TODAY[module.__name__]))
        vars(module).update({key: it for key, it in names.items() if not key.startswith("__")})


sys.meta_path.append(_OldModules())
