"""`Probe`: reads some named parts of a world, such as its joints or the contacts of its feet."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import FrozenDict
from sensorgym.sources.paths import Source

Names: TypeAlias = Sequence[Source] | Mapping[str, Source]
"""MuJoCo's names, or the sources of another engine's objects. A dict gives each its label."""

POSITION, VELOCITY, EFFORT = JOINT_FIELDS = ("position", "velocity", "effort")
TOUCHING, FORCE, AIR_TIME = CONTACT_FIELDS = ("touching", "force", "air_time")
ONLY_MOVING = (
    "so it touches only what the physics moves, and no wall or floor. If that is meant, list those "
    "things in tags=."
)


class Probe(ABC):
    """What a world gives a sensor that reads named things.

    Attributes:
        labels: What each thing is called.
        balls: The labels of those that are ball joints.
    """

    labels: Sequence[str]
    balls: Sequence[str] = ()

    @abstractmethod
    def read(self, table: Array) -> None:
        """Fill (row, field, column), with a column for each thing.

        A ball joint takes four columns of the positions, and three of the other fields.
        """

    def points(self, row: int) -> list[tuple[float, float]]:
        """The x and y of each thing, for an overlay. Most probes give none."""
        return []


class LabelsOnly(Probe):
    """For a sensor whose readings are supplied, where there is no world."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = labels

    def read(self, table: Array) -> None:
        raise NotImplementedError


def check_names(owner: str, field: str, value: Any) -> Names:
    """A list of one or more different names or paths, or a dict from each label to one."""
    if isinstance(value, Mapping):
        names: Any = FrozenDict(value)
        texts = [*value, *(it for it in value.values() if not callable(it))]
    else:
        names = checks.items(owner, field, value, "names or paths")
        texts = list(names)
    checks.count(owner, f"the number of {field}", len(names))
    for text in texts:
        if not isinstance(text, str) or not text:
            raise TypeError(
                f"{owner}: {field} must be a list of names or paths, or a dict from each label to "
                f"a name, a path or a function, found {checks.show(text)} in it"
            )
    checks.distinct(owner, field, tuple(names))
    checked: Names = names
    return checked


def labelled(names: Names) -> dict[str, Source]:
    """Each name or source by its label. That of ``"env.legs.1"`` is ``"legs.1"``."""
    if isinstance(names, Mapping):
        return dict(names)
    return {str(name).removeprefix("env."): name for name in names}


def labels_without_model(names: Names | None) -> list[str] | None:
    """The labels, if the names alone tell them."""
    labels = list(labelled(names or ()))
    return None if not labels or any("*" in it or "{agent}" in it for it in labels) else labels
