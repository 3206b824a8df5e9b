"""Sets up the env that a command runs: makes it, adds its sensors and loads their statistics."""

import argparse
import contextlib
import os
from collections.abc import Iterator
from typing import Any

from sensorgym._base import checks
from sensorgym.cli.agent_player import names_onnx, sensors_to_show
from sensorgym.cli.env_lookup import make_env
from sensorgym.cli.user_imports import import_module


@contextlib.contextmanager
def open_env(
    args: argparse.Namespace, multi_agent: bool = False, view_only: bool = False
) -> Iterator[Any]:
    """Make the env with its sensors and statistics, and close it afterwards.

    With ``multi_agent``, ENV may also be a PettingZoo id or a function. With ``view_only``, sensors
    that normalise need no statistics file, unless the user's own policy acts on their readings.
    If that is an exported agent, the sensors are by default those that it measures with.
    """
    agent_file = args.policy if view_only and names_onnx(args.policy) else None
    with contextlib.closing(make_with_sensors(args, multi_agent, agent_file)) as env:
        if "statistics" in args:
            allow_empty = view_only and args.policy in (
                agent_file,
                None,
                "keyboard",
                "random",
                "expert",
            )
            freeze_statistics(env, args.statistics, allow_empty)
        yield env


def make_with_sensors(
    args: argparse.Namespace, multi_agent: bool = False, agent_file: str | None = None
) -> Any:
    """Make the env with its sensors, but load no statistics. The caller must close it."""
    from sensorgym.files import load_sensors
    from sensorgym.inspector.wrapping import is_team, team_with_sensors, with_sensors, wrapper_for

    for module in args.imports:
        import_module(module)
    env = make_env(args.env, multi_agent)  # First, as the sensor file may name its classes.
    try:
        flatten = getattr(args, "flatten", False)
        if args.sensors is not None:
            path, (sensors, scene) = args.sensors, load_sensors(args.sensors)
        else:
            path = agent_file or args.env
            sensors, scene = sensors_to_show(agent_file, env) if agent_file else ([], None)
        if sensors or flatten:
            with checks.within_memory(path):
                return wrapper_for(env)(env, sensors or None, scene=scene, flatten=flatten)
        return team_with_sensors(env) if is_team(env) else with_sensors(env)
    except BaseException:
        env.close()
        raise


def freeze_statistics(
    env: Any, path: str | None, allow_empty: bool = False, advice: str = ""
) -> None:
    """Load the normalisation statistics, if a file is given, and stop them from being updated."""
    from sensorgym.core.statistics import is_empty
    from sensorgym.wrappers.chain import find_sensors

    statistics = find_sensors(env).statistics
    if path is not None:
        statistics.load(path)
    statistics.frozen = not is_empty(statistics)
    if not (statistics.frozen or allow_empty):
        raise ValueError(
            f"the normalised sensors {checks.show(list(statistics))} have no statistics. Pass "
            f"--statistics FILE, with those of the policy's training.{advice}"
        )


@contextlib.contextmanager
def headless() -> Iterator[None]:
    """Give pygame dummy drivers, so that it does not complain of a missing screen or sound card."""
    added = [name for name in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER") if name not in os.environ]
    os.environ.update(dict.fromkeys(added, "dummy"))
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def find_agent(env: Any, name: str | None) -> Any:
    """The agent with this name. An agent's id may be a number, and the argument is a string."""
    return next((it for it in getattr(env, "possible_agents", ()) if str(it) == name), name)
