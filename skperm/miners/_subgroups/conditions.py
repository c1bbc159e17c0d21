"""Conditions on one column, their conjunctions, and the rows that satisfy them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from operator import eq, gt, le
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ..._data.adapters.columns import Column, ColumnKind
from ..._data.adapters.foreign import as_pandas
from ..._data.adapters.frames import Frame, PandasFrame
from ..._data.adapters.registry import find_adapter
from ..._data.adapters.tables import read_table
from ..._data.labels import make_object_array

IS_MISSING = "is missing"
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {"<=": le, ">": gt, "=": eq}


class CodedColumn(NamedTuple):
    """Row i has ``values[codes[i]]``, or is missing if its code is -1.

    If `is_ordered`, the `values` are numbers or times in ascending order.
    """

    codes: np.ndarray
    values: np.ndarray
    is_ordered: bool

    @classmethod
    def from_column(cls, column: Column) -> CodedColumn:
        if column.kind is ColumnKind.OBJECTS:
            raise column.make_type_error()
        is_ordered = column.kind is not ColumnKind.CATEGORIES
        series = column.series
        if isinstance(series.dtype, pd.CategoricalDtype | pd.SparseDtype) and is_ordered:
            series = pd.Series(np.asarray(series))
        codes, values = pd.factorize(series, sort=True) if is_ordered else column.read_levels()
        if values.dtype.kind == "f" and values.dtype.itemsize < 8:
            # Through its shortest decimal representation, a float32 0.1 equals a float64 0.1.
            values = values.to_numpy().astype(str).astype(float)
        return cls(codes, make_object_array(values.tolist()), is_ordered)


@dataclass(frozen=True, slots=True)
class Condition:
    """A test of one `column`. The `operator` is "<=", ">", "=" or "is missing"."""

    column: Hashable
    operator: str
    value: Any = None

    def format_text(self, column_name: str | None = None) -> str:
        """Return the condition as text, with `column_name` instead of its own if that is given."""
        if column_name is None:
            column_name = f"x{self.column}" if type(self.column) is int else str(self.column)
        if self.operator == IS_MISSING:
            return f"{column_name} {IS_MISSING}"
        return f"{column_name} {self.operator} {_format_value(self.value)}"

    def __repr__(self) -> str:
        return self.format_text()

    def match_rows(self, column: CodedColumn) -> np.ndarray:
        """Return whether each row of `column` satisfies the condition."""
        if self.operator == IS_MISSING:
            return column.codes < 0
        if not column.is_ordered and self.operator != "=" and len(column.values):
            raise ValueError(
                f"The condition {self} needs numbers or times, but the column now holds "
                f"categories, such as {column.values[0]!r}. Give it the dtype that it had in fit."
            )
        is_match = _COMPARISONS[self.operator](column.values, self.value)
        return np.append(is_match, False)[column.codes]


@dataclass(frozen=True, slots=True)
class Subgroup:
    """The rows that satisfy all `conditions`."""

    conditions: tuple[Condition, ...]

    def __len__(self) -> int:
        return len(self.conditions)

    def __repr__(self) -> str:
        return " & ".join(map(repr, self.conditions))


def _format_value(value: Any) -> str:
    """Return `value` as text: a whole float without ".0", and ambiguous text in quotes."""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    is_ambiguous = isinstance(value, str) and (not value or value != value.strip() or "&" in value)
    return repr(value) if is_ambiguous else str(value).removesuffix(" 00:00:00")


def read_frame(X: Any) -> Frame:
    """Return column-wise access to the dense table X."""
    if sparse.issparse(X):
        raise TypeError(
            "SubgroupMiner does not take a sparse matrix. Pass X.toarray(), or use ItemsetMiner "
            "for a table of 0 and 1."
        )
    if isinstance(X, pd.DataFrame):
        return PandasFrame(X)
    if (frame := find_adapter(X).split_columns(X)) is not None:
        return frame
    table = as_pandas(X)
    return PandasFrame(table if isinstance(table, pd.DataFrame) else pd.DataFrame(read_table(X)[1]))


def match_conditions(
    conditions: Sequence[Condition], frame: Frame, column_names: Sequence[Hashable]
) -> np.ndarray:
    """Return a mask of the rows of `frame` for each condition. Its columns have `column_names`."""
    used_names = {condition.column for condition in conditions}
    columns = {
        name: CodedColumn.from_column(frame.get_column(index))
        for index, name in enumerate(column_names)
        if name in used_names
    }
    masks = np.empty((len(conditions), frame.layout.shape[0]), bool)
    for index, condition in enumerate(conditions):
        masks[index] = condition.match_rows(columns[condition.column])
    return masks
