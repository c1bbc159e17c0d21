"""Base classes for statistics that precompute state, and for their scorers."""

from abc import abstractmethod
from copy import copy
from functools import cached_property

import numpy as np
import pandas as pd

from ..base import PatternSet, ScoreOutput, Scorer, Scores, Statistic


class StatefulStatistic(Statistic):
    """A statistic whose scorer implements ``score_patterns``, with state from the observed data."""

    def score(self, patterns: PatternSet) -> Scores:
        return self.make_scorer(patterns).score_patterns(patterns)


class FixedPatternScorer(Scorer):
    """A scorer whose fast path scores the observed patterns, in order, in every resample."""

    selection: np.ndarray | slice = slice(None)

    @abstractmethod
    def name_patterns(self) -> np.ndarray:
        """Return the observed patterns as an object array."""

    @cached_property
    def patterns(self) -> np.ndarray:
        return self.name_patterns()

    def wrap_values(self, values: np.ndarray, output: ScoreOutput) -> Scores:
        """Return the selected `values` as scores, keyed by index if `output` requires patterns."""
        keys = np.arange(len(values))[self.selection] if output is ScoreOutput.PATTERNS else None
        return Scores(values[self.selection], keys=keys)

    def decode_patterns(self, keys: np.ndarray) -> np.ndarray:
        return self.patterns[keys]

    def restrict_to(self, patterns: np.ndarray) -> Scorer:
        is_selected = pd.Series(self.patterns).isin(patterns)
        restricted = copy(self)
        restricted.selection = np.flatnonzero(is_selected)
        return restricted
