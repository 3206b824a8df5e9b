"""Writes a ``.demo`` file so that its finished episodes can be read whenever the process stops."""

import errno
import os
import re
import warnings
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from sensorgym._base.safe_writes import (
    FilePath,
    check_writable,
    draft_of,
    is_special,
    naming_file,
    put_in_place,
)
from sensorgym._base.warnings import SensorWarning
from sensorgym.mlagents.demo.framing import BRAIN_OFFSET, LAYOUT_VERSION, META_BYTES, framed
from sensorgym.mlagents.wire.actions import ActionSpec
from sensorgym.mlagents.wire.messages import messages


class _Progress(NamedTuple):
    """What has been written so far. One assignment replaces it, so Ctrl-C cannot half-update it."""

    end: int = 0
    records: int = 0
    dones: int = 0
    reward: float = 0.0
    pending: Any = None  # the last record of a running episode, whose action is not known yet


def file_identity(path: FilePath) -> tuple[int, ...] | None:
    """The inode, time and size of a file, to notice if it is replaced. None if there is none."""
    found = os.stat(path) if os.path.exists(path) else None
    return found and (found.st_ino, found.st_mtime_ns, found.st_size)


class DemoWriter:
    """Appends records, and updates their count in the header each time that an episode ends.

    A record arrives with the action that led to it, but is stored with the action taken from it. So
    it is held back until the next arrives. An episode's last record repeats the last action.

    The first episode goes to a hidden draft, which replaces the file when that episode ends. So a
    run that is killed before then changes nothing at the path.
    """

    def __init__(self, path: FilePath, overwrite: bool, behavior: str, actions: ActionSpec) -> None:
        self._path = Path(path).resolve()
        if self._path.is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
        if is_special(path):
            advice = "A recording needs a plain file, because its header is written again"
            raise OSError(errno.ESPIPE, advice, os.fspath(path))
        if not self._path.parent.is_dir():
            raise FileNotFoundError(errno.ENOENT, "Its folder does not exist", os.fspath(path))
        if self._path.exists() and not overwrite:
            advice = "File exists, and only overwrite=True replaces it"
            raise FileExistsError(errno.EEXIST, advice, os.fspath(path))
        check_writable(path)
        self._old_identity, self._draft = file_identity(path), draft_of(self._path)
        self._name = re.sub(r"[^A-Za-z0-9 -]", "", Path(path).stem)[:16]
        brain = actions.brain_parameters(f"{behavior}?team=0")
        brain.layout_version = LAYOUT_VERSION
        if (actions.range == ActionSpec(actions.space, rescale=True).range).all():
            brain.action_range = actions.range.astype("<f4").tobytes()
        self._brain = framed(brain.SerializeToString())
        self._file: BinaryIO | None = None
        self._closed = False
        self._progress = _Progress(end=BRAIN_OFFSET + len(self._brain))

    def write(self, record: Any) -> None:
        pending, ready = self._progress.pending, []
        if pending is not None:
            pending.action_info.CopyFrom(record.action_info)
            ready.append(pending)
        if record.agent_info.done:
            self._append([*ready, record])
        else:
            self._append(ready, pending=record)

    def truncate_episode(self) -> None:
        """Mark the episode that is running, if one is, as truncated."""
        record = self._progress.pending
        if record is not None:
            record.agent_info.done = record.agent_info.max_step_reached = True
            self._append([record])

    def close(self) -> None:
        """Count the records of an unfinished episode too, and close the file.

        If no episode has ended, an existing recording is kept, and a warning names the draft.
        """
        if self._file is None or self._closed:
            return
        self._closed = True
        has_old = self._old_identity and self._path.exists() and self._path.stat().st_size
        keeps_old = has_old and not self._progress.dones
        with naming_file(self._path, self._draft):
            try:
                self._finish()
            except OSError:
                if keeps_old:
                    self._draft.unlink(missing_ok=True)
                raise
            if not keeps_old:
                self._move_draft_into_place()
                return
        warnings.warn(
            f"RecordDemonstration: no episode ended, so {self._path} stays as it was. The "
            f"unfinished one is kept as {self._draft}: rename that file or delete it. A reset() "
            "before close() ends an episode.",
            SensorWarning,
            stacklevel=3,
        )

    def _finish(self) -> None:
        with self._open_file() as file:
            if self._progress.pending is not None:
                self._append([self._progress.pending])
            file.truncate(self._progress.end)
            self._write_header(file)

    def _append(self, new_records: list[Any], pending: Any = None) -> None:
        data = b"".join(framed(record.SerializeToString()) for record in new_records)
        done = any(record.agent_info.done for record in new_records)
        with naming_file(self._path, self._draft):
            before, file = self._progress, self._open_file()
            if file.tell() != before.end:
                file.seek(before.end)
            file.write(data)
            reward = before.reward + sum(record.agent_info.reward for record in new_records)
            end, count = before.end + len(data), before.records + len(new_records)
            self._progress = _Progress(end, count, before.dones + done, reward, pending)
            if done:
                self._write_header(file)
                self._move_draft_into_place()

    def _open_file(self) -> BinaryIO:
        """The file to write to: at first the draft, and the real path once the draft is moved."""
        if self._file is None:
            self._check_not_replaced("Give each env its own")
            self._file = self._draft.open("xb")
            self._write_header(self._file)  # So that a draft left behind can be read.
        elif self._file.closed:
            self._file = (self._draft if self._draft.exists() else self._path).open("r+b")
        return self._file

    def _move_draft_into_place(self) -> None:
        if self._file is not None and self._draft.exists():
            self._file.close()  # Windows cannot rename an open file.
            self._check_not_replaced(f"Give each env its own. This one's is kept as {self._draft}")
            if self._old_identity is None:  # If two recorders race, one must fail.
                self._path.touch(exist_ok=False)
            put_in_place(self._draft, self._path)

    def _check_not_replaced(self, advice: str) -> None:
        if file_identity(self._path) not in (None, self._old_identity):
            problem = f"Another recording made this file meanwhile. {advice}"
            raise FileExistsError(errno.EEXIST, problem, os.fspath(self._path))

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
        file.write(framed(meta.SerializeToString()).ljust(BRAIN_OFFSET, b"\0") + self._brain)
        file.flush()
