"""Tests of GraphNull with strata, reciprocity, bipartite graphs and igraph input."""

import itertools

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import assert_uniform, ignore_constant_score_warning, run_test

from skperm import GraphNull, NoSplit


def test_graph_null_igraph_keeps_attributes_and_is_reproducible():
    graph = igraph.Graph.Famous("Zachary")
    graph["title"] = "club"
    graph.vs["name"] = list(map(str, range(34)))
    graph.es["weight"] = range(1, 79)
    (sample,) = GraphNull(random_state=0).fit(graph).sample()
    (matrix_sample,) = GraphNull(random_state=0).fit(graph.get_adjacency_sparse("weight")).sample()
    assert (sample.get_adjacency_sparse("weight") != matrix_sample).nnz == 0
    assert (sample["title"], sample.vs["name"]) == ("club", graph.vs["name"])
    first, second = (
        run_test(graph, lambda g: g.community_multilevel("weight"), GraphNull()) for _ in "ab"
    )
    assert np.array_equal(first.null_distribution_, second.null_distribution_)
    assert first.statistics_ == pytest.approx(graph.modularity(first.miner_.membership, "weight"))
    test = run_test(graph, igraph.Graph.community_fastgreedy, GraphNull(), "neg_ncut")
    # The miner ignores the weights, so the statistic does too.
    reference = graph.to_networkx()
    cuts = [
        nx.cut_size(reference, nodes) / nx.volume(reference, nodes)
        for nodes in graph.community_fastgreedy().as_clustering()
    ]
    assert test.statistics_ == pytest.approx([-sum(cuts)])
    with pytest.raises(ValueError, match="simplify"):
        GraphNull().fit(igraph.Graph([(0, 1), (0, 1)]))


@ignore_constant_score_warning
@pytest.mark.parametrize(
    "convert",
    [
        lambda graph: graph,
        lambda graph: igraph.Graph.Bipartite(
            [mode for _, mode in graph.nodes("bipartite")],
            nx.convert_node_labels_to_integers(graph).edges,
        ),
    ],
)
def test_graph_null_preserves_bipartition_by_default(convert):
    graph = convert(nx.davis_southern_women_graph())
    stratified, unstratified = (
        run_test(graph, None, GraphNull(strata=s), "triangles") for s in (None, False)
    )
    assert stratified.null_distribution_.max() == 0 < unstratified.null_distribution_.min()
    with pytest.raises(ValueError, match="A search"):
        next(NoSplit().split(graph))


def list_arc_classes(arcs, strata, preserves_reciprocity):
    """Return (node, neighbor's stratum, is mutual) for the outgoing and for the incoming arcs."""
    classified_arcs = [(a, b, preserves_reciprocity and (b, a) in arcs) for a, b in arcs]
    return sorted((a, strata[b], m) for a, b, m in classified_arcs), sorted(
        (b, strata[a], m) for a, b, m in classified_arcs
    )


@pytest.mark.parametrize(
    ("arcs", "strata", "options"),
    [
        ("01 23 04 25 45", [0, 0, 0, 0, 1, 1], {"directed": False}),
        ("03 14 25 04", [1, 1, 1, 0, 0, 0], {"directed": False, "preserve": lambda X: 0.0}),
        ("01 12 20 03 14", [0, 0, 0, 1, 1], {"directed": True}),
        ("01 10 23 32 04 42", [0] * 5, {"directed": True, "preserve": "reciprocity"}),
        ("01 12 20 34 43", [0] * 5, {"directed": True, "preserve": "reciprocity"}),
        ("02 20 13 31 04", [1, 1, 0, 0, 0], {"directed": True, "preserve": "reciprocity"}),
    ],
)
def test_graph_null_stratified_samples_are_uniform(arcs, strata, options):
    def symmetrize(arcs):
        return frozenset(arcs) | frozenset(() if options["directed"] else ((b, a) for a, b in arcs))

    arcs = [tuple(map(int, arc)) for arc in arcs.split()]
    n = len(strata)
    constraints = strata, options.get("preserve") == "reciprocity"
    pairs = (itertools.permutations if options["directed"] else itertools.combinations)(range(n), 2)
    expected = list_arc_classes(symmetrize(arcs), *constraints)
    graphs = map(symmetrize, itertools.combinations(pairs, len(arcs)))
    X = np.zeros((n, n), int)
    X[tuple(np.transpose(list(symmetrize(arcs))))] = 1
    samples = GraphNull(strata=strata, n_steps=12, random_state=0, **options).fit(X).sample(300)
    outcomes = [graph for graph in graphs if list_arc_classes(graph, *constraints) == expected]
    assert len(outcomes) > 1
    assert_uniform((frozenset(zip(*sample.nonzero(), strict=True)) for sample in samples), outcomes)


def test_graph_null_strata_accept_attribute_mapping_and_list():
    graph = nx.karate_club_graph()
    clubs = nx.get_node_attributes(graph, "club")
    for strata in (
        "club",
        dict(reversed(clubs.items())),
        pd.Series(clubs)[::-1],
        list(clubs.values()),
    ):
        (sample,) = GraphNull(strata=strata).fit(graph).sample()
        assert list_arc_classes(set(nx.DiGraph(sample).edges), clubs, False) == list_arc_classes(
            set(nx.DiGraph(graph).edges), clubs, False
        )
        assert set(sample.edges) != set(graph.edges)
    for options, message in (
        ({"strata": "age"}, "no attribute 'age'"),
        ({"preserve": "reciprocity"}, "directed"),
    ):
        with pytest.raises(ValueError, match=message):
            GraphNull(**options).fit(graph)
