"""The steps of `export`, from an env and a policy to the bytes of a file."""

import contextlib
import copy
import functools
import os
import sys
import warnings
import zipfile
from collections.abc import Callable, Sequence
from typing import Any

import onnx

from sensorgym import __version__
from sensorgym._base import checks
from sensorgym._base.descriptions import owner_of
from sensorgym._base.extras import needing
from sensorgym._base.warnings import SensorWarning
from sensorgym.deploy import agent_file
from sensorgym.deploy._export import wrapped_env
from sensorgym.deploy._export.checking import check
from sensorgym.deploy._export.graph import Graph
from sensorgym.deploy._export.metadata import manifest_of
from sensorgym.deploy._export.observations import Layout, layouts_to_try
from sensorgym.deploy._export.onnx_policy import from_onnx, load
from sensorgym.deploy._export.plan import Plan
from sensorgym.deploy._export.policy import Policy
from sensorgym.deploy._export.unity_policy import from_unity
from sensorgym.deploy._export.wrapped_env import OWNER
from sensorgym.deploy.agent_file import ACTION, MASK, OBSERVATION, Manifest
from sensorgym.deploy.spaces import ActionSpace

_Converter = Callable[[Sequence[Layout], Any, int | None], Policy]


def build(env: Any, given: Any, sensors: Any, agent: Any, keep_delays: Any) -> bytes:
    """The file for the arguments of `export`."""
    suite, agent = wrapped_env.find_suite(env, agent)
    action_wrapper = wrapped_env.check_outer_wrappers(env)
    space = copy.deepcopy(wrapped_env.action_space_of(action_wrapper, suite))
    space = _checked_space(space, needed=given is not None)
    own = [agent_file.IS_FIRST, agent_file.MEMORY_IN, agent_file.MEMORY_OUT]
    own.append(OBSERVATION if given is None else ACTION)
    plan = Plan(suite, sensors, keep_delays, own)
    plan.check_statistics(suite.inputs.rows + 1)  # One reset is no training.
    _check_sources(action_wrapper, plan)
    layouts = layouts_to_try(suite, list(plan.outputs))

    def attempt(convert: _Converter | None, rows: int | None) -> bytes:
        policy = convert and convert(layouts, space, rows)
        plan = Plan(suite, sensors, keep_delays, own + [MASK] * bool(policy and policy.is_masked))
        graph = Graph(plan, policy, space, rows or (policy.rows if policy else None))
        data = _serialized(graph.model, manifest_of(plan, graph, policy, space, agent))
        check(graph, data, plan, policy, space)
        return data

    with contextlib.ExitStack() as stack:
        convert = _converter(given, env, plan, stack)
        try:
            return attempt(convert, None)
        except ValueError as error:  # Much code works only when it knows the number of rows.
            data = attempt(convert, 1)
            message = f"the file takes one row at a time, as an Agent gives it. For more: {error}"
            warnings.warn(message, SensorWarning, stacklevel=3)
            return data


def _converter(given: Any, env: Any, plan: Plan, stack: contextlib.ExitStack) -> _Converter | None:
    """What turns this kind of policy into ONNX. A library is imported only for its own."""
    if given is None:
        return None
    is_path = isinstance(given, str | os.PathLike)
    if is_path and not os.path.exists(given) and os.path.exists(f"{os.fspath(given)}.zip"):
        given = f"{os.fspath(given)}.zip"  # as Stable-Baselines3 saves it
    if is_path and not zipfile.is_zipfile(given):
        model = load(given)
        is_unitys = any(output.name == "version_number" for output in model.graph.output)
        convert = from_unity if is_unitys else from_onnx
        return lambda layouts, space, rows: convert(given, model, layouts, space)
    if is_path or _is_instance(given, "stable_baselines3.common.base_class", "BaseAlgorithm"):
        with needing("stable_baselines3", "sb3"):
            from sensorgym.deploy._export.sb3_model import load_network, network_of
        given = (load_network if is_path else network_of)(given, env, plan)
    if not _is_instance(given, "torch.nn", "Module"):
        raise TypeError(
            f"{OWNER}: policy must be a Stable-Baselines3 model, a torch module, the path of an "
            f"ONNX file, or None, found {checks.show(given)}"
        )
    from sensorgym.deploy._export.module_policy import from_module
    from sensorgym.deploy._export.torch_actor import evaluating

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


def _check_sources(outer: Any, plan: Plan) -> None:
    """Refuse a wrapper that would leave a sensor with other values than it read in training."""
    inner = wrapped_env.inner_normalizer(plan.suite)
    for stage in (*plan.of_action, *plan.inputs.values()):
        if outer is not None and "action" in stage.roots:
            raise ValueError(
                f"{OWNER}: {owner_of(stage.sensor)} reads the action after {type(outer).__name__} "
                "has changed it, which the file would not. Put that wrapper inside "
                "SensorObservation."
            )
        if inner is not None and "obs" in stage.roots:
            raise ValueError(
                f"{OWNER}: {owner_of(stage.sensor)} reads what {type(inner).__name__} gives, whose "
                "statistics the file would lack. Train with .normalize() in its place."
            )


def _serialized(model: onnx.ModelProto, manifest: Manifest) -> bytes:
    model.producer_name, model.producer_version = agent_file.PRODUCER, __version__
    onnx.helper.set_model_props(model, {agent_file.PRODUCER: manifest.to_json()})
    return agent_file.sealed(model.SerializeToString())
