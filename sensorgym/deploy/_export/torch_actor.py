"""Turns a torch policy into ONNX."""

import contextlib
import logging
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from sensorgym.deploy._export.actions import branches_of
from sensorgym.deploy._export.observations import Layout
from sensorgym.deploy._export.onnx_policy import trimmed
from sensorgym.deploy._export.policy import Original, Policy
from sensorgym.deploy._export.wrapped_env import OWNER
from sensorgym.deploy.agent_file import MASK
from sensorgym.deploy.spaces import ActionSpace


class Actor(nn.Module):
    """Gives a policy the plain signature that ONNX needs: tensors in, and tensors out.

    Attributes:
        is_masked: Whether it takes an action mask, after the arrays of the observation.
        state_sizes: The width of each recurrent state, which it takes last.
    """

    def __init__(
        self, module: nn.Module, layout: Layout, is_masked: bool, state_sizes: Sequence[int] = ()
    ) -> None:
        super().__init__()
        self.module, self.layout, self.is_masked = module, layout, is_masked
        self.state_sizes, self._keys = state_sizes, list(layout.parts())
        self.training = False

    def forward(self, tensors: list[Tensor]) -> list[Tensor]:
        return self.act(*self.split(tensors))

    def split(self, tensors: list[Tensor]) -> tuple[dict[str, Tensor], Tensor | None, list[Tensor]]:
        """Its inputs as the observation, the mask and the states."""
        obs, rest = dict(zip(self._keys, tensors, strict=False)), tensors[len(self._keys) :]
        return (obs, rest[0], rest[1:]) if self.is_masked else (obs, None, rest)

    def act(
        self, obs: dict[str, Tensor], mask: Tensor | None, states: list[Tensor]
    ) -> list[Tensor]:
        """The first output, and the next states."""
        raise NotImplementedError

    def examples(self, space: ActionSpace, rows: int) -> list[Tensor]:
        """A tensor for each of its inputs."""
        tensors = [torch.from_numpy(array) for array in self.layout.zeros(rows).values()]
        tensors += [torch.ones(rows, sum(branches_of(space)), dtype=torch.bool)] * self.is_masked
        return tensors + [torch.zeros(rows, size) for size in self.state_sizes]


def converted(actor: Actor, space: ActionSpace, rows: int | None, original: Original) -> Policy:
    """An actor as ONNX, for one row or for any number."""
    keys = {f"obs.{i}": key for i, key in enumerate(actor.layout.parts())}
    states = {f"state.{i}": f"next.{i}" for i in range(len(actor.state_sizes))}
    examples = actor.examples(space, rows or 2)
    try:
        with _quietly(), _without_validation():
            program = torch.onnx.export(
                actor,
                (examples,),
                input_names=[*keys, *[MASK] * actor.is_masked, *states],
                output_names=["output", *states.values()],
                dynamic_shapes=None if rows else ([{0: torch.export.Dim("rows")}] * len(examples),),
                opset_version=21,
                dynamo=True,
                optimize=False,  # The optimiser takes a small number, as in x + 1e-8, for zero.
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().split("\n")[0]
        raise ValueError(f"{OWNER}: torch cannot turn the policy into ONNX: {cause}") from error
    assert program is not None
    model = trimmed(program.model_proto, list(states.values()))
    mask = MASK if actor.is_masked else None
    return Policy(model, space, actor.layout, keys, mask, states, original)


@contextlib.contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """A block in which a module is on the CPU, and in eval mode."""
    modes = {part: part.training for part in module.modules()}
    device = next(module.parameters(), torch.zeros(())).device
    try:
        module.eval().cpu()
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        module.to(device)
        for part, mode in modes.items():
            part.training = mode


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Hide the exporter's remarks on its own workings. The result is checked anyway."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            yield
    finally:
        logger.setLevel(level)


@contextlib.contextmanager
def _without_validation() -> Iterator[None]:
    """A distribution that checks its arguments branches on values, which no graph can."""
    was_on = True
    with contextlib.suppress(ValueError):  # torch has no public way to ask.
        torch.distributions.Normal(0, -1)
        was_on = False
    torch.distributions.Distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        torch.distributions.Distribution.set_default_validate_args(was_on)
