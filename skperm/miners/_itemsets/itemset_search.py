"""Plan and run the search for frequent itemsets on a packed matrix."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._data.binary import (
    BinaryMatrix,
    ListMatrix,
    Margins,
    assign_buckets,
    compute_indptr,
    count_padded_words,
)
from ..._data.binary_kernels import scatter_major_indices
from .closed_kernel import search_closed
from .itemset_kernel import (
    BORDER,
    ITEM,
    N_CHILDREN,
    NODE_WIDTH,
    PARENT,
    SUPPORT,
    SearchParameters,
    extract_itemsets,
    search_bitsets,
    search_lists,
)
from .itemset_lists import ItemsetLists, list_items
from .itemset_table import ItemsetTable

# The border has at most max(_BORDER_PAIRS, n_ones // _ONES_PER_BORDER_PAIR) pairs.
_BORDER_PAIRS = 2**17
_ONES_PER_BORDER_PAIR = 4
_MIN_CLOSED_CAPACITY = 2**22
_SORTED_LENGTHS = 6  # itemsets of fewer items than this skip all rows that are too short


class Limits(NamedTuple):
    """Search limits. Itemsets of 3 or more items must also reach `min_long_count`."""

    min_count: int
    min_len: int
    max_len: int
    max_itemsets: int
    is_automatic: bool = False
    min_long_count: int = 0

    def get_min_count(self, size: int) -> int:
        """Return the support threshold for itemsets of `size` items."""
        return max(self.min_count, self.min_long_count if size > 2 else 0)

    def are_frequent(self, table: ItemsetTable) -> np.ndarray:
        """Return for each itemset of `table` whether it reaches the threshold for its size."""
        return table.supports >= np.where(table.sizes > 2, self.get_min_count(3), self.min_count)


class TooManyItemsetsError(ValueError):
    @classmethod
    def from_limits(cls, limits: Limits) -> TooManyItemsetsError:
        return cls(
            f"More than {limits.max_itemsets:,} itemsets have a support of "
            f"{limits.min_count} or more. Raise min_support, set max_len (3 is usual), or raise "
            "max_itemsets."
        )


class ItemsetTree(NamedTuple):
    """The nodes that a search recorded, laid out as `itemset_kernel` describes."""

    search: ItemsetSearch
    nodes: np.ndarray

    @property
    def is_frequent(self) -> np.ndarray:
        """A mask of the nodes that are search results, not border or non-closed nodes."""
        is_interior = self.nodes[:, N_CHILDREN] != BORDER
        return is_interior & (self.nodes[:, SUPPORT] >= self.search.limits.min_count)

    def to_table(self, is_selected: np.ndarray | None = None) -> ItemsetTable:
        """Return the itemsets of the selected nodes: by default the frequent ones, of any size."""
        if is_selected is None:
            is_selected = self.is_frequent
        rows = np.flatnonzero(is_selected)
        items = extract_itemsets(self.nodes, self.search.ranked, rows)
        return ItemsetTable(items, self.nodes[rows, SUPPORT].astype(np.int64))


class SearchResult(NamedTuple):
    """Itemsets in arbitrary order, and the search whose limits they satisfy."""

    search: ItemsetSearch
    itemsets: ItemsetTree | ItemsetTable

    def to_table(self) -> ItemsetTable:
        return self.itemsets.to_table() if isinstance(self.itemsets, ItemsetTree) else self.itemsets

    def to_lists(self) -> ItemsetLists:
        """Return the itemsets that have at least `min_len` items."""
        limits = self.search.limits
        if isinstance(self.itemsets, ItemsetTable):
            return ItemsetLists.from_table(self.itemsets[self.itemsets.sizes >= limits.min_len])
        nodes = self.itemsets.nodes
        is_frequent = self.itemsets.is_frequent
        starts, items, rows = list_items(nodes, self.search.ranked, is_frequent, limits.min_len)
        return ItemsetLists(starts, items, nodes[rows, SUPPORT].astype(np.int64))


class ItemsetSearch:
    """A thread-safe search that can be reused for any matrix with the given `margins`."""

    def __init__(self, margins: Margins, limits: Limits) -> None:
        self.margins = margins
        self.limits = limits
        frequent = np.flatnonzero(margins.column_sums >= limits.min_count)
        self.ranked = frequent[np.argsort(-margins.column_sums[frequent], kind="stable")]
        self.supports = margins.column_sums[self.ranked]
        self.starts = compute_indptr(self.supports)
        self.rank_of = assign_buckets(self.ranked, len(margins.column_sums))
        self.uses_bitsets = are_bitsets_cheaper(margins.row_sums, self.supports)
        self._singles = np.zeros((len(frequent), NODE_WIDTH), np.int32)
        self._singles[:, PARENT] = -1
        self._singles[:, SUPPORT] = self.supports
        self._singles[:, ITEM] = np.arange(len(frequent))
        self._row_indices = np.arange(len(margins.row_sums), dtype=np.uint32)
        self._no_partners = np.zeros_like(self.ranked)
        # Increased when a tree overflows. An underestimate only causes a repeated search.
        self._tree_capacity = len(frequent) + 2**16

    def mine_tree(self, matrix: BinaryMatrix, with_border: bool = False) -> ItemsetTree:
        """Return the frequent itemsets of up to `max_len` items and, if requested, the border.

        If automatic limits yield more than `max_itemsets`, the thresholds are raised. The `search`
        of the result has the limits that were used.
        """
        try:
            return ItemsetTree(self, self._search_frequent(matrix, with_border))
        except TooManyItemsetsError as error:
            preserve_pairs = self.limits.is_automatic and self._has_few_pairs(matrix)
            return self._double_thresholds(error, preserve_pairs).mine_tree(matrix, with_border)

    def mine_closed(self, matrix: BinaryMatrix) -> SearchResult:
        """Return the closed itemsets of up to `max_len` items. Automatic thresholds may rise."""
        try:
            return SearchResult(self, ItemsetTree(self, self._search_closed(matrix)))
        except TooManyItemsetsError as error:
            return self._double_thresholds(error).mine_closed(matrix)

    def _has_few_pairs(self, matrix: BinaryMatrix) -> bool:
        """Return whether the frequent items and pairs number at most 3/4 of `max_itemsets`."""
        limits = self.limits._replace(max_len=2, max_itemsets=3 * self.limits.max_itemsets // 4)
        try:
            ItemsetSearch(self.margins, limits._replace(is_automatic=False)).mine_tree(matrix)
        except TooManyItemsetsError:
            return False
        return True

    def _double_thresholds(
        self, error: TooManyItemsetsError, preserve_pairs: bool = False
    ) -> ItemsetSearch:
        """Return a search with doubled thresholds, or raise `error` if the user set the threshold.

        With `preserve_pairs`, the threshold for pairs is unchanged. Automatic limits need this
        fallback because the margins do not predict the number of frequent itemsets in structured
        data.
        """
        if not self.limits.is_automatic:
            raise error
        limits = self.limits._replace(
            min_count=self.limits.min_count * (1 if preserve_pairs else 2),
            min_long_count=2 * self.limits.get_min_count(3),
        )
        return ItemsetSearch(self.margins, limits)

    def _search_frequent(self, matrix: BinaryMatrix, with_border: bool) -> np.ndarray:
        """Return the tree nodes of the frequent itemsets, from the bitset or the list kernel."""
        n_partners = self._border_partners if with_border else self._no_partners
        if self.uses_bitsets:
            columns, widths = self._build_item_bitsets(matrix)
            return self._run_kernel(
                search_bitsets, lambda: (columns, widths, n_partners), with_border
            )
        indptr, indices, row_indices = matrix.to_lists(0)
        # Reserve a length field and the items for each row. Skip rows with fewer than 2 items.
        row_offsets = np.add(indptr[:-1], self._row_indices, dtype=np.uint32, casting="unsafe")
        stops, tid_lists = self._build_tid_lists(indptr, indices, row_offsets, 2)

        def make_arguments() -> tuple[np.ndarray, ...]:
            row_buffer = np.zeros(len(indices) + len(row_indices), indices.dtype)
            return self.starts, stops, tid_lists, row_buffer, np.empty_like(row_buffer), n_partners

        return self._run_kernel(search_lists, make_arguments, with_border)

    def _search_closed(self, matrix: BinaryMatrix) -> np.ndarray:
        """Return the tree nodes of the closed itemsets."""
        indptr, indices, _ = matrix.to_lists(0)
        _, tid_lists = self._build_tid_lists(indptr, indices, self._row_indices, 1)
        ranks = self.rank_of[indices[: indptr[-1]]]
        return self._run_kernel(
            search_closed, lambda: (self.starts, tid_lists, indptr, ranks), False
        )

    def _build_item_bitsets(self, matrix: BinaryMatrix) -> tuple[np.ndarray, np.ndarray]:
        """Return the item bitsets and `widths`: all rows of >= k items are in ``widths[k]`` words.

        If `matrix` is stored by row, the rows are ordered by decreasing length, so that the search
        can skip the short ones.
        """
        row_ranks, widths = self._row_layout
        if matrix.axis == 1 or widths[-1] == widths[0]:
            return matrix.get_unordered_bitsets(self.ranked), widths[:1].repeat(len(widths))
        rows = matrix.to_lists(0)
        matrix = ListMatrix(
            self.margins, 0, rows._replace(major_indices=row_ranks.take(rows.major_indices))
        )
        return matrix.to_bitsets(1, self.ranked), widths

    @cached_property
    def _row_layout(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's rank by decreasing length, and the `widths` of `_build_item_bitsets`."""
        lengths = self.margins.row_sums
        row_ranks = np.empty(len(lengths), np.uint32)
        row_ranks[np.argsort(-lengths, kind="stable")] = self._row_indices
        counts = (
            max(1, int(np.sum(lengths >= min_length))) for min_length in range(_SORTED_LENGTHS)
        )
        return row_ranks, np.array(list(map(count_padded_words, counts)))

    def _build_tid_lists(
        self, indptr: np.ndarray, indices: np.ndarray, row_ids: np.ndarray, min_length: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the end offset of each item's tid-list, and the concatenated tid-lists.

        The lists begin at ``self.starts`` and contain the `row_ids` of the rows that have at least
        `min_length` items.
        """
        tid_lists = np.empty(indptr[-1], np.uint32)
        cursors = self.starts.astype(np.uint32)
        scatter_major_indices(
            indptr, indices, row_ids, self.rank_of, cursors, tid_lists, min_length
        )
        return cursors.astype(np.int64), tid_lists

    def _run_kernel(
        self, kernel: Any, make_arguments: Callable[[], tuple], with_border: bool
    ) -> np.ndarray:
        """Run `kernel` over all roots and return the tree nodes. Retry if the tree overflows.

        Raise `TooManyItemsetsError` above `max_itemsets`. Auxiliary (border or non-closed) nodes do
        not count toward that limit.
        """
        limits = self.limits
        n_items = len(self.ranked)
        n_rows = len(self.margins.row_sums)
        params = SearchParameters(
            n_rows=n_rows,
            min_count=limits.min_count,
            min_long_count=limits.get_min_count(3),
            max_len=limits.max_len,
            max_itemsets=limits.max_itemsets,
            with_border=with_border,
        )
        # With max_len=1 the search is needed only to determine which items are closed.
        first_root = n_items if limits.max_len == 1 and kernel is not search_closed else 0
        # Untouched memory pages cost nothing, and repeating the closed itemset search is slow.
        capacity = max(self._tree_capacity, _MIN_CLOSED_CAPACITY if kernel is search_closed else 0)
        while True:
            tree = np.empty((capacity, NODE_WIDTH), np.int32)
            arguments = make_arguments()
            tree[:n_items] = self._singles
            root = first_root
            n_nodes = n_items
            n_auxiliary = 0
            while root < n_items and n_nodes - n_auxiliary <= limits.max_itemsets:
                root, n_nodes, n_auxiliary = kernel(
                    params, *arguments, tree, root, n_nodes, n_auxiliary
                )
            if n_nodes - n_auxiliary > limits.max_itemsets:
                raise TooManyItemsetsError.from_limits(limits)
            if n_nodes <= capacity:
                return tree[:n_nodes]
            self._tree_capacity = capacity = n_nodes + n_nodes // 4

    @cached_property
    def _border_partners(self) -> np.ndarray:
        """For each item, the number of top-ranked items with which it can form a border pair.

        If there are too many pairs, those with the largest product of supports are selected.
        """
        max_pairs = max(_BORDER_PAIRS, self.starts[-1] // _ONES_PER_BORDER_PAIR)
        ranks = np.arange(len(self.ranked))
        min_product = 1.0
        while True:
            n_large = np.searchsorted(-self.supports, -min_product / self.supports, "right")
            if (n_partners := np.minimum(n_large, ranks)).sum() <= max_pairs:
                return n_partners
            min_product *= 1.25


def are_bitsets_cheaper(row_sums: np.ndarray, supports: np.ndarray) -> bool:
    """Return whether items with these `supports` are cheaper to pair by bitset than by row."""
    lengths = row_sums * (supports.sum() / max(row_sums.sum(), 1))
    list_cost = np.sum(lengths * (4 + lengths))
    return bool(len(supports) ** 2 * (2 + count_padded_words(len(row_sums)) / 12) < list_cost)
