"""XSwap within classes of edges, which preserves each node's degree in every class.

Edges are in one class if they join the same pair of strata and, if reciprocity is preserved, are
all mutual or all one-way. A mutual pair of arcs moves as one undirected edge.
"""

import numpy as np
import pandas as pd

from ..._data.adapters.graph_containers import GraphContainer
from ..._data.graphs import Graphs, pack_edges
from .graph_chains import GraphState, SweepChain
from .switch_kernel import draw_slot_permutation

_MIN_TRIAL_STEPS = 20
_TRIAL_PROPOSALS = 20_000


class ClassChain(SweepChain):
    """A sweep chain whose edge slots are sorted by class.

    Before shuffling, slot s has the edge ``slot_edges[s]``. An undirected edge is oriented from its
    lower stratum to its higher.
    """

    def __init__(
        self,
        graphs: Graphs,
        container: GraphContainer,
        strata: np.ndarray,
        preserves_reciprocity: bool,
    ) -> None:
        super().__init__(graphs, container)
        sources, targets = graphs.unpack_edges()
        self.reverse_indices = np.full(len(sources), -1)
        if preserves_reciprocity:
            self.reverse_indices = pd.Index(graphs.edges).get_indexer(pack_edges(targets, sources))
            self.ignores_direction = True
        is_undirected = (self.reverse_indices >= 0) | (not graphs.directed)
        source_strata = strata[sources]
        target_strata = strata[targets]
        is_reversed = is_undirected & (
            (source_strata > target_strata)
            | ((source_strata == target_strata) & (sources > targets))
        )
        self.oriented_edges = np.where(is_reversed, pack_edges(targets, sources), graphs.edges)
        first = np.where(is_reversed, target_strata, source_strata)
        second = np.where(is_reversed, source_strata, target_strata)
        classes = np.stack([second, first, is_undirected, graphs.get_edge_graph_indices()])
        slot_edges = np.flatnonzero(~is_reversed | (self.reverse_indices < 0))
        self.slot_edges = slot_edges = slot_edges[np.lexsort(classes[:, slot_edges])]
        class_starts = np.flatnonzero(np.diff(classes[:, slot_edges], prepend=-1).any(axis=0))
        self.layout = (
            np.searchsorted(classes[3, slot_edges[class_starts]], np.arange(graphs.n_graphs + 1)),
            np.append(class_starts, len(slot_edges)),
            ~(is_undirected & (first == second))[slot_edges[class_starts]],
        )
        self.can_move = self.can_move and self._has_moved_in_trial()

    def _has_moved_in_trial(self) -> bool:
        """Return whether a short trial run changes the set of edges.

        Classes can block each other's node pairs, so no simple criterion tells if a move exists.
        """
        chain_state = self.start(0)
        edges = np.sort(self.graphs.edges)
        for step in range(_MIN_TRIAL_STEPS + _TRIAL_PROPOSALS // len(edges)):
            self.advance(chain_state, -1, step, step + 1)
            if not np.array_equal(np.sort(self.build_sample(chain_state).edges), edges):
                return True
        return False

    def start(self, seed: int) -> GraphState:
        edge_indices = self.slot_edges[draw_slot_permutation(self.layout[1], seed)]
        return GraphState(self.oriented_edges[edge_indices], edge_indices, self.penalty_tables)

    def build_sample(self, chain_state: GraphState) -> Graphs:
        edges = np.empty_like(self.graphs.edges)
        reverse_indices = self.reverse_indices[chain_state.edge_indices]
        reversed_edges = chain_state.edges << np.uint64(32) | chain_state.edges >> np.uint64(32)
        edges[chain_state.edge_indices] = (
            chain_state.edges
            if self.graphs.directed
            else np.minimum(chain_state.edges, reversed_edges)
        )
        edges[reverse_indices[reverse_indices >= 0]] = reversed_edges[reverse_indices >= 0]
        return self.graphs.with_edges(edges)
