"""The null model of independent variables that each keep their course in time or in space."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from ..._checks import check_choice
from ..._data.adapters.categorical import CategoricalContainer, read_items
from ..._data.adapters.containers import make_sparse_frame
from ..._data.adapters.tables import read_dense
from ..._data.entries import find_nonzero_entries
from ..._data.one_hot import Groups
from ..._data.targets import TARGET_TYPES, read_target, validate_target
from ..._random import Seed
from ...base import Dataset, Invariants, Sampler
from .._labels.label_null import LabelNull
from .._one_hot import OneHotNull
from .coordinates import parse_time_stamps, read_layout
from .fields import FieldSurrogates
from .series import SeriesSurrogates
from .variables import Variables

_MIN_ROWS = 10
_MAX_CLASSES = 100


class AutocorrelationNull(OneHotNull):
    """Make the columns independent, and keep the autocorrelation of each in time or in space.

    A series also keeps its quadratic trend and its seasons, and a spatial field its linear
    gradient, so sharing those is not significant. Classes and 0/1 columns keep their counts.
    Samples of other integer columns may be floats. :doc:`series` has examples and limits.

    Parameters
    ----------
    coordinates : array-like of one or more columns or None, default=None
        With None, the rows are a series, at the time stamps in X's index or else at equal
        intervals. One column gives times, or positions along a line. Several columns give points in
        space, in one unit of length. A Series or frame is matched to a frame X by its index.
    randomize : {"X", "y"}, default="X"
        Randomize each column of X, or only y. With "y", X may be anything with rows, and
        :meth:`sample` gives copies of y.
    strata : array-like of one or more columns, clusterer, False or None, default=None
        The series, site or survey of each row, given as for :class:`SwapNull`.
    one_hot : "auto", bool or list of lists of columns, default="auto"
        The groups of 0/1 columns that encode one variable, as for :class:`SwapNull`.
    target_type : {"auto", "classes", "continuous"}, default="auto"
        How y is read, as for :class:`LabelNull`.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the stream that :meth:`sample` continues.

    Attributes
    ----------
    strata_ : ndarray of shape (n_rows,)
        Each row's stratum, numbered from 0.
    one_hot_ : list of lists
        The columns, or items, of each group that is one variable.
    target_type_ : {"classes", "continuous"} or None
        How y is read with ``randomize="y"``, and otherwise None.

    Examples
    --------
    >>> import numpy as np
    >>> from skperm import AutocorrelationNull
    >>> walks = np.random.default_rng(0).normal(size=(500, 2)).cumsum(axis=0)
    >>> (sample,) = AutocorrelationNull(random_state=0).fit(walks).sample()
    >>> bool(np.corrcoef(sample[1:, 0], sample[:-1, 0])[0, 1] > 0.9)
    True
    """

    has_exchangeable_rows = False

    def __init__(
        self,
        coordinates: Any = None,
        randomize: str = "X",
        *,
        strata: Any = None,
        one_hot: Any = "auto",
        target_type: str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.coordinates = coordinates
        self.randomize = randomize
        self.strata = strata
        self.one_hot = one_hot
        self.target_type = target_type
        self.random_state = random_state

    def pack(self, X: Any) -> Dataset:
        check_choice(self.randomize, "randomize", ("X", "y"))
        if self.randomize == "y":
            return LabelNull().pack(X)
        container, entries = read_items(X)
        if not isinstance(container, CategoricalContainer):
            return Dataset(read_dense(X)[1], container)
        for column_index, levels in container.levels.items():
            name = container.columns.tolist()[column_index]
            if len(levels) and parse_time_stamps(levels) is not None:
                raise ValueError(
                    f"Column {name!r} holds time stamps. Move it to the index, or drop it and pass "
                    "it as coordinates."
                )
            _check_class_count(len(levels), f"Column {name!r}")
        items = make_sparse_frame(entries.to_sparse(float))
        items.index = container.index
        items.columns = container.items.columns
        return Dataset(read_dense(items)[1], container)

    def prepare(self) -> None:
        check_choice(self.target_type, "target_type", TARGET_TYPES)
        self._randomizes_y = self.randomize == "y"
        self.one_hot_ = []
        self._groups = []
        self.target_type_: str | None = None
        if self._randomizes_y:
            table, groups = self._encode_target()
        else:
            table = self.data_.packed
            groups = self._fit_groups(find_nonzero_entries(table))
        self.strata_ = self._fit_strata()
        if (row_count := np.bincount(self.strata_).max()) < _MIN_ROWS:
            subject = "the largest of the strata" if self.strata_.any() else "X"
            raise ValueError(
                f"The data are too short to tell autocorrelation from dependence: {subject} has "
                f"{row_count} sample(s), and {_MIN_ROWS} are needed. If their order does not "
                "matter, use ShuffleNull or LabelNull."
            )
        layout = read_layout(self.coordinates, self.data_.container, self.strata_)
        self._variables = Variables(table, groups, self.strata_, layout.order, layout.is_spatial)
        self._draw_surrogates = (
            FieldSurrogates(self._variables, layout.positions)
            if layout.is_spatial
            else SeriesSurrogates(self._variables, layout.positions)
        )

    def _encode_target(self) -> tuple[np.ndarray, Groups]:
        """Validate y, and return it as one column of numbers or as a group of indicators."""
        y = validate_target(self.data_.y, self.data_.container.shape[0], "AutocorrelationNull")
        self.data_ = self.data_._replace(y=y)
        target = read_target(y, self.target_type)
        self.target_type_ = "continuous" if target.is_continuous else "classes"
        if target.is_continuous and not target.is_binary:
            self._class_rows = None
            return target.values[target.codes, None], []
        _check_class_count(len(target.values), "y")
        self._class_rows = np.unique(target.codes, return_index=True)[1]
        classes = np.arange(len(target.values))
        return 1.0 * (target.codes[:, None] == classes), [classes.tolist()]

    def sampler(self, rng: np.random.Generator) -> Sampler:
        return self._draw_target if self._randomizes_y else self._draw_columns

    def _draw_table(self, seed: int) -> np.ndarray:
        return self._variables.restore_table(self._draw_surrogates(seed))

    def _draw_columns(self, seed: int) -> Dataset:
        return self.data_.resampled(seed, self._draw_table(seed))

    def _draw_target(self, seed: int) -> Dataset:
        table = self._draw_table(seed)
        y = self.data_.y
        if self._class_rows is None:
            drawn = table[:, 0]
        else:
            rows = self._class_rows[table.argmax(axis=1)]
            drawn = y.take(rows)
        if isinstance(y, pd.Series):
            drawn = pd.Series(drawn, name=y.name).set_axis(y.index)
        return self.data_.resampled(seed, self.data_.packed, drawn)

    def invariants(self) -> Invariants:
        keeps_counts = not self._randomizes_y and self._variables.is_indicator.all()
        return Invariants(
            counts=("columns",) if keeps_counts else (),
            strata=self.strata_,
            one_hot=self._groups,
            target_type=self.target_type_ or self.target_type,
            randomizes_y=self._randomizes_y,
        )

    def select_rows(self, X: Any, rows: np.ndarray) -> Self:
        raise ValueError(
            "A holdout would split the dependent rows that AutocorrelationNull preserves. Use "
            "SignificanceWrapper."
        )

    def _format_sample(self, sample: Dataset) -> Any:
        return sample.y if self._randomizes_y else super()._format_sample(sample)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        randomizes_y = self.randomize == "y"
        tags.input_tags.allow_nan = randomizes_y
        tags.input_tags.string = randomizes_y
        tags.target_tags.required = randomizes_y
        return tags


def _check_class_count(class_count: int, subject: str) -> None:
    if class_count > _MAX_CLASSES:
        raise ValueError(
            f"{subject} has {class_count:,} classes, and the limit is {_MAX_CLASSES}. Merge rare "
            "classes, or move a column of ids to the index."
        )
