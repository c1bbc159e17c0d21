"""Tests of custom nulls, statistics and corrections that use only the public API."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.decomposition import PCA
from support import make_binary_table, make_dataframe, run_test
from wrapper_support import assert_results_equal

from skperm import (
    BaseNull,
    HoldoutWrapper,
    ItemsetMiner,
    IterativeMiner,
    LabelNull,
    ShuffleNull,
    SignificanceWrapper,
    SwapNull,
)
from skperm.base import (
    ContainerAdapter,
    Correction,
    CorrectionResult,
    PatternSet,
    Scores,
    Statistic,
    TableContainer,
    register_adapter,
)

REAL = np.random.default_rng(0).normal(size=(30, 4))


class TargetPermutationNull(BaseNull):
    def sampler(self, rng):
        data = self.data_
        return lambda seed: data.resampled(
            seed, data.packed, np.random.default_rng(seed).permutation(data.y)
        )


class CovarianceStatistic(Statistic):
    def score(self, patterns):
        data = patterns.input
        return Scores(data.y @ data.numbers(), lambda: data.container.columns.to_numpy())


def test_custom_null_can_permute_target():
    test = run_test(
        make_dataframe(REAL), None, TargetPermutationNull(), CovarianceStatistic(), y=REAL[:, 2]
    )
    assert test.patterns_[test.significant_].tolist() == ["c2"]
    options = {"y": REAL[:, 2], "correction": "max"}
    by_miner = run_test(
        REAL, lambda X, y: y @ X, TargetPermutationNull(), lambda m, X: m, **options
    )
    np.testing.assert_allclose(by_miner.statistics_, test.statistics_)
    np.testing.assert_allclose(by_miner.null_distribution_, test.null_distribution_)


def test_custom_null_can_define_fit_without_y():
    class UnsupervisedNull(ShuffleNull):
        def fit(self, X):
            return super().fit(X)

    test = run_test(REAL, None, UnsupervisedNull(), "correlation", y=REAL[:, 2])
    assert len(test.patterns_) == 6


def test_custom_statistic_requires_one_name_per_score():
    class InvalidNamesStatistic(Statistic):
        def score(self, patterns):
            return Scores(np.zeros(2), lambda: np.eye(2))

    with pytest.raises(ValueError, match=r"one name for each of 2 scores; got shape \(2, 2\)"):
        run_test(REAL, statistic=InvalidNamesStatistic())


def test_custom_null_sampler_override_resets_invariants():
    class CustomSamplerNull(SwapNull):
        def sampler(self, rng):
            return ShuffleNull().fit(self.data_.restore()).sampler(rng)

    X = make_binary_table(0)
    assert SwapNull().fit(X).invariants_.counts == ("rows", "columns")
    assert CustomSamplerNull().fit(X).invariants_.counts == ()


class EarlyStoppingCorrection(Correction):
    def __init__(self, correction_input):
        super().__init__(correction_input)
        self.null_extremes = []

    def update(self, reduced):
        self.null_extremes.append(reduced)

    def should_stop(self):
        return len(self.null_extremes) == 10

    def compute_result(self):
        extremes = np.array(self.null_extremes)
        counts = np.sum(extremes[:, 1] >= self.inputs.observed.values[:, None] - 1e-12, axis=1)
        return CorrectionResult((1 + counts) / 11, extremes, {"n_exceedances": counts})


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_custom_correction_can_stop_early_and_add_columns(n_jobs):
    X = make_binary_table(0)
    miner = ItemsetMiner(3)
    early = run_test(
        X, miner, SwapNull(), correction=EarlyStoppingCorrection, n_resamples=999, n_jobs=n_jobs
    )
    assert_results_equal(early, run_test(X, miner, SwapNull(), n_resamples=10, alpha=0.5))
    assert early.summary()["n_exceedances"].is_monotonic_increasing
    with pytest.raises(ValueError, match="EarlyStoppingCorrection does not take pattern_groups"):
        run_test(X, miner, SwapNull(), correction=EarlyStoppingCorrection, pattern_groups="size")


class Measurements:
    """A table type that no library knows, and that NumPy cannot convert."""

    def __init__(self, cells, names=None):
        self.cells = cells
        self.names = names


class MeasurementsContainer(TableContainer):
    def _wrap(self, values):
        return Measurements(values, self.names)


@register_adapter
class MeasurementsAdapter(ContainerAdapter):
    def is_supported(self, X):
        return isinstance(X, Measurements)

    def read(self, X):
        container = MeasurementsContainer(X.cells.shape, X.cells.dtype)
        container.names = X.names
        if X.names is not None:
            container.columns = pd.Index(X.names)
        return container, X.cells

    def get_column_names(self, X):
        return X.names

    def count_rows(self, X):
        return len(X.cells)

    def take_rows(self, X, rows):
        return Measurements(X.cells[rows])

    def is_numeric_table(self, X):
        return True


@pytest.mark.parametrize("wrapper", [SignificanceWrapper, HoldoutWrapper])
@pytest.mark.parametrize(
    ("miner", "null", "statistic"),
    [
        (ItemsetMiner(3), SwapNull(), "auto"),
        (None, ShuffleNull(), "correlation"),
        (None, LabelNull(), "auto"),
    ],
)
@pytest.mark.filterwarnings("ignore:With n_resamples")
def test_custom_adapter_gives_results_of_array(wrapper, miner, null, statistic):
    X = make_binary_table(0)
    y = np.arange(len(X)) % 2 if isinstance(null, LabelNull) else None
    test = wrapper(miner, null, statistic, n_resamples=99, random_state=0)
    expected = test.fit(X, y).summary()
    assert len(expected) > 0
    assert test.fit(Measurements(X), y).summary().equals(expected)
    assert isinstance(test.null_.data_.restore(), Measurements)


@pytest.mark.parametrize(
    ("names", "expected"), [(None, "x2"), (list("abcd"), "c"), ([30, 20, 10, 0], "10")]
)
def test_custom_adapter_supports_feature_selection(names, expected):
    X = Measurements(REAL, names)
    test = run_test(X, None, LabelNull(), "auto", y=REAL[:, 2] > 0)
    assert test.get_feature_names_out().tolist() == [expected]
    np.testing.assert_array_equal(test.transform(X), REAL[:, [2]])


class Initials(PatternSet):
    def get_patterns(self):
        return np.array(self.mined.letters_, object)

    def find_occurrences(self):
        return sparse.csr_array(self.mined.indicators_)


class InitialMiner:
    __skperm_pattern_set__ = Initials

    def fit(self, X):
        self.letters_ = sorted({word[0] for word in X})
        self.indicators_ = np.equal.outer([word[0] for word in X], self.letters_)
        return self


def test_custom_pattern_set_with_occurrences_gets_fisher_test():
    words = ["apple"] * 12 + ["berry", "cherry"] * 14
    y = [1] * 11 + [0] * 25 + [1] * 4
    table = run_test(words, InitialMiner(), LabelNull(), "auto", y=y).summary()
    assert table["pattern"][0] == "a"
    assert table["significant"][0]
    assert table["fisher_pvalue"][0] == pytest.approx(stats.fisher_exact([[11, 1], [4, 24]])[1])


class ColumnSignNull(BaseNull):
    """Flips the sign of each cell, except in the `fixed` columns."""

    def __init__(self, fixed=(), random_state=None):
        self.fixed = fixed
        self.random_state = random_state

    def _draw(self, X, rng):
        signs = rng.choice([-1, 1], X.shape)
        signs[:, list(self.fixed)] = 1
        return X * signs

    def get_known_patterns(self):
        return list(self.fixed)

    def condition_on(self, patterns):
        return ColumnSignNull((*self.fixed, *patterns))


def test_custom_null_condition_on_drives_iterative_miner():
    def compute_means(mined, X):
        return dict(enumerate(X.mean(axis=0)))

    X = REAL + np.array([0, 3, 0, 1.5])
    search = IterativeMiner(None, ColumnSignNull(), compute_means, n_resamples=99, random_state=0)
    assert sorted(search.fit(X).selected_) == [1, 3]
    assert search.history_["n_significant"].tolist() == [2, 1, 0]


def test_holdout_refuses_subclass_of_null_with_dependent_rows():
    class SeriesNull(BaseNull):
        has_exchangeable_rows = False

    class RotationNull(SeriesNull):
        def _draw(self, X, rng):
            return np.column_stack([np.roll(x, rng.integers(len(X))) for x in X.T])

    with pytest.raises(ValueError, match="dependent rows that RotationNull preserves"):
        HoldoutWrapper(None, RotationNull(), "correlation").fit(REAL)


def test_custom_null_without_invariants_gets_each_component_tested():
    class UndeclaredNull(ShuffleNull):
        def sampler(self, rng):
            return super().sampler(rng)

    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2)) @ rng.normal(size=(2, 6)) + 0.2 * rng.normal(size=(60, 6))
    search = IterativeMiner(PCA(4), UndeclaredNull(), n_resamples=39, random_state=0).fit(X)
    assert search.patterns_.tolist() == list(range(search.n_iter_))
    assert search.n_iter_ > 1
