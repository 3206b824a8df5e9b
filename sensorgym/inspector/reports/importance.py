"""`importance`: how much return a policy loses without each group of its inputs."""

import math
import statistics
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sensorgym._base import checks
from sensorgym._base.progress import progress_bar
from sensorgym._base.safe_writes import FilePath
from sensorgym._base.text import printable, rounded, table
from sensorgym._base.warnings import SensorWarning
from sensorgym.inspector.base_session import Policy
from sensorgym.inspector.reports.groups import groups
from sensorgym.inspector.reports.replaying import Replayer
from sensorgym.inspector.wrapping import check_has_sensors

_OWNER = "importance"


@dataclass(frozen=True)
class ImportanceRow:
    """What one group of inputs is worth to a policy.

    Attributes:
        name: The sensor, tag, frame or pattern.
        loss: How far the mean return falls when the group is replaced. Below 0, it rises.
        error: The standard error of the loss, from the difference in each episode.
    """

    name: str
    loss: float
    error: float


@dataclass(frozen=True)
class ImportanceReport:
    """What `importance` found. ``print`` it, or take ``dataclasses.asdict`` of it.

    Attributes:
        episodes: How many episodes each group was played for.
        mean_return: The mean return with nothing replaced.
        repeatable: Whether playing the same seeds twice gave the same episodes. If not, an input
            that the policy ignores may show a loss by chance.
        rows: An `ImportanceRow` for each group.
    """

    episodes: int
    mean_return: float
    repeatable: bool
    rows: tuple[ImportanceRow, ...]

    def __str__(self) -> str:
        cells = [
            (printable(it.name), rounded(it.loss, 4), rounded(it.error, 2)) for it in self.rows
        ]
        return "\n".join([self._summary(), *table([("replaced", "loss", "error"), *cells])])

    def save_chart(self, path: FilePath) -> None:
        """Draw the losses as bars with their errors, in a ``.png`` file."""
        from sensorgym.inspector.reports.bars import save_bars

        bars = [(row.name, row.loss, row.error) for row in self.rows]
        title = "Return lost when an input is replaced, ± one standard error"
        save_bars(path, bars, title, self._summary())

    def _summary(self) -> str:
        note = "" if self.repeatable else ", not repeatable"
        return f"mean return: {rounded(self.mean_return, 4)}, episodes: {self.episodes:,}{note}"


def importance(
    env: Any,
    policy: Policy,
    *,
    by: str | Sequence[str] = "sensor",
    episodes: int = 20,
    seed: int = 0,
    max_steps: int = 1000,
    agent: Any = None,
    progress: bool = False,
) -> ImportanceReport:
    """Measure how much return a policy loses without each group of its inputs.

    It plays the episodes unchanged, and then again for each group. At every step, that group's
    values are replaced by those of a random step of the unchanged episodes. All runs share their
    seeds, so an input that the policy ignores loses exactly 0. One more run checks that the
    episodes repeat, and warns if they do not.

    Before each episode it seeds the action space and the global generators of Python, NumPy and
    torch. It calls the policy's ``reset()`` if there is one, with ``seed=`` if it takes that.
    Running statistics are frozen meanwhile.

    Args:
        env: A Gymnasium or PettingZoo env with a `SensorObservation`.
        policy: A function from an observation to an action, ``"expert"`` or ``"random"``. For
            several agents it may be a dict with one of those for each.
        by: ``"sensor"``, ``"tag"``, ``"frame"``, or a list of patterns of the wrapper's
            ``flat_labels``, each of which is one group.
        episodes: How many episodes each run has; at least 2.
        seed: Episode i has the seed ``seed + i``.
        max_steps: Where to cut an episode short.
        agent: In a PettingZoo env, the one whose inputs are replaced and whose return counts.
            By default the first.
        progress: Whether to show a progress bar on stderr.

    Examples:
        >>> import gymnasium as gym
        >>> from sensorgym.inspector import importance
        >>> from sensorgym.sensors import VectorSensor
        >>> from sensorgym.wrappers import SensorObservation
        >>> cart = VectorSensor(indices=[0, 1], name="cart")
        >>> sensors = [cart, VectorSensor(indices=[2, 3], name="pole")]
        >>> env = SensorObservation(gym.make("CartPole-v1"), sensors)
        >>> report = importance(env, lambda obs: int(obs["pole"].sum() > 0), episodes=2)
        >>> [row.name for row in report.rows if row.loss]
        ['pole']
    """
    episodes = checks.count(_OWNER, "episodes", episodes, 2)
    seed = checks.count(_OWNER, "seed", seed, 0)
    progress = checks.flag(_OWNER, "progress", progress)
    if policy is None:
        raise TypeError(f"{_OWNER}: policy must be a function, 'expert' or 'random', found None")
    check_has_sensors(env)
    replayer = Replayer(env, policy, agent, checks.count(_OWNER, "max_steps", max_steps))
    chosen, rows = groups(replayer.suite, by), []
    total = (len(chosen) + 2) * episodes
    with replayer.undisturbing(), progress_bar(total, _OWNER, "episodes", progress) as bar:

        def run(play: Any, *args: Any) -> list[Any]:
            results = []
            for i in range(episodes):
                results.append(play(seed + i, *args))
                bar.update()
            return results

        baseline, repeat = run(replayer.gather), run(replayer.play)
        returns, repeatable = [episode.total for episode in baseline], baseline == repeat
        for name, elements in chosen.items():
            without = run(replayer.disturb, elements)
            losses = [a - b for a, b in zip(returns, without, strict=True)]
            error = statistics.stdev(losses) / math.sqrt(episodes)
            rows.append(ImportanceRow(name, statistics.fmean(losses), error))
    if not repeatable:
        i = next(i for i in range(episodes) if baseline[i] != repeat[i])
        where = baseline[i].difference(repeat[i])
        warnings.warn(
            f"{_OWNER}: the same seeds gave different episodes, so an ignored input may show a "
            f"loss by chance. Those of seed {seed + i} first differ {where}"
            ". The env's reset(seed=) must restart all of its state, and a policy with a memory or "
            "a random generator of its own needs a method reset(seed) that restarts them.",
            SensorWarning,
            stacklevel=2,
        )
    return ImportanceReport(episodes, statistics.fmean(returns), repeatable, tuple(rows))
