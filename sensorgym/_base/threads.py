"""Shares the rows of a kernel between threads."""

import functools
import operator
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any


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
