"""Tests of the orthonormalization that imposes a covariance."""

import numpy as np
import pytest

from skperm.nulls._orthonormal import combine_orthonormalized


@pytest.mark.parametrize("length", [4, 100])
@pytest.mark.parametrize("last_scale", [1, 1e-7])
def test_combine_orthonormalized_matches_gram_schmidt(length, last_scale):
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(length, 3)))[0]
    vectors = np.array([[2, 0, 0], [-1, 3, 0], [1, 1, last_scale]]) @ basis.T
    coefficients = rng.normal(size=(3, 5))
    combined = combine_orthonormalized(vectors, coefficients)
    np.testing.assert_allclose(combined, basis @ coefficients, atol=1e-7)
