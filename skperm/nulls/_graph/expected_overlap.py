"""The expected number of edges that a graph has in common with X once its chain has mixed.

Clustering and path length are invariant under node permutations. A graph therefore has the same
stationary probability as any copy in which equivalent nodes are permuted, and the mean overlap of
those copies with X is the baseline to which its own overlap converges.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..._data.graphs import Graphs


class ExpectedOverlap:
    """A callable that returns the mean edge overlap with X over permutations of equivalent nodes.

    Nodes are equivalent if, in X (the constructor's `graphs`), they have the same component, the
    same stratum, and the same degree toward each stratum.
    """

    def __init__(self, graphs: Graphs, strata: np.ndarray) -> None:
        adjacency = graphs.to_adjacency()
        # Hash each node's degrees toward all strata as a sum of random codes, one per stratum.
        codes = np.random.default_rng(0).integers(2**40, size=strata.max() + 1)
        class_keys = connected_components(adjacency)[1], strata, adjacency @ codes[strata]
        _, self.classes, sizes = np.unique(
            class_keys, axis=1, return_inverse=True, return_counts=True
        )
        self.classes = self.classes.ravel()
        self.n_classes = len(sizes)
        arcs = self._count_class_arcs(graphs).tocoo()
        n_pairs = sizes[arcs.row] * (sizes[arcs.col] - (arcs.row == arcs.col))
        self.densities = sparse.csr_array((arcs.data / n_pairs, arcs.coords), shape=arcs.shape)

    def __call__(self, graphs: Graphs) -> float:
        return float((self._count_class_arcs(graphs) * self.densities).sum() / 2)

    def _count_class_arcs(self, graphs: Graphs) -> sparse.csr_array:
        """Return the number of arcs of `graphs` between each pair of node classes."""
        sources, targets = (self.classes[endpoints] for endpoints in graphs.list_arcs())
        return sparse.csr_array(
            (np.ones(len(sources)), (sources, targets)), shape=(self.n_classes,) * 2
        )
