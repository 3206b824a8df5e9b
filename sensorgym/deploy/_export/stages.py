"""Traces the stages of a replica as ONNX, with ndonnx."""

from collections.abc import Mapping
from typing import Any

import ndonnx
import numpy as np

from sensorgym.core.batch import Axes
from sensorgym.core.portable import PortableBatch, not_portable
from sensorgym.core.sensor import measures
from sensorgym.core.spec import ObservationSpec, compact
from sensorgym.core.stage import Stage
from sensorgym.core.suite import Suite
from sensorgym.deploy._export.plan import Measurement
from sensorgym.deploy._export.wrapped_env import OWNER
from sensorgym.sensors._portable import portable_form
from sensorgym.sensors._portable.form import Path
from sensorgym.sources.reader import keys_of

xp: Any = ndonnx


def trace_stages(
    replica: Suite, inputs: Mapping[str, Any], began: Any, action: Any, states: Mapping[Any, Any]
) -> tuple[dict[Stage, Any], dict[Any, Any]]:
    """Each stage's readings, and the next states, by the stage and their own name.

    Args:
        inputs: The measurements.
        began: For each row, whether its episode begins.
        action: The last action.
        states: Those of the last step. Any that is left out is zeros.
    """
    readings: dict[Stage, Any] = {}
    after: dict[Any, Any] = {}
    for stage in replica.stages:
        if isinstance(stage.implementation, Measurement):
            readings[stage] = _within_spec(stage, inputs[stage.implementation.input])
        elif measures(stage.sensor):
            readings[stage] = _within_spec(stage, _of_action(stage, action, began))
        else:
            own = {name: array for (owner, name), array in states.items() if owner is stage}
            try:
                own, readings[stage] = _Batch(stage, xp).step(
                    own, [readings[inner] for inner in stage.inner], began
                )
            except Exception as error:
                raise ValueError(f"{OWNER}: {not_portable(stage, 'a graph', error)}") from error
            readings[stage] = xp.reshape(readings[stage], (-1, *stage.spec.shape))
            after |= {(stage, name): array for name, array in own.items()}
    return readings, after


class _Batch(PortableBatch):
    """A graph has no corruption, so what a modifier draws must not reach its result."""

    def _draw(self, shape: Axes, is_normal: bool) -> Any:
        return self._zeros(self._checked_shape(shape), xp.float64)


def _within_spec(stage: Stage, values: Any) -> Any:
    """A measurement as a suite takes it. Infinity is the bound, and an absent entity is zeros."""
    spec, (at_low, at_high) = stage.spec, stage.batch.saturates
    low, high = (
        xp.astype(xp.asarray(compact(it).copy()), values.dtype) for it in (spec.low, spec.high)
    )
    if spec.entities and spec.entities.is_flag.any():
        flat, places = xp.reshape(values, (-1, spec.size)), spec.entities.flag_elements()
        flat = xp.where(xp.take(flat, xp.asarray(places), axis=1) == 0, 0, flat)
        values = xp.reshape(flat, (-1, *spec.shape))
    is_float = values.dtype in (xp.float32, xp.float64)
    widest = ObservationSpec(1, spec.dtype)
    if (spec.low > widest.low).any() and (at_low or is_float):
        values = xp.where(values < low if at_low else values == -np.inf, low, values)
    if (spec.high < widest.high).any() and (at_high or is_float):
        values = xp.where(values > high if at_high else values == np.inf, high, values)
    return xp.reshape(xp.astype(values, xp.from_numpy_dtype(spec.dtype)), (-1, *spec.shape))


def _of_action(stage: Stage, action: Any, began: Any) -> Any:
    """The reading of a sensor whose source is the action, or a part of it."""
    form = portable_form(stage.implementation, stage.batch, xp, xp.asarray)
    arrays = [_part_of(action, path) for path in form.paths]
    return form.measure(arrays, began, lambda misfit, is_wrong, values: None)


def _part_of(action: Any, path: Path) -> Any:
    """What a path leads to in each row of the action."""
    for _, index in (*keys_of(path.source), *path.keys):
        places = np.array(range(action.shape[1])[index])  # type: ignore[index]
        action = xp.take(action, xp.asarray(places.ravel()), axis=1)
        action = xp.reshape(action, (-1, *places.shape, *action.shape[2:]))
    return action
