"""Helpers of the statistics against a target."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._data.adapters.foreign import as_foreign
from ..._data.adapters.tables import read_table
from ..._data.labels import make_object_array
from ..._data.targets import Target, read_target, validate_target
from ...base import (
    Columns,
    FitContext,
    PatternSet,
    PatternTransformer,
)


def get_target(patterns: PatternSet, statistic_name: str) -> Target:
    """Return the target of `patterns`, validated and read as its null reads it."""
    data = patterns.data
    y = validate_target(data.y, data.container.shape[0], f"The statistic {statistic_name!r}")
    return read_target(y, patterns.context.invariants.target_type or "auto")


def describe_classes(
    target: Target, means: np.ndarray, effects: np.ndarray, prefix: str
) -> Columns:
    """Return the summary's columns "favors" and, from the rows of `means`, one for each class.

    A pattern favors the class that the sign of its effect points to or, among more than two, the
    class with the highest mean. One whose effect is 0 or NaN favors none.
    """
    classes = target.values.tolist()
    if target.is_binary:
        favored = make_object_array(classes)[(effects > 0).astype(int)]
    else:
        favored = make_object_array(classes)[np.nan_to_num(means, nan=-np.inf).argmax(axis=0)]
    favored[~(np.abs(effects) > 0)] = None
    columns = {"favors": favored}
    return columns | {f"{prefix}_{name}": row for name, row in zip(classes, means, strict=True)}


def orient_scores(scores: np.ndarray, context: FitContext) -> np.ndarray:
    """Return `scores`, without their signs under ``alternative="auto"``."""
    return np.abs(scores) if context.is_unsigned else scores


@dataclass(frozen=True)
class ColumnSelector(PatternTransformer):
    """Selects the columns of X that are in `mask`."""

    mask: np.ndarray
    precedes_steps: bool = False

    def transform(self, X: Any) -> Any:
        selected = self.transform_frame(X)
        return selected if hasattr(selected, "tocsr") else np.asarray(selected)

    def transform_frame(self, X: Any) -> Any:
        indices = np.flatnonzero(self.mask)
        if not len(indices):
            warnings.warn("No features were selected: none is significant.", stacklevel=2)
        if isinstance(X, pd.DataFrame):
            return X.iloc[:, indices]
        if (foreign := as_foreign(X)) is not None and len(indices):
            return foreign[:, indices.tolist()].to_native()
        if hasattr(X, "tocsr"):
            return X.tocsr()[:, indices]
        is_array_like = hasattr(X, "__array__") or isinstance(X, list | tuple)
        return (np.asarray(X) if is_array_like else read_table(X)[1])[:, indices]

    def get_feature_names(self, input_names: Sequence[str]) -> np.ndarray:
        return np.array(input_names, object)[self.mask]
