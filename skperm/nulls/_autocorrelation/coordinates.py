"""Read and validate the time or the location of each row."""

import re
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._data.adapters.foreign import as_pandas
from ..._data.alignment import make_mismatch_error, match_index
from ..._data.binary import compute_indptr

_TIME_KINDS = ("date", "datetime", "datetime64", "period", "timedelta", "timedelta64")
_TIME_NAME = re.compile(r"date|day|time|timestamp|year", re.IGNORECASE)
_ISO_DATE_PREFIX = r"\d{4}-\d\d"
# A series may span this many time steps, or `_MAX_STEPS_PER_ROW` for each row if that is more.
_MAX_STEPS = 10_000
_MAX_STEPS_PER_ROW = 20


class Layout(NamedTuple):
    """An `order` of the rows by stratum and then by position, and their `positions` in it.

    In space, a position is a row of coordinates. In time, it is the number of time steps since the
    start of the stratum.
    """

    order: np.ndarray
    positions: np.ndarray

    @property
    def is_spatial(self) -> bool:
        return self.positions.ndim == 2


def read_layout(coordinates: Any, container: Any, strata: np.ndarray) -> Layout:
    """Return the layout that `coordinates` give, or else the index or the order of X's rows."""
    row_labels = container.index if container.has_index else pd.RangeIndex(len(strata))
    if coordinates is None:
        source = "X's index"
        points = _read_index_times(row_labels)[:, None]
        requires_order = True
    else:
        source = "coordinates"
        points, requires_order = _read_coordinates(coordinates, container)
    if (is_missing := ~np.isfinite(points).all(axis=1)).any():
        raise ValueError(
            f"{source} has a missing or infinite value for row "
            f"{row_labels[is_missing].tolist()[0]!r}. Drop that row."
        )
    order = np.lexsort([*points.T, strata])
    points = points[order]
    is_same_stratum = np.diff(strata[order]) == 0
    if (is_repeated := is_same_stratum & ~np.diff(points, axis=0).any(axis=1)).any():
        first, second = row_labels[order[is_repeated.argmax() :][:2]].tolist()
        raise ValueError(
            f"{source} has duplicate values for rows {first!r} and {second!r}. Average such rows, "
            "or pass strata if they belong to different series or surveys."
        )
    if points.shape[1] > 1:
        return Layout(order, points)
    steps = np.empty(len(order), np.int64)
    for start, stop in pairwise(compute_indptr(np.bincount(strata))):
        if requires_order:
            _check_monotonic(order[start:stop], row_labels, source)
        steps[start:stop] = _count_steps(points[start:stop, 0], source)
    return Layout(order, steps)


def parse_time_stamps(values: pd.Index) -> np.ndarray | None:
    """Return dates, periods, durations or ISO 8601 text as floats, and None for other `values`."""
    values = pd.Index(values.to_numpy()) if isinstance(values, pd.CategoricalIndex) else values
    kind = pd.api.types.infer_dtype(values, skipna=True)
    is_iso_text = kind == "string" and values.dropna().str.match(_ISO_DATE_PREFIX).all()
    if not is_iso_text and kind not in _TIME_KINDS:
        return None
    if kind == "period":
        values = pd.PeriodIndex(values).to_timestamp()
    if kind.startswith("timedelta"):
        return pd.to_timedelta(values).total_seconds().to_numpy()
    try:
        stamps = pd.to_datetime(values, format="ISO8601", utc=True)
    except ValueError:  # The text is no date, although it starts like one.
        return None
    return ((stamps - stamps.min()) / pd.Timedelta(seconds=1)).to_numpy()


def _read_index_times(index: pd.Index) -> np.ndarray:
    """Return the times in the last level of `index` that has any, or else the row numbers."""
    for level in map(index.get_level_values, reversed(range(index.nlevels))):
        if (times := parse_time_stamps(level)) is not None:
            return times
        if level.dtype.kind in "iuf" and _TIME_NAME.fullmatch(str(level.name)):
            return level.to_numpy(float, na_value=np.nan)
    return np.arange(len(index), dtype=float)


def _read_coordinates(coordinates: Any, container: Any) -> tuple[np.ndarray, bool]:
    """Return a row of floats for each row of X, and whether they are time stamps."""
    if not pd.api.types.is_list_like(table := as_pandas(coordinates), allow_sets=False):
        raise TypeError(f"coordinates must have a row for each row of X; got {coordinates!r}.")
    table = pd.DataFrame(table)
    if container.has_index and isinstance(coordinates, pd.Series | pd.DataFrame):
        table = match_index(table, container.index)
        if table is None:
            raise make_mismatch_error("coordinates")
    if len(table) != container.shape[0] or table.empty:
        raise ValueError(
            f"coordinates must have a row for each of {container.shape[0]} rows of X; got shape "
            f"{table.shape}."
        )
    for name, column in table.infer_objects().items():
        if table.shape[1] == 1 and (times := parse_time_stamps(pd.Index(column))) is not None:
            return times[:, None], True
        if column.dtype.kind not in "iuf" and (column.dtype != object or not _are_numbers(column)):
            raise ValueError(
                f"coordinates must be numbers, or one column of time stamps; column {name!r} has "
                f"dtype {column.dtype}. Parse dates with pandas.to_datetime, and pass sites as "
                "strata."
            )
    return table.to_numpy(float, na_value=np.nan), False


def _are_numbers(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) in ("integer", "floating", "decimal")


def _check_monotonic(rows: np.ndarray, row_labels: pd.Index, source: str) -> None:
    """Raise a ValueError unless `rows`, which are sorted by time, ascend or descend."""
    directions = np.sign(np.diff(rows))
    if (is_unordered := directions != directions[:1]).any():
        label = row_labels[rows[1:][is_unordered]].tolist()[0]
        raise ValueError(
            f"The time stamps in {source} are not in order at row {label!r}. Sort the rows by "
            "time, and pass strata if there are several series."
        )


def _count_steps(times: np.ndarray, source: str) -> np.ndarray:
    """Return the number of steps from the first of the sorted `times` to each of them.

    Each interval is rounded to a multiple of the median one, so that months are equally long.
    """
    intervals = np.diff(times)
    if len(intervals):
        intervals = np.maximum(1, np.rint(intervals / np.median(intervals)))
    limit = max(_MAX_STEPS, _MAX_STEPS_PER_ROW * len(times))
    if intervals.sum() > limit:
        raise ValueError(
            f"The times in {source} are too irregular: {len(times):,} rows span "
            f"{intervals.sum():,.0f} median intervals, and the limit is {limit:,}. Resample them "
            "to a regular frequency, or pass the periods between long gaps as strata."
        )
    return np.cumulative_sum(intervals, include_initial=True)
