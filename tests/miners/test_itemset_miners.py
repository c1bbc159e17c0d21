"""Tests of ItemsetMiner and RuleMiner against mlxtend and direct counts."""

import subprocess
import sys
import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from support import make_binary_table, make_binary_table_strategy, make_dataframe

from skperm import ItemsetMiner, RuleMiner, SwapNull
from skperm.datasets import make_baskets
from skperm.miners._itemsets import itemset_search

pytestmark = pytest.mark.kernel

with warnings.catch_warnings():
    from mlxtend.frequent_patterns import apriori, association_rules


def get_supports(miner):
    """Return a dict from each itemset of the fitted `miner` to its support."""
    return dict(zip(miner.patterns_, miner.supports_, strict=True))


@pytest.mark.parametrize("uses_bitsets", [True, False])
@given(
    X=make_binary_table_strategy(1500, 10) | make_binary_table_strategy(12, 10),
    fraction=st.floats(0.001, 0.6),
    min_len=st.integers(1, 3),
    length_range=st.none() | st.integers(0, 2),
)
def test_itemset_miner_matches_mlxtend(uses_bitsets, X, fraction, min_len, length_range):
    count = int(fraction * len(X)) + 1
    max_len = None if length_range is None else min_len + length_range
    reference = apriori(pd.DataFrame(X > 0), (count - 0.5) / len(X), max_len=max_len)
    expected = {s: round(p * len(X)) for p, s in reference.to_numpy() if len(s) >= min_len}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(itemset_search, "are_bitsets_cheaper", lambda *_: uses_bitsets)
        assert get_supports(ItemsetMiner(count, min_len, max_len).fit(X)) == expected


@pytest.mark.parametrize("uses_bitsets", [True, False])
@pytest.mark.parametrize("n_rows", [127, 128, 129, 511, 512, 513])
def test_itemset_miner_counts_last_bit_of_word(monkeypatch, n_rows, uses_bitsets):
    monkeypatch.setattr(itemset_search, "are_bitsets_cheaper", lambda *_: uses_bitsets)
    assert ItemsetMiner(1).fit(np.ones((n_rows, 4))).supports_.tolist() == [n_rows] * 11


def test_itemset_miner_matches_mlxtend_on_short_rows(monkeypatch):
    X = make_baskets(4000, 9, density=0.25, random_state=0)
    reference = apriori(X, 1.5 / len(X), use_colnames=True)
    expected = {s: round(p * len(X)) for p, s in reference.to_numpy() if len(s) > 1}
    monkeypatch.setattr(itemset_search, "are_bitsets_cheaper", lambda *_: True)
    assert get_supports(ItemsetMiner(2).fit(X)) == expected


@pytest.mark.parametrize("n_columns", [64, 700, 70_000])
def test_itemset_miner_matches_direct_count_on_wide_sparse_tables(n_columns):
    rng = np.random.default_rng(0)
    baskets = [set(rng.integers(n_columns, size=rng.integers(6))) for _ in range(900)]
    baskets += [set(range(n_columns - 40, n_columns))] * 2
    rows, columns = np.transpose([(i, item) for i, basket in enumerate(baskets) for item in basket])
    X = sparse.coo_array((np.ones(len(rows)), (rows, columns)))
    subsets = [frozenset(s) for basket in baskets for n in (2, 3) for s in combinations(basket, n)]
    counts = pd.Series(subsets).value_counts()
    for support in (1, 2):
        assert (
            get_supports(ItemsetMiner(support, max_len=3).fit(X))
            == counts[counts >= support].to_dict()
        )


@pytest.mark.parametrize("algorithm", ["apriori", "fpgrowth", "hmine"])
@given(
    X=make_binary_table_strategy(), count=st.integers(1, 12), max_len=st.none() | st.integers(2, 3)
)
def test_itemset_miner_algorithms_agree(algorithm, X, count, max_len):
    native, other = (
        ItemsetMiner(count, 2, max_len, a).fit(make_dataframe(X)) for a in ("auto", algorithm)
    )
    pd.testing.assert_frame_equal(native.itemsets_, other.itemsets_)


@pytest.mark.parametrize("max_len", [None, 2])
@given(X=make_binary_table_strategy(), count=st.integers(1, 12))
def test_itemset_miner_fpmax_returns_maximal_itemsets(X, count, max_len):
    frequent = get_supports(ItemsetMiner(count, 1).fit(X))
    maximal = {s: n for s, n in frequent.items() if not any(s < other for other in frequent)}
    expected = {s: n for s, n in maximal.items() if 2 <= len(s) <= (max_len or 99)}
    assert get_supports(ItemsetMiner(count, 2, max_len, "fpmax").fit(X)) == expected


@given(
    X=make_binary_table_strategy() | make_binary_table_strategy(1200, 7),
    count=st.integers(1, 12),
    max_len=st.none() | st.integers(1, 4),
)
def test_itemset_miner_closed_matches_definition(X, count, max_len):
    X = np.column_stack([X, X[:, 0], X[:, 0] | X[:, -1]])
    frequent = get_supports(ItemsetMiner(count, 1).fit(X))
    expected = {
        s: n
        for s, n in frequent.items()
        if len(s) <= (max_len or 99)
        and all(frequent.get(s | {item}) != n for item in set(range(X.shape[1])) - s)
    }
    assert get_supports(ItemsetMiner(count, 1, max_len, closed=True).fit(X)) == expected


def test_itemset_miner_closed_does_not_enumerate_subsets():
    X = np.kron(np.eye(3, dtype=int), np.ones((2, 100), int))
    bundles = {frozenset(range(start, start + 100)): 2 for start in (0, 100, 200)}
    assert get_supports(ItemsetMiner(1, closed=True).fit(X)) == bundles


@pytest.mark.parametrize("miner_type", [ItemsetMiner, RuleMiner])
@pytest.mark.parametrize(
    ("shape", "density", "lengths"),
    [((60, 8), 0.4, {4, 5}), ((3000, 150), 0.03, {3}), ((300, 400), 0.5, {2})],
)
def test_itemset_miners_auto_limits_depend_only_on_margins(miner_type, shape, density, lengths):
    X = make_baskets(*shape, planted=[("a", "b", "c")], density=density, random_state=0)
    miner = miner_type().fit(X)
    other = miner_type().fit(SwapNull().fit(X).sample(random_state=0)[0])
    assert (miner.min_support_, miner.max_len_) == (other.min_support_, other.max_len_)
    assert miner.max_len_ in lengths
    explicit = miner_type(miner.min_support_, max_len=miner.max_len_).fit(X)
    assert len(miner.patterns_) > 50
    assert miner.patterns_.tolist() == explicit.patterns_.tolist()


@pytest.mark.parametrize("miner_type", [ItemsetMiner, RuleMiner])
def test_itemset_miners_auto_support_rises_to_limit_itemset_count(miner_type):
    X = np.eye(2000, dtype=bool)[np.r_[:2000, :2000]]
    X[:3, :300] = True
    miner = miner_type(max_len=4).fit(X)
    assert miner.min_long_support_ >= 4
    itemsets = {p[0] | p[1] if miner_type is RuleMiner else p for p in miner.patterns_}
    assert itemsets == set(map(frozenset, combinations(range(300), 2)))


@pytest.mark.parametrize("algorithm", ["auto", "apriori", "fpgrowth", "fpmax", "hmine"])
@pytest.mark.parametrize("support", [7, 0.07, np.float32(0.07), 0.061])
def test_itemset_miner_fractional_support_rounds_exactly(algorithm, support):
    X = np.zeros((100, 4), bool)
    X[:7, :2] = X[7:13, 2:] = True
    assert get_supports(ItemsetMiner(support, algorithm=algorithm).fit(X)) == {frozenset({0, 1}): 7}


def test_itemset_miner_int_support_is_count_and_float_is_fraction():
    X = [[1, 1, 1], [1, 1, 0]]
    assert len(ItemsetMiner(1).fit(X).patterns_) == 4
    assert ItemsetMiner(1.0).fit(X).patterns_.tolist() == [{0, 1}]


@given(seed=st.integers(0, 999), confidence=st.sampled_from([0, 0.4567]))
def test_rule_miner_matches_mlxtend(seed, confidence):
    X = make_dataframe(make_binary_table(seed, (30, 6), 0.5))
    reference = association_rules(ItemsetMiner(3).fit(X).itemsets_, min_threshold=confidence)
    rules = RuleMiner(3, confidence).fit(X).rules_
    actual, expected = (
        {(a, c): v for a, c, *v in t[rules.columns].to_numpy()} for t in (rules, reference)
    )
    assert actual.keys() == expected.keys()
    np.testing.assert_allclose(
        [actual[rule] for rule in expected], list(expected.values()), atol=1e-12
    )


@pytest.mark.parametrize(
    "miner",
    [ItemsetMiner(1), ItemsetMiner(1, 39), ItemsetMiner(1, algorithm="apriori"), RuleMiner(1)],
)
def test_itemset_miners_max_itemsets_exceeded_raises(miner):
    with pytest.raises(ValueError, match=r"More than 1,000,000.*Raise min_support"):
        miner.fit(np.ones((1, 40)))


def test_itemset_miners_max_itemsets_is_exact():
    assert len(ItemsetMiner(1, max_itemsets=2**17 - 1).fit(np.ones((1, 17))).itemsets_) == 2**17 - 1
    with pytest.raises(ValueError, match=r"6.*raise max_itemsets"):
        ItemsetMiner(1, max_itemsets=6).fit(np.ones((1, 3)))
    with pytest.raises(ValueError, match="split into 12 rules"):
        RuleMiner(1, max_itemsets=11).fit(np.ones((1, 3)))


def test_itemset_miner_transform_marks_supporting_rows():
    X = make_dataframe(make_binary_table(0))
    new = make_dataframe(make_binary_table(1, (70, 8)))
    miner = ItemsetMiner(3).fit(X)
    expected = {" & ".join(sorted(s)): new[list(s)].all(axis=1) for s in miner.patterns_}
    columns = miner.set_output(transform="pandas").transform(new)
    pd.testing.assert_frame_equal(columns, pd.DataFrame(expected))


@pytest.mark.parametrize(
    ("options", "error_type", "message"),
    [
        ({"min_support": 0}, ValueError, "min_support == 0"),
        ({"min_support": 20.0}, ValueError, "count as an integer"),
        ({"min_support": np.nan}, ValueError, "min_support must be a number"),
        ({"min_support": "1%"}, ValueError, "min_support must be"),
        ({"closed": "yes"}, TypeError, "closed must be"),
        ({"min_len": 3, "max_len": 2}, ValueError, "max_len == 2, must be >= 3"),
        ({"algorithm": "eclat"}, ValueError, "algorithm must be one of"),
    ],
)
def test_itemset_miner_invalid_parameters_raise(options, error_type, message):
    with pytest.raises(error_type, match=message):
        ItemsetMiner(**options).fit(np.eye(3))


def test_itemset_miner_mlxtend_import_preserves_warning_filters():
    code = (
        "import warnings, skperm;"
        "skperm.ItemsetMiner(1, algorithm='fpmax').fit([[1, 1]]);"
        "assert ('always', None, DeprecationWarning, None, 0) not in warnings.filters"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
