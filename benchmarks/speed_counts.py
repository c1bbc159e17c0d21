"""Time CountNull beside vegan, and on growing sparse tables. Rscript with vegan must be on PATH."""

import argparse
import subprocess
import time
import tracemalloc

import numpy as np
from _common import DATA_DIRECTORY, load_table, measure_seconds, print_table
from scipy import sparse

from skperm import CountNull, SignificanceWrapper

SAMPLE_COUNT = 200
VEGAN_PROGRAM = """
arguments <- commandArgs(trailingOnly = TRUE)
model <- vegan::nullmodel(read.csv(arguments[1], row.names = 1), arguments[2])
run <- function() system.time(simulate(model, as.integer(arguments[3])))[["elapsed"]]
cat(min(replicate(3, run())))
"""


def measure_vegan_seconds(algorithm):
    """Return the time of vegan's `algorithm` for `SAMPLE_COUNT` samples of bci."""
    path = DATA_DIRECTORY / "bci.csv.gz"
    command = ["Rscript", "-e", VEGAN_PROGRAM, path, algorithm, str(SAMPLE_COUNT)]
    return float(subprocess.check_output(command, text=True))


def compare_with_vegan():
    X = load_table("bci").to_numpy()
    rows = []
    for method, algorithm in (("columns", "quasiswap_count"), ("patefield", "r2dtable")):
        null = CountNull(method).fit(X)
        seconds = measure_seconds(lambda null=null: null.sample(SAMPLE_COUNT, random_state=0))
        vegan_seconds = measure_vegan_seconds(algorithm)
        rows.append(
            {
                "method": method,
                "ms": 1000 * seconds / SAMPLE_COUNT,
                "vegan": algorithm,
                "vegan ms": 1000 * vegan_seconds / SAMPLE_COUNT,
                "speedup": vegan_seconds / seconds,
            }
        )
    print_table("A sample of bci", rows)


def make_sparse_counts(row_count, column_count):
    """Return negative binomial counts with unequal depths, about 5% of them nonzero."""
    rng = np.random.default_rng(0)
    means = rng.lognormal(-3.7, 1.5, column_count)
    rows = (
        sparse.csr_array(rng.poisson(depth * means * rng.gamma(1, 1, (1, column_count))))
        for depth in rng.lognormal(0, 0.5, row_count)
    )
    return sparse.vstack(list(rows), format="csr")


def measure_scaling(row_count, column_count):
    rows = []
    shapes = [(row_count // 10, column_count), (row_count, column_count // 10)]
    for shape in [*shapes, (row_count, column_count)]:
        X = make_sparse_counts(*shape)
        null = CountNull(random_state=0)
        row = {"shape": shape, "nonzero": X.nnz}
        row["fit s"] = measure_seconds(lambda null=null, X=X: null.fit(X), 0)
        row["steps"] = null.n_steps_
        null.sample()
        row["sample ms"] = 1000 * measure_seconds(null.sample, 0.3)
        tracemalloc.start()
        null.fit(X).sample()
        row["peak bytes a cell"] = tracemalloc.get_traced_memory()[1] / X.nnz
        tracemalloc.stop()
        rows.append(row)
    print_table("Sparse tables", rows)
    started = time.perf_counter()
    SignificanceWrapper(None, CountNull(), "spearman", n_resamples=19, random_state=0).fit(X)
    print(f"All pairs of the last, with 19 resamples: {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=2, default=(5000, 2000))
    shape = parser.parse_args().shape
    compare_with_vegan()
    measure_scaling(*shape)
