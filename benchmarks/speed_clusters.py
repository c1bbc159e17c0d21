"""The cost of UnimodalNull and its growth with the table: python speed_clusters.py [row_count]"""

import sys
from functools import partial

import numpy as np
from _common import measure_seconds, print_table
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from skperm import GaussianNull, UnimodalNull


def make_skewed_table(row_count, column_count, has_ties):
    """Return correlated lognormal columns; with `has_ties`, every second one is rounded."""
    rng = np.random.default_rng(0)
    X = np.exp((rng.normal(size=(row_count, 1)) + rng.normal(size=(row_count, column_count))) / 2)
    if has_ties:
        X[:, ::2] = X[:, ::2].round()
    return X


def measure_milliseconds(X):
    functions = {
        "fit": partial(UnimodalNull().fit, X),
        "sample": UnimodalNull().fit(X).sample,
        "GaussianNull sample": GaussianNull().fit(X).sample,
        "KMeans(2) fit": partial(KMeans(2, random_state=0).fit, X),
    }
    return {name: 1000 * measure_seconds(function, 0.3) for name, function in functions.items()}


def benchmark_scaling(row_count):
    base_shapes = [(row_count, 10), (10 * row_count, 10), (40, row_count)]
    rows = []
    for has_ties in (False, True):
        for base_shape in base_shapes:
            base_times = None
            for shape in base_shape * np.array([[1, 1], [10, 1], [1, 10]]):
                times = measure_milliseconds(make_skewed_table(*shape, has_ties))
                base_times = base_times or times
                growth = {
                    f"{name} growth": times[name] / base_times[name] for name in ("fit", "sample")
                }
                rows.append({"ties": has_ties, "shape": shape.tolist(), **times, **growth})
    print_table("Milliseconds, and their growth with 10 times the rows or the columns", rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        benchmark_scaling(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
