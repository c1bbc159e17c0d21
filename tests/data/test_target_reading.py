"""Tests of how y is read and permuted: alignment, type, class order, ties and enumeration."""

import itertools
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import spatial, stats
from sklearn.linear_model import LinearRegression
from support import load_table, make_dataframe, run_test
from wrapper_support import run_label_test

from skperm import HoldoutWrapper, ItemsetMiner, LabelNull, ShuffleNull

RNG = np.random.default_rng(0)
X = make_dataframe(RNG.normal(size=(40, 4)))
Y = X["c0"] > 0

ignore_small_design = pytest.mark.filterwarnings("ignore:With only .* distinct arrangements")


def test_target_is_aligned_by_index_on_golub():
    genes = load_table("golub").T
    y = pd.Series(genes.index.str.contains("AML"), genes.index).sample(frac=1, random_state=0)
    assert run_label_test(genes, y, n_resamples=9999).significant_.sum() >= 85


@pytest.mark.parametrize("convert", [pd.Series, pd.DataFrame])
def test_target_is_aligned_by_index(convert):
    reordered = convert(Y[::-1])
    expected = run_label_test(X, Y).summary()
    pd.testing.assert_frame_equal(run_label_test(X, reordered).summary(), expected)
    scores = [
        run_test(X, LinearRegression(), ShuffleNull(), y=y, n_resamples=19).statistics_
        for y in (convert(X["c1"]), convert(X["c1"][::-1]))
    ]
    assert scores[0] == scores[1] == pytest.approx(1)


def test_target_is_aligned_by_index_with_holdout_and_customers():
    baskets = X > 0
    y = baskets["c0"] & baskets["c1"]
    holdout = HoldoutWrapper(ItemsetMiner(), LabelNull(), n_resamples=199, random_state=0)
    assert holdout.fit(baskets, y[::-1]).summary()["pattern"][0] == {"c0", "c1"}
    with_customers = baskets.set_index(pd.Index(np.arange(40) % 2, name="customer"), append=True)
    assert LabelNull().fit(with_customers, y[::-1]).data_.y.tolist() == y.tolist()


def test_target_with_range_index_is_positional_for_duplicate_row_labels():
    table = pd.concat([X[:15].reset_index(drop=True), X[15:].reset_index(drop=True)])
    assert LabelNull().fit(table, Y.reset_index(drop=True)).data_.y.tolist() == Y.tolist()


def test_target_with_mismatched_index_requires_range_index():
    expected = run_label_test(X, Y).statistics_
    assert np.array_equal(run_label_test(X, Y.reset_index(drop=True)).statistics_, expected)
    with pytest.raises(ValueError, match=r"index of y does not name each row.*y.to_numpy\(\)"):
        run_label_test(X, Y.rename({"r0": "other"}))


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([23, 31, 35, 42, 47, 55, 61, 68], "continuous"),
        ([Decimal(value) / 10 for value in range(8)], "continuous"),
        (np.arange(10.0), "continuous"),
        (pd.date_range("2020-01-01", periods=8), "continuous"),
        (pd.Series(pd.date_range("2020-01-01", periods=8, tz="UTC")), "continuous"),
        (pd.date_range("2020-01-01", periods=8).date, "continuous"),
        (np.arange(20, 60).repeat(6), "continuous"),
        (RNG.poisson(8, 300), "continuous"),
        (np.arange(12).repeat(30), "classes"),
        (np.arange(1.0, 21).repeat(5), "classes"),
        ([10, 10, 20, 20, 50, 50], "classes"),
        (pd.Categorical([1.5, 2.5, 3.5]), "classes"),
    ],
)
def test_target_type_is_inferred(y, expected):
    assert LabelNull().fit(np.zeros((len(y), 1)), y).target_type_ == expected


def test_target_with_few_unique_numbers_is_continuous():
    ages = np.array([23, 31, 35, 42, 47, 55, 61, 68])
    test = run_label_test(ages[:, None] + RNG.normal(size=(8, 1)), ages, n_resamples=999)
    assert test.adjusted_pvalues_[0] <= 0.002


def test_target_with_twelve_integer_classes_is_categorical():
    rng = np.random.default_rng(0)
    y = np.arange(12).repeat(30)
    features = rng.normal(size=(12, 50))[y] + rng.normal(size=(360, 50))
    assert run_label_test(features, y).significant_.all()


def test_target_type_overrides_inference():
    y = np.arange(40) % 4
    for target_type, name in (("classes", "welch_f"), ("continuous", "pearson_r")):
        test = run_label_test(X, y, null=LabelNull(target_type=target_type))
        assert set(test.summary()["statistic_name"]) == {name}
    with pytest.raises(ValueError, match="'continuous' needs numbers, but y holds 'a'"):
        LabelNull(target_type="continuous").fit(X, list("abcd") * 10)
    with pytest.raises(ValueError, match="target_type must be one of"):
        LabelNull(target_type="ordinal").fit(X, y)


LEVELS = ["untreated", "treated"]
CODES = Y.to_numpy(np.int8)


@pytest.mark.parametrize(
    "y",
    [
        pl.Series(np.array(LEVELS)[CODES], dtype=pl.Enum(LEVELS)),
        pa.chunked_array([pa.DictionaryArray.from_arrays(CODES, LEVELS, ordered=True)]),
        pd.Categorical.from_codes(CODES, LEVELS),
        pd.Series(pd.Categorical.from_codes(CODES, LEVELS)),
    ],
    ids=lambda y: type(y).__module__,
)
def test_target_classes_preserve_declared_order(y):
    best = run_label_test(X, y).summary().iloc[0]
    assert best["t"] > 0
    assert best["favors"] == "treated"
    assert best["mean_treated"] == pytest.approx(X["c0"][Y].mean())
    assert best["mean_untreated"] == pytest.approx(X["c0"][~Y].mean())


@pytest.mark.parametrize("statistic", ["association", "student", "rank"])
@pytest.mark.parametrize(
    ("sign", "alternative", "expected"),
    [(1, "greater", 0.05), (-1, "greater", 1), (-1, "less", 0.05), (-1, "auto", 0.1)],
)
def test_association_explicit_alternative_is_one_tailed(statistic, sign, alternative, expected):
    column = sign * np.arange(6.0)[:, None]
    test = run_label_test(column, [0, 0, 0, 1, 1, 1], None, statistic, alternative=alternative)
    assert test.adjusted_pvalues_ == pytest.approx(expected)


@pytest.mark.parametrize(
    ("miner", "statistic"), [(ItemsetMiner(1, 1, 1), "fisher"), (LinearRegression(), "importance")]
)
def test_fisher_and_importance_explicit_alternative_is_one_tailed(miner, statistic):
    features = (X > 0).astype(int)
    for alternative, expected in (("greater", False), ("less", True), ("auto", True)):
        test = run_label_test(features, 1 - CODES, miner, statistic, alternative=alternative)
        assert test.significant_[np.abs(test.statistics_).argmax()] == expected


@ignore_small_design
@pytest.mark.parametrize("statistic", ["association", "student"])
@pytest.mark.parametrize("seed", [6, 7])
def test_label_null_min_pvalue_with_three_pairs(statistic, seed):
    noise = np.random.default_rng(seed).normal(8, size=(6, 20_000))
    noise[3:, 0] = noise[:3, 0] + 1 + 1e-4 * np.arange(3)
    null = LabelNull(strata=[0, 1, 2] * 2)
    test = run_label_test(noise, list("aaabbb"), None, statistic, null, n_resamples=999)
    assert test.statistics_.max() > 1000
    assert test.adjusted_pvalues_.min() == 0.25
    assert test.n_resamples_ == 7


def test_label_null_counts_ties_at_large_t():
    column = np.r_[np.zeros(4), np.ones(4)] * 1e3 + RNG.normal(8, size=8)
    y = np.arange(8) // 4
    pvalues = [
        run_label_test(column[:, None], y, n_resamples=59, random_state=seed).adjusted_pvalues_
        for seed in range(40)
    ]
    assert np.mean(pvalues) == pytest.approx((1 + 59 * 2 / 70) / 60, rel=0.25)


def test_label_null_warns_on_too_few_arrangements():
    with pytest.warns(UserWarning, match="only 6 distinct arrangements of y.*more rows"):
        run_label_test(X[:4], [0, 0, 1, 1])


@pytest.mark.parametrize("n_resamples", [999, "auto"])
def test_label_null_enumeration_equals_scipy_exact_test(n_resamples):
    column = X["c1"].to_numpy()[:11]
    y = np.arange(11) >= 4
    test = run_label_test(column[:, None], y, alternative="greater", n_resamples=n_resamples)
    expected = stats.permutation_test(
        [column[y], column[~y]],
        lambda a, b, axis: stats.ttest_ind(a, b, axis=axis, equal_var=False).statistic,
        alternative="greater",
    )
    assert test.adjusted_pvalues_ == pytest.approx(expected.pvalue)
    assert test.n_resamples_ == 329
    assert test.summary()["pvalue_se"][0] == 0


def test_label_null_enumeration_visits_each_arrangement_once():
    y = list("abcaabab")
    strata = np.array([0, 0, 0, 0, 1, 1, 1, 1])
    targets = []

    def record_target(mined, X, y):
        targets.append(tuple(y))
        return float(len(targets))

    run_label_test(X[:8], y, None, record_target, LabelNull(strata), n_resamples=999)
    halves = (set(itertools.permutations(half)) for half in (y[:4], y[4:]))
    assert sorted(targets) == sorted(first + second for first, second in itertools.product(*halves))


@pytest.mark.parametrize("is_symmetric", [True, False])
def test_label_null_permutes_rows_and_columns_of_square_target(is_symmetric):
    distances = spatial.distance.cdist(X, X)
    distances = distances if is_symmetric else np.triu(distances)
    (sample,) = LabelNull(random_state=0).fit(X, distances).sample()
    assert not sample.diagonal().any()
    assert np.array_equal(np.sort(sample, axis=None), np.sort(distances, axis=None))
    assert not np.array_equal(sample, distances)
    labeled = pd.DataFrame(distances, X.index, X.index).iloc[::-1, ::-1]
    assert np.array_equal(LabelNull().fit(X, labeled).data_.y, distances)
