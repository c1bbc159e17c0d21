"""The components of any decomposition, recognized by its fitted attributes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base import PatternSet, PatternTransformer, Statistic
from .base import make_component_names
from .cross import CanonicalCorrelation, CrossCovariance, is_cross_decomposition, is_pls_regression
from .independent import Negentropy
from .topics import TopicContrast
from .variance import ExplainedVariance, KernelVariance, SharedVariance

# In the estimators that have one of these, components_ holds rows of X.
_ROW_ATTRIBUTES = ("labels_", "component_indices_")


class Components(PatternSet):
    """The topics, factors or components of a decomposition. A pattern is a component's index."""

    @classmethod
    def get_statistics(cls) -> Sequence[Statistic]:
        return (
            CrossCovariance(),
            CanonicalCorrelation(),
            ExplainedVariance(),
            TopicContrast(),
            Negentropy(),
            KernelVariance(),
            SharedVariance(),
        )

    @classmethod
    def is_supported_result(cls, mined: Any) -> bool:
        has_rows = any(hasattr(mined, name) for name in _ROW_ATTRIBUTES)
        return _count_components(mined) is not None and not has_rows

    @classmethod
    def may_transform(cls, miner: Any) -> bool:
        is_model = hasattr(miner, "predict_proba") or is_pls_regression(miner)
        return hasattr(miner, "transform") and hasattr(miner, "n_components") and not is_model

    def make_transformer(self, patterns: np.ndarray) -> PatternTransformer | None:
        if set(patterns) <= set(range(_count_components(self.mined) or 0)):
            return _ComponentTransformer(self.mined, patterns.astype(int))
        return None


def _count_components(mined: Any) -> int | None:
    """Return the number of components of `mined`, or None if it is not a fitted decomposition."""
    if is_cross_decomposition(mined):
        return np.shape(mined.x_weights_)[1]
    if getattr(getattr(mined, "components_", None), "ndim", 0) == 2:
        return mined.components_.shape[0]
    if hasattr(mined, "eigenvalues_") and hasattr(mined, "eigenvectors_"):
        return len(mined.eigenvalues_)
    return None


@dataclass(frozen=True)
class _ComponentTransformer(PatternTransformer):
    mined: Any
    indices: np.ndarray

    def transform(self, X: Any) -> Any:
        return np.asarray(self.mined.transform(X))[:, self.indices]

    def get_feature_names(self, input_names: Sequence[str]) -> np.ndarray:
        return make_component_names(self.mined, self.indices)
