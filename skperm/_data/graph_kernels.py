"""Kernels on graphs.

An edge is one 64-bit word, with its source in the high half and its target in the low half.
The source of an undirected edge is the node with the smaller index.
"""

import numpy as np

from .._jit import ONE, ZERO, inline, kernel, u64
from .._jit.intrinsics import popcount

HALF_WORD_BITS = u64(32)
LOW_HALF_MASK = u64(0xFFFFFFFF)


@inline
def pack_edge(source: int, target: int, directed: bool) -> int:
    """Return the edge from `source` to `target` as one word; the smaller is first if undirected."""
    forward = u64(source) << HALF_WORD_BITS | u64(target)
    backward = u64(target) << HALF_WORD_BITS | u64(source)
    return forward if directed else min(forward, backward)


@kernel
def build_sorted_csr(
    edges: np.ndarray, n_nodes: int, directed: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the CSR ``(indptr, indices)`` of the adjacency matrix, and each entry's edge index.

    Counting sorts by column and then by row leave the indices of each row in ascending order.
    """
    indptr = np.zeros(n_nodes + 1, np.int32)
    column_ends = np.zeros(n_nodes + 1, np.int32)
    for edge in edges:
        indptr[(edge >> HALF_WORD_BITS) + ONE] += 1
        column_ends[(edge & LOW_HALF_MASK) + ONE] += 1
    for node in range(n_nodes):
        if not directed:
            indptr[node + 1] = column_ends[node + 1] = indptr[node + 1] + column_ends[node + 1]
        indptr[node + 1] += indptr[node]
        column_ends[node + 1] += column_ends[node]
    by_column = np.empty(indptr[-1], np.uint64)
    for edge_index, edge in enumerate(edges):
        source = edge >> HALF_WORD_BITS
        target = edge & LOW_HALF_MASK
        by_column[u64(column_ends[target])] = source << HALF_WORD_BITS | u64(edge_index)
        column_ends[target] += 1
        if not directed:
            by_column[u64(column_ends[source])] = target << HALF_WORD_BITS | u64(edge_index)
            column_ends[source] += 1
    columns = np.empty(indptr[-1], np.int32)
    edge_indices = np.empty(indptr[-1], np.int32)
    # The running sum of `steps` gives each entry's column. This avoids an inner loop over each
    # column, whose exit would often be mispredicted because columns are short.
    steps = np.zeros(indptr[-1] + 1, np.int32)
    for node in range(n_nodes):
        steps[u64(column_ends[node])] += 1
    cursors = indptr.copy()
    column = 0
    for entry, packed_entry in enumerate(by_column):
        column += steps[entry]
        offset = u64(cursors[packed_entry >> HALF_WORD_BITS])
        cursors[packed_entry >> HALF_WORD_BITS] += 1
        columns[offset] = column
        edge_indices[offset] = packed_entry & LOW_HALF_MASK
    return indptr, columns, edge_indices


@kernel
def count_triangles_by_edge(
    indptr: np.ndarray, neighbors: np.ndarray, edge_indices: np.ndarray
) -> np.ndarray:
    """Return for each undirected edge the number of common neighbors of its two nodes."""
    counts = np.zeros(len(neighbors) // 2, np.int64)
    marks = np.full(len(indptr), -1, np.int32)
    for node in range(len(indptr) - 1):
        degree = indptr[node + 1] - indptr[node]
        for entry in range(indptr[node], indptr[node + 1]):
            marks[u64(neighbors[entry])] = node
        for entry in range(indptr[node], indptr[node + 1]):
            neighbor = np.int64(neighbors[entry])
            # Count each edge once, from the end that lets us scan the shorter neighbor list.
            if (indptr[neighbor + 1] - indptr[neighbor], neighbor) < (degree, node):
                n_common = 0
                for neighbor_entry in range(indptr[neighbor], indptr[neighbor + 1]):
                    n_common += marks[u64(neighbors[u64(neighbor_entry)])] == node
                counts[edge_indices[entry]] = n_common
    return counts


@kernel
def sum_path_lengths(
    indptr: np.ndarray, neighbors: np.ndarray, start: int, stop: int
) -> tuple[int, int]:
    """Return the total length and the number of shortest paths from the nodes ``range(start,
    stop)``.

    Each reachable pair of distinct nodes counts once. The breadth-first search runs from 64 sources
    at a time, with one bit of a word for each.
    """
    n_nodes = len(indptr) - 1
    visited = np.empty(n_nodes, np.uint64)
    incoming = np.zeros(n_nodes, np.uint64)
    frontier = np.empty(n_nodes + 1, np.uint32)
    next_frontier = np.empty(n_nodes + 1, np.uint32)
    outgoing = np.empty(n_nodes, np.uint64)
    total = n_pairs = 0
    for batch in range(start, stop, 64):
        visited[:] = 0
        size = min(64, stop - batch)
        length = 0
        for bit in range(size):
            frontier[bit] = batch + bit
            visited[batch + bit] = outgoing[bit] = ONE << u64(bit)
        while size:
            next_size = 0
            for index in range(size):
                for entry in range(indptr[frontier[index]], indptr[frontier[index] + 1]):
                    node = u64(neighbors[u64(entry)])
                    new_sources = outgoing[index] & ~visited[node]
                    next_frontier[next_size] = node
                    next_size += (new_sources != ZERO) & (incoming[node] == ZERO)
                    incoming[node] |= new_sources
            frontier, next_frontier = next_frontier, frontier
            size = next_size
            length += 1
            for index in range(size):
                node = u64(frontier[index])
                outgoing[index] = incoming[node]
                incoming[node] = ZERO
                visited[node] |= outgoing[index]
                n_pairs += popcount(outgoing[index])
                total += length * popcount(outgoing[index])
    return total, n_pairs
