"""Parse the `itemsets` parameter, whose supports a null preserves, and tabulate it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from scipy import sparse

from ..._data.labels import ColumnNames


def read_itemsets(itemsets: Any, columns: pd.Index) -> tuple[list[frozenset], list[list[int]]]:
    """Return the distinct itemsets of two or more items, as names and as sorted column indices."""
    if itemsets is None:
        return [], []
    if not is_list_like(itemsets) or isinstance(itemsets, Iterator | pd.DataFrame):
        raise TypeError(
            "itemsets must be a list of itemsets, as in [('a', 'b')]; got "
            f"{type(itemsets).__name__}."
        )
    column_names = ColumnNames(columns)
    distinct = {
        tuple(column_names.get_indices(itemset, f"The itemset {pattern!r}"))
        for pattern in itemsets
        for itemset in _expand_pattern(pattern)
    }
    # Sort, because the order of the itemsets affects the samples that a seed gives.
    positions = [list(itemset) for itemset in sorted(distinct) if len(itemset) > 1]
    return [frozenset(column_names.names[j] for j in itemset) for itemset in positions], positions


def _expand_pattern(pattern: Any) -> list[Any]:
    """Return the itemsets of `pattern`: a rule's two sides and their union, or `pattern` itself."""
    if hasattr(pattern, "antecedent"):
        return [*pattern, pattern.antecedent | pattern.consequent]
    if not is_list_like(pattern) or isinstance(pattern, Iterator):
        raise TypeError(
            f"itemsets must be a list of itemsets, as in [('a', 'b')], but contains {pattern!r}."
        )
    return [pattern]


def build_incidence(itemsets: list[list[int]], n_columns: int) -> sparse.csr_array:
    """Return the 0/1 matrix with a row for each of `itemsets` and `n_columns` columns."""
    indptr = np.cumsum([0, *map(len, itemsets)])
    parts = (np.ones(indptr[-1], np.int64), np.concatenate(itemsets), indptr)
    return sparse.csr_array(parts, shape=(len(itemsets), n_columns))


def build_padded_indices(incidence: sparse.csr_array) -> np.ndarray:
    """Return each row's nonzero columns, padded with at least one -1 to mark the end."""
    lengths = np.diff(incidence.indptr)
    table = np.full((len(lengths), lengths.max() + 1), -1, np.int32)
    table[np.arange(table.shape[1]) < lengths[:, None]] = incidence.indices
    return table
