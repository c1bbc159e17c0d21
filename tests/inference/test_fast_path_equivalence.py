"""Tests that fast paths and general paths score the miner's actual result on every data set."""

import warnings
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans, SpectralClustering
from sklearn.covariance import GraphicalLasso
from sklearn.datasets import make_blobs
from sklearn.decomposition import NMF, PCA, FastICA, KernelPCA
from sklearn.linear_model import LinearRegression
from sklearn.metrics import pairwise_distances, silhouette_samples
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from support import (
    assert_type_one_error_rate,
    ignore_constant_score_warning,
    make_binary_table,
    make_dataframe,
    run_test,
)
from wrapper_support import assert_results_equal

from skperm import (
    BiMDL,
    GaussianNull,
    GraphNull,
    ItemsetMiner,
    KMeansBiclustering,
    MotifMiner,
    PairMiner,
    RuleMiner,
    ShuffleNull,
    SignificanceWrapper,
    SubgraphMiner,
    SwapNull,
    UnimodalNull,
)
from skperm.datasets import make_baskets, make_coherent_biclusters
from skperm.statistics import NAMES, evaluate

with warnings.catch_warnings():
    from mlxtend.frequent_patterns import apriori, association_rules

REAL = np.random.default_rng(0).normal(size=(60, 4))
TARGET = REAL @ [3, 2, 1, 0] + 0.3 * np.random.default_rng(1).normal(size=60)
BASKETS = make_baskets(400, 8, planted=[("gin", "tonic")], planted_support=0.15, random_state=0)
BASKETS = BASKETS.iloc[:, ::-1]
KARATE = nx.karate_club_graph()


def make_cumsum_pipeline(final_step):
    return make_pipeline(FunctionTransformer(partial(np.cumsum, axis=0)), final_step)


@pytest.mark.parametrize("final_step", [None, "passthrough"])
def test_pipeline_without_final_estimator_runs_on_resamples(final_step):
    def compute_cumsum_correlations(mined, X):
        return evaluate("correlation", None, np.cumsum(X, axis=0))

    pipeline = make_cumsum_pipeline(final_step)
    assert_results_equal(
        run_test(REAL, pipeline, statistic="correlation", correction="max"),
        run_test(REAL, statistic=compute_cumsum_correlations, correction="max"),
    )
    assert run_test(REAL[:, [0, 0]], pipeline, statistic="correlation").significant_


@pytest.mark.long
@pytest.mark.parametrize("final_step", [None, "passthrough"])
def test_pipeline_without_final_estimator_calibration(final_step):
    def make_noise(seed):
        return np.random.default_rng(seed).normal(size=(50, 4))

    assert_type_one_error_rate(
        make_noise, 200, make_cumsum_pipeline(final_step), None, "correlation"
    )


BINARY = make_dataframe(make_binary_table(0, (50, 6)))
ADJACENCY = nx.to_numpy_array(KARATE)
GRAPHS = [nx.gnm_random_graph(6, 7, seed=seed) for seed in range(4)]
# For each miner: the data, a null, and the named statistics that apply to it.
NAMED_STATISTIC_CASES = [
    (ItemsetMiner(5), BINARY, SwapNull(), "interaction surprise lift leverage support"),
    (RuleMiner(6), BINARY, SwapNull(), "interaction surprise lift leverage support confidence"),
    (PairMiner(), BINARY, SwapNull(), "cooccurrence interaction lift leverage support"),
    (MotifMiner(4), ADJACENCY, GraphNull(), "count"),
    (SubgraphMiner(2, 3), GRAPHS, GraphNull(), "surprise support"),
    (None, BINARY, SwapNull(), "correlation row_correlation spearman c_score nodf"),
    (None, ADJACENCY, GraphNull(), "triangles clustering path_length assortativity rich_club"),
    (
        KMeans(2, random_state=0),
        make_dataframe(REAL),
        ShuffleNull(),
        "neg_inertia silhouette score",
    ),
    (KMeans(2, random_state=0), ADJACENCY, GraphNull(), "modularity neg_ncut cohesion"),
    (PCA(2), make_dataframe(REAL), ShuffleNull(), "explained_variance shared_variance"),
    (KernelPCA(2), make_dataframe(REAL), ShuffleNull(), "kernel_variance"),
    (FastICA(2, tol=1, random_state=0), make_dataframe(REAL), GaussianNull(), "negentropy"),
    (NMF(2, tol=0.1, random_state=0), BINARY, SwapNull(), "topic_contrast"),
    (GraphicalLasso(), make_dataframe(REAL), ShuffleNull(), "partial_correlation"),
    (LocalOutlierFactor(), make_dataframe(REAL), UnimodalNull(), "outlier_score"),
    (KMeansBiclustering(2, random_state=0), BINARY, SwapNull(), "contrast majority"),
    (
        BiMDL(),
        make_coherent_biclusters((60, 12), 1, (15, 5), random_state=0)[0],
        None,
        "nats_saved",
    ),
]
# test_association, test_label_null and test_model_statistics compare these with references.
TARGET_STATISTICS = {"association", "student", "rank", "fisher", "cv_score", "importance"}
TARGET_STATISTICS |= {"canonical_correlation", "cross_covariance"}  # See test_components.


def test_fast_path_cases_cover_all_named_statistics():
    assert {name for *_, names in NAMED_STATISTIC_CASES for name in names.split()} == set(
        NAMES
    ) - TARGET_STATISTICS


@ignore_constant_score_warning
@pytest.mark.parametrize(
    ("miner", "X", "null", "name"),
    [
        pytest.param(*case, name, id=f"{type(case[0]).__name__}-{name}")
        for *case, names in NAMED_STATISTIC_CASES
        for name in names.split()
    ],
)
def test_fast_path_equals_pipeline_and_subclass(miner, X, null, name):
    if isinstance(miner, SubgraphMiner):
        pytest.importorskip("fast_gspan")
    options = {"n_resamples": 5, "alpha": 0.4, "alternative": "two-sided"}
    general_miners = [make_pipeline(FunctionTransformer(), miner)]
    if miner is not None:
        general_miners.append(type("Subclass", (type(miner),), {})(**miner.get_params()))
    fast = run_test(X, miner, null, name, **options)
    assert len(fast.patterns_)
    for general_miner in general_miners:
        assert_results_equal(fast, run_test(X, general_miner, null, name, **options))


@pytest.mark.parametrize(
    "make_miner",
    [
        lambda copy: LinearRegression(copy_X=copy),
        lambda copy: make_pipeline(StandardScaler(copy=copy), LinearRegression()),
    ],
)
def test_wrapper_scores_original_input_if_miner_overwrites_it(make_miner):
    X = 5 * REAL + 20
    copying, overwriting = (run_test(X, make_miner(copy), y=TARGET) for copy in (True, False))
    assert overwriting.statistics_ > 0.99
    assert_results_equal(copying, overwriting)
    assert np.array_equal(overwriting.null_.data_.restore(), X)


@pytest.mark.parametrize(
    ("miner", "X"),
    [
        (SpectralClustering(2, affinity="precomputed"), rbf_kernel(REAL)),
        (DBSCAN(metric="precomputed"), pairwise_distances(REAL)),
        (AgglomerativeClustering(metric="precomputed", linkage="average"), rbf_kernel(REAL)),
    ],
)
def test_wrapper_rejects_precomputed_matrix_under_table_null(miner, X):
    with pytest.raises(ValueError, match="samples of ShuffleNull are not symmetric"):
        run_test(X, miner)


class LastColumnsMiner(ItemsetMiner):
    def fit(self, X, y=None):
        return super().fit(X.to_numpy()[:, 4:])


@pytest.mark.parametrize(
    "miner",
    [
        LastColumnsMiner(5),
        lambda X: apriori(X[["gin", "tonic"]], 0.02),
        lambda X: apriori(X[:200], 0.02, use_colnames=True),
        lambda X: ItemsetMiner(5).fit(X[["gin", "tonic"]].to_numpy()),
        lambda X: association_rules(apriori(X[["gin", "tonic"]], 0.002), min_threshold=0),
    ],
)
def test_wrapper_rejects_itemsets_mined_from_other_table(miner):
    with pytest.raises(ValueError, match="it has mined another table"):
        run_test(BASKETS, miner, SwapNull())


@pytest.mark.parametrize(
    "miner",
    [
        lambda X: apriori(X[["gin", "tonic"]], 0.002, use_colnames=True),
        lambda X: ItemsetMiner(1).fit(X[["gin", "tonic"]]),
    ],
)
def test_function_miner_can_select_columns_by_name(miner):
    test = run_test(BASKETS, miner, SwapNull())
    assert test.patterns_[test.significant_].tolist() == [{"gin", "tonic"}]


def test_confidence_is_computed_for_support_only_rules():
    found = apriori(BASKETS, 0.02, use_colnames=True)
    rules = association_rules(found, support_only=True, min_threshold=0)
    for (left, right), confidence in evaluate("confidence", rules, BASKETS).items():
        matching_rows = BASKETS[BASKETS[list(left)].all(axis=1)]
        assert confidence == pytest.approx(matching_rows[list(right)].all(axis=1).mean())
    assert len(rules) > 2


@pytest.mark.parametrize(
    ("miner", "X", "null"),
    [
        (ItemsetMiner(5), BASKETS, SwapNull()),
        (RuleMiner(8), BASKETS, SwapNull()),
        (SubgraphMiner(2, 4), GRAPHS, GraphNull()),
    ],
    ids=["itemsets", "rules", "subgraphs"],
)
def test_miner_subclass_can_reorder_patterns(miner, X, null):
    class ReversedMiner(type(miner)):
        def fit(self, X, y=None):
            super().fit(X)
            for name in filter(partial(hasattr, self), ("patterns_", "supports_")):
                setattr(self, name, getattr(self, name)[::-1])
            return self

    if isinstance(miner, SubgraphMiner):
        pytest.importorskip("fast_gspan")
    plain, reordered = (
        run_test(X, m, null, n_resamples=19) for m in (miner, ReversedMiner(**miner.get_params()))
    )
    assert reordered.patterns_.tolist() == plain.patterns_[::-1].tolist()
    np.testing.assert_allclose(reordered.statistics_, plain.statistics_[::-1])
    assert np.array_equal(reordered.adjusted_pvalues_, plain.adjusted_pvalues_[::-1])


@pytest.mark.parametrize(
    "miner", [ItemsetMiner(1, max_len=2), make_pipeline(ItemsetMiner(1, max_len=2))]
)
def test_function_statistic_scores_are_not_matched_by_length(miner):
    X = BINARY.iloc[:, :3]
    test = run_test(X, miner, SwapNull(), lambda mined, X: X[:20].sum().to_numpy())
    assert test.patterns_.tolist() == [0, 1, 2]
    assert "support" not in test.summary()
    test = run_test(X, miner, SwapNull(), lambda mined, X: evaluate("lift", mined, X).to_numpy())
    assert test.patterns_.tolist() == [set(X.columns.drop(name)) for name in X.columns[::-1]]


def test_miner_subclass_rule_filter_applies_to_alternative_less():
    class GinRuleMiner(RuleMiner):
        def fit(self, X, y=None):
            is_selected = [rule.consequent == {"gin"} for rule in super().fit(X).patterns_]
            self.patterns_ = self.patterns_[is_selected]
            return self

    summary = run_test(BASKETS, GinRuleMiner(5), SwapNull(), alternative="less").summary()
    assert set(summary.query("support >= 5")["consequent"]) == {frozenset({"gin"})}


def test_custom_null_rejects_unused_draw_override():
    with pytest.raises(TypeError, match="NegatedNull has a _draw, but inherits a sampler"):

        class NegatedNull(ShuffleNull):
            def _draw(self, X, rng):
                return -X


POINTS = make_blobs(80, 2, centers=3, cluster_std=0.4, random_state=0)[0] * [1, 30]
COVARIANCE = np.cov(POINTS.T)


@pytest.mark.parametrize(
    ("options", "distance"),
    [
        ({"metric_params": {"V": COVARIANCE * [[1, 0], [0, 9]]}, "algorithm": "ball_tree"}, None),
        ({"metric_params": {"VI": np.diag([1, 1e-3])}}, {"VI": np.diag([1, 1e-3])}),
        ({"metric": "minkowski", "p": 1, "eps": 8}, {"metric": "cityblock"}),
    ],
)
def test_silhouette_uses_miner_metric(options, distance):
    miner = DBSCAN(**{"metric": "mahalanobis", "eps": 0.3, **options}).fit(POINTS)
    distance = distance or {"VI": np.linalg.inv(options["metric_params"]["V"])}
    is_selected = miner.labels_ >= 0
    widths = silhouette_samples(
        POINTS[is_selected], miner.labels_[is_selected], **{"metric": "mahalanobis", **distance}
    )
    assert evaluate("silhouette", miner, POINTS).item() == pytest.approx(widths.sum() / 80)


@pytest.mark.parametrize("uses_pipeline", [False, True])
def test_score_statistic_uses_fit_sample_weight(uses_pipeline):
    weights = np.arange(60.0) ** 2
    model = LinearRegression()
    miner, name = (make_pipeline(model), "linearregression__") if uses_pipeline else (model, "")
    test = SignificanceWrapper(miner, ShuffleNull(), "score", n_resamples=19)
    test.fit(REAL, TARGET, **{f"{name}sample_weight": weights})
    expected = model.fit(REAL, TARGET, weights).score(REAL, TARGET, weights)
    assert test.statistics_ == pytest.approx([expected], abs=1e-12)


@pytest.mark.parametrize("options", [{"weight": "w"}, {"weight": None}, {"resolution": 2}])
def test_modularity_uses_miner_weight_and_resolution(options):
    graph = KARATE.copy()
    nx.set_edge_attributes(graph, {edge: sum(edge) for edge in graph.edges}, "w")
    miner = partial(nx.community.louvain_communities, **options)
    test = run_test(graph, miner, GraphNull(), n_resamples=19)
    expected = nx.community.modularity(graph, test.miner_, **options)
    assert test.statistics_ == pytest.approx([expected])


@pytest.mark.parametrize("scale", [1e160, 1e-170, np.array([1e-200, 1, 1e200, 1])])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_correlation_and_contrast_are_scale_invariant(scale, convert):
    X = np.where(np.abs(REAL) > 1.7, REAL, 0)
    expected = evaluate("correlation", None, X)
    pd.testing.assert_series_equal(evaluate("correlation", None, convert(X * scale)), expected)
    biclusterer = KMeansBiclustering(2, random_state=0).fit(X)
    scaled = evaluate("contrast", biclusterer, convert(X * np.max(scale)))
    np.testing.assert_allclose(scaled, evaluate("contrast", biclusterer, X))


def reject_empty_rows(X):
    if not X.any(axis=1).all():
        raise ValueError("division by zero")


@pytest.mark.parametrize(
    ("X", "miner", "null", "error_type", "description"),
    [
        (np.eye(9), reject_empty_rows, ShuffleNull(), ValueError, "a row of only zeros"),
        (
            nx.cycle_graph(12),
            nx.diameter,
            GraphNull(),
            RuntimeError,
            "a graph that is not connected",
        ),
        (np.abs(REAL), NMF(1, tol=0.1), GaussianNull(), ValueError, "negative values"),
    ],
)
def test_wrapper_error_describes_degenerate_resample(X, miner, null, error_type, description):
    with pytest.raises(error_type, match=f"this resample has {description}"):
        run_test(X, miner, null, lambda mined, X: 0)


def test_wrapper_accepts_unresolvable_annotations():
    def mine(X: OnlyForTypeCheckers):  # noqa: F821
        return X[:, 0] @ X[:, 1]

    def compute_score(mined, X: OnlyForTypeCheckers):  # noqa: F821
        return mined

    X = np.repeat(np.arange(20.0)[:, None], 2, axis=1)
    assert run_test(X, mine, ShuffleNull(), compute_score).significant_.all()
