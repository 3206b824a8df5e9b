"""Writing a ``.demo`` file so that, whenever the process stops, its finished episodes read."""

import errno
import os
import re
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from sensorgym._base.safe_writes import FilePath
from sensorgym.mlagents.demo.framing import BRAIN_AT, LAYOUT_VERSION, META_BYTES, framed
from sensorgym.mlagents.wire.actions import Actions
from sensorgym.mlagents.wire.messages import messages


class _Progress(NamedTuple):
    """What is written. It is replaced in one assignment, which Ctrl-C cannot split."""

    end: int = 0
    records: int = 0
    dones: int = 0
    reward: float = 0.0
    waiting: Any = None  # the last record of a running episode, whose action is not known yet


class DemoWriter:
    """Appends records, and counts them in the header each time that an episode ends.

    It takes records with the action that led to them, and stores each with the action taken from
    it. An episode's last record has none, and repeats the one before.

    The file is made with the first record, so a run that records nothing changes nothing.
    """

    def __init__(self, path: FilePath, overwrite: bool, behavior: str, actions: Actions) -> None:
        self._path = Path(path).resolve()
        if self._path.is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
        if not self._path.parent.is_dir():
            raise FileNotFoundError(errno.ENOENT, "Its folder does not exist", os.fspath(path))
        if self._path.exists() and not overwrite:
            advice = "File exists, and only overwrite=True replaces it"
            raise FileExistsError(errno.EEXIST, advice, os.fspath(path))
        self._replaces = self._stamp()
        self._name = re.sub(r"[^A-Za-z0-9 -]", "", Path(path).stem)[:16]
        brain = actions.declared(f"{behavior}?team=0")
        brain.layout_version = LAYOUT_VERSION
        self._brain = framed(brain.SerializeToString())
        self._file: BinaryIO | None = None
        self._progress = _Progress(end=BRAIN_AT + len(self._brain))

    def write(self, pair: Any) -> None:
        """Append a record."""
        waiting, ready = self._progress.waiting, []
        if waiting is not None:
            waiting.action_info.CopyFrom(pair.action_info)
            ready.append(waiting)
        if pair.agent_info.done:
            self._append([*ready, pair])
        else:
            self._append(ready, waiting=pair)

    def interrupt(self) -> None:
        """Mark the episode that is running, if one is, as truncated."""
        pair = self._progress.waiting
        if pair is not None:
            pair.agent_info.done = pair.agent_info.max_step_reached = True
            self._append([pair])

    def close(self) -> None:
        """Count the records of an unfinished episode too, and close the file."""
        if self._file is not None and not self._file.closed:
            with self._file as file:
                if self._progress.waiting is not None:
                    self._append([self._progress.waiting])
                file.truncate(self._progress.end)
                self._write_header(file)

    def _append(self, pairs: list[Any], waiting: Any = None) -> None:
        at, file = self._progress, self._file or self._create()
        data = b"".join(framed(pair.SerializeToString()) for pair in pairs)
        done = any(pair.agent_info.done for pair in pairs)
        if file.tell() != at.end:
            file.seek(at.end)
        file.write(data)
        reward = at.reward + sum(pair.agent_info.reward for pair in pairs)
        self._progress = _Progress(
            at.end + len(data), at.records + len(pairs), at.dones + done, reward, waiting
        )
        if done:
            self._write_header(file)

    def _stamp(self) -> tuple[int, ...] | None:
        """What tells the file at the path from any that is made there later."""
        found = self._path.stat() if self._path.exists() else None
        return found and (found.st_ino, found.st_mtime_ns, found.st_size)

    def _create(self) -> BinaryIO:
        if self._stamp() not in (None, self._replaces):
            advice = "Another recording made this file meanwhile. Give each env its own"
            raise FileExistsError(errno.EEXIST, advice, os.fspath(self._path))
        if self._path.is_file():
            self._path.unlink()
        self._file = file = self._path.open("xb")
        self._write_header(file)
        return file

    def _write_header(self, file: BinaryIO) -> None:
        progress = self._progress
        meta = messages().Meta(
            api_version=1,
            demonstration_name=self._name,
            number_steps=progress.records,
            number_episodes=progress.dones + 1,  # as Unity counts
            mean_reward=progress.reward / (progress.dones + 1),
        )
        while meta.ByteSize() > META_BYTES:
            meta.demonstration_name = meta.demonstration_name[:-1]
        file.flush()  # The records reach the file before the count that includes them.
        file.seek(0)
        file.write(framed(meta.SerializeToString()).ljust(BRAIN_AT, b"\0") + self._brain)
        file.flush()
