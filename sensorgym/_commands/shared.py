"""The arguments that several commands take, and the env and policy that they name."""

import argparse
import contextlib
import difflib
import importlib
import os
import pkgutil
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id

from sensorgym import _checks


def add_env(parser: argparse.ArgumentParser, also: str = "") -> None:
    """Add ENV and ``--sensors``."""
    parser.add_argument(
        "env", metavar="ENV", help=f"a Gymnasium id, or module:Id to import a module first{also}"
    )
    parser.add_argument(
        "--sensors",
        metavar="FILE",
        help="a sensor file (default: the env's default_sensors, else its own observation)",
    )


def add_policy(parser: argparse.ArgumentParser, default: str, *others: str) -> None:
    """Add ``--policy`` and ``--seed``."""
    names = ", ".join((*others, "random", "expert"))
    parser.add_argument("--policy", help=f"{names}, or module:function (default: {default})")
    parser.add_argument("--seed", type=_seed, default=0, help="of the first episode (default: 0)")


def add_max_steps(parser: argparse.ArgumentParser, default: int, when: str = "") -> None:
    """Add ``--max-steps``."""
    words = f"where to cut an episode short{when} (default: {default})"
    parser.add_argument("--max-steps", type=count, default=default, metavar="N", help=words)


def count(word: str) -> int:
    """An argument that is a whole number of at least 1."""
    return _whole(word, 1)


def _seed(word: str) -> int:
    return _whole(word, 0)


def _whole(word: str, least: int) -> int:
    with contextlib.suppress(ValueError):
        if int(word) >= least:
            return int(word)
    raise argparse.ArgumentTypeError(f"must be a whole number of at least {least}, found {word!r}")


@contextlib.contextmanager
def opened(args: argparse.Namespace) -> Iterator[gym.Env[Any, Any]]:
    """The env that the arguments name, with its sensors. It renders if it can."""
    from sensorgym.files import load_sensors
    from sensorgym.inspector.wrapping import with_sensors
    from sensorgym.wrappers import SensorObservation

    loaded = None if args.sensors is None else load_sensors(args.sensors)
    env_id = _registered(args.env)
    env = gym.make(env_id, disable_env_checker=True)
    if env.render_mode != "rgb_array" and "rgb_array" in env.metadata.get("render_modes", ()):
        env.close()
        env = gym.make(env_id, disable_env_checker=True, render_mode="rgb_array")
    try:
        env = SensorObservation(env, loaded[0], scene=loaded[1]) if loaded else with_sensors(env)
        yield env
    finally:
        env.close()


@contextlib.contextmanager
def headless() -> Iterator[None]:
    """Keep an env's pygame from looking for a screen and a sound card, and complaining."""
    added = [name for name in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER") if name not in os.environ]
    os.environ.update(dict.fromkeys(added, "dummy"))
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def policy(word: str | None) -> Any:
    """The function that ``module:function`` names. Any other word stays as it is."""
    if word is None or ":" not in word:
        return word
    try:
        found = pkgutil.resolve_name(word)
    except (AttributeError, ImportError, ValueError) as error:
        raise ValueError(f"--policy {word!r} cannot be imported: {error}") from error
    if not callable(found):
        raise TypeError(f"--policy {word!r} must be a function, found {_checks.show(found)}")
    return found


def progress(total: int, title: str, unit: str) -> Any:
    """A progress bar on stderr. It waits a moment, so that an early error stands alone."""
    from tqdm import tqdm

    return tqdm(total=total, desc=title, unit=f" {unit}", delay=0.01)


def import_module(name: str) -> None:
    """Import a module, so that it registers its envs."""
    if not all(part.isidentifier() for part in name.split(".")):
        raise ValueError(f"expected a module's name, such as my_game.envs, found {name!r}")
    importlib.import_module(name)


def _registered(word: str) -> str:
    """The id that Gymnasium knows the env by."""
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
    # Names count before namespaces, so that a missing namespace does not mislead.
    name = env_id.rpartition("/")[2]
    best = max(
        reversed(gym.registry),  # Of versions that are as close, the newest wins.
        key=lambda known: (_likeness(name, known.rpartition("/")[2]), _likeness(env_id, known)),
    )
    raise ValueError(f"there is no env {env_id!r}. The closest is {best!r}.")


def _likeness(word: str, other: str) -> float:
    return difflib.SequenceMatcher(None, word[:200].lower(), other.lower()).ratio()
