"""Compare each observed score with the same pattern's scores in the resamples."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._jit import kernel
from ...base import Columns, CorrectionInput, PatternStability, ScoreConsumer, ScoreOutput, Scores
from .pvalues import combine_tails, compute_paired_tie_bounds


class AlignedScores(NamedTuple):
    """`values` has a score or NaN for each observed pattern, then the scores of other patterns."""

    values: np.ndarray
    has_same_patterns: bool = True
    has_same_order: bool = True


class Aligner:
    """A reducer that puts the scores of a resample in the order of the observed patterns."""

    def __init__(self, inputs: CorrectionInput) -> None:
        self.is_fixed = inputs.observed.stability is PatternStability.FIXED
        self.patterns = [] if self.is_fixed else inputs.observed.get_patterns().tolist()
        self.decode_patterns = inputs.decode_patterns

    @cached_property
    def index_by_pattern(self) -> dict[Hashable, int]:
        return {pattern: index for index, pattern in enumerate(self.patterns)}

    def __call__(self, scores: Scores) -> AlignedScores:
        values = scores.values.astype(float, copy=False)
        if self.is_fixed:
            return AlignedScores(values)
        patterns = (
            scores.get_patterns() if scores.keys is None else self.decode_patterns(scores.keys)
        )
        if patterns.tolist() == self.patterns:
            return AlignedScores(values)
        indices = np.array([self.index_by_pattern.get(each, -1) for each in patterns], np.int64)
        aligned = np.full(len(self.patterns), np.nan)
        np.fmax.at(aligned, indices[indices >= 0], values[indices >= 0])
        has_same_patterns = len(values) == len(aligned) and not np.isnan(aligned).any()
        shared_count = min(len(indices), len(aligned))
        has_same_order = np.array_equal(indices[:shared_count], np.arange(shared_count))
        aligned = np.append(aligned, values[indices < 0])
        return AlignedScores(aligned, has_same_patterns, has_same_order)


class AlignedConsumer(ScoreConsumer):
    """A consumer whose `update` gets `AlignedScores`."""

    inputs: CorrectionInput

    @property
    def required_output(self) -> ScoreOutput:
        is_fixed = self.inputs.observed.stability is PatternStability.FIXED
        return ScoreOutput.VALUES if is_fixed else ScoreOutput.PATTERNS

    def make_reducer(self) -> Callable[[Scores], object]:
        return Aligner(self.inputs)


class RunningMoments:
    """The mean and variance of each pattern's finite scores, by Welford's method."""

    def __init__(self, pattern_count: int) -> None:
        self.counts, self.means, self.squared_deviations = np.zeros((3, pattern_count))

    def add(self, values: np.ndarray) -> None:
        _add_to_moments(values, self.counts, self.means, self.squared_deviations)

    def compute_stds(self) -> np.ndarray:
        """Return the sample standard deviations, with 0 for those below 1e-12 * abs(mean)."""
        stds = np.sqrt(self.squared_deviations / np.maximum(self.counts - 1, 1))
        return np.where(stds > 1e-12 * np.abs(self.means), stds, 0)


@kernel
def _add_to_moments(
    values: np.ndarray, counts: np.ndarray, means: np.ndarray, squared_deviations: np.ndarray
) -> None:
    for i in range(len(means)):
        is_finite = abs(values[i]) < np.inf
        deviation = values[i] - means[i] if is_finite else 0.0
        counts[i] += is_finite
        step = deviation / max(counts[i], 1.0)
        means[i] += step
        squared_deviations[i] += deviation * (deviation - step)


class Effects(AlignedConsumer):
    """Accumulates each observed pattern's null mean, standard deviation and unadjusted p-value.

    The moments leave out the resamples that `is_near_data` marks.
    """

    def __init__(self, inputs: CorrectionInput, is_near_data: np.ndarray | None = None) -> None:
        self.inputs = inputs
        self.is_near_data = is_near_data
        self.scores = inputs.observed.values.astype(float)
        self.moments = RunningMoments(len(self.scores))
        self.exceedance_counts = np.ones((len(inputs.signs), len(self.scores)), np.int32)
        self.dataset_count = 1
        self.has_same_patterns = True

    def update(self, reduced: AlignedScores) -> None:
        self.has_same_patterns &= reduced.has_same_patterns
        values = reduced.values[: len(self.scores)]
        signs = self.inputs.signs
        if self.dataset_count == 1:
            self.tie_bounds = [
                compute_paired_tie_bounds(sign * self.scores, values, self.inputs.tie_tolerance)
                for sign in signs
            ]
        if self.is_near_data is None or not self.is_near_data[self.dataset_count - 1]:
            self.moments.add(values)
        for sign, bounds, counts in zip(
            signs, self.tie_bounds, self.exceedance_counts, strict=True
        ):
            _add_exceedances(values, float(sign), bounds, counts)
        self.dataset_count += 1

    def compute_pvalues(self) -> np.ndarray:
        """Return the unadjusted p-values. A pattern whose observed score is NaN gets 1."""
        pvalues = combine_tails(self.exceedance_counts / self.dataset_count)
        return np.where(np.isnan(self.scores), 1, pvalues)

    def compute_columns(self) -> Columns:
        """Return the summary columns, or none if any resample had other patterns than the data."""
        if not self.has_same_patterns:
            return {}
        means = np.where(self.moments.counts > 0, self.moments.means, np.nan)
        stds = self.moments.compute_stds()
        deviations = self.scores - means
        is_tied = (stds == 0) & (np.abs(deviations) <= self.inputs.tie_tolerance * np.abs(means))
        with np.errstate(divide="ignore", invalid="ignore"):
            z = np.where(is_tied, 0, deviations / stds)
        return {"null_mean": means, "null_std": stds, "z": z, "pvalue": self.compute_pvalues()}


@kernel
def _add_exceedances(
    values: np.ndarray, sign: float, bounds: np.ndarray, counts: np.ndarray
) -> None:
    for i in range(len(bounds)):
        counts[i] += sign * values[i] >= bounds[i]
