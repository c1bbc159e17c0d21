"""Error rates and power of every correction: python calibrate_corrections.py [n_trials]"""

import sys
import warnings
from functools import partial

import numpy as np
from _common import add_planted_pairs, is_false_positive, load_binary, print_table
from joblib import Parallel, delayed

from skperm import HoldoutWrapper, ItemsetMiner, IterativeMiner, SignificanceWrapper, SwapNull
from skperm.datasets import make_baskets

PLANTED = [frozenset("ab"), frozenset("cde")]
# Few enough patterns for the per-pattern corrections to have power at 999 resamples.
MINER = ItemsetMiner(0.04, max_len=3)
METHODS = {
    "max": SignificanceWrapper,
    "max, by size": partial(SignificanceWrapper, pattern_groups="size"),
    "threshold": partial(SignificanceWrapper, correction="threshold"),
    "threshold, by size": partial(
        SignificanceWrapper, correction="threshold", pattern_groups="size"
    ),
    "conditional": partial(SignificanceWrapper, correction="conditional"),
    "holdout, holm": partial(HoldoutWrapper, correction="holm"),
    "holdout, by": partial(HoldoutWrapper, correction="by"),
}


def run_correction_trial(method, planted_support, seed):
    """Return the significant patterns, and whether the test warned (of having no power)."""
    X = make_baskets(
        400, 8, planted=PLANTED, planted_support=planted_support, density=0.2, random_state=seed
    )
    test = method(MINER, SwapNull(size_classes=False), n_resamples=999, random_state=10**6 + seed)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        test.fit(X)
    return test.patterns_[test.significant_].tolist(), bool(caught)


def run_correction_trials(method, n_trials, planted_support):
    return Parallel(-1)(
        delayed(run_correction_trial)(method, planted_support, seed) for seed in range(n_trials)
    )


def measure_corrections(n_trials):
    rows = []
    for name, method in METHODS.items():
        null_results, warned = zip(*run_correction_trials(method, n_trials, 0), strict=True)
        planted = [found for found, _ in run_correction_trials(method, n_trials // 2, 0.08)]
        n_false = np.array([sum(is_false_positive(p, PLANTED) for p in found) for found in planted])
        rows.append(
            {
                "correction": name,
                "FWER, null": np.mean([bool(found) for found in null_results]),
                "FWER, planted": np.mean(n_false > 0),
                "FDR, planted": np.mean(n_false / np.maximum(list(map(len, planted)), 1)),
                "power, pair": np.mean([PLANTED[0] in found for found in planted]),
                "power, triple": np.mean([PLANTED[1] in found for found in planted]),
                "warned": np.mean(warned),
            }
        )
    error = np.sqrt(0.05 * 0.95 / n_trials)
    print_table(
        f"{n_trials} null data sets (standard error {error:.3f}), {n_trials // 2} planted", rows
    )


def run_constrained_trial(X, planted, miner, seed):
    """Test X with the `planted` itemsets preserved, which should leave nothing significant.

    Return whether anything is significant, whether IterativeMiner selects all planted itemsets,
    whether it selects a false one, and how many it selects.
    """
    options = {"n_resamples": 39, "random_state": 10**6 + seed}
    test = SignificanceWrapper(miner, SwapNull(itemsets=planted), **options).fit(X)
    selected = IterativeMiner(miner, SwapNull(), **options).fit(X).selected_
    has_false_selection = any(is_false_positive(pattern, planted) for pattern in selected)
    return (
        test.significant_.any(),
        set(planted) <= set(selected),
        has_false_selection,
        len(selected),
    )


def run_simulated_trial(n_rows, support, seed):
    X = make_baskets(n_rows, 25, planted=PLANTED, planted_support=support, random_state=seed)
    return run_constrained_trial(X, PLANTED, ItemsetMiner(8, max_len=3), seed)


def run_groceries_trial(null, n_planted_rows, seed):
    (X,) = null.sample(random_state=seed)
    X, planted = add_planted_pairs(X, 2, n_planted_rows, np.random.default_rng(seed))
    return run_constrained_trial(X, planted, ItemsetMiner(), seed)


def measure_preserved_itemsets(n_trials):
    groceries = SwapNull(size_classes=True).fit(load_binary("groceries")[:3000])
    cases = {
        **{
            f"{fraction:.0%} of 600": partial(run_simulated_trial, 600, fraction)
            for fraction in (0.04, 0.25)
        },
        "25% of 150": partial(run_simulated_trial, 150, 0.25),
        "10% of 3,000 of groceries": partial(run_groceries_trial, groceries, 300),
    }
    names = ("FWER, both kept", "selects both", "selects a false one", "mean selected")
    rows = []
    for name, run_trial in cases.items():
        rates = np.mean(Parallel(-1)(map(delayed(run_trial), range(n_trials))), axis=0)
        rows.append({"planted in": name, **dict(zip(names, rates, strict=True))})
    print_table(f"Kept itemsets and iteration, {n_trials} data sets a row", rows)


if __name__ == "__main__":
    n_trials = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    measure_preserved_itemsets(n_trials // 4)
    measure_corrections(n_trials)
