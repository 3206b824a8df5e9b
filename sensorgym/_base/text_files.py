"""What sensor files and layout files share: their text, their size limit and their version."""

from typing import Any

from sensorgym._base import checks
from sensorgym._base.safe_writes import FilePath, replacing

MEBIBYTE = 2**20


def read_text(path: FilePath, limit: int) -> str:
    """The text of a UTF-8 file of at most ``limit`` bytes."""
    with open(path, "rb") as file:
        data = file.read(limit + 1)
    _check_size(data, limit)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"expected UTF-8 text, found the byte {error.object[error.start]:#04x} at line {line}. "
            "Save the file as UTF-8."
        ) from None


def write_text(path: FilePath, text: str, limit: int) -> None:
    """Write a file that `read_text` takes, or leave what was there."""
    data = text.encode()
    _check_size(data, limit)
    with replacing(path) as file:
        file.write(data)


def check_version(found: Any, known: int) -> None:
    """Refuse a version of the format that is newer than this code."""
    if checks.count("the format", "version", found) > known:
        raise ValueError(
            f"this sensorgym reads the format up to version {known}, found version {found}. "
            "Upgrade sensorgym."
        )


def _check_size(data: bytes, limit: int) -> None:
    if len(data) > limit:
        raise ValueError(f"the file may have at most {limit // MEBIBYTE} MiB, found more")
