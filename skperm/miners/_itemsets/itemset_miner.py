"""Frequent itemsets."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from ..._checks import check_choice, check_count, check_real
from ..._data.adapters.categorical import CategoricalContainer, get_item_container
from ..._data.adapters.containers import TableContainer
from ..._data.alignment import align_items
from ..._data.binary import BinaryMatrix, Margins, read_binary
from ..._estimator import check_columns, get_input_names
from ..._lazy import Lazy, LazyAttribute, set_lazy_attributes
from ...base import Dataset
from .._support import compute_min_count
from .automatic_limits import DEFAULT_MAX_ITEMSETS, choose_automatic_limits
from .covers import Covers
from .item_input import read_item_table
from .itemset_search import ItemsetSearch, Limits, SearchResult
from .itemset_table import get_item_indices
from .mlxtend_algorithms import ALGORITHMS, mine_with_mlxtend

_DEFAULT_CLOSED_MAX_LEN = 4


class ItemReader(BaseEstimator):
    """Base class for miners of 0/1 tables, which reads the input and records the item names."""

    binarize: float | None

    def _read_input(self, X: Any) -> tuple[TableContainer | CategoricalContainer, BinaryMatrix]:
        """Return the container and packed matrix of X, and record its column and item names."""
        container, matrix = read_item_table(X, self.binarize)
        check_columns(self, X, reset=True, column_count=container.shape[1])
        self.items_in_ = get_item_container(container).columns
        self._has_categories = isinstance(container, CategoricalContainer)
        return container, matrix

    def read_packed(self, data: Dataset) -> BinaryMatrix:
        """Return the packed matrix of `data` and record its item names, without unpacking it."""
        if self.binarize is not None:
            check_real(self.binarize, "binarize", 0, None, "left")
        items = data.as_items()
        self.items_in_ = items.container.columns
        self._has_categories = data.has_categories()
        if data.is_observed and self._has_categories:
            return read_item_table(data.restore(copy=False), self.binarize)[1]
        return items.to_binary(self.binarize)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class BasketMiner(ItemReader):
    """Base class for miners with a support threshold, which resolves the search limits."""

    min_support: float | str
    max_len: int | None
    max_itemsets: int

    def build_search(self, margins: Margins) -> ItemsetSearch:
        """Return the search that `fit` runs on any table with these row and column sums."""
        min_len = check_count(getattr(self, "min_len", 2), "min_len")
        max_len = length_bound = max(len(margins.column_sums), min_len)
        if self.max_len is not None:
            max_len = min(length_bound, check_count(self.max_len, "max_len", min_len))
        max_itemsets = min(check_count(self.max_itemsets, "max_itemsets"), 2**30)
        if not isinstance(self.min_support, str):
            count = compute_min_count(self.min_support, len(margins.row_sums))
            return ItemsetSearch(margins, Limits(count, min_len, max_len, max_itemsets))
        if self.min_support != "auto":
            raise ValueError(
                f"min_support must be 'auto', a fraction or a count; got {self.min_support!r}."
            )
        if self.max_len is None and self.requires_long_itemsets:
            max_len = min(max_len, max(min_len, _DEFAULT_CLOSED_MAX_LEN))
        limits = choose_automatic_limits(
            margins,
            Limits(0, min_len, max_len, max_itemsets, is_automatic=True),
            has_one_threshold=self.requires_long_itemsets,
            chooses_length=self.max_len is None and not self.requires_long_itemsets,
            count_patterns_per_itemset=self._count_patterns_per_itemset,
        )
        return ItemsetSearch(margins, limits)

    def _set_limit_attributes(self, limits: Limits) -> None:
        self.min_support_ = limits.min_count
        self.min_long_support_ = limits.get_min_count(3)
        self.max_len_ = limits.max_len

    @property
    def requires_long_itemsets(self) -> bool:
        return False

    @staticmethod
    def _count_patterns_per_itemset(size: int) -> int:
        """Return the number of patterns that an itemset of `size` items yields."""
        return 1


class ItemsetMiner(TransformerMixin, BasketMiner):
    """Find the sets of columns that are 1 together in many rows.

    A column of text or categories gives an item for each value, such as ``color=red``.

    Parameters
    ----------
    min_support : "auto", float or int, default="auto"
        The minimum support of an itemset: a fraction of the rows if a float, a count if an integer.
        "auto" chooses the lowest threshold, down to 2 rows, within a time budget that grows with
        the table. Pairs are searched down to 20 rows even if longer itemsets need more. The choice
        depends only on the row and column sums.
    min_len : int, default=2
        The minimum number of items in a pattern.
    max_len : int or None, default=None
        The maximum number of items in a pattern. None sets no bound, unless `min_support` is
        "auto", which then chooses one from 2 to 5: usually 3, and 4 for closed or maximal itemsets.
    algorithm : {"auto", "apriori", "fpgrowth", "fpmax", "hmine"}, default="auto"
        "auto" is skperm's own search, which is the fastest. The others are mlxtend's.
        "fpmax" gives only the maximal itemsets.
    closed : bool, default=False
        Find only closed itemsets: those to which no item can be added without losing a row.
        This uses skperm's own search, unless `algorithm` is "fpmax", whose itemsets are closed.
    max_itemsets : int, default=1_000_000
        Raise an error if more itemsets than this are frequent. An automatic `min_support` is
        doubled instead, until the limit is met.
    binarize : float or None, default=None
        Treat values above this threshold as 1 and all others as 0.

    Attributes
    ----------
    patterns_ : ndarray of frozenset
        The frequent itemsets of `min_len` items or more, as column names or positions.
    supports_ : ndarray of int
        The number of rows that contain each pattern.
    itemsets_ : DataFrame
        mlxtend's format: "support" as a fraction, and "itemsets". It includes the itemsets below
        `min_len` too, as ``association_rules`` needs them. That function cannot take the
        result of "fpmax" or of `closed`.
    lists_ : object
        The patterns in CSR layout and in search order: ``starts``, ``items`` and ``supports``.
    items_in_ : Index
        The names of all items.
    min_support_, max_len_ : int
        The minimum support count and the maximum length that the search used.
    min_long_support_ : int
        The minimum support count for 3 items or more, which "auto" may set above `min_support_`.

    Examples
    --------
    >>> from skperm import ItemsetMiner
    >>> miner = ItemsetMiner(min_support=2).fit([[1, 1, 0], [1, 1, 1], [0, 1, 1]])
    >>> [sorted(itemset) for itemset in miner.patterns_], miner.supports_
    ([[0, 1], [1, 2]], array([2, 2]))
    """

    patterns_, supports_, itemsets_, lists_ = (LazyAttribute() for _ in range(4))

    def __init__(
        self,
        min_support: float | str = "auto",
        min_len: int = 2,
        max_len: int | None = None,
        algorithm: str = "auto",
        *,
        closed: bool = False,
        max_itemsets: int = DEFAULT_MAX_ITEMSETS,
        binarize: float | None = None,
    ) -> None:
        self.min_support = min_support
        self.min_len = min_len
        self.max_len = max_len
        self.algorithm = algorithm
        self.closed = closed
        self.max_itemsets = max_itemsets
        self.binarize = binarize

    def fit(self, X: Any, y: Any = None) -> Self:
        """Mine a table of zeros, ones and categories. `y` is ignored."""
        _, matrix = self._read_input(X)
        return self.fit_search(matrix, self.build_search(matrix.margins))

    def fit_search(self, matrix: BinaryMatrix, search: ItemsetSearch) -> Self:
        """Run `search` on the packed `matrix` and set the fitted attributes."""
        check_choice(self.algorithm, "algorithm", ("auto", *ALGORITHMS))
        check_scalar(self.closed, "closed", (bool, np.bool_))
        result = self.run_search(matrix, search)
        names = self.items_in_
        n_rows = matrix.shape[0]
        self._set_limit_attributes(result.search.limits)
        table = Lazy(lambda: result.to_table().to_sorted())
        itemsets = Lazy(lambda: table().to_patterns(names))
        is_pattern = Lazy(lambda: table().sizes >= search.limits.min_len)
        set_lazy_attributes(
            self,
            itemsets_=lambda: pd.DataFrame(
                {"support": table().supports / n_rows, "itemsets": itemsets()}
            ),
            patterns_=lambda: itemsets()[is_pattern()],
            supports_=lambda: table().supports[is_pattern()],
            lists_=result.to_lists,
        )
        return self

    def run_search(self, matrix: BinaryMatrix, search: ItemsetSearch) -> SearchResult:
        """Return the itemsets that `fit` would find in the packed `matrix`, as column indices."""
        if self.closed and self.algorithm != "fpmax":
            return search.mine_closed(matrix)
        if self.algorithm != "auto":
            return mine_with_mlxtend(self.algorithm, matrix, search)
        tree = search.mine_tree(matrix)
        return SearchResult(tree.search, tree)

    @property
    def requires_long_itemsets(self) -> bool:
        """Whether only closed or maximal itemsets are mined.

        They represent their subsets, so a low `max_len` would discard those subsets too.
        """
        return self.closed or self.algorithm == "fpmax"

    def transform(self, X: Any) -> Any:
        """Return one boolean column per pattern, marking the rows that contain it.

        A frame's items are matched by name: those that it lacks are absent, and new ones are
        ignored. The result is sparse if X is a SciPy sparse matrix or array.
        """
        check_is_fitted(self)
        X = align_items(X, self.columns_in_, self.items_in_)
        container, matrix = read_binary(X, self.binarize)
        check_columns(self, X, reset=False, column_count=container.shape[1])
        return self._build_covers().transform_matrix(container, matrix, sparse.issparse(X))

    def _build_covers(self) -> Covers:
        items = get_item_indices(self.patterns_.tolist(), self.items_in_.tolist())
        return Covers(items.view, self.items_in_, self.binarize, self._has_categories)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name each pattern by its items, joined with " & "."""
        check_is_fitted(self)
        return self._build_covers().get_feature_names(get_input_names(self, input_features))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags
