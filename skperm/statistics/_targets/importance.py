"""The importance of each feature to a model: from its coefficients, or on held-out rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ..._data.fit_params import FitParams
from ..._data.labels import make_object_array
from ..._data.rows import stack_permuted_columns
from ..._estimator import is_predictor
from ..._pipelines import get_last_step, get_last_step_params, iter_preprocessing_steps
from ...base import (
    PatternSet,
    PatternStability,
    PatternTransformer,
    Scorer,
    Scores,
    Statistic,
    StatisticTags,
)
from ...miners._runner import MinerRunner
from .._scorers import StatefulStatistic
from .base import ColumnSelector, orient_scores
from .folds import Fold, Folds

# The copies of a fold that a model predicts at once have about this many cells.
_BATCH_CELLS = 2**22


class _ImportanceScorer(Scorer):
    def make_transformer(
        self, observed: PatternSet, scores: Scores, is_selected: np.ndarray
    ) -> PatternTransformer | None:
        """Return a selector of X's columns, or None if Pipeline steps made other features."""
        names = scores.get_patterns()
        columns = _get_input_columns(observed)
        if columns is None or not set(names) <= set(columns):
            return None
        return ColumnSelector(pd.Index(columns).isin(names[is_selected]), precedes_steps=True)


class ModelImportance(Statistic):
    """The size of ``coef_`` over all outputs, or a non-predictor's ``feature_importances_``."""

    name = "importance"
    tags = StatisticTags(uses_y=True, requires_feature_names=False)

    def make_scorer(self, observed: PatternSet) -> Scorer:
        return _ImportanceScorer(self, observed)

    def is_applicable(self, patterns: PatternSet) -> bool:
        return any(hasattr(patterns.mined, name) for name in ("feature_importances_", "coef_"))

    def score(self, patterns: PatternSet) -> Scores:
        mined = patterns.mined
        if hasattr(mined, "coef_"):
            weights = mined.coef_.toarray() if hasattr(mined.coef_, "toarray") else mined.coef_
            weights = np.atleast_2d(weights)
            scores = weights[0] if len(weights) == 1 else np.linalg.norm(weights, axis=0)
        else:
            scores = np.asarray(mined.feature_importances_)
        return Scores(
            orient_scores(scores.astype(float), patterns.context),
            lambda: _get_feature_names(patterns, len(scores)),
            stability=PatternStability.from_guarantee(mined is patterns.result),
        )


class HeldOutImportance(StatefulStatistic):
    """The mean rise in the held-out loss when a column is permuted, over its standard error.

    The loss is the Brier score of a classifier with probabilities, the error of any other
    classifier, and the squared error of a regressor.
    """

    name = "importance"
    tags = replace(ModelImportance.tags, requires_miner_result=False, default_correction="stepdown")

    def __init__(self, cv: object) -> None:
        self.cv = cv

    def make_scorer(self, observed: PatternSet) -> Scorer:
        return _HeldOutScorer(self, observed)

    def is_applicable(self, patterns: PatternSet) -> bool:
        if patterns.data.y is None or not is_predictor(patterns.context.miner.miner):
            return False
        if not hasattr(patterns.mined, "coef_"):
            return True
        # Coefficients are of no use if the steps before them do not say which feature is which.
        is_table = _get_input_columns(patterns) is not None
        return is_table and _trace_features(patterns) is None


class _HeldOutScorer(_ImportanceScorer):
    def __init__(self, statistic: HeldOutImportance, observed: PatternSet) -> None:
        super().__init__(statistic, observed)
        self.folds = Folds(statistic.cv, observed.data, self.context)

    def score_patterns(self, patterns: PatternSet) -> Scores:
        runner = self.context.miner
        columns = _get_input_columns(patterns)
        if columns is None:
            # X is no table, so the features are those that the Pipeline's last step sees.
            patterns = PatternSet(runner(patterns.data), patterns.data, context=self.context)
            params = get_last_step_params(runner.miner, runner.params)
            runner = MinerRunner(get_last_step(runner.miner), FitParams(params))
            X = patterns.copy_input()
            names = _get_feature_names(patterns, X.shape[1])
        else:
            X = runner.prepare_input(patterns.data, patterns.has_feature_names)
            names = make_object_array(list(columns))
        rng = np.random.default_rng([patterns.data.seed, 1])
        moments = np.zeros((3, len(names)))
        has_mixed_fold = False
        for fold in self.folds.fit_models(runner, X, patterns.data):
            has_mixed_fold |= len(pd.unique(np.ravel(fold.y))) > 1
            moments[0] += len(fold.y)
            for features, increases in _compute_loss_increases(fold, rng):
                moments[1:, features] += increases.sum(axis=1), (increases**2).sum(axis=1)
        if not has_mixed_fold and patterns.data.is_observed:
            raise ValueError(
                "'importance' permutes a column within each held-out fold, but no fold of cv has "
                "two rows with different labels. Pass a cv with larger folds."
            )
        row_counts, sums, squares = moments
        means = sums / row_counts
        errors = np.sqrt(np.maximum(squares / row_counts - means**2, 0) / (row_counts - 1))
        scores = np.divide(means, errors, out=np.zeros_like(means), where=errors > 0)
        stability = PatternStability.from_guarantee(columns is not None)
        return Scores(scores, names.view, {"loss_increase": means}.copy, stability)


def _compute_loss_increases(
    fold: Fold, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield some features, and for each the rise in each row's loss when it is permuted."""
    row_count, feature_count = fold.X.shape
    baseline = _compute_losses(fold.model, fold.X, np.asarray(fold.y))
    # A tree ensemble's predictions do not depend on the features that it never splits on.
    is_ensemble = type(fold.model).__module__.startswith(
        ("sklearn.tree", "sklearn.ensemble._forest")
    )
    features = np.arange(feature_count)
    if is_ensemble:
        features = np.flatnonzero(fold.model.feature_importances_)
    step = max(1, _BATCH_CELLS // (row_count * feature_count))
    for start in range(0, len(features), step):
        batch = features[start : start + step]
        orders = rng.permuted(np.tile(np.arange(row_count), (len(batch), 1)), axis=1)
        stacked = stack_permuted_columns(fold.X, batch, orders)
        losses = _compute_losses(fold.model, stacked, np.concatenate([fold.y] * len(batch)))
        yield batch, losses.reshape(len(batch), row_count) - baseline


def _compute_losses(model: Any, X: Any, y: np.ndarray) -> np.ndarray:
    """Return the loss of `model` on each row."""
    if not is_classifier(model):
        errors = np.reshape(model.predict(X), y.shape) - y.astype(float)
    elif hasattr(model, "predict_proba") and y.ndim == 1:
        errors = model.predict_proba(X) - (y[:, None] == model.classes_)
    else:
        errors = model.predict(X) != y
    return np.sum(np.reshape(errors, (len(y), -1)) ** 2, axis=1, dtype=float)


def _get_input_columns(patterns: PatternSet) -> Any:
    """Return the names or indices of X's columns, or None if X is no table."""
    container = patterns.data.container
    if container.columns is not None:
        return container.columns
    return range(container.shape[1]) if len(container.shape) == 2 else None


def _trace_features(patterns: PatternSet) -> np.ndarray | None:
    """Return the names of the last step's features, or None if an earlier step cannot give them."""
    columns = _get_input_columns(patterns)
    steps = list(iter_preprocessing_steps(patterns.result))
    if not steps:
        return None if columns is None else make_object_array(list(columns))
    is_named = columns is not None and all(isinstance(name, str) for name in columns)
    names: Any = columns if is_named else None
    try:
        for each in steps:
            names = each.get_feature_names_out(names)
    except AttributeError:
        return None
    # scikit-learn makes up names for columns that have none.
    column_by_default_name = (
        {} if is_named or columns is None else {f"x{j}": c for j, c in enumerate(columns)}
    )
    return make_object_array([column_by_default_name.get(name, name) for name in names])


def _get_feature_names(patterns: PatternSet, feature_count: int) -> np.ndarray:
    names = _trace_features(patterns)
    return (
        make_object_array([f"feature {j}" for j in range(feature_count)])
        if names is None
        else names
    )
