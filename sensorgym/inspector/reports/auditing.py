"""`audit`: plays some episodes, and reports what looks wrong in the observations."""

import contextlib
import itertools
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from sensorgym._base import checks
from sensorgym._base.text import printable
from sensorgym.core.sensor_api import named_suites
from sensorgym.core.suite import Suite
from sensorgym.inspector.base_session import Policy
from sensorgym.inspector.reports.findings import KINDS, Finding, LabelMonitor, find, monitors
from sensorgym.inspector.reports.stopwatch import Stopwatch
from sensorgym.inspector.team_session import open_session
from sensorgym.wrappers.chain import find_sensors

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
            lines.append(f"{printable(name)}: {seconds * 1e6:,.1f} µs a step")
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
        lines += textwrap.wrap(printable(f"{labels}: {detail}"), 96, break_on_hyphens=False)
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"... {len(findings)} labels in all"]
    return [f"    {line}" for line in lines]


def _detail(finding: Finding) -> str:
    return finding.detail


def audit(
    env: Any,
    policy: Policy = None,
    *,
    episodes: int = 10,
    max_steps: int = 1000,
    seed: int | None = 0,
) -> Report:
    """Play some episodes, and report by label what looks wrong, and each sensor's time per step.

    It finds elements that never change, are clipped, are badly scaled or repeat another, and tags
    and features that were never seen. It judges what each sensor measures, before its modifiers,
    so that neither noise nor a stack's padding hides a dead element. Labels that ``select`` drops
    are left out, and the size of a value is judged after ``scale`` and ``clip``. A `Modifier` that
    renames the elements is judged by its result.

    The env's statistics stay as they were. If it has none, the audit learns temporary ones. With a
    policy function of your own, that needs ``learn_statistics=True``.

    In a PettingZoo env, agents that share their sensors are judged together, as one policy meets
    them. Sensors are named as in the wrapper's ``statistics``, and a step is one of the env's.

    Args:
        env: A Gymnasium or PettingZoo env with a `SensorObservation`. Any other gets its
            ``default_sensors``, or is judged by its own observation.
        policy: ``"random"``, ``"expert"``, or a function from an observation to an action. By
            default the env's expert, if it has one, takes turns by episode with random actions.
            For several agents it may be a dict with one of those for each.
        episodes: How many episodes to play.
        max_steps: Where to cut an episode short.
        seed: The seed of the first reset, and of the random actions.
    """
    episodes = checks.count("audit", "episodes", episodes)
    max_steps = checks.count("audit", "max_steps", max_steps)
    session = open_session(env, policy, seed)
    session.check_player()
    players = itertools.cycle([session.player, "random"] if policy is None else [session.player])
    named = named_suites(find_sensors(session.env))
    monitored, steps = {suite: list(monitors(suite)) for _, suite in named}, 0
    seen: set[Suite] = set()  # An agent may never join.
    with contextlib.ExitStack() as stack:
        stack.enter_context(session.keeping_statistics())
        times = {suite: stack.enter_context(Stopwatch(suite)) for suite in monitored}
        for _ in range(episodes):
            session.player = next(players)
            session.reset()
            while True:
                seen.update(_look(monitored))
                if session.done or session.steps == max_steps:
                    break
                session.advance()
            steps += session.steps
    findings = [
        replace(finding, sensor=prefix + finding.sensor)
        for prefix, suite in named
        for finding in (find(monitored[suite]) if suite in seen else ())
    ]
    seconds = {
        prefix + name: times[it].sensor_seconds(name) for prefix, it in named for name in it.specs
    }
    scene_seconds = sum(own.world_seconds() for own in times.values())
    return Report(episodes, steps, tuple(findings), seconds, scene_seconds)


def _look(monitored: Mapping[Suite, list[LabelMonitor]]) -> Iterator[Suite]:
    """Show the watches every new reading, and give each suite that had one."""
    for suite, own in monitored.items():
        for row in suite.has_reading.nonzero()[0].tolist():
            for monitor in own:
                monitor.look(row)
            yield suite
