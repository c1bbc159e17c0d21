"""XSwap, LocalSwap and Flip on undirected graphs, with penalties on clustering and path length.

Proposals are drawn independently and tested by the Metropolis-Hastings rule, so any sequence of
them is reversible. A proposal can draw one edge twice and be rejected, which makes the chain
aperiodic.

A switch replaces the edges (i, j) and (k, l) with (i, l) and (k, j). Few uniform switches close a
triangle, so a clustered graph would mix slowly. If a statistic is preserved, half of the XSwap
proposals therefore draw l two steps from i, and the Hastings ratio corrects for that.
"""

# ruff: noqa: E741

import math

import numpy as np

from ..._jit import ONE, i64, inline, kernel, subroutine, u64
from ..._jit.bitsets import has_bit
from ..._jit.random_bits import accept_proposal, derive_rng_state, draw_integer, draw_word
from ..._jit.references import strip_refcounts
from .adjacency_bits import (
    MAX_BITSET_NODES,
    build_adjacency_bits,
    sum_common_neighbor_bits,
    toggle_edge,
)
from .balls import allocate_reachability, commit_or_revert, update_reachability
from .half_edges import (
    BY_DEGREE,
    DEGREE,
    DEGREE_START,
    are_adjacent,
    compute_clustering_weight,
    compute_local_clustering,
    draw_half_edge,
    get_endpoint,
    move_half_edge,
    sum_common_neighbors,
    swap_endpoints,
    unpack_edges,
    write_edges,
)

XSWAP, LOCALSWAP, FLIP = range(3)
CLUSTERING, PATH_LENGTH = range(2)
# The rows of a penalty table, which has a column for each statistic. The penalty is half the square
# of (VALUE - CENTER) * INVERSE_WIDTH. TOTAL_CHANGE sums the absolute proposed changes and N_CHANGES
# counts them, so that the width can be calibrated.
VALUE, CENTER, INVERSE_WIDTH, TOTAL_CHANGE, N_CHANGES = range(5)
_ROUNDING = 1e-12


@inline
def _draw_switch(
    rng_state: int, half_edges: np.ndarray, nodes: np.ndarray, is_local: bool, closes_triangle: bool
) -> tuple[int, int, int]:
    """Return the next `rng_state` and the half-edges at i and at k of a proposed switch.

    With `is_local`, i and k are adjacent. Otherwise, with `closes_triangle`, l is two steps from i.
    If the two half-edges are equal, the caller rejects the switch.
    """
    rng_state, drawn = draw_integer(rng_state, half_edges.shape[1])
    half_i = i64(drawn)
    if is_local:
        rng_state, half_k = draw_half_edge(
            rng_state, half_edges, nodes, get_endpoint(half_edges, half_i ^ 1)
        )
        rng_state, half_i = draw_half_edge(
            rng_state, half_edges, nodes, get_endpoint(half_edges, half_i)
        )
    elif closes_triangle:
        rng_state, path_half_edge = draw_half_edge(
            rng_state, half_edges, nodes, get_endpoint(half_edges, half_i)
        )
        middle = get_endpoint(half_edges, path_half_edge ^ 1)
        rng_state, path_half_edge = draw_half_edge(rng_state, half_edges, nodes, middle)
        rng_state, half_l = draw_half_edge(
            rng_state, half_edges, nodes, get_endpoint(half_edges, path_half_edge ^ 1)
        )
        is_invalid = (middle == get_endpoint(half_edges, half_i ^ 1)) | (
            middle == get_endpoint(half_edges, half_l ^ 1)
        )
        half_k = half_i if is_invalid else half_l ^ 1
    else:
        rng_state, drawn = draw_integer(rng_state, half_edges.shape[1])
        half_k = i64(drawn)
    return rng_state, half_i, half_k


@subroutine
def _compute_switch_terms(
    half_edges: np.ndarray, nodes: np.ndarray, adjacency: tuple, i: int, j: int, k: int, l: int
) -> tuple[float, float]:
    """Return the contribution of the edges (i, j) and (k, l) to the clustering sum, and a weight.

    The weight is proportional to the probability of proposing the switch that creates them.
    """
    half_edges, nodes, adjacency = strip_refcounts((half_edges, nodes, adjacency))
    contribution = 0.0
    proposal_weight = 2 / half_edges.shape[1]
    for source, target, ignored in ((i, j, (k, l)), (k, l, (i, j))):
        if len(adjacency[0]):
            count, weight_sum, inverse_degree_sum = sum_common_neighbor_bits(
                half_edges, nodes, adjacency, source, target, ignored
            )
        else:
            count, weight_sum, inverse_degree_sum = sum_common_neighbors(
                half_edges, nodes, source, target, ignored
            )
        source_degree = nodes[DEGREE, source]
        target_degree = nodes[DEGREE, target]
        contribution += weight_sum + count * (
            compute_clustering_weight(source_degree) + compute_clustering_weight(target_degree)
        )
        proposal_weight += inverse_degree_sum / (source_degree * target_degree)
    return contribution, proposal_weight


@subroutine
def _compute_flip_terms(
    half_edges: np.ndarray, nodes: np.ndarray, k: int, neighbor: int, non_neighbor: int
) -> float:
    """Return the clustering terms that change if `k` moves from `neighbor` to `non_neighbor`."""
    count, weight_sum, _ = sum_common_neighbors(
        half_edges, nodes, k, neighbor, (non_neighbor, non_neighbor)
    )
    local_sum = compute_local_clustering(half_edges, nodes, neighbor) + compute_local_clustering(
        half_edges, nodes, non_neighbor
    )
    return local_sum + weight_sum + count * compute_clustering_weight(nodes[DEGREE, k])


@kernel
def record_penalty_decrease(table: np.ndarray, statistic: int, value: float) -> float:
    """Return the decrease in penalty if `statistic` becomes `value`; log the change in `table`."""
    old_value = table[VALUE, statistic]
    center = table[CENTER, statistic]
    if abs(value - old_value) > _ROUNDING * abs(old_value):
        table[TOTAL_CHANGE, statistic] += abs(value - old_value)
        table[N_CHANGES, statistic] += 1
    return (
        (old_value - value)
        * (old_value + value - 2 * center)
        * table[INVERSE_WIDTH, statistic] ** 2
        / 2
    )


@kernel
def advance_graph(
    edges: np.ndarray,
    first_node: int,
    strata: np.ndarray,
    move: int,
    preserves: tuple[bool, bool],
    table: np.ndarray,
    seed: int,
    n_proposals: int,
) -> None:
    """Make `n_proposals` proposals on one graph, updating `edges` and the penalty `table`.

    `strata` has an entry for each node. `preserves` has flags for clustering and path length.
    """
    half_edges, nodes = unpack_edges(edges, first_node, len(strata))
    # A flip changes the degrees, from which the node terms of `adjacency` are precomputed.
    uses_bitsets = (
        (preserves[0] or preserves[1]) and move != FLIP and len(strata) <= MAX_BITSET_NODES
    )
    adjacency = build_adjacency_bits(half_edges, nodes, len(strata) * uses_bitsets)
    _run_proposals(half_edges, nodes, adjacency, strata, move, preserves, table, seed, n_proposals)
    write_edges(half_edges, first_node, edges)


@subroutine
def _run_proposals(
    half_edges: np.ndarray,
    nodes: np.ndarray,
    adjacency: tuple,
    strata: np.ndarray,
    move: int,
    preserves: tuple[bool, bool],
    table: np.ndarray,
    seed: int,
    n_proposals: int,
) -> None:
    """Run the Metropolis-Hastings loop of `advance_graph` on the half-edge representation."""
    half_edges, nodes, adjacency, table = strip_refcounts((half_edges, nodes, adjacency, table))
    preserves_clustering, preserves_paths = preserves
    n_nodes = len(strata)
    bits = adjacency[0]
    is_triangle_biased = move != LOCALSWAP and (preserves_clustering or preserves_paths)
    reachability = allocate_reachability(n_nodes if preserves_paths else 0)
    depth = 1
    n_pairs = 0
    if preserves_paths:
        depth, n_pairs, _ = update_reachability(
            reachability, depth, half_edges, nodes, np.arange(n_nodes)
        )
        commit_or_revert(reachability, depth, True)
    rng_state = derive_rng_state(seed, 0)
    rewired = np.empty(4, np.int64)
    for _ in range(n_proposals):
        rng_state, random_bits = draw_word(rng_state)
        is_flip = move == FLIP and random_bits & ONE != 0
        clustering_change = 0.0
        log_ratio = 0.0
        if is_flip:
            # A flip preserves the number of nodes of each degree, so this proposal is symmetric.
            rng_state, drawn = draw_integer(rng_state, half_edges.shape[1])
            half_edge = other_half_edge = i64(drawn)
            k = get_endpoint(half_edges, half_edge ^ 1)
            l = get_endpoint(half_edges, half_edge)
            low = nodes[DEGREE_START, nodes[DEGREE, l] - 1]
            high = nodes[DEGREE_START, nodes[DEGREE, l]]
            if low == high:
                continue
            rng_state, drawn = draw_integer(rng_state, high - low)
            i = j = target = nodes[BY_DEGREE, low + i64(drawn)]
            if (
                target == k
                or strata[target] != strata[l]
                or are_adjacent(half_edges, nodes, k, target)
            ):
                continue
            clustering_change -= (
                _compute_flip_terms(half_edges, nodes, k, l, target) if preserves_clustering else 0
            )
            move_half_edge(half_edges, nodes, half_edge, target)
            clustering_change += (
                _compute_flip_terms(half_edges, nodes, k, target, l) if preserves_clustering else 0
            )
        else:
            closes_triangle = is_triangle_biased and random_bits & u64(2) != 0
            rng_state, half_edge, other_half_edge = _draw_switch(
                rng_state, half_edges, nodes, move == LOCALSWAP, closes_triangle
            )
            i = get_endpoint(half_edges, half_edge)
            j = get_endpoint(half_edges, half_edge ^ 1)
            k = get_endpoint(half_edges, other_half_edge)
            l = get_endpoint(half_edges, other_half_edge ^ 1)
            if (i == l) | (k == j) | (i == k) | (j == l):
                continue
            if (strata[i] != strata[k]) | (strata[j] != strata[l]):
                continue
            if len(bits):
                if has_bit(bits, i, l) | has_bit(bits, k, j):
                    continue
            elif are_adjacent(half_edges, nodes, i, l) or are_adjacent(half_edges, nodes, k, j):
                continue
            if is_triangle_biased or preserves_clustering:
                old_terms, reverse_weight = _compute_switch_terms(
                    half_edges, nodes, adjacency, i, j, k, l
                )
                new_terms, forward_weight = _compute_switch_terms(
                    half_edges, nodes, adjacency, i, l, k, j
                )
                clustering_change = new_terms - old_terms
                log_ratio = math.log(reverse_weight / forward_weight) if is_triangle_biased else 0.0
            # Either pair of half-edges gives the same graph, but moves the labels differently.
            side = i64(random_bits >> u64(63))
            half_edge = half_edge ^ side
            other_half_edge = other_half_edge ^ side

        # Delayed acceptance: testing clustering first keeps detailed balance, and avoids
        # computing path lengths for the proposals that it rejects.
        is_accepted = True
        mean_distance = table[VALUE, PATH_LENGTH]
        clustering = table[VALUE, CLUSTERING] + (
            clustering_change / n_nodes if abs(clustering_change) > _ROUNDING else 0
        )
        if preserves_clustering:
            log_ratio += record_penalty_decrease(table, CLUSTERING, clustering)
            rng_state, is_accepted = accept_proposal(rng_state, log_ratio)
            log_ratio = 0.0
        if not (is_accepted or is_flip):
            continue
        if not is_flip:
            swap_endpoints(half_edges, half_edge, other_half_edge)
        if preserves_paths and is_accepted:
            rewired[0] = i
            rewired[1] = j
            rewired[2] = k
            rewired[3] = l
            depth, n_new_pairs, mean_distance = update_reachability(
                reachability, depth, half_edges, nodes, rewired
            )
            is_accepted = n_new_pairs == n_pairs
            if is_accepted:
                log_ratio += record_penalty_decrease(table, PATH_LENGTH, mean_distance)
                rng_state, is_accepted = accept_proposal(rng_state, log_ratio)
            commit_or_revert(reachability, depth, is_accepted)
        if is_accepted:
            table[VALUE, CLUSTERING] = clustering if preserves_clustering else 0
            table[VALUE, PATH_LENGTH] = mean_distance
            if len(bits):
                for first, second in ((i, j), (k, l), (i, l), (k, j)):
                    toggle_edge(bits, first, second)
        elif is_flip:
            move_half_edge(half_edges, nodes, half_edge, l)
        else:
            swap_endpoints(half_edges, half_edge, other_half_edge)


# Calling the kernel itself would generate its machine code twice.
_advance_member = subroutine(advance_graph.py_func)


@kernel
def advance_graphs(
    edges: np.ndarray,
    node_starts: np.ndarray,
    edge_starts: np.ndarray,
    members: np.ndarray,
    strata: np.ndarray,
    move: int,
    preserves: tuple[bool, bool],
    penalty_tables: np.ndarray,
    seed: int,
    first_step: int,
    last_step: int,
) -> None:
    """Advance each graph in `members` in place, with one proposal per edge in each step."""
    for member in members:
        member_edges = edges[edge_starts[member] : edge_starts[member + 1]]
        first_node = node_starts[member]
        member_strata = strata[node_starts[member] : node_starts[member + 1]]
        for step in range(first_step, last_step):
            step_seed = i64(derive_rng_state(derive_rng_state(seed, step), member))
            _advance_member(
                member_edges,
                first_node,
                member_strata,
                move,
                preserves,
                penalty_tables[member],
                step_seed,
                len(member_edges),
            )
