"""Reading ``.demo`` files, whole or piece by piece."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from sensorgym import _checks
from sensorgym._checks import naming
from sensorgym._files import FilePath
from sensorgym.mlagents import limits
from sensorgym.mlagents.demonstration import Demonstration, Episode
from sensorgym.mlagents.framing import BRAIN_AT, META_BYTES, read_framed
from sensorgym.mlagents.messages import parse
from sensorgym.mlagents.records import DONE, RecordDecoder, brain_actions


def read_demo(
    path: FilePath, *, partial: bool = False, max_bytes: int = limits.ARRAY_BYTES
) -> Demonstration:
    """Read a recording of ML-Agents, or of `RecordDemonstration`.

    Args:
        path: The ``.demo`` file.
        partial: Whether a damaged file gives the whole records before the damage.
        max_bytes: The most that the arrays may take. `DemoReader` streams a larger file.

    Raises:
        ValueError: The file is empty, cut, foreign or past a limit. The message names the file
            and, where it applies, the record, counted from 0.
    """
    reader = DemoReader(path, partial=partial, max_bytes=max_bytes)
    if not partial:
        reader._check_room(reader._count)
    return reader._collect(reader._rows())


class DemoReader:
    """Streams a ``.demo`` file that is too large for memory. It takes `read_demo`'s arguments.

    It reads the header and the first record at once. Each iteration opens the file anew.

    Attributes:
        name: The recording's name.
        behavior: The agent's behaviour name.
        specs: Each sensor's spec, in the file's order, under a name that is unique.
        sensor_names: The names as recorded, which may be empty or repeated.
        action_space: The space of the actions.
        damage: With ``partial=True``, why the last iteration ended early; otherwise None.
    """

    def __init__(
        self, path: FilePath, *, partial: bool = False, max_bytes: int = limits.ARRAY_BYTES
    ) -> None:
        self._path, self._partial = os.fspath(path), _checks.flag("read_demo", "partial", partial)
        self._max_bytes = _checks.count("read_demo", "max_bytes", max_bytes)
        self.damage: str | None = None
        with self._open() as (file, size):
            with naming(
                f"{self._path}: it is not an ML-Agents recording, or its header is damaged"
            ):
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
            self._start = file.tell()
            with naming(f"{self._path}: record 0"):
                first = read_framed(file, size)
                if first is None:
                    raise ValueError("the file ends before its first record")
                self._decoder = RecordDecoder(brain, first)
                self._decoder.decode(first)
        self._count: int = meta.number_steps  # 0 if the recording was never closed
        self._converted = bool(
            brain.vector_observation_size_retired or brain.num_stacked_vector_observations_retired
        )
        self.name: str = meta.demonstration_name
        self.behavior: str = brain.brain_name
        self.specs, self.sensor_names = self._decoder.specs, self._decoder.names
        self.action_space = self._decoder.actions.space

    def batches(self, records: int | None = None) -> Iterator[Demonstration]:
        """The records as recorded, so many at a time: by default about a megabyte of them."""
        if records is None:
            records = max(2**20 // self._decoder.row_bytes, 1)
        self._check_room(min(_checks.count("batches", "records", records), self._count))
        rows = self._rows()
        for row in rows:
            yield self._collect(itertools.chain([row], itertools.islice(rows, records - 1)))

    def episodes(self, max_steps: int | None = None) -> Iterator[Episode]:
        """The episodes, one at a time. One longer than ``max_steps`` comes in pieces."""
        if max_steps is not None:
            _checks.count("episodes", "max_steps", max_steps)
        rows = self._rows()
        last = next(rows, None)

        def piece(first: list[bytes]) -> Iterator[list[bytes]]:
            nonlocal last
            last = None
            yield first
            # A done record leads to no step, and so does not count as one.
            more = max_steps and max_steps + (first[DONE] != b"\0" and not self._converted)
            for row in itertools.islice(rows, more):
                last = row
                yield row
                if row[DONE] != b"\0":
                    break

        while last is not None:
            yield from self._collect(piece(last)).episodes()

    def _rows(self) -> Iterator[list[bytes]]:
        """Each record, decoded. What follows the last, such as a copy of Meta, is not read."""
        self.damage, decode = None, self._decoder.decode
        with self._open() as (file, size):
            file.seek(self._start)
            for index in range(self._count) if self._count else itertools.count():
                try:
                    data = read_framed(file, size)
                    if data is None:
                        if not self._count:
                            return
                        raise ValueError(f"the file is cut short: expected {self._count:,} records")
                    row = decode(data)
                except ValueError as error:
                    self.damage = f"{self._path}: record {index}: {error}"
                    if self._partial:
                        return
                    raise ValueError(
                        f"{self.damage}. The records before it are whole, and partial=True reads "
                        "them."
                    ) from None
                yield row

    def _collect(self, rows: Iterable[list[bytes]]) -> Demonstration:
        columns: list[bytearray] = []
        room = self._max_bytes // self._decoder.row_bytes
        for count, row in enumerate(rows, 1):
            if count > room:
                self._check_room(count)
            columns = columns or [bytearray() for _ in row]
            for column, part in zip(columns, row, strict=True):
                column += part
        return Demonstration(
            name=self.name,
            behavior=self.behavior,
            specs=dict(self.specs),
            action_space=self.action_space,
            damage=self.damage,
            _converted=self._converted,
            **self._decoder.arrays(columns),
        )

    def _check_room(self, records: int) -> None:
        needed = records * self._decoder.row_bytes
        if needed > self._max_bytes:
            raise ValueError(
                f"{self._path}: {records:,} records need {needed:,} bytes, more than "
                f"max_bytes={self._max_bytes:,}. Stream the file with DemoReader, or raise that."
            )

    @contextlib.contextmanager
    def _open(self) -> Iterator[tuple[BinaryIO, int]]:
        with open(self._path, "rb") as file:
            yield file, os.fstat(file.fileno()).st_size
