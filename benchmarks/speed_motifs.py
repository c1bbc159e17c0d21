"""Motifs and Louvain's method compared with igraph: python speed_motifs.py"""

from functools import partial

import igraph
from _common import compute_geometric_mean, measure_seconds, print_table
from _graph_data import load_igraph

from skperm import GraphNull, MotifMiner, SignificanceWrapper


def count_rewired_motifs(graph, size):
    """Return igraph's counts of the motifs of `size` nodes in a rewired copy of `graph`."""
    sample = graph.copy()
    sample.rewire(10 * graph.ecount())
    return sample.motifs_randesu(size)


def time_resample(miner, graph, n_resamples=999):
    """Return the seconds of a complete fit with its reference samples, divided by `n_resamples`."""
    test = SignificanceWrapper(miner, GraphNull(), n_resamples=n_resamples, random_state=0)
    return measure_seconds(partial(test.fit, graph)) / n_resamples


def benchmark_motifs():
    igraph.set_random_number_generator(None)  # igraph's generator is faster than Python's.
    rows = []
    for name in ("football", "power", "ca_grqc", "ecoli"):
        graph = load_igraph(name)
        rows.append({"graph": name})
        for size in (3, 4):
            skperm_seconds = time_resample(MotifMiner(size), graph)
            peer = measure_seconds(partial(count_rewired_motifs, graph, size))
            rows[-1] |= {
                f"size {size}, ms": 1e3 * skperm_seconds,
                f"speed-up {size}": peer / skperm_seconds,
            }
    table = print_table("A whole resample, and its lead over rewire and motifs_randesu", rows)
    print(
        f"geometric mean at size 4, undirected: "
        f"{compute_geometric_mean(table['speed-up 4'][:3]):.3g}"
    )
    enron = time_resample(MotifMiner(4), load_igraph("email_enron"), 99)
    print(f"email_enron at size 4: {1e3 * enron:.3g} ms")


def benchmark_louvain():
    rows = []
    for name in ("football", "power", "ca_grqc"):
        graph = load_igraph(name)
        samples = GraphNull().fit(graph).sample(20)
        baseline_seconds = (
            measure_seconds(
                lambda samples=samples: [sample.community_multilevel() for sample in samples]
            )
            / 20
        )
        skperm_seconds = time_resample(igraph.Graph.community_multilevel, graph, 199)
        rows.append(
            {
                "graph": name,
                "bare ms": 1e3 * baseline_seconds,
                "test over bare": skperm_seconds / baseline_seconds,
            }
        )
    print_table("A resample with igraph's Louvain, over the clustering of a sample alone", rows)


if __name__ == "__main__":
    benchmark_louvain()
    benchmark_motifs()
