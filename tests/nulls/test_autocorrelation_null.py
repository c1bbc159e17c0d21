"""Tests of AutocorrelationNull: what its samples keep, its error rates and its input checks."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import signal, stats
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge
from sklearn.utils.class_weight import compute_sample_weight
from support import assert_type_one_error_rate, estimate_rejection_rate, run_test

from skperm import AutocorrelationNull, HoldoutWrapper, ItemsetMiner, SignificanceWrapper

ROW_COUNT = 100
STEPS = np.arange(ROW_COUNT)
DATES = pd.date_range("2001-01-01", periods=ROW_COUNT, freq="MS")
POINTS = np.random.default_rng(0).random((ROW_COUNT, 2))
FIELD_FACTOR = np.linalg.cholesky(np.exp(-cdist(POINTS, POINTS) / 0.2))
in_time_and_space = pytest.mark.parametrize("coordinates", [None, POINTS], ids=["time", "space"])


def make_noise(seed, column_count=3):
    return np.random.default_rng(seed).normal(size=(ROW_COUNT, column_count))


def make_walks(seed):
    return make_noise(seed).cumsum(axis=0)


def make_fields(seed):
    return FIELD_FACTOR @ make_noise(seed)


def draw_sample(X, y=None, **options):
    return AutocorrelationNull(**options).fit(X, y).sample(random_state=0)[0]


def compute_autocorrelation(values):
    return stats.pearsonr(values[1:], values[:-1]).statistic


def test_autocorrelation_null_keeps_autocorrelation_and_removes_correlation():
    noise = np.random.default_rng(0).normal(size=2000)
    series = signal.lfilter([1], [1, -0.8], noise)
    sample = draw_sample(np.column_stack([series, series]))
    np.testing.assert_allclose(compute_autocorrelation(sample), 0.8, atol=0.03)
    np.testing.assert_allclose(sample.mean(axis=0), series.mean())
    assert abs(np.corrcoef(sample.T)[0, 1]) < 0.2


@pytest.mark.kernel
def test_autocorrelation_null_draws_each_sign_shift_and_direction():
    series = make_noise(0)[:10, 0]
    basis = np.linalg.qr(np.vander(np.arange(10.0), 5, increasing=True))[0].T
    terms = (basis @ series)[:, None] * basis
    remainder = series - terms.sum(axis=0)
    expected = [
        terms[:3].sum(axis=0) + cubic * terms[3] + quartic * terms[4] + np.roll(ordered, shift)
        for cubic in (-1, 1)
        for quartic in (-1, 1)
        for ordered in (remainder, remainder[::-1])
        for shift in range(10)
    ]
    samples = AutocorrelationNull().fit(series[:, None]).sample(2000, random_state=0)
    distances = cdist(np.squeeze(samples), expected)
    assert distances.min(axis=1).max() < 1e-9
    assert stats.chisquare(np.bincount(distances.argmin(axis=1), minlength=80)).pvalue > 1e-3


@pytest.mark.parametrize("period", [2, 7, 12, 30.5])
@pytest.mark.parametrize("has_gaps", [False, True])
def test_autocorrelation_null_keeps_trend_and_season(period, has_gaps):
    course = 20 * np.cos(2 * np.pi * STEPS / period + 1) + (STEPS / 10) ** 2
    X = pd.DataFrame(course[:, None] + make_noise(0), DATES)
    rows = np.delete(STEPS, [5, 40, 41, 42, 77] if has_gaps else [])
    deviations = draw_sample(X.iloc[rows]).to_numpy() - course[rows, None]
    np.testing.assert_allclose(deviations.std(axis=0), 1, atol=0.25)
    assert np.std(deviations - make_noise(0)[rows]) > 1


def test_autocorrelation_null_keeps_spatial_autocorrelation():
    def compute_semivariance(values):
        first, second = np.nonzero(cdist(POINTS, POINTS) < 0.1)
        return np.mean((values[first] - values[second]) ** 2)

    X = FIELD_FACTOR @ make_noise(0, column_count=30)
    samples = AutocorrelationNull(POINTS).fit(X).sample(20, random_state=0)
    semivariances = list(map(compute_semivariance, samples))
    assert np.mean(semivariances) == pytest.approx(compute_semivariance(X), rel=0.1)
    assert np.std(samples[0] - X) > 0.5


def test_autocorrelation_null_keeps_values_of_skewed_fields():
    counts = np.random.default_rng(0).poisson(np.exp(2 * make_fields(0)))
    sample = draw_sample(counts, coordinates=POINTS)
    assert np.array_equal(np.sort(sample, axis=0), np.sort(counts, axis=0))
    assert not np.array_equal(sample, counts)


@in_time_and_space
def test_autocorrelation_null_keeps_class_counts_in_each_stratum(coordinates):
    noise = make_noise(0)
    X = pd.get_dummies(pd.qcut(noise[:, 0], 3, labels=["a", "b", "c"]), prefix="level")
    X["state"] = pd.qcut(noise[:, 1], 4, labels=["w", "x", "y", "z"])
    X.loc[:4, "state"] = None
    X["flag"] = noise[:, 2] > 1
    X["value"] = make_walks(1)[:, 0]
    X["constant"] = 0.1
    strata = STEPS % 3
    sample = draw_sample(X, coordinates=coordinates, strata=strata)
    assert sample.dtypes.equals(X.dtypes)
    assert sample.filter(like="level").sum(axis=1).eq(1).all()
    assert sample["constant"].eq(0.1).all()
    for name in ("level_a", "level_b", "state", "flag"):
        assert pd.crosstab(strata, sample[name]).equals(pd.crosstab(strata, X[name]))
        assert not sample[name].equals(X[name])


@in_time_and_space
def test_autocorrelation_null_randomizes_strata_alike(coordinates):
    walks = make_walks(0)
    X = np.vstack([walks, walks + 5, walks[:1], walks[:2]])
    strata = np.repeat([0, 1, 2, 3], [ROW_COUNT, ROW_COUNT, 1, 2])
    if coordinates is not None:
        coordinates = np.vstack([POINTS, POINTS, POINTS[:3]])
    sample = draw_sample(X, coordinates=coordinates, strata=strata)
    np.testing.assert_allclose(sample[strata == 1], sample[strata == 0] + 5, atol=1e-9)
    np.testing.assert_allclose(sample[strata > 1], X[strata > 1])
    assert not np.allclose(sample, X)


@pytest.mark.parametrize(
    "index",
    [
        DATES,
        DATES.tz_localize("Europe/Helsinki"),
        DATES.to_period("M"),
        DATES.strftime("%Y-%m-%d"),
        pd.Index(DATES.date),
        DATES - DATES[0],
        pd.Index(1900 + STEPS, name="Year"),
        pd.MultiIndex.from_product([["site"], DATES]),
    ],
    ids=lambda index: str(index.dtype),
)
def test_autocorrelation_null_reads_time_stamps_from_index(index):
    X = pd.DataFrame(make_walks(0), index)
    np.testing.assert_allclose(draw_sample(X), draw_sample(make_walks(0)))
    assert draw_sample(X[::-1]).equals(draw_sample(X)[::-1])
    with pytest.raises(ValueError, match="time stamps in X's index are not in order"):
        draw_sample(X.sample(frac=1, random_state=0))


@pytest.mark.parametrize("coordinates", [STEPS, POINTS], ids=["line", "plane"])
def test_autocorrelation_null_matches_coordinates_by_index(coordinates):
    X = pd.DataFrame(make_fields(0))
    shuffled = X.sample(frac=1, random_state=0)
    sample = draw_sample(shuffled, coordinates=pd.DataFrame(coordinates))
    pd.testing.assert_frame_equal(sample.sort_index(), draw_sample(X, coordinates=coordinates))


def test_autocorrelation_null_reads_polars_time_stamps():
    X = pl.DataFrame(make_walks(0))
    dates = pl.Series(DATES.date.tolist())
    np.testing.assert_allclose(draw_sample(X, coordinates=dates), draw_sample(make_walks(0)))
    with pytest.raises(ValueError, match="Column 'date' holds time stamps"):
        draw_sample(X.with_columns(date=dates))


def test_autocorrelation_null_ignores_unit_and_origin_of_coordinates():
    sample = draw_sample(make_fields(0), coordinates=1000 * POINTS + 6e6)
    np.testing.assert_allclose(sample, draw_sample(make_fields(0), coordinates=POINTS), atol=1e-6)


@in_time_and_space
@pytest.mark.parametrize("labels", [["no", "yes"], [3, 5, 8], [False, True]], ids=str)
def test_autocorrelation_null_keeps_labels_of_target(coordinates, labels):
    y = pd.Series(np.array(labels)[pd.qcut(make_noise(0)[:, 0], len(labels), False)], name="y")
    sample = draw_sample(["text"] * ROW_COUNT, y, coordinates=coordinates, randomize="y")
    assert sample.value_counts().sort_index().equals(y.value_counts().sort_index())
    assert sample.index.equals(y.index)
    assert not sample.equals(y)


@pytest.mark.parametrize("randomize", ["X", "y"])
def test_autocorrelation_null_association_scores_its_own_samples(randomize):
    X = make_walks(0)
    y = make_walks(1)[:, 0]
    null = AutocorrelationNull(randomize=randomize)
    test = run_test(X, None, null, y=y, correction="max")
    expected = run_test(
        X, None, null, lambda _, X, y: abs(stats.pearsonr(X.T, y, axis=1)[0]).max(), y=y
    )
    assert test.statistic_ == "association"
    np.testing.assert_allclose(test.null_distribution_, expected.null_distribution_)


def test_autocorrelation_null_fisher_scores_its_own_samples():
    def compute_best_score(mined, X, y):
        tables = (stats.contingency.crosstab(column, y).count for column in X.T)
        return max(-np.log10(stats.fisher_exact(table).pvalue) for table in tables)

    X = make_walks(0) > make_walks(0).mean(axis=0)
    y = X[:, 0] ^ (STEPS % 17 == 0)
    null = AutocorrelationNull(randomize="y")
    test = run_test(X, ItemsetMiner(1, min_len=1, max_len=1), null, y=y, n_resamples=19)
    expected = run_test(X, None, null, compute_best_score, y=y, n_resamples=19)
    assert test.statistic_ == "fisher"
    np.testing.assert_allclose(test.null_distribution_, expected.null_distribution_, atol=1e-8)


def test_autocorrelation_null_finds_planted_itemset():
    X = make_noise(0, 6) > 0.5
    X[:, 1] = X[:, 0] ^ (STEPS % 17 == 0)
    test = run_test(X, ItemsetMiner(5, max_len=2), AutocorrelationNull())
    assert test.patterns_[test.significant_].tolist() == [frozenset({0, 1})]


@pytest.mark.parametrize("statistic", ["cv_score", "importance"])
def test_autocorrelation_null_finds_predictive_model(statistic):
    X = make_noise(0)
    y = 3 * X[:, 0] + make_noise(1)[:, 0]
    test = run_test(X, Ridge(), AutocorrelationNull(randomize="y"), statistic, y, n_resamples=19)
    assert np.flatnonzero(test.significant_).tolist() == [0]


def test_autocorrelation_null_moves_class_weights_with_labels():
    def count_mismatches(X, y, sample_weight):
        return np.sum(~np.isclose(sample_weight, compute_sample_weight("balanced", y)))

    y = make_noise(0)[:, 0] > 1
    test = SignificanceWrapper(
        count_mismatches, AutocorrelationNull(randomize="y"), lambda mined, X: mined, n_resamples=19
    )
    with pytest.warns(UserWarning, match="same value"):
        test.fit(make_noise(1), y, sample_weight=compute_sample_weight("balanced", y))
    assert not test.null_distribution_.any()


def test_autocorrelation_null_target_type_overrides_classes():
    y = np.random.default_rng(0).integers(4, size=ROW_COUNT)
    for target_type, expected in (("auto", "anova_f"), ("continuous", "pearson_r")):
        null = AutocorrelationNull(randomize="y", target_type=target_type)
        test = run_test(make_noise(0), None, null, "student", y, n_resamples=19)
        assert set(test.summary()["statistic_name"]) == {expected}


def test_autocorrelation_null_studentized_finds_pair_beside_trends():
    X = make_noise(0, column_count=4)
    X[:, 1] += X[:, 0]
    X[:, 2:] += STEPS[:, None]
    test = run_test(X, None, AutocorrelationNull(), "correlation", correction="studentized")
    assert test.patterns_[test.significant_].tolist() == [(0, 1)]


def test_autocorrelation_null_result_is_independent_of_n_jobs():
    serial, parallel = (
        run_test(make_walks(0), None, AutocorrelationNull(), "correlation", n_jobs=n_jobs)
        for n_jobs in (1, 2)
    )
    assert np.array_equal(serial.null_distribution_, parallel.null_distribution_)


def test_autocorrelation_null_controls_error_rate_of_drifting_seasonal_walks():
    def make_data(seed):
        return make_walks(seed) + (STEPS + 5 * np.sin(STEPS / 2))[:, None]

    assert_type_one_error_rate(make_data, 200, None, AutocorrelationNull(), "correlation")


@pytest.mark.long
@pytest.mark.parametrize(
    ("make_data", "coordinates"),
    [
        (make_fields, POINTS),
        (lambda seed: np.exp(make_fields(seed)), POINTS),
        (lambda seed: make_noise(seed) + STEPS[:, None] / 30 > 1.5, None),
    ],
    ids=["fields", "skewed fields", "0/1 trends"],
)
def test_autocorrelation_null_controls_error_rate(make_data, coordinates):
    null = AutocorrelationNull(coordinates)
    assert_type_one_error_rate(make_data, 200, None, null, "correlation")


@in_time_and_space
def test_autocorrelation_null_detects_dependence(coordinates):
    def make_data(seed):
        X = make_fields(seed)
        X[:, 1] += 1.5 * X[:, 0]
        return X

    null = AutocorrelationNull(coordinates)
    assert estimate_rejection_rate(make_data, 20, None, null, "correlation") >= 0.8


@in_time_and_space
def test_holdout_refuses_autocorrelation_null(coordinates):
    test = HoldoutWrapper(None, AutocorrelationNull(coordinates), "correlation")
    with pytest.raises(ValueError, match="A holdout would split"):
        test.fit(make_walks(0))


def replace_row(values, row):
    return np.concatenate([values[:7], [row], values[8:]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"coordinates": replace_row(POINTS, POINTS[2])}, "duplicate values for rows 2 and 7"),
        ({"coordinates": replace_row(POINTS, [0, np.nan])}, "missing or infinite value for row 7"),
        ({"coordinates": replace_row(STEPS, np.inf)}, "missing or infinite value for row 7"),
        ({"coordinates": DATES.where(STEPS != 7)}, "missing or infinite value for row 7"),
        ({"coordinates": DATES[STEPS // 2]}, "duplicate values for rows 0 and 1"),
        ({"coordinates": DATES[np.roll(STEPS, 5)]}, "time stamps in coordinates are not in order"),
        ({"coordinates": replace_row(STEPS, 10**9)}, "too irregular"),
        ({"coordinates": POINTS[1:]}, "a row for each of 100 rows"),
        ({"coordinates": DATES.strftime("%d/%m/%Y")}, "Parse dates"),
        ({"coordinates": pd.DataFrame({"x": STEPS, "date": DATES})}, "column 'date' has dtype"),
        ({"strata": STEPS // 9}, "too short .* largest of the strata has 9"),
        ({"randomize": "x"}, "randomize must be one of"),
        ({"randomize": "y"}, "requires y"),
    ],
)
def test_autocorrelation_null_invalid_parameter_raises(options, message):
    with pytest.raises(ValueError, match=message):
        draw_sample(make_walks(0), **options)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (make_walks(0)[:9], "too short .* X has 9"),
        (replace_row(make_walks(0), [0, np.nan, 0]), "NaN in column 1, row 7"),
        (pd.DataFrame({"a": replace_row(STEPS, np.nan), "b": "x"}), "NaN in column 'a', row 7"),
        (pd.DataFrame({"a": STEPS, "day": DATES}), "Column 'day' holds time stamps"),
        (pd.DataFrame({"a": STEPS, "day": DATES.astype(str)}), "Column 'day' holds time stamps"),
        (pd.DataFrame({"id": map(str, range(101))}), "'id' has 101 classes"),
    ],
)
def test_autocorrelation_null_invalid_table_raises(X, message):
    with pytest.raises(ValueError, match=message):
        draw_sample(X)


def test_autocorrelation_null_refuses_too_many_points():
    points = np.random.default_rng(0).random((5001, 2))
    with pytest.raises(ValueError, match=r"5,001 points .* limit is 5,000"):
        draw_sample(points, coordinates=points)
