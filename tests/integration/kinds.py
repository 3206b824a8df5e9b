"""The kinds of observation that each library is tried on, and helpers to run the examples."""

import importlib.util
from pathlib import Path

import gymnasium as gym

from sensorgym.sensors import (
    CameraSensor,
    GridSensor,
    NearestSensor,
    RayPerceptionSensor,
    VectorSensor,
)

ENV_ID = "sensorgym/FoodCollector-v0"
EXAMPLES = Path(__file__).parents[2] / "examples"
TAGS = ["food", "poison"]

KINDS = {
    "vector": RayPerceptionSensor(TAGS, 20).stack(2),
    "dict": [VectorSensor(), RayPerceptionSensor(TAGS, 20)],
    "image": CameraSensor(12, width=48, height=40).stack(2),
    "grid": GridSensor(TAGS, 5, 5, 2.0),
    "entities": NearestSensor(TAGS, 6, 8),
}
MIXED = [KINDS[kind] for kind in ("vector", "image", "grid", "entities")]
LAYOUTS = KINDS | {"mixed": MIXED}


def native(envs=4, **options):
    """A native batch with short episodes."""
    return gym.make_vec(ENV_ID, envs, max_episode_steps=6, **options)


def example(name):
    """An example, as a module."""
    spec = importlib.util.spec_from_file_location(name, EXAMPLES / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def run_main(name, monkeypatch, capsys, *args):
    """Run an example, and return the numbers of its lines for random and trained."""
    monkeypatch.setattr("sys.argv", [name, *map(str, args)])
    example(name).main()
    lines = dict(
        line.split(": ") for line in capsys.readouterr().out.splitlines() if ": re" in line
    )
    return [
        {part.split()[0]: float(part.split()[1].rstrip("%")) for part in lines[who].split(", ")}
        for who in ("random", "trained")
    ]


def weights(module):
    """A copy of a torch module's weights."""
    return [tensor.detach().clone() for tensor in module.parameters()]


def all_moved(before, after):
    """Whether training reached every layer, and left it finite."""
    pairs = list(zip(before, after, strict=True))
    return bool(pairs) and all((old != new).any() and new.isfinite().all() for old, new in pairs)
