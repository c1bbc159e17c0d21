"""Empirical p-values and critical values. Scores that are equal up to rounding are ties."""

import warnings
from collections.abc import Sequence

import numpy as np
from numba.extending import register_jitable

from ...base import CorrectionInput


@register_jitable
def compute_tie_bounds(scores: np.ndarray, reference: np.ndarray, tolerance: float) -> np.ndarray:
    """Return the lowest value that ties with each of `scores`, at the relative `tolerance`.

    A score near zero may be the difference of large terms, so the tolerance is relative to the
    larger of its magnitude and the median magnitude of the `reference` scores.
    """
    finite = np.abs(reference[np.isfinite(reference)])
    scale = np.median(finite) if finite.size else 0.0
    scores = scores.astype(np.float64)
    return scores - tolerance * np.maximum(np.where(np.isfinite(scores), np.abs(scores), 0), scale)


def compute_paired_tie_bounds(
    scores: np.ndarray, typical: np.ndarray, tolerance: float
) -> np.ndarray:
    """Return the lowest ties of `scores`, each relative to its own entry of `typical` scores."""
    sizes = np.abs([scores, typical], dtype=float)
    return scores - tolerance * np.where(np.isfinite(sizes), sizes, 0).max(axis=0)


@register_jitable
def count_exceedances(scores: np.ndarray, null_scores: np.ndarray, tolerance: float) -> np.ndarray:
    """Return for each of `scores` the number of `null_scores` that are higher or tie."""
    bounds = compute_tie_bounds(scores, null_scores, tolerance)
    return len(null_scores) - np.searchsorted(np.sort(null_scores), bounds)


def compute_empirical_pvalues(
    scores: np.ndarray, null_scores: np.ndarray, tolerance: float = 1e-12
) -> np.ndarray:
    """Return (1 + exceedances) / (1 + len(null_scores)) for each of `scores`."""
    return (1 + count_exceedances(scores, null_scores, tolerance)) / (1 + len(null_scores))


def select_tails(extremes: np.ndarray, signs: tuple[int, ...]) -> np.ndarray:
    """Return a row for each sign: the minima of `extremes` for -1, and the maxima for 1."""
    return extremes.T[[int(sign > 0) for sign in signs]]


def stack_tails[T](values: Sequence[T]) -> T | np.ndarray:
    """Return the only entry of `values`, or its two entries stacked along the last axis."""
    return values[0] if len(values) == 1 else np.moveaxis(np.array(values), 0, -1)


def combine_tails(pvalues: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """Return the one-sided `pvalues` or, for two tails, twice the smaller, capped at 1."""
    return np.minimum(1, len(pvalues) * np.min(pvalues, axis=0))


def compute_critical_value(null_scores: np.ndarray, alpha: float) -> float:
    """Return the value that a score must exceed for an empirical p-value of at most `alpha`."""
    score_count = len(null_scores)
    rank = np.count_nonzero(np.arange(1, score_count + 1) / (1 + score_count) <= alpha)
    return float(np.sort(null_scores)[-rank]) if rank else np.inf


def compute_critical_scores(
    inputs: CorrectionInput, scores: np.ndarray, extremes: np.ndarray, is_significant: np.ndarray
) -> float | np.ndarray:
    """Return each tail's single-step critical value, clipped to separate the significant scores.

    `is_significant` has a row for each tail.
    """
    critical = []
    tails = select_tails(extremes, inputs.signs)
    for sign, null_scores, mask in zip(inputs.signs, tails, is_significant, strict=True):
        value = compute_critical_value(sign * null_scores, inputs.tail_alpha)
        value = max(value, (sign * scores[~mask]).max(initial=-np.inf))
        if mask.any():
            value = min(value, np.nextafter((sign * scores[mask]).min(), -np.inf))
        critical.append(sign * float(value))
    return stack_tails(critical)


def count_required_resamples(alpha: float) -> int:
    """Return the minimum number of resamples with which a one-sided p-value can reach `alpha`."""
    return int(np.ceil(1 / alpha - 1e-9)) - 1


def warn_if_too_few_resamples(inputs: CorrectionInput, factor: float = 1, reason: str = "") -> None:
    """Warn if the smallest possible p-value, times `factor`, is above alpha."""
    required_count = count_required_resamples(inputs.tail_alpha / factor)
    if inputs.n_resamples >= required_count:
        return
    cause = f"n_resamples={inputs.n_resamples}"
    remedy = f"Use {required_count} resamples or more."
    if inputs.is_exhaustive:
        cause = f"only {inputs.n_resamples + 1} distinct arrangements of y"
        remedy = "The design needs more rows or groups."
    warnings.warn(
        f"With {cause} no p-value can reach alpha={inputs.alpha}{reason}. {remedy}", stacklevel=2
    )
