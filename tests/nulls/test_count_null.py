"""Tests of CountNull: its chain against enumeration, what it keeps, its errors and its power."""

import itertools
import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.exceptions import ConvergenceWarning
from support import (
    assert_matches_distribution,
    assert_type_one_error_rate,
    estimate_rejection_rate,
    load_table,
    make_dataframe,
    run_test,
)

from skperm import CountNull, ShuffleNull, SwapNull
from skperm.nulls._counts.count_chain import CountChain
from skperm.nulls._counts.count_model import CountModel, index_cells
from skperm.statistics import evaluate

METHODS = ["columns", "patefield"]


def make_counts(seed, shape=(30, 20)):
    """Return negative binomial counts with unequal depths and independent columns."""
    rng = np.random.default_rng(seed)
    means = np.outer(rng.lognormal(0, 0.7, shape[0]), rng.lognormal(0.5, 1, shape[1]))
    return rng.poisson(means * rng.gamma(2, 0.5, shape))


def make_zero_inflated_counts(seed):
    rng = np.random.default_rng(seed)
    means = np.outer(rng.lognormal(0, 0.5, 40), rng.lognormal(1.5, 1.3, 40))
    return rng.poisson(means) * (rng.random(means.shape) < rng.uniform(0.4, 0.9, 40))


def build_chain(X):
    return CountChain(CountNull().pack(X).packed, np.zeros(len(X), int))


def enumerate_permutations(X):
    """Return the tables with the values of each column of X, and each row's nonzero cell count."""
    columns = [set(itertools.permutations(column)) for column in X.T.tolist()]
    tables = (np.array(choice).T for choice in itertools.product(*columns))
    return [table for table in tables if np.array_equal((table > 0).sum(1), (X > 0).sum(1))]


def compute_table_weight(chain, table, X):
    """Return the unnormalized probability of `table`, from the definition of the `chain`."""
    levels, row_terms, block_terms = chain.model
    structural_means, count_weights, presence_weights = block_terms.T
    log_weight = np.sum(
        table * row_terms[:, levels, 0] - (table > 0) * structural_means * row_terms[:, levels, 1]
    )
    changes = table - X
    presence_changes = np.sign(table) - np.sign(X)
    errors = [changes.sum(axis=1), changes @ count_weights, presence_changes @ presence_weights]
    return np.exp(log_weight - np.sum(chain.stiffnesses.T * np.square(errors)) / 2)


def draw_chain_table(chain, seed, n_steps):
    chain_state = chain.run(chain.start(seed), seed, 0, n_steps)
    return chain.build_sample(chain_state).to_dense(int)


def test_count_chain_matches_enumeration():
    X = np.array([[3, 1, 0, 2], [1, 0, 2, 0], [0, 4, 1, 0]])
    chain = build_chain(X)
    # Every term gets a moderate random size, so that each affects the distribution.
    rng = np.random.default_rng(0)
    chain.model = (
        np.array([0, 1, 1, 0], np.uint8),
        rng.uniform(0, 0.7, (3, 2, 2)),
        rng.uniform(0, 1.5, (4, 3)),
    )
    chain.stiffnesses = rng.uniform(0.02, 0.15, (3, 3))
    weights = {
        table.tobytes(): compute_table_weight(chain, table, X)
        for table in enumerate_permutations(X)
    }
    samples = [draw_chain_table(chain, seed, 80).tobytes() for seed in range(3000)]
    assert len(set(samples)) > len(weights) / 2
    assert_matches_distribution(samples, weights)


def test_count_chain_step_is_reversible():
    X = np.array([[3, 1, 2], [1, 2, 1]])
    other = np.array([[1, 2, 2], [3, 1, 1]])
    chain = build_chain(X)
    chain.stiffnesses[:] = 0.2
    other_state = build_chain(other).start(0)
    changes = other - X
    other_state.errors[:, :2] = np.transpose([changes.sum(1), changes @ chain.model[2][:, 1]])
    rates = []
    for initial, target in ((chain.start(0), other), (other_state, X)):
        states = (chain.run(initial.copy(), seed, 0, 1) for seed in range(6000))
        rates.append(
            np.mean([(chain.build_sample(s).to_dense(int) == target).all() for s in states])
        )
    ratio = compute_table_weight(chain, other, X) / compute_table_weight(chain, X, X)
    assert rates[0] / rates[1] == pytest.approx(ratio, rel=0.15)


def test_count_chain_steps_do_not_depend_on_slicing():
    chain = build_chain(make_counts(0))
    sliced = chain.run(chain.run(chain.start(0), 5, 0, 3), 5, 3, 10)
    assert np.array_equal(sliced.cells, chain.run(chain.start(0), 5, 0, 10).cells)


def test_count_chain_can_move_matches_enumeration():
    rng = np.random.default_rng(0)
    outcomes = set()
    for _ in range(60):
        X = rng.choice(3, (3, 3), p=[0.4, 0.53, 0.07])
        X[0, 0] = 1
        can_move = build_chain(X).can_move
        assert can_move == (len(enumerate_permutations(X)) > 1)
        outcomes.add(can_move)
    assert outcomes == {True, False}


def test_count_model_recovers_parameters():
    rng = np.random.default_rng(0)
    sizes = rng.lognormal(-0.125, 0.5, 2000)
    # Poisson, negative binomial with c = 7, and Poisson with 40% structural zeros.
    X = np.hstack(
        [
            rng.poisson(sizes[:, None] * 10, (2000, 20)),
            rng.poisson(sizes[:, None] * rng.gamma(10 / 7, 7, (2000, 20))),
            rng.poisson(sizes[:, None] * 10, (2000, 20)) * (rng.random((2000, 20)) > 0.4),
        ]
    )
    model = CountModel(index_cells(CountNull().pack(X).packed, np.zeros(2000, int)))
    structural_means, count_weights, _ = np.median(model.block_terms.reshape(3, 20, 3), axis=1).T
    np.testing.assert_allclose(count_weights, [1, 1 / 8, 1], rtol=0.25)
    np.testing.assert_allclose(structural_means[1:], [0, 10], atol=1)
    assert np.corrcoef(np.exp(model.row_terms[:, 0, 0]), sizes)[0, 1] > 0.98


@pytest.mark.parametrize("seed", range(6))
def test_count_null_keeps_columns_within_strata_and_row_occupancy(seed):
    X = make_counts(seed, (40, 10 + 10 * seed))
    X[3] = X[:, 1] = 0
    strata = np.arange(40) % (1 + seed)
    strata[0] = 9
    for sample in CountNull(strata=strata, random_state=seed).fit(X).sample(3):
        assert not np.array_equal(sample, X)
        assert np.array_equal((sample > 0).sum(axis=1), (X > 0).sum(axis=1))
        for rows in (strata == stratum for stratum in set(strata)):
            assert np.array_equal(np.sort(sample[rows], axis=0), np.sort(X[rows], axis=0))


def test_count_null_keeps_row_totals_approximately():
    X = make_counts(0, (50, 100))
    totals = np.sum(CountNull(random_state=0).fit(X).sample(20), axis=2)
    assert np.abs(totals / X.sum(axis=1) - 1).mean() < 0.02


def test_count_null_patefield_matches_hypergeometric_distribution():
    X = np.array([[2, 0, 0, 1], [0, 0, 0, 0], [1, 2, 0, 0]])
    weights = {}
    for first_row in itertools.product(range(4), range(3), [0], range(2)):
        if sum(first_row) == 3:
            table = np.array([first_row, [0] * 4, X.sum(axis=0) - first_row])
            weights[table.tobytes()] = 1 / math.prod(map(math.factorial, table.ravel()))
    samples = CountNull("patefield", random_state=0).fit(X).sample(1000)
    assert_matches_distribution([sample.tobytes() for sample in samples], weights)


def test_count_null_patefield_keeps_margins_within_strata():
    X = make_counts(0)
    strata = np.arange(30) % 3
    strata[[0, 1]] = [3, 4]
    X[1] = 0
    (sample,) = CountNull("patefield", strata=strata, random_state=0).fit(X).sample()
    assert not np.array_equal(sample, X)
    assert np.array_equal(sample.sum(axis=1), X.sum(axis=1))
    assert pd.DataFrame(sample - X).groupby(strata).sum().eq(0).all(axis=None)


def test_count_null_patefield_widens_narrow_dtype():
    X = np.array([[250] * 4, [255] * 4], np.uint8)
    samples = np.array(CountNull("patefield", random_state=0).fit(X).sample(5))
    assert samples.max() > 255
    assert np.all(samples.sum(axis=2) == [1000, 1020])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("convert", [sparse.csc_array, make_dataframe, np.float32])
def test_count_null_result_does_not_depend_on_container_or_n_jobs(method, convert):
    X = make_counts(0, (40, 30)) * (np.random.default_rng(0).random((40, 30)) < 0.12)
    expected = run_test(X, None, CountNull(method), "spearman")
    test = run_test(convert(X), None, CountNull(method), "spearman", n_jobs=2)
    np.testing.assert_allclose(test.null_distribution_, expected.null_distribution_)
    np.testing.assert_allclose(test.statistics_, expected.statistics_, atol=1e-12)


def test_count_null_memory_is_proportional_to_nonzero_cells():
    rng = np.random.default_rng(0)
    X = sparse.random_array(
        (5000, 20_000), density=5e-4, rng=rng, data_sampler=lambda size: rng.geometric(0.7, size)
    )
    CountNull().fit(make_counts(0))
    tracemalloc.start()
    (sample,) = CountNull(n_steps=10).fit(X).sample()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (sample != X).nnz > X.nnz / 2
    assert peak_bytes < 500 * X.nnz


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("value", "message"),
    [(-1, "Negative"), (0.5, "Fractional"), (np.nan, "NaN"), (np.inf, "inf"), (2**32, "limit")],
)
def test_count_null_invalid_count_raises(method, convert, value, message):
    X = make_counts(0).astype(float)
    X[4, 2] = value
    with pytest.raises(ValueError, match=message) as error:
        CountNull(method).fit(convert(X))
    assert "column 2, row 4" in str(error.value)


@pytest.mark.parametrize(
    ("method", "X", "message"),
    [
        ("r2dtable", np.eye(2), "method must be one of"),
        ("columns", np.zeros((3, 3)), "only zeros"),
        ("patefield", np.full((2, 2), 10**8), "total count"),
        ("patefield", sparse.eye_array(20_000), "dense tables"),
    ],
)
def test_count_null_unsupported_input_raises(method, X, message):
    with pytest.raises(ValueError, match=message):
        CountNull(method).fit(X)


@pytest.mark.parametrize("method", METHODS)
def test_count_null_single_row_warns(method):
    with pytest.warns(ConvergenceWarning, match="cannot move"):
        assert CountNull(method).fit([[1, 0, 4]]).sample()[0].tolist() == [[1, 0, 4]]


def test_swap_null_error_on_counts_names_count_null():
    with pytest.raises(ValueError, match="CountNull"):
        SwapNull().fit(make_counts(0))


@pytest.mark.parametrize("statistic", ["c_score", "nodf"])
def test_community_index_uses_presences_under_count_null(statistic):
    X = make_counts(0)
    test = run_test(X, None, CountNull(), statistic)
    assert test.statistics_[0] == evaluate(statistic, None, X > 0).item()


def test_spearman_uses_proportions_under_count_null():
    X = make_counts(0) + 1
    expected = stats.spearmanr(X / X.sum(axis=1, keepdims=True)).statistic
    test = run_test(X, None, CountNull(), "spearman")
    np.testing.assert_allclose(test.statistics_, expected[np.triu_indices(20, 1)], atol=1e-12)


def test_count_null_finds_planted_pair_and_not_depth():
    X = make_counts(0, (60, 30))
    rng = np.random.default_rng(0)
    X[:, :2] = rng.poisson(X.sum(axis=1) * rng.gamma(1, 0.04, 60), (2, 60)).T
    test = run_test(X, None, CountNull(), "spearman", n_resamples=99)
    assert test.patterns_[test.significant_].tolist() == [(0, 1)]
    assert run_test(X, None, ShuffleNull(), "spearman").significant_.sum() > 10


@pytest.mark.long
@pytest.mark.parametrize("min_rows", [1, 15])
def test_count_null_finds_throat_pairs_with_or_without_rare_otus(min_rows):
    X = load_table("throat_otus")
    X = X.loc[:, (X > 0).sum() >= min_rows]
    assert run_test(X, None, CountNull(), "spearman", n_resamples=99).significant_.sum() >= 100


@pytest.mark.long
@pytest.mark.parametrize(
    ("make_data", "statistic"), [(make_counts, "spearman"), (make_zero_inflated_counts, "c_score")]
)
def test_count_null_controls_type_one_error(make_data, statistic):
    options = {"alternative": "less"} if statistic == "c_score" else {}
    assert_type_one_error_rate(make_data, 200, None, CountNull(), statistic, **options)


@pytest.mark.long
def test_count_null_patefield_is_calibrated_only_for_independent_events():
    def make_poisson_counts(seed):
        return np.random.default_rng(seed).poisson(np.outer(range(1, 11), range(1, 7)) / 10)

    def compute_chi_square(_, X):
        expected = np.outer(X.sum(axis=1), X.sum(axis=0)) / X.sum()
        return np.sum((X - expected) ** 2 / np.maximum(expected, 1e-9))

    arguments = (None, CountNull("patefield"), compute_chi_square)
    assert_type_one_error_rate(make_poisson_counts, 200, *arguments)
    assert estimate_rejection_rate(make_counts, 10, *arguments) == 1
