"""Writes down what an `Agent` must know of a graph."""

import math
from typing import Any

from sensorgym.core.sensor import Sensor, name_of
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.suite import Suite
from sensorgym.deploy._export.actions import branches_of
from sensorgym.deploy._export.graph import Graph
from sensorgym.deploy._export.plan import Plan
from sensorgym.deploy._export.policy import Policy
from sensorgym.deploy._export.wrapped_env import time_step
from sensorgym.deploy.agent_file import ACTION, MASK, OBSERVATION, Input, Manifest
from sensorgym.deploy.measuring import tags_of
from sensorgym.files.sensors import to_text


def manifest_of(
    plan: Plan, graph: Graph, policy: Policy | None, space: Any, agent: Any
) -> Manifest:
    """The manifest of a graph. ``space`` is its action space, or None."""
    suite, stages = plan.suite, plan.inputs.values()
    inputs = {
        name: Input(stage.spec, stage.batch.saturates, _text([stage.sensor], None))
        for name, stage in plan.inputs.items()
    }
    if policy and policy.is_masked:
        spec = ObservationSpec(sum(branches_of(space)), bool, continuous=False)
        inputs[MASK] = Input(spec, (True, True), None)
    is_supplied = any(stage.is_supplied for stage in stages)  # It does not say what it would read.
    measuring = [inner for stage in stages for inner in stage.walk()]
    uses_world = is_supplied or any(stage.worlds for stage in measuring)
    roots = {root for stage in measuring for root in stage.roots}
    source_spaces = {
        root: own for root, own in suite.inputs.spaces.items() if root in roots or is_supplied
    }
    adapter = suite.adapter if uses_world else None
    scene = _text([], adapter) if adapter else None
    behind = [name for name in suite.specs if name not in plan.outputs]
    size = sum(stage.spec.size for stage in plan.outputs.values())
    return Manifest(
        inputs=inputs,
        sensors={name: repr(stage.sensor) for name, stage in plan.outputs.items()},
        without_input=behind + [name_of(stage.sensor) for stage in plan.of_action],
        output=ACTION if policy else OBSERVATION,
        output_size=math.prod(space.shape) if policy else size,
        is_masked=bool(policy and policy.is_masked),
        needs_mask=bool(policy and policy.needs_mask),
        reads_action=bool(plan.of_action) or "action" in roots,
        memory_size=graph.memory_size,
        rows=graph.rows,
        action_space=space,
        source_spaces=source_spaces,
        dt=time_step(suite),
        scene=scene,
        lacks_scene=bool(adapter) and scene is None,
        tags=_tags(suite) if uses_world else None,
        agent=agent,
        team=list(suite.inputs.roster.names),
        agents=list(suite.inputs.places),
    )


def _text(sensors: list[Sensor], adapter: Any) -> str | None:
    try:
        return to_text(sensors, adapter)
    except ValueError:
        return None


def _tags(suite: Suite) -> list[str] | None:
    """The tags of the training's world. A `Scene` has them only once the env has been reset."""
    if suite.adapter:
        return tags_of(suite.adapter)
    world = suite.worlds.first
    return sorted(filter(None, world.tags())) or None if world else None
