"""The graphs of igraph, in and out."""

import copy
import sys
from typing import Any, Self

import joblib
import numpy as np

from ..graphs import Graphs, pack_edges
from ..labels import make_object_array
from .graph_containers import SingleGraphContainer


def is_igraph(X: Any) -> bool:
    # If X is such a graph, igraph has been imported.
    return isinstance(X, getattr(sys.modules.get("igraph"), "Graph", ()))


def read_igraph(graph: Any) -> tuple[IgraphContainer, Graphs]:
    if not graph.is_simple():
        raise ValueError(
            "The graph has self-loops or repeated edges. Drop them with X.copy().simplify(), whose "
            "combine_edges says what becomes of the attributes."
        )
    ends = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2)
    edges = pack_edges(*(ends if graph.is_directed() else np.sort(ends, axis=1)).T)
    order = edges.argsort()
    return IgraphContainer(graph, order), Graphs.from_edges(
        edges[order], graph.vcount(), graph.is_directed()
    )


class IgraphContainer(SingleGraphContainer):
    def __init__(self, graph: Any, order: np.ndarray) -> None:
        self.graph_type = type(graph)
        self.shape = (graph.vcount(), graph.vcount())
        self.graph_attributes = {name: graph[name] for name in graph.attributes()}
        self.node_attributes = {name: graph.vs[name] for name in graph.vs.attributes()}
        self.edge_attributes = {
            name: make_object_array(graph.es[name])[order] for name in graph.es.attributes()
        }
        self.n_edges = len(order)

    def restore(self, graphs: Graphs) -> Any:
        order = graphs.edges.argsort() if self.edge_attributes else None
        edges = np.sort(graphs.edges) if order is None else graphs.edges[order]
        sources, targets = graphs.with_edges(edges).unpack_edges()
        return self.graph_type(
            n=self.shape[0],
            edges=zip(sources.tolist(), targets.tolist(), strict=True),
            directed=graphs.directed,
            graph_attrs=self.graph_attributes,
            vertex_attrs=self.node_attributes,
            edge_attrs={
                name: values[order].tolist() for name, values in self.edge_attributes.items()
            },
        )

    def get_labels(self) -> Any:
        return joblib.hash((self.graph_attributes, self.node_attributes, self.edge_attributes))

    def get_attributes(self) -> tuple[list[dict[Any, Any]], list[dict[Any, Any]]]:
        def build_records(columns: dict[str, Any], count: int) -> list[dict[Any, Any]]:
            return [{name: values[i] for name, values in columns.items()} for i in range(count)]

        return build_records(self.node_attributes, self.shape[0]), build_records(
            self.edge_attributes, self.n_edges
        )

    def has_edge_labels(self) -> bool:
        return bool(self.edge_attributes)

    def get_node_names(self) -> list[Any]:
        return self.node_attributes.get("name", list(range(self.shape[0])))

    def get_node_values(self, attribute: Any) -> list[Any]:
        return self.node_attributes.get(attribute, [None] * self.shape[0])

    def get_modes(self) -> list[Any]:
        return self.get_node_values("type")

    def get_weights(self, attribute: Any = "weight") -> np.ndarray:
        return np.array(self.edge_attributes.get(attribute, np.ones(self.n_edges)), float)

    def list_edge_attributes(self) -> list[Any]:
        return list(self.edge_attributes)

    def permute_edge_attribute(self, attribute: Any, order: np.ndarray) -> Self:
        permuted = copy.copy(self)
        permuted.edge_attributes = {
            name: values[order] if name == attribute else values
            for name, values in self.edge_attributes.items()
        }
        return permuted
