"""Stop drawing resamples once every decision is settled.

A decision is settled when Robbins' confidence sequence for the exact p-value excludes alpha: the
confidence sequence method of Ding, Gandy and Hahn.
"""

import math

import numpy as np
from scipy.stats import binom

from ...base import Correction, ScoreConsumer

RISK = 0.01
"""The maximum probability that stopping early changes a decision."""
# At the maximum number of resamples, a p-value equal to alpha has this many exceedances.
_EXCEEDANCES_AT_LIMIT = 50


def compute_max_resamples(alpha: float) -> int:
    """Return the number of resamples at which n_resamples="auto" always stops."""
    return math.ceil(_EXCEEDANCES_AT_LIMIT / alpha - 1e-9) - 1


def is_settled(exceedance_counts: np.ndarray, n_resamples: int, alpha: float) -> np.ndarray:
    """Return whether the confidence sequence for each of `exceedance_counts` excludes `alpha`."""
    return (n_resamples + 1) * binom.pmf(exceedance_counts, n_resamples, alpha) <= RISK


class EarlyStopping(ScoreConsumer):
    """Stops the resampling once all p-values of `correction` are settled."""

    def __init__(self, correction: Correction) -> None:
        self.correction = correction
        self.resample_count = 0
        self.next_check = 10

    def update(self, reduced: object) -> None:
        self.resample_count += 1

    def should_stop(self) -> bool:
        if self.resample_count < self.next_check:
            return False
        # A check costs as much as several resamples. The rule is valid at any stopping time.
        self.next_check = self.resample_count + max(4, self.resample_count // 32)
        inputs = self.correction.inputs
        pvalues = np.unique(self.correction.compute_result().adjusted_pvalues) / len(inputs.signs)
        counts = np.rint(pvalues * (1 + self.resample_count) - 1)
        return bool(is_settled(counts, self.resample_count, inputs.tail_alpha).all())
