"""Containers, which convert packed numbers back to the type, dtype and labels of X.

A dtype is restored unless that would change a value, as it would for real-valued samples of an
integer table.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..._garbage_collection import pause_garbage_collection
from ..entries import Entries, find_nonzero_entries
from .casting import cast_array
from .columns import Decoder
from .number_lookup import NumberLookup
from .registry import count_rows, get_column_names


class Container(ABC):
    """Records what is needed to convert packed data back to the type of X.

    Attributes
    ----------
    shape : tuple of int
        That of X. The first entry counts the rows.
    index, columns : Index or None
        The labels of the rows and of the columns.
    has_index : bool
        Whether `index` comes from X, so that a Series of strata or labels is aligned with it.
    """

    shape: tuple[int, ...]
    index: pd.Index | None = None
    columns: pd.Index | None = None
    has_index = False

    @abstractmethod
    def restore(self, packed: Any) -> Any:
        """Return `packed` in the type of X. The result may share memory with `packed`."""

    def get_labels(self) -> Any:
        """Return a value whose repr differs if the names or attributes outside `packed` do."""
        return None


class PassthroughContainer(Container):
    """The container of an X that is not packed, because nothing reads or randomizes its cells."""

    def __init__(self, X: Any) -> None:
        self.shape = getattr(X, "shape", (count_rows(X) or 0,))
        self.has_index = isinstance(X, pd.DataFrame | pd.Series)
        self.index = X.index if self.has_index else pd.RangeIndex(next(iter(self.shape), 0))
        self.columns = X.columns if isinstance(X, pd.DataFrame) else get_column_names(X)

    def restore(self, packed: Any) -> Any:
        return packed


class TableContainer(Container):
    """The container of a table of numbers of dtype `number_type`. A subclass writes ``_wrap``."""

    shape: tuple[int, int]
    is_sparse = False

    def __init__(self, shape: tuple[int, int], number_type: np.dtype) -> None:
        self.shape = shape
        self.number_type = number_type
        self.index: pd.Index = pd.RangeIndex(shape[0])
        self.columns: pd.Index = pd.RangeIndex(shape[1])

    def restore(self, data: Any) -> Any:
        """Return an array, a sparse matrix, Entries or a packed matrix in the type of X."""
        return self._wrap(self.to_array(data))

    def to_array(self, data: Any) -> Any:
        """Return `data` as an array or, if X is sparse, a sparse matrix, with the dtype of X."""
        if hasattr(data, "to_entries"):
            data = data.to_entries()
        if isinstance(data, Entries):
            data = (data.to_sparse if self.is_sparse else data.to_dense)(self.number_type)
        elif self.is_sparse:
            data = (
                data if sparse.issparse(data) else find_nonzero_entries(data).to_sparse(data.dtype)
            )
        elif sparse.issparse(data):
            data = data.toarray()
        return cast_array(data, self.number_type)

    def to_compact_array(self, data: Any, max_density: float = 0.1) -> Any:
        """Return `data` as sparse if X is sparse and within `max_density`, else dense."""
        max_count = max_density * math.prod(self.shape)
        data = data.to_entries() if hasattr(data, "to_entries") else data
        if isinstance(data, Entries) and len(data.positions) > max_count:
            return data.to_dense(self.number_type)
        if isinstance(data, np.ndarray) and (
            not self.is_sparse or np.count_nonzero(data) > max_count
        ):
            return cast_array(data, self.number_type)
        return densify_if_full(self.to_array(data), max_density)

    def restore_unlabeled(self, data: Any, max_density: float = 1) -> Any:
        """Return the cheapest table that an estimator which ignores labels reads as it reads X."""
        return self.to_compact_array(data, max_density)

    def get_labels(self) -> tuple[list[Any], list[Any]]:
        return self.index.tolist(), self.columns.tolist()

    def locate(self, position: int) -> str:
        """Return the column and row label of the cell at the flat index `position`, as text."""
        row, column = divmod(position, self.shape[1])
        return f"column {self.columns.tolist()[column]!r}, row {self.index.tolist()[row]!r}"

    @abstractmethod
    def _wrap(self, values: Any) -> Any:
        """Return the array or sparse matrix `values` in the type of X."""


class ArrayContainer(TableContainer):
    def _wrap(self, values: np.ndarray) -> np.ndarray:
        return values


class SparseContainer(TableContainer):
    is_sparse = True

    def __init__(self, shape: tuple[int, int], number_type: np.dtype, sparse_type: type) -> None:
        super().__init__(shape, number_type)
        self.sparse_type = sparse_type

    def _wrap(self, values: Any) -> Any:
        return values if type(values) is self.sparse_type else self.sparse_type(values)


class Layout(ABC):
    """The type and the labels of a table, which are all that its columns do not hold."""

    has_index = False

    def __init__(self, index: pd.Index, columns: pd.Index) -> None:
        self.index = index
        self.columns = columns
        self.shape = (len(index), len(columns))

    @abstractmethod
    def build(self, columns: Sequence[Any]) -> Any:
        """Return a table of `columns`, which are results of decoders."""


class PandasLayout(Layout):
    has_index = True

    def build(self, columns: Sequence[Any]) -> pd.DataFrame:
        # pandas would infer another dtype for an array of objects.
        arrays = (
            pd.Series(column, dtype=object, copy=False) if column.dtype == object else column
            for column in columns
        )
        frame = pd.DataFrame(dict(enumerate(arrays)), copy=False)
        frame.index = self.index.view()
        frame.columns = self.columns.view()
        return frame


class ArrayLayout(Layout):
    """Builds arrays with the dtype of `array` or, if `is_list`, nested lists."""

    def __init__(self, array: np.ndarray, is_list: bool) -> None:
        super().__init__(*map(pd.RangeIndex, array.shape))
        self.dtype = array.dtype
        self.is_list = is_list

    def build(self, columns: Sequence[Any]) -> Any:
        array = np.stack(columns, axis=1).astype(self.dtype, copy=False)
        return array.tolist() if self.is_list else array


class LabeledContainer(TableContainer):
    """The container of a table that has the labels of `layout`."""

    def __init__(self, layout: Layout, number_type: np.dtype, is_sparse: bool) -> None:
        super().__init__(layout.shape, number_type)
        self.layout = layout
        self.index = layout.index
        self.columns = layout.columns
        self.has_index = layout.has_index
        self.is_sparse = is_sparse


class FrameContainer(LabeledContainer):
    """The container of a pandas frame whose columns all have the dtype `number_type`."""

    def _wrap(self, values: Any) -> pd.DataFrame:
        if not self.is_sparse:
            # scikit-learn hands KMeans a read-only array for a row-major frame of bools.
            values = np.asfortranarray(values) if values.dtype == bool else values
            return pd.DataFrame(values, self.index.view(), self.columns.view(), copy=False)
        frame = make_sparse_frame(values)
        frame.index = self.index.view()
        frame.columns = self.columns.view()
        return frame


class ColumnwiseContainer(LabeledContainer):
    """The container of a table of numbers that has a decoder for each column."""

    def __init__(
        self, layout: Layout, number_type: np.dtype, decoders: list[Decoder], is_sparse: bool
    ) -> None:
        super().__init__(layout, number_type, is_sparse)
        self.decoders = decoders

    @cached_property
    def large_columns(self) -> list[Any]:
        """The names of the columns whose values are too large for the floats that encode them."""
        return [
            self.columns.tolist()[index]
            for index, decoder in enumerate(self.decoders)
            if isinstance(decoder, NumberLookup) and decoder.has_large_keys
        ]

    def restore_unlabeled(self, data: Any, max_density: float = 1) -> Any:
        # scikit-learn makes a frame dense unless all its columns are sparse.
        if self.is_sparse or self.large_columns:
            return self.restore(data)
        return self.to_compact_array(data, max_density)

    def _wrap(self, values: Any) -> Any:
        if self.is_sparse:
            arrays: Any = (column.array for _, column in make_sparse_frame(values).items())
        else:
            arrays = np.ascontiguousarray(values.T)
        return self.layout.build(
            [decode(array) for decode, array in zip(self.decoders, arrays, strict=True)]
        )


def make_sparse_frame(matrix: Any) -> pd.DataFrame:
    """Return the SciPy `matrix` as a frame of sparse columns."""
    # pandas allocates several objects a column, and garbage collection would triple the time.
    with pause_garbage_collection():
        return pd.DataFrame.sparse.from_spmatrix(matrix)


def densify_if_full(table: Any, max_density: float = 0.1) -> Any:
    """Return a sparse `table` as a dense one if its density is above `max_density`, for speed."""
    if isinstance(table, pd.DataFrame) and hasattr(table, "sparse"):
        return table.sparse.to_dense() if table.sparse.density > max_density else table
    if sparse.issparse(table) and table.nnz > max_density * math.prod(table.shape):
        return table.toarray()
    return table
