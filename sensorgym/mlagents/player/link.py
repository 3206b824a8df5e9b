"""The connection to the trainer. It is the server, and answers each of our messages with one."""

import contextlib
from typing import Any

from sensorgym._base.extras import require
from sensorgym._base.text import printable
from sensorgym.mlagents.wire import limits
from sensorgym.mlagents.wire.messages import messages, parse

MESSAGE_BYTES = 2**22  # The trainer takes no more, and has no setting for it.
RESET, QUIT = 1, 2  # the trainer's commands; 0 is a step
_METHOD = "/communicator_objects.UnityToExternalProto/Exchange"
_GO_ON, _STOP = 200, 400
_PROTOCOL = "1.5.0"
_PACKAGE = "3.0.0"  # Unity's package that we act like: images have their channels first.
_OPTIONS = {
    "grpc.enable_http_proxy": 0,
    "grpc.initial_reconnect_backoff_ms": 200,
    "grpc.max_reconnect_backoff_ms": 500,
    "grpc.max_receive_message_length": limits.RECORD_BYTES,
}


class TrainingEndedError(Exception):
    """The trainer has said that it is done."""


def check_size(found: int, what: str) -> None:
    """Refuse a message that the trainer would."""
    if found > MESSAGE_BYTES:
        raise ValueError(
            f"{what} {found:,} bytes, and the trainer takes at most {MESSAGE_BYTES:,} in one "
            "message. Serve fewer rows (--num-envs adds more workers), or smaller sensors, or "
            "uint8 images, which go as PNG."
        )


class Link:
    """A connection to a port of this machine, never through a proxy.

    Args:
        port: Where the trainer listens.
        timeout: The seconds to wait for it to come.
        step_timeout: The seconds to wait for each later answer.
    """

    def __init__(self, port: int, timeout: float, step_timeout: float) -> None:
        self._grpc = require("grpc", "trainer")
        self._place = f"127.0.0.1:{port}"
        self._timeout, self._step_timeout = timeout, step_timeout
        self._channel = self._grpc.insecure_channel(f"ipv4:{self._place}", list(_OPTIONS.items()))
        self._call = self._channel.unary_unary(_METHOD)
        self._met = False
        self._waited_for = False  # whether the trainer expects another message

    def greet(self) -> int:
        """Wait for the trainer, and return its seed."""
        output = messages().Output()
        start = output.start
        start.name, start.protocol_version, start.package_version = "sensorgym", _PROTOCOL, _PACKAGE
        for field in start.capabilities.DESCRIPTOR.fields:
            setattr(start.capabilities, field.name, True)
        theirs = self._exchange(output).start
        if theirs.protocol_version.partition(".")[0] != _PROTOCOL.partition(".")[0]:
            raise ConnectionError(
                f"the trainer at {self._place} must speak a protocol 1.x, as mlagents 1.1.0 does, "
                f"found {theirs.protocol_version[:20]!r}"
            )
        return int(theirs.seed)

    def step(self, output: Any = None) -> Any:
        """Send an ``Output``, or at first nothing, and return the trainer's ``StepInput``."""
        order = self._exchange(output).step
        if order.command == QUIT:
            self._waited_for = False
            raise TrainingEndedError
        return order

    def close(self) -> None:
        """Tell a trainer that still waits that we stop, so that it need not time out."""
        if self._waited_for:
            farewell = messages().Message(header={"status": _STOP}).SerializeToString()
            with contextlib.suppress(self._grpc.RpcError):
                self._call(farewell, timeout=1)
        self._channel.close()

    def _exchange(self, output: Any) -> Any:
        data = messages().Message(header={"status": _GO_ON}, output=output).SerializeToString()
        check_size(len(data), "this step needs")
        timeout = self._step_timeout if self._met else self._timeout
        try:
            answer = parse("Message", self._call(data, timeout, wait_for_ready=not self._met))
        except self._grpc.RpcError as error:
            self._waited_for = False
            raise self._explained(error.code().name, error.details() or "") from None
        self._met, self._waited_for = True, answer.header.status == _GO_ON
        if not self._waited_for:
            raise TrainingEndedError
        return answer.input

    def _explained(self, code: str, details: str) -> Exception:
        if code == "DEADLINE_EXCEEDED" and not self._met:
            return TimeoutError(
                f"no trainer answered at {self._place} within {self._timeout:g} s. Start "
                "mlagents-learn without --env, or raise the timeout."
            )
        if code == "DEADLINE_EXCEEDED":
            return TimeoutError(
                f"the trainer at {self._place} has not answered for {self._step_timeout:g} s. If "
                "one of its updates takes longer, raise the step timeout."
            )
        # The trainer shuts its server down just after it has queued its last answer, and so may
        # cancel the call first. A process that dies cancels nothing.
        if self._met and (code == "CANCELLED" or "Cancelling all calls" in details):
            return TrainingEndedError()
        what = "the trainer has vanished from" if self._met else "expected a trainer at"
        return ConnectionError(f"{what} {self._place} ({code}: {printable(details)})")
