"""`audit`: plays some episodes, and reports what looks wrong in the observations."""

import contextlib
import itertools
import statistics
import textwrap
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from sensorgym import _checks
from sensorgym.inspector.findings import KINDS, Finding, find, watches
from sensorgym.inspector.session import Policy, Session
from sensorgym.sensors.suite import Suite

_MOST_LINES = 8  # for one sensor and kind


@dataclass(frozen=True)
class Report:
    """What `audit` found. ``print`` it, or take ``dataclasses.asdict`` of it.

    Attributes:
        episodes: How many episodes were played.
        steps: How many steps they had in all.
        findings: Each has a ``sensor``, a ``label``, a ``kind`` and a ``detail`` in words.
        seconds: Each sensor's median time per step, with its modifiers.
        scene_seconds: The median time per step to read the scene, which sensors share.
    """

    episodes: int
    steps: int
    findings: tuple[Finding, ...]
    seconds: dict[str, float]
    scene_seconds: float

    def __str__(self) -> str:
        counts = f"episodes: {self.episodes}, steps: {self.steps:,}, findings: {len(self.findings)}"
        lines = [counts]
        for name, seconds in self.seconds.items():
            lines.append(f"{name}: {seconds * 1e6:,.1f} µs a step")
            for kind, title in KINDS.items():
                own = [f for f in self.findings if (f.sensor, f.kind) == (name, kind)]
                lines += [f"  {title}", *_listed(own)] if own else []
        if self.scene_seconds:
            lines.append(f"reading the scene: {self.scene_seconds * 1e6:,.1f} µs a step")
        return "\n".join(lines)


def _listed(findings: list[Finding]) -> list[str]:
    lines = []
    for detail, group in itertools.groupby(sorted(findings, key=_detail), _detail):
        labels = ", ".join(finding.label for finding in group)
        lines += textwrap.wrap(f"{labels}: {detail}", 96, break_on_hyphens=False)
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"... {len(findings)} labels in all"]
    return [f"    {line}" for line in lines]


def _detail(finding: Finding) -> str:
    return finding.detail


def audit(
    env: gym.Env[Any, Any],
    policy: Policy = None,
    *,
    episodes: int = 10,
    max_steps: int = 1000,
    seed: int | None = 0,
) -> Report:
    """Play some episodes, and report by label what looks wrong, and each sensor's time per step.

    It finds elements that never change, are clipped, are badly scaled or repeat another, and tags
    that were never seen. It judges what each sensor measures, before its modifiers, so that
    neither noise nor a stack's padding hides a dead element.

    Args:
        env: An env with a `SensorObservation`. Any other gets its ``default_sensors``, or is
            judged by its own observation.
        policy: ``"random"``, ``"expert"``, or a function from an observation to an action. By
            default the env's expert, if it has one, takes turns by episode with random actions.
        episodes: How many episodes to play.
        max_steps: Where to cut an episode short.
        seed: The seed of the first reset, and of the random actions.
    """
    episodes = _checks.count("audit", "episodes", episodes)
    max_steps = _checks.count("audit", "max_steps", max_steps)
    session = Session(env, policy, seed)
    session.check_player()
    players = itertools.cycle([session.player, "random"] if policy is None else [session.player])
    watched, steps = list(watches(session.suite)), 0
    with _timing(session.suite) as (timers, scene_timer):
        for _ in range(episodes):
            session.player = next(players)
            session.reset()
            while True:
                for watch in watched:
                    watch.look()
                if session.done or session.steps == max_steps:
                    break
                session.advance()
            steps += session.steps
    seconds = {name: timer.median() for name, timer in timers.items()}
    return Report(episodes, steps, tuple(find(watched)), seconds, scene_timer.median())


class _Timer:
    """Stands in for a runtime or a world, and times its work."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner
        self._times: list[float] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def update(self) -> None:
        self._time(self._inner.update)

    def refresh(self) -> None:
        self._time(self._inner.refresh)

    def median(self) -> float:
        """The usual time. The first call may have compiled a kernel."""
        return statistics.median(self._times[1:] or [0.0])

    def _time(self, work: Any) -> None:
        start = time.perf_counter()
        work()
        self._times.append(time.perf_counter() - start)


@contextlib.contextmanager
def _timing(suite: Suite) -> Iterator[tuple[dict[str, _Timer], _Timer]]:
    """Time a suite from outside, so that its own steps hold no trace of timing."""
    timers = {name: _Timer(runtime) for name, runtime in suite._runtimes.items()}
    scene_timer, parts = _Timer(suite._world), vars(suite)
    before = {"_in_order": suite._in_order, "_world": suite._world}
    parts.update(_in_order=list(timers.values()), _world=suite._world and scene_timer)
    try:
        yield timers, scene_timer
    finally:
        parts.update(before)
