"""Puts one observer among made-up others, so that `check_sensor` finds rows that leak."""

import itertools
from collections import Counter, defaultdict, deque
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.queries import Hits

_LAGS = (1, 0, 7)  # How many calls ago each row's values were true. The observer has row 1.


class Crowd:
    """Stands in for a `BatchSensor` or `Modifier`, and for the `Batch` that it gets.

    The other rows get the observer's earlier values, and begin their episodes at other times.
    """

    def __init__(self, sensor: Any) -> None:
        self._sensor, self._owner = sensor, sensor._owner
        self._past: defaultdict[Any, deque[Array]] = defaultdict(lambda: deque(maxlen=8))
        self._states: dict[str, Array] = {}
        self._calls: Counter[str] = Counter()
        self._steps = itertools.count()

    def write_batch(self, batch: Batch, out: Array) -> None:
        wide = self._open(batch, out)
        self._sensor.write_batch(self, wide)
        out[0] = wide[1]

    def transform(self, batch: Batch, values: Array, out: Array) -> None:
        wide = self._open(batch, out)
        self._sensor.transform(self, self._widened("values", values), wide)
        out[0] = wide[1]

    def __len__(self) -> int:
        return len(_LAGS)

    def __getattr__(self, name: str) -> Any:
        """What the real batch has. The results of its methods get the other rows."""
        found = getattr(self._batch, name)
        if not callable(found):
            return found

        def widened(*args: Any, **kwargs: Any) -> Any:
            result = found(*args, **kwargs)
            call = f"{name}{[arg for arg in args if isinstance(arg, str)]}"
            if isinstance(result, Hits):
                return Hits(*(self._widened(call, part) for part in result))
            return self._widened(call, result)

        return widened

    def state(self, name: str, shape: Any = ()) -> Array:
        own = self._batch.state(name, shape)
        return self._states.setdefault(name, np.zeros((len(self), *own.shape[1:])))

    def _open(self, batch: Batch, out: Array) -> Array:
        step, self._batch = next(self._steps), batch
        self.began = np.array([step % 5 == 0, batch.began[0], step % 11 == 0])
        for state in self._states.values():
            state[self.began] = 0
        self._calls.clear()
        return out.repeat(len(self), axis=0)

    def _widened(self, call: str, row: Array) -> Array:
        self._calls[call] += 1
        past = self._past[call, self._calls[call], row.shape]
        past.appendleft(row.copy())
        return np.concatenate([past[min(lag, len(past) - 1)] for lag in _LAGS])
