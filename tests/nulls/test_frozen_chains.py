"""Tests of the chains that freeze the occurrences of itemsets, against enumeration."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning
from support import assert_uniform, enumerate_tables, make_binary_table_strategy, sample_chain

from skperm import SwapNull
from skperm._data.binary import read_binary
from skperm.datasets import make_baskets
from skperm.nulls._binary.frozen_chains import FrozenSwapChain, FrozenTradeChain, count_frozen_cells

pytestmark = pytest.mark.kernel

CHAIN_TYPES = [FrozenSwapChain, FrozenTradeChain]
TABLE = np.array([[1, 1, 1, 0, 0], [1, 0, 0, 1, 0], [0, 1, 0, 0, 1], [0, 0, 1, 1, 0]], np.int8)


def find_occurrences(X, itemsets):
    return np.array([X[:, itemset].all(axis=1) for itemset in itemsets])


def enumerate_frozen_tables(X, itemsets, strata):
    tables = (
        np.frombuffer(cells, np.int8).reshape(X.shape) for cells in enumerate_tables(X, strata)
    )
    expected = find_occurrences(X, itemsets)
    return [
        table for table in tables if np.array_equal(find_occurrences(table, itemsets), expected)
    ]


@pytest.mark.parametrize("chain_type", CHAIN_TYPES)
@pytest.mark.parametrize(
    ("itemsets", "strata"),
    [
        ([[0, 1]], [0, 0, 0, 0]),
        ([[0, 1], [0, 4]], [0, 0, 0, 0]),
        ([[0, 1, 2]], [0, 0, 0, 0]),
        ([[0, 1]], [1, 0, 0, 1]),
    ],
)
def test_frozen_chain_samples_are_uniform(chain_type, itemsets, strata):
    chain = chain_type(read_binary(TABLE)[1], np.array(strata), itemsets)
    outcomes = [table.tobytes() for table in enumerate_frozen_tables(TABLE, itemsets, strata)]
    assert_uniform((sample_chain(chain, seed, 150).tobytes() for seed in range(1000)), outcomes)


@pytest.mark.parametrize("chain_type", CHAIN_TYPES)
def test_frozen_chain_step_is_reversible(chain_type):
    X = TABLE[1:]
    itemsets = [[0, 1], [2, 4]]
    strata = np.zeros(3, int)
    tables = enumerate_frozen_tables(X, itemsets, strata)
    index_by_table = {table.tobytes(): index for index, table in enumerate(tables)}
    flows = np.zeros((len(tables), len(tables)))
    for index, table in enumerate(tables):
        chain = chain_type(read_binary(table)[1], strata, itemsets)
        for seed in range(400 * index, 400 * (index + 1)):
            flows[index, index_by_table[sample_chain(chain, seed, 1).tobytes()]] += 1
    assert np.count_nonzero(flows) > 2 * len(flows)
    assert np.all(np.abs(flows - flows.T) <= 4 * np.sqrt(flows + flows.T))


@pytest.mark.parametrize("chain_type", CHAIN_TYPES)
@given(X=make_binary_table_strategy(200, 40), data=st.data())
def test_frozen_chain_preserves_margins_and_occurrences(chain_type, X, data):
    X = np.column_stack([X, 1 - X[:, 0]])
    itemset = st.sets(st.integers(0, min(X.shape[1] - 1, 9)), min_size=2, max_size=9).map(sorted)
    itemsets = data.draw(st.lists(itemset, min_size=1, max_size=40))
    strata = np.arange(len(X)) % data.draw(st.integers(1, 3))
    matrix = read_binary(X)[1]
    sample = sample_chain(chain_type(matrix, strata, itemsets), 0, 4)
    assert np.array_equal(sample.sum(axis=1), X.sum(axis=1))
    assert not any((sample - X)[strata == stratum].sum(axis=0).any() for stratum in range(3))
    assert np.array_equal(find_occurrences(sample, itemsets), find_occurrences(X, itemsets))
    frozen_counts = [len(set().union(*(s for s in itemsets if row[s].all()))) for row in X]
    assert count_frozen_cells(matrix, itemsets).tolist() == frozen_counts


def test_swap_null_classes_rows_by_size_without_kept_itemsets():
    X = make_baskets(
        2000, 25, planted=[list("abc")], planted_support=0.2, random_state=0
    ).to_numpy()
    classes = SwapNull(itemsets=[[0, 1, 2]]).fit(X).size_classes_
    net_sizes = X.sum(axis=1) - 3 * X[:, :3].all(axis=1)
    assert len(set(classes[net_sizes == 2])) == 1
    assert len(set(classes[X.sum(axis=1) == 4])) == 2


def test_swap_null_warns_if_occurrences_block_every_swap():
    X = np.array([[1, 1, 0, 0], [0, 0, 1, 1]])
    with pytest.warns(ConvergenceWarning, match="cannot move"):
        SwapNull(itemsets=[[0, 1]], one_hot=False).fit(X)
