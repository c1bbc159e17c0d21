"""The cost of wrapping a decomposition: python speed_components.py [miner ...] [-n resamples]"""

import warnings
from functools import partial

import numpy as np
from _common import load_table, measure_seconds, print_table
from calibrate_components import parse_arguments
from sklearn import cross_decomposition, decomposition
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from skperm import CountNull, GaussianNull, LabelNull, ShuffleNull, SignificanceWrapper

DIGITS = load_digits().data
DIGITS = DIGITS[:, DIGITS.std(axis=0) > 1]
HALVES = np.array_split(DIGITS, 2, axis=1)
COUNTS = load_table("throat_otus").to_numpy()
CASES = {
    type(miner).__name__: (miner, null, tables)
    for miner, null, *tables in [
        (decomposition.NMF(5), CountNull(), COUNTS),
        (decomposition.LatentDirichletAllocation(5), CountNull(), COUNTS),
        (decomposition.PCA(5), ShuffleNull(), DIGITS),
        (decomposition.FactorAnalysis(5), ShuffleNull(), DIGITS),
        (decomposition.KernelPCA(5, kernel="rbf", gamma=1e-3), ShuffleNull(), DIGITS[:500]),
        (decomposition.SparsePCA(5, method="cd", max_iter=20), ShuffleNull(), DIGITS[:500]),
        (decomposition.FastICA(5), GaussianNull(), DIGITS),
        (cross_decomposition.CCA(3), LabelNull(), *HALVES),
        (cross_decomposition.PLSCanonical(3), LabelNull(), *HALVES),
        (cross_decomposition.PLSSVD(3), LabelNull(), *HALVES),
    ]
}


def run_bare_loop(miner, null, tables, resample_count):
    """Fit `miner` to `tables` and to each sample of `null`, which replaces the last table."""
    null = clone(null).set_params(random_state=0).fit(*tables)
    miner.fit(*tables)
    for sample in null.sample(resample_count):
        miner.fit(*tables[:-1], sample)


def measure_overhead(name, resample_count):
    miner, null, tables = CASES[name]
    test = SignificanceWrapper(miner, null, n_resamples=resample_count, random_state=0)
    test_seconds = measure_seconds(partial(test.fit, *tables))
    bare_seconds = measure_seconds(partial(run_bare_loop, miner, null, tables, resample_count))
    return {
        "miner": name,
        "shape": tables[0].shape,
        "ms a resample": 1000 * test_seconds / resample_count,
        "over a bare loop": test_seconds / bare_seconds,
    }


if __name__ == "__main__":
    names, resample_count = parse_arguments(__doc__, CASES, 199)
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        rows = [measure_overhead(name, resample_count) for name in names]
    print_table("A test against the null's samples and the miner's fits alone", rows)
