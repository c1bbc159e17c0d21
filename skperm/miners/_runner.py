"""Run any miner on one data set: an estimator, a plain object, a function, or None."""

import copy
import inspect
from annotationlib import Format
from collections.abc import Callable, Iterator, Set, ValuesView
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from .._data.adapters.containers import TableContainer, densify_if_full
from .._data.adapters.graph_input import build_weighted_adjacency, is_graph_object
from .._data.fit_params import FitParams
from .._estimator import convert_sparse_bools, is_from_sklearn
from .._pipelines import get_first_step
from .._random import derive_seeds, find_unset_seeds
from ..base import Dataset
from ._biclusters.bimdl import BiMDL
from ._biclusters.checkerboard import KMeansBiclustering
from ._itemsets.item_input import CHECKS_LAYOUT
from ._itemsets.mlxtend_algorithms import adapt_mlxtend
from ._precision import stabilize_solvers
from ._target_use import is_unsupervised

_SEED_NAMES = ("random_state", "seed")
# A sparse table that is fuller than this is smaller, and far quicker to fit, as a dense one.
_MAX_SPARSE_DENSITY = 2 / 3


class MinerRunner:
    """Mines each data set with a new copy of the miner, X, y and the fit parameters."""

    def __init__(self, miner: Any, metadata: FitParams | None = None, X: Any = None) -> None:
        """Validate and clone `miner`, with a more accurate solver if the data `X` require one."""
        _check_miner(miner)
        miner = stabilize_solvers(miner, X)
        self.metadata = metadata or FitParams()
        params = self.metadata.fit
        if miner is None and params:
            raise TypeError(f"There is no miner to take the fit parameters {sorted(params)}.")
        self.name = get_display_name(miner)
        self.params = params
        self.has_fit = hasattr(miner, "fit")
        self.miner = clone(miner, safe=False) if self.has_fit else adapt_mlxtend(miner)
        function = miner.fit if self.has_fit else self.miner
        self.takes_y = has_y_parameter(function)
        self.is_pairwise = _is_pairwise(miner)
        self.may_use_y = self.takes_y and not is_unsupervised(miner)
        self.defaults = {
            parameter.name: parameter.default for parameter in get_parameters(function)
        }
        if hasattr(miner, "get_params"):
            self.seed_names = find_unset_seeds(miner)
        elif self.has_fit:
            self.seed_names = [name for name in _SEED_NAMES if getattr(miner, name, 0) is None]
        else:
            self.seed_names = [name for name in _SEED_NAMES if self.get_argument(name, 0) is None]
            self.seed_names = [name for name in self.seed_names if name not in params]
        self.flat_params = _get_flat_params(self.miner)
        is_plain = self.flat_params is not None and is_from_sklearn(miner)
        self.max_density = _MAX_SPARSE_DENSITY if is_plain and not self.is_pairwise else 1
        # A subclass may have a use for names.
        is_builtin = type(miner) in (BiMDL, KMeansBiclustering) and self.flat_params is not None
        self.ignores_labels = is_builtin or (is_plain and is_from_sklearn(miner, exactly=True))

    def is_exact(self, cls: type) -> bool:
        """Return whether the miner is exactly a `cls` with no fit parameters, as fast paths need.

        A subclass, a Pipeline or a function may do anything, even if it ends in a known miner.
        """
        return type(self.miner) is cls and not self.params

    def get_argument(self, name: str, default: Any) -> Any:
        """Return the value of the miner's parameter `name`, or `default` if it is unknown."""
        value = self.params.get(name, self.defaults.get(name, default))
        return default if value is inspect.Parameter.empty else value

    def prepare_input(self, data: Dataset, has_feature_names: bool) -> Any:
        """Return a copy of X in the form that the miner gets.

        Unless `has_feature_names`, that is a bare array for miners that are known to ignore names.
        """
        if (
            not has_feature_names
            and self.ignores_labels
            and isinstance(data.container, TableContainer)
        ):
            # Building and checking frames makes a test of PCA on iris take three times as long.
            X = data.container.restore_unlabeled(data.copy_packed(), self.max_density)
            if sparse.issparse(X) and X.format == "csr":
                # scikit-learn's trees take 32-bit indices only.
                X.indices, X.indptr = sparse.safely_cast_index_arrays(X, np.int32)
        else:
            X = data.restore()
        if self.is_pairwise and is_graph_object(X):
            X = build_weighted_adjacency(X)
            return X if get_tags(self.miner).input_tags.sparse else X.toarray()
        X = densify_if_full(X, self.max_density) if self.max_density < 1 else X
        return convert_sparse_bools(self.miner, X)

    def __call__(self, data: Dataset, has_feature_names: bool = True) -> Any:
        if self.miner is None:
            return None
        X = self.prepare_input(data, has_feature_names)
        with CHECKS_LAYOUT.set(data.is_observed):
            return self.run(X, data.y, self.get_fit_params(data.y), data.seed)

    def get_fit_params(self, y: Any) -> dict[str, Any]:
        """Return the fit parameters for the data set whose target is `y`."""
        return self.metadata.resolve_weights(y).fit if self.params else self.params

    def run(self, X: Any, y: Any, params: dict[str, Any], seed: int) -> Any:
        """Return a new miner fitted to X, or the function's result. The miner may modify X."""
        seeds = dict(zip(self.seed_names, derive_seeds(seed, len(self.seed_names)), strict=True))
        extra = (y,) * (self.takes_y and y is not None)
        if extra or params:
            extra, params = copy.deepcopy((extra, params))
        if not self.has_fit:
            return _materialize_result(copy.deepcopy(self.miner)(X, *extra, **params, **seeds))
        miner = self._clone_miner(seeds)
        miner.fit(X, *extra, **params)
        return miner

    def _clone_miner(self, seeds: dict[str, int]) -> Any:
        """Return a copy of the miner with `seeds` set, faster than ``clone`` does."""
        if self.flat_params is not None:
            return type(self.miner)(**self.flat_params | seeds)
        miner = copy.deepcopy(self.miner)
        if hasattr(miner, "set_params"):
            miner.set_params(**seeds)
        else:
            vars(miner).update(seeds)
        return miner


def _materialize_result(result: Any) -> Any:
    """Return a generator or view of communities as a list, and any other `result` unchanged.

    Other generators, such as one of ever finer partitions, may take very long to exhaust.
    """
    if isinstance(result, Iterator):
        first = list(islice(result, 1))
        result = chain(first, result)
        return list(result) if not first or isinstance(first[0], Set | list) else result
    return list(result) if isinstance(result, ValuesView) else result


def _is_pairwise(miner: Any) -> bool:
    """Return whether `miner` takes a matrix of distances or affinities between rows as X."""
    first = get_first_step(miner)
    if not isinstance(first, BaseEstimator):
        return False
    # Some estimators do not set the tag when they are told that X is precomputed.
    kinds = (getattr(first, name, None) for name in ("metric", "affinity"))
    is_precomputed = any(isinstance(kind, str) and kind.startswith("precomputed") for kind in kinds)
    return is_precomputed or get_tags(first).input_tags.pairwise


def _get_flat_params(miner: Any) -> dict[str, Any] | None:
    """Return the parameters of an estimator that has no other state, if all are immutable."""
    if not isinstance(miner, BaseEstimator):
        return None
    params = miner.get_params(deep=False)
    is_flat = _is_immutable(tuple(params.values()))
    return params if is_flat and params.keys() == vars(miner).keys() else None


def _is_immutable(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_immutable, value))
    return isinstance(value, str | int | float | None)


def get_display_name(value: Any) -> str:
    """Return a short name for a user's function or object, for messages."""
    value = value.func if isinstance(value, partial) else value
    return "None" if value is None else getattr(value, "__name__", type(value).__name__)


def _check_miner(miner: Any) -> None:
    if isinstance(miner, type) and hasattr(miner, "fit"):
        raise TypeError(f"miner is a class. Pass an instance: {miner.__name__}().")
    if not (miner is None or hasattr(miner, "fit") or callable(miner)):
        raise TypeError(f"miner must have a fit method, be a function, or be None; got {miner!r}.")
    parts = miner.get_params().values() if hasattr(miner, "get_params") else ()
    for part in (miner, *parts):
        if isinstance(part, FrozenEstimator):
            raise ValueError(
                f"The miner holds a frozen {get_display_name(part.estimator)}, which would not be "
                "refitted on the resamples, so the p-values would be wrong. Remove the "
                "FrozenEstimator."
            )


def get_parameters(function: Callable[..., Any] | None) -> list[inspect.Parameter]:
    if function is None:
        return []
    try:
        # Annotations may name what is imported for type checkers only, so they stay unevaluated.
        signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    except ValueError:  # compiled functions may have no signature
        return []
    return list(signature.parameters.values())


def has_y_parameter(function: Callable[..., Any] | None) -> bool:
    """Return whether the second positional parameter of `function` is named y or is required."""
    positional = [p for p in get_parameters(function) if p.kind < inspect.Parameter.KEYWORD_ONLY]
    return any(
        p.name in ("y", "Y") or p.default is inspect.Parameter.empty for p in positional[1:2]
    )
