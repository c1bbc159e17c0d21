"""The observed supports of the subsets of itemsets, in a form that kernels can query."""

from typing import NamedTuple

import numpy as np

from ..._data.binary import BinaryMatrix, assign_buckets
from ..._data.binary_kernels import count_cover
from ..._jit import i64, inline, subroutine, u64
from ...miners._itemsets.itemset_kernel import FIRST_CHILD, ITEM, N_CHILDREN, NODE_WIDTH, SUPPORT
from ...miners._itemsets.itemset_search import (
    ItemsetSearch,
    ItemsetTree,
    Limits,
    TooManyItemsetsError,
)
from ...miners._itemsets.itemset_table import ItemsetTable

_MAX_EXTRA_NODES = 2**20


class SubsetSupports(NamedTuple):
    """Supports that are counted in `bits` or, if that is empty, looked up in a search's `tree`.

    ``ranks[column]`` is the index of the column's bitset, or of its node in the tree.
    """

    n_rows: int
    ranks: np.ndarray
    tree: np.ndarray
    bits: np.ndarray


def from_tree(tree: ItemsetTree) -> SubsetSupports:
    n_rows = len(tree.search.margins.row_sums)
    return SubsetSupports(n_rows, tree.search.rank_of, tree.nodes, np.empty((0, 0), np.uint64))


def from_columns(matrix: BinaryMatrix, columns: np.ndarray) -> SubsetSupports:
    """Return supports for the subsets of `columns`, which are counted in bitsets."""
    ranks = assign_buckets(columns, matrix.shape[1])
    empty_tree = np.empty((0, NODE_WIDTH), np.int32)
    return SubsetSupports(matrix.shape[0], ranks, empty_tree, matrix.to_bitsets(1, columns))


def from_table(matrix: BinaryMatrix, table: ItemsetTable, min_count: int = 0) -> SubsetSupports:
    """Return supports for the proper subsets of the itemsets in `table`.

    `min_count` is a lower bound on those supports; if 0, the lowest support in `table` is used. One
    search finds all subsets. If there are too many, as closed or maximal itemsets can have, they
    are counted in bitsets instead.
    """
    min_count = min_count or max(1, int(table.supports.min(initial=matrix.shape[0])))
    limits = Limits(
        min_count, 1, max(1, table.items.shape[1] - 1), _MAX_EXTRA_NODES + len(table.items)
    )
    try:
        return from_tree(ItemsetSearch(matrix.margins, limits).mine_tree(matrix))
    except TooManyItemsetsError:
        return from_columns(matrix, np.unique(table.items[table.items >= 0]))


@inline
def get_observed_support(supports: SubsetSupports, items: np.ndarray, size: int) -> int:
    """Return the support of ``items[:size]``, in descending rank, or 0 if it is not in the tree."""
    if len(supports.bits):
        return _count_support(supports.bits, supports.ranks, items, size)
    tree = supports.tree
    node = i64(supports.ranks[items[0]])
    if node >= len(tree) or tree[node, ITEM] != node:
        return 0
    for index in range(1, size):
        rank = i64(supports.ranks[items[index]])
        n_candidates = i64(tree[node, N_CHILDREN])
        if n_candidates <= 0:
            return 0
        node = i64(tree[node, FIRST_CHILD])
        while n_candidates > 1:
            half = n_candidates >> 1
            node += half * (tree[u64(node + half), ITEM] <= rank)
            n_candidates -= half
        if tree[node, ITEM] != rank:
            return 0
    return i64(tree[node, SUPPORT])


@subroutine
def _count_support(bits: np.ndarray, ranks: np.ndarray, items: np.ndarray, size: int) -> int:
    return count_cover(bits, ranks[items[:size]], np.empty((1, bits.shape[1]), np.uint64))
