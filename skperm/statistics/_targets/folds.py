"""The folds of a cross-validation, and the models fitted to them."""

from collections.abc import Iterator
from copy import deepcopy
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)
from sklearn.utils.multiclass import type_of_target

from ..._data.adapters.registry import count_rows, take_rows
from ..._data.rows import is_per_row
from ..._random import derive_seeds
from ...base import (
    Dataset,
    FitContext,
)
from ...miners._runner import MinerRunner

_DEFAULT_FOLD_COUNT = 5


class Fold(NamedTuple):
    """A model fitted to the training rows, and the held-out rows with their metadata."""

    model: Any
    X: Any
    y: Any
    score_params: dict[str, Any]


class Folds:
    """Splits the data and every resample with the same splitter and the same seed."""

    def __init__(self, cv: object, data: Dataset, context: FitContext) -> None:
        permutations = context.permutations
        self.split_params = dict(context.miner.metadata.split)
        groups = self.split_params.pop("groups", permutations and permutations.groups)
        is_classification = is_classifier(context.miner.miner)
        if cv is None or isinstance(cv, Integral):
            self.splitter = _make_default_splitter(cv, data, groups, is_classification)
        else:
            self.splitter = check_cv(cv, data.y, classifier=is_classification)
            if groups is None and permutations is not None and permutations.strata.any():
                groups = permutations.strata
        if groups is not None and not _is_group_agnostic(self.splitter):
            self.split_params["groups"] = groups

    def fit_models(self, runner: MinerRunner, X: Any, data: Dataset) -> Iterator[Fold]:
        """Yield each fold of X, with a model that `runner` has fitted to the other rows."""
        y = data.y if data.y is None or hasattr(data.y, "shape") else np.asarray(data.y)
        metadata = runner.metadata.resolve_weights(y)
        row_count = count_rows(X)

        def select_rows(value: Any, rows: np.ndarray) -> Any:
            return take_rows(value, rows) if is_per_row(value, row_count) else value

        # A splitter may hold a generator of random numbers, which must not advance.
        for train, test in deepcopy(self.splitter).split(X, y, **self.split_params):
            X_train, X_test = (take_rows(X, rows) for rows in (train, test))
            if runner.is_pairwise:
                X_train = X_train[:, train]
                X_test = X_test[:, train]
            fit_params = {name: select_rows(value, train) for name, value in metadata.fit.items()}
            model = runner.run(X_train, select_rows(y, train), fit_params, data.seed)
            score_params = {
                name: select_rows(value, test) for name, value in metadata.score.items()
            }
            yield Fold(model, X_test, select_rows(y, test), score_params)


def _make_default_splitter(
    fold_count: Any, data: Dataset, groups: np.ndarray | None, is_classification: bool
) -> Any:
    """Return shuffled folds. By default, they are few enough for each to hold every class."""
    is_stratified = is_classification and type_of_target(data.y) in ("binary", "multiclass")
    if fold_count is None:
        fold_count = _DEFAULT_FOLD_COUNT
        if data.y is not None:
            units = pd.Series(np.arange(len(data.y)) if groups is None else np.asarray(groups))
            classes = np.ravel(data.y) if is_stratified else np.zeros(len(units))
            fold_count = np.clip(units.groupby(classes).nunique().min(), 2, fold_count)
    if groups is None:
        splitter_type = StratifiedKFold if is_stratified else KFold
    else:
        # Rows of one group on both sides of a split would reveal its label.
        splitter_type = StratifiedGroupKFold if is_stratified else GroupKFold
    (seed,) = derive_seeds(data.seed ^ 1, 1)
    return splitter_type(int(fold_count), shuffle=True, random_state=seed)


def _is_group_agnostic(splitter: Any) -> bool:
    """Return whether `splitter` is one of scikit-learn's that warn if they are given groups."""
    if not type(splitter).__module__.startswith("sklearn."):
        return isinstance(splitter, KFold | StratifiedKFold)
    return not splitter.get_metadata_routing().consumes("split", ["groups"])
