"""Tests of SubgraphMiner against brute force and published counts."""

import subprocess
from collections import Counter
from itertools import combinations, permutations
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from support import assert_type_one_error_rate, get_data_path, run_test

from skperm import GraphNull, SubgraphMiner
from skperm.datasets import read_gspan
from skperm.statistics import evaluate


@pytest.fixture
def require_gspan():
    pytest.importorskip("fast_gspan")


needs_gspan = pytest.mark.usefixtures("require_gspan")


def add_random_labels(graph, rng, node_labels=("C", "N", "Cl"), edge_labels=("single", "double")):
    nx.set_node_attributes(graph, {v: str(rng.choice(node_labels)) for v in graph}, "label")
    nx.set_edge_attributes(graph, {e: str(rng.choice(edge_labels)) for e in graph.edges}, "label")
    return graph


def make_random_graphs(seed, n_graphs=30, n_nodes=10, n_edges=12, **labels):
    rng = np.random.default_rng(seed)
    return [
        add_random_labels(nx.gnm_random_graph(n_nodes, n_edges, rng), rng, **labels)
        for _ in range(n_graphs)
    ]


def compute_canonical_form(graph):
    """Return the lexicographic minimum of (node labels, edge labels) over all node orders."""
    return min(
        (
            tuple(graph.nodes[node]["label"] for node in order),
            tuple(graph[u].get(v, {"label": ""})["label"] for u, v in combinations(order, 2)),
        )
        for order in permutations(graph)
    )


def enumerate_connected_subgraphs(graph):
    subsets = (combinations(graph.edges, size + 1) for size in range(len(graph.edges)))
    parts = (graph.edge_subgraph(edges).copy() for each in subsets for edges in each)
    return {compute_canonical_form(part) for part in parts if nx.is_connected(part)}


@needs_gspan
@pytest.mark.parametrize(
    ("seed", "node_labels"), [(0, ("C", "N", "Cl")), (1, ("1", "01")), (2, ("C",))]
)
def test_subgraph_miner_matches_brute_force(seed, node_labels):
    graphs = make_random_graphs(seed, 7, 5, 6, node_labels=node_labels)
    counts = Counter(
        pattern for graph in graphs for pattern in enumerate_connected_subgraphs(graph)
    )
    for min_support, max_nodes in ((1, 4), (2, None), (3, None), (7, None), (8, None)):
        miner = SubgraphMiner(min_support, max_nodes).fit(graphs)
        found = [compute_canonical_form(pattern.to_networkx()) for pattern in miner.patterns_]
        expected = [
            (p, n) for p, n in counts.items() if n >= min_support and len(p[0]) <= (max_nodes or 5)
        ]
        assert sorted(zip(found, miner.supports_, strict=True)) == sorted(expected)


@needs_gspan
def test_subgraph_miner_matches_published_compound_422_counts():
    graphs = read_gspan(get_data_path("compound_422.gspan.gz"))
    sizes = len(graphs), sum(map(len, graphs)), sum(len(graph.edges) for graph in graphs)
    assert sizes == (422, 16714, 17854)
    for min_support, count in {211: 29, 168: 56, 126: 120, 84: 932, 42: 15966}.items():
        assert len(set(SubgraphMiner(min_support).fit(graphs).patterns_)) == count


@needs_gspan
def test_subgraph_miner_patterns_are_comparable_across_data_sets():
    (graph,) = make_random_graphs(0, 1, 6, 8)
    reordered = nx.Graph()
    reordered.add_nodes_from(list(graph.nodes(data=True))[::-1])
    reordered.add_edges_from(graph.edges(data=True))
    (other,) = make_random_graphs(1, 1, 3, 2, node_labels=("A", "D"), edge_labels=("aromatic",))
    expected_patterns, combined_patterns = (
        set(SubgraphMiner(1).fit(X).patterns_) for X in ([graph], [other, reordered])
    )
    assert expected_patterns == combined_patterns - set(SubgraphMiner(1).fit([other]).patterns_)


@needs_gspan
def test_subgraph_miner_pattern_str_lists_edges():
    graph = nx.Graph()
    graph.add_nodes_from((i, {"atom": atom}) for i, atom in enumerate("CNOO"))
    graph.add_edges_from([(0, 1), (1, 2), (1, 3)], label=2)
    largest = max(SubgraphMiner(1, node_label="atom").fit([graph]).patterns_, key=len)
    assert str(largest) == "C(0)-[2]-N(1)-[2]-O(2), N(1)-[2]-O(3)"


@needs_gspan
def test_subgraph_miner_accepts_support_below_one_percent():
    graphs = [nx.path_graph(2)] * 399 + [nx.cycle_graph(3)]
    assert SubgraphMiner(1).fit(graphs).supports_.tolist() == [400, 1, 1]


@needs_gspan
def test_subgraph_miner_embedding_limit_exceeded_raises():
    # A 2-edge path has 120 embeddings in a complete graph of 6 nodes, and 4167 * 120 > 500,000.
    graphs = [nx.complete_graph(6)] * 4167
    assert len(SubgraphMiner(1, 3).fit(graphs[1:]).patterns_) == 3
    with pytest.raises(ValueError, match="more than 500,000 ways"):
        SubgraphMiner(1, 3).fit(graphs)
    assert len(SubgraphMiner(1, 2).fit(graphs).patterns_) == 1
    assert len(SubgraphMiner(2).fit([nx.star_graph(708), nx.path_graph(2)]).patterns_) == 1


@needs_gspan
@pytest.mark.parametrize(
    ("exit_code", "corrupt_output", "message"),
    [
        (-9, bytes, "exit code -9"),
        (0, lambda text: b"", "does not agree"),
        (0, lambda text: text[:-3], "cut short"),
        (0, lambda text: text.replace(b"* 2", b"* 1"), "does not agree"),
    ],
)
def test_subgraph_miner_subprocess_failure_raises(monkeypatch, exit_code, corrupt_output, message):
    run = subprocess.run

    def run_and_corrupt(command, cwd, env, **options):
        assert env["OMP_NUM_THREADS"] == "1"
        run(command, cwd=cwd, env=env, **options)
        output = Path(cwd, "out.t0")
        output.write_bytes(corrupt_output(output.read_bytes()))
        return subprocess.CompletedProcess(command, exit_code, b"", b"")

    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    monkeypatch.setattr(subprocess, "run", run_and_corrupt)
    with pytest.raises(RuntimeError, match=message):
        SubgraphMiner(2).fit([nx.path_graph(3)] * 2)


def make_single_edge_graphs(**attributes):
    return [nx.Graph([(0, 1, attributes)])]


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (nx.path_graph(3), {}, "list of graphs"),
        ([nx.path_graph(3, nx.DiGraph)], {}, "undirected"),
        (make_single_edge_graphs(bond=1), {}, "they have 'bond'. Set edge_label"),
        (make_single_edge_graphs(label=np.nan), {}, "NaN"),
        (make_single_edge_graphs(label=[1]), {}, "hashable"),
        (make_single_edge_graphs(), {"min_support": 1.5}, "min_support == 1.5"),
        (make_single_edge_graphs(), {"max_nodes": 1}, "max_nodes == 1"),
    ],
)
def test_subgraph_miner_invalid_input_raises(X, options, message):
    with pytest.raises(ValueError, match=message):
        SubgraphMiner(**options).fit(X)


@needs_gspan
def test_subgraph_miner_power_on_low_support_subgraph():
    graphs = make_random_graphs(0, 60)
    ring = add_random_labels(nx.cycle_graph(4), np.random.default_rng(1))
    graphs[:12] = [nx.disjoint_union(graph, ring) for graph in graphs[:12]]
    test = run_test(graphs, SubgraphMiner(6), GraphNull(), n_resamples=19)
    best = test.summary().iloc[0]
    assert compute_canonical_form(best["pattern"].to_networkx()) == compute_canonical_form(ring)
    assert best["significant"]
    assert best["support"] >= 12 > best["expected_support"]
    by_support = run_test(graphs, SubgraphMiner(6), GraphNull(), "support", n_resamples=19)
    assert not by_support.significant_[by_support.patterns_.tolist().index(best["pattern"])]


@needs_gspan
def test_subgraph_miner_expected_support_equals_sample_mean():
    # Node labels are unique within a graph, so a pattern has at most one embedding per graph.
    graph = nx.circulant_graph(12, [1])
    graph.add_edges_from((node, node + 6) for node in range(4))
    nx.set_node_attributes(graph, {node: node for node in graph}, "label")
    graphs = GraphNull(random_state=0).fit([graph] * 300).sample()[0]
    summary = run_test(graphs, SubgraphMiner(1, 3), GraphNull(), n_resamples=1, alpha=0.5).summary()
    totals = summary.groupby(summary["pattern"].map(len))[["support", "expected_support"]].sum()
    ratios = totals["expected_support"] / totals["support"]
    assert ratios[1] == pytest.approx(1)
    assert ratios[2] == pytest.approx(1, abs=0.05)


@needs_gspan
def test_subgraph_miner_fast_path_equals_general_path():
    graphs = make_random_graphs(0)
    miner = SubgraphMiner(5)
    fast = run_test(graphs, miner, GraphNull("flip"), n_resamples=19, n_jobs=2)
    general = run_test(
        graphs, miner, GraphNull("flip"), lambda m, X: evaluate("auto", m, X).values, n_resamples=19
    )
    assert np.array_equal(fast.statistics_, general.statistics_)
    assert np.array_equal(fast.adjusted_pvalues_, general.adjusted_pvalues_)
    assert np.array_equal(fast.null_distribution_, general.null_distribution_)
    assert fast.patterns_.tolist() == general.patterns_.tolist()


@pytest.mark.long
@needs_gspan
def test_subgraph_miner_calibration():
    miner = SubgraphMiner(4, 4)
    assert_type_one_error_rate(lambda seed: make_random_graphs(seed, 12), 200, miner, GraphNull())
