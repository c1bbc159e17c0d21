"""The base classes of the statistics of itemsets and rules, and of their fast paths."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..._data.binary_kernels import count_covers
from ...base import (
    Dataset,
    FitContext,
    PatternSet,
    ScoreOutput,
    Scorer,
    Scores,
    Statistic,
    StatisticTags,
)
from ...miners._itemsets.itemset_search import ItemsetSearch
from ...miners._itemsets.itemset_table import ItemsetTable, get_item_indices
from . import subset_supports
from .subset_supports import SubsetSupports
from .table import Baskets, compress_columns
from .tree_extremes import ExtremeSearchOptions, find_deviance_extremes

PLAIN_TAGS = StatisticTags(requires_size_classes=True)
SURPRISE_TAGS = replace(PLAIN_TAGS, discounts_known_patterns=True)
INTERACTION_TAGS = replace(SURPRISE_TAGS, penalizes_redundant_items=True)


class BasketStatistic(Statistic):
    """A statistic of itemsets or rules."""

    tags = PLAIN_TAGS

    def includes_exclusions(self, context: FitContext) -> bool:
        """Return whether the test also scores itemsets that are too rare for the miner."""
        return self.tags.penalizes_redundant_items and -1 in context.signs


class BasketScorer(Scorer):
    """Mines packed resamples, and reuses the search plan while they share their margins."""

    statistic: Any

    def __init__(self, statistic: BasketStatistic, observed: Any) -> None:
        super().__init__(statistic, observed)
        self.miner = self.context.miner.miner
        self.models = observed.models
        self.names = observed.baskets.names
        self.releases_gil = getattr(self.miner, "algorithm", "auto") == "auto"
        self._search: ItemsetSearch | None = None

    def read_baskets(self, data: Dataset) -> Baskets:
        return Baskets(data, self.models, self.miner.binarize)

    def get_search(self, baskets: Baskets) -> ItemsetSearch:
        """Return the miner's search plan for the margins of `baskets`."""
        search = self._search
        if search is None or search.margins is not baskets.matrix.margins:
            self._search = search = self.miner.build_search(baskets.matrix.margins)
        return search

    def find_deviance_extremes(
        self, baskets: Baskets, min_confidence: float | None = None
    ) -> tuple[float, float]:
        """Return the lowest and highest interaction or surprise, by a search with pruning."""
        signs = self.context.signs
        search = self.get_search(baskets)
        tree = search.mine_tree(baskets.matrix, self.statistic.includes_exclusions(self.context))
        min_len = tree.search.limits.min_len
        is_interaction = self.statistic.tags.penalizes_redundant_items
        options = ExtremeSearchOptions(min_len, -1 in signs, 1 in signs, is_interaction)
        tables = baskets.get_support_tables(subset_supports.from_tree(tree))
        return find_deviance_extremes(tables, tree.search.ranked, options, min_confidence)

    def has_items(self, itemsets: Sequence[Collection[Any]]) -> np.ndarray:
        """Return whether the data have all items of each itemset. A holdout may lack a category."""
        names = set(self.names.tolist())
        return np.array([names.issuperset(itemset) for itemset in itemsets], bool)

    def name_itemsets(self, items: np.ndarray) -> np.ndarray:
        return ItemsetTable(items, np.empty(0)).to_patterns(self.names)

    @abstractmethod
    def score_listed(
        self, baskets: Baskets, table: ItemsetTable, supports: SubsetSupports
    ) -> np.ndarray:
        """Return the scores of the patterns whose itemsets `restrict_to` listed in `table`."""


class ListedScorer(Scorer):
    """Scores given `patterns`, however rare, from their `itemsets`. An undefined ratio is NaN."""

    def __init__(
        self, scorer: BasketScorer, itemsets: Sequence[Collection[Any]], patterns: np.ndarray
    ) -> None:
        self.statistic = scorer.statistic
        self.context = scorer.context
        self.default_correction = scorer.default_correction
        self.releases_gil = False
        self.scorer = scorer
        self.patterns = patterns
        self.items = get_item_indices(itemsets, scorer.names.tolist())
        self.columns, self.indices = compress_columns(self.items)

    def score_patterns(self, patterns: PatternSet) -> Scores:
        return self.score_dataset(patterns.data, ScoreOutput.PATTERNS)

    def score_dataset(self, data: Dataset, output: ScoreOutput) -> Scores:
        baskets = self.scorer.read_baskets(data)
        supports = subset_supports.from_columns(baskets.matrix, self.columns)
        table = ItemsetTable(self.items, count_covers(supports.bits, self.indices))
        with np.errstate(divide="ignore", invalid="ignore"):
            return Scores(self.scorer.score_listed(baskets, table, supports), self.patterns.view)
