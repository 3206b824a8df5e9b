"""Gymnasium's spaces, as an agent's file holds them."""

from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from sensorgym._base import checks
from sensorgym.core.json_form import json_form, shortest

ActionSpace: TypeAlias = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary


def space_record(space: Any) -> Any:
    """A space as plain data. It is None for one that gives no sensor its spec, such as Text."""
    record: dict[str, Any]
    if isinstance(space, spaces.Dict):
        parts = [[key, space_record(part)] for key, part in space.items()]
        record = {"type": "Dict", "parts": parts}
    elif isinstance(space, spaces.Tuple):
        record = {"type": "Tuple", "parts": list(map(space_record, space))}
    elif isinstance(space, spaces.Box):
        bounds = {"low": shortest(space.low), "high": shortest(space.high)}
        record = {"type": "Box", "shape": space.shape, "dtype": str(space.dtype), **bounds}
    elif isinstance(space, spaces.Discrete):
        record = {"type": "Discrete", "n": space.n, "start": space.start}
    elif isinstance(space, spaces.MultiDiscrete):
        numbers = {"nvec": space.nvec, "start": space.start, "dtype": str(space.dtype)}
        record = {"type": "MultiDiscrete", **numbers}
    elif isinstance(space, spaces.MultiBinary):
        record = {"type": "MultiBinary", "n": space.n}
    else:
        return None
    return json_form(record)


def space_from_record(record: Any) -> Any:
    """The space of a `space_record`."""
    if record is None:
        return None
    match record["type"]:
        case "Dict":  # Pairs keep their order, where a dict would be sorted.
            return spaces.Dict([(key, _part_from_record(part)) for key, part in record["parts"]])
        case "Tuple":
            return spaces.Tuple(map(_part_from_record, record["parts"]))
        case "Box":
            shape, dtype = record["shape"], np.dtype(record["dtype"])
            checks.elements("a space", int(np.prod(shape, dtype=object)))
            low, high = (np.full(shape, np.array(record[end], dtype)) for end in ("low", "high"))
            return spaces.Box(low, high, shape, dtype.type)
        case "Discrete":
            return spaces.Discrete(record["n"], start=record["start"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(record["nvec"], record["dtype"], start=record["start"])
        case "MultiBinary":
            return spaces.MultiBinary(record["n"])
    raise ValueError(f"there is no space {checks.show(record['type'])}")


def _part_from_record(record: Any) -> Any:
    """A part that has no record gets a stand-in, so that paths still lead to it."""
    return spaces.Space() if record is None else space_from_record(record)
