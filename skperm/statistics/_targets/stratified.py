"""The score of a pattern against two classes within strata, used instead of Fisher's test."""

import numpy as np
from scipy.special import log_ndtr

from ..._jit import inline, kernel
from .._deviance import compute_association


@kernel
def add_moments(
    indptr: np.ndarray,
    rows: np.ndarray,
    pattern_indices: np.ndarray,
    strata: np.ndarray,
    sizes: np.ndarray,
    rates: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Add to `moments` the mean and the variance of each pattern's count of positive rows.

    Stratum s has ``sizes[s]`` rows, of which the fraction ``rates[s]`` is positive.
    """
    counts = np.zeros(len(sizes), np.int64)
    for list_index in range(len(pattern_indices)):
        pattern_rows = rows[indptr[list_index] : indptr[list_index + 1]]
        for row in pattern_rows:
            counts[strata[row]] += 1
        for row in pattern_rows:
            stratum = strata[row]
            mean = counts[stratum] * rates[stratum]
            population_correction = (sizes[stratum] - counts[stratum]) / max(sizes[stratum] - 1, 1)
            moments[pattern_indices[list_index], 0] += mean
            moments[pattern_indices[list_index], 1] += (
                mean * (1 - rates[stratum]) * population_correction
            )
            counts[stratum] = 0


@inline
def compute_z_score(
    row_count: int, positive_count: int, support: int, count: int, mean: float, variance: float
) -> float:
    """Return the Cochran-Mantel-Haenszel z, bounded in magnitude for counts with a long tail.

    The bound is the root of the G statistic, scaled to agree with z near the mean.
    """
    neither_mean = row_count - support - positive_count + mean
    cells = (mean, support - mean, positive_count - mean, neither_mean)
    if variance < 1e-12 or min(cells) < 1e-12:
        return 0.0
    margins = (float(support), float(positive_count), float(row_count))
    root = compute_association((float(count), *margins), (mean, *margins))
    scale = 1 / np.sqrt(1 / cells[0] + 1 / cells[1] + 1 / cells[2] + 1 / cells[3])
    return np.copysign(min(abs(count - mean), abs(root) * scale), root) / np.sqrt(variance)


@kernel
def compute_z_scores(
    row_count: int,
    positive_count: int,
    supports: np.ndarray,
    counts: np.ndarray,
    moments: np.ndarray,
) -> np.ndarray:
    scores = np.empty(len(supports))
    for i in range(len(supports)):
        scores[i] = compute_z_score(
            row_count, positive_count, supports[i], counts[i], moments[i, 0], moments[i, 1]
        )
    return scores


def convert_to_log_pvalues(z_scores: np.ndarray) -> np.ndarray:
    """Return minus the logarithm of each two-sided normal p-value, with the sign of its z."""
    return np.copysign(np.log(2) + log_ndtr(-np.abs(z_scores)), z_scores)
