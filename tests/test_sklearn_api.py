"""Tests of scikit-learn's estimator API: common checks, transform, score and searches."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import DBSCAN, KMeans
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import (
    CONTAINERS,
    ignore_cannot_move_warning,
    ignore_constant_score_warning,
    make_dataframe,
    run_test,
)

import skperm
from skperm import (
    AutocorrelationNull,
    BiMDL,
    CountNull,
    GaussianNull,
    GraphNull,
    HoldoutWrapper,
    ItemsetMiner,
    IterativeMiner,
    KMeansBiclustering,
    LabelNull,
    MeanVarNull,
    MotifMiner,
    NoSplit,
    PairMiner,
    RuleMiner,
    ShuffleNull,
    SignificanceWrapper,
    SubgraphMiner,
    SubgroupMiner,
    SwapNull,
    UnimodalNull,
    significance_scorer,
)
from skperm._data.adapters.tables import read_table
from skperm.datasets import make_baskets, make_coherent_biclusters

with warnings.catch_warnings():
    from mlxtend.frequent_patterns import fpgrowth
    from mlxtend.preprocessing import TransactionEncoder


class LoopDroppingNull(GraphNull):
    """GraphNull that zeroes the diagonal, which is nonzero in scikit-learn's kernel matrices."""

    def pack(self, X):
        values = read_table(X)[1].copy()
        values = values.toarray() if sparse.issparse(values) else values
        np.fill_diagonal(values, np.where(np.isfinite(values.diagonal()), 0, values.diagonal()))
        return super().pack(values)


class RoundingCountNull(CountNull):
    """CountNull that rounds up, as scikit-learn's checks pass fractions."""

    def pack(self, X):
        values = read_table(X)[1]
        return super().pack(values.ceil() if sparse.issparse(values) else np.ceil(values))


ignore_low_resample_warning = pytest.mark.filterwarnings("ignore:.*no (adjusted )?p-value can")
FAST_OPTIONS = {"n_resamples": 3, "alpha": 0.5}
ESTIMATORS = [
    SwapNull(binarize=0.0),
    ShuffleNull(),
    GaussianNull(),
    AutocorrelationNull(),
    AutocorrelationNull(randomize="y"),
    UnimodalNull(),
    LabelNull(),
    SignificanceWrapper(None, LabelNull(), **FAST_OPTIONS),
    MeanVarNull(n_steps=2),
    KMeansBiclustering(2),
    BiMDL(),
    ItemsetMiner(0.3, max_len=3, binarize=0.0),
    PairMiner(binarize=0.0),
    SubgroupMiner(2, 2),
    RuleMiner(0.3, max_len=3, binarize=0.0),
    SignificanceWrapper(ItemsetMiner(0.3, max_len=3), SwapNull(binarize=0.0), **FAST_OPTIONS),
    SignificanceWrapper(KMeans(2), GaussianNull(), **FAST_OPTIONS),
    SignificanceWrapper(PCA(1), ShuffleNull(), **FAST_OPTIONS),
    SignificanceWrapper(None, ShuffleNull(), "correlation", **FAST_OPTIONS),
    SignificanceWrapper(
        ItemsetMiner(0.3, max_len=3),
        SwapNull(binarize=0.0),
        correction="threshold",
        pattern_groups="size",
        **FAST_OPTIONS,
    ),
    IterativeMiner(
        ItemsetMiner(0.3, max_len=3), SwapNull(binarize=0.0), max_iter=2, **FAST_OPTIONS
    ),
    HoldoutWrapper(ItemsetMiner(0.3, max_len=3), SwapNull(binarize=0.0), **FAST_OPTIONS),
    HoldoutWrapper(None, ShuffleNull(), "correlation", **FAST_OPTIONS),
]


# These take graphs. The miners' tags skip those that pass tables.
GRAPH_ESTIMATORS = [LoopDroppingNull(n_steps=1), SubgraphMiner(), MotifMiner()]
ALL_ESTIMATORS = [*ESTIMATORS, *GRAPH_ESTIMATORS, RoundingCountNull(n_steps=2)]


def get_expected_failures(estimator):
    keeps_X = isinstance(estimator, LabelNull) or getattr(estimator, "randomize", "X") == "y"
    return {"check_fit1d": "A null for y passes any X on to the miner."} if keeps_X else {}


@ignore_constant_score_warning
@ignore_cannot_move_warning
@ignore_low_resample_warning
@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks(
    ALL_ESTIMATORS, expected_failed_checks=get_expected_failures, xfail_strict=True
)
def test_estimator_passes_sklearn_checks(estimator, check):
    check(estimator)


def test_estimator_list_covers_public_estimators():
    public = [getattr(skperm, name) for name in skperm.__all__]
    classes = {c for c in public if isinstance(c, type) and issubclass(c, BaseEstimator)}
    assert all(any(isinstance(e, c) for e in ALL_ESTIMATORS) for c in classes)


@ignore_low_resample_warning
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)
def test_estimator_supports_clone_pickle_and_html(estimator):
    X = make_coherent_biclusters((40, 10), 1, (12, 4), noise=0.2, random_state=0)[0]
    fitted = clone(estimator).fit(make_dataframe(X), X[:, 0] > 0)
    restored = pickle.loads(pickle.dumps(fitted))
    if hasattr(fitted, "summary"):
        pd.testing.assert_frame_equal(restored.summary(), fitted.summary())
    elif hasattr(fitted, "sample"):
        pd.testing.assert_frame_equal(*(pd.DataFrame(n.sample()[0]) for n in (restored, fitted)))
    else:
        name = "patterns_" if hasattr(fitted, "patterns_") else "rows_"
        assert len(getattr(fitted, name))
        assert np.array_equal(getattr(restored, name), getattr(fitted, name))
    assert type(estimator).__name__ in estimator_html_repr(restored)


BASKETS = make_baskets(600, 20, planted=[("gin", "tonic")], planted_support=0.15, random_state=0)
HAS_BOTH = BASKETS["gin"] & BASKETS["tonic"]


def make_itemset_wrapper(miner=None, **options):
    miner = miner or ItemsetMiner(10, max_len=2)
    return SignificanceWrapper(miner, SwapNull(), n_resamples=39, random_state=0, **options)


@pytest.mark.parametrize(
    "test",
    [
        make_itemset_wrapper(),
        make_itemset_wrapper(lambda X: fpgrowth(X, 0.03, max_len=2)),
        make_itemset_wrapper(
            statistic=lambda mined, X: skperm.statistics.evaluate("auto", mined, X)
        ),
    ],
)
def test_wrapper_transform_returns_significant_itemsets(test):
    columns = clone(test).set_output(transform="pandas").fit_transform(BASKETS[::-1])
    pd.testing.assert_frame_equal(columns, HAS_BOTH[::-1].to_frame("gin & tonic"))


def test_wrapper_transform_preserves_sparsity():
    columns = make_itemset_wrapper().fit_transform(sparse.csr_array(BASKETS.to_numpy()))
    assert sparse.issparse(columns)
    assert np.array_equal(columns.toarray()[:, 0], HAS_BOTH)


@pytest.mark.parametrize(
    "miner", [PCA(3), TruncatedSVD(3), make_pipeline(StandardScaler(), PCA(3))]
)
def test_wrapper_transform_returns_significant_components(miner):
    rng = np.random.default_rng(0)
    X = make_dataframe(rng.normal(size=(100, 6)) + 2 * rng.normal(size=(100, 1)))
    test = run_test(X, miner).set_output(transform="pandas")
    columns = test.transform(X)
    assert columns.columns.tolist() == [test.miner_.get_feature_names_out()[0]]
    np.testing.assert_allclose(columns, test.miner_.transform(X)[:, :1])


@ignore_constant_score_warning
def test_wrapper_methods_are_available_only_if_miner_supports_them():
    X = BASKETS.astype(float)
    kmeans = run_test(X, KMeans(2))
    assert np.array_equal(kmeans.predict(X), kmeans.miner_.labels_)
    for name in ("transform", "fit_transform", "get_feature_names_out"):
        assert not hasattr(kmeans, name)
        assert not hasattr(run_test(X, lambda X: 1, statistic=lambda m, X: m), name)
    assert not hasattr(SignificanceWrapper(DBSCAN(), ShuffleNull()), "predict")


def test_wrapper_follows_transaction_encoder_in_pipeline():
    lists = [list(BASKETS.columns[row]) for row in BASKETS.to_numpy()]
    encoder = TransactionEncoder().set_output(transform="pandas")
    test = make_pipeline(encoder, make_itemset_wrapper()).fit(lists)[-1]
    assert test.patterns_[test.significant_].tolist() == [{"gin", "tonic"}]
    model = make_pipeline(FrozenEstimator(encoder), make_itemset_wrapper(), LogisticRegression())
    assert model.fit(lists, HAS_BOTH).score(lists, HAS_BOTH) == 1


class FitCountingMiner(ItemsetMiner):
    n_fits = 0

    def fit(self, X, y=None):
        FitCountingMiner.n_fits += 1
        return super().fit(X)


@pytest.mark.parametrize("scoring", [None, significance_scorer])
@pytest.mark.parametrize(("cv", "n_tests"), [(NoSplit(), 1), (KFold(2), 4)])
@pytest.mark.parametrize("convert", [lambda X: X, np.asarray, sparse.csr_array])
@pytest.mark.parametrize("null", [SwapNull(), ShuffleNull()], ids=repr)
def test_grid_search_reuses_fitted_results(scoring, cv, n_tests, convert, null):
    FitCountingMiner.n_fits = 0
    test = SignificanceWrapper(FitCountingMiner(), null, **FAST_OPTIONS)
    search = GridSearchCV(
        test, {"miner__min_support": [10, 20]}, cv=cv, scoring=scoring, refit=False
    )
    search.set_params(return_train_score=True, error_score="raise").fit(convert(BASKETS), HAS_BOTH)
    assert FitCountingMiner.n_fits == 2 * n_tests * 4


def test_wrapper_score_refits_on_new_data():
    test = make_itemset_wrapper().fit(BASKETS)
    assert test.score(BASKETS) == np.log(test.adjusted_pvalues_).sum() < 0
    other = make_baskets(600, 20, planted=[("gin", "tonic")], planted_support=0, random_state=1)
    assert (
        test.score(other) == make_itemset_wrapper().fit(other).score(other) != test.score(BASKETS)
    )


def test_wrapper_score_rejects_new_rows_after_weighted_fit():
    X = BASKETS.astype(float)
    weights = np.arange(600)
    test = SignificanceWrapper(KMeans(2), ShuffleNull(), **FAST_OPTIONS).fit(
        X, sample_weight=weights
    )
    assert test.score(X) == np.log(test.adjusted_pvalues_).sum()
    assert test.tested_on(X) is test
    with pytest.raises(ValueError, match="sample_weight for each row"):
        test.score(X[::-1])


def test_significance_scorer_returns_metrics_through_pipeline():
    X = BASKETS.astype(float)
    pipeline = make_pipeline(
        StandardScaler(), SignificanceWrapper(None, ShuffleNull(), "correlation", n_resamples=99)
    )
    grid = {
        "significancewrapper__null__within": ["columns"],
        "significancewrapper__random_state": [0],
    }
    search = GridSearchCV(
        pipeline, grid, cv=NoSplit(), scoring=significance_scorer, refit="score"
    ).fit(X)
    test = search.best_estimator_[-1]
    results = search.cv_results_
    null = test.null_distribution_
    assert results["mean_test_score"] == [np.log(test.adjusted_pvalues_).sum()]
    assert results["mean_test_n_significant"] == [test.significant_.sum()]
    assert results["mean_test_min_pvalue"] == [0.01]
    assert results["mean_test_effect_size"] == pytest.approx(
        (test.statistics_.max() - null.mean()) / null.std()
    )


@pytest.mark.filterwarnings("ignore:pandas.DataFrame with sparse columns")
@pytest.mark.filterwarnings("ignore:Concatenating sparse arrays")
@pytest.mark.parametrize(
    "container",
    ["bool frame", "sparse bools", "nullable bools", "sparse frame", "half sparse", "odd frame"],
)
def test_wrapper_unlabeled_resamples_score_as_dataframes(container):
    X = CONTAINERS[container](BASKETS.to_numpy()[:60].astype(int))
    named, custom = (
        run_test(X, KMeans(2), SwapNull(), s) for s in ("auto", lambda m, X: -m.inertia_)
    )
    np.testing.assert_allclose(named.statistics_, custom.statistics_)
    np.testing.assert_allclose(named.null_distribution_, custom.null_distribution_)
    assert np.array_equal(named.predict(X), named.miner_.labels_)
    assert SwapNull(KMeans(2)).fit(X).strata_.max() == 1


@ignore_constant_score_warning
@pytest.mark.parametrize("container", ["csr_array", "sparse frame"])
@pytest.mark.parametrize("null", [ShuffleNull(), GaussianNull()], ids=repr)
def test_wrapper_mines_fully_populated_sparse_input_as_dense(container, null):
    X = np.random.default_rng(0).normal(size=(40, 6))
    dense, full = (
        run_test(
            table, PCA(6), null, lambda mined, X: mined.explained_variance_ratio_, correction="max"
        )
        for table in (X, CONTAINERS[container](X))
    )
    np.testing.assert_allclose(full.statistics_, dense.statistics_)
    np.testing.assert_allclose(full.null_distribution_, dense.null_distribution_)
