"""Record episodes as an ML-Agents .demo file, by keyboard or with the scene's expert.

Ctrl-C, or closing the window, keeps every finished episode.
"""

import argparse
import contextlib
import math
import os
import statistics
from pathlib import Path
from typing import TYPE_CHECKING

from sensorgym._base.extras import require_widgets
from sensorgym._base.progress import progress_bar
from sensorgym.cli import arguments, env_setup
from sensorgym.cli.agent_player import policy_for
from sensorgym.cli.output import print_escaped

if TYPE_CHECKING:
    from sensorgym.inspector.session import Session

_DEFAULT_EPISODES = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_env(parser)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="a .demo file")
    help_text = f"default: {_DEFAULT_EPISODES}; by keyboard, until the window is closed"
    arguments.add_count(parser, "--episodes", None, help_text)
    arguments.add_max_steps(parser, 10_000, " under a --policy")
    arguments.add_policy(parser, "keyboard", "keyboard")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
    arguments.add_rescale(parser, "give Unity continuous actions as -1..1 of their bounds")


def run(args: argparse.Namespace) -> None:
    from sensorgym.inspector.session import Session
    from sensorgym.mlagents import RecordDemonstration
    from sensorgym.mlagents.demo.writer import file_identity

    if Path(args.output).suffix.lower() != ".demo":
        raise ValueError(f"the output must end in .demo, found {args.output!r}")
    if os.path.lexists(args.output) and not args.overwrite:
        raise FileExistsError(f"{args.output} exists. Choose another name, or pass --overwrite.")
    before = file_identity(args.output)
    by_keyboard = args.policy in (None, "keyboard")
    display = contextlib.nullcontext() if by_keyboard else env_setup.headless()
    with display, env_setup.open_env(args) as env:
        policy = policy_for(args, env)
        recorder = RecordDemonstration(
            env, args.output, overwrite=args.overwrite, rescale=args.rescale is not False
        )
        session = Session(recorder, policy or "keyboard", args.seed)
        try:
            with recorder:
                if by_keyboard:
                    _play_by_keyboard(session, args.episodes or math.inf)
                else:
                    _play_by_policy(session, args)
        except KeyboardInterrupt:
            _print_summary(session, args.output, saved=file_identity(args.output) != before)
            raise
        _print_summary(session, args.output, saved=file_identity(args.output) != before)


def _play_by_keyboard(session: "Session", episodes: float) -> None:
    require_widgets()
    from sensorgym.inspector.window.base import NoDisplayError
    from sensorgym.inspector.window.live import LiveWindow

    try:
        window = LiveWindow(session, episodes)
    except NoDisplayError:
        raise NoDisplayError(
            "there is no display to play by keyboard on. To record without one, pass "
            "--policy. To see the sensors, use: sensorgym render ENV -o out.gif"
        ) from None
    window.run()


def _play_by_policy(session: "Session", args: argparse.Namespace) -> None:
    episodes = args.episodes or _DEFAULT_EPISODES
    session.check_player("keyboard")
    with progress_bar(episodes, args.output, "episodes") as bar:
        for _ in range(episodes):
            session.reset()
            while not session.done and session.steps < args.max_steps:
                session.advance()
            bar.update()


def _print_summary(session: "Session", path: str, saved: bool) -> None:
    if returns := session.returns:
        count, mean = len(returns), statistics.fmean(returns)
        print_escaped(f"Saved {path}. Finished episodes: {count:,}, with mean return {mean:.4g}.")
    elif saved:
        print_escaped(f"Saved {path}. No episode was finished.")
    elif session.played:
        print_escaped(f"No episode was finished, so {path} stays as it was.")
    else:
        print("Nothing was played, so nothing was saved.")
