"""The statistic for the topics of NMF, latent Dirichlet allocation and their kin."""

from typing import Any

import numpy as np

from ...base import PatternSet
from ...nulls._base import BaseNull
from ...nulls._real.meanvar import MeanVarNull
from .._null_choice import is_builtin_null
from .base import ComponentStatistic, get_components
from .subspace import Residuals, compute_added_variances

_TOPIC_ATTRIBUTES = ("reconstruction_err_", "topic_word_prior_", "topic_word_")


class TopicContrast(ComponentStatistic):
    """The variance of the standardized Pearson residuals along what sets each topic apart.

    k topics differ in k - 1 directions. The two that differ most share the score of their
    difference, and each other topic is scored by what it adds to those before it.
    """

    name = "topic_contrast"

    def is_applicable(self, patterns: PatternSet) -> bool:
        mined = patterns.mined
        return any(hasattr(mined, name) for name in _TOPIC_ATTRIBUTES) and hasattr(
            mined, "components_"
        )

    def find_null_mismatch(self, patterns: PatternSet, null: BaseNull) -> str | None:
        invariants = null.invariants_
        keeps_margins = {"rows", "columns"} <= set(invariants.counts)
        keeps_totals = invariants.row_totals is not None or isinstance(null, MeanVarNull)
        if keeps_margins or keeps_totals or not is_builtin_null(null):
            return None
        return (
            "it does not keep the totals of both rows and columns, so rows that differ only in "
            "size would look like topics. Use CountNull() for counts, with any tf-idf step in a "
            "Pipeline; SwapNull() for 0/1 data; or MeanVarNull() for other measurements."
        )

    def compute_scores(self, patterns: PatternSet) -> np.ndarray:
        profiles = _compute_profiles(patterns.mined)
        if len(profiles) < 2:
            raise ValueError(
                "A topic is tested by how it differs from the others, so n_components must be at "
                f"least 2; got {len(profiles)}."
            )
        scores = np.zeros(len(profiles))
        is_used = profiles.any(axis=1)
        if is_used.sum() < 2:
            return scores
        residuals = _compute_pearson_residuals(patterns.input.numbers())
        directions = profiles[is_used] * residuals.inverse_norms
        directions -= directions.mean(axis=0)
        coordinates = residuals.project(directions)
        reference = _find_reference_topic(directions, coordinates)
        variances = compute_added_variances(
            directions - directions[reference], coordinates - coordinates[:, [reference]]
        )
        variances[reference] = variances.max()
        scores[is_used] = variances
        return scores

    def compute_loadings(self, patterns: PatternSet) -> np.ndarray:
        """Return each term's excess in each topic, so that common terms do not lead them all."""
        totals = patterns.input.numbers().sum(axis=0, dtype=float)
        overall = totals / totals.sum()
        excess = np.maximum(_compute_profiles(patterns.mined) - overall, 0)
        return excess / np.sqrt(np.where(overall > 0, overall, np.inf))


def _compute_profiles(mined: Any) -> np.ndarray:
    """Return the topics scaled to sum to 1. An empty topic stays 0."""
    topics = get_components(mined)
    totals = topics.sum(axis=1, keepdims=True)
    return topics / np.where(totals > 0, totals, 1)


def _compute_pearson_residuals(counts: Any) -> Residuals:
    """Return the residuals of `counts` from its margins, up to a factor for each column."""
    roots = np.sqrt(counts.sum(axis=1, dtype=float))
    weights = 1 / np.where(roots > 0, roots, np.inf)
    return Residuals(counts * weights[:, None], roots)


def _find_reference_topic(directions: np.ndarray, coordinates: np.ndarray) -> int:
    """Return one of the two topics along whose difference the variance is highest."""
    squared_lengths = _compute_squared_distances(directions)
    is_distinct = squared_lengths > 1e-9 * squared_lengths.max()
    variances = _compute_squared_distances(coordinates.T) / np.where(
        is_distinct, squared_lengths, np.inf
    )
    return int(variances.argmax()) // len(variances)


def _compute_squared_distances(rows: np.ndarray) -> np.ndarray:
    products = rows @ rows.T
    squares = products.diagonal()
    return squares[:, None] + squares - 2 * products
