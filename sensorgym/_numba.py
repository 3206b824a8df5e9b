"""How kernels, and the helpers that they call, are compiled."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numba.extending
import numpy as np
from llvmlite import ir
from numba.core import cgutils

from sensorgym._base.arrays import Array
from sensorgym._base.compiler import Compiler
from sensorgym._base.kernel_cache import KernelCache

COMPILES: bool = not numba.config.DISABLE_JIT
"""Whether kernels are compiled. If not, they run as plain Python."""

_F = TypeVar("_F", bound=Callable[..., Any])
_OPTIONS = {"no_cfunc_wrapper": True, "error_model": "numpy"}


def kernel(function: _F) -> _F:
    """Compile a function that Python calls.

    Kernels are serial, because numba's parallel ones kill forked workers. They release the GIL.
    """
    if numba.config.DISABLE_JIT:  # Kernels rely on integers that wrap, and on division by zero.
        return np.errstate(all="ignore")(function)
    compiled = numba.njit(nogil=True, pipeline_class=Compiler, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # numba found no folder that it can write to.
        compiled._cache = KernelCache(compiled)
    return cast(_F, compiled)


def interpreted(function: _F) -> _F:
    """A helper as plain Python, for the few calls from outside a kernel."""
    return cast(_F, getattr(function, "py_func", function))


def helper(function: _F) -> _F:
    """Compile a function that only kernels call. It must not allocate: it counts no references."""
    options = {"no_cpython_wrapper": True, **_OPTIONS}
    return cast(_F, numba.njit(_nrt=False, forceinline=True, **options)(function))


def inlined(function: _F) -> _F:
    """Compile a function that only kernels call, and that may allocate."""
    return cast(_F, numba.njit(inline="always", error_model="numpy")(function))


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 2, 1))])  # read, L2, data

    return numba.void(array, index), generate


# In a kernel, ``prefetch(array, i)`` starts to load the flat element i, which need not exist.
prefetch: Callable[[Array, int], None] = (
    (lambda array, index: None)
    if numba.config.DISABLE_JIT
    else numba.extending.intrinsic(_prefetch)
)


def _borrowed(_: Any, value: Any) -> Any:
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


# In a kernel, ``borrowed(argument)`` gives the same array, or tuple of arrays, without the counting
# of references. It is only for a kernel's arguments, which Python keeps alive during the call.
borrowed: Callable[[Any], Any] = (
    (lambda value: value) if numba.config.DISABLE_JIT else numba.extending.intrinsic(_borrowed)
)
