"""Tests of SwapNull: published results, calibration, power, strata and parameters."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from support import (
    estimate_rejection_rate,
    get_data_path,
    load_table,
    make_binary_table,
    make_dataframe,
    run_test,
)

from skperm import ItemsetMiner, SwapNull
from skperm.datasets import make_baskets, read_baskets
from skperm.nulls._chains import chain


@pytest.mark.parametrize("n_steps", ["auto", 1, 2])
def test_swap_null_identity_flips_with_probability_half(n_steps):
    samples = SwapNull(n_steps=n_steps, random_state=0).fit(np.eye(2)).sample(4000)
    assert np.mean([sample[0, 0] for sample in samples]) == pytest.approx(0.5, abs=0.025)


@pytest.mark.long
def test_swap_null_montane_mammals_match_exact_sampling():
    def compute_nestedness(_, A):
        sums = A.sum(axis=0)
        return np.sum((A == 0) & (sums > np.where(A, sums, 99).min(axis=1, keepdims=True)))

    X = load_table("montane_mammals").to_numpy()
    test = run_test(X, None, SwapNull(), compute_nestedness, alternative="less", n_resamples=40_000)
    assert test.statistics_ == [63]
    assert test.adjusted_pvalues_[0] == pytest.approx(0.0322, abs=3 * 0.0009)
    # Samples from one hub state are correlated, so average over 40 hubs.
    samples = (A for seed in range(40) for A in test.null_.iter_samples(1000, seed))
    assert np.mean([compute_nestedness(None, A) for A in samples]) == pytest.approx(80.7, abs=0.2)


@pytest.mark.long
def test_swap_null_finches_match_exact_sampling():
    def compute_mean_square_overlap(_, A):
        overlaps = (A @ A.T) ** 2
        return (overlaps.sum() - overlaps.trace()) / 156

    X = load_table("finches").to_numpy()
    test = run_test(X, None, SwapNull(), compute_mean_square_overlap, n_resamples=150_000)
    assert test.statistics_[0] == pytest.approx(4143 / 78)
    assert test.adjusted_pvalues_[0] == pytest.approx(4.67e-4, abs=3 * 0.57e-4)


@pytest.mark.long
def test_swap_null_significant_counts_on_paleo_and_groceries():
    null = SwapNull(size_classes=False)
    paleo = run_test(
        load_table("paleo"), ItemsetMiner(7, max_len=3), null, "lift", n_resamples=9999
    )
    assert len(paleo.patterns_) == 1930
    assert 735 <= paleo.significant_.sum() <= 815
    baskets = read_baskets(get_data_path("groceries.csv.gz"))
    groceries = run_test(baskets, ItemsetMiner(20, max_len=3), null, n_resamples=999)
    assert 80 <= groceries.significant_.sum() <= 100


@pytest.mark.parametrize(
    "name",
    [
        "finches",
        pytest.param("paleo", marks=pytest.mark.long),
        pytest.param("montane_mammals", marks=pytest.mark.long),
        pytest.param("bci", marks=pytest.mark.long),
    ],
)
def test_swap_null_default_steps_reach_plateau(name):
    X = load_table(name).to_numpy() > 0
    null = SwapNull(random_state=0).fit(X)
    long_chain_null = SwapNull(n_steps=10 * null.n_steps_, random_state=0).fit(X)
    # Samples from one hub state are correlated, so each sample uses its own seed and hub.
    moved_counts = [
        np.mean([(X & ~n.sample(1, seed)[0]).sum() for seed in range(1500)])
        for n in (null, long_chain_null)
    ]
    assert moved_counts[0] >= 0.99 * moved_counts[1]
    assert null.convergence_["distance"].iloc[-1] == pytest.approx(
        moved_counts[1] / X.sum(), rel=0.08
    )


def test_swap_null_calibration():
    def make_noise(seed):
        return make_baskets(200, 15, density=0.2, random_state=seed).to_numpy()

    assert (
        0.02
        <= estimate_rejection_rate(make_noise, 400, ItemsetMiner(5, max_len=3), SwapNull())
        <= 0.072
    )


def test_swap_null_pvalues_are_exact_with_one_step():
    def make_noise(seed):
        return make_baskets(60, 12, density=0.6, random_state=seed).to_numpy()

    # With size classes, "interaction" is conservative by design.
    miner = ItemsetMiner(5, max_len=2)
    rate = estimate_rejection_rate(
        make_noise, 400, miner, SwapNull(n_steps=1), "surprise", alpha=0.5
    )
    assert 0.4 <= rate <= 0.56


def test_swap_null_power():
    planted = [("a", "b"), ("c", "d", "e")]
    test = run_test(make_baskets(planted=planted, random_state=0), ItemsetMiner(), SwapNull())
    found = set(test.patterns_[test.significant_])
    assert found >= set(map(frozenset, planted))
    assert all(len(itemset & set("abcde")) >= 2 for itemset in found)


@pytest.mark.parametrize(
    "X", [[[1, 1], [1, 0]], [[1, 0, 1]], np.ones((4, 3)), np.tril(np.ones((9, 9)))]
)
@pytest.mark.parametrize("alternative", ["greater", "less", "two-sided"])
def test_swap_null_without_valid_swap_warns(X, alternative):
    with pytest.warns(ConvergenceWarning, match="cannot move"):
        test = run_test(X, ItemsetMiner(1), SwapNull(), alternative=alternative)
    assert len(test.patterns_) > 0
    assert np.all(test.adjusted_pvalues_ == 1)
    assert np.array_equal(test.null_.sample()[0], X)


def test_swap_null_finds_single_valid_swap():
    X = np.tril(np.ones((40, 40), int))
    X[20, 20] = 0
    X[20, 21] = 1
    X[21, 21] = 0
    changed = [not np.array_equal(s, X) for s in SwapNull(random_state=0).fit(X).sample(300)]
    assert np.mean(changed) == pytest.approx(0.5, abs=0.1)


def test_swap_null_unconverged_chain_warns(monkeypatch):
    monkeypatch.setattr(chain, "_MAX_PILOT_STEPS", 8)
    with pytest.warns(ConvergenceWarning, match="not levelled off after 8 steps"):
        SwapNull().fit(make_binary_table(0, (3000, 20), np.geomspace(0.002, 0.9, 20)))


@pytest.mark.parametrize("density", [0.03, 0.5])
def test_swap_null_preserves_stratum_column_sums(density):
    X = make_binary_table(0, (300, 40), density)
    labels = np.array(list("abc") * 100)
    (sample,) = SwapNull(labels).fit(X).sample()
    assert pd.DataFrame(sample).groupby(labels).sum().equals(pd.DataFrame(X).groupby(labels).sum())
    assert np.array_equal(sample.sum(axis=1), X.sum(axis=1))
    assert (sample < X).sum() > 0.4 * X.sum()


def test_swap_null_strata_remove_confounding_and_keep_power():
    labels = np.arange(1000) % 2
    X = make_binary_table(0, (1000, 12), np.where(np.arange(12) % 2 == labels[:, None], 0.7, 0.05))
    X[:, 10:] = make_binary_table(1, (1000, 2), 0.1)
    X[:60, 10:] = 1
    miner = ItemsetMiner(20, max_len=2)
    assert run_test(X, miner, SwapNull()).significant_.sum() > 15
    test = run_test(X, miner, SwapNull(labels))
    assert test.patterns_[test.significant_].tolist() == [{10, 11}]
    clustered = run_test(X, miner, SwapNull(KMeans(2)))
    assert np.mean(clustered.null_.strata_ == labels) > 0.95
    assert np.array_equal(
        run_test(X, miner, SwapNull(KMeans(2))).statistics_, clustered.statistics_
    )


def test_swap_null_strata_series_is_aligned_by_index():
    X = make_dataframe(make_binary_table(0, (6, 4)))
    labels = pd.Series(list("aaabbb"), X.index)
    assert SwapNull(labels.iloc[[3, 0, 4, 1, 5, 2]]).fit(X).strata_.tolist() == [0, 0, 0, 1, 1, 1]
    with pytest.raises(ValueError, match="index of strata"):
        SwapNull(labels.reset_index(drop=True)).fit(X)


def test_swap_null_binarize_applies_to_data_and_resamples():
    counts = np.random.default_rng(0).poisson(1.2, (60, 6))
    test = run_test(counts, ItemsetMiner(3), SwapNull(binarize=1))
    expected = run_test(counts > 1, ItemsetMiner(3), SwapNull())
    assert np.array_equal(test.statistics_, expected.statistics_)
    assert np.array_equal(test.adjusted_pvalues_, expected.adjusted_pvalues_)
    assert np.array_equal(test.null_distribution_, expected.null_distribution_)


@pytest.mark.parametrize(
    ("options", "error_type", "message"),
    [
        ({"strata": [0, 1]}, ValueError, "each of 30 rows"),
        ({"strata": "site"}, TypeError, "one label for each row, or a clusterer"),
        ({"strata": [None, *[1] * 29]}, ValueError, "no label for row 0"),
        ({"n_steps": 0}, ValueError, "n_steps == 0"),
        ({"n_steps": "many"}, ValueError, "'auto' or an integer"),
        ({"binarize": -1}, ValueError, "binarize == -1"),
        ({"random_state": "seed"}, ValueError, "random_state must be"),
    ],
)
def test_swap_null_invalid_parameters_raise(options, error_type, message):
    with pytest.raises(error_type, match=message):
        SwapNull(**options).fit(make_binary_table(0))
