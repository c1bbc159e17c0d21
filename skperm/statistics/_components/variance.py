"""Statistics that ask whether a component has more variance than independent columns give."""

from dataclasses import replace
from functools import partial
from numbers import Integral

import numpy as np

from ...base import Columns, PatternSet, PatternStability, Scores
from ...nulls._base import BaseNull
from ...nulls._stratum_models import StratumModelNull
from .._null_choice import is_builtin_null
from .base import ComponentStatistic, get_components
from .subspace import Residuals, compute_added_variances


class _VarianceStatistic(ComponentStatistic):
    def find_null_mismatch(self, patterns: PatternSet, null: BaseNull) -> str | None:
        remedy = "Use ShuffleNull(), or CountNull() for counts."
        if null.invariants_.randomizes_y:
            return f"it randomizes only y, and they describe X. {remedy}"
        if isinstance(null, StratumModelNull) and is_builtin_null(null):
            return f"its samples have the covariance of X, which is what they describe. {remedy}"
        if null.invariants_.n_components and not self._has_principal_components(patterns):
            return (
                "it keeps principal components of X, but the miner's are others. Use PCA, and "
                "apply any steps before it, such as scaling, to X first; or set n_components=0."
            )
        return None

    def _has_principal_components(self, patterns: PatternSet) -> bool:
        return False


class ExplainedVariance(_VarianceStatistic):
    """Each component's fraction of the variance outside the components that the null preserves."""

    name = "explained_variance"
    tags = replace(ComponentStatistic.tags, default_correction="ordered")

    def is_applicable(self, patterns: PatternSet) -> bool:
        return hasattr(patterns.mined, "explained_variance_ratio_")

    def _has_principal_components(self, patterns: PatternSet) -> bool:
        return patterns.mined is patterns.result and hasattr(patterns.mined, "mean_")

    def compute_scores(self, patterns: PatternSet) -> np.ndarray:
        if patterns.data.as_table().container.shape[0] < 2:
            raise ValueError("A variance needs 2 rows or more; got 1 sample.")
        ratios = np.asarray(patterns.mined.explained_variance_ratio_)
        if not (known_count := patterns.context.invariants.n_components):
            return ratios
        remaining = 1 - ratios[:known_count].sum()
        # If the remaining variance is rounding error, every component scores 0.
        scores = ratios[known_count:] / remaining if remaining > 1e-10 else 0 * ratios[known_count:]
        scores[scores > 1 - 1e-6] = 1  # The last component has all the remaining variance.
        return scores

    def compute_loadings(self, patterns: PatternSet) -> np.ndarray:
        return get_components(patterns.mined)

    def describe(self, patterns: PatternSet) -> Columns:
        known_count = patterns.context.invariants.n_components
        return {name: column[known_count:] for name, column in super().describe(patterns).items()}

    def score(self, patterns: PatternSet) -> Scores:
        scores = super().score(patterns)
        start = patterns.context.invariants.n_components
        # A fraction of the variance, or "mle", makes the number of components depend on the data.
        is_fixed = isinstance(getattr(patterns.mined, "n_components", 0), Integral | None)
        indices = partial(np.arange, start, start + len(scores.values), dtype=object)
        return scores._replace(
            # An index does not identify a component in other data, so a holdout refuses these.
            name_patterns=indices if start else None,
            stability=PatternStability.from_guarantee(is_fixed),
        )


class KernelVariance(_VarianceStatistic):
    """The variance of each component in the feature space of a kernel."""

    name = "kernel_variance"

    def is_applicable(self, patterns: PatternSet) -> bool:
        return hasattr(patterns.mined, "eigenvalues_") and hasattr(patterns.mined, "eigenvectors_")

    def compute_scores(self, patterns: PatternSet) -> np.ndarray:
        return np.asarray(patterns.mined.eigenvalues_) / patterns.data.container.shape[0]

    def compute_loadings(self, patterns: PatternSet) -> np.ndarray:
        return Residuals(patterns.input.numbers()).correlate(patterns.mined.eigenvectors_)


class SharedVariance(_VarianceStatistic):
    """The variance that each component adds, as a multiple of that of independent columns."""

    name = "shared_variance"

    def is_applicable(self, patterns: PatternSet) -> bool:
        return hasattr(patterns.mined, "components_")

    def compute_scores(self, patterns: PatternSet) -> np.ndarray:
        residuals = Residuals(patterns.input.numbers())
        directions = _standardize_components(patterns, residuals)
        return compute_added_variances(directions, residuals.project(directions))

    def compute_loadings(self, patterns: PatternSet) -> np.ndarray:
        return _standardize_components(patterns, Residuals(patterns.input.numbers()))


def _standardize_components(patterns: PatternSet, residuals: Residuals) -> np.ndarray:
    """Return the components as directions among standardized columns.

    A factor model, which has a noise variance for each column, holds loadings in the units of X.
    Other components are weights, in the inverse units.
    """
    is_factor_model = np.ndim(getattr(patterns.mined, "noise_variance_", 0)) == 1
    scales = residuals.inverse_norms if is_factor_model else residuals.norms
    return get_components(patterns.mined) * scales
