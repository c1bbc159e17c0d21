"""The false discovery rate: the mean null count of scores beyond a threshold, over the observed."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..._jit import kernel, u64
from ...base import CorrectionInput, CorrectionResult, Scales, ScoreOutput, Scores
from .effects import AlignedConsumer, Aligner
from .maximum import CountingCorrection
from .pvalues import compute_critical_scores
from .scales import standardize_observed


class FDRCorrection(AlignedConsumer, CountingCorrection):
    """Pools the scores of all patterns, which need a common scale but no identities."""

    supports_early_stopping = False

    def __init__(self, inputs: CorrectionInput) -> None:
        super().__init__(inputs)
        self.scores, bounds = standardize_observed(inputs)
        self.orders = np.argsort(bounds, axis=1)
        self.bounds = np.take_along_axis(bounds, self.orders, axis=1)
        self.exceedance_counts = np.zeros(bounds.shape, np.int64)
        self._count_exceedances(np.sort(self.scores))

    @classmethod
    def requires_scales(cls, inputs: CorrectionInput) -> bool:
        has_common_scale = inputs.default_correction in ("max", "stepdown")
        return not has_common_scale and len(inputs.observed.values) > 1

    @property
    def required_output(self) -> ScoreOutput:
        return super().required_output if self.inputs.scales else ScoreOutput.VALUES

    def make_reducer(self) -> Callable[[Scores], np.ndarray]:
        if self.inputs.scales is None:
            return _sort_scores
        return partial(_sort_standardized_scores, Aligner(self.inputs), self.inputs.scales)

    def _count_exceedances(self, ascending: np.ndarray) -> None:
        for tail, sign in enumerate(self.inputs.signs):
            _merge_counts(sign * ascending[::sign], self.bounds[tail], self.exceedance_counts[tail])

    def update(self, reduced: np.ndarray) -> None:
        self._count_exceedances(reduced)
        self.record_extremes((reduced[0], reduced[-1]) if len(reduced) else (np.inf, -np.inf))

    def compute_result(self) -> CorrectionResult:
        extremes = self.extremes
        expected = np.empty(self.bounds.shape)
        np.put_along_axis(expected, self.orders, self.exceedance_counts / (1 + len(extremes)), 1)
        # With two tails, the thresholds are set so that each tail expects equally many scores.
        false_counts = len(expected) * expected.min(axis=0)
        order = np.argsort(false_counts)
        false_counts = false_counts[order]
        rates = false_counts / np.searchsorted(false_counts, false_counts, "right")
        qvalues = np.empty(len(order))
        qvalues[order] = np.minimum.accumulate(rates[::-1])[::-1].clip(max=1)
        is_significant = (expected == expected.min(axis=0)) & (qvalues <= self.inputs.alpha)
        critical = compute_critical_scores(self.inputs, self.scores, extremes, is_significant)
        standardized = self.scores if self.inputs.scales else None
        return CorrectionResult(qvalues, extremes, None, critical, standardized_scores=standardized)


def _sort_scores(scores: Scores) -> np.ndarray:
    return np.sort(scores.values.astype(float, copy=False))


def _sort_standardized_scores(aligner: Aligner, scales: Scales, scores: Scores) -> np.ndarray:
    values = scales.standardize(aligner(scores).values)
    return np.sort(values[~np.isnan(values)])


@kernel
def _merge_counts(ascending: np.ndarray, bounds: np.ndarray, counts: np.ndarray) -> None:
    """Add to counts[i] the number of `ascending` scores >= bounds[i]. `bounds` must be sorted."""
    below_count = 0
    index = 0
    while index < len(bounds) and below_count < len(ascending):
        is_below = ascending[u64(below_count)] < bounds[u64(index)]
        counts[u64(index)] += (len(ascending) - below_count) * (1 - is_below)
        below_count = below_count + is_below
        index = index + 1 - is_below
