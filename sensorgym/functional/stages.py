"""The stages of a suite, as pure functions on the arrays of one `Library`."""

import copy
import functools
import math
import sys
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import owner_of
from sensorgym.core.batch import Axes
from sensorgym.core.modifier import method_of
from sensorgym.core.portable import MOMENTS, PortableBatch, clipped, limits_of, not_portable
from sensorgym.core.portable_moments import Table, grouped
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.stage import Stage
from sensorgym.functional import draws
from sensorgym.functional.checks import Checks, Found
from sensorgym.functional.library import Library
from sensorgym.functional.sources import follow, root_of
from sensorgym.sensors._portable import portable_form
from sensorgym.sensors._portable.form import Misfit
from sensorgym.sources.paths import PathError


class Rows(NamedTuple):
    """For each row: whether it begins an episode, whether it is not on hold, and its random key."""

    began: Any
    advancing: Any  # None if no row is on hold
    keys: Any


class Measuring:
    """A sensor that reads arrays."""

    def __init__(self, stage: Stage, library: Library) -> None:
        self._stage, self._library, xp, spec = stage, library, library.xp, stage.spec
        self._form = form = portable_form(stage.implementation, stage.batch, xp, library.constant)
        try:
            self._roots = [root_of(path) for path in form.paths]
        except PathError as error:
            raise stage.batch.error(error) from None
        self._dtype, self._is_float = getattr(xp, spec.dtype.name), spec.dtype.kind == "f"
        self._limits = [] if form.is_bounded else limits_of(stage, library.constant)
        widest = ObservationSpec(1, spec.dtype)
        is_widest = (spec.low == widest.low).all() and (spec.high == widest.high).all()
        self._fills_dtype = bool(is_widest) and not self._is_float
        self._lacking = Misfit("each row's info must have what it reads", found="found none in row")
        misfits = [*form.misfits, self._lacking] if "info" in self._roots else form.misfits
        self.checks = Checks(stage, library, _floats(xp, stage), misfits, not form.is_bounded)

    def gather(self, roots: Callable[[str], Any], keys: Any) -> tuple[list[Any], list[Any]]:
        """An array for each path, and the info's masks. A root that is ``...`` reads as zeros."""
        xp, arrays, masks = self._library.xp, [], []
        for path, name in zip(self._form.paths, self._roots, strict=True):
            try:
                if (root := roots(name)) is ...:
                    arrays.append(self._library.zeros(keys, path.shape, xp.uint8))
                    continue
                array, own = follow(self._library, path, root, keys.shape[0], name == "info")
            except PathError as error:
                problem = f"{owner_of(self._stage.sensor)} cannot read {path.source.source!r}"
                raise PathError(f"{problem}: {error}") from error.__cause__
            arrays.append(array)
            masks += own
        return arrays, masks

    def step(self, gathered: tuple[list[Any], list[Any]], rows: Rows, found: Found) -> Any:
        """The readings, in an array of their own. What the checks find is added to ``found``."""
        xp, (arrays, masks) = self._library.xp, gathered
        note = functools.partial(self.checks.note, found, rows.advancing)
        for mask in masks:
            note(self._lacking, ~xp.astype(mask, xp.bool), xp.arange(mask.shape[0]))
        values = self._form.measure(arrays, rows.began, note)
        if not (self._fills_dtype and values.dtype == self._dtype):
            self.checks.widen(found, rows.advancing, values)
            if self._limits and self._is_float:
                values = xp.astype(values, self._dtype, copy=False)
            elif self._limits and not self._form.is_float(values):
                values = xp.astype(values, xp.int64)  # It holds the value and the bounds.
            values = clipped(xp, values, self._limits)
        return xp.astype(values, self._dtype, copy=True)  # An env may use its buffer again.


class Modifying(PortableBatch):
    """A modifier or a `ConcatSensor`."""

    _keys: Any
    _calls: int
    _found: Found

    def __init__(self, stage: Stage, library: Library, has_fixed_moments: bool) -> None:
        self._has_fixed_moments = has_fixed_moments
        self._library, floats = library, _floats(library.xp, stage)
        super().__init__(stage, library.xp, floats)
        self._element_constants: dict[tuple[int, int], Any] = {}
        self._codes = vars(stage.sensor)["n"] if method_of(stage.sensor) == "one_hot" else 0
        self._misfit = Misfit(f"expected whole numbers from 0 to {self._codes - 1}")
        may_overflow = method_of(stage.sensor) == "scale"
        misfits = [self._misfit] if self._codes else []
        self.checks = Checks(stage, library, floats, misfits, self._is_checked or may_overflow)

    def first_state(self, keys: Any) -> dict[str, Any]:
        """Zeros for each state. A step on two made-up rows finds them, and tries the modifier."""
        xp, inner = self.xp, [it.spec for it in self._stage.inner]

        def made_up_step() -> dict[str, Any]:
            readings = [xp.zeros((2, *it.shape), dtype=getattr(xp, it.dtype.name)) for it in inner]
            rows = Rows(xp.ones(2, dtype=xp.bool), None, xp.zeros((2, 2), dtype=xp.int32))
            return self.advance({}, readings, rows, self.checks.nothing())[0]

        state = (
            sys.modules["jax"].eval_shape(made_up_step) if self._library.is_jax else made_up_step()
        )
        state.pop(MOMENTS, None)
        return {
            name: self._library.zeros(keys, it.shape[1:], it.dtype) for name, it in state.items()
        }

    def advance(
        self, state: dict[str, Any], readings: Sequence[Any], rows: Rows, found: Found
    ) -> tuple[dict[str, Any], Any]:
        """The next state and the readings. What the checks find is added to ``found``."""
        own = copy.copy(self)  # So no traced array outlives its step.
        own._keys, own._calls, own._found = rows.keys, 0, found
        if self._library.is_jax:
            own.prepared = SimpleNamespace(
                **{
                    name: self.xp.asarray(it) if isinstance(it, np.ndarray) else it
                    for name, it in vars(self.prepared).items()
                }
            )
        if self._codes:
            codes = self.xp.astype(readings[0], self.xp.float32)
            is_wrong = self.xp.clip(self.xp.round(codes), 0, self._codes - 1) != codes
            self.checks.note(found, rows.advancing, self._misfit, is_wrong, codes)
        try:
            return own.step(state, readings, rows.began, rows.advancing)
        except Exception as error:
            if str(error).startswith(self._owner):  # It already says what is wrong.
                raise
            raise ValueError(not_portable(self._stage, self._library.name, error)) from error

    def table_to_lend(self) -> Table:
        """The suite's moments, for a state. It raises if they are frozen and have seen nothing."""
        self._require_moments()
        return tuple(map(self.xp.asarray, self.current_table()))

    def table_to_keep(self, table: Table) -> Array:
        """The moments of a state, as `Moments` has them. It waits for the device."""
        nearest, rest = (self._library.read(part).astype(np.float64) for part in table)
        return grouped(nearest + rest, self._stage.moments, self._included[0].spec)  # type: ignore[arg-type]

    def check_table(self, table: Table) -> None:
        """Raise if the moments have overflowed. It waits for the device."""
        if not np.isfinite(self.table_to_keep(table)).all():
            raise self.error(
                "the squares of its readings must fit float32, found an overflow. Scale or clip "
                "the readings first."
            )

    def _table(self) -> Table:
        table = self._first_table if self._has_fixed_moments else super()._table()
        return self.xp.asarray(table[0]), table[1]

    def _cleared(self, state: Any) -> Any:
        xp = self.xp
        if not (self._library.is_torchs_cpu and state.dtype == xp.float32):
            return super()._cleared(state)
        # There `where` takes six times as long. As whole numbers, NaN and infinity are cleared too.
        kept = self.per_row(xp.astype(~self._began, xp.int32), state)
        return (state.view(xp.int32) * kept).view(xp.float32)

    def _fitted(self, result: Any) -> Any:
        self.checks.widen(self._found, self._advancing, result)
        return super()._fitted(result)

    def _draw(self, shape: Axes, is_normal: bool) -> Any:
        xp, shape = self.xp, self._checked_shape(shape)
        call = self._calls, math.prod(shape)
        self._calls += 1
        if call not in self._element_constants:
            constants = draws.element_constants(int(self._stream), *call)
            self._element_constants[call] = self._library.constant(constants)
        draw = draws.normal if is_normal else draws.uniform
        drawn = draw(self._library, self._keys, self._element_constants[call])
        return xp.astype(xp.reshape(drawn, (len(self), *shape)), self._float, copy=False)

    def _constant(self, array: Array) -> Any:
        if array.dtype == np.float64 and self._float == self.xp.float32:
            with np.errstate(over="ignore"):
                array = array.astype(np.float32)
        return self._library.constant(array)


def _floats(xp: Any, stage: Stage) -> Any:
    """The dtype to compute in: float32, unless a reading has numbers that it would round."""
    specs = [it.spec for it in (stage, *stage.inner)]
    return xp.float32 if all(np.can_cast(it.dtype, np.float32) for it in specs) else xp.float64
