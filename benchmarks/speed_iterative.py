"""The cost and the mixing of iterative mining, and the cost of the corrections.

python speed_iterative.py
"""

import time
import warnings
from functools import partial

import numpy as np
from _common import MIN_SUPPORTS, load_binary, load_table, measure_seconds, print_table
from sklearn.base import clone

from skperm import ItemsetMiner, IterativeMiner, PairMiner, SignificanceWrapper, SwapNull

NAMES = ("paleo", "groceries")


def make_estimator(estimator_class, name, **options):
    return estimator_class(
        ItemsetMiner(MIN_SUPPORTS[name], max_len=3),
        SwapNull(),
        random_state=0,
        **options,
    )


def benchmark_iteration():
    """Print the time of iterative mining, and return the fitted IterativeMiner per data set."""
    rows = []
    searches = {}
    for name in NAMES:
        X = load_binary(name)
        searches[name] = make_estimator(IterativeMiner, name)
        one_test = measure_seconds(partial(make_estimator(SignificanceWrapper, name).fit, X))
        ten_rounds = measure_seconds(partial(searches[name].fit, X))
        significant = searches[name].history_["n_significant"]
        rows.append(
            {
                "data": name,
                "one test, s": one_test,
                "iteration, s": ten_rounds,
                "ratio": ten_rounds / one_test,
                "selected": len(searches[name].selected_),
                "significant at first": significant.iloc[0],
                "at last": significant.iloc[-1],
            }
        )
    print_table("Ten rounds of 999 resamples", rows)
    return searches


def measure_deviations(X, null, n_samples):
    """Return three means over `n_samples` samples of `null`, each from its own hub.

    They are the support error of each preserved itemset, the fraction of ones moved, and the L1
    distance from X's pair supports among the preserved items.
    """
    columns = sorted(frozenset.union(*null.itemsets_))

    def count_supports(table):
        return np.array([table[:, list(s)].all(axis=1).sum() for s in null.itemsets_])

    def count_pair_supports(table):
        return table[:, columns].T.astype(float) @ table[:, columns]

    X = X.toarray()
    errors = []
    moved = []
    pair_distances = []
    for seed in range(n_samples):
        sample = null.sample(random_state=seed)[0].toarray()
        errors.append(count_supports(sample) - count_supports(X))
        moved.append(1 - (sample & X).sum() / X.sum())
        pair_distances.append(np.abs(count_pair_supports(sample) - count_pair_supports(X)).sum())
    return np.mean(errors, axis=0), np.mean(moved), np.mean(pair_distances)


def measure_mixing(searches):
    rows = []
    for name, n_samples in zip(NAMES, (300, 40), strict=True):
        X = load_binary(name)
        last = searches[name].tests_[-1]
        errors, moved, pair_distance = measure_deviations(X, last.null_, n_samples)
        long_null = SwapNull(itemsets=last.null_.itemsets_, n_steps=10 * last.null_.n_steps_).fit(X)
        long_errors, long_moved, long_pair_distance = measure_deviations(X, long_null, n_samples)
        is_preserved = [pattern in last.null_.itemsets_ for pattern in last.patterns_]
        rows.append(
            {
                "data": name,
                "steps": last.null_.n_steps_,
                "worst mean error": np.abs(errors).max(),
                "at 10 x steps": np.abs(long_errors).max(),
                "least p of kept": last.adjusted_pvalues_[is_preserved].min(),
                "ones moved": moved,
                "moved / long run": moved / long_moved,
                "pairs / long run": pair_distance / long_pair_distance,
            }
        )
    print_table("The null of the last round", rows)


def benchmark_single_constraint():
    rows = []
    for name in (*NAMES, "mushroom", "chess"):
        X = load_binary(name)
        row = {"data": name}
        best = (
            make_estimator(SignificanceWrapper, name, n_resamples=19).fit(X).summary()["pattern"][0]
        )
        for label, itemsets in {"none kept": None, "best kept": [best]}.items():
            sampler = (
                SwapNull(itemsets=itemsets, one_hot=False).fit(X).sampler(np.random.default_rng(0))
            )
            row[label] = 1000 * measure_seconds(partial(sampler, 0), 0.2)
        rows.append(row)
    print_table("Milliseconds a packed sample", rows)


def benchmark_corrections():
    rows = []
    for name in NAMES:
        X = load_binary(name)
        row = {"data": name}
        for label, options in {
            "max": {},
            "fdr": {"correction": "fdr"},
            "by size": {"pattern_groups": "size"},
            "threshold": {"correction": "threshold"},
            "conditional": {"correction": "conditional"},
        }.items():
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*no (adjusted )?p-value can")
                row[label] = measure_seconds(
                    partial(make_estimator(SignificanceWrapper, name, **options).fit, X)
                )
        rows.append(row)
    print_table("Seconds for 999 resamples", rows)


def benchmark_pairs():
    """Time tests of all pairs in brca_discover and in retail.

    DISCOVER takes 29 s for brca_discover, on a machine like the one that timed the peers in
    speed_labels.py.
    """
    tumors = load_table("brca_discover").T
    retail = load_binary("retail")
    rows = []
    for X, min_frequency, alternative in (
        (tumors, 26, "less"),
        (retail, np.sort(retail.sum(axis=0))[-1000], "greater"),
    ):
        options = {
            "alternative": alternative,
            "correction": "fdr",
            "alpha": 0.01,
            "random_state": 0,
        }
        test = SignificanceWrapper(
            PairMiner(min_frequency), SwapNull(size_classes=False), **options
        )
        clone(test).set_params(n_resamples=99).fit(X)
        started = time.perf_counter()
        test.fit(X)
        rows.append({"s": time.perf_counter() - started, "pairs": len(test.statistics_)})
        rows[-1] |= {f"at {q:.0%}": np.sum(test.adjusted_pvalues_ <= q) for q in (0.01, 0.05)}
    print_table("All pairs of brca_discover and of retail, with 999 resamples", rows)


if __name__ == "__main__":
    benchmark_pairs()
    measure_mixing(benchmark_iteration())
    benchmark_single_constraint()
    benchmark_corrections()
