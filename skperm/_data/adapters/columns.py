"""One column of a frame: how to read it, and how to build others like it."""

from collections.abc import Callable, Hashable, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum, auto
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..labels import make_object_array
from .casting import cast_column, cast_to_objects

# From this magnitude on, a float64 does not identify an integer.
INEXACT_FLOAT_BOUND = 2**53

type Decoder = Callable[[Any], Any]
"""Maps an array of numbers or codes to a column that a frame's layout takes. It is picklable."""


class ColumnKind(Enum):
    NUMBERS = auto()
    CATEGORIES = auto()
    TIMES = auto()
    """Dates, times of day, periods and durations."""
    OBJECTS = auto()
    """Cells that can only be moved, such as lists, dicts and complex numbers."""


_KIND_BY_DTYPE_KIND = {
    **dict.fromkeys("biuf", ColumnKind.NUMBERS),
    **dict.fromkeys("mM", ColumnKind.TIMES),
    "c": ColumnKind.OBJECTS,
}


class Column:
    """A pandas column. A subclass reads that of another library as an equivalent `series`."""

    def __init__(self, series: pd.Series) -> None:
        self.name: Hashable = series.name
        self._series = series

    @property
    def series(self) -> pd.Series:
        return self._series

    @cached_property
    def kind(self) -> ColumnKind:
        dtype = self.series.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            is_binary = 0 < len(dtype.categories) <= 2 and set(dtype.categories) <= {0, 1}
            return ColumnKind.NUMBERS if is_binary else ColumnKind.CATEGORIES
        if isinstance(dtype, pd.StringDtype):
            return ColumnKind.CATEGORIES
        return _KIND_BY_DTYPE_KIND.get(dtype.kind) or _classify_objects(self.series.to_numpy())

    @cached_property
    def numbers(self) -> np.ndarray:
        """The cells as real numbers, possibly rounded, with NaN for missing values."""
        if self.kind is not ColumnKind.NUMBERS:
            raise self.make_type_error()
        values = self.series.to_numpy()
        if values.dtype == object:
            values = pd.Series(values, dtype=object).infer_objects().to_numpy()
        if values.dtype == object:
            values = np.where(pd.isna(values), np.nan, values).astype(np.float64)
        return values

    def make_type_error(self) -> Exception:
        """Return the error for a column whose `kind` the caller cannot read."""
        cell = next(iter(self.series.dropna()), None)
        if self.kind is ColumnKind.CATEGORIES:
            content = "text" if isinstance(cell, str | bytes) else "categories"
            return ValueError(
                f"Column {self.name!r} holds {content}, such as {cell!r}, but numbers are needed "
                "here. Drop it, or move it to the index. Categories can be tested with "
                "ItemsetMiner, or under ShuffleNull with an encoder in the miner."
            )
        if self.kind is ColumnKind.TIMES:
            return ValueError(
                f"Column {self.name!r} holds dates or times, such as {cell}, not real numbers. "
                "Drop it, move it to the index, or convert it to a number of days or seconds."
            )
        cell = next((cell for cell in self.series if _is_opaque(type(cell))), cell)
        if isinstance(cell, list | tuple | Set | np.ndarray):
            return ValueError(
                f"Column {self.name!r} holds lists. Drop it or, if they are lists of items, "
                f"convert them with skperm.datasets.to_baskets(X, item={self.name!r})."
            )
        return TypeError(
            f"Column {self.name!r} holds {cell!r}, but each cell of this argument must be a string "
            "or a real number. Drop the column."
        )

    def read_levels(self) -> tuple[np.ndarray, pd.Index]:
        """Return the cells' codes, with -1 for a missing value, and the value of each code.

        Each cell of the kind OBJECTS has a code of its own, whose value is the cell as text.
        """
        series = self.series
        if self.kind is ColumnKind.OBJECTS:
            return np.arange(len(series)), pd.Index(list(map(str, series.tolist())), object)
        if isinstance(series.dtype, pd.CategoricalDtype):
            return series.cat.codes.to_numpy(np.int64), series.cat.categories
        # Sorted, the levels are the same in any order of the rows.
        if series.dtype.kind in "mM":
            return pd.factorize(series, sort=True)
        codes, levels = pd.factorize(series)
        order = np.argsort(make_object_array(list(map(str, levels.tolist()))), kind="stable")
        return np.append(np.argsort(order), -1)[codes], levels[order]

    def rank_numbers(self) -> np.ndarray:
        """Return the dense rank, from 0, of each cell's exact value. Missing values rank last."""
        ranks = pd.factorize(self.series, sort=True)[0]
        return np.where(ranks < 0, ranks.max() + 1, ranks)

    def is_castable_from(self, number_type: np.dtype) -> bool:
        """Return whether a cast restores the column from its `numbers`, stored as `number_type`."""
        dtype = self.series.dtype
        if number_type.kind != "f" or dtype.kind in "bf" or isinstance(dtype, pd.CategoricalDtype):
            return True
        if dtype.kind == "O" and self.numbers.dtype.kind == "f":
            return all(issubclass(cls, float) for cls in set(map(type, self.series.to_numpy())))
        return not has_large_values(self.numbers)

    def make_cast_decoder(self) -> Decoder:
        """Return a function that casts numbers to this column's dtype, if they stay the same."""
        if self.series.dtype == object:
            return partial(cast_to_objects, dtype=self.numbers.dtype)
        return partial(cast_column, dtype=self.series.dtype)

    def make_row_decoder(self, rows: np.ndarray) -> Decoder:
        """Return a function from `codes` to a column of the cells at ``rows[codes]``."""
        is_numpy = isinstance(self.series.dtype, np.dtype)
        return (self.series.to_numpy() if is_numpy else self.series.array).take(rows).take


def find_example_rows(codes: np.ndarray) -> np.ndarray:
    """Return for each code from 0 the index of a row that has it, or 0 if there is none."""
    rows = np.zeros(codes.max() + 1, np.int64)
    rows[codes] = np.arange(len(codes))
    return rows


def has_large_values(values: np.ndarray) -> bool:
    """Return whether any of `values` has a magnitude at which floats merge integers."""
    highest = np.fmax.reduce(values, axis=None, initial=0)
    lowest = np.fmin.reduce(values, axis=None, initial=0)
    return max(float(highest), -float(lowest)) >= INEXACT_FLOAT_BOUND


def convert_to_durations(times: pd.Series) -> pd.Series:
    """Return dates as durations since 1970 in UTC, and times of day as durations since midnight."""
    example = next(iter(times.dropna()), None)
    if isinstance(example, timedelta) or times.dtype.kind == "m":
        return pd.to_timedelta(times)
    if isinstance(example, time):
        return pd.to_timedelta(times.map(time.isoformat, na_action="ignore"))
    if isinstance(example, pd.Period):
        times = times.infer_objects().dt.to_timestamp()
    return pd.to_datetime(times, utc=True) - pd.Timestamp("1970-01-01", tz="UTC")


def _classify_objects(cells: np.ndarray) -> ColumnKind:
    """Return the kind of the object array `cells`, from the types of those that are present."""
    if pd.api.types.infer_dtype(cells, skipna=True) == "string":
        return ColumnKind.CATEGORIES
    types = set(map(type, cells[pd.notna(cells)]))
    if any(map(_is_opaque, types)):
        return ColumnKind.OBJECTS
    if all(issubclass(cls, Real | Decimal | np.bool_) for cls in types):
        return ColumnKind.NUMBERS
    for time_type in (date, time, timedelta, pd.Period):
        if all(issubclass(cls, time_type) for cls in types):
            return ColumnKind.TIMES
    return ColumnKind.CATEGORIES


def _is_opaque(cell_type: type) -> bool:
    return not issubclass(cell_type, Hashable) or issubclass(cell_type, tuple | Set | complex)
