"""Tests of GraphNull's Markov chains against enumeration and networkx."""

from functools import cache
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import (
    assert_matches_distribution,
    assert_uniform,
    get_data_path,
    ignore_cannot_move_warning,
    run_test,
)

from skperm import GraphNull
from skperm._data.adapters.graph_input import read_graphs
from skperm.nulls._graph.expected_overlap import ExpectedOverlap
from skperm.nulls._graph.graph_chains import MOVES, _can_move
from skperm.nulls._graph.walk_kernel import VALUE

pytestmark = pytest.mark.kernel

BOTH_STATISTICS = ("clustering", "path_length")
KITE = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (4, 5), (2, 4)]
random_graphs = st.builds(
    nx.gnp_random_graph, st.integers(1, 25), st.sampled_from([0.08, 0.2, 0.7]), st.integers(0, 999)
)


def make_graph(edges, n_nodes=6, graph_type=nx.Graph):
    graph = nx.empty_graph(n_nodes, graph_type)
    graph.add_edges_from(edges)
    return graph


def count_degrees(edges, n_nodes=6):
    return np.bincount(np.ravel(edges), minlength=n_nodes).tolist()


@cache
def enumerate_graphs(edges, summarize=list):
    """Return the edges of all 6-node graphs whose `summarize(degrees)` equals that of `edges`."""
    expected = summarize(count_degrees(edges))
    all_graphs = combinations(combinations(range(6), 2), len(edges))
    return [each for each in all_graphs if summarize(count_degrees(each)) == expected]


def sample_edges(graph, count, n_steps=40, **options):
    """Return the fitted GraphNull and the sorted edges of `count` samples."""
    null = GraphNull(n_steps=n_steps, **options).fit(graph)
    sampler = null.sampler(np.random.default_rng(0))
    packed = (sorted(sampler(seed).packed.edges.tolist()) for seed in range(count))
    return null, [tuple(divmod(edge, 2**32) for edge in edges) for edges in packed]


def list_distances(graph):
    """Return the shortest path length of each ordered pair of distinct, connected nodes."""
    lengths = nx.all_pairs_shortest_path_length(graph)
    return [length for _, reached in lengths for length in reached.values() if length]


def compute_mean_distance(graph):
    return np.mean(list_distances(graph) or [0])


def test_graph_chain_xswap_is_uniform():
    assert_uniform(sample_edges(make_graph(KITE), 3000)[1], enumerate_graphs(tuple(KITE)))


def test_graph_chain_localswap_is_uniform_on_connected_graphs():
    path = tuple(nx.path_graph(6).edges)
    connected = [each for each in enumerate_graphs(path) if nx.is_connected(make_graph(each))]
    assert len(connected) < len(enumerate_graphs(path))
    assert_uniform(sample_edges(make_graph(path), 3000, 150, move="localswap")[1], connected)
    assert_uniform(
        sample_edges(make_graph(KITE), 3000, 150, move="localswap")[1],
        enumerate_graphs(tuple(KITE)),
    )


def test_graph_chain_flip_is_uniform_with_isolated_node():
    edges = ((0, 1), (1, 2), (2, 3), (2, 4))
    assert_uniform(
        sample_edges(make_graph(edges), 8000, 100, move="flip")[1], enumerate_graphs(edges, sorted)
    )


def test_graph_chain_directed_xswap_is_uniform():
    edges = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 0)]
    outcomes = [
        each
        for each in combinations(permutations(range(5), 2), len(edges))
        if all(sorted(e[side] for e in each) == sorted(e[side] for e in edges) for side in (0, 1))
    ]
    assert_uniform(sample_edges(make_graph(edges, 5, nx.DiGraph), 3000)[1], outcomes)


def count_matching_samples(graph, predicate, count=3000, **options):
    """Return the number of samples that satisfy `predicate`, and `count`."""
    samples = GraphNull(random_state=0, **options).fit(graph).iter_samples(count)
    return sum(map(predicate, samples)), count


@pytest.mark.parametrize("move", ["xswap", "flip"])
def test_graph_chain_six_cycle_splits_with_probability_one_seventh(move):
    disconnected_counts = count_matching_samples(
        nx.cycle_graph(6), lambda g: not nx.is_connected(g), move=move
    )
    assert stats.binomtest(*disconnected_counts, 1 / 7).pvalue > 1e-3


def test_graph_chain_localswap_keeps_six_cycle_connected():
    assert count_matching_samples(nx.cycle_graph(6), nx.is_connected, move="localswap") == (
        3000,
        3000,
    )


@pytest.mark.parametrize("preserve", [(), nx.number_of_edges])
def test_graph_chain_directed_triangle_reverses_with_probability_half(preserve):
    cycle = nx.cycle_graph(3, nx.DiGraph)
    options = {"n_steps": 5} if preserve else {}
    reversal_counts = count_matching_samples(
        cycle, lambda g: g.has_edge(1, 0), 400, preserve=preserve, **options
    )
    assert stats.binomtest(*reversal_counts, 1 / 2).pvalue > 1e-3


@pytest.mark.parametrize("move", MOVES)
def test_graph_chain_edge_labels_are_uniform(move):
    graph = nx.cycle_graph(5)
    nx.set_edge_attributes(graph, {edge: i for i, edge in enumerate(graph.edges)}, "label")
    samples = GraphNull(move, random_state=0).fit(graph).iter_samples(1500)
    labeled_edges = (
        next((u, v) for u, v, label in g.edges(data="label") if label == 0) for g in samples
    )
    assert_uniform(labeled_edges, combinations(range(5), 2))


def test_graph_chain_edge_attributes_mix_across_nodes():
    graph = nx.random_regular_graph(4, 2000, seed=0)
    nx.set_edge_attributes(graph, {edge: edge for edge in graph.edges}, "origin")
    (sample,) = GraphNull(random_state=0).fit(graph).sample()
    assert (
        np.mean([u in origin or v in origin for u, v, origin in sample.edges(data="origin")])
        < 0.006
    )


@pytest.mark.parametrize(
    ("move", "preserve"),
    [
        ("xswap", ("clustering",)),
        ("xswap", ("path_length",)),
        ("xswap", BOTH_STATISTICS),
        ("localswap", BOTH_STATISTICS),
        ("flip", BOTH_STATISTICS),
    ],
)
def test_graph_chain_preserved_statistics_match_penalized_distribution(move, preserve):
    edges = ((0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (4, 5), (0, 5))
    n_steps = 240 if move == "localswap" else 60
    null, samples = sample_edges(
        make_graph(edges), 3000, n_steps, move=move, preserve=preserve, tolerance=2
    )
    chain = null._chain
    centers = (chain.targets + chain.offsets * chain.widths)[0]
    # move="flip" has too many outcomes for a chi-square test, so pool those with equal statistics.
    weights = {}
    outcome_of = {}
    for each in enumerate_graphs(edges, sorted if move == "flip" else list):
        graph = make_graph(each)
        if nx.is_connected(graph) or preserve == ("clustering",):
            values = np.array([nx.average_clustering(graph), compute_mean_distance(graph)])
            errors = ((values - centers) / chain.widths[0])[np.isin(BOTH_STATISTICS, preserve)]
            outcome = outcome_of[each] = tuple(values.round(9)) if move == "flip" else each
            weights[outcome] = weights.get(outcome, 0) + np.exp(-errors @ errors / 2)
    assert_matches_distribution(map(outcome_of.get, samples), weights)


def test_graph_chain_preserved_function_matches_penalized_distribution():
    def compute_edge_score(graph):
        """Return a score for which KITE is not extreme, so that other graphs are probable."""
        return abs(sum(u * v for u, v in graph.edges) - 42)

    null, samples = sample_edges(make_graph(KITE), 500, 20, preserve=compute_edge_score)
    assert len(set(samples)) > 5
    chain = null._chain
    width = chain.widths[0, 2]
    center = compute_edge_score(make_graph(KITE)) + chain.offsets[0, 2] * width
    values = {each: compute_edge_score(make_graph(each)) for each in enumerate_graphs(tuple(KITE))}
    assert_matches_distribution(
        samples, {g: np.exp(-(((v - center) / width) ** 2) / 2) for g, v in values.items()}
    )


@ignore_cannot_move_warning
@given(random_graphs, st.sampled_from(list(MOVES)))
def test_graph_chain_moves_preserve_invariants(graph, move):
    (sample,) = GraphNull(move, n_steps=5, random_state=0).fit(graph).sample()
    assert list(sample) == list(graph)
    assert nx.number_of_selfloops(sample) == 0
    before, after = ([degree for _, degree in g.degree] for g in (graph, sample))
    assert sorted(before) == sorted(after) if move == "flip" else before == after
    if move == "localswap":
        assert list(nx.connected_components(sample)) == list(nx.connected_components(graph))


@ignore_cannot_move_warning
@given(st.integers(2, 20), st.sampled_from([0.1, 0.4, 0.8]), st.integers(0, 999))
def test_graph_chain_directed_preserves_degrees_and_sources(n_nodes, density, seed):
    graph = nx.gnp_random_graph(n_nodes, density, seed, directed=True)
    nx.set_edge_attributes(graph, {edge: edge[0] for edge in graph.edges}, "source")
    (sample,) = GraphNull(n_steps=5, random_state=0).fit(graph).sample()
    assert list(sample.in_degree) == list(graph.in_degree)
    assert list(sample.out_degree) == list(graph.out_degree)
    assert all(u == source != v for u, v, source in sample.edges(data="source"))


@pytest.mark.parametrize("directed", [False, True])
def test_graph_chain_can_move_matches_enumeration(directed):
    n_nodes = 4 if directed else 5
    pairs = list((permutations if directed else combinations)(range(n_nodes), 2))
    graph_type = nx.DiGraph if directed else nx.Graph
    all_graphs = [
        make_graph(edges, n_nodes, graph_type)
        for size in range(len(pairs) + 1)
        for edges in combinations(pairs, size)
    ]
    margins = [[(len(g[v]), g.degree[v]) for v in g] for g in all_graphs]
    _, class_indices, counts = np.unique(margins, axis=0, return_inverse=True, return_counts=True)
    packed = read_graphs(all_graphs)[1]
    assert np.array_equal(_can_move(packed, MOVES["xswap"]), counts[class_indices.ravel()] > 1)
    for move in () if directed else ("localswap", "flip"):
        chain = GraphNull(move, n_steps=1).fit(all_graphs)._chain
        predicted = chain.movable
        chain.movable = np.arange(1, len(all_graphs))
        chain_state = chain.start(0)
        has_moved = set()
        for step in range(600):
            edges = chain.build_sample(chain.run(chain_state, 0, step, step + 1)).edges
            has_moved.update(packed.get_edge_graph_indices()[edges != packed.edges].tolist())
        assert has_moved == set(predicted)


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize(("n_nodes", "n_edges"), [(12, 25), (30, 28), (66, 130)])
def test_graph_chain_incremental_statistics_match_networkx(move, n_nodes, n_edges):
    graphs = [nx.path_graph(9), nx.gnm_random_graph(n_nodes, n_edges, seed=1)]
    null = GraphNull(move, BOTH_STATISTICS, n_steps=1).fit(graphs)
    chain = null._chain
    chain_state = chain.start(0)
    for step in range(0, 20, 4):
        samples = null.data_.container.restore(
            chain.build_sample(chain.run(chain_state, 0, step, step + 4))
        )
        for sample, graph, values in zip(
            samples, graphs, chain_state.penalty_tables[:, VALUE], strict=True
        ):
            assert values == pytest.approx(
                [nx.average_clustering(sample), compute_mean_distance(sample)]
            )
            assert len(list_distances(sample)) == len(list_distances(graph))
    assert chain.compute_distance(chain_state) > 0.2


@pytest.mark.parametrize("preserve", [("clustering",), ("path_length",), BOTH_STATISTICS])
@pytest.mark.parametrize("name", ["karate", "dolphins", "football"])
def test_graph_chain_preserved_statistics_are_centered(name, preserve):
    graph = nx.Graph(nx.karate_club_graph().edges)
    if name != "karate":
        graph = nx.read_edgelist(get_data_path(f"{name}.edges.gz"))
    n_steps = 10 if preserve == ("path_length",) else 40
    null = GraphNull(preserve=preserve, n_steps=n_steps, random_state=0).fit(graph)
    samples = null.sample(20 if name == "football" else 50)
    assert np.mean([len(graph.edges - s.edges) for s in samples]) > len(graph.edges) / 2
    measures = {"clustering": nx.average_clustering, "path_length": nx.average_shortest_path_length}
    for measure in map(measures.get, preserve):
        values = np.array([measure(sample) for sample in samples])
        observed = measure(graph)
        assert values.mean() == pytest.approx(observed, rel=0.02)
        assert 0.1 < np.mean(values >= observed) < 0.9


@pytest.mark.parametrize("strata", [[0] * 7, [0, 0, 1, 1, 0, 0, 1]])
@pytest.mark.parametrize("seed", range(4))
def test_graph_chain_expected_overlap_matches_enumeration(seed, strata):
    graph, other = (nx.gnm_random_graph(7, 6, 2 * seed + offset) for offset in range(2))
    node_signatures = [
        (nx.node_connected_component(graph, v), strata[v], sorted(strata[w] for w in graph[v]))
        for v in graph
    ]
    overlaps = [
        sum(graph.has_edge(permutation[v], permutation[w]) for v, w in other.edges)
        for permutation in permutations(graph)
        if [node_signatures[node] for node in permutation] == node_signatures
    ]
    compute_overlap = ExpectedOverlap(read_graphs(graph, None)[1], np.array(strata))
    assert compute_overlap(read_graphs(other, None)[1]) == pytest.approx(np.mean(overlaps))


@pytest.mark.long
@pytest.mark.parametrize("seed", range(4))
def test_graph_chain_default_steps_mix_dolphins_with_preserved_path_length(seed):
    """Transitivity stays above 0.2 while the two communities persist, then converges to 0.14."""
    graph = nx.read_edgelist(get_data_path("dolphins.edges.gz"), nodetype=int)
    order = np.random.default_rng(seed).permutation(sorted(graph)).tolist()
    null = GraphNull(preserve="path_length").fit(nx.to_numpy_array(graph, order))
    samples = [nx.Graph(null.sample(random_state=i)[0]) for i in range(4)]
    assert np.mean([nx.transitivity(sample) for sample in samples]) < 0.175


def test_graph_chain_n_steps_bounded_with_invariant_clique():
    assert GraphNull(preserve="clustering").fit(nx.barbell_graph(5, 2)).n_steps_ < 100


def test_graph_chain_preserves_zero_clustering():
    graphs = [nx.grid_2d_graph(3, 3)] * 50
    (samples,) = GraphNull(preserve="clustering", random_state=0).fit(graphs).sample()
    assert not any(map(nx.transitivity, samples))
    assert not all(map(nx.is_bipartite, samples))


def test_graph_chain_preserved_function_applies_to_each_graph():
    graphs = [nx.ring_of_cliques(3, 4), nx.ring_of_cliques(4, 3)]
    matrices = [nx.to_numpy_array(graph) for graph in graphs]

    def count_triangles(matrix):
        return np.trace(matrix @ matrix @ matrix) / 6

    null = GraphNull(preserve=count_triangles, n_steps=15)
    assert run_test(matrices, None, GraphNull(), "triangles").significant_.all()
    assert not run_test(matrices, None, null, "triangles").significant_.any()
