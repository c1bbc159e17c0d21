"""Statistics of clusterings, and of anything with a score method."""

from typing import Any

import numpy as np
from sklearn.cluster import FeatureAgglomeration
from sklearn.metrics import silhouette_samples

from .._pipelines import get_last_step_params
from ..base import (
    PatternSet,
    Scores,
    Statistic,
    StatisticTags,
)
from ..miners._runner import get_parameters, has_y_parameter


class NegInertia(Statistic):
    name = "neg_inertia"
    tags = StatisticTags(requires_feature_names=False)

    def is_applicable(self, patterns: PatternSet) -> bool:
        return hasattr(patterns.mined, "inertia_")

    def score(self, patterns: PatternSet) -> Scores:
        return Scores.from_scalar(-patterns.mined.inertia_, self.name)


class Silhouette(Statistic):
    """The mean silhouette. Noise points count as 0, and fewer than two clusters as -1."""

    name = "silhouette"
    tags = StatisticTags(requires_feature_names=False)

    def is_applicable(self, patterns: PatternSet) -> bool:
        return is_clusterer(patterns.mined)

    def score(self, patterns: PatternSet) -> Scores:
        mined = patterns.mined
        values = patterns.input.numbers()
        values = values.T if has_column_labels(mined) else values
        labels = get_cluster_labels(patterns)
        rows = np.flatnonzero(labels != -1)
        if not 1 < len(np.unique(labels[rows])) < len(rows):
            return Scores.from_scalar(-1.0, self.name)
        distance = _get_metric_params(mined)
        values = values[rows][:, rows] if distance["metric"] == "precomputed" else values[rows]
        widths = silhouette_samples(values, labels[rows], **distance)
        return Scores.from_scalar(widths.sum() / len(labels), self.name)


def is_clusterer(mined: object) -> bool:
    """Return whether the fitted `mined` has cluster labels, or is a mixture that predicts them."""
    is_mixture = hasattr(mined, "fit_predict") and hasattr(mined, "predict_proba")
    return is_mixture or hasattr(mined, "labels_")


def has_column_labels(mined: object) -> bool:
    """Return whether the labels of the clusterer `mined` are for columns, and not for rows."""
    return isinstance(mined, FeatureAgglomeration)


def get_cluster_labels(patterns: PatternSet) -> np.ndarray:
    """Return the clusterer's label for each row of its input, or for each column."""
    mined = patterns.mined
    labels = mined.labels_ if hasattr(mined, "labels_") else mined.predict(patterns.copy_input())
    labels = np.asarray(labels)
    axis = int(has_column_labels(mined))
    expected_count = patterns.input.container.shape[axis]
    if labels.shape != (expected_count,):
        unit = ("rows", "columns")[axis]
        raise ValueError(f"labels_ has shape {labels.shape}, but X has {expected_count} {unit}.")
    return labels


def _get_metric_params(clusterer: Any) -> dict[str, Any]:
    """Return the arguments with which ``pairwise_distances`` uses the metric of `clusterer`."""
    metric = getattr(clusterer, "metric", None) or "euclidean"
    options = dict(getattr(clusterer, "metric_params", None) or {})
    if metric == "minkowski" and getattr(clusterer, "p", None) is not None:
        options.setdefault("p", clusterer.p)
    if metric == "mahalanobis" and "V" in options:  # Trees take the covariance too.
        options["VI"] = np.linalg.inv(options.pop("V"))
    return {"metric": metric, **options}


class OwnScore(Statistic):
    """The miner's ``score`` on the data that it was fitted to, with the same sample weights."""

    name = "score"
    tags = StatisticTags(requires_feature_names=False)

    def is_applicable(self, patterns: PatternSet) -> bool:
        return callable(getattr(patterns.mined, "score", None))

    def score(self, patterns: PatternSet) -> Scores:
        score = patterns.mined.score
        y = patterns.data.y
        params = get_last_step_params(patterns.result, patterns.context.miner.get_fit_params(y))
        if params:
            params = {p.name: params[p.name] for p in get_parameters(score) if p.name in params}
        target = (y,) if y is not None and has_y_parameter(score) else ()
        return Scores.from_scalar(float(score(patterns.copy_input(), *target, **params)), self.name)


STATISTICS = [NegInertia(), Silhouette(), OwnScore()]
