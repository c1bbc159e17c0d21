"""Tests of the named statistics, through evaluate, against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from scipy import sparse, stats
from scipy.special import xlogy
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans, SpectralCoclustering
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import (
    enumerate_expected_supports,
    load_table,
    make_binary_table,
    make_binary_table_strategy,
    make_dataframe,
    run_test,
)

from skperm import ItemsetMiner, RuleMiner, SwapNull
from skperm.statistics import evaluate

X = make_binary_table(0, (80, 7), np.linspace(0.2, 0.7, 7))
X = X[(X.sum(axis=1) > 0) & (X.sum(axis=1) < 7)]
BLOBS = make_blobs(60, 4, random_state=0)[0]


def compute_signed_root_deviance(count, mean, n):
    deviance = 2 * (xlogy(count, count / mean) + xlogy(n - count, (n - count) / (n - mean)))
    return np.sign(count - mean) * np.sqrt(deviance)


def test_itemset_statistics_equal_definitions():
    miner = ItemsetMiner(4).fit(X)
    n = len(X)
    items = [list(itemset) for itemset in miner.patterns_]
    support = np.array([X[:, i].all(axis=1).sum() for i in items])
    independent = np.array([X[:, i].mean(axis=0).prod() for i in items])
    expected_supports = np.array(list(map(enumerate_expected_supports(X), items)))
    for name, expected in {
        "support": support,
        "lift": support / n / independent,
        "leverage": support / n - independent,
        "surprise": compute_signed_root_deviance(support, expected_supports, n),
    }.items():
        np.testing.assert_allclose(evaluate(name, miner, X), expected, atol=1e-4)
    summary = (
        run_test(X, miner, SwapNull(size_classes=False), "lift").summary().set_index("pattern")
    )
    np.testing.assert_allclose(
        summary["expected_support"][miner.patterns_], expected_supports, atol=1e-4
    )
    np.testing.assert_array_equal(summary["support"][miner.patterns_], support)
    np.testing.assert_allclose(summary["lift"][miner.patterns_], support / n / independent)


def test_rule_statistics_equal_definitions():
    miner = RuleMiner(6).fit(X)
    compute_expected_support = enumerate_expected_supports(X)
    expected = []
    for antecedent, consequent in miner.patterns_:
        sides = list(antecedent), list(antecedent | consequent)
        trials, count = (X[:, side].all(axis=1).sum() for side in sides)
        antecedent_mean, union_mean = map(compute_expected_support, sides)
        expected.append(
            compute_signed_root_deviance(count, trials * union_mean / antecedent_mean, trials)
        )
    np.testing.assert_allclose(evaluate("surprise", miner, X), expected, atol=1e-4)
    for name in ("lift", "confidence", "leverage"):
        np.testing.assert_array_equal(evaluate(name, miner, X), miner.rules_[name])


@given(X=make_binary_table_strategy())
def test_surprise_is_finite_and_zero_for_single_items(X):
    scores = evaluate("surprise", ItemsetMiner(1, 1, 3).fit(X), X)
    assert np.isfinite(scores).all()
    assert all(abs(score) < 0.01 for itemset, score in scores.items() if len(itemset) == 1)
    scores = evaluate("surprise", RuleMiner(1, max_len=3).fit(X), X)
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("shape", "mean"), [((20, 6), 3), ((9, 500), 3), ((400, 30), 0.04)])
def test_correlation_equals_numpy(convert, shape, mean):
    values = np.random.default_rng(0).poisson(mean, shape) * 0.1
    expected = np.corrcoef(values.T)[np.triu_indices(shape[1], 1)]
    np.testing.assert_allclose(evaluate("correlation", None, convert(values)), expected, atol=1e-12)
    np.testing.assert_allclose(
        evaluate("row_correlation", None, convert(values.T)), expected, atol=1e-12
    )
    values[:, 0] = 0.1
    assert evaluate("correlation", None, convert(values)).iloc[0] == 0


def test_correlation_is_indexed_by_pair():
    table = make_dataframe(BLOBS)
    scores = evaluate("correlation", None, table).to_dict()
    assert scores["c1", "c3"] == pytest.approx(stats.pearsonr(table.c1, table.c3).statistic)
    assert evaluate("row_correlation", None, table).index[0] == ("r0", "r1")


def test_correlation_rejects_too_many_pairs():
    with pytest.raises(ValueError, match="limit is 20,000,000"):
        evaluate("correlation", None, np.zeros((2, 10_000)))


# From nestedchecker and nestednodf of the R package vegan 2.6-4.
VEGAN = {
    "small": (6.47619047619, 26.19883040936),
    "paleo": (147.294025649, 15.9798332641),
    "finches": (2.448529411765, 76.58752721837),
    "bci": (45.88214285714, 58.94602147477),
}


@pytest.mark.parametrize("name", VEGAN)
def test_c_score_and_nodf_equal_vegan(name):
    table = np.add.outer(np.arange(9) ** 2, np.arange(7) ** 3) % 5 < 2
    table = table if name == "small" else load_table(name) > 0
    actual = [evaluate(index, None, table).item() for index in ("c_score", "nodf")]
    np.testing.assert_allclose(actual, VEGAN[name], rtol=1e-10)


def test_auto_statistic_depends_on_estimator_type():
    kmeans, tree, mixture = (
        m.fit(BLOBS) for m in (KMeans(3), AgglomerativeClustering(3), GaussianMixture(3))
    )
    assert evaluate("auto", kmeans, BLOBS).to_dict() == {"neg_inertia": -kmeans.inertia_}
    assert evaluate("auto", mixture, BLOBS).to_dict() == {"score": mixture.score(BLOBS)}
    width = pytest.approx(silhouette_score(BLOBS, tree.labels_))
    assert evaluate("auto", tree, BLOBS).to_dict() == {"silhouette": width}
    expected = silhouette_score(BLOBS, mixture.predict(BLOBS))
    assert evaluate("silhouette", mixture, BLOBS).item() == pytest.approx(expected)
    variances = np.linalg.eigvalsh(np.cov(BLOBS.T))[::-1]
    np.testing.assert_allclose(
        evaluate("auto", PCA(2).fit(BLOBS), BLOBS), variances[:2] / variances.sum()
    )


def test_silhouette_of_pipeline_uses_transformed_input():
    pipeline = make_pipeline(StandardScaler(), AgglomerativeClustering(3)).fit(BLOBS)
    expected = silhouette_score(stats.zscore(BLOBS), pipeline[-1].labels_)
    assert evaluate("auto", pipeline, BLOBS).item() == pytest.approx(expected)


def test_silhouette_handles_noise_points_and_single_cluster():
    points = np.array([[0.0], [0], [9], [9], [50]])
    assert evaluate("auto", DBSCAN(1, min_samples=2).fit(points), points).item() == 0.8
    assert evaluate("auto", DBSCAN(99, min_samples=2).fit(points), points).item() == -1


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_contrast_equals_definition(convert):
    model = SpectralCoclustering(2, random_state=0).fit(X)
    blocks = [model.get_submatrix(i, X) for i in range(2)]
    expected = [block.size * (block.mean() - X.mean()) ** 2 / X.var() for block in blocks]
    np.testing.assert_allclose(evaluate("auto", model, convert(X)), expected)


def test_evaluate_error_lists_applicable_statistics():
    with pytest.raises(
        ValueError, match=r"miner=None. Pass a function.*choose from .*'correlation', 'row_corr"
    ):
        evaluate("auto", None, X)
    with pytest.raises(ValueError, match=r"'confidence' does not apply.*'surprise', 'lift'"):
        evaluate("confidence", ItemsetMiner().fit(X), X)
    with pytest.raises(ValueError, match=r"StandardScaler, which has .*mean_.*Pass a function"):
        evaluate("auto", StandardScaler().fit(X), X)


@pytest.mark.parametrize("shape", [(3000, 1500), (1500, 3000)])
@pytest.mark.parametrize("density", [0.001, 0.3])
def test_c_score_equals_definition_on_large_tables(shape, density):
    X = make_binary_table(0, shape, density).astype(np.float32)
    cooccurrences = (X.T @ X).astype(float)
    exclusive_counts = np.diag(cooccurrences)[:, None] - cooccurrences
    expected = np.sum(exclusive_counts * exclusive_counts.T) / (shape[1] * (shape[1] - 1))
    assert evaluate("c_score", None, sparse.csr_array(X)).item() == pytest.approx(
        expected, rel=1e-12
    )
