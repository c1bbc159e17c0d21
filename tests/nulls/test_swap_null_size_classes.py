"""Tests of SwapNull(size_classes=...): invariants, defaults, calibration and power."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import (
    enumerate_expected_supports,
    estimate_rejection_rate,
    get_data_path,
    make_dataframe,
    run_test,
)

from skperm import (
    HoldoutWrapper,
    ItemsetMiner,
    IterativeMiner,
    PairMiner,
    RuleMiner,
    ShuffleNull,
    SwapNull,
)
from skperm.datasets import make_baskets, read_baskets
from skperm.nulls._binary.size_classes import compute_size_classes

with warnings.catch_warnings():
    from mlxtend.frequent_patterns import association_rules, fpgrowth


def make_unequal_slopes(seed, row_count=300, item_count=40):
    """Return baskets whose items are independent given a latent size."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 0.8, (row_count, 1)) * rng.uniform(0, 2, item_count) - 1.7
    return rng.logistic(size=logits.shape) < logits


X = make_dataframe(make_unequal_slopes(0, 200, 12))


def count_by_group(table, groups):
    return pd.DataFrame(np.asarray(table, int)).groupby(groups).sum().to_numpy()


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 2)), min_size=1, max_size=300))
def test_swap_null_size_classes_are_intervals_of_ten_rows_within_strata(rows):
    sizes, strata = np.array(rows).T
    strata = np.unique(strata, return_inverse=True)[1]
    classes = compute_size_classes(sizes, strata)
    assert set(classes) == set(range(classes.max() + 1))
    for class_index in set(classes):
        is_member = classes == class_index
        (stratum,) = set(strata[is_member])
        is_between = (sizes >= sizes[is_member].min()) & (sizes <= sizes[is_member].max())
        assert np.array_equal(is_member, is_between & (strata == stratum))
        assert is_member.sum() >= min(10, np.sum(strata == stratum))


def test_swap_null_size_classes_separate_common_sizes():
    sizes = np.repeat([0, 1, 2, 3, 4, 100, 101], 10)
    classes = compute_size_classes(sizes, np.zeros(70, int))
    assert classes[::10].tolist() == [5, 4, 3, 2, 1, 0, 0]


@pytest.mark.parametrize(
    "options", [{}, {"strata": np.arange(200) % 2}, {"itemsets": [("c0", "c1")]}], ids=list
)
def test_swap_null_size_classes_preserve_column_sums(options):
    null = SwapNull(size_classes=True, random_state=0, **options).fit(X)
    classes = null.size_classes_
    assert classes.max() > 3
    assert pd.Series(null.strata_).groupby(classes).nunique().max() == 1
    for sample in null.sample(3):
        assert sample.sum(axis=1).equals(X.sum(axis=1))
        assert np.array_equal(count_by_group(sample, classes), count_by_group(X, classes))
        assert (sample & ~X).sum(axis=None) > 0.4 * X.sum(axis=None)


def test_swap_null_size_classes_ignore_one_hot_groups_but_preserve_counts():
    stores = pd.get_dummies(pd.Series(np.arange(200) % 3, X.index), prefix="store")
    table = X.join(stores)
    null = SwapNull(size_classes=True, random_state=0).fit(table)
    classes = null.size_classes_
    assert np.array_equal(classes, SwapNull(size_classes=True).fit(X).size_classes_)
    (sample,) = null.sample()
    assert np.array_equal(count_by_group(sample, classes), count_by_group(table, classes))
    assert (sample[stores.columns].sum(axis=1) == 1).all()


def mine_rules(table):
    return association_rules(fpgrowth(table, 0.03, use_colnames=True), min_threshold=0)


@pytest.mark.parametrize(
    ("miner", "statistic", "has_classes"),
    [
        (ItemsetMiner(), "auto", True),
        (ItemsetMiner(), "lift", True),
        (RuleMiner(), "auto", True),
        (PairMiner(), "auto", True),
        (partial(fpgrowth, min_support=0.03), "auto", True),
        (mine_rules, "auto", True),
        (make_pipeline(FunctionTransformer(), ItemsetMiner(5)), "auto", True),
        (None, "nodf", False),
        (None, "c_score", False),
        (ItemsetMiner(5), lambda miner, X: miner.supports_, False),
    ],
)
def test_swap_null_size_classes_auto_depends_on_statistic(miner, statistic, has_classes):
    for size_classes, expected in (("auto", has_classes), (False, False), (True, True)):
        test = run_test(X, miner, SwapNull(size_classes=size_classes), statistic, n_resamples=19)
        assert (test.null_.size_classes_ is not None) == expected


def test_swap_null_size_classes_auto_in_other_estimators():
    assert SwapNull().fit(X).size_classes_ is None
    holdout = HoldoutWrapper(ItemsetMiner(), SwapNull(), n_resamples=19).fit(X)
    assert holdout.null_.size_classes_.max() > 0
    baskets = make_baskets(400, 15, planted=[("a", "b")], planted_support=0.2, random_state=0)
    search = IterativeMiner(ItemsetMiner(), SwapNull(), max_iter=1, n_resamples=19).fit(baskets)
    assert [test.null_.size_classes_ is not None for test in search.tests_] == [True, True]


def test_swap_null_size_classes_auto_keeps_power_for_single_flag():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"color": rng.choice(list("rgb"), 300), "flag": rng.random(300) < 0.3})
    table.loc[:60] = "r", True
    test = run_test(table, ItemsetMiner(), SwapNull())
    assert test.patterns_[test.significant_].tolist() == [{"color=r", "flag"}]


@pytest.mark.parametrize("value", ["yes", 3, None])
def test_swap_null_size_classes_invalid_value_raises(value):
    with pytest.raises(ValueError, match="size_classes must be 'auto', True or False"):
        SwapNull(size_classes=value).fit(X)


def test_swap_null_size_classes_expected_supports_match_enumeration():
    table = X.to_numpy(int)[:, :7]
    test = run_test(table, ItemsetMiner(1), SwapNull())
    classes = test.null_.size_classes_
    references = [
        enumerate_expected_supports(table[classes == class_index]) for class_index in set(classes)
    ]
    summary = test.summary()
    expected = [
        sum(reference(itemset) for reference in references) for itemset in summary["pattern"]
    ]
    np.testing.assert_allclose(summary["expected_support"], expected, atol=1e-6)


@pytest.mark.parametrize("miner", [ItemsetMiner(4), RuleMiner(4, max_len=3), PairMiner()], ids=repr)
def test_swap_null_size_classes_score_is_minmod_of_both_models(miner):
    test = run_test(X, miner, SwapNull())
    with_classes, without_classes = (
        run_test(X, miner, SwapNull(strata, size_classes=False)).statistics_
        for strata in (test.null_.size_classes_, None)
    )
    if isinstance(miner, RuleMiner):  # The conditions of longer rules use the classes only.
        is_compared = np.array([len(rule.antecedent) == 1 for rule in test.patterns_])
    else:
        is_compared = np.ones(len(with_classes), bool)
    expected = np.where(
        with_classes * without_classes > 0, np.sign(without_classes), 0
    ) * np.minimum(*np.abs([with_classes, without_classes]))
    assert np.any(expected[is_compared] != 0)
    np.testing.assert_allclose(test.statistics_[is_compared], expected[is_compared], atol=1e-6)


@pytest.mark.long
@pytest.mark.parametrize("miner", [ItemsetMiner(max_len=2), PairMiner()], ids=repr)
def test_swap_null_size_classes_calibration_with_unequal_slopes(miner):
    options = {"alternative": "two-sided", "n_resamples": 39}
    assert estimate_rejection_rate(make_unequal_slopes, 200, miner, SwapNull(), **options) <= 0.1
    null_without_classes = SwapNull(size_classes=False)
    assert (
        estimate_rejection_rate(make_unequal_slopes, 20, miner, null_without_classes, **options)
        >= 0.5
    )


def test_swap_null_size_classes_power_with_unequal_slopes():
    for seed in range(5):
        table = make_unequal_slopes(seed, 1000)
        table[:120, :2] = True
        test = run_test(table, ItemsetMiner(max_len=2), SwapNull())
        assert test.summary()["pattern"][0] == {0, 1}
        assert test.summary()["significant"][0]


def test_swap_null_size_classes_find_nothing_in_shuffled_groceries():
    baskets = read_baskets(get_data_path("groceries.csv.gz")).sparse.to_coo().tocsr()
    shuffle = ShuffleNull(strata=np.minimum(np.diff(baskets.indptr), 20), random_state=0)
    samples = shuffle.fit(baskets).sample(4)
    counts = [
        [run_test(sample, ItemsetMiner(), null).significant_.sum() for sample in samples]
        for null in (SwapNull(), SwapNull(size_classes=False))
    ]
    assert sum(counts[0]) <= 1
    assert min(counts[1]) >= 3
