"""Reads lines, tile maps and pictures. They seldom change, so each is compared with the last."""

from typing import Any

import numpy as np
import pygame

from sensorgym.scene._store.tables import SEGMENT
from sensorgym.scene.adapters.inputs import UnreadableError
from sensorgym.scene.adapters.pygame import plain
from sensorgym.scene.adapters.pygame.declared import Tiles
from sensorgym.scene.adapters.pygame.layers import Layer, LayerReader, Tools, finite, of_bitmap
from sensorgym.scene.adapters.pygame.pictures import Bitmap


class SegmentsReader(LayerReader):
    """Reads `Segments`."""

    def read(self, value: Any, row: int, last: Layer | None, resets: int) -> Layer:
        frozen = plain.frozen(value)
        if last is not None and frozen is not None and last.made_from == frozen:
            return last
        ends = np.array(plain.read_lines(value, self.given.closed, []), np.float64).reshape(-1, 4)
        pieces = np.zeros((len(ends), 6))
        pieces[:, 0], pieces[:, 3:5] = SEGMENT, (ends[:, 2:] - ends[:, :2]) / 2
        pieces[:, 1:3] = ends[:, :2] + pieces[:, 3:5]
        return Layer(finite(pieces), made_from=frozen)


class TilesReader(LayerReader):
    """Reads `Tiles`."""

    def __init__(self, given: Tiles, tools: Tools) -> None:
        super().__init__(given, tools)
        self.get = tools.inputs.bind_once(self.source)  # Each tag of a map names the same one.

    def read(self, value: Any, row: int, last: Layer | None, resets: int) -> Layer:
        rows, tiles = plain.tile_rows(value), self.given
        if last is not None and last.made_from == rows:
            return last
        solid = plain.solid_tiles(rows, tiles.values)
        solid = np.ascontiguousarray(solid.T) if tiles.axes == "xy" else solid
        shift = tiles.cell_size / 2 if tiles.anchor == "center" else 0.0
        corner = (tiles.origin[0] - shift, tiles.origin[1] - shift)
        return of_bitmap(Bitmap(solid, tiles.cell_size, corner), rows)


class PixelsReader(LayerReader):
    """Reads `Pixels`."""

    def read(self, value: Any, row: int, last: Layer | None, resets: int) -> Layer:
        if not isinstance(value, pygame.Surface):
            raise UnreadableError(value, "a Surface")
        return self.picture(value, self.given, last, resets)
