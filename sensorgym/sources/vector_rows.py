"""Takes single rows out of what a vector env gives."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from sensorgym._base import checks
from sensorgym._base.array_conversion import is_sequence, to_numpy
from sensorgym.sources.paths import Index, batch_child
from sensorgym.sources.roster import Roster


def row_of(space: spaces.Space[Any] | None, batch: Any, row: int) -> Any:
    """One row of a batch of values from this space. An env without a space may give None."""
    if isinstance(space, spaces.Dict):
        return {key: row_of(part, batch[key], row) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(row_of(part, item, row) for part, item in zip(space, batch, strict=True))
    if space is None and isinstance(batch, Mapping):
        return {key: row_of(None, part, row) for key, part in batch.items()}
    return None if batch is None else batch[row]


def info_rows(info: Mapping[str, Any] | Sequence[Any], rows: int) -> list[dict[str, Any]]:
    """Each row of a vector env's info, in which ``_key`` says which rows have ``key``."""
    if not isinstance(info, Mapping):  # from DictInfoToList
        return list(info)
    found: list[dict[str, Any]] = [{} for _ in range(rows)]
    for key, values in info.items():
        if str(key).startswith("_") and key[1:] in info:
            continue
        if isinstance(values, Mapping):
            values = info_rows(values, rows)
        elif not has_rows(values, rows):
            values = [values] * rows
        mask = to_numpy(info.get(f"_{key}"), f"info['_{key}']")
        for row in range(rows) if mask is None else np.flatnonzero(mask).tolist():
            found[row][key] = values[row]
    return found


def has_rows(values: Any, rows: int) -> bool:
    """Whether a value is an array or a list with one entry for each row."""
    if hasattr(type(values), "__array__") and hasattr(values, "ndim"):
        return bool(values.ndim) and len(values) == rows
    return is_sequence(values) and len(values) == rows


class ByAgent(NamedTuple):
    """What a path that names the agent gives in a batch of teams: a batch for each agent."""

    batches: list[Any]


def follow(value: Any, part: Any, index: Index) -> Any:
    """`batch_child`, for a value that may be a `ByAgent`."""
    if type(value) is ByAgent:
        return ByAgent([batch_child(batch, part, index) for batch in value.batches])
    return batch_child(value, part, index)


def as_rows(value: Any, roster: Roster, what: str) -> Any:
    """A batch with an entry for each row, or else an error that begins with ``what``.

    An entry that a batch has for a whole world goes to each of that world's agents.
    """
    if type(value) is ByAgent:
        step = len(roster.names)
        own = [as_rows(batch, roster, what)[i::step] for i, batch in enumerate(value.batches)]
        if all(isinstance(it, np.ndarray) and it.shape == own[0].shape for it in own):
            return np.stack(own, axis=1).reshape(len(roster.agents), *own[0].shape[1:])
        return [entry for world in zip(*own, strict=True) for entry in world]
    values, rows, worlds = to_numpy(value, what), len(roster.agents), roster.world_count
    if has_rows(values, rows):
        return values
    is_array = isinstance(values, np.ndarray)
    if has_rows(values, worlds):
        return values[roster.worlds] if is_array else [values[i] for i in roster.worlds.tolist()]
    either = f", or for each of their {worlds} worlds" if worlds < rows else ""
    raise ValueError(
        f"{what} must hold one row for each of the {rows} envs{either}, "
        f"found {f'shape {values.shape}' if is_array else checks.show(values)}"
    )
