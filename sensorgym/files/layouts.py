"""Layout files: the specs and sensor settings that a policy was trained with, as JSON."""

import json
import os
from collections.abc import Sequence
from typing import Any

from sensorgym._base import checks
from sensorgym._base.checks import naming
from sensorgym._base.descriptions import to_record
from sensorgym._base.safe_writes import FilePath
from sensorgym._base.text import printable
from sensorgym._base.text_files import MEBIBYTE, check_version, read_text, write_text
from sensorgym.core.json_form import json_form, spec_record
from sensorgym.core.sensor_api import state_of, suites_of
from sensorgym.core.suite import Suite
from sensorgym.files.differences import differences
from sensorgym.files.earlier_layouts import upgrade
from sensorgym.wrappers.chain import find_sensors

FORMAT, VERSION = "sensorgym layout", 2
MAX_BYTES = 64 * MEBIBYTE
_MOST_LINES = 20


def save_layout(path: FilePath, env: Any) -> None:
    """Write an env's specs and sensor settings, to keep beside a model that is trained on it.

    If writing fails, a file that was at ``path`` stays as it was.

    Args:
        path: The JSON file.
        env: A single, vector or PettingZoo `SensorObservation`, an env that wraps one, or a
            `SensorSuite`.
    """
    document = {"format": FORMAT, "version": VERSION, **_layouts(env)}
    with naming(path):
        write_text(path, json.dumps(document, indent=2, ensure_ascii=False) + "\n", MAX_BYTES)


def check_layout(path: FilePath, env: Any, *, sensors: Sequence[str] | None = None) -> None:
    """Raise unless an env's observations are laid out as `save_layout` found them.

    It finds a changed shape, and also what keeps the shape: reordered tags, enum members or
    rays, and any other changed setting. One env, a batch and a suite with the same sensors match.

    Args:
        sensors: The names of the sensors to compare, such as an actor's without its critic's. By
            default all are compared.

    Raises:
        ValueError: They differ, and the message says how; or the file is no layout file.
    """
    now = _layouts(env)
    if sensors is not None:
        sensors = _checked_names(sensors, now)
    with naming(path):
        document = json.loads(read_text(path, MAX_BYTES))
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError(f'expected a file from save_layout, with "format": "{FORMAT}"')
        check_version(document.get("version"), VERSION)
        try:
            if document["version"] == 1:
                upgrade(document, now)
            lines = list(map(printable, differences(document, now, sensors)))
        except (AttributeError, LookupError, TypeError) as error:
            raise ValueError(f"the layout is damaged ({error!r}). Save it again.") from error
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES} more"]
    if lines:
        raise ValueError("\n  ".join([f"the env does not match {os.fspath(path)}:", *lines]))


def _checked_names(sensors: Any, layouts: Any) -> tuple[str, ...]:
    names = checks.items("check_layout", "sensors", sensors, "sensor names")
    checks.count("check_layout", "the number of sensors", len(names))
    known = [sensor["name"] for layout in layouts["observers"] for sensor in layout["sensors"]]
    for name in names:
        if name not in known:
            raise ValueError(
                f"check_layout: sensors must name sensors of the env, found {checks.show(name)}."
                + checks.closest(name, known)
            )
    return names


def _layouts(env: Any) -> Any:
    wrapper = find_sensors(env)
    layouts: dict[str, Any] = {"observers": [_layout(suite) for suite in suites_of(wrapper)]}
    if (state := state_of(wrapper)) is not None:
        layouts["state"] = _layout(state)
    return json_form(layouts)


def _layout(suite: Suite) -> dict[str, Any]:
    return {
        "agents": [str(agent) for agent in suite.inputs.roster.names if agent is not None],
        "observation": suite.form,
        "scene": to_record(suite.adapter),
        "sensors": [
            {"name": name, "settings": to_record(sensor), "spec": spec_record(spec)}
            for sensor, (name, spec) in zip(suite.sensors, suite.specs.items(), strict=True)
        ],
    }
