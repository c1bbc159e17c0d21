"""Constant biclusters in a checkerboard."""

from typing import Any, Self

import numpy as np

from ..._checks import check_choice, check_count, check_pair
from ..._pipelines import get_last_step
from ..._random import Seed, as_generator, clone_with_seed, draw_seed
from .biclusterer import Biclusterer, compute_block_errors
from .kmeans_kernel import improve_means, improve_medians, initialize_labels, pad_rows


class KMeansBiclustering(Biclusterer):
    """Cluster the rows and the columns independently; each pair of clusters is a bicluster.

    If both clusterings are optimal, the error is at most twice the best checkerboard's for
    "l2", and at most 1 + sqrt(2) times it for "l1" on 0/1 data. For the clustering, NaN is filled
    in from the means of its row and column. Errors count only the cells that are present.

    Parameters
    ----------
    n_clusters : int or (int, int), default=(3, 3)
        The numbers of row clusters and of column clusters.
    norm : {"l2", "l1"}, default="l2"
        Squared error about means (k-means), or absolute error about medians (k-medians).
    clusterer : estimator with ``fit_predict`` or None, default=None
        Used in place of the built-in k-means or k-medians. Its ``n_clusters`` or
        ``n_components``, if it has one, is set for each side.
    n_init : int, default=10
        Restarts of the built-in clusterer.
    random_state : int, Generator, RandomState or None, default=None

    Attributes
    ----------
    rows_ : ndarray of bool, shape (n_biclusters, n_rows)
    columns_ : ndarray of bool, shape (n_biclusters, n_columns)
    row_names_, column_names_ : list of Index
        Each bicluster's rows and columns: by name for a frame, and otherwise by position.
    row_labels_, column_labels_ : ndarray of int
        Numbered in order of first appearance. There are fewer clusters than asked for where
        there are fewer distinct rows or columns.
    error_ : float
        The sum of the biclusters' errors.

    References
    ----------
    Hanhijärvi (2012, chapter 5). See :doc:`references`.

    Examples
    --------
    >>> from skperm import KMeansBiclustering
    >>> model = KMeansBiclustering(2).fit([[1, 1, 5], [1, 1, 5], [7, 7, 0]])
    >>> model.row_labels_, model.column_labels_, model.error_
    (array([0, 0, 1]), array([0, 0, 1]), 0.0)
    """

    def __init__(
        self,
        n_clusters: int | tuple[int, int] = (3, 3),
        norm: str = "l2",
        clusterer: Any = None,
        *,
        n_init: int = 10,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.norm = norm
        self.clusterer = clusterer
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Bicluster a numeric table. `y` is ignored."""
        counts = check_pair(self.n_clusters, "n_clusters")
        check_choice(self.norm, "norm", ("l2", "l1"))
        check_count(self.n_init, "n_init")
        if not (self.clusterer is None or hasattr(self.clusterer, "fit_predict")):
            raise TypeError(f"clusterer must have fit_predict; got {self.clusterer!r}.")
        values = self._read_values(X)
        rng = as_generator(self.random_state)
        for count, size, axis_name in zip(counts, values.shape, ("rows", "columns"), strict=True):
            if count > size:
                raise ValueError(
                    f"n_clusters={self.n_clusters!r} requests {count} clusters of only {size} "
                    f"{axis_name}. Use at most {size}."
                )
        filled = _impute_missing(values)
        self.row_labels_ = _encode_labels(self._cluster(filled, counts[0], rng))
        self.column_labels_ = _encode_labels(self._cluster(filled.T, counts[1], rng))
        rows, columns = (
            labels == np.arange(labels.max() + 1)[:, None]
            for labels in (self.row_labels_, self.column_labels_)
        )
        self.rows_ = rows.repeat(len(columns), axis=0)
        self.columns_ = np.tile(columns, (len(rows), 1))
        self.error_ = float(
            compute_block_errors(values, self.rows_, self.columns_, self.norm).sum()
        )
        return self

    def _cluster(self, points: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
        """Return labels for `points` from `clusterer`, or the best of `n_init` built-in runs."""
        if self.clusterer is not None:
            clusterer = clone_with_seed(self.clusterer, draw_seed(rng))
            return _set_cluster_count(clusterer, n_clusters).fit_predict(points.copy())
        is_l1 = self.norm == "l1"
        points = pad_rows(points)
        orders = np.argsort(np.ascontiguousarray(points.T)) if is_l1 else None
        labels_by_run = np.empty((self.n_init, len(points)), np.int64)
        errors = []
        for labels in labels_by_run:
            initialize_labels(points, n_clusters, is_l1, draw_seed(rng), labels)
            if is_l1:
                errors.append(improve_medians(points, orders, n_clusters, labels))
            else:
                errors.append(improve_means(points, n_clusters, labels))
        return labels_by_run[np.argmin(errors)]


def _impute_missing(values: np.ndarray) -> np.ndarray:
    """Return `values` with each NaN set to its column mean plus its row's mean residual."""
    is_present = ~np.isnan(values)
    if is_present.all():
        return values
    column_means = np.nansum(values, axis=0) / is_present.sum(axis=0).clip(1)
    column_means[~is_present.any(axis=0)] = np.nansum(values) / max(1, is_present.sum())
    row_effects = np.nansum(values - column_means, axis=1) / is_present.sum(axis=1).clip(1)
    return np.where(is_present, values, row_effects[:, None] + column_means)


def _set_cluster_count(clusterer: Any, n_clusters: int) -> Any:
    """Set ``n_clusters``, or else ``n_components``, on the last step of `clusterer`; return it."""
    final_step = get_last_step(clusterer)
    parameters = final_step.get_params() if hasattr(final_step, "get_params") else {}
    for name in ("n_clusters", "n_components"):
        if name in parameters:
            final_step.set_params(**{name: n_clusters})
            break
    return clusterer


def _encode_labels(labels: np.ndarray) -> np.ndarray:
    """Return `labels` renumbered from 0 in order of first appearance."""
    _, first_indices, codes = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_indices))[codes]
