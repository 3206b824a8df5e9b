"""Writing a ``.demo`` file so that, whenever the process stops, its finished episodes read."""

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


def stamp(path: FilePath) -> tuple[int, ...] | None:
    """What tells the file at a path from any that is made there later; None if there is none."""
    found = os.stat(path) if os.path.exists(path) else None
    return found and (found.st_ino, found.st_mtime_ns, found.st_size)


class DemoWriter:
    """Appends records, and counts them in the header each time that an episode ends.

    It takes records with the action that led to them, and stores each with the action taken from
    it. An episode's last record has none, and repeats the one before.

    The first episode goes to a hidden draft, which takes the file's place when that episode ends.
    So a run that is killed before then changes nothing at the path.
    """

    def __init__(self, path: FilePath, overwrite: bool, behavior: str, actions: Actions) -> None:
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
        self._replaces, self._draft = stamp(path), draft_of(self._path)
        self._name = re.sub(r"[^A-Za-z0-9 -]", "", Path(path).stem)[:16]
        brain = actions.declared(f"{behavior}?team=0")
        brain.layout_version = LAYOUT_VERSION
        if (actions.range == Actions(actions.space, rescale=True).range).all():
            brain.action_range = actions.range.astype("<f4").tobytes()
        self._brain = framed(brain.SerializeToString())
        self._file: BinaryIO | None = None
        self._closed = False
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
        """Count the records of an unfinished episode too, and close the file.

        An unfinished episode alone replaces no recording: it stays in the draft, with a warning.
        """
        if self._file is None or self._closed:
            return
        self._closed = True
        has_old = self._replaces and self._path.exists() and self._path.stat().st_size
        keeps_old = has_old and not self._progress.dones
        with naming_file(self._path, self._draft):
            try:
                self._finish()
            except OSError:
                if keeps_old:
                    self._draft.unlink(missing_ok=True)
                raise
            if not keeps_old:
                self._publish()
                return
        warnings.warn(
            f"RecordDemonstration: no episode ended, so {self._path} stays as it was. The "
            f"unfinished one is kept as {self._draft}: rename that file or delete it. A reset() "
            "before close() ends an episode.",
            SensorWarning,
            stacklevel=3,
        )

    def _finish(self) -> None:
        with self._opened() as file:
            if self._progress.waiting is not None:
                self._append([self._progress.waiting])
            file.truncate(self._progress.end)
            self._write_header(file)

    def _append(self, pairs: list[Any], waiting: Any = None) -> None:
        data = b"".join(framed(pair.SerializeToString()) for pair in pairs)
        done = any(pair.agent_info.done for pair in pairs)
        with naming_file(self._path, self._draft):
            at, file = self._progress, self._opened()
            if file.tell() != at.end:
                file.seek(at.end)
            file.write(data)
            reward = at.reward + sum(pair.agent_info.reward for pair in pairs)
            self._progress = _Progress(
                at.end + len(data), at.records + len(pairs), at.dones + done, reward, waiting
            )
            if done:
                self._write_header(file)
                self._publish()

    def _opened(self) -> BinaryIO:
        """The draft, which is made with the first record, or the file that it has become."""
        if self._file is None:
            self._check_unclaimed("Give each env its own")
            self._file = self._draft.open("xb")
            self._write_header(self._file)  # A draft that is left behind reads as a recording.
        elif self._file.closed:
            self._file = (self._draft if self._draft.exists() else self._path).open("r+b")
        return self._file

    def _publish(self) -> None:
        """Put the draft in the file's place, unless that is done."""
        if self._file is not None and self._draft.exists():
            self._file.close()  # Windows renames no open file.
            self._check_unclaimed(f"Give each env its own. This one's is kept as {self._draft}")
            if self._replaces is None:  # Of two recorders that get here at once, one must fail.
                self._path.touch(exist_ok=False)
            put_in_place(self._draft, self._path)

    def _check_unclaimed(self, advice: str) -> None:
        if stamp(self._path) not in (None, self._replaces):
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
        file.write(framed(meta.SerializeToString()).ljust(BRAIN_AT, b"\0") + self._brain)
        file.flush()
