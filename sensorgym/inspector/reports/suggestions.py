"""What `compare` makes of its estimates: modifiers that imitate them, and notes on the rest."""

import math
import statistics
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sensorgym._base.text import printable, rounded
from sensorgym.inspector.reports.fitting import SURE, Fit

_ALIKE = 4.5  # standard errors, which chance seldom exceeds even among a scan's many labels
_MOST_NAMED = 5  # labels in one note


class Estimate(NamedTuple):
    """All that was found of one label.

    Attributes:
        lag: What `find_lag` gave.
        is_too_late: Whether that is the longest that was tried, so the real one may be longer.
        missing: The share of the real values that are NaN.
    """

    name: str
    is_continuous: bool
    lag: float | None
    is_too_late: bool
    fit: Fit
    missing: float

    @property
    def steps(self) -> int | None:
        """The lag in whole steps, rounded up, if it is known."""
        return None if self.lag is None or self.is_too_late else math.ceil(self.lag)


def suggest(
    labels: Sequence[Estimate], lag: int, by_name: bool
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name and the arguments of each modifier. Amounts are dicts if ``by_name``, else lists."""
    roots = [math.sqrt(max(it.fit.pairs, 1)) for it in labels]

    def amount(numbers: list[float], spreads: list[float]) -> Any:
        """One number if that fits every label, or else a number for each. 0 if all are 0."""
        rows = list(zip(labels, numbers, spreads, roots, strict=True))
        free = [(number, spread / root) for it, number, spread, root in rows if it.is_continuous]
        shared = statistics.fmean([number for number, _ in free] or [0])
        if all(abs(number - shared) <= _ALIKE * error for number, error in free):
            return float(rounded(shared, 3))
        each = {it.name: float(rounded(number * it.is_continuous, 3)) for it, number, *_ in rows}
        if by_name and not any("*" in name for name in each):
            return {name: number for name, number in each.items() if number}
        return list(each.values())

    def chance(shares: list[float]) -> Any:
        return amount(shares, list(map(math.sqrt, shares)))

    fits = [it.fit for it in labels]
    biases = [
        it.bias if abs(it.bias) > SURE * it.spread / root else 0.0
        for it, root in zip(fits, roots, strict=True)
    ]
    if mean := amount(biases, [it.spread for it in fits]):
        yield "bias", {"mean": mean}
    if std := amount([it.noise for it in fits], [it.noise for it in fits]):
        yield "noise", {"std": std}
    for bound in sorted({bound for it in fits for bound in it.lost}):
        yield "dropout", {"p": chance([it.lost.get(bound, 0) for it in fits]), "fill": bound}
    if p := chance([it.missing for it in labels]):
        yield "dropout", {"p": p, "fill": "last"}
    if lag > 0:
        yield "delay", {"steps": lag}


def notes(labels: Sequence[Estimate], lag: int) -> Iterator[str]:
    """A sentence for each thing that the recordings cannot tell, or that no modifier imitates."""
    names: dict[str, list[str]] = {}
    for label in labels:
        for note in _notes_on(label, lag):
            names.setdefault(note, []).append(printable(label.name))
    for note, own in names.items():
        more = f" and {len(own) - _MOST_NAMED:,} more" if len(own) > _MOST_NAMED else ""
        yield note.format(", ".join(own[:_MOST_NAMED]) + more)


def _notes_on(label: Estimate, lag: int) -> Iterator[str]:
    fit = label.fit
    if label.lag is None:
        yield "Moves too little, beside its errors, to tell the lag: {}."
    elif label.is_too_late:
        yield "Has a lag that is too long for this recording: {}."
    elif label.lag < 0:
        yield "Comes earlier in the real log, which no delay imitates: {}. Align the logs."
    elif label.lag % 1:
        yield f"Is between {label.lag - 0.5:g} and {label.lag + 0.5:g} steps late: {{}}."
    elif label.steps != lag:
        yield f"Has another lag than the {lag} of the others: {{}}. Give it a sensor of its own."
    if not label.is_continuous:
        if fit.bias or fit.spread or fit.glitches or label.missing:
            yield "Is a flag or a code that differs or is missing, which no modifier imitates: {}."
        return
    if not fit.pairs:
        yield "Is always at a bound or absent, so its bias and noise are unknown: {}."
    if fit.glitches:
        yield "Is far off in a few steps, which are left out: {}. Look for glitches, or for resets."
    if fit.has_gain or fit.spread > 1.5 * fit.noise:
        yield (
            "Differs in a way that the modifiers do not imitate: {}. Check its units, and whether "
            "the simulation moves as the robot does."
        )
