"""A bitset adjacency matrix that supplements the half-edges, to find common neighbors faster."""

import numpy as np

from ..._jit import ONE, inline, subroutine, u64
from ..._jit.bitsets import flip_bit, has_bit
from ..._jit.intrinsics import count_trailing_zeros
from .half_edges import (
    DEGREE,
    compute_clustering_weight,
    get_endpoint,
    get_neighbor,
    get_neighbor_range,
)

# Above MAX_BITSET_NODES, filling the matrix costs more time than it saves. Rows of at most
# _MAX_SCAN_WORDS words are intersected in full; wider rows are probed for each neighbor.
MAX_BITSET_NODES = 8192
_MAX_SCAN_WORDS = 4


@inline
def toggle_edge(bits: np.ndarray, first: int, second: int) -> None:
    flip_bit(bits, first, second)
    flip_bit(bits, second, first)


@subroutine
def build_adjacency_bits(
    half_edges: np.ndarray, nodes: np.ndarray, n_nodes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the adjacency bitsets, and each node's clustering weight and inverse degree.

    Both arrays are empty if `n_nodes` is 0.
    """
    bits = np.zeros((n_nodes, (n_nodes + 63) // 64), np.uint64)
    node_terms = np.empty((n_nodes, 2))
    for half_edge in range(0, half_edges.shape[1] if n_nodes else 0, 2):
        toggle_edge(
            bits, get_endpoint(half_edges, half_edge), get_endpoint(half_edges, half_edge + 1)
        )
    for node in range(n_nodes):
        node_terms[node, 0] = compute_clustering_weight(nodes[DEGREE, node])
        node_terms[node, 1] = 1 / max(nodes[DEGREE, node], 1)
    return bits, node_terms


@inline
def sum_common_neighbor_bits(
    half_edges: np.ndarray,
    nodes: np.ndarray,
    adjacency: tuple,
    first: int,
    second: int,
    ignored: tuple[int, int],
) -> tuple[int, float, float]:
    """Return the count, total clustering weight and total inverse degree of common neighbors.

    The neighbors are those of `first` and `second` in the bitsets `adjacency`, except `ignored`.
    """
    bits, node_terms = adjacency
    count = 0
    weight_sum = 0.0
    inverse_degree_sum = 0.0
    if bits.shape[1] <= _MAX_SCAN_WORDS:
        for word in range(bits.shape[1]):
            common = bits[u64(first), word] & bits[u64(second), word]
            for node in ignored:
                common &= ~(u64(node >> 6 == word) << u64(node & 63))
            while common:
                node = 64 * word + count_trailing_zeros(common)
                common = common & (common - ONE)
                count = count + 1
                weight_sum = weight_sum + node_terms[u64(node), 0]
                inverse_degree_sum = inverse_degree_sum + node_terms[u64(node), 1]
        return count, weight_sum, inverse_degree_sum
    if nodes[DEGREE, u64(first)] > nodes[DEGREE, u64(second)]:
        first, second = second, first
    for index in get_neighbor_range(nodes, first):
        node = get_neighbor(half_edges, index)
        is_common = has_bit(bits, second, node) & (node != ignored[0]) & (node != ignored[1])
        count += is_common
        weight_sum = weight_sum + is_common * node_terms[u64(node), 0]
        inverse_degree_sum = inverse_degree_sum + is_common * node_terms[u64(node), 1]
    return count, weight_sum, inverse_degree_sum
