"""The packed form of a graph or of a list of graphs, and statistics computed on it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .graph_kernels import (
    HALF_WORD_BITS,
    LOW_HALF_MASK,
    build_sorted_csr,
    count_triangles_by_edge,
    sum_path_lengths,
)

_SOURCES_PER_CALL = 1024  # A kernel cannot be interrupted, so Ctrl-C acts between calls.


@dataclass(frozen=True)
class Graphs:
    """A disjoint union of simple graphs, with nodes and edges indexed consecutively across them.

    Labels and weights are stored in the container, by edge index.
    """

    edges: np.ndarray
    node_starts: np.ndarray
    edge_starts: np.ndarray
    directed: bool

    @classmethod
    def from_edges(cls, edges: np.ndarray, n_nodes: int, directed: bool) -> Graphs:
        return cls(edges, np.array([0, n_nodes]), np.array([0, len(edges)]), directed)

    @classmethod
    def concatenate(cls, graphs: list[Graphs]) -> Graphs:
        """Return the disjoint union of `graphs`, each of which must be a single graph."""
        node_starts = np.cumsum([0, *(graph.n_nodes for graph in graphs)])
        edge_starts = np.cumsum([0, *(len(graph.edges) for graph in graphs)])
        shifts = np.repeat(node_starts[:-1], np.diff(edge_starts))
        edges = np.concatenate([graph.edges for graph in graphs]) + pack_edges(shifts, shifts)
        return cls(edges, node_starts, edge_starts, graphs[0].directed)

    @property
    def n_nodes(self) -> int:
        return int(self.node_starts[-1])

    @property
    def n_graphs(self) -> int:
        return len(self.node_starts) - 1

    def with_edges(self, edges: np.ndarray) -> Graphs:
        return Graphs(edges, self.node_starts, self.edge_starts, self.directed)

    def extract_graph(self, index: int) -> Graphs:
        """Return the graph at `index`, with its nodes indexed from 0."""
        start, stop = self.node_starts[index : index + 2].tolist()
        edges = self.edges[self.edge_starts[index] : self.edge_starts[index + 1]]
        return Graphs.from_edges(
            edges - np.uint64(start << 32 | start), stop - start, self.directed
        )

    def get_node_graph_indices(self) -> np.ndarray:
        """Return for each node the index of the graph that contains it."""
        return np.repeat(np.arange(self.n_graphs), np.diff(self.node_starts))

    def get_edge_graph_indices(self) -> np.ndarray:
        """Return for each edge the index of the graph that contains it."""
        return np.repeat(np.arange(self.n_graphs), np.diff(self.edge_starts))

    def unpack_edges(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the source and the target of each edge."""
        return (self.edges >> HALF_WORD_BITS).view(np.int64), (self.edges & LOW_HALF_MASK).view(
            np.int64
        )

    def list_arcs(self) -> tuple[np.ndarray, np.ndarray]:
        """Return sources and targets, with each undirected edge once in each direction."""
        sources, targets = self.unpack_edges()
        if self.directed:
            return sources, targets
        return np.concatenate([sources, targets]), np.concatenate([targets, sources])

    def compute_degrees(self) -> np.ndarray:
        """Return the degree of each node, or its out-degree if the graphs are directed."""
        return np.bincount(self.list_arcs()[0], minlength=self.n_nodes)

    def to_csr(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the adjacency `indptr` and sorted `indices`, and each entry's edge index."""
        return build_sorted_csr(self.edges, self.n_nodes, self.directed)

    def to_adjacency(self) -> sparse.csr_array:
        """Return the unweighted adjacency matrix, with integer entries."""
        arcs = self.list_arcs()
        return sparse.csr_array((np.ones(len(arcs[0]), np.int64), arcs), (self.n_nodes,) * 2)

    def count_edge_triangles(self) -> np.ndarray:
        """Return the number of triangles that contain each edge. The graphs must be undirected."""
        if self.directed:
            raise ValueError(
                "Triangles and clustering are defined for undirected graphs. Pass X + X.T or "
                "X.to_undirected(), or use a function of your own."
            )
        return count_triangles_by_edge(*self.to_csr())


def pack_edges(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return sources.astype(np.uint64) << HALF_WORD_BITS | targets.astype(np.uint64)


# The names of the next four functions are the public names of their statistics, via `__name__`.
def triangles(graphs: Graphs) -> float:
    """Return the number of triangles."""
    return float(graphs.count_edge_triangles().sum() // 3)


def clustering(graphs: Graphs) -> float:
    """Return the mean local clustering coefficient; nodes of degree below 2 count as 0."""
    triangle_counts = np.tile(graphs.count_edge_triangles(), 2)
    degrees = graphs.compute_degrees()
    closed_pair_counts = np.bincount(graphs.list_arcs()[0], triangle_counts, graphs.n_nodes)
    return float(np.sum(closed_pair_counts / np.maximum(degrees * (degrees - 1), 1))) / max(
        graphs.n_nodes, 1
    )


def path_length(graphs: Graphs) -> float:
    """Return the mean distance over the ordered pairs of distinct, connected nodes; 0 if none."""
    indptr, neighbors, _ = graphs.to_csr()
    total = n_pairs = 0
    for start in range(0, graphs.n_nodes, _SOURCES_PER_CALL):
        stop = min(start + _SOURCES_PER_CALL, graphs.n_nodes)
        length, count = sum_path_lengths(indptr, neighbors, start, stop)
        total = total + length
        n_pairs = n_pairs + count
    return total / max(n_pairs, 1)


def assortativity(graphs: Graphs) -> float:
    """Return Pearson's r of source out-degree and target in-degree, or 0 if either is constant."""
    if not len(graphs.edges):
        return 0.0
    return compute_pearson_r(*(np.bincount(ends)[ends] for ends in graphs.list_arcs()))


def compute_pearson_r(x: np.ndarray, y: np.ndarray) -> float:
    """Return Pearson's r of `x` and `y`, or 0 if either is constant."""
    x = x - x.mean()
    y = y - y.mean()
    norm_product = np.sqrt((x @ x) * (y @ y))
    return float(x @ y / norm_product) if norm_product else 0.0
