"""Methods that a base class can gain without taking a name from its subclasses."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

_F = TypeVar("_F", bound=Callable[..., Any])


class _Yielding:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __set_name__(self, home: type, name: str) -> None:
        self._home, self._name = home, name

    def __get__(self, instance: object, cls: type) -> Any:
        for later in cls.__mro__[cls.__mro__.index(self._home) + 1 :]:
            if self._name in vars(later):
                return getattr(super(self._home, cls if instance is None else instance), self._name)
        if instance is None and cls is not self._home:
            raise AttributeError(f"type object {cls.__name__!r} has no attribute {self._name!r}")
        return self._function.__get__(instance, cls)


def yielding(function: _F) -> _F:
    """Make a method that gives way to a subclass's field or mixin of the same name.

    A plain method would become such a field's default, and would hide a mixin that is listed after
    its class. This one is found on instances and on its own class, but not on subclasses.
    """
    return cast(_F, _Yielding(function))
