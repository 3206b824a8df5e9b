"""Works out the fields and the labels that the sources of a `VectorSensor` give."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from gymnasium import spaces

from sensorgym._base import checks
from sensorgym.core.labels import Labels, Named, Numbered, Options
from sensorgym.core.writer import numbers
from sensorgym.sensors._field_sensor import Part
from sensorgym.sensors._fields import Category, Field, Numbers
from sensorgym.sources.reader import Reader, keys_of


def only_part(owner: str, reader: Reader, size: int | None, pad: bool) -> Part:
    """The part of a sensor that has one source."""
    if reader.space is None and size is None:
        if _slice_of(reader) is None and reader.source != "reward":
            hint = " (the env has no observation_space)" if reader.source == "obs" else ""
            raise ValueError(f"{owner} needs size=, because {reader.source!r} has no space{hint}")
        size = _size_of(reader) or _size_now(owner, reader)
    return Part(reader, _fields(owner, reader, "", size, pad))


def listed_parts(owner: str, readers: Sequence[Reader], size: int | None, pad: bool) -> list[Part]:
    """The parts of a sensor that has a list of sources. ``size`` is that of all together."""
    names, fields = _names(readers), {}
    for i, reader in enumerate(readers):
        if reader.space is not None or _size_of(reader):
            fields[i] = _fields(owner, reader, names[i], _size_of(reader), pad)
    known = sum(field.size for own in fields.values() for field in own)
    left = size - known if size and size > known and len(fields) == len(readers) - 1 else None
    for i, reader in enumerate(readers):
        if i not in fields:
            fields[i] = _fields(owner, reader, names[i], left or _size_now(owner, reader), pad)
    return [Part(reader, fields[i], True) for i, reader in enumerate(readers)]


def _names(readers: Sequence[Reader]) -> list[str]:
    """For each path, as much of its end as tells it apart. A function goes by its name or place."""
    functions = [getattr(reader.source, "__name__", "") for reader in readers]
    paths = []
    for i, (reader, name) in enumerate(zip(readers, functions, strict=True)):
        if isinstance(reader.source, str):
            paths.append(reader.source.split(".")[: -1 if _slice_of(reader) else None])
        else:
            paths.append([name if name.isidentifier() and functions.count(name) == 1 else str(i)])
    names = []
    for words in paths:
        n, rivals = 1, [it for it in paths if it != words]  # Slices of one list share its name.
        while n < len(words) and (rivals := [it for it in rivals if it[-n:] == words[-n:]]):
            n += 1
        names.append(".".join(words[-n:]))
    return names


def _slice_of(reader: Reader) -> slice | None:
    """The slice in which a path ends, if it does."""
    index = keys_of(reader)[-1][1] if keys_of(reader) else None
    return index if isinstance(index, slice) else None


def _size_of(reader: Reader) -> int | None:
    """How many numbers a source without a space gives. None if that depends on the env."""
    if (index := _slice_of(reader)) is None:
        return 1
    taken = [len(range(length)[index]) for length in (2**40, 2**41)]
    return taken[0] if taken[0] == taken[1] and taken[0] else None


def _size_now(owner: str, reader: Reader) -> int:
    """How many numbers a slice has before the first reset."""
    try:
        return checks.count(owner, "its size", numbers(reader.peek()[0]).size)
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(
            f"{owner} needs size=, or a slice with both ends such as 2:5, because it cannot count "
            f"the numbers of {reader.source!r} before the first reset"
        ) from error


def _fields(owner: str, reader: Reader, name: str, size: int | None, pad: bool) -> list[Field]:
    """The fields of one source. ``size`` counts only for a source that has no space."""
    space, index = reader.space, _slice_of(reader)
    if space is None:
        checks.elements(owner, size or 1)  # A slice's labels are spelled out below.
        fields: list[Field] = [Numbers(_labels(name, size or 1), None, None, pad=pad)]
    else:
        fields = list(_space_fields(owner, space, (), name))
    checks.count(owner, "the size of the source's space", sum(field.size for field in fields))
    if index is not None and len(fields) == 1 and (space is None or len(space.shape or ()) == 1):
        step = index.step or 1  # Each element keeps the index that it has in the whole.
        start = (0 if step > 0 else -1) if index.start is None else index.start
        places = range(start, start + step * fields[0].size, step)
        if isinstance(fields[0], Numbers):
            fields[0].labels = Named(tuple(f"{name}[{i}]" if name else str(i) for i in places))
    return fields


def _labels(name: str, size: int) -> Labels:
    return Named((name,)) if name and size == 1 else Numbered(size, name)


def _space_fields(owner: str, space: Any, keys: tuple[Any, ...], name: str) -> Iterator[Field]:
    """The fields that flatten a space as Gymnasium does."""
    field: Field
    if isinstance(space, spaces.Dict | spaces.Tuple):
        is_dict = isinstance(space, spaces.Dict)
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            inner = (*keys, (key, None if is_dict else key))
            yield from _space_fields(owner, part, inner, f"{name}.{key}" if name else f"{key}")
        return
    if isinstance(space, spaces.MultiDiscrete):
        for i in range(len(space.nvec)):
            inner = (*keys, (i, i))
            yield from _space_fields(owner, space[i,], inner, f"{name}[{i}]" if name else f"{i}")
        return
    if isinstance(space, spaces.Discrete):
        checks.elements(owner, int(space.n))
        values = range(space.start, space.start + space.n)
        field = Category(Options(name, values), int(space.start))
    elif isinstance(space, spaces.Box | spaces.MultiBinary):
        size = math.prod(space.shape)
        if size == 0:
            return
        labels = _labels(name, size)
        if isinstance(space, spaces.Box):
            field = Numbers(labels, space.low.ravel(), space.high.ravel(), space.dtype != bool)
        else:
            field = Numbers(labels, 0, 1, continuous=False)
    else:
        raise TypeError(
            f"{owner}: expected a Box, Discrete, MultiDiscrete or MultiBinary space, or a Dict or "
            f"Tuple of them, found {space}"
        )
    field.keys = keys
    yield field
