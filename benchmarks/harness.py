"""Time and memory. A benchmark module has a function ``rows()`` that yields `Row`s."""

import gc
import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple


@dataclass
class Row:
    work: str
    ours: str
    peer: str
    result: str

    def __str__(self) -> str:
        return f"| {self.work} | {self.ours} | {self.peer} | {self.result} |"


def race(
    *calls: Callable[[], object],
    rounds: int = 25,
    seconds: float = 0.02,
    clock: Callable[[], float] = time.process_time,
) -> list[float]:
    """The seconds per call of each: the lower quartile of rounds in which they take turns.

    Other work on the machine only ever adds time. CPU time leaves out the wait for a core, and the
    quartile leaves out the rounds in which a neighbour slowed the core down. Calls that use several
    threads need ``clock=time.perf_counter``.
    """
    for call in calls:  # Compile, bind and fill caches, which takes more than the first call.
        call()
        _calls_in(seconds, call, clock)
    counts = [_calls_in(seconds, call, clock) for call in calls]
    times: list[list[float]] = [[] for _ in calls]
    began, used = time.perf_counter(), time.process_time()
    for _ in range(rounds):
        for call, count, own in zip(calls, counts, times, strict=True):
            start = clock()
            for _ in range(count):
                call()
            own.append((clock() - start) / count)
    if (waited := (time.perf_counter() - began) / (time.process_time() - used)) > 1.25:
        print(f"The machine is busy: this took {waited:.1f}× its CPU time.", file=sys.stderr)
    return [sorted(own)[rounds // 4] for own in times]


def _calls_in(seconds: float, call: Callable[[], object], clock: Callable[[], float]) -> int:
    start, count = clock(), 0
    while clock() - start < seconds:
        call()
        count += 1
    return count


class Memory(NamedTuple):
    held: int  # by the call's result
    peak: int  # during the call


def memory(call: Callable[..., object], *args: object) -> Memory:
    """The bytes that Python and NumPy allocate for a call."""
    gc.collect()
    tracemalloc.start()
    made = call(*args)
    gc.collect()
    sizes = Memory(*tracemalloc.get_traced_memory())
    tracemalloc.stop()
    del made
    return sizes


def duration(seconds: float) -> str:
    """A time, to three digits."""
    for unit, scale in (("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


def faster(work: str, ours: float, peer_name: str, peer: float) -> Row:
    """A row that says how many times faster we are."""
    ratio = peer / ours
    return Row(
        work,
        duration(ours),
        f"{peer_name}: {duration(peer)}",
        f"{ratio:.1f}× faster" if ratio >= 1 else f"{1 / ratio:.1f}× slower",
    )


def beside(
    work: str,
    ours: float,
    peer_name: str,
    peer: float,
    times: str = "× the time",
    show: Callable[[float], str] = duration,
) -> Row:
    """A row that gives our cost as a multiple of another. ``show`` formats both costs."""
    return Row(work, show(ours), f"{peer_name}: {show(peer)}", f"{ours / peer:.2f}{times}")


def added(
    work: str,
    bare: Callable[[], object],
    ours: Callable[[], object],
    peer_name: str,
    peer: Callable[[], object],
) -> Row:
    """A row that compares the time that we and a peer add to a bare env's step."""
    base, with_ours, with_peer = race(bare, ours, peer)
    return faster(work, with_ours - base, peer_name, with_peer - base)
