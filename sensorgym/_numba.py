"""Compiles kernels with numba, and keeps them on disk. `_jit` says what each kind is for."""

import contextlib
import copy
import enum
import hashlib
import os
import pickle
import sys
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numba
import numba.extending
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event

from sensorgym._base.compile_watch import CompileWatch
from sensorgym._base.safe_writes import replacing

IS_DISABLED = bool(numba.config.DISABLE_JIT)

_Function: TypeAlias = Callable[..., Any]
_OPTIONS = {"no_cfunc_wrapper": True, "error_model": "numpy"}
_stand_ins: list[type] = []


class _Listener(CompileWatch, event.Listener):  # type: ignore[misc]
    """The watch, as a class to which numba sends its events."""


_watch = _Listener()
event.register("numba:compile", _watch)


def kernel(function: _Function) -> Any:
    return _cached(function, nogil=True)


def light_kernel(function: _Function) -> Any:
    return _cached(function, _nrt=False)


def helper(function: _Function) -> Any:
    return numba.njit(_nrt=False, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def allocator(function: _Function) -> Any:
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: _Function) -> Any:
    return numba.njit(inline="always", error_model="numpy")(function)


def accept_stand_in(kind: type) -> None:
    """Let kernels call an object of this class, in place of its attribute ``compiled``."""
    _stand_ins.append(kind)
    numba.extending.typeof_impl.register(kind, lambda value, _: numba.typeof(value.compiled))


def _cached(function: _Function, **options: Any) -> Any:
    compiled = numba.njit(**options, **_OPTIONS)(function)
    _attach_cache(compiled)
    _watch.kernels.add(compiled)
    return compiled


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 2, 1))])  # read, L2, data

    return numba.void(array, index), generate


def _borrowed(typing_context: Any, value: Any) -> Any:
    def strip(context: Any, builder: Any, kind: Any, part: Any) -> Any:
        if isinstance(kind, numba.types.Array):
            array = context.make_array(kind)(context, builder, part)
            array.meminfo = cgutils.get_null_value(array.meminfo.type)
            return array._getvalue()
        for i, inner in enumerate(kind if isinstance(kind, numba.types.BaseTuple) else ()):
            member = strip(context, builder, inner, builder.extract_value(part, i))
            part = builder.insert_value(part, member, i)
        return part

    return value(value), lambda context, builder, _, args: strip(context, builder, value, args[0])


_prefetch_intrinsic, _borrowed_intrinsic = map(numba.extending.intrinsic, (_prefetch, _borrowed))
prefetch = inlined(lambda array, index: _prefetch_intrinsic(array, index))
borrowed = inlined(lambda value: _borrowed_intrinsic(value))

# The cache
#
# numba's own cache misses a change to a helper or a constant in another file, mixes up the entries
# of processes that compile at the same time, and ignores a folder that is read-only. Here a file is
# named by a hash of everything that its code was compiled from, so no index is needed.
#
# This needs private parts of numba, which any release may change. They are used only inside
# functions marked `_ignoring_errors`, and when one of those fails the kernel is compiled as usual.

_HASH_LENGTH = 16
_LIBRARIES = {"numba", "numpy", *sys.stdlib_module_names}  # A file's name covers their versions.


def _ignoring_errors(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function return None instead of raising, even if its arguments do not fit."""

    def call(*args: Any, **kwargs: Any) -> Any:
        with contextlib.suppress(Exception):
            return function(*args, **kwargs)

    return call


@_ignoring_errors
def _attach_cache(compiled: Any) -> None:
    if "__file__" not in compiled.py_func.__globals__:  # It is from a notebook or a prompt.
        return
    # A kernel starts with a cache whose methods do nothing. Only two of them are replaced.
    ours, cache = _KernelCache(compiled), copy.copy(compiled._cache)
    cache.load_overload, cache.save_overload = ours.load, ours.save
    compiled._cache = cache


class _KernelCache:
    """Stores one kernel, in a file for each signature. Each file starts with a checksum."""

    def __init__(self, compiled: Any) -> None:
        self._compiled, function = compiled, compiled.py_func
        source = Path(function.__globals__["__file__"]).absolute()
        self._source_folder = source.parent
        self._prefix = f"{source.stem}.{function.__name__}.{sys.implementation.cache_tag}"

    @_ignoring_errors
    def load(self, signature: Any, context: Any) -> Any:
        """The compiled code from the first folder that has an intact copy, or None."""
        from numba.core.compiler import CompileResult

        context.refresh()
        name = self._file_name(signature, context.codegen())
        for folder in self._folders():
            with contextlib.suppress(OSError):
                content = (folder / name).read_bytes()
                checksum, payload = content[:_HASH_LENGTH], content[_HASH_LENGTH:]
                if checksum == _hash(payload).encode():
                    return CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    @_ignoring_errors
    def save(self, signature: Any, result: Any) -> None:
        """Write the compiled code to the first folder that is writable."""
        from numba.core.serialize import dumps

        if result.lifted or result.library.has_dynamic_globals:  # It works in this process only.
            return
        name, payload = self._file_name(signature, result.codegen), dumps(result._reduce())
        for folder in self._folders():
            with contextlib.suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                with replacing(folder / name) as file:
                    file.write(_hash(payload).encode() + payload)
                self._remove_outdated(folder / name)
                return

    def _remove_outdated(self, current: Path) -> None:
        """Delete this kernel's files whose source hash differs from that of ``current``."""
        for other in current.parent.glob(f"{self._prefix}.*.nbc"):
            if other.suffixes[-3] != current.suffixes[-3]:
                other.unlink(missing_ok=True)

    def _folders(self) -> Iterator[Path]:
        """The folders to try, in order.

        They are ``__pycache__`` and the user's cache folder. ``NUMBA_CACHE_DIR`` replaces both,
        but a read-only ``__pycache__`` is still read, since it was installed with the package.
        """
        pycache = self._source_folder / "__pycache__"
        subfolder = f"{self._source_folder.name}_{_hash(os.fsencode(self._source_folder))}"
        if numba.config.CACHE_DIR:
            yield Path(numba.config.CACHE_DIR, subfolder)
            if pycache.is_dir() and not os.access(pycache, os.W_OK):
                yield pycache
        else:
            yield pycache
            from numba.misc.appdirs import user_cache_dir

            yield Path(user_cache_dir("numba", appauthor=False), subfolder)

    def _file_name(self, signature: Any, codegen: Any) -> str:
        config = numba.config
        target = (signature, codegen.magic_tuple(), config.BOUNDSCHECK, int(config.OPT))
        versions = (numba.__version__, np.__version__)
        source_hash = _hash(repr(list(_fingerprint(self._compiled, (), set()))).encode())
        return f"{self._prefix}.{source_hash}.{_hash(repr((target, versions)).encode())}.nbc"


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_HASH_LENGTH]


def _fingerprint(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[Any]:
    """Describe a value as numba compiles it: a function is its code and all that it refers to.

    ``names`` are those in the code that refers to the value. Of a module, only they are followed.
    """
    if type(value) in _stand_ins:
        value = value.compiled
    if numba.extending.is_jitted(value):
        yield sorted(value.targetoptions.items())
        value = value.py_func
    parts: list[Any] = []
    if isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype | enum.Enum):
        yield value
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, _hash(value.tobytes())
    elif isinstance(value, tuple):
        yield len(value)
        parts = [type(value), *value]
    elif isinstance(value, enum.EnumType):
        yield list(value.__members__.items())
    elif isinstance(value, type):
        yield value.__module__, value.__name__, getattr(value, "_fields", None)
    elif isinstance(value, types.ModuleType):
        if value.__name__.partition(".")[0] not in _LIBRARIES and (value, names) not in seen:
            seen.add((value, names))
            parts = [vars(value).get(name) for name in names]
    elif callable(value):
        yield getattr(value, "__name__", None)
        value = getattr(value, "__wrapped__", value)
        if isinstance(value, types.FunctionType) and value not in seen:
            seen.add(value)
            yield _describe_code(value.__code__)
            names = tuple(_names_in(value.__code__))
            parts = [value.__globals__.get(name) for name in names]
            parts += [value.__defaults__, *(cell.cell_contents for cell in value.__closure__ or ())]
    for part in parts:
        yield from _fingerprint(part, names, seen)


def _describe_code(value: Any) -> Any:
    """A code object or one of its constants, in a form whose repr is the same in every process."""
    if isinstance(value, types.CodeType):
        names = value.co_names, value.co_varnames, value.co_freevars, value.co_argcount
        constants = list(map(_describe_code, value.co_consts))
        return value.co_code, value.co_exceptiontable, names, constants
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value


def _names_in(code: types.CodeType) -> Iterator[str]:
    """The globals and attributes that a function names, including in its inner functions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)
