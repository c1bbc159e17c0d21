"""Marginal p-values, which put patterns or groups on one scale.

A table of scores is a CSR array with a row for each data set, the observed one first, and a column
for each pattern or group. It stores only the scores that were found, zeros included. Every row is
treated alike, so under the null the rows' smallest p-values are exchangeable.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._jit import kernel
from .pvalues import count_exceedances


class Ranking(NamedTuple):
    """The p-values of all data sets, of the observed patterns, and the least that those can get."""

    table: sparse.csr_array
    observed: np.ndarray
    min_possible: np.ndarray


def rank_by_pattern(
    table: sparse.csr_array, sign: int, is_conditional: bool, tolerance: float
) -> Ranking:
    """Rank each score within its column, by equations 2.5 and 2.6 of Hanhijärvi (2012).

    The observed patterns must be the first columns of `table`.
    """
    columns = table.tocsc()
    columns.data *= sign
    totals = np.diff(columns.indptr) if is_conditional else np.full(table.shape[1], table.shape[0])
    _rank_columns(columns.indptr.astype(np.int64), columns.data, totals.astype(float), tolerance)
    ranked = columns.tocsr()
    observed_count = table.indptr[1]
    return Ranking(ranked, ranked.data[:observed_count], 1 / totals[:observed_count])


def rank_by_group(
    maxima: sparse.csr_array,
    observed: np.ndarray,
    max_possible: np.ndarray,
    groups: np.ndarray,
    tolerance: float,
) -> Ranking:
    """Rank each `observed` score among the `maxima` of its group. Group -1 gets the p-value 1."""
    columns = maxima.tocsc()
    dataset_count = maxima.shape[0]
    scores = np.stack([observed, max_possible])
    pvalues = np.ones(scores.shape)
    order = np.argsort(groups)
    offsets = np.searchsorted(groups[order], np.arange(groups.max(initial=-1) + 2))
    for group in np.unique(groups[groups >= 0]):
        group_maxima = columns.data[columns.indptr[group] : columns.indptr[group + 1]]
        indices = order[offsets[group] : offsets[group + 1]]
        counts = count_exceedances(scores[:, indices], group_maxima, tolerance)
        pvalues[:, indices] = np.maximum(counts, 1) / dataset_count
    totals = np.full(maxima.shape[1], float(dataset_count))
    _rank_columns(columns.indptr.astype(np.int64), columns.data, totals, tolerance)
    return Ranking(columns.tocsr(), *pvalues)


def find_group_maxima(groups: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct `groups` other than -1, and the highest of `scores` in each."""
    counts = np.bincount(groups + 1, minlength=1)
    maxima = np.full(len(counts), -np.inf)
    np.maximum.at(maxima, groups + 1, scores)
    present = np.flatnonzero(counts[1:])
    return present, maxima[present + 1]


def find_row_minima(table: sparse.csr_array) -> np.ndarray:
    """Return the smallest stored value in each row of `table`, or inf for an empty row."""
    minima = np.full(table.shape[0], np.inf)
    is_filled = np.diff(table.indptr) > 0
    minima[is_filled] = np.minimum.reduceat(table.data, table.indptr[:-1][is_filled])
    return minima


@kernel
def _rank_columns(
    indptr: np.ndarray, scores: np.ndarray, totals: np.ndarray, tolerance: float
) -> None:
    """Replace each score by its column's number of exceedances, over that column's total."""
    for column in range(len(totals)):
        values = scores[indptr[column] : indptr[column + 1]]
        counts = count_exceedances(values, values, tolerance)
        for entry in range(len(values)):
            values[entry] = counts[entry] / totals[column]
