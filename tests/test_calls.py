"""Kernels with bound arguments, against the same kernels called by numba."""

import gc
import os
import weakref
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

from sensorgym._base.arrays import Shaped
from sensorgym._base.calls import Call
from sensorgym._base.threads import runner
from sensorgym._numba import kernel


@kernel
def weigh(table, parts, nothing, flag, small, byte):
    column, (whole, real), empty = parts
    total = whole + real + small + byte + len(empty) + table.size + table.itemsize
    for i in range(table.shape[0]):
        for j in range(table.shape[1]):
            total += table[i, j] * column[i] * (j + 1)
    return total if flag and nothing is None else -total


@kernel
def count_up(start, stop, counts):
    for row in range(start, stop):
        if counts[row, 0] < 0:
            raise ValueError("negative")
        counts[row, 0] += 1


@kernel
def tail(values):
    return values[1:]


def counting(rows=1, **options):
    counts = np.zeros(2 * rows, np.int64)
    return counts, Call(count_up, (0, rows, Shaped(counts, (rows, 2))), **options)


@pytest.mark.parametrize("flag", [True, False])
def test_every_kind_of_argument_arrives(flag):
    table = np.arange(40, dtype=np.int16).reshape(5, 8)[::-2, 1::3]
    parts = (np.array([0.5, 2, -3]), (-(2**40), 0.25), np.zeros((0, 3), np.uint8))
    args = (table, parts, None, flag, np.float32(1.5), np.int8(-7))
    call = Call(weigh, args)
    for _ in range(3):
        assert call.run() == weigh(*args)
        table += 3


@pytest.mark.parametrize("options", [{}, {"runner": runner(2)}])
def test_each_run_runs_the_kernel_once(options):
    counts, call = counting(4, **options)
    early = call.run
    for run in range(1, 6):
        call.run()
        early()
        assert counts.tolist() == [2 * run, 0] * 4


def test_an_error_in_the_kernel_is_raised():
    counts, call = counting()
    call.run()
    counts[0] = -1
    with pytest.raises(ValueError, match="negative"):
        call.run()


def test_the_arrays_live_as_long_as_anything_can_run():
    counts, call = counting()
    call.run()
    run, alive = call.run, weakref.ref(counts)
    del counts, call
    gc.collect()
    run()
    assert alive()[0] == 2
    del run
    assert alive() is None


def test_a_copy_works_on_its_own_arrays(clone):
    counts, call = counting()
    call.run()
    own_counts, own_call = clone((counts, call))
    own_call.run()
    own_call.run()
    assert (counts[0], own_counts[0]) == (1, 3)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_works_on_its_own_arrays():
    counts, call = counting()
    call.run()
    if not (child := os.fork()):
        try:
            call.run()
        finally:
            os._exit(int(counts[0]))
    assert (os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), counts[0]) == (2, 1)


def test_calls_in_threads_do_not_mix():
    def work(runs):
        counts, call = counting()
        for _ in range(runs):
            call.run()
        return counts[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(500, 508))) == list(range(500, 508))


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is bound")
def test_what_could_go_stale_is_refused():
    with pytest.raises(TypeError, match="must return None, a bool or a number"):
        Call(tail, (np.zeros(3),)).run()
    with pytest.raises(ValueError, match="contiguous"):
        Call(count_up, (0, 1, Shaped(np.zeros((2, 4))[:, :2], (1, 4))))
