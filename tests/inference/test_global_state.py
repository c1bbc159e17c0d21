"""Tests of how SignificanceWrapper uses global generators, joblib's config and thread limits."""

import os
import random
import threading

import igraph
import joblib
import networkx as nx
import numpy as np
import pytest
from sklearn.linear_model import LassoCV
from sklearn.model_selection import KFold
from support import ignore_constant_score_warning, run_test
from threadpoolctl import threadpool_info, threadpool_limits
from wrapper_support import assert_results_equal

from skperm import GraphNull, ItemsetMiner, ShuffleNull
from skperm.datasets import make_baskets
from skperm.statistics import evaluate

REAL = np.random.default_rng(0).normal(size=(60, 4))
TARGET = REAL @ [3, 2, 1, 0] + 0.3 * np.random.default_rng(1).normal(size=60)
BASKETS = make_baskets(400, 8, planted=[("gin", "tonic")], planted_support=0.15, random_state=0)
KARATE = nx.karate_club_graph()


@pytest.mark.parametrize(
    ("X", "miner", "null", "statistic"),
    [
        (REAL, LassoCV(alphas=[0.1, 0.2, 0.4], cv=KFold(2, shuffle=True)), None, "auto"),
        (KARATE, lambda G: nx.community.louvain_communities(G), GraphNull(), "auto"),
        (igraph.Graph.Famous("Zachary"), igraph.Graph.community_multilevel, GraphNull(), "auto"),
        (REAL, None, None, lambda mined, X: np.random.rand() + random.random()),  # noqa: NPY002
    ],
)
def test_wrapper_seeds_global_generators(X, miner, null, statistic):
    options = {"y": TARGET if X is REAL else None, "n_resamples": 19}
    rng_state = random.getstate()
    first = run_test(X, miner, null, statistic, **options)
    assert random.getstate() == rng_state
    random.random()
    np.random.rand()  # noqa: NPY002
    with joblib.parallel_config(backend="threading"):
        assert_results_equal(first, run_test(X, miner, null, statistic, n_jobs=2, **options))
    assert len(set(first.null_distribution_)) > 5


@ignore_constant_score_warning
def test_wrapper_uses_joblib_parallel_config():
    thread_ids = set()

    class ThreadRecordingNull(ShuffleNull):
        def sampler(self, rng):
            draw = super().sampler(rng)
            return lambda seed: thread_ids.add(threading.get_ident()) or draw(seed)

    with joblib.parallel_config(n_jobs=2):
        run_test(BASKETS, ItemsetMiner(5), ThreadRecordingNull(), n_resamples=199)
    assert len(thread_ids) > 1
    with joblib.parallel_config(prefer="threads"):
        test = run_test(REAL, statistic=lambda mined, X: os.getpid(), n_jobs=2)
    assert set(test.null_distribution_) == {os.getpid()}


def test_wrapper_restores_thread_limits_after_interrupt():
    calls = iter(range(10**6))

    def score_or_interrupt(mined, X):
        if next(calls) == 20:
            raise KeyboardInterrupt
        return 0

    with threadpool_limits(2), joblib.parallel_config(backend="threading"):
        with pytest.raises(KeyboardInterrupt):
            run_test(REAL, statistic=score_or_interrupt, n_jobs=2, n_resamples=999)
        assert {pool["num_threads"] for pool in threadpool_info()} == {2}


def test_itemset_scores_are_independent_of_item_order():
    baskets = make_baskets(300, 12, density=0.4, random_state=0)
    frame = ItemsetMiner(5, min_len=3).fit(baskets).itemsets_
    lifts = [
        evaluate("lift", frame.assign(itemsets=frame["itemsets"].map(order)), baskets).to_numpy()
        for order in (sorted, lambda items: sorted(items, reverse=True))
    ]
    np.testing.assert_array_equal(*lifts)
