"""Scores for the deviation of a count from its expectation: signed square roots of deviances."""

import numpy as np

from .._jit import inline, kernel, subroutine

# The relative error of fitted expected supports is well below this tolerance.
_RELATIVE_TOLERANCE = 1e-7


@inline
def _compute_half_deviance(count: float, mean: float) -> float:
    """Return ``count * log(count / mean) - count + mean``, accurately even if the two are close."""
    if count == 0:
        return mean
    ratio = count / mean
    logarithm = np.log1p((count - mean) / mean) if ratio > 0.5 else np.log(ratio)
    return count * logarithm - (count - mean)


@subroutine
def compute_surprise(support: float, expected: float, n_trials: float) -> float:
    """Return the signed root of the binomial deviance of `support` from `expected`."""
    if abs(support - expected) <= _RELATIVE_TOLERANCE * support:
        return 0.0
    half_deviance = _compute_half_deviance(support, max(expected, 1e-300)) + _compute_half_deviance(
        n_trials - support, max(n_trials - expected, 1e-12)
    )
    return np.copysign(np.sqrt(2 * max(half_deviance, 0.0)), support - expected)


@kernel
def compute_surprises(
    supports: np.ndarray, expected: np.ndarray, n_trials: np.ndarray
) -> np.ndarray:
    """Return the signed root of the binomial deviance of each of `supports` from `expected`."""
    scores = np.empty(len(supports))
    for i in range(len(supports)):
        scores[i] = compute_surprise(supports[i], expected[i], n_trials[i])
    return scores


@inline
def is_surprise_within(support: float, expected: float, n_trials: float, bound: float) -> bool:
    """Return True if a test without logarithms proves the absolute surprise below `bound`."""
    min_variance = min(support * (n_trials - support), expected * (n_trials - expected))
    return (support - expected) ** 2 * n_trials < 0.999 * bound**2 * min_variance


@subroutine
def compute_association(observed: tuple, expected: tuple) -> float:
    """Return the signed root of the G statistic for the 2 x 2 table of two sides of an itemset.

    `observed` and `expected` are the row counts (both sides, left side, right side, total). The
    test is conditional on the observed supports of the sides, so only their overlap is scored.
    """
    both, left, right, total = observed
    null_both, null_left, null_right, null_total = expected
    min_overlap = max(0.0, left + right - total)
    max_overlap = min(left, right)
    if min_overlap >= max_overlap or min(null_left, null_right) <= 0:
        return 0.0
    scale = (left / null_left) * (right / null_right) * (null_total / total)
    mean = min(max(null_both * scale, min_overlap), max_overlap)
    if abs(both - mean) <= _RELATIVE_TOLERANCE * both or both + mean < 1e-12:
        return 0.0
    # Scaling can make a cell's mean 0 although it is positive under the null. A single row in that
    # cell would then give an infinite score.
    if both > mean:
        null_cell = (
            null_total - null_left - null_right + null_both if min_overlap > 0 else null_both
        )
        mean = min(max(mean, min_overlap + min(0.5, null_cell * scale / 2)), both)
    else:
        null_cell = (null_left if left <= right else null_right) - null_both
        mean = max(min(mean, max_overlap - min(0.5, null_cell * scale / 2)), both)
    half_deviance = (
        _compute_half_deviance(both, max(mean, 1e-300))
        + _compute_half_deviance(left - both, max(left - mean, 1e-12))
        + _compute_half_deviance(right - both, max(right - mean, 1e-12))
        + _compute_half_deviance(
            total - left - right + both, max(total - left - right + mean, 1e-12)
        )
    )
    return np.copysign(np.sqrt(2 * max(half_deviance, 0.0)), both - mean)


@kernel
def compute_associations(
    both: np.ndarray, left: np.ndarray, right: np.ndarray, total: float
) -> np.ndarray:
    """Return the signed root of the G statistic of independence for each 2 x 2 table.

    `both` is the count in one cell, and `left` and `right` are that cell's two margins.
    """
    scores = np.empty(len(both))
    for i in range(len(both)):
        sides = (left[i], right[i], total)
        scores[i] = compute_association((both[i], *sides), (left[i] * right[i] / total, *sides))
    return scores


@inline
def is_association_within(
    both: float, left: float, right: float, total: float, mean: float, bound: float
) -> bool:
    """Return True if a cheap test proves that the absolute association is at most `bound`.

    `mean` is the expected overlap, scaled to the observed supports of the sides. A cell contributes
    to G at most its squared residual divided by the smaller of its mean and the average of its mean
    and its count.
    """
    residual = both - mean
    remainder = total - left - right
    if abs(residual) <= _RELATIVE_TOLERANCE * both:
        return True
    upper_mean = mean + max(residual, 0.0) / 2
    lower_mean = mean + min(residual, 0.0) / 2
    left_cell = left - upper_mean
    right_cell = right - upper_mean
    neither_cell = remainder + lower_mean
    if min(left, right) < mean or neither_cell <= 0:
        return False
    product = left_cell * right_cell * neither_cell
    slack = 0.999 * bound**2 * product - residual**2 * (
        left_cell * right_cell + (left_cell + right_cell) * neither_cell
    )
    if residual**2 * product < slack * lower_mean:
        return True
    # The bound is loose for an overlap of several times its mean, as rare itemsets have.
    return residual > 0 and 2 * (both * np.log(both / mean) - residual) * product < slack
