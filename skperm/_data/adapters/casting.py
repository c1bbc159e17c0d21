"""Casts that restore a dtype, unless that would change a value."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse


def cast_array(values: Any, dtype: np.dtype) -> Any:
    """Return `values` as `dtype`, or unchanged if that is no float and would change a value."""
    if values.dtype == dtype or dtype.kind == "f":
        return values.astype(dtype, copy=False)
    with np.errstate(invalid="ignore"):
        if sparse.issparse(values):
            is_lossless = np.array_equal(values.data.astype(dtype), values.data)
            return values.astype(dtype) if is_lossless else values
        converted = values.astype(dtype)
    return converted if np.array_equal(converted, values) else values


def cast_to_objects(values: Any, dtype: np.dtype) -> np.ndarray:
    """Return `values` as Python objects, which correspond to `dtype` if that changes no value."""
    return cast_array(np.asarray(values), dtype).astype(object)


def cast_column(column: Any, dtype: Any) -> Any:
    """Return the array `column` as the pandas `dtype`, or unchanged if a value would change."""
    if column.dtype == dtype:
        return column
    values = np.asarray(column)
    if isinstance(dtype, np.dtype):
        return cast_array(values, dtype)
    present = values[pd.notna(values)]
    if isinstance(dtype, pd.CategoricalDtype):
        codes = pd.Index(dtype.categories.to_numpy(float)).get_indexer(values.astype(float))
        if np.count_nonzero(codes >= 0) < len(present):
            return column
        return pd.Categorical.from_codes(codes, dtype=dtype)
    number_type = getattr(dtype, "numpy_dtype", None) or dtype.subtype
    values_to_cast = present if hasattr(dtype, "numpy_dtype") else values
    if cast_array(values_to_cast, number_type).dtype != number_type and number_type.kind != "O":
        return column
    return pd.Series(values, copy=False).astype(dtype).array
