"""Outliers of a detector, and the default statistic of every covariance estimator and detector."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import OutlierMixin
from sklearn.ensemble import IsolationForest
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import SGDOneClassSVM
from sklearn.neighbors import KernelDensity, LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM
from sklearn.utils import all_estimators
from support import estimate_rejection_rate, run_test

from skperm import GaussianNull, HoldoutWrapper, LabelNull, ShuffleNull, SwapNull, UnimodalNull
from skperm.statistics import evaluate

NOISE = np.random.default_rng(0).normal(size=(100, 4))
SPIKED = pd.DataFrame(NOISE, [f"row {index}" for index in range(100)], list("abcd"), copy=True)
SPIKED.loc["row 7"] = [9, -9, 9, 9]
SPIKED.loc["row 42"] = [-9, 9, 9, -9]
ESTIMATOR_BY_NAME = {
    name: cls
    for name, cls in all_estimators()
    if issubclass(cls, OutlierMixin) or cls.__module__.startswith("sklearn.covariance")
}
FAST_PARAMS = {"n_estimators": 15, "n_refinements": 1, "cv": 2}
SLOW_NAMES = ("EllipticEnvelope", "MinCovDet")


def find_significant(X, miner, null=None):
    test = run_test(X, miner, null or UnimodalNull(), n_resamples=19)
    return set(test.patterns_[test.significant_])


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.long] if name in SLOW_NAMES else [])
        for name in ESTIMATOR_BY_NAME
    ],
)
def test_auto_covers_every_covariance_estimator_and_detector(name):
    miner = ESTIMATOR_BY_NAME[name]()
    miner.set_params(**{key: FAST_PARAMS[key] for key in FAST_PARAMS.keys() & miner.get_params()})
    if name == "SGDOneClassSVM":
        with pytest.raises(ValueError, match=r"score is linear.*make_pipeline\(Nystroem"):
            find_significant(SPIKED, miner)
        miner = make_pipeline(Nystroem(n_components=50), miner)
    if issubclass(ESTIMATOR_BY_NAME[name], OutlierMixin) or name == "MinCovDet":
        assert find_significant(SPIKED, miner) == {"row 7", "row 42"}
    else:
        X = NOISE + np.outer(NOISE[:, 0], [0, 0, 1, 0])
        assert find_significant(X, miner, ShuffleNull()) == {(0, 2)}


@pytest.mark.parametrize(
    "miner", [IsolationForest(n_estimators=5, random_state=0), OneClassSVM(), LocalOutlierFactor()]
)
def test_outlier_score_ranks_the_rows_that_the_detector_flags_first(miner):
    is_flagged = miner.fit_predict(SPIKED) == -1
    scores = evaluate("auto", miner, SPIKED)
    assert scores.index.tolist() == SPIKED.index.tolist()
    assert scores[is_flagged].min() >= scores[~is_flagged].max()


@pytest.mark.parametrize(
    "miner", [LocalOutlierFactor(novelty=True), make_pipeline(StandardScaler(), OneClassSVM())]
)
def test_outliers_of_an_array_are_row_indices(miner):
    assert find_significant(SPIKED.to_numpy(), miner) == {7, 42}


def test_outliers_of_a_plain_object_are_recognized():
    class Detector:
        """Has the attributes of PyOD's detectors, whose labels_ are no clusters."""

        def fit(self, X):
            self.decision_scores_ = np.linalg.norm(X, axis=1)
            self.labels_ = (self.decision_scores_ > 3).astype(int)

    assert find_significant(SPIKED, Detector()) == {"row 7", "row 42"}


def test_outliers_include_one_mistyped_cell():
    X = NOISE.copy()
    X[3, 1] = 100
    assert find_significant(X, LocalOutlierFactor()) == {3}


def test_outliers_are_relative_to_their_stratum():
    groups = np.arange(100) % 2
    X = NOISE + 40 * groups[:, None]
    X[4] = 20
    assert find_significant(X, LocalOutlierFactor(), UnimodalNull(strata=groups)) == {4}


def test_density_estimator_is_no_detector():
    assert run_test(NOISE, KernelDensity(), n_resamples=19).statistic_ == "score"


@pytest.mark.parametrize(
    ("null", "reason"),
    [
        (GaussianNull(), "any skew"),
        (ShuffleNull(), "extreme values"),
        (SwapNull(), "extreme values"),
        (LabelNull(), "leaves X as it is"),
    ],
)
def test_outliers_refuse_other_nulls(null, reason):
    with pytest.raises(ValueError, match=f"cannot test the outliers.*{reason}.*Use UnimodalNull"):
        run_test((NOISE > 0) * 1, OneClassSVM(), null, y=np.arange(100) % 2)


def test_outliers_refuse_a_linear_detector_after_scaling():
    with pytest.raises(ValueError, match="score is linear"):
        find_significant(SPIKED, make_pipeline(StandardScaler(), SGDOneClassSVM()))


def test_outliers_refuse_a_miner_that_drops_rows():
    with pytest.raises(ValueError, match=r"shape \(50,\), but X has 100 rows"):
        find_significant(NOISE, lambda X: LocalOutlierFactor().fit(X[:50]))


def test_outliers_refuse_a_holdout():
    with pytest.raises(ValueError, match="name rows"):
        HoldoutWrapper(LocalOutlierFactor(), UnimodalNull()).fit(SPIKED)


@pytest.mark.long
def test_outliers_calibration_on_skewed_columns():
    def make_noise(seed):
        return np.random.default_rng(seed).lognormal(size=(80, 3))

    assert estimate_rejection_rate(make_noise, 200, LocalOutlierFactor(), UnimodalNull()) <= 0.08
