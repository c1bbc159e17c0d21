"""Tests of the "interaction" statistic, the default for itemsets and rules."""

import warnings
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import (
    enumerate_expected_supports,
    get_data_path,
    ignore_cannot_move_warning,
    ignore_constant_score_warning,
    make_binary_table,
    make_binary_table_strategy,
    run_test,
)
from wrapper_support import assert_results_equal

from skperm import HoldoutWrapper, ItemsetMiner, RuleMiner, ShuffleNull, SwapNull
from skperm.datasets import make_baskets, read_baskets
from skperm.miners._itemsets import itemset_search
from skperm.statistics import evaluate

pytestmark = pytest.mark.kernel

with warnings.catch_warnings():
    from mlxtend.frequent_patterns import fpgrowth

X = make_binary_table(0, (400, 6), np.linspace(0.3, 0.6, 6))
X[:60, :3] = 1
compute_expected_support = enumerate_expected_supports(X)
PLANTED = [frozenset("ab"), frozenset("cd"), frozenset("efg")]


def compute_table_score(left, right, condition=frozenset()):
    """Return the signed root of SciPy's G statistic for `left` against `right`.

    Only the rows that contain all items of `condition` are counted.
    """
    parts = [left | right | condition, left | condition, right | condition, condition]
    both, a, b, n = counts = np.array([X[:, list(part)].all(axis=1).sum() for part in parts])
    ratios = counts / list(map(compute_expected_support, parts))
    mean = compute_expected_support(parts[0]) * ratios[1] * ratios[2] / ratios[3]
    observed, expected = ([x, a - x, b - x, n - a - b + x] for x in (both, mean))
    return np.sign(both - mean) * np.sqrt(stats.power_divergence(observed, expected, lambda_=0)[0])


def compute_minmod(scores):
    """Return the score nearest to 0 if all `scores` have the same sign, and otherwise 0."""
    return min(scores, key=abs) if len(set(np.sign(scores))) == 1 else 0


def compute_split_scores(itemset):
    lefts = (frozenset(s) for size in range(1, len(itemset)) for s in combinations(itemset, size))
    return [compute_table_score(left, itemset - left) for left in lefts]


def test_interaction_of_itemset_equals_weakest_split():
    summary = run_test(X, ItemsetMiner(8), SwapNull(size_classes=False)).summary()
    scores = list(map(compute_split_scores, summary["pattern"]))
    np.testing.assert_allclose(summary["statistic"], list(map(compute_minmod, scores)), atol=1e-5)
    assert set(np.sign(summary["statistic"])) == {-1, 0, 1}
    assert [split.left | split.right for split in summary["split"]] == summary["pattern"].tolist()
    reported_scores = [compute_table_score(split.left, split.right) for split in summary["split"]]
    np.testing.assert_allclose(
        reported_scores, [min(values, key=abs) for values in scores], atol=1e-5
    )


def test_interaction_of_rule_conditions_on_each_antecedent_item():
    miner = RuleMiner(8, max_len=4).fit(X)
    scores_by_union = {
        union: compute_split_scores(union) for union in {a | c for a, c in miner.patterns_}
    }
    expected = [
        compute_minmod(
            scores_by_union[left | right]
            + [compute_table_score({i}, right, left - {i}) for i in left]
        )
        for left, right in miner.patterns_
    ]
    np.testing.assert_allclose(evaluate("auto", miner, X), expected, atol=1e-5)


def test_interaction_ignores_indirect_cause():
    rng = np.random.default_rng(0)
    chain = make_baskets(3000, 12, random_state=0)
    chain["rain"] = rng.random(3000) < 0.3
    chain["wet"] = chain["rain"] ^ (rng.random(3000) < 0.1)
    chain["slip"] = chain["wet"] ^ (rng.random(3000) < 0.1)
    summary = run_test(chain, RuleMiner(50, max_len=3), ShuffleNull()).summary()
    found = summary.set_index(summary["pattern"].map(repr))
    assert found.loc["{wet} -> {slip}", "significant"]
    assert not found.loc["{rain, wet} -> {slip}", "significant"]
    rule = found.loc["{wet} -> {slip}"]
    assert (rule["antecedent"], rule["consequent"]) == ({"wet"}, {"slip"})
    assert rule["confidence"] == chain["slip"][chain["wet"]].mean()
    assert rule["lift"] == pytest.approx(rule["confidence"] / chain["slip"].mean())


def find_significant_itemsets(miner, seed):
    """Return the significant patterns, as itemsets, of baskets that contain PLANTED."""
    baskets = make_baskets(1500, 14, planted=PLANTED, planted_support=0.08, random_state=seed)
    test = run_test(baskets, miner, SwapNull(), random_state=10**6 + seed)
    return {p[0] | p[1] if isinstance(p, tuple) else p for p in test.patterns_[test.significant_]}


def has_false_positive(itemsets):
    return not all(any(itemset <= planted for planted in PLANTED) for itemset in itemsets)


@pytest.mark.parametrize("miner", [ItemsetMiner(), RuleMiner(20, max_len=3)], ids=repr)
def test_interaction_finds_planted_itemsets(miner):
    results = [find_significant_itemsets(miner, seed) for seed in range(5)]
    assert all(itemsets >= set(PLANTED) for itemsets in results)
    # A statistic that accepts supersets of the planted itemsets has false positives in every trial.
    assert sum(map(has_false_positive, results)) <= 2


@pytest.mark.long
@pytest.mark.parametrize("miner", [ItemsetMiner(), RuleMiner(20, max_len=3)], ids=repr)
def test_interaction_calibration_with_planted_itemsets(miner):
    results = (find_significant_itemsets(miner, seed) for seed in range(200))
    assert sum(map(has_false_positive, results)) <= 20


def test_interaction_weakest_split_separates_independent_itemsets():
    table = make_binary_table(0, (600, 30), 0.1)
    rng = np.random.default_rng(1)
    for columns in (slice(0, 12, 2), slice(1, 12, 2)):
        table[rng.random(600) < 0.4, columns] = 1
    summary = run_test(table, ItemsetMiner(60, closed=True), ShuffleNull()).summary()
    union = summary.set_index("pattern").loc[[frozenset(range(12))]].iloc[0]
    assert {union["split"].left, union["split"].right} == {
        frozenset(range(start, 12, 2)) for start in (0, 1)
    }
    assert not union["significant"]


def test_interaction_scores_closed_itemsets_with_constant_column():
    baskets = make_baskets(600, 10, planted=[("a", "b")], random_state=0)
    baskets.iloc[:60, :2] = True
    test = run_test(baskets.assign(bag=True), ItemsetMiner(closed=True), SwapNull())
    assert test.patterns_[test.significant_].tolist() == [{"a", "b", "bag"}]


@ignore_constant_score_warning
@ignore_cannot_move_warning
@pytest.mark.parametrize("uses_bitsets", [True, False])
@given(
    X=make_binary_table_strategy(120, 8),
    miner=st.sampled_from(
        [ItemsetMiner(), ItemsetMiner(9, 1), ItemsetMiner(4, 3), ItemsetMiner(5, closed=True)]
    )
    | st.builds(RuleMiner, st.sampled_from([3, 12]), st.sampled_from([0, 0.6]), st.just(4)),
    null=st.sampled_from([SwapNull(), ShuffleNull(), ShuffleNull("rows")]),
    alternative=st.sampled_from(["greater", "less", "two-sided"]),
)
def test_interaction_pruned_search_equals_general_path(uses_bitsets, X, miner, null, alternative):
    subclass_miner = type("Subclass", (type(miner),), {})(**miner.get_params())
    options = {"n_resamples": 5, "alpha": 0.4, "alternative": alternative}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(itemset_search, "are_bitsets_cheaper", lambda *_: uses_bitsets)
        fast = run_test(X, miner, null, **options)
    general = run_test(X, subclass_miner, null, **options)
    assert np.isfinite(fast.statistics_).all()
    assert_results_equal(fast, general, atol=1e-9)


def make_exclusive_columns(seed=0):
    """Return eight random columns, and "tea" and "coffee", which never occur in the same row."""
    table = pd.DataFrame(make_binary_table(seed, (200, 8), 0.3) > 0).add_prefix("c")
    return table.assign(tea=np.arange(200) < 80, coffee=np.arange(200) >= 120)


@pytest.mark.parametrize(("alternative", "min_pvalue"), [("less", 1 / 100), ("two-sided", 2 / 100)])
@pytest.mark.parametrize("null", [SwapNull(), ShuffleNull()], ids=repr)
@pytest.mark.parametrize(
    "miner",
    [
        ItemsetMiner(),
        ItemsetMiner(0.3),
        ItemsetMiner(10, closed=True),
        ItemsetMiner(20, algorithm="apriori"),
        partial(fpgrowth, min_support=0.1, use_colnames=True),
        RuleMiner(10),
    ],
    ids=range(6),
)
def test_interaction_gives_exclusive_columns_min_pvalue(miner, null, alternative, min_pvalue):
    test = run_test(make_exclusive_columns(), miner, null, alternative=alternative, n_resamples=99)
    best = test.summary().iloc[0]
    items = best["pattern"] if isinstance(best["pattern"], frozenset) else best["antecedent"]
    assert items | best.get("consequent", items) == {"tea", "coffee"}
    assert (best["adjusted_pvalue"], best["support"], best["lift"]) == (min_pvalue, 0, 0)


def test_interaction_finds_exclusive_triple_with_independent_pairs():
    table = make_binary_table(0, (600, 8), 0.5)
    table[:, 2] = table[:, 0] ^ table[:, 1]
    test = run_test(table, ItemsetMiner(max_len=3), ShuffleNull(), alternative="less")
    assert test.patterns_[test.significant_].tolist() == [{0, 1, 2}]


@pytest.mark.long
def test_interaction_calibration_with_alternative_less():
    tests = (
        run_test(
            make_baskets(200, 15, density=0.2, random_state=seed),
            ItemsetMiner(12),
            SwapNull(),
            alternative="less",
            n_resamples=19,
            random_state=10**6 + seed,
        )
        for seed in range(200)
    )
    assert 0.01 <= np.mean([test.significant_.any() for test in tests]) <= 0.1


def test_interaction_finds_exclusive_columns_with_holdout_and_threshold():
    table = make_exclusive_columns()[["c0", "c1", "tea", "coffee"]]
    miner = ItemsetMiner(max_len=2)
    options = {"alternative": "less", "n_resamples": 399, "random_state": 0}
    for test in (
        HoldoutWrapper(miner, ShuffleNull(), **options).fit(table),
        run_test(table, miner, ShuffleNull(), correction="threshold", **options),
    ):
        assert test.patterns_[test.significant_].tolist() == [{"tea", "coffee"}]


def test_interaction_defaults_on_groceries():
    baskets = read_baskets(get_data_path("groceries.csv.gz"))
    test = run_test(baskets, ItemsetMiner(), SwapNull(), n_resamples=199)
    found = set(test.patterns_[test.significant_])
    assert test.miner_.min_support_ <= 10
    assert frozenset({"whole milk", "curd"}) in found
    assert frozenset({"liquor", "bottled beer"}) in found
    assert sum(len(itemset) > 2 for itemset in found) < 15
