"""Writing files so that a failure leaves what was there."""

import contextlib
import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of ``path`` once the block ends without an error.

    A pipe or a device has no content to keep, and must stay what it is, so it is written to.
    """
    if is_special(path):
        with naming_file(path), open(path, "wb") as file:
            yield file
        return
    check_writable(path)
    target = Path(path).resolve()
    draft = draft_of(target)
    try:
        with naming_file(path, draft):
            with draft.open("xb") as file:
                yield file
            put_in_place(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def is_special(path: FilePath) -> bool:
    """Whether something other than a plain file is at the path."""
    return os.path.exists(path) and not os.path.isfile(path)


def check_writable(path: FilePath) -> None:
    """Refuse a file that is read-only, which a rename would replace all the same."""
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", os.fspath(path))


def draft_of(target: Path) -> Path:
    """A new hidden name beside a file, under which to write its next content."""
    return target.with_name(f".{uuid.uuid4().hex}.part")


def put_in_place(draft: Path, target: Path) -> None:
    """Rename a draft to its target in one step, with the permissions that the target had."""
    if target.exists():
        shutil.copymode(target, draft)
    draft.replace(target)


@contextlib.contextmanager
def naming_file(path: FilePath, draft: Path | None = None) -> Iterator[None]:
    """Put ``path`` in an error that names its draft, or no file, as that of a full disk does."""
    try:
        yield
    except OSError as error:
        unnamed = error.filename is None and error.errno in _NO_ROOM
        if unnamed or (draft is not None and error.filename == str(draft)):
            error.filename = os.fspath(path)
            del error.filename2
        raise
