"""Timing side by side. A benchmark module has a function ``rows()`` that yields `Row`s."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Row:
    work: str
    ours: str
    peer: str
    result: str
    target: str = ""
    met: bool = True

    def __str__(self) -> str:
        target = self.target + ("" if self.met else " (**missed**)")
        return f"| {self.work} | {self.ours} | {self.peer} | {self.result} | {target} |"


def race(*calls: Callable[[], object], rounds: int = 25, seconds: float = 0.02) -> list[float]:
    """The seconds per call of each: the median of rounds in which they take turns."""
    counts = []
    for call in calls:
        call()  # Compile, and fill caches.
        start, count = time.perf_counter(), 0
        while time.perf_counter() - start < seconds:
            call()
            count += 1
        counts.append(count)
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for call, count, own in zip(calls, counts, times, strict=True):
            start = time.perf_counter()
            for _ in range(count):
                call()
            own.append((time.perf_counter() - start) / count)
    return [statistics.median(own) for own in times]


def duration(seconds: float) -> str:
    """A time, to three digits."""
    for unit, scale in (("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


def faster(work: str, ours: float, peer_name: str, peer: float, target: float | None) -> Row:
    """A row that says how many times faster we are."""
    ratio = peer / ours
    return Row(
        work,
        duration(ours),
        f"{peer_name}: {duration(peer)}",
        f"{ratio:.1f}× faster" if ratio >= 1 else f"{1 / ratio:.1f}× slower",
        f"{target:g}×" if target else "",
        ratio >= (target or 0),
    )


def added(
    work: str,
    bare: Callable[[], object],
    ours: Callable[[], object],
    peer_name: str,
    peer: Callable[[], object],
    target: float | None,
) -> Row:
    """A row that compares the time that we and a peer add to a bare env's step."""
    base, with_ours, with_peer = race(bare, ours, peer)
    return faster(work, with_ours - base, peer_name, with_peer - base, target)
