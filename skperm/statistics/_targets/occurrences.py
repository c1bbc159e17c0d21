"""The rows that contain each pattern, for patterns such as itemsets and subgraphs."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse, stats

from ..._data.binary import Lists, allocate_indices, compute_indptr
from ..._jit import kernel, subroutine
from ..._lazy import Lazy
from ...base import (
    Columns,
    PatternSet,
    PatternTransformer,
    Scores,
)
from ...miners._itemsets.covers import Covers
from ...miners._itemsets.itemset_lists import ItemsetLists, ItemsetTidLists
from ...miners._itemsets.itemset_miner import ItemsetMiner
from .._baskets.itemsets import ItemsetPatterns
from .fisher_kernel import ClassTotals, compute_fisher_score


class Occurrences:
    """The rows that contain each pattern. `row_lists` has them in chunks, the last one first."""

    def __init__(
        self, patterns: Any, supports: np.ndarray, row_lists: Iterable[Lists], n_rows: int
    ) -> None:
        self.patterns = patterns
        self.supports = supports
        self.row_lists = row_lists
        self.n_rows = n_rows

    def get_patterns(self) -> np.ndarray:
        return self.patterns.get_patterns()

    def sum_rows(self, values: np.ndarray) -> np.ndarray:
        """Return for each pattern the sum of `values` over the rows that contain it."""
        sums = np.empty(len(self.supports), np.result_type(values, np.int64))
        for chunk in self.row_lists:
            _sum_row_lists(*chunk, values, sums)
        return sums

    def describe_redundancy(
        self, values: np.ndarray, classes: ClassTotals | None = None
    ) -> Columns:
        """Return the summary column "redundant", if it is defined for this pattern type.

        `values` has one 0/1 column if `classes` is given, and otherwise uncorrelated columns of
        variance 1.
        """
        return {}

    def make_transformer(
        self, scores: Scores, is_selected: np.ndarray
    ) -> PatternTransformer | None:
        return self.patterns.make_transformer(scores.get_patterns()[is_selected])


@kernel
def _sum_row_lists(
    indptr: np.ndarray,
    rows: np.ndarray,
    pattern_indices: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
) -> None:
    for index in range(len(pattern_indices)):
        total = 0
        for row in rows[indptr[index] : indptr[index + 1]]:
            total += values[row]
        sums[pattern_indices[index]] = total


class ItemsetOccurrences(Occurrences):
    def __init__(self, patterns: Any) -> None:
        mined = patterns.mined
        self.baskets = patterns.baskets
        if patterns.is_fitted_by_test(ItemsetMiner):
            self.itemsets = mined.lists_
        else:
            self.itemsets = ItemsetLists.from_table(patterns.itemsets)
        row_lists = ItemsetTidLists(self.baskets.matrix, self.itemsets)
        super().__init__(patterns, self.itemsets.supports, row_lists, self.baskets.matrix.shape[0])

    def get_patterns(self) -> np.ndarray:
        return self.itemsets.to_patterns(self.baskets.names)

    def describe_redundancy(
        self, values: np.ndarray, classes: ClassTotals | None = None
    ) -> Columns:
        """Mark itemsets whose rows do not differ from the rest of a subset's, at alpha / item
        count.
        """
        matrix = self.baskets.matrix
        n_items = len(self.baskets.names)
        sums = np.column_stack([self.sum_rows(column.astype(float)) for column in values.T])
        sums = np.vstack([sums, matrix.to_entries().to_sparse(float).T @ values])
        supports = np.append(self.supports, matrix.margins.column_sums)
        alpha = self.patterns.context.alpha / n_items
        bound = stats.chi2.isf(alpha, values.shape[1]) if classes is None else -np.log(alpha)
        indptr = self.itemsets.starts
        items = self.itemsets.items
        is_closed = getattr(self.patterns.mined, "requires_long_itemsets", False)
        log_factorials = np.empty(0) if classes is None else classes.log_factorials
        order = np.argsort(np.diff(indptr), kind="stable")
        return {
            "redundant": _find_redundant(
                indptr, items, order, supports, sums, log_factorials, bound, is_closed
            )
        }

    def make_transformer(
        self, scores: Scores, is_selected: np.ndarray
    ) -> PatternTransformer | None:
        def list_items() -> np.ndarray:
            assert scores.get_details is not None
            indices = np.flatnonzero(is_selected & ~scores.get_details()["redundant"])
            return self.itemsets.take(indices).to_table().to_sorted().items

        has_categories = self.patterns.input.has_categories()
        return Covers(Lazy(list_items), self.baskets.names, self.baskets.binarize, has_categories)


@subroutine
def _is_distinct(
    supports: np.ndarray,
    sums: np.ndarray,
    log_factorials: np.ndarray,
    bound: float,
    itemset: int,
    subset: int,
) -> bool:
    """Return whether the target in the rows of `itemset` differs from the rest of `subset`."""
    support = supports[itemset]
    subset_support = supports[subset]
    if support in (0, subset_support):
        return False
    if len(log_factorials):
        return (
            compute_fisher_score(
                ClassTotals(subset_support, int(sums[subset, 0]), log_factorials),
                support,
                int(sums[itemset, 0]),
            )
            > bound
        )
    squares = 0.0
    for column in range(sums.shape[1]):
        squares += (sums[itemset, column] - sums[subset, column] * support / subset_support) ** 2
    return squares > bound * support * (1 - support / subset_support)


@kernel
def _find_redundant(
    indptr: np.ndarray,
    items: np.ndarray,
    shortest_first: np.ndarray,
    supports: np.ndarray,
    sums: np.ndarray,
    log_factorials: np.ndarray,
    bound: float,
    is_closed: bool,
) -> np.ndarray:
    """Return whether each itemset is redundant to one of its items or to a non-redundant subset.

    The single items follow the itemsets in `supports` and `sums`. The non-redundant itemsets form a
    linked list for each first item.
    """
    n_itemsets = len(shortest_first)
    is_redundant = np.zeros(n_itemsets, np.bool_)
    next_distinct = np.full(n_itemsets, -1)
    first_distinct, last_owner = np.full((2, len(supports) - n_itemsets), -1)
    for itemset in shortest_first:
        own_items = items[indptr[itemset] : indptr[itemset + 1]]
        for item in own_items:
            last_owner[item] = itemset
            subset = n_itemsets + item
            # A closed itemset stands for the subsets that have the same rows.
            if len(own_items) > 1 and not (is_closed and supports[subset] == supports[itemset]):
                is_redundant[itemset] |= not _is_distinct(
                    supports, sums, log_factorials, bound, itemset, subset
                )
        for item in own_items:
            subset = first_distinct[item]
            while subset >= 0 and not is_redundant[itemset]:
                index = indptr[subset]
                while index < indptr[subset + 1] and last_owner[items[index]] == itemset:
                    index += 1
                if index == indptr[subset + 1]:
                    is_redundant[itemset] = not _is_distinct(
                        supports, sums, log_factorials, bound, itemset, subset
                    )
                subset = next_distinct[subset]
        if len(own_items) > 1 and not is_redundant[itemset]:
            next_distinct[itemset] = first_distinct[own_items[0]]
            first_distinct[own_items[0]] = itemset
    return is_redundant


def has_occurrences(patterns: PatternSet) -> bool:
    """Return whether the type of `patterns` says which rows contain each pattern."""
    return isinstance(patterns, ItemsetPatterns) or patterns.find_occurrences() is not None


def read_occurrences(patterns: PatternSet) -> Occurrences | None:
    """Return the rows that contain each of `patterns`, or None if their type does not say."""
    if isinstance(patterns, ItemsetPatterns):
        return ItemsetOccurrences(patterns)
    if (matrix := patterns.find_occurrences()) is None:
        return None
    matrix = sparse.csc_array(matrix != 0)
    row_count, pattern_count = matrix.shape
    rows = allocate_indices(matrix.nnz, row_count)
    rows[: matrix.nnz] = matrix.indices
    supports = np.diff(matrix.indptr).astype(np.int64)
    row_lists = Lists(compute_indptr(supports), rows, np.arange(pattern_count))
    return Occurrences(patterns, supports, [row_lists], row_count)
