"""Itemset tests against the fastest pipeline of other libraries: python speed_itemsets.py"""

import sys
import time
from functools import partial
from itertools import pairwise

import fim
import numpy as np
import pandas as pd
from _common import MIN_SUPPORTS, compute_geometric_mean, load_binary, measure_seconds, print_table
from mlxtend.frequent_patterns import apriori, fpgrowth
from pybirewirex import rewire_bipartite
from scipy import sparse
from threadpoolctl import threadpool_limits

from skperm import ItemsetMiner, RuleMiner, SignificanceWrapper, SwapNull

N_RESAMPLES = 999
MAX_DENSE_CELLS = 10**8


def compute_max_lift(itemsets, supports, item_frequencies):
    """Return the maximum lift of `itemsets`; `supports` and `item_frequencies` are fractions."""
    items = np.array([(*itemset, -1)[:3] for itemset in itemsets]).reshape(-1, 3)
    return np.max(supports / np.append(item_frequencies, 1)[items].prod(axis=1), initial=-np.inf)


def mine_pyfim(algorithm, sample, support, item_frequencies):
    rows = sparse.csr_array(sample)
    items = rows.indices.tolist()
    baskets = [items[start:stop] for start, stop in pairwise(rows.indptr.tolist())]
    found = algorithm(baskets, supp=-support, zmin=2, zmax=3, report="s")
    return compute_max_lift(
        [f[0] for f in found], np.array([f[1] for f in found]), item_frequencies
    )


def mine_mlxtend(algorithm, sample, support, item_frequencies):
    frequent = np.flatnonzero(item_frequencies * sample.shape[0] > support - 0.5)
    frame = pd.DataFrame(sparse.csr_array(sample)[:, frequent].toarray().astype(bool))
    found = algorithm(frame, (support - 0.5) / len(frame), max_len=3)
    found = found[found["itemsets"].map(len) > 1]
    return compute_max_lift(
        found["itemsets"], found["support"].to_numpy(), item_frequencies[frequent]
    )


def time_peers(X, support):
    """Return the seconds per resample of pyfim and mlxtend, each in its fastest configuration."""
    forms = [X.astype(np.int8)]
    if np.prod(X.shape) < MAX_DENSE_CELLS:
        forms.append(X.toarray().astype(np.int16))
    rewire_seconds, form = min(
        ((measure_seconds(partial(rewire_bipartite, form)), form) for form in forms),
        key=lambda t: t[0],
    )
    arguments = (rewire_bipartite(form), support, X.sum(axis=0) / X.shape[0])
    pyfim_miners = [
        partial(mine_pyfim, a, *arguments) for a in (fim.eclat, fim.fpgrowth, fim.apriori)
    ]
    mlxtend_miners = [
        partial(mine_mlxtend, fpgrowth, *arguments),
        partial(mine_mlxtend, apriori, *arguments),
    ]
    if X.shape[0] > 20_000:
        mlxtend_miners.pop()  # apriori needs tens of gigabytes here
    assert np.isclose(pyfim_miners[0](), mlxtend_miners[0]())
    return [
        rewire_seconds + min(measure_seconds(mine, 0.3) for mine in miners)
        for miners in (pyfim_miners, mlxtend_miners)
    ]


def time_fit(X, support, statistic="auto", n_resamples=N_RESAMPLES, size_classes="auto", **options):
    """Return the seconds of a complete fit divided by `n_resamples`."""
    test = SignificanceWrapper(
        ItemsetMiner(support, max_len=3),
        SwapNull(one_hot=False, size_classes=size_classes),
        statistic,
        **options,
    )
    test.set_params(n_resamples=19).fit(X).set_params(n_resamples=n_resamples)
    started = time.perf_counter()
    test.fit(X)
    first_seconds = time.perf_counter() - started
    return (
        first_seconds if first_seconds > 2 else measure_seconds(lambda: test.fit(X))
    ) / n_resamples


def benchmark_fits(data):
    rows = []
    for name, X in data.items():
        pyfim, mlxtend = time_peers(X, MIN_SUPPORTS[name])
        skperm_seconds = time_fit(X, MIN_SUPPORTS[name])
        rows.append(
            {
                "data": name,
                "skperm ms": 1e3 * skperm_seconds,
                "peer ms": 1e3 * pyfim,
                "x pyfim": pyfim / skperm_seconds,
                "x mlxtend": mlxtend / skperm_seconds,
                "default / lift": skperm_seconds / time_fit(X, MIN_SUPPORTS[name], "lift"),
                "size classes / none": skperm_seconds
                / time_fit(X, MIN_SUPPORTS[name], size_classes=False),
                "x two cores": skperm_seconds / time_fit(X, MIN_SUPPORTS[name], n_jobs=2),
            }
        )
    table = print_table("A whole fit with 999 resamples, per resample", rows)
    for column in ("x pyfim", "x mlxtend", "size classes / none", "x two cores"):
        print(f"geometric mean, {column}: {compute_geometric_mean(table[column]):.3g}")


def benchmark_defaults(data):
    rows = []
    for name, X in {**data, "foodmart": load_binary("foodmart")}.items():
        for miner in (ItemsetMiner(), RuleMiner()):
            test = SignificanceWrapper(miner, SwapNull(), random_state=0)
            started = time.perf_counter()
            test.fit(X)
            resample_seconds = (time.perf_counter() - started) / N_RESAMPLES
            draw = partial(test.null_.sampler(np.random.default_rng(0)), 0)
            rows.append(
                {
                    "data": name,
                    "miner": miner,
                    "support": test.miner_.min_support_,
                    "length": test.miner_.max_len_,
                    "patterns": len(test.patterns_),
                    "significant": test.significant_.sum(),
                    "ms": 1e3 * resample_seconds,
                    "x sampling": resample_seconds / measure_seconds(draw, 0.3),
                }
            )
    print_table("A whole fit with no arguments, per resample", rows)


def rewire_frame(frame):
    if isinstance(frame.dtypes.iloc[0], pd.SparseDtype):
        rewired = rewire_bipartite(frame.sparse.to_coo().tocsr())
        return pd.DataFrame.sparse.from_spmatrix(rewired, frame.index, frame.columns)
    return pd.DataFrame(rewire_bipartite(frame.to_numpy()), frame.index, frame.columns, copy=False)


def benchmark_sampling(data):
    rows = []
    for name, X in data.items():
        row = {"data": name}
        for container, convert, peer in (
            ("dense", lambda X: X.toarray(), rewire_bipartite),
            ("sparse", lambda X: X, rewire_bipartite),
            ("frame", lambda X: pd.DataFrame(X.toarray(), copy=False), rewire_frame),
            ("sparse frame", pd.DataFrame.sparse.from_spmatrix, rewire_frame),
        ):
            table = convert(X.astype(np.int8))
            skperm_seconds = measure_seconds(SwapNull(one_hot=False).fit(table).sample, 0.3)
            row[container] = measure_seconds(partial(peer, table), 0.3) / skperm_seconds
        rows.append(row)
    print_table("SwapNull.sample(), times faster than pybirewirex", rows)


def benchmark_scaling(data):
    X = data["retail"]
    small = time_fit(X, 200, n_resamples=199)
    large = time_fit(sparse.vstack([X] * 10, format="csr"), 2000, n_resamples=199)
    print(f"\nRetail stacked ten times costs {large / small:.3g} times as much a resample")


if __name__ == "__main__":
    data = {name: load_binary(name) for name in MIN_SUPPORTS}
    with threadpool_limits(1):
        parts = {
            "whole_tests": benchmark_fits,
            "no_arguments": benchmark_defaults,
            "sampling": benchmark_sampling,
            "growth": benchmark_scaling,
        }
        for name, run_part in parts.items():
            if name in sys.argv or len(sys.argv) == 1:
                run_part(data)
