"""Containers that convert packed edges back to the type, names and attributes of a graph."""

import copy
from abc import abstractmethod
from typing import Any, Self

import joblib
import numpy as np
from scipy import sparse

from ..graphs import Graphs
from .containers import Container, TableContainer


class GraphContainer(Container):
    """Restores edges in sorted order, so that no miner can tell X from a sample by the order."""

    @abstractmethod
    def get_attributes(self) -> tuple[list[dict[Any, Any]], list[dict[Any, Any]]]:
        """Return a dict of attributes for each node and each edge. A matrix entry is the edge's
        label.
        """

    def get_members(self) -> list[GraphContainer]:
        return [self]

    @abstractmethod
    def has_edge_labels(self) -> bool:
        """Return whether edges differ in their attributes, so that their identity matters."""


class SingleGraphContainer(GraphContainer):
    @abstractmethod
    def get_node_names(self) -> list[Any]: ...

    @abstractmethod
    def get_weights(self, attribute: Any = "weight") -> np.ndarray:
        """Return each edge's value of `attribute`, by default 1, or its entry in a matrix."""

    @abstractmethod
    def list_edge_attributes(self) -> list[Any]:
        """Return the names of the edge attributes. The entries of a matrix are named "weight"."""

    @abstractmethod
    def permute_edge_attribute(self, attribute: Any, order: np.ndarray) -> Self:
        """Return a copy in which edge i has the value of `attribute` of edge ``order[i]``."""

    def get_node_values(self, attribute: Any) -> list[Any]:
        """Return each node's value of `attribute`, or None where it has none."""
        return [each.get(attribute) for each in self.get_attributes()[0]]

    def get_modes(self) -> list[Any]:
        """Return each node's value of the attribute that marks a bipartite graph in its library."""
        return []


class AdjacencyContainer(SingleGraphContainer):
    def __init__(self, table: TableContainer, values: np.ndarray) -> None:
        self.table = table
        self.values = values
        self.shape = table.shape
        self._is_uniform = bool(np.all(values == values[:1]))
        self._blank = sparse.csr_array(self.shape, dtype=np.int8)

    def restore(self, graphs: Graphs) -> Any:
        indptr, columns, edge_indices = graphs.to_csr()
        if self._is_uniform:
            values = self.values[:1].repeat(len(columns))
        else:
            values = self.values.take(edge_indices)
        if not self.table.is_sparse:
            dense = np.zeros(self.shape, values.dtype)
            dense[np.repeat(np.arange(self.shape[0]), np.diff(indptr)), columns] = values
            return self.table.restore(dense)
        # SciPy's constructor checks its arguments for longer than a small graph takes to draw.
        matrix = copy.copy(self._blank)
        matrix.data = values
        matrix.indices = columns
        matrix.indptr = indptr
        return self.table.restore(matrix)

    def get_labels(self) -> Any:
        return self.table.get_labels(), self.values.tolist()

    def get_attributes(self) -> tuple[list[dict[Any, Any]], list[dict[Any, Any]]]:
        return [{}] * self.shape[0], [{"label": value} for value in self.values.tolist()]

    def has_edge_labels(self) -> bool:
        return not self._is_uniform

    def get_node_names(self) -> list[Any]:
        return self.table.index.tolist()

    def get_weights(self, attribute: Any = "weight") -> np.ndarray:
        return self.values.astype(float)

    def list_edge_attributes(self) -> list[Any]:
        return ["weight"]

    def permute_edge_attribute(self, attribute: Any, order: np.ndarray) -> Self:
        return type(self)(self.table, self.values[order])


class NetworkxContainer(SingleGraphContainer):
    def __init__(self, graph: Any, edge_attributes: list[dict[Any, Any]]) -> None:
        self.graph_type = type(graph)
        self.graph_attributes = dict(graph.graph)
        self.nodes = [(name, dict(attributes)) for name, attributes in graph.nodes(data=True)]
        self.edge_attributes = [dict(attributes) for attributes in edge_attributes]
        self.shape = (len(self.nodes), len(self.nodes))

    def restore(self, graphs: Graphs) -> Any:
        graph = self.graph_type()
        names = self.get_node_names()
        graph.graph.update(self.graph_attributes)
        graph.add_nodes_from(self.nodes)
        edges = graphs.edges.tolist()
        graph.add_edges_from(
            (names[edges[i] >> 32], names[edges[i] & 0xFFFFFFFF], self.edge_attributes[i])
            for i in graphs.edges.argsort().tolist()
        )
        return graph

    def get_labels(self) -> Any:
        return joblib.hash((self.nodes, self.edge_attributes, self.graph_attributes))

    def get_attributes(self) -> tuple[list[dict[Any, Any]], list[dict[Any, Any]]]:
        return [attributes for _, attributes in self.nodes], self.edge_attributes

    def has_edge_labels(self) -> bool:
        return any(self.edge_attributes)

    def get_node_names(self) -> list[Any]:
        return [name for name, _ in self.nodes]

    def get_modes(self) -> list[Any]:
        return self.get_node_values("bipartite")

    def get_weights(self, attribute: Any = "weight") -> np.ndarray:
        return np.array([each.get(attribute, 1) for each in self.edge_attributes], float)

    def list_edge_attributes(self) -> list[Any]:
        return list(dict.fromkeys(name for each in self.edge_attributes for name in each))

    def permute_edge_attribute(self, attribute: Any, order: np.ndarray) -> Self:
        permuted = copy.copy(self)
        permuted.edge_attributes = [dict(each) for each in self.edge_attributes]
        for attributes, index in zip(permuted.edge_attributes, order.tolist(), strict=True):
            attributes.pop(attribute, None)
            if attribute in self.edge_attributes[index]:
                attributes[attribute] = self.edge_attributes[index][attribute]
        return permuted


class ListContainer(GraphContainer):
    def __init__(self, parts: list[GraphContainer], is_tuple: bool) -> None:
        self.parts = parts
        self.is_tuple = is_tuple
        self.shape = (len(parts),)

    def restore(self, graphs: Graphs) -> Any:
        restored = [
            part.restore(graphs.extract_graph(index)) for index, part in enumerate(self.parts)
        ]
        return tuple(restored) if self.is_tuple else restored

    def get_labels(self) -> Any:
        return [part.get_labels() for part in self.parts]

    def get_attributes(self) -> tuple[list[dict[Any, Any]], list[dict[Any, Any]]]:
        nodes, edges = zip(*(part.get_attributes() for part in self.parts), strict=True)
        return [each for part in nodes for each in part], [each for part in edges for each in part]

    def get_members(self) -> list[GraphContainer]:
        return self.parts

    def has_edge_labels(self) -> bool:
        return any(part.has_edge_labels() for part in self.parts)
