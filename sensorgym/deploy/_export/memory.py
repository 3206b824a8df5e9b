"""`Memory`: lays all that the graph remembers into one vector of float32 for each row."""

import math
from collections.abc import Mapping
from typing import Any

import ndonnx

xp: Any = ndonnx
_WIDE = (xp.float64, xp.int32, xp.uint32, xp.int64, xp.uint64)


class Memory:
    """The place of each state. What float32 would round takes two numbers, whose sum it is.

    Args:
        states: An array of the right dtype and shape for each state, in order.
    """

    def __init__(self, states: Mapping[Any, Any]) -> None:
        self._forms = {key: (it.shape[1:], it.dtype) for key, it in states.items()}
        self.size = sum(math.prod(s) * (1 + (dtype in _WIDE)) for s, dtype in self._forms.values())

    def unpack(self, vector: Any) -> dict[Any, Any]:
        """The states in a vector."""
        states, start = {}, 0
        for key, (shape, dtype) in self._forms.items():
            size, parts = math.prod(shape), []
            for _ in range(1 + (dtype in _WIDE)):
                parts.append(vector[:, start : start + size])
                start += size
            if dtype in _WIDE:
                parts = [xp.astype(parts[0], xp.float64) + xp.astype(parts[1], xp.float64)]
            states[key] = xp.reshape(xp.astype(parts[0], dtype), (-1, *shape))
        return states

    def pack(self, states: Mapping[Any, Any]) -> Any:
        """The vector of these states."""
        parts = []
        for key, (shape, dtype) in self._forms.items():
            flat = xp.reshape(states[key], (-1, math.prod(shape)))
            parts.append(coarse := xp.astype(flat, xp.float32))
            if dtype in _WIDE:
                rest = xp.astype(flat, xp.float64) - xp.astype(coarse, xp.float64)
                parts.append(xp.where(xp.isinf(coarse), 0.0, xp.astype(rest, xp.float32)))
        return xp.concat(parts, axis=1)
