"""Finds the env that the ENV argument names: a Gymnasium id, a PettingZoo id or a function."""

import contextlib
import difflib
import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id

from sensorgym._base import checks
from sensorgym.cli.agent_player import names_onnx
from sensorgym.cli.user_imports import import_module


def make_env(argument: str, multi_agent: bool) -> Any:
    """Make the env, able to render if possible. Only ``multi_agent`` allows non-Gymnasium ids."""
    from sensorgym.inspector.wrapping import is_team

    factory: Callable[..., Any]
    if multi_agent and gymnasium_id(argument) is None:
        factory = _find_factory(argument)
    else:
        env_id = _require_gymnasium_id(argument)
        factory = functools.partial(gym.make, env_id, disable_env_checker=True)
    env: Any = factory()
    if not (is_team(env) or isinstance(env, gym.Env)):
        raise TypeError(
            f"{argument!r} must make a single Gymnasium or PettingZoo env, found {checks.show(env)}"
        )
    can_render = "rgb_array" in env.metadata.get("render_modes", ()) and _takes_render_mode(factory)
    if can_render and getattr(env, "render_mode", None) != "rgb_array":
        env.close()
        env = factory(render_mode="rgb_array")
    return env


def _require_gymnasium_id(argument: str) -> str:
    if (found := gymnasium_id(argument)) is not None:
        return found
    name = argument.rpartition(":")[2]
    if name in _pettingzoo_factories() or callable(_module_members(argument).get(name)):
        raise ValueError(f"this command takes only a Gymnasium id, found {argument!r}")
    raise _unknown_env_error(name, list(gym.registry))


def gymnasium_id(argument: str) -> str | None:
    """The full Gymnasium id for ENV, or None. For ``module:Id`` it imports the module first."""
    if argument.lower().endswith(".demo"):
        raise ValueError(f"expected an env id, found a recording. Use: sensorgym demo {argument}")
    if names_onnx(argument):
        raise ValueError(f"expected an env id, found a model. Use: ENV --policy {argument}")
    module, colon, env_id = argument.rpartition(":")
    if colon:
        import_module(module)
    with contextlib.suppress(gym.error.Error):
        namespace, name, version = parse_env_id(env_id)
        if version is None:
            version = find_highest_version(namespace, name)
        if (found := get_env_id(namespace, name, version)) in gym.registry:
            return found
    return None


def _find_factory(argument: str) -> Callable[..., Any]:
    """The function that makes the env, for ``module:function`` or a PettingZoo id."""
    name, members = argument.rpartition(":")[2], _module_members(argument)
    if callable(function := members.get(name)):
        return function  # type: ignore[no-any-return]
    factories = _pettingzoo_factories()
    if name not in factories:
        functions = [key for key, it in members.items() if callable(it) and key[0] != "_"]
        raise _unknown_env_error(name, [*functions, *factories, *gym.registry])
    return factories[name]


def _module_members(argument: str) -> dict[str, Any]:
    """The globals of the module in ``module:name``, which has been imported already."""
    module, colon, _ = argument.rpartition(":")
    return vars(sys.modules[module]) if colon else {}


def _pettingzoo_factories() -> dict[str, Callable[..., Any]]:
    """A function that makes each PettingZoo id: its parallel env, or else its turn-based one."""
    try:
        from pettingzoo import aec_registry, parallel_registry
    except ImportError:  # PettingZoo is not installed, or is too old to have a registry.
        return {}
    kinds = dict.fromkeys(aec_registry, "aec") | dict.fromkeys(parallel_registry, "parallel")
    return {key: functools.partial(_make_pettingzoo, it, key) for key, it in kinds.items()}


def _make_pettingzoo(kind: str, env_id: str, **options: Any) -> Any:
    import pettingzoo
    from pettingzoo.env_registry.exceptions import PettingZooRegistryError

    try:
        return pettingzoo.make(kind, env_id, **options)
    except PettingZooRegistryError as error:  # A package that the env needs is missing.
        raise ImportError(str(error)) from error


def _takes_render_mode(factory: Callable[..., Any]) -> bool:
    parameters = inspect.signature(factory).parameters.values()
    return any(it.name == "render_mode" or it.kind is it.VAR_KEYWORD for it in parameters)


def _unknown_env_error(env_id: str, known: Sequence[str]) -> ValueError:
    # Compare without namespaces first, so that Maze-v0 suggests sensorgym/Maze-v0.
    name = env_id.rpartition("/")[2]
    best = max(
        reversed(known),  # On a tie, the newest version wins.
        key=lambda other: (_similarity(name, other.rpartition("/")[2]), _similarity(env_id, other)),
    )
    return ValueError(f"there is no env {env_id!r}. The closest is {best!r}.")


def _similarity(name: str, other: str) -> float:
    return difflib.SequenceMatcher(None, name[:200].lower(), other.lower()).ratio()
