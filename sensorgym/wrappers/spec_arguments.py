"""The arguments that an env's ``spec`` keeps, from which Gymnasium makes the wrapper again."""

import copy
from typing import Any


class SpecArguments(dict[str, Any]):
    """Keyword arguments that equal those which an earlier release stored for the same wrapper.

    If an env's entry point applies the wrapper itself, Gymnasium refuses a spec whose arguments
    differ from the new wrapper's. Earlier releases had no ``learn_statistics``, and their
    statistics had no modifiers.
    """

    def __eq__(self, other: object) -> bool:
        return isinstance(other, dict) and _compared(self) == _compared(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __deepcopy__(self, memo: dict[int, Any]) -> "SpecArguments":
        return SpecArguments(copy.deepcopy(dict(self), memo))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # A stored spec names no class of ours.


def _compared(arguments: dict[str, Any]) -> dict[str, Any]:
    compared = {key: value for key, value in arguments.items() if key != "learn_statistics"}
    if "statistics" in compared:
        sensors = compared["statistics"]["sensors"]
        compared["statistics"] = {key: it | {"modifiers": None} for key, it in sensors.items()}
    return compared
