"""Tests of GaussianNull."""

import numpy as np
import pytest
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from support import estimate_rejection_rate, run_test

from skperm import GaussianNull, ShuffleNull


@pytest.mark.parametrize("shape", [(50, 4), (6, 40), (5, 4), (2, 3), (9, 1)])
def test_gaussian_null_preserves_mean_and_covariance(shape):
    X = np.random.default_rng(0).exponential(size=shape) * np.geomspace(1, 100, shape[1])
    X[:, 2:3] = 5
    samples = GaussianNull(random_state=0).fit(X).sample(10)
    for sample in samples:
        np.testing.assert_allclose(sample.mean(axis=0), X.mean(axis=0))
        np.testing.assert_allclose(np.cov(sample.T), np.cov(X.T), atol=1e-8)
    assert not all(np.allclose(sample, X) for sample in samples)


@pytest.mark.parametrize("n_rows", [8, 30])
@pytest.mark.parametrize("row", [0, 1, 7])
def test_gaussian_null_cell_matches_spherical_distribution(row, n_rows):
    X = np.random.default_rng(0).exponential(size=(n_rows, 3))
    cells = np.array([s[row, 1] for s in GaussianNull(random_state=0).fit(X).iter_samples(3000)])
    unit = (cells - X[:, 1].mean()) / (X[:, 1].std() * np.sqrt(n_rows - 1))
    assert (
        stats.kstest((unit + 1) / 2, stats.beta(n_rows / 2 - 1, n_rows / 2 - 1).cdf).pvalue > 1e-3
    )


def make_elongated_gaussian(seed):
    return np.random.default_rng(seed).normal(size=(60, 3)) @ [[5, 4, 3], [0, 1, 0], [0, 0, 0.5]]


def test_gaussian_null_calibration_on_elongated_cluster():
    assert (
        0.02
        <= estimate_rejection_rate(make_elongated_gaussian, 400, KMeans(2), GaussianNull())
        <= 0.072
    )
    assert estimate_rejection_rate(make_elongated_gaussian, 10, KMeans(2), ShuffleNull()) == 1


def test_gaussian_null_power_on_separated_blobs():
    X, _ = make_blobs(150, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)
    assert run_test(X, KMeans(3), GaussianNull(), n_resamples=99).adjusted_pvalues_ == [0.01]


def test_gaussian_null_missing_value_raises():
    with pytest.raises(ValueError, match="NaN in column 1, row 0"):
        GaussianNull().fit([[1, np.nan], [2, 3]])
