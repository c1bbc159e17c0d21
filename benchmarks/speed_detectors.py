"""The overhead of tests of edges and outliers: python speed_detectors.py [n_resamples]"""

import sys
from functools import partial

import numpy as np
from _common import measure_seconds, print_table
from calibrate_clusters import scramble_credit
from scipy.stats import zscore
from sklearn.base import clone
from sklearn.covariance import EllipticEnvelope, GraphicalLasso, LedoitWolf
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM
from threadpoolctl import threadpool_limits

from skperm import ShuffleNull, SignificanceWrapper, UnimodalNull

ROW_COUNT = 1000
# Each miner with its null, and whether its scores need a call of score_samples after the fit.
CASES = [
    (GraphicalLasso(), ShuffleNull(), False),
    (LedoitWolf(), ShuffleNull(), False),
    (LocalOutlierFactor(), UnimodalNull(), False),
    (EllipticEnvelope(), UnimodalNull(), False),
    (IsolationForest(), UnimodalNull(), True),
    (OneClassSVM(), UnimodalNull(), True),
]


def run_bare_loop(miner, null, X, resample_count, calls_score_samples):
    for table in (X, *null.fit(X).iter_samples(resample_count)):
        fitted = clone(miner).fit(table)
        if calls_score_samples:
            fitted.score_samples(table)


def benchmark_overhead(resample_count):
    X = zscore(scramble_credit(ROW_COUNT, np.random.default_rng(0)))
    rows = []
    for miner, null, calls_score_samples in CASES:
        test = SignificanceWrapper(miner, null, n_resamples=resample_count, random_state=0)
        seconds = measure_seconds(partial(test.fit, X))
        # The test's own null draws the same kind of samples.
        run_loop = partial(run_bare_loop, miner, test.null_, X, resample_count)
        ratio = seconds / measure_seconds(partial(run_loop, False))
        row = {"miner": type(miner).__name__, "skperm s": seconds, "over fits": ratio}
        if calls_score_samples:
            row["over fits and scores"] = seconds / measure_seconds(partial(run_loop, True))
        rows.append(row)
    print_table(f"A test of {resample_count} resamples against a loop of samples and fits", rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        benchmark_overhead(int(sys.argv[1]) if len(sys.argv) > 1 else 99)
