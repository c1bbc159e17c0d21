"""The statistic that tests whether several clusters are parts of one."""

import numpy as np
from scipy.spatial.distance import cdist

from .._random import derive_seeds
from ..base import PatternSet, PatternStability, Scores, Statistic, StatisticTags
from ..miners._biclusters.kmeans_kernel import improve_means, initialize_labels, pad_rows

# The cost of a score is quadratic in the number of centers.
_MAX_CENTER_COUNT = 30
_MIN_ROWS_PER_CENTER = 5
# A squared error below this fraction of the total is rounding error.
_ERROR_TOLERANCE = 1e-12


class SplitGain(Statistic):
    """The fraction of the squared error of k-means that its k-th center removes, for each k from 2.

    With k = 2 alone, three clusters in a line would score like a uniform distribution.

    The observed scores are capped at `max_observed_gains`, the gains of the clusters under test, so
    that structure which those miss is no evidence for them. A cap can only raise a p-value.
    """

    name = "split_gain"
    tags = StatisticTags(requires_feature_names=False, tie_tolerance=1e-9)

    def __init__(self, max_observed_gains: np.ndarray) -> None:
        self.max_observed_gains = max_observed_gains

    def score(self, patterns: PatternSet) -> Scores:
        data = patterns.data
        points = data.packed - data.packed.mean(axis=0)
        max_center_count = min(_MAX_CENTER_COUNT, max(2, len(points) // _MIN_ROWS_PER_CENTER))
        center_count = min(len(self.max_observed_gains) + 1, max_center_count)
        (seed,) = derive_seeds(data.seed, 1)
        gains = compute_gains(_compute_kmeans_errors(points, center_count, seed))
        if data.is_observed:
            gains = np.minimum(gains, self.max_observed_gains[: len(gains)])
        center_counts = np.arange(2, center_count + 1).astype(object)
        return Scores(gains, center_counts.view, stability=PatternStability.FIXED)


def compute_gains(errors: np.ndarray) -> np.ndarray:
    """Return the relative decreases in `errors`, which are for 1, 2, ... clusters."""
    is_positive = errors[:-1] > _ERROR_TOLERANCE * errors[0]
    return 1 - np.divide(errors[1:], errors[:-1], out=np.ones(len(is_positive)), where=is_positive)


def compute_cluster_means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the mean of `points` for each of `labels`, which are consecutive from 0."""
    is_member = labels == np.arange(labels.max() + 1)[:, None]
    return is_member @ points / is_member.sum(axis=1, keepdims=True)


def merge_labels(labels: np.ndarray, first: int, second: int) -> np.ndarray:
    """Return consecutive `labels`, with `second` replaced by the smaller label `first`."""
    return np.where(labels == second, first, labels - (labels > second))


def _compute_kmeans_errors(points: np.ndarray, center_count: int, seed: int) -> np.ndarray:
    """Return the squared errors of k-means on the centered `points`, for up to `center_count`.

    Each solution starts from the next larger one, with its closest pair merged by Ward's criterion.
    Two extra centers at the start avoid most local optima.
    """
    padded = pad_rows(points)
    labels = np.empty(len(points), np.int64)
    initialize_labels(padded, center_count + 2, False, seed, labels)
    # With few distinct rows, some centers have no point.
    labels = np.unique(labels, return_inverse=True)[1]
    errors = np.zeros(center_count + 2)
    errors[0] = np.vdot(points, points)
    for count in range(labels.max() + 1, 1, -1):
        errors[count - 1] = improve_means(padded, count, labels)
        means = compute_cluster_means(points, labels)
        inverse_sizes = 1 / np.bincount(labels)
        costs = cdist(means, means, "sqeuclidean") / (inverse_sizes + inverse_sizes[:, None])
        np.fill_diagonal(costs, np.inf)
        labels = merge_labels(labels, *sorted(divmod(int(costs.argmin()), count)))
    return errors[:center_count].clip(min=0)
