"""Columns of polars, pyarrow and the other libraries that narwhals supports."""

import sys
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from ..labels import make_object_array
from .arrow import (
    as_chunked,
    get_pyarrow,
    is_arrow,
    replace_view_type,
    take_arrow_rows,
    wrap_in_pandas,
)
from .casting import cast_array
from .columns import Column, ColumnKind, Decoder, has_large_values
from .containers import Layout


def as_foreign(X: Any) -> Any:
    """Return X as a narwhals frame or series, or None if it is pandas or unsupported."""
    if isinstance(X, pd.DataFrame | pd.Series | np.ndarray | list) or sparse.issparse(X):
        return None
    native = as_chunked(X) if is_arrow(X) else X
    table = nw.from_native(native, pass_through=True, allow_series=True)
    if isinstance(table, nw.LazyFrame):
        raise TypeError("The table is lazy. Compute it first, as its collect() does.")
    return table if isinstance(table, nw.DataFrame | nw.Series) else None


def take_foreign_rows(X: Any, rows: np.ndarray) -> Any:
    """Return the `rows` of a foreign table or column, in its own type."""
    return take_arrow_rows(X, rows) if is_arrow(X) else as_foreign(X)[rows].to_native()


def as_pandas(X: Any, names: list[Any] | None = None) -> Any:
    """Return a foreign table, or its columns in `names`, in pandas, with no values merged.

    Any other X is unchanged, except for Arrow-backed columns of types that pandas cannot process.
    """
    if isinstance(X, pd.Series):
        return _convert_arrow_backed(X) if _needs_conversion(X.dtype) else X
    if isinstance(X, pd.DataFrame):
        converted = X
        for position, dtype in enumerate(X.dtypes.tolist()):
            if _needs_conversion(dtype):
                converted = converted.copy(deep=False)
                converted.isetitem(position, _convert_arrow_backed(X.iloc[:, position]))
        return converted
    table = as_foreign(X)
    if table is None:
        return X
    if isinstance(table, nw.Series):
        return _convert_column(table)
    columns = (each for each in table.iter_columns() if names is None or each.name in names)
    return pd.DataFrame({column.name: _convert_column(column) for column in columns}, copy=False)


def _needs_conversion(dtype: Any) -> bool:
    if not isinstance(dtype, pd.ArrowDtype):
        return False
    arrow_type = dtype.pyarrow_dtype
    return get_pyarrow().types.is_nested(arrow_type) or replace_view_type(arrow_type) != arrow_type


def _convert_arrow_backed(series: pd.Series) -> pd.Series:
    return ArrowBackedColumn(series).series.set_axis(series.index).rename(series.name)


def has_numpy_equivalent(dtype: Any) -> bool:
    """Return whether the narwhals `dtype` is a boolean, integer or float type that NumPy has."""
    is_integer = dtype.is_integer() and not isinstance(dtype, nw.Int128 | nw.UInt128)
    return bool(is_integer or dtype.is_float() or dtype.is_boolean())


def _convert_column(column: Any) -> pd.Series:
    """Return the narwhals `column` in pandas. Text becomes a Categorical, which is faster."""
    dtype = column.dtype
    if has_numpy_equivalent(dtype):
        values = _convert_numbers(column)
    elif dtype in (nw.String, nw.Categorical, nw.Enum):
        values = _convert_text(column)
    elif dtype.is_temporal():
        values = _convert_times(column)
    elif dtype.is_decimal() and _has_few_digits(column):
        values = column.cast(nw.Float64).to_numpy()
    else:
        values = make_object_array(column.to_list())
    return pd.Series(values, dtype=values.dtype, name=column.name, copy=False)


def _has_few_digits(column: Any) -> bool:
    """Return whether floats distinguish all digits of the decimals in `column`."""
    magnitude = column.cast(nw.Float64).abs().max() or 0
    return bool(magnitude * 10**column.dtype.scale < 10**sys.float_info.dig)


def _convert_numbers(column: Any) -> Any:
    """Return a NumPy array or, for integers or booleans with nulls, a masked pandas array."""
    if column.dtype.is_float() or not column.null_count():
        return column.to_numpy()
    is_null = column.is_null().to_numpy()
    if column.dtype.is_boolean():
        return pd.arrays.BooleanArray(column.fill_null(False).to_numpy(), is_null)
    return pd.arrays.IntegerArray(column.fill_null(0).to_numpy(), is_null)


def _convert_text(column: Any) -> pd.Categorical:
    """Return a Categorical whose categories are in their declared order, or else sorted."""
    if column.implementation.is_pyarrow():
        native = column.to_native()
        column = as_foreign(native.cast(replace_view_type(native.type)))
    is_ordered = column.dtype != nw.String and nw.is_ordered_categorical(column)
    declared = column.cat.get_categories().to_list() if is_ordered else []
    # polars numbers categories faster than text. narwhals misreads nulls in pyarrow's.
    column = column.cast(nw.Categorical if column.implementation.is_polars() else nw.String)
    levels = sorted(column.unique().drop_nulls().to_list())
    if declared:
        ranks = {str(level): rank for rank, level in enumerate(declared)}
        levels.sort(key=lambda level: ranks[level])
    if not levels:
        return pd.Categorical([None] * len(column))
    codes = column.replace_strict(levels, range(len(levels)), return_dtype=nw.Int32)
    return pd.Categorical.from_codes(codes.fill_null(-1).to_numpy(), levels, validate=False)


def _convert_times(column: Any) -> Any:
    dtype = column.dtype
    if dtype == nw.Time:
        times = make_object_array(column.to_list())
        if len(set(times)) == column.n_unique():
            return times
        # Python's times of day have no nanoseconds, so they merged distinct values.
        return pd.to_timedelta(_convert_numbers(column.cast(nw.Int64)), unit="ns").array
    if dtype == nw.Date:
        return column.to_numpy().astype(object)
    times = pd.Index(column.to_numpy())
    time_zone = getattr(dtype, "time_zone", None)
    return (times.tz_localize("UTC").tz_convert(time_zone) if time_zone else times).array


class ForeignColumn(Column):
    """A narwhals series. Its decoders return NumPy arrays or series of its own library."""

    def __init__(self, column: Any) -> None:
        self.name = column.name
        self.column = column
        self.dtype = column.dtype

    @cached_property
    def series(self) -> pd.Series:
        return _convert_column(self.column)

    @cached_property
    def kind(self) -> ColumnKind:
        if self.dtype.is_numeric() or self.dtype.is_boolean():
            return ColumnKind.NUMBERS
        return ColumnKind.TIMES if self.dtype.is_temporal() else super().kind

    @cached_property
    def numbers(self) -> np.ndarray:
        if not (self.dtype.is_numeric() or self.dtype.is_boolean()):
            return super().numbers
        is_plain = self.dtype.is_float() or not self.column.null_count()
        if is_plain and has_numpy_equivalent(self.dtype):
            return self.column.to_numpy()
        if self.dtype.is_integer() and has_numpy_equivalent(self.dtype):
            return self.column.to_numpy().astype(np.float64, copy=False)
        return self.column.cast(nw.Float64).to_numpy()

    def rank_numbers(self) -> np.ndarray:
        if self.dtype.is_decimal():
            ranks = self.column.rank("dense")
            return ranks.fill_null((ranks.max() or 0) + 1).to_numpy().astype(np.int64) - 1
        # A null ranks after NaN.
        ranks = 2 * super().rank_numbers() + self.column.is_null().to_numpy()
        return np.unique_inverse(ranks).inverse_indices

    def is_castable_from(self, number_type: np.dtype) -> bool:
        if self.dtype.is_float():
            null_count = self.column.null_count()
            return not null_count or null_count == np.count_nonzero(np.isnan(self.numbers))
        if not has_numpy_equivalent(self.dtype):
            return False
        return number_type.kind != "f" or not has_large_values(self.numbers)

    def make_cast_decoder(self) -> Decoder:
        if not has_numpy_equivalent(self.dtype):
            return np.asarray
        if not self.column.null_count():
            return partial(cast_array, dtype=self.numbers.dtype)
        number_type = self.column[:0].to_numpy().dtype
        return partial(_cast_with_nulls, number_type, self.column.implementation)

    def make_row_decoder(self, rows: np.ndarray) -> Decoder:
        return partial(take_foreign_rows, take_foreign_rows(self.column.to_native(), rows))


def _cast_with_nulls(number_type: np.dtype, backend: Any, numbers: np.ndarray) -> Any:
    """Return a series of `backend` with nulls for NaN, as `number_type` if no value changes."""
    is_null = pd.isna(numbers)
    values = cast_array(np.where(is_null, 0, numbers), number_type)
    if backend.is_pyarrow():
        return get_pyarrow().array(values, mask=is_null)
    column = nw.new_series("", values, backend=backend)
    return column.scatter(np.flatnonzero(is_null), None).to_native()


class ArrowBackedColumn(ForeignColumn):
    """A pandas column of an ``ArrowDtype``. pyarrow reads it, as pandas fails on some types."""

    def __init__(self, series: pd.Series) -> None:
        super().__init__(as_foreign(get_pyarrow().array(series.array)))
        self.name = series.name

    def make_cast_decoder(self) -> Decoder:
        return partial(_decode_for_pandas, super().make_cast_decoder())

    def make_row_decoder(self, rows: np.ndarray) -> Decoder:
        return partial(_decode_for_pandas, super().make_row_decoder(rows))


def _decode_for_pandas(decoder: Decoder, values: Any) -> Any:
    return wrap_in_pandas(decoder(np.asarray(values)))


class NarwhalsLayout(Layout):
    def __init__(self, table: Any) -> None:
        super().__init__(pd.RangeIndex(len(table)), pd.Index(table.columns))
        self.backend = table.implementation

    def build(self, columns: Sequence[Any]) -> Any:
        named_columns = dict(zip(self.columns.tolist(), columns, strict=True))
        return nw.from_dict(named_columns, backend=self.backend).to_native()
