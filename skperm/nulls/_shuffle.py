"""The null models that shuffle values within columns, within rows, or everywhere."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from .._checks import check_choice, check_count
from .._data.adapters.categorical import CategoricalContainer, read_items
from .._data.adapters.tables import read_dense
from .._data.entries import Entries
from .._random import Seed
from ..base import Dataset, Invariants, Sampler
from ._column_shuffle import ColumnShuffle
from ._one_hot import OneHotNull
from ._residual_shuffle import ResidualShuffle


class ShuffleNull(OneHotNull):
    """Shuffle the values of a table with columns of any type. NaN moves like any other value.

    Parameters
    ----------
    within : {"columns", "rows", "all"}, default="columns"
        Keep the values of each column, of each row, or only of the whole table. All that
        follows, and columns that are not numbers, need "columns".
    strata : array-like of one or more columns, clusterer, False or None, default=None
        Shuffle within groups of rows, given as for :class:`SwapNull`.
    n_components : int, default=0
        Keep this many principal components, and shuffle each column of what they leave.
    one_hot : "auto", bool or list of lists of columns, default="auto"
        The groups of 0/1 columns that are shuffled as one, as for :class:`SwapNull`.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the stream that :meth:`sample` continues.

    Attributes
    ----------
    strata_ : ndarray of shape (n_rows,)
        Each row's stratum, numbered from 0.
    one_hot_ : list of lists
        The columns, or items, of each group that is kept whole.

    Examples
    --------
    >>> import numpy as np
    >>> from skperm import ShuffleNull
    >>> (sample,) = ShuffleNull().fit([[1, 10], [2, 20], [3, 30]]).sample()
    >>> np.sort(sample, axis=0).tolist()
    [[1, 10], [2, 20], [3, 30]]
    """

    def __init__(
        self,
        within: str = "columns",
        *,
        strata: Any = None,
        n_components: int = 0,
        one_hot: Any = "auto",
        random_state: Seed = None,
    ) -> None:
        self.within = within
        self.strata = strata
        self.n_components = n_components
        self.one_hot = one_hot
        self.random_state = random_state

    def pack(self, X: Any) -> Dataset:
        container, entries = read_items(X, allow_objects=True)
        is_binary = np.all(entries.values == 1)
        return Dataset(
            Entries(entries.shape, entries.positions) if is_binary else entries, container
        )

    def prepare(self) -> None:
        check_choice(self.within, "within", ("columns", "rows", "all"))
        self._within = self.within
        entries = self.data_.packed
        self.strata_ = self._fit_strata()
        self.one_hot_ = []
        self._groups = []
        self._shuffle: Any = None
        self._n_components = check_count(self.n_components, "n_components", 0)
        if self.within == "columns" and self._n_components:
            values = read_dense(self.data_.restore())[1]
            self._shuffle = ResidualShuffle(values, self._n_components, self.strata_)
            return
        if self.within == "columns":
            self._shuffle = ColumnShuffle(entries, self._fit_groups(entries), self.strata_)
            return
        if isinstance(self.data_.container, CategoricalContainer):
            raise ValueError(
                f"within={self.within!r} needs numbers: categories cannot change columns. "
                "Use within='columns'."
            )
        if large_columns := getattr(self.data_.container, "large_columns", None):
            raise ValueError(
                f"within={self.within!r} would round the values of column {large_columns[0]!r}, "
                "which exceed 2**53. If they are ids, move that column to the index."
            )
        has_groups = not isinstance(self.one_hot, str) and self.one_hot
        has_strata = self.strata is not None and self.strata is not False
        if has_strata or self._n_components or has_groups:
            raise ValueError(
                "strata, n_components and one_hot need within='columns'; got "
                f"within={self.within!r}."
            )
        if self.within == "rows":
            self._shuffle = ColumnShuffle(entries.transpose(), [], np.zeros(entries.shape[1], int))

    def _get_customers(self) -> np.ndarray | None:
        return super()._get_customers() if self.within == "columns" else None

    def sampler(self, rng: np.random.Generator) -> Sampler:
        return self._draw_shuffled

    def invariants(self) -> Invariants:
        if self._n_components:
            return Invariants(n_components=self._n_components)
        counts: Any = "table" if self._within == "all" else self._within
        return Invariants((counts,), self.strata_, one_hot=self._groups)

    def _draw_shuffled(self, seed: int) -> Dataset:
        entries = self.data_.packed
        if self._within == "all":
            rng = np.random.default_rng(seed)
            n_cells = entries.shape[0] * entries.shape[1]
            positions = rng.choice(n_cells, len(entries.positions), replace=False)
            return self.data_.resampled(seed, Entries(entries.shape, positions, entries.values))
        shuffled = self._shuffle(seed)
        if self._within == "rows":
            shuffled = (
                shuffled.T.copy() if isinstance(shuffled, np.ndarray) else shuffled.transpose()
            )
        return self.data_.resampled(seed, shuffled)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags
