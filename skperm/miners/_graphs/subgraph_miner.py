"""Frequent connected subgraphs."""

from collections.abc import Hashable
from typing import Any, NamedTuple, Self

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from ..._checks import check_count
from ..._data.adapters.graph_containers import GraphContainer, ListContainer
from ..._data.adapters.graph_input import read_graphs
from ..._data.graphs import Graphs
from .._support import compute_min_count
from .gbolt import SubgraphSearch
from .subgraph_table import EncodedLabels, SubgraphTable


class FoundSubgraphs(NamedTuple):
    """The searched graphs, and the patterns both as a table and as `Subgraph` objects."""

    graphs: Graphs
    table: SubgraphTable
    patterns: list[Any]


class SubgraphMiner(BaseEstimator):
    """Find the connected subgraphs that occur in many graphs of a list.

    A graph contains a pattern if it has nodes and edges with the pattern's labels, whatever other
    edges join those nodes. The search is gSpan, from the fast-gspan package.

    Parameters
    ----------
    min_support : float or int, default=0.1
        The minimum support, in graphs: a fraction if a float, a count if an integer.
    max_nodes : int or None, default=None
        The maximum number of nodes in a pattern.
    node_label, edge_label : hashable or None, default="label"
        The networkx attributes to match, which may hold any hashable values. None ignores labels.
        Nodes or edges with no attributes at all are unlabeled. In an adjacency matrix, nodes are
        unlabeled and an entry is its edge's "label".

    Attributes
    ----------
    patterns_ : ndarray of Subgraph
        The frequent subgraphs with an edge or more. Each has ``nodes``, ``edges`` and
        ``to_networkx()``, is hashable, and equals any isomorphic pattern of any other search.
    supports_ : ndarray of int
        The number of graphs that contain each pattern.

    Examples
    --------
    >>> import networkx as nx
    >>> from skperm import SubgraphMiner
    >>> graphs = [nx.path_graph(3), nx.cycle_graph(3)]
    >>> miner = SubgraphMiner(min_support=2).fit(graphs)  # doctest: +SKIP
    >>> miner.patterns_.tolist(), miner.supports_  # doctest: +SKIP
    ([(0)-(1), (0)-(1)-(2)], array([2, 2]))
    """

    def __init__(
        self,
        min_support: float = 0.1,
        max_nodes: int | None = None,
        *,
        node_label: Hashable = "label",
        edge_label: Hashable = "label",
    ) -> None:
        self.min_support = min_support
        self.max_nodes = max_nodes
        self.node_label = node_label
        self.edge_label = edge_label

    def fit(self, X: Any, y: Any = None) -> Self:
        """Mine a list of undirected graphs. `y` is ignored."""
        container, graphs = read_graphs(X)
        self.search_ = search = self._build_search(container, graphs)
        search.check_size(graphs)
        table = search.run(graphs)
        self.patterns_ = table.to_patterns(search.nodes, search.edges)
        self.supports_ = table.supports
        self.found_ = FoundSubgraphs(graphs, table, self.patterns_.tolist())
        return self

    def _build_search(self, container: GraphContainer, graphs: Graphs) -> SubgraphSearch:
        if not isinstance(container, ListContainer):
            raise ValueError("X must be a list of graphs, as support counts graphs; got one graph.")
        node_attributes, edge_attributes = container.get_attributes()
        return SubgraphSearch(
            EncodedLabels.read(node_attributes, self.node_label, "node"),
            EncodedLabels.read(edge_attributes, self.edge_label, "edge"),
            compute_min_count(self.min_support, graphs.n_graphs),
            None if self.max_nodes is None else check_count(self.max_nodes, "max_nodes", 2),
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags
