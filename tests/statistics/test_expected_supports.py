"""Tests that expected supports equal the mean supports under the fitted null."""

import math
import pickle
import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer
from support import (
    enumerate_expected_supports,
    ignore_cannot_move_warning,
    load_table,
    make_binary_table,
    make_binary_table_strategy,
    make_dataframe,
    run_test,
)

from skperm import ItemsetMiner, ShuffleNull, SwapNull
from skperm._data.binary import read_binary
from skperm.base import Invariants
from skperm.datasets import make_baskets
from skperm.miners._itemsets.itemset_table import get_item_indices
from skperm.statistics._baskets.null_models import fit_table_model

pytestmark = pytest.mark.kernel


def compute_expected_supports(X, itemsets, null=None):
    invariants = Invariants() if null is None else null.invariants_
    return fit_table_model(invariants, read_binary(X)[1]).get_supports(
        get_item_indices(itemsets, range(X.shape[1]))
    )


def list_itemsets(n_items, max_len):
    return [s for size in range(1, max_len + 1) for s in combinations(range(n_items), size)]


def get_expected_supports(test):
    """Return the summary's expected supports in the order of `test.patterns_`."""
    return test.summary().set_index("pattern")["expected_support"][test.patterns_].to_numpy()


@given(X=make_binary_table_strategy(25, 7))
def test_expected_support_equals_enumeration(X):
    itemsets = list_itemsets(X.shape[1], 7)
    compute_reference = enumerate_expected_supports(X)
    np.testing.assert_allclose(
        compute_expected_supports(X, itemsets), list(map(compute_reference, itemsets)), atol=1e-6
    )


@ignore_cannot_move_warning
@pytest.mark.parametrize("n_strata", [2, 9, 40])
def test_expected_support_sums_over_strata(n_strata):
    X = make_binary_table(0, (40, 6), 0.5)
    strata = np.arange(40) % n_strata
    stratum_references = [enumerate_expected_supports(X[strata == s]) for s in range(n_strata)]
    test = run_test(X, ItemsetMiner(1), SwapNull(strata))
    expected = [
        sum(reference(itemset) for reference in stratum_references) for itemset in test.patterns_
    ]
    np.testing.assert_allclose(get_expected_supports(test), expected, atol=1e-6)


def test_expected_support_is_exact_if_margins_determine_table():
    nested = np.tri(40, dtype=int)
    itemsets = [(0, 39), (3, 7, 20), tuple(range(30))]
    assert compute_expected_supports(nested, itemsets).tolist() == [1, 20, 11]


@pytest.mark.parametrize(("n_items", "n_ones"), [(100, 3), (100, 97), (900, 450), (900, 600)])
def test_expected_support_of_long_itemsets_with_equal_frequencies(n_items, n_ones):
    X = np.array([np.roll(np.arange(n_items) < n_ones, shift) for shift in range(n_items)])
    sizes = range(2, 90)
    expected = [n_items * math.comb(n_ones, size) / math.comb(n_items, size) for size in sizes]
    np.testing.assert_allclose(
        compute_expected_supports(X, list(map(range, sizes))), expected, rtol=1e-8
    )


def test_expected_support_of_long_itemset_across_tiers():
    core = np.array([np.roll(np.arange(400) < 200, shift) for shift in range(400)])
    X = np.block([[np.ones((400, 3)), core], [np.eye(3), np.zeros((3, 400))]])
    expected = 400 * math.comb(200, 30) / math.comb(400, 30)
    np.testing.assert_allclose(
        compute_expected_supports(X, [range(33), range(2, 33)]), expected, rtol=1e-8
    )


def test_expected_support_is_stable_for_nearly_equal_frequencies():
    X = make_binary_table(0, (3000, 150), np.r_[np.full(12, 0.9), np.full(138, 0.05)])
    model = fit_table_model(Invariants(), read_binary(X)[1]).model.baskets
    weights = model.weights[model.column_entries]

    def compute_weights_by_size(items):
        """Return the total weight of the subsets of `items`, indexed by subset size."""
        by_size = np.array([1.0] + [0.0] * 150)
        for item in items:
            by_size[1:] += weights[item] * by_size[:-1]
        return by_size

    sizes = X.sum(axis=1)
    for itemset in ([0], [20], range(12), range(6, 20), range(12, 30)):
        rest = compute_weights_by_size(set(range(150)) - set(itemset))
        rest = np.where(sizes >= len(itemset), rest[sizes - len(itemset)], 0)
        expected = np.prod(weights[list(itemset)]) * np.sum(
            rest / compute_weights_by_size(range(150))[sizes]
        )
        np.testing.assert_allclose(compute_expected_supports(X, [itemset]), expected, rtol=1e-8)


PLANTED = [("a", "b", "c"), ("c", "d")]
BASKETS = make_baskets(300, 12, planted=PLANTED, planted_support=0.2, density=0.2, random_state=0)


def assert_matches_sample_means(test, tolerance):
    """Assert that each expected support is within `tolerance` stds of the mean of 500 samples.

    Each sample has its own seed, and so its own hub, which makes the samples independent.
    """
    samples = np.array([test.null_.sample(random_state=seed)[0] for seed in range(500)], bool)
    column_indices = map(test.null_.data_.container.columns.get_indexer, map(list, test.patterns_))
    supports = np.array([samples[:, :, items].all(axis=2).sum(axis=1) for items in column_indices])
    errors = np.abs(get_expected_supports(test) - supports.mean(axis=1)) / (
        supports.std(axis=1) + 0.5
    )
    assert errors.max() < tolerance


@pytest.mark.parametrize(
    ("null", "tolerance"),
    [
        (SwapNull(), 0.2),
        (SwapNull(BASKETS["a"]), 0.2),
        (SwapNull(itemsets=PLANTED), 0.35),
        (SwapNull(np.arange(300) % 3, PLANTED), 0.35),
        *[(ShuffleNull(within), 0.2) for within in ("columns", "rows", "all")],
    ],
    ids=lambda value: type(value).__name__,
)
def test_expected_support_equals_sample_mean(null, tolerance):
    assert_matches_sample_means(run_test(BASKETS, ItemsetMiner(3, 1, 3), null), tolerance)


@pytest.mark.parametrize("name", ["finches", "montane_mammals"])
def test_expected_support_equals_sample_mean_on_real_data(name):
    assert_matches_sample_means(
        run_test(load_table(name), ItemsetMiner(5, max_len=3), SwapNull()), 0.4
    )


@pytest.mark.parametrize("null", [SwapNull(itemsets=PLANTED), ShuffleNull("rows")], ids=repr)
def test_expected_support_is_unchanged_by_column_selection(null):
    X = BASKETS.assign(duplicate=BASKETS["item_7"])
    columns = ["duplicate", "item_9", "a", "item_7", "c"]
    full_summary = run_test(X, ItemsetMiner(1, max_len=3), null).summary().set_index("pattern")
    by_name = make_column_transformer(("passthrough", columns), verbose_feature_names_out=False)
    for step in (by_name.set_output(transform="pandas"), FunctionTransformer(lambda X: X[columns])):
        subset_summary = run_test(
            X, make_pipeline(step, ItemsetMiner(1, max_len=3)), null
        ).summary()
        assert len(subset_summary) >= 10
        for name in ("expected_support", "statistic"):
            np.testing.assert_allclose(
                subset_summary[name], full_summary.loc[subset_summary["pattern"], name]
            )


def test_expected_support_is_refitted_for_derived_columns():
    values = np.random.default_rng(0).normal(size=(50, 4))
    test = run_test(values, make_pipeline(Binarizer(), ItemsetMiner(1)), ShuffleNull())
    frequencies = np.mean(values > 0, axis=0)
    expected = [50 * frequencies[list(itemset)].prod() for itemset in test.patterns_]
    np.testing.assert_allclose(get_expected_supports(test), expected)


def test_expected_support_memory_is_linear_in_nnz_with_many_strata():
    rng = np.random.default_rng(0)
    cells = np.repeat(np.arange(8000), 5), rng.integers(3000, size=40_000)
    X = sparse.csr_array((np.ones(40_000, bool), cells))
    null = SwapNull(np.arange(8000) // 4, n_steps=1).fit(X)
    compute_expected_supports(X, [(0, 1)], null)
    tracemalloc.start()
    compute_expected_supports(X, [(0, 1)], null)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1200 * X.nnz


def test_expected_support_cache_is_transparent_and_not_pickled():
    X = make_dataframe(make_binary_table(1, (200, 30), np.linspace(0.1, 0.9, 30)))
    model = fit_table_model(Invariants(), read_binary(X)[1])
    items = list_itemsets(30, 4)
    items = get_item_indices(items, range(30))
    first = model.get_supports(items)
    copy = pickle.loads(pickle.dumps(model))
    assert len(items) > len(model.memo)
    assert not copy.memo.any()
    assert np.array_equal(copy.get_supports(items[::-1])[::-1], first)
    assert np.array_equal(model.get_supports(items), first)
