"""The reference has every public name, and says what the docstrings say."""

import dataclasses
import re

import pytest

from docs import docstrings
from sensorgym import scene, sensors

PAGES = sorted(docstrings.REFERENCE.glob("*.md"))
BASES = (sensors.Sensor, sensors.BatchSensor, sensors.Modifier, sensors.StackingSensor)
BUILT_IN = [
    name
    for name in sensors.__all__
    if name.endswith("Sensor") and getattr(sensors, name) not in BASES
]


def section(name):
    page, _, anchor = docstrings.places()[docstrings.find(name).canonical_path].partition("#")
    parts = (docstrings.REFERENCE / page).read_text("utf-8").split("\n## ")
    (found,) = (it for it in parts if docstrings.anchor(it.partition("\n")[0]) == anchor)
    return found


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_is_current(page):
    if page.name in ("training.md", "statistics.md"):
        pytest.importorskip("stable_baselines3")
    current = docstrings.current_text(page)
    assert page.read_text("utf-8") == current, "Run python -m docs.docstrings"


def test_every_public_name_has_a_section():
    names = docstrings.public_names()
    assert {"sensorgym.SensorWarning", "sensorgym.wrappers.sb3.SB3VecEnv"} < set(names)
    assert not [it for it in names if docstrings.find(it).canonical_path not in docstrings.places()]


@pytest.mark.parametrize(
    "name",
    [
        *(f"sensors.{name}" for name in BUILT_IN),
        *(f"sensors.Sensor.{name}" for name in sensors.Sensor._modifiers),
        *(f"scene.{name}" for name in scene.__all__ if name not in ("Hit", "Shape")),
    ],
)
def test_each_sensor_modifier_and_adapter_has_its_signature_and_a_picture(name):
    text, short = section(f"sensorgym.{name}"), name.rpartition(".")[2]
    assert text.startswith(f"{short}\n")
    assert re.search(r"!\[.+\]\(\.\./images/.+\.png\)", text)
    signature = re.search(rf"```text\n[\w.]+\.{short}\((.*?)\)\n```", text, re.DOTALL)[1]
    if dataclasses.is_dataclass(kind := getattr(sensors, short, getattr(scene, short, None))):
        fields = {it.name for it in dataclasses.fields(kind) if it.init}
        assert fields <= set(re.findall(r"\w+", signature))
