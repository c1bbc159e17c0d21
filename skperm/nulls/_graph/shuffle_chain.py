"""Permute the weights and other attributes of the edges, which themselves stay in place."""

import numpy as np

from ..._data.graphs import Graphs, pack_edges
from .._chains.chain import Chain
from .class_chain import ClassChain
from .graph_chains import GraphState


class ShuffleChain(Chain):
    """A chain whose every step is an independent, uniform permutation within the edge `classes`."""

    pilot_chains = 1

    def __init__(self, classes: ClassChain) -> None:
        self.classes = classes
        _, class_starts, are_oriented = classes.layout
        class_sizes = np.diff(class_starts)
        self.class_indices = np.repeat(np.arange(len(class_sizes)), class_sizes)
        self.edges = classes.oriented_edges[classes.slot_edges]
        is_mutual = classes.reverse_indices[classes.slot_edges] >= 0
        self.is_reversible = is_mutual & ~are_oriented[self.class_indices]
        has_choice = np.any(class_sizes > 1) or np.any(self.is_reversible)
        self.can_move = bool(classes.is_labeled and has_choice)
        self.step_cost = 2e4 + 100 * len(self.edges)

    def start(self, seed: int) -> GraphState:
        return GraphState(self.edges.copy(), self.classes.slot_edges, np.empty(0))

    def advance(self, chain_state: GraphState, seed: int, first_step: int, last_step: int) -> None:
        # A step does not depend on the state, so only the last one is needed.
        rng = np.random.default_rng([seed % 2**64, last_step])
        order = rng.permutation(len(self.edges))
        edges = self.edges[order[np.argsort(self.class_indices[order], kind="stable")]]
        sources, targets = self.classes.graphs.with_edges(edges).unpack_edges()
        is_reversed = self.is_reversible & (rng.random(len(edges)) < 0.5)
        chain_state.edges[:] = np.where(is_reversed, pack_edges(targets, sources), edges)

    def compute_distance(self, chain_state: GraphState) -> float:
        """Return the fraction of edges whose attributes have moved."""
        return float(np.mean(chain_state.edges != self.edges))

    def estimate_mixing_steps(self, distances: dict[int, np.ndarray]) -> float:
        return 1.0

    def build_sample(self, chain_state: GraphState) -> Graphs:
        return self.classes.build_sample(chain_state)
