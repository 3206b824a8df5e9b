"""Applies a declaration's ``where``, which chooses among its things."""

import enum
from collections.abc import Sequence
from inspect import isroutine
from typing import Any

import numpy as np

from sensorgym._rows.field import Field, is_field
from sensorgym.scene.adapters.arguments import listed
from sensorgym.scene.adapters.inputs import Inputs, UnreadableError, converted
from sensorgym.scene.adapters.pygame import plain
from sensorgym.scene.adapters.pygame.columns import Chosen, Column
from sensorgym.scene.adapters.pygame.declared import is_path, tile_value

_SIMPLE = frozenset({str, int, bool, float, type(None)})


class Condition:
    """One entry of ``where``: a column, and the values that it must have.

    Attributes:
        common: Whether all rows want the same values.
    """

    def __init__(self, column: Column, wanted: Any, inputs: Inputs) -> None:
        paths = list(filter(is_path, listed(wanted)))
        self._column, self._wanted = column, wanted
        self._sources = {path: inputs.bind(path) for path in paths}
        self.common = all(map(inputs.is_common, paths))

    def narrow(self, chosen: Chosen) -> Chosen:
        """Keep the things that have one of the values."""
        wanted = self._read(chosen.row) if self._sources else self._wanted
        found = values = self._column.each(chosen)
        options = listed(wanted)
        if not _SIMPLE.issuperset(map(type, values)):
            # A colour is one value, though it is written like several.
            values, options = list(map(_comparable, values)), (*options, options)
        kept = [i for i, value in enumerate(values) if value in options]
        if not kept and values and listed(wanted):
            if (i := _unlike(values, listed(wanted))) is not None:
                raise self._column.unfit(chosen, i, f"a value that can equal {wanted!r}")
            self._refuse_names(chosen, found[0], listed(self._wanted))
        kept = kept if chosen.kept is None else [chosen.kept[i] for i in kept]
        narrowed = Chosen(chosen.row, chosen.listed, None, kept)
        narrowed.things = narrowed.pick(chosen.listed)
        return narrowed

    def _read(self, row: int) -> Any:
        """What is wanted, with the value of each source in place of its path."""
        values = []
        for item in listed(self._wanted):
            if is_path(item):
                path, item = item, _comparable(self._sources[item](row))
                if isroutine(item):
                    raise UnreadableError(item, f"a value from {path!r}, and no function")
            values.append(item)
        if isinstance(self._wanted, tuple):
            return tuple(values)
        return tuple(map(_comparable, values[0])) if type(values[0]) is tuple else values[0]

    def _refuse_names(self, chosen: Chosen, value: Any, options: Sequence[Any]) -> None:
        """Raise for text that matched nothing and is the name of a field or of an Enum member."""
        for text in (it for it in options if isinstance(it, str)):
            if is_field(text) and Field(text, "").resolves(chosen.things[0]):
                expected = (
                    f"a value that can equal the text {text!r} (where compares no two fields)"
                )
                raise self._column.unfit(chosen, 0, expected)
            members = type(value).__members__ if isinstance(value, enum.Enum) else {}
            if text in members and all(it.value != text for it in members.values()):
                member = f"{type(value).__name__}.{text}"
                expected = f"a value that can equal {text!r} (give {member}, or its value)"
                raise self._column.unfit(chosen, 0, expected)


def _comparable(value: Any) -> Any:
    if isinstance(value, enum.Enum | bytes):
        value = tile_value(value)
    value = converted(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(value) if plain.is_collection(value) else value


def _unlike(values: Sequence[Any], options: Sequence[Any]) -> int | None:
    """The place of a value that can never match, such as text against numbers, or a method."""
    if not any(isinstance(option, tuple) for option in options):
        lengths = {len(value) if isinstance(value, tuple) else len(options) for value in values}
        if len(options) not in lengths:
            return 0
    for ours, theirs in ((str, plain.NUMBER), (plain.NUMBER, str)):
        all_ours = all(isinstance(option, ours) for option in options)
        if all_ours and all(isinstance(value, theirs) for value in values):
            return 0
    return next((i for i, value in enumerate(values) if isroutine(value)), None)
