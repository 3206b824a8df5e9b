"""`compare`: how a real sensor differs from its simulation, and the modifiers that imitate that."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_numpy
from sensorgym._base.arrays import Array
from sensorgym._base.safe_writes import FilePath
from sensorgym._base.text import printable, rounded, table
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import ObservationSpec, label_axis
from sensorgym.inspector.reports.fitting import SURE, Fit, find_lag, fit

_OWNER = "compare"
_FEWEST_STEPS, _LONGEST_LAG = 10, 50
_MOST_NAMED = 5  # labels in one note


@dataclass(frozen=True)
class ComparisonRow:
    """How the real values of one label differ from the simulated ones.

    Attributes:
        name: The label.
        bias: How much higher the real values are, on average.
        noise: The standard deviation of the error that is new at each step.
        lag: How many steps later the real values come. It is None if the recording cannot tell.
        missing: The share of the real values that are NaN.
    """

    name: str
    bias: float
    noise: float
    lag: int | None
    missing: float


@dataclass(frozen=True)
class ComparisonReport:
    """What `compare` found. ``print`` it for a table that ends with the modifiers, as code.

    Attributes:
        steps: How long the recordings are.
        rows: A `ComparisonRow` for each label.
        notes: Sentences on what the recordings cannot tell, and on what the modifiers leave out.
        modifiers: For each modifier that imitates the real sensor, its arguments, in order.
    """

    steps: int
    rows: tuple[ComparisonRow, ...]
    notes: tuple[str, ...]
    modifiers: Mapping[str, Mapping[str, Any]]
    _curves: tuple[Array, Array] = field(repr=False, compare=False)  # each is (label, step)

    @property
    def code(self) -> str:
        """The modifiers as code, such as ``".noise(std=0.02).delay(steps=2)"``."""
        return "".join(
            f".{method}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"
            for method, arguments in self.modifiers.items()
        )

    def apply(self, sensor: Sensor) -> Sensor:
        """The simulated sensor with those modifiers, so that it reads like the real one."""
        for method, arguments in self.modifiers.items():
            sensor = getattr(Sensor, method)(sensor, **arguments)
        return sensor

    def save_chart(self, path: FilePath) -> None:
        """Draw both recordings of each label in a ``.png`` file. It holds at most 12 labels."""
        from sensorgym.inspector.reports.curves import save_curves

        captions = [
            (row.name, "bias {}, noise {}, lag {}".format(*_cells(row)[1:])) for row in self.rows
        ]
        save_curves(path, captions, *self._curves)

    def __str__(self) -> str:
        lines = table([("label", "bias", "noise", "lag"), *map(_cells, self.rows)])
        end = (
            f"To read like the real sensor, add:\n{self.code}" if self.code else "Add no modifier."
        )
        return "\n".join([f"steps: {self.steps:,}", *lines, *self.notes, end])


def compare(simulated: Any, real: Any, spec: ObservationSpec | None = None) -> ComparisonReport:
    """Find the bias, the noise and the lag of a real sensor, from its log and the simulation's.

    Lags are whole steps, up to a fifth of the recording and at most 50. Values at a bound of the
    spec, such as rays that hit nothing, tell nothing of the bias and the noise, and are left out.

    Args:
        simulated: The sensor's readings without modifiers, as (steps, *shape).
        real: The real sensor's readings under the same actions, at the same steps and in the same
            units. NaN is a value that did not come.
        spec: The sensor's spec, for its labels, its bounds and its flags. Without it, the labels
            are the indices of the last axis.

    Examples:
        >>> import numpy as np
        >>> from sensorgym.inspector import compare
        >>> simulated = np.random.default_rng(0).normal(size=(100, 1))
        >>> compare(simulated, np.roll(simulated, 2) + 0.5).code
        '.bias(mean=0.5).delay(steps=2)'
    """
    if not isinstance(spec, ObservationSpec | None):
        raise TypeError(
            f"{_OWNER}: spec must be an ObservationSpec, such as env.specs['joints'], found "
            f"{checks.show(spec)}"
        )
    simulated, real = _recording("simulated", simulated, spec), _recording("real", real, spec)
    if simulated.shape != real.shape:
        raise ValueError(
            f"{_OWNER}: simulated and real must have the same shape, found {simulated.shape} and "
            f"{real.shape}"
        )
    if np.isnan(simulated).any():
        raise ValueError(f"{_OWNER}: simulated must hold no NaN, found some. Is it the real log?")
    own = spec or ObservationSpec(simulated.shape[1:])
    labels = list(_by_label(simulated, real, own))
    most = min(len(real) // 5, _LONGEST_LAG)
    found = [find_lag(it.simulated, it.real, most) for it in labels]
    lags = [lag if lag is not None and abs(lag) < most else None for lag in found]
    common = statistics.median_low([lag for lag in lags if lag is not None] or [0])
    fits = [
        fit(it.within_bounds, it.real, common if lag is None else lag)
        for it, lag in zip(labels, lags, strict=True)
    ]
    rows = tuple(
        ComparisonRow(name, it.bias, it.noise, lag, label.missing)
        for name, label, it, lag in zip(own.labels, labels, fits, lags, strict=True)
    )
    curves = np.array([(it.simulated[:, 0], it.real[:, 0]) for it in labels])
    return ComparisonReport(
        len(real),
        rows,
        tuple(_notes(rows, fits, found, common, own.continuous)),
        _modifiers(rows, fits, common, own.continuous, by_name=spec is not None),
        (curves[:, 0], curves[:, 1]),
    )


class _Label(NamedTuple):
    """The values of one label, as (step, element). NaN marks those that tell nothing."""

    simulated: Array
    real: Array
    within_bounds: Array  # the simulated values, without those at a bound
    missing: float


def _recording(name: str, value: Any, spec: ObservationSpec | None) -> Array:
    what = f"{_OWNER}: {name}"
    try:
        array: Array = np.ma.filled(np.ma.array(to_numpy(value, what), np.float64), np.nan)
    except (TypeError, ValueError):
        raise TypeError(
            f"{what} must be one sensor's readings, as an array of (steps, *shape), found "
            f"{checks.show(value)}"
        ) from None
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim < 2 or len(array) < _FEWEST_STEPS or (spec and array.shape[1:] != spec.shape):
        shape = ", ".join(map(str, spec.shape)) if spec else "*shape"
        raise ValueError(
            f"{what} must have the shape (steps, {shape}), with at least {_FEWEST_STEPS} steps, "
            f"found {array.shape}"
        )
    return array


def _by_label(simulated: Array, real: Array, spec: ObservationSpec) -> Iterator[_Label]:
    missing = np.isnan(real)
    simulated, real = (_known(it, spec) for it in (simulated, real))
    within = np.where((simulated > spec.low) & (simulated < spec.high), simulated, np.nan)
    arrays = (np.moveaxis(it, 1 + label_axis(spec), 0) for it in (simulated, real, within, missing))
    for label, own in zip(spec.labels, zip(*arrays, strict=True), strict=True):
        *values, is_missing = (it.reshape(len(it), -1) for it in own)
        if is_missing.all():
            raise ValueError(f"{_OWNER}: real must have some values of {label!r}, found only NaN")
        yield _Label(values[0], values[1], values[2], float(is_missing.mean()))


def _known(values: Array, spec: ObservationSpec) -> Array:
    """The values, with the bound for infinity, and NaN where there is none or no entity."""
    values = np.where(np.isinf(values), np.where(values > 0, spec.high, spec.low), values)
    present = spec.entities.present(np.nan_to_num(values)) if spec.entities else True
    return np.where(np.isfinite(values) & present, values, np.nan)


def _modifiers(
    rows: Sequence[ComparisonRow],
    fits: Sequence[Fit],
    lag: int,
    continuous: Sequence[bool],
    by_name: bool,
) -> dict[str, dict[str, Any]]:
    def amount(numbers: Sequence[float], errors: Sequence[float]) -> Any:
        """One number if that fits every label, or else a number for each. 0 if all are 0."""
        free = [pair for *pair, is_free in zip(numbers, errors, continuous, strict=True) if is_free]
        shared = statistics.fmean([number for number, _ in free] or [0])
        if all(abs(number - shared) <= SURE * error for number, error in free):
            return float(rounded(shared, 3))
        each = [
            float(rounded(it * is_free, 3)) for it, is_free in zip(numbers, continuous, strict=True)
        ]
        if by_name and not any("*" in row.name for row in rows):
            return {row.name: number for row, number in zip(rows, each, strict=True) if number}
        return each

    roots = [math.sqrt(max(it.pairs, 1)) for it in fits]
    errors = [it.spread / root for it, root in zip(fits, roots, strict=True)]
    biases = [
        it.bias * (abs(it.bias) > SURE * error) for it, error in zip(fits, errors, strict=True)
    ]
    of_noise = [it.noise / root for it, root in zip(fits, roots, strict=True)]
    of_missing = [math.sqrt(row.missing) / root for row, root in zip(rows, roots, strict=True)]
    found: dict[str, dict[str, Any]] = {
        "bias": {"mean": amount(biases, errors)},
        "noise": {"std": amount([it.noise for it in fits], of_noise)},
        "dropout": {"p": amount([row.missing for row in rows], of_missing), "fill": "last"},
        "delay": {"steps": max(lag, 0)},
    }
    return {method: it for method, it in found.items() if next(iter(it.values()))}


def _notes(
    rows: Sequence[ComparisonRow],
    fits: Sequence[Fit],
    found: Sequence[int | None],
    common: int,
    continuous: Sequence[bool],
) -> Iterator[str]:
    notes = {
        "Moves too little to tell the lag: {}. Record with quicker or larger moves.": [
            lag is None for lag in found
        ],
        "Has a lag that is too long for this recording: {}.": [
            lag is not None and row.lag is None for row, lag in zip(rows, found, strict=True)
        ],
        f"Has another lag than the {common} of the others: {{}}. Give it a sensor of its own.": [
            row.lag not in (None, common) for row in rows
        ],
        "Comes earlier in the real log, which no delay imitates: {}. Do the logs start together?": [
            (row.lag or 0) < 0 for row in rows
        ],
        "Is always at a bound or absent, so its bias and noise are unknown: {}.": [
            is_free and not it.pairs for it, is_free in zip(fits, continuous, strict=True)
        ],
        "Differs in a way that the modifiers do not imitate: {}. Check its units, and whether the "
        "simulation moves as the robot does.": [it.spread > 1.5 * it.noise for it in fits],
    }
    for note, applies in notes.items():
        if names := [printable(row.name) for row, it in zip(rows, applies, strict=True) if it]:
            more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
            yield note.format(", ".join(names[:_MOST_NAMED]) + more)


def _cells(row: ComparisonRow) -> tuple[str, str, str, str]:
    lag = "?" if row.lag is None else str(row.lag)
    return printable(row.name), rounded(row.bias, 3), rounded(row.noise, 3), lag
