"""Divide each column into bins, so that each of its conditions is a range of bins."""

import math
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._data.adapters.frames import Frame
from ..._data.binary import BitMatrix, Margins, count_padded_words, count_set_bits
from .conditions import IS_MISSING, CodedColumn, Condition

type _BinRange = tuple[Condition, int, int]
"""A condition, the first of its bins, and the bin after its last."""


@dataclass(frozen=True)
class BinnedTable:
    """The conditions on a table, whose row i lies in bin ``bins[j, i]`` of column j.

    Condition c holds where the bin of ``columns[c]`` is in ``range(starts[c], stops[c])``.
    """

    conditions: Sequence[Condition]
    bins: np.ndarray
    columns: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def from_masks(cls, conditions: Sequence[Condition], masks: np.ndarray) -> BinnedTable:
        """Return a table with a column of two bins for each condition, which holds in `masks`."""
        starts = np.ones(len(masks), np.int64)
        return cls(conditions, masks.astype(np.int32), np.arange(len(masks)), starts, starts + 1)

    @property
    def row_count(self) -> int:
        return self.bins.shape[1]

    def match_rows(self, condition_index: int) -> np.ndarray:
        """Return whether each row satisfies the condition at `condition_index`."""
        bins = self.bins[self.columns[condition_index]]
        return (self.starts[condition_index] <= bins) & (bins < self.stops[condition_index])

    def build_matrix(self, condition_indices: np.ndarray) -> BitMatrix:
        """Return a 0/1 matrix with a column for each of `condition_indices`."""
        byte_count = 8 * count_padded_words(self.row_count)
        packed = np.zeros((len(condition_indices), byte_count), np.uint8)
        row_sums = np.zeros(self.row_count, np.int64)
        for position, condition_index in enumerate(condition_indices):
            mask = self.match_rows(condition_index)
            row_sums += mask
            packed[position, : math.ceil(len(mask) / 8)] = np.packbits(mask, bitorder="little")
        bits = packed.view("<u8")
        return BitMatrix(Margins(row_sums, count_set_bits(bits)), 1, bits)

    def merge_bins(self, condition_indices: np.ndarray, bin_count: int) -> np.ndarray:
        """Return those of `condition_indices` that remain with `bin_count` bins in a column."""
        operators = np.array([self.conditions[index].operator for index in condition_indices], str)
        columns = self.columns[condition_indices]
        cuts = np.where(
            operators == "<=", self.stops[condition_indices], self.starts[condition_indices]
        )
        is_cut = np.isin(operators, ["<=", ">"])
        is_kept = ~is_cut
        for column in np.unique(columns[is_cut]):
            is_own = is_cut & (columns == column)
            own_cuts = np.unique(cuts[is_own])
            ranks = np.rint(np.arange(1, bin_count) * (len(own_cuts) + 1) / bin_count).astype(int)
            is_kept |= is_own & np.isin(cuts, own_cuts[ranks.clip(1, len(own_cuts)) - 1])
        return condition_indices[is_kept]


def bin_table(frame: Frame, bin_count: int, min_count: int) -> BinnedTable:
    """Return the conditions on `frame`, for at most `bin_count` bins in each ordered column.

    A category with fewer than `min_count` rows has no condition.
    """
    bins = np.empty(frame.layout.shape[::-1], np.int32)
    ranges: list[_BinRange] = []
    columns = []
    for index, name in enumerate(frame.layout.columns.tolist()):
        column = CodedColumn.from_column(frame.get_column(index))
        counts = np.bincount(column.codes + 1, minlength=len(column.values) + 1)[1:]
        if column.is_ordered and len(counts) > 2:
            value_bins, column_ranges = _bin_ordered(name, column.values, counts, bin_count)
        else:
            value_bins, column_ranges = _bin_categories(name, column.values, counts, min_count)
        missing_bin = value_bins.max(initial=-1) + 1
        bins[index] = np.append(value_bins, missing_bin)[column.codes]
        if counts.sum() < len(column.codes):
            column_ranges.append((Condition(name, IS_MISSING), missing_bin, missing_bin + 1))
        ranges += column_ranges
        columns += [index] * len(column_ranges)
    starts = np.array([start for _, start, _ in ranges], np.int64)
    stops = np.array([stop for _, _, stop in ranges], np.int64)
    conditions = [condition for condition, _, _ in ranges]
    return BinnedTable(conditions, bins, np.array(columns, np.int64), starts, stops)


def _bin_categories(
    name: Hashable, values: np.ndarray, counts: np.ndarray, min_count: int
) -> tuple[np.ndarray, list[_BinRange]]:
    """Return the bin of each of `values`, and the conditions. Rare values share the last bin."""
    frequent = np.flatnonzero(counts >= min_count)
    if np.count_nonzero(counts) > 2 and 2 * counts[frequent].sum() < counts.sum():
        warnings.warn(
            f"Most rows of column {name!r} are in categories of fewer than {min_count} rows, such "
            f"as {values[counts.argmin()]!r}, which give no condition. If it holds numbers or "
            "dates as text, convert it. Otherwise lower min_support, or drop the column.",
            stacklevel=4,
        )
    value_bins = np.full(len(values), len(frequent))
    value_bins[frequent] = np.arange(len(frequent))
    conditions = [Condition(name, "=", value) for value in values[frequent]]
    return value_bins, [(each, index, index + 1) for index, each in enumerate(conditions)]


def _bin_ordered(
    name: Hashable, values: np.ndarray, counts: np.ndarray, bin_count: int
) -> tuple[np.ndarray, list[_BinRange]]:
    """Return the bin of each of the sorted `values`, and both conditions for each cut point."""
    cuts = _choose_cuts(counts, bin_count)
    points = [_shorten_cut_point(values[cut], values[cut + 1]) for cut in cuts]
    numbered = list(enumerate(points, 1))
    above = [(Condition(name, ">", point), index, len(cuts) + 1) for index, point in numbered]
    below = [(Condition(name, "<=", point), 0, index) for index, point in numbered]
    return np.searchsorted(cuts, np.arange(len(values))), above + below


def _choose_cuts(counts: np.ndarray, bin_count: int) -> np.ndarray:
    """Return the indices of the values after which to cut, given each value's row count.

    A value with more rows than a bin counts as one bin, so that a column of mostly zeros is still
    divided among its other values.
    """
    if len(counts) <= bin_count:
        return np.arange(len(counts) - 1)
    descending = np.sort(counts)[::-1][:bin_count]
    remaining_counts = counts.sum() - descending.cumsum() + descending
    bin_size = np.min(remaining_counts / np.arange(bin_count, 0, -1))
    boundaries = np.minimum(counts, bin_size).cumsum()[:-1] / bin_size
    midpoints = (boundaries[1:] + boundaries[:-1]) / 2
    return np.unique(np.searchsorted(midpoints, np.arange(1, bin_count)))


def _shorten_cut_point(value: Any, next_value: Any) -> Any:
    """Return a float in [`value`, `next_value`) with few decimals, or a `value` of another type."""
    if not isinstance(value, float) or not math.isfinite(value):
        return value
    # Decimal places from 0 to 324 reach the smallest positive float.
    for decimal_count in range(325):
        rounded = round(value, decimal_count)
        if rounded < value:
            rounded = round(rounded + 10.0**-decimal_count, decimal_count)
        if value <= rounded < next_value:
            return rounded + 0.0  # The sum turns -0.0 into 0.0.
    return value
