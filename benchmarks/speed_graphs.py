"""GraphNull against igraph and NetworKit, and its other costs: python speed_graphs.py

Each peer gets the fewest steps that move 99% of the fraction of edges that a very long run moves,
and returns its own graph type. GraphNull runs at its default steps, which move at least as many,
and returns CSR arrays. NetworKit's shuffle of nodes with equal degrees is off: it renames nodes,
so edges would seem to have moved while the structure stayed.
"""

import random
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import igraph
import networkit
import networkx as nx
import numpy as np
from _common import DATA_DIRECTORY, compute_geometric_mean, measure_seconds, print_table
from _graph_data import compute_moved_fraction, list_edges, load_graph, run_chain_once
from networkit.randomization import EdgeSwitching, GlobalCurveball
from scipy import sparse

from skperm import GraphNull, SubgraphMiner
from skperm.datasets import read_gspan


def make_peers(X):
    """Return, per peer, a sampler (given a step count), an edge getter and step counts to try."""
    edges = list_edges(X)
    igraph_graph = igraph.Graph(X.shape[0], edges)
    networkit_graph = networkit.Graph(X.shape[0])
    for edge in edges:
        networkit_graph.addEdge(*edge)

    def rewire(attempts_per_edge):
        graph = igraph_graph.copy()
        graph.rewire(int(attempts_per_edge * len(edges)))
        return graph

    def run(algorithm, n_steps):
        randomizer = algorithm(networkit_graph, n_steps, degreePreservingShufflePreprocessing=False)
        randomizer.run()
        return randomizer.getGraph()

    attempts = np.arange(1.5, 20, 0.25)
    return {
        "igraph": (rewire, igraph.Graph.get_edgelist, attempts),
        "switching": (partial(run, EdgeSwitching), networkit.Graph.iterEdges, attempts),
        "curveball": (partial(run, GlobalCurveball), networkit.Graph.iterEdges, range(1, 100)),
    }


def find_min_steps(X, min_fraction, n_runs, randomize, get_edges, step_counts):
    """Return the first of `step_counts` at which `randomize` moves `min_fraction` of X's edges."""
    original = set(list_edges(X))
    for n_steps in step_counts:
        runs = (
            {tuple(sorted(edge)) for edge in get_edges(randomize(n_steps))} for _ in range(n_runs)
        )
        if np.mean([1 - len(edges & original) / len(original) for edges in runs]) >= min_fraction:
            return n_steps
    raise RuntimeError(f"No step count in {step_counts} moved {min_fraction:.1%} of the edges.")


def benchmark_peers():
    networkit.setNumberOfThreads(1)
    networkit.setSeed(0, False)
    random.seed(0)
    igraph.set_random_number_generator(None)  # igraph's generator is faster than Python's.
    rows = []
    for name in ("football", "power", "ca_grqc", "email_enron"):
        X = load_graph(name)
        null = GraphNull(random_state=0).fit(X)
        long_null = GraphNull(n_steps=50).fit(X)
        n_runs = int(np.clip(2e5 / X.nnz, 1, 100))
        moved, plateau = (
            np.mean(
                [
                    compute_moved_fraction(X, run_chain_once(fitted_null, seed))
                    for seed in range(n_runs)
                ]
            )
            for fitted_null in (null, long_null)
        )
        row = {"graph": name, "steps": null.n_steps_, "moved / plateau": moved / plateau}
        row["skperm"] = 1e3 * measure_seconds(partial(null.sample, n_runs)) / n_runs
        peers = make_peers(X)
        for peer, (randomize, *rest) in peers.items():
            n_steps = find_min_steps(X, 0.99 * plateau, n_runs, randomize, *rest)
            row[peer] = 1e3 * measure_seconds(partial(randomize, n_steps))
            row[f"{peer} effort"] = n_steps
        rows.append(row | {"speed-up": min(row[peer] for peer in peers) / row["skperm"]})
    table = print_table("Milliseconds for a sample", rows)
    print(f"Geometric mean speed-up: {compute_geometric_mean(table['speed-up']):.2f}")


def get_peak_megabytes():
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


def make_random_graph(n_edges):
    sources, targets = np.random.default_rng(0).integers(
        n_edges // 5, size=(2, n_edges), dtype=np.int32
    )
    is_edge = sources != targets
    sources = sources[is_edge]
    targets = targets[is_edge]
    X = sparse.csr_array(
        (np.ones(len(sources), bool), (sources, targets)), shape=(n_edges // 5,) * 2
    )
    return X + X.T


def measure_large_graph(n_edges):
    GraphNull().fit(make_random_graph(1000)).sample()
    before = get_peak_megabytes()
    X = make_random_graph(n_edges)
    started = time.perf_counter()
    null = GraphNull().fit(X)
    row = {"edges": X.nnz // 2, "fit, s": time.perf_counter() - started}
    row["sample, s"] = measure_seconds(null.sample, 0)
    return row | {"peak bytes an edge, with X": 1e6 * (get_peak_megabytes() - before) / n_edges}


def benchmark_large_graphs():
    """Measure each graph in a new process, because a process's peak memory never decreases."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        print_table(
            "Large random graphs", list(pool.map(measure_large_graph, (60_000, 600_000, 4 * 10**6)))
        )


def benchmark_preserved_clustering():
    X = load_graph("ca_grqc")
    GraphNull(preserve="clustering").fit(load_graph("karate"))
    started = time.perf_counter()
    null = GraphNull(preserve="clustering", random_state=0).fit(X)
    row = {"steps": null.n_steps_, "fit, s": time.perf_counter() - started}
    samples = null.sample(3)
    row["sample, s"] = measure_seconds(null.sample, 0)
    data, *values = (nx.average_clustering(nx.Graph(adjacency)) for adjacency in (X, *samples))
    row |= {"mean / data": np.mean(values) / data, "moved": compute_moved_fraction(X, samples[0])}
    print_table("Keeping the clustering coefficient of ca_grqc", [row])


def benchmark_constraints():
    """Time each constraint on football in three node orders, as only X determines the steps."""
    X = load_graph("football")
    rows = []
    for preserve in ((), "clustering", "path_length"):
        orders = (np.random.default_rng(seed).permutation(X.shape[0]) for seed in range(3))
        nulls = [GraphNull(preserve=preserve).fit(X[order][:, order]) for order in orders]
        times = [
            1e3 * measure_seconds(partial(n.sampler(np.random.default_rng(0)), 0), 0.1)
            for n in nulls
        ]
        rows.append(
            {"keeps": preserve, "steps": [n.n_steps_ for n in nulls], "ms": np.median(times)}
        )
    print_table("A packed sample of football", rows)


def benchmark_graph_lists():
    rows = []
    for name in ("chemical_340", "compound_422"):
        graphs = read_gspan(DATA_DIRECTORY / f"{name}.gspan.gz")
        null = GraphNull(random_state=0).fit(graphs)
        search = SubgraphMiner().fit(graphs).search_
        draw = partial(null.sampler(np.random.default_rng(0)), 0)
        steps = {
            "randomize": draw,
            "to miner's input": partial(search.format_input, draw().packed),
            "mine a resample": partial(search.run, draw().packed),
            "of which gBolt": partial(search._run_gbolt, draw().packed),
            "sample() as networkx": null.sample,
        }
        rows.append(
            {"data": name} | {label: 1e3 * measure_seconds(step) for label, step in steps.items()}
        )
    print_table("Milliseconds for a list of graphs, at 10% support", rows)


if __name__ == "__main__":
    benchmark_large_graphs()
    benchmark_peers()
    benchmark_graph_lists()
    benchmark_preserved_clustering()
    benchmark_constraints()
