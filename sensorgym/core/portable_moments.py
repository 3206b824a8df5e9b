"""Running moments as a pure function, for any library that follows the array API standard.

A table holds the count, the mean and the sum of squared deviations of each element. In float32,
a step's share of those would be rounded away near 10⁸ readings. So a table is kept as two arrays
whose sum it is: the nearest floats, and the rest.
"""

from typing import Any, TypeAlias

from sensorgym._base.arrays import Array
from sensorgym.core.moments import Moments
from sensorgym.core.spec import ENTITIES, ObservationSpec

Table: TypeAlias = tuple[Any, Any]


def table_of(moments: Moments, spec: ObservationSpec) -> Array:
    """The moments of each element, or in an entity list of each column."""
    return moments.of_groups(_groups(moments, spec))


def grouped(table: Array, moments: Moments, spec: ObservationSpec) -> Array:
    """The reverse of `table_of`."""
    return table[:, has_moments(moments, spec)]


def has_moments(moments: Moments, spec: ObservationSpec) -> Array:
    """Which elements of a table are continuous."""
    return _groups(moments, spec) >= 0


def _groups(moments: Moments, spec: ObservationSpec) -> Array:
    assert moments.groups is not None
    return moments.groups[0] if spec.dimension_properties == ENTITIES else moments.groups


def with_new_rows(xp: Any, table: Table, values: Any, counted: Any, is_continuous: Any) -> Table:
    """The table after these values. A value that is not finite leaves its element as it was.

    Args:
        counted: For each value, whether it counts. None stands for all.
        is_continuous: For each element of the table, whether it has moments.
    """
    nearest, rest = table
    count, mean = nearest[0, ...], nearest[1, ...]
    values = xp.reshape(values, (-1, *mean.shape))  # The rows of a list share their moments.
    counted = None if counted is None else xp.reshape(counted, values.shape)

    def total(terms: Any) -> Any:
        return xp.sum(terms if counted is None else xp.where(counted, terms, 0.0), axis=0)

    added = xp.full_like(count, values.shape[0]) if counted is None else total(xp.ones_like(values))
    new_count = xp.clip(count + added, 1, None)
    # Deviations from a point near the mean keep their digits, so a constant gets no variance.
    origin = xp.where(count > 0, mean, total(values) / new_count)
    deviations = values - origin
    deviation = total(deviations)
    move = deviation / new_count
    squares = xp.clip(total(deviations * deviations) - deviation * move, 0, None)
    change = xp.stack([added, origin - mean + move, squares])
    change = xp.where(is_continuous & xp.isfinite(deviation), change, 0.0) + rest
    moved = nearest + change
    return moved, change - (moved - nearest)  # Kahan's summation
