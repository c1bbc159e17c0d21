"""Update the mean shortest path length incrementally as a graph is rewired.

The ball of radius r around a node is the bitset of the nodes within distance r. It is the union of
the balls of radius r - 1 around the node and its neighbors, so after a move it is recomputed only
if the node was rewired or one of those balls changed.

A ball is one SIMD block, which limits a graph to 512 nodes. ``balls[CURRENT]`` describes the
accepted graph and ``balls[PROPOSED]`` the proposal. They differ where ``changed[radius, node]`` is
set. ``sizes[version, radius]`` is the total size of the balls. Only the first `depth` radii are
stored, and larger balls equal the last of those.
"""

import numpy as np

from ..._jit import inline, subroutine, u64
from ..._jit.aligned import allocate_aligned
from ..._jit.bitsets import set_bit
from ..._jit.blocks import (
    add_bit_counts,
    broadcast_word,
    find_nonzero_words,
    load_block,
    store_block,
    sum_block_pair,
)
from ..._jit.intrinsics import BLOCK_WORDS
from ..._jit.references import strip_refcounts
from .half_edges import get_neighbor, get_neighbor_range

CURRENT = 0
PROPOSED = 1
type Reachability = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""The arrays `balls`, `changed` and `sizes`, and the bitset of all nodes."""


@subroutine
def allocate_reachability(n_nodes: int) -> Reachability:
    """Return the balls of `n_nodes` isolated nodes, which have a depth of 1.

    Only radius 0 is initialized. The memory for larger radii is not written until needed.
    """
    buffer = allocate_aligned(2 * (n_nodes + 2) * n_nodes, BLOCK_WORDS)
    balls = buffer.reshape((2, n_nodes + 2, n_nodes, BLOCK_WORDS))
    changed = np.empty((n_nodes + 2, n_nodes), np.bool_)
    balls[:, 0] = 0
    changed[0] = False
    all_nodes = np.zeros((1, BLOCK_WORDS), np.uint64)
    for node in range(n_nodes):
        for version in (CURRENT, PROPOSED):
            set_bit(balls[version, 0], node, node)
        set_bit(all_nodes, 0, node)
    return balls, changed, np.full((2, n_nodes + 2), n_nodes), all_nodes


@inline
def _mark_stale(
    half_edges: np.ndarray, nodes: np.ndarray, has_changed: np.ndarray, is_stale: np.ndarray
) -> None:
    """Set `is_stale` for the nodes in `has_changed` and their neighbors.

    If more than 1/8 of the nodes have changed, mark all nodes: nearly all would be stale, so
    identifying them costs more than it saves.
    """
    marks_all = 8 * has_changed.sum() > len(has_changed)
    for node in range(len(is_stale)):
        is_stale[node] = has_changed[node] | marks_all
    for node in range(0 if marks_all else len(is_stale)):
        if has_changed[node]:
            for index in get_neighbor_range(nodes, node):
                is_stale[u64(get_neighbor(half_edges, index))] = True


@subroutine
def update_reachability(
    reachability: Reachability,
    depth: int,
    half_edges: np.ndarray,
    nodes: np.ndarray,
    rewired: np.ndarray,
) -> tuple[int, int, float]:
    """Update the proposed balls after the edges of the nodes `rewired` have changed.

    Return the new depth, the number of connected ordered pairs, and their mean distance.
    """
    (balls, changed, sizes, all_nodes), half_edges, nodes = strip_refcounts(
        (reachability, half_edges, nodes)
    )
    n_nodes = balls.shape[2]
    radius = 1
    while (
        radius < depth or radius == 1 or sizes[PROPOSED, radius - 1] > sizes[PROPOSED, radius - 2]
    ):
        if radius == depth:
            for version in (CURRENT, PROPOSED):
                for node in range(n_nodes):
                    store_block(
                        balls[version, radius], node, load_block(balls[CURRENT, radius - 1], node)
                    )
                sizes[version, radius] = sizes[CURRENT, radius - 1]
            depth += 1
        # changed[radius] first marks the balls to recompute, then those that actually changed.
        inner = balls[PROPOSED, radius - 1]
        outer = balls[PROPOSED, radius]
        is_marked = changed[radius]
        _mark_stale(half_edges, nodes, changed[radius - 1], is_marked)
        for node in rewired:
            is_marked[node] = True
        new_counts = old_counts = broadcast_word(0)
        for node in range(n_nodes):
            if is_marked[node]:
                ball = load_block(inner, node)
                old_ball = load_block(outer, node)
                if find_nonzero_words(ball ^ load_block(all_nodes, 0)):
                    for index in get_neighbor_range(nodes, node):
                        ball = ball | load_block(inner, get_neighbor(half_edges, index))
                new_counts = add_bit_counts(new_counts, ball)
                old_counts = add_bit_counts(old_counts, old_ball)
                is_marked[node] = find_nonzero_words(ball ^ old_ball) != 0
                store_block(outer, node, ball)
        new_size, old_size = sum_block_pair(new_counts, old_counts)
        sizes[PROPOSED, radius] += new_size - old_size
        radius += 1
    # A pair at distance d lies outside the balls of the d smallest radii.
    max_size = sizes[PROPOSED, depth - 1]
    distance_sum = depth * max_size - sizes[PROPOSED, :depth].sum()
    return depth, max_size - n_nodes, distance_sum / max(max_size - n_nodes, 1)


@subroutine
def commit_or_revert(reachability: Reachability, depth: int, is_accepted: bool) -> None:
    """Copy the proposed balls to the current ones if `is_accepted`, and otherwise the reverse."""
    balls, changed, sizes, _ = strip_refcounts(reachability)
    source, target = (PROPOSED, CURRENT) if is_accepted else (CURRENT, PROPOSED)
    for radius in range(1, depth):
        sizes[target, radius] = sizes[source, radius]
        source_balls = balls[source, radius]
        target_balls = balls[target, radius]
        # Copying every ball of the radius is faster than branching on each.
        for node in range(len(source_balls) if changed[radius].any() else 0):
            store_block(target_balls, node, load_block(source_balls, node))
