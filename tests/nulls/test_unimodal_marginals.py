"""Tests of the unimodal fits of single variables."""

import itertools

import numpy as np
import pytest
from scipy import stats

from skperm.nulls._unimodal.marginals import UnimodalMarginals, fit_unimodal_blocks


def compute_fit(values, midranks, knots):
    """Return the log-likelihood of the histogram with bounds at `knots`, and its densities."""
    weights = np.diff(midranks[knots])
    densities = weights / np.diff(values[knots])
    return weights @ np.log(densities), densities


def is_unimodal(densities):
    return np.all(np.diff(np.sign(np.diff(densities))) <= 0)


def draw_sorted(values, sample_count, seed=0):
    marginals = UnimodalMarginals(np.tile(stats.zscore(values), (sample_count, 1)))
    return marginals.sample_sorted(np.random.default_rng(seed))


@pytest.mark.parametrize("seed", range(20))
def test_fit_unimodal_blocks_matches_enumeration(seed):
    rng = np.random.default_rng(seed)
    values = np.cumsum(rng.exponential(size=8))
    midranks = np.cumsum(rng.integers(1, 4, 8)).astype(float)
    fits = [
        compute_fit(values, midranks, [0, *inner_knots, 7])
        for knot_count in range(7)
        for inner_knots in itertools.combinations(range(1, 7), knot_count)
    ]
    expected = max(likelihood for likelihood, densities in fits if is_unimodal(densities))
    knots = [*fit_unimodal_blocks(values, midranks)[:, 0], 7]
    likelihood, densities = compute_fit(values, midranks, knots)
    assert is_unimodal(densities)
    assert likelihood == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_unimodal_marginals_samples_stay_on_data_side_of_fit(seed):
    values = np.sort(np.random.default_rng(seed).gamma(3, size=60))
    blocks = fit_unimodal_blocks(values, np.arange(60.0))
    for sample in [values, *draw_sorted(values, 5)]:
        assert np.all(np.diff(sample) > 0)
        for first, last, direction in blocks:
            line = np.linspace(sample[first], sample[last], last - first + 1)
            assert np.all(direction * (sample[first : last + 1] - line) > -1e-12)


@pytest.mark.parametrize("distribution", ["random", "lognormal"])
def test_unimodal_marginals_data_rank_is_uniform_among_samples(distribution):
    ranks = []
    for seed in range(200):
        values = stats.zscore(getattr(np.random.default_rng(seed), distribution)(size=50))
        spreads = np.abs(draw_sorted(values, 4, seed + 1000)).mean(axis=1)
        ranks.append(np.sum(spreads < np.abs(values).mean()))
    assert stats.chisquare(np.bincount(ranks, minlength=5)).pvalue > 1e-3


def test_unimodal_marginals_fill_gap_between_modes():
    values = np.random.default_rng(0).normal(size=400) + np.repeat([0, 14], 200)
    assert np.mean(np.abs(stats.zscore(values)) < 0.4) == 0
    assert np.mean(np.abs(draw_sorted(values, 5)) < 0.4) > 0.1


def test_unimodal_marginals_preserve_gap_above_floor():
    values = np.concatenate([np.zeros(100), np.random.default_rng(0).normal(10, size=100)])
    assert np.mean(np.abs(draw_sorted(values, 5)) < 0.3) == 0
