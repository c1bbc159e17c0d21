"""Basket files, order lines, categorical tables and containers: python speed_inputs.py"""

import tracemalloc
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from _common import DATA_DIRECTORY, load_attributes, load_binary, measure_seconds, print_table
from scipy import sparse

from skperm import ItemsetMiner, ShuffleNull, SignificanceWrapper, SwapNull
from skperm.datasets import read_baskets, to_baskets

N_LINES = 5_000_000
N_ORDERS = 500_000
BASKET_FILES = [
    *(f"{name}.dat.gz" for name in ("retail", "mushroom", "chess", "bms_webview1", "foodmart")),
    *(f"{name}.csv.gz" for name in ("groceries", "complete_journey", "paleo", "brca_discover")),
]


def benchmark_files():
    rows = []
    for name in BASKET_FILES:
        read_file = partial(read_baskets, DATA_DIRECTORY / name)
        rows.append({"file": name, "shape": read_file().shape, "s": measure_seconds(read_file)})
    print_table("read_baskets with no options", rows)


def build_reference_table(lines):
    """Return the order `lines` as a CSR array, using only pandas.factorize and SciPy."""
    rows, columns = (pd.factorize(lines[name])[0] for name in lines)
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)))


def benchmark_order_lines():
    rng = np.random.default_rng(0)
    rows = []
    for n_products in (5000, 50_000):
        numbers = pd.DataFrame(
            {
                "order_id": np.sort(rng.integers(N_ORDERS, size=N_LINES)),
                "product": rng.zipf(1.2, N_LINES) % n_products,
            }
        )
        text = numbers.assign(product="p" + numbers["product"].astype(str))
        for kind, lines in (("numbers", numbers), ("text", text)):
            tracemalloc.start()
            to_baskets(lines)
            megabytes = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            peer_seconds = measure_seconds(partial(build_reference_table, lines))
            tables = {"pandas": lines, "polars": pl.from_pandas(lines)}
            ratios = {
                name: measure_seconds(partial(to_baskets, t)) / peer_seconds
                for name, t in tables.items()
            }
            rows.append(
                {
                    "products": n_products,
                    "as": kind,
                    "peer s": peer_seconds,
                    **ratios,
                    "MB": megabytes,
                }
            )
    print_table("to_baskets on five million lines, over factorize and a CSR build", rows)


def benchmark_categories():
    text = load_attributes("mushroom")
    rows = []
    tables = {
        "text": text,
        "category": text.astype("category"),
        "polars": pl.from_pandas(text),
        "pyarrow": pa.table(text),
        "dummies": pd.get_dummies(text),
        "sparse": load_binary("mushroom"),
    }
    for null in (SwapNull(), ShuffleNull(), SwapNull(one_hot=False)):
        test = SignificanceWrapper(ItemsetMiner(400, max_len=3), null, random_state=0)
        rows.append(
            {
                "null": null,
                **{n: measure_seconds(partial(test.fit, X), 4) for n, X in tables.items()},
            }
        )
    print_table("Seconds for a whole test on mushroom", rows)


def make_round_trip_tables(row_count=20_000):
    rng = np.random.default_rng(0)
    floats = pd.DataFrame(rng.normal(size=(row_count, 20))).add_prefix("x")
    counts = pd.DataFrame(rng.poisson(3, (row_count, 10))).add_prefix("n")
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=row_count), "D")
    frames = {
        "floats": floats,
        "floats and integers": floats.join(counts),
        "nullable integers": counts.astype("Int64").mask(counts == 5),
        "text": "level " + counts.astype(str),
        "dates and floats": floats.iloc[:, :5].assign(day=days),
        "decimals": floats.iloc[:, :3].round(2).map(lambda value: Decimal(f"{value:.2f}")),
    }
    converters = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "pyarrow": pa.table}
    tables = {
        f"{name}, {library}": convert(frame)
        for name, frame in frames.items()
        for library, convert in converters.items()
    }
    baskets = to_baskets(rng.integers(2000, size=(row_count, 5)).tolist())
    return tables | {"baskets": baskets, "small array": rng.normal(size=(150, 4))}


def benchmark_round_trips():
    rows = []
    for name, X in make_round_trip_tables().items():
        null = ShuffleNull(random_state=0)
        fit_seconds = measure_seconds(partial(null.fit, X))
        sample_seconds = measure_seconds(null.sample)
        rows.append({"table": name, "fit ms": 1e3 * fit_seconds, "sample ms": 1e3 * sample_seconds})
    print_table("ShuffleNull on 20,000 rows", rows)


if __name__ == "__main__":
    benchmark_files()
    benchmark_order_lines()
    benchmark_categories()
    benchmark_round_trips()
