"""The arguments of the ``serve`` and ``launcher`` commands, and the batch of envs they serve."""

import argparse
import contextlib
from collections.abc import Iterator
from typing import Any

import gymnasium as gym

from sensorgym.cli import arguments, env_setup, user_imports
from sensorgym.cli.env_lookup import gymnasium_id

_DEFAULT_ROWS = 64
_MAX_ROWS = 2**16  # More would not fit in one message to the trainer.


def add_arguments(parser: argparse.ArgumentParser, default_encoder: str) -> None:
    """Add ENV and the serving options. ``default_encoder`` is only for the help text."""
    arguments.add_env(parser, arguments.OR_PETTINGZOO)
    help_text = f"how many agents play at once, in all worlds (default: {_DEFAULT_ROWS})"
    arguments.add_count(parser, "--rows", None, help_text)
    parser.add_argument(
        "--behavior", metavar="NAME", help="its name for the trainer (default: the env's)"
    )
    parser.add_argument(
        "--on-parameters",
        metavar="MODULE:FUNCTION",
        help="called with the whole batch and a dict of the trainer's environment parameters",
    )
    parser.add_argument(
        "--stat",
        action="append",
        default=[],
        metavar="KEY",
        help="an entry of info for the trainer's statistics; may be repeated",
    )
    help_text = f"the trainer's vis_encode_type (default: {default_encoder})"
    parser.add_argument("--encoder", metavar="NAME", help=help_text)
    parser.add_argument("--statistics", metavar="FILE", help="for sensors with normalize")


def on_parameters(args: argparse.Namespace) -> Any:
    """The function that ``--on-parameters`` names, or None."""
    name = args.on_parameters
    return None if name is None else user_imports.import_function("--on-parameters", name)


@contextlib.contextmanager
def open_batch(args: argparse.Namespace) -> Iterator[Any]:
    """Make a PettingZoo env, a `Task`'s own vector env, or else a vector env of copies."""
    with env_setup.headless(), contextlib.closing(_make_batch(args)) as env:
        yield env


def _make_batch(args: argparse.Namespace) -> Any:
    from sensorgym.envs.task import Task
    from sensorgym.inspector.wrapping import is_team
    from sensorgym.wrappers import vector

    def make_one() -> Any:
        env = env_setup.make_with_sensors(args, multi_agent=True)
        return _with_statistics(env, args.statistics)

    rows = args.rows or _DEFAULT_ROWS
    if rows > _MAX_ROWS:
        raise ValueError(f"--rows must be at most {_MAX_ROWS:,}, found {rows:,}")
    first = make_one()
    if is_team(first) and args.rows is None:
        return first
    first.close()
    if is_team(first):
        raise ValueError(
            "a PettingZoo env is one world, so leave --rows out. --num-envs adds more workers."
        )
    spec = first.unwrapped.spec
    # If ENV is a function, it may change its env in ways that the Task's vector env would not have.
    is_task = isinstance(first.unwrapped, Task) and gymnasium_id(args.env)
    if is_task and spec and spec.vector_entry_point:
        native = gym.make_vec(spec.id, rows, render_mode="rgb_array")
        return _with_statistics(vector.SensorObservation(native, args.sensors), args.statistics)
    env: Any = gym.vector.SyncVectorEnv([make_one] * rows)
    env.spec = spec
    return env


def _with_statistics(env: Any, path: str | None) -> Any:
    advice = " Or leave normalising to the trainer, with normalize: true in its network_settings."
    env_setup.freeze_statistics(env, path, advice=advice)
    return env
