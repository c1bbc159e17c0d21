"""Tests of patterns fixed in advance: effect sizes, the studentized correction, FDR and pairs."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import (
    assert_type_one_error_rate,
    ignore_constant_score_warning,
    load_table,
    make_binary_table,
    make_binary_table_strategy,
    make_dataframe,
    run_test,
)

from skperm import (
    GaussianNull,
    ItemsetMiner,
    IterativeMiner,
    PairMiner,
    ShuffleNull,
    SwapNull,
    plot,
)
from skperm.datasets import make_baskets
from skperm.inference._corrections.sequential import compute_max_resamples, is_settled


def make_data(seed, n_correlated=0):
    """Return centered noise whose column j has scale 10**j.

    Columns 1 to `n_correlated` are correlated with column 0.
    """
    X = np.random.default_rng(seed).normal(size=(40, 9))
    X[:, 1 : 1 + n_correlated] += X[:, :1]
    return (X - X.mean(axis=0)) * 10.0 ** np.arange(9)


def compute_products(_, X):
    return X[:, 0] @ X[:, 1:]


def run_recorded_test(X, **options):
    """Return the wrapper and the scores of the data, any reference samples and the resamples."""
    recorded_scores = []
    test = run_test(
        X,
        None,
        None,
        lambda _, X: recorded_scores.append(compute_products(_, X)) or recorded_scores[-1],
        **options,
    )
    return (
        test,
        recorded_scores[0],
        np.array(recorded_scores[1 : -test.n_resamples_]),
        np.array(recorded_scores[-test.n_resamples_ :]),
    )


@pytest.mark.parametrize("alternative", ["greater", "less", "two-sided"])
def test_studentized_correction_and_z_equal_reference(alternative):
    test, data, reference, resamples = run_recorded_test(
        make_data(0, 3), alternative=alternative, n_resamples=99
    )
    center = reference.mean(axis=0)
    std = reference.std(axis=0, ddof=1)
    adjusted = []
    unadjusted = []
    for sign in {"greater": [1], "less": [-1], "two-sided": [-1, 1]}[alternative]:
        z = sign * (data - center) / std
        null = sign * (resamples - center) / std
        steps = (
            np.array(
                [1 + np.sum(null[:, z <= threshold].max(axis=1) >= threshold) for threshold in z]
            )
            / 100
        )
        adjusted.append([steps[z >= threshold].max() for threshold in z])
        unadjusted.append((1 + np.sum(null >= z, axis=0)) / 100)
    table = test.summary().sort_values("pattern")
    for name, sides in (("adjusted_pvalue", adjusted), ("pvalue", unadjusted)):
        assert np.allclose(table[name], np.minimum(1, len(sides) * np.min(sides, axis=0)))
    assert np.allclose(table["z"], (data - resamples.mean(axis=0)) / resamples.std(axis=0, ddof=1))
    assert test.correction_ == "studentized"
    if alternative == "greater":
        assert np.array_equal(test.significant_, test.standardized_scores_ > test.critical_score_)
    if alternative == "two-sided":
        assert np.array_equal(table["direction"] == "less", table["z"] < 0)


def test_studentized_correction_prevents_masking_by_large_scale():
    X = make_data(0, 3)
    assert (
        run_test(X, None, None, compute_products).significant_.tolist() == [True] * 3 + [False] * 5
    )
    masked = run_test(X, None, None, compute_products, correction="max")
    assert not masked.significant_.any()
    assert (masked.summary()["pvalue"] == 0.025).sum() >= 3


# Column 0 of a binary table is occasionally all zeros, which makes every score constant.
@ignore_constant_score_warning
@pytest.mark.parametrize("correction", ["auto", "fdr"])
@pytest.mark.parametrize(
    "make_table", [make_data, lambda seed: make_binary_table(seed, (60, 20), 0.1)]
)
def test_fixed_patterns_calibration(correction, make_table):
    assert_type_one_error_rate(
        make_table, 200, None, None, compute_products, correction=correction, n_resamples=39
    )


def test_studentized_correction_handles_zero_null_variance():
    X = np.zeros((300, 30), int)
    X[:5, :2] = 1
    X[np.arange(5, 33), np.arange(2, 30)] = 1
    assert run_test(X, None, None, compute_products).significant_.tolist() == [True] + [False] * 28


def test_fdr_correction_equals_reference():
    X = make_data(1, 3)
    recorded_scores = []

    def compute_filtered_correlations(_, X):
        scores = np.corrcoef(X.T)[0, 1:]
        recorded_scores.append(scores[scores > -0.05])
        return dict(zip(scores[scores > -0.05], recorded_scores[-1], strict=True))

    test = run_test(X, None, None, compute_filtered_correlations, correction="fdr")
    data = recorded_scores[0]
    pool = np.concatenate([recorded_scores[0], *recorded_scores[-39:]])
    rates = np.array([np.sum(pool >= t) / 40 / np.sum(data >= t) for t in data])
    assert np.allclose(test.adjusted_pvalues_, [min(1, rates[data <= t].min()) for t in data])
    assert "pvalue" not in test.summary()


def test_mined_patterns_have_no_unadjusted_pvalue():
    X = make_baskets(300, 10, planted=[("a", "b")], planted_support=0.1, random_state=0)
    for statistic in ("auto", lambda miner, _: miner.supports_):
        test = run_test(X, ItemsetMiner(1, max_len=2), SwapNull(), statistic)
        assert test.correction_ == "max"
        assert not {"pvalue", "z"} & set(test.summary())
    test = run_test(
        X, ItemsetMiner(), SwapNull(), correction="fdr", alternative="two-sided", n_resamples=99
    )
    assert test.summary().iloc[0][["pattern", "direction"]].tolist() == [{"a", "b"}, "greater"]
    with pytest.raises(ValueError, match="same patterns in every data set"):
        run_test(X, ItemsetMiner(), SwapNull(), correction="studentized")


def test_fixed_patterns_exclude_always_nan_score():
    X = make_dataframe(make_binary_table(0, (6, 9), 0.6))
    X.iloc[2] = [1] + [0] * 8

    def compute_row_stds(_, X):
        return (X * np.arange(9)).where(X > 0).std(axis=1)

    test = run_test(X, None, SwapNull(), compute_row_stds)
    assert (test.undefined_, len(test.patterns_), test.correction_) == (["r2"], 5, "studentized")
    with pytest.raises(ValueError, match=r"resample \d+.*NaN"):
        run_test(X, None, ShuffleNull(), compute_row_stds)


def test_c_score_z_matches_vegan_on_finches():
    test = run_test(load_table("finches").T, None, SwapNull(), "c_score", n_resamples=4999)
    assert test.summary()["z"][0] == pytest.approx(5.8, rel=0.1)


@pytest.mark.parametrize("correction", ["studentized", "fdr"])
def test_fixed_patterns_memory_is_independent_of_n_resamples(correction):
    X = np.random.default_rng(0).normal(size=(10, 100))
    peaks = []
    for n_resamples in (20, 20, 200):
        tracemalloc.start()
        run_test(X, None, None, "correlation", correction=correction, n_resamples=n_resamples)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


@given(make_binary_table_strategy(300, 12))
def test_pair_miner_supports_equal_dot_products(X):
    miner = PairMiner(2).fit(X)
    pairs = list(itertools.combinations(np.flatnonzero(X.sum(axis=0) >= 2), 2))
    assert miner.patterns_.tolist() == list(map(set, pairs))
    assert miner.supports_.tolist() == [X[:, i] @ X[:, j] for i, j in pairs]


def test_pair_miner_column_subset_uses_null_of_full_table():
    X = make_dataframe(make_binary_table(0, (200, 8)))
    X["c1"] &= 1 - X["c0"]
    full_summary, subset_summary = (
        run_test(X, miner, SwapNull(), alternative="less").summary().set_index("pattern")
        for miner in (PairMiner(), PairMiner(columns=["c1", "c0", "c5"]))
    )
    assert len(subset_summary) == 3
    assert subset_summary["significant"].to_dict() == {
        p: p == {"c0", "c1"} for p in subset_summary.index
    }
    assert np.allclose(full_summary["z"].loc[list(subset_summary.index)], subset_summary["z"])
    with pytest.raises(ValueError, match="'c9'"):
        PairMiner(columns=["c9"]).fit(X)
    with pytest.raises(TypeError, match="must be a list"):
        PairMiner(columns="c1").fit(X)
    with pytest.raises(ValueError, match="limit is 5,000,000"):
        PairMiner().fit(np.ones((2, 4000), bool))


def test_pair_miner_finds_mutually_exclusive_mutations():
    options = {"alternative": "less", "correction": "fdr", "alpha": 0.01, "n_resamples": 199}
    test = run_test(load_table("brca_discover").T, PairMiner(26), SwapNull(), **options)
    found = set(test.patterns_[test.significant_])
    assert len(found) <= 10
    assert found >= {frozenset(["TP53", gene]) for gene in ("CDH1", "GATA3")}


@pytest.mark.parametrize("n_correlated", [0, 8])
def test_early_stopping_is_independent_of_n_jobs(n_correlated):
    X = make_data(2, n_correlated)
    serial, parallel = (
        run_test(X, None, None, compute_products, n_resamples="auto", n_jobs=n) for n in (1, 2)
    )
    assert serial.n_resamples_ == len(serial.null_distribution_) < 200
    assert serial.significant_.sum() == n_correlated
    pd.testing.assert_frame_equal(serial.summary(), parallel.summary())


def test_early_stopping_controls_error_rate_exactly():
    """Compute the exact error rate: under the null, the exceedance count follows Polya's urn."""
    probabilities = np.ones(1)
    error_rate = 0.0
    for n in range(1, compute_max_resamples(0.05) + 1):
        counts = np.arange(n + 1)
        exceedance_probabilities = probabilities * counts[1:] / (n + 1)
        probabilities = np.append(probabilities - exceedance_probabilities, 0) + np.append(
            0, exceedance_probabilities
        )
        stops = is_settled(counts, n, 0.05) | (n == 999)
        error_rate += probabilities[stops & ((1 + counts) / (1 + n) <= 0.05)].sum()
        probabilities[stops] = 0
    assert 0.049 < error_rate <= 0.05


def make_factor_data(strengths, seed=0):
    """Return 100 x 12 unit noise plus one random factor for each value in `strengths`."""
    rng = np.random.default_rng(seed)
    signal = (
        rng.normal(size=(100, len(strengths))) * strengths @ rng.normal(size=(len(strengths), 12))
    )
    return signal + rng.normal(size=(100, 12))


def test_iterative_miner_selects_number_of_components():
    X = make_factor_data([10, 1, 1])
    search = IterativeMiner(PCA(), ShuffleNull(), n_resamples=39, random_state=0).fit(X)
    assert search.selected_ == [0, 1, 2]
    assert search.summary()["selected"].tolist() == [True, True, True, False]
    assert search.history_["selected"].tolist()[:3] == [0, 1, 2]
    assert search.set_params(miner=PCA(2)).fit(X).selected_ == [0, 1]
    (sample,) = ShuffleNull(n_components=2).fit(X).sample()
    variances = (PCA(2).fit(table).explained_variance_ for table in (X, sample))
    assert np.allclose(*variances)
    with pytest.raises(ValueError, match="apply any steps before it"):
        search.set_params(miner=make_pipeline(StandardScaler(), PCA())).fit(X)


@pytest.mark.long
def test_shuffle_null_calibration_for_next_component():
    def make_standardized_data(seed):
        return stats.zscore(make_factor_data([3, 1], seed))

    assert_type_one_error_rate(make_standardized_data, 200, PCA(), ShuffleNull(n_components=2))


def test_ordered_correction_of_pca_is_parallel_analysis():
    test = run_test(make_factor_data([1, 1, 1]), PCA())
    table = test.summary().sort_values("pattern")
    assert table["significant"].tolist() == [True] * 3 + [False] * 9
    assert table["adjusted_pvalue"].tolist() == table["pvalue"].cummax().tolist()


@pytest.mark.parametrize("null", [GaussianNull, ShuffleNull])
def test_null_strata_preserve_clusters(null):
    labels = np.append(np.arange(60) % 2, 2)
    X = np.random.default_rng(0).normal(size=(61, 3)) + 9 * labels[:, None]
    (sample,) = null(strata=labels).fit(X).sample()
    assert np.allclose(*(pd.DataFrame(t).groupby(labels).mean() for t in (X, sample)))
    assert not np.allclose(X, sample)
    is_significant = [
        run_test(X[:60], KMeans(k + 1), null(strata=KMeans(k))).significant_[0] for k in (1, 2)
    ]
    assert is_significant == [True, False]


def test_plot_labels_fixed_patterns():
    X = make_baskets(300, 8, planted=[("a", "b")], planted_support=0.2, random_state=0)
    test = run_test(X, PairMiner(), SwapNull())
    for scale in ("z", "statistic"):
        display = plot.effects(test, scale=scale, max_patterns=5)
        assert display.ax_.get_yticklabels()[0].get_text() == "a, b"
        assert display.significant_.get_offsets()[0, 0] == test.summary()[scale][0]
    assert plot.pairs(test).items_[:2] == ["a", "b"]
    display = plot.null_distribution(test)
    assert (display.ax_.get_xlabel(), display.names_[0].get_text()) == ("cooccurrence", "a, b")
    with pytest.raises(TypeError, match="fixed in advance"):
        plot.effects(run_test(X, ItemsetMiner()))
