"""Tables with columns of text or categories, which are packed with a 0/1 column for each value."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..entries import Entries, find_nonzero_entries
from ..labels import make_object_array
from .columns import Column, ColumnKind, Decoder, convert_to_durations, find_example_rows
from .containers import Container, Layout, SparseContainer, TableContainer
from .frames import Frame
from .registry import find_adapter
from .tables import read_table


class CategoricalContainer(Container):
    """Has the shape and labels of X, and in `items` the container of the one-hot encoded table.

    `levels` has the values of each categorical column, by index, and `groups` lists their items.
    A missing value has no item. The decoder of such a column takes its codes plus 1.
    """

    def __init__(
        self,
        layout: Layout,
        levels: dict[int, pd.Index],
        number_type: np.dtype,
        decoders: list[Decoder],
    ) -> None:
        self.layout = layout
        self.shape = layout.shape
        self.index: pd.Index = layout.index
        self.columns: pd.Index = layout.columns
        self.has_index = layout.has_index
        self.levels = levels
        self.decoders = decoders
        names = [
            [f"{name}={level}" for level in levels[j].tolist()] if j in levels else [name]
            for j, name in enumerate(self.columns.tolist())
        ]
        self.item_offsets = np.cumsum([0, *map(len, names)])
        self.groups = [list(range(*self.item_offsets[j : j + 2])) for j in levels if len(levels[j])]
        self.items = SparseContainer(
            (self.shape[0], self.item_offsets[-1]), number_type, sparse.csr_array
        )
        self.items.index = self.index
        self.items.columns = pd.Index(
            make_object_array([name for each in names for name in each]),
            object,
            tupleize_cols=False,
        )

    def unpack_columns(self, data: Any) -> list[np.ndarray]:
        """Return each column of the packed `data`: its numbers, or its codes plus 1."""
        data = data.to_entries() if hasattr(data, "to_entries") else data
        entries = data if isinstance(data, Entries) else find_nonzero_entries(data)
        rows, items = np.divmod(entries.positions, max(1, entries.shape[1]))
        columns = np.repeat(np.arange(self.shape[1]), np.diff(self.item_offsets))[items]
        codes = numbers = np.zeros(self.shape[::-1], np.int32)
        codes[columns, rows] = items - (self.item_offsets - 1)[columns]
        if entries.values is not None and len(self.levels) < self.shape[1]:
            numbers = np.zeros(codes.shape, entries.values.dtype)
            numbers[columns, rows] = entries.values
        return [codes[j] if j in self.levels else numbers[j] for j in range(self.shape[1])]

    def restore(self, data: Any) -> Any:
        columns = zip(self.decoders, self.unpack_columns(data), strict=True)
        return self.layout.build([decode(column) for decode, column in columns])

    def get_labels(self) -> tuple[list[Any], list[Any]]:
        return self.items.get_labels()


def get_item_container(container: TableContainer | CategoricalContainer) -> TableContainer:
    """Return the container whose columns are those of the packed table: one for each item."""
    return container.items if isinstance(container, CategoricalContainer) else container


def read_items(
    X: Any, *, allow_objects: bool = False
) -> tuple[TableContainer | CategoricalContainer, Entries]:
    """Return the container of a table of numbers and categories, and its sorted non-zero entries.

    With `allow_objects`, cells such as lists are accepted too, and each is an item of its own.
    """
    frame = find_adapter(X).split_columns(X)
    columns = {} if frame is None else frame.find_non_numeric_columns()
    if frame is None or not columns:
        container, values = read_table(X) if frame is None else frame.read_table()
        return container, find_nonzero_entries(values)
    if not allow_objects:
        _reject_objects(columns.values())
    numeric_indices = _list_other_indices(frame, columns)
    numbers, numeric_decoders = frame.read_numbers(numeric_indices)
    decoders = dict(zip(numeric_indices, numeric_decoders, strict=True))
    codes = {}
    levels = {}
    for index, column in columns.items():
        codes[index], levels[index] = column.read_levels()
        decoders[index] = column.make_row_decoder(find_example_rows(codes[index] + 1))
    table = CategoricalContainer(
        frame.layout, levels, numbers.dtype, [decoders[index] for index in sorted(decoders)]
    )
    entries = find_nonzero_entries(numbers)
    return table, _build_entries(table, codes, np.array(numeric_indices, np.int64), entries)


def split_categories(X: Any) -> tuple[list[Any], Any, dict[int, np.ndarray]] | None:
    """Return X's column names, its numeric columns, and the categorical ones' codes by index.

    Dates and times are numeric, in seconds. The result is None if every column holds numbers.
    """
    frame = find_adapter(X).split_columns(X)
    if frame is None or not (columns := frame.find_non_numeric_columns()):
        return None
    _reject_objects(columns.values())
    codes = {}
    seconds = {}
    for index, column in columns.items():
        if column.kind is ColumnKind.TIMES:
            seconds[index] = convert_to_durations(column.series).dt.total_seconds().to_numpy()
        else:
            codes[index] = column.read_levels()[0]
    numeric_indices = _list_other_indices(frame, columns)
    numbers = frame.read_numbers(numeric_indices)[0]
    if seconds:
        parts = [numbers, np.column_stack(list(seconds.values()))]
        numbers = sparse.hstack(parts, "csr") if sparse.issparse(numbers) else np.hstack(parts)
        numbers = numbers[:, np.argsort([*numeric_indices, *seconds])]
    return frame.layout.columns.tolist(), numbers, codes


def _reject_objects(columns: Collection[Column]) -> None:
    for column in columns:
        if column.kind is ColumnKind.OBJECTS:
            raise column.make_type_error()


def _list_other_indices(frame: Frame, excluded: Collection[int]) -> list[int]:
    return [index for index in range(frame.layout.shape[1]) if index not in excluded]


def _build_entries(
    table: CategoricalContainer,
    codes: dict[int, np.ndarray],
    numeric_indices: np.ndarray,
    numbers: Entries,
) -> Entries:
    assert numbers.values is not None
    items = np.full(table.shape, -1, np.int64)
    for column_index, column in codes.items():
        items[:, column_index] = np.where(column < 0, -1, column + table.item_offsets[column_index])
    rows, columns = np.divmod(numbers.positions, max(1, len(numeric_indices)))
    items[rows, numeric_indices[columns]] = table.item_offsets[numeric_indices[columns]]
    values = np.ones(table.shape, numbers.values.dtype)
    values[rows, numeric_indices[columns]] = numbers.values
    positions = items + table.item_offsets[-1] * np.arange(len(items))[:, None]
    return Entries(table.items.shape, positions[items >= 0], values[items >= 0])
