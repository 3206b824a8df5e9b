"""The columns that a sensor has for each ray, cell or entity: its own, then the features."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sensorgym._base import checks
from sensorgym.core.batch import Batch
from sensorgym.core.tags import tag_labels
from sensorgym.scene.features import DIRECTED, HEADING
from sensorgym.scene.queries import FeatureColumns
from sensorgym.sensors._mounted import MountedSensor, mount_of


def check_features(owner: str, field: str, value: Any) -> tuple[str, ...]:
    """A list of different names."""
    names = checks.items(owner, field, value, "names")
    for name in names:
        if not isinstance(name, str) or not name:
            raise TypeError(f"{owner}: {field} must be names, found {checks.show(name)}")
    checks.distinct(owner, field, names)
    return names


def feature_width(names: Iterable[str]) -> int:
    """How many columns these features take."""
    return sum(1 + (name in DIRECTED) for name in names)


def _vector_labels(name: str, has_up: bool) -> tuple[str, ...]:
    axes = ("cos", "sin") if name == HEADING else ("ahead", "left", "up")[: 2 + has_up]
    return tuple(f"{name}_{axis}" for axis in axes) if name in DIRECTED else ()


class Column(NamedTuple):
    """A label and what its values may be. By default it is a flag."""

    label: str
    low: float = 0
    high: float = 1
    continuous: bool = False


class Columns:
    """The columns of one place: ``before``, one for each tag, ``after``, the features, ``last``.

    Attributes:
        tags: The tags that the sensor lists.
        of_tags: Their columns, each of which is like ``tag``.
        is_coded: Whether ``tag`` is None, and the first column holds a tag's index + 1 instead.
        of_features: The columns of each feature.
        has_up: Whether a velocity has a third column.
        width: How many columns there are.
    """

    def __init__(
        self,
        tags: Sequence[str],
        features: Sequence[str],
        *,
        before: Sequence[Column] = (),
        tag: Column | None = Column(""),  # noqa: B008
        after: Sequence[Column] = (),
        last: Sequence[Column] = (),
        has_up: bool = False,
    ) -> None:
        self.has_up = has_up
        taken = {column.label for column in (*before, *after, *last)}
        taken.update(label for name in features for label in _vector_labels(name, has_up))
        marks = [tag._replace(label=label) for label in tag_labels(tags, taken)] if tag else []
        taken.update(column.label for column in marks)
        self._all = [*before, *marks, *after]
        self.tags, self.of_tags = tuple(tags), slice(len(before), len(before) + len(marks))
        self.is_coded = tag is None
        self.of_features: dict[str, slice] = {}
        for name in features:
            labels = _vector_labels(name, has_up) or (f"feature {name}" if name in taken else name,)
            self.of_features[name] = slice(len(self._all), len(self._all) + len(labels))
            self._all += [Column(label, -math.inf, math.inf, True) for label in labels]
        self._all += last
        self.width = len(self._all)

    def fields(self, places: int = 1) -> dict[str, Any]:
        """A spec's arguments: the labels of one place, and the bounds and flags of ``places``."""
        labels, low, high, continuous = zip(*self._all, strict=True)
        return {
            "labels": labels,
            "low": low[0] if len(set(low)) == 1 else low * places,
            "high": high[0] if len(set(high)) == 1 else high * places,
            "continuous": continuous * places,
        }


def prepare_columns(
    sensor: MountedSensor, batch: Batch, columns: Columns, screen_up: bool = False
) -> None:
    """Keep a sensor's ``columns`` and its ``features`` in ``batch.prepared``, which has its world.

    Args:
        screen_up: Whether ahead is up the screen, and not +x, for a sensor that does not rotate.
    """
    prepared = batch.prepared
    prepared.columns, prepared.features = columns, None
    if starts := {name: span.start for name, span in columns.of_features.items()}:
        prepared.world.expect_features(sensor._owner, starts)
        axes = (mount_of(sensor), screen_up, sensor.rotate, columns.has_up)
        prepared.features = FeatureColumns(starts, columns.width, *axes)
