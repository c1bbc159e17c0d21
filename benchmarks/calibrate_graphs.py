"""Mixing, centering, false positives and power on graphs: python calibrate_graphs.py"""

import random
import sys
import time
import warnings
from functools import partial
from itertools import product

import igraph
import networkx as nx
import numpy as np
from _common import print_table
from _graph_data import compute_moved_fraction, list_edges, load_graph, run_chain_once
from joblib import Parallel, delayed
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from skperm import GraphNull, MotifMiner, SignificanceWrapper, SubgraphMiner
from skperm.statistics import evaluate


def find_communities(X):
    """Return Louvain community labels of X, using igraph, which is much faster than networkx."""
    return np.array(igraph.Graph(X.shape[0], list_edges(X)).community_multilevel().membership)


def measure_mixing():
    rows = []
    for name, n_runs in (
        ("football", 1000),
        ("power", 300),
        ("ca_grqc", 200),
        ("email_enron", 150),
    ):
        X = load_graph(name)
        null = GraphNull().fit(X)
        long_null = GraphNull(n_steps=20).fit(X)
        communities = find_communities(X)
        statistics = {"triangles": None, "assortativity": None, "modularity": communities}
        scores = [
            [
                [evaluate(s, mined, graph).item() for s, mined in statistics.items()]
                for graph in runs
            ]
            for runs in (
                (null.sample(random_state=seed)[0] for seed in range(n_runs)),
                (run_chain_once(long_null, seed) for seed in range(n_runs)),
            )
        ]
        means = np.mean(scores, axis=1)
        std = np.std(scores[1], axis=0)
        row = {"graph": name, "steps": null.n_steps_, "standard error": np.sqrt(2 / n_runs)}
        rows.append(row | dict(zip(statistics, (means[0] - means[1]) / std, strict=True)))
    print_table("Mean of samples minus that after 20 steps, in standard deviations", rows)


def measure_constrained_mixing(n_samples=12):
    """Compare modularity at the default steps and at ten times as many, with a statistic preserved.

    Each sample has its own hub, so the samples are independent.
    """
    rows = []
    for name, preserve in product(("dolphins", "football"), ("clustering", "path_length")):
        X = load_graph(name)
        null = GraphNull(preserve=preserve).fit(X)
        long_null = GraphNull(preserve=preserve, n_steps=10 * null.n_steps_).fit(X)
        row = {"graph": name, "keeps": preserve, "steps": null.n_steps_}
        row["data"] = evaluate("modularity", find_communities(X), X).item()
        for label, fitted_null in (("default", null), ("ten times", long_null)):
            draws = Parallel(-1)(
                delayed(fitted_null.sample)(random_state=seed) for seed in range(n_samples)
            )
            scores = [evaluate("modularity", find_communities(graph), graph) for (graph,) in draws]
            row |= {label: np.mean(scores), f"s.d., {label}": np.std(scores, ddof=1)}
        rows.append(row)
    print_table(f"Modularity of {n_samples} samples, by their steps", rows)


def measure_centering(n_samples=29):
    """Print how far the sample mean of each preserved statistic is from its observed value."""
    measures = {"clustering": nx.average_clustering, "path_length": nx.average_shortest_path_length}
    rows = []
    for name in ("karate", "dolphins", "football"):
        X = load_graph(name)
        for preserve in (["clustering"], ["path_length"], list(measures)):
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", ConvergenceWarning)
                null = GraphNull(preserve=preserve, random_state=0).fit(X)
            started = time.process_time()
            samples = null.sample(n_samples)
            row = {"graph": name, "keeps": " ".join(preserve), "steps": null.n_steps_}
            row |= {"warns": bool(caught), "s": (time.process_time() - started) / n_samples}
            row["moved"] = np.mean([compute_moved_fraction(X, sample) for sample in samples])
            for statistic in preserve:
                data, *values = (
                    measures[statistic](nx.Graph(adjacency)) for adjacency in (X, *samples)
                )
                row[f"{statistic}, % off"] = 100 * (np.mean(values) / data - 1)
                row[f"p, {statistic}"] = (1 + np.sum(np.array(values) >= data)) / (1 + n_samples)
            rows.append(row)
    print_table(f"Kept statistics in {n_samples} samples", rows)


def make_configuration_graph(seed):
    """Return a uniform random simple graph with fixed degrees, by rejection sampling."""
    rng = np.random.default_rng(seed)
    stubs = np.repeat(np.arange(60), [2, 2, 3, 3, 4, 6] * 10)
    while True:
        sources, targets = np.sort(rng.permutation(stubs).reshape(-1, 2)).T
        if (sources < targets).all() and len(set(60 * sources + targets)) == len(sources):
            X = sparse.csr_array((np.ones(len(sources)), (sources, targets)), shape=(60, 60))
            return X + X.T


def make_labeled_graphs(seed, n_planted=0):
    """Return 40 random labeled graphs, of which `n_planted` contain the same labeled 4-cycle."""
    rng = np.random.default_rng(seed)
    graphs = []
    for index in range(40):
        graph = nx.gnm_random_graph(12, 10 if index < n_planted else 14, rng)
        labels = rng.choice(list("CNO"), 12).tolist()
        if index < n_planted:
            nx.add_cycle(graph, range(4))
            labels[:4] = "CNCO"
        nx.set_node_attributes(graph, dict(enumerate(labels)), "label")
        graphs.append(graph)
    return graphs


def estimate_rejection_rate(make_data, n_trials, *arguments):
    """Return a table row with the fraction of `n_trials` data sets with a significant pattern."""

    def run_trial(seed):
        test = SignificanceWrapper(*arguments, n_resamples=19, random_state=10**6 + seed)
        return test.fit(make_data(seed)).significant_.any()

    rejections = Parallel(-1)(map(delayed(run_trial), range(n_trials)))
    return {"data sets": n_trials, "significant": np.mean(rejections)}


def measure_error_rates():
    trials = [(GraphNull(move), 400) for move in ("xswap", "localswap", "flip")]
    trials.append((GraphNull(preserve="clustering"), 400))
    trials.append((GraphNull(preserve="path_length", n_steps=20), 100))
    rows = [
        {"null": repr(null)}
        | estimate_rejection_rate(
            make_configuration_graph, count, find_communities, null, "modularity"
        )
        for null, count in trials
    ]
    print_table("Configuration-model graphs with significant communities", rows)
    test = SignificanceWrapper(find_communities, GraphNull(), "modularity", random_state=0)
    print_table("The communities of football", test.fit(load_graph("football")).summary())
    rows = [
        {"graphs with the ring": n_planted, "statistic": statistic}
        | estimate_rejection_rate(
            lambda seed, n_planted=n_planted: make_labeled_graphs(seed, n_planted),
            n_trials,
            SubgraphMiner(6, 5),
            GraphNull(),
            statistic,
        )
        for n_planted, n_trials, statistic in (
            (0, 200, "surprise"),
            (12, 30, "surprise"),
            (12, 30, "support"),
        )
    ]
    print_table("Lists of graphs with a significant subgraph", rows)


def make_heavy_tailed_graph(seed, directed=False):
    """Return a random igraph Graph of 150 nodes with Pareto-distributed node weights.

    The odds of an edge are a product of node weights, so the graph is uniform given its degrees.
    """
    rng = np.random.default_rng(seed)
    weights = rng.pareto(1.5, (2, 150)) + 1
    odds = np.outer(weights[0], weights[int(directed)]) / (600 if directed else 300)
    cells = np.triu(rng.random(odds.shape) < odds / (1 + odds), 1)
    cells |= np.tril(rng.random(odds.shape) < odds / (1 + odds), -1) if directed else cells.T
    return igraph.Graph.Adjacency(cells.tolist(), "directed" if directed else "undirected")


def measure_pattern_error_rates():
    make_directed = partial(make_heavy_tailed_graph, directed=True)
    louvain_miner = igraph.Graph.community_multilevel
    cases = {
        "motifs of 3": (make_heavy_tailed_graph, MotifMiner(3), GraphNull()),
        "motifs of 4": (make_heavy_tailed_graph, MotifMiner(4), GraphNull()),
        "directed motifs of 3": (make_directed, MotifMiner(3), GraphNull()),
        "directed motifs of 4": (make_directed, MotifMiner(4), GraphNull()),
        "the same, reciprocity kept": (
            make_directed,
            MotifMiner(4),
            GraphNull(preserve="reciprocity"),
        ),
        "motifs of 4, strata": (
            make_heavy_tailed_graph,
            MotifMiner(4),
            GraphNull(strata=np.arange(150) % 3),
        ),
        "rich club": (make_heavy_tailed_graph, None, GraphNull(), "rich_club"),
        "single communities": (make_heavy_tailed_graph, louvain_miner, GraphNull(), "cohesion"),
    }
    rows = [
        {"test": name} | estimate_rejection_rate(make_data, 400, *arguments)
        for name, (make_data, *arguments) in cases.items()
    ]
    print_table("Random graphs with heavy-tailed degrees", rows)


if __name__ == "__main__":
    parts = {
        "single_patterns": measure_pattern_error_rates,
        "centering": measure_centering,
        "error_rates": measure_error_rates,
        "mixing": measure_mixing,
        "mixing_while_kept": measure_constrained_mixing,
    }
    for name, run_part in parts.items():
        random.seed(0)  # igraph uses Python's generator.
        if name in sys.argv or len(sys.argv) == 1:
            run_part()
