"""`MirrorWriter`, which writes the layers of a `PygameScene` to a mirror."""

from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene._geometry.storage.mirror import Mirror
from sensorgym.scene._geometry.storage.tables import private
from sensorgym.scene.adapters.pygame.layers import Details, Layer
from sensorgym.scene.adapters.pygame.pictures import Bitmap, join


@dataclass(slots=True)
class MirrorWriter:
    """Remembers what a mirror was last written from, and writes only what has changed.

    The mirror's shapes are the colliders of each layer in turn, then a body for each row, then the
    rows' observers.

    Attributes:
        starts: The first shape of each layer, and then the first body.
        first_vertices: The first vertex of each layer.
        own: What `set_owners` was last given.
    """

    layers: list[Any] = field(default_factory=list)
    layout: list[Any] | None = None
    starts: list[int] = field(default_factory=list)
    first_vertices: list[int] = field(default_factory=list)
    bitmaps: list[Bitmap] = field(default_factory=list)
    own: Any = None

    def write(
        self, mirror: Mirror, layers: list[Layer], tags: list[int], shared: dict[Any, Any]
    ) -> None:
        """Write the layers that have changed.

        Args:
            tags: The tag number of each of the first layers. Each of the others is the private body
                of an observer.
        """
        fits_the_rows = mirror.count - mirror.first_observer == len(mirror.rows)
        if fits_the_rows and layers == self.layers and self.layout is not None:
            return
        layout = [
            (len(it.colliders), it.bitmaps, it.details and it.details.counts) for it in layers
        ]
        if layout != self.layout or not fits_the_rows:
            self.layout, self.layers, self.own = layout, [None] * len(layers), None
            self._lay_out(mirror, layers, tags, shared)
        for i, layer in enumerate(layers):
            if layer is self.layers[i]:
                continue
            if layer.details:
                self._write_details(mirror, i, layer, layer.details)
            elif self.layers[i] is None or layer.colliders is not self.layers[i].colliders:
                mirror.write_unrotated(self.starts[i], layer.colliders)
        self.layers = layers

    def set_owners(self, mirror: Mirror, own: list[Any], privates: list[int]) -> None:
        """Give each row's observer its body.

        Args:
            own: For each row, the layer and the collider of each tagged part of its body.
            privates: For each private layer, the place of its row among the mirror's.
        """
        if (own, privates) == self.own:
            return
        self.own, starts = (own, privates), self.starts
        observers = mirror.first_observer + np.arange(len(own))
        shapes = [starts[layer] + collider for parts in own for layer, collider in parts]
        hidden = [*starts[-1 - len(privates) : -1], *range(starts[-1], mirror.first_observer)]
        owners = np.repeat(observers, list(map(len, own)))
        mirror.set_owners(
            shapes + hidden, [*owners, *private(np.append(observers[privates], observers))]
        )

    def write_features(self, mirror: Mirror, shapes: Array) -> None:
        """Write the features of these shapes, in each layer that reads features on demand."""
        for start, layer in zip(self.starts, self.layers, strict=False):
            if layer.read_features is None:
                continue
            stop = start + len(layer.colliders)
            if shapes.size >= stop - start:
                if layer.details.features is None:
                    layer.details.features = layer.read_features(None)
                mirror.set_features(0, slice(start, stop), slice(None), layer.details.features)
            elif found := [it for it in shapes.ravel().tolist() if start <= it < stop]:
                features = layer.read_features([it - start for it in found])
                mirror.set_features(0, found, slice(None), features)

    def _write_details(self, mirror: Mirror, i: int, layer: Layer, details: Details) -> None:
        shapes = slice(self.starts[i], self.starts[i + 1])
        if details.angles is None:
            mirror.write_unrotated(shapes.start, layer.colliders)
        else:
            mirror.write_with_angles(shapes.start, layer.colliders, details.angles, details.rotated)
        if details.features is not None:
            mirror.set_features(0, shapes, slice(None), details.features)
        if details.vertices is not None:
            mirror.write_vertices(self.first_vertices[i], details.vertices)
        if layer.bitmaps:
            mirror.mark_one_entity(shapes)

    def _lay_out(
        self, mirror: Mirror, layers: list[Layer], tags: list[int], shared: dict[Any, Any]
    ) -> None:
        counts = [len(layer.colliders) for layer in layers]
        self.starts = list(accumulate(counts, initial=0))
        bitmaps = [bitmap for layer in layers for bitmap in layer.bitmaps]
        same = bitmaps and bitmaps == self.bitmaps
        tables = {"cells": mirror.t.cells if same else _cells(bitmaps, shared)}
        corners = [layer.details.counts if layer.details else () for layer in layers]
        if any(corners):
            tables["vertices"] = np.zeros((sum(map(sum, corners)), 2))
        self.first_vertices = list(accumulate(map(sum, corners), initial=0))
        untagged = sum(counts[len(tags) :]) + len(mirror.rows)
        mirror.lay_out(np.repeat([*tags, 0], [*counts[: len(tags)], untagged]), **tables)
        self.bitmaps, first = bitmaps, 0
        for i, layer in enumerate(layers):
            for shape, bitmap in enumerate(layer.bitmaps, self.starts[i + 1] - len(layer.bitmaps)):
                mirror.set_bitmap(shape, first, bitmap.rows, bitmap.columns)
                first += len(bitmap.cells)
            if corners[i]:
                firsts = list(accumulate(corners[i][:-1], initial=self.first_vertices[i]))
                mirror.set_vertex_ranges(np.array([firsts, corners[i]]).T, self.starts[i])


def _cells(bitmaps: list[Bitmap], shared: dict[Any, Any]) -> Array:
    """The cells of the bitmaps, concatenated. Rows with the same bitmaps share the array."""
    if len(bitmaps) < 2:
        return bitmaps[0].cells if bitmaps else np.zeros(0, np.uint8)
    if tuple(bitmaps) not in shared:
        shared[tuple(bitmaps)] = join(bitmaps)
    cells: Array = shared[tuple(bitmaps)]
    return cells
