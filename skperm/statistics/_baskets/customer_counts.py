"""Count the distinct customers whose baskets contain each itemset."""

import numpy as np

from ..._data.binary import BinaryMatrix
from ..._jit import kernel
from ...miners._itemsets.itemset_lists import ItemsetLists, ItemsetTidLists
from ...miners._itemsets.itemset_table import ItemsetTable


def count_customers(matrix: BinaryMatrix, table: ItemsetTable, customers: np.ndarray) -> np.ndarray:
    """Return for each itemset of `table` the number of distinct `customers` among its rows."""
    counts = np.zeros(len(table.supports), np.int64)
    for occurrences in ItemsetTidLists(matrix, ItemsetLists.from_table(table)):
        _count_distinct(*occurrences, customers, counts)
    return counts


@kernel
def _count_distinct(
    indptr: np.ndarray,
    rows: np.ndarray,
    itemset_indices: np.ndarray,
    customers: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add to ``counts[itemset_indices[i]]`` the distinct customer count of list i of `rows`."""
    last_list_indices = np.full(len(customers), -1)
    for list_index in range(len(itemset_indices)):
        for row in rows[indptr[list_index] : indptr[list_index + 1]]:
            counts[itemset_indices[list_index]] += last_list_indices[customers[row]] != list_index
            last_list_indices[customers[row]] = list_index
