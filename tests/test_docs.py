"""Runs the Python blocks of each page in order, in an empty folder."""

import importlib.util
import re
import sys
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(<!-- needs a window -->\s*)?^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
TRAINERS = ("torch", "stable_baselines3", "sb3_contrib", "torchrl", "tianshou", "ray")
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = types.ModuleType("snippets")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    text, missing = page.read_text("utf-8"), set()
    for block in BLOCK.finditer(text):
        source = "\n" * text.count("\n", 0, block.start(2)) + block[2]
        code = compile(source, str(page), "exec", dont_inherit=True)
        imported = re.findall(r"^(?:from|import) (\w+)", block[2], re.MULTILINE)
        lacking = {
            name for name in TRAINERS if name in imported and not importlib.util.find_spec(name)
        }
        missing |= lacking
        if not lacking and not block[1]:
            exec(code, vars(module))
    if missing:
        pytest.skip(f"the other snippets ran; some need {', '.join(sorted(missing))}")
