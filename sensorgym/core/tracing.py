"""Follows a reading back through its modifiers, for the overlays and the audit."""

from collections.abc import Iterator

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.stage import Stage


def as_received(stage: Stage, row: int, values: Array) -> Iterator[tuple[Stage, Array]]:
    """This stage and each inside it, with its newest frame as the agent gets it.

    So a ray that has noise and a delay is drawn with that noise and that delay.

    Args:
        values: The stage's flat reading, after what later modifiers did to it.
    """
    if stage.inner:
        measured = np.concatenate([it.out[row].ravel() for it in stage.inner], dtype=np.float64)
        traced, origins = measured.copy(), stage.implementation.trace_elements(stage.batch)
        if origins is not None:  # Of a stack's frames, the newest is written last.
            traced[origins[origins >= 0]] = values[origins >= 0]
            traced = stage.implementation.undo_transform(stage.batch, traced, measured)
        for inner, own in _split(stage, traced):
            with np.errstate(invalid="ignore"):
                cast = own.astype(inner.spec.dtype)
            is_kept = inner.spec.dtype.kind == "f" or np.array_equal(cast, own)
            yield from as_received(inner, row, cast if is_kept else own)
    yield stage, values


def kept_elements(stage: Stage, kept: Array | None = None) -> dict[Stage, Array]:
    """For this stage and each inside it, which flat elements no later ``select`` drops."""
    kept = np.ones(stage.spec.size, bool) if kept is None else kept
    found = {stage: kept}
    if stage.inner:
        origins = stage.implementation.trace_elements(stage.batch)
        needed = np.full(sum(it.spec.size for it in stage.inner), origins is None and kept.any())
        if origins is not None:
            needed[origins[kept & (origins >= 0)]] = True
        for inner, own in _split(stage, needed):
            found |= kept_elements(inner, own)
    return found


def _split(stage: Stage, joined: Array) -> Iterator[tuple[Stage, Array]]:
    ends = np.cumsum([inner.spec.size for inner in stage.inner])
    return zip(stage.inner, np.split(joined, ends[:-1]), strict=True)
