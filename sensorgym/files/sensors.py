"""Writes sensor files."""

from collections.abc import Mapping, Sequence
from typing import Any

import tomli_w

from sensorgym._base import checks
from sensorgym._base.checks import naming
from sensorgym._base.descriptions import from_record, owner_of, to_record
from sensorgym._base.safe_writes import FilePath
from sensorgym._base.text_files import write_text
from sensorgym.core.sensor import check_sensors
from sensorgym.core.sensor_file import MAX_BYTES, VERSION, parse
from sensorgym.core.suite import Sensors
from sensorgym.scene.adapter import SceneAdapter
from sensorgym.sensors import Sensor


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
    adapter = None if scene is None else from_record(SceneAdapter, scene)
    with naming(path):
        write_text(path, to_text(listed, adapter), MAX_BYTES)


def to_text(listed: Sequence[Sensor], adapter: SceneAdapter | None) -> str:
    """The text of a sensor file. It raises ValueError for what such a file cannot hold."""
    document: dict[str, Any] = {"version": VERSION}
    document["sensors"] = [_plain(owner_of(sensor), "it", to_record(sensor)) for sensor in listed]
    text = tomli_w.dumps(document)
    if adapter is not None:  # Line by line, as tomli_w would reorder the tags.
        record = _plain(owner_of(adapter), "it", to_record(adapter))
        tags = [f"tags.{_inline(*entry)}" for entry in record.pop("tags", {}).items()]
        text += "\n".join(["\n[scene]", *(_inline(*entry) for entry in record.items()), *tags, ""])
    loaded, loaded_adapter = parse(text, may_be_empty=True)
    for before, after in zip((*listed, adapter), (*loaded, loaded_adapter), strict=True):
        if before != after:
            raise ValueError(f"{before!r} cannot be saved: it would load as {after!r}")
    return text


def _inline(key: str, value: Any) -> str:
    """One line of TOML."""
    if not isinstance(value, dict | list):
        return tomli_w.dumps({key: value}).strip()
    if isinstance(value, dict):
        text = "{ " + ", ".join(_inline(*entry) for entry in value.items()) + " }"
    else:
        text = "[" + ", ".join(_inline("it", item).removeprefix("it = ") for item in value) + "]"
    return _inline(key, 0).removesuffix("0") + text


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
    elif callable(value) and field == "function":
        problem = "is a function. In place of .map(), write a subclass of Modifier in a module."
    elif callable(value):
        problem = "is a function. Use a path such as 'env.player.speed'."
    else:
        problem = f"holds {checks.show(value)}, which TOML cannot."
    raise ValueError(f"{owner} cannot be saved: {field} {problem}")
