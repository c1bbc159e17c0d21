"""Tests of the statistics of graphs and of their communities."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import AgglomerativeClustering
from support import run_test

from skperm import GraphNull, ShuffleNull
from skperm.statistics import evaluate

KARATE = nx.karate_club_graph()
ADJACENCY = nx.to_numpy_array(KARATE, weight=None, dtype=int)
DIRECTED_CYCLE = nx.cycle_graph(5, nx.DiGraph)


@given(st.integers(2, 90), st.sampled_from([0.03, 0.2]), st.integers(0, 999), st.booleans())
def test_graph_statistics_match_networkx(n_nodes, density, seed, directed):
    graph = nx.gnp_random_graph(n_nodes, density, seed, directed)
    rng = np.random.default_rng(seed)
    graph.add_edge(0, 1)
    nx.set_edge_attributes(graph, {edge: rng.integers(1, 5) for edge in graph.edges}, "weight")
    labels = rng.integers(3, size=n_nodes)
    groups = [set(np.flatnonzero(labels == label).tolist()) for label in set(labels)]
    lengths = [d for _, row in nx.shortest_path_length(graph) for d in row.values() if d]
    cuts = [
        sum(w for *_, w in nx.edge_boundary(graph, group, data="weight")) / volume
        for group in groups
        if (volume := nx.volume(graph, group, "weight"))
    ]
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = nx.degree_assortativity_coefficient(graph)
    expected = {
        "modularity": nx.community.modularity(graph, groups),
        "neg_ncut": -sum(cuts),
        "path_length": np.mean(lengths),
        "assortativity": correlation if np.isfinite(correlation) else 0,
    }
    if not directed:
        expected["triangles"] = sum(nx.triangles(graph).values()) / 3
        expected["clustering"] = nx.average_clustering(graph)
    for name, value in expected.items():
        needs_partition = name in ("modularity", "neg_ncut")
        for mined, X in ((groups, graph), (labels, nx.to_scipy_sparse_array(graph))):
            score = evaluate(name, mined if needs_partition else None, X).item()
            assert score == pytest.approx(value, abs=1e-7)


def test_graph_statistics_treat_noise_nodes_as_singletons():
    labels = np.repeat([0, -1], 17)
    groups = [set(range(17)), *({node} for node in range(17, 34))]
    score = evaluate("modularity", labels, KARATE).item()
    assert score == pytest.approx(nx.community.modularity(KARATE, groups))


@pytest.mark.parametrize(
    ("miner", "X", "statistic", "message"),
    [
        (lambda g: [set(g), {0}], KARATE, "auto", "0 is in two"),
        (lambda g: [set(g) - {3}], KARATE, "auto", "3 is in no community"),
        (lambda g: [{*g, "x"}], KARATE, "auto", "'x' is not a node"),
        (lambda g: np.zeros(3), KARATE, "modularity", "3 community labels"),
        (nx.community.girvan_newman, KARATE, "auto", "pick one"),
        (lambda g: [{0}], [KARATE], "auto", "needs one graph"),
        (lambda g: np.zeros(34), -ADJACENCY, "neg_ncut", "not negative"),
        (None, DIRECTED_CYCLE, "triangles", "undirected"),
    ],
)
def test_graph_statistics_invalid_communities_raise(miner, X, statistic, message):
    with pytest.raises(ValueError, match=message):
        run_test(X, miner, GraphNull(), statistic)


def test_graph_statistics_are_not_the_default_for_tables():
    test = run_test(ADJACENCY[:, :9], AgglomerativeClustering(), ShuffleNull())
    assert test.patterns_.tolist() == ["silhouette"]
    with pytest.raises(ValueError, match="Pass a function"):
        run_test(ADJACENCY, lambda X: [{0, 1}], ShuffleNull())
