"""Helpers shared by the tests of SignificanceWrapper and its corrections and statistics."""

import numpy as np
from support import run_test

from skperm import LabelNull

ALTERNATIVES = ["greater", "less", "two-sided"]


def run_label_test(X, y, miner=None, statistic="auto", null=None, **options):
    """Return a SignificanceWrapper fitted to `X` and `y`. `null` defaults to LabelNull()."""
    return run_test(X, miner, null or LabelNull(), statistic, y=y, **options)


def make_stub_statistic(*results):
    """Return a statistic that returns `results` in order: the data's, then each resample's."""
    remaining = iter(results)
    return lambda mined, X: next(remaining)


def assert_results_equal(first, second, atol=1e-12):
    """Assert that two fitted wrappers have equal patterns, scores, p-values and null scores."""
    assert first.patterns_.tolist() == second.patterns_.tolist()
    np.testing.assert_allclose(first.statistics_, second.statistics_, atol=atol)
    np.testing.assert_array_equal(first.adjusted_pvalues_, second.adjusted_pvalues_)
    np.testing.assert_allclose(first.null_distribution_, second.null_distribution_, atol=atol)
