"""The chain that approximately preserves statistics, separately for each graph of a list."""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ..._data.adapters.graph_containers import GraphContainer
from ..._data.graphs import Graphs, clustering, path_length
from ..._random import draw_seed
from .._chains.centering import SoftChain, center_constraints
from .expected_overlap import ExpectedOverlap
from .graph_chains import GraphChain, GraphState
from .switch_kernel import count_moved_edges, try_random_switch
from .walk_kernel import (
    CENTER,
    CLUSTERING,
    INVERSE_WIDTH,
    N_CHANGES,
    PATH_LENGTH,
    TOTAL_CHANGE,
    VALUE,
    advance_graph,
    record_penalty_decrease,
)

MEASURES = {"clustering": clustering, "path_length": path_length}
_MAX_PATH_NODES = 500
_MAX_PATH_EDGES = 2500
_CALIBRATION_PROPOSALS = 400
# The edge count, summed over pilot chains, at which an excess overlap of 1% exceeds the noise.
_PILOT_EDGES = 4800
_CENTERING_ROUNDS = 300
_CENTERING_COST = 3e8


class SoftGraphChain(GraphChain, SoftChain):
    """A graph chain with a Gaussian penalty on each statistic in `preserve`.

    A penalty table has a column for each of `MEASURES`, preserved or not, then one per function.
    """

    is_serial = False

    def __init__(
        self,
        graphs: Graphs,
        move: int,
        container: GraphContainer,
        preserve: Sequence[str | Callable[[Any], float]],
        strata: np.ndarray | None = None,
    ) -> None:
        self.preserves = ("clustering" in preserve, "path_length" in preserve)
        sizes = np.diff(graphs.node_starts), np.diff(graphs.edge_starts)
        if self.preserves[1]:
            _check_path_limit(*sizes)
        super().__init__(graphs, move, container, strata)
        self.functions = [statistic for statistic in preserve if callable(statistic)]
        self.containers = container.get_members() if self.functions else []
        self.penalty_tables = np.zeros((graphs.n_graphs, N_CHANGES + 1, 2 + len(self.functions)))
        for index in self.movable.tolist():
            member = graphs.extract_graph(index)
            values = [MEASURES[name](member) if name in preserve else 0 for name in MEASURES]
            self.penalty_tables[index, VALUE] = values + self._evaluate_functions(index, member)
        self.targets = self.penalty_tables[:, VALUE].copy()
        self.offsets = np.zeros_like(self.targets)
        self.widths = np.ones_like(self.targets)
        self.inverse_widths = np.zeros_like(self.targets)
        n_edges = sizes[1][self.movable].astype(float)
        self.step_cost *= 3
        if self.preserves[1]:
            radii = np.maximum(self.targets[self.movable, PATH_LENGTH] - 1, 1)
            path_costs = 2.5 * n_edges * radii
            # If clustering is also preserved, it rejects most proposals before paths are computed.
            self.step_cost += n_edges @ path_costs / (8 if self.preserves[0] else 1)
        if self.functions:
            self.step_cost += n_edges @ (5e4 + 500 * n_edges)
        else:
            self.expected_overlap = ExpectedOverlap(graphs, self.strata)
            self.pilot_chains = min(math.ceil(_PILOT_EDGES / max(len(graphs.edges), 1)), 8)

    def calibrate(self, tolerance: float) -> None:
        """Set each width to `tolerance` times the mean unpenalized change; center the offsets."""
        min_edges = np.diff(self.graphs.edge_starts)[self.movable].min()
        n_steps = math.ceil(_CALIBRATION_PROPOSALS / min_edges)
        tables = self.run(self.start(0), -2, 0, n_steps).penalty_tables
        changes = tables[:, TOTAL_CHANGE] / np.maximum(tables[:, N_CHANGES], 1)
        # No finite offset can center clustering on 0, its minimum, so preserve 0 exactly.
        changes[self.targets[:, CLUSTERING] == 0, CLUSTERING] = 0
        # A statistic that no trial move changed is preserved exactly, up to rounding.
        rounding = 1e-9 * np.where(self.targets == 0, 1, np.abs(self.targets))
        self.widths = np.where(changes > 0, tolerance * changes, rounding)
        self.inverse_widths = 1 / self.widths
        round_steps = np.clip(_CENTERING_COST / (_CENTERING_ROUNDS * self.step_cost), 1, 6)
        center_constraints(self, _CENTERING_ROUNDS, int(round_steps))

    def compute_errors(self, chain_state: GraphState) -> np.ndarray:
        return (chain_state.penalty_tables[:, VALUE] - self.targets) / self.widths

    def compute_overlap(self, chain_state: GraphState) -> float:
        """Return the edge overlap with X, scaled to be 1 at X and 0 at its expected value.

        The distance plateaus once edges have mixed within communities, but the communities persist
        far longer. Return 0 if a function is preserved.
        """
        if self.functions:
            # A function may depend on node identities, so the expected overlap is unknown.
            return 0.0
        graphs = self.build_sample(chain_state)
        expected_moved = len(graphs.edges) - self.expected_overlap(graphs)
        n_moved = count_moved_edges(graphs.edges, self.graphs.edges)
        return (expected_moved - n_moved) / max(expected_moved, 1)

    def advance(self, chain_state: GraphState, seed: int, first_step: int, last_step: int) -> None:
        chain_state.penalty_tables[:, CENTER] = self.targets + self.offsets * self.widths
        chain_state.penalty_tables[:, INVERSE_WIDTH] = self.inverse_widths
        if not self.functions:
            super().advance(chain_state, seed, first_step, last_step)
            return
        starts = self.graphs.edge_starts
        for step in range(first_step, last_step):
            rng = np.random.default_rng([seed % 2**64, step])
            for index in self.movable.tolist():
                for _ in range(starts[index + 1] - starts[index]):
                    self._propose_move(chain_state, index, rng)

    def _propose_move(self, chain_state: GraphState, index: int, rng: np.random.Generator) -> None:
        """Make one compiled move on graph `index`, then accept or reject it on `functions`."""
        edge_slice = slice(*self.graphs.edge_starts[index : index + 2].tolist())
        first_node, end_node = self.graphs.node_starts[index : index + 2].tolist()
        edges = chain_state.edges[edge_slice].copy()
        table = chain_state.penalty_tables[index]
        seed = draw_seed(rng)
        old_values = table[VALUE].copy()
        if self.graphs.directed:
            try_random_switch(edges, True, seed)
        else:
            advance_graph(
                edges,
                first_node,
                self.strata[first_node:end_node],
                self.move,
                self.preserves,
                table,
                seed,
                1,
            )
        if np.array_equal(edges, chain_state.edges[edge_slice]):
            return
        ordered_edges = np.empty_like(edges)
        ordered_edges[chain_state.edge_indices[edge_slice] - edge_slice.start] = edges - np.uint64(
            first_node << 32 | first_node
        )
        values = self._evaluate_functions(
            index, Graphs.from_edges(ordered_edges, end_node - first_node, self.graphs.directed)
        )
        log_ratio = sum(
            record_penalty_decrease(table, *item) for item in enumerate(values, len(MEASURES))
        )
        if log_ratio >= -rng.standard_exponential():
            chain_state.edges[edge_slice] = edges
            table[VALUE, len(MEASURES) :] = values
        else:
            table[VALUE] = old_values

    def _evaluate_functions(self, index: int, member: Graphs) -> list[float]:
        """Return the values of `functions` on `member`, in the container of graph `index`."""
        values: list[float] = []
        for function in self.functions:
            value = function(self.containers[index].restore(member))
            if not isinstance(value, Real | np.bool_) or not math.isfinite(value):
                raise ValueError(
                    f"{getattr(function, '__name__', function)}, in preserve, must return one "
                    f"finite number for every graph; it returned {value!r}."
                )
            values.append(float(value))
        return values


def _check_path_limit(n_nodes: np.ndarray, n_edges: np.ndarray) -> None:
    is_large = (n_nodes > _MAX_PATH_NODES) | (n_edges > _MAX_PATH_EDGES)
    if is_large.any():
        raise ValueError(
            f"preserve='path_length' supports graphs of at most {_MAX_PATH_NODES} nodes and "
            f"{_MAX_PATH_EDGES:,} edges; got {n_nodes[is_large][0]:,} nodes and "
            f"{n_edges[is_large][0]:,} edges. move='localswap' keeps the components at any size."
        )
