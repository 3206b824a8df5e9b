"""Keeps compiled kernels on disk.

numba's own cache misses a change to a helper or a constant in another file, and its index mixes
up the entries of processes that compile at the same time. Here a file's name is a digest of all
that its code was compiled from, so there is no index, and no name ever changes its meaning.

A kernel must import its helpers and constants by name: ``module.name`` is not followed.
"""

import contextlib
import hashlib
import pickle
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, serialize

from sensorgym._base.safe_writes import replacing

_DIGEST_LENGTH = 16


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """A file for each signature of one kernel. A damaged or unwritable file means compiling."""

    def __init__(self, kernel: Any) -> None:
        self._kernel, function = kernel, kernel.py_func
        super().__init__(function)  # It chooses the folder.
        module = function.__module__.rpartition(".")[2]
        self._prefix = f"{module}.{function.__name__}.{sys.implementation.cache_tag}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            content = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_DIGEST_LENGTH], content[_DIGEST_LENGTH:]
        if checksum != _digest(payload).encode():
            return None
        return self._impl.rebuild(context, pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not self._impl.check_cachable(result):
            return
        path = self._path(signature, result.codegen)
        payload = serialize.dumps(self._impl.reduce(result))
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(_digest(payload).encode() + payload)
            for other in path.parent.glob(f"{self._prefix}.*.nbc"):
                if other.suffixes[-3] != path.suffixes[-3]:  # It is from other sources.
                    other.unlink()

    def _path(self, signature: Any, codegen: Any) -> Path:
        config = numba.config
        target = (signature, codegen.magic_tuple(), config.BOUNDSCHECK, int(config.OPT))
        tools = (numba.__version__, np.__version__)
        sources = _digest(b"".join(_ingredients(self._kernel, set())))
        variant = _digest(repr((target, tools)).encode())
        return Path(self.cache_path, f"{self._prefix}.{sources}.{variant}.nbc")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_DIGEST_LENGTH]


def _ingredients(value: Any, seen: set[Any]) -> Iterator[bytes]:
    """A function's loaded code, and that of each helper, constant and record that it names."""
    if isinstance(value, numba.core.dispatcher.Dispatcher):
        yield repr(sorted(value.targetoptions.items())).encode()
    value = getattr(value, "__wrapped__", value)
    if isinstance(value, types.FunctionType) and value not in seen:
        seen.add(value)
        yield repr(_contents(value.__code__)).encode()
        for name in _names(value.__code__):
            yield from _ingredients(value.__globals__.get(name), seen)
    elif isinstance(value, int | float | str | tuple | np.generic):
        yield repr(value).encode()
    elif isinstance(value, type) and issubclass(value, tuple):
        yield repr((value.__module__, vars(value).get("_fields"))).encode()


def _contents(value: Any) -> Any:
    """Code or a constant, in a form whose repr is the same in every process."""
    if isinstance(value, types.CodeType):
        names = value.co_names, value.co_varnames, value.co_freevars, value.co_argcount
        return value.co_code, value.co_exceptiontable, names, list(map(_contents, value.co_consts))
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)
