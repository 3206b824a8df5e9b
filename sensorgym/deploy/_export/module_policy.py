"""Takes a policy that is a user's torch module."""

import inspect
import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from sensorgym._base.arrays import Array
from sensorgym.deploy._export.actions import branches_of
from sensorgym.deploy._export.observations import WHOLE, Layout, misfit
from sensorgym.deploy._export.policy import MASK_NAMES, Policy
from sensorgym.deploy._export.torch_actor import Actor, converted
from sensorgym.deploy._export.wrapped_env import OWNER
from sensorgym.deploy.spaces import ActionSpace

_STATE_NAMES = ("state", "states", "hidden", "hidden_state", "hx", "h", "memory", "carry")


def from_module(
    module: nn.Module, layouts: Sequence[Layout], space: ActionSpace, rows: int | None
) -> Policy:
    """The policy of a module, in the first of these layouts that it takes."""
    if type(module).__name__ == "RecursiveScriptModule":  # A traced module does export.
        raise TypeError(f"{OWNER}: policy must be a plain torch module, found one of TorchScript")
    if getattr(module.forward, "__func__", None) is nn.Module.forward:
        raise TypeError(
            f"{OWNER}: {type(module).__name__} has no forward(). Pass the part that acts, such as "
            "its actor."
        )
    errors = []
    for layout in layouts:
        try:
            actor = _ModuleActor(module, layout, space)
        except Exception as error:
            errors.append(error)
        else:
            return converted(actor, space, rows, actor.run)
    found = f"that it fails on a batch of those with {type(errors[0]).__name__}: {errors[0]}"
    raise misfit(layouts, found) from errors[0]


class _ModuleActor(Actor):
    """Calls ``forward(obs)``, with a mask and a recurrent state if it has parameters for them.

    The state is None at first, and then the last of the results: a tensor, or a tuple of them.
    """

    def __init__(self, module: nn.Module, layout: Layout, space: ActionSpace) -> None:
        is_traced = isinstance(module, torch.jit.ScriptModule)  # It has no signature.
        names = [] if is_traced else list(inspect.signature(module.forward).parameters)[1:]
        mask_name = next((it for it in names if it in MASK_NAMES and branches_of(space)), None)
        super().__init__(module, layout, mask_name is not None)
        others = [name for name in names if name not in (mask_name, "args", "kwargs")]
        has_rnn = any(isinstance(it, nn.RNNBase | nn.RNNCellBase) for it in module.modules())
        candidates = [it for it in others if it in _STATE_NAMES] + others[: int(has_rnn)]
        self._mask_name, self._state_name = mask_name, next(iter(candidates), None)
        with torch.no_grad():  # The axis of the rows is the one that differs between two batches.
            two, three = (self._call(*self.split(self.examples(space, n))[:2])[1] for n in (2, 3))
        self._is_pair = isinstance(two, tuple | list)
        self._shapes = [
            [a if a == b else -1 for a, b in zip(one.shape, other.shape, strict=True)]
            for one, other in zip(_tensors(two), _tensors(three), strict=True)
        ]
        if any(shape.count(-1) != 1 for shape in self._shapes):
            raise ValueError(f"its {self._state_name} must have one axis for the rows")
        self.state_sizes = [-math.prod(shape) for shape in self._shapes]

    def act(
        self, obs: dict[str, Tensor], mask: Tensor | None, states: list[Tensor]
    ) -> list[Tensor]:
        parts = [
            flat.reshape(-1, *(n for n in shape if n > 0)).movedim(0, shape.index(-1)).contiguous()
            for flat, shape in zip(states, self._shapes, strict=True)
        ]
        state = tuple(parts) if self._is_pair else next(iter(parts), None)
        output, state = self._call(obs, mask, state)
        after = zip(_tensors(state), self._shapes, strict=True)
        return [output, *(it.movedim(shape.index(-1), 0).flatten(1) for it, shape in after)]

    def run(self, obs: dict[str, Array], mask: Array | None, state: Any) -> tuple[Array, Any]:
        """The module itself, as an `Original`."""
        tensors = {key: torch.tensor(array) for key, array in obs.items()}
        with torch.no_grad():
            output, state = self._call(tensors, None if mask is None else torch.tensor(mask), state)
        return output.numpy(), state

    def _call(self, obs: dict[str, Tensor], mask: Tensor | None, state: Any = None) -> Any:
        """The first output, and the next state or None."""
        dtype = next(self.module.parameters(), torch.zeros(())).dtype
        obs = {key: it.to(dtype) if it.is_floating_point() else it for key, it in obs.items()}
        options = {
            name: it for name, it in [(self._mask_name, mask), (self._state_name, state)] if name
        }
        output = result = self.module(obs.get(WHOLE, obs), **options)
        while isinstance(output, tuple | list | Mapping):
            output = next(iter(output.values() if isinstance(output, Mapping) else output))
        if isinstance(output, torch.distributions.Distribution):
            output = output.mode
        if not isinstance(output, Tensor):
            raise TypeError(f"its first output is a {type(output).__name__}, and no tensor")
        has_state = self._state_name and isinstance(result, tuple | list) and len(result) > 1
        return output, result[-1] if has_state else None


def _tensors(state: Any) -> list[Tensor]:
    parts = [] if state is None else list(state) if isinstance(state, tuple | list) else [state]
    if not all(isinstance(part, Tensor) for part in parts):
        raise TypeError("its last result must be its state, as a tensor or a tuple of tensors")
    return parts
