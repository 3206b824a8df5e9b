"""`compare`: how a real sensor differs from its simulation, and the modifiers that imitate that."""

import math
import statistics
from collections.abc import Iterator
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
from sensorgym.inspector.reports.fitting import find_lag, fit
from sensorgym.inspector.reports.suggestions import Estimate, notes, suggest

_OWNER = "compare"
_FEWEST_STEPS, _LONGEST_LAG = 10, 50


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
        modifiers: The name and the arguments of each modifier that imitates the real sensor.
    """

    steps: int
    rows: tuple[ComparisonRow, ...]
    notes: tuple[str, ...]
    modifiers: tuple[tuple[str, dict[str, Any]], ...]
    _curves: tuple[Array, Array] = field(repr=False, compare=False)  # each is (label, step)

    @property
    def code(self) -> str:
        """The modifiers as code, such as ``".noise(std=0.02).delay(steps=2)"``."""
        return "".join(
            f".{method}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"
            for method, arguments in self.modifiers
        )

    def apply(self, sensor: Sensor) -> Sensor:
        """The simulated sensor with those modifiers, so that it reads like the real one."""
        for method, arguments in self.modifiers:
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
        cells = [["label", "bias", "noise", "lag"], *map(list, map(_cells, self.rows))]
        if any(row.missing for row in self.rows):
            shares = ["missing", *(f"{row.missing:.1%}" for row in self.rows)]
            cells = [[*row, share] for row, share in zip(cells, shares, strict=True)]
        end = ["To read like the real sensor, add:", self.code]
        end = end if self.code else ["There is no modifier to add."]
        return "\n".join([f"steps: {self.steps:,}", *table(cells), *self.notes, *end])


def compare(simulated: Any, real: Any, spec: ObservationSpec | None = None) -> ComparisonReport:
    """Find the bias, the noise and the lag of a real sensor, from its log and the simulation's.

    Lags are whole steps, up to a fifth of the recording and at most 50. Values at a bound of the
    spec, such as rays that hit nothing, tell nothing of the bias and the noise, and are left out.

    Args:
        simulated: The sensor's readings without modifiers, as (steps, *shape). With ``spec``, it
            may be a list of such episodes.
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
    ours, theirs = _episodes("simulated", simulated, spec), _episodes("real", real, spec)
    shapes = [[it.shape for it in own] for own in (ours, theirs)]
    if shapes[0] != shapes[1]:
        found = " and ".join(checks.show(own[0] if len(own) == 1 else own) for own in shapes)
        raise ValueError(f"{_OWNER}: simulated and real must have the same shape, found {found}")
    if any(np.isnan(it).any() for it in ours):
        raise ValueError(f"{_OWNER}: simulated must hold no NaN, found some. Is it the real log?")
    own = spec or ObservationSpec(ours[0].shape[1:])
    most = min(max(map(len, ours)) // 5, _LONGEST_LAG)
    labels = list(_by_label(ours, theirs, own, most))
    estimates, common = _estimate(labels, own, most)
    curves = np.array([(it.simulated[:, 0], it.real[:, 0]) for it in labels])[..., : len(ours[0])]
    return ComparisonReport(
        sum(map(len, ours)),
        tuple(
            ComparisonRow(it.name, it.fit.bias, it.fit.noise, it.steps, it.missing)
            for it in estimates
        ),
        tuple(notes(estimates, common)),
        tuple(suggest(estimates, common, by_name=spec is not None)),
        (curves[:, 0], curves[:, 1]),
    )


class _Label(NamedTuple):
    """The values of one label, as (step, element). NaN marks those that tell nothing."""

    simulated: Array
    real: Array
    low: Array
    high: Array
    missing: float


def _estimate(labels: list[_Label], spec: ObservationSpec, most: int) -> tuple[list[Estimate], int]:
    """An estimate for each label, and their usual lag, which serves those that cannot tell one."""
    lags = [find_lag(it.simulated, it.real, most) for it in labels]
    common = statistics.median_low([it for it in lags if it is not None and abs(it) < most] or [0])
    estimates = []
    for name, is_free, it, lag in zip(spec.labels, spec.continuous, labels, lags, strict=True):
        is_too_late = lag is not None and abs(lag) >= most
        bounds = (it.low, it.high) if is_free else (np.array(-np.inf), np.array(np.inf))
        fitted = fit(it.simulated, it.real, common if lag is None or is_too_late else lag, *bounds)
        estimates.append(Estimate(name, is_free, lag, is_too_late, fitted, it.missing))
    return estimates, math.ceil(common)


def _episodes(name: str, value: Any, spec: ObservationSpec | None) -> list[Array]:
    is_list = isinstance(value, list | tuple) and len(value) > 0
    if spec and is_list and np.ndim(to_numpy(value[0], f"{_OWNER}: {name}")) > len(spec.shape):
        return [_recording(f"{name}[{i}]", it, spec) for i, it in enumerate(value)]
    return [_recording(name, value, spec)]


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


def _by_label(
    simulated: list[Array], real: list[Array], spec: ObservationSpec, gap: int
) -> Iterator[_Label]:
    """The episodes are joined, with ``gap`` steps of NaN between them, which no lag crosses."""
    between = np.full((gap + 1, *spec.shape), np.nan)
    joined = (
        np.concatenate([part for it in log for part in (between, _known(it, spec))][1:])
        for log in (simulated, real)
    )
    arrays = (*joined, spec.low[None], spec.high[None], np.isnan(np.concatenate(real)))
    for label, *own in zip(
        spec.labels, *(np.moveaxis(it, 1 + label_axis(spec), 0) for it in arrays), strict=True
    ):
        ours, theirs, low, high, is_missing = (it.reshape(len(it), -1) for it in own)
        if is_missing.all():
            raise ValueError(f"{_OWNER}: real must have some values of {label!r}, found only NaN")
        yield _Label(ours, theirs, low, high, float(is_missing.mean()))


def _known(values: Array, spec: ObservationSpec) -> Array:
    """The values, with the bound for infinity, and NaN where there is none or no entity."""
    values = np.where(np.isinf(values), np.where(values > 0, spec.high, spec.low), values)
    present = spec.entities.present(np.nan_to_num(values)) if spec.entities else True
    return np.where(np.isfinite(values) & present, values, np.nan)


def _cells(row: ComparisonRow) -> tuple[str, str, str, str]:
    lag = "?" if row.lag is None else str(row.lag)
    return printable(row.name), rounded(row.bias, 3), rounded(row.noise, 3), lag
