"""Corrections, which turn the scores of the resamples into adjusted p-values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ._scores import Columns, ScoreOutput, Scores


class Scales(NamedTuple):
    """The null mean and standard deviation of each observed pattern's score."""

    means: np.ndarray
    stds: np.ndarray

    def standardize(self, values: np.ndarray) -> np.ndarray:
        """Return z-scores. Entries after those of the observed patterns get the median scale."""
        known_count = len(self.means)
        z_scores = (values[:known_count] - self.means) / self.stds
        if len(values) == known_count:
            return z_scores
        others = (values[known_count:] - np.median(self.means)) / np.median(self.stds)
        return np.append(z_scores, others)


@dataclass(frozen=True, kw_only=True)
class CorrectionInput:
    """The observed scores and the settings of one test."""

    observed: Scores
    n_resamples: int
    """The maximum number of resamples."""
    alpha: float
    signs: tuple[int, ...]
    """(1,) for "greater", (-1,) for "less" and (-1, 1) for "two-sided"."""
    tie_tolerance: float
    """The relative difference up to which two scores are ties."""
    decode_patterns: Callable[[np.ndarray], np.ndarray]
    """Converts the ``keys`` of a resample's scores to patterns."""
    default_correction: str
    """What correction="auto" means if the patterns are fixed."""
    reuses_miner_result: bool
    """Whether every resample has the miner's result on the observed data."""
    can_move: bool
    """False if every resample equals the data."""
    is_exhaustive: bool
    """Whether the data and the resamples are all possible data sets, each once."""
    pattern_groups: Callable[[Any], Hashable] | None = None
    """Maps a pattern to its group, if patterns are compared within groups."""
    scales: Scales | None = None
    """Estimated from separate resamples, if the correction asks and the patterns are fixed."""

    @property
    def tail_alpha(self) -> float:
        """`alpha` divided by the number of tails."""
        return self.alpha / len(self.signs)


class CorrectionResult(NamedTuple):
    """The output of a correction. Fields other than these become the test's attributes.

    Attributes
    ----------
    adjusted_pvalues : ndarray
        One for each observed pattern.
    extremes : ndarray of shape (resamples used, 2)
        Each resample's lowest and highest score, from which ``null_distribution_`` is taken.
    columns : dict or None
        More columns for the summary.
    standardized_scores : ndarray or None
        The observed scores on the scale of `extremes`, if that is not their own.
    """

    adjusted_pvalues: np.ndarray
    extremes: np.ndarray
    columns: Columns | None = None
    critical_score: float | np.ndarray | None = None
    marginal_pvalues: np.ndarray | None = None
    null_min_pvalues: np.ndarray | None = None
    critical_pvalue: float | np.ndarray | None = None
    standardized_scores: np.ndarray | None = None


class ScoreConsumer(ABC):
    """Accumulates the scores of the resamples. By default it gets each one's two extremes."""

    @property
    def required_output(self) -> ScoreOutput:
        """What the reducer reads of each resample's scores. A subclass may assign a constant."""
        return ScoreOutput.EXTREMES

    def make_reducer(self) -> Callable[[Scores], object]:
        """Return the function that workers apply to the scores. It and its results are pickled."""
        return Scores.get_extremes

    @abstractmethod
    def update(self, reduced: Any) -> None:
        """Accumulate the reducer's result for one resample. The order is independent of n_jobs."""

    def should_stop(self) -> bool:
        """Return whether to draw no more resamples. The test calls this after each `update`."""
        return False


class Correction(ScoreConsumer):
    """Computes adjusted p-values. A subclass serves as the `correction` of a test.

    The test makes one instance for each fit.
    """

    supports_early_stopping = False
    """Whether each p-value is a fraction of the resamples, as n_resamples="auto" assumes."""
    supports_pattern_groups = False

    def __init__(self, inputs: CorrectionInput) -> None:
        self.inputs = inputs

    @classmethod
    def requires_scales(cls, inputs: CorrectionInput) -> bool:
        """Return whether the test should estimate ``inputs.scales`` before the resamples."""
        return False

    @abstractmethod
    def compute_result(self) -> CorrectionResult:
        """Return the p-values, given the resamples so far."""
