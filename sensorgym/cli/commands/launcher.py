"""Write a player for mlagents-learn --env, and a configuration that fits it."""

import argparse
import os
import re
import shlex
import sys
from pathlib import Path

from sensorgym._base.safe_writes import replacing
from sensorgym.cli import serve_setup
from sensorgym.cli.output import print_escaped

# The trainer runs this script in place of a Unity executable, which ML-Agents calls a player.
# It discards a player's output, so the script sends that to the file given by -logFile.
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
_NETWORK_WARNING = """\
mlagents-learn listens on every network interface, and anyone who reaches its port can feed it.
Run it behind a firewall, or in a shell whose network is loopback alone:
unshare -rn sh -c 'ip link set lo up && exec bash'
"""
_BAD_IN_PATH = re.compile(r"\.app|\.exe|\.x86|[*?[]")  # The trainer strips or expands these.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    serve_setup.add_arguments(parser, default_encoder="one that fits")
    parser.add_argument(
        "-o", "--output", required=True, metavar="DIR", help="where to write player and config.yaml"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace them if they exist")


def run(args: argparse.Namespace) -> None:
    from sensorgym._base.extras import require
    from sensorgym.mlagents.player.behaviors import agent_slots
    from sensorgym.mlagents.player.serving import checked_player
    from sensorgym.mlagents.player.spec_checks import choose_encoder
    from sensorgym.mlagents.player.trainer_config import trainer_config

    require("grpc", "trainer")
    folder = Path(args.output)
    player, config = folder / "player", folder / "config.yaml"
    if found := _BAD_IN_PATH.search(str(folder)):
        raise ValueError(
            f"mlagents-learn cannot find a player whose path holds {found[0]!r}, as "
            f"{str(player)!r} does. Choose another folder."
        )
    for path in (player, config):
        if os.path.lexists(path) and not args.overwrite:
            raise FileExistsError(f"{path} exists. Choose another folder, or pass --overwrite.")
    with serve_setup.open_batch(args) as env:
        slots = agent_slots(env, args.behavior, None, png=True)
        behaviors = {slot.behavior for slot in slots}
        encoder = args.encoder or choose_encoder(s for it in behaviors for s in it.specs.values())
        # Compile the kernels now: that may take over the minute that the trainer waits.
        on_parameters = serve_setup.on_parameters(args)
        checked_player(env, slots, on_parameters, args.stat, encoder).warm_up(steps=3)
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in (player, _script(args, encoder)), (config, trainer_config(slots, encoder)):
        with replacing(path) as file:
            file.write(os.fsencode(text))
    mode = player.stat().st_mode
    player.chmod(mode | (mode & 0o444) >> 2)
    print_escaped(f"Wrote {player} and {config}.")
    print(f"\n{_NETWORK_WARNING}\nThen, in the trainer's Python, run:")
    paths = [os.path.join(os.curdir, path) for path in (config, player)]
    print_escaped(shlex.join(["mlagents-learn", paths[0], "--env", paths[1], "--run-id", "first"]))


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
