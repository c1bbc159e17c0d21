"""Pack an adjacency matrix, a networkx or igraph graph, or a list of them."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..._extras import import_optional
from ..entries import Entries, find_nonzero_entries
from ..graphs import Graphs, pack_edges
from .graph_containers import AdjacencyContainer, GraphContainer, ListContainer, NetworkxContainer
from .igraph_graphs import is_igraph, read_igraph
from .registry import get_column_names
from .tables import read_table

_MAX_EDGES = 2**30 - 1  # both ends of every edge are indexed by 32-bit integers


def is_networkx(X: Any) -> bool:
    # If X is such a graph, networkx has been imported.
    return isinstance(X, getattr(sys.modules.get("networkx"), "Graph", ()))


def is_graph_object(X: Any) -> bool:
    return is_networkx(X) or is_igraph(X)


def is_graph_list(X: Any) -> bool:
    return isinstance(X, list | tuple) and any(
        is_graph_object(item) or getattr(item, "ndim", None) == 2 for item in X
    )


def read_graphs(X: Any, directed: bool | None = None) -> tuple[GraphContainer, Graphs]:
    """Return X's container and its edges. With directed=None, asymmetric matrices are directed."""
    if isinstance(X, list | tuple) and not X:
        raise ValueError("X is an empty list. Pass a graph, or a list of graphs.")
    if isinstance(X, list) and all(isinstance(item, Mapping) for item in X):
        X = _from_neighborhoods(X)
    container, graphs = _read_list(X, directed) if is_graph_list(X) else _read_one(X, directed)
    if max(len(graphs.edges), graphs.n_nodes) > _MAX_EDGES:
        raise ValueError(f"X may have at most {_MAX_EDGES:,} nodes and as many edges.")
    return container, graphs


def _from_neighborhoods(neighborhoods: list[Any]) -> Any:
    """Rebuild the networkx graph that a parameter search indexed as ``[X[0], X[1], ...]``."""
    networkx = import_optional("networkx", "A list of neighborhoods")
    nodes = range(len(neighborhoods))
    edges = [(i, j, data) for i in nodes for j, data in neighborhoods[i].items()]
    if not all(j in nodes for _, j, _ in edges):
        raise ValueError("X holds only some nodes of a graph. Search with cv=NoSplit().")
    # The two directions of an undirected edge share one dict.
    is_undirected = all(neighborhoods[j].get(i) is data for i, j, data in edges)
    graph = networkx.empty_graph(nodes, networkx.Graph if is_undirected else networkx.DiGraph)
    graph.add_edges_from(edges)
    return graph


def build_weighted_adjacency(graph: Any) -> sparse.csr_array:
    """Return the weighted adjacency matrix of `graph`, with the 32-bit indices of scikit-learn."""
    container, graphs = read_igraph(graph) if is_igraph(graph) else _read_networkx(graph)
    indptr, columns, numbers = graphs.to_csr()
    return sparse.csr_array((container.get_weights()[numbers], columns, indptr), container.shape)


def _read_list(X: Any, directed: bool | None) -> tuple[GraphContainer, Graphs]:
    containers = []
    members = []
    for index, item in enumerate(X):
        try:
            container, member = _read_one(item, directed)
        except ValueError as error:
            raise ValueError(f"Graph {index} of the list: {error}") from error
        containers.append(container)
        members.append(member)
    if len({member.directed for member in members}) > 1:
        if any(map(is_graph_object, X)):
            raise ValueError("The list mixes directed and undirected graphs. Convert one kind.")
        return _read_list(X, True)
    return ListContainer(containers, isinstance(X, tuple)), Graphs.concatenate(members)


def _read_one(X: Any, directed: bool | None) -> tuple[GraphContainer, Graphs]:
    if is_graph_object(X):
        if directed not in (None, X.is_directed()):
            raise ValueError(
                f"directed={directed} does not fit a {type(X).__name__}. Leave it at None, and "
                "convert the graph with to_directed() or to_undirected()."
            )
        return read_igraph(X) if is_igraph(X) else _read_networkx(X)
    if not (hasattr(X, "shape") or hasattr(X, "__array__") or isinstance(X, list | tuple)):
        raise ValueError(
            "A graph must be an adjacency matrix (array, sparse or frame) or a graph of "
            f"networkx or igraph; got {type(X).__name__}."
        )
    return _read_adjacency(X, directed)


def _read_networkx(graph: Any) -> tuple[NetworkxContainer, Graphs]:
    if graph.is_multigraph():
        raise ValueError(
            "Multigraphs are not supported. Merge parallel edges with networkx.Graph(X) or "
            "networkx.DiGraph(X)."
        )
    directed = graph.is_directed()
    index_by_name = {name: index for index, name in enumerate(graph)}
    attributes_by_edge = {}
    for name, neighbors in graph.adjacency():
        source = index_by_name[name]
        if name in neighbors:
            raise ValueError(
                f"Node {name!r} has a self-loop. Drop those with "
                "X.remove_edges_from(list(networkx.selfloop_edges(X)))."
            )
        for other, attributes in neighbors.items():
            if directed or source < index_by_name[other]:
                attributes_by_edge[source << 32 | index_by_name[other]] = attributes
    edges = sorted(attributes_by_edge)
    container = NetworkxContainer(graph, [attributes_by_edge[edge] for edge in edges])
    return container, Graphs.from_edges(np.array(edges, np.uint64), len(index_by_name), directed)


def _read_adjacency(X: Any, directed: bool | None) -> tuple[GraphContainer, Graphs]:
    if get_column_names(X) and X.shape[0] != X.shape[1]:
        _reject_shape(X.shape)
    table, numbers = read_table(_align_columns(X) if isinstance(X, pd.DataFrame) else X)
    entries = find_nonzero_entries(numbers)
    values = entries.values
    assert values is not None
    if not np.isfinite(values).all():
        cell = table.locate(int(entries.positions[np.isfinite(values).argmin()]))
        raise ValueError(f"X holds NaN or inf in {cell}. Use 0 where there is no edge.")
    if table.shape[0] != table.shape[1]:
        _reject_shape(table.shape)
    sources, targets = np.divmod(entries.positions, table.shape[0])
    if (sources == targets).any():
        remedy = "X.setdiag(0)" if sparse.issparse(X) else "numpy.fill_diagonal"
        node = table.index.tolist()[sources[np.argmax(sources == targets)]]
        raise ValueError(f"Node {node!r} has a self-loop. Set the diagonal to 0 with {remedy}.")
    if not directed and not _is_symmetric(entries):
        if directed is not None:
            raise ValueError("directed=False needs a symmetric matrix, such as X + X.T.")
        directed = True
    is_stored = slice(None) if directed else sources < targets
    graphs = Graphs.from_edges(
        pack_edges(sources[is_stored], targets[is_stored]), table.shape[0], bool(directed)
    )
    return AdjacencyContainer(table, values[is_stored].copy()), graphs


def _reject_shape(shape: tuple[int, ...]) -> None:
    raise ValueError(
        f"An adjacency matrix must be square; got shape {shape}. Convert a table of edges with "
        "skperm.datasets.to_graph. For a bipartite graph, pass this table to SwapNull."
    )


def _align_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the square `frame` with its columns in the order of its rows, matched by name."""
    rows = frame.index
    columns = frame.columns
    if rows.equals(columns) or columns.has_duplicates:
        return frame
    # Also as text, since read_csv makes numbers of the index but not of the header.
    for row_names, column_names in ((rows, columns), (map(str, rows), map(str, columns))):
        index_by_name = {name: index for index, name in enumerate(column_names)}
        order = [index_by_name.get(name, -1) for name in row_names]
        if sorted(order) == list(range(len(columns))):
            return frame.iloc[:, order]
    if any(axis.equals(pd.RangeIndex(len(axis))) for axis in (rows, columns)):
        return frame
    raise ValueError(
        "The rows and columns of an adjacency frame must name the same nodes, once each; got the "
        f"rows {rows[:5].tolist()} and the columns {columns[:5].tolist()}. For a bipartite graph, "
        "pass this table to SwapNull."
    )


def _is_symmetric(entries: Entries) -> bool:
    """Return whether the matrix of `entries` is symmetric, for floats up to rounding."""
    mirrored = entries.transpose().to_sorted()
    values = np.asarray(entries.values)
    others = np.asarray(mirrored.values)
    if not np.array_equal(entries.positions, mirrored.positions):
        return False
    if values.dtype.kind != "f":
        return np.array_equal(values, others)
    return np.allclose(values, others, rtol=np.finfo(values.dtype).eps ** 0.5, atol=0)
