"""Fit parameters that are aligned with the rows of X or derived from their labels."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from .graphs import compute_pearson_r
from .targets import Target, read_target

_DEPENDENCE_ALPHA = 1e-3


@dataclass(frozen=True)
class LabelWeights:
    """Sample weights as the product of a factor for the row and one for its stratum and label."""

    strata: np.ndarray
    label_factors: pd.Series
    row_factors: np.ndarray

    def compute_weights(self, y: Any) -> np.ndarray:
        """Return the weights for the target `y`, which was permuted within the strata."""
        cells = pd.MultiIndex.from_arrays([self.strata, np.asarray(y)])
        return self.row_factors * self.label_factors.reindex(cells).to_numpy()


@dataclass(frozen=True)
class FitParams:
    """The metadata of a test, by the method that receives them: ``fit``, ``split`` or ``score``."""

    fit: dict[str, Any] = field(default_factory=dict)
    split: dict[str, Any] = field(default_factory=dict)
    score: dict[str, Any] = field(default_factory=dict)

    def map_values(self, function: Any) -> FitParams:
        """Return a copy in which each value is replaced by ``function(name, value)``."""
        return replace(
            self,
            **{
                method: {name: function(name, value) for name, value in params.items()}
                for method, params in vars(self).items()
            },
        )

    def attach_weights_to_labels(
        self, y: Any, strata: np.ndarray, groups: np.ndarray | None
    ) -> FitParams:
        """Return a copy in which sample weights that were derived from y are `LabelWeights`.

        If such weights stayed with their rows, they would match only the unpermuted labels.
        """

        def attach(name: str, value: Any) -> Any:
            is_weights = name.endswith("sample_weight") and np.shape(value) == np.shape(y)
            return (
                is_weights and np.ndim(y) == 1 and _factorize_weights(value, y, strata, groups)
            ) or value

        return self.map_values(attach)

    @property
    def fit_depends_on_labels(self) -> bool:
        return any(isinstance(value, LabelWeights) for value in self.fit.values())

    def resolve_weights(self, y: Any) -> FitParams:
        """Return a copy in which each `LabelWeights` is replaced by the weights for `y`."""
        return self.map_values(
            lambda _, value: value.compute_weights(y) if isinstance(value, LabelWeights) else value
        )


def _factorize_weights(
    weights: Any, y: Any, strata: np.ndarray, groups: np.ndarray | None
) -> LabelWeights | None:
    """Return the factors of `weights`, or None if they do not depend on y within the `strata`."""
    weights = pd.Series(np.asarray(weights, float))
    if not _is_target_dependent(weights, read_target(y), strata, groups):
        return None
    by_cell = weights.groupby([strata, np.asarray(y)])
    means = by_cell.transform("mean").to_numpy()
    row_factors = np.divide(weights.to_numpy(), means, out=np.ones(len(means)), where=means > 0)
    return LabelWeights(strata, by_cell.mean(), row_factors)


def _is_target_dependent(
    weights: pd.Series, target: Target, strata: np.ndarray, groups: np.ndarray | None
) -> bool:
    """Return whether `weights` are a function of the class, or vary significantly with y."""
    if weights.groupby(strata).nunique().max() == 1:
        return False
    if not target.is_continuous and weights.groupby(target.codes).nunique().max() == 1:
        return True
    # The rows of a group are not independent, so each group counts once.
    table = pd.DataFrame({"weight": weights, "code": target.codes, "stratum": strata})
    table = table if groups is None else table.groupby(groups).mean()
    columns = table[["weight", "code"]].rank()
    centered = columns - columns.groupby(table["stratum"]).transform("mean")
    residuals = centered["weight"]
    if not residuals.any():
        return False
    if not target.is_continuous:
        samples = [sample for _, sample in residuals.groupby(table["code"])]
        return bool(stats.kruskal(*samples).pvalue < _DEPENDENCE_ALPHA)
    # The correlation with y detects a trend; the lag-1 autocorrelation in y order, other shapes.
    ordered = residuals.to_numpy()[np.argsort(table["code"].to_numpy(), kind="stable")]
    trend = abs(compute_pearson_r(residuals.to_numpy(), centered["code"].to_numpy()))
    correlation = max(trend, compute_pearson_r(ordered[1:], ordered[:-1]))
    degrees_of_freedom = len(table) - table["stratum"].nunique()
    return bool(
        correlation > 0.99
        or correlation * degrees_of_freedom**0.5 > stats.norm.isf(_DEPENDENCE_ALPHA)
    )
