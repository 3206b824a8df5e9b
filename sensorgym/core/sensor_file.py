"""Reads sensor files: the plain-dict form of sensors and of an adapter, as TOML."""

import re
import tomllib
from typing import Any

from sensorgym._base import checks
from sensorgym._base.checks import naming
from sensorgym._base.descriptions import from_record
from sensorgym._base.safe_writes import FilePath
from sensorgym._base.text_files import MEBIBYTE, check_version, read_text
from sensorgym.core.sensor import Sensor, check_sensors
from sensorgym.scene.adapter import SceneAdapter

VERSION = 1
MAX_BYTES = MEBIBYTE
_KEYS = ("version", "sensors", "scene")
_MOST_LEVELS = 100  # of tables, lists and modifiers, each of which is one more recursive call
_TOO_DEEP = f"it is nested too deeply: tables, lists and modifiers may have {_MOST_LEVELS} levels"
# The memory that tomllib takes grows with the square of the number of parts in a dotted key.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+"""
_LONG_KEY = re.compile(rf"^[ \t\[]*+(?:{_KEY_PART}){{{_MOST_LEVELS}}}", re.MULTILINE)


def load_sensors(path: FilePath) -> tuple[list[Sensor], SceneAdapter | None]:
    """Read a sensor file, and return its sensors and its adapter, or None if it has none.

    No text in the file is evaluated, and it imports none of your modules. Before you load a file
    that names a class as ``module:Class``, import that module.

    Raises:
        ValueError: The file is no sensor file. The message names it, and the line or the sensor.
    """
    with naming(path):
        return parse(read_text(path, MAX_BYTES))


def parse(text: str, may_be_empty: bool = False) -> tuple[list[Sensor], SceneAdapter | None]:
    """The sensors and the adapter in the text of a sensor file."""
    document = _document(text)
    check_version(document.get("version", VERSION), VERSION)
    for key in document:
        if key not in _KEYS:
            raise ValueError(
                f"a sensor file holds version, [[sensors]] and [scene], found {key!r}."
                + checks.closest(key, _KEYS)
            )
    records = document.get("sensors", [])
    if not isinstance(records, list) or not (records or may_be_empty):
        found = "[sensors] in single brackets" if isinstance(records, dict) else "none"
        raise ValueError(f"expected a [[sensors]] table for each sensor, found {found}")
    sensors = []
    for number, record in enumerate(records, 1):
        with naming(f"sensor {number}"):
            _check_depth(record)
            sensors.append(from_record(Sensor, record))
    if sensors:
        check_sensors("[[sensors]]", sensors)
    with naming("[scene]"):
        _check_depth(document.get("scene"))
        adapter = from_record(SceneAdapter, document["scene"]) if "scene" in document else None
    return sensors, adapter


def _document(text: str) -> dict[str, Any]:
    if found := _LONG_KEY.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise ValueError(f"line {line}: {_TOO_DEEP}")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        last = f"at line {len(text.splitlines())}, the end of the file"
        raise ValueError(
            f"{str(error).replace('at end of document', last)}. A sensor file is TOML, not YAML "
            'or JSON: each sensor is a [[sensors]] table, with lines such as type = "LidarSensor".'
        ) from None


def _check_depth(value: Any, level: int = 0) -> None:
    if isinstance(value, dict):
        modifiers = value.get("modifiers")
        level += len(modifiers) if isinstance(modifiers, list) else 0
        value = list(value.values())
    if level > _MOST_LEVELS:
        raise ValueError(_TOO_DEEP)
    for item in value if isinstance(value, list) else ():
        _check_depth(item, level + 1)
