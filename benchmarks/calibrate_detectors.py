"""Error rates and power for edges and outliers: python calibrate_detectors.py [part ...]"""

import argparse
import warnings
from functools import partial
from itertools import pairwise

import numpy as np
from _common import load_table, print_table
from calibrate_clusters import ONE_CLUSTER, RESAMPLE_COUNT, make_blobs, scramble_credit
from scipy.stats import zscore
from sklearn.covariance import EllipticEnvelope, GraphicalLasso, LedoitWolf
from sklearn.ensemble import IsolationForest
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import SGDOneClassSVM
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.svm import OneClassSVM

from skperm import ShuffleNull, SignificanceWrapper, UnimodalNull
from skperm.base import Correction, CorrectionResult

ROW_COUNT = 200
PLANTED_COUNT = 3
DETECTORS = {
    "LOF": LocalOutlierFactor(),
    "SVM": OneClassSVM(),
    "SGD": make_pipeline(Nystroem(n_components=50), SGDOneClassSVM()),
    "small_forest": IsolationForest(n_estimators=10),
    "forest": IsolationForest(),
    "envelope": EllipticEnvelope(),
}


def make_chain(noise, correlation=0.5):
    """Return a table in which each column depends on the previous one and on its own `noise`."""
    X = zscore(noise)
    for column in range(1, X.shape[1]):
        X[:, column] *= np.sqrt(1 - correlation**2)
        X[:, column] += correlation * X[:, column - 1]
    return X


def scramble_golub(rng):
    genes = rng.permutation(load_table("golub").to_numpy())[:60]
    return zscore(rng.permuted(genes, axis=1).T)


def draw_heavy_chain(rng):
    return make_chain(rng.normal(size=(ROW_COUNT, 10))) / np.sqrt(
        rng.chisquare(5, (ROW_COUNT, 1)) / 5
    )


# For each kind of table: whether it is a chain, and its generator.
EDGE_CASES = {
    "scrambled credit": (False, lambda rng: zscore(scramble_credit(ROW_COUNT, rng))),
    "chain": (True, lambda rng: make_chain(rng.normal(size=(ROW_COUNT, 10)))),
    "chain at 0.9": (True, lambda rng: make_chain(rng.normal(size=(ROW_COUNT, 10)), 0.9)),
    "chain of credit": (True, lambda rng: make_chain(scramble_credit(ROW_COUNT, rng))),
    "chain of t, 5 d.f.": (True, draw_heavy_chain),
}
WIDE_EDGE_CASES = {
    "scrambled golub, 38 x 60": (False, scramble_golub),
    "chain, 80 x 100": (True, lambda rng: make_chain(rng.normal(size=(80, 100)), 0.7)),
}


def find_edges(miner, X, rng):
    test = SignificanceWrapper(miner, ShuffleNull(), n_resamples=RESAMPLE_COUNT, random_state=rng)
    test.fit(X)
    return set(test.patterns_[test.significant_])


def measure_edges(miner, cases, trial_count):
    rows = []
    for name, (is_chain, make_table) in cases.items():
        false_count = 0
        found_fraction = 0
        for rng in map(np.random.default_rng, range(trial_count)):
            X = make_table(rng)
            chain = set(pairwise(range(X.shape[1])))
            edges = find_edges(miner, X, rng)
            false_count += bool(edges - chain if is_chain else edges)
            found_fraction += len(edges & chain) / len(chain) / trial_count
        found = 100 * found_fraction if is_chain else np.nan
        rows.append({"data": name, "false": 100 * false_count / trial_count, "found": found})
    print_table(f"{miner}: percent of {trial_count} tables with a false edge; found", rows)


def draw_factor_table(rng):
    return 0.9 * rng.normal(size=(ROW_COUNT, 1)) + 0.436 * rng.normal(size=(ROW_COUNT, 6))


def plant_combinations(rng):
    """Return correlated columns, and rows that are 2 high in half of them and 2 low in the rest."""
    X = draw_factor_table(rng)
    X[:PLANTED_COUNT] = rng.permuted(np.tile([2, -2], (PLANTED_COUNT, 3)), axis=1)
    return X


def plant_distant_rows(rng, distance):
    X = rng.normal(size=(ROW_COUNT, 6))
    X[:PLANTED_COUNT] *= distance / np.linalg.norm(X[:PLANTED_COUNT], axis=1, keepdims=True)
    return X


def spike_credit(rng):
    """Return scrambled credit, and rows that are 5 standard deviations out in every column."""
    X = zscore(scramble_credit(ROW_COUNT, rng))
    X[:PLANTED_COUNT] = rng.choice([-5, 5], (PLANTED_COUNT, X.shape[1]))
    return X


def draw_one_skewed_column(rng):
    return np.column_stack([rng.lognormal(size=ROW_COUNT), rng.normal(size=(ROW_COUNT, 19))])


# For each kind of table: the number of planted rows, which come first, and its generator.
MAIN_OUTLIER_CASES = {
    "scrambled credit": (0, partial(ONE_CLUSTER["scrambled credit"], ROW_COUNT)),
    "10 out": (PLANTED_COUNT, partial(plant_distant_rows, distance=10)),
}
OTHER_OUTLIER_CASES = {
    "combinations": (PLANTED_COUNT, plant_combinations),
    "spiked credit": (PLANTED_COUNT, spike_credit),
    "7 out": (PLANTED_COUNT, partial(plant_distant_rows, distance=7)),
    "t, 5 d.f.": (0, partial(ONE_CLUSTER["t, 5 d.f."], ROW_COUNT)),
    "lognormal factor": (0, lambda rng: np.exp(draw_factor_table(rng))),
    "one skewed column": (0, draw_one_skewed_column),
    "3 blobs": (0, partial(make_blobs, ROW_COUNT, centers=8 * np.eye(3, 4))),
}


class StoppingMax(Correction):
    """The decisions of correction="max", which stops once a resample reaches the best score."""

    def __init__(self, inputs):
        super().__init__(inputs)
        self.extremes = []

    def update(self, reduced):
        self.extremes.append(reduced)

    def should_stop(self):
        return self.extremes[-1][1] >= self.inputs.observed.values.max()

    def compute_result(self):
        extremes = np.array(self.extremes)
        counts = np.sum(extremes[:, 1] >= self.inputs.observed.values[:, None], axis=1)
        return CorrectionResult((1 + counts) / (1 + len(extremes)), extremes)


def find_outliers(detector, X, rng):
    """Return the mask of the significant rows of X."""
    test = SignificanceWrapper(detector, UnimodalNull(), correction=StoppingMax)
    return test.set_params(n_resamples=RESAMPLE_COUNT, random_state=rng).fit(X).significant_


def measure_outliers(detector, cases, trial_count):
    rows = []
    for name, (planted_count, make_table) in cases.items():
        rngs = map(np.random.default_rng, range(trial_count))
        masks = np.array([find_outliers(detector, make_table(rng), rng) for rng in rngs])
        false = 100 * masks[:, planted_count:].any(axis=1).mean()
        found = 100 * masks[:, :planted_count].mean() if planted_count else np.nan
        rows.append({"data": name, "false": false, "found": found})
    print_table(f"{detector}: percent of {trial_count} tables with a false outlier; found", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    parts = {
        "edges": partial(measure_edges, GraphicalLasso(), EDGE_CASES),
        # Every pair is an edge of a dense precision, so no other miner has more false ones.
        "wide": partial(measure_edges, LedoitWolf(), WIDE_EDGE_CASES),
        **{
            name: partial(measure_outliers, detector, MAIN_OUTLIER_CASES)
            for name, detector in DETECTORS.items()
        },
        "shapes": partial(measure_outliers, DETECTORS["LOF"], OTHER_OUTLIER_CASES),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--tables", type=int, default=200)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.tables)
