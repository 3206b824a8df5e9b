"""The random numbers of a batch, against the distributions that they should have."""

import math
from statistics import NormalDist

import numpy as np
import pytest

from sensorgym.core.draws import draw, stream_key


def drawn(is_normal, rows, size, stream="a", progress=None):
    out = np.empty((rows, size))
    progress = np.zeros(rows, np.uint64) if progress is None else progress
    draw(np.arange(rows, dtype=np.uint64), stream_key(stream), progress, is_normal, out)
    return out


@pytest.mark.parametrize("is_normal", [False, True])
def test_the_numbers_fall_into_equally_likely_bins_equally_often(is_normal):
    bins, values = 1000, drawn(is_normal, 1000, 4000).ravel()
    shares = np.arange(1, bins) / bins
    edges = [NormalDist().inv_cdf(share) for share in shares] if is_normal else shares
    counts = np.bincount(np.searchsorted(edges, values), minlength=bins)
    chi_squared = ((counts - counts.mean()) ** 2 / counts.mean()).sum()
    assert abs(chi_squared - (bins - 1)) < 4 * math.sqrt(2 * bins)


def test_the_tails_of_the_normal_numbers():
    values = drawn(True, 1000, 8000).ravel()
    for beyond in (3.5, 3.7, 4, 4.4):
        expected = len(values) * NormalDist().cdf(-beyond)
        for count in (values > beyond).sum(), (values < -beyond).sum():
            assert abs(count - expected) < 4 * math.sqrt(expected)


@pytest.mark.parametrize("is_normal", [False, True])
def test_rows_streams_and_neighbours_are_uncorrelated(is_normal):
    own, other = drawn(is_normal, 2, 100_000), drawn(is_normal, 1, 100_000, "b")
    correlations = np.corrcoef([*own, *other, np.roll(own[0], 1)]) - np.eye(4)
    assert abs(correlations).max() < 4 / math.sqrt(100_000)


@pytest.mark.parametrize("is_normal", [False, True])
def test_a_stream_goes_on_where_it_stopped(is_normal):
    progress = np.zeros(3, np.uint64)
    parts = [drawn(is_normal, 3, size, progress=progress) for size in (1, 700, 299)]
    np.testing.assert_array_equal(np.hstack(parts), drawn(is_normal, 3, 1000))
