"""A binary tree over the clusters of a table, with the least separated ones joined first."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ..statistics._split_gain import compute_cluster_means, compute_gains, merge_labels

# A smaller cluster is a group of outliers, and shares a leaf with the nearest cluster.
_MIN_CLUSTER_SIZE = 3


@dataclass(frozen=True, eq=False)
class ClusterNode:
    """A set of clusters. Unless it is a leaf, its split divides it between two `children`.

    Attributes
    ----------
    clusters : list of int
    children : tuple of ClusterNode
    error : float
        The sum of the squared distances of its rows from their mean.
    rank : int
        The number of nodes that are split before this one, in the reverse order of the merges.
    """

    clusters: list[int]
    error: float
    children: tuple[ClusterNode, ...] = ()
    rank: int = 0

    @property
    def split_count(self) -> int:
        """The number of splits in this subtree."""
        return len(self.list_splits())

    def list_splits(self) -> list[ClusterNode]:
        """Return the nodes of this subtree that have children, by rank: parents come first."""
        if not self.children:
            return []
        descendants = [node for child in self.children for node in child.list_splits()]
        return [self, *sorted(descendants, key=lambda node: node.rank)]

    def compute_split_gains(self) -> np.ndarray:
        """Return the fraction of the remaining error that each split of this subtree removes."""
        decreases = [
            node.error - sum(child.error for child in node.children) for node in self.list_splits()
        ]
        return compute_gains((self.error - np.cumsum([0, *decreases])).clip(min=0))


def build_cluster_tree(points: np.ndarray, labels: np.ndarray) -> ClusterNode:
    """Return the root of the tree over `labels`, which are consecutive from 0.

    Ward's criterion would join a small cluster to one half of a large one before the other half.
    """
    points = points - points.mean(axis=0)
    leaves = [[label] for label in range(labels.max() + 1)]
    while len(leaves) > 1 and (sizes := np.bincount(labels)).min() < _MIN_CLUSTER_SIZE:
        smallest = int(sizes.argmin())
        means = compute_cluster_means(points, labels)
        distances = np.linalg.norm(means - means[smallest], axis=1)
        distances[smallest] = np.inf
        first, second = sorted([smallest, int(distances.argmin())])
        labels = merge_labels(labels, first, second)
        leaves[first] += leaves.pop(second)
    nodes = [
        ClusterNode(sorted(clusters), _compute_error(points[labels == label]))
        for label, clusters in enumerate(leaves)
    ]
    while len(nodes) > 1:
        first, second = _select_pair_to_merge(points, labels)
        labels = merge_labels(labels, first, second)
        children = (nodes[first], nodes.pop(second))
        clusters = sorted(children[0].clusters + children[1].clusters)
        error = _compute_error(points[labels == first])
        nodes[first] = ClusterNode(clusters, error, children, len(nodes) - 1)
    return nodes[0]


def _compute_error(points: np.ndarray) -> float:
    return float(len(points) * points.var(axis=0).sum())


def _select_pair_to_merge(points: np.ndarray, labels: np.ndarray) -> list[int]:
    """Return the two `labels` to merge next, in increasing order.

    A pair is compared along the line of its means. Each cluster's partner is the one whose mean is
    the fewest standard deviations away, among those with as many rows or more. The result is the
    pair whose split explains the least of its variance, so that a few outliers are merged early.
    """
    means = compute_cluster_means(points, labels)
    sizes = np.bincount(labels)
    squared_distances = cdist(means, means, "sqeuclidean")
    # All sums of squares have the squared distance between the means as a factor, which cancels.
    within = np.array(
        [
            np.square((points[labels == label] - mean) @ (means - mean).T).sum(axis=0)
            for label, mean in enumerate(means)
        ]
    )
    variances = within / sizes[:, None]
    distances = _compute_fractions(squared_distances**2, variances + variances.T)
    distances[sizes[:, None] > sizes] = np.inf
    np.fill_diagonal(distances, np.inf)
    between = squared_distances**2 / (1 / sizes + 1 / sizes[:, None])
    separations = _compute_fractions(between, within + within.T)
    is_partner = np.isfinite(distances) & (distances == distances.min(axis=1, keepdims=True))
    separations[~is_partner] = np.inf
    return sorted(divmod(int(separations.argmin()), len(sizes)))


def _compute_fractions(parts: np.ndarray, remainders: np.ndarray) -> np.ndarray:
    """Return ``parts / (parts + remainders)``, with 0 where both are 0."""
    return np.divide(parts, parts + remainders, out=np.zeros_like(parts), where=parts > 0)
