"""Reads and builds the info of a vector env that resets in the same step.

An info is a dict of batches, in which ``_key`` says which rows have ``key``, or else a list with a
dict for each row, as ``DictInfoToList`` makes it.
"""

from collections.abc import Mapping
from typing import Any

import array_api_compat
import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array

from sensorgym._base.array_conversion import is_sequence, to_numpy
from sensorgym._base.arrays import Array, per_row
from sensorgym._base.devices import is_jax_array, is_tensor, leaves, to_host

# The key of an episode's last observation in Gymnasium, before its 1.0, and in SuperSuit
FINAL_KEYS = ("final_obs", "final_observation", "terminal_observation")


def final_key(info: Any) -> str | None:
    """The key under which an info has final observations, if it has any."""
    each = info if is_sequence(info) else [info]
    return next((key for key in FINAL_KEYS if any(it.get(key) is not None for it in each)), None)


def final_rows(info: Any, done: Array) -> Array:
    """Which of the finished rows have a final observation."""
    if (key := final_key(info)) is None:
        return np.zeros_like(done)
    if is_sequence(info):
        return done & [own.get(key) is not None for own in info]
    return _having(info, key, done)


def final_step(info: Any, rows: Array, space: spaces.Space[Any] | None) -> tuple[Any, Any]:
    """The last observations and infos of these rows, as batches. The other rows are filler."""
    key = final_key(info)
    if is_sequence(info):
        final: Any = [own.get(key) for own in info]
        final_info = [info[row].get("final_info", {}) for row in _filled(rows)]
    else:
        final, final_info = info[key], info.get("final_info", {})
        if not isinstance(final_info, Mapping):  # Before Gymnasium 1.0, each row had a dict.
            final_info = [final_info[row] for row in _filled(rows)]
        is_pair = isinstance(final, tuple) and isinstance(space, spaces.Tuple)
        if is_pair or isinstance(final, Mapping) or is_tensor(final):
            return final, final_info  # It is a batch already.
    each = [final[row] for row in _filled(rows)]
    if any(map(is_tensor, leaves(each[0]))):
        return _stacked(each), final_info
    each = [to_numpy(row, "final_obs") for row in each]
    if space is None:
        return each, final_info
    batch: Any = create_empty_array(space, len(rows))
    return concatenate(space, each, batch), final_info


def with_final_obs(info: Any, final: Array, rows: Array) -> Any:
    """A copy of an info, in which these rows have other final observations.

    They are under ``final_obs``, and also under the env's own key for them.
    """
    keys = {"final_obs", final_key(info) or "final_obs"}
    if is_sequence(info):
        return [
            {**own, **dict.fromkeys(keys, final[i])} if rows[i] else own
            for i, own in enumerate(info)
        ]
    return {**info, **dict.fromkeys(keys, final), **{f"_{key}": rows.copy() for key in keys}}


def ended(info: Any, done: Array) -> Any:
    """A copy of a step's info, in which the entries of the finished rows are under final_info."""
    if is_sequence(info):
        return [{"final_info": dict(own)} if done[i] else own for i, own in enumerate(info)]
    return _select(info, ~done) | {"final_info": _select(info, done), "_final_info": done.copy()}


def restarted(info: Any, fresh: Any, done: Array) -> Any:
    """The result of `ended`, with the entries that a reset of the finished rows gave."""
    if is_sequence(info):
        return [{**fresh[i], **own} if done[i] else own for i, own in enumerate(info)]
    return _join(info, _select(fresh, done))


def _stacked(rows: list[Any]) -> Any:
    """The observations of some rows as a batch, on the device of their tensors."""
    if isinstance(rows[0], Mapping):
        return {key: _stacked([row[key] for row in rows]) for key in rows[0]}
    if isinstance(rows[0], tuple):
        return tuple(_stacked(list(parts)) for parts in zip(*rows, strict=True))
    return (array_api_compat.array_namespace(rows[0]) if is_tensor(rows[0]) else np).stack(rows)


def _where(rows: Array, these: Any, others: Any) -> Any:
    """These values in the rows of a mask, and the others elsewhere. Either is a tensor."""
    like = these if is_tensor(these) else others
    xp = array_api_compat.array_namespace(like)
    device = None if is_jax_array(like) else like.device
    arrays = per_row(np, rows, like.ndim), these, others
    return xp.where(*(it if is_tensor(it) else xp.asarray(it, device=device) for it in arrays))


def _filled(rows: Array) -> list[int]:
    """For each row of a mask: its own index if it is marked, else the first marked row's."""
    indices: list[int] = np.where(rows, np.arange(len(rows)), rows.argmax()).tolist()
    return indices


def _having(info: Mapping[str, Any], key: str, rows: Array) -> Array:
    """Which of these rows have an entry."""
    has: Array = rows & np.asarray(to_host(info.get(f"_{key}", True)), bool)
    return has


def _select(info: Mapping[str, Any], rows: Array) -> dict[str, Any]:
    """A copy of an info, in which only these rows have entries."""
    selected: dict[str, Any] = {}
    for key, value in info.items():
        has = _having(info, key, rows)
        if (str(key).startswith("_") and key[1:] in info) or not has.any():
            continue
        if isinstance(value, Mapping):
            value = _select(value, has)
        elif is_tensor(value) and value.shape[:1] == rows.shape:
            value = _where(has, value, array_api_compat.array_namespace(value).zeros_like(value))
        elif getattr(value, "shape", ())[:1] == rows.shape:
            value = np.array(to_numpy(value, f"info[{key!r}]"))
            value[~has] = None if value.dtype == object else 0
        elif is_sequence(value) and len(value) == len(rows):
            value = [own if kept else None for own, kept in zip(value, has, strict=True)]
        selected[key], selected[f"_{key}"] = value, has
    return selected


def _join(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """Two results of `_select` for different rows, as one."""
    joined = second | first
    for key, value in second.items():
        if key in first and f"_{key}" in second:
            has = second[f"_{key}"]
            joined[f"_{key}"] = first[f"_{key}"] | has
            if isinstance(value, Mapping):
                joined[key] = _join(first[key], dict(value))
            elif (is_tensor(value) or is_tensor(first[key])) and np.shape(value)[:1] == has.shape:
                joined[key] = _where(has, value, first[key])
            elif isinstance(value, np.ndarray) and value.shape[:1] == has.shape:
                joined[key][has] = value[has]
            elif isinstance(value, list) and len(value) == len(has):
                for row in np.flatnonzero(has):
                    joined[key][row] = value[row]
    return joined
