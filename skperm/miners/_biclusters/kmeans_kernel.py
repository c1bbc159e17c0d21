"""K-means and k-medians, without the per-call costs that dominate on small tables."""

import numpy as np

from ..._jit import inline, kernel, u64
from ..._jit.intrinsics import BLOCK_WORDS, compute_l1_distance, compute_squared_distance
from ..._jit.random_bits import derive_rng_state, draw_integer, draw_uniform

_MAX_PASSES = 300
_TOLERANCE = 1e-5


def pad_rows(points: np.ndarray) -> np.ndarray:
    """Return a copy of `points` with each row zero-padded to a multiple of `BLOCK_WORDS`."""
    result = np.zeros((len(points), -(-points.shape[1] // BLOCK_WORDS) * BLOCK_WORDS))
    result[:, : points.shape[1]] = points
    return result


@inline
def _compute_distance(is_l1: bool, left: np.ndarray, i: int, right: np.ndarray, j: int) -> float:
    return (
        compute_l1_distance(left, i, right, j)
        if is_l1
        else compute_squared_distance(left, i, right, j)
    )


@kernel
def initialize_labels(
    points: np.ndarray, n_clusters: int, is_l1: bool, seed: int, labels: np.ndarray
) -> None:
    """Fill `labels` with each point's nearest center from greedy k-means++.

    Each center is the best of ``2 + int(log(n_clusters))`` candidates, drawn with probability
    proportional to their distance from the nearest earlier center.
    """
    n_points = len(points)
    rng_state, first = draw_integer(derive_rng_state(seed, 0), n_points)
    min_distances = np.empty(n_points)
    trial_distances = np.empty((2 + int(np.log(n_clusters)), n_points))
    total = 0.0
    for point in range(n_points):
        min_distances[point] = _compute_distance(is_l1, points, point, points, first)
        labels[point] = 0
        total += min_distances[point]
    for cluster in range(1, n_clusters):
        best_trial = 0
        best_total = np.inf
        for trial in range(len(trial_distances)):
            rng_state, fraction = draw_uniform(rng_state)
            remaining = total * fraction
            candidate = 0
            while candidate < n_points - 1 and remaining >= min_distances[candidate]:
                remaining -= min_distances[candidate]
                candidate += 1
            trial_total = 0.0
            for point in range(n_points):
                trial_distances[trial, point] = _compute_distance(
                    is_l1, points, point, points, candidate
                )
                trial_total += min(min_distances[point], trial_distances[trial, point])
            if trial_total < best_total:
                best_trial = trial
                best_total = trial_total
        total = best_total
        for point in range(n_points):
            if trial_distances[best_trial, point] < min_distances[point]:
                min_distances[point] = trial_distances[best_trial, point]
                labels[point] = cluster


@inline
def _update_mean(
    points: np.ndarray, point: int, centers: np.ndarray, sizes: np.ndarray, cluster: int, sign: int
) -> None:
    """Add `point` to the mean and size of `cluster` if `sign` is 1, or remove it if -1."""
    sizes[cluster] += sign
    rate = sign / sizes[cluster]
    for feature in range(points.shape[1]):
        centers[cluster, feature] += rate * (points[point, feature] - centers[cluster, feature])


@kernel
def improve_means(points: np.ndarray, n_clusters: int, labels: np.ndarray) -> float:
    """Move single points while that lowers the squared error (Hartigan), and return the error.

    Every local optimum of this method is also one of Lloyd's algorithm, but not the reverse.
    """
    centers = np.zeros((n_clusters, points.shape[1]))
    sizes = np.zeros(n_clusters)
    for point in range(len(points)):
        _update_mean(points, u64(point), centers, sizes, u64(labels[point]), 1)
    error = 0.0
    for point in range(len(points)):
        error += compute_squared_distance(points, point, centers, labels[point])
    for _ in range(_MAX_PASSES):
        previous_error = error
        for point in range(len(points)):
            current = best = u64(labels[point])
            if sizes[current] == 1:
                continue
            removal_gain = (
                compute_squared_distance(points, point, centers, current)
                * sizes[current]
                / (sizes[current] - 1)
            )
            min_cost = removal_gain
            for cluster in range(n_clusters):
                if u64(cluster) != current:
                    size_factor = sizes[cluster] / (sizes[cluster] + 1)
                    cost = size_factor * compute_squared_distance(points, point, centers, cluster)
                    if cost < min_cost:
                        best = u64(cluster)
                        min_cost = cost
            if best != current:
                _update_mean(points, u64(point), centers, sizes, current, -1)
                _update_mean(points, u64(point), centers, sizes, best, 1)
                labels[point] = best
                error -= removal_gain - min_cost
        if previous_error - error <= _TOLERANCE * previous_error:
            break
    return error


@kernel
def improve_medians(
    points: np.ndarray, orders: np.ndarray, n_clusters: int, labels: np.ndarray
) -> float:
    """Alternate medians and assignments, and return the absolute error.

    ``orders[f]`` sorts the points by feature f, so that one pass finds every cluster's median.
    """
    centers = np.zeros((n_clusters, points.shape[1]))
    sizes = np.empty(n_clusters, np.int64)
    n_seen = np.empty(n_clusters, np.int64)
    error = np.inf
    for _ in range(_MAX_PASSES):
        sizes[:] = 0
        for point in range(len(points)):
            sizes[labels[point]] += 1
        for feature in range(len(orders)):
            n_seen[:] = 0
            for point in orders[feature]:
                cluster = u64(labels[u64(point)])
                n_seen[cluster] += 1
                if n_seen[cluster] == sizes[cluster] // 2 + 1:
                    centers[cluster, feature] = points[point, feature]
        previous_error = error
        error = 0.0
        for point in range(len(points)):
            min_cost = compute_l1_distance(points, point, centers, labels[point])
            for cluster in range(n_clusters):
                cost = compute_l1_distance(points, point, centers, cluster)
                if cost < min_cost:
                    labels[point] = cluster
                    min_cost = cost
            error += min_cost
        if previous_error - error <= _TOLERANCE * error:
            break
    return error
