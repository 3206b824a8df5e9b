"""Takes a policy that another trainer has exported as ONNX."""

import os
from collections.abc import Mapping, Sequence

import onnx
import onnx.inliner
import onnxscript.optimizer

from sensorgym._base.safe_writes import FilePath
from sensorgym.deploy._export.observations import WHOLE, Layout, misfit
from sensorgym.deploy._export.policy import MASK_NAMES, Policy, inputs_of, shape_of
from sensorgym.deploy._export.wrapped_env import OWNER
from sensorgym.deploy.agent_file import is_agent_file
from sensorgym.deploy.spaces import ActionSpace


def from_onnx(
    path: FilePath, model: onnx.ModelProto, layouts: Sequence[Layout], space: ActionSpace
) -> Policy:
    """The policy in a file.

    An input ``x_in`` with an output ``x_out`` is a recurrent state. One named ``action_mask`` or
    ``action_masks`` is the mask, unless a sensor has that name. The others take the observation.
    """
    outputs, specs = [it.name for it in model.graph.output], layouts[0].specs
    shapes = {it.name: shape_of(it) for it in inputs_of(model)}
    states = {name: f"{name[:-2]}out" for name in shapes if name.endswith("_in")}
    states = {name: output for name, output in states.items() if output in outputs[1:]}
    is_dict = layouts[0].form == "dict"
    masks = (name for name in MASK_NAMES if not (is_dict and name in specs))
    mask = next((name for name in masks if name in shapes), None)
    shapes = {name: shape for name, shape in shapes.items() if name not in (*states, mask)}
    for layout in layouts:
        if keys := _match(shapes, layout):
            return Policy(trimmed(model, list(states.values())), space, layout, keys, mask, states)
    rules = "Its first axis must be open, or 1. A state's input x_in needs an output x_out"
    rules += ". For a dict, each input needs the name of its sensor" if is_dict else ""
    found = f"that {os.fspath(path)} takes {shapes}, where -1 is an open axis"
    raise misfit(layouts, f"{found}. {rules}")


def trimmed(model: onnx.ModelProto, states: Sequence[str]) -> onnx.ModelProto:
    """The model with only its first output and these, so that a critic's weights stay behind."""
    model = onnx.inliner.inline_local_functions(model)
    kept = [it for i, it in enumerate(model.graph.output) if i == 0 or it.name in states]
    del model.graph.output[:]
    model.graph.output.extend(kept)
    onnxscript.optimizer.remove_unused_nodes(model)
    for node in model.graph.node:  # An exporter's notes hold the paths of the training's machine.
        del node.metadata_props[:]
        node.doc_string = ""
    return model


def load(path: FilePath) -> onnx.ModelProto:
    """The model in a policy's file."""
    if is_agent_file(path):
        raise ValueError(f"{OWNER}: {os.fspath(path)} is an exported agent, and no policy alone")
    try:
        model = onnx.load(path, format="protobuf")
        onnx.checker.check_model(model)
    except Exception as error:  # protobuf's errors and onnx's have no narrower base.
        raise ValueError(f"{OWNER}: {os.fspath(path)} must be an ONNX model: {error}") from error
    return model


def _match(shapes: Mapping[str, tuple[int, ...]], layout: Layout) -> dict[str, str] | None:
    """For each input, the key of the array that it takes: by its name, or else by its shape."""
    parts, keys = layout.parts(), {}
    for name, shape in shapes.items():
        fitting = [key for key, spec in parts.items() if _fits(shape, spec.shape)]
        if name in parts:
            fitting = [name] if name in fitting else []
        elif layout.form == "dict" and len(shapes) != len(parts):
            return None  # Only names can tell which sensors it leaves out.
        if len(fitting) != 1:
            return None
        keys[name] = fitting[0] if layout.form == "dict" else WHOLE
    return keys if len(set(keys.values())) == len(keys) else None


def _fits(shape: tuple[int, ...], reading: tuple[int, ...]) -> bool:
    """Whether an input takes such a reading: alone, as one row, or as any number of rows."""
    rows, own = shape[: -len(reading)], shape[-len(reading) :]
    has_sides = len(own) == len(reading) and all(
        side in (-1, expected) for side, expected in zip(own, reading, strict=True)
    )
    return has_sides and rows in ((), (1,), (-1,))
