"""Error rates and power of tests of splits: python calibrate_splits.py [part ...]"""

import sys
from functools import partial

import numpy as np
from _common import print_table
from calibrate_clusters import ONE_CLUSTER, make_blobs, scramble_credit
from scipy.stats import zscore
from sklearn import datasets
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.mixture import GaussianMixture

from skperm import IterativeMiner, UnimodalNull
from skperm.inference._corrections.maximum import StudentizedCorrection

ROW_COUNT = 200
# With 6 clusters a split has at least a quarter of alpha, which 79 resamples can reach.
RESAMPLE_COUNT = 79
KMEANS = KMeans(6)
OTHER_MINERS = {
    "Ward": AgglomerativeClustering(6),
    "mixture": GaussianMixture(6),
    "HDBSCAN": HDBSCAN(copy=True, min_cluster_size=8, min_samples=2),
}


class CurtailedCorrection(StudentizedCorrection):
    """Gives the default's decision, but stops once the smallest p-value must exceed alpha."""

    def should_stop(self):
        return self.exceedance_counts[0, -1] / (1 + self.inputs.n_resamples) > self.inputs.alpha


def fit_splits(miner, X, rng):
    options = {"n_resamples": RESAMPLE_COUNT, "correction": CurtailedCorrection}
    return IterativeMiner(miner, UnimodalNull(), random_state=rng, **options).fit(X)


def has_false_split(labels, true_labels):
    """Return whether two clusters in `labels` have most of their rows in the same true cluster."""
    majorities = [
        np.bincount(true_labels[labels == label]).argmax() for label in set(labels) - {-1}
    ]
    return len(set(majorities)) < len(majorities)


def make_single_cluster(name, rng):
    return ONE_CLUSTER[name](ROW_COUNT, rng), np.zeros(ROW_COUNT, int)


def make_spiked_credit(rng):
    true_labels = np.arange(ROW_COUNT) % 2
    return zscore(scramble_credit(ROW_COUNT, rng)) + 3 * true_labels[:, None], true_labels


def make_centered_blobs(centers, rng, **options):
    X = make_blobs(ROW_COUNT, rng, centers=centers, **options)
    return X, np.arange(ROW_COUNT) % len(centers)


def make_unequal_blobs(rng):
    true_labels = (np.arange(ROW_COUNT) < 20).astype(int)
    return rng.normal(size=(ROW_COUNT, 5)) + 7 * np.eye(2, 5)[true_labels] / np.sqrt(2), true_labels


def measure_cases(title, cases, trial_count, miner=KMEANS):
    rows = []
    for name, make_table in cases.items():
        results = []
        for rng in map(np.random.default_rng, range(trial_count)):
            X, true_labels = make_table(rng)
            search = fit_splits(miner, X, rng)
            is_right = search.n_clusters_ == true_labels.max() + 1
            results.append((has_false_split(search.labels_, true_labels), is_right))
        false_rate, right_rate = 100 * np.mean(results, axis=0)
        rows.append({"data": name, "a false split": false_rate, "the true number": right_rate})
    print_table(f"{title}: percent of {trial_count} tables", rows)


SINGLE_CLUSTER_CASES = {
    name: partial(make_single_cluster, name)
    for name in ("scrambled credit", "uniform", "lognormal", "t, 5 d.f.", "rotated box")
}
BESIDE_CASES = {"two clusters of scrambled credit": make_spiked_credit}
# The centers are 8 standard deviations apart.
COUNT_CASES = {
    f"{count} in {column_count} columns": partial(
        make_centered_blobs, 8 / np.sqrt(2) * np.eye(count, column_count)
    )
    for column_count in (5, 30)
    for count in (1, 3, 4)
}
SHAPE_CASES = {
    "3 in a line, 6 apart": partial(make_centered_blobs, np.outer([0, 6, 12], np.eye(5)[0])),
    "2 blobs, 4 apart": partial(make_centered_blobs, np.outer([0, 4], np.eye(5)[0])),
    "180 and 20 rows, 7 apart": make_unequal_blobs,
    "3 exponential blobs": partial(
        make_centered_blobs, 8 * np.eye(3, 5), draw_noise=np.random.Generator.exponential
    ),
}


def measure_other_miners():
    cases = {"scrambled credit": SINGLE_CLUSTER_CASES["scrambled credit"]}
    for name, miner in OTHER_MINERS.items():
        measure_cases(name, cases, 50, miner)


def print_real_results():
    for name in ("iris", "wine", "breast_cancer"):
        X = getattr(datasets, f"load_{name}")().data
        search = IterativeMiner(KMEANS, UnimodalNull(), n_resamples="auto", random_state=0)
        search.fit(X if name == "iris" else zscore(X))
        print_table(f"{name}: {search.n_clusters_} clusters", search.summary(as_text=True))


if __name__ == "__main__":
    parts = {
        "level": partial(measure_cases, "One cluster", SINGLE_CLUSTER_CASES, 200),
        "beside": partial(measure_cases, "Beside true clusters", BESIDE_CASES, 200),
        "count": partial(measure_cases, "Blobs", COUNT_CASES, 40),
        "shapes": partial(measure_cases, "Other shapes", SHAPE_CASES, 20),
        "miners": measure_other_miners,
        "real": print_real_results,
    }
    for name, run_part in parts.items():
        if name in sys.argv or len(sys.argv) == 1:
            run_part()
