"""These run with or without the libraries: each hides the one in question."""

import os
import runpy
import sys
from pathlib import Path

import pytest

import sensorgym
from tests.integration.kinds import EXAMPLES


def hide(monkeypatch, *packages):
    for name in list(sys.modules):
        if name.startswith(tuple(f"{package}." for package in packages)):
            monkeypatch.delitem(sys.modules, name)
    for package in packages:
        monkeypatch.setitem(sys.modules, package, None)


@pytest.mark.parametrize(
    ("name", "library", "extra"),
    [
        ("ppo_torch", "torch", "torch"),
        ("train_sb3", "torch", "sb3"),
        ("train_sb3", "rich", "sb3"),
        ("train_rllib", "ray", "rllib"),
        ("train_torchrl", "torch", "torchrl"),
        ("train_tianshou", "torch", "tianshou"),
    ],
)
def test_an_example_names_its_extra(name, library, extra, monkeypatch):
    hide(monkeypatch, library)
    monkeypatch.setattr("os.environ", dict(os.environ))
    monkeypatch.setattr("sys.argv", [name])
    with pytest.raises(SystemExit, match=rf'pip install "\.\[{extra}\]"'):
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")


@pytest.mark.parametrize(
    ("module", "library", "extra"),
    [
        ("encoders/__init__", "torch", "torch"),
        ("encoders/sb3", "stable_baselines3", "sb3"),
        ("wrappers/sb3", "stable_baselines3", "sb3"),
    ],
)
def test_a_module_names_its_extra(module, library, extra, monkeypatch):
    hide(monkeypatch, library)
    with pytest.raises(ModuleNotFoundError, match=rf"sensorgym\[{extra}\]"):
        runpy.run_path(str(Path(sensorgym.__file__).parent / f"{module}.py"))
