"""Shuffle each column, or each one-hot group of columns, on its own and within strata."""

import numpy as np

from .._data.binary import ListMatrix, Lists, Margins, allocate_indices, compute_indptr
from .._data.entries import Entries
from .._data.one_hot import Groups
from ._shuffle_kernel import assign_rows, fill_columns


class ColumnShuffle:
    """A function from a seed to a sample with each column shuffled within `strata`.

    Only nonzero cells are assigned rows, so dense and sparse input give the same samples.
    """

    def __init__(self, entries: Entries, groups: Groups, strata: np.ndarray) -> None:
        self.shape = n_rows, n_columns = entries.shape
        by_column = entries.transpose().to_sorted()
        self.values = by_column.values
        self.indptr, rows = by_column.to_csr_indices()
        self.columns = np.repeat(np.arange(n_columns), np.diff(self.indptr))
        block_of_column = np.arange(n_columns)
        for group in groups:
            block_of_column[group] = group[0]
        # The entries of one block in one stratum get distinct rows.
        stratum_sizes = np.bincount(strata)
        entry_group_ids = block_of_column[self.columns] * len(stratum_sizes) + strata[rows]
        self.out_indices = np.argsort(entry_group_ids, kind="stable").astype(np.uint32)
        group_ids, counts = np.unique(entry_group_ids, return_counts=True)
        bounds = compute_indptr(stratum_sizes)
        group_strata = group_ids % len(stratum_sizes)
        self.layout = (
            compute_indptr(counts),
            np.column_stack([bounds[:-1], bounds[1:]])[group_strata],
        )
        self.candidate_rows = np.argsort(strata, kind="stable").astype(np.uint32)
        self.margins = Margins(np.bincount(rows, minlength=n_rows), np.diff(self.indptr))
        self.preserves_row_sums = bool(np.all(counts == stratum_sizes[group_strata]))

    def sample_lists(self, seed: int) -> Lists:
        """Return the row indices of each column's nonzero cells in the sample for `seed`."""
        rows = allocate_indices(len(self.out_indices), self.shape[0])
        assign_rows(*self.layout, self.candidate_rows.copy(), self.out_indices, seed, rows)
        return Lists(self.indptr, rows, np.arange(self.shape[1], dtype=np.uint32))

    def compute_row_sums(self, lists: Lists) -> np.ndarray:
        return np.bincount(lists.indices[: len(self.out_indices)], minlength=self.shape[0])

    def __call__(self, seed: int) -> ListMatrix | Entries | np.ndarray:
        lists = self.sample_lists(seed)
        margins = self.margins
        if (
            self.values is not None
            and self.values.itemsize <= 8
            and 2 * len(self.values) > self.shape[0] * self.shape[1]
        ):
            cells = np.zeros(self.shape, self.values.dtype)
            fill_columns(
                self.indptr, lists.indices, _view_as_unsigned(self.values), _view_as_unsigned(cells)
            )
            return cells
        if self.values is not None:
            rows = lists.indices[: len(self.out_indices)]
            return Entries(self.shape, rows * np.int64(self.shape[1]) + self.columns, self.values)
        if not self.preserves_row_sums:
            margins = margins._replace(row_sums=self.compute_row_sums(lists))
        return ListMatrix(margins, 1, lists)


def _view_as_unsigned(values: np.ndarray) -> np.ndarray:
    """Return `values` as unsigned integers of the same size, as numba lacks some dtypes."""
    return values.view(f"u{values.itemsize}")
