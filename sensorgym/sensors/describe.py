"""Specs in words."""

import textwrap
from collections.abc import Mapping

from sensorgym.sensors.spec import ObservationSpec, ObservationType, compact, label_axis

_MOST_LABELS = 200


def describe(specs: Mapping[str, ObservationSpec]) -> str:
    """Each sensor's shape, bounds and labels."""
    return "\n".join(line for name, spec in specs.items() for line in _lines(name, spec))


def _lines(name: str, spec: ObservationSpec) -> list[str]:
    bounds = f"{compact(spec.low).min():g} to {compact(spec.high).max():g}"
    goal = ", goal signal" if spec.observation_type == ObservationType.GOAL_SIGNAL else ""
    head = f"{name}: shape {spec.shape}, {spec.dtype}, {bounds}{goal}"
    axis, words = label_axis(spec), []
    for i, label in enumerate(spec.labels[:_MOST_LABELS]):
        at = (slice(None),) * axis + (i,)
        own = f"{spec.low[at].min():g} to {spec.high[at].max():g}"
        word = label if own == bounds else f"{label} ({own})"
        words.append(word.replace(" ", "\0"))  # so that no line breaks inside a label
    if len(spec.labels) > _MOST_LABELS:
        words.append(f"and\0{len(spec.labels) - _MOST_LABELS}\0more")
    lines = textwrap.wrap(", ".join(words), 96, break_long_words=False, break_on_hyphens=False)
    return [head, *("    " + line.replace("\0", " ") for line in lines)]
