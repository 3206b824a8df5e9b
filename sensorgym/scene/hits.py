"""What queries find. Sensors turn it into their readings."""

from collections.abc import Collection
from typing import NamedTuple, Self

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene.tags import MISSED

NO_SHAPE = -1
"""The number of the shape where a query hit nothing."""


class TooManyCopiesError(ValueError):
    """A query spans a world that wraps around too many times."""


class QueryResults(NamedTuple):
    """The arrays that a query fills, with a hit for each row and each ray, cell or list place.

    They may have more rows than the batch. A query then fills the first ones.

    Attributes:
        distance: How far the hit is. Each query says in what unit.
        shape: The number of the shape that was hit, or NO_SHAPE.
        slot: The slot of that shape's tag, or MISSED.
    """

    distance: Array
    shape: Array
    slot: Array

    @classmethod
    def empty(cls, *axes: int, fields: Collection[str] = ("distance", "shape", "slot")) -> Self:
        """Arrays in which nothing was hit. Only ``fields`` get rows; the others are not filled.

        Rays may leave out the shape and the slot, which saves a large batch a tenth of its time.
        """
        blanks = (np.float32(1), np.int32(NO_SHAPE), np.int32(MISSED))
        return cls(
            *(
                np.full(axes if field in fields else (0, *axes[1:]), blank)
                for field, blank in zip(cls._fields, blanks, strict=True)
            )
        )


def check_room(rows: int, shape: tuple[int, ...], *arrays: Array, optional: int = 0) -> None:
    """Raise unless each array has room for a query's results, since kernels check no index.

    Args:
        rows: How many rows the batch has.
        shape: The shape of one row.
        optional: How many of the last arrays are left unfilled if they have no rows.
    """
    exact = (rows, *shape)
    for i, array in enumerate(arrays):
        if (found := array.shape) == exact:
            continue
        if (found[0] or i < len(arrays) - optional) and (found[0] < rows or found[1:] != shape):
            raise ValueError(
                f"the query needs arrays of shape {exact}, or with more rows, found "
                f"{found}. In prepare_batch, make them with len(batch) rows."
            )


def check_pictures(rows: int, height: int, width: int, hits: QueryResults, colors: Array) -> None:
    """`check_room` for a view in first person, whose arrays are all optional."""
    check_room(rows, (height * width,), *hits, optional=3)
    check_room(rows, (height, width, 3), colors, optional=1)
