"""Metropolis moves on weighted edges, under Gaussian penalties on sums over the edges.

A slot keeps its weight, and a move changes the nodes at its ends. ``terms[2 * slot + end]`` is what
the slot adds to each sum of the node at that end; end 0 is the source. Each graph has one more sum:
that of ``levels[source, 0] * levels[target, 1]`` over its arcs. `penalties` has a row for each sum,
first those of each node and then those of the graphs.

A sweep pairs each slot with a random partner, and proposes to swap one end, which rewires the two
edges, or both ends, which exchanges their weights. Each move is its own inverse, and its
probability does not depend on the state. The sweep's direction is random, so it is reversible.
"""

import numpy as np

from ..._data.graph_kernels import pack_edge
from ..._jit import ONE, ZERO, i64, inline, kernel, u64
from ..._jit.intrinsics import prefetch
from ..._jit.random_bits import accept_proposal, derive_rng_state, draw_integer, draw_word
from ..._jit.references import strip_refcounts
from .switch_kernel import (
    NO_SLOT,
    EdgeTable,
    build_edge_table,
    compute_bucket,
    find_edge,
    replace_edge,
    unpack_endpoints,
)

# The columns of `penalties`: a sum minus its value in X, and the penalty's center and 1 / width**2.
DEVIATION, CENTER, PRECISION = range(3)
# The columns of `slots`. Partners are drawn from the range of similar weights or from the class.
NEAR_START, NEAR_COUNT, CLASS_START, CLASS_COUNT, IS_ORIENTED, IS_MUTUAL, GRAPH_ROW = range(7)
# A proposal has the property if all these bits of its random word are 0.
_WHOLE_CLASS_BITS = u64(0b0011100)
_BOTH_ENDS_BITS = u64(0b1100000)
MOVE_BUFFER_SHAPE = (32, 3)
# With more edges, the arrays exceed the inner CPU caches, so they are prefetched.
_MAX_CACHED_EDGES = 2**13

type Model = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""The arrays slots, terms, levels and penalties."""


@inline
def _compute_penalty_increase(penalties: np.ndarray, row: int, change: float) -> float:
    """Return the increase of the penalty in `row` if `change` is added to its sum."""
    midpoint = penalties[row, DEVIATION] - penalties[row, CENTER] + change / 2
    return change * midpoint * penalties[row, PRECISION]


@inline
def _compute_swap_cost(
    terms: np.ndarray, penalties: np.ndarray, nodes: tuple[int, int], ends: tuple[int, int]
) -> float:
    """Return the increase of the penalties of two `nodes` if they swap their `ends`."""
    n_sums = u64(terms.shape[1])
    cost = 0.0
    for index in range(n_sums):
        change = (terms[ends[1], index] - terms[ends[0], index]) * (nodes[0] != nodes[1])
        cost += _compute_penalty_increase(penalties, nodes[0] * n_sums + index, change)
        cost += _compute_penalty_increase(penalties, nodes[1] * n_sums + index, -change)
    return cost


@inline
def _update_deviations(
    terms: np.ndarray, penalties: np.ndarray, nodes: tuple[int, int], ends: tuple[int, int]
) -> None:
    """Update the sums of two `nodes` that swap their `ends`."""
    n_sums = u64(terms.shape[1])
    for index in range(n_sums):
        change = terms[ends[1], index] - terms[ends[0], index]
        penalties[nodes[0] * n_sums + index, DEVIATION] += change
        penalties[nodes[1] * n_sums + index, DEVIATION] -= change


@inline
def _multiply_levels(levels: np.ndarray, edge: int, is_mutual: int) -> float:
    """Return the term of `edge` in the sum of its graph, counting both arcs if `is_mutual` is 1."""
    source, target = unpack_endpoints(edge, ZERO)
    return levels[source, 0] * levels[target, 1] + is_mutual * levels[target, 0] * levels[source, 1]


@inline
def _pack_oriented(node: int, other: int, end: int) -> int:
    """Return the edge that has `node` at `end` and `other` at the opposite end."""
    return pack_edge(other, node, True) if end else pack_edge(node, other, True)


@inline
def _draw_move(slots: np.ndarray, first: int, rng_state: int, move: np.ndarray) -> int:
    """Draw a partner for the slot `first`, and return the new `rng_state`.

    `move` receives the two ends to swap, as ``2 * slot + end``, and whether the other two swap too.
    """
    rng_state, bits = draw_word(rng_state)
    is_near = bits & _WHOLE_CLASS_BITS != ZERO
    rng_state, offset = draw_integer(
        rng_state, slots[first, NEAR_COUNT if is_near else CLASS_COUNT]
    )
    second = u64(slots[first, NEAR_START if is_near else CLASS_START]) + offset
    move[0] = first << ONE | bits & ONE
    move[1] = second << ONE | (bits if slots[first, IS_ORIENTED] else bits >> ONE) & ONE
    move[2] = bits & _BOTH_ENDS_BITS == ZERO
    return rng_state


@inline
def _prefetch_move(table: EdgeTable, model: Model, move: np.ndarray) -> None:
    """Prefetch what `_try_move` will read, so that the cache misses of a batch overlap."""
    edges, heads, links, shift, ignores_direction = table
    _, terms, levels, penalties = model
    prefetch(terms, i64(move[1]) * terms.shape[1])
    prefetch(links, i64(move[1] >> ONE))
    for index in range(2):
        end = move[index]
        other_end = move[1 - index]
        node, neighbor = unpack_endpoints(edges[end >> ONE], end & ONE)
        other_node = unpack_endpoints(edges[other_end >> ONE], other_end & ONE)[0]
        for edge in (edges[end >> ONE], _pack_oriented(other_node, neighbor, end & ONE)):
            prefetch(heads, i64(compute_bucket(edge, shift, ignores_direction)))
        for each in (i64(node), i64(neighbor)):
            prefetch(levels, 2 * each)
            prefetch(penalties, 3 * each * terms.shape[1])
            prefetch(penalties, 3 * (each + 1) * terms.shape[1] - 1)


@inline
def _try_move(table: EdgeTable, model: Model, move: np.ndarray, rng_state: int) -> int:
    """Accept or reject `move`, and return the new `rng_state`."""
    slots, terms, levels, penalties = model
    edges = table[0]
    ends = (move[0], move[1])
    swaps_both_ends = move[2] == ONE
    first = ends[0] >> ONE
    second = ends[1] >> ONE
    first_end = ends[0] & ONE
    second_end = ends[1] & ONE
    i, j = unpack_endpoints(edges[first], first_end)
    k, l = unpack_endpoints(edges[second], second_end)  # noqa: E741
    # This would make a self-loop, or change one sum at both ends, whose costs then do not add up.
    if (i == l or k == j) and not (swaps_both_ends and slots[first, IS_ORIENTED] == 1):
        return rng_state
    opposite_ends = (ends[0] ^ ONE, ends[1] ^ ONE)
    first_edge = _pack_oriented(k, l if swaps_both_ends else j, first_end)
    second_edge = _pack_oriented(i, j if swaps_both_ends else l, second_end)
    graph_row = u64(slots[first, GRAPH_ROW])
    graph_change = 0.0
    cost = _compute_swap_cost(terms, penalties, (i, k), ends)
    if swaps_both_ends:
        cost += _compute_swap_cost(terms, penalties, (j, l), opposite_ends)
    else:
        is_mutual = slots[first, IS_MUTUAL]
        graph_change += _multiply_levels(levels, first_edge, is_mutual)
        graph_change += _multiply_levels(levels, second_edge, is_mutual)
        graph_change -= _multiply_levels(levels, edges[first], is_mutual)
        graph_change -= _multiply_levels(levels, edges[second], is_mutual)
        cost += _compute_penalty_increase(penalties, graph_row, graph_change)
    rng_state, is_accepted = accept_proposal(rng_state, -cost)
    if not is_accepted:
        return rng_state
    if swaps_both_ends:
        _update_deviations(terms, penalties, (j, l), opposite_ends)
    elif find_edge(table, first_edge) != NO_SLOT or find_edge(table, second_edge) != NO_SLOT:
        return rng_state
    _update_deviations(terms, penalties, (i, k), ends)
    penalties[graph_row, DEVIATION] += graph_change
    replace_edge(table, first, first_edge)
    replace_edge(table, second, second_edge)
    return rng_state


@kernel
def switch_weighted_edges(
    edges: np.ndarray,
    ignores_direction: bool | None,
    buffer: np.ndarray,
    move_buffer: np.ndarray,
    model: Model,
    seed: int,
    first_step: int,
    last_step: int,
) -> None:
    """Advance `edges` and the deviations in `model` in place, by one sweep per step."""
    table = strip_refcounts(build_edge_table(edges, ignores_direction, buffer))
    model = strip_refcounts(model)
    moves = strip_refcounts(move_buffer)
    for step in range(first_step, last_step):
        rng_state, direction_word = draw_word(derive_rng_state(seed, step))
        for start in range(0, len(edges), len(moves)):
            count = min(len(moves), len(edges) - start)
            for index in range(count):
                slot = start + index if direction_word & ONE else len(edges) - 1 - start - index
                rng_state = _draw_move(model[0], u64(slot), rng_state, moves[index])
                prefetch(edges, i64(moves[index, 1] >> ONE))
            for index in range(count if len(edges) > _MAX_CACHED_EDGES else 0):
                _prefetch_move(table, model, moves[index])
            for index in range(count):
                rng_state = _try_move(table, model, moves[index], rng_state)
