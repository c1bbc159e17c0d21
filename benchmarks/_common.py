"""Data sets, timing and tables for the benchmarks."""

import os
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from skperm.datasets import read_baskets, to_baskets

DATA_DIRECTORY = Path(os.environ.get("SKPERM_DATA", Path(__file__).parents[2] / "shared" / "data"))
MIN_SUPPORTS = {
    "paleo": 7,
    "chess": 1600,
    "mushroom": 400,
    "groceries": 20,
    "bms_webview1": 60,
    "retail": 200,
}
BINARY_DATASETS = [*MIN_SUPPORTS, "foodmart", "finches", "montane_mammals", "bci", "brca_mutations"]


@cache
def load_table(name):
    return pd.read_csv(DATA_DIRECTORY / f"{name}.csv.gz", index_col=0)


@cache
def load_binary(name):
    """Return the data set `name` as a boolean CSR array."""
    (path,) = DATA_DIRECTORY.glob(f"{name}.*")
    if name == "groceries" or ".dat" in path.name:
        return sparse.csr_array(read_baskets(path).sparse.to_coo(), dtype=bool)
    return sparse.csr_array(load_table(name).to_numpy() > 0)


@cache
def load_journey():
    """Return the baskets of complete_journey as a CSR array, and each one's household."""
    lines = pd.read_csv(DATA_DIRECTORY / "complete_journey.csv.gz")
    baskets = to_baskets(lines, "basket_id", "product_type")
    households = pd.factorize(baskets.index.get_level_values("customer"))[0]
    return sparse.csr_array(baskets.sparse.to_coo(), dtype=bool), households


def is_false_positive(itemset, planted):
    """Return whether `itemset` is not a subset of any of the `planted` itemsets."""
    return not any(itemset <= planted_itemset for planted_itemset in planted)


def add_planted_pairs(X, n_pairs, n_rows, rng):
    """Add `n_pairs` disjoint pairs of the 100 most frequent items to `n_rows` random rows each.

    Return the new table and the pairs.
    """
    frequent = np.argsort(-X.sum(axis=0), kind="stable")[:100]
    pairs = rng.choice(frequent, (n_pairs, 2), replace=False)
    rows = np.array([rng.choice(X.shape[0], n_rows, replace=False) for _ in pairs])
    cells = (np.repeat(rows, 2, axis=0).ravel(), np.repeat(pairs, n_rows))
    additions = sparse.csr_array((np.ones(len(cells[0]), bool), cells), X.shape)
    return X + additions, [frozenset(pair) for pair in pairs.tolist()]


def measure_seconds(function, min_total_seconds=1.0):
    """Return the minimum time of `function` over at least 2 runs and `min_total_seconds`."""
    times = []
    while len(times) < 2 or sum(times) < min_total_seconds:
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times)


def compute_geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def print_table(title, rows):
    """Print `title` and a table of `rows`, and return the table as a DataFrame."""
    table = pd.DataFrame(rows)
    print(f"\n{title}\n{table.to_string(index=False, float_format='{:.4g}'.format)}", flush=True)
    return table


def load_attributes(name):
    """Return the basket file `name` as a DataFrame with a column of strings per attribute."""
    cells = np.loadtxt(DATA_DIRECTORY / f"{name}.dat.gz", int)
    return pd.DataFrame(cells).add_prefix("a").map("v{}".format)
