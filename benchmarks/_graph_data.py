"""Load and compare the graphs of the benchmarks."""

import igraph
import networkx as nx
import numpy as np
from _common import DATA_DIRECTORY
from scipy import sparse


def load_graph(name):
    """Return the adjacency matrix of the graph `name` as a symmetric CSR array."""
    graph = nx.read_edgelist(DATA_DIRECTORY / f"{name}.edges.gz", nodetype=int)
    return nx.to_scipy_sparse_array(graph, sorted(graph))


def load_igraph(name):
    """Return the graph `name` as an igraph Graph, which is directed for an ".arcs" file."""
    (path,) = [*DATA_DIRECTORY.glob(f"{name}.edges.gz"), *DATA_DIRECTORY.glob(f"{name}.arcs.gz")]
    edges = np.unique(np.loadtxt(path, int), return_inverse=True)[1].reshape(-1, 2)
    return igraph.Graph(edges.tolist(), directed=".arcs" in path.name)


def list_edges(X):
    """Return the edges of the symmetric adjacency matrix X as pairs (i, j) with i <= j."""
    return list(zip(*(nodes.tolist() for nodes in sparse.triu(X).nonzero()), strict=True))


def compute_moved_fraction(X, sample):
    """Return the fraction of the nonzero entries of X that are zero in `sample`."""
    return 1 - X.multiply(sample).sum() / X.nnz


def run_chain_once(null, seed):
    """Return the graph after one run of the chain of `null`. A sample takes two, via the hub."""
    chain = null._chain
    chain_state = chain.run(chain.start(seed), seed + 10**6, 0, null.n_steps_)
    return null.data_.container.restore(chain.build_sample(chain_state))
