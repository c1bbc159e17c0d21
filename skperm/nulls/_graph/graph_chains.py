"""The chains on graphs that preserve degrees, without penalties on other statistics."""

from dataclasses import dataclass

import numpy as np

from ..._data.adapters.graph_containers import GraphContainer
from ..._data.graphs import Graphs
from .._chains.chain import Chain
from .switch_kernel import (
    allocate_edge_table,
    count_moved_edges,
    draw_slot_permutation,
    switch_edges,
)
from .walk_kernel import FLIP, LOCALSWAP, N_CHANGES, XSWAP, advance_graphs

MOVES = {"xswap": XSWAP, "localswap": LOCALSWAP, "flip": FLIP}


@dataclass
class GraphState:
    """A chain state in which ``edges[slot]`` has the labels of X's edge ``edge_indices[slot]``."""

    edges: np.ndarray
    edge_indices: np.ndarray
    penalty_tables: np.ndarray

    def copy(self) -> GraphState:
        return GraphState(self.edges.copy(), self.edge_indices, self.penalty_tables.copy())


class GraphChain(Chain):
    """A chain on adjacency lists that makes one proposal of type `move` per edge in each step."""

    is_serial = True
    preserves = (False, False)

    def __init__(
        self, graphs: Graphs, move: int, container: GraphContainer, strata: np.ndarray | None = None
    ) -> None:
        self.strata = np.zeros(graphs.n_nodes, np.int64) if strata is None else strata
        self.graphs = graphs
        self.move = move
        self.is_labeled = container.has_edge_labels()
        self.movable = np.flatnonzero(_can_move(graphs, move))
        self.can_move = len(self.movable) > 0
        self.penalty_tables = np.zeros((graphs.n_graphs, N_CHANGES + 1, 2))
        degrees = graphs.compute_degrees().astype(float)
        self.step_cost = 300 * graphs.n_graphs + 30 * degrees.sum() + degrees @ degrees / 4

    def start(self, seed: int) -> GraphState:
        edge_indices = draw_slot_permutation(self.graphs.edge_starts, seed)
        return GraphState(self.graphs.edges[edge_indices], edge_indices, self.penalty_tables.copy())

    def advance(self, chain_state: GraphState, seed: int, first_step: int, last_step: int) -> None:
        layout = self.graphs.node_starts, self.graphs.edge_starts, self.movable, self.strata
        move_options = self.move, self.preserves, chain_state.penalty_tables
        advance_graphs(chain_state.edges, *layout, *move_options, seed, first_step, last_step)

    def compute_distance(self, chain_state: GraphState) -> float:
        """Return the fraction of edges that are not in X, averaged with slower-mixing distances.

        These are the fraction of changed endpoints if edges have labels, and for FLIP the total
        absolute change of the degrees divided by their sum.
        """
        graphs = self.build_sample(chain_state)
        n_edges = len(chain_state.edges)
        fractions = [count_moved_edges(graphs.edges, self.graphs.edges) / n_edges]
        if self.is_labeled:
            n_unchanged = sum(
                np.sum(new == old)
                for new in graphs.unpack_edges()
                for old in self.graphs.unpack_edges()
            )
            fractions.append(1 - n_unchanged / (2 * n_edges))
        if self.move == FLIP:
            fractions.append(
                np.abs(graphs.compute_degrees() - self.graphs.compute_degrees()).sum()
                / (2 * n_edges)
            )
        return float(np.mean(fractions))

    def build_sample(self, chain_state: GraphState) -> Graphs:
        edges = np.empty_like(chain_state.edges)
        edges[chain_state.edge_indices] = chain_state.edges
        return self.graphs.with_edges(edges)


class SweepChain(GraphChain):
    """XSwap in sweeps over the edge list, which is faster as it needs no adjacency lists."""

    def __init__(self, graphs: Graphs, container: GraphContainer) -> None:
        super().__init__(graphs, XSWAP, container)
        self.step_cost = 50 * graphs.n_graphs + 10 * len(graphs.edges)
        self.layout = (
            np.arange(graphs.n_graphs + 1),
            graphs.edge_starts,
            np.full(graphs.n_graphs, graphs.directed),
        )
        self.ignores_direction: bool | None = None

    def advance(self, chain_state: GraphState, seed: int, first_step: int, last_step: int) -> None:
        buffer = allocate_edge_table(len(chain_state.edges))
        switch_edges(
            chain_state.edges,
            *self.layout,
            self.ignores_direction,
            buffer,
            seed,
            first_step,
            last_step,
        )


def _can_move(graphs: Graphs, move: int) -> np.ndarray:
    """Return a mask of the members of `graphs` that a move of type `move` can change."""
    sources, targets = graphs.list_arcs()
    members = graphs.get_node_graph_indices()
    degrees = graphs.compute_degrees()
    in_degrees = np.bincount(targets, minlength=graphs.n_nodes)
    # Rank the nodes by degree. The degrees determine the graph exactly when every node with
    # in-degree d gets its edges from the d top-ranked other nodes. Any other edge is unforced.
    order = np.lexsort((-in_degrees, -degrees, members))
    ranks = np.argsort(order) - graphs.node_starts[members]
    is_unforced = ranks[sources] - (ranks[sources] > ranks[targets]) >= in_degrees[targets]
    movable_nodes = sources[is_unforced]
    if move == LOCALSWAP and len(movable_nodes):
        # Each end of the middle edge needs a neighbor that the other lacks.
        lower, upper = graphs.unpack_edges()
        movable_nodes = lower[
            graphs.count_edge_triangles() + 1 < np.minimum(degrees[lower], degrees[upper])
        ]
    if move == FLIP:
        has_degree_step = (np.diff(degrees[order]) == -1) & (np.diff(members) == 0)
        movable_nodes = np.concatenate([movable_nodes, order[1:][has_degree_step]])
    return np.bincount(members[movable_nodes], minlength=graphs.n_graphs) > 0
