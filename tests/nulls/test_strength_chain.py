"""Tests of the chain that preserves strengths, against the enumeration of small graphs."""

from collections import Counter
from itertools import combinations, permutations

import numpy as np
import pytest
from support import assert_matches_distribution

from skperm import GraphNull

# The arcs or edges, their weights, and GraphNull's options.
CASES = {
    "undirected": ([(0, 1), (1, 2), (2, 3), (3, 4)], [1, 2, 2, 3], {"directed": False}),
    "complete": (list(combinations(range(4), 2)), [1, 1, 2, 2, 2, 3], {"directed": False}),
    "strata": (
        [(0, 2), (0, 3), (1, 3), (1, 4)],
        [1, 2, 3, 2],
        {"directed": False, "strata": [1, 1, 0, 0, 0]},
    ),
    "directed": ([(0, 1), (1, 0), (1, 2), (2, 3)], [1, 2, 2, 3], {"directed": True}),
    "reciprocity": (
        [(0, 1), (1, 0), (2, 3), (3, 2), (0, 4), (2, 5)],
        [1, 2, 3, 2, 2, 1],
        {"directed": True, "preserve": "reciprocity"},
    ),
}


def build_matrix(pairs, weights, n_nodes, directed):
    X = np.zeros((n_nodes, n_nodes))
    X[tuple(np.transpose(pairs))] = weights
    return X if directed else X + X.T


def enumerate_graphs(X, weights, options):
    """Yield each matrix with the degrees and weights of X, and whatever `options` preserve."""
    indicators = np.eye(2)[options.get("strata", [0] * len(X))]
    keeps_mutual_pairs = "preserve" in options

    def compute_invariants(matrix):
        is_arc = matrix > 0
        n_mutual = (is_arc & is_arc.T).sum(axis=0) * keeps_mutual_pairs
        return np.column_stack([is_arc @ indicators, is_arc.T @ indicators, n_mutual]).tolist()

    def count_mutual_weights(matrix):
        return Counter(zip(matrix.ravel(), matrix.T.ravel(), strict=True))

    directed = options["directed"]
    candidates = [
        (source, target)
        for source, target in (permutations if directed else combinations)(range(len(X)), 2)
        if X[source].any() and X[:, target].any()
    ]
    invariants = compute_invariants(X)
    sources = X.nonzero()[0].tolist()
    for pairs in combinations(candidates, len(weights)):
        if directed and [source for source, _ in pairs] != sources:
            continue
        if compute_invariants(build_matrix(pairs, 1, len(X), directed)) != invariants:
            continue
        for order in set(permutations(weights)):
            matrix = build_matrix(pairs, order, len(X), directed)
            if not keeps_mutual_pairs or count_mutual_weights(matrix) == count_mutual_weights(X):
                yield matrix


def compute_sums(matrix, X, levels, directed):
    """Return each node's sums of weights and of their logarithms, then the sum over the arcs."""
    log_weights = np.log(np.where(matrix > 0, matrix / X.max(), 1))
    sums = [
        terms.sum(axis)
        for axis in ((1, 0) if directed else (1,))
        for terms in (matrix / X.max(), log_weights)
    ]
    return np.append(np.column_stack(sums), levels[:, 0] @ (matrix > 0) @ levels[:, 1])


@pytest.mark.parametrize("name", CASES)
def test_strength_chain_matches_enumeration(name):
    pairs, weights, options = CASES[name]
    directed = options["directed"]
    X = build_matrix(pairs, weights, np.max(pairs) + 1, directed)
    null = GraphNull(tolerance=20, weights="strength", n_steps=1, **options).fit(X)
    chain = null._chain
    # Wide penalties with arbitrary centers, so that every graph has a measurable probability.
    rng = np.random.default_rng(0)
    chain.widths = rng.uniform(0.8, 1.6, len(chain.widths))
    chain.widths[-1] = 4
    chain.offsets = rng.uniform(-0.5, 0.5, len(chain.widths))
    observed_sums = compute_sums(X, X, chain.levels, directed)
    probabilities = {}
    for matrix in enumerate_graphs(X, weights, options):
        errors = (compute_sums(matrix, X, chain.levels, directed) - observed_sums) / chain.widths
        probabilities[matrix.tobytes()] = np.exp(-np.sum((errors - chain.offsets) ** 2) / 2)
    assert max(probabilities.values()) > 3 * min(probabilities.values())
    chain_state = chain.start(0)
    samples = []
    for seed in range(4000):
        graphs = chain.build_sample(chain.run(chain_state, seed, 0, 60))
        samples.append(null.data_.container.restore(graphs).tobytes())
    assert_matches_distribution(samples, probabilities)
