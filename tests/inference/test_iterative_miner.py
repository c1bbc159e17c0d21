"""Tests of IterativeMiner."""

import itertools

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.feature_selection import VarianceThreshold
from sklearn.pipeline import make_pipeline

from skperm import ItemsetMiner, IterativeMiner, RuleMiner, ShuffleNull, SwapNull
from skperm.datasets import make_baskets

PLANTED = [frozenset("abc"), frozenset("defg"), frozenset("hijk")]


def make_planted_baskets(seed=0):
    return make_baskets(800, 25, planted=PLANTED, planted_support=0.1, random_state=seed)


def fit_iterative_miner(X, miner=None, null=None, statistic="auto", **options):
    options = {"n_resamples": 39, "random_state": 0, **options}
    return IterativeMiner(miner or ItemsetMiner(8), null or SwapNull(), statistic, **options).fit(X)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 5))]
)
def test_iterative_miner_selects_each_planted_itemset_once(seed):
    search = fit_iterative_miner(make_planted_baskets(seed))
    assert search.history_["n_significant"][0] >= 20
    assert set(search.selected_[:3]) == set(PLANTED)
    assert len(search.selected_) <= 4
    assert search.history_["n_significant"].iloc[-1] == 0


def test_iterative_miner_history_and_summary_record_explained_in():
    search = fit_iterative_miner(make_planted_baskets(), max_iter=2)
    history = search.history_
    summary = search.summary().set_index("pattern")
    assert search.n_iter_ == len(history) == 3
    assert history["selected"].dropna().tolist() == search.selected_
    assert search.tests_[2].null_.itemsets_ == sorted(search.selected_, key=sorted)
    is_still_significant = np.logical_and.accumulate([test.significant_ for test in search.tests_])
    assert history["n_significant"].tolist() == is_still_significant.sum(axis=1).tolist()
    assert np.array_equal(
        search.explained_in_,
        np.where(is_still_significant[-1], -1, is_still_significant.sum(axis=0)),
    )
    assert history["n_explained"].tolist() == np.bincount(summary["explained_in"].dropna()).tolist()
    for iteration, itemset in enumerate(search.selected_, 1):
        subsets = summary.loc[list(map(frozenset, itertools.combinations(itemset, 3)))]
        assert set(subsets["explained_in"]) == {iteration}
        assert set(subsets["explained_by"]) == {itemset}
    (unselected,) = set(PLANTED) - set(search.selected_)
    assert summary.loc[[unselected], "explained_in"].isna().all()
    assert set(summary.index[summary["selected"]]) == set(search.selected_)


def test_iterative_miner_breaks_ties_by_statistic():
    search = fit_iterative_miner(make_planted_baskets(), statistic="surprise", max_iter=1)
    first = search.tests_[0]
    assert np.sum(first.adjusted_pvalues_ == 1 / 40) > 10
    assert search.selected_ == [first.patterns_[first.statistics_.argmax()]]


def test_iterative_miner_skips_itemsets_of_initial_null():
    null = SwapNull(itemsets=[list("gfed"), set("hijk")])
    assert fit_iterative_miner(make_planted_baskets(), null=null).selected_ == [frozenset("abc")]
    assert null.itemsets == [list("gfed"), set("hijk")]


def test_iterative_miner_choose_selects_and_stops():
    choices = iter([("b", "a"), None])
    sizes = []
    search = fit_iterative_miner(
        make_planted_baskets(), choose=lambda table: sizes.append(len(table)) or next(choices)
    )
    assert search.selected_ == [frozenset("ab")]
    assert sizes == search.history_["n_significant"].tolist()


def test_iterative_miner_selected_pattern_does_not_mask_others():
    X = make_baskets(800, 12, planted=[("a", "b")], planted_support=0.3, random_state=0)
    X.iloc[:80, [-1, -2]] = True
    search = fit_iterative_miner(X, ItemsetMiner(max_len=2), statistic="leverage")
    assert search.selected_[:2] == [{"a", "b"}, set(X.columns[-2:])]


def test_iterative_miner_selects_rules():
    search = fit_iterative_miner(make_planted_baskets(), RuleMiner(20), max_iter=3)
    unions = [rule.antecedent | rule.consequent for rule in search.selected_]
    assert all(sum(union <= itemset for union in unions) == 1 for itemset in PLANTED)


def test_iterative_miner_selects_nothing_from_noise():
    search = fit_iterative_miner(make_baskets(300, 10, random_state=0))
    assert (search.selected_, search.n_iter_) == ([], 1)
    assert set(search.summary()["explained_in"]) == {0}


@pytest.mark.parametrize(
    ("options", "error_type", "message"),
    [
        ({"null": ShuffleNull()}, TypeError, "ShuffleNull cannot keep patterns"),
        ({"null": SwapNull(itemsets=[(0, 99)])}, ValueError, "holds 99, which is not a column"),
        ({"null": SwapNull(itemsets=5)}, TypeError, "list of itemsets"),
        ({"miner": KMeans(2)}, ValueError, "patterns that are sets of columns"),
        (
            {"miner": make_pipeline(VarianceThreshold(0.1), ItemsetMiner())},
            ValueError,
            "change the columns",
        ),
        (
            {"choose": lambda table: (20, 21)},
            ValueError,
            "choose must return a pattern from its table",
        ),
        ({"choose": "best"}, TypeError, "choose must be a function"),
        ({"max_iter": 0}, ValueError, "max_iter == 0"),
        ({"max_iter": "all"}, ValueError, "max_iter must be 'auto' or an integer"),
    ],
)
def test_iterative_miner_rejects_invalid_arguments(options, error_type, message):
    with pytest.raises(error_type, match=message):
        fit_iterative_miner(make_planted_baskets().to_numpy(), **options)
