"""The arguments that several commands take, and the env and policy that they name."""

import argparse
import contextlib
import os
import pkgutil
from collections.abc import Iterator
from typing import Any

from sensorgym._base import checks
from sensorgym._base.text import printable
from sensorgym.cli.env_lookup import exited, import_module, make, search_this_folder
from sensorgym.cli.env_lookup import registered as registered

OR_TEAM = "; or a PettingZoo id; or module:function, which makes a Gymnasium or PettingZoo env"


def add_env(parser: argparse.ArgumentParser, also: str = "") -> None:
    """Add ENV, ``--sensors`` and ``--import``."""
    parser.add_argument(
        "env", metavar="ENV", help=f"a Gymnasium id, or module:Id to import a module first{also}"
    )
    parser.add_argument(
        "--sensors",
        metavar="FILE",
        help="a sensor file (default: the env's default_sensors, else its own observation)",
    )
    parser.add_argument(
        "--import",
        dest="imports",
        action="append",
        default=[],
        metavar="MODULE",
        help="import this first, so that the sensor file may name its classes; may be repeated",
    )


def add_policy(parser: argparse.ArgumentParser, default: str, *others: str) -> None:
    """Add ``--policy``, ``--statistics`` and ``--seed``."""
    names = ", ".join((*others, "random", "expert"))
    parser.add_argument("--policy", help=f"{names}, or module:function (default: {default})")
    parser.add_argument(
        "--statistics", metavar="FILE", help="the policy's statistics, for sensors with normalize"
    )
    parser.add_argument("--seed", type=_seed, default=0, help="of the first episode (default: 0)")


def add_max_steps(parser: argparse.ArgumentParser, default: int, when: str = "") -> None:
    """Add ``--max-steps``."""
    words = f"where to cut an episode short{when} (default: {default})"
    parser.add_argument("--max-steps", type=count, default=default, metavar="N", help=words)


def add_image_order(parser: argparse.ArgumentParser) -> None:
    """Add ``--image-order``."""
    parser.add_argument(
        "--image-order",
        choices=("chw", "hwc"),
        help="how a recording stores uncompressed images: chw from Unity's package 4.0.1 on, "
        "hwc from 3.0 to 4.0.0",
    )


def add_rescale(parser: argparse.ArgumentParser, words: str) -> None:
    """Add ``--rescale`` and ``--no-rescale``. With neither, the value is None."""
    words += " (default: yes, as serve has them)"
    parser.add_argument("--rescale", action=argparse.BooleanOptionalAction, help=words)


def say(line: str) -> None:
    """Print one line, with the control characters of the names in it escaped."""
    print(printable(line))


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
def opened(
    args: argparse.Namespace, teams: bool = False, only_shown: bool = False
) -> Iterator[Any]:
    """The env that the arguments name, with its sensors. It renders if it can.

    With ``teams``, it may be a PettingZoo env, or come from a function. Readings that are
    ``only_shown`` need no statistics file, unless a policy of the user's acts on them.
    """
    with contextlib.closing(sensed(args, teams)) as env:
        if "statistics" in args:
            may_learn = only_shown and args.policy in (None, "keyboard", "random", "expert")
            give_statistics(env, args.statistics, may_learn)
        yield env


def sensed(args: argparse.Namespace, teams: bool = False) -> Any:
    """A new env as `opened` gives it, without its statistics. The caller closes it."""
    from sensorgym.files import load_sensors
    from sensorgym.inspector.wrapping import is_team, team_with_sensors, with_sensors, wrapper_for

    for module in args.imports:
        import_module(module)
    env = make(args.env, teams)  # It comes before the file, which may name its classes.
    try:
        if args.sensors is not None:
            sensors, scene = load_sensors(args.sensors)
            with checks.within_memory(args.sensors):
                return wrapper_for(env)(env, sensors, scene=scene)
        return team_with_sensors(env) if is_team(env) else with_sensors(env)
    except BaseException:
        env.close()
        raise


def give_statistics(env: Any, path: str | None, may_learn: bool = False, advice: str = "") -> None:
    """Freeze the statistics of a file, or the env's own. Any that it learnt would be lost."""
    from sensorgym.core.statistics import is_empty
    from sensorgym.wrappers.chain import find_sensors

    statistics = find_sensors(env).statistics
    if path is not None:
        statistics.load(path)
    statistics.frozen = not is_empty(statistics)
    if not (statistics.frozen or may_learn):
        raise ValueError(
            f"the normalised sensors {checks.show(list(statistics))} have no statistics. Pass "
            f"--statistics FILE, with those of the policy's training.{advice}"
        )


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
    return word if word is None or ":" not in word else function("--policy", word)


def function(option: str, word: str) -> Any:
    """The function that an option names as ``module:function``."""
    search_this_folder()
    try:
        found = pkgutil.resolve_name(word)
    except (AttributeError, ImportError, ValueError) as error:
        raise ValueError(f"{option} {word!r} cannot be imported: {error}") from error
    except SystemExit as stop:
        raise exited(f"{option} {word!r}", stop) from stop
    if not callable(found):
        raise TypeError(f"{option} {word!r} must be a function, found {checks.show(found)}")
    return found
