"""How two layouts differ, in words."""

import reprlib
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from sensorgym.core.json_form import class_name

_CLASS_FIELDS = ("type", "enum", "cls")
# These say how or when the same world is read.
_NOT_COMPARED = {"Pixels": "static", "Sprites": "static", "MujocoScene": "model"}
# A record leaves out defaults, but for this one where the user gave it.
_DEFAULTS = {"shape_height": 1.0}
_FORMS = {"flat": "one flat vector", "box": "one sensor's Box", "dict": "a Dict"}
_SHORT = reprlib.Repr()
_SHORT.maxlist, _SHORT.maxstring = 12, 60


def differences(saved: Any, now: Any, sensors: Sequence[str] | None) -> Iterator[str]:
    """A line for each difference between two layouts, or between these sensors of them."""
    if sensors is not None:
        saved, now = _only(sensors, saved), _only(sensors, now)
    yield from _observers(saved["observers"], now["observers"])
    if "state" in saved and "state" in now:
        yield from (f"state: {line}" for line in _observer(saved["state"], now["state"]))
    elif ("state" in saved or "state" in now) and all(map(_has_agents, (saved, now))):
        yield f"the state is {'new' if 'state' in now else 'missing now'}"


def _only(names: Sequence[str], layout: Any) -> Any:
    """A layout with these sensors alone. A Dict of one sensor holds just what its Box does."""
    observers = []
    for observer in layout["observers"]:
        kept = [entry for entry in observer["sensors"] if entry["name"] in names]
        form = "dict" if observer["observation"] == "box" else observer["observation"]
        observers.append(observer | {"sensors": kept, "observation": form})
    return {"observers": observers}


def _has_agents(layout: Any) -> bool:
    return None not in _by_agent(layout["observers"])


def _observers(saved: Any, now: Any) -> Iterator[str]:
    before, after = _by_agent(saved), _by_agent(now)
    if None in before and None not in after:  # One policy may serve every agent.
        before = dict.fromkeys(after, before[None])
    elif None in after and None not in before:
        if any(next(_observer(layout, after[None]), None) is None for layout in saved):
            return  # A suite may serve any one of the agents.
        after = dict.fromkeys(before, after[None])
    if not before:
        raise LookupError("no observers")
    agents_of: dict[str, list[Any]] = {}
    for agent in before | after:
        if agent in before and agent in after:
            lines = list(_observer(before[agent], after[agent]))
        else:
            lines = ["is missing now" if agent in before else "is new"]
        for line in lines:
            agents_of.setdefault(line, []).append(agent)
    for line, agents in agents_of.items():
        yield line if agents == [None] else f"agent {_SHORT.repr(agents)[1:-1]}: {line}"


def _by_agent(observers: Any) -> dict[Any, Any]:
    return {agent: layout for layout in observers for agent in layout["agents"] or [None]}


def _observer(saved: Any, now: Any) -> Iterator[str]:
    if saved["observation"] != now["observation"]:
        was, is_now = _FORMS[saved["observation"]], _FORMS[now["observation"]]
        yield f"the observation was {was}, is now {is_now}"
    before, after = ({entry["name"]: entry for entry in it["sensors"]} for it in (saved, now))
    if before.keys() == after.keys() and list(before) != list(after):
        yield _change("the order of the sensors", list(before), list(after))
    for name in before | after:
        if name not in before or name not in after:
            yield f"sensor {name!r} is {'missing now' if name in before else 'new'}"
            continue
        for line in _sensor(before[name], after[name]):
            yield f"sensor {name!r}: {line}"
    if saved["scene"] and now["scene"]:
        yield from _settings("scene", saved["scene"], now["scene"])
        tags = [list(layout["scene"].get("tags", ())) for layout in (saved, now)]
        if tags[0] != tags[1] and sorted(tags[0]) == sorted(tags[1]):
            yield _change("the order of the scene's tags", *tags)


def _sensor(saved: Any, now: Any) -> Iterator[str]:
    yield from _settings("", saved["settings"], now["settings"])
    before, after = saved["spec"], now["spec"]
    if before["shape"] != after["shape"]:
        yield _change("shape", tuple(before["shape"]), tuple(after["shape"]))
        return
    for field, value in after.items():
        if before[field] == value:
            continue
        if field != "labels":
            yield _change(field, before[field], value)
            continue
        pairs = enumerate(zip(before[field], value, strict=True))
        moved = [i for i, (old, new) in pairs if old != new]
        verb = "are reordered" if sorted(before[field]) == sorted(value) else "differ"
        first = _change(f"label {moved[0]}", before[field][moved[0]], value[moved[0]])
        yield f"{len(moved)} of {len(value)} labels {verb}: {first}"


def _settings(place: str, saved: Any, now: Any) -> Iterator[str]:
    if isinstance(saved, dict) and isinstance(now, dict):
        for key in saved | now:
            pair = [record.get(key, _DEFAULTS.get(key, ...)) for record in (saved, now)]
            if key == _NOT_COMPARED.get(str(now.get("type"))):
                continue
            if key in _CLASS_FIELDS:
                pair = [class_name(it) if isinstance(it, str) else it for it in pair]
            yield from _settings(f"{place}.{key}" if place else key, *pair)
        is_reordered = saved.keys() == now.keys() and list(saved) != list(now)
        if is_reordered and any("*" in key for key in saved):  # The first match wins.
            yield _change(f"the order of {place}", list(saved), list(now))
    elif _are_records(saved) and _are_records(now) and len(saved) == len(now):
        for i, pair in enumerate(map(list, zip(saved, now, strict=True))):
            yield from _settings(f"{place}[{i}]", *pair)
    elif saved != now:
        yield _change(place, saved, now)


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _change(what: str, saved: Any, now: Any) -> str:
    was, is_now = ("the default" if it is ... else _SHORT.repr(it) for it in (saved, now))
    if was == is_now:  # They differ past the part that is shown.
        for i, pair in enumerate(zip(saved, now, strict=False)):
            if pair[0] != pair[1] and isinstance(saved, list):
                return _change(f"{what}[{i}]", *pair)
        return f"{what} has changed"
    if unicodedata.normalize("NFC", was) == unicodedata.normalize("NFC", is_now):
        was, is_now = ascii(saved), ascii(now)  # They would look alike.
    return f"{what} was {was}, is now {is_now}"
