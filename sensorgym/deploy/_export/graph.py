"""`Graph`: joins the stages, the policy and the memory into one ONNX model."""

from collections.abc import Mapping
from typing import Any

import ndonnx
import onnx
import spox

from sensorgym._base.arrays import per_row
from sensorgym.core.portable import broadcast_rows
from sensorgym.core.suite import Suite
from sensorgym.deploy._export.actions import branches_of
from sensorgym.deploy._export.memory import Memory
from sensorgym.deploy._export.observations import WHOLE, Layout
from sensorgym.deploy._export.plan import Plan
from sensorgym.deploy._export.policy import Policy
from sensorgym.deploy._export.stages import trace_stages
from sensorgym.deploy.agent_file import ACTION, IS_FIRST, MASK, MEMORY_IN, MEMORY_OUT, OBSERVATION
from sensorgym.deploy.spaces import ActionSpace

xp: Any = ndonnx


class Graph:
    """One step of an agent.

    Args:
        space: The action space, or None if it is of a kind that the memory cannot hold.
        rows: 1 for a graph that takes one row, or None for any number.

    Attributes:
        model: The graph to ship.
        probe: A graph with the same inputs, whose outputs are the readings of a replica's stages.
        memory_size: The width of the memory.
    """

    def __init__(
        self, plan: Plan, policy: Policy | None, space: ActionSpace | None, rows: int | None
    ) -> None:
        self.rows, replica = rows, plan.replica()
        inputs = {
            name: self._argument(stage.spec.shape, xp.from_numpy_dtype(stage.spec.dtype))
            for name, stage in plan.inputs.items()
        }
        if policy and policy.is_masked and space is not None:
            inputs[MASK] = self._argument((sum(branches_of(space)),), xp.bool)
        began = inputs[IS_FIRST] = self._argument((), xp.bool)
        memory = self._memory(replica, inputs, policy, space)
        self.memory_size = memory.size
        inputs[MEMORY_IN] = self._argument((memory.size,), xp.float32)

        before = memory.unpack(inputs[MEMORY_IN])
        states: dict[Any, Any] = {key: it for key, it in before.items() if isinstance(key, tuple)}
        readings, states = trace_stages(replica, inputs, began, before[ACTION], states)
        by_name = {name: readings[stage] for name, stage in replica.outputs.items()}
        if policy is None:
            outputs = {OBSERVATION: Layout("flat", replica.specs).assemble(xp, by_name)[WHOLE]}
        else:
            action, own_states = _act(policy, by_name, inputs, before)
            outputs, states = {ACTION: action}, states | own_states | {ACTION: action}
        outputs[MEMORY_OUT] = memory.pack(before | states)

        self.model = self._built(inputs, outputs)
        probes = {f"stage/{i}": readings[stage] for i, stage in enumerate(replica.stages)}
        self.probe = self._built(inputs, probes)

    def _argument(self, shape: tuple[int, ...], dtype: Any) -> Any:
        return xp.argument(shape=(self.rows or "rows", *shape), dtype=dtype)

    def _memory(
        self,
        replica: Suite,
        inputs: Mapping[str, Any],
        policy: Policy | None,
        space: ActionSpace | None,
    ) -> Memory:
        """A first trace finds the states. With no action space, one unused number comes first."""
        action = self._argument((() if space is None else space.shape) or (), xp.float32)
        states = trace_stages(replica, inputs, inputs[IS_FIRST], action, {})[1]
        for name, size in policy.state_sizes.items() if policy else ():
            states[f"policy/{name}"] = self._argument((size,), xp.float32)
        return Memory({ACTION: action} | states)

    def _built(self, inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> onnx.ModelProto:
        model: onnx.ModelProto = xp.build(inputs, outputs)
        del model.metadata_props[:]
        for output in model.graph.output if self.rows is None else ():
            output.type.tensor_type.shape.dim[0].dim_param = "rows"
        return model


def _act(
    policy: Policy, readings: dict[str, Any], inputs: Mapping[str, Any], before: Mapping[Any, Any]
) -> tuple[Any, dict[Any, Any]]:
    """The action, and the policy's next states. A sensor that stays behind reads as zeros."""
    began, mask = xp.reshape(inputs[IS_FIRST], (-1, 1)), inputs[MASK] if policy.is_masked else None
    for name, spec in policy.layout.specs.items():
        if name not in readings:
            zeros = xp.zeros((1, *spec.shape), dtype=xp.from_numpy_dtype(spec.dtype))
            like = per_row(xp, began, zeros.ndim)
            readings = readings | {name: broadcast_rows(xp, zeros, like, spec.shape)}

    def run(feeds: dict[str, Any]) -> dict[str, Any]:
        given = {name: array.unwrap_spox() for name, array in feeds.items()}
        return {name: xp.asarray(it) for name, it in spox.inline(policy.model)(**given).items()}

    states = {name: xp.where(began, 0.0, before[f"policy/{name}"]) for name in policy.state_sizes}
    output, states = policy.call(xp, run, policy.layout.assemble(xp, readings), mask, states)
    return policy.decode(xp, output, mask), {f"policy/{name}": it for name, it in states.items()}
