"""The model of one cluster: unimodal columns and factors, with the covariance of the data.

Arrays in this module have a row for each column of X, so that sorting reads contiguous memory.
"""

import numpy as np
from scipy import linalg, special, stats

from .._stratum_models import StratumModel
from .covariance import MIN_STD, CovarianceMap, PrincipalAxes, combine_residuals
from .marginals import UnimodalMarginals, standardize

_ROUND_COUNT = 3
_MAX_FACTOR_COUNT = 3
# The kurtosis of a uniform distribution, which is the minimum for a symmetric unimodal one.
_MIN_FACTOR_KURTOSIS = 1.8
# Radii above this quantile are extrapolated, or each outlier of the data would be in the samples.
_MAX_RADIUS_QUANTILE = 0.95
# The variance that is added to each axis, since a sample can have a lower rank than the data.
_RIDGE = 1e-6
_NO_INDICES = np.empty(0, np.intp)


class UnimodalModel(StratumModel):
    """One cluster that is fitted to `rows`. Constant columns stay constant."""

    def __init__(self, rows: np.ndarray) -> None:
        self.shape = rows.shape
        self.first_row = rows[0].copy()
        self.is_varying = np.any(rows != rows[0], axis=0)
        if not self.is_varying.any():
            return
        # Subtracting a row first is exact where a large offset would round the mean.
        columns = np.ascontiguousarray((rows - rows[0]).T[self.is_varying])
        self.means = rows[0, self.is_varying] + columns.mean(axis=1)
        self.stds = columns.std(axis=1)
        columns = standardize(columns)
        self.marginals = UnimodalMarginals(columns)
        self.copula = _EllipticalCopula(columns)
        self.covariance = CovarianceMap(columns, _NO_INDICES)
        self.factors = _UnimodalFactors(self.covariance.residual_axes)
        self.is_discrete = self.marginals.is_discrete
        # With few rows for the rank, almost no table has both the covariance and the marginals.
        self.is_wide = 2 * len(self.covariance.residual_axes.stds) >= len(rows)
        self.final_covariance = self.covariance
        if self.is_discrete.any() and not self.is_wide:
            fixed_indices = _select_independent(columns, np.flatnonzero(self.is_discrete))
            self.final_covariance = CovarianceMap(columns, fixed_indices)

    def sample_rows(self, rng: np.random.Generator) -> np.ndarray:
        rows = np.tile(self.first_row, (self.shape[0], 1))
        if self.is_varying.any():
            rows[:, self.is_varying] = self._sample_columns(rng).T * self.stds + self.means
        return rows

    def _sample_columns(self, rng: np.random.Generator) -> np.ndarray:
        """Return standardized columns, by imposing marginals, covariance and factors in turn."""
        sorted_columns = self.marginals.sample_sorted(rng)
        sorted_factors = self.factors.sample_sorted(rng)
        keys = self.copula.sample_scores(rng)
        columns = _assign_by_rank(sorted_columns, keys)
        for _ in range(_ROUND_COUNT):
            keys = self._update_keys(keys, columns, sorted_factors)
            columns = _assign_by_rank(sorted_columns, keys)
        if self.is_wide:
            for _ in range(_ROUND_COUNT):
                columns = standardize(self.factors.impose(columns, sorted_factors))
            return columns
        adjusted = self.factors.impose(columns, sorted_factors)
        fixed_indices = self.final_covariance.fixed_indices
        adjusted[fixed_indices] = columns[fixed_indices]
        return self.final_covariance.apply(adjusted)

    def _update_keys(
        self, keys: np.ndarray, columns: np.ndarray, sorted_factors: np.ndarray
    ) -> np.ndarray:
        """Return sort keys that give `columns` a covariance and factors closer to the data's."""
        corrected = self.covariance.apply(columns)
        new_keys = self.factors.impose(corrected, sorted_factors)
        if (is_discrete := self.is_discrete).any():
            # A correction is too small to reorder discrete values. The same linear map is applied
            # to their previous keys instead, which are continuous.
            directions = self.covariance.residual_axes.directions
            scores = directions.T @ columns
            corrections = corrected[is_discrete] - columns[is_discrete]
            gram = scores @ scores.T + _RIDGE * scores.shape[1] * np.eye(len(scores))
            slopes = np.linalg.solve(gram, scores @ corrections.T)
            key_scores = directions.T @ np.where(is_discrete[:, None], keys, columns)
            new_keys[is_discrete] = keys[is_discrete] + slopes.T @ key_scores
        return new_keys


class _EllipticalCopula:
    """The normal scores of `columns`, with their correlation and their distances from the center.

    The distances carry the dependence of heavy tails, where a row is extreme in many columns.
    """

    def __init__(self, columns: np.ndarray) -> None:
        ranks = stats.rankdata(columns, axis=1)
        axes = PrincipalAxes(standardize(special.ndtri(ranks / (columns.shape[1] + 1))))
        self.factor = axes.factor
        # Unweighted Mahalanobis distances are all equal if there are more columns than rows.
        variances = axes.stds**2
        self.weights = variances / (variances + np.median(variances))
        self.sorted_radii = np.sort(np.sqrt(self.weights @ axes.scores**2))

    def sample_scores(self, rng: np.random.Generator) -> np.ndarray:
        """Return a random rotation of the scores, rescaled to the data's distances by rank."""
        rank = len(self.factor)
        row_count = len(self.sorted_radii)
        noise = rng.standard_normal((rank, row_count))
        scores = combine_residuals(noise, np.eye(rank), noise[:0])
        radii = np.sqrt(self.weights @ scores**2)
        order = np.argsort(radii)
        ratios = self.sorted_radii / radii[order]
        last_index = int(_MAX_RADIUS_QUANTILE * row_count)
        ratios[last_index:] = ratios[last_index]
        scales = np.empty(row_count)
        scales[order] = ratios / np.sqrt(row_count)
        return self.factor.T @ (scores * scales)


class _UnimodalFactors:
    """The leading principal `axes` that several columns share, with a unimodal fit of each.

    An axis that is flatter than a uniform distribution is evidence of clusters, and is omitted.
    """

    def __init__(self, axes: PrincipalAxes) -> None:
        scores = axes.scores[:_MAX_FACTOR_COUNT]
        is_shared = axes.stds[:_MAX_FACTOR_COUNT] > 1 + MIN_STD
        is_peaked = np.mean(scores**4, axis=1) > _MIN_FACTOR_KURTOSIS
        indices = np.flatnonzero(is_shared & is_peaked)
        self.directions = axes.directions[:, indices]
        self.stds = axes.stds[indices, None]
        self.marginals = UnimodalMarginals(scores[indices])

    def sample_sorted(self, rng: np.random.Generator) -> np.ndarray:
        """Return random, sorted coordinates along each axis."""
        return self.stds * self.marginals.sample_sorted(rng)

    def impose(self, columns: np.ndarray, sorted_scores: np.ndarray) -> np.ndarray:
        """Return `columns`, moved along each axis until its coordinates are `sorted_scores`."""
        scores = self.directions.T @ columns
        return columns + self.directions @ (_assign_by_rank(sorted_scores, scores) - scores)


def _assign_by_rank(sorted_values: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return each row of `sorted_values` in the rank order of the same row of `keys`."""
    values = np.empty(keys.shape)
    np.put_along_axis(values, np.argsort(keys, axis=1), sorted_values, axis=1)
    return values


def _select_independent(columns: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return a maximal subset of `indices` whose `columns` are linearly independent."""
    factor, pivots = linalg.qr(columns[indices].T, mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(factor.diagonal()) > MIN_STD * np.sqrt(columns.shape[1]))
    return indices[pivots[:rank]]
