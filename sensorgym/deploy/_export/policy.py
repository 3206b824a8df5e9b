"""`Policy`: a trained policy as ONNX, whichever trainer it comes from."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import onnx
from gymnasium import spaces

from sensorgym._base.arrays import Array
from sensorgym._base.onnx_sessions import open_session
from sensorgym.deploy._export.actions import Decoder
from sensorgym.deploy._export.observations import Layout
from sensorgym.deploy._export.samples import sample
from sensorgym.deploy._export.wrapped_env import OWNER
from sensorgym.deploy.spaces import ActionSpace

MASK_NAMES = ("action_mask", "action_masks")  # PettingZoo's spelling, and sb3-contrib's

Original: TypeAlias = Callable[[dict[str, Array], Array | None, Any], tuple[Array, Any]]
"""The policy in its own library. From the arrays of one observation, its mask and the last state
(at first None), it gives its first output and the next state."""


@dataclass(frozen=True)
class _Tensor:
    """An input of the policy. In its shape, −1 stands for the rows."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        return abs(math.prod(self.shape))

    def filled(self, xp: Any, rows: Any) -> Any:
        """The tensor of an array that has the rows first."""
        values = xp.astype(rows, xp.asarray(np.zeros((), self.dtype)).dtype)
        if -1 not in self.shape[1:]:
            return xp.reshape(values, self.shape)
        others = tuple(side for side in self.shape if side != -1)
        return xp.moveaxis(xp.reshape(values, (-1, *others)), 0, self.shape.index(-1))

    def flat(self, xp: Any, tensor: Any) -> Any:
        """The reverse of `filled`, as a vector of float32 for each row."""
        tensor = xp.reshape(tensor, self.shape)
        if -1 in self.shape[1:]:
            tensor = xp.moveaxis(tensor, self.shape.index(-1), 0)
        return xp.astype(xp.reshape(tensor, (-1, self.size)), xp.float32)


class Policy:
    """An ONNX model, and what each of its inputs is.

    Args:
        model: Its first output is the action or its scores. Each other one is a state.
        layout: The observation that it takes.
        keys: For each input that takes an array of the observation, that array's key.
        mask: The name of its input for the action mask, if it has one.
        states: For each input that is a recurrent state, the output with its next value.
        original: What the model was converted from, if it was.

    Attributes:
        needs_mask: Whether it is an error to have no mask for it.
        rows: 1 if the model takes only one row, else None.
        state_sizes: How many numbers each state has for a row.
    """

    def __init__(
        self,
        model: onnx.ModelProto,
        space: ActionSpace,
        layout: Layout,
        keys: Mapping[str, str],
        mask: str | None,
        states: Mapping[str, str],
        original: Original | None = None,
    ) -> None:
        self.model, self.layout, self.is_masked = model, layout, mask is not None
        self.needs_mask = self.is_masked
        self._keys, self._mask, self._states = keys, mask, states
        self._original = original or self._run_model
        try:
            self._session = open_session(model.SerializeToString())
        except ValueError as error:
            raise ValueError(
                f"{OWNER}: onnxruntime cannot load the policy: {error.__context__}. It lacks many "
                "operators in dtypes other than float32."
            ) from None
        specs = layout.parts()
        self._inputs = {
            it.name: _tensor(it, specs[keys[it.name]].shape if it.name in keys else ())
            for it in inputs_of(model)
        }
        self.rows = None if all(-1 in it.shape for it in self._inputs.values()) else 1
        self.state_sizes = {name: self._inputs[name].size for name in states}
        allowed = None if mask is None else np.ones((1, self._inputs[mask].size), bool)
        output = self._run_model(layout.zeros(1), allowed, None)[0]
        self._size = output.size
        is_probability = isinstance(space, spaces.MultiBinary) and self._gives_probabilities(
            allowed
        )
        self.decode = Decoder(space, output.size, output.dtype, is_probability)

    def call(
        self,
        xp: Any,
        run: Callable[[dict[str, Any]], Mapping[str, Any]],
        obs: Mapping[str, Any],
        mask: Any,
        states: Mapping[str, Any],
    ) -> tuple[Any, dict[str, Any]]:
        """The first output and the next states, with flat rows. ``run`` stands for the model."""
        given = {name: obs[key] for name, key in self._keys.items()} | dict(states)
        given |= {} if self._mask is None else {self._mask: mask}
        outputs = run({name: it.filled(xp, given[name]) for name, it in self._inputs.items()})
        after = {
            name: self._inputs[name].flat(xp, outputs[it]) for name, it in self._states.items()
        }
        first = outputs[self.model.graph.output[0].name]
        return xp.reshape(first, (1, -1) if xp is np else (-1, self._size)), after

    def run_original(self, obs: dict[str, Array], mask: Array | None, state: Any) -> Any:
        """The first output for one row, flat, and the next state."""
        output, state = self._original(obs, mask, state)
        return np.reshape(output, (1, -1)), state

    def _gives_probabilities(self, mask: Array | None) -> bool:
        """Whether the output always runs from 0 to 1, as logits would not."""
        random, parts = np.random.default_rng(0), self.layout.parts().items()
        samples = ({key: sample(it, random)[None] for key, it in parts} for _ in range(50))
        outputs = np.array([self._run_model(obs, mask, None)[0] for obs in samples], float)
        if not ((outputs >= 0) & (outputs <= 1)).all():
            return False
        operators = {node.op_type for node in self.model.graph.node}
        if (outputs % 1).any() and operators.isdisjoint(("Sigmoid", "Softmax")):
            raise ValueError(
                f"{OWNER}: the policy's first output runs from 0 to 1, so it could be logits or "
                "probabilities. Let it give the bits themselves."
            )
        return True

    def _run_model(self, obs: dict[str, Array], mask: Array | None, state: Any) -> Any:
        def run(feeds: dict[str, Array]) -> dict[str, Array]:
            names = [output.name for output in self.model.graph.output]
            try:
                return dict(zip(names, self._session.run(names, feeds), strict=True))
            except Exception as error:  # onnxruntime's errors have no narrower base.
                raise ValueError(f"{OWNER}: the policy fails to run: {error}") from None

        zeros = {name: np.zeros((1, size), np.float32) for name, size in self.state_sizes.items()}
        return self.call(np, run, obs, mask, state or zeros)


def inputs_of(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """A model's inputs, without the weights that older ones list among them."""
    weights = {tensor.name for tensor in model.graph.initializer}
    return [it for it in model.graph.input if it.name not in weights]


def shape_of(value: onnx.ValueInfoProto) -> tuple[int, ...]:
    """An input's shape, with −1 for each axis whose length is open."""
    return tuple(
        it.dim_value if it.dim_value > 0 else -1 for it in value.type.tensor_type.shape.dim
    )


def _tensor(value: onnx.ValueInfoProto, reading_shape: tuple[int, ...]) -> _Tensor:
    shape = shape_of(value)
    shape = (*shape[: len(shape) - len(reading_shape)], *reading_shape)
    dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
    return _Tensor(shape, dtype)
