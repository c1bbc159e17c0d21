"""The rounds of iterative mining that test the splits between clusters."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import pairwise_distances_argmin

from .._data.adapters.tables import read_dense
from .._estimator import check_columns
from .._random import as_generator, draw_seed
from ..base import PatternSet
from ..statistics._estimators import get_cluster_labels, has_column_labels, is_clusterer
from ..statistics._split_gain import SplitGain
from ._rounds import Rounds, RoundsInput
from ._split_tree import ClusterNode, build_cluster_tree

# Building the tree takes time quadratic in the number of clusters.
_MAX_CLUSTER_COUNT = 200
_FIXED_PARAMETERS = {"statistic": "auto", "alternative": "auto", "pattern_groups": None}
_UNTESTED_ROW = {
    "statistic": np.nan,
    "adjusted_pvalue": 1.0,
    "pvalue_se": np.nan,
    "significant": False,
    "null_mean": np.nan,
    "null_std": np.nan,
    "z": np.nan,
    "pvalue": np.nan,
}


class SplitRounds(Rounds):
    """Tests the splits of a tree over the clusters from the root down, each on its own rows.

    A selected split passes its fraction of alpha on to its children, in proportion to their numbers
    of splits. The fractions of disjoint subtrees sum to at most 1, so alpha holds for the run.
    """

    @classmethod
    def is_applicable(cls, inputs: RoundsInput) -> bool:
        return inputs.template.null.models_one_cluster and is_clusterer(inputs.observed.mined)

    def __init__(self, inputs: RoundsInput) -> None:
        super().__init__(inputs)
        _check_inputs(inputs)
        self.rng = as_generator(inputs.template.random_state)
        self.points = read_dense(inputs.observed.input.numbers())[1]
        self.labels, self.names, self.is_noise = _read_clusters(inputs.observed, self.points)
        self.root = build_cluster_tree(self.points, self.labels)
        splits = self.root.list_splits()
        self.node_by_pattern = {self._make_pattern(node): node for node in splits}
        self.results: dict[ClusterNode, dict[Any, Any]] = {}
        self.alpha_fractions = {self.root: 1.0}
        self.default_max_iter = self.root.split_count

    def run_round(self, selected: Sequence[Hashable]) -> pd.DataFrame:
        if selected:
            self._test_children(self.node_by_pattern[selected[-1]])
        elif self.root.children:
            self._test_split(self.root, 0)
        rounds = []
        for pattern, node in self.node_by_pattern.items():
            if pattern in selected:
                rounds.append(selected.index(pattern) + 1)
            else:
                rounds.append(-1 if self._get_result(node)["significant"] else 0)
        self.explained_in = np.array(rounds, int)
        self.table = self._make_table()
        self.patterns = self.table["pattern"].to_numpy()
        self.order = np.arange(len(self.table))
        candidates = self.table[self.explained_in < 0]
        self.history.append(
            {"n_significant": len(candidates), "n_explained": min(len(selected), 1)}
        )
        return candidates.sort_values(["adjusted_pvalue", "z"], ascending=[True, False])

    def record_attributes(self, estimator: Any, selected: Sequence[Hashable]) -> None:
        # Each merged cluster is first numbered by its lowest label.
        merged = np.zeros(len(self.names), int)
        for pattern in selected:
            for child in self.node_by_pattern[pattern].children:
                merged[child.clusters] = child.clusters[0]
        merged = np.unique(merged, return_inverse=True)[1]
        estimator.labels_ = np.full(len(self.labels), -1)
        estimator.labels_[~self.is_noise] = merged[self.labels[~self.is_noise]]
        estimator.n_clusters_ = len(set(merged))
        observed = self.inputs.observed
        estimator.miner_ = observed.result
        column_count = observed.data.container.shape[1]
        check_columns(estimator, self.inputs.X, reset=True, column_count=column_count)

    def _test_children(self, parent: ClusterNode) -> None:
        for child in parent.children:
            if child.children:
                fraction = child.split_count / (parent.split_count - 1)
                self.alpha_fractions[child] = self.alpha_fractions[parent] * fraction
                self._test_split(child, self.results[parent]["adjusted_pvalue"])

    def _test_split(self, node: ClusterNode, min_pvalue: float) -> None:
        """Test whether the rows of `node` are one cluster. `min_pvalue` is that of its parent."""
        rows = np.flatnonzero(np.isin(self.labels, node.clusters))
        template = self.inputs.template
        fraction = self.alpha_fractions[node]
        test = clone(template).set_params(
            miner=None,
            statistic=SplitGain(node.compute_split_gains()),
            alpha=template.alpha * fraction,
            random_state=draw_seed(self.rng),
        )
        self.tests.append(test.fit(self.points[rows]))
        # The first row has the number of centers with the strongest evidence.
        result = test.summary().iloc[0].to_dict()
        result["pvalue"] = result["adjusted_pvalue"]
        # Without rounding, a p-value that equals alpha could exceed it.
        adjusted_pvalue = round(result["pvalue"] / fraction, 14)
        result["adjusted_pvalue"] = min(max(adjusted_pvalue, min_pvalue), 1.0)
        result["significant"] = result["adjusted_pvalue"] <= template.alpha
        result["pvalue_se"] /= fraction
        self.results[node] = result

    def _get_result(self, node: ClusterNode) -> dict[Any, Any]:
        return self.results.get(node, _UNTESTED_ROW)

    def _make_pattern(self, node: ClusterNode) -> Hashable:
        return tuple(frozenset(self.names[child.clusters].tolist()) for child in node.children)

    def _make_table(self) -> pd.DataFrame:
        sizes = np.bincount(self.labels[~self.is_noise])
        rows = [
            self._get_result(node) | {"pattern": pattern, "n_rows": sizes[node.clusters].sum()}
            for pattern, node in self.node_by_pattern.items()
        ]
        table = pd.DataFrame(rows, columns=["pattern", *_UNTESTED_ROW, "n_rows"])
        dtypes = {name: type(value) for name, value in _UNTESTED_ROW.items()}
        return table.astype(dtypes | {"n_rows": int})


def _check_inputs(inputs: RoundsInput) -> None:
    """Raise a ValueError if the miner or a parameter has no meaning for a test of splits."""
    for name, default in _FIXED_PARAMETERS.items():
        if (value := getattr(inputs.template, name)) != default:
            raise ValueError(
                f"Splits between clusters have their own test, so {name} must be {default!r}; got "
                f"{value!r}. To test the whole clustering in another way, use SignificanceWrapper."
            )
    strata = inputs.template.null.get_params().get("strata")
    if strata is not None and strata is not False:
        raise ValueError(
            "A split may follow the strata, so the null of a test of splits must have strata=None. "
            "Fit each stratum separately, or subtract its mean from its rows."
        )
    miner = inputs.observed.context.miner
    if has_column_labels(inputs.observed.mined):
        raise ValueError(
            f"The miner {miner.name} clusters columns, but splits are tested between rows. Pass "
            "AgglomerativeClustering and the transpose of X."
        )
    if miner.is_pairwise:
        raise ValueError(
            f"The miner {miner.name} takes distances or affinities, but splits are tested on "
            "coordinates. Pass the rows themselves, and let the miner compare them."
        )
    if "sample_weight" in {name.rpartition("__")[2] for name in miner.params}:
        raise ValueError(
            "Splits are tested on unweighted rows, so fit takes no sample_weight. Fit without it."
        )


def _read_clusters(
    observed: PatternSet, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's cluster from 0, the miner's label for each cluster, and the noise mask.

    A noise row joins the cluster of its nearest neighbor. Omitting it would leave a gap.
    """
    miner_labels = get_cluster_labels(observed)
    is_noise = miner_labels == -1
    names, cluster_indices = np.unique(miner_labels[~is_noise], return_inverse=True)
    if len(names) > _MAX_CLUSTER_COUNT:
        raise ValueError(
            f"The miner found {len(names)} clusters, and the limit for a test of splits is "
            f"{_MAX_CLUSTER_COUNT}. Set its parameters so that it finds fewer."
        )
    labels = np.zeros(len(points), np.int64)
    labels[~is_noise] = cluster_indices
    if is_noise.any() and len(names):
        centered = points - points.mean(axis=0)
        neighbors = pairwise_distances_argmin(centered[is_noise], centered[~is_noise])
        labels[is_noise] = cluster_indices[neighbors]
    return labels, names, is_noise
