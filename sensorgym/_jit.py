"""The decorators of kernels. numba is imported when one is first needed, and is only a speed-up.

Where it cannot be imported, kernels run as plain Python, and give the same readings.
"""

import contextlib
import contextvars
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.warnings import SensorWarning

_F = TypeVar("_F", bound=Callable[..., Any])
_is_sparing = contextvars.ContextVar("is_sparing", default=False)


def kernel(function: _F) -> _F:
    """Compile a function that Python calls, and cache it on disk.

    Kernels are serial, because numba's parallel ones kill forked workers. They release the GIL.
    """
    return _deferred(function, _quiet(function), lambda numba: numba.kernel(function))


def light_kernel(function: _F) -> _F:
    """Like `kernel`, for a function that allocates no array. A call takes a third less time."""
    return _deferred(function, _quiet(function), lambda numba: numba.light_kernel(function))


def helper(function: _F) -> _F:
    """Compile a function that only kernels call; a call from Python crashes the process.

    It has no reference counting, so it must neither allocate nor return an array.
    """
    return _deferred(function, function, lambda numba: numba.helper(function))


def allocator(function: _F) -> _F:
    """Like `helper`, for a function that allocates or returns arrays."""
    return _deferred(function, function, lambda numba: numba.allocator(function))


def inlined(function: _F) -> _F:
    """Compile a function anew into each kernel that calls it. Python can call it too."""
    return _deferred(function, function, lambda numba: numba.inlined(function))


def without_numba(kernel: _F) -> Callable[[_F], _F]:
    """Give a kernel a NumPy form, which runs in place of its loops where it is not compiled."""

    def register(function: _F) -> _F:
        cast(_Deferred, kernel).python = _quiet(function)
        return function

    return register


def interpreted(function: _F) -> _F:
    """The plain Python version of a `helper`, for calls from outside a kernel."""
    return cast(_F, cast(_Deferred, function).python)


def compiled_now(function: _F) -> _F:
    """What a decorated function stands for: numba's function, or else its Python version."""
    deferred = cast(_Deferred, function)
    return cast(_F, deferred.compiled if _compiler() else deferred.python)


def compiles() -> bool:
    """Whether kernels are compiled. If not, they run as plain Python."""
    return not _is_sparing.get() and _compiler() is not None


@contextlib.contextmanager
def sparing_numba() -> Iterator[None]:
    """A block in which no kernel starts to compile, for work that is too light to pay for it."""
    token = _is_sparing.set(True)
    try:
        yield
    finally:
        _is_sparing.reset(token)


class _Deferred:
    """Stands for a decorated function, and makes numba's form of it when that is first needed."""

    # With a slot for __call__, a call goes straight to whatever the slot holds.
    __slots__ = ("__call__", "__dict__")

    def __init__(self, python: Callable[..., Any], make: Callable[[Any], Any]) -> None:
        self.python, self._make = python, make
        self.__call__: Callable[..., Any] = self._first_call

    @functools.cached_property
    def compiled(self) -> Any:
        return self._make(_compiler())

    def __getattr__(self, name: str) -> Any:
        """numba reads a function's attributes to inline it."""
        if name.startswith("_") or not _compiler():
            raise AttributeError(name)
        return getattr(self.compiled, name)

    def __reduce__(self) -> str:
        return str(self.__qualname__)

    def _first_call(self, *args: Any, **kwargs: Any) -> Any:
        if _is_sparing.get():
            return self.python(*args, **kwargs)
        self.__call__ = compiled_now(self)
        return self.__call__(*args, **kwargs)


def _deferred(function: _F, python: Callable[..., Any], make: Callable[[Any], Any]) -> _F:
    return cast(_F, functools.update_wrapper(_Deferred(python, make), function))


def _quiet(function: _F) -> _F:
    """Kernels rely on integers that overflow, and on division by zero."""
    return np.errstate(all="ignore")(function)


@functools.cache
def _compiler() -> Any:
    """The module that compiles, or None without numba."""
    try:
        import sensorgym._numba as compiler
    except ImportError as error:
        if not (isinstance(error, ModuleNotFoundError) and error.name == "numba"):
            message = f"numba cannot be imported, so sensors run as plain Python, slowly: {error}"
            warnings.warn(message, SensorWarning, stacklevel=2)
        return None
    compiler.accept_stand_in(_Deferred)
    return None if compiler.IS_DISABLED else compiler


def _prefetch(array: Array, index: int) -> None:
    """In a kernel, start to load ``array.flat[index]`` into the CPU's cache. Any index is safe."""


def _borrowed(value: Any) -> Any:
    """In a kernel, the same array or tuple of arrays, without reference counting.

    Use it only on a kernel's arguments, which Python keeps alive during the call.
    """
    return value


prefetch = _deferred(_prefetch, _prefetch, lambda numba: numba.prefetch)
borrowed = _deferred(_borrowed, _borrowed, lambda numba: numba.borrowed)
