"""False positives and power of the default itemset test: python calibrate_itemsets.py

An itemset is false if it is not a subset of a planted itemset.
Name some parts on the command line to run only those.
"""

import sys

import numpy as np
from _common import (
    BINARY_DATASETS,
    MIN_SUPPORTS,
    add_planted_pairs,
    is_false_positive,
    load_binary,
    print_table,
)
from joblib import Parallel, delayed

from skperm import ItemsetMiner, SignificanceWrapper, SwapNull
from skperm._data.binary_kernels import count_covers
from skperm.datasets import make_baskets
from skperm.statistics._baskets.null_models import NullModels

N_TRIALS = 200
PLANTED = [frozenset("ab"), frozenset("cd"), frozenset("efg")]
METHODS = {
    "itemsets": (ItemsetMiner(), "auto"),
    "itemsets, 1%, surprise": (ItemsetMiner(0.01, max_len=3), "surprise"),
}


def count_discoveries(X, planted, miner, statistic, n_resamples, seed):
    """Return the numbers of significant itemsets that are false, and that are in `planted`."""
    test = SignificanceWrapper(
        miner, SwapNull(), statistic, n_resamples=n_resamples, random_state=10**6 + seed
    ).fit(X)
    found = test.patterns_[test.significant_]
    n_false = sum(is_false_positive(itemset, planted) for itemset in found)
    return n_false, len(set(found) & set(planted))


def average_trials(run_trial, *arguments):
    """Return the error rate and the mean false and true counts over `N_TRIALS` trials."""
    n_false, n_found = np.transpose(
        Parallel(-1)(delayed(run_trial)(*arguments, seed) for seed in range(N_TRIALS))
    )
    return {"any false": np.mean(n_false > 0), "false": n_false.mean(), "found": n_found.mean()}


def run_planted_trial(shape, fraction, method, seed):
    X = make_baskets(*shape, planted=PLANTED, planted_support=fraction, random_state=seed)
    return count_discoveries(X, PLANTED if fraction else [], *METHODS[method], 19, seed)


def measure_planted():
    cases = [((2000, 30), fraction, "itemsets") for fraction in (0, 0.015, 0.03, 0.08)]
    cases += [((1500, 14), 0.08, "itemsets"), ((20_000, 30), 0.08, "itemsets")]
    cases += [((2000, 30), 0.03, "itemsets, 1%, surprise")]
    rows = [{"case": case, **average_trials(run_planted_trial, *case)} for case in cases]
    print_table(f"Two pairs and a triple in {N_TRIALS} tables", rows)


def run_spiked_trial(null, n_planted_rows, method, seed):
    """Return `count_discoveries` for a sample of `null`, with three pairs added to random rows."""
    (X,) = null.sample(random_state=seed)
    X, planted = add_planted_pairs(X, 3, n_planted_rows, np.random.default_rng(seed))
    return count_discoveries(X, planted, *METHODS[method], 19, seed)


def measure_spiked():
    rows = []
    for name, sizes in {"groceries": (30, 150), "bms_webview1": (60, 600)}.items():
        null = SwapNull(size_classes=True).fit(load_binary(name))
        for size in sizes:
            result = average_trials(run_spiked_trial, null, size, "itemsets")
            rows.append({"data": name, "rows a pair": size, **result})
    print_table(f"Three pairs spiked into {N_TRIALS} swap samples", rows)


def estimate_support_moments(null, items, n_samples=1000):
    """Return the mean and standard deviation of the support of each row of `items` under `null`."""
    columns = np.unique(items[items >= 0])
    bitset_indices = np.where(items < 0, -1, np.searchsorted(columns, items))
    sums = np.zeros((2, len(items)))
    for seed in range(n_samples):
        # Use one hub per sample: samples from one hub are correlated, which 1,000 would detect.
        sample = null.sampler(np.random.default_rng(seed))(seed).packed
        counts = count_covers(sample.to_bitsets(1, columns), bitset_indices)
        sums += counts, counts**2
    mean, squares = sums / n_samples
    return mean, np.sqrt(np.maximum(squares - mean**2, 0))


def sample_itemsets(expected, max_count=15_000):
    """Return up to `max_count` random pairs, and as many triples, with expected support >= 2."""
    rng = np.random.default_rng(0)
    counts = expected.model.item_supports
    itemsets = []
    for size in (2, 3):
        drawn = rng.choice(len(counts), (300_000, size), p=counts / counts.sum())
        drawn = np.unique(np.sort(drawn, axis=1), axis=0).astype(np.int32)
        drawn = drawn[np.all(np.diff(drawn) > 0, axis=1)]
        chosen = rng.permutation(drawn[expected.get_supports(drawn) >= 2])[:max_count]
        itemsets.append(np.pad(chosen, [(0, 0), (0, 3 - size)], constant_values=-1))
    return np.vstack(itemsets)


def compute_support_errors(name, **options):
    """Return the 99th percentile and maximum of the standardized errors of expected supports."""
    X = load_binary(name)
    if options.get("strata"):
        options["strata"] = np.arange(X.shape[0]) * options["strata"] // X.shape[0]
    if options.get("itemsets"):
        test = SignificanceWrapper(ItemsetMiner(), SwapNull(), n_resamples=19, random_state=0)
        options["itemsets"] = test.fit(X).summary()["pattern"][: options["itemsets"]].tolist()
    null = SwapNull(size_classes=False, **options).fit(X)
    expected = NullModels(null).get_expected_supports(None)
    items = sample_itemsets(expected)
    mean, std = estimate_support_moments(null, items)
    # Bound std below: 0 only shows that the support changes in fewer than 1 of 1,000 samples.
    errors = (np.abs(expected.get_supports(items) - mean) / np.maximum(std, 1000**-0.5))[mean >= 3]
    percentile_99, max_error = np.quantile(errors, [0.99, 1]) if len(errors) else (np.nan, np.nan)
    return {"itemsets": len(errors), "99%": percentile_99, "worst": max_error}


def measure_expected_supports():
    cases = [(name, {}) for name in (*BINARY_DATASETS, "brca_discover")]
    for name in ("paleo", "groceries"):
        cases += [(name, {"strata": 10}), (name, {"itemsets": 10})]
    results = Parallel(-1)(
        delayed(compute_support_errors)(name, **options) for name, options in cases
    )
    rows = [
        {"data": name, "null": str(options), **result}
        for (name, options), result in zip(cases, results, strict=True)
    ]
    print_table(
        "Errors of expected supports of 3 or more, in standard deviations of 1,000 samples", rows
    )


def measure_strong_pairs():
    rows = []
    for name in ("groceries", "paleo"):
        miner = ItemsetMiner(MIN_SUPPORTS[name], max_len=3)
        test = SignificanceWrapper(miner, SwapNull(), random_state=0).fit(load_binary(name))
        is_pair = np.array([len(itemset) == 2 for itemset in test.patterns_])
        pairs = np.array([list(pair) for pair in test.patterns_[is_pair]])
        mean, std = estimate_support_moments(test.null_, pairs)
        is_strong = test.miner_.supports_[is_pair] > mean + 5 * std
        rows.append(
            {
                "data": name,
                "pairs with z > 5": is_strong.sum(),
                "significant": test.significant_[is_pair][is_strong].mean(),
                "significant pairs": test.significant_[is_pair].sum(),
                "triples": test.significant_[~is_pair].sum(),
            }
        )
    print_table("Pairs far above their mean in 1,000 samples", rows)


if __name__ == "__main__":
    parts = {
        "expected_supports": measure_expected_supports,
        "strong_pairs": measure_strong_pairs,
        "planted": measure_planted,
        "spiked": measure_spiked,
    }
    for name, run_part in parts.items():
        if name in sys.argv or len(sys.argv) == 1:
            run_part()
