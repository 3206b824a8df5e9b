"""`DeviceSuite`: steps the suite of a vector env on that env's own tensors."""

import contextlib
import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array, per_row
from sensorgym._base.devices import is_on_cpu, is_tensor, leaves
from sensorgym.core.portable import MOMENTS
from sensorgym.core.random import RowRandom
from sensorgym.core.suite import Suite
from sensorgym.functional.library import Library
from sensorgym.functional.suite import PortableSuite, State
from sensorgym.sources.paths import PathError, as_index, child
from sensorgym.sources.step_inputs import ADVANCE, HOLD, RESET

CHECK_EVERY = 100  # updates


class DeviceSuite:
    """Keeps the state of a `PortableSuite` from step to step, and lends it the suite's statistics.

    Args:
        like: A tensor on the device to use.

    Attributes:
        due: The rows that the next step of a NEXT_STEP env resets.
    """

    def __init__(self, suite: Suite, like: Any) -> None:
        self._suite, rows = suite, suite.inputs.rows
        suite.inputs.names_rows = False
        self._bind(like)
        xp = self._portable.library.xp
        self._state = self._portable.first_state(xp.zeros((rows, 2), dtype=xp.int32))
        self._no_row = self.due = xp.zeros(rows, dtype=xp.bool)
        self._random, self._updates = RowRandom(["sensors"] * rows), 0
        self._readings: list[Any] = []
        self._has_learnt: set[int] = set()  # the stages whose moments have left the suite's behind

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_portable": None, "_step": None}

    def flags(self, *given: Any) -> Any:
        """For each row, whether any of these arrays marks it."""
        library, marked = self._bound().library, self._no_row
        for array in map(library.array, given):
            array = library.xp.reshape(array, marked.shape)
            marked = marked | library.xp.astype(array, library.xp.bool, copy=False)
        return marked

    def restart(self, rows: Array, seeds: Sequence[int | None] | None) -> None:
        """Give the rows that ``reset`` was called for their random keys."""
        library = self._bound().library
        self._random.restart(np.flatnonzero(rows), seeds)
        keys = library.constant(self._random.state.view(np.int32).reshape(-1, 2))
        chosen = library.constant(rows)
        self._state["keys"] = library.xp.where(chosen[:, None], keys, self._state["keys"])
        self.due = self.due & ~chosen

    def update_by_mode(self, mode: Array) -> None:
        """Advance, reset or hold each row, as its mode says."""
        advancing = self.flags(mode != HOLD) if (mode == HOLD).any() else None
        self.update(self.flags(mode == RESET), advancing, has_action=ADVANCE in mode)

    def update(self, began: Any, advancing: Any = None, has_action: bool = True) -> None:
        """Read the env. Only the checks wait for the device, once in a while."""
        portable, inputs = self._bound(), self._suite.inputs
        inputs.frame = None

        def root(name: str) -> Any:
            if name in ("action", "reward") and not has_action:
                return ...
            return inputs.render() if name == "render" else getattr(inputs.batched_step, name)

        gathered = portable.gather(root, self._state)
        self._lend_statistics()
        settings = inputs.corruption, self._suite.statistics.frozen
        last = None if advancing is None else self._readings
        self._state, self._readings = self._step(
            settings, self._state, gathered, began, advancing, last
        )
        self._updates += 1
        if self._updates >= CHECK_EVERY:
            self.check()

    def read(self) -> Any:
        """The current observation of all rows, in fresh arrays."""
        return self._bound().observation(self._readings, are_kept=True)

    def check(self) -> None:
        """Raise or warn of what has been found since the last check. It waits for the device."""
        portable, updates, self._updates = self._bound(), self._updates, 0
        found, self._state = self._state, self._state | {"checks": portable.nothing_found()}
        try:
            portable.report(found)
        except ValueError as error:
            if updates > 1:
                error.add_note(
                    f"It was in one of the last {updates} readings, which were checked together. "
                    "With as_numpy=True, an error comes at once and names its row."
                )
            raise

    def _bind(self, like: Any) -> None:
        self._portable = PortableSuite(self._suite, Library(like))
        self._step = functools.partial(_step, self._portable)
        if self._portable.library.is_jax:
            self._step = sys.modules["jax"].jit(self._step, static_argnums=0)

    def _bound(self) -> PortableSuite:
        """The portable suite, which a copy of this object has to make anew."""
        if self._portable is None:
            self._bind(self._no_row)
        return self._portable

    def _lend_statistics(self) -> None:
        """Put the moments on the device, unless nobody has looked at them since they were."""
        for i, own in self._portable.normalizing.items():
            moments = self._suite.stages[i].moments
            assert moments is not None
            if moments.fetch is None:
                self._state["stages"][i][MOMENTS] = own.table_to_lend()
                moments.fetch = functools.partial(self._fetch, i)
                self._has_learnt.discard(i)
            if not moments.frozen and self._portable.library.has_values:
                self._has_learnt.add(i)

    def _fetch(self, i: int) -> Array | None:
        if i not in self._has_learnt:
            return None
        return self._portable.normalizing[i].table_to_keep(self._state["stages"][i][MOMENTS])


def device_suite(suite: Suite, obs: Any, info: Any, as_numpy: bool | None) -> DeviceSuite | None:
    """What steps a suite on the tensors that an env gave, unless they are to become NumPy's."""
    like = _first_tensor(suite, obs, info)
    if as_numpy or like is None or (as_numpy is None and is_on_cpu(like)):
        return None
    try:
        return DeviceSuite(suite, like)
    except ValueError as error:
        error.add_note(
            f"The env's tensors are on {like.device}. For any sensor to read a copy of them in "
            "NumPy, pass as_numpy=True."
        )
        raise


def _first_tensor(suite: Suite, obs: Any, info: Any) -> Any:
    """The tensor that tells an env's library and device, or None if it has none.

    It is in the observation, or for an env that gives none, among what the sensors read.
    """
    values, roots = list(leaves(obs)), {"info": info, "env": suite.inputs.unwrapped}
    for path in (path for stage in suite.stages for path in stage.paths if obs is None):
        root, *parts = path.split(".")
        value = roots.get(root)
        with contextlib.suppress(PathError):  # The sensor will say what is wrong.
            while parts and not is_tensor(value):
                value = child(value, parts[0], as_index(parts.pop(0)))
        values += leaves(value)
    return next(filter(is_tensor, values), None)


def _step(
    portable: PortableSuite,
    settings: Any,
    state: State,
    gathered: list[Any],
    began: Any,
    advancing: Any,
    last: list[Any] | None,
) -> tuple[State, list[Any]]:
    """A step, in which rows on hold keep their last readings. JAX traces it for each setting."""
    state, readings = portable.step(state, gathered, began, advancing)
    xp = portable.library.xp
    for i, kept in enumerate(last or ()):
        readings[i] = xp.where(per_row(xp, advancing, kept.ndim), readings[i], kept)
    return state, readings
