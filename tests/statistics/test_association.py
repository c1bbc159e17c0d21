"""Tests of column and itemset statistics with missing values, categories and strata."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats
from support import get_data_path, load_table, make_binary_table, make_dataframe, run_test
from wrapper_support import run_label_test

from skperm import ItemsetMiner, LabelNull, ShuffleNull, SignificanceWrapper

RNG = np.random.default_rng(0)
COMPLETE = RNG.normal(size=(60, 4)) * RNG.uniform(0.5, 2, (60, 1))
INCOMPLETE = np.where(RNG.random((60, 4)) < [0, 0.1, 0.3, 0.5], np.nan, COMPLETE)
TARGETS = {
    "binary": (np.arange(60) % 3 == 0).astype(int),
    "classes": np.arange(60) % 7 % 3,
    "continuous": RNG.normal(size=60),
}


def compute_reference(column, y, kind, statistic):
    """Return SciPy's t, F or r between `y` and the non-NaN values of `column`."""
    y = y[~np.isnan(column)]
    column = column[~np.isnan(column)]
    column = stats.rankdata(column) if statistic == "rank" else column
    if kind == "continuous":
        return stats.pearsonr(column, stats.rankdata(y) if statistic == "rank" else y).statistic
    samples = [column[y == label] for label in np.unique(y)[::-1]]
    function = stats.ttest_ind if kind == "binary" else stats.f_oneway
    return function(*samples, equal_var=statistic != "association").statistic


@pytest.mark.parametrize("statistic", ["association", "student", "rank"])
@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("X", [COMPLETE, INCOMPLETE], ids=["complete", "incomplete"])
@pytest.mark.parametrize("convert", [make_dataframe, sparse.csr_array])
def test_association_equals_scipy(statistic, kind, X, convert):
    y = TARGETS[kind]
    test = run_label_test(convert(X), y, None, statistic, alternative="two-sided")
    expected = [compute_reference(column, y, kind, statistic) for column in X.T]
    # The target is ranked once, over all rows.
    is_approximate = (statistic, kind) == ("rank", "continuous") and X is INCOMPLETE
    np.testing.assert_allclose(test.statistics_, expected, atol=0.02 if is_approximate else 1e-9)
    if kind != "continuous":
        means = test.summary().sort_values("pattern")["mean_1"]
        np.testing.assert_allclose(means, np.nanmean(X[y == 1], axis=0))


def test_association_with_paired_strata_equals_paired_t():
    null = LabelNull(strata=np.tile(np.arange(30), 2))
    test = run_label_test(COMPLETE, np.arange(60) // 30, null=null, alternative="two-sided")
    expected = stats.ttest_rel(COMPLETE[30:], COMPLETE[:30]).statistic
    np.testing.assert_allclose(test.statistics_, expected)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("kind", TARGETS)
def test_association_of_categorical_columns_equals_scipy(convert, kind):
    y = TARGETS[kind]
    colors = pd.Series(np.random.default_rng(1).choice(["r", "g", "b", None], 60))
    table = pd.DataFrame({"number": COMPLETE[:, 0], "color": colors})
    test = run_label_test(convert(table), y)
    if kind == "continuous":
        fitted = pd.Series(y).groupby(colors).transform("mean").dropna()
        expected = stats.pearsonr(fitted, y[colors.notna()]).statistic
    else:
        result = stats.chi2_contingency(pd.crosstab(colors, y), correction=False)
        expected = np.sqrt(result.statistic) if kind == "binary" else result.statistic / result.dof
    number = compute_reference(COMPLETE[:, 0], y, kind, "association")
    np.testing.assert_allclose(test.statistics_, [abs(number), expected])
    assert test.patterns_.tolist() == ["number", "color"]


def make_mixed_table(rng, row_count=200):
    """Return noise in six numeric columns, three of them mostly NaN, and two text columns."""
    table = make_dataframe(rng.normal(size=(row_count, 6)))
    table.iloc[8:, 1:4] = np.nan
    table["zip"] = rng.integers(40, size=row_count).astype(str)
    table["flag"] = rng.choice(["u", "v"], row_count)
    return table


@pytest.mark.parametrize("is_continuous", [False, True])
def test_label_null_calibration_and_power_on_mixed_table(is_continuous):
    detection_count = 0
    false_positive_count = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        table = make_mixed_table(rng)
        y = rng.normal(size=200) + 0.7 * table["c0"] + 1.4 * (table["flag"] == "u")
        y = y if is_continuous else y > y.median()
        test = run_label_test(table, y, random_state=10**6 + seed)
        found = set(test.patterns_[test.significant_])
        detection_count += bool(found & {"c0", "flag"})
        false_positive_count += bool(found - {"c0", "flag"})
    assert detection_count >= 190
    assert false_positive_count <= 20


def test_association_finds_predictors_in_raw_credit_data():
    credit = pd.read_csv(get_data_path("credit.csv.gz"))
    summary = run_label_test(credit, credit.pop("Status"), n_resamples=199).summary()
    assert {"Income", "Records", "Job", "Seniority"} <= set(summary.query("significant")["pattern"])


@pytest.mark.long
def test_association_calibration_with_golub_class_variances():
    genes = load_table("golub").T
    y = genes.index.str.contains("AML")
    stds = genes.groupby(y).transform("std").to_numpy()
    rejection_counts = {"association": 0, "student": 0}
    for seed in range(400):
        X = stds * np.random.default_rng(seed).normal(size=stds.shape)
        for statistic in rejection_counts:
            test = run_label_test(X, y, None, statistic, random_state=10**6 + seed)
            rejection_counts[statistic] += test.significant_.any()
    # Unequal variances violate exchangeability: doc/measurements.rst gives 9% and 41%.
    assert rejection_counts["association"] / 400 <= 0.13
    assert rejection_counts["student"] / 400 >= 0.3


def test_association_uses_student_t_for_mostly_tied_columns():
    rng = np.random.default_rng(0)
    y = np.arange(600) < 20
    X = rng.poisson(0.1, (600, 200)).astype(float)
    X[:, 0] = rng.normal(size=600) + 1.5 * y
    summary = run_label_test(X, y).summary()
    assert summary.query("significant")["pattern"].tolist() == [0]
    assert summary["statistic_name"].tolist() == ["welch_t"] + ["student_t"] * 199


@pytest.mark.parametrize("statistic", ["correlation", "row_correlation"])
def test_correlation_uses_pairwise_complete_cells(statistic):
    X = INCOMPLETE if statistic == "correlation" else INCOMPLETE.T
    expected = pd.DataFrame(INCOMPLETE).corr().to_numpy()[np.triu_indices(4, 1)]
    test = run_test(1e6 + X, None, ShuffleNull(), statistic)
    summary = test.summary().sort_values("pattern")
    np.testing.assert_allclose(summary["correlation"], expected, atol=1e-8)
    scales = np.sqrt((summary["n_shared"] - 1) / 59)
    np.testing.assert_allclose(summary["statistic"], expected * scales, atol=1e-8)


def test_correlation_is_not_masked_by_pairs_with_few_complete_cells():
    table = make_mixed_table(np.random.default_rng(0)).iloc[:, :6]
    table["c5"] += 0.6 * table["c0"]
    test = run_test(table, None, ShuffleNull(), "correlation", n_resamples=199)
    assert test.patterns_[test.significant_].tolist() == [("c0", "c5")]


def make_batched_baskets(seed):
    """Return X, y and batch labels. Items 0 and 1 jointly predict y, and item 2 is the batch."""
    rng = np.random.default_rng(seed)
    batches = np.arange(600) % 2
    X = make_binary_table(seed + 100, (600, 8), 0.4)
    X[:, 2] = batches
    probabilities = np.where(X[:, 0] & X[:, 1], 0.5, 0.1) + 0.5 * batches
    return X, rng.random(600) < probabilities, batches


def test_fisher_with_strata_finds_pair_and_ignores_batch_item():
    for seed in range(20):
        X, y, batches = make_batched_baskets(seed)
        test = run_label_test(X, y, ItemsetMiner(5, 1, 2), null=LabelNull(batches))
        summary = test.summary().set_index("pattern")
        assert summary.index[0] == {0, 1}
        assert summary["significant"].iloc[0]
        assert summary["statistic"][frozenset([2])] == 0


def test_fisher_with_strata_approximates_mantel_haenszel():
    X, y, batches = make_batched_baskets(0)
    test = run_label_test(X, y, ItemsetMiner(5, 1, 1), null=LabelNull(batches))
    for column in (0, 3, 4):
        counts = [
            stats.hypergeom(300, y[batches == batch].sum(), X[batches == batch, column].sum())
            for batch in (0, 1)
        ]
        residual = X[y, column].sum() - sum(count.mean() for count in counts)
        z = residual / np.sqrt(sum(count.var() for count in counts))
        score = test.statistics_[test.patterns_.tolist().index({column})]
        assert score == pytest.approx(-np.log10(2 * stats.norm.sf(abs(z))), rel=0.02)


@pytest.mark.parametrize("alternative", ["auto", "greater", "less", "two-sided"])
@pytest.mark.parametrize("has_strata", [False, True])
@pytest.mark.parametrize("row_count", [14, 600])
def test_fisher_batched_equals_unbatched(alternative, has_strata, row_count):
    X, y, batches = (part[:row_count] for part in make_batched_baskets(0))
    null = LabelNull(batches if has_strata else None)
    options = {"alternative": alternative, "n_resamples": 99}
    batched, unbatched = (
        run_label_test(X, ~y, ItemsetMiner(2, 1, 3), null=null, correction=name, **options)
        for name in ("max", "fdr")
    )
    np.testing.assert_allclose(batched.statistics_, unbatched.statistics_, atol=1e-8)
    np.testing.assert_allclose(batched.null_distribution_, unbatched.null_distribution_, atol=1e-8)


@pytest.mark.parametrize("kind", ["mixed", "sparse", "polars"])
def test_wrapper_transform_preserves_dtypes(kind):
    y = TARGETS["binary"]
    table = pd.DataFrame({"count": y + np.arange(60) % 2, "flag": y > 0, "noise": COMPLETE[:, 0]})
    if kind == "sparse":
        table = table[["count", "noise"]].astype(pd.SparseDtype(float, 0.0))
    else:
        table["group"] = pd.Categorical(np.where(y, "a", "b"))
    test = SignificanceWrapper(None, LabelNull(), n_resamples=39, random_state=0)
    if kind == "polars":
        table = pl.from_pandas(table)
        selected = test.set_output(transform="polars").fit_transform(table, y)
        assert selected.equals(table.drop("noise"))
    else:
        selected = test.set_output(transform="pandas").fit_transform(table, y)
        pd.testing.assert_frame_equal(selected, table.drop(columns="noise"))


def test_association_of_all_missing_text_column_is_zero():
    table = pd.DataFrame(COMPLETE).assign(note=pd.Series([None] * 60, dtype="str"))
    assert run_label_test(table, TARGETS["binary"]).statistics_[-1] == 0
