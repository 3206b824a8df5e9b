"""The modifiers' arguments: patterns that match labels, and amounts such as ``{"x*": 0.1}``."""

import itertools
import math
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import FrozenDict
from sensorgym._base.warnings import NoMatchWarning
from sensorgym._base.wildcards import compile_pattern
from sensorgym.core.labels import label_at
from sensorgym.core.sensor import Amount
from sensorgym.core.spec import ObservationSpec, continuous_flags, per_element, structure_of

_MOST_COMPARED = 5000  # labels, in the search for the closest


def check_pattern(owner: str, field: str, value: Any) -> str:
    """Check that a pattern is a string, and return it."""
    if not isinstance(value, str):
        raise TypeError(
            f"{owner}: {field} must be labels or patterns, such as '0' or 'left*', "
            f"found {checks.show(value)}"
        )
    return str(value)


def check_amount(
    owner: str,
    field: str,
    value: Any,
    least: float = -math.inf,
    most: float = math.inf,
    infinity: float | None = None,
) -> Amount:
    """Check a number, a list of them, or a dict from pattern to number.

    Each number must be finite, or else equal ``infinity``, which is how `clip` leaves a side open.
    """

    def number(name: str, item: Any) -> float:
        if isinstance(item, float) and item == infinity:
            return item
        return checks.number(owner, name, item, least, most)

    if value in ((), {}):
        raise TypeError(
            f"{owner}: {field} must be a number, a list with a number for each label, or a dict "
            f"from pattern to number, found {checks.show(value)}"
        )
    if isinstance(value, tuple):
        return tuple(number(f"{field}[{i}]", item) for i, item in enumerate(value))
    if not isinstance(value, Mapping):
        return number(field, value)
    checked = {}
    for key, item in value.items():
        pattern = check_pattern(owner, f"the keys of {field}", key)
        if isinstance(item, Mapping):
            raise TypeError(
                f"{owner}: {field}[{pattern!r}] must be a number, found {checks.show(item)}. "
                "In a sensor file, put quotes around a pattern that holds a dot."
            )
        checked[pattern] = number(f"{field}[{pattern!r}]", item)
    return FrozenDict(checked)


def matching(pattern: str, labels: Iterable[str]) -> Array:
    """For each label, whether the pattern matches it. Only ``*`` is special."""
    match = compile_pattern(pattern).match
    return np.fromiter((match(label) is not None for label in labels), bool)


def matches(owner: str, pattern: str, spec: ObservationSpec) -> Array:
    """For each of a spec's labels, whether the pattern matches it.

    Raises:
        ValueError: It matches none.
    """
    labels = structure_of(spec)
    found = matching(pattern, labels)
    if not found.any():
        raise ValueError(f"{owner}: {pattern!r} matches no label.{_closest(pattern, labels)}")
    return found


def element_amounts(
    owner: str, spec: ObservationSpec, **fields: tuple[Amount | None, float]
) -> list[Array]:
    """Spread a modifier's amounts over the elements of a spec. Warns if none is continuous.

    Args:
        fields: Each amount by its name, with the number that changes nothing, as in
            ``factor=(self.factor, 1)``. An element that the amount leaves out gets that number.

    Returns:
        For each field, an array in the shape of the spec.
    """
    warn_if_idle(owner, spec)
    free, found = _free_labels(spec), []
    for field, (amount, idle) in fields.items():
        own = _label_amounts(owner, field, idle if amount is None else amount, spec, free, idle)
        found.append(per_element(spec, np.where(np.isnan(own), idle, own)).reshape(spec.shape))
    return found


def elements_of(amount: Amount, spec: ObservationSpec) -> Array:
    """For each element, in the shape of the spec, whether an amount applies to it."""
    labels = _free_labels(spec)
    if isinstance(amount, Mapping):
        labels = labels & np.any([matching(it, structure_of(spec)) for it in amount], axis=0)
    return per_element(spec, labels).reshape(spec.shape)


def _free_labels(spec: ObservationSpec) -> Array:
    """For each label, whether an amount may change it."""
    free = continuous_flags(spec)  # A user's spec may mark "present" as continuous.
    return free & ~spec.entities.is_flag[: len(free)] if spec.entities else free


def warn_if_idle(owner: str, spec: ObservationSpec) -> None:
    """Warn of a modifier that acts on continuous elements, if the spec has none."""
    if not continuous_flags(spec).any():
        message = f"{owner} does nothing: no element is continuous"
        warnings.warn(message, NoMatchWarning, stacklevel=2)


def _label_amounts(
    owner: str, field: str, amount: Amount, spec: ObservationSpec, free: Array, idle: float
) -> Array:
    """An amount's number for each label, and NaN for the labels that it leaves alone.

    Args:
        free: For each label, whether an amount may change it.
        idle: The number that changes nothing. Any label may be given that.
    """
    if isinstance(amount, tuple):
        _check_each_label(owner, field, amount, spec, free, idle)
    if not isinstance(amount, Mapping):
        return np.where(free, amount, np.nan)
    numbers = np.full(len(free), np.nan)
    for pattern, number in amount.items():
        own = matches(owner, pattern, spec) & free
        if not own.any() and number != idle:
            others = itertools.compress(structure_of(spec), free)
            raise ValueError(
                f"{owner}: {field} applies to continuous elements, found that {pattern!r} matches "
                f"only one-hots, flags or codes.{_closest(pattern, others)}"
            )
        if own.any() and not np.isnan(numbers[own]).any():
            warnings.warn(
                f"{owner}: {field}[{pattern!r}] does nothing, because earlier patterns match all "
                "its labels and the first match wins. List it before them.",
                NoMatchWarning,
                stacklevel=2,
            )
        numbers[own & np.isnan(numbers)] = number
    return numbers


def _check_each_label(
    owner: str,
    field: str,
    numbers: tuple[float, ...],
    spec: ObservationSpec,
    free: Array,
    idle: float,
) -> None:
    labels = structure_of(spec)
    if len(numbers) != len(labels):
        raise ValueError(
            f"{owner}: {field} must have a number for each of the {len(labels):,} labels "
            f"{checks.show(list(itertools.islice(labels, 9)))}, found {len(numbers):,}"
        )
    for i in np.flatnonzero(~free & (np.array(numbers) != idle))[:1]:
        raise ValueError(
            f"{owner}: {field} applies to continuous elements, so it must be {idle:g} for the "
            f"one-hot, flag or code {label_at(labels, i)!r}, found {numbers[i]:g}"
        )


def _closest(pattern: str, labels: Iterable[str]) -> str:
    return checks.closest(pattern[:200], itertools.islice(labels, _MOST_COMPARED))
