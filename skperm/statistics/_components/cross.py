"""Statistics for the pairs of variates that CCA and PLS find in X and y."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...base import Columns, PatternSet, Scorer, Scores
from ...nulls._base import BaseNull
from .._null_choice import is_builtin_null
from .base import ComponentStatistic, find_leading_names
from .subspace import Residuals

type _Scales = list[np.ndarray]

# A variate with less than this fraction of the largest sum of squares is rounding error.
_MIN_SQUARED_FRACTION = 1e-20


def is_cross_decomposition(mined: Any) -> bool:
    return hasattr(mined, "x_weights_") and hasattr(mined, "y_weights_")


def is_pls_regression(miner: Any) -> bool:
    return getattr(miner, "deflation_mode", "") == "regression"


def is_symmetric_decomposition(mined: Any) -> bool:
    """Return whether `mined` relates X and y on equal terms, and does not aim to predict y."""
    return is_cross_decomposition(mined) and not is_pls_regression(mined)


def _maximizes_correlation(mined: Any) -> bool:
    return getattr(mined, "mode", "A") == "B"


class _CrossStatistic(ComponentStatistic):
    tags = replace(ComponentStatistic.tags, uses_y=True)

    def is_applicable(self, patterns: PatternSet) -> bool:
        return is_cross_decomposition(patterns.mined) and patterns.data.y is not None

    def find_null_mismatch(self, patterns: PatternSet, null: BaseNull) -> str | None:
        if null.invariants_.randomizes_y or not is_builtin_null(null):
            return None
        return (
            "they relate X to y, so the samples must keep the correlations within each and break "
            "only the link. Use LabelNull(), or AutocorrelationNull(randomize='y') if y is "
            "one series."
        )

    @abstractmethod
    def score_variates(self, x_variates: np.ndarray, y_variates: np.ndarray) -> np.ndarray:
        """Return a score for each pair of centered columns."""

    def make_scorer(self, observed: PatternSet) -> Scorer:
        scorer = super().make_scorer(observed)
        if observed.context.permutations is None or observed.mined is not observed.result:
            return scorer
        return _PermutationScorer(self, observed)

    def compute_scores(self, patterns: PatternSet, scales: _Scales | None = None) -> np.ndarray:
        """Return the scores, none above the one before. `scales` is computed if it is None."""
        return np.minimum.accumulate(self.score_variates(*_compute_variates(patterns, scales)))

    def compute_loadings(self, patterns: PatternSet) -> np.ndarray:
        x_variates, _ = _compute_variates(patterns)
        return Residuals(patterns.input.numbers()).correlate(x_variates)

    def describe(self, patterns: PatternSet) -> Columns:
        x_variates, y_variates = _compute_variates(patterns)
        loadings = Residuals(_read_tables(patterns)[1]).correlate(y_variates)
        names = getattr(patterns.context.null, "target_columns_", None) or range(loadings.shape[1])
        return super().describe(patterns) | {
            "leading_targets": find_leading_names(loadings, names),
            "correlation": _correlate_pairs(x_variates, y_variates),
        }


class _PermutationScorer(Scorer):
    """Computes the columns' scales once, as a permutation of y does not change them."""

    statistic: _CrossStatistic

    def __init__(self, statistic: _CrossStatistic, observed: PatternSet) -> None:
        super().__init__(statistic, observed)
        self.scales = _compute_scales(observed)

    def score_patterns(self, patterns: PatternSet) -> Scores:
        values = self.statistic.compute_scores(patterns, self.scales)
        return Scores(values, get_details=partial(self.statistic.describe, patterns))


class CrossCovariance(_CrossStatistic):
    """The covariance of each pair of variates, which is what PLS maximizes."""

    name = "cross_covariance"

    def is_applicable(self, patterns: PatternSet) -> bool:
        return super().is_applicable(patterns) and not _maximizes_correlation(patterns.mined)

    def score_variates(self, x_variates: np.ndarray, y_variates: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->j", x_variates, y_variates) / (len(x_variates) - 1)


class CanonicalCorrelation(_CrossStatistic):
    """The correlation of each pair of variates, which is what CCA maximizes."""

    name = "canonical_correlation"

    def make_scorer(self, observed: PatternSet) -> Scorer:
        scorer = super().make_scorer(observed)
        mined = observed.mined
        feature_count, component_count = np.shape(mined.x_weights_)
        if not _maximizes_correlation(mined):
            if component_count > 1:
                raise ValueError(
                    f"{type(mined).__name__} maximizes covariance, so after a real component the "
                    "next has a high correlation even if it is noise. Use "
                    f"statistic='cross_covariance', or n_components=1; got {component_count}."
                )
            return scorer
        row_count = observed.data.container.shape[0]
        column_count = feature_count + len(mined.y_weights_)
        if column_count >= row_count:
            raise ValueError(
                f"X and y have {column_count} columns in all and {row_count} sample(s), so CCA "
                "finds a perfect correlation in any data. Use PLSSVD, or PCA in a Pipeline first."
            )
        return scorer

    def score_variates(self, x_variates: np.ndarray, y_variates: np.ndarray) -> np.ndarray:
        return _correlate_pairs(x_variates, y_variates)


def _read_tables(patterns: PatternSet) -> tuple[np.ndarray, np.ndarray]:
    """Return the X that the decomposition was given, and y as columns."""
    y = np.asarray(patterns.data.y, float)
    return patterns.input.numbers(), y.reshape(len(y), -1)


def _compute_scales(patterns: PatternSet) -> _Scales:
    """Return the factors by which the decomposition multiplies the columns of X and of y."""
    tables = _read_tables(patterns)
    if not getattr(patterns.mined, "scale", False):
        return [np.ones(table.shape[1]) for table in tables]
    return [Residuals(table).inverse_norms * np.sqrt(len(table) - 1) for table in tables]


def _compute_variates(patterns: PatternSet, scales: _Scales | None = None) -> list[np.ndarray]:
    """Return the centered variates of X and of y, as ``transform`` does at a much higher cost."""
    mined = patterns.mined
    scales = scales or _compute_scales(patterns)
    variates = []
    for side, table, factors in zip("xy", _read_tables(patterns), scales, strict=True):
        weights = getattr(mined, f"{side}_rotations_", getattr(mined, f"{side}_weights_"))
        # With a row for each variate, the means are sums over contiguous memory.
        rows = (weights.T * factors) @ table.T
        variates.append((rows - rows.mean(axis=1, keepdims=True)).T)
    return variates


def _correlate_pairs(x_variates: np.ndarray, y_variates: np.ndarray) -> np.ndarray:
    """Return the correlation of each pair of centered columns, or 0 if either is constant."""
    squares = np.array([np.einsum("ij,ij->j", each, each) for each in (x_variates, y_variates)])
    is_varying = squares > _MIN_SQUARED_FRACTION * squares.max(axis=1, keepdims=True)
    norms = np.sqrt(np.where(is_varying, squares, np.inf))
    return np.einsum("ij,ij->j", x_variates, y_variates) / norms.prod(axis=0)
