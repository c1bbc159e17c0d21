"""Count the connected induced subgraphs of 3 or 4 nodes.

Nodes are ranked by ascending degree. Following edges only toward higher or only toward lower ranks
finds each subgraph once, and avoids scanning a hub's neighbors from each of its low-degree
neighbors.
"""

import numpy as np

from ..._data.graph_kernels import HALF_WORD_BITS, LOW_HALF_MASK, build_sorted_csr
from ..._jit import i64, inline, kernel, subroutine, u64
from .triangle_kernel import count_triads

_STARS, _PATHS, _PAWS, _CYCLES, _DIAMONDS, _CLIQUES, _TRIANGLES = range(7)
_SLICE_WORK = 5 * 10**7
_MAX_EDGES_IN_ONE_CALL = 30_000


@subroutine
def relabel_by_degree(edges: np.ndarray, n_nodes: int) -> np.ndarray:
    """Return the packed `edges` with each node replaced by its rank by ascending degree."""
    degrees = np.zeros(n_nodes, np.uint32)
    next_rank = np.zeros(2 * n_nodes + 2, np.uint32)
    for edge in edges:
        degrees[edge >> HALF_WORD_BITS] += 1
        degrees[edge & LOW_HALF_MASK] += 1
    max_degree = i64(0)
    for degree in degrees:
        next_rank[degree + 1] += 1
        max_degree = max(max_degree, i64(degree))
    for lower in range(max_degree):
        next_rank[lower + 1] += next_rank[lower]
    ranks = np.empty(n_nodes, np.uint32)
    ranked = np.empty_like(edges)
    for node, degree in enumerate(degrees):
        ranks[node] = next_rank[degree]
        next_rank[degree] += 1
    for edge_index, edge in enumerate(edges):
        ranked[edge_index] = u64(ranks[edge >> HALF_WORD_BITS]) << HALF_WORD_BITS | u64(
            ranks[edge & LOW_HALF_MASK]
        )
    return ranked


@kernel
def _count_four_cycles(adjacency: tuple, top_node: int, counts: np.ndarray) -> int:
    """Add to `counts` the 4-cycles by highest node, from `top_node` on. Return the next `top_node`.

    The call returns after about `_SLICE_WORK` operations. Each cycle is counted as a pair of
    two-edge paths from its highest node to the opposite one.
    """
    indptr, neighbors, upper_starts = adjacency
    paths = np.zeros((len(upper_starts), 2), np.int32)
    n_cycles = work = 0
    while top_node < len(upper_starts) and work < _SLICE_WORK:
        for entry in range(u64(indptr[top_node]), u64(upper_starts[top_node])):
            first_entry = far_entry = u64(indptr[u64(neighbors[entry])])
            while neighbors[far_entry] < top_node:
                node = u64(neighbors[far_entry])
                n_previous_paths = paths[node, 1] * (paths[node, 0] == top_node)
                n_cycles = n_cycles + n_previous_paths
                paths[node, 0] = top_node
                paths[node, 1] = n_previous_paths + 1
                far_entry += u64(1)
            work += i64(far_entry - first_entry)
        top_node += 1
    counts[_CYCLES] += n_cycles
    return top_node


@kernel
def _index_graph(edges: np.ndarray, n_nodes: int, counts: np.ndarray) -> tuple[tuple, tuple]:
    """Return the ranked adjacency and the buffers for `_count_triangles`. Count the stars.

    The adjacency is the CSR `indptr` and `neighbors`, and `upper_starts`: the offset of each node's
    first higher-ranked neighbor.
    """
    indptr, neighbors, _ = build_sorted_csr(relabel_by_degree(edges, n_nodes), n_nodes, False)
    upper_starts = indptr[:-1].copy()
    edge_entries = np.empty(len(edges) + 1, np.int32)
    for node in range(n_nodes):
        degree = i64(indptr[node + 1] - indptr[node])
        counts[_STARS] += degree * (degree - 1) * (degree - 2) // 6
    # An edge is identified by its CSR entry in the row of its lower node; see `edge_entries`.
    node_at = np.zeros(len(neighbors) + 1, np.int32)
    for node in range(n_nodes):
        node_at[u64(indptr[node + 1])] += 1
    n_edges = node = 0
    for entry in range(len(neighbors)):
        node += node_at[entry]
        node_at[entry] = node
        edge_entries[u64(n_edges)] = entry
        n_edges += neighbors[entry] > node
        upper_starts[u64(node)] += neighbors[entry] < node
    entry_to = np.full(n_nodes, -1, np.int32)
    n_shared = np.zeros(len(neighbors), np.int32)
    return (indptr, neighbors, upper_starts), (edge_entries, node_at, entry_to, n_shared)


@kernel
def _count_triangles(adjacency: tuple, buffers: tuple, n_remaining: int, counts: np.ndarray) -> int:
    """Process the first `n_remaining` edges in reverse order, and return how many remain.

    Add their triangles, paths, paws, diamonds and cliques to `counts`, whether induced or
    not. The call returns after about `_SLICE_WORK` operations.
    """
    indptr, neighbors, upper_starts = adjacency
    edge_entries, node_at, entry_to, n_shared = buffers
    common = np.empty(len(upper_starts), np.int32)
    in_common = np.full(len(upper_starts), -1, np.int32)
    triangles = paths = paws = diamonds = cliques = work = 0
    while n_remaining and work < _SLICE_WORK:
        # In reverse order, `entry_to` is already set for the neighbors of `low` above `middle`.
        n_remaining -= 1
        entry = edge_entries[u64(n_remaining)]
        low = u64(node_at[u64(entry)])
        middle = u64(neighbors[u64(entry)])
        n_common = 0
        low_degree = _get_degree(indptr, low)
        middle_degree = _get_degree(indptr, middle)
        paths += (low_degree - 1) * (middle_degree - 1)
        entry_to[middle] = entry
        stop = indptr[low + u64(1)]
        for far_entry in range(
            u64(upper_starts[middle]), u64(indptr[middle + u64(1)] if entry + 1 < stop else 0)
        ):
            high = u64(neighbors[far_entry])
            if entry < entry_to[high] < stop:
                common[n_common] = high
                in_common[high] = entry
                n_common = n_common + 1
                paws += low_degree + middle_degree + _get_degree(indptr, high) - 6
                for side in (u64(entry), u64(entry_to[high]), far_entry):
                    diamonds += n_shared[side]
                    n_shared[side] += 1
        triangles += n_common
        work += middle_degree
        for index in range(n_common - 1):
            work += indptr[common[index] + 1] - upper_starts[common[index]]
            for far_entry in range(upper_starts[common[index]], indptr[common[index] + 1]):
                cliques += in_common[u64(neighbors[u64(far_entry)])] == entry
    counts[_TRIANGLES] += triangles
    counts[_PATHS] += paths
    counts[_PAWS] += paws
    counts[_DIAMONDS] += diamonds
    counts[_CLIQUES] += cliques
    return n_remaining


def _count_in_slices(edges: np.ndarray, n_nodes: int) -> np.ndarray:
    """Return the induced count of each undirected motif of 4 nodes, in interruptible slices.

    The non-induced counts follow from degrees, triangles and 4-cycles. The copies contained in
    denser subgraphs are then subtracted from each count.
    """
    counts = np.zeros(_TRIANGLES + 1, np.int64)
    adjacency, buffers = _index_graph(edges, n_nodes, counts)
    n_remaining = len(edges)
    while n_remaining:
        n_remaining = _count_triangles(adjacency, buffers, n_remaining, counts)
    top_node = i64(0)
    while top_node < n_nodes:
        top_node = _count_four_cycles(adjacency, top_node, counts)
    stars, paths, paws, cycles, diamonds, cliques, triangles = counts
    diamonds -= 6 * cliques
    cycles -= diamonds + 3 * cliques
    paws -= 4 * diamonds + 12 * cliques
    paths -= 3 * triangles + 2 * paws + 4 * cycles + 6 * diamonds + 12 * cliques
    stars -= paws + 2 * diamonds + 4 * cliques
    return np.array([stars, paths, paws, cycles, diamonds, cliques])


_count_in_one_call = kernel(_count_in_slices)


def count_undirected(edges: np.ndarray, n_nodes: int, size: int) -> np.ndarray:
    """Return the number of induced occurrences of each undirected motif of `size` nodes.

    The order is path, triangle for size 3, and star, path, paw, cycle, diamond, clique for size 4.
    Above `_MAX_EDGES_IN_ONE_CALL` edges, control returns to Python between slices so that it can
    handle Ctrl-C.
    """
    if size == 3:
        return count_triads(edges, n_nodes)
    count = _count_in_one_call if len(edges) <= _MAX_EDGES_IN_ONE_CALL else _count_in_slices
    return count(edges, n_nodes)


@inline
def _get_degree(indptr: np.ndarray, node: int) -> int:
    return i64(indptr[node + u64(1)] - indptr[node])


@kernel
def build_directed_adjacency(
    edges: np.ndarray, n_nodes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the ranked CSR `indptr`, `neighbors` and `directions` (1 outgoing, 2 incoming)."""
    ranked = relabel_by_degree(edges, n_nodes)
    indptr, neighbors, directions = build_sorted_csr(ranked, n_nodes, False)
    for entry in range(len(directions)):
        directions[entry] = 1 + (
            ranked[u64(directions[entry])] >> HALF_WORD_BITS == u64(neighbors[entry])
        )
    return indptr, neighbors, directions


@inline
def _push_node(
    adjacency: tuple,
    node: int,
    root: int,
    shift: int,
    arc_masks: np.ndarray,
    candidates: np.ndarray,
    end: int,
) -> int:
    """Add `node` to the current subgraph, and return the new `end` of `candidates`.

    Record its arcs in `arc_masks` at bit `shift`. Append to `candidates` its neighbors below `root`
    that are not adjacent to an earlier node of the subgraph.
    """
    indptr, neighbors, directions = adjacency
    for entry in range(u64(indptr[u64(node)]), u64(indptr[u64(node + 1)])):
        neighbor = neighbors[entry]
        candidates[u64(end)] = neighbor
        end += (arc_masks[u64(neighbor)] == 0) & (neighbor < root)
        arc_masks[u64(neighbor)] |= directions[entry] << shift
    return end


@inline
def _pop_node(adjacency: tuple, node: int, shift: int, arc_masks: np.ndarray) -> None:
    """Undo `_push_node`: clear the bits from `shift` up in the neighbors' `arc_masks`."""
    indptr, neighbors, _ = adjacency
    for entry in range(u64(indptr[u64(node)]), u64(indptr[u64(node + 1)])):
        arc_masks[u64(neighbors[entry])] &= (1 << shift) - 1


@kernel
def count_directed(
    adjacency: tuple,
    size: int,
    root: int,
    first: int,
    motif_index_of: np.ndarray,
    counts: np.ndarray,
) -> tuple[int, int]:
    """Add directed subgraphs to `counts`, starting at neighbor `first` of highest node `root`.

    Return the `root` and `first` at which to resume, after about `_SLICE_WORK` operations.

    This is Wernicke's ESU enumeration. A subgraph's code has two bits per pair of nodes, one for
    each direction, and `motif_index_of` maps it to an index into `counts`.
    """
    n_nodes = len(adjacency[0]) - 1
    work = 0
    arc_masks = np.zeros(n_nodes, np.uint8)
    candidates = np.empty(n_nodes + 1, np.int32)
    code_counts = np.zeros(len(motif_index_of), np.int64)
    while root < n_nodes and work < _SLICE_WORK:
        n_first = _push_node(adjacency, root, root, 0, arc_masks, candidates, 0)
        while first < n_first and work < _SLICE_WORK:
            second = candidates[first]
            n_second = _push_node(adjacency, second, root, 2, arc_masks, candidates, n_first)
            for index in range(u64(first + 1), u64(n_second)):
                third = candidates[index]
                code = u64(arc_masks[u64(second)] & 3 | (arc_masks[u64(third)] & 15) << 2)
                if size == 3:
                    code_counts[code] += 1
                    continue
                n_third = _push_node(adjacency, third, root, 4, arc_masks, candidates, n_second)
                for last in range(index + u64(1), u64(n_third)):
                    code_counts[code | u64(arc_masks[u64(candidates[last])]) << u64(6)] += 1
                _pop_node(adjacency, third, 4, arc_masks)
                work += n_third
            _pop_node(adjacency, second, 2, arc_masks)
            work += n_second
            first += 1
        _pop_node(adjacency, root, 0, arc_masks)
        if first == n_first:
            root += 1
            first = 0
    for code in range(len(code_counts)):
        counts[u64(motif_index_of[code])] += code_counts[code]
    return root, first
