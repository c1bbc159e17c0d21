"""Shared test helpers: data sets, containers, assertions and reference implementations."""

import itertools
import math
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from scipy import sparse, special, stats

from skperm import ShuffleNull, SignificanceWrapper
from skperm.nulls._real.moment_penalty import PROFILE

ROOT = Path(__file__).parents[1]
DATA_DIRECTORY = Path(os.environ.get("SKPERM_DATA", ROOT.parent / "shared" / "data"))

ignore_cannot_move_warning = pytest.mark.filterwarnings("ignore:.*cannot move")
ignore_constant_score_warning = pytest.mark.filterwarnings(
    "ignore:.*seems to keep what it measures"
)


def get_data_path(name):
    """Return the path of the file `name` in SKPERM_DATA, or skip the test if it is missing."""
    if not (DATA_DIRECTORY / name).exists():
        pytest.skip(f"{name} is not in SKPERM_DATA")
    return DATA_DIRECTORY / name


def load_table(name):
    return pd.read_csv(get_data_path(f"{name}.csv.gz"), index_col=0)


def make_dataframe(X):
    """Return `X` as a DataFrame with rows r0, r1, ... and columns c0, c1, ..."""
    rows, columns = (
        [f"{prefix}{i}" for i in range(n)] for prefix, n in zip("rc", X.shape, strict=True)
    )
    return pd.DataFrame(X, rows, columns)


def make_mixed_dataframe(X, dtypes):
    """Return `X` as a DataFrame whose columns cycle through `dtypes`."""
    table = make_dataframe(X)
    return table.astype({name: dtypes[j % len(dtypes)] for j, name in enumerate(table)})


SPARSE_FORMATS = ("csr", "csc", "coo", "lil", "dok", "bsr", "dia")
REAL_CONTAINERS = {
    "float64": lambda X: X.astype(float),
    "float32": lambda X: X.astype(np.float32),
    "fortran": lambda X: np.asfortranarray(X, float),
    "strided": lambda X: X.astype(float).repeat(2, axis=1)[:, ::2],
    "object": lambda X: X.astype(object),
    "frame": lambda X: make_dataframe(X).astype(float),
    "nullable floats": lambda X: make_dataframe(X).astype("Float64"),
    "sparse frame": lambda X: make_dataframe(X).astype(pd.SparseDtype(float, 0.0)),
    "csr_matrix": lambda X: sparse.csr_matrix(X.astype(float)),
    **{
        f"{name}_array": lambda X, name=name: sparse.csr_array(X.astype(float)).asformat(name)
        for name in SPARSE_FORMATS
    },
}
CONTAINERS = {
    **REAL_CONTAINERS,
    **{t: lambda X, t=t: X.astype(t) for t in ("bool", "uint8", "int64", "float16", ">i4")},
    "bool csc": lambda X: sparse.csc_matrix(X.astype(bool)),
    "bool frame": lambda X: make_dataframe(X).astype(bool),
    "nullable bools": lambda X: make_dataframe(X).astype("boolean"),
    "sparse bools": lambda X: make_dataframe(X).astype(pd.SparseDtype(bool, False)),
    "mixed frame": lambda X: make_mixed_dataframe(X, [bool, int, float]),
    "odd frame": lambda X: make_mixed_dataframe(X, ["Int8", "category", object, "boolean"]),
    "half sparse": lambda X: make_mixed_dataframe(
        X, [pd.SparseDtype(int, 0), bool, pd.SparseDtype(int, 1)]
    ),
}


def convert_to_dense(X):
    if isinstance(X, pd.DataFrame):
        return np.column_stack([np.asarray(X[name], float) for name in X])
    return np.asarray(X.toarray() if sparse.issparse(X) else X, float)


def make_binary_table(seed, shape=(30, 8), density=0.4):
    return (np.random.default_rng(seed).random(shape) < density).astype(int)


def make_binary_table_strategy(max_rows=40, max_columns=9):
    """Return a Hypothesis strategy for 0/1 arrays of up to `max_rows` by `max_columns`."""
    shapes = st.tuples(st.integers(1, max_rows), st.integers(1, max_columns))
    densities = st.sampled_from([0.05, 0.3, 0.6, 0.95])
    return st.builds(make_binary_table, st.integers(0, 10**6), shapes, densities)


def assert_matches_distribution(samples, weight_by_outcome):
    """Assert that hashable `samples` fit `weight_by_outcome` (chi-square p-value > 0.001)."""
    counts = Counter(samples)
    assert set(counts) <= set(weight_by_outcome)
    weights = np.array(list(weight_by_outcome.values()), float)
    expected = weights / weights.sum() * counts.total()
    assert (
        stats.chisquare([counts[outcome] for outcome in weight_by_outcome], expected).pvalue > 1e-3
    )


def assert_uniform(samples, outcomes):
    assert_matches_distribution(samples, dict.fromkeys(outcomes, 1))


def run_test(X, miner=None, null=None, statistic="auto", y=None, **options):
    """Return a fitted SignificanceWrapper; by default with ShuffleNull and 39 resamples."""
    options = {"n_resamples": 39, "random_state": 0, **options}
    null = ShuffleNull() if null is None else null
    return SignificanceWrapper(miner, null, statistic, **options).fit(X, y)


def simulate_minimum_pvalues(make_data, n_trials, miner, null, statistic="auto", **options):
    """Return the minimum adjusted p-value on `make_data(seed)` for each of `n_trials` seeds."""
    options = {"n_resamples": 19, **options}
    tests = (
        run_test(make_data(seed), miner, null, statistic, random_state=10**6 + seed, **options)
        for seed in range(n_trials)
    )
    return np.array([test.adjusted_pvalues_.min(initial=1) for test in tests])


def estimate_rejection_rate(*arguments, **options):
    """Return the fraction of simulated data sets that have a significant pattern."""
    return np.mean(simulate_minimum_pvalues(*arguments, **options) <= options.get("alpha", 0.05))


def assert_type_one_error_rate(*arguments, **options):
    """Assert that the rejection rate at alpha=0.05 is <= 0.1, and that the test can reject.

    At least 15% of the minimum p-values must be <= 0.5, so that p-values near 1 do not pass. With
    200 trials, a true rate of 5% fails with probability 0.001, and one of 15% with probability
    0.98.
    """
    pvalues = simulate_minimum_pvalues(*arguments, **options)
    assert np.mean(pvalues <= 0.05) <= 0.1
    assert np.mean(pvalues <= 0.5) >= 0.15


def compute_reference_moment_errors(sample, data, profiles=None):
    """Return the errors of the mean, slope, variance, skewness and kurtosis of `sample`.

    The result has one row for each row of `data`, then one for each column. `profiles` holds the
    regressors of the rows and of the columns; by default the standardized column and row means.
    """
    errors = []
    profiles = profiles or [stats.zscore(data.mean(axis=axis)) for axis in (0, 1)]
    for sample_matrix, data_matrix, profile in zip(
        (sample, sample.T), (data, data.T), profiles, strict=True
    ):
        for values, original in zip(sample_matrix, data_matrix, strict=True):
            fitted = original.mean() + profile * (profile @ original) / (profile @ profile or 1)
            residuals = (np.array([original, values]) - fitted) / np.std(original - fitted)
            terms = [
                special.eval_hermitenorm(k, residuals) / math.factorial(k) ** 0.5
                for k in range(1, 5)
            ]
            terms.insert(1, residuals * profile)
            errors.append(np.diff(np.sum(terms, axis=2))[:, 0] / np.sqrt(len(values)))
    return np.array(errors)


def get_profiles(moments):
    """Return the regressors that the kernels use for the rows and for the columns."""
    profiles = moments.constants[:, PROFILE]
    return [profiles[~moments.is_data_row], profiles[moments.is_data_row]]


def enumerate_expected_supports(X):
    """Return a function from itemset to expected support, by enumerating all baskets.

    Each row of `X` draws a basket of its size, with probability proportional to the product of the
    item weights. The weights are fitted to the column sums by Newton's method.
    """
    baskets = np.array(list(itertools.product([0, 1], repeat=X.shape[1])))
    sizes = baskets.sum(axis=1)
    n_rows = np.bincount(X.sum(axis=1), minlength=X.shape[1] + 1)
    is_size = sizes == np.arange(len(n_rows))[:, None]
    log_weights = np.zeros(X.shape[1])
    for _ in range(100):
        probabilities = special.softmax(np.where(is_size, baskets @ log_weights, -np.inf), axis=1)
        counts = n_rows @ probabilities
        means = probabilities @ baskets
        covariance = (baskets.T * counts) @ baskets - (means.T * n_rows) @ means
        residuals = X.sum(axis=0) - counts @ baskets
        log_weights += np.linalg.solve(
            covariance + 1e-9 * np.eye(len(log_weights)), residuals
        ).clip(-1, 1)
    return lambda itemset: counts[baskets[:, list(itemset)].all(axis=1)].sum()


def sample_chain(chain, seed, n_steps):
    """Return the state of a binary `chain` after `n_steps` steps, as a dense int8 array."""
    chain_state = chain.run(chain.start(-seed), seed, 0, n_steps)
    return chain.build_sample(chain_state).to_entries().to_dense(np.int8)


def enumerate_tables(X, strata=None):
    """Return the int8 bytes of each 0/1 table with X's row sums and per-stratum column sums."""
    X = np.asarray(X)
    groups = np.zeros(len(X)) if strata is None else np.asarray(strata)
    columns = range(X.shape[1])
    rows = [
        [np.isin(columns, c) for c in itertools.combinations(columns, n)] for n in X.sum(axis=1)
    ]
    return [
        table.tobytes()
        for table in (np.array(choice, np.int8) for choice in itertools.product(*rows))
        if not any((table - X)[groups == g].sum(axis=0).any() for g in set(groups))
    ]
