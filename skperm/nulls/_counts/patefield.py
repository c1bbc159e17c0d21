"""Draw contingency tables with given row and column totals, by SciPy's Patefield algorithm."""

import numpy as np
from scipy.stats import random_table

from ..._data.adapters.tables import MAX_DENSE_CELLS
from ..._data.binary import compute_indptr
from ..._data.entries import Entries
from ...base import Dataset

# SciPy tabulates the log factorials up to a table's total for each sample.
MAX_TOTAL = 100_000_000


class PatefieldSampler:
    """A sampler that assigns the events of each stratum to its rows and columns independently."""

    def __init__(self, data: Dataset, strata: np.ndarray) -> None:
        self.data = data
        entries = data.packed
        if (total := entries.values.sum()) > MAX_TOTAL:
            raise ValueError(
                f"method='patefield' is limited to a total count of {MAX_TOTAL:,}; X has "
                f"{total:,.0f}. Use method='columns'."
            )
        rows, columns = np.divmod(entries.positions, entries.shape[1])
        boundaries = compute_indptr(np.bincount(strata[rows]))[1:-1]
        self.margins = [
            (*_sum_by_index(rows[cells], counts), *_sum_by_index(columns[cells], counts))
            for cells in np.split(np.argsort(strata[rows], kind="stable"), boundaries)
            if len(counts := entries.values[cells])
        ]
        shapes = [(len(margins[0]), len(margins[2])) for margins in self.margins]
        if (cell_count := np.prod(shapes, axis=1).sum()) > MAX_DENSE_CELLS:
            raise ValueError(
                f"method='patefield' draws dense tables, which are limited to {MAX_DENSE_CELLS:,} "
                f"cells; X needs {cell_count:,}. Use method='columns'."
            )
        self.can_move = any(min(shape) > 1 for shape in shapes)

    def __call__(self, seed: int) -> Dataset:
        rng = np.random.default_rng(seed)
        shape = self.data.packed.shape
        positions = []
        counts = []
        for rows, row_totals, columns, column_totals in self.margins:
            table = _draw_table(row_totals, column_totals, rng)
            row_indices, column_indices = np.nonzero(table)
            positions.append(rows[row_indices] * shape[1] + columns[column_indices])
            counts.append(table[row_indices, column_indices])
        # Unlike Entries, a CSR array is not cast to a dtype of X that is too narrow for it.
        sample = Entries(shape, np.concatenate(positions), np.concatenate(counts))
        return self.data.resampled(seed, sample.to_sparse(np.int64))


def _draw_table(
    row_totals: np.ndarray, column_totals: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return a random table with the given positive totals."""
    if min(len(row_totals), len(column_totals)) == 1:
        # There is only one such table, for which SciPy returns negative counts.
        return np.minimum.outer(row_totals, column_totals)
    return random_table.rvs(row_totals, column_totals, method="patefield", random_state=rng)


def _sum_by_index(indices: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct `indices`, and the sum of `counts` for each."""
    distinct, inverse = np.unique(indices, return_inverse=True)
    return distinct, np.bincount(inverse, counts).astype(np.int64)
