"""Corrections that convert scores to marginal p-values, and compare those between data sets."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from ...base import CorrectionInput, CorrectionResult, ScoreOutput, Scores
from .maximum import RecordingCorrection
from .pattern_index import PatternIndex, TableBuilder, get_keyed_values, validate_pattern_ids
from .pvalues import (
    combine_tails,
    compute_critical_value,
    compute_empirical_pvalues,
    count_required_resamples,
    stack_tails,
)
from .rankings import Ranking, find_group_maxima, find_row_minima, rank_by_group, rank_by_pattern

# Ranking this many scores takes about 3.6 GB.
MAX_SCORES = 100_000_000

type KeyedValues = tuple[np.ndarray, np.ndarray]


class MarginalCorrection(RecordingCorrection):
    """A subclass stores what it needs of each data set, and ranks that at the end."""

    required_output = ScoreOutput.PATTERNS
    supports_pattern_groups = True
    ranked_unit = "patterns"
    remedy = "correction='max'"

    def __init__(self, inputs: CorrectionInput) -> None:
        super().__init__(inputs)
        self.index = PatternIndex(inputs.decode_patterns, inputs.pattern_groups)
        self.observed_ids = self.index.assign_ids(inputs.observed.get_patterns())
        self.store_scores(self.observed_ids, inputs.observed.values.astype(float))

    @abstractmethod
    def store_scores(self, pattern_ids: np.ndarray, scores: np.ndarray) -> None:
        """Store the scores of one data set. The first call has the observed scores."""

    @abstractmethod
    def iter_rankings(self) -> Iterator[Ranking]:
        """Yield the marginal p-values of all stored data sets, for each tail."""

    def update(self, reduced: KeyedValues) -> None:
        keys, scores = reduced
        self.record_extremes(Scores(scores).get_extremes())
        self.store_scores(self.index.assign_ids(keys), scores.astype(float, copy=False))

    def compute_result(self) -> CorrectionResult:
        alpha = self.inputs.tail_alpha
        marginal = []
        null_minima = []
        adjusted = []
        requirements = []
        for ranking in self.iter_rankings():
            minima = find_row_minima(ranking.table)[1:]
            marginal.append(ranking.observed.copy())
            null_minima.append(minima)
            adjusted.append(compute_empirical_pvalues(-ranking.observed, -minima))
            requirements.append(_estimate_required_resamples(ranking, minima, alpha))
        required_count, min_pvalue = min(requirements)
        if required_count and self.inputs.can_move:
            warnings.warn(
                f"There are too many {self.ranked_unit} for {len(self.extremes)} resamples: no "
                f"adjusted p-value can fall below {min(1, min_pvalue * len(adjusted)):.2g}. Use "
                f"about {required_count} resamples or more, or {self.remedy}.",
                stacklevel=2,
            )
        pvalues = combine_tails(adjusted)
        if self.inputs.pattern_groups is not None:
            pvalues[self.index.get_groups(self.observed_ids) < 0] = 1
        critical = [-compute_critical_value(-minima, alpha) for minima in null_minima]
        return CorrectionResult(
            pvalues,
            self.extremes,
            marginal_pvalues=stack_tails(marginal),
            null_min_pvalues=stack_tails(null_minima),
            critical_pvalue=stack_tails(critical),
        )


def _estimate_required_resamples(
    ranking: Ranking, minima: np.ndarray, alpha: float
) -> tuple[int, float]:
    """Return the resamples needed to reach `alpha` (0 if enough), and the minimum p-value now.

    Every resample that has the best score of some pattern ties with the best possible observation.
    """
    if not len(ranking.observed):
        return 0, 0.0
    min_marginal = ranking.min_possible.min(keepdims=True)
    min_pvalue = compute_empirical_pvalues(-min_marginal, -minima)[0]
    if min_pvalue <= alpha:
        return 0, min_pvalue
    tie_count = 1 + np.count_nonzero(ranking.table.data <= min_marginal)
    # If the scores themselves tie, the fraction of tied resamples gives the larger estimate.
    by_fraction = int((len(minima) + 1) * min_pvalue / alpha)
    return max(count_required_resamples(alpha / tie_count), by_fraction), min_pvalue


class GroupedMaxCorrection(MarginalCorrection):
    """Compares a score with each resample's best score in the same group of patterns."""

    ranked_unit = "groups"
    remedy = "fewer groups"

    def __init__(self, inputs: CorrectionInput) -> None:
        self.builders = {sign: TableBuilder() for sign in inputs.signs}
        super().__init__(inputs)

    def make_reducer(self) -> Callable[[Scores], KeyedValues]:
        return get_keyed_values

    def store_scores(self, pattern_ids: np.ndarray, scores: np.ndarray) -> None:
        for sign, builder in self.builders.items():
            builder.append(*find_group_maxima(self.index.get_groups(pattern_ids), sign * scores))
        self.index.trim(len(self.observed_ids))

    def iter_rankings(self) -> Iterator[Ranking]:
        scores = self.inputs.observed.values
        groups = self.index.get_groups(self.observed_ids)
        max_possible = np.full(len(scores), np.inf)
        for sign, builder in self.builders.items():
            yield rank_by_group(
                builder.build(), sign * scores, max_possible, groups, self.inputs.tie_tolerance
            )


class ThresholdCorrection(MarginalCorrection):
    """Compares a score with the same pattern's. A resample that lacks it counts as worse."""

    is_conditional = False

    def __init__(self, inputs: CorrectionInput) -> None:
        validate_pattern_ids(inputs.observed)
        self.builder = TableBuilder()
        self.score_count = 0
        self.resample_count = 0
        super().__init__(inputs)

    def make_reducer(self) -> Callable[[Scores], KeyedValues]:
        return validate_pattern_ids

    def update(self, reduced: KeyedValues) -> None:
        self.score_count += len(reduced[1])
        self.resample_count += 1
        projected_count = self.score_count * self.inputs.n_resamples // self.resample_count
        if projected_count > MAX_SCORES:
            raise ValueError(
                f"A per-pattern correction would store about {projected_count:,} scores, and the "
                f"limit is {MAX_SCORES:,}. Use correction='max', or mine fewer patterns."
            )
        super().update(reduced)

    def store_scores(self, pattern_ids: np.ndarray, scores: np.ndarray) -> None:
        self.builder.append(pattern_ids, scores)

    def iter_rankings(self) -> Iterator[Ranking]:
        tolerance = self.inputs.tie_tolerance
        for sign in self.inputs.signs:
            ranking = rank_by_pattern(self.builder.build(), sign, self.is_conditional, tolerance)
            yield ranking if self.inputs.pattern_groups is None else self._rank_groups(ranking)

    def _rank_groups(self, ranking: Ranking) -> Ranking:
        """Rank the p-values of `ranking` among each data set's smallest in the same group."""
        builder = TableBuilder()
        table = ranking.table
        for start, stop in pairwise(table.indptr):
            groups = self.index.get_groups(table.indices[start:stop])
            builder.append(*find_group_maxima(groups, -table.data[start:stop]))
        groups = self.index.get_groups(self.observed_ids)
        tolerance = self.inputs.tie_tolerance
        return rank_by_group(
            builder.build(), -ranking.observed, -ranking.min_possible, groups, tolerance
        )


class ConditionalCorrection(ThresholdCorrection):
    """Compares a score with the same pattern's, in the data sets where the miner found it."""

    is_conditional = True
