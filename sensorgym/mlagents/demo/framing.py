"""The structure of a ``.demo`` file: the metadata, ``BrainParameters``, and then the records.

Each is a protobuf message with its length in front.
"""

from typing import BinaryIO

from sensorgym.mlagents.wire import limits

META_BYTES = 32  # The metadata is padded to this size, after one byte for its length.
BRAIN_OFFSET = META_BYTES + 1
# Unity refuses metadata with a version above 1, so our version is a field of BrainParameters.
# - Version 0 (no such field): a record holds the action that led to its observation.
# - Version 2: a record holds the action taken from its observation, as Unity's trainer expects.
# - Version 3: ``action_range`` has the lower and then the upper bounds that −1..1 maps to, as
#   float32. If rescaling changed an action, ``unscaled_actions`` has the env's own values.
#   ``action_range`` is left out if ``rescale=False`` kept actions whose bounds are not ±1.
LAYOUT_VERSION = 3
LAYOUT_VERSIONS = (0, 2, 3)  # those that can be read


def framed(message: bytes) -> bytes:
    """The message with its length in front, as a varint."""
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
