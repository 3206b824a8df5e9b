"""Save the world and its sensors as a GIF, or its last frame as a PNG. It needs no display."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sensorgym._base.progress import progress_bar
from sensorgym.cli import shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_env(parser, shared.OR_TEAM)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="a .gif or .png file")
    parser.add_argument("--steps", type=shared.count, default=100, metavar="N", help="default: 100")
    shared.add_policy(parser, "the expert, else random")


def run(args: argparse.Namespace) -> None:
    from PIL import Image

    from sensorgym._base.safe_writes import replacing
    from sensorgym.inspector.team_session import open_session
    from sensorgym.viewer import save_gif

    kind = Path(args.output).suffix.lower()
    if kind not in (".gif", ".png"):
        raise ValueError(f"the output must end in .gif or .png, found {args.output!r}")
    with shared.headless(), shared.opened(args, teams=True, only_shown=True) as env:
        session = open_session(env, shared.policy(args.policy), args.seed)
        session.check_player()
        session.reset()
        if session.picture() is None:
            raise ValueError(
                f"{session.name} has nothing to draw: no render_mode 'rgb_array', and no scene"
            )

        def play() -> Iterator[Any]:
            with progress_bar(args.steps, args.output, "steps") as bar:
                for _ in range(args.steps):
                    if session.done:
                        session.reset()
                    session.advance()
                    bar.update()
                    yield session.picture() if kind == ".gif" else None

        if kind == ".gif":
            save_gif(args.output, play(), env.metadata.get("render_fps") or 30)
        else:
            with replacing(args.output) as file:
                for _ in play():
                    pass
                Image.fromarray(session.picture()).save(file, "PNG")  # type: ignore[arg-type]
    shared.say(f"Saved {args.output}")
