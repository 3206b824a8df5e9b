"""Write a player for mlagents-learn --env, and a configuration that fits it."""

import argparse
import os
import re
import shlex
import sys
from pathlib import Path

from sensorgym._base.safe_writes import replacing
from sensorgym.cli import served, shared

# The trainer discards a player's output, so that goes to the log file which it names.
_SCRIPT = """\
#!/bin/sh
# Run by mlagents-learn --env. Its --env-args are further options of sensorgym serve.
left=$#
while [ "$left" -gt 0 ]; do
    word=$1
    shift
    left=$((left - 1))
    case $word in
        -nographics | -batchmode) ;;
        --mlagents-port) set -- "$@" --port ;;
        -logFile | -logfile) exec >>"$1" 2>&1; shift; left=$((left - 1)) ;;
        *) set -- "$@" "$word" ;;
    esac
done
cd {folder} || exit
export PYTHONPATH={path}
exec {command} "$@" -- {env}
"""
_LISTENS = """\
mlagents-learn listens on every network interface, and anyone who reaches its port can feed it.
Run it behind a firewall, or in a shell whose network is loopback alone:
unshare -rn sh -c 'ip link set lo up && exec bash'
"""
_MANGLED = re.compile(r"\.app|\.exe|\.x86|[*?[]")  # The trainer cuts or expands these in a path.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    served.add_arguments(parser, encoder="one that fits")
    parser.add_argument(
        "-o", "--output", required=True, metavar="DIR", help="where to write player and config.yaml"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace them if they exist")


def run(args: argparse.Namespace) -> None:
    from sensorgym._base.extras import require
    from sensorgym.mlagents.player.behaviors import cast
    from sensorgym.mlagents.player.config import trainer_config
    from sensorgym.mlagents.player.refusals import fitting_encoder
    from sensorgym.mlagents.player.serving import rehearsed

    require("grpc", "trainer")
    folder = Path(args.output)
    player, config = folder / "player", folder / "config.yaml"
    if found := _MANGLED.search(str(folder)):
        raise ValueError(
            f"mlagents-learn cannot find a player whose path holds {found[0]!r}, as "
            f"{str(player)!r} does. Choose another folder."
        )
    for path in (player, config):
        if os.path.lexists(path) and not args.overwrite:
            raise FileExistsError(f"{path} exists. Choose another folder, or pass --overwrite.")
    with served.opened(args) as env:
        roles = cast(env, args.behavior, None, png=True)
        behaviors = {role.behavior for role in roles}
        encoder = args.encoder or fitting_encoder(s for it in behaviors for s in it.specs.values())
        # The trainer waits a minute for a player, and compiling may take longer.
        rehearsed(env, roles, served.on_parameters(args), args.stat, encoder).warm_up(steps=3)
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in (player, _script(args, encoder)), (config, trainer_config(roles, encoder)):
        with replacing(path) as file:
            file.write(os.fsencode(text))
    mode = player.stat().st_mode
    player.chmod(mode | (mode & 0o444) >> 2)
    shared.say(f"Wrote {player} and {config}.")
    print(f"\n{_LISTENS}\nThen, in the trainer's Python, run:")
    words = [os.path.join(os.curdir, path) for path in (config, player)]
    shared.say(shlex.join(["mlagents-learn", words[0], "--env", words[1], "--run-id", "first"]))


def _script(args: argparse.Namespace, encoder: str) -> str:
    options = [
        ("rows", args.rows),
        ("encoder", encoder),
        *(("import", module) for module in args.imports),
        ("sensors", args.sensors),
        ("statistics", args.statistics),
        ("behavior", args.behavior),
        ("on-parameters", args.on_parameters),
        *(("stat", key) for key in args.stat),
    ]
    # Unbuffered, so that the log has what an env printed just before it crashed or was killed.
    command = [sys.executable, "-u", "-m", "sensorgym", "serve", "--launched", "--traceback"]
    command += [f"--{name}={value}" for name, value in options if value is not None]
    return _SCRIPT.format(
        folder=shlex.quote(os.getcwd()),
        path=shlex.quote(os.environ.get("PYTHONPATH", "")),
        command=shlex.join(command),
        env=shlex.quote(args.env),
    )
