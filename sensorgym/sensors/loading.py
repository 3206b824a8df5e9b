"""Reads sensor files: the plain-dict form of sensors and of an adapter, as TOML."""

import tomllib

from sensorgym._base import checks
from sensorgym._base.checks import naming
from sensorgym._base.descriptions import from_record
from sensorgym._base.safe_writes import FilePath
from sensorgym._base.text_files import MEBIBYTE, check_version, read_text
from sensorgym.scene.adapter import SceneAdapter
from sensorgym.sensors.base import Sensor
from sensorgym.sensors.concat import check_sensors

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
        return parse(read_text(path, MAX_BYTES))


def parse(text: str) -> tuple[list[Sensor], SceneAdapter | None]:
    """The sensors and the adapter in the text of a sensor file."""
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
                + checks.closest(key, _KEYS)
            )
    records = document.get("sensors", [])
    if not isinstance(records, list) or not records:
        found = "[sensors] in single brackets" if isinstance(records, dict) else "none"
        raise ValueError(f"expected a [[sensors]] table for each sensor, found {found}")
    sensors = []
    for number, record in enumerate(records, 1):
        with naming(f"sensor {number}"):
            sensors.append(from_record(Sensor, record))
    check_sensors("[[sensors]]", sensors)
    with naming("[scene]"):
        adapter = from_record(SceneAdapter, document["scene"]) if "scene" in document else None
    return sensors, adapter
