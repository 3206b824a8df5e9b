"""One ``.demo`` file: its header, and its records as rows."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from typing import BinaryIO

from sensorgym._base.checks import naming
from sensorgym.mlagents.demo.framing import BRAIN_AT, LAYOUT_VERSION, META_BYTES, read_framed
from sensorgym.mlagents.demo.records import ACTION, DONE, RecordDecoder, brain_actions
from sensorgym.mlagents.wire.messages import parse
from sensorgym.mlagents.wire.observations import ImageOrder


class DemoFile:
    """Reads the header and the first record at once. Each iteration opens the file anew.

    Attributes:
        path: The file.
        name: The recording's name.
        behavior: The agent's behaviour name.
        count: How many records the header gives; 0 if the recording was never closed.
        converted: Whether it is one of the old files that Unity converted.
        decoder: The decoder of its records.
    """

    def __init__(self, path: str, image_order: ImageOrder) -> None:
        self.path = path
        with self._open() as (file, size):
            with naming(f"{path}: it is not an ML-Agents recording, or its header is damaged"):
                head = file.read(BRAIN_AT)
                if len(head) < BRAIN_AT or head[0] > META_BYTES:
                    raise ValueError(f"it begins with {head!r}" if head else "the file is empty")
                meta = parse("Meta", head[1 : 1 + head[0]])
                if meta.api_version not in (0, 1):
                    raise ValueError(f"expected version 0 or 1, found {meta.api_version}")
                if meta.number_steps < 0:
                    raise ValueError(f"expected a count of records, found {meta.number_steps}")
                brain = parse("BrainParameters", read_framed(file, size) or b"")
                brain_actions(brain)
            if brain.layout_version not in (0, LAYOUT_VERSION):
                raise ValueError(
                    f"{path}: expected sensorgym's layout version {LAYOUT_VERSION} or none, found "
                    f"{brain.layout_version}. A newer sensorgym may read it."
                )
            self._start = file.tell()
            with naming(f"{path}: record 0"):
                first = read_framed(file, size)
                if first is None:
                    raise ValueError("the file ends before its first record")
                self.decoder = RecordDecoder(brain, first, image_order)
                self.decoder.decode(first)
        self.name: str = meta.demonstration_name
        self.behavior: str = brain.brain_name
        self.count: int = meta.number_steps
        self.converted = bool(
            brain.vector_observation_size_retired or brain.num_stacked_vector_observations_retired
        )
        self._actions_follow = bool(brain.layout_version)

    def rows(self) -> Iterator[list[bytes]]:
        """Each record, decoded, with the action that led to it.

        What follows the last, such as a copy of Meta, is not read.

        Raises:
            ValueError: A record is damaged. Those before it have been given.
        """
        decode, shifts = self.decoder.decode, self._actions_follow
        before = none = self.decoder.no_action
        with self._open() as (file, size):
            file.seek(self._start)
            for index in range(self.count) if self.count else itertools.count():
                try:
                    data = read_framed(file, size)
                    if data is None:
                        if not self.count:
                            return
                        raise ValueError(f"the file is cut short: expected {self.count:,} records")
                    row = decode(data)
                except ValueError as error:
                    raise ValueError(f"{self.path}: record {index}: {error}") from None
                if shifts:
                    row[ACTION], before = before, row[ACTION] if row[DONE] == b"\0" else none
                yield row

    @contextlib.contextmanager
    def _open(self) -> Iterator[tuple[BinaryIO, int]]:
        with open(self.path, "rb") as file:
            yield file, os.fstat(file.fileno()).st_size


def demo_files(path: str, image_order: ImageOrder) -> list[DemoFile]:
    """The file at a path, or the recordings in a folder by name, which must be of one agent."""
    if not os.path.isdir(path):
        return [DemoFile(path, image_order)]
    # A hidden file is no recording: macOS leaves ._name.demo beside each on some disks.
    names = [n for n in sorted(os.listdir(path)) if n.lower().endswith(".demo") and n[0] != "."]
    if not names:
        raise ValueError(f"{path}: expected a folder with .demo files, found none in it")
    files = [DemoFile(os.path.join(path, name), image_order) for name in names]
    first = files[0]
    for file in files[1:]:
        if old := next((it for it in (first, file) if it.converted), None):
            raise ValueError(
                f"{old.path}: Unity converted it from an old format, whose episodes overlap, so "
                "it cannot be joined with other files. Read it by itself."
            )
        if _layout(file) != _layout(first):
            raise ValueError(
                f"{file.path}: expected the sensors and actions of {names[0]}, {_layout(first)}, "
                f"found {_layout(file)}"
            )
    return files


def _layout(file: DemoFile) -> str:
    specs = file.decoder.specs.items()
    sensors = ", ".join(f"{name!r} {spec.dtype} {spec.shape}" for name, spec in specs)
    return f"{sensors} and {file.decoder.actions}"
