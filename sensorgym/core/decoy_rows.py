"""Puts one observer among made-up others, so that `check_sensor` finds rows that leak."""

import itertools
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.core.queries import Hits

_LAGS = (1, 0, 7)  # How many calls ago each row's values were true. The observer has row 1.
_BY_ROW = ("read", "readings", "uniform", "normal", "rays", "nearest")  # methods of a Batch


class WithDecoyRows:
    """Stands in for a sensor in its stage, and for the `Batch` that the sensor gets.

    The decoy rows get the observer's earlier values, and begin their episodes at other times.
    """

    def __init__(self, sensor: BatchSensor) -> None:
        self._sensor = sensor
        self._past: defaultdict[Any, deque[Array]] = defaultdict(lambda: deque(maxlen=8))
        self._states: dict[str, Array] = {}
        self._calls: Counter[str] = Counter()
        self._steps = itertools.count()

    def write_batch(self, batch: Batch, out: Array) -> None:
        step, self._batch = next(self._steps), batch
        self.began = np.array([step % 5 == 0, batch.began[0], step % 11 == 0])
        for state in self._states.values():
            state[self.began] = 0
        self._calls.clear()
        batch._moments_are_due = True
        wide = out.repeat(len(self), axis=0)
        self._sensor.write_batch(self, wide)  # type: ignore[arg-type]
        out[0] = wide[1]

    def __len__(self) -> int:
        return len(_LAGS)

    def __getattr__(self, name: str) -> Any:
        """What the real batch has, with the decoy rows added."""
        found = getattr(self._batch, name)
        if name == "present":
            return self._widened(name, found)
        if name not in _BY_ROW:
            return found

        def widened(*args: Any, **kwargs: Any) -> Any:
            result = found(*args, **kwargs)
            call = f"{name}{[arg for arg in args if isinstance(arg, str)]}"
            if isinstance(result, Hits):
                return Hits(*(self._widened(call, part) for part in result))
            return self._widened(call, result)

        return widened

    def state(self, name: str, shape: Any = (), *, dtype: Any = None) -> Array:
        own = self._batch.state(name, shape, dtype=dtype)
        return self._states.setdefault(name, np.zeros((len(self), *own.shape[1:]), own.dtype))

    def run(self, kernel: Callable[..., None], *args: Any) -> None:
        kernel(0, len(self), *args)

    def _widened(self, call: str, row: Array) -> Array:
        self._calls[call] += 1
        past = self._past[call, self._calls[call], row.shape]
        past.appendleft(row.copy())
        return np.concatenate([past[min(lag, len(past) - 1)] for lag in _LAGS])
