"""The steps of `export`, from an env and a policy to the bytes of a file."""

import contextlib
import copy
import functools
import math
import os
import sys
import warnings
import zipfile
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import onnx

from sensorgym import __version__
from sensorgym._base import checks
from sensorgym._base.descriptions import owner_of
from sensorgym._base.extras import needing
from sensorgym._base.warnings import SensorWarning
from sensorgym.core.sensor import Sensor, name_of
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.suite import Suite
from sensorgym.deploy import agent_file
from sensorgym.deploy._export import wrapped_env
from sensorgym.deploy._export.actions import branches_of
from sensorgym.deploy._export.checking import check
from sensorgym.deploy._export.graph import Graph
from sensorgym.deploy._export.observations import Layout, layouts_to_try
from sensorgym.deploy._export.onnx_policy import from_onnx, load
from sensorgym.deploy._export.plan import Plan, chosen_names
from sensorgym.deploy._export.policy import Policy
from sensorgym.deploy._export.unity_policy import from_unity
from sensorgym.deploy._export.wrapped_env import OWNER
from sensorgym.deploy.agent_file import ACTION, MASK, OBSERVATION, Input, Manifest
from sensorgym.deploy.measuring import tags_of
from sensorgym.deploy.spaces import ActionSpace
from sensorgym.files.sensors import to_text

_Converter = Callable[[Sequence[Layout], Any, int | None], Policy]


def build(env: Any, given: Any, sensors: Any, agent: Any, keep_delays: Any) -> bytes:
    """The file for the arguments of `export`."""
    suite, agent = wrapped_env.find_suite(env, agent)
    wrapped_env.check_outer_wrappers(env)
    space = copy.deepcopy(wrapped_env.action_space_of(env, suite))
    space = _checked_space(space, needed=given is not None)
    layouts = layouts_to_try(suite, chosen_names(suite, sensors))
    own = [agent_file.IS_FIRST, agent_file.MEMORY_IN, agent_file.MEMORY_OUT]
    own.append(OBSERVATION if given is None else ACTION)
    _check_actions(env, Plan(suite, sensors, keep_delays, own))

    def attempt(convert: _Converter | None, rows: int | None) -> bytes:
        policy = convert and convert(layouts, space, rows)
        plan = Plan(suite, sensors, keep_delays, own + [MASK] * bool(policy and policy.is_masked))
        graph = Graph(plan, policy, space, rows or (policy.rows if policy else None))
        data = _serialized(graph.model, _manifest(plan, graph, policy, space, agent))
        check(graph, data, plan, policy, space)
        return data

    with contextlib.ExitStack() as stack:
        convert = _converter(given, env, stack)
        try:
            return attempt(convert, None)
        except ValueError as error:  # Much code works only when it knows the number of rows.
            data = attempt(convert, 1)
            message = f"the file takes one row at a time, as an Agent gives it. For more: {error}"
            warnings.warn(message, SensorWarning, stacklevel=3)
            return data


def _converter(given: Any, env: Any, stack: contextlib.ExitStack) -> _Converter | None:
    """What turns this kind of policy into ONNX. A library is imported only for its own."""
    if given is None:
        return None
    is_path = isinstance(given, str | os.PathLike)
    if is_path and not (zipfile.is_zipfile(given) or os.fspath(given).lower().endswith(".zip")):
        model = load(given)
        is_unitys = any(output.name == "version_number" for output in model.graph.output)
        convert = from_unity if is_unitys else from_onnx
        return lambda layouts, space, rows: convert(given, model, layouts, space)
    if is_path or _is_instance(given, "stable_baselines3.common.base_class", "BaseAlgorithm"):
        with needing("stable_baselines3", "sb3"):
            from sensorgym.deploy._export.sb3_policy import load_network, network_of
        given = load_network(given, env) if is_path else network_of(given, env)
    if not _is_instance(given, "torch.nn", "Module"):
        raise TypeError(
            f"{OWNER}: policy must be a Stable-Baselines3 model, a torch module, the path of an "
            f"ONNX file, or None, found {checks.show(given)}"
        )
    from sensorgym.deploy._export.torch_policy import evaluating, from_module

    stack.enter_context(evaluating(given))
    if _is_instance(given, "stable_baselines3.common.policies", "BasePolicy"):
        from sensorgym.deploy._export.sb3_policy import from_sb3

        return functools.partial(from_sb3, given)
    return functools.partial(from_module, given)


def _is_instance(value: Any, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _checked_space(space: Any, needed: bool) -> ActionSpace | None:
    if isinstance(space, ActionSpace):
        return space
    if needed:
        raise ValueError(
            f"{OWNER}: the action space must be a Box, Discrete, MultiDiscrete or MultiBinary, "
            f"found {space}" + (". Give the suite action_space=." if space is None else "")
        )
    return None


def _check_actions(env: Any, plan: Plan) -> None:
    """The file remembers the action that it gives, which must be the one that the sensors read."""
    wrapper = wrapped_env.action_wrapper(env)
    for stage in (*plan.of_action, *plan.inputs.values()) if wrapper is not None else ():
        if "action" in stage.roots:
            raise ValueError(
                f"{OWNER}: {owner_of(stage.sensor)} reads the action after "
                f"{type(wrapper).__name__} has changed it, which the file would not. Put that "
                "wrapper inside SensorObservation."
            )


def _manifest(plan: Plan, graph: Graph, policy: Policy | None, space: Any, agent: Any) -> Manifest:
    suite, stages = plan.suite, plan.inputs.values()
    inputs = {
        name: Input(stage.spec, stage.batch.saturates, _text([stage.sensor], None))
        for name, stage in plan.inputs.items()
    }
    if policy and policy.is_masked:
        spec = ObservationSpec(sum(branches_of(space)), bool, continuous=False)
        inputs[MASK] = Input(spec, (True, True), None)
    uses_world = any(inner.uses_world for stage in stages for inner in stage.walk())
    uses_world = uses_world or any(stage.is_supplied for stage in stages)
    reads_obs = any(
        "obs" in inner.roots or inner.is_supplied for it in stages for inner in it.walk()
    )
    dt = getattr(suite.inputs.unwrapped, "dt", None)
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
        reads_action=bool(plan.of_action),
        memory_size=graph.memory_size,
        rows=graph.rows,
        action_space=space,
        observation_space=suite.inputs.spaces["obs"] if reads_obs else None,
        dt=float(dt) if isinstance(dt, Real) and 0 < float(dt) < math.inf else None,
        scene=_text([], suite.adapter) if suite.adapter and uses_world else None,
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
    world = suite.worlds.world
    return sorted(filter(None, world.tags())) or None if world else None


def _serialized(model: onnx.ModelProto, manifest: Manifest) -> bytes:
    model.producer_name, model.producer_version = agent_file.PRODUCER, __version__
    onnx.helper.set_model_props(model, {agent_file.PRODUCER: manifest.to_json()})
    return agent_file.sealed(model.SerializeToString())
