"""A half-edge graph representation with constant-time rewiring and neighbor iteration.

Edge e has the half-edges 2e and 2e + 1, and ``half_edges[ENDPOINT, h]`` is the node of h.
``half_edges[BY_NODE]`` groups the half-edges by node, those of node v from ``nodes[START, v]``, and
``half_edges[POSITION]`` is its inverse permutation. ``nodes[BY_DEGREE]`` sorts the nodes by degree,
those of degree d from ``nodes[DEGREE_START, d]``, and ``nodes[RANK]`` is its inverse permutation.
"""

import numpy as np

from ..._data.graph_kernels import HALF_WORD_BITS, LOW_HALF_MASK, pack_edge
from ..._jit import i64, inline, kernel, subroutine, u64
from ..._jit.random_bits import draw_integer

ENDPOINT, BY_NODE, POSITION = range(3)
START, DEGREE, BY_DEGREE, RANK, DEGREE_START, MARK = range(6)


@kernel
def unpack_edges(edges: np.ndarray, first_node: int, n_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the `half_edges` and `nodes` tables of `edges`, renumbering `first_node` to 0."""
    half_edges = np.empty((3, 2 * len(edges)), np.int32)
    nodes = np.zeros((6, n_nodes + 1), np.int64)
    for edge_index, edge in enumerate(edges):
        half_edges[ENDPOINT, 2 * edge_index] = i64(edge >> HALF_WORD_BITS) - first_node
        half_edges[ENDPOINT, 2 * edge_index + 1] = i64(edge & LOW_HALF_MASK) - first_node
    for node in half_edges[ENDPOINT]:
        nodes[DEGREE, node] += 1
    for node in range(n_nodes):
        nodes[DEGREE_START, nodes[DEGREE, node]] += 1
    # Two counting sorts: START and DEGREE_START begin at the ends of their ranges and count down.
    nodes[START, 0] = nodes[DEGREE, 0]
    for index in range(n_nodes):
        nodes[START, index + 1] = nodes[START, index] + nodes[DEGREE, index + 1]
        nodes[DEGREE_START, index + 1] += nodes[DEGREE_START, index]
    for half_edge, node in enumerate(half_edges[ENDPOINT]):
        nodes[START, node] -= 1
        half_edges[BY_NODE, nodes[START, node]] = half_edge
        half_edges[POSITION, half_edge] = nodes[START, node]
    for node in range(n_nodes):
        nodes[DEGREE_START, nodes[DEGREE, node]] -= 1
        rank = nodes[DEGREE_START, nodes[DEGREE, node]]
        nodes[BY_DEGREE, rank] = node
        nodes[RANK, node] = rank
    return half_edges, nodes


@subroutine
def write_edges(half_edges: np.ndarray, first_node: int, edges: np.ndarray) -> None:
    """Pack `half_edges` into the undirected `edges`, adding `first_node` to each node."""
    for edge_index in range(len(edges)):
        first = half_edges[ENDPOINT, 2 * edge_index]
        second = half_edges[ENDPOINT, 2 * edge_index + 1]
        edges[edge_index] = pack_edge(first + first_node, second + first_node, False)


@inline
def get_endpoint(half_edges: np.ndarray, half_edge: int) -> int:
    return i64(half_edges[ENDPOINT, u64(half_edge)])


@inline
def get_neighbor(half_edges: np.ndarray, index: int) -> int:
    """Return the node opposite to the half-edge ``half_edges[BY_NODE, index]``."""
    return get_endpoint(half_edges, half_edges[BY_NODE, u64(index)] ^ 1)


@inline
def get_neighbor_range(nodes: np.ndarray, node: int) -> range:
    """Return the indices of the half-edges of `node` in ``half_edges[BY_NODE]``."""
    return range(nodes[START, u64(node)], nodes[START, u64(node)] + nodes[DEGREE, u64(node)])


@inline
def draw_half_edge(
    rng_state: int, half_edges: np.ndarray, nodes: np.ndarray, node: int
) -> tuple[int, int]:
    """Return the next `rng_state` and a uniformly drawn half-edge of `node`."""
    rng_state, offset = draw_integer(rng_state, nodes[DEGREE, u64(node)])
    return rng_state, i64(half_edges[BY_NODE, u64(nodes[START, u64(node)]) + offset])


@inline
def are_adjacent(half_edges: np.ndarray, nodes: np.ndarray, first: int, second: int) -> bool:
    if nodes[DEGREE, first] > nodes[DEGREE, second]:
        first, second = second, first
    is_found = False
    for index in get_neighbor_range(nodes, first):
        is_found |= get_neighbor(half_edges, index) == second
    return is_found


@inline
def _swap_positions(half_edges: np.ndarray, first: int, second: int) -> None:
    """Swap two half-edges in ``half_edges[BY_NODE]``, and update its inverse."""
    first_position = half_edges[POSITION, first]
    second_position = half_edges[POSITION, second]
    half_edges[BY_NODE, first_position] = second
    half_edges[BY_NODE, second_position] = first
    half_edges[POSITION, first] = second_position
    half_edges[POSITION, second] = first_position


@inline
def swap_endpoints(half_edges: np.ndarray, first: int, second: int) -> None:
    """Swap the nodes of the half-edges `first` and `second`."""
    _swap_positions(half_edges, first, second)
    half_edges[ENDPOINT, first], half_edges[ENDPOINT, second] = (
        half_edges[ENDPOINT, second],
        half_edges[ENDPOINT, first],
    )


@subroutine
def move_half_edge(half_edges: np.ndarray, nodes: np.ndarray, half_edge: int, target: int) -> None:
    """Move `half_edge` to the node `target`, whose degree is one less than its current node's.

    The two nodes swap their ranges in ``half_edges[BY_NODE]`` and their ranks.
    """
    source = get_endpoint(half_edges, half_edge)
    target_degree = nodes[DEGREE, target]
    source_start = nodes[START, source]
    target_start = nodes[START, target]
    _swap_positions(half_edges, half_edge, half_edges[BY_NODE, source_start + target_degree])
    for offset in range(target_degree):
        _swap_positions(
            half_edges,
            half_edges[BY_NODE, source_start + offset],
            half_edges[BY_NODE, target_start + offset],
        )
    for row in (START, DEGREE, RANK):
        nodes[row, source], nodes[row, target] = nodes[row, target], nodes[row, source]
    nodes[BY_DEGREE, nodes[RANK, source]] = source
    nodes[BY_DEGREE, nodes[RANK, target]] = target
    half_edges[ENDPOINT, half_edge] = target


@inline
def compute_clustering_weight(degree: int) -> float:
    """Return the contribution of one triangle to the clustering coefficient at this `degree`."""
    return 2 / max(degree * (degree - 1), 1)


@inline
def _mark_neighbors(half_edges: np.ndarray, nodes: np.ndarray, node: int) -> int:
    """Set ``nodes[MARK]`` to a new value for the neighbors of `node`, and return that value.

    ``nodes[MARK, -1]`` is the counter.
    """
    mark = nodes[MARK, -1] = nodes[MARK, -1] + 1
    for index in get_neighbor_range(nodes, node):
        nodes[MARK, u64(get_neighbor(half_edges, index))] = mark
    return mark


@inline
def sum_common_neighbors(
    half_edges: np.ndarray, nodes: np.ndarray, first: int, second: int, ignored: tuple[int, int]
) -> tuple[int, float, float]:
    """Return three sums over the common neighbors of `first` and `second`, except `ignored`.

    The sums are of 1, of `compute_clustering_weight`, and of the inverse degree.
    """
    mark = _mark_neighbors(half_edges, nodes, first)
    nodes[MARK, ignored[0]] = nodes[MARK, ignored[1]] = 0
    count = 0
    weight_sum = 0.0
    inverse_degree_sum = 0.0
    for index in get_neighbor_range(nodes, second):
        node = u64(get_neighbor(half_edges, index))
        if nodes[MARK, node] == mark:
            count += 1
            weight_sum += compute_clustering_weight(nodes[DEGREE, node])
            inverse_degree_sum += 1 / nodes[DEGREE, node]
    return count, weight_sum, inverse_degree_sum


@subroutine
def compute_local_clustering(half_edges: np.ndarray, nodes: np.ndarray, node: int) -> float:
    """Return the clustering coefficient of `node`."""
    mark = _mark_neighbors(half_edges, nodes, node)
    n_closed_paths = 0
    for index in get_neighbor_range(nodes, node):
        for second_index in get_neighbor_range(nodes, get_neighbor(half_edges, index)):
            n_closed_paths += nodes[MARK, u64(get_neighbor(half_edges, second_index))] == mark
    return n_closed_paths / 2 * compute_clustering_weight(nodes[DEGREE, node])
