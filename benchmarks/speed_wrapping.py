"""The overhead of SignificanceWrapper over the miner's fits: python speed_wrapping.py"""

from functools import partial

import numpy as np
from _common import load_table, measure_seconds, print_table
from mlxtend.frequent_patterns import fpgrowth
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_iris
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from skperm import GaussianNull, ShuffleNull, SignificanceWrapper, SwapNull

N_RESAMPLES = 999


def run_kmeans_baseline(X):
    rng = np.random.default_rng(0)
    mean = X.mean(axis=0)
    covariance = np.cov(X.T)
    root = np.linalg.cholesky(covariance + 1e-9 * np.eye(len(mean))).T
    draws = (mean + rng.standard_normal(X.shape) @ root for _ in range(N_RESAMPLES + 1))
    return [KMeans(3, random_state=seed).fit(draw).inertia_ for seed, draw in enumerate(draws)]


def run_pca_baseline(X):
    rng = np.random.default_rng(0)
    draws = (rng.permuted(X, axis=0) for _ in range(N_RESAMPLES + 1))
    return [PCA(3).fit(draw).explained_variance_ratio_[0] for draw in draws]


def benchmark_overhead():
    rows = []
    tables = {
        "iris": load_iris().data,
        "digits": load_digits().data,
        "golub": np.ascontiguousarray(load_table("golub")),
    }
    for name, X in tables.items():
        for miner, null, run_baseline in (
            (KMeans(3), GaussianNull(), run_kmeans_baseline),
            (PCA(3), ShuffleNull(), run_pca_baseline),
        ):
            test = SignificanceWrapper(miner, null, n_resamples=N_RESAMPLES, random_state=0)
            skperm_seconds = measure_seconds(partial(test.fit, X), 2)
            baseline_seconds = measure_seconds(partial(run_baseline, X), 2)
            rows.append(
                {
                    "data": name,
                    "miner": miner,
                    "skperm s": skperm_seconds,
                    "over a bare loop": skperm_seconds / baseline_seconds,
                }
            )
    print_table("The wrapper against a loop that draws with NumPy and does the same fits", rows)


def benchmark_two_cores():
    X = load_table("paleo")
    test = SignificanceWrapper(partial(fpgrowth, min_support=0.055, max_len=3), SwapNull())
    serial_seconds, parallel_seconds = (
        measure_seconds(partial(test.set_params(n_jobs=n).fit, X)) for n in (1, 2)
    )
    print(
        f"\nmlxtend's fpgrowth on paleo: {serial_seconds:.3g} s on one core, "
        f"{serial_seconds / parallel_seconds:.3g}x on two"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        benchmark_overhead()
        benchmark_two_cores()
