"""The model that UnimodalNull fits in a test of outliers."""

import numpy as np
import pytest

from skperm.nulls._unimodal.inliers import (
    InlierModel,
    _compute_deleted_distances,
    _compute_ridge,
    _find_beyond_gap,
    find_gross_outliers,
)


@pytest.mark.parametrize("shape", [(30, 3), (12, 20)])
def test_deleted_distances_equal_those_of_refits(shape):
    rows = np.random.default_rng(0).normal(size=shape)
    fitted_indices = np.arange(2, len(rows))
    ridge = len(fitted_indices) * _compute_ridge(len(fitted_indices), shape[1])
    expected = []
    for index, row in enumerate(rows):
        others = rows[fitted_indices[fitted_indices != index]]
        scatter = len(others) * np.cov(others.T, bias=True) + ridge * np.eye(shape[1])
        deviation = row - others.mean(axis=0)
        expected.append(np.sqrt(deviation @ np.linalg.solve(scatter, deviation)))
    np.testing.assert_allclose(_compute_deleted_distances(rows, fitted_indices), expected)


@pytest.mark.parametrize("exponent", [0.5, 4])
def test_gap_test_has_its_level_in_pareto_tails(exponent):
    samples = 1 + np.random.default_rng(0).pareto(exponent, (2000, 200))
    assert 0.01 < np.mean([len(_find_beyond_gap(sample)) > 0 for sample in samples]) < 0.03


def test_gross_outliers_include_a_group_that_masks_itself():
    X = np.random.default_rng(0).normal(size=(200, 5))
    X[:15] += 8
    assert sorted(find_gross_outliers(X)) == list(range(15))


def test_gross_outliers_include_rows_beside_heavy_tailed_columns():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(200, 10)), rng.lognormal(0, 2, (200, 2))]
    X[:3, :10] = rng.choice([-5, 5], (3, 10))
    assert sorted(find_gross_outliers(X)) == [0, 1, 2]


def test_gross_outliers_exclude_rare_categories_and_a_skewed_column():
    rngs = map(np.random.default_rng, range(50))
    tables = [
        np.c_[rng.normal(size=(200, 20)), rng.lognormal(size=200), rng.random(200) < 0.02]
        for rng in rngs
    ]
    assert sum(len(find_gross_outliers(X)) > 0 for X in tables) <= 2


def test_inlier_model_samples_lack_the_gross_outlier():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(100, 3)), np.full(100, 0.1)]
    X[0, 0] = 1e6
    sample = InlierModel(X).sample_rows(rng)
    assert np.abs(sample).max() < 6
    assert np.all(sample[:, 3] == 0.1)


@pytest.mark.parametrize("X", [np.ones((30, 2)), np.eye(1, 3), np.eye(2), np.eye(25, 60)])
def test_inlier_model_samples_degenerate_tables(X):
    sample = InlierModel(X).sample_rows(np.random.default_rng(0))
    assert sample.shape == X.shape
    assert np.isfinite(sample).all()
