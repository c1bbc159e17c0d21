"""Tests of SignificanceWrapper in scikit-learn's searches, cross-validation and routing."""

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.cluster import KMeans
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skperm import GaussianNull, GraphNull, ItemsetMiner, NoSplit, SignificanceWrapper, SwapNull
from skperm.datasets import make_baskets

REAL = np.random.default_rng(0).normal(size=(60, 4))
BASKETS = make_baskets(400, 8, planted=[("gin", "tonic")], planted_support=0.15, random_state=0)
KARATE = nx.karate_club_graph()
FAST_OPTIONS = {"n_resamples": 19, "random_state": 0}


def test_wrapper_routes_metadata():
    weights = np.arange(60.0)
    wrapper = SignificanceWrapper(KMeans(2), GaussianNull(), **FAST_OPTIONS)
    expected = [
        sklearn.clone(wrapper).fit(REAL, sample_weight=w).statistics_ for w in (weights, None)
    ]
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), wrapper).fit(REAL)
        assert pipeline.score(REAL) == np.log(wrapper.adjusted_pvalues_).sum() < 0
        assert wrapper.fit(REAL, sample_weight=weights).statistics_ == expected[0]
        with (
            sklearn.config_context(enable_metadata_auto_requests=False),
            pytest.raises(UnsetMetadataPassedError, match="sample_weight"),
        ):
            wrapper.fit(REAL, sample_weight=weights)
        wrapper.miner.set_fit_request(sample_weight="importance")
        assert make_pipeline(wrapper).fit(REAL, importance=weights)[0].statistics_ == expected[0]
        wrapper.miner.set_fit_request(sample_weight=False)
        scaler = StandardScaler(with_mean=False, with_std=False).set_fit_request(sample_weight=True)
        make_pipeline(scaler, wrapper).fit(REAL, sample_weight=weights)
        assert wrapper.statistics_ == expected[1]


@pytest.mark.parametrize("graph", [KARATE, KARATE.to_directed(), nx.to_pandas_adjacency(KARATE)])
def test_grid_search_over_graph_nulls(graph):
    test = SignificanceWrapper(
        None, GraphNull(), "assortativity", alternative="less", **FAST_OPTIONS
    )
    search = GridSearchCV(test, {"null__n_steps": [5, 9]}, cv=NoSplit(), error_score="raise")
    search.fit(graph)
    assert search.best_score_ == search.best_estimator_.score(graph) == np.log(1 / 20)


def test_grid_search_on_named_nodes_suggests_wrap():
    search = GridSearchCV(SignificanceWrapper(None, GraphNull(), "triangles"), {}, cv=NoSplit())
    with pytest.raises(ValueError, match=r"NoSplit.wrap\(X\)"):
        search.fit(nx.florentine_families_graph())


def test_cross_validation_requires_strata_as_series():
    strata = np.arange(400) % 2

    def compute_cv_scores(strata):
        test = SignificanceWrapper(ItemsetMiner(5), SwapNull(strata), **FAST_OPTIONS)
        return cross_val_score(test, BASKETS, cv=2, error_score="raise")

    with pytest.raises(ValueError, match="strata as a Series with its index"):
        compute_cv_scores(strata)
    assert np.all(compute_cv_scores(pd.Series(strata)) <= np.log(1 / 20))


@pytest.mark.parametrize(
    "graph",
    [nx.les_miserables_graph(), igraph.Graph.Famous("Zachary"), nx.davis_southern_women_graph()],
    ids=["names", "igraph", "modes"],
)
def test_grid_search_accepts_wrapped_graph(graph):
    test = SignificanceWrapper(None, GraphNull(), "assortativity", n_resamples=19, random_state=0)
    search = GridSearchCV(test, {"null__n_steps": [5, 9]}, cv=NoSplit(), error_score="raise")
    search.fit(NoSplit.wrap(graph))
    direct = test.set_params(**search.best_params_).fit(graph)
    assert np.array_equal(search.best_estimator_.null_distribution_, direct.null_distribution_)
    assert search.best_score_ == direct.score(graph) == search.score(NoSplit.wrap(graph))
