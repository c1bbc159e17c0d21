"""Tests against a target, compared with other libraries: python speed_labels.py

TopKWY and WYlight are not run. Their times were taken on a machine where a reference workload (the
"yardstick": pyfim's closed itemsets of mushroom) took 0.125 s, and are scaled by its time here.
"""

import sys
import tracemalloc
from functools import partial

import fim
import numpy as np
from _common import DATA_DIRECTORY, compute_geometric_mean, load_table, measure_seconds, print_table
from nilearn.mass_univariate import permuted_ols
from scipy import sparse, stats
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import permutation_test_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from skperm import ItemsetMiner, LabelNull, SignificanceWrapper
from skperm.datasets import read_baskets

# The items that define the label, the critical p-value, and the faster peer's seconds.
LABELED = {
    "mushroom": (["1", "2"], 1.43e-6, {999: 2.3, 9999: 17}),
    "retail": (["48"], 2.44e-6, {999: 2.9, 9999: 24}),
    "bms_webview1": (["33449"], 2.02e-6, {999: 16, 9999: 64}),
}


def load_labeled(name, items):
    """Return the non-empty baskets of `name` without `items`, and the column items[0] as the
    target.
    """
    table = read_baskets(DATA_DIRECTORY / f"{name}.dat.gz")
    X = sparse.csr_array(table.drop(columns=items).sparse.to_coo(), dtype=bool)
    rows = np.flatnonzero(X.sum(axis=1))
    return X[rows], table[items[0]].to_numpy(bool)[rows]


def benchmark_itemsets():
    baskets = load_labeled("mushroom", ["1", "2"])[0].tolil().rows.tolist()
    scale = measure_seconds(partial(fim.fpgrowth, baskets, target="c", supp=-20)) / 0.125
    miner = ItemsetMiner(1, min_len=1, closed=True)
    rows = []
    for name, (items, critical, peers) in LABELED.items():
        X, y = load_labeled(name, items)
        for n_resamples, peer in peers.items():
            test = SignificanceWrapper(miner, LabelNull(), n_resamples=n_resamples, random_state=0)
            skperm_seconds = measure_seconds(partial(test.fit, X, y))
            tracemalloc.start()
            test.fit(X, y)
            rows.append(
                {
                    "data": name,
                    "resamples": n_resamples,
                    "s": skperm_seconds,
                    "speed-up": peer * scale / skperm_seconds,
                }
                | {"MB": tracemalloc.get_traced_memory()[1] / 1e6}
                | {"support": test.miner_.min_support_, "tested": len(test.statistics_)}
                | {"critical / listed": 10**-test.critical_score_ / critical}
                | {"below listed": np.sum(test.statistics_ >= -np.log10(critical))}
            )
            tracemalloc.stop()
    table = print_table(
        f"Closed itemsets against a label; the yardstick takes {scale:.2f} times", rows
    )
    print(f"geometric mean: {compute_geometric_mean(table['speed-up']):.3g}")
    test = SignificanceWrapper(ItemsetMiner(1, 1, 4, closed=True), LabelNull())
    print(
        f"chess, up to 4 items: "
        f"{measure_seconds(partial(test.fit, *load_labeled('chess', ['1', '2']))):.3g} s"
    )


def run_scipy_test(X, y, n_resamples):
    def compute_mean_difference(first, second, axis):
        return first.mean(axis=axis) - second.mean(axis=axis)

    options = {"n_resamples": n_resamples, "batch": 1 + 10**6 // X.size, "vectorized": True}
    return stats.permutation_test([X[y == 0], X[y == 1]], compute_mean_difference, **options)


def run_vectorized_test(X, y):
    """Run a SciPy test that computes only each permutation's maximum, by one matrix product."""

    def compute_max_correlation(labels, axis):
        labels = stats.zscore(labels, axis=-1)
        return np.abs(labels @ columns).max(axis=-1)

    columns = stats.zscore(X)
    options = {"permutation_type": "pairings", "n_resamples": 999, "vectorized": True}
    return stats.permutation_test([y], compute_max_correlation, batch=100, **options)


def benchmark_association():
    golub = load_table("golub").T
    rng = np.random.default_rng(0)
    rows = []
    for name, X, y in (
        ("golub", golub.to_numpy(), 1.0 * golub.index.str.contains("AML")),
        ("500 x 50,000", rng.normal(size=(500, 50_000)), np.arange(500.0) % 2),
    ):
        test = SignificanceWrapper(None, LabelNull(), random_state=0)
        skperm_seconds = measure_seconds(partial(test.fit, X, y))
        nilearn = measure_seconds(partial(permuted_ols, y[:, None], X, n_perm=999, verbose=0))
        scipy = measure_seconds(partial(run_scipy_test, X, y, 20)) * 999 / 20
        rows.append(
            {"data": name, "s": skperm_seconds, "significant": test.significant_.sum()}
            | {"x nilearn": nilearn / skperm_seconds, "x scipy": scipy / skperm_seconds}
            | {"x by hand": measure_seconds(partial(run_vectorized_test, X, y)) / skperm_seconds}
        )
    print_table("The association of each column, with 999 permutations", rows)


def benchmark_cv_score():
    (X, y) = load_breast_cancer(return_X_y=True)
    rows = []
    for model in (GaussianNB(), DecisionTreeClassifier(random_state=0)):
        skperm_seconds = measure_seconds(
            partial(SignificanceWrapper(model, LabelNull(), n_resamples=49).fit, X, y)
        )
        peer = measure_seconds(partial(permutation_test_score, model, X, y, n_permutations=49))
        rows.append(
            {"model": type(model).__name__, "s": skperm_seconds, "speed-up": peer / skperm_seconds}
        )
    print_table("cv_score over permutation_test_score", rows)


if __name__ == "__main__":
    parts = {
        "itemsets": benchmark_itemsets,
        "association": benchmark_association,
        "cv_score": benchmark_cv_score,
    }
    for name, run_part in parts.items():
        if name in sys.argv or len(sys.argv) == 1:
            run_part()
