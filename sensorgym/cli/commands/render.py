"""Save the world and its sensors as a GIF, or its last frame as a PNG. It needs no display."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sensorgym._base.progress import progress_bar
from sensorgym.cli import arguments, env_setup
from sensorgym.cli.agent_player import policy_for
from sensorgym.cli.output import print_escaped


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_env(parser, arguments.OR_PETTINGZOO)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="a .gif or .png file")
    arguments.add_count(parser, "--steps", 100, "default: 100")
    arguments.add_policy(parser, "the expert, else random")


def run(args: argparse.Namespace) -> None:
    from PIL import Image

    from sensorgym._base.safe_writes import replacing
    from sensorgym.inspector.team_session import open_session
    from sensorgym.viewer import save_gif

    suffix = Path(args.output).suffix.lower()
    if suffix not in (".gif", ".png"):
        raise ValueError(f"the output must end in .gif or .png, found {args.output!r}")
    with env_setup.headless(), env_setup.open_env(args, multi_agent=True, view_only=True) as env:
        session = open_session(env, policy_for(args, env), args.seed)
        session.check_player()
        session.reset()
        if session.picture() is None:
            raise ValueError(
                f"{session.name} has nothing to draw: it gave no frame in render_mode 'rgb_array', "
                "and has no scene. To draw its sensors, pass a file with an adapter as --sensors, "
                "or name a function that makes the wrapped env, as module:function."
            )

        def play() -> Iterator[Any]:
            with progress_bar(args.steps, args.output, "steps") as bar:
                for _ in range(args.steps):
                    if session.done:
                        session.reset()
                    session.advance()
                    bar.update()
                    yield session.picture() if suffix == ".gif" else None

        if suffix == ".gif":
            save_gif(args.output, play(), env.metadata.get("render_fps") or 30)
        else:
            with replacing(args.output) as file:
                for _ in play():
                    pass
                Image.fromarray(session.picture()).save(file, "PNG")  # type: ignore[arg-type]
    print_escaped(f"Saved {args.output}")
