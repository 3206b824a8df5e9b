"""Runs the examples in the package's docstrings, each in an empty namespace."""

import ast
import doctest
import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "sensorgym"
# Each optional library, with what an example that needs it mentions.
OPTIONAL = {
    "Box2D": "import Box2DScene",
    "mujoco": "import MujocoScene",
    "pettingzoo": "import (aec|parallel)",
    "pymunk": "import pymunk",
    "torch": "import torch",
}


def examples():
    """Read from the source, since doctest's finder skips a class whose __module__ was changed."""
    for path in sorted(PACKAGE.rglob("*.py")):
        source = path.read_text("utf-8")
        for node in ast.walk(ast.parse(source)) if ">>>" in source else ():
            has_docstring = isinstance(node, ast.ClassDef | ast.FunctionDef)
            if has_docstring and ">>>" in (text := ast.get_docstring(node) or ""):
                name = f"{path.relative_to(PACKAGE).with_suffix('').as_posix()}:{node.name}"
                yield pytest.param(text, path, node.body[0].lineno - 1, id=name)


@pytest.mark.parametrize(("text", "path", "line"), list(examples()))
def test_an_example_prints_what_it_shows(text, path, line, monkeypatch):
    monkeypatch.setenv("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    for library, mention in OPTIONAL.items():
        if re.search(mention, text):
            pytest.importorskip(library)
    test = doctest.DocTestParser().get_doctest(text, {"__name__": "example"}, "", str(path), line)
    report = []
    failed, _ = doctest.DocTestRunner(verbose=False).run(test, out=report.append)
    assert not failed, "".join(report)
