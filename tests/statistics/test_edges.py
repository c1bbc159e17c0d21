"""Edges of a precision matrix."""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import EmpiricalCovariance, GraphicalLasso, LedoitWolf
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import assert_type_one_error_rate, run_test

from skperm import (
    AutocorrelationNull,
    GaussianNull,
    LabelNull,
    ShuffleNull,
    UnimodalNull,
)
from skperm.statistics import evaluate


def make_chain(row_count=300, column_count=5, correlation=0.7, seed=0):
    X = np.random.default_rng(seed).normal(size=(row_count, column_count))
    for column in range(1, column_count):
        X[:, column] *= np.sqrt(1 - correlation**2)
        X[:, column] += correlation * X[:, column - 1]
    return X


def get_significant(test):
    return set(test.patterns_[test.significant_])


CHAIN = pd.DataFrame(make_chain(), columns=list("abcde"))


def test_partial_correlation_equals_that_of_least_squares_residuals():
    X = CHAIN.to_numpy()
    table = run_test(X, EmpiricalCovariance(), alternative="greater").summary()
    table = table.set_index("pattern")
    for pair in combinations(range(5), 2):
        others = np.column_stack([np.ones(len(X)), np.delete(X, pair, axis=1)])
        a, b = (X[:, pair] - others @ np.linalg.lstsq(others, X[:, pair])[0]).T
        variance = max(np.var(a * b), np.var(a) * np.var(b))
        row = table.loc[[pair]].iloc[0]
        assert row["partial_correlation"] == pytest.approx(np.corrcoef(a, b)[0, 1])
        assert row["statistic"] == pytest.approx(np.mean(a * b) * np.sqrt(len(X) / variance))


@pytest.mark.parametrize(
    "miner",
    [
        GraphicalLasso(),
        GraphicalLasso(0.4),
        EmpiricalCovariance(store_precision=False),
        make_pipeline(StandardScaler(), LedoitWolf()),
    ],
)
def test_edges_are_those_of_the_chain_for_any_penalty(miner):
    assert get_significant(run_test(CHAIN, miner)) == set(pairwise("abcde"))


def test_edges_are_the_nonzero_entries_of_the_precision():
    test = run_test(CHAIN.to_numpy(), GraphicalLasso(0.4))
    expected = np.argwhere(np.triu(test.miner_.precision_, 1))
    assert len(expected) < 10
    assert test.patterns_.tolist() == list(map(tuple, expected))
    assert run_test(CHAIN, GraphicalLasso(10)).summary().empty


def test_edge_selected_from_noise_is_compared_with_all_pairs():
    X = np.random.default_rng(0).normal(size=(100, 8))
    sparse_test = run_test(X, GraphicalLasso(0.15))
    dense_test = run_test(X, EmpiricalCovariance())
    assert 0 < len(sparse_test.patterns_) < len(dense_test.patterns_)
    np.testing.assert_array_equal(sparse_test.null_distribution_, dense_test.null_distribution_)


def test_edges_of_a_wide_table_are_in_the_chain():
    edges = get_significant(run_test(make_chain(120, 70, 0.8), LedoitWolf(), n_resamples=19))
    assert edges <= set(pairwise(range(70)))
    assert len(edges) > 45


def test_edges_ignore_differences_between_strata():
    batches = np.arange(300) % 2
    X = CHAIN + 10 * np.outer(batches, [1, 0, 0, 0, 1])
    assert ("a", "e") in get_significant(run_test(X, LedoitWolf()))
    test = run_test(X, LedoitWolf(), ShuffleNull(strata=batches))
    assert get_significant(test) == set(pairwise("abcde"))


def test_edges_do_not_depend_on_units_or_constant_columns():
    X = (CHAIN * [1e-4, 1, 1e4, 1, 1] + 1e3).assign(f=0.1)
    scores = evaluate("auto", EmpiricalCovariance().fit(CHAIN.assign(f=range(300))), X)
    expected = evaluate("auto", EmpiricalCovariance().fit(CHAIN), CHAIN)
    assert scores.to_dict() == pytest.approx(
        expected.to_dict() | {(name, "f"): 0 for name in "abcde"}, abs=1e-6
    )


def test_edges_of_a_plain_object_are_recognized():
    class Network:
        def fit(self, X):
            self.precision_ = np.linalg.inv(np.cov(X.T))

    assert get_significant(run_test(CHAIN, Network())) == set(pairwise("abcde"))


def test_edges_accept_a_null_for_series():
    test = run_test(CHAIN, GraphicalLasso(), AutocorrelationNull())
    assert get_significant(test) == set(pairwise("abcde"))


@pytest.mark.parametrize(
    ("null", "reason"),
    [
        (GaussianNull(), "keeps the covariance"),
        (UnimodalNull(), "keeps the covariance"),
        (LabelNull(), "leaves X as it is"),
        (AutocorrelationNull(randomize="y"), "leaves X as it is"),
        (ShuffleNull("rows"), "each column on its own"),
        (ShuffleNull(n_components=1), "each column on its own"),
    ],
)
def test_edges_refuse_a_null_with_dependent_columns(null, reason):
    with pytest.raises(ValueError, match=f"cannot test the edges.*{reason}.*Use ShuffleNull"):
        run_test(CHAIN, GraphicalLasso(), null, y=np.arange(300) % 2)


@pytest.mark.parametrize(
    ("X", "miner", "message"),
    [
        (CHAIN.assign(f=CHAIN.a + CHAIN.c), LedoitWolf(), r"\['a', 'c', 'f'\] are linear"),
        (CHAIN.cov().to_numpy(), GraphicalLasso(covariance="precomputed"), "needs the rows"),
        (CHAIN, lambda X: LedoitWolf().fit(X[["a", "b"]]), r"shape \(2, 2\), but X has 5"),
    ],
)
def test_edges_refuse_input_without_partial_correlations(X, miner, message):
    with pytest.raises(ValueError, match=message):
        run_test(X, miner)


@pytest.mark.long
def test_edges_calibration_on_skewed_columns():
    def make_noise(seed):
        return np.random.default_rng(seed).lognormal(size=(60, 5))

    assert_type_one_error_rate(make_noise, 200, LedoitWolf(), None)
