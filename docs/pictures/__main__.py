"""Redraws every picture of the manual: ``python -m docs.pictures [module ...]``."""

import importlib
import os
import pkgutil
import sys
from pathlib import Path

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
HERE = Path(__file__).parent

for module in pkgutil.iter_modules([str(HERE)]):
    if module.name != "__main__" and module.name in (sys.argv[1:] or [module.name]):
        print(module.name)
        importlib.import_module(f"docs.pictures.{module.name}").draw(HERE.parent / "images")
