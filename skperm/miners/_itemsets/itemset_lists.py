"""Itemsets as variable-length lists, and their tid-lists (the rows that contain them)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from ..._data.binary import (
    BinaryMatrix,
    ListMatrix,
    Lists,
    allocate_indices,
    assign_buckets,
    compute_indptr,
    locate_selected_lists,
)
from ..._data.labels import make_object_array
from ..._jit import kernel, u64
from ..._jit.bitsets import has_bit
from .itemset_kernel import ITEM, PARENT
from .itemset_table import ItemsetTable, convert_to_builtin

# Tid-lists are built in chunks of about this many row indices, and cached if the chunks are few.
_CHUNK_SIZE = 2**22
_MAX_CACHED_CHUNKS = 16


@dataclass(frozen=True)
class ItemsetLists:
    """Itemsets in CSR layout, without padding: itemset i is ``items[starts[i]:starts[i + 1]]``."""

    starts: np.ndarray
    items: np.ndarray
    supports: np.ndarray

    @classmethod
    def from_table(cls, table: ItemsetTable) -> ItemsetLists:
        return cls(compute_indptr(table.sizes), table.items[table.items >= 0], table.supports)

    def __len__(self) -> int:
        return len(self.supports)

    def take(self, indices: np.ndarray) -> ItemsetLists:
        starts, sources = locate_selected_lists(self.starts, indices)
        return ItemsetLists(starts, self.items[sources], self.supports[indices])

    def to_table(self) -> ItemsetTable:
        """Return the itemsets as a padded `ItemsetTable`."""
        sizes = np.diff(self.starts)
        items = np.full((len(sizes), sizes.max(initial=1)), -1, np.int32)
        items[np.arange(items.shape[1]) < sizes[:, None]] = self.items
        return ItemsetTable(items, self.supports)

    def to_patterns(self, names: pd.Index) -> np.ndarray:
        """Return the itemsets as an object array of frozensets of `names`."""
        items = make_object_array(list(map(convert_to_builtin, names.tolist())))[
            self.items
        ].tolist()
        bounds = map(slice, self.starts[:-1].tolist(), self.starts[1:].tolist(), strict=True)
        return np.fromiter(map(frozenset, map(items.__getitem__, bounds)), object, len(self))


@kernel
def list_items(
    tree: np.ndarray, ranked_items: np.ndarray, is_selected: np.ndarray, min_len: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the itemsets of the selected nodes that have at least `min_len` items.

    The result is their CSR offsets, their column indices (root first) and their node indices.
    """
    sizes = np.empty(len(tree), np.int32)
    nodes = np.empty(len(tree), np.int64)
    starts = np.zeros(len(tree) + 1, np.int64)
    n_lists = 0
    for node in range(len(tree)):
        sizes[node] = 1 if node < len(ranked_items) else sizes[tree[node, PARENT]] + 1
        if is_selected[node] and sizes[node] >= min_len:
            nodes[n_lists] = node
            starts[n_lists + 1] = starts[n_lists] + sizes[node]
            n_lists += 1
    items = np.empty(starts[n_lists], np.int32)
    for list_index in range(n_lists):
        node = nodes[list_index]
        for entry in range(starts[list_index + 1] - 1, starts[list_index] - 1, -1):
            items[u64(entry)] = ranked_items[u64(tree[u64(node), ITEM])]
            node = tree[u64(node), PARENT]
    return starts[: n_lists + 1].copy(), items, nodes[:n_lists].copy()


class ItemsetTidLists:
    """An iterable over the itemsets' tid-lists: one `Lists` per chunk, the last chunk first."""

    def __init__(self, matrix: BinaryMatrix, itemsets: ItemsetLists) -> None:
        self.itemsets = itemsets
        self.n_rows = matrix.shape[0]
        matrix = ListMatrix(matrix.margins, 1, matrix.to_lists(1))
        unique_items = np.flatnonzero(np.bincount(itemsets.items, minlength=1))
        self.bits = matrix.to_bitsets(1, unique_items)
        self.bitset_index_of = assign_buckets(unique_items, matrix.shape[1])
        starts, self.row_indices, column_indices = matrix.to_lists(1)
        self.ranges = np.column_stack([starts[:-1], starts[1:]])[np.argsort(column_indices)]
        ends = compute_indptr(itemsets.supports)
        boundaries = np.searchsorted(ends, np.arange(_CHUNK_SIZE, ends[-1], _CHUNK_SIZE))
        self.boundaries = np.unique([0, *boundaries, len(itemsets)])

    def __iter__(self) -> Iterator[Lists]:
        return (
            iter(self._cached_chunks)
            if len(self.boundaries) <= _MAX_CACHED_CHUNKS
            else self._iter_chunks()
        )

    @cached_property
    def _cached_chunks(self) -> list[Lists]:
        return list(self._iter_chunks())

    def _iter_chunks(self) -> Iterator[Lists]:
        for first, last in reversed(list(pairwise(self.boundaries))):
            starts = compute_indptr(self.itemsets.supports[first:last])
            rows = allocate_indices(starts[-1], self.n_rows)
            lists = self.itemsets.starts[first : last + 1], self.itemsets.items
            _fill_tid_lists(
                *lists, self.ranges, self.row_indices, self.bitset_index_of, self.bits, starts, rows
            )
            yield Lists(starts, rows, np.arange(first, last))


@kernel
def _fill_tid_lists(
    item_starts: np.ndarray,
    items: np.ndarray,
    ranges: np.ndarray,
    row_indices: np.ndarray,
    bitset_index_of: np.ndarray,
    bits: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Write the tid-list of itemset i to ``rows[starts[i]:starts[i + 1]]``.

    The rows of the first item are filtered by each further item, reusing the result for the prefix
    shared with the previous itemset. ``stack[ends[d - 1]:ends[d]]`` are the rows that contain the
    first d items.
    """
    # No itemset has more items than there are bitsets.
    ends = np.zeros(len(bits) + 1, np.int64)
    stack = np.empty(64 * bits.shape[1] + 1, rows.dtype)
    depth = 0
    for itemset in range(len(starts) - 1):
        offset = item_starts[itemset]
        support = starts[itemset + 1] - starts[itemset]
        size = item_starts[itemset + 1] - offset
        prefix_length = 0
        while (
            prefix_length < min(depth, size)
            and items[offset + prefix_length] == items[item_starts[itemset - 1] + prefix_length]
        ):
            prefix_length += 1
        depth = prefix_length
        if depth == 0:
            depth = 1
            ends[1] = ranges[items[offset], 1] - ranges[items[offset], 0]
            for index in range(ends[1]):
                stack[index] = row_indices[u64(ranges[items[offset], 0] + index)]
        while ends[depth] - ends[depth - 1] > support:
            if len(stack) <= 2 * ends[depth]:
                stack = np.concatenate((stack, stack, stack))
            bitset_index = u64(bitset_index_of[items[offset + depth]])
            stack_size = u64(ends[depth])
            for index in range(u64(ends[depth - 1]), u64(ends[depth])):
                row = stack[stack_size] = stack[index]
                stack_size += u64(has_bit(bits, bitset_index, row))
            depth += 1
            ends[depth] = stack_size
        for index in range(support):
            rows[u64(starts[itemset] + index)] = stack[u64(ends[depth - 1] + index)]
