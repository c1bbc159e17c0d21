"""The chain that preserves degrees exactly, and node strengths approximately.

Strengths alone are not enough. If weights are products of node activities, random graphs with
the same strengths spread each node's weight differently, join active nodes more often, and have a
lower modularity. So the chain also preserves each node's sum of log weights and, for each graph,
the assortativity by the nodes' mean log weights, or levels. These two stand in for the sufficient
statistics of log-normal weights with node effects.
"""

import math

import numpy as np
import pandas as pd

from ..._data.graphs import Graphs
from .._chains.centering import SoftChain, center_constraints
from .class_chain import ClassChain
from .graph_chains import GraphState
from .strength_kernel import CENTER, DEVIATION, MOVE_BUFFER_SHAPE, PRECISION, switch_weighted_edges
from .switch_kernel import allocate_edge_table, draw_slot_permutation

# The widths of the penalties at tolerance=1. Wider ones add variance to the nodes' sums at the
# expense of the variance within nodes, which biases modularity.
_STRENGTH_WIDTH = 0.085  # in standard errors
_MAX_RELATIVE_WIDTH = 0.034  # as a fraction of the strength
_LOG_SUM_WIDTH = 0.08  # in standard errors
_ASSORTATIVITY_WIDTH = 6.0  # in products of standardized levels
_MIN_WIDTH = 1e-100
_MIN_LEVEL_STD = 1e-6
# Most partners of an edge are within this difference of log weights or of ranks.
_NEAR_LOG_RATIO = 0.3
_NEAR_RANKS = 8
_PILOT_EDGES = 2400
_MAX_PILOT_CHAINS = 8
_TRIAL_STEPS = 1000
_CENTERING_ROUNDS = 300
_CENTERING_COST = 5e8


class StrengthChain(SoftChain):
    """A chain on the edge classes of `classes`, whose slots are sorted by class and weight.

    `weights` has a finite, non-negative value for each edge of X, and at least one is positive.
    """

    def __init__(self, classes: ClassChain, weights: np.ndarray, tolerance: float) -> None:
        self.classes = classes
        self.graphs = graphs = classes.graphs
        self.edge_index = pd.Index(graphs.edges)
        self.weights = weights / weights.max()
        self.log_weights = np.log(np.maximum(self.weights, self.weights[weights > 0].min() / 2))
        self.ignores_direction = classes.ignores_direction if graphs.directed else True
        self.levels, node_widths = self._compute_node_parameters()
        widths = np.append(node_widths, np.full(graphs.n_graphs, _ASSORTATIVITY_WIDTH))
        self.widths = np.maximum(tolerance * widths, _MIN_WIDTH)
        self.offsets = np.zeros_like(self.widths)
        self._build_slots(node_widths.size)
        self.step_cost = 50 * len(self.slots)
        self.pilot_chains = min(math.ceil(_PILOT_EDGES / len(self.slots)), _MAX_PILOT_CHAINS)
        # The penalties may forbid every move.
        self.can_move = self.has_moved_in_trial(_TRIAL_STEPS)
        if self.can_move:
            # Heavy edges move rarely, so short rounds leave noise in the offsets of their nodes.
            round_steps = np.clip(_CENTERING_COST / (_CENTERING_ROUNDS * self.step_cost), 1, 6)
            center_constraints(self, _CENTERING_ROUNDS, int(round_steps))

    def _compute_node_parameters(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each node's levels as a source and as a target, and the widths of its sums.

        The sums are of the weights and of their logarithms: over the outgoing arcs and, if the
        graphs are directed, then over the incoming arcs.
        """
        graphs = self.graphs
        arc_edges = np.tile(np.arange(len(graphs.edges)), 1 if graphs.directed else 2)
        arc_graphs = graphs.get_edge_graph_indices()[arc_edges]
        node_graphs = graphs.get_node_graph_indices()

        def compute_graph_moments(arc_values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Return for each node the mean and standard deviation over the arcs of its graph."""
            means = _compute_group_means(arc_graphs, arc_values, graphs.n_graphs)
            squares = (arc_values - means[arc_graphs]) ** 2
            variances = _compute_group_means(arc_graphs, squares, graphs.n_graphs)
            return means[node_graphs], np.sqrt(variances)[node_graphs]

        weights = self.weights[arc_edges]
        log_weights = self.log_weights[arc_edges]
        log_weight_stds = compute_graph_moments(log_weights)[1]
        levels = []
        widths = []
        for nodes in graphs.list_arcs()[: 2 if graphs.directed else 1]:
            degrees = np.bincount(nodes, minlength=graphs.n_nodes)
            mean_weights = _compute_group_means(nodes, weights, graphs.n_nodes)
            standard_errors = np.sqrt(degrees) * mean_weights * np.minimum(log_weight_stds, 1)
            max_widths = _MAX_RELATIVE_WIDTH * degrees * mean_weights
            widths.append(np.minimum(_STRENGTH_WIDTH * standard_errors, max_widths))
            widths.append(_LOG_SUM_WIDTH * np.sqrt(degrees) * log_weight_stds)
            mean_logs = _compute_group_means(nodes, log_weights, graphs.n_nodes)
            means, stds = compute_graph_moments(mean_logs[nodes])
            levels.append((mean_logs - means) / np.maximum(stds, _MIN_LEVEL_STD))
        return np.column_stack([levels[0], levels[-1]]), np.column_stack(widths)

    def _build_slots(self, first_graph_row: int) -> None:
        """Sort the edges into slots, and set the kernel's `slots` and `terms`."""
        classes = self.classes
        _, class_starts, are_oriented = classes.layout
        class_indices = np.repeat(np.arange(len(are_oriented)), np.diff(class_starts))
        edge_indices = classes.slot_edges
        edge_terms = np.column_stack([self.weights, self.log_weights])
        forward_terms = edge_terms[edge_indices]
        if self.graphs.directed:
            reverse_indices = classes.reverse_indices[edge_indices]
            are_mutual = reverse_indices >= 0
            backward_terms = edge_terms[reverse_indices] * are_mutual[:, None]
            terms = np.hstack([forward_terms, backward_terms, backward_terms, forward_terms])
            mean_logs = (forward_terms[:, 1] + backward_terms[:, 1]) / (1 + are_mutual)
        else:
            are_mutual = np.ones(len(edge_indices), bool)
            terms = np.hstack([forward_terms, forward_terms])
            mean_logs = forward_terms[:, 1]
        # The keys of different classes are further apart than _NEAR_LOG_RATIO.
        keys = mean_logs + class_indices * (np.ptp(mean_logs) + 2 * _NEAR_LOG_RATIO)
        order = np.lexsort((forward_terms[:, 0], keys))
        keys = keys[order]
        terms = terms[order]
        self.slot_edges = edge_indices[order]
        self.terms = terms.reshape(2 * len(keys), -1)
        is_tied = (np.diff(keys) == 0) & (terms[1:] == terms[:-1]).all(axis=1)
        self.tie_starts = np.flatnonzero(np.concatenate([[True], ~is_tied, [True]]))
        ranks = np.arange(len(keys))
        starts = class_starts[class_indices]
        stops = class_starts[class_indices + 1]
        near_starts = np.minimum(keys.searchsorted(keys - _NEAR_LOG_RATIO), ranks - _NEAR_RANKS)
        near_stops = np.maximum(keys.searchsorted(keys + _NEAR_LOG_RATIO), ranks + _NEAR_RANKS + 1)
        near_starts = np.maximum(near_starts, starts)
        columns = [
            near_starts,
            np.minimum(near_stops, stops) - near_starts,
            starts,
            stops - starts,
            are_oriented[class_indices],
            are_mutual,
            first_graph_row + self.graphs.get_edge_graph_indices()[edge_indices],
        ]
        self.slots = np.column_stack(columns).astype(np.uint32)

    def start(self, seed: int) -> GraphState:
        edge_indices = self.slot_edges[draw_slot_permutation(self.tie_starts, seed)]
        penalties = np.zeros((len(self.widths), 3))
        penalties[:, PRECISION] = self.widths**-2
        return GraphState(self.classes.oriented_edges[edge_indices], edge_indices, penalties)

    def advance(self, chain_state: GraphState, seed: int, first_step: int, last_step: int) -> None:
        chain_state.penalty_tables[:, CENTER] = self.offsets * self.widths
        switch_weighted_edges(
            chain_state.edges,
            self.ignores_direction,
            allocate_edge_table(len(chain_state.edges)),
            np.empty(MOVE_BUFFER_SHAPE, np.uint64),
            (self.slots, self.terms, self.levels, chain_state.penalty_tables),
            seed,
            first_step,
            last_step,
        )

    def compute_errors(self, chain_state: GraphState) -> np.ndarray:
        return chain_state.penalty_tables[:, DEVIATION] / self.widths

    def compute_distance(self, chain_state: GraphState) -> float:
        """Return the mean of the fractions of edges and of total weight that have moved."""
        original_indices = self.edge_index.get_indexer(self.build_sample(chain_state).edges)
        is_moved = original_indices < 0
        original_weights = np.where(is_moved, 0, self.weights[original_indices])
        moved_weight = np.maximum(self.weights - original_weights, 0).sum()
        return float(is_moved.mean() + moved_weight / self.weights.sum()) / 2

    def build_sample(self, chain_state: GraphState) -> Graphs:
        return self.classes.build_sample(chain_state)


def _compute_group_means(groups: np.ndarray, values: np.ndarray, n_groups: int) -> np.ndarray:
    """Return the mean of `values` in each of `n_groups` groups, or 0 for an empty group."""
    counts = np.bincount(groups, minlength=n_groups)
    return np.bincount(groups, values, n_groups) / np.maximum(counts, 1)
