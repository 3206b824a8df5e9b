"""Runs a portable modifier on any library that follows the array API standard.

A step here is a pure function from a state to the next. It gets all rows, changes no array in
place, and reads no value back, so a library can trace it or keep it on a device.
"""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from sensorgym.core.batch import Axes, Batch
from sensorgym.core.draws import draw
from sensorgym.core.entity_mask import EntityMask
from sensorgym.core.spec import ENTITIES, continuous_flags, per_element
from sensorgym.core.stage import Stage

_MOMENTS = ("count",), ("mean",), ("squares",)  # their names among the states


class Cell:
    """Stands in for ``out`` or a state. It keeps what is assigned with ``cell[...] = array``."""

    def __init__(self, xp: Any, array: Any) -> None:
        self._xp, self.array, self.is_assigned = xp, array, False
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, array.ndim

    def __getitem__(self, index: Any) -> Any:
        return self.array[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        if index is not ... and not (isinstance(index, slice) and index == slice(None)):
            raise TypeError("a portable modifier assigns whole arrays, as in out[...] = result")
        xp, self.is_assigned = self._xp, True
        if isinstance(value, np.ndarray) and not isinstance(self.array, np.ndarray):
            raise TypeError("it made a NumPy array. Call the functions of batch.xp instead of np's")
        self.array = broadcast_rows(
            xp, xp.astype(xp.asarray(value), self.dtype), self.array, self.shape[1:]
        )


class PortableBatch(Batch):
    """The batch of one stage, for the arrays of another library.

    Args:
        stage: A modifier or a `ConcatSensor` in a suite.
        xp: The library's namespace.
    """

    def __init__(self, stage: Stage, xp: Any) -> None:
        vars(self).update(vars(stage.batch))
        self.xp, self._stage, self._float = xp, stage, xp.float64
        self._uses_kernels = False
        prepared = vars(stage.prepared).items()
        self.prepared = SimpleNamespace(**{name: self._converted(it) for name, it in prepared})
        spec = stage.inner[0].spec
        self._members = spec.entities and [self._converted(it) for it in _members(spec.entities)]
        self._is_continuous = self._converted(
            per_element(spec, continuous_flags(spec)).reshape(spec.shape)
        )
        if moments := stage.moments:  # They start as they are in the suite now.
            table = np.pad(moments.table, ((0, 0), (0, 1)))[:, moments.groups]  # −1 gets zeros.
            is_list = spec.dimension_properties == ENTITIES
            self._loaded_moments = [self._converted(it[0] if is_list else it) for it in table]

    def step(
        self, state: Mapping[Any, Any], readings: Sequence[Any], began: Any, advancing: Any = None
    ) -> tuple[dict[Any, Any], Any]:
        """The next state, and the stage's readings.

        Args:
            state: What the last step returned, and at first an empty dict.
            readings: Those of each sensor that the stage includes.
            began: For each row, whether its episode begins.
            advancing: For each row, False if it is on hold. Such a row keeps its state and is left
                out of the moments. Its reading means nothing. By default no row is on hold.
        """
        xp, stage = self.xp, self._stage
        self._before, self._after, self._cells = state, dict(state), dict[Any, Cell]()
        self._readings, self._began, self._advancing = readings, began, advancing
        dtype = self._converted(np.zeros(1, stage.spec.dtype)).dtype
        rounds = self._is_checked and stage.spec.dtype.kind != "f"
        out = Cell(xp, self._zeros(stage.spec.shape, self._float if rounds else dtype))
        stage.implementation.write_batch(self, out)  # type: ignore[arg-type]
        if not out.is_assigned:
            raise self.error("it never assigned its result, as in out[...] = result")
        for name, cell in self._cells.items():
            self._after[name] = cell.array
            if advancing is not None:
                kept = state.get(name, xp.zeros_like(cell.array))
                self._after[name] = xp.where(self.per_row(advancing, kept), cell.array, kept)
        result = xp.round(out.array) if rounds else out.array
        # Bounds that a modifier only inherited stop nothing: they may be those of the env's space.
        if self._bounds and self._is_checked and not self._bounds.is_inherited:
            low, high = (
                xp.astype(self._converted(bound), result.dtype) if saturates else None
                for bound, saturates in zip(
                    (stage.spec.low, stage.spec.high), self.saturates, strict=True
                )
            )
            result = xp.clip(result, low, high)
        return self._after, xp.astype(result, dtype)

    def __len__(self) -> int:
        return int(self._began.shape[0])

    @property
    def began(self) -> Any:
        return self._began

    @property
    def present(self) -> Any:
        xp, values = self.xp, self._readings[0]
        if not self._members:
            return xp.ones_like(values, dtype=xp.bool)
        members, entity, in_none = self._members
        flat = xp.reshape(values, (-1, entity.shape[0]))
        by_entity = xp.take(flat, xp.reshape(members, (-1,)), axis=1)
        is_there = xp.any(xp.reshape(by_entity, (-1, *members.shape)) != 0, axis=2)
        return xp.reshape(xp.take(is_there, entity, axis=1) | in_none, (-1, *values.shape[1:]))

    def readings(self, index: int = 0) -> Any:
        return self._readings[index]

    def state(self, name: Any, shape: Axes = (), *, dtype: Any = None) -> Any:
        if name not in self._cells:
            xp, dtype = self.xp, self._float if dtype is None else dtype
            shape = self._checked_shape(shape)
            kept = self._before[name] if name in self._before else self._zeros(shape, dtype)
            zero = xp.zeros((), dtype=dtype)
            self._cells[name] = Cell(xp, xp.where(self.per_row(self._began, kept), zero, kept))
        return self._cells[name]

    def moments(self) -> Any:
        xp = self.xp
        if not self._stage.moments:
            return super().moments()  # It says what is missing.
        if self._moments_are_due and not self._stage.moments.frozen:
            self._moments_are_due = False
            self._after.update(zip(_MOMENTS, self._with_new_rows(), strict=True))
        count, mean, squares = self._table()
        variance = xp.where(count > 0, squares / xp.clip(count, 1, None), xp.ones_like(count))
        return mean, variance

    def _zeros(self, shape: Sequence[int], dtype: Any) -> Any:
        """Zeros of this shape for each row."""
        row = self.xp.zeros((1, *shape), dtype=dtype)
        return broadcast_rows(self.xp, row, self.per_row(self._began, row), shape)

    def _table(self) -> list[Any]:
        """The count, mean and squares. They are part of the state only once they have learnt."""
        return list(map(self._after.get, _MOMENTS, self._loaded_moments))

    def _with_new_rows(self) -> tuple[Any, Any, Any]:
        """The moments with this step's values, by Chan's formula for merging two samples."""
        xp, (count, mean, squares) = self.xp, self._table()
        values = xp.astype(self._readings[0], self._float)
        counts = self.present & self._is_continuous
        if self._advancing is not None:
            counts = counts & self.per_row(self._advancing, values)
        # All rows of an entity list share their moments.
        axes = (0, 1) if self._included[0].spec.dimension_properties == ENTITIES else (0,)

        def total(terms: Any) -> Any:
            return xp.sum(xp.where(counts, terms, xp.zeros_like(terms)), axis=axes)

        new_count = total(xp.ones_like(values))
        new_mean = total(values) / xp.clip(new_count, 1, None)
        gap, share = new_mean - mean, new_count / xp.clip(count + new_count, 1, None)
        squares = squares + total((values - new_mean) ** 2) + gap**2 * count * share
        return count + new_count, mean + gap * share, squares

    def _draw(self, shape: Axes, is_normal: bool) -> Any:
        """The numbers that NumPy's rows get. They are drawn on the CPU."""
        drawn = np.empty((len(self), *self._checked_shape(shape)))
        progress = self.state(("random numbers",), dtype=self.xp.int64)
        counts = np.from_dlpack(progress[...]).astype(np.uint64)
        draw(self._episode_keys, self._stream, counts, is_normal, drawn.reshape(len(self), -1))
        progress[...] = self._converted(counts.view(np.int64))
        return self._converted(drawn)

    def _not_portable(self, *args: Any, **options: Any) -> NoReturn:
        raise self.error("it reads the env or the world, so it runs on NumPy alone")

    read = source = rays = nearest = _not_portable

    def _converted(self, value: Any) -> Any:
        return self.xp.asarray(value.copy()) if isinstance(value, np.ndarray) else value


def broadcast_rows(xp: Any, array: Any, like: Any, shape: Sequence[int]) -> Any:
    """An array of this shape for each row of ``like``."""
    if like.shape[0] is not None:
        return xp.broadcast_to(array, (like.shape[0], *shape))
    if array.shape == (None, *shape):  # A graph learns the number of rows only when it runs.
        return array
    return xp.reshape(xp.broadcast_arrays(array, like)[0], (-1, *shape))


def _members(mask: EntityMask) -> tuple[Any, Any, Any]:
    """What finds the entities that are present, by ``take`` and ``any`` alone.

    Returns:
        The elements of each entity, repeated to one length; each element's row in that table; and
        whether it belongs to no entity.
    """
    numbers, entity = np.unique(mask.entity, return_inverse=True)
    members = [np.flatnonzero(mask.entity == number) if number >= 0 else [0] for number in numbers]
    width = max(map(len, members))
    return np.array([np.resize(own, width) for own in members]), entity, mask.entity < 0
