"""Makes the env that a word of the command line names."""

import contextlib
import difflib
import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id

from sensorgym._base import checks


def make(word: str, teams: bool) -> Any:
    """A new env, which renders if it can. Without ``teams`` the word must be a Gymnasium id."""
    from sensorgym.inspector.wrapping import is_team

    maker: Callable[..., Any]
    if teams and _gymnasium_id(word) is None:
        maker = _other_maker(word)
    else:
        maker = functools.partial(gym.make, registered(word), disable_env_checker=True)
    env: Any = maker()
    if not (is_team(env) or isinstance(env, gym.Env)):
        raise TypeError(
            f"{word!r} must make a single Gymnasium or PettingZoo env, found {checks.show(env)}"
        )
    can_render = "rgb_array" in env.metadata.get("render_modes", ()) and _takes_render_mode(maker)
    if can_render and getattr(env, "render_mode", None) != "rgb_array":
        env.close()
        env = maker(render_mode="rgb_array")
    return env


def registered(word: str) -> str:
    """The id that Gymnasium knows the env by."""
    if (found := _gymnasium_id(word)) is not None:
        return found
    name = word.rpartition(":")[2]
    if name in _pettingzoo_makers() or callable(_members(word).get(name)):
        raise ValueError(f"this command takes only a Gymnasium id, found {word!r}")
    raise _unknown(name, list(gym.registry))


def import_module(name: str) -> None:
    """Import a module that the command line names, so that its envs and classes are known."""
    if not all(part.isidentifier() for part in name.split(".")):
        raise ValueError(f"expected a module's name, such as my_game.envs, found {name!r}")
    search_this_folder()
    try:
        importlib.import_module(name)
    except SystemExit as stop:
        raise exited(f"the module {name!r}", stop) from stop


def search_this_folder() -> None:
    """Let imports find the current folder's modules. Only a module that the user names needs it."""
    if "" not in sys.path:
        sys.path.append("")


def exited(what: str, stop: SystemExit) -> ValueError:
    """The error for a module that exits when it is imported."""
    return ValueError(
        f"{what} cannot be imported: it exits, with {stop!r}. Put its script under "
        "if __name__ == '__main__'."
    )


def _gymnasium_id(word: str) -> str | None:
    """The id that Gymnasium knows the env by, if it does, once the word's module is imported."""
    if word.lower().endswith(".demo"):
        raise ValueError(f"expected an env id, found a recording. Use: sensorgym demo {word}")
    module, colon, env_id = word.rpartition(":")
    if colon:
        import_module(module)
    with contextlib.suppress(gym.error.Error):
        namespace, name, version = parse_env_id(env_id)
        if version is None:
            version = find_highest_version(namespace, name)
        if (found := get_env_id(namespace, name, version)) in gym.registry:
            return found
    return None


def _other_maker(word: str) -> Callable[..., Any]:
    """The function that a word names, or one that makes the env of a PettingZoo id."""
    name, members = word.rpartition(":")[2], _members(word)
    if callable(function := members.get(name)):
        return function  # type: ignore[no-any-return]
    makers = _pettingzoo_makers()
    if name not in makers:
        functions = [key for key, it in members.items() if callable(it) and key[0] != "_"]
        raise _unknown(name, [*functions, *makers, *gym.registry])
    return makers[name]


def _members(word: str) -> dict[str, Any]:
    """What the word's module holds, which is imported already."""
    module, colon, _ = word.rpartition(":")
    return vars(sys.modules[module]) if colon else {}


def _pettingzoo_makers() -> dict[str, Callable[..., Any]]:
    """By id, the parallel form of each env that has one, and else the turn-based form."""
    try:
        from pettingzoo import aec_registry, parallel_registry
    except ImportError:  # It is not installed, or is older than its registry.
        return {}
    kinds = dict.fromkeys(aec_registry, "aec") | dict.fromkeys(parallel_registry, "parallel")
    return {key: functools.partial(_registered_team, it, key) for key, it in kinds.items()}


def _registered_team(kind: str, env_id: str, **options: Any) -> Any:
    import pettingzoo
    from pettingzoo.env_registry.exceptions import PettingZooRegistryError

    try:
        return pettingzoo.make(kind, env_id, **options)
    except PettingZooRegistryError as error:  # A package that the env needs is missing.
        raise ImportError(str(error)) from error


def _takes_render_mode(maker: Callable[..., Any]) -> bool:
    parameters = inspect.signature(maker).parameters.values()
    return any(it.name == "render_mode" or it.kind is it.VAR_KEYWORD for it in parameters)


def _unknown(env_id: str, known: Sequence[str]) -> ValueError:
    # Names count before namespaces, so that a missing namespace does not mislead.
    name = env_id.rpartition("/")[2]
    best = max(
        reversed(known),  # Of versions that are as close, the newest wins.
        key=lambda other: (_likeness(name, other.rpartition("/")[2]), _likeness(env_id, other)),
    )
    return ValueError(f"there is no env {env_id!r}. The closest is {best!r}.")


def _likeness(word: str, other: str) -> float:
    return difflib.SequenceMatcher(None, word[:200].lower(), other.lower()).ratio()
