"""Association rules."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ..._checks import check_real
from ..._data.labels import format_pattern, make_object_array
from .automatic_limits import DEFAULT_MAX_ITEMSETS
from .itemset_miner import BasketMiner
from .itemset_table import ItemsetTable


class Rule(NamedTuple):
    """An association rule: rows that contain `antecedent` tend to contain `consequent`."""

    antecedent: frozenset[Any]
    consequent: frozenset[Any]

    def __repr__(self) -> str:
        return " -> ".join(map(format_pattern, self))


@dataclass(frozen=True)
class RuleTable:
    """Rules as row indices into `itemsets`: each rule's antecedent, consequent and their union."""

    itemsets: ItemsetTable
    antecedents: np.ndarray
    consequents: np.ndarray
    unions: np.ndarray

    def __getitem__(self, rules: np.ndarray) -> RuleTable:
        parts = (self.antecedents, self.consequents, self.unions)
        return RuleTable(self.itemsets, *(part[rules] for part in parts))

    def get_supports(self) -> tuple[np.ndarray, ...]:
        """Return the supports of the antecedents, the consequents and the unions, as floats."""
        supports = self.itemsets.supports.astype(float)
        return supports[self.antecedents], supports[self.consequents], supports[self.unions]

    def measure(self, name: str, n_rows: int) -> np.ndarray:
        """Return each rule's "confidence", "lift", "leverage" or, for another `name`, support."""
        antecedent, consequent, union = self.get_supports()
        if name == "confidence":
            return union / antecedent
        if name == "lift":
            return union * n_rows / (antecedent * consequent)
        if name == "leverage":
            return (union * n_rows - antecedent * consequent) / n_rows**2
        return union

    def to_patterns(self, names: pd.Index) -> np.ndarray:
        """Return the rules as an object array of `Rule`, with items taken from `names`."""
        sets = self.itemsets.to_patterns(names)
        return make_object_array(
            list(map(Rule, sets[self.antecedents], sets[self.consequents], strict=True))
        )


class RuleMiner(BasketMiner):
    """Find association rules: each split of a frequent itemset into two non-empty sides.

    Parameters
    ----------
    min_support : "auto", float or int, default="auto"
        The minimum support of both sides together: a fraction if a float, a count if an integer.
        "auto" chooses as in :class:`ItemsetMiner`.
    min_confidence : float, default=0.0
        The minimum fraction of the antecedent's rows that must contain the consequent.
    max_len : int or None, default=None
        The maximum number of items on both sides together. None sets no bound, unless
        `min_support` is "auto", which then chooses one.
    max_itemsets : int, default=1_000_000
        Raise an error if the frequent itemsets, or their splits, number more than this. An
        automatic `min_support` is doubled instead, until the limit is met.
    binarize : float or None, default=None
        Treat values above this threshold as 1 and all others as 0.

    Attributes
    ----------
    patterns_ : ndarray of tuple
        Each rule as a named pair ``(antecedent, consequent)`` of frozensets.
    rules_ : DataFrame
        One row for each rule, with mlxtend's names for the columns. Supports are fractions.
    items_in_ : Index
        The names of all items.
    min_support_, max_len_ : int
        The minimum support count and the maximum length that the search used.
    min_long_support_ : int
        The minimum support count for 3 items or more, which "auto" may set above `min_support_`.

    Examples
    --------
    >>> from skperm import RuleMiner
    >>> RuleMiner(2, min_confidence=0.9).fit([[1, 1], [1, 1], [0, 1]]).patterns_.tolist()
    [{0} -> {1}]
    """

    def __init__(
        self,
        min_support: float | str = "auto",
        min_confidence: float = 0.0,
        max_len: int | None = None,
        *,
        max_itemsets: int = DEFAULT_MAX_ITEMSETS,
        binarize: float | None = None,
    ) -> None:
        self.min_support = min_support
        self.min_confidence = min_confidence
        self.max_len = max_len
        self.max_itemsets = max_itemsets
        self.binarize = binarize

    def fit(self, X: Any, y: Any = None) -> Self:
        """Mine a table of zeros, ones and categories. `y` is ignored."""
        check_real(self.min_confidence, "min_confidence", 0, 1)
        _, matrix = self._read_input(X)
        n_rows = matrix.shape[0]
        tree = self.build_search(matrix.margins).mine_tree(matrix)
        self._set_limit_attributes(tree.search.limits)
        self.table_ = table = self.generate_rules(tree.to_table(), matrix.shape[1])
        self.patterns_ = table.to_patterns(self.items_in_)
        supports = ("antecedent support", "consequent support", "support")
        self.rules_ = pd.DataFrame(
            {
                "antecedents": make_object_array([rule.antecedent for rule in self.patterns_]),
                "consequents": make_object_array([rule.consequent for rule in self.patterns_]),
                **{
                    name: n / n_rows for name, n in zip(supports, table.get_supports(), strict=True)
                },
                **{
                    name: table.measure(name, n_rows) for name in ("confidence", "lift", "leverage")
                },
            }
        )
        return self

    @property
    def confidence_threshold(self) -> float:
        """`min_confidence`, lowered by a relative tolerance of 1e-12 for rounding errors."""
        return self.min_confidence * (1 - 1e-12)

    @staticmethod
    def _count_patterns_per_itemset(size: int) -> int:
        return 2**size - 2

    def generate_rules(self, itemsets: ItemsetTable, n_columns: int) -> RuleTable:
        """Return the rules from `itemsets` that reach `min_confidence`.

        `itemsets` must contain all non-empty subsets of each of its itemsets.
        """
        itemsets = itemsets.to_sorted()
        n_splits = np.sum(2.0**itemsets.sizes - 2)
        if n_splits > self.max_itemsets:
            raise ValueError(
                f"The frequent itemsets split into {n_splits:,.0f} rules, more than max_itemsets="
                f"{self.max_itemsets:,}. Raise min_support, set max_len, or raise max_itemsets."
            )
        antecedents, consequents, unions = _enumerate_splits(itemsets, n_columns)
        confidence = itemsets.supports[unions] / itemsets.supports[antecedents]
        is_confident = confidence >= self.confidence_threshold
        return RuleTable(
            itemsets, antecedents[is_confident], consequents[is_confident], unions[is_confident]
        )


def _enumerate_splits(table: ItemsetTable, n_columns: int) -> np.ndarray:
    """Return the row indices of the antecedent, consequent and union of every split, shape (3, n).

    `table` must be sorted and contain all non-empty subsets of each of its itemsets.
    """
    # An itemset's key is (row without its last item, last item); keys ascend with the rows.
    keys = np.empty(0, np.int64)
    splits = [np.empty((3, 0), np.int64)]
    sizes = table.sizes
    for size in range(1, sizes.max(initial=0) + 1):
        rows = np.flatnonzero(sizes == size)
        # Column m is the row index of the subset with bit mask m; the empty set is row -1.
        subsets = np.full((len(rows), 1), -1)
        for item_index in range(size):
            extended = (subsets + 1) * n_columns + table.items[rows, item_index, None]
            if item_index == size - 1:
                keys = np.append(keys, extended[:, -1])
            subsets = np.hstack([subsets, np.searchsorted(keys, extended)])
        sides = subsets[:, 1:-1]
        splits.append(np.stack([sides.ravel(), sides[:, ::-1].ravel(), rows.repeat(2**size - 2)]))
    return np.hstack(splits)
