"""The lists of tags that spatial sensors take."""

from collections.abc import Collection, Sequence
from typing import Any

from sensorgym._base import checks


def check_tags(owner: str, field: str, value: Any) -> tuple[str, ...]:
    """A list of different tags. None and the empty string keep a slot and never match."""
    tags = tuple("" if tag is None else tag for tag in checks.items(owner, field, value, "tags"))
    for tag in tags:
        if not isinstance(tag, str):
            raise TypeError(f"{owner}: {field} must be strings, found {checks.show(tag)}")
    checks.distinct(owner, field, filter(None, tags))
    return tags


def tag_labels(tags: Sequence[str], taken: Collection[str] = ()) -> list[str]:
    """A label for each tag, which differs from the sensor's other labels."""
    return [f"tag {tag}" if tag in taken else tag or f"unused {i}" for i, tag in enumerate(tags)]


def check_listed_and_ignored(
    owner: str, tags: Any, ignore: Any
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The tags that rays tell apart, and those that they pass through. No tag may be in both."""
    tags, ignore = check_tags(owner, "tags", tags), check_tags(owner, "ignore", ignore)
    for tag in set(tags) & set(ignore) - {""}:
        raise ValueError(f"{owner}: {tag!r} must not be in both tags and ignore")
    return tags, ignore
