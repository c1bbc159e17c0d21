"""Find the conjunctions of conditions, as frequent itemsets of a table with an item for each."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ..._data.adapters.frames import Frame
from ..._data.binary import count_set_bits
from ..._data.labels import make_object_array
from ..._garbage_collection import pause_garbage_collection
from .._itemsets.covers import compute_covers
from .._itemsets.itemset_search import ItemsetSearch, Limits, TooManyItemsetsError
from .._itemsets.itemset_table import ItemsetTable, concatenate_tables, get_item_indices
from .binning import BinnedTable
from .conditions import Subgroup, match_conditions


@dataclass(frozen=True)
class SubgroupTable:
    """Subgroups as `itemsets` of the conditions of `binned`.

    ``parents[i, k]`` is the index of subgroup i without its condition k, or -1 if it has none.
    """

    binned: BinnedTable
    itemsets: ItemsetTable
    parents: np.ndarray

    @classmethod
    def from_patterns(
        cls, patterns: Sequence[Subgroup], frame: Frame, column_names: Sequence[Hashable]
    ) -> SubgroupTable:
        """Return the table of `patterns` in `frame`, whose columns have `column_names`."""
        conjunctions = [pattern.conditions for pattern in patterns]
        conditions = list(dict.fromkeys(chain.from_iterable(conjunctions)))
        masks = match_conditions(conditions, frame, column_names)
        binned = BinnedTable.from_masks(conditions, masks)
        items = get_item_indices(conjunctions, conditions)
        supports = count_set_bits(_compute_cover_bits(binned, items))
        return cls(binned, ItemsetTable(items, supports), np.full(items.shape, -1))

    def match_rows(self, indices: list[int] | slice) -> np.ndarray:
        """Return a mask of the rows for each of the subgroups at `indices`."""
        packed = _compute_cover_bits(self.binned, self.itemsets.items[indices]).view(np.uint8)
        return np.unpackbits(packed, 1, self.binned.row_count, bitorder="little").view(bool)

    @pause_garbage_collection()
    def to_patterns(self, indices: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the subgroups at `indices` as an object array."""
        conditions = make_object_array(self.binned.conditions)
        selected = self.itemsets[indices]
        sizes = selected.sizes
        patterns = np.empty(len(sizes), object)
        for size in np.unique(sizes):
            rows = conditions[selected.items[sizes == size, :size]].tolist()
            patterns[sizes == size] = make_object_array([Subgroup(tuple(row)) for row in rows])
        return patterns


def _compute_cover_bits(binned: BinnedTable, items: np.ndarray) -> np.ndarray:
    """Return the bitset of the rows that satisfy each row of the padded condition indices."""
    used, positions = np.unique(np.where(items < 0, items[:, :1], items), return_inverse=True)
    return compute_covers(binned.build_matrix(used), positions.reshape(items.shape))


def search_subgroups(
    binned: BinnedTable, limits: Limits, bin_count: int
) -> tuple[SubgroupTable, list[int]]:
    """Return the subgroups within `limits`, and the bin count that each length was searched with.

    A conjunction is omitted if it has the same rows without one of its conditions. The subgroups
    are sorted by length and then by their conditions.
    """
    condition_count = len(binned.conditions)
    itemsets = ItemsetTable(np.empty((0, 1), np.int32), np.empty(0, np.int64))
    selected = np.arange(condition_count)
    parent_blocks = []
    bin_counts = []
    # A subgroup's key is (1 + its prefix's index) * condition_count + its last condition. The
    # keys ascend, and the largest integer is a sentinel.
    keys = np.array([np.iinfo(np.int64).max])
    for length in range(1, limits.max_len + 1):
        length_limits = limits._replace(max_len=length)
        found, selected, bin_count = _search_length(binned, length_limits, selected, bin_count)
        bin_counts.append(bin_count)
        subsets = [np.delete(found.items, position, axis=1) for position in range(length)]
        parents = np.column_stack([_locate(each, keys, condition_count) for each in subsets])
        # Index -1 is the whole table, and index -2 an omitted conjunction.
        parent_supports = np.append(itemsets.supports, [0, binned.row_count])[parents]
        kept = np.flatnonzero(np.all(found.supports[:, None] < parent_supports, axis=1))
        if not len(kept):
            break
        new_keys = (1 + parents[kept, -1]) * condition_count + found.items[kept, -1]
        order = np.argsort(new_keys)
        keys = np.insert(keys, len(keys) - 1, new_keys[order])
        itemsets = concatenate_tables(itemsets, found[kept[order]])
        parent_blocks.append(parents[kept[order]])
    all_parents = np.full(itemsets.items.shape, -1, np.int32)
    sizes = itemsets.sizes
    for length, block in enumerate(parent_blocks, 1):
        all_parents[sizes == length, :length] = block
    return SubgroupTable(binned, itemsets, all_parents), bin_counts


def _locate(items: np.ndarray, keys: np.ndarray, condition_count: int) -> np.ndarray:
    """Return the index in `keys` of each row of `items`: -1 if it is empty, and -2 if absent."""
    indices = np.full(len(items), -1)
    for column in items.T:
        queries = (1 + indices) * condition_count + column
        indices = np.searchsorted(keys, queries)
        indices[keys[indices] != queries] = -2
    return indices


def _search_length(
    binned: BinnedTable, limits: Limits, selected: np.ndarray, bin_count: int
) -> tuple[ItemsetTable, np.ndarray, int]:
    """Return the frequent conjunctions of exactly ``limits.max_len`` of the `selected` conditions.

    `bin_count` is halved until the search is within ``limits.max_itemsets``. The conditions that
    remain and their bin count are returned too.
    """
    length = limits.max_len
    matrix = binned.build_matrix(selected)
    try:
        found = ItemsetSearch(matrix.margins, limits).mine_tree(matrix).to_table()
    except TooManyItemsetsError:
        if bin_count > 2:
            bin_count = max(2, bin_count // 2)
            return _search_length(binned, limits, binned.merge_bins(selected, bin_count), bin_count)
        raise ValueError(
            f"Even with 2 bins, X has more than max_subgroups={limits.max_itemsets:,} conjunctions "
            f"of up to {length} conditions in {limits.min_count} rows or more. Lower max_len, "
            "raise min_support or max_subgroups, or drop columns."
        ) from None
    found = found[found.sizes == length]
    items = selected[found.items[found.items >= 0]].reshape(-1, length).astype(np.int32)
    return ItemsetTable(np.sort(items, axis=1), found.supports), selected, bin_count
