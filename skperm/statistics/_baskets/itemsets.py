"""Statistics of itemsets, from ItemsetMiner or in mlxtend's frames."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..._data.labels import format_pattern, make_object_array
from ...base import (
    Columns,
    Dataset,
    FitContext,
    PatternSet,
    PatternTransformer,
    ScoreOutput,
    Scorer,
    Scores,
    Statistic,
)
from ...miners._itemsets.covers import Covers
from ...miners._itemsets.itemset_miner import ItemsetMiner
from ...miners._itemsets.itemset_search import ItemsetSearch, Limits
from ...miners._itemsets.itemset_table import (
    ItemsetTable,
    concatenate_tables,
    get_item_indices,
    sort_items,
)
from .._deviance import compute_surprises
from . import subset_supports
from .plain_scores import PLAIN_MEASURES, compute_plain_scores, find_plain_extremes
from .scorers import INTERACTION_TAGS, SURPRISE_TAGS, BasketScorer, BasketStatistic, ListedScorer
from .subset_supports import SubsetSupports
from .table import BasketPatterns, Baskets, decode_items, encode_items, has_frame_columns

# If a result may omit many subsets, the search for exclusions stops at this length.
_MAX_EXCLUSION_LENGTH = 3


@dataclass(frozen=True, slots=True)
class Split:
    """Two parts of an itemset."""

    left: frozenset[Any]
    right: frozenset[Any]

    def __repr__(self) -> str:
        return " | ".join(map(format_pattern, (self.left, self.right)))


class _ScoredItemsets(NamedTuple):
    """Itemsets and their scores. `splits` returns the items of each one's two parts, if any."""

    table: ItemsetTable
    scores: np.ndarray
    splits: Callable[[], tuple[np.ndarray, np.ndarray]] | None = None


class ItemsetPatterns(BasketPatterns):
    """Patterns that are sets of columns."""

    @cached_property
    def itemsets(self) -> ItemsetTable:
        raise NotImplementedError

    def get_patterns(self) -> np.ndarray:
        return (
            self.mined.patterns_
            if self.has_own_names
            else self.itemsets.to_patterns(self.baskets.names)
        )

    def get_summary_columns(self) -> Columns:
        return _describe_itemsets(self.baskets, _ScoredItemsets(self.itemsets, np.empty(0)))

    def make_transformer(self, patterns: np.ndarray) -> PatternTransformer | None:
        names = self.baskets.names.tolist()
        known = set(names)
        if not all(isinstance(pattern, frozenset) and pattern <= known for pattern in patterns):
            return None
        items = get_item_indices(patterns.tolist(), names)
        return Covers(
            items.view, self.baskets.names, self.baskets.binarize, self.input.has_categories()
        )


class Itemsets(ItemsetPatterns):
    pattern_attributes = ("patterns_", "supports_", "itemsets_")

    @classmethod
    def get_statistics(cls) -> Sequence[Statistic]:
        plain = map(ItemsetMeasure, PLAIN_MEASURES)
        return [ItemsetInteraction("interaction"), ItemsetSurprise("surprise"), *plain]

    @classmethod
    def is_supported_result(cls, mined: Any) -> bool:
        return isinstance(mined, ItemsetMiner) or has_frame_columns(mined, "itemsets", "support")

    @classmethod
    def may_transform(cls, miner: Any) -> bool:
        return cls.is_supported_result(miner) or (callable(miner) and not hasattr(miner, "fit"))

    @cached_property
    def itemsets(self) -> ItemsetTable:
        if isinstance(self.mined, ItemsetMiner):
            return self.read_itemsets(self.mined.patterns_.tolist(), self.mined.supports_)
        supports = self.mined["support"].to_numpy(float) * self.baskets.matrix.shape[0]
        return self.read_itemsets(self.mined["itemsets"].tolist(), supports)

    @property
    def limits(self) -> Limits:
        """The miner's search limits or, for a frame, the tightest limits that would give it."""
        if isinstance(mined := self.mined, ItemsetMiner):
            limits = Limits(mined.min_support_, mined.min_len, mined.max_len_, mined.max_itemsets)
            return limits._replace(min_long_count=mined.min_long_support_)
        min_count = max(1, int(self.itemsets.supports.min(initial=2**31 - 1)))
        return Limits(min_count, 2, max(2, self.itemsets.items.shape[1]), 2**20)

    def get_pattern_orderings(self) -> list[np.ndarray]:
        if isinstance(self.mined, ItemsetMiner):
            return [self.get_patterns(), self.mined.itemsets_["itemsets"].to_numpy()]
        return [self.get_patterns()]

    def filter_scores(self, scores: Scores) -> Scores:
        """Return `scores` without the itemsets below `min_len`, which ``itemsets_`` also lists."""
        patterns = scores.get_patterns()
        min_len = getattr(self.mined, "min_len", 0)
        is_tested = np.array(
            [not isinstance(p, frozenset) or len(p) >= min_len for p in patterns], bool
        )
        return Scores(scores.values[is_tested], lambda: patterns[is_tested])


class ItemsetMeasure(BasketStatistic):
    """One of `PLAIN_MEASURES`, and the base class of the other statistics of itemsets."""

    def __init__(self, name: str) -> None:
        self.name = name

    def score(self, patterns: Any) -> Scores:
        baskets = patterns.baskets
        table = patterns.itemsets
        scored = self.score_result(
            patterns.mined, baskets, table, patterns.limits, patterns.context
        )

        def name_patterns() -> np.ndarray:
            exclusions = scored.table[len(table.items) :]
            return np.append(patterns.get_patterns(), exclusions.to_patterns(baskets.names))

        return Scores(scored.scores, name_patterns, partial(_describe_itemsets, baskets, scored))

    def score_result(
        self, mined: Any, baskets: Baskets, table: ItemsetTable, limits: Limits, context: FitContext
    ) -> _ScoredItemsets:
        """Score the itemsets in `table` that `mined` found, followed by any exclusions."""
        return self.score_table(baskets, table)

    def score_table(self, baskets: Baskets, table: ItemsetTable, *_: Any) -> _ScoredItemsets:
        return _ScoredItemsets(table, compute_plain_measure(self.name, baskets, table))

    def find_extremes(self, scorer: BasketScorer, baskets: Baskets) -> tuple[float, float]:
        """Return the lowest and the highest score in `baskets`, without listing the itemsets."""
        search = scorer.get_search(baskets)
        tree = search.mine_tree(baskets.matrix)
        measure = PLAIN_MEASURES.index(self.name)
        return find_plain_extremes(
            measure, tree.nodes, baskets.matrix.shape[0], search.limits.min_len
        )

    def make_scorer(self, observed: PatternSet) -> Scorer:
        is_fast = observed.context.miner.is_exact(ItemsetMiner)
        return _ItemsetScorer(self, observed) if is_fast else Scorer(self, observed)


class ItemsetSurprise(ItemsetMeasure):
    """The signed root of the deviance of an itemset's support from its expected support."""

    tags = SURPRISE_TAGS

    def score_table(self, baskets: Baskets, table: ItemsetTable, *_: Any) -> _ScoredItemsets:
        counts = table.supports.astype(float)
        n_rows = np.full_like(counts, baskets.matrix.shape[0])
        return _ScoredItemsets(
            table, compute_surprises(counts, baskets.expected.get_supports(table.items), n_rows)
        )

    def find_extremes(self, scorer: BasketScorer, baskets: Baskets) -> tuple[float, float]:
        return scorer.find_deviance_extremes(baskets)


class ItemsetInteraction(ItemsetSurprise):
    """The association between the two parts of an itemset, at the split where it is weakest."""

    tags = INTERACTION_TAGS

    def score_result(
        self, mined: Any, baskets: Baskets, table: ItemsetTable, limits: Limits, context: FitContext
    ) -> _ScoredItemsets:
        if self.includes_exclusions(context):
            table = concatenate_tables(table, _find_exclusions(mined, baskets, table, limits))
        supports = subset_supports.from_table(baskets.matrix, table, limits.min_count)
        return self.score_table(baskets, table, supports, mined)

    def score_table(
        self, baskets: Baskets, table: ItemsetTable, supports: SubsetSupports, mined: object
    ) -> _ScoredItemsets:
        is_closed = isinstance(mined, ItemsetMiner) and mined.closed
        items = _drop_full_columns(baskets, table.items) if is_closed else table.items
        scores, is_left = baskets.score_interactions(ItemsetTable(items, table.supports), supports)
        return _ScoredItemsets(table, scores, partial(_split_items, items, is_left))


def _find_exclusions(
    mined: Any, baskets: Baskets, table: ItemsetTable, limits: Limits
) -> ItemsetTable:
    """Return the itemsets below the support `limits` that are rare enough to be patterns."""
    is_builtin = isinstance(mined, ItemsetMiner)
    if not is_builtin or mined.requires_long_itemsets:
        limits = limits._replace(
            max_len=min(limits.max_len, _MAX_EXCLUSION_LENGTH), is_automatic=True
        )
    search = ItemsetSearch(baskets.matrix.margins, limits)
    tree = search.mine_tree(baskets.matrix, with_border=True)
    found = baskets.find_exclusions(tree)
    # The search may have had to raise its threshold, and a function may have left out columns.
    is_new = ~limits.are_frequent(found)
    is_mined = is_builtin | np.all(np.isin(found.items, table.items) | (found.items < 0), axis=1)
    return found[is_new & is_mined].to_sorted()


def _drop_full_columns(baskets: Baskets, items: np.ndarray) -> np.ndarray:
    """Return `items` without all-ones columns, which are in every closed itemset and force 0
    scores.
    """
    is_full = (baskets.matrix.margins.column_sums == baskets.matrix.shape[0])[items] | (items < 0)
    is_full[is_full.all(axis=1), 0] = False
    return sort_items(np.where(is_full, -1, items))


def compute_plain_measure(name: str, baskets: Baskets, table: ItemsetTable) -> np.ndarray:
    column_sums = baskets.matrix.margins.column_sums
    n_rows = baskets.matrix.shape[0]
    items = np.ascontiguousarray(table.items)
    return compute_plain_scores(
        PLAIN_MEASURES.index(name), items, table.supports, column_sums, n_rows
    )


def _split_items(items: np.ndarray, is_left: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the two parts of each row of `items` by the mask `is_left`, the larger part first."""
    is_left = is_left ^ (2 * is_left.sum(axis=1) < np.sum(items >= 0, axis=1))[:, None]
    return sort_items(np.where(is_left, items, -1)), sort_items(np.where(is_left, -1, items))


def _describe_itemsets(baskets: Baskets, scored: _ScoredItemsets) -> Columns:
    table = scored.table
    columns = baskets.get_support_columns(table, baskets.expected.get_supports(table.items))
    columns["lift"] = compute_plain_measure("lift", baskets, table)
    if scored.splits is not None:
        # Many itemsets share a side, which is then named only once.
        keys, rows = np.unique(encode_items(np.vstack(scored.splits())), return_inverse=True)
        sides = ItemsetTable(decode_items(keys), np.empty(0)).to_patterns(baskets.names)[rows]
        columns["split"] = make_object_array(list(map(Split, *sides.reshape(2, -1), strict=True)))
    return columns


class _ItemsetScorer(BasketScorer):
    def score_dataset(self, data: Dataset, output: ScoreOutput) -> Scores:
        miner = self.miner
        baskets = self.read_baskets(data)
        if output is ScoreOutput.EXTREMES and not miner.closed and miner.algorithm == "auto":
            return Scores.from_extremes(self.statistic.find_extremes(self, baskets))
        found = miner.run_search(baskets.matrix, self.get_search(baskets))
        limits = found.search.limits
        table = found.to_table()
        table = table[table.sizes >= limits.min_len]
        table, scores, _ = self.statistic.score_result(miner, baskets, table, limits, self.context)
        keys = encode_items(sort_items(table.items)) if output is ScoreOutput.PATTERNS else None
        return Scores(scores, keys=keys)

    def decode_patterns(self, keys: np.ndarray) -> np.ndarray:
        return self.name_itemsets(decode_items(keys))

    def restrict_to(self, patterns: np.ndarray) -> Scorer:
        patterns = patterns[self.has_items(patterns.tolist())]
        return ListedScorer(self, patterns.tolist(), patterns)

    def score_listed(
        self, baskets: Baskets, table: ItemsetTable, supports: SubsetSupports
    ) -> np.ndarray:
        return self.statistic.score_table(baskets, table, supports, self.miner).scores
