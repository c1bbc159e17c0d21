"""The variables that are randomized independently: columns of numbers, and groups of indicators."""

from itertools import pairwise

import numpy as np
from scipy import stats
from scipy.special import ndtri

from ..._data.binary import compute_indptr
from ..._data.one_hot import Groups

# A normal distribution has a kurtosis of 3.
_MAX_LIGHT_TAILED_KURTOSIS = 4


class Variables:
    """The columns of `table` as the rows of `values`, with its rows in `order`.

    Each of `groups` lists the 0/1 columns of one variable, and every other column is a variable of
    its own. `ids` has each column's variable. `order` must sort `strata`, so that each stratum is a
    range between two `offsets`. With `uses_normal_scores`, `values` has the normal scores of the
    heavy-tailed columns.
    """

    def __init__(
        self,
        table: np.ndarray,
        groups: Groups,
        strata: np.ndarray,
        order: np.ndarray,
        uses_normal_scores: bool,
    ) -> None:
        self.values = np.ascontiguousarray(table[order].T)
        self.offsets = compute_indptr(np.bincount(strata))
        self.is_indicator = np.all((self.values == 0) | (self.values == 1), axis=1)
        self.ids = np.arange(len(self.values))
        priorities = np.zeros(len(self.values), np.int64)
        for group in groups:
            self.ids[group] = group[0]
            priorities[group] = stats.rankdata(self.values[group].sum(axis=1), "ordinal") - 1
        is_scored = np.zeros(len(self.values), bool)
        if uses_normal_scores:
            is_scored = self._find_heavy_tails() & ~self.is_indicator
        is_ranked = self.is_indicator | is_scored
        self._rounds = []
        for priority in np.unique(priorities[is_ranked]):
            columns = np.flatnonzero(is_ranked & (priorities == priority))
            parts = np.hsplit(self.values[columns], self.offsets[1:-1])
            self._rounds.append((columns, np.hstack([np.sort(part) for part in parts])))
        for start, stop in pairwise(self.offsets) if is_scored.any() else ():
            ranks = stats.rankdata(self.values[is_scored, start:stop], axis=1)
            self.values[is_scored, start:stop] = ndtri((ranks - 0.5) / (stop - start))
        # Sort keys are between -2 and 2 before this is added, so sorting keeps the strata apart.
        self._stratum_keys = 4.0 * strata[order]
        is_identity = np.array_equal(order, np.arange(len(order)))
        self._inverse_order = None if is_identity else order.argsort()

    def _find_heavy_tails(self) -> np.ndarray:
        """Return whether each column has a high kurtosis about the means of the strata."""
        parts = np.hsplit(self.values, self.offsets[1:-1])
        centered = np.hstack([part - part.mean(axis=1, keepdims=True) for part in parts])
        scales = np.abs(centered).max(axis=1, keepdims=True)
        squares = (centered / np.where(scales > 0, scales, 1)) ** 2
        return np.mean(squares**2, axis=1) > _MAX_LIGHT_TAILED_KURTOSIS * squares.mean(axis=1) ** 2

    def restore_table(self, surrogates: np.ndarray) -> np.ndarray:
        """Return `surrogates` of `values` in the layout of the table. They are overwritten.

        Indicators and columns of normal scores get their own values back, by rank within each
        stratum. In a group, rarer indicators come first, and later ones skip the assigned rows.
        """
        is_assigned = np.zeros(surrogates.shape if self._rounds else 0, bool)
        for columns, sorted_values in self._rounds:
            ids = self.ids[columns]
            keys = np.where(is_assigned[ids], -2, np.arctan(surrogates[columns]))
            surrogates[columns[:, None], np.argsort(keys + self._stratum_keys)] = sorted_values
            is_assigned[ids] |= surrogates[columns] == 1
        if self._inverse_order is None:
            return surrogates.T
        return surrogates.take(self._inverse_order, axis=1).T
