"""The public names, parameters and flags of each release are still there."""

import json
import re
from pathlib import Path

import pytest

from sensorgym.cli import main
from tests.compatibility import samples

SIGNATURES = {
    (path.parent.name, module): names
    for path in sorted(Path(__file__).parent.glob("v*/signatures.json"))
    for module, names in json.loads(path.read_text()).items()
}
# The defaults that CHANGELOG.md lists as changed.
CHANGED = {
    "SensorSuite": {"corruption True"},
    "OnnxPolicy": {"rescale False"},
    "RecordDemonstration": {"rescale False"},
}
FLAGS = {
    "describe": "--sensors --traceback",
    "inspect": "--sensors --policy --seed",
    "render": "--sensors --policy --seed -o --output --steps",
    "audit": "--sensors --policy --seed --episodes --max-steps --json",
    "record": "--sensors --policy --seed -o --output --episodes --max-steps --overwrite",
    "demo": "--minari --partial",
    "list": "MODULE",
}


@pytest.mark.parametrize(("release", "module"), SIGNATURES)
def test_released_calls_still_work(release, module):
    if module.endswith("sb3") or "encoders" in module:
        pytest.importorskip("stable_baselines3")
    now = samples.signatures(module)
    assert SIGNATURES[release, module].keys() <= now.keys()
    for name, released in SIGNATURES[release, module].items():
        if name in ("Batch", "Shape", "Statistics"):  # Only a scene or a suite makes these.
            continue
        then, today = (_positional(parameters) for parameters in (released, now[name]))
        assert today[: len(then)] == then, name
        kept = {_without_kind(parameter) for parameter in now[name]}
        eased = {f"{parameter.split()[0]} required" for parameter in kept}  # It may gain a default.
        eased |= CHANGED.get(name, set())
        assert {_without_kind(parameter) for parameter in released} <= kept | eased, name
        named = (_without_kind(it) for it in now[name] if "VAR_" not in it)  # not * or **
        required = {parameter for parameter in named if parameter.endswith(" required")}
        assert required <= set(map(_without_kind, released)) or not released, name


def _positional(parameters):
    return [parameter.split()[0] for parameter in parameters if "POSITIONAL" in parameter]


def _without_kind(parameter):
    """A parameter's name and default."""
    name, _, default = parameter.split(" ", 2)
    return f"{name} {default}"


@pytest.mark.parametrize("command", FLAGS)
def test_released_flags_are_still_taken(command, capsys):
    assert main([command, "--help"]) == 0
    assert set(FLAGS[command].split()) <= set(re.findall(r"[-\w]+", capsys.readouterr().out))
