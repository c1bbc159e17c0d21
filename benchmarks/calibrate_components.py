"""Error rates for decompositions: python calibrate_components.py [miner ...] [-n tables]"""

import argparse
import time
import warnings
from functools import cache

import numpy as np
from _common import load_table, print_table
from scipy.stats import zscore
from sklearn import cross_decomposition, decomposition
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.exceptions import ConvergenceWarning

from skperm import CountNull, GaussianNull, LabelNull, MeanVarNull, ShuffleNull, SignificanceWrapper

# With 19 resamples, the test rejects at 5% only if the data score above all of them.
RESAMPLE_COUNT = 19
ROW_COUNT = 100


@cache
def load_measurements():
    """Return wine and breast cancer, standardized. Many of the latter's columns are skewed."""
    return zscore(load_wine().data), zscore(load_breast_cancer().data)


def draw_rows(table, column_count, rng):
    return rng.permutation(table)[:ROW_COUNT, rng.permutation(table.shape[1])[:column_count]]


def scramble_columns(rng):
    return zscore(rng.permuted(draw_rows(load_measurements()[1], 16, rng), axis=0))


# Each function returns X, y and a column for each planted pattern, if `is_spiked`.
def make_factors(rng, is_spiked):
    """Add two factors, each to 5 of 16 shuffled columns of breast cancer."""
    factors = rng.normal(size=(ROW_COUNT, 2 * is_spiked))
    X = scramble_columns(rng)
    X[:, : 10 * is_spiked] += np.repeat(factors, 5, axis=1)
    return X, None, factors


def make_clusters(rng, is_spiked):
    """Shift each of three clusters in 5 of 16 shuffled columns, which makes two components.

    A continuous factor would not do for a kernel, as its square is a real component too.
    """
    memberships = np.eye(3)[np.arange(ROW_COUNT) % 3, : 3 * is_spiked]
    X = scramble_columns(rng)
    X[:, : 15 * is_spiked] += 2 * np.repeat(memberships, 5, axis=1)
    return X, None, memberships[:, :2]


def make_sources(rng, is_spiked):
    """Mix 5 sources to the covariance of wine. Two are skewed columns of credit, or none."""
    sources = rng.normal(size=(3 * ROW_COUNT, 5))
    skewed = load_table("credit")[["Income", "Time"]].dropna().to_numpy()
    planted = zscore(rng.permuted(skewed, axis=0)[: len(sources)])[:, : 2 * is_spiked]
    sources[:, : 2 * is_spiked] = planted
    mixing = np.linalg.cholesky(np.cov(draw_rows(load_measurements()[0], 5, rng).T))
    return sources @ mixing.T, None, planted


def make_two_tables(rng, is_spiked):
    """Pair rows of wine with rows of breast cancer, and add two factors to 3 columns of each."""
    factors = rng.normal(size=(ROW_COUNT, 2 * is_spiked))
    tables = [draw_rows(table, 8, rng) for table in load_measurements()]
    for table in tables:
        table[:, : 6 * is_spiked] += 1.5 * np.repeat(factors, 3, axis=1)
    return *tables, factors


def make_topics(rng, is_spiked):
    """Draw reads at the depths of throat_otus, from its 60 commonest OTUs' shuffled proportions.

    In each of three topics, a third of the rows have 10 OTUs that are 10 times as abundant.
    """
    counts = load_table("throat_otus").to_numpy()
    counts = counts[:, np.argsort(-np.count_nonzero(counts, axis=0), kind="stable")[:60]]
    depths = counts.sum(axis=1)
    rates = rng.permuted(counts / depths[:, None], axis=0)
    memberships = np.eye(3)[np.arange(len(counts)) % 3, : 3 * is_spiked]
    columns = rng.permutation(60)[: 30 * is_spiked]
    rates[:, columns] += 9 * np.repeat(memberships, 10, axis=1) * rates[:, columns].mean(axis=0)
    return rng.multinomial(depths, rates / rates.sum(axis=1, keepdims=True)), None, memberships


def make_intensities(rng, is_spiked):
    """Return measurements that are not counts, with unequal row totals and three topics or one."""
    memberships = np.eye(3)[np.arange(60) % 3, : 3 * is_spiked]
    means = np.outer(rng.lognormal(0, 0.55, 60), rng.lognormal(0, 0.7, 40))
    means[:, : 24 * is_spiked] *= 1 + 4 * np.repeat(memberships, 8, axis=1)
    return means * rng.gamma(4, size=means.shape), None, memberships


# The iterative solvers stop early, to save time. A test is valid for any miner.
SPARSE_OPTIONS = {"max_iter": 5, "method": "cd"}
NMF = decomposition.NMF(5, init="random", tol=3e-3)
CASES = {
    "NMF": (NMF, CountNull(), make_topics),
    "NMF-intensities": (NMF, MeanVarNull(), make_intensities),
    "LDA": (
        decomposition.LatentDirichletAllocation(5, max_iter=5, max_doc_update_iter=10),
        CountNull(),
        make_topics,
    ),
    "PCA": (decomposition.PCA(4), ShuffleNull(), make_factors),
    "KernelPCA": (decomposition.KernelPCA(4, kernel="rbf"), ShuffleNull(), make_clusters),
    "FactorAnalysis": (
        decomposition.FactorAnalysis(4, svd_method="lapack", tol=0.5, rotation="varimax"),
        ShuffleNull(),
        make_factors,
    ),
    "SparsePCA": (decomposition.SparsePCA(4, **SPARSE_OPTIONS), ShuffleNull(), make_factors),
    "FastICA": (decomposition.FastICA(5, max_iter=30), GaussianNull(), make_sources),
    "CCA": (cross_decomposition.CCA(3, tol=1e-4), LabelNull(), make_two_tables),
    "PLSSVD": (cross_decomposition.PLSSVD(4), LabelNull(), make_two_tables),
}


def run_trial(name, is_spiked, seed):
    """Return whether more components are significant than were planted, and whether all were found.

    All are found if as many are significant, and these explain half of each one's variance.
    """
    miner, null, make_data = CASES[name]
    X, y, planted = make_data(np.random.default_rng(seed), is_spiked)
    test = SignificanceWrapper(miner, null, n_resamples=RESAMPLE_COUNT, random_state=10**6 + seed)
    excess_count = test.fit(X, y).significant_.sum() - planted.shape[1]
    if not is_spiked or excess_count < 0:
        return excess_count > 0, False
    predictors = np.column_stack([np.ones(len(X)), test.transform(X)])
    errors = planted - predictors @ np.linalg.lstsq(predictors, planted)[0]
    return excess_count > 0, np.all(errors.var(axis=0) < planted.var(axis=0) / 2)


def calibrate_miner(name, trial_count):
    started = time.process_time()
    scrambled, spiked = (
        100 * np.mean([run_trial(name, is_spiked, seed) for seed in range(trial_count)], axis=0)
        for is_spiked in (False, True)
    )
    row = {
        "data sets": trial_count,
        "false, scrambled": scrambled[0],
        "false, spiked": spiked[0],
        "all found": spiked[1],
        "CPU s": time.process_time() - started,
    }
    print_table(f"{name} under {CASES[name][1]}, in percent", [row])


def parse_arguments(description, cases, default_count):
    """Return the names of the `cases` that the command line selects, and its option -n."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("miners", nargs="*", choices=cases)
    parser.add_argument("-n", type=int, default=default_count)
    arguments = parser.parse_args()
    return arguments.miners or list(cases), arguments.n


if __name__ == "__main__":
    names, trial_count = parse_arguments(__doc__, CASES, 200)
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name in names:
        calibrate_miner(name, trial_count)
