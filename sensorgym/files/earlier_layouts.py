"""Updates a saved layout of version 1, so that it matches a program that has been upgraded.

Some defaults have changed since version 1. To keep its readings, a program must now pass settings
that it used to leave out, such as ``source_axes="hwc"``. Those settings are copied into the saved
layout, so that they do not count as differences. The specs are still compared.
"""

from typing import Any

# These settings only declare bounds or a spec, so comparing the specs shows any real change.
_SPEC_SETTINGS = {"VectorSensor": ("low", "high"), "RawSensor": ("space",), "map": ("spec",)}
# The values that version 1 assumed for each of these settings.
_OLD_DEFAULTS: dict[str, list[Any]] = {
    "source_axes": ["hwc"],
    "source_range": [[0, 1], [0, 255], [0, 65535]],
    "groups": [[0, 1, 2, 3, 4, 5]],
    "velocity": [[0, 0]],
    "angle": [0],
}


def upgrade(saved: Any, now: Any) -> None:
    """Copy into ``saved`` the settings that ``now`` passes only to keep the old readings."""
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
    current = {entry["name"]: entry["settings"] for entry in now["sensors"]}
    for entry in saved["sensors"]:
        _upgrade_settings(entry["settings"], current.get(entry["name"]), new_tags)


def _upgrade_settings(saved: Any, now: Any, new_tags: list[str]) -> None:
    if isinstance(saved, list) and isinstance(now, list):
        for pair in zip(saved, now, strict=False):
            _upgrade_settings(*pair, new_tags)
    if not (isinstance(saved, dict) and isinstance(now, dict)):
        return
    for key, value in now.items():
        if _keeps_old_readings(str(now.get("type")), key, saved.get(key), value, new_tags):
            saved[key] = value
        else:
            _upgrade_settings(saved.get(key), value, new_tags)


def _keeps_old_readings(kind: str, key: str, saved: Any, now: Any, new_tags: list[str]) -> bool:
    if key == "ignore" and new_tags:
        return bool((saved or []) == [tag for tag in now if tag not in new_tags])
    if (kind, key) == ("Tiles", "values"):  # Version 1 wrote ["#", "X"] as ["#X"].
        return bool(saved == ["".join(map(str, now))])
    is_harmless = key in _SPEC_SETTINGS.get(kind, ()) or now in _OLD_DEFAULTS.get(key, ())
    return saved is None and is_harmless
