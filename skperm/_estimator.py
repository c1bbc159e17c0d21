"""Helpers for estimators that read tables, and for recognizing scikit-learn's own."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, is_classifier, is_regressor

from ._data.adapters.registry import get_column_names
from ._data.adapters.tables import read_table


def check_columns(estimator: Any, X: Any, *, reset: bool, column_count: int = 0) -> None:
    """Record X's columns in `fit`, or check them against that record afterwards.

    `column_count` saves reading an X that has neither column names nor a shape. Unlike
    scikit-learn's ``validate_data``, this takes every container, and names of any type.
    """
    names = get_column_names(X)
    count = len(names) if names is not None else column_count or _count_columns(X)
    has_text_names = bool(names) and all(type(name) is str for name in names or ())
    if reset:
        estimator.n_features_in_ = count
        estimator.columns_in_ = names
        vars(estimator).pop("feature_names_in_", None)
        if has_text_names:
            estimator.feature_names_in_ = np.array(names, object)
        return
    # The messages start as scikit-learn's do, since its checks and warning filters match them.
    class_name = type(estimator).__name__
    if names is not None and getattr(estimator, "columns_in_", None) not in (None, names):
        raise ValueError(
            "The feature names should match those that were passed during fit. X must have those "
            f"columns in the same order; {_describe_difference(names, estimator.columns_in_)}."
        )
    if has_text_names != hasattr(estimator, "feature_names_in_"):
        state = "has" if has_text_names else "does not have valid"
        fitted_state = "without" if has_text_names else "with"
        warnings.warn(
            f"X {state} feature names, but {class_name} was fitted {fitted_state} feature names",
            stacklevel=3,
        )
    if count != getattr(estimator, "n_features_in_", count):
        raise ValueError(
            f"X has {count} features, but {class_name} is expecting {estimator.n_features_in_} "
            "features as input."
        )


def _count_columns(X: Any) -> int:
    return X.shape[1] if hasattr(X, "shape") else read_table(X)[0].shape[1]


def _describe_difference(names: list[Any], fitted_names: list[Any]) -> str:
    """Return the first few names that only one of the lists has, or else the expected order."""
    for first, second, verb in ((fitted_names, names, "lacks"), (names, fitted_names, "adds")):
        known_names = set(second)
        if different_names := [name for name in first if name not in known_names]:
            return f"it {verb} {different_names[:5]}"
    return f"got {names[:5]}, but fit had {fitted_names[:5]}"


def get_input_names(estimator: Any, input_features: Any) -> list[str]:
    """Return the names of the input columns as strings, for ``get_feature_names_out``."""
    names = OneToOneFeatureMixin.get_feature_names_out(estimator, input_features)
    if input_features is None and estimator.columns_in_ is not None:
        names = estimator.columns_in_
    return [str(name) for name in names]


def copy_columns(source: Any, target: Any) -> None:
    """Copy the fitted column names and column count from `source` to `target`."""
    for name in ("n_features_in_", "feature_names_in_", "columns_in_"):
        vars(target).pop(name, None)
        if hasattr(source, name):
            setattr(target, name, getattr(source, name))


def is_from_sklearn(estimator: Any, exactly: bool = False) -> bool:
    """Return whether `estimator` is one of scikit-learn's or, unless `exactly`, derives from one.

    Only those are known to treat a table alike in any form. No tag tells them from a user's own.
    """
    classes = type(estimator).__mro__[: 1 if exactly else None]
    return isinstance(estimator, BaseEstimator) and any(
        kind.__module__.startswith("sklearn.") and hasattr(kind, "fit") for kind in classes
    )


def is_predictor(estimator: Any) -> bool:
    """Return whether `estimator` is a classifier or a regressor."""
    return isinstance(estimator, BaseEstimator) and (
        is_classifier(estimator) or is_regressor(estimator)
    )


def convert_sparse_bools(estimator: Any, X: Any) -> Any:
    """Return X, as floats if it is a sparse frame of bools and `estimator` is scikit-learn's.

    scikit-learn would convert such a frame to integers, on which KMeans fails.
    """
    if not (isinstance(X, pd.DataFrame) and is_from_sklearn(estimator)):
        return X
    if all(isinstance(dtype, pd.SparseDtype) and dtype.kind == "b" for dtype in X.dtypes):
        return X.astype(pd.SparseDtype(float, 0.0))
    return X
