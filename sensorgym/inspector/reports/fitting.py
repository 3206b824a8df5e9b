"""Estimates the lag, the bias and the noise of one label, from a simulated and a real recording.

The arrays here are (step, element), for the elements that share the label. NaN marks a value that
tells nothing. Real logs have glitches, so no estimate may hang on a few values.
"""

import math
from typing import NamedTuple

import numpy as np

from sensorgym._base.arrays import Array

SURE = 3  # How many standard errors an effect must have to count.
_FAR = 6  # How many standard deviations make a value a glitch.
_MOST_ELEMENTS = 256  # So many of a picture's pixels are enough to tell its lag.
_ROUNDING = 1e-6  # A difference below this share of the values is that of float32.


class Fit(NamedTuple):
    """How the real values differ from the simulated ones, once they are aligned in time.

    Attributes:
        noise: The part of the differences that is new at each step, as a standard deviation.
        spread: The standard deviation of the differences, slow changes included.
        pairs: How many differences there were.
        glitches: How many more there were, which lay too far out to count.
        has_gain: Whether the differences grow with the values.
        lost: For each bound, the share of the values that read as that bound for no reason.
    """

    bias: float
    noise: float
    spread: float
    pairs: int
    glitches: int
    has_gain: bool
    lost: dict[float, float]


def find_lag(simulated: Array, real: Array, most: int) -> float | None:
    """The lag that fits clearly better than every other from ``-most`` to ``most``, or None.

    If it lies between two steps that fit equally well, it ends in a half.
    """
    liveliest = np.argsort(np.nansum(np.diff(simulated, axis=0) ** 2, axis=0))[-_MOST_ELEMENTS:]
    simulated, real, lags = simulated[:, liveliest], real[:, liveliest], range(-most, most + 1)

    def left_by(lag: float) -> Array:
        errors: Array = real - _delayed(simulated, lag)
        return errors - _quantile(errors, 0.5)

    sizes = [_quantile(abs(left_by(lag)), 0.68) for lag in lags]
    least = _rounding(simulated)
    usual = max(min(sizes), least)

    def costs(errors: Array) -> Array:
        """They grow ever more slowly, so that a glitch counts for little."""
        found: Array = np.log1p(abs(errors) / usual)
        return found

    def beats(own: Array, other: Array) -> bool:
        # By chance, a step's gain is at most what the gap between the two or its own error makes.
        by_gap = np.log1p(abs(other - own) / (usual + abs(own)))
        by_chance = np.minimum(by_gap, 2 * costs(np.maximum(abs(own), usual)))
        is_apart = bool((abs(other - own) > least).any())
        gain = np.nansum(costs(other) - costs(own))
        return is_apart and bool(gain > SURE * math.sqrt(np.nansum(by_chance**2)))

    best = min(lags, key=lambda lag: _mean(costs(left_by(lag))))
    own = left_by(best)
    rivals = [lag for lag in lags if lag != best and not beats(own, left_by(lag))]
    for between in (best - 0.5, best + 0.5):
        if set(rivals) <= {2 * between - best} and beats(left_by(between), own):
            return between
    return None if rivals else best


def fit(simulated: Array, real: Array, lag: float, low: Array, high: Array) -> Fit:
    """What is left at this lag. Values at the bounds ``low`` and ``high`` tell nothing of that."""
    expected, least = _delayed(simulated, lag), _rounding(simulated)
    is_inside = (expected > low) & (expected < high)
    errors = np.where(is_inside & (real > low) & (real < high), real - expected, np.nan)
    distances = abs(errors - _quantile(errors, 0.5))
    far = _FAR * max(_quantile(distances, 0.9) / 1.645, least)  # as for a Gaussian
    errors[is_glitch := distances > far] = np.nan
    bias, pairs = _mean(errors), int(np.isfinite(errors).sum())
    spread = math.sqrt(_mean((errors - bias) ** 2))
    changes = np.diff(errors, axis=0)  # They hold the noise of two steps, and no drift.
    noise = math.sqrt(_mean(changes**2) / 2) if np.isfinite(changes).any() else spread
    paired = np.where(np.isnan(errors), np.nan, expected)
    moves = paired - _mean(paired)
    link = _mean(moves * (errors - bias)) / max(math.sqrt(_mean(moves**2)) * spread, least**2)
    has_gain = spread > least and abs(link) > max(0.3, 2 * SURE / math.sqrt(max(pairs, 1)))
    is_lost = is_inside & ((real <= low) | (real >= high))
    is_lost &= abs(real - expected - bias) > far  # Noise alone takes nearer ones to the bound.
    bounds, counts = np.unique(np.clip(real, low, high)[is_lost], return_counts=True)
    shares = counts / max(int(np.sum(is_inside & ~np.isnan(real))), 1)
    bias, noise, spread = (it if abs(it) > least else 0.0 for it in (bias, noise, spread))
    lost = dict(zip(bounds.tolist(), shares.tolist(), strict=True))
    return Fit(bias, noise, spread, pairs, int(is_glitch.sum()), has_gain, lost)


def _delayed(values: Array, lag: float) -> Array:
    """The values of ``lag`` steps before. Half a step is the mean of two."""
    if lag % 1:
        mean: Array = (_delayed(values, lag - 0.5) + _delayed(values, lag + 0.5)) / 2
        return mean
    steps, late = int(lag), np.full(values.shape, np.nan)
    start, stop = max(steps, 0), len(values) + min(steps, 0)
    late[start:stop] = values[start - steps : stop - steps]
    return late


def _mean(values: Array) -> float:
    """The mean of what is not NaN, or 0 if nothing is."""
    return float(np.nansum(values) / max(np.count_nonzero(~np.isnan(values)), 1))


def _quantile(values: Array, share: float) -> float:
    known = values[~np.isnan(values)]
    place = round(share * (len(known) - 1))
    return float(np.partition(known, place)[place]) if len(known) else 0.0


def _rounding(values: Array) -> float:
    return _ROUNDING * math.sqrt(_mean(values**2)) or 1e-30
