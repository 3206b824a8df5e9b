"""How kernels are compiled, and how their rows are shared between threads."""

import functools
import operator
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numba.extending
from llvmlite import ir
from numba.core import cgutils
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
_F = TypeVar("_F", bound=Callable[..., Any])


def kernel(function: _F) -> _F:
    """Compile a function that Python calls.

    Kernels are serial, because numba's parallel ones kill forked workers, and release the GIL.
    """
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(_F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # numba found no folder that it can write its cache to
        return cast(_F, numba.njit(**options)(function))


def helper(function: _F) -> _F:
    """Compile a function that only kernels call. It must not allocate: it counts no references."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return cast(_F, numba.njit(_nrt=False, forceinline=True, **options)(function))


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 2, 1))])  # read, L2, data

    return numba.void(array, index), generate


# In a kernel, ``prefetch(array, i)`` starts to load the flat element i, which need not exist.
prefetch: Callable[[Array, int], None] = numba.extending.intrinsic(_prefetch)


@functools.cache
def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="sensorgym")


if hasattr(os, "register_at_fork"):  # A forked child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def _run_split(
    threads: int, function: Callable[..., None], start: int, stop: int, *args: Any
) -> None:
    if stop - start < threads:
        function(start, stop, *args)
        return
    edges = [start + (stop - start) * i // threads for i in range(threads + 1)]
    pool = _pool(threads - 1)
    jobs = [pool.submit(function, edges[i], edges[i + 1], *args) for i in range(1, threads)]
    try:
        function(edges[0], edges[1], *args)
    finally:
        wait(jobs)
    for job in jobs:
        job.result()


def runner(threads: int) -> Callable[..., None]:
    """A function that calls ``kernel(start, stop, *args)`` with the rows split between threads."""
    return operator.call if threads == 1 else functools.partial(_run_split, threads)
