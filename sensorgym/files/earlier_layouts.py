"""Brings a layout of version 1 up to date with the upgrade steps that a program has taken.

Some defaults have changed since that version, and a program keeps its earlier readings by giving a
setting that it once left out. The saved layout gets those settings too. Specs are still compared.
"""

from typing import Any

# These state bounds or a spec, so they change nothing unless the sensor's spec changes too.
_OF_THE_SPEC = {"VectorSensor": ("low", "high"), "RawSensor": ("space",), "map": ("spec",)}
# The values that keep a reading as it was.
_ONCE_ASSUMED: dict[str, list[Any]] = {
    "source_axes": ["hwc"],
    "source_range": [[0, 1], [0, 255], [0, 65535]],
    "groups": [[0, 1, 2, 3, 4, 5]],
    "velocity": [[0, 0]],
    "angle": [0],
}


def upgrade(saved: Any, now: Any) -> None:
    """Give each observer of a saved layout the upgrade steps that today's observers have taken."""
    for before in _observers(saved):
        for after in _observers(now):
            if not (before["agents"] and after["agents"]) or before["agents"] == after["agents"]:
                _upgrade_observer(before, after)


def _observers(layout: Any) -> list[Any]:
    return [*layout["observers"], *([layout["state"]] if "state" in layout else [])]


def _upgrade_observer(saved: Any, now: Any) -> None:
    new_tags: list[str] = []
    if saved["scene"] and now["scene"]:
        # A trigger must now be tagged to be seen, and a robot's base to be ignored.
        before, after = saved["scene"].get("tags", {}), now["scene"].get("tags", {})
        if saved["scene"]["type"] != "PygameScene":
            new_tags = [tag for tag in after if tag not in before]
        if new_tags and list(before) == [tag for tag in after if tag in before]:
            saved["scene"]["tags"] = after | before
        _upgrade_settings(saved["scene"], now["scene"], [])
    today = {entry["name"]: entry["settings"] for entry in now["sensors"]}
    for entry in saved["sensors"]:
        _upgrade_settings(entry["settings"], today.get(entry["name"]), new_tags)


def _upgrade_settings(saved: Any, now: Any, new_tags: list[str]) -> None:
    if isinstance(saved, list) and isinstance(now, list):
        for pair in zip(saved, now, strict=False):
            _upgrade_settings(*pair, new_tags)
    if not (isinstance(saved, dict) and isinstance(now, dict)):
        return
    for key, value in now.items():
        if _is_upgrade_step(str(now.get("type")), key, saved.get(key), value, new_tags):
            saved[key] = value
        else:
            _upgrade_settings(saved.get(key), value, new_tags)


def _is_upgrade_step(kind: str, key: str, saved: Any, now: Any, new_tags: list[str]) -> bool:
    if key == "ignore" and new_tags:
        return bool((saved or []) == [tag for tag in now if tag not in new_tags])
    if (kind, key) == ("Tiles", "values"):  # "#X" has become ["#", "X"].
        return bool(saved == ["".join(map(str, now))])
    is_kept = key in _OF_THE_SPEC.get(kind, ()) or now in _ONCE_ASSUMED.get(key, ())
    return saved is None and is_kept
