"""Operations on the rows of X, and of the metadata that has an entry for each row."""

from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from .adapters.foreign import as_foreign
from .adapters.registry import count_rows, take_rows


class WrappedInput:
    """Holds an X that scikit-learn cannot index. Any selection of its rows is the whole X."""

    def __init__(self, X: Any, row_count: int) -> None:
        self.X = X
        self.shape = (row_count,)

    def __getitem__(self, rows: Any) -> Self:
        return self


def unwrap(X: Any) -> Any:
    return X.X if isinstance(X, WrappedInput) else X


def is_per_row(value: Any, n_rows: int | None) -> bool:
    return count_rows(value) == n_rows


def stack_permuted_columns(X: Any, columns: np.ndarray, orders: np.ndarray) -> Any:
    """Return copies of table X, stacked. In copy i, ``columns[i]`` has the rows ``orders[i]``."""
    copy_count, row_count = orders.shape
    rows = np.tile(np.arange(row_count), copy_count)
    stacked = take_rows(X, rows)
    if sparse.issparse(X):
        values = X.tocsc()[:, columns].toarray().T.astype(float)
        changes = np.take_along_axis(values, orders, axis=1) - values
        cells = (changes.ravel(), (np.arange(len(rows)), columns.repeat(row_count)))
        result = (stacked + sparse.coo_array(cells, stacked.shape)).tocsr()
        # scikit-learn's trees take 32-bit indices only.
        indices = sparse.safely_cast_index_arrays(result, np.int32)
        return sparse.csr_array((result.data, *indices), result.shape)
    if isinstance(stacked, np.ndarray):
        stacked[np.arange(len(rows)), columns.repeat(row_count)] = X[
            orders, columns[:, None]
        ].ravel()
        return stacked
    is_pandas = isinstance(X, pd.DataFrame)
    table = nw.from_native(stacked.reset_index(drop=True)) if is_pandas else as_foreign(stacked)
    permuted = []
    for index, (column, order) in enumerate(zip(columns.tolist(), orders, strict=True)):
        sources = np.arange(len(rows))
        sources[index * row_count : (index + 1) * row_count] = order
        original = table[:, column]
        taken = nw.from_native(take_rows(original.to_native(), sources), series_only=True)
        permuted.append(nw.maybe_reset_index(taken).alias(original.name))
    return table.with_columns(permuted).to_native()
