"""Estimates the lag, the bias and the noise of one label, from a simulated and a real recording.

The arrays here are (step, element), for the elements that share the label. NaN marks a value that
tells nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from sensorgym._base.arrays import Array

SURE = 3  # How many standard errors an effect must have to count.
_MOST_ELEMENTS = 256  # So many of a picture's pixels are enough to tell its lag.
_ROUNDING = 1e-6  # A difference below this share of the values is that of float32.


class Fit(NamedTuple):
    """How the real values differ from the simulated ones, once they are aligned in time.

    Attributes:
        noise: The part of the differences that is new at each step, as a standard deviation.
        spread: The standard deviation of the differences, slow changes included.
        pairs: How many differences there were.
    """

    bias: float
    noise: float
    spread: float
    pairs: int


def find_lag(simulated: Array, real: Array, most: int) -> int | None:
    """The lag that fits clearly better than every other from ``-most`` to ``most``, or None.

    Each lag is judged by the variance of the differences that it leaves.
    """
    liveliest = np.argsort(np.nansum(np.diff(simulated, axis=0) ** 2, axis=0))[-_MOST_ELEMENTS:]
    simulated, real, lags = simulated[:, liveliest], real[:, liveliest], range(-most, most + 1)

    def left_by(lag: int) -> Array:
        errors = _errors(simulated, real, lag)
        return errors - _mean(errors)

    best = min(lags, key=lambda lag: _mean(left_by(lag) ** 2))
    own, least = left_by(best), _rounding(simulated) ** 2
    variance = max(_mean(own**2), least)
    for other in (left_by(lag) for lag in lags if lag != best):
        # The gain over another lag is gaps² + 2 × gaps × own, whose second term is chance.
        gaps = other - own
        chance = max(np.nansum((gaps * own) ** 2), np.nansum(gaps**2) * variance)
        if _mean(gaps**2) <= least or np.nansum(other**2 - own**2) <= SURE * 2 * math.sqrt(chance):
            return None
    return best


def fit(simulated: Array, real: Array, lag: int) -> Fit:
    """The bias and the noise that are left at this lag."""
    errors = _errors(simulated, real, lag)
    bias, least = _mean(errors), _rounding(simulated)
    spread = math.sqrt(_mean((errors - bias) ** 2))
    changes = np.diff(errors, axis=0)  # They hold the noise of two steps, and no drift.
    noise = math.sqrt(_mean(changes**2) / 2) if np.isfinite(changes).any() else spread
    bias, noise, spread = (it if abs(it) > least else 0.0 for it in (bias, noise, spread))
    return Fit(bias, noise, spread, int(np.isfinite(errors).sum()))


def _errors(simulated: Array, real: Array, lag: int) -> Array:
    """Each real value, less the simulated one of ``lag`` steps before."""
    start, stop = max(lag, 0), len(real) + min(lag, 0)
    errors = np.full(real.shape, np.nan)
    errors[start:stop] = real[start:stop] - simulated[start - lag : stop - lag]
    return errors


def _mean(values: Array) -> float:
    """The mean of what is not NaN, or 0 if nothing is."""
    return float(np.nansum(values) / max(np.count_nonzero(~np.isnan(values)), 1))


def _rounding(values: Array) -> float:
    return _ROUNDING * math.sqrt(_mean(values**2))
