"""The edges of a precision matrix, each scored by the partial correlation of its two columns.

A penalized precision is biased toward spurious edges by an amount that depends on the penalty and
on the units of X. So the miner only selects the edges, and the scores come from the data. A
resample scores all pairs, which allows for any selection, and needs no fit of the miner.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .._data.adapters.tables import read_dense
from .._data.labels import make_object_array
from .._pipelines import iter_preprocessing_steps
from ..base import (
    Dataset,
    FitContext,
    PatternSet,
    ScoreOutput,
    Scorer,
    Scores,
    Statistic,
    StatisticTags,
)
from ..miners._runner import get_display_name
from ..nulls._autocorrelation.autocorrelation_null import AutocorrelationNull
from ..nulls._stratum_models import StratumModelNull
from ._null_choice import is_builtin_null
from ._partial_correlation import (
    MIN_RESIDUAL_VARIANCE,
    Regressions,
    compute_partial_correlations,
    fit_regressions,
)


class PartialCorrelation(Statistic):
    """The z-score of each edge's partial correlation. A pattern is a pair of column names."""

    name = "partial_correlation"
    tags = StatisticTags(default_correction="max", tie_tolerance=1e-9)

    def is_applicable(self, patterns: PatternSet) -> bool:
        mined = patterns.mined
        # With store_precision=False, the attribute is None.
        has_getter = hasattr(mined, "precision_") and hasattr(mined, "get_precision")
        return has_getter or np.ndim(getattr(mined, "precision_", 0)) == 2

    def score(self, patterns: PatternSet) -> Scores:
        labels = _get_column_labels(patterns)
        precision = _read_precision(patterns.mined, len(labels))
        regressions = _fit_regressions(patterns.input, patterns.context)
        _check_is_identifiable(regressions, labels)
        correlations, z_scores = compute_partial_correlations(regressions)
        upper = np.triu_indices(len(labels), 1)
        is_edge = ((precision != 0) | (precision.T != 0))[upper]
        columns = {
            "partial_correlation": correlations[is_edge],
            "precision": precision[upper][is_edge],
        }
        return Scores(
            _orient_scores(z_scores[is_edge], patterns.context),
            partial(_name_pairs, labels, is_edge),
            columns.copy,
        )

    def make_scorer(self, observed: PatternSet) -> Scorer:
        _check_null(observed)
        return _AllPairsScorer(self, observed)


class _AllPairsScorer(Scorer):
    """Scores the miner's edges in the data, and all pairs of columns in a resample."""

    def __init__(self, statistic: Statistic, observed: PatternSet) -> None:
        super().__init__(statistic, observed)
        self.labels = _get_column_labels(observed)
        self.has_preprocessing = any(iter_preprocessing_steps(observed.result))

    def score_patterns(self, patterns: PatternSet) -> Scores:
        if patterns.data.is_observed:
            return self.statistic.score(patterns)
        return self._score_all_pairs(patterns.input, _get_column_labels(patterns))

    def score_dataset(self, data: Dataset, output: ScoreOutput) -> Scores:
        if self.has_preprocessing:
            return super().score_dataset(data, output)
        return self._score_all_pairs(data, self.labels)

    def _score_all_pairs(self, data: Dataset, labels: list[Any]) -> Scores:
        _, z_scores = compute_partial_correlations(_fit_regressions(data, self.context))
        return Scores(
            _orient_scores(z_scores, self.context), partial(_name_pairs, labels, slice(None))
        )


def _fit_regressions(data: Dataset, context: FitContext) -> Regressions:
    """Return the regressions of the columns of `data`, within the null's strata."""
    return fit_regressions(read_dense(data.numbers())[1], context.invariants.strata)


def _orient_scores(z_scores: np.ndarray, context: FitContext) -> np.ndarray:
    return np.abs(z_scores) if context.is_unsigned else z_scores


def _name_pairs(labels: list[Any], selection: np.ndarray | slice) -> np.ndarray:
    """Return the `selection` of the pairs of `labels`, in the order of ``np.triu_indices``."""
    pairs = np.column_stack(np.triu_indices(len(labels), 1))[selection]
    return make_object_array([(labels[first], labels[second]) for first, second in pairs])


def _get_column_labels(patterns: PatternSet) -> list[Any]:
    """Return the names of the columns that the miner saw, or their indices."""
    labels = patterns.input.as_table().container.columns.tolist()
    steps = list(iter_preprocessing_steps(patterns.result))
    if not (steps and hasattr(steps[0], "feature_names_in_")):
        return labels
    # A step such as StandardScaler returns an array, but knows the names of its columns.
    names = None
    try:
        for pipeline in steps:
            names = pipeline.get_feature_names_out(names)
    except AttributeError:
        return labels
    return list(np.asarray(names))


def _read_precision(mined: Any, column_count: int) -> np.ndarray:
    """Return the precision matrix of `mined`, which must be of the `column_count` columns of X."""
    name = get_display_name(mined)
    if isinstance(source := getattr(mined, "covariance", None), str) and source == "precomputed":
        raise ValueError(
            f"{name} has covariance='precomputed', but a test of edges needs the rows from which "
            "the covariance was computed. Pass those as X, with covariance=None."
        )
    precision = mined.get_precision() if mined.precision_ is None else mined.precision_
    if np.shape(precision) != (column_count, column_count):
        raise ValueError(
            f"{name} has a precision_ of shape {np.shape(precision)}, but X has {column_count} "
            "columns. Select the columns before the test, or in a Pipeline."
        )
    return precision.toarray() if sparse.issparse(precision) else np.asarray(precision)


def _check_is_identifiable(regressions: Regressions, labels: list[Any]) -> None:
    """Raise a ValueError if a column that is not constant is a linear function of the others."""
    variances = np.vecdot(regressions.residuals, regressions.residuals)
    indices = np.flatnonzero((variances < MIN_RESIDUAL_VARIANCE) & ~regressions.is_constant)
    if len(indices):
        raise ValueError(
            f"The columns {[labels[index] for index in indices[:5]]} are linear functions of other "
            "columns, so their partial correlations are undefined. Drop each duplicate or total, "
            "and one column of each set of proportions or dummies."
        )


def _check_null(observed: PatternSet) -> None:
    """Raise a ValueError if the null is one of skperm's whose columns are not independent."""
    null = observed.context.null
    invariants = observed.context.invariants
    is_independent = invariants.counts == ("columns",) or isinstance(null, AutocorrelationNull)
    if not is_builtin_null(null) or (is_independent and not invariants.randomizes_y):
        return
    if invariants.randomizes_y:
        reason = "it leaves X as it is"
    elif isinstance(null, StratumModelNull):
        reason = "it keeps the covariance of X, and with it every edge"
    else:
        reason = "with these parameters, it does not randomize each column on its own"
    raise ValueError(
        f"{type(null).__name__} cannot test the edges of {get_display_name(observed.mined)}: "
        f"{reason}. Use ShuffleNull(), whose columns are independent, or AutocorrelationNull() "
        "for series."
    )
