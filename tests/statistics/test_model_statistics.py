"""Tests of "cv_score" and "importance": refitting, folds, sample weights and routing."""

import inspect
import warnings

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.cluster import KMeans
from sklearn.cross_decomposition import CCA, PLSRegression
from sklearn.datasets import load_diabetes, load_iris
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, SelectPercentile, chi2
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    ShuffleSplit,
    permutation_test_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import all_estimators, get_tags
from sklearn.utils.class_weight import compute_sample_weight
from support import get_data_path, make_binary_table, make_dataframe

from skperm import ItemsetMiner, LabelNull, SignificanceWrapper
from skperm.miners._runner import MinerRunner

with warnings.catch_warnings():
    from mlxtend.evaluate import GroupTimeSeriesSplit

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 4))
Y = (X[:, 0] + 0.3 * RNG.normal(size=60) > 0).astype(int)
SUBJECTS = np.arange(60) // 6


def make_wrapper(miner, statistic="auto", null=None, **options):
    options = {"n_resamples": 19, "random_state": 0, **options}
    return SignificanceWrapper(miner, null or LabelNull(), statistic, **options)


def get_class_name(value):
    return type(value).__name__


def build_default_estimators():
    for _, estimator_type in all_estimators():
        try:
            estimator = estimator_type()
            get_tags(estimator)
        except TypeError, AttributeError:  # A meta-estimator needs an inner estimator.
            continue
        yield estimator


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", list(build_default_estimators()), ids=get_class_name)
def test_miner_runner_detects_use_of_y_for_all_estimators(estimator):
    runner = MinerRunner(estimator)
    if runner.may_use_y:
        assert runner.takes_y
        return
    if not runner.takes_y:
        assert list(inspect.signature(estimator.fit).parameters)[1:2] != ["y"]
        return
    is_text = "Vectorizer" in type(estimator).__name__
    table = ["good film", "bad film"] * 30 if is_text else np.abs(X)
    seeds = dict.fromkeys(runner.seed_names, 0)
    fits = [vars(runner.run(table, y, {}, 0).set_params(**seeds)) for y in (Y, Y[::-1])]
    states = [
        {name: value for name, value in fit.items() if not name.startswith("_") and name != "root_"}
        for fit in fits
    ]
    assert states[0].keys() == states[1].keys()
    for name, value in states[0].items():
        is_leaf = name == "dummy_leaf_"  # Birch's tree has reference cycles.
        assert is_leaf or joblib.hash(value) == joblib.hash(states[1][name]), name


@pytest.mark.parametrize(
    "selector", [SelectKBest(chi2, k=5), SelectPercentile(chi2, percentile=10)], ids=get_class_name
)
@pytest.mark.long
def test_label_null_calibration_with_feature_selection(selector):
    miner = make_pipeline(selector, ItemsetMiner(0.03))
    tests = (
        make_wrapper(miner, random_state=10**6 + seed).fit(
            make_binary_table(seed, (100, 50), 0.3), np.arange(100) % 2
        )
        for seed in range(200)
    )
    assert sum(test.significant_.any() for test in tests) <= 20


@pytest.mark.parametrize("miner", [PLSRegression(2), CCA(1)], ids=repr)
@pytest.mark.long
def test_label_null_calibration_with_cross_decomposition(miner):
    test = make_wrapper(miner, lambda mined, X, y: mined.score(X, y))
    tables = np.random.default_rng(1).normal(size=(200, 40, 11))
    assert sum(test.fit(table[:, 1:], table[:, 0]).significant_[0] for table in tables) <= 20


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.long
def test_cv_score_calibration_with_class_weights(noise):
    y = (np.arange(60) < 12).astype(int)
    weights = compute_sample_weight("balanced", y) * RNG.lognormal(0, noise, 60)
    test = make_wrapper(GaussianNB(), scoring="f1", cv=2)
    tables = np.random.default_rng(1).normal(size=(200, 60, 2))
    pvalues = [test.fit(table, y, sample_weight=weights).adjusted_pvalues_[0] for table in tables]
    assert np.mean(np.array(pvalues) <= 0.05) <= 0.1
    assert np.mean(pvalues) > 0.4


@pytest.mark.parametrize(
    ("weights", "is_permuted"),
    [(np.exp(X[:, 0]), True), (np.exp(X[:, 1]), False)],
    ids=["of y", "of rows"],
)
def test_sample_weight_is_permuted_only_if_dependent_on_y(weights, is_permuted):
    calls = []

    def record_call(X, y, sample_weight):
        calls.append((y, sample_weight))

    make_wrapper(record_call, lambda mined, X, y: y[0]).fit(X, X[:, 0], sample_weight=weights)
    assert len(calls) == 20
    for y, sample_weight in calls:
        np.testing.assert_allclose(sample_weight, np.exp(y) if is_permuted else weights)


@pytest.mark.parametrize("cv", [None, 3])
@pytest.mark.parametrize("load", [load_diabetes, load_iris])
def test_cv_score_default_folds_are_shuffled(load, cv):
    features, y = load(return_X_y=True)
    order = np.argsort(y, kind="stable")
    test = make_wrapper(LinearRegression(), cv=cv).fit(features[order], y[order])
    assert test.statistics_[0] > 0.4
    assert test.significant_[0]


@pytest.mark.parametrize("cv", [None, KFold(shuffle=True, random_state=np.random.RandomState(0))])
def test_cv_score_folds_are_constant_across_resamples(cv):
    calls = []

    def record_call(model, X, y):
        calls.append(tuple(X[:, 0]))
        return float(y[0])

    make_wrapper(Ridge(), scoring=record_call, cv=cv).fit(X, X[:, 1])
    assert len(set(calls)) == 5
    assert calls == calls[:5] * 20


@pytest.mark.parametrize("cv", [3, np.int64(3), np.uint8(3)], ids=repr)
def test_cv_score_integer_cv_respects_groups(cv):
    features = np.eye(10)[SUBJECTS]
    test = make_wrapper(KNeighborsClassifier(1), null=LabelNull(groups=SUBJECTS), cv=cv)
    assert test.fit(features, SUBJECTS % 2).statistics_[0] < 0.7


@pytest.mark.parametrize(
    "cv",
    [GroupKFold(3), LeaveOneGroupOut(), GroupTimeSeriesSplit(2, n_splits=3)],
    ids=get_class_name,
)
def test_cv_score_with_group_splitter_equals_permutation_test_score(cv):
    expected, _, _ = permutation_test_score(
        GaussianNB(), X, Y, groups=SUBJECTS, cv=cv, n_permutations=1
    )
    by_strata = make_wrapper(GaussianNB(), null=LabelNull(SUBJECTS), cv=cv).fit(X, Y)
    by_argument = make_wrapper(GaussianNB(), cv=cv).fit(X, Y, groups=SUBJECTS)
    assert by_strata.statistics_[0] == by_argument.statistics_[0] == expected
    assert np.array_equal(by_argument.null_distribution_, by_strata.null_distribution_)


@pytest.mark.parametrize(
    "make_cv",
    [
        lambda: KFold(3).split(X),
        lambda: KFold(3, shuffle=True, random_state=np.random.RandomState(0)),
        lambda: ShuffleSplit(3, random_state=np.random.RandomState(0)),
    ],
)
def test_cv_score_with_stateful_splitter_is_independent_of_n_jobs(make_cv):
    serial, parallel = (
        make_wrapper(GaussianNB(), cv=make_cv(), n_jobs=n_jobs).fit(X, Y) for n_jobs in (1, 2)
    )
    assert serial.statistics_ == parallel.statistics_
    assert np.array_equal(serial.null_distribution_, parallel.null_distribution_)


@pytest.mark.parametrize("has_scorer", [False, True])
def test_cv_score_with_routing_equals_permutation_test_score(has_scorer):
    params = {"sample_weight": RNG.lognormal(0, 2, 60), "groups": SUBJECTS}
    with config_context(enable_metadata_routing=True):
        model = (
            GaussianNB().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        )
        scoring = make_scorer(accuracy_score).set_score_request(sample_weight=True)
        options = {"cv": GroupKFold(3), "scoring": scoring if has_scorer else None}
        expected, _, _ = permutation_test_score(
            model, X, Y, params=params, n_permutations=1, **options
        )
        assert make_wrapper(model, **options).fit(X, Y, **params).statistics_[0] == expected


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("positive_count", [2, 4])
def test_cv_score_default_folds_contain_each_class(positive_count):
    y = np.arange(40) < positive_count
    class_counts = []

    def record_class_count(model, X, y):
        class_counts.append(len(np.unique(y)))
        return X[y, 0].mean()

    make_wrapper(GaussianNB(), scoring=record_class_count).fit(X[:40], y)
    assert class_counts == [2] * (20 * positive_count)
    test = make_wrapper(GaussianNB(), scoring="roc_auc")
    assert np.isfinite(test.fit(X[:40], y).statistics_[0])
    with pytest.raises(ValueError, match="Pass a cv with fewer folds"):
        test.set_params(cv=5).fit(X[:40], y)


@pytest.mark.parametrize(
    ("model", "convert"),
    [
        (HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=5), make_dataframe),
        (make_pipeline(FunctionTransformer(np.tanh), LogisticRegression()), make_dataframe),
        (make_pipeline(FunctionTransformer(np.tanh), GaussianNB()), np.asarray),
        (DecisionTreeClassifier(max_depth=2), sparse.csr_array),
        (KNeighborsRegressor(), pl.DataFrame),
        (KNeighborsRegressor(), pd.DataFrame),
    ],
)
def test_importance_supports_any_model(model, convert):
    test = make_wrapper(model, "importance", cv=2).fit(convert(X), Y)
    assert test.get_support()[0]
    assert test.statistics_.argmax() == 0
    assert test.summary()["loss_increase"][0] > 0.1


def test_importance_names_words_of_text_input():
    model = make_pipeline(CountVectorizer(), DecisionTreeClassifier())
    test = make_wrapper(model, "importance", cv=2).fit(["good film", "film"] * 20, [1, 0] * 20)
    assert test.patterns_[test.significant_].tolist() == ["good"]


def test_importance_is_unbiased_by_cardinality():
    rng = np.random.default_rng(0)
    features = np.column_stack([rng.random(400) < 0.5, rng.normal(size=(400, 4))])
    y = rng.random(400) < 0.25 + 0.5 * features[:, 0]
    test = make_wrapper(RandomForestClassifier(10), "importance", cv=2).fit(features, y)
    assert test.get_support(indices=True).tolist() == [0]


@pytest.mark.long
def test_importance_of_forest_on_credit():
    credit = pd.read_csv(get_data_path("credit.csv.gz"))
    y = credit.pop("Status")
    test = make_wrapper(RandomForestClassifier(20), "importance").fit(
        credit.select_dtypes("number"), y
    )
    assert {"Income", "Seniority"} <= set(test.patterns_[test.significant_])


def record_weights(null, y, weights):
    """Return the sample_weight that the miner receives for the data and each resample."""
    calls = []
    test = make_wrapper(
        lambda X, y, sample_weight: calls.append(sample_weight), lambda m, X, y: y @ X[:, 0], null
    )
    test.fit(X, y, sample_weight=weights)
    return np.array(calls)


def test_sample_weight_of_strata_is_not_permuted():
    strata = np.arange(60) // 30
    y = (np.arange(60) % 6 == 0) ^ strata
    assert np.all(record_weights(LabelNull(strata), y, 1.0 + strata) == 1 + strata)


def test_sample_weight_with_noisy_trend_in_y_is_permuted():
    weights = np.exp(X[:, 0] + X[:, 1])
    assert np.ptp(record_weights(LabelNull(), X[:, 0], weights), axis=0).all()


def test_sample_weight_of_classes_refits_unsupervised_miner():
    test = make_wrapper(KMeans(1), lambda mined, X, y: mined.cluster_centers_[0, 0])
    assert np.ptp(test.fit(X, Y, sample_weight=1 + 9 * Y).null_distribution_) > 0


def test_cv_score_combines_groups_with_strata():
    test = make_wrapper(GaussianNB(), null=LabelNull(SUBJECTS // 5), cv=2)
    assert test.fit(X, SUBJECTS % 2, groups=SUBJECTS).null_.groups_.tolist() == SUBJECTS.tolist()
    assert test.fit(X, Y, groups=SUBJECTS).null_.strata_.tolist() == SUBJECTS.tolist()
    assert make_wrapper(RidgeCV(), cv=GroupKFold(2)).fit(X, Y, groups=SUBJECTS).significant_[0]


def test_cv_score_accepts_sparse_dataframe():
    table = pd.DataFrame(make_binary_table(0, (60, 20), 0.05)).astype(pd.SparseDtype(int, 0))
    table[0] = pd.arrays.SparseArray(Y, fill_value=0)
    assert make_wrapper(DecisionTreeClassifier(), cv=2).fit(table, Y).statistics_[0] > 0.9


def test_importance_rejects_single_row_folds():
    with pytest.raises(ValueError, match="Pass a cv with larger folds"):
        make_wrapper(GaussianNB(), "importance", cv=KFold(60)).fit(X, Y)
