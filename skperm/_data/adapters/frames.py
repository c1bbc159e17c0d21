"""Read a table whose columns may differ in type, and record how to restore each column."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from .arrow import ArrowLayout, is_arrow
from .casting import cast_column
from .columns import Column, ColumnKind, Decoder, has_large_values
from .containers import (
    ArrayContainer,
    ColumnwiseContainer,
    FrameContainer,
    Layout,
    PandasLayout,
    TableContainer,
)
from .foreign import ArrowBackedColumn, ForeignColumn, NarwhalsLayout, as_foreign
from .number_lookup import NumberLookup


class Frame(ABC):
    """Column-wise access to a table. `layout` builds other tables of its type and labels."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._columns: dict[int, Column] = {}
        if layout.columns.has_duplicates:
            name = layout.columns[layout.columns.duplicated()].tolist()[0]
            raise ValueError(
                f"The column name {name!r} is repeated. Rename or merge those columns."
            )

    @abstractmethod
    def _make_column(self, index: int) -> Column: ...

    def get_column(self, index: int) -> Column:
        if index not in self._columns:
            self._columns[index] = self._make_column(index)
        return self._columns[index]

    def find_non_numeric_columns(self) -> dict[int, Column]:
        """Return the columns that do not hold real numbers, by index."""
        indices = self._find_non_primitive_indices()
        columns = {index: self.get_column(index) for index in indices}
        return {j: column for j, column in columns.items() if column.kind is not ColumnKind.NUMBERS}

    def _find_non_primitive_indices(self) -> Sequence[int]:
        """Return the indices of the columns whose dtype alone does not say how to read them."""
        return range(self.layout.shape[1])

    def read_table(self) -> tuple[TableContainer, Any]:
        """Return the container and the numbers of all columns."""
        values, decoders = self.read_numbers(range(self.layout.shape[1]))
        is_sparse = sparse.issparse(values)
        return ColumnwiseContainer(self.layout, values.dtype, decoders, is_sparse), values

    def read_numbers(self, indices: Sequence[int]) -> tuple[Any, list[Decoder]]:
        """Return the columns at `indices` as an array or a CSR array, and a decoder for each."""
        return self._read_dense(indices, np.dtype(bool))

    def _read_dense(
        self, indices: Sequence[int], min_type: np.dtype
    ) -> tuple[np.ndarray, list[Decoder]]:
        """Return what `read_numbers` does, as an array whose dtype can also hold `min_type`."""
        if not indices:
            return np.empty((self.layout.shape[0], 0), min_type), []
        arrays = [self.get_column(index).numbers for index in indices]
        number_type = np.result_type(min_type, *{array.dtype for array in arrays})
        values = np.stack(arrays, dtype=number_type).T
        decoders = []
        keys_by_position = {}
        for position, column in enumerate(map(self.get_column, indices)):
            if column.is_castable_from(values.dtype):
                decoders.append(column.make_cast_decoder())
                continue
            ranks = column.rank_numbers()
            decoders.append(lookup := NumberLookup(column, ranks))
            keys_by_position[position] = lookup.keys[ranks]
        if keys_by_position:
            values = values.astype(np.promote_types(values.dtype, np.float64), copy=False)
        for position, keys in keys_by_position.items():
            values[:, position] = keys
        return values, decoders


class NumericArrayFrame(Frame):
    def __init__(self, array: np.ndarray, layout: Layout) -> None:
        super().__init__(layout)
        self.array = array

    def _make_column(self, index: int) -> Column:
        return Column(pd.Series(self.array[:, index], name=index))

    def _find_non_primitive_indices(self) -> Sequence[int]:
        return ()

    def read_table(self) -> tuple[TableContainer, Any]:
        return ArrayContainer(self.array.shape, self.array.dtype), self.array


class ForeignFrame(Frame):
    def __init__(self, X: Any) -> None:
        table = as_foreign(X)
        check_shape(table.shape)
        self.series = list(table.iter_columns())
        super().__init__(ArrowLayout(X) if is_arrow(X) else NarwhalsLayout(table))

    def _make_column(self, index: int) -> Column:
        return ForeignColumn(self.series[index])


class PandasFrame(Frame):
    """Reads primitive and sparse columns in bulk, as a table of baskets has thousands."""

    def __init__(self, frame: pd.DataFrame, layout: Layout | None = None) -> None:
        check_shape(frame.shape)
        super().__init__(layout or PandasLayout(frame.index.copy(), frame.columns.copy()))
        self.frame = frame
        self.dtypes = frame.dtypes.tolist()

    def _make_column(self, index: int) -> Column:
        is_arrow_backed = isinstance(self.dtypes[index], pd.ArrowDtype)
        return (ArrowBackedColumn if is_arrow_backed else Column)(self.frame.iloc[:, index])

    def _find_non_primitive_indices(self) -> Sequence[int]:
        return [index for index, dtype in enumerate(self.dtypes) if dtype.kind not in "biuf"]

    def read_table(self) -> tuple[TableContainer, Any]:
        container, values = super().read_table()
        uniform_dtype = values.dtype
        if container.is_sparse:
            uniform_dtype = pd.SparseDtype(values.dtype, values.dtype.type(0))
        if all(dtype == uniform_dtype for dtype in self.dtypes):
            container = FrameContainer(self.layout, values.dtype, container.is_sparse)
        return container, values

    def read_numbers(self, indices: Sequence[int]) -> tuple[Any, list[Decoder]]:
        dtypes = [self.dtypes[index] for index in indices]
        is_whole = len(indices) == len(self.dtypes)
        frame = self.frame if is_whole else self.frame.iloc[:, list(indices)]
        if any(map(_is_zero_filled, dtypes)):
            return self._read_sparse(frame, indices)
        if dtypes and all(isinstance(dtype, np.dtype) for dtype in dtypes):
            casts = {dtype: partial(cast_column, dtype=dtype) for dtype in set(dtypes)}
            if all(dtype.kind in "biuf" for dtype in casts):
                values = frame.to_numpy(np.result_type(*casts))
                if len(casts) == 1 or values.dtype.kind != "f" or not has_large_values(values):
                    return values, [casts[dtype] for dtype in dtypes]
        return super().read_numbers(indices)

    def _read_sparse(
        self, frame: pd.DataFrame, indices: Sequence[int]
    ) -> tuple[sparse.csr_array, list[Decoder]]:
        """Return what `read_numbers` does. `frame` has the columns at `indices`, some sparse."""
        rows = {}
        numbers = {}
        decoders: dict[int, Decoder] = {}
        for index, (_, column) in zip(indices, frame.items(), strict=True):
            array = column.array
            if _is_zero_filled(array.dtype) and not _has_large_integers(array.sp_values):
                rows[index] = array.sp_index.indices
                numbers[index] = array.sp_values
                decoders[index] = partial(cast_column, dtype=array.dtype)
        dense_indices = [index for index in indices if index not in rows]
        min_type = np.result_type(bool, *{array.dtype for array in numbers.values()})
        dense, dense_decoders = self._read_dense(dense_indices, min_type)
        rows.update(dict.fromkeys(dense_indices, np.arange(len(frame), dtype=np.int32)))
        numbers.update(zip(dense_indices, dense.T, strict=True))
        decoders.update(zip(dense_indices, dense_decoders, strict=True))
        parts = [np.concatenate([part[index] for index in indices]) for part in (numbers, rows)]
        indptr = np.cumsum([0, *(len(rows[index]) for index in indices)])
        values = convert_to_csr(sparse.csc_array((*parts, indptr), shape=frame.shape))
        return values, [decoders[index] for index in indices]


def _is_zero_filled(dtype: Any) -> bool:
    """Return whether `dtype` is that of a sparse column of numbers whose fill value is zero."""
    if not isinstance(dtype, pd.SparseDtype) or dtype.kind not in "biuf":
        return False
    return pd.notna(dtype.fill_value) and not dtype.fill_value


def _has_large_integers(values: np.ndarray) -> bool:
    return values.dtype.kind in "iu" and has_large_values(values)


def check_shape(shape: tuple[int, ...]) -> None:
    """Raise ValueError unless `shape` is that of a table with at least one row and column."""
    if len(shape) != 2:
        raise ValueError(
            f"X must be a table of rows and columns; got {len(shape)} dimension(s), shape {shape}. "
            "Reshape your data, or convert lists of items with skperm.datasets.to_baskets(X)."
        )
    if 0 in shape:
        check_array(np.empty(shape))


def convert_to_csr(matrix: Any) -> sparse.csr_array:
    """Return a CSR copy of `matrix` with sorted indices, and no duplicates or stored zeros."""
    values = sparse.csr_array(matrix.copy())
    values.sum_duplicates()
    values.eliminate_zeros()
    return values
