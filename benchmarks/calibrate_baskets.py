"""Error rates with size effects and repeat customers: python calibrate_baskets.py [part ...]

Each test has 19 resamples, so a pattern is significant if its score exceeds all of theirs.
"""

import sys

import numpy as np
import pandas as pd
from _common import add_planted_pairs, is_false_positive, load_binary, load_journey, print_table
from _scrambles import (
    make_unequal_slopes,
    shuffle_within_blocks,
    shuffle_within_groups,
    swap_within_sizes,
)
from joblib import Parallel, delayed
from scipy import sparse

from skperm import ItemsetMiner, PairMiner, RuleMiner, SignificanceWrapper, SwapNull
from skperm.datasets import make_baskets

TRIAL_COUNT = 200
PLANTED = [frozenset([0, 1]), frozenset([2, 3])]


def run_test(X, miner, null, seed, **options):
    test = SignificanceWrapper(miner, null, n_resamples=19, random_state=10**6 + seed, **options)
    return test.fit(X)


def find_significant(X, null, seed):
    test = run_test(X, ItemsetMiner(), null, seed)
    return test.patterns_[test.significant_].tolist()


def average_trials(run_trial, *arguments, trial_count=TRIAL_COUNT):
    """Return the mean results of ``run_trial(*arguments, seed)`` over `trial_count` seeds."""
    trials = Parallel(-1)(delayed(run_trial)(*arguments, seed) for seed in range(trial_count))
    return pd.DataFrame(trials).mean().to_dict()


def check_each_tail(X, min_frequency, seed):
    """Return for each miner and direction whether any pattern is significant at 5%."""
    miners = {"itemsets": ItemsetMiner(), "rules": RuleMiner(), "pairs": PairMiner(min_frequency)}
    results = {}
    for name, miner in miners.items():
        test = run_test(X, miner, SwapNull(), seed, alternative="two-sided", alpha=0.1)
        significant = test.statistics_[test.significant_]
        results[f"{name} >"] = np.any(significant > 0)
        results[f"{name} <"] = np.any(significant < 0)
    return results


def run_size_trial(name, scramble, seed):
    X = load_binary(name)
    is_genes = name == "brca_discover"
    X = scramble(X.T.tocsr() if is_genes else X, np.random.default_rng(seed))
    return check_each_tail(X, 26 if is_genes else 1, seed)


def measure_sizes():
    cases = [
        ("groceries", shuffle_within_blocks, TRIAL_COUNT),
        ("brca_discover", shuffle_within_blocks, TRIAL_COUNT),
        ("bms_webview1", shuffle_within_blocks, TRIAL_COUNT),
        ("bms_webview1", swap_within_sizes, 100),
    ]
    for name, scramble, trial_count in cases:
        rates = average_trials(run_size_trial, name, scramble, trial_count=trial_count)
        print_table(
            f"False positives in {trial_count} tables of {name}, {scramble.__name__}", [rates]
        )


def run_slope_trial(row_count, seed):
    X = make_unequal_slopes(row_count, np.random.default_rng(seed))
    without_classes = find_significant(X, SwapNull(size_classes=False), seed)
    return check_each_tail(X, 1, seed) | {"no classes": bool(without_classes)}


def measure_slopes():
    rows = [
        {"rows": row_count} | average_trials(run_slope_trial, row_count, trial_count=400)
        for row_count in (60, 200, 2000)
    ]
    print_table("False positives in 400 tables of 40 items with unequal slopes", rows)


def run_power_trial(name, seed):
    rng = np.random.default_rng(seed)
    planted = PLANTED
    if name == "groceries":
        X, planted = add_planted_pairs(shuffle_within_blocks(load_binary(name), rng), 2, 30, rng)
    elif name == "unequal slopes":
        X = make_unequal_slopes(2000, rng, planted_fraction=0.04)
    else:
        X = make_baskets(2000, name, planted=PLANTED, planted_support=0.02, random_state=seed)
    results = {}
    for size_classes in ("auto", False):
        found = find_significant(X, SwapNull(size_classes=size_classes), seed)
        results[f"found, {size_classes}"] = len(set(found) & set(planted))
        results[f"any false, {size_classes}"] = any(
            is_false_positive(itemset, planted) for itemset in found
        )
    return results


def measure_power():
    cases = (8, 15, 30, 100, "unequal slopes", "groceries")
    rows = [{"items or data": name} | average_trials(run_power_trial, name) for name in cases]
    print_table(f"Two planted pairs in {TRIAL_COUNT} tables, with and without size classes", rows)


def add_customers(X, customers):
    """Return X as a sparse DataFrame with `customers` in the index level "customer"."""
    index = pd.MultiIndex.from_arrays([range(X.shape[0]), customers], names=["basket", "customer"])
    return pd.DataFrame.sparse.from_spmatrix(X, index)


def run_household_trial(seed):
    X, households = load_journey()
    rng = np.random.default_rng(seed)
    scrambles = {
        "within households": shuffle_within_groups(X, households, rng),
        "within households and sizes": shuffle_within_blocks(X, rng, households),
    }
    return {
        name: bool(find_significant(add_customers(scrambled, households), SwapNull(), seed))
        for name, scrambled in scrambles.items()
    }


def run_one_time_trial(seed):
    """Return the number of planted pairs found, and whether any significant itemset is false.

    The data are 900 one-time customers and 100 households, whose baskets are shuffled within each.
    """
    X, households = load_journey()
    rng = np.random.default_rng(seed)
    repeat_ids = rng.choice(np.flatnonzero(np.bincount(households) > 1), 100, replace=False)
    is_repeat = np.isin(households, repeat_ids)
    one_time_rows = rng.choice(np.flatnonzero(~is_repeat), 900, replace=False)
    repeat = shuffle_within_groups(X[is_repeat], households[is_repeat], rng)
    one_time = shuffle_within_blocks(X[one_time_rows], rng)
    X, planted = add_planted_pairs(sparse.vstack([repeat, one_time], format="csr"), 2, 60, rng)
    customers = np.append(households[is_repeat], -1 - np.arange(900))
    found = find_significant(add_customers(X, customers), SwapNull(), seed)
    return {
        "found of 2": len(set(found) & set(planted)),
        "any false": any(is_false_positive(itemset, planted) for itemset in found),
    }


def measure_customers():
    rates = average_trials(run_household_trial, trial_count=100)
    print_table("False positives in 100 scrambles of complete_journey", [rates])
    rates = average_trials(run_one_time_trial, trial_count=50)
    print_table(
        "Two pairs planted in 60 baskets each, where nine in ten customers come once", [rates]
    )


if __name__ == "__main__":
    parts = {
        "slopes": measure_slopes,
        "power": measure_power,
        "customers": measure_customers,
        "sizes": measure_sizes,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
