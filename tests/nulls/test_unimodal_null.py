"""Tests of UnimodalNull."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import load_iris, load_wine
from sklearn.mixture import GaussianMixture
from support import assert_type_one_error_rate, estimate_rejection_rate, load_table, run_test

from skperm import GaussianNull, UnimodalNull

MINERS = [KMeans(2), AgglomerativeClustering(2), GaussianMixture(2), HDBSCAN(copy=True)]


def draw_samples(X, sample_count=5, **options):
    return np.array(UnimodalNull(random_state=0, **options).fit(X).sample(sample_count))


def make_lognormal(seed, shape=(80, 3)):
    return np.random.default_rng(seed).lognormal(size=shape)


def make_factor_table(seed, row_count=80, noise_std=0.5, distribution="exponential"):
    rng = np.random.default_rng(seed)
    factor = getattr(rng, distribution)(size=(row_count, 1))
    return factor + noise_std * rng.normal(size=(row_count, 4))


def make_heavy_tails(seed, row_count=150):
    return stats.multivariate_t(np.zeros(4), df=5).rvs(row_count, np.random.default_rng(seed))


def make_ratings(seed, row_count=80):
    return (make_factor_table(seed, row_count, 0.6, "normal") + 3.5).round().clip(1, 5)


@pytest.mark.parametrize("shape", [(50, 4), (200, 30), (9, 1), (7, 4)])
def test_unimodal_null_preserves_mean_and_covariance(shape):
    X = make_lognormal(0, shape) * np.geomspace(1, 100, shape[1])
    X[:, 2:3] = 0.1
    for sample in draw_samples(X):
        np.testing.assert_allclose(sample.mean(axis=0), X.mean(axis=0))
        np.testing.assert_allclose(np.cov(sample.T), np.cov(X.T), atol=1e-8)
        assert np.all(sample[:, 2:3] == 0.1)
        assert not np.allclose(sample, X)


@pytest.mark.parametrize("shape", [(2, 1), (2, 5), (3, 2), (6, 40), (30, 20)])
def test_unimodal_null_wide_table_preserves_means_and_variances(shape):
    X = make_lognormal(0, shape)
    for sample in draw_samples(X):
        np.testing.assert_allclose(sample.mean(axis=0), X.mean(axis=0))
        np.testing.assert_allclose(sample.std(axis=0), X.std(axis=0))


@pytest.mark.parametrize("seed", range(60))
def test_unimodal_null_degenerate_table_preserves_means(seed):
    rng = np.random.default_rng(seed)
    shape = (rng.choice([2, 3, 4, 7, 20, 60]), rng.integers(1, 7))
    X = rng.poisson(rng.choice([0.05, 0.5, 3]), shape)[:, rng.integers(shape[1], size=shape[1])]
    for sample in draw_samples(X):
        np.testing.assert_allclose(sample.mean(axis=0), X.mean(axis=0), atol=1e-9)


def test_unimodal_null_preserves_skew():
    X = make_lognormal(0, (500, 3)) * [1, -1, 1]
    np.testing.assert_allclose(stats.skew(draw_samples(X), axis=1).mean(axis=0), stats.skew(X), 0.1)


def test_unimodal_null_preserves_skew_of_factor():
    X = make_factor_table(0, 500, noise_std=1)
    skews = stats.skew(draw_samples(X).sum(axis=2), axis=1)
    np.testing.assert_allclose(skews, stats.skew(X.sum(axis=1)), 0.1)


def test_unimodal_null_preserves_tail_dependence_partially():
    def correlate_magnitudes(X):
        return stats.spearmanr(np.abs(X)).statistic[np.triu_indices(4, 1)].mean()

    X = make_heavy_tails(0, 2000)
    assert correlate_magnitudes(X) > 0.08
    correlations = list(map(correlate_magnitudes, draw_samples(X)))
    assert 0.5 < np.mean(correlations) / correlate_magnitudes(X) < 1.2


def test_unimodal_null_does_not_preserve_multivariate_outlier():
    def compute_max_distance(X):
        return np.abs(X[:, 0] - X[:, 1]).max()

    X = make_factor_table(0, 300, 0.3, "normal")
    X[0] = [1.5, -1.5, 0, 0]
    assert max(map(compute_max_distance, draw_samples(X, 19))) < 0.75 * compute_max_distance(X)


def test_unimodal_null_preserves_ties_and_linear_identities():
    X = make_lognormal(0, (200, 4))
    X[:120, 0] = 0
    X[:, 1] = X[:, 1] > 1
    X[:, 3] = X[:, :3].sum(axis=1)
    for sample in draw_samples(X):
        assert np.sum(sample[:, 0] == sample[:, 0].min()) == 120
        np.testing.assert_allclose(np.sort(sample[:, 1]), np.sort(X[:, 1]), atol=1e-12)
        np.testing.assert_allclose(sample[:, :3].sum(axis=1), sample[:, 3], atol=1e-9)


def test_unimodal_null_preserves_correlations_of_ratings():
    X = make_ratings(0, 2000)
    for sample in draw_samples(X):
        assert len(np.unique(sample[:, 0])) == 5
        np.testing.assert_allclose(np.corrcoef(sample.T), np.corrcoef(X.T), atol=0.01)


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), ([1, 1e3, 1e-3], 1e4)])
def test_unimodal_null_is_equivariant_to_units(scale, offset):
    X = make_lognormal(0)
    samples = (draw_samples(X * scale + offset) - offset) / scale
    np.testing.assert_allclose(samples, draw_samples(X), atol=1e-6)


def test_unimodal_null_strata_preserve_their_means_and_covariances():
    strata = np.array([*"ab" * 40, "c"])
    X = make_lognormal(0, (81, 3)) + 10 * (strata == "a")[:, None]
    for sample in draw_samples(X, strata=strata):
        assert np.array_equal(sample[-1], X[-1])
        for is_member in (strata == "a", strata == "b"):
            np.testing.assert_allclose(sample[is_member].mean(axis=0), X[is_member].mean(axis=0))
            np.testing.assert_allclose(np.cov(sample[is_member].T), np.cov(X[is_member].T))


@pytest.mark.parametrize(("k", "is_significant"), [(2, True), (3, False)])
def test_unimodal_null_strata_count_skewed_clusters(k, is_significant):
    X = np.random.default_rng(0).exponential(size=(150, 3)) + 10 * np.tile(np.eye(3), (50, 1))
    null = UnimodalNull(strata=KMeans(k, n_init=10))
    assert run_test(X, KMeans(k + 1, n_init=3), null).significant_ == [is_significant]


@pytest.mark.long
def test_unimodal_null_result_is_independent_of_n_jobs():
    serial, parallel = (
        run_test(make_ratings(0), KMeans(2), UnimodalNull(), n_jobs=n_jobs) for n_jobs in (1, 2)
    )
    np.testing.assert_allclose(serial.null_distribution_, parallel.null_distribution_)


def test_unimodal_null_calibration_on_lognormal_columns():
    miner = AgglomerativeClustering(2)
    assert estimate_rejection_rate(make_lognormal, 10, miner, GaussianNull()) >= 0.8
    assert estimate_rejection_rate(make_lognormal, 10, miner, UnimodalNull()) <= 0.2


@pytest.mark.long
@pytest.mark.parametrize(
    ("make_table", "miner"),
    [
        (make_factor_table, KMeans(2)),
        (partial(make_factor_table, noise_std=0.1, distribution="normal"), KMeans(2)),
        (lambda seed: np.random.default_rng(seed).random((80, 2)) * [100, 1], KMeans(2)),
        (make_lognormal, AgglomerativeClustering(2)),
    ],
    ids=["skewed factor", "elongated", "dominant uniform column", "lognormal"],
)
def test_unimodal_null_calibration(make_table, miner):
    assert_type_one_error_rate(make_table, 200, miner, UnimodalNull())


@pytest.mark.long
def test_unimodal_null_calibration_on_scrambled_credit():
    columns = load_table("credit").select_dtypes("number").dropna().to_numpy(float)

    def make_table(seed):
        return stats.zscore(np.random.default_rng(seed).permuted(columns, axis=0)[:100])

    assert estimate_rejection_rate(make_table, 5, GaussianMixture(2), GaussianNull()) == 1
    assert estimate_rejection_rate(make_table, 5, GaussianMixture(2), UnimodalNull()) <= 0.2


@pytest.mark.parametrize("miner", MINERS, ids=lambda miner: type(miner).__name__)
@pytest.mark.parametrize(
    "X", [load_iris().data, stats.zscore(load_wine().data)], ids=["iris", "wine"]
)
def test_unimodal_null_power_on_real_clusters(X, miner):
    assert run_test(X, miner, UnimodalNull(), n_resamples=19).significant_ == [True]


@pytest.mark.parametrize("decimals", [0, 10])
@pytest.mark.parametrize("shift", [[10], [10, 0, 0], [6, 6, 6]])
def test_unimodal_null_power_on_separated_blobs(shift, decimals):
    X = np.random.default_rng(0).normal(scale=2, size=(200, len(shift)))
    X[:100] += shift
    assert run_test(X.round(decimals), KMeans(2), UnimodalNull()).adjusted_pvalues_ == [0.025]


@pytest.mark.parametrize(
    ("X", "strata", "message"),
    [
        ([[1, np.nan], [2, 3]], None, "NaN in column 1, row 0"),
        ([[1, 2], [np.inf, 3]], None, "infinity in column 0, row 1"),
        (pd.DataFrame({"age": [1, 2], "job": ["a", "b"]}), None, "Column 'job' holds text"),
        ([[1, 2]], None, "UnimodalNull needs 2 rows or more"),
        ([1, 2, 3], None, "table of rows and columns"),
        (np.eye(3), [0, 1], "one label for each of 3 rows; got 2"),
        (np.eye(3), [0, None, 1], "no label for row 1"),
        (np.broadcast_to(0.0, (2200, 2200)), None, r"got shape \(2200, 2200\)"),
    ],
)
def test_unimodal_null_invalid_input_raises(X, strata, message):
    with pytest.raises(ValueError, match=message):
        UnimodalNull(strata).fit(X)
