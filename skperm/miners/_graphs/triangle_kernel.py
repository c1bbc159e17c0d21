"""Count the paths and triangles of 3 nodes in an undirected graph, without sorting.

Each edge points to its node of higher degree. A triangle is then an edge whose two nodes have a
common successor. A 64-bit signature of each node's successors rules that out for most edges of a
sparse random graph.
"""

import numpy as np

from ..._data.graph_kernels import HALF_WORD_BITS, LOW_HALF_MASK
from ..._jit import ONE, i64, kernel, u64

_SLICE_WORK = 5 * 10**7


@kernel
def _orient_edges(edges: np.ndarray, n_nodes: int) -> tuple[int, np.ndarray, np.ndarray]:
    """Return the number of two-edge paths, the arcs grouped by source, and a table of the nodes.

    The table's rows are the signature of each node's successors, the offset of its first arc, and
    zeros for `_count_triangles`.
    """
    nodes = np.zeros((3, n_nodes + 1), np.uint64)
    degrees = np.zeros(n_nodes, np.uint64)
    wedge_count = 0
    for edge in edges:
        for node in (edge >> HALF_WORD_BITS, edge & LOW_HALF_MASK):
            wedge_count += i64(degrees[node])
            degrees[node] += ONE
    oriented = np.empty(len(edges), np.uint64)
    for edge_index, edge in enumerate(edges):
        first = edge >> HALF_WORD_BITS
        second = edge & LOW_HALF_MASK
        is_reversed = (
            degrees[first] << HALF_WORD_BITS | first > degrees[second] << HALF_WORD_BITS | second
        )
        shift = u64(is_reversed) * HALF_WORD_BITS
        arc = oriented[edge_index] = edge << shift | edge >> shift
        nodes[0, arc >> HALF_WORD_BITS] |= ONE << (arc & u64(63))
        nodes[1, arc >> HALF_WORD_BITS] += ONE
    for node in range(n_nodes):
        nodes[1, node + 1] += nodes[1, node]
    arcs = np.empty(len(edges), np.uint64)
    for arc in oriented:
        nodes[1, arc >> HALF_WORD_BITS] -= ONE
        arcs[nodes[1, arc >> HALF_WORD_BITS]] = arc
    return wedge_count, arcs, nodes


@kernel
def _count_triangles(arcs: np.ndarray, nodes: np.ndarray, arc_index: int) -> tuple[int, int]:
    """Count the triangles of the arcs from `arc_index` on, for about `_SLICE_WORK` operations.

    Return the next `arc_index` and the count.
    """
    signatures = nodes[0]
    indptr = nodes[1]
    marks = nodes[2]
    current_mark = u64(0)
    triangle_count = 0
    work = 0
    while arc_index < len(arcs) and work < _SLICE_WORK:
        source = arcs[u64(arc_index)] >> HALF_WORD_BITS
        target = arcs[u64(arc_index)] & LOW_HALF_MASK
        arc_index += 1
        if not signatures[source] & signatures[target]:
            continue
        if current_mark != source + ONE:
            current_mark = source + ONE
            for entry in range(indptr[source], indptr[source + ONE]):
                marks[arcs[entry] & LOW_HALF_MASK] = current_mark
        for entry in range(indptr[target], indptr[target + ONE]):
            triangle_count += marks[arcs[entry] & LOW_HALF_MASK] == current_mark
        work += i64(indptr[target + ONE] - indptr[target])
    return arc_index, triangle_count


def count_triads(edges: np.ndarray, n_nodes: int) -> np.ndarray:
    """Return the numbers of induced paths and of triangles among the packed `edges`."""
    wedge_count, arcs, nodes = _orient_edges(edges, n_nodes)
    arc_index = 0
    triangle_count = 0
    while arc_index < len(arcs):
        arc_index, count = _count_triangles(arcs, nodes, arc_index)
        triangle_count += count
    return np.array([wedge_count - 3 * triangle_count, triangle_count])
