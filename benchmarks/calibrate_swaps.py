"""Mixing, published values and false positives of SwapNull: python calibrate_swaps.py"""

import numpy as np
from _common import BINARY_DATASETS, is_false_positive, load_binary, print_table
from joblib import Parallel, delayed

from skperm import ItemsetMiner, SignificanceWrapper, SwapNull
from skperm.datasets import make_baskets

STATISTICS = ("interaction", "surprise", "lift")


def measure_moved_fractions(X, null, n_samples):
    """Return the mean fraction of ones moved by one run from X to a hub, and by a full sample.

    Each of the `n_samples` samples has its own hub.
    """
    chain = null._chain
    runs = (
        chain.run(chain.start(seed), seed + 10**6, 0, null.n_steps_) for seed in range(n_samples)
    )
    hub_fraction = np.mean([chain.compute_distance(chain_state) for chain_state in runs])
    samples = (null.sample(random_state=seed)[0] for seed in range(n_samples))
    return hub_fraction, np.mean([1 - X.multiply(sample).sum() / X.nnz for sample in samples])


def measure_mixing():
    rows = []
    for name in BINARY_DATASETS:
        X = load_binary(name)
        null = SwapNull(one_hot=False).fit(X)
        n_samples = int(np.clip(2e6 / X.nnz, 3, 5000))
        _, plateau = measure_moved_fractions(
            X, SwapNull(one_hot=False, n_steps=10 * null.n_steps_).fit(X), n_samples
        )
        hub_fraction, sample_fraction = measure_moved_fractions(X, null, n_samples)
        rows.append(
            {
                "data": name,
                "kernel": type(null._chain).__name__,
                "steps": null.n_steps_,
                "plateau": plateau,
                "hub / plateau": hub_fraction / plateau,
                "sample / plateau": sample_fraction / plateau,
            }
        )
    print_table("Share of ones moved at default steps", rows)


def run_null_trial(shape, density, seed):
    """Return, for each of `STATISTICS`, whether baskets with nothing planted have a discovery."""
    X = make_baskets(*shape, density=density, random_state=seed).to_numpy()
    test = SignificanceWrapper(
        ItemsetMiner(5, max_len=3),
        SwapNull(size_classes=False),
        n_resamples=39,
        random_state=10**6 + seed,
    )
    return [test.set_params(statistic=name).fit(X).significant_.any() for name in STATISTICS]


def measure_false_positives(n_trials=1000):
    rows = []
    for shape, density in (((2000, 50), 0.1), ((300, 30), 0.4), ((3000, 400), 0.01)):
        rejections = Parallel(-1)(
            delayed(run_null_trial)(shape, density, seed) for seed in range(n_trials)
        )
        rates = dict(zip(STATISTICS, np.mean(rejections, axis=0), strict=True))
        rows.append({"shape": shape, "density": density, **rates})
    print_table(
        f"Share of {n_trials} data sets with only margins where anything is significant", rows
    )


def run_constrained_trial(seed):
    """Return whether a false itemset is significant if the null preserves both planted itemsets."""
    planted = [("a", "b"), ("c", "d", "e")]
    X = make_baskets(
        1500, 30, density=0.4, planted=planted, planted_support=0.25, random_state=seed
    )
    miner = ItemsetMiner(30, max_len=3)
    null = SwapNull(itemsets=planted)
    test = SignificanceWrapper(miner, null, n_resamples=39, random_state=10**6 + seed).fit(X)
    assert type(test.null_._chain).__name__ == "FrozenTradeChain"
    return any(
        is_false_positive(itemset, list(map(set, planted)))
        for itemset in test.patterns_[test.significant_]
    )


def measure_exact_constraints(n_trials=200):
    rate = np.mean(Parallel(-1)(map(delayed(run_constrained_trial), range(n_trials))))
    print(f"\nWith itemsets kept by trades, {rate:.1%} of {n_trials} tables have a false itemset")


if __name__ == "__main__":
    measure_exact_constraints()
    measure_mixing()
    measure_false_positives()
