"""Tests of GraphNull's parameter `weights`: its resolution, options, errors and calibration."""

import pickle
from functools import partial
from itertools import permutations

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy import sparse
from sklearn.cluster import SpectralClustering
from sklearn.exceptions import ConvergenceWarning
from support import assert_uniform, get_data_path, run_test, simulate_minimum_pvalues

from skperm import GraphNull, MotifMiner, SubgraphMiner

KARATE = nx.karate_club_graph()
louvain = nx.community.louvain_communities
weighted_louvain = partial(igraph.Graph.community_multilevel, weights="weight")


def add_activity_weights(graph, seed=0, name="weight"):
    """Return a copy of `graph` whose weights are noisy products of random node activities."""
    rng = np.random.default_rng(seed)
    activities = dict(zip(graph, rng.lognormal(0, 1, len(graph)), strict=True))
    weighted = graph.copy()
    for source, target, attributes in weighted.edges(data=True):
        attributes[name] = activities[source] * activities[target] * rng.lognormal(0, 0.5)
    return weighted


def make_random_graph(seed=0, directed=False):
    return add_activity_weights(nx.gnm_random_graph(50, 300, seed, directed), seed)


def fit_null(X, miner=None, statistic="auto", **options):
    """Return the fitted null of a test, with too few steps for any other use."""
    return run_test(X, miner, GraphNull(n_steps=2, **options), statistic, n_resamples=19).null_


def draw_sample(X, **options):
    return GraphNull(n_steps=30, random_state=0, **options).fit(X).sample()[0]


def assert_keeps_strengths(graph, sample, attribute="weight"):
    """Assert equal degrees and weights, and a median error of the strengths below 5%."""
    expected, actual = (nx.to_numpy_array(each, weight=attribute) for each in (graph, sample))
    assert np.array_equal(np.sort(actual, axis=None), np.sort(expected, axis=None))
    assert np.mean(actual[expected > 0] != expected[expected > 0]) > 0.5
    for axis in (0, 1):
        assert np.array_equal(np.count_nonzero(actual, axis), np.count_nonzero(expected, axis))
        strengths = expected.sum(axis)
        errors = np.abs(actual.sum(axis) - strengths)[strengths > 0] / strengths[strengths > 0]
        assert np.median(errors) < 0.05


@pytest.mark.parametrize(
    "graph",
    [
        make_random_graph(),
        make_random_graph(directed=True),
        add_activity_weights(nx.complete_graph(20)),
        add_activity_weights(nx.complete_graph(20, nx.DiGraph)),
        add_activity_weights(nx.barabasi_albert_graph(150, 2, 0)),
    ],
)
def test_graph_null_strength_keeps_strengths(graph):
    assert_keeps_strengths(graph, draw_sample(graph, weights="strength"))


def test_graph_null_strength_centers_strengths():
    X = nx.to_numpy_array(make_random_graph())
    null = GraphNull(tolerance=5, weights="strength", n_steps=30).fit(X)

    def compute_median_bias():
        strengths = np.array([null.sample(1, seed)[0].sum(axis=0) for seed in range(100)])
        return np.median(np.abs(strengths.mean(axis=0) - X.sum(axis=0)) / strengths.std(axis=0))

    assert compute_median_bias() < 0.25
    null._chain.offsets[:] = 0
    assert compute_median_bias() > 0.25


def test_graph_null_strength_tolerance_scales_errors():
    X = nx.to_numpy_array(make_random_graph())
    default, loose = (
        np.median(np.abs(draw_sample(X, weights="strength", tolerance=value).sum(0) / X.sum(0) - 1))
        for value in (1, 5)
    )
    assert loose > 2.5 * default


@pytest.mark.parametrize("weights", ["strength", "shuffle"])
def test_graph_null_weights_same_for_all_containers(weights):
    graph = make_random_graph()
    X = nx.to_numpy_array(graph)
    expected = draw_sample(X, weights=weights)
    igraph_sample = draw_sample(igraph.Graph.from_networkx(graph), weights=weights)
    assert np.array_equal(igraph_sample.get_adjacency_sparse("weight").toarray(), expected)
    assert np.array_equal(nx.to_numpy_array(draw_sample(graph, weights=weights)), expected)
    assert np.array_equal(draw_sample(sparse.csr_array(X), weights=weights).toarray(), expected)
    assert np.array_equal(X, nx.to_numpy_array(graph))


@pytest.mark.parametrize("scale", [2.0**-600, 2.0**600])
def test_graph_null_strength_ignores_unit(scale):
    X = nx.to_numpy_array(make_random_graph())
    expected = draw_sample(X, weights="strength")
    assert np.array_equal(draw_sample(X * scale, weights="strength"), expected * scale)


@pytest.mark.parametrize("weights", ["strength", "shuffle"])
def test_graph_null_weights_keep_strata_and_modes(weights):
    graph = add_activity_weights(nx.bipartite.gnmk_random_graph(30, 30, 400, 0))
    strata = np.arange(60) % 2
    sample = draw_sample(graph, weights=weights, strata=strata)
    indicators = np.eye(4)[strata + 2 * (np.arange(60) >= 30)]
    expected, actual = (nx.to_numpy_array(each, range(60)) for each in (graph, sample))
    assert np.array_equal((actual > 0) @ indicators, (expected > 0) @ indicators)
    assert np.allclose(indicators.T @ actual @ indicators, indicators.T @ expected @ indicators)
    if weights == "strength":
        assert_keeps_strengths(graph, sample)


@pytest.mark.parametrize("weights", ["strength", "shuffle"])
def test_graph_null_weights_keep_mutual_pairs(weights):
    graph = add_activity_weights(nx.gnm_random_graph(30, 400, 0, directed=True))
    sample = draw_sample(graph, weights=weights, preserve="reciprocity")
    expected, actual = (nx.to_numpy_array(each) for each in (graph, sample))
    assert np.array_equal(*(np.count_nonzero(X * X.T, 0) for X in (expected, actual)))
    assert np.array_equal(*(np.sort(X * X.T, axis=None) for X in (expected, actual)))
    if weights == "strength":
        assert_keeps_strengths(graph, sample)


def test_graph_null_strength_randomizes_each_graph_of_list():
    graphs = [make_random_graph(0), nx.empty_graph(3), nx.cycle_graph(20), make_random_graph(1)]
    nx.set_edge_attributes(graphs[2], 7, "weight")
    for *_, attributes in graphs[3].edges(data=True):
        attributes["weight"] *= 1e6
    samples = draw_sample(graphs, weights="strength")
    for index in (0, 2, 3):
        assert_keeps_strengths(graphs[index], samples[index])


def test_graph_null_strength_allows_zero_and_absent_weights():
    graph = make_random_graph()
    for neighbor in graph[0]:
        graph.edges[0, neighbor]["weight"] = 0
    graph.edges[next(iter(graph.edges(1)))].clear()
    sample = draw_sample(graph, weights="strength")
    assert sample.degree(0, "weight") == 0
    assert sample.size("weight") == pytest.approx(graph.size("weight"))
    assert not nx.utils.edges_equal(sample.edges, graph.edges)


def test_graph_null_strength_rewires_unweighted_graph():
    X = nx.to_numpy_array(KARATE, weight=None)
    sample = draw_sample(X, weights="strength")
    assert np.array_equal(sample.sum(axis=0), X.sum(axis=0))
    assert not np.array_equal(sample, X)


@pytest.mark.parametrize(
    ("X", "weights"),
    [
        (nx.Graph([(0, 1, {"weight": 1}), (0, 2, {"weight": 1000})]), "strength"),
        (nx.cycle_graph(6), "shuffle"),
        (nx.empty_graph(3), "strength"),
        (nx.empty_graph(3), "shuffle"),
    ],
)
def test_graph_null_weights_warn_if_nothing_moves(X, weights):
    with pytest.warns(ConvergenceWarning, match="cannot move"):
        (sample,) = GraphNull(weights=weights).fit(X).sample()
    assert nx.utils.graphs_equal(sample, X)


def test_graph_null_shuffle_is_uniform():
    graph = nx.Graph([(0, 1), (1, 2), (2, 3), (0, 2)])
    nx.set_edge_attributes(graph, dict(zip(graph.edges, (-1, 2, 3, 4), strict=True)), "weight")
    samples = GraphNull(weights="shuffle", random_state=0).fit(graph).sample(1000)
    outcomes = [tuple(each.edges[edge]["weight"] for edge in graph.edges) for each in samples]
    assert_uniform(outcomes, permutations((-1, 2, 3, 4)))


def test_graph_null_shuffle_finds_blocks_in_complete_graph():
    rng = np.random.default_rng(0)
    blocks = np.arange(20) // 10
    X = np.triu(rng.uniform(1, 3, (20, 20)) + (blocks[:, None] == blocks), 1)
    graph = igraph.Graph.Weighted_Adjacency(X + X.T, "undirected")
    test = run_test(graph, weighted_louvain, GraphNull(weights="shuffle", preserve="clustering"))
    assert test.adjusted_pvalues_ == [1 / 40]


def count_weighted_triangles(_, graph):
    return np.trace(np.linalg.matrix_power(nx.to_numpy_array(graph), 3))


@pytest.mark.parametrize(
    ("miner", "statistic", "expected"),
    [
        (louvain, "auto", "strength"),
        (louvain, "neg_ncut", "strength"),
        (louvain, "cohesion", "strength"),
        (partial(louvain, weight=None), "auto", "per_edge"),
        (partial(louvain, weight=None), "cohesion", "per_edge"),
        (SpectralClustering(2, affinity="precomputed"), "modularity", "strength"),
        (MotifMiner(), "auto", "per_edge"),
        (None, "triangles", "per_edge"),
        (None, count_weighted_triangles, "strength"),
        (None, lambda _, graph: nx.transitivity(graph), "per_edge"),
    ],
)
def test_graph_null_weights_auto_depends_on_scores(miner, statistic, expected):
    null = fit_null(KARATE, miner, statistic)
    assert null.weights_ == expected
    assert null.weight_attribute_ == ("weight" if expected == "strength" else None)


def test_graph_null_weights_auto_is_per_edge_without_test_or_weights():
    assert GraphNull().fit(KARATE).weights_ == "per_edge"
    assert fit_null(nx.Graph(KARATE.edges), louvain).weights_ == "per_edge"
    assert fit_null(KARATE, louvain, weights="per_edge").weights_ == "per_edge"


def test_graph_null_weights_auto_ignores_subgraph_labels():
    pytest.importorskip("fast_gspan")
    rng = np.random.default_rng(0)
    bonds = np.triu(rng.choice([0, 0, 1, 2], (6, 7, 7)), 1)
    graphs = list(bonds + bonds.transpose(0, 2, 1))
    assert fit_null(graphs, SubgraphMiner(3, 3)).weights_ == "per_edge"


@pytest.mark.parametrize("library", ["networkx", "igraph"])
def test_graph_null_weights_auto_finds_attribute(library):
    graph = X = add_activity_weights(make_random_graph(), 1, "traffic")
    miner = partial(louvain, weight="traffic")
    if library == "igraph":
        X = igraph.Graph.from_networkx(graph)
        miner = partial(weighted_louvain, weights="traffic")
    null = run_test(X, miner, GraphNull(n_steps=30), n_resamples=19).null_
    assert null.weight_attribute_ == "traffic"
    (sample,) = null.sample()
    assert_keeps_strengths(
        graph, sample.to_networkx() if library == "igraph" else sample, "traffic"
    )


def test_graph_null_strength_takes_only_numeric_attribute():
    graph = add_activity_weights(nx.gnm_random_graph(20, 60, 0), name="flow")
    nx.set_edge_attributes(graph, "road", "kind")
    assert GraphNull(weights="strength", n_steps=1).fit(graph).weight_attribute_ == "flow"
    with pytest.raises(ValueError, match=r"any of \['flow', 'cost'\] may be the weights"):
        GraphNull(weights="strength").fit(add_activity_weights(graph, 1, "cost"))


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (-1, r"not negative, but the edge \(0, 1\) has weight=-1"),
        (np.nan, "has weight=nan"),
        (None, "has weight=nan"),
        (np.inf, "has weight=inf"),
        ("heavy", "needs numbers in the edge attribute 'weight'.*heavy"),
        ([1, 2], "needs numbers in the edge attribute 'weight'"),
    ],
)
def test_graph_null_strength_rejects_invalid_weights(value, message):
    graph = KARATE.copy()
    graph.edges[0, 1]["weight"] = value
    with pytest.raises(ValueError, match=message):
        GraphNull(weights="strength").fit(graph)


def test_graph_null_weights_auto_rejects_negative_weights():
    graph = KARATE.copy()
    graph.edges[0, 1]["weight"] = -1
    with pytest.raises(ValueError, match=r"not negative.*weights='shuffle'"):
        fit_null(graph, None, count_weighted_triangles)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "weight"}, "weights must be one of"),
        ({"weights": np.ones(78)}, "weights must be one of"),
        ({"weights": "strength", "move": "flip"}, "'strength' does not support move='flip'"),
        ({"weights": "shuffle", "move": "localswap"}, "'shuffle' does not support move="),
        ({"weights": "strength", "preserve": "clustering"}, "does not support preserve="),
        ({"weights": "shuffle", "preserve": nx.transitivity}, "does not support preserve="),
        ({"preserve": "clustering"}, "scores depend on the edge weights.*weights='per_edge'"),
    ],
)
def test_graph_null_weights_reject_options(options, message):
    with pytest.raises(ValueError, match=message):
        fit_null(KARATE, louvain, **options)


def test_graph_null_strength_is_reproducible():
    serial = run_test(KARATE, louvain, GraphNull(n_steps=20))
    with parallel_config("threading"):
        parallel = run_test(KARATE, louvain, GraphNull(n_steps=20), n_jobs=2)
    assert np.array_equal(serial.null_distribution_, parallel.null_distribution_)
    samples = (
        null.sample(1, 0)[0] for null in (serial.null_, pickle.loads(pickle.dumps(serial.null_)))
    )
    assert nx.utils.graphs_equal(*samples)


def test_graph_null_strength_finds_planted_communities():
    graph = add_activity_weights(nx.planted_partition_graph(4, 20, 0.5, 0.03, 0))
    test = run_test(igraph.Graph.from_networkx(graph), weighted_louvain, GraphNull())
    assert test.adjusted_pvalues_ == [1 / 40]


@pytest.mark.long
def test_graph_null_strength_finds_airport_communities():
    flights = pd.read_csv(get_data_path("us_airports.csv.gz"))
    graph = igraph.Graph(flights[["source", "target"]].to_numpy().tolist())
    graph.es["weight"] = flights["passengers"].tolist()
    graph.simplify(combine_edges="sum")
    test = run_test(graph, weighted_louvain, GraphNull(), n_resamples=19)
    assert test.statistics_ > 1.5 * test.null_distribution_.max()
    assert_keeps_strengths(graph.to_networkx(), test.null_.sample()[0].to_networkx())


@pytest.mark.long
@pytest.mark.parametrize("weights", ["auto", "shuffle"])
def test_graph_null_weights_are_calibrated(weights):
    def make_graph(seed):
        graph = igraph.Graph.from_networkx(make_random_graph(seed))
        if weights == "shuffle":
            graph.es["weight"] = np.random.default_rng(seed).lognormal(size=graph.ecount())
        return graph

    pvalues = simulate_minimum_pvalues(
        make_graph, 200, weighted_louvain, GraphNull(weights=weights)
    )
    assert np.mean(pvalues <= 0.05) <= 0.1
    assert np.mean(pvalues == 1) <= 0.1
