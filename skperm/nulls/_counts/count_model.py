"""The model that weights the permutations of each column of a count table."""

from typing import NamedTuple

import numpy as np

from ..._data.entries import Entries

_SIZE_ITERATIONS = 4
_SIZE_QUANTILES = np.arange(0.5, 8) / 8
_BISECTIONS = 8
# A column with few nonzero cells would otherwise seem to have almost no overdispersion.
_MAX_STRUCTURAL_FRACTION = 0.75
# Overdispersions are rounded, so that a few levels serve all columns and no dense table is needed.
_LEVELS_PER_OCTAVE = 3


class CountCells(NamedTuple):
    """The nonzero cells of a table without empty rows. A block is one column in one stratum.

    Attributes
    ----------
    rows, blocks, counts : ndarray of shape (n_cells,)
    row_strata : ndarray of shape (n_rows,)
    block_strata, block_columns : ndarray of shape (n_blocks,)
    """

    rows: np.ndarray
    blocks: np.ndarray
    counts: np.ndarray
    row_strata: np.ndarray
    block_strata: np.ndarray
    block_columns: np.ndarray


def index_cells(entries: Entries, strata: np.ndarray) -> CountCells:
    """Return `entries` with consecutive numbers for their rows, strata and blocks."""
    n_columns = entries.shape[1]
    table_rows, columns = np.divmod(entries.positions, n_columns)
    nonempty_rows, rows = np.unique(table_rows, return_inverse=True)
    row_strata = np.unique(strata[nonempty_rows], return_inverse=True)[1]
    block_ids, blocks = np.unique(row_strata[rows] * n_columns + columns, return_inverse=True)
    counts = np.asarray(entries.values, float)
    return CountCells(rows, blocks, counts, row_strata, *np.divmod(block_ids, n_columns))


class CountModel:
    """Independent counts that are structural zeros, or else negative binomial.

    The latter have the mean ``s m`` and the variance ``s m (1 + s c)``, where s is a row's size
    factor, m a block's mean, and c its overdispersion. Given the values of each block, a nonzero
    count x adds ``x log(s / (1 + s c)) - z log(1 + s c) / c`` to the log probability of a table.
    Here z is m times the probability that a zero is structural, which is taken at s = 1.

    Attributes
    ----------
    levels : ndarray of shape (n_blocks,)
        The index of each block's overdispersion.
    row_terms : ndarray of shape (n_rows, n_levels, 2)
        The factors of x and of z in the log probability.
    block_terms : ndarray of shape (n_blocks, 3)
        z; the weight ``1 / (1 + c)`` of a count; and the weight ``z / (1 + c)`` of a nonzero cell.
        A row's sums with these two weights estimate its size factor.
    standard_errors : ndarray of shape (n_rows, 3)
        Those of each row's total and weighted total, given the structural zeros, and of the
        weighted number of its nonzero cells.
    """

    def __init__(self, cells: CountCells) -> None:
        self._cells = cells
        self._stratum_sizes = np.bincount(cells.row_strata)
        self._block_sizes = self._stratum_sizes[cells.block_strata]
        self._averages = np.bincount(cells.blocks, cells.counts) / self._block_sizes
        self._prevalences = np.bincount(cells.blocks) / self._block_sizes
        sizes = self._normalize_sizes(np.bincount(cells.rows, cells.counts))
        for _ in range(_SIZE_ITERATIONS):
            self._fit_blocks(sizes)
            sizes = self._update_sizes(sizes)
        variance_ratios = 1 + np.outer(sizes, self._overdispersions)
        log_ratios = np.log(sizes[:, None] / variance_ratios)
        self.row_terms = np.dstack(
            [log_ratios, _compute_zero_rates(sizes[:, None], self._overdispersions)]
        )
        precisions = 1 / (1 + self._overdispersions)
        presence_weights = self._structural_means * precisions[self.levels]
        self.block_terms = np.column_stack(
            [self._structural_means, precisions[self.levels], presence_weights]
        )
        variances = sizes[:, None] * self._sum_by_level(self._averages) * variance_ratios
        presence_variances = np.bincount(
            cells.block_strata, self._prevalences * (1 - self._prevalences) * presence_weights**2
        )
        self.standard_errors = np.sqrt(
            np.column_stack(
                [
                    variances.sum(axis=1),
                    variances @ precisions**2,
                    presence_variances[cells.row_strata],
                ]
            )
        )

    def _normalize_sizes(self, sizes: np.ndarray) -> np.ndarray:
        """Return `sizes` scaled to a mean of 1 in each stratum."""
        strata = self._cells.row_strata
        return sizes * self._stratum_sizes[strata] / np.bincount(strata, sizes)[strata]

    def _sum_by_column(self, block_values: np.ndarray) -> np.ndarray:
        """Return for each block the sum of `block_values` over the blocks of its column."""
        columns = self._cells.block_columns
        return np.bincount(columns, block_values)[columns]

    def _sum_by_level(self, block_values: np.ndarray) -> np.ndarray:
        """Return for each row and level the sum of `block_values` in the row's stratum."""
        sums = np.zeros((len(self._stratum_sizes), len(self._overdispersions)))
        np.add.at(sums, (self._cells.block_strata, self.levels), block_values)
        return sums[self._cells.row_strata]

    def _fit_blocks(self, sizes: np.ndarray) -> None:
        """Fit each column's variance and number of zeros, over all strata."""
        dispersions = self._estimate_dispersions(sizes)
        structural_fractions = self._estimate_structural_fractions(sizes, dispersions)
        self._means, overdispersions = self._remove_zeros(dispersions, structural_fractions)
        grid, self.levels = np.unique(
            np.rint(_LEVELS_PER_OCTAVE * np.log2(1 + overdispersions)), return_inverse=True
        )
        self._overdispersions = 2 ** (grid / _LEVELS_PER_OCTAVE) - 1
        sampling_zeros = np.exp(-self._means * _compute_zero_rates(1.0, overdispersions))
        zeros = structural_fractions + (1 - structural_fractions) * sampling_zeros
        self._structural_means = self._means * structural_fractions / np.maximum(zeros, 1e-300)

    def _estimate_dispersions(self, sizes: np.ndarray) -> np.ndarray:
        """Return the squared coefficient of variation beyond Poisson's, by Pearson's statistic."""
        cells = self._cells
        squares = np.bincount(cells.blocks, cells.counts**2 / sizes[cells.rows])
        statistics = squares / self._averages - self._averages * self._block_sizes
        excesses = self._sum_by_column(statistics - (self._block_sizes - 1)).clip(0)
        scales = self._sum_by_column(self._averages * (self._block_sizes - 1))
        return excesses / np.where(scales > 0, scales, np.inf)

    def _estimate_structural_fractions(
        self, sizes: np.ndarray, dispersions: np.ndarray
    ) -> np.ndarray:
        """Return the fraction of structural zeros that gives each column its nonzero cell count."""
        typical_sizes = np.quantile(sizes, _SIZE_QUANTILES)[:, None]
        step = np.minimum(dispersions / (1 + dispersions), _MAX_STRUCTURAL_FRACTION)
        fractions = np.zeros_like(step)
        for _ in range(_BISECTIONS):
            step /= 2
            means, overdispersions = self._remove_zeros(dispersions, fractions + step)
            zeros = np.exp(-means * _compute_zero_rates(typical_sizes, overdispersions))
            prevalences = (1 - fractions - step) * (1 - zeros.mean(axis=0))
            surplus = self._sum_by_column((prevalences - self._prevalences) * self._block_sizes)
            fractions += step * (surplus > 0)
        return fractions

    def _remove_zeros(
        self, dispersions: np.ndarray, structural_fractions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the overdispersion of the cells that are not structural zeros."""
        means = self._averages / (1 - structural_fractions)
        return means, means * ((1 + dispersions) * (1 - structural_fractions) - 1).clip(0)

    def _update_sizes(self, sizes: np.ndarray) -> np.ndarray:
        """Return `sizes` after one fixed-point iteration of their likelihood equations."""
        cells = self._cells
        weights = 1 / (1 + np.outer(sizes, self._overdispersions))
        cell_weights = weights[cells.rows, self.levels[cells.blocks]]
        observed = np.bincount(cells.rows, cells.counts * cell_weights)
        expected = np.sum(
            weights * self._sum_by_level(self._means - self._structural_means), axis=1
        )
        expected += np.bincount(cells.rows, self._structural_means[cells.blocks] * cell_weights)
        return self._normalize_sizes(observed / expected)


def _compute_zero_rates(sizes: np.ndarray | float, overdispersions: np.ndarray) -> np.ndarray:
    """Return ``log(1 + s c) / c``: minus the log probability of a zero, per unit of the mean."""
    overdispersions = np.maximum(overdispersions, 1e-12)
    return np.log1p(sizes * overdispersions) / overdispersions
