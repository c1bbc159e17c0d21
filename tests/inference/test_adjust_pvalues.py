"""Tests of adjust_pvalues against the textbook formulas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skperm import adjust_pvalues


def compute_reference_pvalues(p, method):
    m = len(p)
    sorted_pvalues = sorted(p)
    factor = sum(1 / j for j in range(1, m + 1)) if method == "by" else 1

    def adjust_pvalue(value):
        if method == "bonferroni":
            return m * value
        if method == "holm":
            return max((m - i) * q for i, q in enumerate(sorted_pvalues) if q <= value)
        return min(factor * m * q / (i + 1) for i, q in enumerate(sorted_pvalues) if q >= value)

    return [min(1, adjust_pvalue(value)) for value in p]


@pytest.mark.parametrize("method", ["bonferroni", "holm", "bh", "by"])
@given(
    p=st.lists(st.sampled_from([0, 0.001, 0.004, 0.01, 0.03, 0.2, 1]), max_size=8),
    n_missing=st.integers(0, 20),
)
def test_adjust_pvalues_equals_formula(method, p, n_missing):
    adjusted = adjust_pvalues(p, method, len(p) + n_missing if n_missing else None)
    np.testing.assert_allclose(
        adjusted, compute_reference_pvalues(p + [1] * n_missing, method)[: len(p)]
    )


def test_adjust_pvalues_handles_huge_n_hypotheses():
    expected = 1e-40 * 2**100 * (100 * np.log(2) + np.euler_gamma)
    assert adjust_pvalues([1e-40], "by", 2**100) == pytest.approx([expected], rel=1e-9, abs=0)


def test_adjust_pvalues_splits_alpha_equally_among_layers():
    adjusted = adjust_pvalues([1e-3, 1e-4, 0.5], "layered", {2: 10, 3: 100, 4: 5}, layers=[2, 3, 3])
    np.testing.assert_allclose(adjusted, [0.03, 0.03, 1])


def test_adjust_pvalues_preserves_series_index_and_input():
    p = pd.Series([0.04, 0.01], ["a", "b"])
    assert adjust_pvalues(p, "holm").to_dict() == {"a": 0.04, "b": 0.02}
    assert p.tolist() == [0.04, 0.01]


@pytest.mark.parametrize(
    ("arguments", "layers", "message"),
    [
        (([0.1], "sidak"), None, "method must be one of"),
        (([0.1, np.nan], "holm"), None, "holds nan at position 1"),
        (([1.5], "bh"), None, "between 0 and 1"),
        (([[0.1]], "holm"), None, "one dimension"),
        ((["low"], "holm"), None, "must hold numbers"),
        (([0.1, 0.2], "holm", 1), None, "n_hypotheses == 1, must be >= 2"),
        (([0.1], "holm"), [2], "only for method='layered'"),
        (([0.1], "layered", 10), [2], "as a mapping"),
        (([0.1], "layered", {2: 10}), [2, 2], "each of 1 p-values"),
        (([0.1], "layered", {2: 10}), [3], "no size for the layer 3"),
        (([0.1, 0.1], "layered", {2: 1}), [2, 2], r"n_hypotheses\[2\] == 1"),
    ],
)
def test_adjust_pvalues_rejects_invalid_arguments(arguments, layers, message):
    with pytest.raises(ValueError, match=message):
        adjust_pvalues(*arguments, layers=layers)
