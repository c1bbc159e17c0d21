"""A user's function as a statistic."""

import copy
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._data.labels import make_object_array
from .._pipelines import replace_last_step
from ..base import Columns, PatternSet, PatternStability, Scorer, Scores, StatisticTags
from ..miners._runner import get_display_name, get_parameters
from ._scorers import StatefulStatistic


class CustomStatistic(StatefulStatistic):
    """Calls `function` with the miner's whole result and a copy of X."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = get_display_name(function)
        self.function = function
        self.tags = StatisticTags(uses_y=any(each.name == "y" for each in get_parameters(function)))

    def make_scorer(self, observed: PatternSet) -> Scorer:
        return _CustomScorer(self, observed)

    def call_function(self, result: object, patterns: PatternSet) -> Scores:
        """Return what the function gives for the miner's `result` on the data of `patterns`."""
        target = {"y": copy.deepcopy(patterns.data.y)} if self.tags.uses_y else {}
        output = self.function(result, patterns.data.restore(), **target)
        if isinstance(output, pd.Series):
            # A default index only counts the rows, and names no pattern.
            is_named = not output.index.equals(pd.RangeIndex(len(output)))
            return Scores(
                self._convert_to_floats(output.to_numpy(), 1),
                (lambda: make_object_array(output.index.tolist())) if is_named else None,
            )
        if isinstance(output, Mapping):
            values = self._convert_to_floats(list(output.values()), 1)
            return Scores(values, make_object_array(output.keys()).view)
        if isinstance(output, tuple) and type(output) is not tuple:
            raise self._make_error(f"a {type(output).__name__}; pick one of its fields")
        values = self._convert_to_floats(output, 0)
        return Scores(values) if values.ndim else Scores.from_scalar(values, self.name)

    def _convert_to_floats(self, output: object, min_ndim: int) -> np.ndarray:
        try:
            values = np.asarray(output)
        except ValueError:
            raise self._make_error("ragged values") from None
        if not min_ndim <= values.ndim <= 1:
            raise self._make_error(f"values of shape {values.shape}")
        if values.dtype.kind == "O":
            values = np.array(values.tolist())
        if values.dtype.kind not in "biuf":
            raise self._make_error(f"{type(output).__name__} holding {values.ravel()[:1].tolist()}")
        return values if values.dtype.kind == "f" else values.astype(float)

    def _make_error(self, description: str) -> ValueError:
        return ValueError(
            f"The statistic {self.name} must return a number, a 1-D array of numbers, or a mapping "
            f"or Series from pattern to number; it returned {description}."
        )


class _CustomScorer(Scorer):
    """Learns from the observed scores which are undefined, and whether they follow the patterns."""

    statistic: CustomStatistic
    _is_aligned: bool | None = None
    _has_seen_observed = False

    def score_patterns(self, patterns: PatternSet) -> Scores:
        scores = self.statistic.call_function(patterns.result, patterns)
        if not patterns.pattern_attributes or scores.stability is PatternStability.FIXED:
            return self._drop_undefined(scores)
        if scores.name_patterns is None:
            score_count = len(scores.values)
            orderings = patterns.get_pattern_orderings()
            names = next((each for each in orderings if len(each) == score_count), None)
            if self._is_aligned is None:
                self._is_aligned = names is not None and self._is_per_pattern(patterns, score_count)
            if names is None or not self._is_aligned:
                return self._drop_undefined(scores)
            if patterns.get_patterns() is None:
                return Scores(scores.values, None, patterns.get_summary_columns)
            scores = Scores(scores.values, names.view)
        scores = patterns.filter_scores(scores)
        if patterns.stability is not PatternStability.MINED:
            scores = self._drop_undefined(scores)
        return scores._replace(get_details=partial(_select_details, patterns, scores))

    def _is_per_pattern(self, patterns: PatternSet, score_count: int) -> bool:
        """Return whether the function gives one score fewer for a miner with one pattern fewer.

        An array with a score for each column may be as long as the pattern list by coincidence.
        """
        if score_count == 0:
            return True
        drop_pattern = partial(_drop_last_pattern, patterns.pattern_attributes)
        result = replace_last_step(patterns.result, drop_pattern)
        try:
            return len(self.statistic.call_function(result, patterns).values) == score_count - 1
        except LookupError, ValueError:  # The function reads the dropped pattern.
            return True

    def _drop_undefined(self, scores: Scores) -> Scores:
        """Return `scores` without the patterns whose observed score is NaN.

        The function may return a fixed set of patterns, so a MINED stability becomes UNKNOWN.
        """
        if scores.stability is PatternStability.MINED:
            scores = scores._replace(stability=PatternStability.UNKNOWN)
        is_nan = np.isnan(scores.values)
        if not self._has_seen_observed and not is_nan.all():
            self.undefined_patterns = scores.get_patterns()[is_nan].tolist()
        self._has_seen_observed = True
        if not self.undefined_patterns:
            return scores
        patterns = scores.get_patterns()
        undefined = set(self.undefined_patterns)
        is_defined = np.array([pattern not in undefined for pattern in patterns], bool)
        if np.any(is_inconsistent := ~is_defined & ~is_nan):
            raise ValueError(
                f"The pattern {patterns[is_inconsistent.argmax()]!r} is NaN in the data, but not "
                "here. Give it a number in both, or omit it."
            )
        return Scores(scores.values[is_defined], patterns[is_defined].view, None, scores.stability)


def _drop_last_pattern(attributes: tuple[str, ...], mined: Any) -> object:
    """Return a shallow copy of `mined` without the last entry of each of its `attributes`."""
    if isinstance(mined, pd.DataFrame):
        return mined.iloc[:-1]
    mined = copy.copy(mined)
    for name in filter(partial(hasattr, mined), attributes):
        setattr(mined, name, getattr(mined, name)[:-1])
    return mined


def _select_details(patterns: PatternSet, scores: Scores) -> Columns:
    """Return the summary columns of the scored patterns, or none if any is not the miner's."""
    row_by_pattern = {each: row for row, each in enumerate(patterns.get_pattern_orderings()[0])}
    rows = np.array([row_by_pattern.get(each, -1) for each in scores.get_patterns()], np.int64)
    if np.any(rows < 0):
        return {}
    return {name: values[rows] for name, values in patterns.get_summary_columns().items()}
