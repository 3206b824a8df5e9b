"""Reads one ``.demo`` file: its header, and then its records one at a time."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from typing import BinaryIO

from sensorgym._base.checks import naming
from sensorgym._base.text import printable
from sensorgym.mlagents.demo.framing import (
    BRAIN_OFFSET,
    LAYOUT_VERSION,
    LAYOUT_VERSIONS,
    META_BYTES,
    read_framed,
)
from sensorgym.mlagents.demo.records import ACTION, DONE, RecordDecoder, read_action_spec
from sensorgym.mlagents.wire.messages import parse
from sensorgym.mlagents.wire.observations import ImageOrder

_NO_RECORD = "the file ends before its first record"


class NoRecordsError(ValueError):
    """The file has only a header: the recording was stopped before its first record."""


class DemoFile:
    """Reads the header and the first record when it is made. `rows` opens the file again.

    Attributes:
        label: The file's path, as messages show it.
        name: The recording's name.
        behavior: The agent's behavior name.
        count: How many records the header gives; 0 if the recording was never closed.
        converted: Whether it is one of the old files that Unity converted.
        may_be_rescaled: Whether it has continuous actions from 0.2.0, which did not mark whether
            it rescaled them.
        is_unscaled: Whether it is marked as holding continuous actions that rescaling would change.
    """

    def __init__(self, path: str, image_order: ImageOrder) -> None:
        self._path, self.label = path, printable(path)
        with self._open() as (file, size):
            with naming(f"{path}: it is not an ML-Agents recording, or its header is damaged"):
                head = file.read(BRAIN_OFFSET)
                if len(head) < BRAIN_OFFSET or head[0] > META_BYTES:
                    raise ValueError(f"it begins with {head!r}" if head else "the file is empty")
                meta = parse("Meta", head[1 : 1 + head[0]])
                if meta.api_version not in (0, 1):
                    raise ValueError(f"expected version 0 or 1, found {meta.api_version}")
                if meta.number_steps < 0:
                    raise ValueError(f"expected a count of records, found {meta.number_steps}")
                brain = parse("BrainParameters", read_framed(file, size) or b"")
                read_action_spec(brain)
            if brain.layout_version not in LAYOUT_VERSIONS:
                raise ValueError(
                    f"{self.label}: expected sensorgym's layout up to version {LAYOUT_VERSION}, "
                    f"found {brain.layout_version}. A newer sensorgym may read it."
                )
            self._start = file.tell()
            if self._start == size and not meta.number_steps:
                raise NoRecordsError(f"{self.label}: record 0: {_NO_RECORD}")
            with naming(f"{path}: record 0"):
                first = read_framed(file, size)
                if first is None:
                    raise ValueError(_NO_RECORD)
                self.decoder = RecordDecoder(brain, first, image_order)
                self.decoder.decode(first)
        self.name: str = meta.demonstration_name
        self.behavior: str = brain.brain_name
        self.count: int = meta.number_steps
        self.converted = bool(
            brain.vector_observation_size_retired or brain.num_stacked_vector_observations_retired
        )
        has_floats = bool(self.decoder.actions.continuous)
        self.may_be_rescaled: bool = has_floats and brain.layout_version == 2
        self.is_unscaled: bool = has_floats and brain.layout_version > 2 and not brain.action_range
        self._stores_next_action = bool(brain.layout_version)

    def rows(self) -> Iterator[list[bytes]]:
        """Decode each record, with the action that led to its observation.

        Anything after the last record, such as Unity's second copy of the metadata, is ignored. A
        damaged record raises ValueError, after those before it have been yielded.
        """
        decode, shifts_actions = self.decoder.decode, self._stores_next_action
        previous = zeros = self.decoder.no_action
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
                    raise ValueError(f"{self.label}: record {index}: {error}") from None
                if shifts_actions:
                    row[ACTION], previous = previous, row[ACTION] if row[DONE] == b"\0" else zeros
                yield row

    @contextlib.contextmanager
    def _open(self) -> Iterator[tuple[BinaryIO, int]]:
        with open(self._path, "rb") as file:
            yield file, os.fstat(file.fileno()).st_size
