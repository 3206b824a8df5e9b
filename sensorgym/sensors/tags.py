"""The lists of tags that spatial sensors take."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sensorgym import _checks


def check_tags(owner: str, field: str, value: Any) -> tuple[str, ...]:
    """A list of different tags. None and the empty string keep a slot and never match."""
    tags = tuple("" if tag is None else tag for tag in _checks.items(owner, field, value, "tags"))
    for tag in tags:
        if not isinstance(tag, str):
            raise TypeError(f"{owner}: {field} must be strings, found {_checks.show(tag)}")
    for tag, times in Counter(tags).items():
        if tag and times > 1:
            raise ValueError(f"{owner}: {field} must differ, found {tag!r} {times} times")
    return tags


def tag_labels(tags: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """A label for each tag, which differs from the sensor's other labels."""
    return [f"tag {tag}" if tag in taken else tag or f"unused {i}" for i, tag in enumerate(tags)]
