"""The arguments that ``serve`` and ``launcher`` share, and the batch of envs that they name."""

import argparse
import contextlib
from collections.abc import Iterator
from typing import Any

import gymnasium as gym

from sensorgym.cli import shared

_ROWS = 64
_MOST_ROWS = 2**16  # More would not fit in one message to the trainer.


def add_arguments(parser: argparse.ArgumentParser, encoder: str) -> None:
    """Add ENV and what says how it is served. ``encoder`` describes that option's default."""
    shared.add_env(parser, shared.OR_TEAM)
    parser.add_argument(
        "--rows",
        type=shared.count,
        metavar="N",
        help=f"how many agents play at once, in all worlds (default: {_ROWS})",
    )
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
    parser.add_argument(
        "--encoder", metavar="NAME", help=f"the trainer's vis_encode_type (default: {encoder})"
    )
    parser.add_argument("--statistics", metavar="FILE", help="for sensors with normalize")


def on_parameters(args: argparse.Namespace) -> Any:
    """The function that ``--on-parameters`` names, or None."""
    word = args.on_parameters
    return None if word is None else shared.function("--on-parameters", word)


@contextlib.contextmanager
def opened(args: argparse.Namespace) -> Iterator[Any]:
    """The env with its sensors: a PettingZoo env, the native batch of a `Task`, or else copies."""
    with shared.headless(), contextlib.closing(_batch(args)) as env:
        yield env


def _batch(args: argparse.Namespace) -> Any:
    from sensorgym.envs.task import Task
    from sensorgym.inspector.wrapping import is_team
    from sensorgym.wrappers import vector

    def one() -> Any:
        return _frozen(shared.sensed(args, teams=True), args.statistics)

    rows = args.rows or _ROWS
    if rows > _MOST_ROWS:
        raise ValueError(f"--rows must be at most {_MOST_ROWS:,}, found {rows:,}")
    first = one()
    if is_team(first) and args.rows is None:
        return first
    first.close()
    if is_team(first):
        raise ValueError(
            "a PettingZoo env is one world, so leave --rows out. --num-envs adds more workers."
        )
    spec = first.unwrapped.spec
    if isinstance(first.unwrapped, Task) and spec and spec.vector_entry_point and _is_id(args.env):
        native = gym.make_vec(spec.id, rows, render_mode="rgb_array")
        return _frozen(vector.SensorObservation(native, args.sensors), args.statistics)
    env: Any = gym.vector.SyncVectorEnv([one] * rows)
    env.spec = spec
    return env


def _is_id(word: str) -> bool:
    """Whether ENV is a Gymnasium id. A function may change its env, and a batch would not."""
    try:
        return bool(shared.registered(word))
    except ValueError:
        return False


def _frozen(env: Any, path: str | None) -> Any:
    """The env, with the statistics of a file."""
    advice = " Or leave normalising to the trainer, with normalize: true in its network_settings."
    shared.give_statistics(env, path, advice=advice)
    return env
