"""The frame of a ``.demo`` file: its header, and the length before each message."""

from typing import BinaryIO

from sensorgym.mlagents.wire import limits

META_BYTES = 32  # The most that Meta takes. It has one more for its length.
BRAIN_AT = META_BYTES + 1
# Unity refuses any version in Meta above 1, so ours is an extra field of BrainParameters.
# - Without it, a record holds the action that led to its observation.
# - From version 2, it holds the action taken from it, which is how Unity's trainer reads it.
# - From version 3, ``action_range`` has what −1 stands for in each continuous action, and then
#   what 1 does, as float32. Where that changes an action, ``unscaled_actions`` has the env's own.
#   It is left out where ``rescale=False`` kept actions whose bounds are not ±1 as they were.
LAYOUT_VERSION = 3
LAYOUT_VERSIONS = (0, 2, 3)  # those that can be read


def framed(message: bytes) -> bytes:
    """A message, after its length as a varint."""
    length, prefix = len(message), bytearray()
    limits.check("a record", length, limits.RECORD_BYTES, "bytes")
    while length >= 0x80:
        prefix.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*prefix, length]) + message


def read_framed(file: BinaryIO, size: int) -> bytes | None:
    """The next message of a file of ``size`` bytes, or None at its end."""
    length = 0
    for shift in range(0, 35, 7):
        byte = file.read(1)
        if not byte:
            if shift:
                raise ValueError("the file is cut short inside a length prefix")
            return None
        length |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            break
    else:
        raise ValueError("a length prefix may have at most 5 bytes, found more")
    if length > 2**16:
        limits.check("a record", length, limits.RECORD_BYTES, "bytes")
    message = file.read(length if length <= 2**16 else max(min(length, size - file.tell()), 0))
    if len(message) < length:
        raise ValueError(
            f"the file is cut short: expected {length:,} bytes, found {len(message):,}"
        )
    return message
