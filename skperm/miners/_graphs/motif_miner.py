"""Network motifs."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from ..._checks import check_count
from ..._data.adapters.graph_input import read_graphs
from ..._data.graphs import Graphs, pack_edges
from ..._data.labels import make_object_array
from .motif_kernel import build_directed_adjacency, count_directed, count_undirected
from .motifs import enumerate_directed_motifs, list_undirected_motifs

MAX_DIRECTED = 10**10


class MotifMiner(BaseEstimator):
    """Count every kind of connected induced subgraph of 3 or 4 nodes.

    X is a graph, directed or not, in any form that :class:`GraphNull` takes. Weights and labels are
    ignored, and a list of graphs counts as one.

    Parameters
    ----------
    size : {3, 4}, default=3

    Attributes
    ----------
    patterns_ : ndarray of Motif
        All 2, 6, 13 or 199 kinds, whether or not they occur. Each is a str with its name, and has
        ``edges`` and ``to_networkx()``. Directed triads have their census codes.
    counts_ : ndarray of int

    Examples
    --------
    >>> import networkx as nx
    >>> from skperm import MotifMiner
    >>> miner = MotifMiner().fit(nx.karate_club_graph())
    >>> miner.patterns_.tolist(), miner.counts_
    (['path', 'triangle'], array([393,  45]))
    """

    def __init__(self, size: int = 3) -> None:
        self.size = size

    def fit(self, X: Any, y: Any = None) -> Self:
        """Count the motifs of a graph. `y` is ignored."""
        return self.fit_packed(read_graphs(X)[1])

    def fit_packed(self, graphs: Graphs) -> Self:
        """Count the motifs of `graphs`, the packed form that `read_graphs` returns."""
        if check_count(self.size, "size", 3) > 4:
            raise ValueError(f"size must be 3 or 4; got {self.size}.")
        if graphs.directed:
            _check_enumerable(graphs, self.size)
        motifs = (
            enumerate_directed_motifs(self.size)[0]
            if graphs.directed
            else list_undirected_motifs(self.size)
        )
        self.patterns_ = make_object_array(motifs)
        self.counts_ = count_motifs(graphs, self.size)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


def count_motifs(graphs: Graphs, size: int) -> np.ndarray:
    """Return the count of each motif of `size` nodes, in the order of ``MotifMiner.patterns_``."""
    n_nodes = graphs.n_nodes
    if not graphs.directed:
        return count_undirected(graphs.edges, n_nodes, size)
    motifs, motif_index_of = enumerate_directed_motifs(size)
    adjacency = build_directed_adjacency(graphs.edges, n_nodes)
    root = 0
    counts = np.zeros(len(motifs) + 1, np.int64)
    first = 0
    while root < n_nodes:
        root, first = count_directed(adjacency, size, root, first, motif_index_of, counts)
    return counts[:-1]


def _check_enumerable(graphs: Graphs, size: int) -> None:
    """Raise ValueError if over `MAX_DIRECTED` subgraphs of `size` nodes would be enumerated."""
    pairs = np.unique(pack_edges(*np.sort(graphs.unpack_edges(), axis=0)))
    if (n_subgraphs := count_undirected(pairs, graphs.n_nodes, size).sum()) > MAX_DIRECTED:
        raise ValueError(
            f"The graph has {n_subgraphs:,} subgraphs of {size} nodes. Directed ones are counted "
            f"one by one, up to {MAX_DIRECTED:,}. Use a smaller size, or an undirected graph."
        )
