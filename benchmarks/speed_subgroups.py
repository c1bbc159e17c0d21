"""A test of subgroups on credit, compared with pysubgroup: python speed_subgroups.py [max_len]

pysubgroup declares NumPy 1 but runs with NumPy 2, so install it with ``pip install --no-deps``.
Its time is 1,000 times that of one search for the best subgroup of a shuffled target. Both
algorithms are exact, and prune by optimistic estimates.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
import pysubgroup as ps
from _common import DATA_DIRECTORY, measure_seconds, print_table

from skperm import LabelNull, SignificanceWrapper, SubgroupMiner


def convert_condition(condition):
    """Return pysubgroup's selector for `condition`. Its intervals are closed on the left."""
    if condition.operator in ("=", "is missing"):
        value = condition.value if condition.operator == "=" else np.nan
        return ps.EqualitySelector(condition.column, value)
    bound = np.nextafter(condition.value, np.inf)
    bounds = (-np.inf, bound) if condition.operator == "<=" else (bound, np.inf)
    return ps.IntervalSelector(condition.column, *bounds)


def measure_peer_seconds(X, y, selectors, miner):
    """Return the time of one search by the faster of pysubgroup's Apriori and DFS."""
    data = X.assign(target=np.random.default_rng(0).permutation(y))
    if y.dtype.kind in "if":
        target = ps.NumericTarget("target")
        quality = ps.StandardQFNumeric(0.5)
    else:
        target = ps.BinaryTarget("target", y.iloc[0])
        quality = ps.StandardQF(0.5)
    constraints = [ps.MinSupportConstraint(miner.min_support_)]
    task = ps.SubgroupDiscoveryTask(
        data, target, selectors, quality, 1, miner.max_len, constraints=constraints
    )
    algorithms = (ps.Apriori(use_numba=False), ps.DFS())
    return min(measure_seconds(partial(each.execute, task)) for each in algorithms)


def benchmark_target(target, max_len):
    X = pd.read_csv(DATA_DIRECTORY / "credit.csv.gz")
    X = X.astype(dict.fromkeys(X.select_dtypes("str"), object))
    y = X.pop(target)
    test = SignificanceWrapper(SubgroupMiner(max_len), LabelNull(), random_state=0)
    seconds = measure_seconds(partial(test.fit, X, y))
    miner = test.miner_
    row = {"target": target, "subgroups": len(miner.supports_), "s": seconds}
    row["s with summary"] = measure_seconds(lambda: test.fit(X, y).summary())
    conditions = [pattern.conditions[0] for pattern in miner.patterns_ if len(pattern) == 1]
    search_spaces = {
        "same conditions": list(map(convert_condition, conditions)),
        "its own 8 bins": ps.create_selectors(X, nbins=8),
    }
    for name, selectors in search_spaces.items():
        peer_seconds = 1000 * measure_peer_seconds(X, y, selectors, miner)
        row[f"peer s, {name}"] = peer_seconds
        row[f"speed-up, {name}"] = peer_seconds / seconds
    return row


if __name__ == "__main__":
    max_len = int(sys.argv[1]) if sys.argv[1:] else 3
    rows = [benchmark_target(target, max_len) for target in ("Status", "Amount")]
    print_table(f"999 permutations, with up to {max_len} conditions", rows)
