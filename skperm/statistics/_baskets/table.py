"""A 0/1 table as a miner saw it, and the base class of patterns over its columns."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from ..._data.adapters.categorical import CategoricalContainer
from ..._data.binary_kernels import count_covers
from ..._data.customers import read_customers
from ..._data.one_hot import find_complete_groups
from ...base import (
    Columns,
    Dataset,
    FitContext,
    Invariants,
    PatternSet,
)
from ...miners._itemsets.itemset_miner import ItemReader, ItemsetMiner
from ...miners._itemsets.itemset_search import ItemsetTree
from ...miners._itemsets.itemset_table import ItemsetTable, get_item_indices
from . import subset_supports
from .customer_counts import count_customers
from .expected_supports import ExpectedSupports
from .interaction import MAX_EXHAUSTIVE_ITEMS, SupportTables, apply_minmod, score_itemsets
from .null_models import NullModels, fit_table_model, match_columns
from .subset_supports import SubsetSupports
from .tree_extremes import EXCLUSION_SCORE

# A kernel scores about this many splits before it returns, to allow a KeyboardInterrupt.
_SPLITS_PER_CALL = 2**17


class Baskets:
    """A 0/1 table, and the supports that the null expects in it.

    `source` is the null's own data set, if the steps of a Pipeline made `data` from it.
    """

    def __init__(
        self,
        data: Dataset,
        models: NullModels,
        binarize: float | None,
        source: Dataset | None = None,
    ) -> None:
        data = data.as_items()
        self.names = data.container.columns
        self.matrix = data.to_binary(binarize)
        self.models = models
        self.binarize = binarize
        self.source = source
        self.is_observed = data.is_observed
        self.container = data.container if source is None else source.container
        # An encoder's columns may have no names, but they are the items of X.
        is_unnamed = source is not None and self.names.equals(pd.RangeIndex(len(self.names)))
        is_encoded = is_unnamed and isinstance(self.container, CategoricalContainer)
        if is_encoded and self._selected_columns is not None:
            self.names = self.container.items.columns[self._selected_columns]

    @cached_property
    def expected(self) -> ExpectedSupports:
        null = self.models.null
        invariants = Invariants() if null is None else null.invariants_
        columns = self._selected_columns if invariants.counts else None
        if not invariants.counts or (self.source is not None and columns is None):
            # The null's invariants do not apply to these columns, so the table's own margins do.
            is_own_table = null is not None and self.source is None
            groups = (
                [] if is_own_table else find_complete_groups(self.matrix.to_entries().to_sorted())
            )
            return fit_table_model(invariants._replace(one_hot=groups), self.matrix)
        expected = self.models.get_expected_supports(self.binarize)
        return expected if columns is None else expected.select_columns(columns)

    @property
    def unclassed(self) -> ExpectedSupports | None:
        """The expected supports without size classes, if these are the data and the null has any.

        Within a size class, strong bundles make unrelated items meet more often than expected, so
        a pattern of the data scores no better than it would without the classes. The resamples'
        scores are not lowered, as that would lower the critical score and undo the protection.
        """
        return self.expected.unclassed if self.is_observed else None

    @cached_property
    def _selected_columns(self) -> np.ndarray | None:
        """The index in `source` of each column, or None if the steps did more than select."""
        try:
            source = self.source and self.source.to_binary(self.binarize)
        except ValueError:  # The source is not binary, so the steps binarized it.
            return None
        return match_columns(self.matrix, source) if source else None

    def count_supports(self, items: np.ndarray) -> np.ndarray:
        """Return the number of rows that contain each itemset, given as a row of `items`."""
        columns, indices = compress_columns(items)
        return count_covers(self.matrix.to_bitsets(1, columns), indices)

    def get_support_columns(self, table: ItemsetTable, expected: np.ndarray) -> Columns:
        """Return the summary's columns on the supports in `table` and their `expected` values."""
        columns = {"support": table.supports}
        if self.customers is not None:
            columns["n_customers"] = count_customers(self.matrix, table, self.customers)
        with np.errstate(divide="ignore", invalid="ignore"):
            return columns | {"expected_support": expected, "enrichment": table.supports / expected}

    @property
    def customers(self) -> np.ndarray | None:
        """Each row's customer, if the data have any and no Pipeline step has dropped rows."""
        customers = read_customers(self.container)
        return customers if customers is None or len(customers) == self.matrix.shape[0] else None

    def get_support_tables(self, supports: SubsetSupports) -> SupportTables:
        return SupportTables(supports, self.expected.model, self.expected.memo)

    def score_interactions(
        self, table: ItemsetTable, supports: SubsetSupports
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each itemset's score, and a mask of the items on the left of its weakest split."""
        scores, is_left = _score_itemsets(table, supports, self.expected)
        if self.unclassed is not None:
            apply_minmod(scores, _score_itemsets(table, supports, self.unclassed)[0])
        return scores, is_left

    def find_exclusions(self, tree: ItemsetTree) -> ItemsetTable:
        """Return the infrequent itemsets on the border of `tree` that score below
        `EXCLUSION_SCORE`.
        """
        border = tree.to_table(~tree.is_frequent)
        scores, _ = self.score_interactions(border, subset_supports.from_tree(tree))
        return border[(scores < EXCLUSION_SCORE) & (border.sizes >= tree.search.limits.min_len)]


def _score_itemsets(
    table: ItemsetTable, supports: SubsetSupports, expected: ExpectedSupports
) -> tuple[np.ndarray, np.ndarray]:
    """Return each itemset's interaction, and a mask of the left items of its weakest split."""
    evidence = SupportTables(supports, expected.model, expected.memo)
    items = np.ascontiguousarray(table.items)
    scores = np.empty(len(items))
    is_left = np.empty(items.shape, bool)
    step = _SPLITS_PER_CALL >> min(items.shape[1], MAX_EXHAUSTIVE_ITEMS)
    for start in range(0, len(items), step):
        rows = slice(start, start + step)
        scores[rows], is_left[rows] = score_itemsets(
            evidence, items[rows], table.supports[rows], expected.get_supports(items[rows])
        )
    return scores, is_left


class BasketPatterns(PatternSet):
    """Patterns made of the columns of a 0/1 table."""

    def __init__(self, *args: Any, context: FitContext, models: NullModels | None = None) -> None:
        super().__init__(*args, context=context)
        self.models = models or NullModels(context.null)

    def make_reader(self) -> Callable[[object, Dataset, bool], Self]:
        return partial(type(self), context=self.context, models=self.models)

    @cached_property
    def baskets(self) -> Baskets:
        source = None if self.input is self.data else self.data
        binarize = self.mined.binarize if isinstance(self.mined, ItemReader) else None
        return Baskets(self.input, self.models, binarize, source)

    @property
    def has_own_names(self) -> bool:
        """Whether the miner's ``patterns_`` name the items as the test does."""
        is_builtin = isinstance(self.mined, ItemReader) and self.context.miner.has_fit
        return is_builtin and self.mined.items_in_.equals(self.baskets.names)

    def is_fitted_by_test(self, cls: type) -> bool:
        """Return whether `mined` is exactly a `cls` that the test fitted, so it is unmodified."""
        return type(self.mined) is cls and self.context.miner.has_fit

    def read_itemsets(
        self, itemsets: Sequence[Collection[Any]], supports: np.ndarray
    ) -> ItemsetTable:
        """Return `itemsets` as column indices, checked against `supports`, which are counts or NaN.

        Items may be names or indices, and a function may have mined another table than X. The
        supports show which reading is right, if any is.
        """
        baskets = self.baskets
        is_trusted = self.is_fitted_by_test(ItemsetMiner)
        for lookup in (baskets.names.tolist(), range(len(baskets.names))):
            try:
                items = get_item_indices(itemsets, lookup)
            except KeyError:
                continue
            counts = supports.astype(np.int64) if is_trusted else baskets.count_supports(items)
            if not np.any(np.abs(counts - supports) > 0.5):
                return ItemsetTable(items, counts)
        raise ValueError(
            "The miner's itemsets do not have their supports in X, by name or by position, so it "
            "has mined another table. Choose or change columns in a Pipeline, before the miner. "
            "If a function only selects columns, let it keep their names, with use_colnames=True."
        )


def compress_columns(items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted columns that occur in `items`, and `items` as indices into those."""
    columns = np.unique(items[items >= 0])
    return columns, np.where(items < 0, -1, np.searchsorted(columns, items))


def encode_items(items: np.ndarray) -> np.ndarray:
    """Return each row of `items` as a byte string that does not depend on the padding with -1."""
    return np.ascontiguousarray(items + 1, np.int32).view(f"S{4 * items.shape[1]}")[:, 0]


def decode_items(keys: np.ndarray) -> np.ndarray:
    """Return the byte strings `keys` as rows of item indices, padded with -1."""
    return keys[:, None].view(np.int32) - 1


def has_frame_columns(mined: Any, *names: str) -> bool:
    return isinstance(mined, pd.DataFrame) and all(name in mined.columns for name in names)
