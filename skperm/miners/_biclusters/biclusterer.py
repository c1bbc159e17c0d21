"""The base class of the biclustering estimators, and the error of a constant bicluster."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, BiclusterMixin
from sklearn.utils import Tags

from ..._data.adapters.tables import read_matrix
from ..._estimator import check_columns


class Biclusterer(BiclusterMixin, BaseEstimator):
    rows_: np.ndarray
    columns_: np.ndarray

    def _read_values(self, X: Any) -> np.ndarray:
        """Return X as a numeric array, and record its row and column labels."""
        container, values = read_matrix(X, allow_nan=True)
        check_columns(self, X, reset=True)
        self._index = container.index
        self._columns = container.columns
        return values

    @property
    def row_names_(self) -> list[pd.Index]:
        """The rows of each bicluster."""
        return [self._index[rows] for rows in self.rows_]

    @property
    def column_names_(self) -> list[pd.Index]:
        """The columns of each bicluster."""
        return [self._columns[columns] for columns in self.columns_]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


def compute_block_errors(
    values: np.ndarray, rows: np.ndarray, columns: np.ndarray, norm: str
) -> np.ndarray:
    """Return the error of each bicluster, given as masks in `rows` and `columns`, ignoring NaN.

    The error is the sum of absolute deviations from the median if `norm` is "l1", and otherwise the
    sum of squared deviations from the mean.
    """
    errors = np.zeros(len(rows))
    for index, (row_mask, column_mask) in enumerate(zip(rows, columns, strict=True)):
        block = values[row_mask][:, column_mask].ravel()
        block = block[~np.isnan(block)]
        if block.size and norm == "l1":
            errors[index] = np.abs(
                block - np.partition(block, block.size // 2)[block.size // 2]
            ).sum()
        elif block.size:
            block = block - block.sum() / block.size
            errors[index] = block @ block
    return errors
