"""BiMDL's background model: row and column effects, and the distribution of row directions."""

import numpy as np

# Row slopes are fitted only if the std of the column effects exceeds this fraction of the mean
# absolute value of the row-centered cells.
_MIN_EFFECT_RATIO = 0.15
# The covariance is shrunk toward isotropy, and fully so with at most _ROWS_PER_COLUMN rows per
# column.
_MIN_SHRINKAGE = 0.1
_ROWS_PER_COLUMN = 3
_MIN_NOISE_STD = 0.15


def compute_deviations(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Return `values` minus their row and column effects, scaled to a mean absolute value of 1.

    Also return the scale, in the units of `values`. The effects are medians, which are robust to
    biclusters. A missing cell becomes 0.
    """
    is_present = ~np.isnan(values)
    max_magnitude = np.fmax.reduce(np.abs(values), axis=None, initial=0) or 1
    values = values / max_magnitude
    means = np.nansum(values, axis=1, keepdims=True) / is_present.sum(1, keepdims=True).clip(1)
    values -= means
    effects = _compute_row_medians(np.ascontiguousarray(values.T)).T
    mean_magnitude = np.nansum(np.abs(values)) / max(1, is_present.sum())
    values -= effects
    values -= _compute_row_medians(values)
    effects = np.nan_to_num(effects[0] - np.nansum(effects) / max(1, is_present.any(0).sum()))
    if effects.std() > mean_magnitude * max(_MIN_EFFECT_RATIO, 3 / np.sqrt(len(values))):
        values = _subtract_row_slopes(values, effects)
    # Set rounding errors to 0; exactly additive data have no other residuals.
    values = np.where(np.abs(values) > 1e-14, values, 0)
    mean_magnitude = np.abs(values).mean() or 1
    return values / mean_magnitude, mean_magnitude * max_magnitude


def _subtract_row_slopes(values: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Return `values` minus each row's regression on the column `effects`.

    Row-specific slopes are background, not biclusters. A few outliers can produce a spurious slope,
    whose removal would distort the whole row. Cells are therefore clipped to 3 times the row's
    median absolute value for the fit, and a slope is removed only if that lowers the row's sum of
    absolute deviations.
    """
    limits = 3 * _compute_row_medians(np.abs(values))
    slopes = np.nan_to_num(values.clip(-limits, limits)) @ effects / (effects @ effects)
    residuals = values - np.outer(slopes, effects)
    residuals -= _compute_row_medians(residuals)
    old_errors, new_errors = (
        np.nansum(np.abs(v), axis=1, keepdims=True) for v in (values, residuals)
    )
    return np.where(new_errors < old_errors, residuals, values)


def _compute_row_medians(values: np.ndarray) -> np.ndarray:
    """Return the row medians as a column, ignoring NaN. This is faster than ``np.nanmedian``."""
    sorted_values = np.sort(values)
    counts = np.sum(~np.isnan(values), axis=1, keepdims=True)
    middle_values = np.take_along_axis(
        sorted_values, np.hstack([(counts - 1) // 2, counts // 2]), axis=1
    )
    return middle_values.mean(axis=1, keepdims=True)


def estimate_row_noise_variances(values: np.ndarray, scale: float) -> np.ndarray:
    """Return the assumed noise variance of each row of ``values / scale``.

    It is ``_MIN_NOISE_STD**2`` plus the quantization variance ``step**2 / 12``, where step is the
    smallest positive difference next to tied values in the sorted row. The noise makes the
    direction uncertain for rows of tiny deviations and for rounded rows, such as low counts, many
    of which would otherwise be exactly parallel.
    """
    differences = np.diff(np.sort(values / scale))
    is_tie = np.pad(differences == 0, [(0, 0), (1, 1)])
    grid_steps = np.min(
        differences, 1, where=(is_tie[:, 2:] | is_tie[:, :-2]) & (differences > 0), initial=np.inf
    )
    return _MIN_NOISE_STD**2 + np.where(np.isfinite(grid_steps), grid_steps, 0) ** 2 / 12


class Background:
    """The angular Gaussian distribution of all rows on a subset of columns.

    `columns` has shape (n_selected_columns, n_rows). The covariance is that of the unit rows. After
    whitening by it, the direction of a background row is uniformly distributed.

    Attributes
    ----------
    unit_rows, noise_fractions : ndarray
        The result of `compute_directions` for all rows.
    discounts : ndarray
        The nats saved in coding each row's index, relative to an average row. Norms are coded
        before directions, so a row with a large norm can have a shorter code.
    """

    def __init__(self, columns: np.ndarray, noise_variances: np.ndarray) -> None:
        n_columns, n_rows = columns.shape
        shrinkage = max(_MIN_SHRINKAGE, _ROWS_PER_COLUMN * n_columns / n_rows)
        self._whitening = None
        self._noise_gain = n_columns
        if shrinkage < 1:
            unit_rows, fractions = self.compute_directions(columns, noise_variances)
            covariance = (1 - shrinkage) / n_rows * (unit_rows @ unit_rows.T)
            covariance.flat[:: n_columns + 1] += (
                shrinkage / n_columns + (1 - shrinkage) * fractions.mean()
            )
            self._whitening = np.linalg.inv(np.linalg.cholesky(covariance))
            self._noise_gain = np.sum(self._whitening**2)
        self.unit_rows, self.noise_fractions = self.compute_directions(columns, noise_variances)
        squared_norms = noise_variances / self.noise_fractions
        self.discounts = np.log(squared_norms / squared_norms.mean())

    def compute_directions(
        self, columns: np.ndarray, noise_variances: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the whitened unit rows, one per column, and their noise fractions.

        A noise fraction is the part of a row's squared norm due to noise along any one axis.
        """
        whitened = columns if self._whitening is None else self._whitening @ columns
        noise = self._noise_gain * noise_variances
        inverse_squares = 1 / (np.einsum("ij,ij->j", whitened, whitened) + noise)
        return whitened * np.sqrt(inverse_squares), noise * inverse_squares / len(columns)
