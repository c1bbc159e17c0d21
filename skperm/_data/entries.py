"""The non-zero cells of a table: the intermediate format for conversions between all others."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Entries:
    """The non-zero cells of a table, in any order.

    Attributes
    ----------
    shape : (int, int)
    positions : ndarray of int64
        The flat index ``row * n_columns + column`` of each cell, without duplicates.
    values : ndarray or None
        The value of each cell, or None if all are 1.
    """

    shape: tuple[int, int]
    positions: np.ndarray
    values: np.ndarray | None = None

    def to_sorted(self) -> Entries:
        """Return a copy in ascending order of `positions`."""
        if self.values is None:
            return Entries(self.shape, np.sort(self.positions))
        order = np.argsort(self.positions)
        return Entries(self.shape, self.positions[order], self.values[order])

    def transpose(self) -> Entries:
        n_rows, n_columns = self.shape
        rows = self.positions // n_columns
        positions = (self.positions - rows * n_columns) * n_rows + rows
        return Entries((n_columns, n_rows), positions, self.values)

    def select_columns(self, columns: np.ndarray) -> Entries:
        """Return the entries of ``table[:, columns]``. Ascending `columns` keep the order."""
        new_indices = np.full(self.shape[1], -1)
        new_indices[columns] = np.arange(len(columns))
        rows, new_columns = np.divmod(self.positions, self.shape[1])
        is_selected = (new_columns := new_indices[new_columns]) >= 0
        values = None if self.values is None else self.values[is_selected]
        positions = (rows * len(columns) + new_columns)[is_selected]
        return Entries((self.shape[0], len(columns)), positions, values)

    def to_csr_indices(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the CSR arrays ``(indptr, indices)``. The entries must be sorted."""
        n_rows, n_columns = self.shape
        rows = self.positions // n_columns
        indptr = np.zeros(n_rows + 1, np.int64)
        np.cumsum(np.bincount(rows, minlength=n_rows), out=indptr[1:])
        return indptr, self.positions - rows * n_columns

    def to_dense(self, dtype: Any) -> np.ndarray:
        dense = np.zeros(self.shape, dtype)
        dense.reshape(-1)[self.positions] = 1 if self.values is None else self.values
        return dense

    def to_sparse(self, dtype: Any) -> sparse.csr_array:
        ordered = self.to_sorted()
        indptr, columns = ordered.to_csr_indices()
        values = np.ones(len(columns), dtype) if ordered.values is None else ordered.values
        # Several scikit-learn estimators reject 64-bit indices.
        index_type = np.int32 if max(*self.shape, len(columns)) < 2**31 else np.int64
        parts = (values, columns.astype(index_type), indptr.astype(index_type))
        return sparse.csr_array(parts, shape=self.shape)


def find_nonzero_entries(values: Any) -> Entries:
    """Return the sorted entries of an array, or of a canonical CSR array without stored zeros."""
    n_rows, n_columns = values.shape
    if sparse.issparse(values):
        rows = np.repeat(np.arange(n_rows, dtype=np.int64), np.diff(values.indptr))
        return Entries(values.shape, rows * n_columns + values.indices, values.data)
    if values.flags.f_contiguous and not values.flags.c_contiguous:
        return find_nonzero_entries(values.T).transpose().to_sorted()
    flat = values.reshape(-1)
    positions = np.flatnonzero(flat if flat.dtype == bool else flat != 0)
    return Entries(values.shape, positions.astype(np.int64, copy=False), flat[positions])
