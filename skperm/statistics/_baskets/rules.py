"""Statistics of association rules, from RuleMiner or in mlxtend's frames."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..._data.labels import make_object_array
from ...base import (
    Columns,
    Dataset,
    FitContext,
    PatternSet,
    ScoreOutput,
    Scorer,
    Scores,
    Statistic,
)
from ...miners._itemsets.itemset_search import ItemsetSearch
from ...miners._itemsets.itemset_table import ItemsetTable, concatenate_tables
from ...miners._itemsets.rule_miner import Rule, RuleMiner, RuleTable
from .._deviance import compute_surprises
from . import subset_supports
from .interaction import score_rules
from .scorers import INTERACTION_TAGS, SURPRISE_TAGS, BasketScorer, BasketStatistic, ListedScorer
from .subset_supports import SubsetSupports
from .table import BasketPatterns, Baskets, decode_items, encode_items, has_frame_columns

_SUPPORT_COLUMNS = ("antecedent support", "consequent support", "support")


class Rules(BasketPatterns):
    pattern_attributes = ("patterns_", "rules_")

    @classmethod
    def get_statistics(cls) -> Sequence[Statistic]:
        plain = map(RuleMeasure, ("lift", "confidence", "leverage", "support"))
        return [RuleInteraction("interaction"), RuleSurprise("surprise"), *plain]

    @classmethod
    def is_supported_result(cls, mined: Any) -> bool:
        is_frame = has_frame_columns(mined, "antecedents", "consequents", *_SUPPORT_COLUMNS)
        return is_frame or isinstance(mined, RuleMiner)

    @cached_property
    def rules(self) -> RuleTable:
        if self.is_fitted_by_test(RuleMiner):
            return self.mined.table_
        frame = self.mined.rules_ if isinstance(self.mined, RuleMiner) else self.mined
        sides = [frame[name].tolist() for name in ("antecedents", "consequents")]
        supports = (
            frame[list(_SUPPORT_COLUMNS)].to_numpy(float).T.ravel() * self.baskets.matrix.shape[0]
        )
        # Many rules share a side, which is then read only once.
        codes, itemsets = pd.factorize(make_object_array(_list_itemsets(*sides)))
        distinct = np.empty(len(itemsets))
        # With support_only=True, mlxtend gives the supports of the unions alone, which come last.
        distinct[codes] = supports.round()
        rules = RuleTable(self.read_itemsets(itemsets.tolist(), distinct), *codes.reshape(3, -1))
        return rules if frame is self.mined else self._reorder_rules(rules, *sides)

    def _reorder_rules(self, rules: RuleTable, antecedents: list, consequents: list) -> RuleTable:
        """Return `rules` in the order of ``patterns_``, which a subclass may have sorted or
        filtered.
        """
        listed = list(zip(antecedents, consequents, strict=True))
        patterns = self.mined.patterns_
        if listed == patterns.tolist():
            return rules
        row_by_rule = {rule: row for row, rule in enumerate(listed)}
        return rules[np.array([row_by_rule[rule] for rule in patterns], np.int64)]

    def get_patterns(self) -> np.ndarray:
        return (
            self.mined.patterns_
            if self.has_own_names
            else self.rules.to_patterns(self.baskets.names)
        )

    def get_summary_columns(self) -> Columns:
        return _describe_rules(self.baskets, self.rules)


class RuleMeasure(BasketStatistic):
    """A measure that RuleMiner computes, and the base class of the other statistics of rules."""

    def __init__(self, name: str) -> None:
        self.name = name

    def score(self, patterns: Any) -> Scores:
        baskets = patterns.baskets
        mined = patterns.mined
        if not (self.includes_exclusions(patterns.context) and isinstance(mined, RuleMiner)):
            scores = self.score_table(baskets, patterns.rules, None)
            return Scores(scores, patterns.get_patterns, patterns.get_summary_columns)
        search = mined.build_search(baskets.matrix.margins)
        rules, supports = self.find_rules(mined, baskets, search, patterns.context)
        if type(mined) is not RuleMiner:  # A subclass may have left out some frequent rules.
            listed = set(mined.patterns_)
            limits = search.limits._replace(
                min_count=mined.min_support_, min_long_count=mined.min_long_support_
            )
            is_rare = ~limits.are_frequent(rules.itemsets[rules.unions])
            rules = rules[
                is_rare | np.array([r in listed for r in rules.to_patterns(baskets.names)], bool)
            ]
        scores = self.score_table(baskets, rules, supports)
        names = baskets.names
        return Scores(
            scores, partial(rules.to_patterns, names), partial(_describe_rules, baskets, rules)
        )

    def find_rules(
        self, miner: RuleMiner, baskets: Baskets, search: ItemsetSearch, context: FitContext
    ) -> tuple[RuleTable, SubsetSupports]:
        """Return the rules that `miner` gives for `baskets`, with those of any exclusions."""
        includes_exclusions = self.includes_exclusions(context)
        tree = search.mine_tree(baskets.matrix, includes_exclusions)
        itemsets = (
            concatenate_tables(tree.to_table(), baskets.find_exclusions(tree))
            if includes_exclusions
            else tree.to_table()
        )
        return miner.generate_rules(itemsets, baskets.matrix.shape[1]), subset_supports.from_tree(
            tree
        )

    def score_table(
        self, baskets: Baskets, rules: RuleTable, supports: SubsetSupports | None
    ) -> np.ndarray:
        return rules.measure(self.name, baskets.matrix.shape[0])

    def make_scorer(self, observed: PatternSet) -> Scorer:
        is_fast = observed.context.miner.is_exact(RuleMiner)
        return _RuleScorer(self, observed) if is_fast else Scorer(self, observed)


class RuleSurprise(RuleMeasure):
    """The surprise of the consequent in the antecedent's rows, whatever the antecedent's own."""

    tags = SURPRISE_TAGS

    def score_table(self, baskets: Baskets, rules: RuleTable, supports: object) -> np.ndarray:
        trials, _, successes = rules.get_supports()
        return compute_surprises(successes, _compute_conditional_supports(baskets, rules), trials)


class RuleInteraction(RuleMeasure):
    """The interaction of a rule's itemset, or the association of its two sides if weaker."""

    tags = INTERACTION_TAGS

    def score_table(
        self, baskets: Baskets, rules: RuleTable, supports: SubsetSupports | None
    ) -> np.ndarray:
        table = rules.itemsets
        supports = supports or subset_supports.from_table(baskets.matrix, table)
        distinct, rows = np.unique(rules.unions, return_inverse=True)
        scores = baskets.score_interactions(table[distinct], supports)[0][rows]
        unions = table[rules.unions]
        score_rules(
            baskets.get_support_tables(supports), table.items[rules.antecedents], unions.items,
            unions.supports, baskets.expected.get_supports(unions.items), scores,
        )  # fmt: skip
        return scores


def _compute_conditional_supports(baskets: Baskets, rules: RuleTable) -> np.ndarray:
    """Return each rule's expected support, given the observed support of its antecedent."""
    expected = baskets.expected.get_supports(rules.itemsets.items)
    confidence = expected[rules.unions] / np.maximum(expected[rules.antecedents], 1e-300)
    return rules.itemsets.supports[rules.antecedents] * confidence


def _describe_rules(baskets: Baskets, rules: RuleTable) -> Columns:
    itemsets = rules.itemsets.to_patterns(baskets.names)
    n_rows = baskets.matrix.shape[0]
    return {
        "antecedent": itemsets[rules.antecedents],
        "consequent": itemsets[rules.consequents],
        "itemset": itemsets[rules.unions],
        **baskets.get_support_columns(
            rules.itemsets[rules.unions], _compute_conditional_supports(baskets, rules)
        ),
        "confidence": rules.measure("confidence", n_rows),
        "lift": rules.measure("lift", n_rows),
    }


def _list_itemsets(antecedents: list[frozenset], consequents: list[frozenset]) -> list[frozenset]:
    """Return all `antecedents`, then all `consequents`, then the union of each pair."""
    return [
        *antecedents,
        *consequents,
        *map(frozenset.union, antecedents, consequents, strict=True),
    ]


class _RuleScorer(BasketScorer):
    def score_dataset(self, data: Dataset, output: ScoreOutput) -> Scores:
        baskets = self.read_baskets(data)
        if output is ScoreOutput.EXTREMES and isinstance(self.statistic, RuleInteraction):
            # A rule with one item on the left scores as its itemset does, and others nearer to 0.
            # The extremes of the itemsets are therefore those of the rules, if they enclose 0.
            lowest, highest = self.find_deviance_extremes(baskets, self.miner.confidence_threshold)
            if lowest < 0 < highest:
                return Scores.from_extremes((lowest, highest))
        search = self.get_search(baskets)
        rules, supports = self.statistic.find_rules(self.miner, baskets, search, self.context)
        scores = self.statistic.score_table(baskets, rules, supports)
        if output is not ScoreOutput.PATTERNS:
            return Scores(scores)
        items = rules.itemsets.items
        # The sides alternate, so that a wider table only adds padding at the end.
        sides = np.stack([items[rules.antecedents], items[rules.consequents]], axis=2)
        return Scores(scores, keys=encode_items(sides.reshape(len(scores), 2 * items.shape[1])))

    def decode_patterns(self, keys: np.ndarray) -> np.ndarray:
        items = decode_items(keys)
        sides = map(self.name_itemsets, (items[:, ::2], items[:, 1::2]))
        return make_object_array(list(map(Rule, *sides, strict=True)))

    def restrict_to(self, patterns: np.ndarray) -> Scorer:
        patterns = patterns[self.has_items([left | right for left, right in patterns])]
        itemsets = _list_itemsets([rule[0] for rule in patterns], [rule[1] for rule in patterns])
        return ListedScorer(self, itemsets, patterns)

    def score_listed(
        self, baskets: Baskets, table: ItemsetTable, supports: SubsetSupports
    ) -> np.ndarray:
        rules = RuleTable(table, *np.arange(len(table.items)).reshape(3, -1))
        return self.statistic.score_table(baskets, rules, supports)
