"""Immutable descriptions (sensors and adapters), and their form as plain dicts."""

import contextlib
import dataclasses
import enum
import importlib
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from gymnasium import Space

from sensorgym._base import checks
from sensorgym._base.array_conversion import is_sequence, to_numpy

_D = TypeVar("_D", bound="Description")


class FrozenDict(Mapping[Any, Any]):
    """A hashable mapping whose order counts in comparisons, as the order of tags does."""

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


def _native(value: Any, what: str) -> Any:
    """Another library's arrays, sequences and mappings, at any depth, as NumPy's and Python's."""
    is_named_tuple = isinstance(value, tuple) and type(value) is not tuple
    if is_named_tuple or callable(value) or isinstance(value, Space | enum.Enum):
        return value  # These may be containers too, but they are more than their items.
    if isinstance(value, Mapping):
        return {key: _native(item, what) for key, item in value.items()}
    if is_sequence(value):
        return [_native(item, what) for item in value]
    return to_numpy(value, what)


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


class _TrustedPath(str):
    """A ``module:Class`` whose module the program that made it had imported.

    A pickle keeps this class, so a worker may import that module too. JSON and TOML do not.
    """

    __slots__ = ()


def import_class(owner: str, field: str, path: Any, base: type) -> type:
    """The subclass of ``base`` that an import path names. It is checked, and never called.

    An import runs any code, so the module must be one of ours, or be imported already.
    """
    found = path
    if isinstance(path, str):
        module, _, name = path.partition(":")
        if not all(part.isidentifier() for part in (*module.split("."), *name.split("."))):
            raise ValueError(f"{owner}: {field} must look like 'module:Class', found {path!r}")
        may_import = module.partition(".")[0] == "sensorgym" or isinstance(path, _TrustedPath)
        if not (may_import or module in sys.modules):
            raise ValueError(
                f"{owner}: {field} {path!r} is in a module that is not imported, and a file or a "
                f"record may not run code. If you trust it, write 'import {module}' before you "
                f"load this (on the command line, --import {module})."
            )
        try:
            importlib.import_module(module)
            found = _look_up(path)
        except (ImportError, AttributeError) as error:
            raise ValueError(f"{owner}: {field} {path!r} cannot be imported: {error}") from error
    if not (isinstance(found, type) and issubclass(found, base)):
        kind = "a class" if base is object else f"a subclass of {base.__name__}"
        raise TypeError(f"{owner}: {field} must be {kind}, found {checks.show(path)}")
    return found


def _look_up(path: str) -> Any:
    """What ``module:name`` names in an imported module. No property or lazy import is run."""
    module, _, name = path.partition(":")
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        if not isinstance(found, ModuleType | type):
            kind = type(found).__name__
            raise AttributeError(f"expected a module or a class before {part!r}, found a {kind}")
        try:
            found = inspect.getattr_static(found, part)
        except AttributeError:
            raise AttributeError(f"{found.__name__} does not define {part!r}") from None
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
    if isinstance(value, _TrustedPath):
        return str(value)
    return import_path(value) if isinstance(value, type) else value


def to_spec_record(value: Any) -> Any:
    """Like `to_record`, for an ``EnvSpec``: a worker that unpickles it may import its classes."""
    return _trusted(to_record(value))


def _trusted(record: Any) -> Any:
    if type(record) is dict:
        return {key: _trusted(item) for key, item in record.items()}
    if type(record) is list:
        return [_trusted(item) for item in record]
    if isinstance(record, str) and ":" in record:
        with contextlib.suppress(AttributeError):
            if isinstance(_look_up(record), type):
                return _TrustedPath(record)
    return record


def _members(owner: str, field: str, value: Any) -> Any:
    """Turn the dicts that `to_record` wrote for Enum members back into those members."""
    if isinstance(value, Mapping) and value.keys() == {"enum", "member"}:
        return import_class(owner, field, value["enum"], enum.Enum)(_freeze(value["member"]))
    return [_members(owner, field, item) for item in value] if type(value) is list else value


def is_ours(cls: type) -> bool:
    """Whether a class is sensorgym's own. Those of the example scenes count as a user's."""
    return cls.__module__.startswith("sensorgym.") and not cls.__module__.startswith(
        "sensorgym.envs."
    )


@dataclasses.dataclass(frozen=True)
class Description:
    """Settings that are equal by value and hold no env. Lists are kept as tuples."""

    _built_in: ClassVar[dict[str, type["Description"]]] = {}
    _importable: ClassVar[bool] = False  # Whether a record may name a user's subclass.

    def __init_subclass__(cls, *, abstract: bool = False) -> None:
        if is_ours(cls) and not abstract:
            Description._built_in[cls.__name__] = cls

    def __post_init__(self) -> None:
        # A field that a user's subclass adds may need its tensor or its deque as it is.
        bases = filter(is_ours, type(self).__mro__)
        ours = {name for cls in bases for name in getattr(cls, "__dataclass_fields__", ())}
        for field in dataclasses.fields(self):
            if field.init:
                value = getattr(self, field.name)
                if field.name in ours:
                    value = _native(value, f"{type(self).__name__}: {field.name}")
                self._set(field.name, _freeze(value))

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
        """The fields that differ from their defaults, in the order of the constructor."""
        fields = sorted(dataclasses.fields(self), key=lambda field: field.kw_only is True)
        values = ((field, getattr(self, field.name)) for field in fields if field.init)
        return {field.name: value for field, value in values if value != field.default}

    def _record(self) -> Any:
        cls = type(self)
        kind = cls.__name__ if is_built_in(self) else import_path(cls)
        return {"type": kind, **to_record(self._settings())}

    @classmethod
    def _from_settings(cls, settings: Mapping[str, Any]) -> Self:
        fields = {field.name: field for field in dataclasses.fields(cls) if field.init}
        for key in settings:
            if key not in fields:
                hint = checks.closest(key, fields)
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
                + (". Pass one flat list of them." if is_sequence(record) else "")
            )
        # A config's own containers lie only inside a config. A dict may hold a user's objects.
        settings = dict(record if isinstance(record, dict) else _native(record, cls.__name__))
        kind = settings.pop("type")
        known = {name: found for name, found in cls._built_in.items() if issubclass(found, cls)}
        if isinstance(kind, str) and kind in known:
            return known[kind]._from_settings(settings)
        if cls._importable and (isinstance(kind, type) or ":" in str(kind)):
            custom: Any = import_class(cls.__name__, "type", kind, cls)
            made: _D = custom._from_settings(settings)
            return made
        raise ValueError(f"there is no {cls.__name__} type {kind!r}.{checks.closest(kind, known)}")


def from_record(base: type[_D], record: Any) -> _D:
    """The description of this kind that a plain dict stands for. A description stays as it is."""
    return base._from_record(record)


def owner_of(description: Description) -> str:
    """What messages call a description."""
    return description._owner


def is_built_in(description: Description) -> bool:
    """Whether a description's class is one of ours, and not a user's subclass."""
    return Description._built_in.get(type(description).__name__) is type(description)
