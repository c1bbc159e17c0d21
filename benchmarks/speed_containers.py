"""Time each component in each container at three sizes: python speed_containers.py [word ...]

A whole test of 999 resamples is estimated from two short ones. The data are generated, and no
kernel was tuned on them. Words select the rows whose names contain them.
"""

import gc
import sys
import time
import warnings

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
from _common import print_table
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.mixture import GaussianMixture

from skperm import (
    BiMDL,
    GaussianNull,
    GraphNull,
    HoldoutWrapper,
    ItemsetMiner,
    KMeansBiclustering,
    LabelNull,
    MeanVarNull,
    MotifMiner,
    PairMiner,
    RuleMiner,
    ShuffleNull,
    SignificanceWrapper,
    SubgraphMiner,
    SwapNull,
)
from skperm.datasets import make_baskets, make_margin_noise

SCALES = {"small": 1, "large": 10, "10 x large": 100}
TABLES = {
    "array": lambda X: X,
    "frame": pd.DataFrame,
    "nullable": lambda X: pd.DataFrame(X).convert_dtypes(),
    "polars": pl.DataFrame,
    "pyarrow": lambda X: pl.DataFrame(X).to_arrow(),
    "sparse": sparse.csr_array,
    "sparse frame": lambda X: pd.DataFrame.sparse.from_spmatrix(sparse.csr_array(X)),
}
DENSE_TABLES = {kind: convert for kind, convert in TABLES.items() if "sparse" not in kind}
NUMBERED_TABLES = {kind: TABLES[kind] for kind in TABLES if kind not in ("polars", "pyarrow")}
GRAPHS = {
    "sparse": lambda G: nx.to_scipy_sparse_array(G, weight=None),
    "networkx": lambda G: G,
    "igraph": igraph.Graph.from_networkx,
    "array": lambda G: nx.to_numpy_array(G, dtype=bool) if len(G) <= 1000 else None,
    "frame": lambda G: nx.to_pandas_adjacency(G, dtype=bool) if len(G) <= 1000 else None,
}
GRAPH_LISTS = {
    "networkx": lambda graphs: graphs,
    "sparse": lambda graphs: list(map(GRAPHS["sparse"], graphs)),
    "array": lambda graphs: list(map(GRAPHS["array"], graphs)),
}


def make_binary_table(scale):
    return make_baskets(300 * scale, 70, density=0.06, random_state=1).to_numpy()


def make_matrix(scale):
    return make_margin_noise((30 * scale, 18), random_state=1)


def make_graph(scale):
    return nx.powerlaw_cluster_graph(70 * scale, 3, 0.3, seed=1)


def make_small_graph(scale):
    return make_graph(1 + scale // 10 * 2) if scale < 100 else None


def make_graph_list(scale):
    return [nx.gnm_random_graph(9, 9, seed=seed) for seed in range(8 * scale)]


def iter_cases():
    """Yield the name, estimator, data generator and container converters of each case."""
    test = SignificanceWrapper
    itemsets = ItemsetMiner(0.015, max_len=3)
    basket_tests = {
        **{
            s: test(itemsets, SwapNull(), s)
            for s in ("interaction", "surprise", "lift", "leverage", "support")
        },
        **{
            f"rules {s}": test(RuleMiner(0.015, max_len=3), SwapNull(), s)
            for s in ("interaction", "surprise", "confidence")
        },
        **{c: test(itemsets, SwapNull(), correction=c) for c in ("threshold", "conditional")},
        **{s: test(None, SwapNull(), s) for s in ("c_score", "nodf")},
        "groups": test(itemsets, SwapNull(), pattern_groups="size"),
        "fdr": test(itemsets, SwapNull(), correction="fdr"),
        "pairs": test(PairMiner(), SwapNull()),
        "fisher": test(itemsets, LabelNull()),
        "holdout": HoldoutWrapper(itemsets, SwapNull()),
        "strata": test(itemsets, SwapNull(KMeans(3))),
        "shuffled itemsets": test(itemsets, ShuffleNull()),
        "fpgrowth": test(ItemsetMiner(0.04, max_len=2, algorithm="fpgrowth"), SwapNull()),
    }
    matrix_tests = {
        **{
            m: test(None, MeanVarNull(m, n_steps=8), "correlation")
            for m in ("exchange", "rotation", "mask", "discretized")
        },
        "neg_inertia": test(KMeans(3), GaussianNull()),
        "explained_variance": test(PCA(3), ShuffleNull()),
        "components": test(PCA(3), ShuffleNull(n_components=1)),
        "clouds": test(KMeans(3), GaussianNull(KMeans(2))),
        "studentized": test(None, ShuffleNull(), "correlation", correction="studentized"),
        "association": test(None, LabelNull()),
        "cv_score": test(Ridge(), LabelNull()),
        "importance": test(Ridge(), LabelNull(), "importance"),
        "contrast": test(KMeansBiclustering(), ShuffleNull("all")),
        "majority": test(KMeansBiclustering(norm="l1"), ShuffleNull("all"), "majority"),
        "nats_saved": test(BiMDL(), ShuffleNull()),
    }
    row_pair_tests = {
        "row_correlation": test(None, ShuffleNull("rows"), "row_correlation"),
        "silhouette": test(KMeans(3), GaussianNull(), "silhouette"),
    }
    communities = nx.community.label_propagation_communities
    graph_tests = {
        **{
            s: test(None, GraphNull(), s)
            for s in ("triangles", "clustering", "path_length", "assortativity")
        },
        **{m: test(None, GraphNull(m), "triangles") for m in ("localswap", "flip")},
        "motifs": test(MotifMiner(4), GraphNull()),
        "rich_club": test(None, GraphNull(), "rich_club"),
        "keep clustering": test(None, GraphNull(preserve="clustering"), "assortativity"),
    }
    networkx_tests = {
        s: test(communities, GraphNull(), s) for s in ("modularity", "neg_ncut", "cohesion")
    }
    itemset_constraint_tests = {"kept itemset": test(itemsets, SwapNull(itemsets=[(0, 1)]))}
    path_constraint_tests = {
        "keep paths": test(None, GraphNull(preserve="path_length"), "triangles")
    }
    for tests, make_data, containers in (
        (basket_tests, make_binary_table, TABLES),
        (itemset_constraint_tests, make_binary_table, NUMBERED_TABLES),
        (matrix_tests, make_matrix, TABLES),
        (row_pair_tests, lambda scale: make_matrix(scale)[::2], TABLES),
        ({"score": test(GaussianMixture(2), GaussianNull())}, make_matrix, DENSE_TABLES),
        (graph_tests, make_graph, GRAPHS),
        (networkx_tests, make_graph, {"networkx": GRAPHS["networkx"]}),
        (path_constraint_tests, make_small_graph, GRAPHS),
        ({"subgraphs": test(SubgraphMiner(0.6), GraphNull())}, make_graph_list, GRAPH_LISTS),
    ):
        yield from ((name, test, make_data, containers) for name, test in tests.items())


def make_target(test, X):
    """Return alternating binary labels for X if `test` uses LabelNull, or else None."""
    return np.arange(X.shape[0]) % 2 if isinstance(test.null, LabelNull) else None


def estimate_test_seconds(test, X):
    """Return the CPU seconds of a test with 999 resamples, extrapolated from two shorter tests.

    Tests with batched label permutations are timed at full length.
    """

    def time_fit(n_resamples):
        gc.collect(0)
        started = time.process_time()
        test.set_params(n_resamples=n_resamples, random_state=0).fit(X, make_target(test, X))
        return time.process_time() - started

    if isinstance(test.null, LabelNull) and not isinstance(test.miner, Ridge):
        return min(
            time_fit(999), time_fit(999)
        )  # A short test would not fill a batch of permutations.
    n_resamples = 4
    short_seconds = time_fit(1)
    short_seconds = min(short_seconds, time_fit(1)) if short_seconds < 0.5 else short_seconds
    while (
        long_seconds := time_fit(n_resamples)
    ) < 0.05 + 1.2 * short_seconds and n_resamples < 999:
        n_resamples = min(4 * n_resamples, 999)
    return short_seconds + (long_seconds - short_seconds) * 998 / (n_resamples - 1)


def measure_case(name, test, make_data, containers):
    """Return a table row with the best time per size and the slowest container's time ratio."""
    row = {"part": name}
    slowest = (0, "")
    for convert in containers.values():  # Trigger JIT compilation.
        test.set_params(n_resamples=2).fit(X := convert(make_data(1)), make_target(test, X))
    for size, scale in SCALES.items():
        data = make_data(scale)
        inputs = (
            {} if data is None else {kind: convert(data) for kind, convert in containers.items()}
        )
        times = {
            kind: estimate_test_seconds(test, X) for kind, X in inputs.items() if X is not None
        }
        row[f"{size} s"] = min(times.values(), default=np.nan)
        slowest = max(
            [slowest, *((t / row[f"{size} s"], f"{kind}, {size}") for kind, t in times.items())]
        )
    gc.collect()
    row |= {
        "growth": row["10 x large s"] / row["large s"],
        "slowest": slowest[0],
        "which is": slowest[1],
    }
    print(row, file=sys.stderr, flush=True)
    return row


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    gc.disable()  # One full collection would take longer than a short run.
    chosen = [
        case for case in iter_cases() if any(word in case[0] for word in sys.argv[1:] or [""])
    ]
    print_table(
        "A whole test in the fastest container, and the slowest over that",
        [measure_case(*c) for c in chosen],
    )
