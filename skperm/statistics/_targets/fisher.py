"""Fisher's exact test of each itemset or subgraph against a target with two classes."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from ..._data.binary import Lists
from ..._data.targets import Target
from ..._estimator import copy_columns
from ..._jit.blocks import BLOCK_BITS
from ..._lazy import Lazy
from ...base import (
    Columns,
    Dataset,
    FitContext,
    PatternSet,
    PatternTransformer,
    ScoreOutput,
    Scorer,
    Scores,
    StatisticTags,
)
from ...miners._itemsets.itemset_lists import ItemsetTidLists
from ...miners._itemsets.itemset_miner import ItemsetMiner
from ...miners._itemsets.itemset_search import ItemsetSearch, TooManyItemsetsError
from ...nulls._labels.permutations import LabelPermutations
from .._scorers import FixedPatternScorer, StatefulStatistic
from .base import describe_classes, get_target, orient_scores
from .fisher_kernel import (
    ClassTotals,
    compute_fisher_scores,
    compute_tarone_bound,
    update_maximum_scores,
)
from .occurrences import Occurrences, has_occurrences, read_occurrences
from .stratified import add_moments, compute_z_scores, convert_to_log_pvalues

# Up to this many itemsets are all tested, even if too rare to be significant. A pilot uses as many.
_SMALL_ITEMSET_COUNT = 2**14
# With more itemsets, the critical p-value is nearly always below this fraction of alpha.
_INITIAL_ALPHA_FRACTION = 2e-4
# Itemsets that are mined once and stay packed cost far less than `max_itemsets` assumes.
_ITEMSET_LIMIT_FACTOR = 4


class Fisher(StatefulStatistic):
    """Minus the base-10 logarithm of the two-sided p-value; with strata, of a stratified z."""

    name = "fisher"
    tags = StatisticTags(uses_y=True, tie_tolerance=1e-8)

    def is_applicable(self, patterns: PatternSet) -> bool:
        return has_occurrences(patterns)

    def make_scorer(self, observed: PatternSet) -> Scorer:
        return FisherScorer(self, observed)


class FisherScorer(FixedPatternScorer):
    """If only y is permuted, scores the observed patterns against blocks of permutations."""

    def __init__(self, statistic: Fisher, observed: PatternSet) -> None:
        super().__init__(statistic, observed)
        self.occurrences, self.target = self._read_inputs(observed)
        self.classes = ClassTotals.from_labels(self.target.codes)
        self.test_name = "fisher" if _get_strata(self.context) is None else "cmh"
        if self.context.reuses_miner_result and self.context.permutations is not None:
            self.releases_gil = True
            self.batch_size = BLOCK_BITS

    def _read_inputs(self, patterns: PatternSet) -> tuple[Occurrences, Target]:
        occurrences = read_occurrences(patterns)
        target = get_target(patterns, self.statistic.name)
        assert occurrences is not None
        if not target.is_binary:
            raise ValueError(
                f"'fisher' needs a y with two classes; got {len(target.values)} values. Use "
                "'association'."
            )
        return occurrences, target

    def name_patterns(self) -> np.ndarray:
        return self.occurrences.get_patterns()

    def score_patterns(self, patterns: PatternSet) -> Scores:
        if patterns.data.is_observed:
            occurrences = self.occurrences
            target = self.target
        else:
            occurrences, target = self._read_inputs(patterns)
        classes = ClassTotals.from_labels(target.codes)
        counts, signed = self._compute_scores(occurrences, target.codes, classes)
        details = partial(_describe_scores, self.test_name, occurrences, target, counts, signed)
        return Scores(orient_scores(signed, self.context), occurrences.get_patterns, Lazy(details))

    def _compute_scores(
        self, occurrences: Occurrences, codes: np.ndarray, classes: ClassTotals
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each pattern's count of rows with `codes` 1, and its signed score."""
        supports = occurrences.supports
        counts = occurrences.sum_rows(codes)
        if (moments := _compute_moments(occurrences, codes, self.context)) is None:
            return counts, _convert_to_log10(compute_fisher_scores(classes, supports, counts))
        z_scores = compute_z_scores(classes.n_rows, classes.n_positive, supports, counts, moments)
        return counts, _convert_to_log10(convert_to_log_pvalues(z_scores))

    def score_batch(self, seeds: np.ndarray, output: ScoreOutput) -> Iterator[Scores]:
        permutations = self.context.permutations
        assert permutations is not None
        extremes = []
        has_patterns = len(self.occurrences.supports) > 0
        if output is ScoreOutput.EXTREMES and permutations.preserves_class_sizes and has_patterns:
            extremes = self._find_extremes(permutations, seeds)
        is_unsigned = self.context.is_unsigned
        for index in range(len(seeds)):
            # A tail in which nothing scores has its extreme among the scores of the other sign.
            if extremes and (is_unsigned or all(extremes[index])):
                yield Scores.from_extremes(extremes[index])
                continue
            codes = self.target.codes[permutations.draw_sources(seeds[index : index + 1])[0]]
            classes = self.classes._replace(n_positive=int(codes.sum()))
            signed = self._compute_scores(self.occurrences, codes, classes)[1]
            yield self.wrap_values(orient_scores(signed, self.context), output)

    def _find_extremes(
        self, permutations: LabelPermutations, seeds: np.ndarray
    ) -> list[tuple[float, float]]:
        """Return the lowest and highest score for each of `seeds`, with 0 for an empty tail."""
        # The bits mark the label that comes second in y, which may have the code 0.
        is_reversed = self.target.codes[permutations.class_rows[1]] == 0
        moments = _compute_moments(self.occurrences, self.target.codes ^ is_reversed, self.context)
        maxima = _find_maxima(
            self.classes, self.occurrences.row_lists, seeds, self.context, moments
        )
        maxima = _convert_to_log10(maxima[::-1] if is_reversed else maxima)
        return list(zip((-maxima[0]).tolist(), maxima[-1].tolist(), strict=True))

    def make_transformer(
        self, observed: PatternSet, scores: Scores, is_selected: np.ndarray
    ) -> PatternTransformer | None:
        return self.occurrences.make_transformer(scores, is_selected)


def _convert_to_log10(scores: np.ndarray) -> np.ndarray:
    """Return natural logarithms as base-10 ones, rounded so that equal p-values tie."""
    return np.round(scores / math.log(10), 9)


def _get_strata(context: FitContext) -> np.ndarray | None:
    """Return the strata within which y is randomized, or None if there are fewer than two."""
    strata = context.invariants.strata if context.invariants.randomizes_y else None
    return strata if strata is not None and strata.any() else None


def _compute_moments(
    occurrences: Occurrences, codes: np.ndarray, context: FitContext
) -> np.ndarray | None:
    """Return the null mean and variance of each pattern's positives, or None without strata."""
    if (strata := _get_strata(context)) is None:
        return None
    sizes = np.bincount(strata)
    rates = np.bincount(strata, codes) / sizes
    moments = np.zeros((len(occurrences.supports), 2))
    for chunk in occurrences.row_lists:
        add_moments(*chunk, strata, sizes, rates, moments)
    return moments


def _describe_scores(
    name: str, occurrences: Occurrences, target: Target, counts: np.ndarray, signed: np.ndarray
) -> Columns:
    """Return the summary columns, given each pattern's `counts` of positives and `signed` score."""
    classes = ClassTotals.from_labels(target.codes)
    negative_counts = occurrences.supports - counts
    negative, positive = target.values.tolist()
    n_positive = classes.n_positive
    n_negative = classes.n_rows - n_positive
    with np.errstate(divide="ignore", invalid="ignore"):
        odds = counts * (n_negative - negative_counts) / (negative_counts * (n_positive - counts))
    rates = np.array([negative_counts / n_negative, counts / n_positive])
    return {
        "statistic_name": np.full(len(signed), name, object),
        **describe_classes(target, rates, signed, "rate"),
        "support": occurrences.supports,
        f"support_{negative}": negative_counts,
        f"support_{positive}": counts,
        "odds_ratio": odds,
        "fisher_pvalue": 10.0 ** -np.abs(signed),
    } | occurrences.describe_redundancy(target.codes[:, None], classes)


def _find_maxima(
    classes: ClassTotals,
    row_lists: Iterable[Lists],
    seeds: np.ndarray,
    context: FitContext,
    moments: np.ndarray | None = None,
) -> np.ndarray:
    """Return the largest -log p over all patterns, with a row per tail and a column per seed."""
    permutations = context.permutations
    assert permutations is not None
    classes = classes._replace(n_positive=int(np.count_nonzero(permutations.is_marked)))
    blocks = permutations.draw_bit_blocks(seeds)
    maxima = np.zeros((1 if context.is_unsigned else 2, BLOCK_BITS))
    for indptr, rows, pattern_indices in row_lists:
        chunk_moments = None if moments is None else moments[pattern_indices]
        update_maximum_scores(classes, blocks, indptr, rows, chunk_moments, maxima)
    return maxima if moments is None else convert_to_log_pvalues(maxima)


def mine_testable_itemsets(data: Dataset, context: FitContext) -> ItemsetMiner | None:
    """Return the ItemsetMiner fitted without itemsets too rare to be significant for any labels.

    The support threshold depends on X and on pilot permutations, and not on the observed labels.
    The result is None unless the miner is an ItemsetMiner and a binary y is permuted.
    """
    permutations = context.permutations
    if not (context.miner.is_exact(ItemsetMiner) and permutations and permutations.is_binary):
        return None
    miner = clone(context.miner.miner)
    matrix = miner.read_packed(data)
    copy_columns(context.null, miner)
    limits = miner.build_search(matrix.margins).limits
    limits = limits._replace(max_itemsets=min(_ITEMSET_LIMIT_FACTOR * limits.max_itemsets, 2**30))
    classes = ClassTotals.from_labels(permutations.is_marked)

    def mine_from(count: int, **changes: Any) -> ItemsetMiner:
        raised = limits._replace(min_count=max(count, limits.min_count), **changes)
        return miner.fit_search(matrix, ItemsetSearch(matrix.margins, raised))

    count = compute_tarone_bound(classes, -math.log(_INITIAL_ALPHA_FRACTION * context.alpha))
    if count <= limits.min_count:
        return mine_from(count)
    with suppress(TooManyItemsetsError):
        max_itemsets = min(_SMALL_ITEMSET_COUNT, limits.max_itemsets)
        return mine_from(0, max_itemsets=max_itemsets, is_automatic=False)
    itemsets = mine_from(count).lists_
    subset = itemsets.take(np.arange(0, len(itemsets), 1 + len(itemsets) // _SMALL_ITEMSET_COUNT))
    for sample in (subset, itemsets):
        maxima = _find_maxima(
            classes, ItemsetTidLists(matrix, sample), -1 - np.arange(BLOCK_BITS), context
        )
        # The critical score almost surely exceeds this, since more itemsets can only raise it.
        lower_bound = np.quantile(maxima, max(0, 0.99 - 2 * context.alpha), axis=1).min()
        if (required_count := compute_tarone_bound(classes, float(lower_bound))) >= count:
            return miner
    return mine_from(required_count)
