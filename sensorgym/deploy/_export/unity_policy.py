"""Takes a policy that ML-Agents has exported, and feeds it as `OnnxPolicy` does."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import ndonnx
import numpy as np
import onnx
import spox

from sensorgym._base.arrays import Array
from sensorgym._base.safe_writes import FilePath
from sensorgym.core.spec import CHANNELS_LAST, ObservationSpec, has_bytes
from sensorgym.deploy._export.observations import Layout
from sensorgym.deploy._export.onnx_policy import trimmed
from sensorgym.deploy._export.policy import Policy, inputs_of
from sensorgym.deploy._export.wrapped_env import OWNER
from sensorgym.deploy.agent_file import MASK
from sensorgym.deploy.spaces import ActionSpace
from sensorgym.mlagents import OnnxPolicy
from sensorgym.mlagents.onnx.model import MASKS, MEMORY_IN, MEMORY_OUT, Model
from sensorgym.mlagents.wire.actions import ActionSpec
from sensorgym.mlagents.wire.arrays import oriented_shape, unity_order

xp: Any = ndonnx


def from_unity(
    path: FilePath, graph: onnx.ModelProto, layouts: Sequence[Layout], space: ActionSpace
) -> Policy:
    """The policy of a model, inside a graph that takes a dict and gives the env's action."""
    specs = layouts[0].specs
    original = OnnxPolicy(path, specs, space, deterministic=True)  # It checks that they fit.
    model, actions = Model(path, 0), ActionSpec(space, rescale=True)
    if model.version < 3:
        raise ValueError(f"{OWNER}: Unity's model must be of version 3, found {model.version}")
    names = unity_order(specs)
    inputs = {f"obs.{i}": _argument(specs[it].shape, specs[it].dtype) for i, it in enumerate(names)}
    keys = dict(zip(inputs, names, strict=True))
    matched = model.match_inputs([oriented_shape(specs[name], True) for name in names]) or {}
    feeds = {key: _as_unitys(inputs[f"obs.{i}"], specs[names[i]]) for key, (i,) in matched.items()}
    if MASKS in model.inputs:
        inputs[MASK] = _argument(model.inputs[MASKS], np.dtype(bool))
        feeds[MASKS] = xp.astype(inputs[MASK], xp.float32)
    states = {MEMORY_IN: MEMORY_OUT} if MEMORY_IN in model.inputs else {}
    for name in states:
        inputs[name] = feeds[name] = _argument(model.inputs[name], np.dtype(np.float32))

    given = {it.name: feeds[it.name].unwrap_spox() for it in inputs_of(graph)}
    results = spox.inline(graph)(**given)
    outputs = {"action": _action(results, model, actions)}
    outputs |= {name: xp.asarray(results[name]) for name in states.values()}

    def run(obs: dict[str, Array], mask: Array | None, state: Any) -> tuple[Array, Any]:
        own = copy.copy(state or original)  # A call gives the copy a new memory.
        return np.asarray(own(obs, mask)), own

    joined, mask = (
        trimmed(xp.build(inputs, outputs), [MEMORY_OUT]),
        MASK if MASK in inputs else None,
    )
    policy = Policy(joined, space, Layout("dict", specs), keys, mask, states, run)
    policy.needs_mask = False  # Without one, Unity allows every option.
    return policy


def _argument(shape: Sequence[int], dtype: np.dtype[Any]) -> Any:
    return xp.argument(shape=("rows", *shape), dtype=xp.from_numpy_dtype(dtype))


def _as_unitys(readings: Any, spec: ObservationSpec) -> Any:
    """Readings as float32. A picture runs from 0 to 1, and has its channels first."""
    values = xp.astype(readings, xp.float32)
    values = values / 255 if has_bytes(spec) else values
    return xp.moveaxis(values, -1, 1) if spec.dimension_properties == CHANNELS_LAST else values


def _action(results: dict[str, Any], model: Model, actions: ActionSpec) -> Any:
    kind = "continuous" if actions.continuous else "discrete"
    size = math.prod(actions.space.shape or ())
    values = xp.reshape(xp.asarray(results[f"deterministic_{kind}_actions"]), (-1, size))
    if not actions.continuous:
        return xp.astype(values, xp.int64) + np.ravel(getattr(actions.space, "start", 0))
    low, high = actions.range
    values = xp.astype(xp.tanh(values) if model.lacks_tanh else values, xp.float64)
    return (low + high) / 2 + (high - low) / 2 * values
