"""Tests of SwapNull's Markov chains against enumeration."""

import math
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from scipy import sparse
from support import (
    assert_matches_distribution,
    assert_uniform,
    enumerate_tables,
    make_binary_table,
    make_binary_table_strategy,
    sample_chain,
)

from skperm._data.binary import read_binary
from skperm.nulls._binary.lane_chain import LaneChain
from skperm.nulls._binary.swap_chains import SwapChain, TradeChain

pytestmark = pytest.mark.kernel

KERNELS = [(SwapChain, 0), (LaneChain, 1), (TradeChain, 0), (TradeChain, 1)]
SMALL_TABLES = [
    np.eye(2, dtype=int),
    np.eye(4, dtype=int),
    [[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1], [1, 0, 0, 1]],
    [[1, 1, 1, 0, 0], [1, 0, 0, 1, 0], [1, 1, 0, 0, 1], [0, 1, 0, 0, 0]],
    [[1, 1, 1, 1], [0, 0, 0, 0], [1, 1, 0, 1], [1, 0, 1, 0], [1, 0, 0, 1]],
]


def build_chain(chain_type, axis, X, strata=None):
    strata = np.zeros(np.shape(X)[0], int) if strata is None else np.asarray(strata)
    return chain_type(read_binary(X)[1], strata, axis)


@pytest.mark.parametrize("X", SMALL_TABLES)
@pytest.mark.parametrize(("chain_type", "axis"), KERNELS)
def test_swap_chain_samples_are_uniform(chain_type, axis, X):
    chain = build_chain(chain_type, axis, X)
    assert_uniform(
        (sample_chain(chain, seed, 300).tobytes() for seed in range(2000)), enumerate_tables(X)
    )


STRATIFIED_KERNELS = [*product((SwapChain, LaneChain), (0, 1)), (TradeChain, 1)]


@pytest.mark.parametrize(("chain_type", "axis"), STRATIFIED_KERNELS)
@given(X=make_binary_table_strategy(200, 40))
def test_swap_chain_preserves_stratum_margins_in_each_format(chain_type, axis, X):
    strata = np.unique(np.random.default_rng(0).integers(3, size=len(X)), return_inverse=True)[1]
    X[0, 0] = 1
    chain = build_chain(chain_type, axis, X, strata)
    matrix = chain.build_sample(chain.run(chain.start(0), 1, 0, 3))
    sample = matrix.to_entries().to_dense(int)
    assert np.array_equal(sample.sum(axis=1), X.sum(axis=1))
    assert not any((sample - X)[strata == stratum].sum(axis=0).any() for stratum in range(3))
    for list_axis in (0, 1):
        lists = matrix.to_lists(list_axis)
        assert sorted(lists.major_indices) == list(range(X.shape[list_axis]))
        assert np.array_equal(lists.to_entries(X.shape, list_axis).to_dense(int), sample)
    bits = matrix.get_unordered_bitsets(np.arange(X.shape[1]))
    assert np.array_equal(np.bitwise_count(bits[:, None] & bits).sum(axis=2), sample.T @ sample)


@pytest.mark.parametrize(("chain_type", "axis"), STRATIFIED_KERNELS)
def test_swap_chain_samples_are_uniform_within_strata(chain_type, axis):
    X = [[1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 1, 1], [0, 1, 0], [0, 0, 0], [1, 0, 1]]
    strata = [0, 1, 0, 1, 0, 2, 3]
    chain = build_chain(chain_type, axis, X, strata)
    assert_uniform(
        (sample_chain(chain, seed, 400).tobytes() for seed in range(1500)),
        enumerate_tables(X, strata),
    )


def test_swap_chain_swaps_between_bands_match_exact_distribution():
    """With equal column sums, complementary pairs such as {0, 1} and {2, 3} have equal counts."""
    X = np.array([[1, 1, 0, 0]] * 36 + [[0, 0, 1, 1]] * 36)
    chain = build_chain(LaneChain, 0, X)
    weights = dict.fromkeys(range(8, 17), 0)
    for a, b in product(range(37), repeat=2):
        if a + b <= 36:
            weights[min(max(a, 8), 16)] += (math.comb(36, a) * math.comb(36 - a, b)) ** 2
    supports = (sample_chain(chain, seed, 40)[:, :2].all(axis=1).sum() for seed in range(2000))
    assert_matches_distribution((min(max(support, 8), 16) for support in supports), weights)


@pytest.mark.parametrize(("chain_type", "axis"), KERNELS)
def test_swap_chain_step_is_reversible(chain_type, axis):
    tables = [
        np.frombuffer(s, np.int8).reshape(3, 4)
        for s in enumerate_tables(np.array(SMALL_TABLES[3])[1:, 1:])
    ]
    index_by_table = {table.tobytes(): i for i, table in enumerate(tables)}
    flows = np.zeros((len(tables), len(tables)))
    for i, table in enumerate(tables):
        chain = build_chain(chain_type, axis, table)
        for seed in range(1500 * i, 1500 * (i + 1)):
            flows[i, index_by_table[sample_chain(chain, seed, 1).tobytes()]] += 1
    assert np.all(np.abs(flows - flows.T) <= 4 * np.sqrt(flows + flows.T))


@pytest.mark.parametrize(("candidate_count", "subset_size"), [(7, 3), (12, 1), (11, 9)])
def test_swap_chain_trade_samples_uniform_subset_across_words(candidate_count, subset_size):
    row_indices = np.linspace(0, 199, candidate_count).astype(int)
    X = np.zeros((200, 2), int)
    X[row_indices[:subset_size], 0] = X[row_indices[subset_size:], 1] = 1
    X[5] = 1
    chain = build_chain(TradeChain, 1, X)
    subsets = (
        tuple(np.flatnonzero(sample_chain(chain, seed, 1)[row_indices, 0])) for seed in range(4000)
    )
    assert_uniform(subsets, combinations(range(candidate_count), subset_size))


def test_swap_chain_large_trade_is_uniform_over_rows():
    X = np.eye(2, dtype=int)[(np.arange(1000) < 300).astype(int)]
    chain = build_chain(TradeChain, 1, X)
    frequencies = np.mean([sample_chain(chain, seed, 1)[:, 1] for seed in range(2000)], axis=0)
    scores = (frequencies - 0.3) / np.sqrt(0.21 / 2000)
    assert np.abs(scores).max() < 4.5
    assert 0.9 < scores.std() < 1.1


def test_swap_chain_is_uniform_in_rows_longer_than_simd_vector():
    X = np.ones((2, 75), int)
    X[0, [0, 40, 74]] = X[1, [31, 32]] = 0
    chain = build_chain(SwapChain, 0, X)
    zero_indices = (
        tuple(np.flatnonzero(sample_chain(chain, seed, 600)[1] == 0)) for seed in range(500)
    )
    assert_uniform(zero_indices, combinations([0, 31, 32, 40, 74], 2))


@pytest.mark.parametrize(("chain_type", "axis"), KERNELS)
@given(X=make_binary_table_strategy(150, 90))
def test_swap_chain_preserves_margins(chain_type, axis, X):
    sample = sample_chain(build_chain(chain_type, axis, X), 0, 3)
    assert np.array_equal(sample.sum(axis=0), X.sum(axis=0))
    assert np.array_equal(sample.sum(axis=1), X.sum(axis=1))


def test_swap_chain_preserves_margins_beyond_16_bit_indices():
    X = sparse.csr_array(make_binary_table(0, (40, 70_000), 0.001))
    sample = sample_chain(build_chain(SwapChain, 0, X.tocsr()), 0, 3)
    assert np.array_equal(sample.sum(axis=0), X.sum(axis=0))
    assert np.array_equal(sample.sum(axis=1), X.sum(axis=1))
    assert X.multiply(sample).sum() < X.sum() / 10


def test_swap_chain_can_move_matches_enumeration():
    for seed in range(150):
        X = make_binary_table(seed, (4, 3), 0.6)
        strata = make_binary_table(seed + 999, (4,))
        assert build_chain(SwapChain, 0, X, strata).can_move == (
            len(enumerate_tables(X, strata)) > 1
        )


@pytest.mark.parametrize(("chain_type", "axis"), KERNELS)
def test_swap_chain_chunked_run_equals_single_run(chain_type, axis):
    chain = build_chain(chain_type, axis, make_binary_table(0))
    expected = sample_chain(chain, 3, 7)
    chain.step_cost = 1e12
    assert np.array_equal(sample_chain(chain, 3, 7), expected)
