"""Sensor files: the plain-dict form of sensors and of an adapter, as TOML."""

import tomllib
from collections.abc import Mapping
from typing import Any

import tomli_w

from sensorgym import _checks
from sensorgym._checks import naming
from sensorgym._descriptions import to_record
from sensorgym._files import FilePath
from sensorgym.files.text import MEBIBYTE, check_version, read_text, write_text
from sensorgym.scene.worlds import SceneAdapter
from sensorgym.sensors import Sensor
from sensorgym.sensors.concat import check_sensors
from sensorgym.sensors.suite import Sensors

VERSION = 1
MAX_BYTES = MEBIBYTE
_KEYS = ("version", "sensors", "scene")


def load_sensors(path: FilePath) -> tuple[list[Sensor], SceneAdapter | None]:
    """Read a sensor file, and return its sensors and its adapter, or None if it has none.

    No text in the file is evaluated. A class that it names as ``module:Class`` has its module
    imported.

    Raises:
        ValueError: The file is no sensor file. The message names it, and the line or the sensor.
    """
    with naming(path):
        return _parse(read_text(path, MAX_BYTES))


def save_sensors(
    path: FilePath, sensors: Sensors, scene: SceneAdapter | Mapping[str, Any] | None = None
) -> None:
    """Write sensors, and an adapter, as a file from which `load_sensors` gives equal ones.

    A lone sensor loads as a list of one. If writing fails, a file that was at ``path`` stays as
    it was.

    Raises:
        ValueError: A setting has no form as text, as when a source is a function.
    """
    listed = check_sensors(
        "save_sensors", [sensors] if isinstance(sensors, Sensor | Mapping) else sensors
    )
    adapter = None if scene is None else SceneAdapter._from_record(scene)
    with naming(path):
        document: dict[str, Any] = {"version": VERSION}
        document["sensors"] = [_plain(sensor._owner, "it", to_record(sensor)) for sensor in listed]
        text = tomli_w.dumps(document)
        if adapter is not None:  # Line by line, as tomli_w would reorder the tags.
            record = _plain(adapter._owner, "it", to_record(adapter))
            tags = [f"tags.{_inline(*entry)}" for entry in record.pop("tags", {}).items()]
            text += "\n".join(
                ["\n[scene]", *(_inline(*entry) for entry in record.items()), *tags, ""]
            )
        loaded, loaded_adapter = _parse(text)
        for before, after in zip((*listed, adapter), (*loaded, loaded_adapter), strict=True):
            if before != after:
                raise ValueError(f"{before!r} cannot be saved: it would load as {after!r}")
        write_text(path, text, MAX_BYTES)


def _inline(key: str, value: Any) -> str:
    """One line of TOML."""
    if not isinstance(value, dict | list):
        return tomli_w.dumps({key: value}).strip()
    if isinstance(value, dict):
        text = "{ " + ", ".join(_inline(*entry) for entry in value.items()) + " }"
    else:
        text = "[" + ", ".join(_inline("it", item).removeprefix("it = ") for item in value) + "]"
    return _inline(key, 0).removesuffix("0") + text


def _parse(text: str) -> tuple[list[Sensor], SceneAdapter | None]:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        last = f"at line {len(text.splitlines())}, the end of the file"
        raise ValueError(str(error).replace("at end of document", last)) from None
    check_version(document.get("version", VERSION), VERSION)
    for key in document:
        if key not in _KEYS:
            raise ValueError(
                f"a sensor file holds version, [[sensors]] and [scene], found {key!r}."
                + _checks.closest(key, _KEYS)
            )
    records = document.get("sensors", [])
    if not isinstance(records, list) or not records:
        found = "[sensors] in single brackets" if isinstance(records, dict) else "none"
        raise ValueError(f"expected a [[sensors]] table for each sensor, found {found}")
    sensors = []
    for number, record in enumerate(records, 1):
        with naming(f"sensor {number}"):
            sensors.append(Sensor._from_record(record))
    check_sensors("[[sensors]]", sensors)
    with naming("[scene]"):
        adapter = SceneAdapter._from_record(document["scene"]) if "scene" in document else None
    return sensors, adapter


def _plain(owner: str, field: str, value: Any) -> Any:
    """A record, if TOML can hold it."""
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _plain(owner, key, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(owner, field, item) for item in value]
    if type(value) in (str, int, float, bool):
        return value
    if isinstance(value, type):
        problem = "is a class that no import finds. Define it at the top level of a module."
    elif callable(value):
        problem = "is a function. Use a path such as 'env.player.speed'."
    else:
        problem = f"holds {_checks.show(value)}, which TOML cannot."
    raise ValueError(f"{owner} cannot be saved: {field} {problem}")
