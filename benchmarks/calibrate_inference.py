"""FDR, studentization, early stopping and model order: python calibrate_inference.py [part ...]"""

import sys

import numpy as np
from _common import is_false_positive, load_binary, load_table, print_table
from joblib import Parallel, delayed
from sklearn.decomposition import PCA

from skperm import (
    ItemsetMiner,
    IterativeMiner,
    PairMiner,
    ShuffleNull,
    SignificanceWrapper,
    SwapNull,
)
from skperm.datasets import make_baskets


def run_trials(run_trial, n_trials, *arguments):
    """Return an array of ``run_trial(*arguments, rng)`` for `n_trials` seeded generators."""
    rngs = map(np.random.default_rng, range(n_trials))
    return np.array(Parallel(-1)(delayed(run_trial)(*arguments, rng) for rng in rngs), float)


def load_golub():
    """Return golub with genes as columns."""
    return load_table("golub").to_numpy().T


def make_planted_pairs(n_planted, sign, rng):
    """Return scrambled baskets and `n_planted` disjoint pairs with shifted supports.

    Swaps move each support by about five standard deviations in the direction `sign`. Groceries has
    too few frequent items for 100 pairs, so more than 10 pairs are planted in simulated baskets.
    """
    if n_planted <= 10:
        (X,) = SwapNull().fit(load_binary("groceries")[:4000].toarray()).sample(random_state=rng)
    else:
        (X,) = (
            SwapNull()
            .fit(make_baskets(1000, 220, density=0.2, random_state=0).to_numpy())
            .sample(random_state=rng)
        )
    pairs = rng.permutation(np.argsort(-X.sum(axis=0))[: 2 * n_planted]).reshape(-1, 2)
    sizes = X.sum(axis=1)
    for first, second in pairs:
        for _ in range(round(5 * np.sqrt(np.sum(X[:, first] & X[:, second])))):
            source_rows = np.flatnonzero(X[:, second] & (X[:, first] == (sign < 0)))
            source_row = rng.choice(source_rows) if len(source_rows) else 0
            # Require equal basket sizes, or the item's co-occurrence with all others would change.
            target_rows = np.flatnonzero(
                ~X[:, second] & (X[:, first] == (sign > 0)) & (sizes == sizes[source_row])
            )
            if not (len(source_rows) and len(target_rows)):
                continue
            target_row = rng.choice(target_rows)
            if len(others := np.setdiff1d(np.flatnonzero(X[target_row] & ~X[source_row]), [first])):
                cells = np.ix_([source_row, target_row], [second, rng.choice(others)])
                X[cells] = ~X[cells]
    return X, list(map(frozenset, pairs.tolist()))


def make_correlated_genes(n_planted, rng):
    """Return 220 scrambled golub genes, and the `n_planted` pairs that were made correlated."""
    X = rng.permuted(load_golub()[:, rng.choice(3051, 220, replace=False)], axis=0)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    X[:, 1 : 2 * n_planted : 2] += X[:, 0 : 2 * n_planted : 2]
    return X, [frozenset([2 * i, 2 * i + 1]) for i in range(n_planted)]


def run_fdr_trial(kind, n_planted, rng):
    """Return the false discovery proportions at 1% and at 5%, and the power at 5%."""
    options = {"correction": "fdr", "n_resamples": 199, "random_state": rng}
    if kind == "correlations":
        X, planted = make_correlated_genes(n_planted, rng)
        test = SignificanceWrapper(None, ShuffleNull(), "correlation", **options)
    else:
        sign = -1 if kind == "rare pairs" else 1
        X, planted = make_planted_pairs(n_planted, sign, rng)
        miner = (
            ItemsetMiner(20 + n_planted // 5, max_len=3) if kind == "itemsets" else PairMiner(20)
        )
        alternative = "less" if sign < 0 else "greater"
        test = SignificanceWrapper(
            miner, SwapNull(size_classes=False), alternative=alternative, **options
        )
    test.fit(X)
    rates = []
    for level in (0.01, 0.05):
        found = test.patterns_[test.adjusted_pvalues_ <= level]
        n_false = sum(is_false_positive(frozenset(pattern), planted) for pattern in found)
        rates.append(n_false / max(1, len(found)))
    return *rates, (len(found) - n_false) / max(1, n_planted)


def measure_fdr():
    rows = []
    for kind in ("frequent pairs", "rare pairs", "itemsets", "correlations"):
        for n_planted, n_trials in ((0, 400), (10, 100), (100, 40)):
            results = run_trials(run_fdr_trial, n_trials, kind, n_planted)
            means = results.mean(axis=0)
            errors = results.std(axis=0) / np.sqrt(n_trials)
            rows.append(
                {"patterns": kind, "spiked": n_planted, "at 1%": means[0], "se": errors[0]}
                | {"at 5%": means[1], "se ": errors[1], "found": means[2]}
            )
    print_table("False discovery rates", rows)


def compute_first_column_products(_, X):
    return X[:, 0] @ X[:, 1:]


def run_studentized_trial(kind, n_true, n_resamples, rng):
    """Return whether any pattern is falsely significant, the power, and the number of resamples.

    Each score is the dot product of a column with the first, so it has that column's scale.
    """
    if kind == "scales":
        X = rng.permuted(load_golub()[:, rng.choice(3051, 50, replace=False)], axis=0)
        X -= X.mean(axis=0)
        X[:, 1 : 1 + n_true] += 2 * X[:, :1] * X[:, 1 : 1 + n_true].std(axis=0) / X[:, 0].std()
        X *= 10 ** rng.uniform(-3, 3, 50)
    else:
        X = 1.0 * (rng.random((200, 50)) < [0.05, *np.geomspace(0.005, 0.3, 49)])
        X[:, 1 : 1 + n_true] = X[:, :1]
    null = ShuffleNull(one_hot=False)
    test = SignificanceWrapper(None, null, compute_first_column_products, n_resamples=n_resamples)
    found = test.set_params(random_state=rng).fit(X).significant_
    return found[n_true:].any(), found[:n_true].sum() / max(1, n_true), test.n_resamples_


def measure_studentized():
    rows = []
    for kind in ("scales", "rare counts"):
        for n_true, n_resamples in ((0, 199), (10, 199), (0, "auto"), (10, "auto")):
            results = run_trials(run_studentized_trial, 400, kind, n_true, n_resamples)
            error_rate, power, _ = results.mean(axis=0)
            rows.append(
                {
                    "scores": kind,
                    "true": n_true,
                    "n_resamples": n_resamples,
                    "any false": error_rate,
                }
                | {"found": power, "median resamples": np.median(results[:, 2])}
            )
    print_table("The studentized correction", rows)


def run_parallel_analysis(X, rng):
    """Return how many leading singular values of X exceed their 0.95 quantile under permutation."""

    def compute_singular_values(table):
        return np.linalg.svd(table - table.mean(axis=0), compute_uv=False)

    bounds = np.quantile(
        [compute_singular_values(rng.permuted(X, axis=0)) for _ in range(199)], 0.95, axis=0
    )
    return np.argmin(np.append(compute_singular_values(X) > bounds, False))


def run_components_trial(strengths, standardize, rng):
    """Return, for each of three methods, whether it finds exactly ``len(strengths)`` components."""
    k = len(strengths)
    X = rng.normal(size=(200, k)) * strengths @ rng.normal(size=(k, 30))
    X += rng.normal(size=X.shape)
    X /= X.std(axis=0) if standardize else 1
    options = {"n_resamples": 199, "random_state": rng}
    n_selected = len(IterativeMiner(PCA(), ShuffleNull(), **options).fit(X).selected_)
    n_significant = SignificanceWrapper(PCA(), ShuffleNull(), **options).fit(X).significant_.sum()
    return np.equal([n_selected, n_significant, run_parallel_analysis(X, rng)], k)


def measure_component_counts():
    rows = []
    for strengths in ([], [0.5] * 3, [0.5] * 6, [5, 0.5, 0.5]):
        for standardize in (False, True):
            accuracies = run_trials(run_components_trial, 100, strengths, standardize).mean(axis=0)
            names = ("IterativeMiner", "SignificanceWrapper", "parallel analysis")
            rows.append({"factors": strengths, "standardized": standardize})
            rows[-1] |= dict(zip(names, accuracies, strict=True))
    print_table("The share of 100 data sets in which the number of components is right", rows)


if __name__ == "__main__":
    parts = {
        "fdr": measure_fdr,
        "studentized": measure_studentized,
        "components": measure_component_counts,
    }
    for name, run_part in parts.items():
        if name in sys.argv or len(sys.argv) == 1:
            run_part()
