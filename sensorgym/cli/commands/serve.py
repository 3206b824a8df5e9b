"""Play the part of Unity for a running mlagents-learn, until its training ends."""

import argparse
import os
import signal
from pathlib import Path

from sensorgym.cli import arguments, serve_setup


def add_arguments(parser: argparse.ArgumentParser) -> None:
    serve_setup.add_arguments(parser, default_encoder="simple")
    help_text = "where the trainer listens (default: 5004)"
    parser.add_argument("--port", type=arguments.positive_int, default=5004, help=help_text)
    for option, default, what in (
        ("--timeout", 60, "the trainer to come"),
        ("--step-timeout", 600, "each later answer"),
    ):
        help_text = f"the seconds to wait for {what} (default: {default})"
        parser.add_argument(option, type=float, default=default, metavar="S", help=help_text)
    parser.add_argument("--launched", action="store_true", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> None:
    from sensorgym.mlagents import serve

    # gRPC would log the trainer's ordinary shutdown, in words that read like an error.
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    if args.launched:
        _stop_when_trainer_dies()
    with serve_setup.open_batch(args) as env:
        serve(
            env,
            args.behavior,
            port=args.port,
            on_parameters=serve_setup.on_parameters(args),
            stats=args.stat,
            encoder=args.encoder or "simple",
            timeout=args.timeout,
            step_timeout=args.step_timeout,
        )
    print("The trainer has ended its run.")


def _stop_when_trainer_dies() -> None:
    """Check once a second that the trainer's main process is alive, and raise if it is not.

    Our parent is one of the trainer's workers, which outlives it and keeps the connection open.
    """
    worker = os.getppid()
    main = _parent_pid(worker)
    if _read_proc(main, "cmdline") != _read_proc(worker, "cmdline"):
        return  # Some other program has launched us.

    def check(*_: object) -> None:
        if _parent_pid(worker) != main:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise ConnectionError("the trainer has vanished: its main process was killed")

    signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, 1, 1)


def _parent_pid(pid: int) -> int:
    fields = _read_proc(pid, "stat").rpartition(b")")[2].split()
    return int(fields[1]) if fields else 0


def _read_proc(pid: int, name: str) -> bytes:
    try:
        return Path("/proc", str(pid), name).read_bytes()
    except OSError:  # The process has ended.
        return b""
