"""Error rates and power for a mapping of counts: python calibrate_keyed_counts.py"""

from collections import Counter
from functools import partial

import numpy as np
from _common import load_binary, print_table

from skperm import ShuffleNull, SignificanceWrapper

SEQUENCE_COUNT = 100
SEQUENCE_LENGTH = 8
PLANTED = (1001, 1002, 1003)
PLANTED_COUNT = 15


def make_sequences(rng, planted_count):
    """Return 8 items of each of some groceries baskets in random order, with `PLANTED` in some."""
    baskets = load_binary("groceries")
    rows = rng.choice(np.flatnonzero(baskets.sum(axis=1) >= SEQUENCE_LENGTH), SEQUENCE_COUNT, False)
    items = [np.flatnonzero(basket) for basket in baskets[rows].toarray()]
    sequences = np.array([rng.choice(each, SEQUENCE_LENGTH, False) for each in items])
    for sequence in sequences[:planted_count]:
        start = rng.integers(SEQUENCE_LENGTH - len(PLANTED) + 1)
        sequence[start : start + len(PLANTED)] = PLANTED
    return sequences


def count_runs(_, X, min_count):
    """Return the count of each run of 2 or 3 items that occurs `min_count` times or more."""
    counts = Counter(
        run
        for length in (2, 3)
        for run in zip(
            *(
                X[:, start : X.shape[1] - length + start + 1].ravel().tolist()
                for start in range(length)
            ),
            strict=True,
        )
    )
    return {run: count for run, count in counts.items() if count >= min_count}


def measure_rates(min_count, planted_count, trial_count):
    statistic = partial(count_runs, min_count=min_count)
    results = []
    for rng in map(np.random.default_rng, range(trial_count)):
        test = SignificanceWrapper(None, ShuffleNull("rows"), statistic, n_resamples=19)
        test.set_params(random_state=rng)
        test.fit(make_sequences(rng, planted_count))
        found = test.patterns_[test.significant_].tolist()
        results.append((any(set(run).isdisjoint(PLANTED) for run in found), PLANTED in found))
    false_rate, power = 100 * np.mean(results, axis=0)
    return {
        "correction": test.correction_,
        "min_count": min_count,
        "planted": planted_count,
        "tables": trial_count,
        "a false run": false_rate,
        "the planted run": power,
    }


if __name__ == "__main__":
    cases = [
        (1, 0, 200),
        (1, PLANTED_COUNT, 50),
        (3, 0, 200),
        (3, PLANTED_COUNT, 20),
    ]
    print_table("Percent of tables", [measure_rates(*case) for case in cases])
