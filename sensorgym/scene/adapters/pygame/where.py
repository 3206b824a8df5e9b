"""Applies a declaration's ``where``, which selects some of its things."""

import enum
import functools
from collections.abc import Sequence
from inspect import isroutine
from typing import Any

import numpy as np

from sensorgym.scene.adapters.arguments import listed
from sensorgym.scene.adapters.env_reader import EnvReader, Input, UnreadableError, converted
from sensorgym.scene.adapters.pygame import plain
from sensorgym.scene.adapters.pygame.columns import Column, Selection
from sensorgym.scene.adapters.pygame.declared_maps import is_path, tile_value
from sensorgym.sources.fields import Field, is_field

SIMPLE = frozenset({str, int, bool, float, type(None)})


class Condition:
    """One entry of ``where``: a column, and the values that it must have.

    Attributes:
        common: Whether all rows want the same values.
    """

    def __init__(self, column: Column, wanted: Any, env_reader: EnvReader) -> None:
        paths = list(filter(is_path, listed(wanted)))
        texts = [it for it in listed(wanted) if _names_agent(it) and not is_path(it)]
        self._column, self._wanted = column, wanted
        self._sources = {path: env_reader.bind(path) for path in paths}
        self._sources |= {text: _bind_text(text, env_reader) for text in texts}
        self.common = all(map(env_reader.is_common, paths)) and not texts

    def narrow(self, selection: Selection) -> Selection:
        """Keep the things that have one of the values."""
        wanted, lists = self._read(selection.row) if self._sources else (self._wanted, ())
        found = values = self._column.each(selection)
        options = listed(wanted)
        if not SIMPLE.issuperset(map(type, values)):
            # A tuple such as (255, 0, 0) may be one value, a colour, or three options.
            values, options = list(map(_comparable, values)), (*options, options, *lists)
        kept = [i for i, value in enumerate(values) if value in options]
        if not kept and values and listed(wanted):
            is_whole = any(len(it) == len(values[0]) for it in lists if type(values[0]) is tuple)
            if not is_whole and (i := _find_incomparable(values, listed(wanted))) is not None:
                raise self._column.error_for(selection, i, f"a value that can equal {wanted!r}")
            self._refuse_names(selection, found[0], listed(self._wanted))
        return selection.narrowed(kept)

    def _read(self, row: int) -> tuple[Any, tuple[Any, ...]]:
        """The wanted values, with each source replaced by what it gives; and the lists given."""
        values, lists = [], []
        for item in listed(self._wanted):
            if not (isinstance(item, str) and item in self._sources):
                values.append(item)
                continue
            given = _comparable(self._sources[item](row))
            if isroutine(given):
                raise UnreadableError(given, f"a value from {item!r}, and no function")
            if type(given) is tuple:
                lists.append(given := tuple(map(_comparable, given)))
            values += listed(given)
        is_one = not (lists or isinstance(self._wanted, tuple))
        return values[0] if is_one else tuple(values), tuple(lists)

    def _refuse_names(self, selection: Selection, value: Any, options: Sequence[Any]) -> None:
        """Raise for text that matched nothing and is the name of a field or of an Enum member."""
        for text in (it for it in options if isinstance(it, str)):
            if is_field(text) and Field(text, "").resolves(selection.things[0]):
                expected = (
                    f"a value that can equal the text {text!r} (where compares no two fields)"
                )
                raise self._column.error_for(selection, 0, expected)
            members = type(value).__members__ if isinstance(value, enum.Enum) else {}
            if text in members and all(it.value != text for it in members.values()):
                member = f"{type(value).__name__}.{text}"
                expected = f"a value that can equal {text!r} (give {member}, or its value)"
                raise self._column.error_for(selection, 0, expected)


def _names_agent(value: Any) -> bool:
    return isinstance(value, str) and ("{agent}" in value or "{index}" in value)


def _bind_text(text: str, env_reader: EnvReader) -> Input:
    """A function of the row that gives the text with the agent's name and index filled in."""
    if not env_reader.inputs.roster.has_names:
        raise ValueError(
            f"{env_reader.owner}: where cannot fill in {text!r}: only a PettingZoo env has agents, "
            "or a batch of teams. Give the value itself, or a path such as 'env.player.name'."
        )
    return functools.partial(
        _filled_in, text, env_reader.inputs.roster.agents, env_reader.bind("agent")
    )


def _filled_in(text: str, agents: Sequence[Any], index_of: Input, row: int) -> Any:
    agent, index = agents[row], int(index_of(row))
    if text in ("{agent}", "{index}"):  # These need not be text.
        return agent if text == "{agent}" else index
    return text.replace("{index}", str(index)).replace("{agent}", str(agent))


def _comparable(value: Any) -> Any:
    if isinstance(value, enum.Enum | bytes):
        value = tile_value(value)
    value = converted(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(value) if plain.is_collection(value) else value


def _find_incomparable(values: Sequence[Any], options: Sequence[Any]) -> int | None:
    """The index of a value that can never match, such as text against numbers, or a method."""
    if not any(isinstance(option, tuple) for option in options):
        lengths = {len(value) if isinstance(value, tuple) else len(options) for value in values}
        if len(options) not in lengths:
            return 0
    for ours, theirs in ((str, plain.NUMBER), (plain.NUMBER, str)):
        all_ours = all(isinstance(option, ours) for option in options)
        if all_ours and all(isinstance(value, theirs) for value in values):
            return 0
    return next((i for i, value in enumerate(values) if isroutine(value)), None)
