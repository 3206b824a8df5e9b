"""ML-Agents' communicator. The trainer is the gRPC server, and answers each of our messages."""

import contextlib
from typing import Any

from sensorgym._base.extras import require
from sensorgym._base.text import printable
from sensorgym.mlagents.wire import limits
from sensorgym.mlagents.wire.messages import messages, parse

MESSAGE_BYTES = 2**22  # The trainer takes no more, and has no setting for it.
RESET, QUIT = 1, 2  # the trainer's commands; 0 is a step
_METHOD = "/communicator_objects.UnityToExternalProto/Exchange"
_STATUS_OK, _STATUS_STOP = 200, 400
_PROTOCOL = "1.5.0"
_PACKAGE = "3.0.0"  # The version of Unity's package that we imitate: images are channels first.
_OPTIONS = {
    "grpc.enable_http_proxy": 0,
    "grpc.initial_reconnect_backoff_ms": 200,
    "grpc.max_reconnect_backoff_ms": 500,
    "grpc.max_receive_message_length": limits.RECORD_BYTES,
}


class TrainingEndedError(Exception):
    """The trainer has said that it is done."""


def check_size(found: int, what: str) -> None:
    """Raise if a message is too large for the trainer."""
    if found > MESSAGE_BYTES:
        raise ValueError(
            f"{what} {found:,} bytes, and the trainer takes at most {MESSAGE_BYTES:,} in one "
            "message. Serve fewer rows (--num-envs adds more workers), or smaller sensors, or "
            "uint8 images, which go as PNG."
        )


class Communicator:
    """A connection to the trainer's port on this machine, never through a proxy.

    It waits ``timeout`` seconds for the first answer, and ``step_timeout`` for each later one.
    """

    def __init__(self, port: int, timeout: float, step_timeout: float) -> None:
        self._grpc = require("grpc", "trainer")
        self._target = f"127.0.0.1:{port}"
        self._timeout, self._step_timeout = timeout, step_timeout
        self._channel = self._grpc.insecure_channel(f"ipv4:{self._target}", [*_OPTIONS.items()])
        self._call = self._channel.unary_unary(_METHOD)
        self._connected = False
        self._trainer_is_waiting = False

    def handshake(self) -> int:
        """Wait for the trainer, and return its seed."""
        output = messages().UnityOutput()
        start = output.start
        start.name, start.protocol_version, start.package_version = "sensorgym", _PROTOCOL, _PACKAGE
        for field in start.capabilities.DESCRIPTOR.fields:
            setattr(start.capabilities, field.name, True)
        reply = self._exchange(output).start
        if reply.protocol_version.partition(".")[0] != _PROTOCOL.partition(".")[0]:
            raise ConnectionError(
                f"the trainer at {self._target} must speak a protocol 1.x, as mlagents 1.1.0 does, "
                f"found {reply.protocol_version[:20]!r}"
            )
        return int(reply.seed)

    def step(self, output: Any = None) -> Any:
        """Send a ``UnityOutput`` (None at first), and return the trainer's ``UnityRLInput``."""
        rl_input = self._exchange(output).step
        if rl_input.command == QUIT:
            self._trainer_is_waiting = False
            raise TrainingEndedError
        return rl_input

    def close(self) -> None:
        """Tell a trainer that still waits that we stop, so that it need not time out."""
        if self._trainer_is_waiting:
            stop_message = messages().Message(header={"status": _STATUS_STOP}).SerializeToString()
            with contextlib.suppress(self._grpc.RpcError):
                self._call(stop_message, timeout=1)
        self._channel.close()

    def _exchange(self, output: Any) -> Any:
        data = messages().Message(header={"status": _STATUS_OK}, output=output).SerializeToString()
        check_size(len(data), "this step needs")
        timeout = self._step_timeout if self._connected else self._timeout
        try:
            answer = parse("Message", self._call(data, timeout, wait_for_ready=not self._connected))
        except self._grpc.RpcError as error:
            self._trainer_is_waiting = False
            raise self._translate_error(error.code().name, error.details() or "") from None
        self._connected, self._trainer_is_waiting = True, answer.header.status == _STATUS_OK
        if not self._trainer_is_waiting:
            raise TrainingEndedError
        return answer.input

    def _translate_error(self, code: str, details: str) -> Exception:
        if code == "DEADLINE_EXCEEDED" and not self._connected:
            return TimeoutError(
                f"no trainer answered at {self._target} within {self._timeout:g} s. Start "
                "mlagents-learn without --env, or raise the timeout."
            )
        if code == "DEADLINE_EXCEEDED":
            return TimeoutError(
                f"the trainer at {self._target} has not answered for {self._step_timeout:g} s. If "
                "one of its updates takes longer, raise the step timeout."
            )
        # The trainer shuts its server down just after it has queued its last answer, and so may
        # cancel the call first. A process that dies cancels nothing.
        if self._connected and (code == "CANCELLED" or "Cancelling all calls" in details):
            return TrainingEndedError()
        what = "the trainer has vanished from" if self._connected else "expected a trainer at"
        return ConnectionError(f"{what} {self._target} ({code}: {printable(details)})")
