"""Reads ``.demo`` files, either whole or as a stream."""

import itertools
import os
from collections.abc import Iterable, Iterator

from sensorgym._base import checks
from sensorgym._base.safe_writes import FilePath
from sensorgym._base.text import printable
from sensorgym.mlagents.demo.demonstration import Demonstration, Episode
from sensorgym.mlagents.demo.file import DemoFile
from sensorgym.mlagents.demo.folder import open_folder
from sensorgym.mlagents.demo.records import DONE, TRUNCATED
from sensorgym.mlagents.wire import limits
from sensorgym.mlagents.wire.observations import ImageOrder, check_image_order, image_order_error


def read_demo(
    path: FilePath,
    *,
    partial: bool = False,
    max_bytes: int = limits.ARRAY_BYTES,
    image_order: ImageOrder = None,
) -> Demonstration:
    """Read a recording of ML-Agents, or of `RecordDemonstration`.

    Args:
        path: The ``.demo`` file, or a folder of them. Those are joined in the order of their
            names, and an episode that one of them leaves unfinished is marked as truncated.
        partial: Whether a damaged file gives the whole records before the damage. In a folder,
            a file that has none is left out.
        max_bytes: The most that the arrays may take. `DemoReader` streams a larger file.
        image_order: How Unity stored uncompressed images whose shape has the channels first:
            ``"chw"`` for its package 4.0.1 and later, ``"hwc"`` for 3.0 to 4.0.0. Without it,
            such an image raises. No other image depends on it.

    Raises:
        ValueError: The file is empty, cut short, too large or not a recording. The message names
            the file and, where it applies, the record, counted from 0.
    """
    reader = DemoReader(path, partial=partial, max_bytes=max_bytes, image_order=image_order)
    if not partial:
        reader._check_memory(reader._count)
    return reader._collect(reader._rows())


class DemoReader:
    """Streams recordings that are too large for memory. It takes `read_demo`'s arguments.

    It reads each file's header and first record when it is made. Each iteration reopens the files.

    Attributes:
        name: The recording's name; in a folder, that of the first.
        behavior: The agent's behavior name.
        specs: Each sensor's spec, in the file's order, under a name that is unique.
        sensor_names: The names as recorded, which may be empty or repeated.
        action_space: The space of the actions.
        damage: With ``partial=True``, what the last iteration left out, and why; otherwise None.
    """

    def __init__(
        self,
        path: FilePath,
        *,
        partial: bool = False,
        max_bytes: int = limits.ARRAY_BYTES,
        image_order: ImageOrder = None,
    ) -> None:
        self._path, self._partial = os.fspath(path), checks.flag("read_demo", "partial", partial)
        self._max_bytes = checks.count("read_demo", "max_bytes", max_bytes)
        check_image_order("read_demo", image_order)
        self._files, skipped = (
            open_folder(self._path, image_order, self._partial)
            if os.path.isdir(self._path)
            else ([DemoFile(self._path, image_order)], [])
        )
        self.damage = self._skipped = "; ".join(skipped) or None
        for file in self._files:
            if file.decoder.ambiguous_images:
                raise image_order_error(file.label, file.decoder.ambiguous_images)
        first = self._files[0]
        self._decoder, self._converted = first.decoder, first.converted
        self._count = sum(file.count for file in self._files)
        self.name, self.behavior = first.name, first.behavior
        self.specs, self.sensor_names = self._decoder.specs, self._decoder.names
        self.action_space = self._decoder.actions.space

    def batches(self, records: int | None = None) -> Iterator[Demonstration]:
        """The records in batches of this many. By default a batch is about a megabyte."""
        if records is None:
            records = max(2**20 // self._decoder.row_bytes, 1)
        self._check_memory(min(checks.count("batches", "records", records), self._count))
        rows = self._rows()
        for row in rows:
            yield self._collect(itertools.chain([row], itertools.islice(rows, records - 1)))

    def episodes(self, max_steps: int | None = None) -> Iterator[Episode]:
        """The episodes, one at a time. One longer than ``max_steps`` comes in pieces."""
        if max_steps is not None:
            checks.count("episodes", "max_steps", max_steps)
        rows = self._rows()
        last = next(rows, None)

        def piece(first: list[bytes]) -> Iterator[list[bytes]]:
            nonlocal last
            last = None
            yield first
            # A done record leads to no step, and so does not count as one.
            limit = max_steps and max_steps + (first[DONE] != b"\0" and not self._converted)
            for row in itertools.islice(rows, limit):
                last = row
                yield row
                if row[DONE] != b"\0":
                    break

        while last is not None:
            yield from self._collect(piece(last)).episodes()

    def _rows(self) -> Iterator[list[bytes]]:
        """The records of all files. An episode left open by any file but the last is truncated."""
        self.damage = self._skipped
        for file in self._files[:-1]:
            last = None
            for row in self._until_damage(file.rows()):
                if last is not None:
                    yield last
                last = row
            if last is not None:
                if last[DONE] == b"\0":
                    last[DONE] = last[TRUNCATED] = b"\1"
                yield last
        yield from self._until_damage(self._files[-1].rows())

    def _until_damage(self, rows: Iterator[list[bytes]]) -> Iterator[list[bytes]]:
        """Yield a file's rows. At a damaged one, raise, or with ``partial`` note it and stop."""
        try:
            yield from rows
        except ValueError as error:
            self.damage = f"{self.damage}; {error}" if self.damage else str(error)
            if not self._partial:
                raise ValueError(
                    f"{error}. The records before it are whole, and partial=True reads them."
                ) from None

    def _collect(self, rows: Iterable[list[bytes]]) -> Demonstration:
        columns: list[bytearray] = []
        max_records = self._max_bytes // self._decoder.row_bytes
        for count, row in enumerate(rows, 1):
            if count > max_records:
                self._check_memory(count)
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

    def _check_memory(self, records: int) -> None:
        needed = records * self._decoder.row_bytes
        if needed > self._max_bytes:
            raise ValueError(
                f"{printable(self._path)}: {records:,} records need {needed:,} bytes, more than "
                f"max_bytes={self._max_bytes:,}. Stream the file with DemoReader, or raise that."
            )
