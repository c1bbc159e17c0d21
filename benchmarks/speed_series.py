"""The speed of AutocorrelationNull beside a NumPy shuffle: python speed_series.py [max_rows]"""

import sys
import tracemalloc

import numpy as np
from _common import measure_seconds, print_table

from skperm import AutocorrelationNull

SERIES_SHAPES = [(100, 4), (1000, 4), (1000, 40), (1000, 400), (10**4, 40), (10**5, 40)]
FIELD_SHAPES = [(50, 10), (500, 10), (5000, 10)]
MIN_SECONDS = 0.2


def measure_case(name, X, **options):
    """Return a table row with the cost of a fit, of a sample and of a shuffle of each column."""
    null = AutocorrelationNull(**options)
    fit_seconds = measure_seconds(lambda: null.fit(X), MIN_SECONDS)
    rng = np.random.default_rng(0)
    samples = null.iter_samples(10**9)
    next(samples)  # The first sample loads a kernel.
    sample_seconds = measure_seconds(lambda: next(samples), MIN_SECONDS)
    shuffle_seconds = measure_seconds(lambda: rng.permuted(X, axis=0), MIN_SECONDS)
    tracemalloc.start()
    null.fit(X).sample()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "data": name,
        "shape": X.shape,
        "fit, ms": 1000 * fit_seconds,
        "sample, ms": 1000 * sample_seconds,
        "shuffle, ms": 1000 * shuffle_seconds,
        "ratio": sample_seconds / shuffle_seconds,
        "peak, MB": peak_bytes / 1e6,
    }


def iter_rows(max_rows):
    rng = np.random.default_rng(0)
    for shape in SERIES_SHAPES:
        if shape[0] <= max_rows:
            walks = rng.normal(size=shape).cumsum(axis=0)
            yield measure_case("walks", walks)
            yield measure_case("walks, 5 strata", walks, strata=np.arange(shape[0]) % 5)
            yield measure_case("0/1", rng.random(shape) < 0.3)
    for shape in FIELD_SHAPES:
        if shape[0] <= max_rows:
            points = rng.random((shape[0], 2))
            yield measure_case("fields", rng.normal(size=shape), coordinates=points)


if __name__ == "__main__":
    print_table("AutocorrelationNull", list(iter_rows(int(sys.argv[1]) if sys.argv[1:] else 10**6)))
