"""`TextSensor`."""

import functools
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.core.labels import Coded, Numbered
from sensorgym.core.spec import ObservationSpec
from sensorgym.sources.paths import Source, check_source

_NO_WORD = "no word"  # the label of 0, which no word can have


@dataclass(frozen=True, repr=False)
class TextSensor(BatchSensor):
    """For each word of a text, its place in a vocabulary + 1, and then zeros, as int64.

    Case does not count, and nor does a punctuation mark that is not in the vocabulary. An unknown
    word raises, as does a text with too many words. None is a text without words.
    ``.one_hot(len(vocabulary) + 1)`` makes it fit for a network.

    Args:
        read: The source of the text.
        vocabulary: Every word that may come.
        max_words: How many words the longest text has.

    Examples:
        >>> from sensorgym.sensors import SensorSuite, TextSensor
        >>> sensor = TextSensor("info.order", ["go", "left", "right"], max_words=3)
        >>> SensorSuite(sensor).reset(info={"order": "Go right!"})
        array([1, 3, 0])
    """

    read: Source
    vocabulary: Sequence[str]
    max_words: int

    skippable: ClassVar[bool] = True
    unchecked: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "read")
        self._check(checks.items, "vocabulary", of="words")
        self._check(checks.count, "max_words")
        self._check_size(self.max_words)
        checks.count(self._owner, "the number of words in vocabulary", len(self.vocabulary))
        for entry in self.vocabulary:
            if not (isinstance(entry, str) and len(_entry_words(entry)) == 1):
                raise ValueError(
                    f"{self._owner}: each entry of vocabulary must be one word, found "
                    f"{checks.show(entry)}. Spaces and punctuation, such as a hyphen, part words."
                )
        checks.distinct(self._owner, "vocabulary, whose case does not count,", self._words())

    def _words(self) -> list[str]:
        return [_entry_words(entry)[0] for entry in self.vocabulary]

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        prepared, words = batch.prepared, self._words()
        prepared.source = batch.source(self.read)
        prepared.numbers = {word: number for number, word in enumerate(words, 1)}
        prepared.marks = frozenset(word for word in words if len(word) == 1)
        labels = Coded(Numbered(self.max_words, "word"), (_NO_WORD, *words))
        return ObservationSpec(
            self.max_words, np.int64, 0, len(words), labels=labels, continuous=False
        )

    def write_batch(self, batch: Batch, out: Array) -> None:
        source = batch.prepared.source
        out[...] = 0
        for row, text in source.each():
            numbers = self._numbers(batch, text, row)
            out[row, : len(numbers)] = numbers
        if source.is_common:
            out[1:] = out[0]

    def _numbers(self, batch: Batch, text: Any, row: int) -> list[int]:
        if not (text is None or isinstance(text, str)):
            raise batch.error(
                f"expected text, found {type(text).__name__} {checks.show(text)}", row
            )
        words, numbers = words_of(text or "", batch.prepared.marks), batch.prepared.numbers
        if len(words) > self.max_words:
            raise batch.error(
                f"expected at most max_words={self.max_words} words, found {len(words)} in "
                f"{checks.show(text)}",
                row,
            )
        for word in words:
            if word not in numbers:
                raise batch.error(
                    f"expected words of its vocabulary, found {checks.show(word)} in "
                    f"{checks.show(text)}.{checks.closest(word, numbers)}",
                    row,
                )
        return [numbers[word] for word in words]


def _entry_words(entry: str) -> tuple[str, ...]:
    """The words of an entry of a vocabulary. One that is a lone punctuation mark is a word."""
    return words_of(entry, frozenset(entry) if len(entry) == 1 else frozenset())


@functools.lru_cache(4096)  # A text most often stays the same for a whole episode.
def words_of(text: str, listed: frozenset[str]) -> tuple[str, ...]:
    """The words of a text, in lower case. A ``listed`` punctuation mark is a word too.

    Other marks part words, except that apostrophes are left out and ``_`` stays.
    """
    text = unicodedata.normalize("NFKC", text).casefold()
    marks = {mark for mark in text if unicodedata.category(mark)[0] == "P" and mark != "_"}
    table = {ord(mark): "" if mark in "'\u2019" else " " for mark in marks}
    table |= {ord(mark): f" {mark} " for mark in marks & listed}
    return tuple(text.translate(table).split())
