"""Tests of the default parameters of the itemset, rule and pair miners under SwapNull."""

import numpy as np
import pandas as pd
import pytest
from support import get_data_path, run_test

from skperm import ItemsetMiner, PairMiner, RuleMiner, SwapNull
from skperm.datasets import make_baskets, read_baskets


def make_attributes(seed, level_count=4):
    rng = np.random.default_rng(seed)
    codes = pd.DataFrame(rng.integers(level_count, size=(2000, 4)), columns=list("abcd"))
    return codes.apply(lambda column: column.name.upper() + column.astype(str))


@pytest.mark.parametrize("level_count", [3, 4])
@pytest.mark.parametrize(
    "naming", [{"prefix_sep": "."}, {"prefix_sep": ""}, {"prefix": "", "prefix_sep": ""}], ids=str
)
def test_swap_null_detects_one_hot_groups_with_dropped_level(naming, level_count):
    X = pd.get_dummies(make_attributes(0, level_count), drop_first=True, **naming)
    with pytest.raises(ValueError, match=r"never 1 together.*one_hot=True"):
        SwapNull().fit(X)
    test = run_test(X, ItemsetMiner(), SwapNull(one_hot=True), n_resamples=99)
    assert test.null_.one_hot_ == np.reshape(X.columns, (4, -1)).tolist()
    assert len(test.patterns_) > 0
    assert not test.significant_.any()


@pytest.mark.parametrize("is_reordered", [False, True])
@pytest.mark.parametrize("missing_fraction", [0, 0.03])
def test_swap_null_detects_one_hot_groups_with_missing_values(is_reordered, missing_fraction):
    rng = np.random.default_rng(0)
    attributes = make_attributes(0).mask(rng.random((2000, 4)) < missing_fraction)
    attributes.iloc[7] = None
    X = pd.get_dummies(attributes, prefix="", prefix_sep="")
    X = X[rng.permutation(X.columns)] if is_reordered else X
    test = run_test(X, ItemsetMiner(), SwapNull(), n_resamples=99)
    expected = [[f"{name}{level}" for level in range(4)] for name in "ABCD"]
    assert sorted(map(sorted, test.null_.one_hot_)) == expected
    assert len(test.patterns_) > 0
    assert not test.significant_.any()


def test_swap_null_detects_two_level_group_with_missing_row():
    X = np.random.default_rng(0).random((2000, 10)) < 0.3
    X[:, 1] = ~X[:, 0]
    X[0, :2] = False
    assert SwapNull().fit(X).one_hot_ == [[0, 1]]


def make_answers(column_count):
    is_yes = np.random.default_rng(0).random((1000, column_count)) < 0.15
    is_yes[:150, :2] = True
    return pd.DataFrame(np.where(is_yes, "yes", "no")).add_prefix("q")


def test_itemset_miner_auto_support_finds_rare_pair():
    test = run_test(make_answers(500), ItemsetMiner(), SwapNull(), n_resamples=19)
    found = test.patterns_[np.argsort(-test.statistics_)[:2]]
    assert frozenset(["q0=yes", "q1=yes"]) in found
    assert test.adjusted_pvalues_[test.statistics_.argmax()] == 0.05


def test_itemset_miner_auto_support_raises_if_pairs_exceed_limit():
    with pytest.raises(ValueError, match="would hide the rarer ones"):
        ItemsetMiner().fit(make_answers(1200))


def make_dense_with_rare_pair():
    X = np.random.default_rng(0).random((8000, 80)) < 0.22
    X[:, :2] = False
    X[:25, :2] = True
    return X


@pytest.mark.parametrize("miner", [ItemsetMiner(max_len=3), RuleMiner(max_len=3)], ids=repr)
def test_itemset_miners_auto_support_finds_rare_pair_among_frequent_triples(miner):
    test = run_test(make_dense_with_rare_pair(), miner, SwapNull(), n_resamples=19)
    summary = test.summary()
    assert test.miner_.min_support_ <= 20 < 25 < test.miner_.min_long_support_
    assert summary.get("itemset", summary["pattern"])[0] == {0, 1}
    assert summary["significant"][0]


@pytest.mark.parametrize("algorithm", ["auto", "apriori"])
def test_itemset_miner_two_thresholds_equal_two_searches(algorithm):
    X = np.random.default_rng(0).random((3000, 30)) < np.linspace(0.02, 0.4, 30)
    miner = ItemsetMiner(max_len=3, algorithm=algorithm, max_itemsets=8000).fit(X)
    assert miner.min_support_ < miner.min_long_support_
    pairs = ItemsetMiner(miner.min_support_, max_len=2).fit(X)
    triples = ItemsetMiner(miner.min_long_support_, min_len=3, max_len=3).fit(X)
    assert miner.patterns_.tolist() == [*pairs.patterns_, *triples.patterns_]
    assert miner.supports_.tolist() == [*pairs.supports_, *triples.supports_]


@pytest.mark.parametrize("miner_type", [ItemsetMiner, RuleMiner])
def test_itemset_miners_two_thresholds_fast_path_equals_general_path(miner_type):
    X = np.random.default_rng(0).random((3000, 20)) < np.linspace(0.02, 0.5, 20)
    fast, general = (
        run_test(
            X, estimator_type(max_len=3, max_itemsets=4000), SwapNull(), alternative="two-sided"
        )
        for estimator_type in (miner_type, type("Subclass", (miner_type,), {}))
    )
    assert fast.miner_.min_support_ < fast.miner_.min_long_support_
    assert len(set(fast.patterns_)) == len(fast.patterns_)
    assert fast.patterns_.tolist() == general.patterns_.tolist()
    np.testing.assert_allclose(fast.statistics_, general.statistics_)
    np.testing.assert_allclose(fast.adjusted_pvalues_, general.adjusted_pvalues_)
    np.testing.assert_allclose(fast.null_distribution_, general.null_distribution_)


@pytest.mark.parametrize("source", ["simulated", "groceries"])
def test_rule_miner_summary_lists_best_rule_per_itemset_first(source):
    if source == "groceries":
        baskets = read_baskets(get_data_path("groceries.csv.gz"))
    else:
        baskets = make_baskets(
            600, 15, planted=[("a", "b"), ("c", "d", "e")], planted_support=0.1, random_state=0
        )
    summary = run_test(baskets, RuleMiner(), SwapNull()).summary()
    significant = summary[summary["significant"]]
    best = significant.head(significant["itemset"].nunique())
    assert len(significant) > len(best) >= 5
    assert best["itemset"].is_unique
    assert summary["redundant"].equals(summary["itemset"].duplicated())
    for rule in best.itertuples():
        same_itemset = summary[summary["itemset"] == rule.itemset]
        assert rule.statistic == same_itemset["statistic"].max()
        assert (
            rule.confidence
            == same_itemset["confidence"][same_itemset["statistic"] == rule.statistic].max()
        )


@pytest.mark.parametrize("miner", [ItemsetMiner(), RuleMiner(), PairMiner()], ids=repr)
def test_itemset_miners_summary_has_enrichment_before_lift(miner):
    summary = run_test(make_baskets(300, 10, random_state=0), miner, SwapNull()).summary()
    assert summary.columns.get_loc("enrichment") < summary.columns.get_loc("lift")
    np.testing.assert_allclose(
        summary["enrichment"], summary["support"] / summary["expected_support"]
    )


@pytest.mark.parametrize(("row_count", "id_count"), [(3000, 3000), (200, 200), (9000, 3000)])
def test_pair_miner_id_column_raises(row_count, id_count):
    X = make_baskets(row_count, 5, random_state=0)
    X["patient"] = [f"p{row % id_count}" for row in range(row_count)]
    with pytest.raises(ValueError, match=f"'patient' has {id_count:,} distinct values"):
        PairMiner().fit(X)
    assert len(PairMiner(min_frequency=4).fit(X).patterns_) == 10
