"""Layout files: the specs and sensor settings that a policy was trained with, as JSON."""

import json
import math
import os
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.checks import naming
from sensorgym._base.descriptions import to_record
from sensorgym._base.safe_writes import FilePath
from sensorgym._base.text import printable
from sensorgym._base.text_files import MEBIBYTE, check_version, read_text, write_text
from sensorgym.files.differences import differences
from sensorgym.sensors import ObservationSpec
from sensorgym.sensors.holder import state_of, suites_of
from sensorgym.sensors.spec import continuous_flags
from sensorgym.sensors.suite import Suite
from sensorgym.wrappers.chain import find_sensors

FORMAT, VERSION = "sensorgym layout", 1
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


def check_layout(path: FilePath, env: Any) -> None:
    """Raise unless an env's observations are laid out as `save_layout` found them.

    It finds a changed shape, and also what keeps the shape: reordered tags, enum members or
    rays, and any other changed setting. One env, a batch and a suite with the same sensors match.

    Raises:
        ValueError: They differ, and the message says how; or the file is no layout file.
    """
    now = _layouts(env)
    with naming(path):
        document = json.loads(read_text(path, MAX_BYTES))
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError(f'expected a file from save_layout, with "format": "{FORMAT}"')
        check_version(document.get("version"), VERSION)
        try:
            lines = list(map(printable, differences(document, now)))
        except (AttributeError, LookupError, TypeError) as error:
            raise ValueError(f"the layout is damaged ({error!r}). Save it again.") from error
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES} more"]
    if lines:
        raise ValueError("\n  ".join([f"the env does not match {os.fspath(path)}:", *lines]))


def _layouts(env: Any) -> Any:
    holder = find_sensors(env)
    layouts: dict[str, Any] = {"observers": [_layout(suite) for suite in suites_of(holder)]}
    if (state := state_of(holder)) is not None:
        layouts["state"] = _layout(state)
    return _plain(layouts)


def _layout(suite: Suite) -> dict[str, Any]:
    return {
        "agents": [str(agent) for agent in suite.feed.roster.names if agent is not None],
        "observation": suite.form,
        "scene": to_record(suite.adapter),
        "sensors": [
            {"name": name, "settings": to_record(sensor), "spec": _spec(spec)}
            for sensor, (name, spec) in zip(suite.sensors, suite.specs.items(), strict=True)
        ],
    }


def _spec(spec: ObservationSpec) -> dict[str, Any]:
    return {
        "shape": spec.shape,
        "dtype": str(spec.dtype),
        "low": _bound(spec.low),
        "high": _bound(spec.high),
        "dimension_properties": [kind.name for kind in spec.dimension_properties],
        "observation_type": spec.observation_type.name,
        "labels": spec.labels,
        "continuous": _bound(continuous_flags(spec)),
    }


def _bound(values: Array) -> Any:
    """The values without the leading axes along which they repeat; they broadcast back."""
    while values.ndim and (values == values[0]).all():
        values = np.asarray(values[0])
    return values.tolist()


def _plain(value: Any) -> Any:
    """A value as strict JSON holds it. What has no such form is known by its name."""
    if isinstance(value, dict):
        if value.get("type") == "map" and isinstance(value.get("spec"), ObservationSpec):
            value = value | {"spec": _spec(value["spec"])}
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if type(value) is float:
        return value if math.isfinite(value) else str(value)
    if value is None or type(value) in (str, int, bool):
        return value
    if callable(value):
        return f"<{getattr(value, '__name__', type(value).__name__).strip('<>')}>"
    if hasattr(value, "__dict__"):
        public = {key: item for key, item in vars(value).items() if not key.startswith("_")}
        return _plain({"type": type(value).__name__, **to_record(public)})
    return sorted(map(repr, value)) if isinstance(value, set | frozenset) else repr(value)
