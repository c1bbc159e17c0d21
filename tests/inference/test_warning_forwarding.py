"""Tests of how SignificanceWrapper forwards the warnings of a miner."""

import warnings

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from support import ignore_constant_score_warning, run_test

REAL = np.random.default_rng(0).normal(size=(60, 4))


@ignore_constant_score_warning
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_wrapper_respects_module_warning_filters(n_jobs):
    X = np.repeat(np.eye(2), 5, axis=0)[:, [0, 0]]
    with pytest.warns(ConvergenceWarning, match="distinct clusters") as caught:
        run_test(X, KMeans(5), n_jobs=n_jobs)
    assert [warning.category for warning in caught].count(ConvergenceWarning) == 1
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn")
        run_test(X, KMeans(5), n_jobs=n_jobs)


def test_wrapper_emits_warnings_that_precede_error():
    def warn_and_raise(X):
        warnings.warn("miner warning", stacklevel=1)
        raise KeyError("miner error")

    with (
        pytest.warns(UserWarning, match="miner warning"),
        pytest.raises(KeyError, match="miner error"),
    ):
        run_test(REAL, warn_and_raise)
