"""Subgroups of a table of numbers, categories and missing values."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from ..._checks import check_count
from ..._estimator import check_columns, get_input_names
from ..._lazy import LazyAttribute, set_lazy_attributes
from .._itemsets.itemset_search import Limits
from .._support import compute_min_count
from .binning import bin_table
from .conditions import read_frame
from .subgroup_columns import SubgroupColumns
from .subgroup_search import search_subgroups

_AUTO_SUPPORT_FRACTION = 0.01
_AUTO_SUPPORT_COUNT = 10


class SubgroupMiner(TransformerMixin, BaseEstimator):
    """List conjunctions of conditions, such as ``Age > 40 & Home = rent & Income is missing``.

    The conditions depend on X alone. Under :class:`LabelNull`, a test finds the subgroups in which
    y differs from the other rows; see :doc:`subgroups`.

    Parameters
    ----------
    max_len : int, default=3
        The maximum number of conditions in a subgroup. An interval takes two.
    n_bins : int, default=8
        Numbers and dates are cut into at most this many bins of about equal size. Each cut point
        gives the conditions ``<=`` and ``>``.
    min_support : "auto", float or int, default="auto"
        The minimum size of a subgroup: a fraction of the rows if a float, a count if an integer.
        "auto" is 1% of the rows and at least 10, or a quarter of the rows if that is fewer.
    max_subgroups : int, default=1_000_000
        If more conjunctions than this reach `min_support`, the longer ones are searched with half
        as many bins, repeatedly. If 2 bins give too many, `fit` raises an error.
    passthrough : bool, default=False
        Whether `transform`, and that of a test of this miner, returns the columns of X before
        those of the subgroups. A frame then stays a frame, with its dtypes.

    Attributes
    ----------
    patterns_ : ndarray of object
        The subgroups, shortest first. Each has ``conditions``, and each of those a ``column``, an
        ``operator`` and a ``value``. None has a condition that its others imply in X.
    supports_ : ndarray of int
        The number of rows in each subgroup.
    min_support_ : int
        The minimum size that the search used.
    n_bins_ : list of int
        The number of bins for subgroups of 1 condition, of 2, and so on.
    table_ : object
        The subgroups in the packed form that the statistics read.

    Examples
    --------
    >>> import pandas as pd
    >>> from skperm import SubgroupMiner
    >>> X = pd.DataFrame({"Age": [20, 30, 50, 60], "Home": ["rent", None, "rent", None]})
    >>> SubgroupMiner(max_len=1, n_bins=2).fit(X).patterns_.tolist()
    [Age > 30, Age <= 30, Home = rent, Home is missing]
    """

    patterns_ = LazyAttribute()

    def __init__(
        self,
        max_len: int = 3,
        n_bins: int = 8,
        *,
        min_support: float | str = "auto",
        max_subgroups: int = 1_000_000,
        passthrough: bool = False,
    ) -> None:
        self.max_len = max_len
        self.n_bins = n_bins
        self.min_support = min_support
        self.max_subgroups = max_subgroups
        self.passthrough = passthrough

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the cut points of X, and list its subgroups. `y` is ignored."""
        max_len = check_count(self.max_len, "max_len")
        bin_count = check_count(self.n_bins, "n_bins", 2)
        max_subgroups = min(check_count(self.max_subgroups, "max_subgroups"), 2**30)
        check_scalar(self.passthrough, "passthrough", (bool, np.bool_))
        frame = read_frame(X)
        row_count, column_count = frame.layout.shape
        check_columns(self, X, reset=True, column_count=column_count)
        self.min_support_ = self._compute_min_count(row_count)
        # More bins than rows would give no further cut point.
        bin_count = min(bin_count, max(2, row_count))
        binned = bin_table(frame, bin_count, self.min_support_)
        limits = Limits(self.min_support_, 1, max_len, max_subgroups)
        self.table_, self.n_bins_ = search_subgroups(binned, limits, bin_count)
        self.supports_ = self.table_.itemsets.supports
        self._column_names = frame.layout.columns.tolist()
        set_lazy_attributes(self, patterns_=self.table_.to_patterns)
        return self

    def _compute_min_count(self, row_count: int) -> int:
        if not isinstance(self.min_support, str):
            return compute_min_count(self.min_support, row_count)
        if self.min_support != "auto":
            raise ValueError(
                f"min_support must be 'auto', a fraction or a count; got {self.min_support!r}."
            )
        lower_bound = min(_AUTO_SUPPORT_COUNT, row_count // 4)
        return max(lower_bound, compute_min_count(_AUTO_SUPPORT_FRACTION, row_count))

    def make_transformer(self, get_patterns: Callable[[], np.ndarray]) -> SubgroupColumns:
        """Return a transformer with a column for each subgroup that `get_patterns` returns."""
        return SubgroupColumns(get_patterns, self._column_names, self.passthrough)

    def transform(self, X: Any) -> Any:
        """Return a boolean column for each subgroup, by the cut points of `fit`."""
        check_is_fitted(self)
        check_columns(self, X, reset=False, column_count=read_frame(X).layout.shape[1])
        return self.make_transformer(self.patterns_.view).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        check_is_fitted(self)
        input_names = get_input_names(self, input_features)
        return self.make_transformer(self.patterns_.view).get_feature_names(input_names)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags
