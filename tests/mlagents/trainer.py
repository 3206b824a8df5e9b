"""A small trainer on loopback. It writes and reads messages byte by byte, without our classes."""

import contextlib
import os
import struct
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from sensorgym.mlagents import from_proto
from tests.mlagents.wire import field, fields, inside, nested, packed

GO_ON, STOP = nested(1, field(1, 200)), nested(1, field(1, 400))
PARAMETERS = uuid.UUID("534c891e-810f-11ea-a9d0-822485860400")


def hello(seed=0, version="1.5.0"):
    return GO_ON + nested(3, nested(2, field(1, seed) + field(2, version)))


def reset(side=b""):
    return GO_ON + nested(3, nested(1, field(4, 1) + field(5, side)))


def step(actions, side=b""):
    """``actions`` has, for each behavior, the floats and choices of each row."""
    entries = b""
    for name, rows in actions.items():
        listed = b"".join(nested(1, field(6, packed(f)) + field(7, c)) for f, c in rows)
        entries += nested(1, field(1, name) + nested(2, listed))
    return GO_ON + nested(3, nested(1, entries + field(5, side)))


def parameter(name, form, *values, channel=PARAMETERS):
    body = struct.pack(f"<i{len(name)}s{form}", len(name), name.encode(), *values)
    return channel.bytes_le + struct.pack("<i", len(body)) + body


def rows(message):
    """The rows of a player's message, by behavior."""
    found = {}
    for entry in inside(message, 2, 1)[2]:
        found[fields(entry)[1][0].decode()] = own = []
        for row in map(fields, inside(entry, 2)[1]):
            numbers = {"reward": 7, "done": 8, "stopped": 9, "id": 10, "group": 14, "shared": 15}
            own.append(
                SimpleNamespace(
                    **{name: sum(row[number]) for name, number in numbers.items()},
                    forbidden=list(b"".join(row[11])),
                    obs={name: array.tolist() for name, _, array in map(from_proto, row[13])},
                    compressed=[bool(fields(data)[2]) for data in row[13]],
                )
            )
    return found


def actions(message):
    """The floats and choices in a trainer's message, by behavior."""
    return {
        fields(entry)[1][0].decode(): [
            (np.frombuffer(b"".join(row[6]), "<f4"), list(b"".join(row[7])))
            for row in map(fields, inside(entry, 2)[1])
        ]
        for entry in inside(message, 3, 1)[1]
    }


def answer_all(floats=(), choices=(0,)):
    """An answer that gives every row that is not done the same action."""
    return lambda message: step(
        {
            name: [(floats, choices) for row in own if not row.done]
            for name, own in rows(message).items()
        }
    )


@contextlib.contextmanager
def trainer(answers):
    """Listen, and give these answers and then STOP. An answer may be a function of the message."""
    grpc = pytest.importorskip("grpc")
    answers, heard = iter(answers), []

    def exchange(message, context):
        heard.append(message)
        answer = next(answers, STOP)
        return answer(message) if callable(answer) else answer

    methods = {"Exchange": grpc.unary_unary_rpc_method_handler(exchange)}
    service = "communicator_objects.UnityToExternalProto"
    with ThreadPoolExecutor(2) as pool:
        server = grpc.server(pool, [grpc.method_handlers_generic_handler(service, methods)])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            yield SimpleNamespace(port=port, heard=heard, server=server)
        finally:
            server.stop(0)


@contextlib.contextmanager
def dying_trainer():
    """The port of a trainer in a process of its own, which dies after the greeting."""
    command = [sys.executable, "-m", __name__]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as child:
        try:
            yield int(child.stdout.readline())
        finally:
            child.kill()


if __name__ == "__main__":
    with trainer([hello(), lambda _: os._exit(1)]) as running:
        print(running.port, flush=True)
        running.server.wait_for_termination()
