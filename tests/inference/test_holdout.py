"""Tests of HoldoutWrapper, which mines some rows and tests the patterns on the others."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import CONTAINERS, make_binary_table

from skperm import (
    GraphNull,
    HoldoutWrapper,
    ItemsetMiner,
    LabelNull,
    RuleMiner,
    ShuffleNull,
    SwapNull,
    adjust_pvalues,
)
from skperm.datasets import make_baskets
from skperm.statistics import evaluate

PLANTED = [("a", "b"), ("c", "d")]
BASKETS = make_baskets(600, 12, planted=PLANTED, planted_support=0.2, random_state=0)


def make_holdout(miner=None, null=None, statistic="auto", **options):
    options = {"n_resamples": 199, "random_state": 0, **options}
    return HoldoutWrapper(miner, null or SwapNull(), statistic, **options)


@pytest.mark.parametrize("alternative", ["greater", "less", "two-sided"])
def test_holdout_pvalues_equal_fisher_exact_test(alternative):
    X = make_binary_table(1, (80, 4), 0.5)
    options = {"alternative": alternative, "n_resamples": 1999}
    test = make_holdout(ItemsetMiner(1, max_len=2), ShuffleNull(), "support", **options).fit(X)
    assert len(test.patterns_) == 6
    for pattern, support, pvalue in zip(
        test.patterns_, test.statistics_, test.pvalues_, strict=True
    ):
        pair = X[test.test_rows_][:, list(pattern)]
        distribution = stats.hypergeom(40, *pair.sum(axis=0))
        tails = {"greater": distribution.sf(support - 1), "less": distribution.cdf(support)}
        assert support == pair.all(axis=1).sum()
        assert pvalue == pytest.approx(
            tails.get(alternative, min(1, 2 * min(tails.values()))), abs=0.06
        )


@pytest.mark.parametrize("correction", ["holm", "by"])
def test_holdout_finds_planted_patterns(correction):
    test = make_holdout(ItemsetMiner(0.03, max_len=2), correction=correction, n_resamples=999).fit(
        BASKETS
    )
    assert set(test.patterns_[test.significant_]) == set(map(frozenset, PLANTED))
    assert set(test.summary()["pattern"][:2]) == set(map(frozenset, PLANTED))
    assert np.array_equal(test.adjusted_pvalues_, adjust_pvalues(test.pvalues_, correction))


def test_holdout_calibration_after_pattern_selection():
    tests = [
        make_holdout(ItemsetMiner(2, max_len=3), n_resamples=39, random_state=10**6 + seed).fit(
            make_baskets(200, 20, random_state=seed)
        )
        for seed in range(200)
    ]
    assert np.mean([test.significant_.any() for test in tests]) <= 0.1
    assert np.mean([test.pvalues_.min() <= 0.5 for test in tests]) >= 0.15


@pytest.mark.parametrize("miner", [ItemsetMiner(1, max_len=2), RuleMiner(1, max_len=2)])
@pytest.mark.parametrize("statistic", ["interaction", "surprise", "lift"])
def test_holdout_fast_path_equals_mining_again(miner, statistic):
    X = make_binary_table(0, (160, 5), 0.5)
    null = SwapNull(size_classes=False)  # As `evaluate` assumes.
    direct, remined = (
        make_holdout(m, null, statistic).fit(X) for m in (miner, lambda X: fit_clone(miner, X))
    )
    evaluated = make_holdout(miner, null, lambda mined, X: evaluate(statistic, mined, X)).fit(X)
    for other in (remined, evaluated):
        assert direct.patterns_.tolist() == other.patterns_.tolist()
        np.testing.assert_allclose(direct.statistics_, other.statistics_)
        assert np.array_equal(direct.pvalues_, other.pvalues_)


def fit_clone(miner, X):
    return type(miner)(**miner.get_params()).fit(X)


def test_holdout_runs_whole_pipeline_on_test_rows():
    miner = make_pipeline(FunctionTransformer(np.fliplr), ItemsetMiner(0.03, max_len=2))
    test = make_holdout(miner, max_patterns=2, n_resamples=39).fit(BASKETS.to_numpy())
    assert set(test.patterns_[test.significant_]) == {frozenset({10, 11}), frozenset({8, 9})}


def test_holdout_pvalue_is_one_for_pattern_missing_from_test_rows():
    results = iter([{"a": 1, "b": 1}, {"a": 5, "c": 9}, {"a": 5}, *[{"b": 0}] * 38])
    test = make_holdout(statistic=lambda mined, X: next(results), n_resamples=39).fit(BASKETS)
    np.testing.assert_array_equal(test.statistics_, [5, np.nan])
    np.testing.assert_allclose(test.pvalues_, [2 / 40, 1])


def test_holdout_max_patterns_depends_on_n_resamples():
    miner = ItemsetMiner(2)
    holm, by = (make_holdout(miner, correction=c).fit(BASKETS) for c in ("holm", "by"))
    assert (len(holm.patterns_), len(by.patterns_)) == (10, 4)
    assert holm.significant_.any()
    with pytest.warns(UserWarning, match=f"Use {20 * holm.n_mined_ - 1} resamples"):
        make_holdout(miner, max_patterns=None).fit(BASKETS)
    assert make_holdout(ItemsetMiner(999)).fit(BASKETS).summary().empty


def test_holdout_splits_per_row_metadata():
    calls = []

    def record_call(X, y, weights, option):
        calls.append((X.index.tolist(), y.tolist(), weights, option))

    strata = pd.Series(np.arange(600) // 200)[::-1]
    test = make_holdout(
        record_call, SwapNull(strata), lambda mined, X: 0, test_size=0.25, n_resamples=19
    )
    test.fit(BASKETS, np.arange(600), weights=list(range(600)), option=[1, 2])
    assert all(rows == y == weights and option == [1, 2] for rows, y, weights, option in calls)
    assert sorted(calls[0][0] + calls[1][0]) == list(range(600))
    assert calls[-1][0] == test.test_rows_.tolist()
    assert len(test.test_rows_) == 150
    assert np.array_equal(test.null_.strata_, test.test_rows_ // 200)


@pytest.mark.parametrize("container", ["bool", "coo_array", "csr_matrix", "sparse frame"])
def test_holdout_is_independent_of_container(container):
    X = BASKETS.to_numpy()
    expected, actual = (
        make_holdout(ItemsetMiner(5)).fit(t) for t in (X.tolist(), CONTAINERS[container](X))
    )
    np.testing.assert_allclose(actual.statistics_, expected.statistics_)
    assert np.array_equal(expected.pvalues_, actual.pvalues_)


class SquareNull(ShuffleNull):
    def pack(self, X):
        if len(X) != len(X[0]):
            raise ValueError("not square")
        return super().pack(X)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ({0: [1], 1: [0]}, {}, "needs rows to split, and a dict has none"),
        (np.eye(3), {}, "cannot be split: test_size=0.5 of 3 sample"),
        (np.eye(8), {"null": SquareNull()}, "SquareNull takes it whole, but not a part"),
        (BASKETS, {"miner": PCA(2)}, "HoldoutWrapper needs pattern identities"),
        (BASKETS, {"statistic": "row_correlation"}, "name rows"),
        (BASKETS, {"null": SwapNull([0, 1])}, "each of 600 rows"),
        (BASKETS, {"correction": "bh"}, "correction must be one of 'holm', 'by'"),
        (BASKETS, {"test_size": 1}, "test_size == 1"),
        (BASKETS, {"max_patterns": 0}, "max_patterns == 0"),
    ],
)
def test_holdout_rejects_invalid_arguments(X, options, message):
    with pytest.raises(ValueError, match=message):
        make_holdout(**options).fit(X)


def test_holdout_rejects_single_graph():
    ring = np.roll(np.eye(12), 1, axis=1) + np.roll(np.eye(12), -1, axis=1)
    with pytest.raises(ValueError, match="GraphNull takes it whole"):
        HoldoutWrapper(None, GraphNull(), "triangles").fit(ring)


@pytest.mark.parametrize("seed", range(5))
def test_holdout_auto_max_patterns_follows_heldout_arrangements(seed):
    y = np.arange(40) < 6
    X = np.random.default_rng(0).normal(size=(40, 30)) + 9 * y[:, None]
    test = HoldoutWrapper(None, LabelNull(), random_state=seed).fit(X, y)
    arrangement_count = math.comb(20, int(y[test.test_rows_].sum()))
    assert len(test.patterns_) == min(30, arrangement_count // 20)
    assert test.significant_.all()
