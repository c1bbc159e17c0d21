"""XSwap on an edge list with a hash table, for graphs of any size.

A sweep iterates over the edges and proposes to switch each with a uniformly drawn edge of its
graph. The proposal is symmetric, so it preserves the uniform distribution. The sweep's direction is
random, which makes it reversible, and an edge can draw itself, which makes it aperiodic.

If a graph's edges are partitioned into classes, both edges of a switch are from the same class. If
`ignores_direction` is not None, an edge and its reverse have the same key, so two nodes can be
joined only once. If it is None, numba omits that code.

The table uses separate chaining: ``heads[bucket]`` is the first slot and ``links[slot]`` the next.
The load factor is at most 1/8, so that the branches of a lookup are predictable.
"""

import numpy as np
from numba.extending import register_jitable

from ..._data.graph_kernels import HALF_WORD_BITS, LOW_HALF_MASK, pack_edge
from ..._jit import ONE, inline, kernel, subroutine, u64
from ..._jit.intrinsics import prefetch
from ..._jit.random_bits import (
    GOLDEN_GAMMA,
    derive_rng_state,
    draw_integer,
    draw_word,
    shuffle_range,
)
from ..._jit.references import strip_refcounts

NO_SLOT = u64(0xFFFFFFFF)
_BUCKETS_PER_EDGE = 8
_BATCH_SIZE = 64
# The table of a graph with more edges exceeds the inner CPU caches, so buckets are prefetched.
_MAX_CACHED_EDGES = 2**15

type EdgeTable = tuple[np.ndarray, np.ndarray, np.ndarray, int, bool | None]
"""The edges, heads and links, the shift from hash to bucket, and `ignores_direction`."""


@inline
def _compute_edge_key(edge: int, ignores_direction: bool | None) -> int:
    """Return `edge` if `ignores_direction` is None, else the minimum of it and its reverse."""
    return (
        edge
        if ignores_direction is None
        else min(edge, edge << HALF_WORD_BITS | edge >> HALF_WORD_BITS)
    )


@inline
def compute_bucket(edge: int, shift: int, ignores_direction: bool | None) -> int:
    return (_compute_edge_key(edge, ignores_direction) * GOLDEN_GAMMA) >> shift


@inline
def find_edge(table: EdgeTable, edge: int) -> int:
    """Return the slot in `table` with the key of `edge`, or `NO_SLOT`."""
    edges, heads, links, shift, ignores_direction = table
    slot = u64(heads[compute_bucket(edge, shift, ignores_direction)])
    while slot != NO_SLOT and _compute_edge_key(
        edges[slot], ignores_direction
    ) != _compute_edge_key(edge, ignores_direction):
        slot = u64(links[slot])
    return slot


@inline
def replace_edge(table: EdgeTable, slot: int, edge: int) -> None:
    """Store `edge` in `slot`, and move the slot to the bucket of `edge`."""
    edges, heads, links, shift, ignores_direction = table
    bucket = compute_bucket(edges[slot], shift, ignores_direction)
    previous_slot = u64(heads[bucket])
    if previous_slot == slot:
        heads[bucket] = links[slot]
    else:
        while links[previous_slot] != slot:
            previous_slot = u64(links[previous_slot])
        links[previous_slot] = links[slot]
    bucket = compute_bucket(edge, shift, ignores_direction)
    edges[slot] = edge
    links[slot] = heads[bucket]
    heads[bucket] = slot


@register_jitable
def allocate_edge_table(n_edges: int) -> np.ndarray:
    """Return an uninitialized buffer for the hash table of `n_edges` edges.

    Call it from Python for large graphs: unlike numba, NumPy requests huge pages.
    """
    return np.empty((2 * _BUCKETS_PER_EDGE + 1) * n_edges + 2, np.uint32)


@subroutine
def build_edge_table(
    edges: np.ndarray, ignores_direction: bool | None, buffer: np.ndarray
) -> EdgeTable:
    """Return a hash table of `edges` whose heads and links are stored in `buffer`."""
    n_bits = 1
    while 1 << n_bits < _BUCKETS_PER_EDGE * len(edges):
        n_bits += 1
    links = buffer[: len(edges)]
    heads = buffer[len(edges) : len(edges) + (1 << n_bits)]
    for bucket in range(len(heads)):
        heads[bucket] = NO_SLOT
    shift = u64(64 - n_bits)
    for slot, edge in enumerate(edges):
        bucket = compute_bucket(edge, shift, ignores_direction)
        links[slot] = heads[bucket]
        heads[bucket] = slot
    return edges, heads, links, shift, ignores_direction


@subroutine
def _reverse_triangle(table: EdgeTable, first: int, second: int, low: int, high: int) -> None:
    """Reverse the cycle i -> j -> k -> i, whose first two edges are in slots `first` and `second`.

    No switch can make this move. Do nothing unless the third edge is in a slot from `low` to ``high
    - 1`` and none of the reversed edges exists.
    """
    edges = table[0]
    i = edges[first] >> HALF_WORD_BITS
    j = edges[first] & LOW_HALF_MASK
    k = edges[second] & LOW_HALF_MASK
    third = find_edge(table, pack_edge(k, i, True))
    if not u64(low) <= third < u64(high) or edges[third] != pack_edge(k, i, True):
        return
    reversed_edges = (
        (first, pack_edge(i, k, True)),
        (second, pack_edge(j, i, True)),
        (third, pack_edge(k, j, True)),
    )
    for _, edge in reversed_edges:
        slot = find_edge(table, edge)
        if slot != NO_SLOT and edges[slot] == edge:
            return
    for slot, edge in reversed_edges:
        replace_edge(table, slot, edge)


@inline
def unpack_endpoints(edge: int, is_reversed: int) -> tuple[int, int]:
    """Return the source and target of `edge`, swapped if `is_reversed` is 1."""
    shift = is_reversed * HALF_WORD_BITS
    return (edge >> (HALF_WORD_BITS - shift)) & LOW_HALF_MASK, (edge >> shift) & LOW_HALF_MASK


@subroutine
def _try_switches(
    table: EdgeTable,
    edge_class: tuple[int, int, bool],
    draws: np.ndarray,
    start: int,
    direction: int,
) -> None:
    """Propose one switch per entry of `draws`, for the slots from `start` on in `direction`.

    `edge_class` is (first slot, last slot + 1, whether the edges are directed). The two low bits of
    a draw orient the two edges, if undirected. The other bits are the offset of the second edge in
    the class.
    """
    table = strip_refcounts(table)
    low, high, directed = edge_class
    edges = table[0]
    orientation_mask = u64(0 if directed else 1)
    for index, draw in enumerate(draws):
        first_slot = u64(start + direction * index)
        second_slot = u64(low) + (draw >> u64(2))
        i, j = unpack_endpoints(edges[first_slot], draw & orientation_mask)
        k, l = unpack_endpoints(edges[second_slot], (draw >> ONE) & orientation_mask)  # noqa: E741
        if (i == l) | (k == j):
            if directed:
                leading, following = (
                    (first_slot, second_slot) if k == j else (second_slot, first_slot)
                )
                _reverse_triangle(table, leading, following, low, high)
            continue
        first_edge = pack_edge(i, l, directed)
        second_edge = pack_edge(k, j, directed)
        if find_edge(table, first_edge) == NO_SLOT and find_edge(table, second_edge) == NO_SLOT:
            replace_edge(table, first_slot, first_edge)
            replace_edge(table, second_slot, second_edge)


@subroutine
def _prefetch_switches(
    table: EdgeTable,
    edge_class: tuple[int, int, bool],
    draws: np.ndarray,
    start: int,
    direction: int,
) -> None:
    """Prefetch the buckets that `_try_switches` will read, so that the cache misses overlap."""
    edges, heads, links, shift, ignores_direction = strip_refcounts(table)
    low, _, directed = edge_class
    orientation_mask = u64(0 if directed else 1)
    for index, draw in enumerate(draws):
        first_edge = edges[u64(start + direction * index)]
        second_edge = edges[u64(low) + (draw >> u64(2))]
        i, j = unpack_endpoints(first_edge, draw & orientation_mask)
        k, l = unpack_endpoints(second_edge, (draw >> ONE) & orientation_mask)  # noqa: E741
        prefetch(links, low + np.int64(draw >> u64(2)))
        for edge in (first_edge, second_edge, pack_edge(i, l, directed), pack_edge(k, j, directed)):
            prefetch(heads, np.int64(compute_bucket(edge, shift, ignores_direction)))


@kernel
def switch_edges(
    all_edges: np.ndarray,
    class_starts: np.ndarray,
    edge_starts: np.ndarray,
    are_directed: np.ndarray,
    ignores_direction: bool | None,
    buffer: np.ndarray,
    seed: int,
    first_step: int,
    last_step: int,
) -> None:
    """Advance each graph in `all_edges` in place, by one sweep per step.

    The classes of graph g start at ``class_starts[g]``, and the edges of class c at
    ``edge_starts[c]``.
    """
    draws = np.empty(_BATCH_SIZE, np.uint64)
    for member in range(len(class_starts) - 1):
        class_range = class_starts[member], class_starts[member + 1]
        offset = edge_starts[class_range[0]]
        edges = all_edges[offset : edge_starts[class_range[1]]]
        table = build_edge_table(edges, ignores_direction, buffer)
        for step in range(first_step, last_step):
            rng_state, direction_word = draw_word(
                derive_rng_state(derive_rng_state(seed, step), member)
            )
            direction = 1 if direction_word & ONE else -1
            for class_offset in range(class_range[1] - class_range[0]):
                class_index = (
                    class_range[0] + class_offset
                    if direction == 1
                    else class_range[1] - 1 - class_offset
                )
                low = edge_starts[class_index] - offset
                high = edge_starts[class_index + 1] - offset
                for n_done in range(0, high - low, _BATCH_SIZE):
                    count = min(_BATCH_SIZE, high - low - n_done)
                    for index in range(count):
                        rng_state, draws[index] = draw_integer(rng_state, 4 * (high - low))
                        prefetch(edges, low + np.int64(draws[index] >> u64(2)))
                    start = low + n_done if direction == 1 else high - 1 - n_done
                    batch = (low, high, are_directed[class_index]), draws[:count], start, direction
                    if len(edges) > _MAX_CACHED_EDGES:
                        _prefetch_switches(table, *batch)
                    _try_switches(table, *batch)


@kernel
def try_random_switch(edges: np.ndarray, directed: bool, seed: int) -> None:
    """Propose one switch between two uniformly drawn `edges`, in place."""
    rng_state, first = draw_integer(derive_rng_state(seed, 0), len(edges))
    rng_state, draw = draw_integer(rng_state, 4 * len(edges))
    _try_switches(
        build_edge_table(edges, None, allocate_edge_table(len(edges))),
        (0, len(edges), directed),
        np.full(1, draw),
        np.int64(first),
        1,
    )


@kernel
def draw_slot_permutation(edge_starts: np.ndarray, seed: int) -> np.ndarray:
    """Return a random permutation of the slots within each range of `edge_starts`."""
    order = np.arange(edge_starts[-1])
    rng_state = derive_rng_state(seed, 0)
    for member in range(len(edge_starts) - 1):
        rng_state = shuffle_range(rng_state, order, edge_starts[member], edge_starts[member + 1])
    return order


@kernel
def count_moved_edges(edges: np.ndarray, original: np.ndarray) -> int:
    """Return the number of `edges` that are not in `original`."""
    table = build_edge_table(original, None, allocate_edge_table(len(original)))
    n_moved = 0
    for edge in edges:
        n_moved += find_edge(table, edge) == NO_SLOT
    return n_moved
