"""Reads `Tiles`."""

import math
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene._geometry.storage.store import VELOCITY
from sensorgym.scene._geometry.storage.tables import BOX
from sensorgym.scene.adapters.arguments import is_constant
from sensorgym.scene.adapters.env_reader import UnreadableError
from sensorgym.scene.adapters.pygame.declared_maps import Tiles
from sensorgym.scene.adapters.pygame.layers import (
    Details,
    Layer,
    LayerReader,
    ReaderContext,
    bitmap_layer,
)
from sensorgym.scene.adapters.pygame.pictures import Bitmap
from sensorgym.scene.adapters.pygame.plain import A_POINT, as_point
from sensorgym.scene.adapters.pygame.tile_maps import TileMap, copy_map, refuse_points
from sensorgym.scene.adapters.pygame.tile_values import (
    lacks_empty,
    numbers_in,
    refuse_other_empties,
    solid_cells,
)

_MOST_BOXES = 2**20  # Each takes some 250 bytes.


class _Recipe(NamedTuple):
    """What a layer was made from."""

    tile_map: TileMap | None  # None if the game could change it without a copy showing that
    at_zero: Layer  # the same layer, with its origin at (0, 0)
    origin: tuple[float, float]


class TilesReader(LayerReader):
    """Reads `Tiles` as one bitmap, or as boxes if the cells have a feature or are oblong."""

    def __init__(self, given: Tiles, context: ReaderContext) -> None:
        super().__init__(given, context)
        env_reader = context.env_reader
        self.get = env_reader.bind_once(self.source)  # Several tags may read one map.
        self.shareable &= env_reader.is_common(given.origin)
        self._get_origin = None if is_constant(given.origin) else env_reader.bind(given.origin)
        self._columns, self._is_first = context.columns, True
        self._texts: set[str] = set()  # all text that cells of lists have held, in any level so far

    def read(self, value: Any, row: int, last: Layer | None) -> Layer:
        tile_map = copy_map(value)
        if last is not None and last.made_from.tile_map == tile_map:
            return self.keep(row, last)
        if self.given.values is None and self.given.empty is None:
            refuse_points(value)
        at_zero, kept = self._shapes(tile_map, row), tile_map if tile_map.is_immutable() else None
        return _placed(_Recipe(kept, at_zero, self._origin(row)))

    def keep(self, row: int, last: Layer) -> Layer:
        """The same cells, wherever the map has scrolled to."""
        recipe, origin = last.made_from, self._origin(row)
        return last if origin == recipe.origin else _placed(recipe._replace(origin=origin))

    def _origin(self, row: int) -> tuple[float, float]:
        if self._get_origin is None:
            origin: tuple[float, float] = self.given.origin
            return origin
        point = as_point(value := self._get_origin(row))
        if point is None or not math.isfinite(point[0] + point[1]):
            raise UnreadableError(value, f"{A_POINT} from origin={self.given.origin!r}")
        return point

    def _solid(self, cells: Any, is_sparse: bool, row: int) -> Array:
        """Which cells are solid. At the first reset, it warns of a value that no cell holds."""
        tiles, solid = self.given, solid_cells(cells, self.given, self._texts)
        if tiles.values is None and tiles.empty is None:
            refuse_other_empties(cells, solid, is_sparse)
        if self._is_first and solid.size:
            if tiles.values is not None and not solid.any():
                self.warn_of_no_match(row, "cell at the first reset. Check the values.")
            elif not (is_sparse or tiles.feature) and lacks_empty(cells, solid, tiles):
                self.warn_of_no_match(row, "empty cell at the first reset. Check empty=.")
        self._is_first = False
        return solid

    def _shapes(self, tile_map: TileMap, row: int) -> Layer:
        tiles, cells = self.given, tile_map.cells()
        solid = self._solid(cells, tile_map.places is not None, row)
        size, shift = tiles.cell_size, 0.5 if tiles.anchor == "center" else 0.0
        width, height = sides = size if isinstance(size, tuple) else (size, size)
        if tiles.feature is None and width == height:
            mask, (x, y) = tile_map.mask(solid, tiles.axes)
            return bitmap_layer(
                Bitmap(mask, width, ((x - shift) * width, (y - shift) * width)), None
            )
        points = tile_map.points(solid, tiles.axes)
        layer = Layer(_boxes((points + 0.5 - shift) * sides, np.array(sides)))
        if tiles.feature is not None:
            features = np.zeros((len(points), VELOCITY.stop + len(self._columns)))
            features[:, self._columns[tiles.feature]] = numbers_in(cells, solid, tiles)
            layer.details = Details(features=features)
        return layer


def _boxes(centres: Array, sides: Array) -> Array:
    if len(centres) > _MOST_BOXES:
        expected = f"at most {_MOST_BOXES:,} solid cells, where they have a feature or are oblong"
        raise UnreadableError(None, expected, ValueError, f"{len(centres):,}")
    colliders = np.zeros((len(centres), 6))
    colliders[:, 0], colliders[:, 1:3], colliders[:, 3:5] = BOX, centres, sides / 2
    return colliders


def _placed(recipe: _Recipe) -> Layer:
    colliders = recipe.at_zero.colliders.copy()
    colliders[:, 1:3] += recipe.origin
    return Layer(
        colliders, recipe.at_zero.bitmaps, made_from=recipe, details=recipe.at_zero.details
    )
