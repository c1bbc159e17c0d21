"""Tests of graph statistics with igraph and networkx names, weights and node labels."""

import pickle
from functools import partial

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import run_test

from skperm import GraphNull

KARATE = igraph.Graph.Famous("Zachary")


@pytest.mark.parametrize("returns_names", [False, True])
@pytest.mark.parametrize(
    "names", [np.random.default_rng(0).permutation(34).tolist(), list(map("v{}".format, range(34)))]
)
def test_modularity_accepts_igraph_ids_or_names(names, returns_names):
    def find_communities(graph):
        communities = graph.community_fastgreedy().as_clustering()
        return [graph.vs[ids]["name"] if returns_names else ids for ids in communities]

    graph = KARATE.copy()
    graph.vs["name"] = names
    test = run_test(graph, find_communities, GraphNull(), n_resamples=19)
    assert test.statistics_[0] == pytest.approx(
        KARATE.community_fastgreedy().as_clustering().modularity
    )


def make_weighted_graph():
    graph = igraph.Graph(KARATE.get_edgelist()[::-1])
    graph.es["w"] = np.random.default_rng(0).uniform(1, 9, graph.ecount()).tolist()
    return graph


def test_graph_miner_rejects_positional_edge_weights():
    graph = make_weighted_graph()
    for miner in (
        partial(igraph.Graph.community_fastgreedy, weights=graph.es["w"]),
        partial(igraph.Graph.community_infomap, edge_weights=np.array(graph.es["w"])),
    ):
        with pytest.raises(ValueError, match="Store the values as an edge attribute"):
            run_test(graph, miner, GraphNull())


@pytest.mark.parametrize(
    "miner",
    [
        partial(igraph.Graph.community_fastgreedy, weights="w"),
        lambda graph: graph.community_fastgreedy(graph.es["w"]),
    ],
)
def test_neg_ncut_uses_igraph_weights(miner):
    graph = make_weighted_graph()
    test = run_test(graph, miner, GraphNull(), "neg_ncut", n_resamples=19)
    networkx_graph = graph.to_networkx()
    expected = sum(
        nx.cut_size(networkx_graph, nodes, weight="w") / nx.volume(networkx_graph, nodes, "w")
        for nodes in test.miner_.as_clustering()
    )
    assert test.statistics_[0] == pytest.approx(-expected)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("statistic", ["modularity", "neg_ncut"])
def test_community_statistics_reject_negative_weights(statistic):
    graph = make_weighted_graph()
    graph.es[0]["w"] = -1.0
    miner = partial(igraph.Graph.community_leiden, weights="w")
    with pytest.raises(ValueError, match="edge weights that are finite and not negative"):
        run_test(graph, miner, GraphNull(), statistic)


def test_assortativity_uses_node_labels():
    graph = nx.karate_club_graph()
    clubs = nx.get_node_attributes(graph, "club")
    expected = nx.attribute_assortativity_coefficient(graph, "club")
    for y in (clubs, list(clubs.values()), pd.Series(clubs)[::-1], "club"):
        test = run_test(graph, None, GraphNull(), "assortativity", y=y)
        assert test.statistics_[0] == pytest.approx(expected)
        assert test.significant_[0]
    values = np.random.default_rng(0).normal(size=34)
    nx.set_node_attributes(graph, dict(enumerate(values)), "value")
    test = run_test(graph, None, GraphNull(), "assortativity", y=values)
    assert test.statistics_[0] == pytest.approx(
        nx.numeric_assortativity_coefficient(graph, "value")
    )


@pytest.mark.parametrize(
    "miner", [nx.community.asyn_lpa_communities, nx.community.label_propagation_communities]
)
def test_graph_communities_from_generator_or_view_are_picklable(miner):
    graph = nx.karate_club_graph()
    test = pickle.loads(pickle.dumps(run_test(graph, miner, GraphNull(), n_resamples=19)))
    assert nx.community.is_partition(graph, test.miner_)
