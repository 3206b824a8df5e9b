"""Reads `Segments` and `Pixels`. They seldom change, so the last layer is reused if it can be."""

from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pygame

from sensorgym.scene._geometry.storage.tables import SEGMENT
from sensorgym.scene.adapters.arguments import listed
from sensorgym.scene.adapters.env_reader import UnreadableError, converted
from sensorgym.scene.adapters.pygame import plain
from sensorgym.scene.adapters.pygame.columns import Selection
from sensorgym.scene.adapters.pygame.declared_things import Segments
from sensorgym.scene.adapters.pygame.layers import (
    Details,
    Layer,
    LayerReader,
    ReaderContext,
    check_finite,
)
from sensorgym.scene.adapters.pygame.selecting import SelectingReader
from sensorgym.sources.fields import Field
from sensorgym.sources.paths import as_index
from sensorgym.sources.step_inputs import RESET


class _Lines(NamedTuple):
    """What a layer of segments was made from."""

    fingerprints: list[Any]  # of each item
    owners: list[int]  # for each segment, the item that gave it


class SegmentsReader(SelectingReader):
    """Reads `Segments`."""

    def __init__(self, given: Segments, context: ReaderContext) -> None:
        super().__init__(given, context)
        paths = listed(given.position) if given.position else ()
        self._parts = [self.bind(path, "line") for path in paths]
        # What has this field is one thing. An index tells nothing: a list of things has it too.
        is_named = paths and as_index(paths[0].split(".")[1]) is None
        self._field = Field(paths[0], "") if is_named else None

    def read(self, value: Any, row: int, last: Layer | None) -> Layer:
        if not (self._parts or self.selects):
            return self._layer([value], last)
        selection = self.select(self._list_things(value), row)
        layer = self._layer(self._lines(selection), last)
        if not self._parts:
            return layer
        # The lines of the observer's own object are its body, so each segment needs its thing.
        kept = [selection.index_of(i) for i in layer.made_from.owners]
        return replace(layer, things=selection.all_things, details=Details(kept), indices=None)

    def _layer(self, items: list[Any], last: Layer | None) -> Layer:
        """The layer of some items, each of which is a line or a list of lines."""
        fingerprints = list(map(plain.fingerprint, items))
        if last and None not in fingerprints and last.made_from.fingerprints == fingerprints:
            return last
        segments = [plain.read_lines(item, self.given.closed, []) for item in items]
        ends = np.array(list(chain.from_iterable(segments)), np.float64).reshape(-1, 4)
        colliders = np.zeros((len(ends), 6))
        colliders[:, 0], colliders[:, 3:5] = SEGMENT, (ends[:, 2:] - ends[:, :2]) / 2
        colliders[:, 1:3] = ends[:, :2] + colliders[:, 3:5]
        owners = [i for i, own in enumerate(segments) for _ in own]
        return Layer(check_finite(colliders), made_from=_Lines(fingerprints, owners))

    def _list_things(self, value: Any) -> list[Any]:
        if not plain.is_collection(value) or (self._field and self._field.resolves(value)):
            return [] if value is None else [value]
        things = [thing for thing in plain.members(converted(value)) if thing is not None]
        is_one_line = things and (isinstance(things[0], plain.NUMBER) or plain.as_point(things[0]))
        return [value] if is_one_line and not self._parts else things

    def _lines(self, selection: Selection) -> list[Any]:
        parts = [column.each(selection) for column in self._parts] or [selection.things]
        return list(parts[0] if len(parts) == 1 else zip(*parts, strict=True))


class PixelsReader(LayerReader):
    """Reads `Pixels`."""

    _warned = False

    def read(self, value: Any, row: int, last: Layer | None) -> Layer:
        if not isinstance(value, pygame.Surface):
            raise UnreadableError(value, "a Surface")
        layer = self.picture(value, self.given, last)
        if (
            layer.bitmaps[0].is_blank
            and not self._warned
            and self.env_reader.inputs.mode[row] == RESET
        ):
            self._warned = True
            self.warn_of_no_match(
                row, "pixel. Check the color, or set tolerance=. Transparent pixels never match."
            )
        return layer
