"""Play the part of Unity for a running mlagents-learn, until its training ends."""

import argparse
import os
import signal
from pathlib import Path

from sensorgym.cli import served, shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    served.add_arguments(parser, encoder="simple")
    parser.add_argument(
        "--port", type=shared.count, default=5004, help="where the trainer listens (default: 5004)"
    )
    for option, default, what in (
        ("--timeout", 60, "the trainer to come"),
        ("--step-timeout", 600, "each later answer"),
    ):
        words = f"the seconds to wait for {what} (default: {default})"
        parser.add_argument(option, type=float, default=default, metavar="S", help=words)
    parser.add_argument("--launched", action="store_true", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> None:
    from sensorgym.mlagents import serve

    # gRPC would log the trainer's ordinary shutdown, in words that read like an error.
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    if args.launched:
        _end_with_trainer()
    with served.opened(args) as env:
        serve(
            env,
            args.behavior,
            port=args.port,
            on_parameters=served.on_parameters(args),
            stats=args.stat,
            encoder=args.encoder or "simple",
            timeout=args.timeout,
            step_timeout=args.step_timeout,
        )
    print("The trainer has ended its run.")


def _end_with_trainer() -> None:
    """Raise within a second of the death of the trainer's main process.

    Our parent is a worker that it forked. That outlives it, and keeps the connection open.
    """
    worker = os.getppid()
    main = _parent(worker)
    if _read(main, "cmdline") != _read(worker, "cmdline"):
        return  # Some other program has launched us.

    def check(*_: object) -> None:
        if _parent(worker) != main:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise ConnectionError("the trainer has vanished: its main process was killed")

    signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, 1, 1)


def _parent(process: int) -> int:
    fields = _read(process, "stat").rpartition(b")")[2].split()
    return int(fields[1]) if fields else 0


def _read(process: int, name: str) -> bytes:
    try:
        return Path("/proc", str(process), name).read_bytes()
    except OSError:  # The process has ended.
        return b""
