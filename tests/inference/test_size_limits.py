"""Tests that SignificanceWrapper rejects oversized problems before it does the expensive work."""

import numpy as np
import pytest
from support import run_test

from skperm import BaseNull


class CountingNull(BaseNull):
    """Null that counts its draws, and fails if it is fitted to 10,000 rows or more."""

    n_draws = 0

    def prepare(self):
        assert self.data_.container.shape[0] < 10_000

    def _draw(self, X, rng):
        CountingNull.n_draws += 1
        return X


def test_threshold_correction_rejects_too_many_scores_at_first_resample():
    X = np.random.default_rng(0).normal(size=(5, 500))
    with pytest.raises(ValueError, match=r"about 124,625,250 scores.*correction='max'"):
        run_test(X, None, CountingNull(), "correlation", correction="threshold", n_resamples=999)
    assert CountingNull.n_draws == 1


def test_row_correlation_rejects_too_many_pairs_before_null_fit():
    with pytest.raises(ValueError, match="199,990,000 pairs"):
        run_test(np.zeros((20_000, 2)), None, CountingNull(), "row_correlation")
