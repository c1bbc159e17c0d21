"""Read a target in any container: its values, their order, and whether they are classes."""

from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .adapters.columns import Column, ColumnKind, convert_to_durations
from .adapters.foreign import as_pandas

TARGET_TYPES = ("auto", "classes", "continuous")
_MAX_ARBITRARY_CLASSES = 10
_MAX_NUMBERED_CLASSES = 50
_MIN_NUMBERED_CLASS_ROWS = 5


class Target(NamedTuple):
    """Row i has the value ``values[codes[i]]``. The values are in declared order, or sorted."""

    codes: np.ndarray
    values: np.ndarray
    is_continuous: bool

    @property
    def is_binary(self) -> bool:
        return len(self.values) == 2


def validate_target(y: Any, n_rows: int, caller_name: str) -> Any:
    """Return a copy of `y`: a Series if it is a pandas column or categorical, and otherwise an
    array.

    Raise ValueError if `y` is None, constant, not of length `n_rows`, or has missing or infinite
    values.
    """
    if y is None:
        raise ValueError(
            f"{caller_name} requires y to be passed, but the target y is None. Use fit(X, y)."
        )
    y = as_pandas(y)
    y = pd.Series(y) if isinstance(y, pd.Categorical | pd.CategoricalIndex) else y
    y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) and y.shape[1] == 1 else y
    if isinstance(y, list | tuple) and any(np.isnan(cell) for cell in y if isinstance(cell, float)):
        y = np.array(y, object)  # In a list with strings, NumPy would convert NaN to "nan".
    y = y.copy() if isinstance(y, pd.Series) else np.array(y)
    y = y[:, 0] if y.shape[1:] == (1,) else y
    if y.shape[:1] != (n_rows,):
        raise ValueError(f"y must have an entry for each of {n_rows} rows; got shape {y.shape}.")
    is_invalid = np.asarray(pd.isna(y) | (np.isinf(y) if y.dtype.kind == "f" else False), bool)
    if is_invalid.any():
        raise ValueError(
            f"y is NaN, missing or infinite at position {np.nonzero(is_invalid)[0][0]}. "
            "Drop such rows."
        )
    if np.all(np.asarray(y) == np.asarray(y)[:1]):
        raise ValueError(
            f"y is constant in all {n_rows} sample(s). Pass a y with 2 or more values."
        )
    return y


def is_pairwise(y: Any) -> bool:
    """Return whether y relates rows to rows: a square matrix, symmetric or with a zero diagonal."""
    if y.ndim != 2 or y.shape[0] != y.shape[1] or y.dtype.kind not in "biuf":
        return False
    return bool(np.allclose(y, y.T) or not y.diagonal().any())


def read_target(y: Any, target_type: str = "auto") -> Target:
    """Return the codes and values of a checked y. `target_type` is one of `TARGET_TYPES`."""
    if np.ndim(y) != 1:
        raise ValueError(f"y must be one column here; got shape {np.shape(y)}.")
    is_category = isinstance(y.dtype, pd.CategoricalDtype)
    codes, values = pd.factorize(y if is_category else pd.Series(y).infer_objects(), sort=True)
    values = np.asarray(values)
    if target_type == "classes" or (target_type == "auto" and (is_category or len(values) == 2)):
        return Target(codes, values, False)
    numbers = _convert_to_numbers(values)
    if numbers is None and target_type == "continuous":
        raise ValueError(f"target_type='continuous' needs numbers, but y holds {values[0]!r}.")
    if numbers is None or (target_type == "auto" and _are_class_codes(numbers, np.bincount(codes))):
        return Target(codes, values, False)
    return Target(codes, numbers, True)


def _convert_to_numbers(values: np.ndarray) -> np.ndarray | None:
    """Return numbers, decimals, dates or durations as floats, and None for any other `values`."""
    series = pd.Series(values)
    if Column(series).kind is ColumnKind.TIMES:
        durations = convert_to_durations(series).to_numpy()
        return (durations - durations[0]) / np.timedelta64(1, "s")
    is_numeric = values.dtype.kind in "biuf" or all(
        isinstance(value, Decimal | int | float) for value in values
    )
    return values.astype(float) if is_numeric else None


def _are_class_codes(values: np.ndarray, row_counts: np.ndarray) -> bool:
    """Return whether the sorted `values`, which occur `row_counts` times, look like class codes.

    They must be integers. Up to 10 values qualify if each occurs at least twice, or if they are
    consecutive from 0 or 1 and occur at least twice on average. Up to 50 qualify if they are
    consecutive from 0 or 1 and each occurs at least 5 times.
    """
    if np.any(values % 1):
        return False
    is_numbered = values[0] in (0, 1) and np.all(np.diff(values) == 1)
    if len(values) <= _MAX_ARBITRARY_CLASSES:
        return bool(row_counts.min() >= 2 or (is_numbered and row_counts.mean() >= 2))
    has_full_classes = row_counts.min() >= _MIN_NUMBERED_CLASS_ROWS
    return bool(is_numbered and has_full_classes and len(values) <= _MAX_NUMBERED_CLASSES)
