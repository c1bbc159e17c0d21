"""Put patterns on one scale, by their null moments in separate reference resamples."""

import numpy as np
from scipy.special import ndtri

from ...base import CorrectionInput, Scales
from .effects import AlignedConsumer, AlignedScores, RunningMoments
from .pvalues import compute_paired_tie_bounds, compute_tie_bounds

_MIN_REFERENCE_COUNT = 30
_RESAMPLES_PER_REFERENCE = 10
# A score is rare if it differs from the previous resample's in under this fraction of them.
_RARE_FRACTION = 0.5
_RANGE_QUANTILE = 0.75


def count_references(inputs: CorrectionInput) -> int:
    """Return the number of reference resamples from which to estimate scales."""
    return max(_MIN_REFERENCE_COUNT, inputs.n_resamples // _RESAMPLES_PER_REFERENCE)


def standardize_observed(inputs: CorrectionInput) -> tuple[np.ndarray, np.ndarray]:
    """Return the observed scores, standardized if `inputs` has scales, and their tie bounds.

    The bounds have a row for each sign, and apply to the scores times that sign.
    """
    scores = inputs.observed.values.astype(float)
    tolerance = inputs.tie_tolerance
    if (scales := inputs.scales) is None:
        bounds = [compute_tie_bounds(sign * scores, scores, tolerance) for sign in inputs.signs]
        return scores, np.array(bounds)
    bounds = []
    for sign in inputs.signs:
        raw_bounds = compute_paired_tie_bounds(sign * scores, scales.means, tolerance)
        bounds.append(sign * scales.standardize(sign * raw_bounds))
    return scales.standardize(scores), np.array(bounds)


class ScaleEstimator(AlignedConsumer):
    """Estimates `Scales` from `reference_count` resamples. It stops if their patterns vary."""

    def __init__(self, inputs: CorrectionInput) -> None:
        self.inputs = inputs
        self.reference_count = count_references(inputs)
        pattern_count = len(inputs.observed.values)
        self.moments = RunningMoments(pattern_count)
        self.previous, self.minima, self.maxima = np.full((3, pattern_count), np.nan)
        self.change_counts = np.zeros(pattern_count)
        self.has_same_patterns = True
        self.are_integers = True

    def update(self, reduced: AlignedScores) -> None:
        self.has_same_patterns = reduced.has_same_patterns
        if self.has_same_patterns:
            self.moments.add(reduced.values)
            values = np.where(np.isfinite(reduced.values), reduced.values, np.nan)
            self.change_counts += np.abs(values - self.previous) > 1e-12 * np.abs(values)
            self.minima = np.fmin(self.minima, values)
            self.maxima = np.fmax(self.maxima, values)
            self.are_integers = self.are_integers and np.array_equal(values, np.rint(values))
            self.previous = values

    def should_stop(self) -> bool:
        return not self.has_same_patterns

    def compute_scales(self) -> Scales | None:
        """Return the scales, or None if the patterns vary.

        The standard deviation of a long-tailed or rarely varying score is raised towards its
        largest deviation, so that its outliers do not dominate the maximum over all patterns.
        """
        if not self.has_same_patterns:
            return None
        means = self.moments.means
        ranges = np.fmax(self.maxima - means, means - self.minima)
        ranges[self.change_counts == 0] = 0
        normal_range = 1 + ndtri(1 - 0.5 / self.reference_count)
        stds = np.maximum(self.moments.compute_stds(), ranges / normal_range)
        is_rare = self.change_counts < _RARE_FRACTION * self.reference_count
        if self.are_integers:
            # The range of a count that rarely varies underestimates its scale, so a quantile of
            # the ranges of all such counts is a lower bound.
            seen = ranges[is_rare & (ranges > 0)]
            ranges = np.maximum(ranges, np.quantile(seen, _RANGE_QUANTILE) if len(seen) else 1)
        stds = np.where(is_rare, np.maximum(stds, ranges / 2), stds)
        return Scales(means, np.where(stds > 0, stds, stds[stds > 0].min(initial=0.5)))
