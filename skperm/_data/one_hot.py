"""Find the groups of 0/1 columns that each encode one attribute.

A group has exactly one 1 in every row, except for a few rows with missing values. Mutually
exclusive columns that leave more rows empty are ambiguous: they may be an attribute with a dropped
level or a real pattern, so the user must decide.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import gammaln

from .entries import Entries
from .labels import ColumnNames

type Groups = list[list[int]]

# Columns form a group only if independent columns would be mutually exclusive with a lower
# probability than this, after a Bonferroni correction.
_MAX_PROBABILITY_BY_NAME = 1e-3
_MAX_PROBABILITY_BY_CONTENT = 1e-6
_SEPARATOR = re.compile(r"[\W_]")
_MIN_COVERED_FRACTION = 0.95
_MAX_SEARCH_STEPS = 20_000


class _Columns:
    """A table's columns. A column is free if it is binary, not constant and in no group yet."""

    def __init__(self, entries: Entries) -> None:
        self.n_rows, self.n_columns = entries.shape
        rows, columns = np.divmod(entries.positions, max(1, self.n_columns))
        self.counts = np.bincount(columns, minlength=self.n_columns)
        self.is_binary = np.ones(self.n_columns, bool)
        if entries.values is not None:
            self.is_binary[columns[entries.values != 1]] = False
        self.is_free = self.is_binary & (self.counts > 0) & (self.counts < self.n_rows)
        self.rows = rows
        self.columns = columns

    @cached_property
    def table(self) -> sparse.csc_array:
        cells = (np.ones(len(self.rows), bool), (self.rows, self.columns))
        return sparse.csc_array(cells, (self.n_rows, self.n_columns))

    def get_rows(self, column: int) -> np.ndarray:
        """Return the indices of the rows in which `column` is non-zero."""
        return self.table.indices[self.table.indptr[column] : self.table.indptr[column + 1]]

    def are_exclusive(self, group: list[int]) -> bool:
        if self.counts[group].sum() > self.n_rows:
            return False
        return bool(np.all(np.bincount(np.concatenate(list(map(self.get_rows, group)))) <= 1))

    def is_complete(self, group: list[int]) -> bool:
        return self.counts[group].sum() == self.n_rows

    def is_nearly_complete(self, group: list[int]) -> bool:
        return bool(self.counts[group].sum() >= _MIN_COVERED_FRACTION * self.n_rows)

    def count_free_ones(self) -> np.ndarray:
        """Return each row's sum over the free columns."""
        return np.bincount(self.rows, self.is_free[self.columns], self.n_rows)

    def compute_exclusion_probability(self, group: list[int]) -> float:
        """Return the probability that the columns of `group` are exclusive if independent."""
        counts = self.counts[group]
        n = self.n_rows
        log_ratio = gammaln(n - counts + 1).sum() - gammaln(n - counts.sum() + 1)
        return math.exp(log_ratio - (len(group) - 1) * gammaln(n + 1))

    def mark_assigned(self, group: list[int]) -> list[int]:
        """Mark the columns of `group` as not free, and return `group`."""
        self.is_free[group] = False
        return group

    def compute_run_starts(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the free columns, and for each the start of the longest exclusive run ending
        there.

        The starts are indices into the free columns.
        """
        free = np.flatnonzero(self.is_free)
        is_selected = self.is_free[self.columns]
        rows = self.rows[is_selected]
        free_indices = (np.cumsum(self.is_free) - 1)[self.columns[is_selected]]
        run_starts = np.zeros(len(free), np.int64)
        np.maximum.at(
            run_starts, free_indices[1:], (free_indices[:-1] + 1) * (rows[1:] == rows[:-1])
        )
        return free, np.maximum.accumulate(run_starts)


def find_complete_groups(entries: Entries) -> Groups:
    """Return the groups that are detected without column names. `entries` must be sorted."""
    return _assign_complete_groups(_Columns(entries))


def read_groups(one_hot: Any, entries: Entries, names: pd.Index, known_groups: Groups) -> Groups:
    """Return `known_groups`, those of categorical columns, plus the groups that `one_hot`
    specifies.

    Ambiguous groups are included if `one_hot` is True, and raise ValueError if it is "auto".
    """
    if isinstance(one_hot, bool | np.bool_) and not one_hot:
        return known_groups
    columns = _Columns(entries)
    groups = [columns.mark_assigned(group) for group in known_groups]
    if not isinstance(one_hot, str | bool | np.bool_):
        return groups + _validate_listed_groups(one_hot, columns, names, known_groups)
    if one_hot not in ("auto", True):
        raise ValueError(
            f"one_hot must be 'auto', True, False or a list of groups; got {one_hot!r}."
        )
    if np.count_nonzero(columns.is_free) < 2:
        return groups
    labels = list(map(str, names.tolist()))
    ambiguous = []
    for group, is_certain in list(_iter_prefix_groups(columns, labels)):
        if is_certain:
            groups.append(group)
        else:
            columns.is_free[group] = True
            ambiguous.append(group)
    groups += _assign_complete_groups(columns)
    ambiguous = [group for group in ambiguous if columns.is_free[group].all()]
    for group in ambiguous:
        columns.mark_assigned(group)
    ambiguous += _find_exclusive_runs(columns)
    if ambiguous and one_hot == "auto":
        examples = [names[group].tolist() for group in ambiguous[:2]]
        raise ValueError(
            f"The columns {examples[0]} are never 1 together. They may encode one attribute, with "
            "a dropped first level or missing values, or their exclusion may be a finding. Pass "
            "one_hot=True to keep all such groups whole, one_hot=False to treat every column "
            f"alike, or list the groups, as in one_hot={examples}."
        )
    return sorted(groups + ambiguous)


def _validate_listed_groups(
    one_hot: Any, columns: _Columns, names: pd.Index, known_groups: Groups
) -> Groups:
    """Return the column indices of each group in `one_hot` that is not in `known_groups`."""
    is_list = pd.api.types.is_list_like
    if not is_list(one_hot) or isinstance(one_hot, Iterator) or not all(map(is_list, one_hot)):
        raise TypeError(
            f"one_hot must list groups of columns, as in [['a', 'b']]; got {one_hot!r}."
        )
    lookup = ColumnNames(names)
    groups = []
    used = {column for group in known_groups for column in group}
    for group_names in filter(len, one_hot):
        group = lookup.get_indices(group_names, "one_hot")
        if group in known_groups:
            continue
        if duplicates := used.intersection(group):
            raise ValueError(f"one_hot puts the column {names[min(duplicates)]!r} in two groups.")
        if not (columns.is_binary[group].all() and columns.are_exclusive(group)):
            raise ValueError(
                f"The one_hot group {list(group_names)} must hold only 0 and 1, with at most "
                "one 1 in a row."
            )
        used.update(group)
        groups.append(group)
    return groups


def _iter_prefix_groups(columns: _Columns, labels: list[str]) -> Iterator[tuple[list[int], bool]]:
    """Assign and yield exclusive columns that share a prefix, as in ``color_red``.

    Each group comes with a flag that is False if it is ambiguous.
    """
    columns_by_prefix = defaultdict(list)
    for column in np.flatnonzero(columns.is_free).tolist():
        for match in _SEPARATOR.finditer(labels[column]):
            columns_by_prefix[labels[column][: match.end()]].append(column)
    prefixes = sorted(
        (prefix for prefix in columns_by_prefix if len(columns_by_prefix[prefix]) > 1), key=len
    )
    for prefix in prefixes:
        group = columns_by_prefix[prefix]
        if not (columns.is_free[group].all() and columns.are_exclusive(group)):
            continue
        if prefix.endswith("=") or columns.is_complete(group):
            yield columns.mark_assigned(group), True
        elif (
            columns.compute_exclusion_probability(group) * len(prefixes) < _MAX_PROBABILITY_BY_NAME
        ):
            yield columns.mark_assigned(group), columns.is_nearly_complete(group)


def _find_covering_runs(columns: _Columns) -> Groups:
    """Return disjoint runs of adjacent, exclusive columns that cover nearly all rows."""
    free, run_starts = columns.compute_run_starts()
    totals = np.append(0, np.cumsum(columns.counts[free]))
    covered_counts = totals[1:] - totals[run_starts]
    is_maximal = np.diff(run_starts, append=len(free)) > 0
    run_ends = np.flatnonzero(
        is_maximal & (covered_counts >= _MIN_COVERED_FRACTION * columns.n_rows)
    )
    is_assigned = np.zeros(len(free), bool)
    runs = []
    for last in run_ends[np.argsort(-covered_counts[run_ends], kind="stable")]:
        first = run_starts[last]
        # No maximal run contains another, so any overlap includes an end.
        if first < last and not (is_assigned[first] or is_assigned[last]):
            is_assigned[first : last + 1] = True
            runs.append(free[first : last + 1].tolist())
    return runs


def _assign_complete_groups(columns: _Columns) -> Groups:
    """Assign and return the groups of free columns that cover all or nearly all rows.

    Encoders output a group's columns adjacently, so runs are tried before the exact cover search.
    """
    runs = _find_covering_runs(columns)
    free_count = np.count_nonzero(columns.is_free)
    groups = []
    # If any run is significant, the table is one-hot encoded, so also accept the complete runs that
    # are not significant because of a rare level.
    is_significant = [
        columns.compute_exclusion_probability(run) * free_count < _MAX_PROBABILITY_BY_CONTENT
        for run in runs
    ]
    for run, is_certain in zip(runs, is_significant, strict=True):
        if is_certain or (any(is_significant) and columns.is_complete(run)):
            groups.append(columns.mark_assigned(run))
    # In a table of only attributes, in any column order, most rows have the same, largest sum.
    row_sums = columns.count_free_ones()
    is_incomplete = row_sums < row_sums.max()
    for _ in range(int(row_sums.max()) if is_incomplete.mean() < 0.5 else 0):
        group = _find_exact_cover(columns, is_incomplete)
        if (
            not group
            or columns.compute_exclusion_probability(group) * _MAX_SEARCH_STEPS
            > _MAX_PROBABILITY_BY_CONTENT
        ):
            break
        groups.append(columns.mark_assigned(group))
    return groups


def _find_exact_cover(columns: _Columns, is_optional: np.ndarray) -> list[int]:
    """Return exclusive free columns with a 1 in each row that is not optional, or [] on failure."""
    indptr = np.searchsorted(columns.rows, np.arange(columns.n_rows + 1))
    is_covered = np.zeros(columns.n_rows, bool)
    selected: list[int] = []
    row = is_optional.argmin()
    candidate_stack = [columns.columns[indptr[row] : indptr[row + 1]].tolist()]
    for _ in range(_MAX_SEARCH_STEPS):
        if not candidate_stack[-1]:
            if not selected:
                break
            candidate_stack.pop()
            is_covered[columns.get_rows(selected.pop())] = False
            continue
        column = candidate_stack[-1].pop()
        if columns.is_free[column] and not is_covered[columns.get_rows(column)].any():
            selected.append(column)
            is_covered[columns.get_rows(column)] = True
            is_done = is_covered | is_optional
            if is_done[row := is_done.argmin()]:
                return sorted(selected)
            candidate_stack.append(columns.columns[indptr[row] : indptr[row + 1]].tolist())
    return []


def _find_exclusive_runs(columns: _Columns) -> Groups:
    """Return the significant runs of adjacent, mutually exclusive free columns.

    Return [] if they include under a quarter of the free columns, or are a single pair, which is
    treated as a real pattern.
    """
    free, run_starts = columns.compute_run_starts()
    bounds = [len(free)]
    while bounds[-1]:
        bounds.append(run_starts[bounds[-1] - 1])
    runs = [free[start:stop].tolist() for stop, start in pairwise(bounds) if stop - start > 1][::-1]
    runs = [
        run
        for run in runs
        if columns.compute_exclusion_probability(run) * len(free) < _MAX_PROBABILITY_BY_NAME
    ]
    # In sparse data, a few long runs of rare items are exclusive without encoding an attribute.
    are_runs_common = 4 * sum(map(len, runs)) >= len(free)
    return runs if sum(map(len, runs)) > 2 and are_runs_common else []
