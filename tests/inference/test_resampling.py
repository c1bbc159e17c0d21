"""Tests of the resampling loop on edge cases: precision, custom formats, nesting and memory."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from joblib.parallel import ThreadingBackend
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from support import CONTAINERS, make_binary_table, make_dataframe, run_test
from wrapper_support import assert_results_equal

from skperm import (
    BaseNull,
    GaussianNull,
    ItemsetMiner,
    NoSplit,
    ShuffleNull,
    SignificanceWrapper,
    SwapNull,
)
from skperm.base import Dataset, Scores, Statistic

RNG = np.random.default_rng(0)
FACTOR = RNG.normal(size=(300, 1)) + RNG.normal(size=(300, 6))


def sort_means(mined, X):
    return X.iloc[:10].mean().sort_values(ascending=False)


@pytest.mark.parametrize(("miner", "statistic"), [(ItemsetMiner(9), "auto"), (None, sort_means)])
def test_ordered_correction_rejects_data_dependent_pattern_order(miner, statistic):
    with pytest.raises(ValueError, match="same patterns in the same order"):
        run_test(
            make_dataframe(make_binary_table(0, (60, 8))),
            miner,
            statistic=statistic,
            correction="ordered",
        )


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e4), (np.float64, 1e9)])
def test_wrapper_pca_is_accurate_at_large_offset(dtype, offset):
    miner = PCA()
    shifted = run_test((FACTOR + offset).astype(dtype), miner, n_resamples=99)
    np.testing.assert_allclose(shifted.statistics_, run_test(FACTOR, miner).statistics_, atol=1e-3)
    assert shifted.adjusted_pvalues_[0] == 0.01
    assert miner.svd_solver == "auto"


@pytest.mark.parametrize(
    ("X", "miner", "null", "statistic"),
    [
        (FACTOR, None, GaussianNull(), "correlation"),
        (FACTOR, None, ShuffleNull(), lambda mined, X: X.mean(axis=0)),
        (make_binary_table(0), ItemsetMiner(min_len=1), SwapNull(), "support"),
    ],
)
def test_wrapper_warns_if_null_preserves_statistic(X, miner, null, statistic):
    with pytest.warns(UserWarning, match=f"{type(null).__name__} seems to keep what it measures"):
        run_test(X, miner, null, statistic)


@pytest.mark.parametrize("miner", [PCA(1), KMeans(2)], ids=repr)
def test_custom_statistic_receives_column_names(miner):
    class FirstColumnStatistic(Statistic):
        def score(self, patterns):
            return Scores.from_scalar(
                patterns.copy_input()[patterns.mined.feature_names_in_[0]].iloc[0], "x"
            )

    assert (
        np.ptp(
            run_test(
                make_dataframe(FACTOR), miner, statistic=FirstColumnStatistic()
            ).null_distribution_
        )
        > 0
    )


class SequenceNull(BaseNull):
    def pack(self, X):
        return Dataset.from_input(list(X))

    def sampler(self, rng):
        def sample(seed):
            generator = np.random.default_rng(seed)
            sequences = ["".join(generator.permutation(list(text))) for text in self.data_.packed]
            return self.data_.resampled(seed, sequences)

        return sample


SEQUENCES = ["abc", "abcd", "abd"] * 4


@pytest.mark.parametrize("error_type", [KeyError, ZeroDivisionError])
def test_wrapper_reports_miner_error_under_custom_data_format(error_type):
    def mine(X):
        if X != SEQUENCES:
            raise error_type("ba")

    with pytest.raises(
        RuntimeError, match=f"miner mine failed on resample 0.*{error_type.__name__}"
    ):
        run_test(SEQUENCES, mine, SequenceNull(), lambda mined, X: 0.0)


def test_wrapper_score_works_without_container():
    test = run_test(SEQUENCES, None, SequenceNull(), lambda _, X: sum("ab" in text for text in X))
    assert test.score(SEQUENCES) == test.score(SEQUENCES[:9]) == np.log(1 / 40)


def run_search(X):
    inner = SignificanceWrapper(PCA(1), ShuffleNull(), n_resamples=19, random_state=0)
    search = GridSearchCV(inner, {"miner__whiten": [False, True]}, cv=NoSplit(), n_jobs=2)
    with joblib.parallel_config(backend="threading"):
        return search.fit(X).best_score_


def run_in_executor(X):
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(run_test, X, PCA(1), n_resamples=19).result(timeout=20).score(X)


@pytest.mark.parametrize("miner", [run_search, run_in_executor])
def test_wrapper_allows_nested_fit_in_threads(miner):
    test = run_test(
        FACTOR[:40], miner, ShuffleNull(), lambda score, X: -score, n_resamples=4, alpha=0.2
    )
    assert test.statistics_[0] == pytest.approx(-np.log(0.05))


@pytest.mark.parametrize("supports_generators", [False, True])
def test_wrapper_memory_is_independent_of_n_resamples(supports_generators):
    class Backend(ThreadingBackend):
        supports_return_generator = supports_generators

    X = np.random.default_rng(0).normal(size=(10, 448))
    test = SignificanceWrapper(None, ShuffleNull(), "correlation", n_jobs=2)
    test.set_params(n_resamples=19).fit(X)
    tracemalloc.start()
    with joblib.parallel_config(backend=Backend()):
        test.set_params(n_resamples=1500).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.4 * 1500 * test.statistics_.nbytes


def test_wrapper_passes_same_input_to_miner_subclass():
    X = CONTAINERS["sparse bools"](make_binary_table(0, (40, 6)))
    assert_results_equal(
        *(
            run_test(X, miner_type(2), SwapNull())
            for miner_type in (KMeans, type("K", (KMeans,), {}))
        )
    )
