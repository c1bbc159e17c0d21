"""Avoid solvers that lose all precision on data with a large offset."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA

_MAX_RELATIVE_ERROR = 1e-4


def stabilize_solvers(miner: Any, X: Any) -> Any:
    """Return `miner`, or a clone with ``svd_solver="full"`` in each "auto" PCA if X has a large
    offset.

    The default solver subtracts the squared means from the second moments, which causes
    catastrophic cancellation. The full solver centers X first.
    """
    if not hasattr(miner, "get_params"):
        return miner
    estimators = {"": miner} | {
        f"{name}__": estimator for name, estimator in miner.get_params().items()
    }
    solvers = {
        f"{prefix}svd_solver": "full"
        for prefix, estimator in estimators.items()
        if isinstance(estimator, PCA) and estimator.svd_solver == "auto"
    }
    return clone(miner).set_params(**solvers) if solvers and _has_large_offset(X) else miner


def _has_large_offset(X: Any) -> bool:
    """Return whether the column means of X would give its total variance a large rounding error.

    The threshold is `_MAX_RELATIVE_ERROR`. Return False unless X is a dense, finite, numeric
    matrix.
    """
    values = np.asarray(X) if hasattr(X, "__array__") and not hasattr(X, "sparse") else None
    if values is None or values.ndim != 2 or values.dtype.kind not in "iuf":
        return False
    if not (values.size and np.isfinite(values).all()):
        return False
    epsilon = np.finfo(np.float32 if values.dtype == np.float32 else float).eps
    squared_means = np.mean(values, axis=0, dtype=float) ** 2
    variances = np.var(values, axis=0, dtype=float)
    return bool(epsilon * squared_means.sum() > _MAX_RELATIVE_ERROR * variances.sum())
