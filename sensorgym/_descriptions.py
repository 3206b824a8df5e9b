"""Immutable descriptions (sensors and adapters), and their form as plain dicts."""

import dataclasses
import enum
import importlib
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from sensorgym import _checks

_D = TypeVar("_D", bound="Description")


class FrozenDict(Mapping[Any, Any]):
    """A hashable mapping whose order counts: an adapter's earlier tag goes before a later one."""

    def __init__(self, entries: Mapping[Any, Any]) -> None:
        self._entries = dict(entries)

    def __getitem__(self, key: Any) -> Any:
        return self._entries[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mapping) and list(self.items()) == list(other.items())

    def __hash__(self) -> int:
        return hash(tuple(self._entries.items()))

    def __repr__(self) -> str:
        return repr(self._entries)


def _freeze(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if type(value) in (list, tuple, range):
        return tuple(map(_freeze, value))
    if isinstance(value, dict):
        return FrozenDict({key: _freeze(item) for key, item in value.items()})
    return value


def import_path(cls: type) -> str | type:
    """``module:Class``, or the class itself where no import would find it."""
    found: Any = sys.modules.get(cls.__module__)
    for part in cls.__qualname__.split("."):
        found = getattr(found, part, None)
    return f"{cls.__module__}:{cls.__qualname__}" if found is cls else cls


def import_class(owner: str, field: str, path: Any, base: type) -> type:
    """The subclass of ``base`` that an import path names. It is checked, and never called."""
    found = path
    if isinstance(path, str):
        module, _, name = path.partition(":")
        if not all(part.isidentifier() for part in (*module.split("."), *name.split("."))):
            raise ValueError(f"{owner}: {field} must look like 'module:Class', found {path!r}")
        try:
            found = importlib.import_module(module)
            for part in name.split("."):
                found = getattr(found, part)
        except (ImportError, AttributeError) as error:
            raise ValueError(f"{owner}: {field} {path!r} cannot be imported: {error}") from error
    if not (isinstance(found, type) and issubclass(found, base)):
        kind = "a class" if base is object else f"a subclass of {base.__name__}"
        raise TypeError(f"{owner}: {field} must be {kind}, found {_checks.show(path)}")
    return found


def to_record(value: Any) -> Any:
    """A value as dicts and lists. What has no such form, such as a function, stays as it is."""
    if isinstance(value, Description):
        return value._record()
    if isinstance(value, Mapping):
        return {key: to_record(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return [to_record(item) for item in value]
    if isinstance(value, enum.Enum):
        return {"enum": import_path(type(value)), "member": to_record(value.value)}
    return import_path(value) if isinstance(value, type) else value


def _members(owner: str, field: str, value: Any) -> Any:
    """A setting, with the Enum members that `to_record` wrote as dicts."""
    if isinstance(value, Mapping) and value.keys() == {"enum", "member"}:
        return import_class(owner, field, value["enum"], enum.Enum)(_freeze(value["member"]))
    return [_members(owner, field, item) for item in value] if type(value) is list else value


@dataclasses.dataclass(frozen=True)
class Description:
    """Settings that are equal by value and hold no env. Lists are kept as tuples."""

    _built_in: ClassVar[dict[str, type["Description"]]] = {}
    _importable: ClassVar[bool] = False  # Whether a record may name a user's subclass.

    def __init_subclass__(cls, *, abstract: bool = False) -> None:
        if cls.__module__.startswith("sensorgym.") and not abstract:
            Description._built_in[cls.__name__] = cls

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if field.init:
                self._set(field.name, _freeze(getattr(self, field.name)))

    def __repr__(self) -> str:
        settings = ", ".join(f"{key}={value!r}" for key, value in self._settings().items())
        return f"{type(self).__name__}({settings})"

    @property
    def _owner(self) -> str:
        """What messages call this description."""
        return type(self).__name__

    def _set(self, field: str, value: Any) -> None:
        object.__setattr__(self, field, value)

    def _check(self, check: Callable[..., Any], *fields: str, **options: Any) -> None:
        """Replace each field by its checked value. A field whose default is None may be None."""
        for field in fields:
            value = getattr(self, field)
            if value is not None or self.__dataclass_fields__[field].default is not None:
                self._set(field, check(self._owner, field, value, **options))

    def _settings(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        values = ((f, getattr(self, f.name)) for f in dataclasses.fields(self) if f.init)
        return {field.name: value for field, value in values if value != field.default}

    def _record(self) -> Any:
        cls = type(self)
        kind = cls.__name__ if self._built_in.get(cls.__name__) is cls else import_path(cls)
        return {"type": kind, **to_record(self._settings())}

    @classmethod
    def _from_settings(cls, settings: Mapping[str, Any]) -> Self:
        fields = {field.name: field for field in dataclasses.fields(cls) if field.init}
        for key in settings:
            if key not in fields:
                hint = _checks.closest(key, fields)
                if key in getattr(cls, "_modifiers", ()):
                    hint = f' It is a modifier: write modifiers = [{{ type = "{key}", ... }}].'
                raise ValueError(f"{cls.__name__} has no option {key!r}.{hint}")
        for key, field in fields.items():
            if key not in settings and field.default is field.default_factory:
                raise ValueError(f"{cls.__name__} needs the option {key!r}")
        return cls(**{key: _members(cls.__name__, key, item) for key, item in settings.items()})

    @classmethod
    def _from_record(cls: type[_D], record: Any) -> _D:
        """The description that a plain dict stands for. A description is returned as it is."""
        if isinstance(record, cls):
            return record
        if not isinstance(record, Mapping) or "type" not in record:
            raise TypeError(
                f"expected a {cls.__name__}, or a dict with its 'type', found "
                + (f"the class {record.__name__}" if isinstance(record, type) else repr(record))
                + (". Pass several as a list." if isinstance(record, Mapping) else "")
                + (". Pass one flat list of them." if isinstance(record, list | tuple) else "")
            )
        settings = dict(record)
        kind = settings.pop("type")
        known = {name: found for name, found in cls._built_in.items() if issubclass(found, cls)}
        if isinstance(kind, str) and kind in known:
            return known[kind]._from_settings(settings)
        if cls._importable and (isinstance(kind, type) or ":" in str(kind)):
            custom: Any = import_class(cls.__name__, "type", kind, cls)
            made: _D = custom._from_settings(settings)
            return made
        raise ValueError(f"there is no {cls.__name__} type {kind!r}.{_checks.closest(kind, known)}")
