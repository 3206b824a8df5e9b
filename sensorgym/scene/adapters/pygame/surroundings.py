"""Reads the tagged things of a `PygameScene`, once for all rows that see the same ones."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from sensorgym.scene.adapters.env_reader import Input, UnreadableError
from sensorgym.scene.adapters.pygame.layers import Layer, LayerReader
from sensorgym.sources.step_inputs import RESET, StepInputs

Layers = tuple[Layer, ...]


class Surroundings:
    """The readers of all tagged sources.

    Attributes:
        already_read: What the rows of this update have read. Clear it before each update.
    """

    def __init__(self, readers: Sequence[LayerReader], inputs: StepInputs) -> None:
        self.readers, self._inputs = readers, inputs
        self.already_read: dict[Hashable, Any] = {}
        self._static = [i for i, reader in enumerate(readers) if reader.is_static]
        self._own_fields = {path: it for each in readers for path, it in each.own_fields.items()}
        self._has_agents = len(inputs.roster.names) > 1
        self._is_common = self._has_agents and all(
            it.shareable and it.env_reader.is_common(it.source) for it in readers
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"already_read": {}}

    def read(self, row: int, last: Layers | None) -> Layers:
        """A row's layer of each source. ``last`` is what this gave the row before."""
        if not self._is_common:
            return self._read_each(row, last)
        try:
            viewpoint = _viewpoint(self._own_fields, row)
        except UnreadableError:
            return self._read_each(row, last)  # Its error names the source.
        if self._static and last and self._inputs.mode.item(row) != RESET:
            # A row keeps the static things of its own reset, which a teammate's may not be.
            viewpoint = (viewpoint, *[last[i] for i in self._static])
        layers: Layers | None = self.already_read.get(viewpoint)
        if layers is None:
            layers = self.already_read[viewpoint] = self._read_each(row, last)
        return layers

    def _read_each(self, row: int, lasts: Layers | None) -> Layers:
        layers, is_shared = [], self._has_agents and len(self._inputs.live) > 1
        for i, reader in enumerate(self.readers):
            last = lasts[i] if lasts else None
            try:
                if reader.is_static and last and self._inputs.mode.item(row) != RESET:
                    layer = reader.keep(row, last)
                elif reader.shareable and self._inputs.rows > 1:
                    layer = self._shared_layer(reader, row, last)
                else:
                    layer = reader.read(reader.get(row), row, last)
            except UnreadableError as error:
                raise reader.env_reader.failure(reader.source, row, error) from None
            if layer.indices is None and (reader.is_static or (is_shared and reader.shareable)):
                layer.index()
            layers.append(layer)
        return tuple(layers)

    def _shared_layer(self, reader: LayerReader, row: int, last: Layer | None) -> Layer:
        """The layer of a source, which is read once for all rows that get the same object."""
        value = reader.get(row)
        key = (reader, id(value), _viewpoint(reader.own_fields, row))
        if key not in self.already_read:  # Holding the value stops its id being reused.
            self.already_read[key] = (reader.read(value, row, last), value)
        layer: Layer = self.already_read[key][0]
        return layer


def _viewpoint(own_fields: Mapping[str, Input], row: int) -> Hashable:
    """What layers depend on, of a row's observer. A team shares its friends and its foes."""
    if not own_fields:
        return ()
    values = tuple([read(row) for read in own_fields.values()])
    try:
        hash(values)
    except TypeError:
        return row
    return values
