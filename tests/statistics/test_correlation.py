"""Tests of "spearman", and of the correlations of nearly constant vectors."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from support import assert_type_one_error_rate, run_test

from skperm import ShuffleNull
from skperm.statistics import evaluate


def make_sparse_values(seed, shape=(80, 12), density=0.08):
    """Return a table of mostly zeros, with ties and both signs."""
    rng = np.random.default_rng(seed)
    return rng.integers(-3, 6, shape) * (rng.random(shape) < density) / 2


def make_table_with_rare_columns(seed, noise_scale=0.6, baseline=0.0):
    """Return 10 normal columns, the first two correlated, and 150 that differ in 1 to 3 cells."""
    rng = np.random.default_rng(seed)
    X = np.full((60, 160), baseline)
    X[:, :10] = rng.normal(size=(60, 10))
    X[:, 1] = X[:, 0] + noise_scale * X[:, 1]
    for column in range(10, 160):
        rows = rng.choice(60, 1 + column % 3, replace=False)
        X[rows, column] += rng.choice([-1, 1, 4], len(rows))
    return X


@pytest.mark.parametrize("convert", [np.asarray, np.float32, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("density", [0.08, 1])
def test_spearman_matches_scipy(convert, density):
    X = make_sparse_values(0, density=density)
    expected = stats.spearmanr(X).statistic[np.triu_indices(12, 1)]
    np.testing.assert_allclose(evaluate("spearman", None, convert(X)), expected, atol=1e-12)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_spearman_ranks_present_cells(convert):
    X = make_sparse_values(1)
    X[::20, 0] = X[3:7, 1] = np.nan
    expected = pd.DataFrame(X).rank().corr().to_numpy()
    summary = run_test(convert(X), statistic="spearman").summary()
    np.testing.assert_allclose(
        summary["correlation"], [expected[pair] for pair in summary["pattern"]], atol=1e-12
    )


@pytest.mark.parametrize("statistic", ["spearman", "correlation", "row_correlation"])
@pytest.mark.parametrize(("baseline", "has_nan"), [(0.0, False), (7.0, False), (0.0, True)])
def test_correlation_finds_pair_beside_nearly_constant_vectors(statistic, baseline, has_nan):
    X = make_table_with_rare_columns(0, baseline=baseline)
    X[0, 5] = np.nan if has_nan else 0
    null = ShuffleNull("rows" if statistic == "row_correlation" else "columns")
    X = X.T if statistic == "row_correlation" else X
    test = run_test(X, None, null, statistic, alternative="two-sided", n_resamples=79)
    assert test.patterns_[test.significant_].tolist() == [(0, 1)]


@pytest.mark.parametrize("statistic", ["spearman", "correlation"])
def test_correlation_summary_keeps_plain_value_of_shrunk_pair(statistic):
    X = make_sparse_values(0)
    dense, compressed = (run_test(table, statistic=statistic) for table in (X, sparse.csr_array(X)))
    np.testing.assert_allclose(dense.statistics_, compressed.statistics_, atol=1e-12)
    summary = dense.summary()
    expected = evaluate(statistic, None, X).to_dict()
    np.testing.assert_allclose(summary["correlation"], summary["pattern"].map(expected.get))
    assert (summary["statistic"].abs() < summary["correlation"].abs()).any()


@pytest.mark.parametrize("statistic", ["spearman", "correlation"])
def test_correlation_does_not_shrink_light_tailed_columns(statistic):
    X = np.random.default_rng(0).normal(size=(100, 8))
    test = run_test(X, statistic=statistic)
    assert np.array_equal(test.statistics_, evaluate(statistic, None, X))
    assert "correlation" not in test.summary()


@pytest.mark.parametrize(("one_count", "overlap"), [(1, 1), (3, 2), (5, 3), (10, 6)])
def test_spearman_score_of_rare_columns_matches_fisher_test(one_count, overlap):
    X = np.zeros((60, 2))
    X[:one_count, 0] = X[one_count - overlap : 2 * one_count - overlap, 1] = 1
    expected = stats.norm.isf(stats.hypergeom.sf(overlap - 1, 60, one_count, one_count))
    score = run_test(X, statistic="spearman", n_resamples=499).statistics_[0]
    assert score * np.sqrt(59) == pytest.approx(expected, abs=0.25)


@pytest.mark.long
def test_spearman_controls_type_one_error():
    assert_type_one_error_rate(make_sparse_values, 200, None, ShuffleNull(), "spearman")
