"""The adapters that split an array, a sparse matrix or a frame into numbers and a container."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .columns import has_large_values
from .containers import ArrayLayout, SparseContainer, TableContainer
from .foreign import as_foreign, take_foreign_rows
from .frames import ForeignFrame, Frame, NumericArrayFrame, PandasFrame, check_shape, convert_to_csr
from .registry import ContainerAdapter, find_adapter, register_adapter

MAX_DENSE_CELLS = 250_000_000
LISTS_REMEDY = (
    "If each row is a list of items, convert them with skperm.datasets.to_baskets(X). If the "
    "columns are attributes, pass a DataFrame."
)


def read_table(X: Any) -> tuple[TableContainer, Any]:
    """Return X's container and its numbers: an array, which may be a view, or a CSR array."""
    container, values = find_adapter(X).read(X)
    if not isinstance(container, TableContainer):
        raise ValueError(f"X must be a table of numbers; got {type(X).__name__}.")
    return container, values


@register_adapter
class ArrayAdapter(ContainerAdapter):
    """Reads arrays and nested lists. It is the fallback for any other type."""

    def is_supported(self, X: object) -> bool:
        return True

    def read(self, X: Any) -> tuple[TableContainer, Any]:
        return self.split_columns(X).read_table()

    def split_columns(self, X: Any) -> Frame:
        array = _convert_to_array(X)
        layout = ArrayLayout(array, isinstance(X, list | tuple))
        if array.dtype.kind in "biuf":
            return NumericArrayFrame(array, layout)
        if array.dtype.kind in "mM":
            return PandasFrame(pd.DataFrame(array), layout)
        return PandasFrame(pd.DataFrame(array.astype(object), dtype=object), layout)

    def is_numeric_table(self, X: Any) -> bool:
        try:
            array = np.asarray(X)
        except ValueError:  # The rows differ in length.
            return False
        return array.ndim == 2 and array.dtype.kind in "biufc"


@register_adapter
class NarwhalsAdapter(ContainerAdapter):
    """Reads the frames of polars, pyarrow and other libraries that narwhals supports."""

    def is_supported(self, X: object) -> bool:
        return as_foreign(X) is not None

    def read(self, X: Any) -> tuple[TableContainer, Any]:
        return ForeignFrame(X).read_table()

    def split_columns(self, X: Any) -> Frame | None:
        return None if self.is_numeric_table(X) else ForeignFrame(X)

    def take_rows(self, X: Any, rows: np.ndarray) -> Any:
        return take_foreign_rows(X, rows)

    def get_column_names(self, X: Any) -> list[Hashable] | None:
        return getattr(as_foreign(X), "columns", None)

    def is_numeric_table(self, X: Any) -> bool:
        dtypes = getattr(as_foreign(X), "schema", {}).values()
        return bool(dtypes) and all(each.is_numeric() or each.is_boolean() for each in set(dtypes))


@register_adapter
class SparseAdapter(ContainerAdapter):
    def is_supported(self, X: object) -> bool:
        return sparse.issparse(X)

    def read(self, X: Any) -> tuple[TableContainer, Any]:
        _check_real_table(X)
        values = convert_to_csr(X)
        return SparseContainer(values.shape, values.dtype, type(X)), values

    def take_rows(self, X: Any, rows: np.ndarray) -> Any:
        return X.tocsr()[rows].asformat(X.format)

    def is_numeric_table(self, X: Any) -> bool:
        return bool(X.ndim == 2)


@register_adapter
class PandasAdapter(ContainerAdapter):
    def is_supported(self, X: object) -> bool:
        return isinstance(X, pd.DataFrame | pd.Series)

    def read(self, X: Any) -> tuple[TableContainer, Any]:
        return PandasFrame(X).read_table()

    def split_columns(self, X: Any) -> Frame | None:
        return None if self.is_numeric_table(X) else PandasFrame(X)

    def take_rows(self, X: Any, rows: np.ndarray) -> Any:
        return X.iloc[rows]

    def get_column_names(self, X: Any) -> list[Hashable] | None:
        return list(X.columns) if X.ndim == 2 else None

    def is_numeric_table(self, X: Any) -> bool:
        return X.ndim == 2 and all(dtype.kind in "biuf" for dtype in X.dtypes.tolist())


def _convert_to_array(X: Any) -> np.ndarray:
    """Return X as a 2-D array, of objects where a common dtype would change a value."""
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError(f"The rows of X differ in length. {LISTS_REMEDY}") from error
    _check_real_table(array)
    kind = array.dtype.kind
    if np.ma.is_masked(X):
        is_float_exact = kind in "bf" or (kind in "iu" and not has_large_values(array))
        return np.where(X.mask, np.nan, array if is_float_exact else array.astype(object))
    if isinstance(X, list | tuple) and (kind in "US" or (kind == "f" and has_large_values(array))):
        cells = np.array(X, object)
        return array if all(isinstance(cell, float) for cell in cells.flat) else cells
    return array


def read_dense(X: Any, *, allow_nan: bool = False) -> tuple[TableContainer, np.ndarray]:
    """Return X's container and a float64 copy. Reject infinity, and NaN unless `allow_nan`."""
    container, values = read_table(X)
    if sparse.issparse(values):
        if values.shape[0] * values.shape[1] > MAX_DENSE_CELLS:
            raise ValueError(
                f"This method makes X dense, which is limited to {MAX_DENSE_CELLS:,} cells; X has "
                f"shape {values.shape}. Keep fewer rows or columns."
            )
        values = values.toarray()
    values = np.array(values, dtype=np.float64, order="C")
    is_invalid = np.isinf(values) if allow_nan else ~np.isfinite(values)
    if is_invalid.any():
        first = int(is_invalid.argmax())
        value = "NaN" if np.isnan(values.flat[first]) else "infinity"
        raise ValueError(
            f"X holds {value} in {container.locate(first)}. Drop that row or impute the value."
        )
    return container, values


def read_matrix(X: Any, *, allow_nan: bool = False) -> tuple[TableContainer, np.ndarray]:
    """Return X's container and a float64 copy. X must have at least 2 rows and 2 columns."""
    container, values = read_dense(X, allow_nan=allow_nan)
    if min(values.shape) < 2:
        raise ValueError(
            "X needs 2 rows and 2 columns or more; got "
            f"{values.shape[0]} sample(s) and {values.shape[1]} feature(s)."
        )
    return container, values


def _check_real_table(X: Any) -> None:
    check_shape(X.shape)
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported. Pass X.real if nothing is imaginary.")
