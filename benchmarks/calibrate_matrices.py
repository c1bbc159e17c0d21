"""False positives and power on real matrices: python calibrate_matrices.py [part ...]"""

import sys
from functools import partial

import numpy as np
from _common import load_table, print_table
from _matrix_data import (
    EXPRESSION_DATASETS,
    NULL_GENERATORS,
    center_rows,
    load_matrix,
    make_planted_module,
)
from joblib import Parallel, delayed
from sklearn.cluster import SpectralBiclustering, SpectralCoclustering
from sklearn.metrics import consensus_score

from skperm import (
    BiMDL,
    KMeansBiclustering,
    MeanVarNull,
    ShuffleNull,
    SignificanceWrapper,
    SwapNull,
)
from skperm.datasets import make_binary_checkerboard, make_coherent_biclusters, make_margin_noise

METHODS = ("exchange", "rotation", "mask", "discretized")
N_TRIALS = 400
PEERS = (SpectralBiclustering, SpectralCoclustering)
STATISTICS = ("singular value", "centered s.v.", "row correlation", "k-means")


def compute_statistics(X):
    """Return the values of `STATISTICS` for X."""
    row_labels = KMeansBiclustering((3, 1), n_init=2).fit(X).row_labels_
    inertia = sum(
        np.sum((X[row_labels == k] - X[row_labels == k].mean(axis=0)) ** 2) for k in set(row_labels)
    )
    return np.linalg.norm(X, 2), compute_centered_norm(X), compute_max_correlation(X), -inertia


def compute_centered_norm(X):
    """Return the largest singular value of X after centering its rows and columns."""
    return np.linalg.norm(center_rows(center_rows(X).T), 2)


def compute_max_correlation(X):
    """Return the largest correlation between two rows of X, or 0 if all are negative."""
    unit_rows = center_rows(X) / np.linalg.norm(center_rows(X), axis=1, keepdims=True).clip(1e-300)
    return np.triu(unit_rows @ unit_rows.T, 1).max()


def compute_real_data_statistics(X):
    """Return the largest row and column correlations, centered singular value and BiMDL score."""
    nats_saved = BiMDL().fit(X).nats_saved_.max(initial=0)
    return (
        compute_max_correlation(X),
        compute_max_correlation(X.T),
        compute_centered_norm(X),
        nats_saved,
    )


def is_significant(compute, X, method, seed):
    """Return whether each value of ``compute(X)`` exceeds those of all 19 samples, so p = 0.05."""
    samples = MeanVarNull(method).fit(X).iter_samples(19, random_state=10**6 + seed)
    return np.array(compute(X)) - 1e-12 > np.max([compute(sample) for sample in samples], axis=0)


def run_simulated_trial(method, shape, kind, signal, seed):
    X = make_margin_noise(shape, kind, signal=signal, random_state=seed)
    return is_significant(compute_statistics, X, method, seed)


def run_scrambled_trial(method, kind, seed):
    X = NULL_GENERATORS[kind](np.random.default_rng(seed))
    return is_significant(compute_real_data_statistics, X, method, seed)


def average_trials(run_trial, n_trials, *arguments):
    """Return the mean of ``run_trial(*arguments, seed)`` over `n_trials` seeds."""
    return np.mean(
        Parallel(-1)(delayed(run_trial)(*arguments, seed) for seed in range(n_trials)), axis=0
    )


def measure_error_rates(method):
    rows = []
    for shape in ((40, 12), (120, 24)):
        n_trials = N_TRIALS if method == "exchange" else 20  # The others are slow.
        for kind, signal in (
            ("additive", 0),
            ("row_scales", 0),
            ("heavy_tails", 0),
            ("additive", 1),
        ):
            rates = average_trials(run_simulated_trial, n_trials, method, shape, kind, signal)
            data = "planted" if signal else kind
            rows.append(
                {
                    "shape": shape,
                    "trials": n_trials,
                    "data": data,
                    **dict(zip(STATISTICS, rates, strict=True)),
                }
            )
    print_table(f"{method}: share of matrices rejected at 0.05", rows)


def measure_scrambled(method):
    n_trials = 200 if method == "exchange" else 10  # The others are slow.
    names = ("row correlation", "column correlation", "centered s.v.", "BiMDL")
    rates = [
        average_trials(run_scrambled_trial, n_trials, method, kind) for kind in NULL_GENERATORS
    ]
    rows = [
        {"data": data, "prepared": preprocessing, **dict(zip(names, values, strict=True))}
        for (data, preprocessing), values in zip(
            [*NULL_GENERATORS, ("all", "")], [*rates, np.mean(rates, axis=0)], strict=True
        )
    ]
    print_table(f"{method}: share of {n_trials} scrambled matrices rejected at 0.05", rows)


def find_best_match(miner, rows, columns):
    """Return the index of the bicluster most similar to `rows`, and its row and column Jaccard
    indices.
    """
    row_jaccards, column_jaccards = (
        np.sum(found & truth, axis=1) / np.sum(found | truth, axis=1)
        for found, truth in zip(miner.biclusters_, (rows, columns), strict=True)
    )
    return row_jaccards.argmax(), row_jaccards.max(), column_jaccards[row_jaccards.argmax()]


def run_module_trial(name, seed):
    X, *truth = make_planted_module(name, np.random.default_rng(seed))
    test = SignificanceWrapper(BiMDL(), MeanVarNull(), n_resamples=19, random_state=seed).fit(X)
    best, rows, columns = find_best_match(test.miner_, *truth)
    # scikit-learn's biclusterers reject NaN, and SpectralCoclustering also negative values.
    X = np.nan_to_num(X, nan=np.nanmean(X)) - np.nanmin(X) + 1e-3
    peers = (kind(5, random_state=seed).fit(X) for kind in PEERS)
    return (
        rows,
        rows >= 0.8,
        columns,
        test.significant_[best],
        *(find_best_match(p, *truth)[1] for p in peers),
    )


def measure_modules():
    names = ("rows", "rows >= 0.8", "columns", "significant", *(kind.__name__ for kind in PEERS))
    rows = [
        {"data": name, **dict(zip(names, average_trials(run_module_trial, 20, name), strict=True))}
        for name in EXPRESSION_DATASETS
    ]
    print_table("Jaccard indices with a module spiked into real data, means of 20", rows)
    for name in EXPRESSION_DATASETS:
        test = SignificanceWrapper(
            BiMDL(), MeanVarNull(), n_resamples=199, n_jobs=-1, random_state=0
        )
        print_table(f"BiMDL on {name}", test.fit(load_matrix(name)).summary())


def run_checkerboard_trial(n_clusters, statistic, null, seed):
    """Return the number of significant blocks, from 0 to 6, as a one-hot vector."""
    X, _, _ = make_binary_checkerboard(random_state=seed)
    miner = KMeansBiclustering(n_clusters)
    test = SignificanceWrapper(miner, null, statistic, n_resamples=99, random_state=seed)
    return np.arange(7) == test.fit(X).significant_.sum()


def measure_checkerboards():
    rows = []
    paleo = load_table("paleo")
    for null in (*map(ShuffleNull, ("all", "rows", "columns")), SwapNull()):
        test = SignificanceWrapper(KMeansBiclustering(3), null, "majority", random_state=0)
        print(f"paleo, 3 x 3, majority, {null}: {test.fit(paleo).significant_.sum()} significant")
        for n_clusters, statistic in (((2, 2), "contrast"), ((2, 3), "majority")):
            fractions = average_trials(run_checkerboard_trial, 100, n_clusters, statistic, null)
            rows.append(
                {"null": null, "clusters": n_clusters, "statistic": statistic}
                | dict(enumerate(fractions))
            )
    print_table("Share of 100 artificial tables by number of significant blocks", rows)


def run_bimdl_trial(n_planted, seed):
    """Return whether any bicluster is significant, the consensus score, and consensus >= 0.9."""
    X, *truth = make_coherent_biclusters(n_biclusters=n_planted, random_state=seed)
    test = SignificanceWrapper(BiMDL(), MeanVarNull(), n_resamples=19, random_state=seed).fit(X)
    found = tuple(masks[test.significant_] for masks in test.miner_.biclusters_)
    consensus = consensus_score(found, tuple(truth)) if n_planted and test.significant_.any() else 0
    return test.significant_.any(), consensus, consensus >= 0.9


def compute_peer_consensus(seed):
    X, *truth = make_coherent_biclusters(random_state=seed)
    peers = (kind(3, random_state=seed).fit(X - X.min() + 1e-3) for kind in PEERS)
    return [consensus_score(peer.biclusters_, tuple(truth)) for peer in peers]


def measure_bimdl():
    print(
        f"\nscikit-learn's biclusterers: mean consensus "
        f"{average_trials(compute_peer_consensus, 100)}"
    )
    _, consensus, recovery_rate = average_trials(run_bimdl_trial, 100, 3)
    print(
        f"\nBiMDL, 100 planted matrices: mean consensus {consensus:.3f}, "
        f"{recovery_rate:.0%} at 0.9 or more"
    )
    print(f"BiMDL, 1200 noise matrices: {average_trials(run_bimdl_trial, 1200, 0)[0]:.2%} rejected")


def measure_golub():
    X = load_table("golub")
    test = SignificanceWrapper(None, MeanVarNull(), "row_correlation", n_jobs=-1, random_state=0)
    print(f"\ngolub, largest row correlation: p = {test.fit(X).adjusted_pvalues_.min()}")


if __name__ == "__main__":
    parts = {method: partial(measure_error_rates, method) for method in METHODS}
    parts |= {f"scrambled-{method}": partial(measure_scrambled, method) for method in METHODS}
    parts |= {
        "modules": measure_modules,
        "checkerboards": measure_checkerboards,
        "bimdl": measure_bimdl,
        "golub": measure_golub,
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
