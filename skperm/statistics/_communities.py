"""Statistics of a partition of a graph's nodes into communities."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Set, ValuesView
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaln

from .._data.adapters.graph_containers import GraphContainer, SingleGraphContainer
from .._data.adapters.igraph_graphs import IgraphContainer
from .._data.graphs import Graphs
from .._data.labels import make_object_array
from ..base import (
    PatternSet,
    Scores,
    Statistic,
    StatisticTags,
)
from ._deviance import compute_associations


def _compute_modularity(
    internal: np.ndarray, outgoing: np.ndarray, incoming: np.ndarray, resolution: float
) -> float:
    total = outgoing.sum()
    return (
        float(internal.sum() / total - resolution * outgoing @ incoming / total**2)
        if total
        else 0.0
    )


def _compute_neg_ncut(internal: np.ndarray, outgoing: np.ndarray, *_: Any) -> float:
    """Return minus the sum over communities of the fraction of their arc weight that leaves."""
    has_edges = outgoing > 0
    return float(np.sum(internal[has_edges] / outgoing[has_edges] - 1))


def has_communities(patterns: PatternSet) -> bool:
    """Return whether statistic="auto" reads `patterns` as communities. Labels need a graph null."""
    if isinstance(patterns.data.container, GraphContainer):
        return _is_partition(patterns.mined)
    return not patterns.data.is_packed and _is_node_sets(patterns.mined)


class CommunityStatistic(Statistic):
    def is_applicable(self, patterns: PatternSet) -> bool:
        mined = patterns.mined
        is_labels = isinstance(mined, Mapping | pd.Series) or (
            isinstance(mined, np.ndarray | list) and all(map(np.isscalar, mined))
        )
        return _is_partition(mined) or is_labels

    def read_partition(
        self, patterns: PatternSet
    ) -> tuple[Graphs, SingleGraphContainer, np.ndarray]:
        """Return the graph, its container, and the index of each node's community."""
        # A Pipeline may cluster an embedding, but the score is that of the graph.
        (graph, container, *_) = patterns.data.as_graphs()
        mined = patterns.mined
        if not isinstance(container, SingleGraphContainer):
            raise ValueError(f"{self.name!r} needs one graph; got a list. Test each on its own.")
        partition = getattr(
            _get_igraph_clustering(mined), "membership", getattr(mined, "labels_", mined)
        )
        node_lists = [container.get_node_names()]
        if isinstance(container, IgraphContainer) and _is_node_sets(partition):
            # igraph lists vertex ids, but a function may have translated them into names.
            members = set(_map_nodes_to_communities(partition))
            candidates = (list(range(graph.n_nodes)), container.get_node_names())
            node_lists = [names for names in candidates if set(names) == members] or node_lists
        labelings = [_encode_communities(partition, names) for names in node_lists]
        if len(labelings) > 1:
            labelings.sort(key=lambda labels: -_sum_arc_weights(graph, labels)[0].sum())
        return graph, container, labelings[0]


def _sum_arc_weights(graph: Graphs, labels: np.ndarray, weights: Any = 1.0) -> list[np.ndarray]:
    """Return each community's total weight of internal, outgoing and incoming arcs."""
    sources, targets = (labels[ends] for ends in graph.list_arcs())
    weights = np.broadcast_to(weights, len(sources))
    parts = (sources, weights * (sources == targets)), (sources, weights), (targets, weights)
    return [np.bincount(ends, amounts, labels.max(initial=-1) + 1) for ends, amounts in parts]


class CommunityQuality(CommunityStatistic):
    """One score for the partition. `quality` gets `_sum_arc_weights` and the resolution."""

    def __init__(self, name: str, quality: Callable[..., float]) -> None:
        self.name = name
        self.quality = quality

    def score(self, patterns: PatternSet) -> Scores:
        clustering = _get_igraph_clustering(patterns.mined)
        miner = patterns.context.miner
        if self.name == "modularity" and clustering is not None and clustering.graph.ecount():
            # igraph's result knows the weights and the resolution with which it was found.
            self._check_weights(_get_igraph_weights(clustering))
            return Scores.from_scalar(float(clustering.modularity), self.name)
        graph, container, labels = self.read_partition(patterns)
        if clustering is not None and clustering.graph.ecount() == len(graph.edges):
            # The miner got the edges in sorted order.
            weights = _get_igraph_weights(clustering)[graph.edges.argsort().argsort()]
        else:
            # These are networkx's and igraph's names for the setting.
            weights = container.get_weights(
                miner.get_argument("weight", miner.get_argument("weights", "weight"))
            )
        self._check_weights(weights)
        totals = _sum_arc_weights(graph, labels, np.tile(weights, 1 if graph.directed else 2))
        return Scores.from_scalar(
            self.quality(*totals, miner.get_argument("resolution", 1)), self.name
        )

    def _check_weights(self, weights: np.ndarray) -> None:
        if not np.all((weights >= 0) & np.isfinite(weights)):
            raise ValueError(f"{self.name!r} needs edge weights that are finite and not negative.")


def _get_igraph_weights(clustering: Any) -> np.ndarray:
    """Return the edge weights with which igraph found `clustering`. It has no public accessor."""
    weights = getattr(clustering, "_modularity_params", {}).get("weights")
    if weights is None:
        return np.ones(clustering.graph.ecount())
    return np.array(clustering.graph.es[weights] if isinstance(weights, str) else weights, float)


class Cohesion(CommunityStatistic):
    """For each community, the log likelihood ratio of its internal edges, scaled by its size.

    The ratio is against the degrees alone. A search over all sets of k nodes can find a ratio of up
    to the log of their number in a random graph, so that log is the unit.
    """

    name = "cohesion"
    tags = StatisticTags(is_row_dependent=True)

    def score(self, patterns: PatternSet) -> Scores:
        graph, container, labels = self.read_partition(patterns)
        (internal, outgoing, incoming) = _sum_arc_weights(graph, labels)
        sizes = np.bincount(labels)
        arcs_per_edge = 1 if graph.directed else 2
        total = max(outgoing.sum(), 1.0)
        roots = compute_associations(internal, outgoing, incoming, total)
        log_set_counts = -np.log(graph.n_nodes + 1) - betaln(graph.n_nodes - sizes + 1, sizes + 1)
        indices = np.flatnonzero(sizes > 1)
        scores = roots * np.abs(roots) / (2 * arcs_per_edge) / np.maximum(log_set_counts, 1)

        def name_communities() -> np.ndarray:
            names = make_object_array(container.get_node_names())[np.argsort(labels, kind="stable")]
            return make_object_array(list(map(frozenset, np.split(names, np.cumsum(sizes)[:-1]))))[
                indices
            ]

        details = {
            "n_nodes": sizes[indices],
            "n_edges": (internal[indices] / arcs_per_edge).astype(np.int64),
            "expected_edges": (outgoing * incoming / total / arcs_per_edge)[indices],
        }
        return Scores(scores[indices], name_communities, details.copy)


def _get_igraph_clustering(mined: Any) -> Any:
    """Return `mined` as an igraph VertexClustering, cutting a dendrogram, or else None."""
    mined = mined.as_clustering() if hasattr(mined, "as_clustering") else mined
    return mined if hasattr(mined, "membership") and hasattr(mined, "modularity") else None


def _is_partition(mined: Any) -> bool:
    return (
        hasattr(mined, "labels_")
        or _get_igraph_clustering(mined) is not None
        or _is_node_sets(mined)
    )


def _is_node_sets(mined: Any) -> bool:
    """Return whether `mined` has the form of networkx's results: collections of nodes."""
    if isinstance(mined, list | tuple | ValuesView) and len(mined):
        return all(isinstance(group, Set | list) for group in mined)
    return isinstance(mined, Iterator)


def _encode_communities(partition: Any, names: list[Any]) -> np.ndarray:
    """Return the community index of each node in `names`. A node labeled -1 is a singleton."""
    if _is_node_sets(partition):
        partition = _map_nodes_to_communities(partition)
    if isinstance(partition, pd.Series):
        partition = (
            partition.to_numpy() if set(partition.index) != set(names) else partition.to_dict()
        )
    if isinstance(partition, Mapping):
        if mismatches := partition.keys() ^ set(names):
            node = next(iter(mismatches))
            problem = "is not a node of X" if node in partition else "is in no community"
            raise ValueError(f"Communities must cover the nodes exactly, but {node!r} {problem}.")
        partition = [partition[name] for name in names]
    if len(partition) != len(names):
        raise ValueError(
            f"There are {len(partition)} community labels, but X has {len(names)} nodes."
        )
    labels = make_object_array(partition)
    codes = pd.factorize(labels)[0]
    is_alone = (codes < 0) | (labels == -1)
    codes[is_alone] = len(codes) + np.flatnonzero(is_alone)
    return np.unique_inverse(codes).inverse_indices


def _map_nodes_to_communities(groups: Iterable[Any]) -> dict[Any, int]:
    community_by_node: dict[Any, int] = {}
    for number, group in enumerate(groups):
        if not isinstance(group, Collection) or any(isinstance(node, set) for node in group):
            raise ValueError(
                "The miner must return one division of the nodes, such as a list of sets. If it "
                "yields several, as girvan_newman does, pick one with next()."
            )
        for node in group:
            if community_by_node.setdefault(node, number) != number:
                raise ValueError(f"Communities must not overlap, but {node!r} is in two.")
    return community_by_node


STATISTICS = [
    CommunityQuality("modularity", _compute_modularity),
    CommunityQuality("neg_ncut", _compute_neg_ncut),
    Cohesion(),
]
