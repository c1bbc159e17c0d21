"""The null model for 0/1 data that keeps row and column sums."""

from collections.abc import Collection
from itertools import chain
from typing import Any

import numpy as np

from ..._checks import check_real
from ..._data.adapters.categorical import get_item_container
from ..._data.binary import BinaryMatrix, read_binary
from ..._data.one_hot import Groups
from ..._random import Seed
from ...base import Dataset, Invariants, PatternSet, Statistic
from .._chains.chain import Chain, ChainNull
from .._one_hot import OneHotNull
from .chain_choice import build_constrained_chain, build_fastest_chain
from .constraints import read_itemsets
from .frozen_chains import count_frozen_cells
from .grouped_chain import GroupedChain
from .size_classes import compute_size_classes, has_enough_columns


class SwapNull(ChainNull, OneHotNull):
    """Uniformly random 0/1 tables with the row sums and column sums of the data.

    Each categorical column, or one-hot group of columns, is shuffled whole and on its own. The row
    sums that are kept are then those of the other columns.

    Parameters
    ----------
    strata : array-like of one or more columns, clusterer, False or None, default=None
        Keep the column sums within each group of rows too. A clusterer is cloned and fitted
        once, on the data. A Series or frame is matched to X by its index, also in cross-validation.
        None takes the customers in X's index level "customer", if there is one, and False takes
        no strata.
    itemsets : collection of itemsets or None, default=None
        Keep each of these in exactly the rows where the data have it. An itemset holds column
        names, or positions if X has no names. A rule stands for its two sides and their union.
        An itemset with a value of a category keeps only its support.
    omega : float or None, default=None
        With a number, `itemsets` move between rows, and only their supports are kept, on average:
        each row by which a support is off makes a table ``exp(omega)`` times less likely.
        Hanhijärvi uses 4. That is slower and approximate; see :doc:`iterative`.
    binarize : float or None, default=None
        Treat values above this threshold as 1 and all others as 0. With None, any value but
        0 and 1 is an error.
    size_classes : "auto" or bool, default="auto"
        Whether to keep the column sums within classes of rows of similar size too, so that each
        item keeps its own relation to the row size. "auto" does so in a test of itemsets, rules or
        pairs with a named statistic, and with `itemsets`. It needs enough columns to estimate a
        row's size: see :doc:`itemsets`.
    one_hot : "auto", bool or list of lists of columns, default="auto"
        The groups of 0/1 columns that encode one attribute each. "auto" takes those with a single
        1 in 95% of the rows or more, and raises an error for columns that look like a group with
        a level missing. True takes those too, and False treats every column alike.
    n_steps : "auto" or int, default="auto"
        The steps that each sample takes. In one step, one swap is proposed for each nonzero cell
        or, for dense data, every column trades with another, as in the Curveball algorithm.
        "auto" takes 1.5 times the steps needed to move 99% of the fraction of ones that a very
        long run moves.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the stream that :meth:`sample` continues.

    Attributes
    ----------
    n_steps_ : int
        The steps that each sample takes; 0 if no swap is possible.
    convergence_ : DataFrame
        The fraction of ones that have moved ("distance") against "steps". With `itemsets`, the ones
        in their columns make up half of the distance.
    strata_ : ndarray of shape (n_rows,)
        Each row's stratum, numbered from 0.
    size_classes_ : ndarray of shape (n_rows,) or None
        Each row's size class, numbered from 0, or None without classes. Classes divide the strata.
    one_hot_ : list of lists
        The columns, or items, of each group that is kept whole.
    itemsets_ : list of frozenset
        The distinct itemsets that are kept. The column sums already keep single items.

    References
    ----------
    Swap randomization follows Hanhijärvi (2012, chapter 3), trades are the Curveball algorithm of
    Strona et al. (2014), and sampling is that of Besag and Clifford.
    See :doc:`references`.

    Examples
    --------
    >>> import numpy as np
    >>> from skperm import SwapNull
    >>> X = np.array([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1]])
    >>> (sample,) = SwapNull(random_state=0).fit(X).sample()
    >>> sample.sum(axis=0), sample.sum(axis=1)
    (array([1, 2, 1, 1]), array([2, 2, 1]))
    """

    depends_on_statistic = True
    _is_for_itemsets = False

    def __init__(
        self,
        strata: Any = None,
        itemsets: Collection[Collection[Any]] | None = None,
        omega: float | None = None,
        binarize: float | None = None,
        *,
        size_classes: bool | str = "auto",
        one_hot: Any = "auto",
        n_steps: int | str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.strata = strata
        self.itemsets = itemsets
        self.omega = omega
        self.binarize = binarize
        self.size_classes = size_classes
        self.one_hot = one_hot
        self.n_steps = n_steps
        self.random_state = random_state

    def pack(self, X: Any) -> Dataset:
        container, packed = read_binary(X, self.binarize)
        return Dataset(packed, container)

    def adapt_to(self, statistic: Statistic, observed: PatternSet) -> None:
        self._is_for_itemsets = statistic.tags.requires_size_classes

    def _build_chain(self) -> Chain:
        if self.omega is not None:
            check_real(self.omega, "omega", 0, np.inf, "left")
        matrix = self.data_.packed
        names = get_item_container(self.data_.container).columns
        self.itemsets_, self._itemset_indices = read_itemsets(self.itemsets, names)
        self.strata_ = self._fit_strata()
        groups = self._fit_groups(matrix.to_entries())
        self.size_classes_ = self._fit_size_classes(matrix, groups)
        self._chain_strata = self.strata_ if self.size_classes_ is None else self.size_classes_
        if groups:
            return GroupedChain(
                matrix,
                self._chain_strata,
                groups,
                self._itemset_indices,
                self._build_ungrouped_chain,
            )
        return self._build_ungrouped_chain(matrix, self._itemset_indices)

    def _fit_size_classes(self, matrix: BinaryMatrix, groups: Groups) -> np.ndarray | None:
        """Return the classes of the row sums outside `groups`, or None if none are to be kept."""
        grouped_columns = np.array(list(chain.from_iterable(groups)), np.int64)
        if isinstance(self.size_classes, bool | np.bool_):
            uses_classes = bool(self.size_classes)
        elif isinstance(self.size_classes, str) and self.size_classes == "auto":
            column_sums = np.delete(matrix.margins.column_sums, grouped_columns)
            is_needed = self._is_for_itemsets or bool(self._itemset_indices)
            uses_classes = is_needed and has_enough_columns(column_sums, matrix.shape[0])
        else:
            raise ValueError(
                f"size_classes must be 'auto', True or False; got {self.size_classes!r}."
            )
        if not uses_classes:
            return None
        row_sizes = matrix.sum_rows_excluding(grouped_columns)
        itemsets = self._itemset_indices
        is_frozen = itemsets and self.omega is None
        if is_frozen and not np.isin(np.concatenate(itemsets), grouped_columns).any():
            # A bundle that is added to a basket does not change how the other items are chosen.
            row_sizes = row_sizes - count_frozen_cells(matrix, itemsets)
        return compute_size_classes(row_sizes, self.strata_)

    def _build_ungrouped_chain(self, matrix: BinaryMatrix, itemsets: list[list[int]]) -> Chain:
        """Return the chain for a `matrix` without one-hot groups."""
        if not itemsets:
            return build_fastest_chain(matrix, self._chain_strata)
        return build_constrained_chain(matrix, self._chain_strata, itemsets, self.omega)

    def invariants(self) -> Invariants:
        is_divided = self._chain_strata.max() > self.strata_.max()
        return Invariants(
            counts=("rows", "columns"),
            strata=self._chain_strata,
            itemsets=self._itemset_indices,
            can_move=self._chain.can_move,
            one_hot=self._groups,
            outer_strata=self.strata_ if is_divided else None,
        )
