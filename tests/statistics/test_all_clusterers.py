"""Test every clusterer, mixture and biclusterer of scikit-learn with statistic="auto"."""

import numpy as np
import pytest
from sklearn.base import BiclusterMixin, ClusterMixin
from sklearn.cluster import FeatureAgglomeration
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.utils import all_estimators
from support import run_test

from skperm import GaussianNull, IterativeMiner, ShuffleNull, UnimodalNull, statistics

CLASSES = [cls for _, cls in all_estimators()]
MIXTURES = [cls for cls in CLASSES if cls.__module__.startswith("sklearn.mixture")]
ROW_CLUSTERERS = [
    *(cls for cls in CLASSES if issubclass(cls, ClusterMixin) and cls is not FeatureAgglomeration),
    *MIXTURES,
]
BLOCK_CLUSTERERS = [
    *(cls for cls in CLASSES if issubclass(cls, BiclusterMixin)),
    FeatureAgglomeration,
]
# These make each clusterer find groups of the size that the data have, in little time.
PARAMETERS = {
    "n_clusters": 2,
    "n_init": 1,
    "min_samples": 10,
    "copy": True,
    "threshold": 0.1,
    "bandwidth": 0.7,
    "bin_seeding": True,
    "damping": 0.8,
}
TRUE_LABELS = np.arange(40) % 2


def mark_if_slow(cls):
    is_slow = cls.__name__ in ("MeanShift", "OPTICS", "SpectralBiclustering")
    return pytest.param(cls, marks=[pytest.mark.long] if is_slow else [])


def make_clusterer(cls):
    miner = cls()
    parameters = PARAMETERS | ({"n_components": 2} if cls in MIXTURES else {})
    return miner.set_params(**{key: parameters[key] for key in parameters.keys() & vars(miner)})


def make_table(seed, shift, column_count=4):
    """Return positive noise, plus `shift` in two blocks of half the rows and half the columns."""
    is_shifted = TRUE_LABELS[:, None] == np.arange(column_count) % 2
    return np.random.default_rng(seed).normal(2, 0.15, is_shifted.shape) + shift * is_shifted


def run_default_test(cls, seed, shift, row_null=UnimodalNull):
    if cls in BLOCK_CLUSTERERS:
        X = make_table(seed, shift, 8)
        null = ShuffleNull()
    else:
        X = make_table(seed, shift)
        null = row_null()
    return run_test(X, make_clusterer(cls), null, n_resamples=19, random_state=seed)


@pytest.mark.parametrize("cls", list(map(mark_if_slow, ROW_CLUSTERERS + BLOCK_CLUSTERERS)))
def test_auto_statistic_finds_planted_clusters(cls):
    # A mixture's likelihood also rises with the skew that UnimodalNull keeps, so it has low power.
    row_null = GaussianNull if cls in MIXTURES else UnimodalNull
    assert run_default_test(cls, 0, 1.5, row_null).significant_.any()


@pytest.mark.long
# A clusterer may find one cluster in the data and in every resample.
@pytest.mark.filterwarnings("ignore:.*seems to keep what it measures")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("cls", ROW_CLUSTERERS + BLOCK_CLUSTERERS)
def test_auto_statistic_rarely_finds_clusters_in_noise(cls):
    # At a rate of 5%, 3 or more of 4 have probability 0.0005.
    assert sum(run_default_test(cls, seed, 0).significant_.any() for seed in range(4)) <= 2


@pytest.mark.parametrize("cls", ROW_CLUSTERERS)
def test_iterative_miner_finds_planted_split(cls):
    search = IterativeMiner(make_clusterer(cls), GaussianNull(), n_resamples=39, random_state=0)
    assert adjusted_rand_score(TRUE_LABELS, search.fit(make_table(0, 1.5)).labels_) == 1


@pytest.mark.parametrize("column_count", [8, 40])
def test_silhouette_of_feature_agglomeration_compares_columns(column_count):
    X = make_table(0, 1.5, column_count)
    miner = FeatureAgglomeration(3).fit(X)
    expected = silhouette_score(X.T, miner.labels_)
    assert statistics.evaluate("auto", miner, X).item() == pytest.approx(expected)
