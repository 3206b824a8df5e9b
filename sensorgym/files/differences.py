"""Describes how a saved layout differs from the current one, with a line for each difference."""

import reprlib
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from sensorgym.core.json_form import class_name

_CLASS_FIELDS = ("type", "enum", "cls")
# Settings that change only how or when the world is read, by the class that has them.
_NOT_COMPARED = {"Pixels": "static", "Sprites": "static", "MujocoScene": "model"}
# A layout omits settings at their defaults, but may hold these: the first if the user passed it,
# and the second if it is from 0.2.0 or before.
_DEFAULTS = {"shape_height": 1.0, "std": 0}
_FORMS = {"flat": "one flat vector", "box": "one sensor's Box", "dict": "a Dict"}
_SHORT_REPR = reprlib.Repr()
_SHORT_REPR.maxlist, _SHORT_REPR.maxstring = 12, 60


def differences(saved: Any, now: Any, sensors: Sequence[str] | None) -> Iterator[str]:
    """A line for each difference. If ``sensors`` names some, only those are compared."""
    if sensors is not None:
        saved, now = _only_sensors(sensors, saved), _only_sensors(sensors, now)
    yield from _compare_observers(saved["observers"], now["observers"])
    if "state" in saved and "state" in now:
        yield from (f"state: {line}" for line in _compare_observer(saved["state"], now["state"]))
    elif ("state" in saved or "state" in now) and all(map(_has_agents, (saved, now))):
        yield f"the state is {'new' if 'state' in now else 'missing now'}"


def _only_sensors(names: Sequence[str], layout: Any) -> Any:
    """The layout with only these sensors. A single Box counts as a Dict of one sensor."""
    observers = []
    for observer in layout["observers"]:
        kept = [entry for entry in observer["sensors"] if entry["name"] in names]
        form = "dict" if observer["observation"] == "box" else observer["observation"]
        observers.append(observer | {"sensors": kept, "observation": form})
    return {"observers": observers}


def _has_agents(layout: Any) -> bool:
    return None not in _by_agent(layout["observers"])


def _compare_observers(saved: Any, now: Any) -> Iterator[str]:
    before, after = _by_agent(saved), _by_agent(now)
    if None in before and None not in after:  # Compare every agent with the one saved layout.
        before = dict.fromkeys(after, before[None])
    elif None in after and None not in before:
        if any(next(_compare_observer(layout, after[None]), None) is None for layout in saved):
            return  # A single-agent layout need only match one of the saved agents.
        after = dict.fromkeys(before, after[None])
    if not before:
        raise LookupError("no observers")
    agents_of: dict[str, list[Any]] = {}
    for agent in before | after:
        if agent in before and agent in after:
            lines = list(_compare_observer(before[agent], after[agent]))
        else:
            lines = ["is missing now" if agent in before else "is new"]
        for line in lines:
            agents_of.setdefault(line, []).append(agent)
    for line, agents in agents_of.items():
        yield line if agents == [None] else f"agent {_SHORT_REPR.repr(agents)[1:-1]}: {line}"


def _by_agent(observers: Any) -> dict[Any, Any]:
    return {agent: layout for layout in observers for agent in layout["agents"] or [None]}


def _compare_observer(saved: Any, now: Any) -> Iterator[str]:
    if saved["observation"] != now["observation"]:
        was, is_now = _FORMS[saved["observation"]], _FORMS[now["observation"]]
        yield f"the observation was {was}, is now {is_now}"
    before, after = ({entry["name"]: entry for entry in it["sensors"]} for it in (saved, now))
    if before.keys() == after.keys() and list(before) != list(after):
        yield _describe_change("the order of the sensors", list(before), list(after))
    for name in before | after:
        if name not in before or name not in after:
            yield f"sensor {name!r} is {'missing now' if name in before else 'new'}"
            continue
        for line in _compare_sensor(before[name], after[name]):
            yield f"sensor {name!r}: {line}"
    if saved["scene"] and now["scene"]:
        yield from _compare_settings("scene", saved["scene"], now["scene"])
        tags = [list(layout["scene"].get("tags", ())) for layout in (saved, now)]
        if tags[0] != tags[1] and sorted(tags[0]) == sorted(tags[1]):
            yield _describe_change("the order of the scene's tags", *tags)


def _compare_sensor(saved: Any, now: Any) -> Iterator[str]:
    yield from _compare_settings("", saved["settings"], now["settings"])
    before, after = saved["spec"], now["spec"]
    if before["shape"] != after["shape"]:
        yield _describe_change("shape", tuple(before["shape"]), tuple(after["shape"]))
        return
    for field, value in after.items():
        if before[field] == value:
            continue
        if field != "labels":
            yield _describe_change(field, before[field], value)
            continue
        pairs = enumerate(zip(before[field], value, strict=True))
        moved = [i for i, (old, new) in pairs if old != new]
        verb = "are reordered" if sorted(before[field]) == sorted(value) else "differ"
        first = _describe_change(f"label {moved[0]}", before[field][moved[0]], value[moved[0]])
        yield f"{len(moved)} of {len(value)} labels {verb}: {first}"


def _compare_settings(path: str, saved: Any, now: Any) -> Iterator[str]:
    if isinstance(saved, dict) and isinstance(now, dict):
        for key in saved | now:
            pair = [record.get(key, _DEFAULTS.get(key, ...)) for record in (saved, now)]
            if key == _NOT_COMPARED.get(str(now.get("type"))):
                continue
            if key in _CLASS_FIELDS:
                pair = [class_name(it) if isinstance(it, str) else it for it in pair]
            yield from _compare_settings(f"{path}.{key}" if path else key, *pair)
        is_reordered = saved.keys() == now.keys() and list(saved) != list(now)
        if is_reordered and any("*" in key for key in saved):  # The order of patterns matters.
            yield _describe_change(f"the order of {path}", list(saved), list(now))
    elif _is_list_of_dicts(saved) and _is_list_of_dicts(now) and len(saved) == len(now):
        for i, pair in enumerate(map(list, zip(saved, now, strict=True))):
            yield from _compare_settings(f"{path}[{i}]", *pair)
    elif saved != now:
        yield _describe_change(path, saved, now)


def _is_list_of_dicts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _describe_change(what: str, saved: Any, now: Any) -> str:
    was, is_now = ("the default" if it is ... else _SHORT_REPR.repr(it) for it in (saved, now))
    if was == is_now:  # The values differ only in the part that was cut off.
        for i, pair in enumerate(zip(saved, now, strict=False)):
            if pair[0] != pair[1] and isinstance(saved, list):
                return _describe_change(f"{what}[{i}]", *pair)
        return f"{what} has changed"
    if unicodedata.normalize("NFC", was) == unicodedata.normalize("NFC", is_now):
        was, is_now = ascii(saved), ascii(now)  # They would look alike.
    return f"{what} was {was}, is now {is_now}"
