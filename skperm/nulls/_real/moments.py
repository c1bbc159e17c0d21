"""Per-row and per-column regressions of a real matrix, in the layout of the kernels.

A major index numbers the rows, then the columns. ``values[i, j]`` has the major indices ``i`` and
``n_rows + j``, which select its constants (see `moment_penalty`). Fixed cells are NaN.
"""

import numpy as np
from scipy import stats

from .moment_penalty import (
    HAS_SLOPE,
    N_CONSTANTS,
    OFFSET,
    PROFILE,
    SCALE,
    SHAPE_WEIGHT,
    SLOPE,
    WEIGHT,
)

# If only their own moments were preserved, high-variance rows would absorb the column effects, and
# the low-variance rows of additive data would appear too similar. A row is therefore regressed on
# the column means (and vice versa) if these differ by an F test at level _EFFECT_ALPHA and their
# variance exceeds _MIN_EFFECT_FRACTION of the row's. A weaker effect may be caused by a bicluster,
# which the slope would then preserve.
_EFFECT_ALPHA = 0.001
_MIN_EFFECT_FRACTION = 0.1
# Lower bound on the residual variance, as a fraction of the variance of the row or column.
_MIN_RESIDUAL_FRACTION = 0.001
# With few cells, the residuals estimate skewness and kurtosis poorly, and their variance can be so
# small that every move is rejected. Between these cell counts, SHAPE_WEIGHT rises from 0 to 1 and
# the pooled part of the lower bound on the residual variance falls to 0.
_SHAPE_RAMP_START = 5
_SHAPE_RAMP_END = 12
# Two rows that are constant except for one cell can be perfectly correlated by chance, but not in
# samples that break their ties. If at least _MIN_TIED_FRACTION of the cells of a row or column are
# equal, its weight is multiplied by _TIED_WEIGHT_FACTOR, so that it retains its values.
_MIN_TIED_FRACTION = 0.8
_TIED_WEIGHT_FACTOR = 1e6
_N_REFINEMENT_ROUNDS = 2
_N_MAX_WEIGHT_ROWS = 6


class Moments:
    """A matrix in the kernels' layout, with the mean, std and constants of each row and column.

    `values` is X with its long axis contiguous, divided by `scale`. That is a power of two, so the
    division is exact, and it keeps fourth powers within floating-point range.
    """

    def __init__(self, X: np.ndarray) -> None:
        self.X = X
        self.is_transposed = X.shape[0] > X.shape[1]
        self.scale = 2.0 ** np.frexp(np.fmax.reduce(np.abs(X), axis=None, initial=0))[1]
        values = np.ascontiguousarray(self.transpose_to_layout(X)) / self.scale
        row_moments, column_moments = (_compute_moments(values, axis) for axis in (1, 0))
        self.counts, self.means, self.stds = np.hstack([row_moments, column_moments])
        # Fix the cells of constant rows and columns: any change would alter their zero variance.
        self.cell_stds = np.minimum.outer(row_moments[2], column_moments[2])
        self.values = np.where(self.cell_stds > 0, values, np.nan)
        self.is_movable = ~np.isnan(self.values)
        self.can_change = any(_compute_moments(self.values, axis)[2].any() for axis in (0, 1))
        is_row = np.arange(len(self.counts)) < len(values)
        self.is_data_row = is_row != self.is_transposed
        row_constants, column_profile = _fit_rows(values, row_moments, column_moments)
        column_constants, row_profile = _fit_rows(values.T, column_moments, row_moments)
        self.constants = np.vstack([row_constants, column_constants])
        self.constants[:, PROFILE] = np.concatenate([row_profile, column_profile])

    def transpose_to_layout(self, matrix: np.ndarray) -> np.ndarray:
        """Return a view of `matrix`, transposed if X has more rows than columns."""
        return matrix.T if self.is_transposed else matrix


def _fit_rows(
    values: np.ndarray, row_moments: np.ndarray, column_moments: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the constants of the rows of `values`, except PROFILE, and the column profile."""
    counts, means, stds = row_moments
    constants = np.zeros((len(values), N_CONSTANTS))
    profile, effect_variance = _estimate_effects(column_moments)
    constants[:, HAS_SLOPE] = has_slope = effect_variance > _MIN_EFFECT_FRACTION * stds**2
    if effect_variance > 0:
        profile = _refine_profile(profile, values, row_moments)
    intercept_only_fit = (means, np.zeros_like(means), stds**2)
    intercepts, slopes, residual_variances = np.where(
        has_slope, _fit_regressions(values, row_moments, profile), intercept_only_fit
    )
    constants[:, SHAPE_WEIGHT] = np.clip(
        (counts - _SHAPE_RAMP_START) / (_SHAPE_RAMP_END - _SHAPE_RAMP_START), 0, 1
    )
    # Rows with few cells use the median fraction of unexplained variance as a lower bound.
    variances = np.where(stds > 0, stds**2, np.inf)
    median_fraction = np.median((residual_variances / variances)[stds > 0]) if stds.any() else 0
    min_variances = (
        _MIN_RESIDUAL_FRACTION + (1 - constants[:, SHAPE_WEIGHT]) * median_fraction
    ) * variances
    constants[:, SCALE] = scales = np.maximum(residual_variances, min_variances) ** -0.5
    constants[:, OFFSET] = -intercepts * scales
    constants[:, SLOPE] = -slopes * scales
    constants[:, WEIGHT] = counts.clip(1) ** -0.5
    # If most of the columns are mostly tied too, as in sparse 0/1 data, raising the weights on both
    # axes would reject every move.
    if np.mean(_is_mostly_tied(values.T, column_moments[0])) < 0.5:
        constants[_is_mostly_tied(values, counts) & ~has_slope, WEIGHT] *= _TIED_WEIGHT_FACTOR
    return constants, profile


def _is_mostly_tied(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return a mask of the rows in which at least `_MIN_TIED_FRACTION` of cells are equal."""
    medians = np.take_along_axis(np.sort(values), counts.astype(int)[:, None] // 2, axis=1)
    return np.sum(values == medians, axis=1) >= _MIN_TIED_FRACTION * counts


def _fit_regressions(values: np.ndarray, moments: np.ndarray, profile: np.ndarray) -> np.ndarray:
    """Regress each row on `profile`; return the intercepts, slopes and residual variances."""
    counts, means, stds = moments
    is_present = ~np.isnan(values)
    counts = counts.clip(1)
    centers = is_present @ profile / counts
    variances = is_present @ profile**2 / counts - centers**2
    covariances = np.nan_to_num(values - means[:, None]) @ profile / counts
    slopes = covariances / np.where(variances > 1e-9, variances, np.inf)
    return np.array([means - slopes * centers, slopes, stds**2 - slopes * covariances])


def _compute_moments(values: np.ndarray, axis: int) -> np.ndarray:
    """Return the counts, means and stds of the non-NaN `values` along `axis`."""
    counts = np.count_nonzero(~np.isnan(values), axis=axis)
    # Subtracting the minimum makes the std of a constant row or column exactly 0.
    minima = np.nan_to_num(np.fmin.reduce(values, axis=axis, keepdims=True))
    means = np.nansum(values - minima, axis, keepdims=True) / np.expand_dims(counts.clip(1), axis)
    stds = np.sqrt(np.nansum((values - minima - means) ** 2, axis) / counts.clip(1))
    return np.array([counts, (minima + means).ravel(), stds])


def _estimate_effects(moments: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the standardized means in `moments` and the count-weighted variance of the means.

    The variance is 0 unless a one-way F test is significant at `_EFFECT_ALPHA`.
    """
    counts, means, stds = moments
    n_groups = np.count_nonzero(counts)
    n_cells = counts.sum()
    differences = np.where(counts > 0, means - counts @ means / max(n_cells, 1), 0)
    between_ss = counts @ differences**2
    within_ss = counts @ stds**2
    if between_ss == 0 or n_cells == n_groups:
        return np.zeros_like(means), 0.0
    critical_f = stats.f.isf(_EFFECT_ALPHA, n_groups - 1, n_cells - n_groups)
    is_significant = between_ss / (n_groups - 1) > critical_f * within_ss / (n_cells - n_groups)
    variance = between_ss / n_cells
    return differences / np.sqrt(variance), variance * is_significant


def _refine_profile(profile: np.ndarray, values: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Re-estimate the column `profile`, with most weight on the rows of low residual variance.

    Unweighted column means include the noise of high-variance rows and the nonlinearity of rows
    near a lower bound, such as a count of 0. That error would be a residual common to all
    low-variance rows of X, but absent from the samples.
    """
    for _ in range(_N_REFINEMENT_ROUNDS):
        intercepts, slopes, residual_variances = _fit_regressions(values, moments, profile)
        # Clip the slopes at their mean, or the rows of a bicluster would dominate the profile.
        clipped_slopes = slopes.clip(0, slopes.mean())
        if not np.any(is_used := (residual_variances > 0) & (clipped_slopes > 0)):
            return profile
        noise = residual_variances[is_used] / clipped_slopes[is_used]
        # Give the most precise rows equal weight, or the profile would reproduce a single row.
        min_noise = np.sort(noise)[:_N_MAX_WEIGHT_ROWS][-1]
        weights = (min_noise / np.maximum(noise, min_noise)) ** 2
        fitted = np.outer(slopes[is_used], profile)
        residuals = np.nan_to_num(values[is_used] - intercepts[is_used, None] - fitted)
        profile = profile + weights @ residuals / (weights @ slopes[is_used])
        profile = (profile - profile.mean()) / profile.std()
    return profile
