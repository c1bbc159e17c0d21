"""Match by label: per-row pandas objects to the rows of X, and later baskets to its columns."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from .adapters.foreign import as_pandas
from .adapters.registry import get_column_names
from .customers import CUSTOMER_LEVEL


def match_index(values: pd.Series | pd.DataFrame, index: pd.Index) -> Any:
    """Return `values` in the order of `index`, or None if a label is missing or ambiguous."""
    if values.index.equals(index):
        return values
    if CUSTOMER_LEVEL in index.names and index.nlevels > values.index.nlevels:
        return match_index(values, index.droplevel(CUSTOMER_LEVEL))
    if values.index.has_duplicates:
        # A column of an order-line table repeats each basket's id and value.
        codes = [column.factorize()[0] for _, column in pd.DataFrame(values).items()]
        row_codes = pd.DataFrame(np.column_stack([values.index.factorize()[0], *codes]))
        values = values[~row_codes.duplicated().to_numpy()]
    if not values.index.is_unique:
        return None
    # Also compare as strings, because ids that were read from a file are strings.
    for source_index, target_index in (
        (values.index, index),
        (values.index.map(str), index.map(str)),
    ):
        if source_index.is_unique and np.all((rows := source_index.get_indexer(target_index)) >= 0):
            return values.iloc[rows]
    return None


def make_mismatch_error(name: str) -> ValueError:
    return ValueError(
        f"The index of {name} does not name each row of X once. To match them by position, "
        f"pass {name}.to_numpy()."
    )


def align_rows(values: Any, X: Any, name: str) -> Any:
    """Return `values` in the row order of X if both are pandas objects, and otherwise as it is.

    Rows are matched by position if the labels differ and either index is the default RangeIndex.
    """
    pandas_types = pd.Series | pd.DataFrame
    if not (isinstance(values, pandas_types) and isinstance(X, pandas_types)):
        return values
    has_default_index = any(table.index.equals(pd.RangeIndex(len(table))) for table in (values, X))
    if has_default_index and len(values) != len(X):
        return values
    if values.ndim == 2 and len(values) == values.shape[1] and values.columns.equals(values.index):
        columns = match_index(values.T, X.index)
        values = values if columns is None else columns.T
    matched = match_index(values, X.index)
    # A default index is not matched to duplicate labels, such as those of concatenated frames.
    if matched is not None and (X.index.is_unique or not has_default_index):
        return matched.set_axis(X.index)
    if has_default_index:
        return values
    raise make_mismatch_error(name)


def align_items(X: Any, names: list[Any] | None, item_names: Collection[Any]) -> Any:
    """Return the frame X with the columns `names`: without others, and with zeros for absent ones.

    Only columns in `item_names` may be absent. Otherwise, or if either side has no names, X is
    returned unchanged, for the caller's check of its columns.
    """
    given_names = get_column_names(X)
    if names is None or given_names is None or given_names == names:
        return X
    frame = as_pandas(X)
    if isinstance(frame.columns, pd.RangeIndex) or frame.columns.has_duplicates:
        return X
    # Also compare as text, because item numbers that were read from a file are text.
    index_by_text = {str(name): index for index, name in enumerate(given_names)}
    index_by_name = {name: index for index, name in enumerate(given_names)}
    indices = [index_by_name.get(name, index_by_text.get(str(name), -1)) for name in names]
    absent_names = {name for name, index in zip(names, indices, strict=True) if index < 0}
    if not absent_names <= set(item_names):
        return X
    is_sparse = any(isinstance(dtype, pd.SparseDtype) for dtype in frame.dtypes.tolist())
    zeros = np.zeros(len(frame), bool)
    absent_column = pd.Series(pd.arrays.SparseArray(zeros) if is_sparse else zeros, frame.index)
    padded = pd.concat([frame, absent_column], axis=1, ignore_index=True)
    return padded.iloc[:, indices].set_axis(pd.Index(names, tupleize_cols=False), axis=1)
