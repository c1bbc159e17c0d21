"""Error rates and power of tests for clusters: python calibrate_clusters.py [part ...]"""

import sys
from functools import cache, partial

import numpy as np
from _common import load_table, print_table
from scipy.stats import ortho_group, zscore
from sklearn.base import clone
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import load_iris, load_wine
from sklearn.mixture import GaussianMixture

from skperm import UnimodalNull, statistics

# With 19 resamples, the test rejects at 5% only if the data score above all of them.
RESAMPLE_COUNT = 19
TIE_TOLERANCE = 1e-12
MINERS = {
    "k-means": KMeans(2),
    "Ward": AgglomerativeClustering(2),
    "mixture": GaussianMixture(2),
    "HDBSCAN": HDBSCAN(copy=True),
}


@cache
def load_credit():
    """Return the 9 numeric columns of credit, for the rows without a missing value."""
    return load_table("credit").select_dtypes("number").dropna().to_numpy(float)


def scramble_credit(n, rng):
    return rng.permuted(load_credit(), axis=0)[:n]


def make_factor_table(factor, noise_std, rng):
    return factor[:, None] + noise_std * rng.normal(size=(len(factor), 4))


def make_blobs(n, rng, *, centers, draw_noise=np.random.Generator.normal):
    centers = np.asarray(centers)
    return centers[np.arange(n) % len(centers)] + draw_noise(rng, size=(n, centers.shape[1]))


ONE_CLUSTER = {
    "scrambled credit": lambda n, rng: zscore(scramble_credit(n, rng)),
    "the same, unscaled": scramble_credit,
    "uniform": lambda n, rng: rng.random((n, 4)),
    "lognormal": lambda n, rng: rng.lognormal(size=(n, 4)),
    "skewed factor": lambda n, rng: make_factor_table(rng.exponential(size=n), 0.5, rng),
    "t, 5 d.f.": lambda n, rng: rng.normal(size=(n, 4)) / np.sqrt(rng.chisquare(5, (n, 1)) / 5),
    "ratings": lambda n, rng: make_factor_table(rng.normal(3.5, 1, n), 0.6, rng).round().clip(1, 5),
    "uniform factor": lambda n, rng: make_factor_table(rng.random(n), 0.2, rng),
    "rotated box": lambda n, rng: rng.random((n, 3)) * [3, 1, 1] @ ortho_group.rvs(3, 1, rng),
    "wide lognormal": lambda n, rng: rng.lognormal(size=(30, 100)),
}
MAIN_CASES = {
    name: ONE_CLUSTER[name]
    for name in ("scrambled credit", "uniform", "lognormal", "skewed factor", "t, 5 d.f.")
}
SEVERAL_CLUSTERS = {
    "iris": lambda n, rng: load_iris().data,
    "wine": lambda n, rng: zscore(load_wine().data),
    "blobs along a column": partial(make_blobs, centers=[[0, 0, 0, 0], [4, 0, 0, 0]]),
    "blobs along a diagonal": partial(make_blobs, centers=[[0, 0, 0, 0], [2, 2, 2, 2]]),
    "spiked credit": lambda n, rng: zscore(scramble_credit(n, rng)) + np.arange(n)[:, None] % 2 * 2,
}
CLUSTER_COUNT_CASES = {
    "1 blob": (1, partial(make_blobs, centers=np.zeros((1, 4)))),
    "uniform": (1, ONE_CLUSTER["uniform"]),
    "lognormal": (1, ONE_CLUSTER["lognormal"]),
    "2 blobs": (2, partial(make_blobs, centers=6 * np.eye(2, 4))),
    "4 blobs": (4, partial(make_blobs, centers=6 * np.eye(4))),
    "3 skewed blobs": (
        3,
        partial(make_blobs, centers=8 * np.eye(3, 4), draw_noise=np.random.Generator.exponential),
    ),
}


def compute_default_score(miner, X, rng):
    miner = clone(miner)
    if hasattr(miner, "random_state"):
        miner.set_params(random_state=int(rng.integers(2**31)))
    return statistics.evaluate("auto", miner.fit(X), X).item()


def find_significant_miners(miners, null, X, rng):
    """Return the names of the `miners` that are significant on X.

    The miners share the samples, and each is dropped at the first sample that reaches its score.
    """
    scores = {name: compute_default_score(miner, X, rng) for name, miner in miners.items()}
    for sample in null.set_params(random_state=rng).fit(X).iter_samples(RESAMPLE_COUNT):
        scores = {
            name: score
            for name, score in scores.items()
            if compute_default_score(miners[name], sample, rng) < score - TIE_TOLERANCE * abs(score)
        }
        if not scores:
            break
    return set(scores)


def measure_rejection_rates(null, cases, trial_count, row_count=150, miners=MINERS):
    rows = []
    for name, make_table in cases.items():
        results = [
            find_significant_miners(miners, null, make_table(row_count, rng), rng)
            for rng in map(np.random.default_rng, range(trial_count))
        ]
        rates = {miner: 100 * np.mean([miner in result for result in results]) for miner in miners}
        rows.append({"data": name, **rates})
    title = f"{type(null).__name__}: percent significant of {trial_count} tables, {row_count} rows"
    print_table(title, rows)


def measure_large_tables():
    miners = {name: MINERS[name] for name in ("k-means", "mixture")}
    measure_rejection_rates(UnimodalNull(), MAIN_CASES, 50, 2000, miners)


def count_clusters(X, rng):
    """Return the smallest k, at most 7, for which k + 1 clusters are not significant given k."""
    for k in range(1, 8):
        null = UnimodalNull(strata=KMeans(k, n_init=10))
        if not find_significant_miners({"k-means": KMeans(k + 1, n_init=3)}, null, X, rng):
            break
    return k


def measure_cluster_counts():
    rows = []
    for name, (expected, make_table) in CLUSTER_COUNT_CASES.items():
        rngs = map(np.random.default_rng, range(20))
        counts = np.array([count_clusters(make_table(200, rng), rng) for rng in rngs])
        rows.append({"data": name, "right": 100 * np.mean(counts == expected)})
    print_table("Percent of 20 tables of 200 rows in which the number of clusters is right", rows)


if __name__ == "__main__":
    parts = {
        "level": partial(measure_rejection_rates, UnimodalNull(), ONE_CLUSTER, 200),
        "power": partial(measure_rejection_rates, UnimodalNull(), SEVERAL_CLUSTERS, 20),
        "large": measure_large_tables,
        "count": measure_cluster_counts,
    }
    for name, run_part in parts.items():
        if name in sys.argv or len(sys.argv) == 1:
            run_part()
