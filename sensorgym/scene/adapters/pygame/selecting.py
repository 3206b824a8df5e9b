"""Selects a declaration's things, by ``of_class``, ``where``, ``same`` and ``other``."""

import functools
from collections.abc import Iterator
from inspect import isroutine
from types import NoneType
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import is_sequence
from sensorgym.scene._geometry.storage.mirror import as_colliders
from sensorgym.scene.adapters.arguments import listed
from sensorgym.scene.adapters.env_reader import UnreadableError, converted
from sensorgym.scene.adapters.pygame import plain
from sensorgym.scene.adapters.pygame.columns import Column, Selection, bind_column
from sensorgym.scene.adapters.pygame.declared_maps import tile_value
from sensorgym.scene.adapters.pygame.declared_selection import Selected
from sensorgym.scene.adapters.pygame.layers import Layer, LayerReader, ReaderContext
from sensorgym.scene.adapters.pygame.where import SIMPLE, Condition
from sensorgym.sources.fields import Field, is_field

_NONE = object()  # stands for a field that a thing lacks


class SelectingReader(LayerReader):
    """The base of the readers of things.

    Attributes:
        selects: Whether the declaration may leave some things out.
    """

    def __init__(self, given: Selected, context: ReaderContext) -> None:
        super().__init__(given, context)
        self._context = context
        self._classes = frozenset(listed(given.of_class) if given.of_class else ())
        self._unmet = set(self._classes)  # the classes whose names have yet to be checked
        self._where = [
            Condition(self.bind(key, "where"), wanted, context.env_reader)
            for key, wanted in (given.where or {}).items()
        ]
        self._relations = [
            _Relation(self.bind(path, name), name, path, context)
            for name, path in (("same", given.same), ("other", given.other))
            if path is not None
        ]
        self.shareable &= all(it.common for it in self._where) and all(
            it.field for it in self._relations
        )
        self.own_fields = {it.field.path: it.own_field for it in self._relations if it.field}
        self.selects = bool(self._classes or self._where or self._relations)

    def bind(self, value: Any, name: str, of_lists: bool = False) -> Column:
        """The column for one of the declaration's arguments."""
        column = bind_column(value, name, self.given, self._context.env_reader, of_lists)
        self.shareable &= column.common
        return column

    def select(self, things: Any, row: int) -> Selection:
        """Drop None, and then the things that fail each condition in turn."""
        met: set[type] = {np.ndarray} if type(things) is np.ndarray else set(map(type, things))
        if NoneType in met:
            things, met = [thing for thing in things if thing is not None], met - {NoneType}
        selection = Selection(row, things, things, None, met)
        if self._classes:
            kinds = {kind for kind in met if self._classes & _class_names(kind)}
            if any(hasattr(kind, "__iter__") for kind in met - kinds):
                self._refuse_nested([it for it in things if type(it) not in kinds])
            selection = selection.narrowed([i for i, it in enumerate(things) if type(it) in kinds])
            if self._unmet:
                self._warn_of_unknown_classes(met, row)
        for condition in self._where:
            selection = condition.narrow(selection)
        for relation in self._relations:
            selection = relation.narrow(selection)
        return selection

    def _refuse_nested(self, others: list[Any]) -> None:
        """Raise if what would be left out is itself a list or a Group of the wanted things."""
        for group in filter(plain.is_collection, others):
            if any(self._classes & _class_names(kind) for kind in set[Any](map(type, group))):
                expected = "one flat list of things (give each inner one a declaration of its own)"
                raise UnreadableError(group, expected)

    def _warn_of_unknown_classes(self, kinds: set[type], row: int) -> None:
        """A class may have no things yet. But if the program has no such class, it is a typo."""
        met = {name for kind in kinds for name in _class_names(kind)}
        unknown, self._unmet = self._unmet - met, set()
        if unknown:
            unknown -= {kind.__name__ for kind in _all_classes()}
        for name in sorted(unknown):
            hint = checks.closest(name, met - {"object"})
            self.warn_of_no_match(row, f"class, as the program has none named {name!r}.{hint}")


@functools.lru_cache(1024)
def _class_names(kind: type) -> frozenset[str]:
    return frozenset(base.__name__ for base in kind.__mro__)


def _all_classes() -> Iterator[type]:
    seen, pending = set[int](), [object]
    while pending:
        yield (kind := pending.pop())
        new = [it for it in type.__subclasses__(kind) if id(it) not in seen]
        seen.update(map(id, new))
        pending += new


class _Relation:
    """``same`` or ``other``: compares a value of each thing with the observer's own.

    Attributes:
        field: The field that holds the value, or None if a source has one for each thing.
    """

    def __init__(self, column: Column, name: str, path: Any, context: ReaderContext) -> None:
        self._column, self._argument, self._observer = column, f"{name}={path!r}", context.observer
        self._is_same = name == "same"
        self.field = Field(path, context.env_reader.owner) if is_field(path) else None
        self._source = context.env_reader.bind(0 if self.field else path)

    def narrow(self, selection: Selection) -> Selection:
        if self.field:
            own, values = self.own_field(selection.row), self._column.each(selection)
        else:
            own, values = self._entries(selection)
        if not SIMPLE.issuperset(map(type, values)):
            values = list(map(_plain, values))
        is_same = self._is_same
        return selection.narrowed([i for i, it in enumerate(values) if bool(it == own) is is_same])

    def own_field(self, row: int) -> Any:
        """The observer's own value of the field."""
        for thing in self._observer.objects(row):
            value = self.field.get(thing, _NONE) if self.field else _NONE
            if type(value) in SIMPLE:
                return value
            if isroutine(value):
                raise UnreadableError(value, f"a value for {self._argument}, and no function")
            if value is not _NONE:
                return _plain(value)
        raise UnreadableError(
            self._observer.thing,
            f"an observer that has the field of {self._argument} (let its path lead to the object, "
            "as in Circles('env.me', 1, position='.pos'))",
        )

    def _entries(self, selection: Selection) -> tuple[Any, list[Any]]:
        """The observer's value and the selected things', in a source with one for each thing."""
        row, things = selection.row, selection.all_things
        given = converted(self._source(row))
        if not (is_sequence(given) or isinstance(given, np.ndarray)):
            expected = f"a list or an array with a value for each thing, for {self._argument}"
            raise UnreadableError(given, expected)
        layer = Layer(as_colliders([]), things=things)
        for thing in self._observer.objects(row):
            for i in layer.find(thing, None):
                values = self._column.each(Selection(row, things, things))
                return _plain(values[i]), selection.pick(values)
        raise UnreadableError(
            self._observer.thing,
            f"an observer that is one of these things, for {self._argument} to have its value",
        )


def _plain(value: Any) -> Any:
    """A value that ``==`` compares as a whole. An Enum is its value, and an array a tuple."""
    value = converted(tile_value(value))
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return tuple(map(_plain, value)) if type(value) is list else value
