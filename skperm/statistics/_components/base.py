"""What the statistics of components share: the check of the null, and the summary's columns."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from ..._data.labels import make_object_array
from ..._pipelines import iter_preprocessing_steps
from ...base import Columns, PatternSet, Scorer, Scores, Statistic, StatisticTags
from ...nulls._base import BaseNull

_LEADING_COUNT = 5


class ComponentStatistic(Statistic):
    """Scores each component of a decomposition. A pattern is a component's index.

    By default each score is compared with the best one of each resample. Comparing the j-th with
    the j-th is too liberal: after j - 1 real components, the next is the best that noise offers.
    """

    tags = StatisticTags(requires_feature_names=False, tie_tolerance=1e-9)

    @abstractmethod
    def compute_scores(self, patterns: PatternSet) -> np.ndarray:
        """Return a score for each component, in the miner's order."""

    @abstractmethod
    def compute_loadings(self, patterns: PatternSet) -> np.ndarray:
        """Return an array of components by features, whose largest magnitudes lead the summary."""

    @abstractmethod
    def find_null_mismatch(self, patterns: PatternSet, null: BaseNull) -> str | None:
        """Return why `null` cannot test the components and which null can, or None if it can."""

    def make_scorer(self, observed: PatternSet) -> Scorer:
        null = observed.context.null
        if null is not None and (reason := self.find_null_mismatch(observed, null)):
            raise ValueError(
                f"{type(null).__name__} cannot test the components of "
                f"{type(observed.mined).__name__}: {reason}"
            )
        return super().make_scorer(observed)

    def score(self, patterns: PatternSet) -> Scores:
        return Scores(self.compute_scores(patterns), get_details=partial(self.describe, patterns))

    def describe(self, patterns: PatternSet) -> Columns:
        """Return the summary's columns, with a row for each component."""
        loadings = self.compute_loadings(patterns)
        return {
            "name": make_component_names(patterns.mined, range(len(loadings))),
            "leading_features": find_leading_names(loadings, _get_feature_names(patterns)),
        }


def get_components(mined: Any) -> np.ndarray:
    """Return ``mined.components_`` as a dense array."""
    components = mined.components_
    return np.asarray(components.toarray() if sparse.issparse(components) else components, float)


def make_component_names(mined: Any, indices: Sequence[int] | np.ndarray) -> np.ndarray:
    """Return the names that scikit-learn gives to the components at `indices`, such as "nmf0"."""
    return make_object_array([f"{type(mined).__name__.lower()}{index}" for index in indices])


def find_leading_names(loadings: np.ndarray, names: Sequence[Any]) -> np.ndarray:
    """Return for each row of `loadings` a tuple of the `names` with the largest magnitudes."""
    orders = np.argsort(-np.abs(loadings), axis=1, kind="stable")[:, :_LEADING_COUNT]
    return make_object_array(
        [
            tuple(names[index] for index in order if row[index])
            for row, order in zip(loadings, orders, strict=True)
        ]
    )


def _get_feature_names(patterns: PatternSet) -> list[Any]:
    """Return the names of the columns that the decomposition was given, or else their indices."""
    # A Pipeline raises AttributeError if one of its steps cannot name its output.
    with suppress(AttributeError):
        names = None
        for steps in iter_preprocessing_steps(patterns.result):
            names = steps.get_feature_names_out(names)
        if names is not None:
            return list(names)
    return list(patterns.input.as_table().container.columns)
