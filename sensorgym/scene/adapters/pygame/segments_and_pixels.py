"""Reads `Segments` and `Pixels`. They seldom change, so the last layer is reused if it can be."""

from typing import Any

import numpy as np
import pygame

from sensorgym.scene._geometry.storage.tables import SEGMENT
from sensorgym.scene.adapters.env_reader import UnreadableError
from sensorgym.scene.adapters.pygame import plain
from sensorgym.scene.adapters.pygame.layers import Layer, LayerReader, check_finite
from sensorgym.sources.step_inputs import RESET


class SegmentsReader(LayerReader):
    """Reads `Segments`."""

    def read(self, value: Any, row: int, last: Layer | None) -> Layer:
        fingerprint = plain.fingerprint(value)
        if last is not None and fingerprint is not None and last.made_from == fingerprint:
            return last
        ends = np.array(plain.read_lines(value, self.given.closed, []), np.float64).reshape(-1, 4)
        colliders = np.zeros((len(ends), 6))
        colliders[:, 0], colliders[:, 3:5] = SEGMENT, (ends[:, 2:] - ends[:, :2]) / 2
        colliders[:, 1:3] = ends[:, :2] + colliders[:, 3:5]
        return Layer(check_finite(colliders), made_from=fingerprint)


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
