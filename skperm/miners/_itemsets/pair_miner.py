"""All pairs of columns."""

from typing import Any, Self

import numpy as np
import pandas as pd

from ..._checks import check_count
from ..._data.adapters.categorical import CategoricalContainer
from ..._data.binary import BinaryMatrix, assign_buckets
from ..._data.labels import ColumnNames
from ..._jit import kernel, u64
from ..._jit.intrinsics import count_shared_bits
from .itemset_miner import ItemReader
from .itemset_search import are_bitsets_cheaper
from .itemset_table import ItemsetTable

MAX_PAIRS = 5_000_000
_MIN_ID_VALUES = 20
_MAX_VALUES = 1000
# A kernel compares about this many words before it returns, so that Python can handle Ctrl-C.
_SLICE_WORK = 10**9


class PairMiner(ItemReader):
    """List every pair of columns of a 0/1 table, whether or not the two ever co-occur.

    The pairs are fixed in advance, so a test can find those that co-occur too rarely as well as
    too often, and gives each its own z-score. The null still randomizes the whole table.

    Parameters
    ----------
    min_frequency : int, default=1
        The minimum number of ones in a column.
    columns : list of column names or None, default=None
        The columns to pair, regardless of `min_frequency`. If X has no names, give indices.
    binarize : float or None, default=None
        Treat values above this threshold as 1 and all others as 0.

    Attributes
    ----------
    patterns_ : ndarray of frozenset
        The pairs, as column names or positions.
    supports_ : ndarray of int
        The number of rows that contain each pair.
    items_in_ : Index
        The names of all items.

    Examples
    --------
    >>> from skperm import PairMiner
    >>> miner = PairMiner().fit([[1, 1, 0], [1, 1, 0], [0, 0, 1]])
    >>> [sorted(pair) for pair in miner.patterns_], miner.supports_
    ([[0, 1], [0, 2], [1, 2]], array([2, 0, 0]))
    """

    def __init__(
        self, min_frequency: int = 1, columns: Any = None, *, binarize: float | None = None
    ) -> None:
        self.min_frequency = min_frequency
        self.columns = columns
        self.binarize = binarize

    def fit(self, X: Any, y: Any = None) -> Self:
        """Count the pairs in a table of zeros, ones and categories. `y` is ignored."""
        container, matrix = self._read_input(X)
        self.panel_ = panel = self._select_panel(matrix.margins.column_sums)
        if isinstance(container, CategoricalContainer) and self.columns is None:
            _check_no_id_columns(container, panel)
        if (n_pairs := len(panel) * (len(panel) - 1) // 2) > MAX_PAIRS:
            raise ValueError(
                f"There are {n_pairs:,} pairs, and the limit is {MAX_PAIRS:,}. Raise "
                "min_frequency, or select fewer columns with columns=[...]."
            )
        self.supports_ = count_pairs(matrix, panel)
        self.patterns_ = ItemsetTable(list_pairs(panel), self.supports_).to_patterns(self.items_in_)
        return self

    def _select_panel(self, column_sums: np.ndarray) -> np.ndarray:
        """Return the indices of `columns`, by default of those that reach `min_frequency`."""
        min_frequency = check_count(self.min_frequency, "min_frequency", 0)
        if self.columns is None:
            return np.flatnonzero(column_sums >= min_frequency)
        if not pd.api.types.is_list_like(self.columns) or iter(self.columns) is self.columns:
            raise TypeError(f"columns must be a list of column names; got {self.columns!r}.")
        return np.array(ColumnNames(self.items_in_).get_indices(self.columns, "columns"), np.int64)


def _check_no_id_columns(container: CategoricalContainer, panel: np.ndarray) -> None:
    """Raise ValueError if a categorical column has so many values in `panel` that it may be an id.

    The limit is half the row count, clipped to the range from `_MIN_ID_VALUES` to `_MAX_VALUES`.
    """
    value_counts = np.diff(np.searchsorted(panel, container.item_offsets))
    row_count = container.shape[0]
    if value_counts.max() > min(_MAX_VALUES, max(_MIN_ID_VALUES, row_count / 2)):
        name = container.columns[value_counts.argmax()]
        raise ValueError(
            f"The column {name!r} has {value_counts.max():,} distinct values in {row_count:,} "
            "rows, and each value would be paired with all others. If it holds ids, move it to "
            f"the index with X.set_index({name!r}). Otherwise raise min_frequency."
        )


def list_pairs(panel: np.ndarray) -> np.ndarray:
    """Return all pairs of the column indices in `panel`, one per row, in upper-triangle order."""
    return panel.astype(np.int32)[np.column_stack(np.triu_indices(len(panel), 1))]


def count_pairs(matrix: BinaryMatrix, panel: np.ndarray) -> np.ndarray:
    """Return the supports of ``list_pairs(panel)`` in `matrix`."""
    counts = np.zeros(len(panel) * (len(panel) - 1) // 2, np.int64)
    if not are_bitsets_cheaper(matrix.margins.row_sums, matrix.margins.column_sums[panel]):
        indptr, indices, _ = matrix.to_lists(0)
        _count_in_rows(indptr, indices, assign_buckets(panel, matrix.shape[1]), len(panel), counts)
        return counts
    bits = matrix.get_unordered_bitsets(panel)
    for first in range(0, len(panel), step := 1 + _SLICE_WORK // (1 + bits.size)):
        _count_in_bitsets(bits, first, min(first + step, len(panel)), counts)
    return counts


@kernel
def _count_in_bitsets(bits: np.ndarray, start: int, stop: int, counts: np.ndarray) -> None:
    """Write to `counts` the supports of the pairs with ``start <= first < stop``."""
    pair = start * (2 * len(bits) - start - 1) // 2
    for first in range(start, stop):
        for second in range(first + 1, len(bits)):
            counts[u64(pair)] = count_shared_bits(bits, first, bits, second)
            pair += 1


@kernel
def _count_in_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    panel_index_of: np.ndarray,
    panel_size: int,
    counts: np.ndarray,
) -> None:
    """Increment `counts` for each pair of panel items in each CSR row.

    `panel_index_of` maps a column to its index in the panel, or to `panel_size` if it is not in it.
    """
    row_items = np.empty(panel_size + 1, np.int64)
    for row in range(len(indptr) - 1):
        n_row_items = 0
        for entry in range(indptr[row], indptr[row + 1]):
            row_items[u64(n_row_items)] = panel_index_of[indices[u64(entry)]]
            n_row_items += row_items[u64(n_row_items)] < panel_size
        for i in range(n_row_items):
            for j in range(i):
                first = min(row_items[i], row_items[j])
                second = max(row_items[i], row_items[j])
                counts[u64((first * (2 * panel_size - first - 3) >> 1) + second - 1)] += 1
