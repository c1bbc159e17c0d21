"""Statistics of all pairs of some columns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._jit import kernel
from ...base import (
    Dataset,
    PatternStability,
    ScoreOutput,
    Scorer,
    Scores,
    Statistic,
)
from ...miners._itemsets.itemset_table import ItemsetTable
from ...miners._itemsets.pair_miner import PairMiner, count_pairs, list_pairs
from .._deviance import compute_association
from .._scorers import FixedPatternScorer
from .interaction import apply_minmod
from .itemsets import ItemsetPatterns, compute_plain_measure
from .plain_scores import PLAIN_MEASURES
from .scorers import PLAIN_TAGS, SURPRISE_TAGS
from .table import Baskets

# The scores of each pair are tabulated for this many supports, within a limit on all cells.
_MAX_TABLE_WIDTH = 32
_MAX_TABLE_CELLS = 2**23


class Pairs(ItemsetPatterns):
    pattern_attributes = ("patterns_", "supports_")

    @classmethod
    def get_statistics(cls) -> Sequence[Statistic]:
        associations = map(PairAssociation, ("cooccurrence", "interaction"))
        return [*associations, *map(PairMeasure, PLAIN_MEASURES)]

    @classmethod
    def is_supported_result(cls, mined: Any) -> bool:
        return isinstance(mined, PairMiner)

    @classmethod
    def may_transform(cls, miner: Any) -> bool:
        return cls.is_supported_result(miner)

    @cached_property
    def itemsets(self) -> ItemsetTable:
        if self.is_fitted_by_test(PairMiner):
            return ItemsetTable(list_pairs(self.mined.panel_), self.mined.supports_)
        return self.read_itemsets(self.mined.patterns_.tolist(), self.mined.supports_)

    @property
    def has_fixed_column_sums(self) -> bool:
        null = self.context.null
        return null is not None and "columns" in null.invariants_.counts

    @property
    def stability(self) -> PatternStability:
        """FIXED if a plain PairMiner selects the same columns in every resample."""
        has_fixed_columns = self.has_fixed_column_sums or self.mined.columns is not None
        is_fixed = self.context.miner.is_exact(PairMiner) and has_fixed_columns
        return PatternStability.from_guarantee(is_fixed)


class PairMeasure(Statistic):
    """One of `PLAIN_MEASURES`, and the base class of the other statistics of pairs."""

    tags = PLAIN_TAGS

    def __init__(self, name: str) -> None:
        self.name = name

    def score(self, patterns: Any) -> Scores:
        baskets = patterns.baskets
        table = patterns.itemsets
        scores = self.score_table(baskets, table, baskets.expected.get_supports(table.items))
        if baskets.unclassed is not None:
            apply_minmod(
                scores,
                self.score_table(baskets, table, baskets.unclassed.get_supports(table.items)),
            )
        return Scores(
            scores, patterns.get_patterns, patterns.get_summary_columns, patterns.stability
        )

    def score_table(
        self, baskets: Baskets, table: ItemsetTable, expected: np.ndarray
    ) -> np.ndarray:
        """Return the score of each pair in `table`, given its `expected` support."""
        return compute_plain_measure(self.name, baskets, table)

    def make_scorer(self, observed: Any) -> Scorer:
        is_fast = observed.context.miner.is_exact(PairMiner) and observed.has_fixed_column_sums
        return _PairScorer(self, observed) if is_fast else Scorer(self, observed)


class PairAssociation(PairMeasure):
    """Interaction or, if named "cooccurrence", the weaker of that and Pearson's z."""

    tags = replace(SURPRISE_TAGS, default_correction="max")

    def score_table(
        self, baskets: Baskets, table: ItemsetTable, expected: np.ndarray
    ) -> np.ndarray:
        column_sums = baskets.matrix.margins.column_sums.astype(float)
        margins = (
            column_sums,
            baskets.expected.model.item_supports,
            float(baskets.matrix.shape[0]),
        )
        is_bounded_by_z = self.name == "cooccurrence"
        return _score_pairs(table.items, table.supports, expected, *margins, is_bounded_by_z)


@kernel
def _score_pairs(
    items: np.ndarray,
    supports: np.ndarray,
    expected: np.ndarray,
    column_sums: np.ndarray,
    expected_sums: np.ndarray,
    n_rows: float,
    is_bounded_by_z: bool,
) -> np.ndarray:
    """Return each pair's interaction or, if `is_bounded_by_z`, Pearson's z where that is nearer to
    0.

    z overstates an excess of a rare pair, and the root of G overstates its absence.
    """
    scores = np.empty(len(items))
    for pair in range(len(items)):
        first = items[pair, 0]
        second = items[pair, 1]
        both = float(supports[pair])
        left = column_sums[first]
        right = column_sums[second]
        mean = expected[pair]
        null = (mean, expected_sums[first], expected_sums[second], n_rows)
        scores[pair] = score = compute_association((both, left, right, n_rows), null)
        if is_bounded_by_z and score != 0:
            mean *= left * right / (null[1] * null[2])
            cells = (mean, left - mean, right - mean, n_rows - left - right + mean)
            if min(cells) > 0:
                z = abs(both - mean) * np.sqrt(
                    1 / cells[0] + 1 / cells[1] + 1 / cells[2] + 1 / cells[3]
                )
                scores[pair] = np.copysign(min(abs(score), z), score)
    return scores


class _PairScorer(FixedPatternScorer):
    """With the column sums kept, a pair's score is a function of its support alone."""

    statistic: PairMeasure

    def __init__(self, statistic: PairMeasure, observed: Pairs) -> None:
        super().__init__(statistic, observed)
        self.releases_gil = True
        self.baskets = observed.baskets
        self.panel = observed.mined.panel_
        self.items = observed.itemsets.items
        self.expected = self.baskets.expected.get_supports(self.items)
        width = min(_MAX_TABLE_WIDTH, _MAX_TABLE_CELLS // max(1, len(self.items)))
        self.min_supports = np.maximum(self.expected - (width - 1) / 2, 0).astype(np.int64)
        with np.errstate(invalid="ignore"):
            self.tabulated = np.array(
                [self._score_supports(self.min_supports + step) for step in range(width)]
            ).T.copy()

    def _score_supports(self, supports: np.ndarray, pairs: Any = slice(None)) -> np.ndarray:
        table = ItemsetTable(self.items[pairs], supports[pairs])
        return self.statistic.score_table(self.baskets, table, self.expected[pairs])

    def name_patterns(self) -> np.ndarray:
        return ItemsetTable(self.items, np.empty(0)).to_patterns(self.baskets.names)

    def score_dataset(self, data: Dataset, output: ScoreOutput) -> Scores:
        supports = count_pairs(data.to_binary(self.baskets.binarize), self.panel)
        scores, missing = _lookup_scores(self.tabulated, self.min_supports, supports)
        if len(missing):
            scores[missing] = self._score_supports(supports, missing)
        return self.wrap_values(scores, output)


@kernel
def _lookup_scores(
    tabulated: np.ndarray, min_supports: np.ndarray, supports: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `tabulated` score for each of `supports`, and the pairs out of its range."""
    scores = np.empty(len(min_supports))
    missing = np.empty(len(min_supports), np.int64)
    missing_count = 0
    for pair in range(len(min_supports)):
        step = supports[pair] - min_supports[pair]
        if 0 <= step < tabulated.shape[1]:
            scores[pair] = tabulated[pair, step]
        else:
            missing[missing_count] = pair
            missing_count = missing_count + 1
    return scores, missing[:missing_count]
