"""Tests of subgroups against a target: scores, p-values, the summary, Pipelines and the holdout."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from subgroup_support import make_mixed_table, match_subgroups
from support import get_data_path, run_test

from skperm import HoldoutWrapper, LabelNull, SignificanceWrapper, SubgroupMiner
from skperm.statistics._targets import subgroup_sums

TABLE = make_mixed_table(0)
NOISE = np.random.default_rng(1).normal(size=len(TABLE))
TARGETS = {"binary": NOISE > 0.3, "classes": np.digitize(NOISE, [-0.5, 0.5]), "continuous": NOISE}
STRATA = TABLE["Smoker"].to_numpy()
LARGE_TABLE = make_mixed_table(2, 1500)
IS_PLANTED = ((LARGE_TABLE["Home"] == "rent") & LARGE_TABLE["Income"].isna()).to_numpy()
PLANTED_NAME = "Home = rent & Income is missing"


class RefittedMiner(SubgroupMiner):
    """A subclass, which a test fits again for every permutation."""


def run_subgroup_test(X, y, miner=None, null=None, statistic="auto", **options):
    return run_test(X, miner or SubgroupMiner(3, 3), null or LabelNull(), statistic, y, **options)


def make_planted_target(kind, seed=0):
    values = np.random.default_rng(seed).normal(size=len(IS_PLANTED)) + 1.5 * IS_PLANTED
    if kind == "continuous":
        return values
    return values > 0.8 if kind == "binary" else np.digitize(values, [-0.5, 0.8])


def compute_reference_score(kind, mask, y):
    if kind == "binary":
        return -np.log10(stats.fisher_exact(stats.contingency.crosstab(mask, y).count).pvalue)
    if kind == "classes":
        return stats.f_oneway(*(1.0 * mask[y == label] for label in np.unique(y))).statistic
    return abs(stats.pearsonr(1.0 * mask, y).statistic)


@pytest.mark.parametrize("kind", TARGETS)
def test_subgroup_scores_equal_scipy(kind):
    test = run_subgroup_test(TABLE, TARGETS[kind])
    masks = match_subgroups(TABLE, test.patterns_[::3])
    expected = [compute_reference_score(kind, mask, TARGETS[kind]) for mask in masks]
    np.testing.assert_allclose(test.statistics_[::3], expected, atol=1e-7)


@pytest.mark.parametrize("statistic", ["student", "rank"])
@pytest.mark.parametrize("kind", TARGETS)
def test_subgroup_scores_in_strata_equal_column_scores(kind, statistic):
    arguments = (LabelNull(STRATA), statistic)
    test = run_subgroup_test(TABLE, TARGETS[kind], None, *arguments, alternative="greater")
    columns = 1.0 * match_subgroups(TABLE, test.patterns_).T
    options = {"alternative": "greater", "correction": "max"}
    expected = run_test(columns, None, *arguments, TARGETS[kind], **options)
    np.testing.assert_allclose(test.statistics_, expected.statistics_, atol=1e-7)
    np.testing.assert_allclose(test.null_distribution_, expected.null_distribution_)


@pytest.mark.parametrize("max_grid_cells", [0, 2**18], ids=["row lists", "grids"])
def test_subgroup_sums_equal_matrix_product(monkeypatch, max_grid_cells):
    monkeypatch.setattr(subgroup_sums, "_MAX_GRID_CELLS", max_grid_cells)
    monkeypatch.setattr(subgroup_sums, "_CHUNK_COST", 2000)
    X = make_mixed_table(3, 1000)
    miner = SubgroupMiner(4, 6).fit(X)
    values = np.random.default_rng(0).normal(size=(len(X), 5))
    occurrences = subgroup_sums.SubgroupOccurrences(miner.table_)
    assert occurrences._grids.is_cheaper_than(miner.supports_.sum()) == bool(max_grid_cells)
    expected = match_subgroups(X, miner.patterns_) @ values
    np.testing.assert_allclose(occurrences.sum_rows(values), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "y"),
    [("binary", [1, 1, 1, 0, 0, 0, 0, 0, 0]), ("continuous", [1.5, 1.5, 2, 0, 0, 0, 0, 0, 0])],
)
def test_subgroup_pvalues_equal_enumeration(kind, y):
    X = TABLE.assign(Age=np.arange(len(TABLE)))[:9]
    test = run_subgroup_test(X, np.array(y), SubgroupMiner(2, 3), n_resamples=999)
    masks = match_subgroups(X, test.patterns_)
    targets = np.array([y, *set(itertools.permutations(y))])
    if kind == "binary":
        scores = np.empty((len(targets), len(masks)))
        for index, mask in enumerate(masks):
            probabilities = stats.hypergeom.pmf(np.arange(4), 9, 3, mask.sum())
            pvalues = (probabilities <= probabilities[:, None] + 1e-12) @ probabilities
            scores[:, index] = -pvalues[targets @ mask]
    else:
        scores = np.abs(stats.zscore(targets, axis=1) @ stats.zscore(1.0 * masks, axis=1).T)
    expected = np.mean(scores[1:].max(axis=1)[:, None] >= scores[0] - 1e-9, axis=0)
    assert expected.min() < 0.5
    np.testing.assert_allclose(test.adjusted_pvalues_, expected)


@pytest.mark.parametrize("alternative", ["auto", "two-sided"])
@pytest.mark.parametrize("strata", [None, STRATA], ids=["plain", "strata"])
@pytest.mark.parametrize("kind", TARGETS)
def test_subgroup_batches_equal_refitting(kind, strata, alternative):
    options = {"null": LabelNull(strata), "alternative": alternative, "alpha": 0.5}
    fast, general = (
        run_subgroup_test(TABLE, TARGETS[kind], cls(2, 3), n_resamples=7, **options)
        for cls in (SubgroupMiner, RefittedMiner)
    )
    np.testing.assert_allclose(fast.null_distribution_, general.null_distribution_, atol=1e-8)


@pytest.mark.parametrize("kind", TARGETS)
def test_subgroup_summary_lists_planted_subgroup_alone(kind):
    y = make_planted_target(kind)
    table = run_subgroup_test(LARGE_TABLE, y, SubgroupMiner(3, 4)).summary(as_text=True)
    assert table["significant"].sum() > 10
    assert table.query("significant and not redundant")["pattern"].tolist() == [PLANTED_NAME]
    top = table.iloc[0]
    assert top["size"] == IS_PLANTED.sum()
    if kind == "continuous":
        actual = top[["target_mean", "expected_mean"]].tolist()
    else:
        assert top["favors"] == str(y.max())
        actual = top[["target_rate", "expected_rate"]].tolist()
        y = y == y.max()
    assert actual == pytest.approx([y[IS_PLANTED].mean(), y.mean()])


def test_subgroup_summary_keeps_separate_effects():
    is_second = LARGE_TABLE["Smoker"] & (LARGE_TABLE["Home"] == "own")
    y = make_planted_target("continuous") - is_second
    test = run_subgroup_test(LARGE_TABLE, y, n_jobs=2)
    expected = {PLANTED_NAME, "Home = own & Smoker = True"}
    assert set(map(str, test.summary()["pattern"][:2])) == expected
    assert set(pickle.loads(pickle.dumps(test)).get_feature_names_out()) == expected


def test_subgroup_summary_gives_mean_of_dates():
    y = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(NOISE, unit="D"))
    top = run_subgroup_test(TABLE, y).summary().iloc[0]
    (mask,) = match_subgroups(TABLE, [top["pattern"]])
    assert abs(top["target_mean"] - y[mask].mean()) < pd.Timedelta(seconds=1)


@pytest.mark.parametrize("kind", ["binary", "continuous"])
def test_subgroup_test_ignores_effect_of_strata(kind):
    y = make_planted_target(kind)
    assert not run_subgroup_test(LARGE_TABLE, y, null=LabelNull(IS_PLANTED)).significant_.any()


def test_subgroup_test_permutes_unequal_groups():
    groups = np.arange(len(TABLE)).repeat(np.arange(len(TABLE)) % 9 + 4)
    X = TABLE.iloc[groups]
    y = TARGETS["binary"][groups]
    assert run_subgroup_test(X, y).significant_.any()
    test = run_subgroup_test(X, y, null=LabelNull(groups=groups))
    assert test.statistic_ == "association"
    assert not test.significant_.any()


@pytest.mark.parametrize("kind", TARGETS)
def test_subgroup_test_accepts_table_without_subgroups(kind):
    test = run_subgroup_test(np.ones((len(TABLE), 2)), TARGETS[kind])
    assert test.summary().empty
    assert test.transform(np.ones((3, 2))).shape == (3, 0)


def test_subgroup_test_passes_columns_through_pipeline():
    y = make_planted_target("binary")
    miner = SubgroupMiner(2, passthrough=True)
    test = SignificanceWrapper(miner, LabelNull(), n_resamples=39, random_state=0)
    selector = make_column_transformer(("passthrough", ["Age", PLANTED_NAME]))
    pipeline = make_pipeline(test, selector, LogisticRegression()).set_output(transform="pandas")
    assert pipeline.fit(LARGE_TABLE, y)[-1].coef_[0, 1] > 1
    X = TABLE.set_axis(TABLE.index + 5)
    expected = X.assign(**{PLANTED_NAME: (X["Home"] == "rent") & X["Income"].isna()})
    pd.testing.assert_frame_equal(pipeline[0].transform(X), expected)


@pytest.mark.parametrize("miner_type", [SubgroupMiner, RefittedMiner])
@pytest.mark.parametrize("kind", TARGETS)
def test_subgroup_holdout_keeps_cut_points_of_mined_rows(kind, miner_type):
    X = LARGE_TABLE.assign(Income=LARGE_TABLE["Income"].mask(IS_PLANTED, 1000))
    X["Age"] = np.random.default_rng(5).random(len(X)) + IS_PLANTED
    y = make_planted_target(kind)
    options = {"n_resamples": 19, "alpha": 0.1, "random_state": 0}
    test = HoldoutWrapper(miner_type(2), LabelNull(), **options).fit(X, y)
    rows = test.test_rows_
    assert test.patterns_[0] not in SubgroupMiner(2).fit(X.iloc[rows]).patterns_.tolist()
    masks = match_subgroups(X.iloc[rows], test.patterns_)
    expected = [compute_reference_score(kind, mask, y[rows]) for mask in masks]
    np.testing.assert_allclose(test.statistics_, expected, atol=1e-7)
    assert test.pvalues_.tolist() == [0.05]


@pytest.mark.long
@pytest.mark.parametrize("kind", TARGETS)
def test_subgroup_test_controls_type_one_error(kind):
    rng = np.random.default_rng(0)
    tests = (
        run_subgroup_test(TABLE, rng.permutation(TARGETS[kind]), n_resamples=19, random_state=seed)
        for seed in range(200)
    )
    pvalues = np.array([test.adjusted_pvalues_.min() for test in tests])
    assert np.mean(pvalues <= 0.05) <= 0.1
    assert 0.35 <= np.mean(pvalues <= 0.5) <= 0.65


def test_subgroup_test_finds_missing_income_in_credit():
    X = pd.read_csv(get_data_path("credit.csv.gz"))
    y = X.pop("Status")
    table = run_subgroup_test(X, y, SubgroupMiner(2)).summary(as_text=True)
    row = table.set_index("pattern").loc["Income is missing"]
    assert row[["significant", "size", "favors"]].tolist() == [True, 381, "bad"]
    assert row["target_rate"] == pytest.approx((y[X["Income"].isna()] == "bad").mean())
