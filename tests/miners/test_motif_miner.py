"""Tests of MotifMiner, and of the cohesion and rich_club statistics."""

import itertools
import pickle
import random

import igraph
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_type_one_error_rate, get_data_path, run_test

from skperm import GraphNull, MotifMiner, plot
from skperm.statistics import evaluate

pytestmark = pytest.mark.kernel

LOUVAIN = igraph.Graph.community_multilevel


def load_graph(name):
    graph_type, suffix = (nx.DiGraph, "arcs") if name == "ecoli" else (nx.Graph, "edges")
    return nx.read_edgelist(
        get_data_path(f"{name}.{suffix}.gz"), nodetype=int, create_using=graph_type
    )


def assert_counts_match_igraph(graph, size):
    miner = MotifMiner(size).fit(graph)
    expected = igraph.Graph.from_networkx(graph).motifs_randesu(size)
    classes = [igraph.Graph(m.edges, directed=m.directed).isoclass() for m in miner.patterns_]
    assert sorted(classes) == np.flatnonzero(~np.isnan(expected)).tolist()
    assert miner.counts_.tolist() == [expected[number] for number in classes]


@pytest.mark.parametrize("directed", [False, True])
@given(
    st.integers(1, 14), st.sampled_from([0, 0.15, 0.5, 0.9]), st.integers(0, 999), st.integers(3, 4)
)
def test_motif_miner_counts_match_igraph(directed, n_nodes, density, seed, size):
    assert_counts_match_igraph(nx.gnp_random_graph(n_nodes, density, seed, directed), size)


@pytest.mark.parametrize("name", ["karate", "dolphins", "football", "power", "ecoli"])
def test_motif_miner_counts_match_igraph_on_public_graphs(name):
    for size in (3, 4):
        assert_counts_match_igraph(load_graph(name), size)


def test_motif_miner_triads_have_census_codes():
    miner = pickle.loads(pickle.dumps(MotifMiner().fit(nx.DiGraph([(0, 1)]))))
    assert all(motif.split()[0] == nx.triad_type(motif.to_networkx()) for motif in miner.patterns_)
    with pytest.raises(ValueError, match="3 or 4"):
        MotifMiner(5).fit(nx.path_graph(3))
    with pytest.raises(ValueError, match="counted one by one"):
        MotifMiner(4).fit(nx.DiGraph((0, leaf) for leaf in range(1, 5000)))


@pytest.mark.parametrize(
    ("size", "name", "count", "mean", "std"),
    [(3, "030T (feed-forward loop)", 40, 7.6, 3.1), (4, "bi-fan", 203, 61, 15)],
)
def test_motif_miner_matches_published_ecoli_motifs(size, name, count, mean, std):
    test = run_test(load_graph("ecoli"), MotifMiner(size), GraphNull(), n_resamples=999)
    row = test.summary().set_index("pattern").loc[name]
    assert (row["count"], row["significant"]) == (count, True)
    assert (row.null_mean, row.null_std) == pytest.approx((mean, std), abs=0.15 * std)
    display = plot.motifs(test)
    assert len(display.drawings_) == len(display.bars_) == 13


def sample_random_graph(seed):
    """Return a random graph with fixed degrees. igraph uses `random`, so `seed` is ignored."""
    return igraph.Graph.Degree_Sequence(
        [12, 9, 6, 5] + [3, 2, 2, 1] * 9, method="edge_switching_simple"
    )


@pytest.mark.long
@pytest.mark.parametrize(
    ("miner", "statistic"), [(MotifMiner(4), "auto"), (LOUVAIN, "cohesion"), (None, "rich_club")]
)
def test_graph_null_calibration_of_motifs_cohesion_and_rich_club(miner, statistic):
    random.seed(0)
    assert_type_one_error_rate(sample_random_graph, 200, miner, GraphNull(), statistic)


def test_cohesion_football_communities_are_significant():
    graph = igraph.Graph.from_networkx(load_graph("football"))
    table = run_test(graph, LOUVAIN, GraphNull(), "cohesion").summary()
    assert table["significant"].sum() >= 8
    assert graph.subgraph(list(table["pattern"][0])).ecount() == table["n_edges"][0]


def test_cohesion_finds_small_clique_among_large_communities():
    graph = nx.gnm_random_graph(400, 900, 0)
    graph.add_edges_from([(0, 400), *itertools.combinations(range(400, 407), 2)])
    test = run_test(igraph.Graph.from_networkx(graph), LOUVAIN, GraphNull(), "cohesion")
    assert [set(range(400, 407)) <= found for found in test.patterns_[test.significant_]] == [True]


def test_rich_club_matches_networkx():
    graph = nx.gnm_random_graph(60, 100, 0)
    graph.add_edges_from(itertools.combinations(range(7), 2))
    assert evaluate("rich_club", None, graph).to_dict() == pytest.approx(
        nx.rich_club_coefficient(graph, False)
    )
    best = run_test(graph, None, GraphNull(), "rich_club").summary().iloc[0]
    assert best.significant
    assert best.normalized == best.statistic / best.null_mean > 1.5
