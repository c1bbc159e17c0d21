"""Samples that keep strengths, against netneurotools and by size: python speed_weights.py [small]

Both programs run at their defaults. netneurotools rewires the graph, and then permutes its weights
by simulated annealing. "small" only checks that the script runs.
"""

import sys
import time
from itertools import pairwise

import numpy as np
from _common import measure_seconds, print_table
from _weighted_graphs import load_airports
from netneurotools.networks import strength_preserving_rand_sa
from scipy import sparse

from skperm import GraphNull


def compute_median_error(X, sample):
    """Return the median relative error of the nonzero strengths of `sample`."""
    strengths = X.sum(axis=0)
    return np.median(
        np.abs(sample.sum(axis=0) - strengths)[strengths > 0] / strengths[strengths > 0]
    )


def measure_null(X):
    """Return a table row with the cost and the accuracy of GraphNull on the adjacency matrix X."""
    null = GraphNull(weights="strength", random_state=0)
    started = time.perf_counter()
    null.fit(X)
    fit_seconds = time.perf_counter() - started
    (sample,) = null.sample()
    return {
        "edges": X.nnz // 2,
        "steps": null.n_steps_,
        "fit, s": fit_seconds,
        "sample, s": measure_seconds(null.sample),
        "error": compute_median_error(X, sample),
    }


def make_activity_graph(n_edges):
    """Return a random graph of mean degree 10, whose weights are noisy products of activities."""
    rng = np.random.default_rng(0)
    n_nodes = n_edges // 5
    sources, targets = rng.integers(n_nodes, size=(2, n_edges))
    activities = rng.lognormal(0, 1, n_nodes)
    weights = activities[sources] * activities[targets] * rng.lognormal(0, 0.5, n_edges)
    X = sparse.csr_array((weights * (sources != targets), (sources, targets)), (n_nodes, n_nodes))
    return X + X.T


def compare_with_annealing(**annealing_options):
    X = sparse.csr_array(load_airports().get_adjacency_sparse("weight"), dtype=float)
    row = measure_null(X)
    dense = X.toarray()
    started = time.perf_counter()
    sample, _ = strength_preserving_rand_sa(dense, seed=0, **annealing_options)
    row["annealing, s"] = time.perf_counter() - started
    row["annealing's error"] = compute_median_error(X, sample)
    row["lead"] = row["annealing, s"] / row["sample, s"]
    print_table("One sample of the US airports", [row])


def measure_scaling(edge_counts):
    rows = [measure_null(make_activity_graph(n_edges)) for n_edges in edge_counts]
    for smaller, larger in pairwise(rows):
        larger["fit, ratio"] = larger["fit, s"] / smaller["fit, s"]
        larger["sample, ratio"] = larger["sample, s"] / smaller["sample, s"]
    print_table("Ten times the edges", rows)


if __name__ == "__main__":
    GraphNull(weights="strength").fit(make_activity_graph(200))  # Compile before timing.
    if "small" in sys.argv:
        compare_with_annealing(rewiring_iter=1, nstage=2)
        measure_scaling([500, 5000])
    else:
        compare_with_annealing()
        measure_scaling([5000, 50_000, 500_000])
