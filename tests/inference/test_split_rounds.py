"""Tests of IterativeMiner on clusterers."""

import itertools
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.cluster import DBSCAN, AgglomerativeClustering, FeatureAgglomeration, KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skperm import GaussianNull, IterativeMiner, ShuffleNull, SwapNull, UnimodalNull
from skperm.inference._split_tree import build_cluster_tree
from skperm.statistics._split_gain import _compute_kmeans_errors

TRIANGLE = 8 * np.eye(3)


class GivenLabels(BaseEstimator):
    def __init__(self, labels):
        self.labels = labels

    def fit(self, X):
        self.labels_ = self.labels
        return self


def make_blobs(centers, row_count=90, seed=0):
    labels = np.arange(row_count) % len(centers)
    points = np.asarray(centers)[labels]
    return points + np.random.default_rng(seed).normal(size=points.shape), labels


def fit_splits(X, miner=None, null=None, **options):
    """Return a fitted IterativeMiner. The default null is the one that samples fastest."""
    options = {"n_resamples": 39, "random_state": 0, **options}
    return IterativeMiner(miner or KMeans(4), null or GaussianNull(), **options).fit(X)


@pytest.mark.parametrize(
    "centers", [np.zeros((1, 3)), TRIANGLE, [[0, 0], [8, 0], [16, 0]]], ids=["one", "three", "line"]
)
def test_split_rounds_recover_true_clusters(centers):
    X, expected = make_blobs(centers)
    search = fit_splits(X, KMeans(5), UnimodalNull(), n_resamples=59)
    assert search.n_clusters_ == len(centers) == len(search.selected_) + 1
    assert adjusted_rand_score(expected, search.labels_) == 1
    assert set(search.labels_) == set(range(len(centers)))


def test_split_rounds_summary_divides_alpha_between_subtrees():
    X, labels = make_blobs([[0, 0], [9, 0], [20, 0], [100, 0], [109, 0]], 100)
    search = fit_splits(X, GivenLabels(np.array(list("abcde"))[labels]), n_resamples=59)
    table = search.summary(as_text=True).set_index("pattern")
    expected = {
        "({a, b, c}, {d, e})": (1, 100),
        "({a, b}, {c})": (2 / 3, 60),
        "({a}, {b})": (2 / 3, 40),
        "({d}, {e})": (1 / 3, 40),
    }
    assert set(table.index) == set(expected)
    for pattern, (fraction, row_count) in expected.items():
        row = table.loc[pattern]
        assert (row["pvalue"], row["n_rows"]) == (1 / 60, row_count)
        assert row["adjusted_pvalue"] == pytest.approx(1 / 60 / fraction)
    assert table["significant"].all()
    assert table["selected"].all()
    assert search.n_iter_ == len(search.history_) == 5


def test_split_rounds_do_not_test_below_merged_split():
    search = fit_splits(make_blobs(np.zeros((1, 3)), seed=1)[0])
    table = search.summary()
    assert len(search.tests_) == 1
    assert table["statistic"].isna().tolist() == [False, True, True]
    assert table["adjusted_pvalue"][1:].tolist() == [1, 1]


def test_split_rounds_reject_labels_unrelated_to_true_clusters():
    X, _ = make_blobs(TRIANGLE)
    assert fit_splits(X, GivenLabels(np.arange(90) % 2)).n_clusters_ == 1


def test_split_rounds_keep_noise_rows_in_test_and_out_of_labels():
    X, _ = make_blobs(np.zeros((1, 2)), 200)
    labels = np.where(np.abs(X[:, 0]) < 0.7, -1, X[:, 0] > 0)
    search = fit_splits(X, GivenLabels(labels))
    assert np.array_equal(search.labels_, -(labels == -1).astype(int))
    assert fit_splits(X[labels >= 0], GivenLabels(labels[labels >= 0])).n_clusters_ == 2


@pytest.mark.parametrize(("miner", "label"), [(KMeans(1), 0), (DBSCAN(1e-6), -1)])
def test_split_rounds_handle_fewer_than_two_clusters(miner, label):
    search = fit_splits(make_blobs(TRIANGLE)[0], miner)
    assert set(search.labels_) == {label}
    assert (search.n_clusters_, search.n_features_in_) == (label + 1, 3)
    assert search.summary(as_text=True).empty


def test_split_rounds_merge_single_outlier():
    X, labels = make_blobs(TRIANGLE[:2])
    X[0] = [20, 0, 0]
    search = fit_splits(X, GivenLabels(np.r_[2, labels[1:]]))
    assert search.selected_ == [({0, 2}, {1})]


@pytest.mark.long
def test_split_rounds_max_iter_has_no_default_limit():
    X, labels = make_blobs(20 * 2.0 ** np.arange(12)[:, None] * [1, 0], 240)
    options = {"miner": GivenLabels(labels), "n_resamples": 19}
    assert fit_splits(X, **options).n_clusters_ == 12
    assert fit_splits(X, max_iter=2, **options).n_clusters_ == 3


@pytest.mark.parametrize(
    ("miner", "convert"),
    [
        (GaussianMixture(4), pd.DataFrame),
        (KMeans(4), sparse.csr_array),
        (AgglomerativeClustering(4), lambda X: X + 1e6),
        (make_pipeline(StandardScaler(), KMeans(4)), lambda X: X * [1, 1e4, 1e-4]),
    ],
)
def test_split_rounds_accept_clusterers_and_containers(miner, convert):
    X, expected = make_blobs(TRIANGLE)
    assert adjusted_rand_score(expected, fit_splits(convert(X), miner).labels_) == 1


def test_split_rounds_are_independent_of_n_jobs():
    X, _ = make_blobs(TRIANGLE)
    search = pickle.loads(pickle.dumps(fit_splits(X)))
    with joblib.parallel_config("threading"):
        pd.testing.assert_frame_equal(search.summary(), fit_splits(X, n_jobs=2).summary())


def test_iterative_miner_refit_drops_cluster_attributes():
    X, _ = make_blobs(TRIANGLE)
    search = fit_splits(X).set_params(miner=PCA(1), null=ShuffleNull()).fit(X)
    assert not hasattr(search, "labels_")


@pytest.mark.parametrize(
    ("options", "error_type", "message"),
    [
        ({"null": ShuffleNull()}, TypeError, "for clusters UnimodalNull"),
        ({"null": UnimodalNull(strata=KMeans(2))}, ValueError, "must have strata=None"),
        ({"statistic": "silhouette"}, ValueError, "statistic must be 'auto'"),
        ({"alternative": "less"}, ValueError, "alternative must be 'auto'"),
        ({"miner": FeatureAgglomeration()}, ValueError, "clusters columns"),
        ({"miner": DBSCAN(metric="precomputed")}, ValueError, "takes distances"),
        ({"miner": GivenLabels(np.arange(201))}, ValueError, "201 clusters"),
        ({"miner": GivenLabels(np.arange(5))}, ValueError, "X has 201 rows"),
        ({"miner": PCA(2)}, TypeError, "GaussianNull cannot keep patterns"),
        ({"miner": PCA(2), "null": SwapNull(binarize=0.5)}, ValueError, "sets of columns"),
    ],
)
def test_split_rounds_reject_invalid_arguments(options, error_type, message):
    with pytest.raises(error_type, match=message):
        fit_splits(np.random.default_rng(0).random((201, 201)), **options)


def test_split_rounds_reject_sample_weight():
    with pytest.raises(ValueError, match="no sample_weight"):
        IterativeMiner(KMeans(2), UnimodalNull()).fit(np.eye(9), sample_weight=np.arange(9) + 1)


def test_cluster_tree_joins_halves_of_large_cluster_before_small_cluster():
    X = np.random.default_rng(0).normal(size=(1010, 2))
    X[:10, 0] += 8
    labels = np.where(np.arange(1010) < 10, 2, X[:, 0] > 0)
    root = build_cluster_tree(X, labels)
    assert [child.clusters for child in root.children] == [[0, 1], [2]]
    errors = [
        np.sum((X - pd.DataFrame(X).groupby(groups).transform("mean").to_numpy()) ** 2)
        for groups in (0 * labels, labels // 2, labels)
    ]
    assert np.allclose(root.compute_split_gains(), -np.diff(errors) / errors[:-1])


def test_kmeans_errors_equal_enumeration():
    X, _ = make_blobs([[0, 0], [6, 0], [0, 9]], 7)
    X -= X.mean(axis=0)
    expected = [
        min(
            sum(np.sum((X[labels == k] - X[labels == k].mean(axis=0)) ** 2) for k in set(labels))
            for labels in map(np.array, itertools.product(range(count), repeat=7))
        )
        for count in (1, 2, 3)
    ]
    assert np.allclose(_compute_kmeans_errors(X, 3, 0), expected)


def test_kmeans_errors_handle_duplicate_rows():
    X = np.repeat([[-1.0], [1.0]], 10, axis=0)
    assert _compute_kmeans_errors(X, 4, 0).tolist() == [20, 0, 0, 0]


@pytest.mark.long
def test_split_rounds_calibration():
    tables = (np.random.default_rng(seed).exponential(size=(60, 3)) for seed in range(200))
    searches = (
        fit_splits(X, null=UnimodalNull(), n_resamples=39, random_state=seed)
        for seed, X in enumerate(tables)
    )
    assert np.mean([search.n_clusters_ > 1 for search in searches]) <= 0.08
