"""What narwhals lacks for pyarrow: record batches, arrays, view types and exact schemas."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .containers import Layout


def get_pyarrow() -> Any:
    """Return the pyarrow module, which is imported if any of its objects exist, or else None."""
    return sys.modules.get("pyarrow")


def is_arrow(X: object) -> bool:
    pa = get_pyarrow()
    return pa is not None and isinstance(X, pa.Table | pa.RecordBatch | pa.ChunkedArray | pa.Array)


def as_chunked(X: Any) -> Any:
    """Return a record batch as a table, an array as a chunked array, and any other X unchanged."""
    pa = get_pyarrow()
    if isinstance(X, pa.RecordBatch):
        return pa.Table.from_batches([X])
    return pa.chunked_array([X]) if isinstance(X, pa.Array) else X


def replace_view_type(arrow_type: Any) -> Any:
    """Return `arrow_type` with offsets in place of string views, which few functions support."""
    pa = get_pyarrow()
    if pa.types.is_dictionary(arrow_type):
        value_type = replace_view_type(arrow_type.value_type)
        return pa.dictionary(arrow_type.index_type, value_type, arrow_type.ordered)
    replacements = [(pa.string_view(), pa.large_string()), (pa.binary_view(), pa.large_binary())]
    return next((plain for view, plain in replacements if view == arrow_type), arrow_type)


def take_arrow_rows(X: Any, rows: np.ndarray) -> Any:
    """Return the `rows` of an Arrow table or column of any type, in the same class and type."""
    pa = get_pyarrow()
    if hasattr(X, "schema"):
        columns = [_as_array(take_arrow_rows(column, rows)) for column in X.columns]
        return type(X).from_arrays(columns, schema=X.schema)
    if (plain_type := replace_view_type(X.type)) != X.type:
        return X.cast(plain_type).take(rows).cast(X.type)
    try:
        return X.take(rows)
    except pa.ArrowNotImplementedError:  # The type is run-end encoded, or has nested views.
        array = _as_array(X)
        taken = pa.concat_arrays([array[:0], *(array.slice(row, 1) for row in rows.tolist())])
        return taken if X is array else pa.chunked_array([taken])


def _as_array(column: Any) -> Any:
    """Return a NumPy array or a chunked array as one Arrow array."""
    pa = get_pyarrow()
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column if isinstance(column, pa.Array) else pa.array(column)


def wrap_in_pandas(column: Any) -> Any:
    """Return a NumPy or Arrow `column` as an Arrow-backed pandas array."""
    return pd.arrays.ArrowExtensionArray(_as_array(column))


class ArrowLayout(Layout):
    """Builds tables or record batches, with the nullability and metadata of the original."""

    def __init__(self, table: Any) -> None:
        super().__init__(pd.RangeIndex(len(table)), pd.Index(table.column_names))
        self.table_type = type(table)
        self.schema = table.schema

    def build(self, columns: Sequence[Any]) -> Any:
        arrays = list(map(_as_array, columns))
        if [array.type for array in arrays] == self.schema.types:
            return self.table_type.from_arrays(arrays, schema=self.schema)
        return self.table_type.from_arrays(arrays, names=self.schema.names)
