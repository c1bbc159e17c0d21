"""Corrections whose p-values are fractions of the resamples: single-step, step-down and ordered."""

from array import array

import numpy as np

from ..._jit import kernel, u64
from ...base import Correction, CorrectionInput, CorrectionResult, PatternStability, Scores
from .effects import AlignedConsumer, AlignedScores, Effects
from .pvalues import (
    combine_tails,
    compute_critical_scores,
    compute_critical_value,
    compute_empirical_pvalues,
    select_tails,
    stack_tails,
    warn_if_too_few_resamples,
)
from .scales import standardize_observed

_STEPDOWN_ERROR = (
    "A step-down correction needs the same patterns in every data set, but these are mined. Use "
    "correction='max', 'counts' or 'threshold'."
)
_ORDERED_ERROR = (
    "correction='ordered' needs the same patterns in the same order in every data set, but these "
    "are mined or sorted. Use correction='max'."
)


class RecordingCorrection(Correction):
    """Base class of corrections that record each resample's lowest and highest score."""

    def __init__(self, inputs: CorrectionInput) -> None:
        super().__init__(inputs)
        self._extremes = array("d")
        self.record_extremes = self._extremes.extend

    @property
    def extremes(self) -> np.ndarray:
        return np.array(self._extremes).reshape(-1, 2)


class CountingCorrection(RecordingCorrection):
    """Base class of corrections that count how many resamples exceed each observed score."""

    supports_early_stopping = True

    def __init__(self, inputs: CorrectionInput) -> None:
        super().__init__(inputs)
        warn_if_too_few_resamples(inputs)

    def _reject_mined_patterns(self, message: str) -> None:
        is_mined = self.inputs.observed.stability is PatternStability.MINED
        if is_mined and not self.inputs.reuses_miner_result:
            raise ValueError(message)


class MaxCorrection(CountingCorrection):
    """Westfall and Young's single-step method: compare each score with each resample's best."""

    def update(self, reduced: tuple[float, float]) -> None:
        self.record_extremes(reduced)

    def compute_result(self) -> CorrectionResult:
        return self.compare_scores(self.inputs.observed.values)

    def compare_scores(self, observed: np.ndarray) -> CorrectionResult:
        """Return the result for the `observed` scores, which are on the scale of `extremes`."""
        inputs = self.inputs
        extremes = self.extremes
        pvalues = []
        critical = []
        for sign, tail in zip(inputs.signs, select_tails(extremes, inputs.signs), strict=True):
            scores = sign * observed
            pvalues.append(compute_empirical_pvalues(scores, sign * tail, inputs.tie_tolerance))
            critical.append(sign * compute_critical_value(sign * tail, inputs.tail_alpha))
        return CorrectionResult(combine_tails(pvalues), extremes, None, stack_tails(critical))


class StepDownCorrection(AlignedConsumer, CountingCorrection):
    """Westfall and Young's step-down maximum, on standardized scores if there are scales."""

    def __init__(self, inputs: CorrectionInput) -> None:
        super().__init__(inputs)
        self._reject_mined_patterns(_STEPDOWN_ERROR)
        self.scores, bounds = standardize_observed(inputs)
        self.orders = np.argsort(bounds, axis=1, kind="stable")
        bounds = np.take_along_axis(bounds, self.orders, axis=1)
        self.exceedance_counts = np.ones(bounds.shape, np.int64)
        self.tails = list(
            zip(inputs.signs, self.orders, bounds, self.exceedance_counts, strict=True)
        )

    def update(self, reduced: AlignedScores) -> None:
        scales = self.inputs.scales
        scores = scales.standardize(reduced.values) if scales else reduced.values
        extremes = {
            sign: sign * _count_step_down(scores, sign, *tail) for sign, *tail in self.tails
        }
        self.record_extremes((extremes.get(-1, np.nan), extremes.get(1, np.nan)))

    def compute_result(self) -> CorrectionResult:
        extremes = self.extremes
        counts = np.maximum.accumulate(self.exceedance_counts[:, ::-1], axis=1)[:, ::-1]
        pvalues = np.empty(counts.shape)
        np.put_along_axis(pvalues, self.orders, counts / (1 + len(extremes)), axis=1)
        is_significant = pvalues <= self.inputs.tail_alpha
        critical = compute_critical_scores(self.inputs, self.scores, extremes, is_significant)
        standardized = self.scores if self.inputs.scales else None
        return CorrectionResult(
            combine_tails(pvalues), extremes, None, critical, standardized_scores=standardized
        )


class StudentizedCorrection(StepDownCorrection):
    """The step-down maximum on scores in units of their null standard deviation."""

    def __init__(self, inputs: CorrectionInput) -> None:
        if inputs.scales is None and len(inputs.observed.values):
            raise ValueError(_STEPDOWN_ERROR)
        super().__init__(inputs)

    @classmethod
    def requires_scales(cls, inputs: CorrectionInput) -> bool:
        return True


@kernel
def _count_step_down(
    scores: np.ndarray, sign: int, order: np.ndarray, bounds: np.ndarray, counts: np.ndarray
) -> float:
    """Increment counts[i] if the maximum of the signed scores[order[: i + 1]] reaches bounds[i].

    Scores beyond ``len(order)`` enter every maximum. Return the maximum of all signed scores.
    """
    maximum = -np.inf
    for index in range(len(order), len(scores)):
        maximum = max(maximum, sign * scores[index])
    for rank in range(len(order)):
        score = sign * scores[u64(order[rank])]
        maximum = score if score > maximum else maximum
        counts[rank] += maximum >= bounds[rank]
    return maximum


class OrderedCorrection(AlignedConsumer, CountingCorrection):
    """A fixed-sequence test, as in parallel analysis: each pattern in turn may use all of alpha."""

    def __init__(self, inputs: CorrectionInput) -> None:
        super().__init__(inputs)
        self._reject_mined_patterns(_ORDERED_ERROR)
        self.effects = Effects(inputs)

    def update(self, reduced: AlignedScores) -> None:
        if not reduced.has_same_order:
            raise ValueError(_ORDERED_ERROR)
        self.effects.update(reduced)
        self.record_extremes(Scores(reduced.values[~np.isnan(reduced.values)]).get_extremes())

    def compute_result(self) -> CorrectionResult:
        pvalues = np.maximum.accumulate(self.effects.compute_pvalues())
        return CorrectionResult(pvalues, self.extremes)
