"""The support that degrees and labels predict for a subgraph.

In the configuration model, a graph's 2m edge ends are paired at random and its edge labels are
assigned at random. A pattern then has, on average,

    (ways to pick its nodes and their edge ends) * P(those ends pair up) * P(the labels fit)

embeddings. Dividing by its number of automorphisms gives the mean number of copies. Each pairing's
probability is divided by the fraction of pairings that are not self-loops. The mean, capped at 1,
approximates the probability that the graph contains the pattern. It is an overestimate if copies
are clustered, so a pattern that the degrees explain does not get a high score.
"""

import numpy as np

from .._data.graphs import Graphs
from .._jit import kernel
from ..miners._graphs.gbolt import SubgraphSearch
from ..miners._graphs.subgraph_kernel import build_pattern_host, count_automorphisms
from ..miners._graphs.subgraph_table import EDGE_LABEL, FROM_LABEL, TO_LABEL, SubgraphTable


def compute_expected_subgraph_supports(
    graphs: Graphs, search: SubgraphSearch, table: SubgraphTable
) -> np.ndarray:
    """Return for each pattern in `table` the expected number of `graphs` that contain it."""
    if not len(table.supports):
        return np.zeros(0)
    # Only frequent labels get a row, as there may be very many others.
    codes = table.codes.copy()
    node_rows, codes[:, [FROM_LABEL, TO_LABEL]] = _renumber_labels(
        search.nodes.codes, codes[:, [FROM_LABEL, TO_LABEL]]
    )
    edge_rows, codes[:, EDGE_LABEL] = _renumber_labels(search.edges.codes, codes[:, EDGE_LABEL])
    degrees = graphs.compute_degrees()
    graph_indices = graphs.get_node_graph_indices()
    max_ends = min(int(np.diff(table.starts).max()), int(degrees.max()))
    end_choices = np.zeros((node_rows.max() + 1, max_ends + 1, graphs.n_graphs))
    n_nodes = np.zeros_like(end_choices)
    choices = np.ones(graphs.n_nodes)
    for n_ends in range(max_ends + 1):
        np.add.at(end_choices[:, n_ends], (node_rows, graph_indices), choices)
        np.add.at(n_nodes[:, n_ends], (node_rows, graph_indices), degrees >= n_ends)
        choices = choices * np.maximum(degrees - n_ends, 0)
    n_labeled = np.zeros((edge_rows.max() + 1, graphs.n_graphs))
    np.add.at(n_labeled, (edge_rows, graphs.get_edge_graph_indices()), 1)
    mean_choices = end_choices / np.maximum(n_nodes, 1)
    end_counts = 2 * np.diff(graphs.edge_starts).astype(float)
    loop_counts = np.bincount(graph_indices, degrees * (degrees - 1), graphs.n_graphs)
    loop_free_fractions = 1 - loop_counts / np.maximum(end_counts * (end_counts - 1), 1)
    return _sum_occurrence_probabilities(
        codes, table.starts, mean_choices, n_nodes, n_labeled, loop_free_fractions
    )


def _renumber_labels(labels: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `labels` and `used` with the labels in `used` numbered from 1, and all others as 0."""
    rows = np.zeros(labels.max() + 1, np.int64)
    distinct = np.unique(used)
    rows[distinct] = np.arange(1, len(distinct) + 1)
    return rows[labels], rows[used]


@kernel
def _sum_occurrence_probabilities(
    codes: np.ndarray,
    indptr: np.ndarray,
    mean_choices: np.ndarray,
    n_nodes: np.ndarray,
    n_labeled: np.ndarray,
    loop_free_fractions: np.ndarray,
) -> np.ndarray:
    """Return for each pattern the sum over the graphs of its mean number of copies, capped at 1.

    `mean_choices` and `n_nodes` are indexed by (node label, minimum degree, graph), and `n_labeled`
    by (edge label, graph).
    """
    expected = np.empty(len(indptr) - 1)
    n_edges = n_labeled.sum(axis=0)
    for pattern in range(len(expected)):
        code = codes[indptr[pattern] : indptr[pattern + 1]]
        row_indptr, _, _, labels = build_pattern_host(code)
        degrees = np.diff(row_indptr)
        copies = np.full(len(n_edges), 1 / count_automorphisms(code))
        # Assign pattern nodes by descending degree: a graph node with enough edges for one of them
        # has enough for all later ones.
        n_assigned = np.zeros(len(n_nodes))
        for node in np.argsort(-degrees):
            label = labels[node]
            degree = degrees[node]
            for graph in range(len(copies)):
                n_available = max(n_nodes[label, degree, graph] - n_assigned[label], 0)
                copies[graph] *= n_available * mean_choices[label, degree, graph]
            n_assigned[label] += 1
        n_assigned = np.zeros(len(n_labeled))
        for edge_index, label in enumerate(code[:, EDGE_LABEL]):
            for graph in range(len(copies)):
                n_remaining = max(n_edges[graph] - edge_index, 1)
                n_matching = max(n_labeled[label, graph] - n_assigned[label], 0)
                copies[graph] *= n_matching / (
                    n_remaining * (2 * n_remaining - 1) * loop_free_fractions[graph]
                )
            n_assigned[label] += 1
        expected[pattern] = np.minimum(copies, 1).sum()
    return expected
