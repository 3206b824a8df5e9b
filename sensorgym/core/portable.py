"""Runs a portable modifier on any library that follows the array API standard.

A step here is a pure function from a state to the next. It gets all rows, changes no array in
place, and reads no value back, so a library can trace it or keep it on a device.
"""

from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import is_ours
from sensorgym.core.batch import Axes, Batch
from sensorgym.core.draws import draw
from sensorgym.core.entity_mask import EntityMask
from sensorgym.core.portable_moments import Table, has_moments, table_of, with_new_rows
from sensorgym.core.spec import compact
from sensorgym.core.stage import Stage

MOMENTS = "batch.moments()"  # the name of their table among the states


class Cell:
    """Stands in for ``out`` or a state. It keeps what is assigned with ``cell[...] = array``.

    Args:
        copies: Whether to keep a copy, for code that may change arrays in place, as ``+=`` does.
    """

    def __init__(self, xp: Any, array: Any, copies: bool) -> None:
        self._xp, self._copies, self.is_assigned = xp, copies, False
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, array.ndim
        self.array = xp.astype(array, self.dtype, copy=copies)

    def __getitem__(self, index: Any) -> Any:
        return self.array[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        if index is not ... and not (isinstance(index, slice) and index == slice(None)):
            raise TypeError("a portable modifier assigns whole arrays, as in out[...] = result")
        xp, self.is_assigned = self._xp, True
        if isinstance(value, np.ndarray) and not isinstance(self.array, np.ndarray):
            raise TypeError("it made a NumPy array. Call the functions of batch.xp instead of np's")
        value = broadcast_rows(xp, xp.asarray(value), self.array, self.shape[1:])
        self.array = xp.astype(value, self.dtype, copy=self._copies)


class PortableBatch(Batch):
    """The batch of one stage, for the arrays of another library.

    Args:
        stage: A modifier or a `ConcatSensor` in a suite.
        xp: The library's namespace.
        floats: The dtype to compute in, which by default is float64.
    """

    def __init__(self, stage: Stage, xp: Any, floats: Any = None) -> None:
        vars(self).update(vars(stage.batch))
        self.xp, self._stage, self._uses_kernels = xp, stage, False
        self._float = xp.float64 if floats is None else floats
        self._dtype = getattr(xp, stage.spec.dtype.name)
        self._is_users = not is_ours(type(stage.implementation))
        self._rounds = self._is_checked and stage.spec.dtype.kind != "f"
        prepared = vars(stage.prepared).items()
        self.prepared = SimpleNamespace(**{name: self._converted(it) for name, it in prepared})
        spec = stage.inner[0].spec
        self._members = spec.entities and [self._converted(it) for it in _members(spec.entities)]
        # Bounds that a modifier only inherited stop nothing: they may be those of the env's space.
        stops = self._bounds and self._is_checked and not self._bounds.is_inherited
        self._limits = limits_of(stage, self._constant) if stops else []
        if stage.moments:  # They start as they are in the suite now.
            self._first_table = self.current_table()
            self._is_continuous = self._converted(has_moments(stage.moments, spec))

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
        xp = self.xp
        self._before, self._after = state, dict(state)
        self._cells: dict[Any, Cell] = {}
        self._readings, self._began, self._advancing = readings, began, advancing
        zeros = self._zeros(self.spec.shape, self._float if self._rounds else self._dtype)
        out = Cell(xp, zeros, self._is_users)
        self._stage.implementation.write_batch(self, out)  # type: ignore[arg-type]
        if not out.is_assigned:
            raise self.error("it never assigned its result, as in out[...] = result")
        for name, cell in self._cells.items():
            self._after[name] = cell.array
            if advancing is not None:
                kept = state[name] if name in state else xp.zeros_like(cell.array)
                self._after[name] = xp.where(self.per_row(advancing, kept), cell.array, kept)
        return self._after, self._fitted(xp.round(out.array) if self._rounds else out.array)

    def current_table(self) -> Table:
        """The moments that the suite has now."""
        table = table_of(self._stage.moments, self._included[0].spec)  # type: ignore[arg-type]
        nearest = table.astype(np.float32) if self._float == self.xp.float32 else table
        return self._converted(nearest.astype(float)), self._converted(table - nearest)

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
        name = name if isinstance(name, str) else repr(name)  # JAX sorts the keys of a dict.
        if name not in self._cells:
            xp, dtype = self.xp, self._float if dtype is None else dtype
            shape = self._checked_shape(shape)
            kept = self._before[name] if name in self._before else self._zeros(shape, dtype)
            self._cells[name] = Cell(xp, self._cleared(kept), self._is_users)
        return self._cells[name]

    def moments(self) -> Any:
        xp = self.xp
        if not self._stage.moments:
            return super().moments()  # It says what is missing.
        table = self._table()
        if self._moments_are_due and not self._stage.moments.frozen:
            self._moments_are_due = False
            values = xp.astype(self._readings[0], self._float, copy=False)
            table = with_new_rows(xp, table, values, self._counted(), self._is_continuous)
            self._after[MOMENTS] = table
        count, mean, squares = (table[0][i, ...] for i in range(3))
        return mean, xp.where(count > 0, squares / xp.clip(count, 1, None), xp.ones_like(count))

    def _table(self) -> Table:
        table: Table = self._after.get(MOMENTS, self._first_table)
        return table

    def _cleared(self, state: Any) -> Any:
        """A copy of a state, with zeros in the rows that begin an episode."""
        zero = self.xp.zeros((), dtype=state.dtype)
        return self.xp.where(self.per_row(self._began, state), zero, state)

    def _counted(self) -> Any:
        """Which values join the moments, or None if all do."""
        if self._advancing is None:
            return self.present if self._members else None
        return self.present & self.per_row(self._advancing, self._readings[0])

    def _fitted(self, result: Any) -> Any:
        """The result in the spec's dtype, and within the bounds at which it saturates."""
        return self.xp.astype(clipped(self.xp, result, self._limits), self._dtype, copy=False)

    def _zeros(self, shape: Sequence[int], dtype: Any) -> Any:
        """Zeros of this shape for each row."""
        row = self.xp.zeros((1, *shape), dtype=dtype)
        return broadcast_rows(self.xp, row, self.per_row(self._began, row), shape)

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
        return self._constant(value) if isinstance(value, np.ndarray) else value

    def _constant(self, array: Array) -> Any:
        dtype = self._float if array.dtype == np.float64 else None
        return self.xp.asarray(array.copy(), dtype=dtype)


def limits_of(stage: Stage, constant: Callable[[Array], Any]) -> list[Any]:
    """The lower and upper bounds at which a stage's values stop, or None where they do not."""
    if not any(stage.batch.saturates):
        return []
    ends = zip((stage.spec.low, stage.spec.high), stage.batch.saturates, strict=True)
    return [constant(compact(end)) if stops else None for end, stops in ends]


def clipped(xp: Any, values: Any, limits: Sequence[Any]) -> Any:
    """The values within what `limits_of` gave."""
    ends = [None if end is None else xp.astype(end, values.dtype, copy=False) for end in limits]
    return xp.clip(values, *ends) if ends else values


def not_portable(stage: Stage, library: str, error: Exception) -> str:
    """Words for a modifier that raised this error on the arrays of a library."""
    return (
        f"{stage.sensor._owner} must be portable, found that it fails on {library}'s arrays with "
        f"{type(error).__name__}: {error}. Use only the functions of batch.xp, or in .map() those "
        "of array_api_compat.array_namespace(rows), and do not branch on values."
    )


def broadcast_rows(xp: Any, array: Any, like: Any, shape: Sequence[int]) -> Any:
    """An array of this shape for each row of ``like``."""
    if array.shape == (like.shape[0], *shape):
        return array
    if like.shape[0] is not None:
        return xp.broadcast_to(array, (like.shape[0], *shape))
    # A graph learns the number of rows only when it runs.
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
