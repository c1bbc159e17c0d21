"""Tests of GraphNull: containers, input validation, calibration and power."""

import copy
import pickle
import runpy
import sys
import tracemalloc
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from support import (
    CONTAINERS,
    ROOT,
    assert_type_one_error_rate,
    convert_to_dense,
    get_data_path,
    run_test,
)

from skperm import GraphNull, SubgraphMiner
from skperm.datasets import read_gspan

KARATE = nx.karate_club_graph()
ADJACENCY = nx.to_numpy_array(KARATE, weight=None, dtype=int)
MOVES = ("xswap", "localswap", "flip")
louvain = nx.community.louvain_communities


def sample_configuration_graph(seed):
    """Return an exactly uniform simple graph with fixed degrees, by rejection sampling."""
    rng = np.random.default_rng(seed)
    half_edges = np.repeat(np.arange(24), [2, 3, 4] * 8)
    while True:
        graph = nx.empty_graph(24)
        graph.add_edges_from(rng.permutation(half_edges).reshape(-1, 2).tolist())
        if 2 * len(graph.edges) == len(half_edges) and not nx.number_of_selfloops(graph):
            return graph


@pytest.mark.parametrize("container", [name for name in CONTAINERS if "dia" not in name])
def test_graph_null_samples_keep_container(container):
    X = CONTAINERS[container](ADJACENCY)
    if isinstance(X, pd.DataFrame):
        X.index = X.columns
    first, second = GraphNull(random_state=0).fit(X).sample(2)
    assert type(first) is type(X)
    if isinstance(X, pd.DataFrame):
        assert first.index.equals(X.index)
        assert first.dtypes.equals(X.dtypes)
    else:
        assert first.dtype == X.dtype
    assert np.array_equal(convert_to_dense(X), ADJACENCY)
    assert np.array_equal(convert_to_dense(first), convert_to_dense(first).T)
    assert np.array_equal(convert_to_dense(first).sum(axis=0), ADJACENCY.sum(axis=0))
    assert not np.array_equal(convert_to_dense(first), convert_to_dense(second))


def test_graph_null_sparse_samples_are_canonical_copies():
    X = nx.to_scipy_sparse_array(KARATE)
    first, second = GraphNull(random_state=0).fit(X).sample(2)
    first.check_format(full_check=True)
    assert first.has_canonical_format
    assert (first != first.T).nnz == 0
    assert sorted(first.data) == sorted(X.data)
    assert not np.shares_memory(first.indptr, second.indptr)


@pytest.mark.parametrize("move", MOVES)
def test_graph_null_preserves_networkx_nodes_and_attributes(move):
    graph = nx.relabel_nodes(KARATE, {0: "007", 1: ("a", 1)})
    graph.add_node("alone", club="none")
    before = copy.deepcopy(graph)
    null = pickle.loads(pickle.dumps(GraphNull(move, random_state=0).fit(graph)))
    for sample in null.iter_samples(2):
        assert list(sample.nodes(data=True)) == list(graph.nodes(data=True))
        assert sample.graph == graph.graph
        weights = [sorted(w for *_, w in g.edges(data="weight")) for g in (sample, graph)]
        assert weights[0] == weights[1]
        sample.nodes["007"]["club"] = "changed"
        nx.set_edge_attributes(sample, 0, "weight")
    assert nx.utils.graphs_equal(graph, before)


@pytest.mark.parametrize("move", MOVES)
def test_graph_null_randomizes_each_graph_of_list(move):
    graphs = [ADJACENCY, nx.star_graph(4), nx.Graph(), sparse.csr_array(ADJACENCY), KARATE]
    (sample,) = GraphNull(move, random_state=0).fit(graphs).sample()
    assert list(map(type, sample)) == list(map(type, graphs))
    assert nx.utils.graphs_equal(sample[1], graphs[1])
    assert sorted(sample[0].sum(axis=0)) == sorted(ADJACENCY.sum(axis=0))
    assert not np.array_equal(sample[0], sample[3].toarray())


def test_graph_null_infers_direction_from_asymmetry():
    X = nx.to_numpy_array(nx.gnm_random_graph(15, 40, seed=0, directed=True))
    X *= np.random.default_rng(0).integers(1, 9, X.shape)
    (sample,) = GraphNull(random_state=0).fit(X).sample()
    assert np.array_equal(sample.sum(axis=1), X.sum(axis=1))
    assert np.array_equal((sample > 0).sum(axis=0), (X > 0).sum(axis=0))
    (sample,) = GraphNull(random_state=0).fit(ADJACENCY + np.triu(ADJACENCY) * 1e-15).sample()
    assert np.array_equal(sample, sample.T)


@pytest.mark.parametrize("preserve", [(), ("clustering", "path_length")])
@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize(
    "graph", [nx.star_graph(50), nx.path_graph(2), nx.complete_graph(30), nx.empty_graph(3)]
)
def test_graph_null_without_valid_move_warns(graph, move, preserve):
    with pytest.warns(ConvergenceWarning, match="cannot move"):
        test = run_test(graph, None, GraphNull(move, preserve), "assortativity")
    assert test.adjusted_pvalues_.tolist() == [1]
    assert nx.utils.graphs_equal(test.null_.sample()[0], graph)


DIRECTED_CYCLE = nx.cycle_graph(5, nx.DiGraph)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.eye(3), {}, "self-loop.*fill_diagonal"),
        (sparse.eye_array(3), {}, "self-loop.*setdiag"),
        ([KARATE, nx.Graph([("a", "a")])], {}, "Graph 1 .*'a' has a self-loop"),
        (nx.MultiGraph(KARATE), {}, "Merge parallel edges"),
        (np.ones((3, 2)), {}, "must be square"),
        (np.where(ADJACENCY, np.nan, 0), {}, "NaN"),
        (pd.DataFrame([[0, 1], [1, 0]], ["a", "b"], ["a", "c"]), {}, "same nodes"),
        (np.triu(ADJACENCY), {}, r"X \+ X.T"),
        (np.triu(ADJACENCY), {"directed": False}, "symmetric"),
        (KARATE, {"directed": True}, "does not fit"),
        (KARATE, {"directed": "yes"}, "directed must be"),
        ([], {}, "empty list"),
        ("karate.gml", {}, "got str"),
        ([KARATE, DIRECTED_CYCLE], {}, "mixes directed"),
        (DIRECTED_CYCLE, {"move": "flip"}, "Use move='xswap'"),
        (DIRECTED_CYCLE, {"move": "localswap"}, "Use move='xswap'"),
        (DIRECTED_CYCLE, {"preserve": "clustering"}, "needs undirected"),
        (KARATE, {"move": "swap"}, "move must be"),
        (KARATE, {"preserve": ["diameter"]}, "'clustering', 'path_length'"),
        (KARATE, {"preserve": nx.clustering}, "one finite number"),
        (KARATE, {"preserve": lambda graph: np.nan}, "one finite number"),
        (KARATE, {"tolerance": 0}, "tolerance == 0"),
        (nx.cycle_graph(501), {"preserve": "path_length"}, "at most 500 nodes and 2,500 edges"),
    ],
)
def test_graph_null_invalid_input_raises(X, options, message):
    with pytest.raises(ValueError, match=message):
        GraphNull(**options).fit(X)


@pytest.mark.parametrize(
    ("module", "call_feature", "extra"),
    [
        ("networkx", lambda: read_gspan("any"), "graphs"),
        ("fast_gspan", lambda: SubgraphMiner().fit([ADJACENCY]), "subgraphs"),
    ],
)
def test_graph_extras_missing_module_error_gives_install_command(
    monkeypatch, module, call_feature, extra
):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf'pip install "\.\[{extra}\]"'):
        call_feature()
    assert GraphNull().fit(ADJACENCY).sample()[0].sum() == ADJACENCY.sum()


def test_graph_null_memory_is_linear_in_edges():
    X = sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(100_000, 100_000), format="csr")
    GraphNull().fit(X[:9, :9]).sample()
    tracemalloc.start()
    GraphNull().fit(X).sample()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * 100_000


CLIQUE_RING = nx.ring_of_cliques(4, 8)


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
@pytest.mark.parametrize(
    ("miner", "X"),
    [
        (louvain, CLIQUE_RING),
        (nx.community.greedy_modularity_communities, CLIQUE_RING),
        (nx.community.label_propagation_communities, CLIQUE_RING),
        (nx.community.asyn_lpa_communities, CLIQUE_RING),
        (
            SpectralClustering(4, affinity="precomputed"),
            sparse.csr_array(nx.to_numpy_array(CLIQUE_RING)),
        ),
        (SpectralClustering(4, affinity="precomputed"), CLIQUE_RING),
        (
            make_pipeline(PCA(3), KMeans(4)),
            nx.to_pandas_adjacency(CLIQUE_RING),
        ),
    ],
)
def test_graph_null_power_on_planted_communities(miner, X):
    test = run_test(X, miner, GraphNull(), n_resamples=19)
    assert (test.patterns_.tolist(), test.significant_.tolist()) == (["modularity"], [True])
    assert test.statistics_[0] > 0.6


def test_graph_null_football_modularity_is_significant():
    graph = nx.read_edgelist(get_data_path("football.edges.gz"))
    assert run_test(graph, louvain, GraphNull(), n_resamples=19).significant_.tolist() == [True]


@pytest.mark.parametrize(
    "null", [*map(GraphNull, MOVES), GraphNull(preserve="path_length", n_steps=30)], ids=repr
)
def test_graph_null_fast_path_equals_general_path(null):
    fast = run_test(CLIQUE_RING, None, null, "triangles", n_jobs=2)
    general = run_test(CLIQUE_RING, None, null, lambda _, g: sum(nx.triangles(g).values()) / 3)
    assert fast.significant_.tolist() == [True]
    assert np.array_equal(fast.statistics_, general.statistics_)
    assert np.array_equal(fast.adjusted_pvalues_, general.adjusted_pvalues_)
    assert np.array_equal(fast.null_distribution_, general.null_distribution_)


@pytest.mark.parametrize(
    "null",
    [
        *map(GraphNull, MOVES),
        pytest.param(GraphNull(preserve="clustering", n_steps=20), marks=pytest.mark.long),
    ],
    ids=repr,
)
def test_graph_null_calibration(null):
    assert_type_one_error_rate(sample_configuration_graph, 200, None, null, "assortativity")


def test_graph_null_result_is_reproducible_and_reused_by_score():
    run = partial(run_test, KARATE, louvain, GraphNull(), n_resamples=19)
    test = run()
    assert np.array_equal(test.null_distribution_, run().null_distribution_)
    assert test.tested_on(KARATE.copy()) is test
    assert test.tested_on(nx.Graph(KARATE.edges)) is not test
    assert test.score(KARATE) == np.log(test.adjusted_pvalues_[0])


@pytest.mark.long
def test_graph_null_karate_example_pvalues():
    table = runpy.run_path(str(ROOT / "examples" / "karate_clusters.py"))["table"]
    pvalues = table.xs("degrees", level="keeps")
    assert ((pvalues <= 0.05) == (pvalues.columns <= 4)).all(axis=None)
    assert table[16].min() > 0.8
    assert table.mean(axis="columns").groupby("keeps").mean().idxmin() == "degrees"
