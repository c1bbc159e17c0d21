"""A collection of itemsets as padded arrays."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ..._data.labels import make_object_array


@dataclass(frozen=True)
class ItemsetTable:
    """Itemsets and their supports. Each row of `items` has column indices, padded with -1."""

    items: np.ndarray
    supports: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return np.count_nonzero(self.items >= 0, axis=1)

    def __getitem__(self, selection: Any) -> ItemsetTable:
        return ItemsetTable(self.items[selection], self.supports[selection])

    def to_sorted(self) -> ItemsetTable:
        """Return a copy with each row ascending, and the rows ordered by size, then by items."""
        items = sort_items(self.items)
        return ItemsetTable(items, self.supports)[np.lexsort((*items.T[::-1], self.sizes))]

    def to_patterns(self, names: pd.Index) -> np.ndarray:
        """Return the itemsets as an object array of frozensets of `names`."""
        lookup = make_object_array([convert_to_builtin(name) for name in names.tolist()])
        itemsets = np.empty(len(self.items), object)
        sizes = self.sizes
        for size in np.unique(sizes):
            rows = lookup[self.items[sizes == size, :size]].tolist()
            itemsets[sizes == size] = make_object_array(list(map(frozenset, rows)))
        return itemsets


def concatenate_tables(first: ItemsetTable, second: ItemsetTable) -> ItemsetTable:
    """Return the rows of `first` followed by those of `second`, padded to the same width."""
    width = max(first.items.shape[1], second.items.shape[1])
    items = np.full((len(first.items) + len(second.items), width), -1, np.int32)
    items[: len(first.items), : first.items.shape[1]] = first.items
    items[len(first.items) :, : second.items.shape[1]] = second.items
    return ItemsetTable(items, np.concatenate([first.supports, second.supports]))


def sort_items(items: np.ndarray) -> np.ndarray:
    """Return `items` with each row in ascending order and the -1 padding last."""
    # Viewed as unsigned, -1 is the largest value.
    return np.sort(items.view(np.uint32), axis=1).view(np.int32)


def convert_to_builtin(name: Any) -> Any:
    """Convert a NumPy string or integer to the built-in type. Return other values unchanged."""
    return name.item() if isinstance(name, np.str_ | np.integer) else name


def get_item_indices(itemsets: Sequence[Collection[Any]], names: Sequence[Any]) -> np.ndarray:
    """Return `itemsets` as indices into `names`, in the layout of ``ItemsetTable.items``.

    Raise KeyError for an item that is not in `names`.
    """
    index_of = {name: index for index, name in enumerate(names)}
    sizes = np.fromiter(map(len, itemsets), np.int64, len(itemsets))
    items = np.full((len(itemsets), sizes.max(initial=1)), -1, np.int32)
    is_item = np.arange(items.shape[1]) < sizes[:, None]
    items[is_item] = [index_of[name] for name in chain.from_iterable(itemsets)]
    # The order of a set depends on the process's hash seed, and would change the rounding.
    return sort_items(items)
