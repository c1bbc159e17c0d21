"""The null model that permutes the target."""

import warnings
from copy import deepcopy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from ..._checks import check_choice
from ..._data.adapters.foreign import as_foreign
from ..._data.adapters.frames import check_shape
from ..._data.adapters.graph_input import is_graph_list
from ..._data.adapters.registry import count_rows, find_adapter, get_column_names, take_rows
from ..._data.alignment import align_rows
from ..._data.customers import compute_customer_strata, read_customers
from ..._data.targets import TARGET_TYPES, read_target, validate_target
from ..._random import Seed
from ...base import Dataset, Invariants, Sampler
from .._strata import StratifiedNull, factorize_row_labels
from .permutations import LabelPermutations


class LabelNull(StratifiedNull):
    """Permute y, and leave X as it is: the null that X says nothing about y.

    X may be anything with rows, such as a table, one column, or a list of graphs or texts.
    :meth:`sample` gives permuted copies of y. A square y of distances or similarities between the
    rows has its rows and columns permuted together.

    Parameters
    ----------
    strata : array-like of one or more columns, clusterer, False or None, default=None
        Permute only within these groups of rows, such as batches or hospitals. They are given as
        for :class:`SwapNull`.
    groups : array-like of one or more columns or None, default=None
        Rows that share one label and exchange it together, such as those of one subject. With None,
        the customers in X's index are the groups if each has one label, and otherwise they divide
        the strata. ``strata=False`` ignores them.
    target_type : {"auto", "classes", "continuous"}, default="auto"
        How the statistics read y. "auto" takes text, categories, two values, and whole numbers that
        repeat as codes do for classes; see :doc:`targets`.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the stream that :meth:`sample` continues.

    Attributes
    ----------
    strata_ : ndarray of shape (n_rows,)
        Each row's stratum, numbered from 0.
    groups_ : ndarray of shape (n_rows,) or None
        Each row's group, likewise.
    target_type_ : {"classes", "continuous"} or None
        How y is read; None if it has several columns.
    target_columns_ : list or None
        The names of the columns of y, if it is a frame.

    Examples
    --------
    >>> from skperm import LabelNull
    >>> null = LabelNull(strata=[1, 1, 2, 2]).fit([[0], [1], [2], [3]], ["a", "b", "c", "c"])
    >>> null.sample()[0][2:].tolist()
    ['c', 'c']
    """

    _fold_groups: Any = None
    _original_y: Any = None

    def __init__(
        self,
        strata: Any = None,
        groups: Any = None,
        *,
        target_type: str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.strata = strata
        self.groups = groups
        self.target_type = target_type
        self.random_state = random_state

    def pack(self, X: Any) -> Dataset:
        if not is_graph_list(X) and find_adapter(X).is_numeric_table(X):
            return super().pack(X)
        if count_rows(X) is None:
            raise TypeError(
                f"LabelNull needs an X with a row for each label; got {type(X).__name__}."
            )
        return Dataset.from_input(deepcopy(X))

    def fit(self, X: Any, y: Any = None) -> Self:
        """Store X, and learn how y may be permuted."""
        super().fit(X, y)
        # The engine takes y as a Series or an array, but samples have the type of the original.
        is_table = isinstance(y, pd.DataFrame) or as_foreign(y) is not None
        self.target_columns_ = get_column_names(y) if is_table else None
        keeps_original = is_table and not self._permutations.is_pairwise
        self._original_y = deepcopy(align_rows(y, X, "y")) if keeps_original else None
        return self

    def read(self, X: Any, y: Any = None) -> Dataset:
        data = super().read(X, y)
        if len(self.data_.container.shape) == 2:
            check_shape(data.container.shape)
        return data if y is None else self._validate_target(data)

    def _validate_target(self, data: Dataset) -> Dataset:
        return data._replace(y=validate_target(data.y, data.container.shape[0], "LabelNull"))

    def prepare(self) -> None:
        self.data_ = data = self._validate_target(self.data_)
        check_choice(self.target_type, "target_type", TARGET_TYPES)
        self.target_type_ = None
        if data.y.ndim == 1:
            is_continuous = read_target(data.y, self.target_type).is_continuous
            self.target_type_ = "continuous" if is_continuous else "classes"
        self.groups_ = self._fit_groups()
        self.strata_ = self._fit_strata()
        if self.groups_ is None and self.strata is not None and self.strata is not False:
            subjects = self._read_subjects()
            if subjects is not None:
                combined = (
                    compute_customer_strata(subjects) * (self.strata_.max() + 1) + self.strata_
                )
                self.strata_ = pd.factorize(combined)[0]
        self._permutations = LabelPermutations(
            data, self.strata_, self.groups_, self.target_type_ or "auto"
        )
        if not self._permutations.can_move:
            warnings.warn(
                "LabelNull cannot move: y is constant in each stratum, so every p-value is 1.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _fit_groups(self) -> np.ndarray | None:
        """Return each row's group: from `groups`, or else its customer if y is one per customer."""
        if self.groups is not None:
            return factorize_row_labels(self.groups, self.data_.container, "groups")
        customers = None if self.strata is False else self._read_subjects()
        if customers is None or np.bincount(customers).max() == 1:
            return None
        labels = pd.DataFrame(np.asarray(self.data_.y).reshape(len(customers), -1))
        return customers if labels.groupby(customers).nunique().max(axis=None) == 1 else None

    def _get_customers(self) -> np.ndarray | None:
        return self._read_subjects() if self.groups_ is None else None

    def _read_subjects(self) -> np.ndarray | None:
        """Return each row's subject, from the groups of the folds or else from X's customers."""
        if self._fold_groups is None:
            return read_customers(self.data_.container)
        return factorize_row_labels(self._fold_groups, self.data_.container, "groups")

    @property
    def has_exchangeable_rows(self) -> bool:
        return self.groups_ is None

    def adapt_to_groups(self, groups: Any) -> None:
        self._fold_groups = groups

    def sampler(self, rng: np.random.Generator) -> Sampler:
        return self._permutations

    def invariants(self) -> Invariants:
        return Invariants(
            strata=self.strata_,
            can_move=self._permutations.can_move,
            permutations=self._permutations,
            target_type=self._permutations.target_type,
            randomizes_y=True,
        )

    def select_rows(self, X: Any, rows: np.ndarray) -> Self:
        if self.groups is not None:
            raise ValueError(
                "A holdout would split the groups of LabelNull(groups=...) between its two parts. "
                "Use SignificanceWrapper."
            )
        return clone(super().select_rows(X, rows))

    def _format_sample(self, sample: Dataset) -> Any:
        original = self._original_y
        if original is None:
            return sample.y
        (sources,) = self._permutations.draw_sources(np.array([sample.seed]))
        permuted = take_rows(original, sources)
        is_pandas = isinstance(original, pd.DataFrame)
        return permuted.set_axis(original.index) if is_pandas else permuted

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        return tags
