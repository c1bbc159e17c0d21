"""The model of a table's inliers: the rows that do not lie beyond a gap in its tail.

`UnimodalModel` keeps the extremes of each column and factor. If it were fitted to a gross outlier,
every sample would have one too, and the outlier would never be significant.
"""

import math

import numpy as np
from scipy import special, stats

from .._stratum_models import StratumModel
from .covariance import PrincipalAxes
from .model import UnimodalModel

_MAX_OUTLIER_FRACTION = 0.1
# The probability that a Pareto tail, of any exponent, has a significant gap.
_GAP_ALPHA = 0.02
# A column is heavy-tailed if normal values exceed its maximum with a lower probability.
_HEAVY_TAIL_ALPHA = 0.001
_MIN_REFERENCE_COUNT = 10
_MAX_REFERENCE_COUNT = 50
_CONCENTRATION_STEP_COUNT = 3
_MIN_RIDGE = 1e-6


class InlierModel(StratumModel):
    """One cluster that is fitted to `rows` without their gross outliers.

    The farthest rows of a sample are at least as far out as the data's other rows. Otherwise a
    heavy tail that the columns share, which `UnimodalModel` shortens, would count as outliers.
    """

    def __init__(self, rows: np.ndarray) -> None:
        rows = _replace_gross_outliers(rows)
        self.model = UnimodalModel(rows)
        self.mean = rows.mean(axis=0)
        stds = rows.std(axis=0)
        self.weights = np.divide(1, stds, out=np.zeros_like(stds), where=self.model.is_varying)
        axes = PrincipalAxes(((rows - self.mean) * self.weights).T)
        ridge = _compute_ridge(*rows.shape)
        self.whitening = axes.directions / np.sqrt(axes.stds**2 + ridge)
        self.tail_count = math.ceil(_MAX_OUTLIER_FRACTION * len(rows))
        self.tail_radii = np.sort(self._compute_radii(rows))[:, -self.tail_count :]

    def sample_rows(self, rng: np.random.Generator) -> np.ndarray:
        rows = self.model.sample_rows(rng)
        factors = np.ones(len(rows))
        for radii, min_radii in zip(self._compute_radii(rows), self.tail_radii, strict=True):
            tail = np.argsort(radii)[-self.tail_count :]
            ratios = min_radii / np.where(radii[tail] > 0, radii[tail], np.inf)
            factors[tail] = np.maximum(factors[tail], ratios)
        return rows + (factors[:, None] - 1) * (rows - self.mean) * self.model.is_varying

    def _compute_radii(self, rows: np.ndarray) -> np.ndarray:
        """Return the standardized and the Mahalanobis distances of `rows` from the mean."""
        scaled = (rows - self.mean) * self.weights
        return np.array(
            [np.linalg.norm(each, axis=1) for each in (scaled, scaled @ self.whitening)]
        )


def _replace_gross_outliers(rows: np.ndarray) -> np.ndarray:
    """Return `rows`, with each gross outlier replaced by a draw from the model of the others."""
    outliers = find_gross_outliers(rows)
    if not len(outliers):
        return rows
    # The result is part of the fitted model, so it must not depend on the null's seed.
    rng = np.random.default_rng(0)
    sample = UnimodalModel(np.delete(rows, outliers, axis=0)).sample_rows(rng)
    replaced = rows.copy()
    replaced[outliers] = sample[: len(outliers)]
    return replaced


def find_gross_outliers(rows: np.ndarray) -> np.ndarray:
    """Return the indices of the `rows` beyond the innermost significant gap in their distances.

    Columns that have one value in most rows are ignored, since any other value would be far out.
    """
    deviations = rows - np.median(rows, axis=0)
    scales = np.median(np.abs(deviations), axis=0) / special.ndtri(0.75)
    if len(rows) < 2 * _MIN_REFERENCE_COUNT or not scales.any():
        return np.empty(0, np.intp)
    scaled = deviations[:, scales > 0] / scales[scales > 0]
    candidates = _find_beyond_gap(_compute_robust_distances(scaled))
    outliers = candidates[~_is_in_heavy_tail(np.abs(scaled), candidates)]
    # In normal scores, a few heavy-tailed columns cannot hide a row that is extreme in many.
    normal_scores = special.ndtri(stats.rankdata(scaled, axis=0) / (len(rows) + 1))
    rank_outliers = _find_beyond_gap(_compute_robust_distances(normal_scores))
    return np.append(outliers, np.setdiff1d(rank_outliers, outliers))


def _is_in_heavy_tail(magnitudes: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Return for each of the rows `candidates` whether it only extends a heavy-tailed column.

    One such column among many light-tailed ones is enough to make a gap in the distances.
    """
    maxima = np.delete(magnitudes, candidates, axis=0).max(axis=0)
    is_heavy = maxima > -special.ndtri(_HEAVY_TAIL_ALPHA / len(magnitudes))
    columns = magnitudes[candidates].argmax(axis=1)
    is_explained = is_heavy[columns] & (magnitudes[candidates, columns] > maxima[columns])
    for column in np.unique(columns[is_explained]):
        is_beyond_gap = np.isin(candidates, _find_beyond_gap(magnitudes[:, column]))
        is_explained[is_beyond_gap] = False
    return is_explained


def _find_beyond_gap(distances: np.ndarray) -> np.ndarray:
    """Return the indices of the `distances` that lie above a significant gap.

    In a Pareto tail, k times the logarithm of the ratio of the kth largest distance to the next is
    exponential, with the same mean for all k (Rényi's representation). Each of these spacings is
    compared with the sum of those that follow. In lighter tails, the test is conservative.
    """
    max_count = int(_MAX_OUTLIER_FRACTION * len(distances))
    reference_count = int(np.clip(max_count, _MIN_REFERENCE_COUNT, _MAX_REFERENCE_COUNT))
    order = np.argsort(-distances)
    tail = distances[order[: max_count + reference_count + 1]]
    if tail[-1] <= 0:
        return order[:0]
    ranks = np.arange(1, len(tail))
    spacings = -ranks * np.diff(np.log(tail))
    totals = np.cumsum(spacings)
    references = totals[reference_count:] - totals[:max_count]
    # These levels sum to less than _GAP_ALPHA.
    levels = _GAP_ALPHA / (ranks * (ranks + 1))[:max_count]
    is_gap = spacings[:max_count] > references * (levels ** (-1 / reference_count) - 1)
    return order[: ranks[:max_count][is_gap].max(initial=0)]


def _compute_robust_distances(rows: np.ndarray) -> np.ndarray:
    """Return the Mahalanobis distances of the scaled `rows` from all but the farthest ones."""
    trimmed_count = int(_MAX_OUTLIER_FRACTION * len(rows))
    distances = np.linalg.norm(rows, axis=1)
    for _ in range(_CONCENTRATION_STEP_COUNT):
        distances = _compute_deleted_distances(rows, np.argsort(distances)[:-trimmed_count])
    return distances


def _compute_deleted_distances(rows: np.ndarray, fitted_indices: np.ndarray) -> np.ndarray:
    """Return each row's Mahalanobis distance from the other rows at `fitted_indices`.

    In-sample distances would be smaller than the rest, which would itself make a gap.
    """
    centered = rows - rows[fitted_indices].mean(axis=0)
    fitted_count = len(fitted_indices)
    ridge = fitted_count * _compute_ridge(fitted_count, rows.shape[1])
    _, norms, directions = np.linalg.svd(centered[fitted_indices], full_matrices=False)
    scores = centered @ directions.T
    residuals = centered - scores @ directions
    leverages = scores**2 @ (1 / (norms**2 + ridge)) + np.vecdot(residuals, residuals) / ridge
    inflation = fitted_count / (fitted_count - 1)
    inside = inflation * leverages[fitted_indices]
    leverages[fitted_indices] = inflation * inside / (1 - inside)
    return np.sqrt(leverages)


def _compute_ridge(row_count: int, column_count: int) -> float:
    """Return the variance to add to each axis, which is negligible unless there are few rows."""
    return max((column_count / row_count) ** 2, _MIN_RIDGE)
