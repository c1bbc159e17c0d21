"""Enumerate the embeddings of mined patterns, to verify the miner and to count automorphisms.

A host is the graph that is searched: its CSR `indptr` and `neighbors`, the edge label of each
entry, and the label of each node. An embedding is a row with the host node for each pattern node.
"""

import numpy as np

from ..._data.graph_kernels import HALF_WORD_BITS, LOW_HALF_MASK, build_sorted_csr, pack_edge
from ..._jit import inline, kernel, subroutine, u64
from .subgraph_table import EDGE_LABEL, FROM, FROM_LABEL, TO, TO_LABEL

type Host = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
_MAX_LINE_LENGTH = 36


@kernel
def build_host(edges: np.ndarray, node_labels: np.ndarray, edge_labels: np.ndarray) -> Host:
    """Return the `Host` of the undirected graph with these packed `edges` and labels."""
    indptr, neighbors, edge_indices = build_sorted_csr(edges, len(node_labels), False)
    return indptr, neighbors, edge_labels[edge_indices], node_labels


@subroutine
def _find_root_embeddings(host: Host, label: int) -> np.ndarray:
    """Return a single-node embedding for each node of `host` that has `label`."""
    return np.flatnonzero(host[3] == label).astype(np.int32).reshape(-1, 1)


@inline
def _contains_node(embeddings: np.ndarray, row: int, node: int) -> bool:
    found = False
    for column in range(embeddings.shape[1]):
        found |= embeddings[row, column] == node
    return found


@subroutine
def _extend_embeddings(host: Host, embeddings: np.ndarray, edge: np.ndarray) -> np.ndarray:
    """Extend the embeddings of a pattern by `edge`, the next row of its DFS code."""
    indptr, neighbors, edge_labels, node_labels = host
    width = embeddings.shape[1]
    source = edge[FROM]
    target = edge[TO]
    edge_label = edge[EDGE_LABEL]
    node_label = edge[TO_LABEL]
    is_forward = target > source
    capacity = count = 0
    for node in embeddings[:, source]:
        capacity += indptr[node + 1] - indptr[node] if is_forward else 1
    # Collect (row, node) pairs first, so that the wider result is allocated at its exact size.
    matches = np.empty((capacity, 2), np.int32)
    for row in range(len(embeddings)):
        for entry in range(indptr[embeddings[row, source]], indptr[embeddings[row, source] + 1]):
            node = neighbors[u64(entry)]
            if edge_labels[u64(entry)] != edge_label or node_labels[u64(node)] != node_label:
                continue
            if (
                not _contains_node(embeddings, row, node)
                if is_forward
                else embeddings[row, target] == node
            ):
                matches[count, 0] = row
                matches[count, 1] = node
                count += 1
    extended = np.empty((count, max(width, target + 1)), np.int32)
    for row in range(count):
        for column in range(width):
            extended[row, column] = embeddings[u64(matches[row, 0]), column]
        extended[row, target] = matches[row, 1]
    return extended


@subroutine
def _has_overflowing_extension(
    host: Host, embeddings: np.ndarray, graph_of_node: np.ndarray, limits: tuple
) -> bool:
    """Return whether a frequent extension by one node has more embeddings than `limits` allows."""
    indptr, neighbors, edge_labels, node_labels = host
    min_count, max_embeddings, _ = limits
    for column in range(embeddings.shape[1]):
        nodes = embeddings[:, column]
        if (indptr[nodes + 1] - indptr[nodes]).sum() <= max_embeddings:
            continue
        # Map (edge label, node label) to (embedding count, support, index of the last graph).
        counters = {(-1, -1): (0, 0, -1)}
        for row, source in enumerate(nodes):
            for entry in range(indptr[source], indptr[source + 1]):
                if not _contains_node(embeddings, row, neighbors[entry]):
                    labels = (edge_labels[entry], node_labels[neighbors[entry]])
                    count, support, last_graph = counters.get(labels, (0, 0, -1))
                    support += graph_of_node[source] != last_graph
                    if count >= max_embeddings and support >= min_count:
                        return True
                    counters[labels] = (count + 1, support, graph_of_node[source])
    return False


@kernel
def count_supports(
    host: Host,
    graph_of_node: np.ndarray,
    codes: np.ndarray,
    starts: np.ndarray,
    limits: tuple,
    graph_indices: np.ndarray,
) -> tuple[np.ndarray, bool]:
    """Return the supports of patterns in depth-first order, and whether gBolt's limit is exceeded.

    The indices of the graphs that contain each pattern are written to `graph_indices`, up to its
    capacity. `limits` is the minimum support count, and the maximum numbers of embeddings and of
    nodes.
    """
    supports = np.zeros(len(starts) - 1, np.int64)
    stack = [np.empty((0, 1), np.int32)]
    n_listed = 0
    for pattern in range(len(supports)):
        code = codes[starts[pattern] : starts[pattern + 1]]
        if len(code) > len(stack):
            break
        while len(stack) > len(code):
            stack.pop()
        if len(code) == 1:
            stack[0] = _find_root_embeddings(host, code[0, FROM_LABEL])
        embeddings = _extend_embeddings(host, stack[-1], code[-1])
        last_graph = -1
        stack.append(embeddings)
        for node in embeddings[:, 0]:
            if graph_of_node[node] != last_graph and n_listed < len(graph_indices):
                graph_indices[n_listed] = graph_of_node[node]
                n_listed = n_listed + 1
            supports[pattern] += graph_of_node[node] != last_graph
            last_graph = graph_of_node[node]
        if embeddings.shape[1] < limits[2] and _has_overflowing_extension(
            host, embeddings, graph_of_node, limits
        ):
            return supports, True
    return supports, False


@subroutine
def build_pattern_host(code: np.ndarray) -> Host:
    """Return the pattern with the DFS `code` as a `Host`."""
    edges = np.empty(len(code), np.uint64)
    labels = np.empty(code[:, TO].max() + 1, np.int64)
    for row, edge in enumerate(code):
        edges[row] = pack_edge(edge[FROM], edge[TO], False)
        labels[edge[FROM]] = edge[FROM_LABEL]
        labels[edge[TO]] = edge[TO_LABEL]
    return build_host(edges, labels, code[:, EDGE_LABEL].copy())


@subroutine
def count_automorphisms(code: np.ndarray) -> int:
    """Return the number of automorphisms of the pattern with the DFS `code`."""
    host = build_pattern_host(code)
    embeddings = _find_root_embeddings(host, code[0, FROM_LABEL])
    for edge in code:
        embeddings = _extend_embeddings(host, embeddings, edge)
    return len(embeddings)


@inline
def _write_line(text: np.ndarray, offset: int, prefix: int, numbers: tuple) -> int:
    """Write a line of `prefix` and the decimal `numbers` at `offset`. Return the next offset."""
    text[offset] = prefix
    for number in numbers:
        text[offset + 1] = ord(" ")
        n_digits = 1
        while number >= 10**n_digits:
            n_digits += 1
        offset += 1 + n_digits
        for digit_index in range(n_digits):
            text[offset - digit_index] = ord("0") + number % 10
            number = number // 10
    text[offset + 1] = ord("\n")
    return offset + 2


@kernel
def format_gspan_input(
    edges: np.ndarray,
    node_starts: np.ndarray,
    edge_starts: np.ndarray,
    node_labels: np.ndarray,
    edge_labels: np.ndarray,
) -> np.ndarray:
    """Return the graphs as gBolt's input text. gBolt ignores the second field of a "t" line."""
    text = np.empty(_MAX_LINE_LENGTH * (len(edges) + len(node_labels) + len(node_starts)), np.uint8)
    offset = 0
    for graph_index in range(len(node_starts) - 1):
        first_node = node_starts[graph_index]
        offset = _write_line(text, offset, ord("t"), (graph_index, graph_index))
        for node in range(first_node, node_starts[graph_index + 1]):
            offset = _write_line(text, offset, ord("v"), (node - first_node, node_labels[node]))
        for edge_index in range(edge_starts[graph_index], edge_starts[graph_index + 1]):
            source = np.int64(edges[edge_index] >> HALF_WORD_BITS)
            target = np.int64(edges[edge_index] & LOW_HALF_MASK)
            offset = _write_line(
                text,
                offset,
                ord("e"),
                (source - first_node, target - first_node, edge_labels[edge_index]),
            )
    return text[:offset]
