"""Tests of MeanVarNull: invariants, calibration, power and published results."""

from functools import partial

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from support import (
    assert_type_one_error_rate,
    compute_reference_moment_errors,
    estimate_rejection_rate,
    get_profiles,
    load_table,
    make_dataframe,
    run_test,
)

from skperm import MeanVarNull
from skperm.datasets import make_margin_noise

METHODS = ["exchange", "rotation", "mask", "discretized"]
X = make_margin_noise(random_state=0)

# Matrices A and B of Ojala, Vuokko, Kallio, Haiminen and Mannila's poster, by columns.
POSTER_XY = [[46, 44, 74, 4, 75, 85, 80, 70, 30, 57], [36, 29, 87, 6, 66, 81, 98, 72, 37, 41]]
POSTER_A = [
    [21, 64, 32, 96, 73, 41, 74, 27, 44, 93],
    [68, 21, 84, 63, 13, 21, 61, 63, 37, 58],
    [45, 4, 3, 31, 1, 38, 68, 9, 4, 61],
]
POSTER_B = [
    [56, 49, 90, 3, 68, 83, 88, 67, 37, 46],
    [51, 52, 79, 11, 75, 81, 90, 79, 35, 44],
    [53, 38, 80, 5, 71, 90, 81, 63, 43, 41],
]


def mark_long(*values):
    return [pytest.param(value, marks=pytest.mark.long) for value in values]


@pytest.mark.parametrize("method", METHODS)
def test_meanvar_null_samples_are_centered_and_mixed(method):
    null = MeanVarNull(method, random_state=0).fit(X)
    samples = np.array(null.sample(300))
    profiles = get_profiles(null._chain.moments)
    errors = np.array(
        [compute_reference_moment_errors(sample, X, profiles) for sample in samples[:100]]
    )
    assert np.sqrt(np.mean(errors.mean(axis=0) ** 2)) < 0.12
    assert np.sqrt(np.mean(errors[:, :40, 2] ** 2)) == pytest.approx(
        null.errors_["rms"]["row variance"], rel=0.2
    )
    assert null.errors_["rms"].max() < 0.55
    assert 0.01 < null.acceptance_rate_ < 0.7
    assert np.mean(samples != X) > 0.9
    if method == "mask":
        assert X.min() <= samples.min() < samples.max() <= X.max()
        np.testing.assert_allclose(samples[0].sum(axis=0), X.sum(axis=0))
    else:
        assert np.array_equal(np.sort(samples[0], axis=None), np.sort(X, axis=None))


def test_meanvar_null_discretized_preserves_bin_counts():
    (sample,) = MeanVarNull("discretized", n_bins=2).fit(X).sample()
    for axis in (0, 1):
        assert np.array_equal(*(np.sum(np.median(X) < Y, axis=axis) for Y in (sample, X)))


@pytest.mark.parametrize("method", METHODS)
def test_meanvar_null_preserves_missing_and_constant_cells(method):
    data = X.copy()
    data[3] = 0.1
    data[:, 5] = 0.1
    data[7] = np.nan
    data[10:20:2, 2] = np.nan
    (sample,) = MeanVarNull(method, random_state=0).fit(data).sample()
    is_fixed = np.isnan(data) | (data == 0.1)
    np.testing.assert_array_equal(sample[is_fixed], data[is_fixed])
    assert np.mean(sample[~is_fixed] != data[~is_fixed]) > 0.85
    assert np.isfinite(sample[~is_fixed]).all()


def test_meanvar_null_handles_integers_outliers_and_unequal_scales():
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.exp(X / 2))
    outlier = X.copy()
    outlier[4, 4] = 1e6
    for data in (counts, outlier, rng.normal(5, 1, (60, 6)) * 100.0 ** np.arange(6), X * 1e-150):
        null = MeanVarNull(random_state=0).fit(data)
        (sample,) = null.sample()
        assert sample.dtype == data.dtype
        assert np.mean(sample != data) > 0.4
        # Without slopes, errors are relative to the total std of each row and column.
        no_slopes = [np.zeros(n) for n in data.shape[::-1]]
        errors = compute_reference_moment_errors(sample / data.max(), data / data.max(), no_slopes)
        assert np.abs(errors[:, [0, 2]]).max() < 2.5


def test_meanvar_null_preserves_values_of_tied_rows():
    data = X - X.mean(axis=0)
    data[:5] = np.eye(5, 12) * np.linspace(0.4, 2, 5)[:, None]
    data -= data.mean(axis=1, keepdims=True)
    samples = np.array(MeanVarNull(random_state=0).fit(data).sample(30))
    assert np.all(np.sort(samples[:, :5]) == np.sort(data[:5]))
    assert np.mean(samples[:, :5].argmax(axis=2) != np.arange(5)) > 0.5


def test_meanvar_null_constant_matrix_warns():
    with pytest.warns(ConvergenceWarning, match="cannot move"):
        assert MeanVarNull().fit(np.ones((3, 3))).acceptance_rate_ == 0


def compute_top_eigenvalue(_, table):
    return np.linalg.eigvalsh(table.T @ table)[-1]


@pytest.mark.parametrize("kind", ["additive", *mark_long("row_scales", "heavy_tails")])
@pytest.mark.parametrize("shape", [(8, 6), pytest.param((40, 12), marks=pytest.mark.long)])
def test_meanvar_null_calibration(shape, kind):
    def make_noise(seed):
        return make_margin_noise(shape, kind, random_state=seed)

    assert_type_one_error_rate(make_noise, 200, None, MeanVarNull(), "row_correlation")


def make_skewed_counts(seed, depth_std):
    rng = np.random.default_rng(seed)
    logs = rng.normal(1, 1.5, (100, 1)) + rng.normal(0, depth_std, 24)
    values = np.log1p(rng.poisson(np.exp(logs)))
    return values - values.mean(axis=1, keepdims=True)


def make_unequal_skew(seed):
    rng = np.random.default_rng(seed)
    noise = rng.lognormal(0, rng.uniform(0.2, 1, (100, 1)), (100, 20))
    return rng.normal(size=(100, 1)) + rng.normal(size=20) + noise


def shuffle_rows(genes, seed):
    """Return up to 150 random rows of `genes`, each permuted, cut to 38 columns and centered."""
    rng = np.random.default_rng(seed)
    values = rng.permuted(rng.permutation(genes)[:150], axis=1)[:, :38]
    return values - values.mean(axis=1, keepdims=True)


NOISE_FACTORIES = {
    "counts": lambda: partial(make_skewed_counts, depth_std=0),
    "unequal depths": lambda: partial(make_skewed_counts, depth_std=0.5),
    "unequal skew": lambda: make_unequal_skew,
    "golub": lambda: partial(shuffle_rows, load_table("golub").to_numpy()),
    "digits": lambda: partial(shuffle_rows, load_digits().data.T),
}


@pytest.mark.long
@pytest.mark.parametrize("kind", NOISE_FACTORIES)
def test_meanvar_null_calibration_on_skewed_data(kind):
    assert_type_one_error_rate(NOISE_FACTORIES[kind](), 200, None, MeanVarNull(), "row_correlation")


@pytest.mark.parametrize(
    "kind", ["counts", "golub", *mark_long("unequal depths", "unequal skew", "digits")]
)
def test_meanvar_null_power_on_skewed_data(kind):
    make_noise = NOISE_FACTORIES[kind]()

    def make_signal(seed):
        """Return noise in which a row of median std is a copy of another row."""
        table = make_noise(seed)
        # Drop nearly constant rows: they correlate perfectly under the null and mask the copy.
        table = table[np.sum(table > table.min(axis=1, keepdims=True), axis=1) > 2]
        first, second = np.argsort(table.std(axis=1))[len(table) // 2 :][:2]
        table[second] = table[first]
        return table

    assert estimate_rejection_rate(make_signal, 5, None, MeanVarNull(), "row_correlation") >= 0.8


@pytest.mark.parametrize(
    "data", [load_iris().data, make_margin_noise((120, 24), random_state=0)], ids=["iris", "noise"]
)
@pytest.mark.long
def test_meanvar_null_auto_steps_are_stable_and_mix(data):
    orders = (np.random.default_rng(seed).permutation(len(data))[3:] for seed in range(6))
    nulls = [MeanVarNull().fit(data[rows]) for rows in orders]
    steps = [null.n_steps_ for null in nulls]
    assert max(steps) <= 2 * min(steps)
    chain = nulls[0]._chain
    default_distance, plateau_distance = (
        np.mean(
            [chain.compute_distance(chain.run(chain.start(0), seed, 0, n)) for seed in range(20)]
        )
        for n in (steps[0], 10 * steps[0])
    )
    assert default_distance > 0.9 * plateau_distance


def make_large_noise(seed):
    return make_margin_noise((100, 60), random_state=seed)


@pytest.mark.long
def test_meanvar_null_calibration_of_top_eigenvalue():
    assert (
        estimate_rejection_rate(make_large_noise, 200, None, MeanVarNull(), compute_top_eigenvalue)
        <= 0.1
    )


@pytest.mark.long
def test_meanvar_null_without_centering_rejects_noise(monkeypatch):
    assert (
        estimate_rejection_rate(make_large_noise, 10, None, MeanVarNull(), compute_top_eigenvalue)
        <= 0.1
    )
    monkeypatch.setattr(
        "skperm.nulls._real.meanvar.center_constraints", lambda *args, **options: None
    )
    assert (
        estimate_rejection_rate(make_large_noise, 10, None, MeanVarNull(), compute_top_eigenvalue)
        >= 0.9
    )


@pytest.mark.parametrize("method", [METHODS[0], *mark_long(*METHODS[1:])])
def test_meanvar_null_power(method):
    def compute_interaction(_, table):
        return compute_top_eigenvalue(
            _, table - table.mean(axis=0) - table.mean(axis=1)[:, None] + table.mean()
        )

    def make_signal(seed):
        return make_margin_noise(signal=1, random_state=seed)

    assert (
        estimate_rejection_rate(make_signal, 10, None, MeanVarNull(method), compute_interaction)
        >= 0.9
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("scale", "shift"), [(0.01, 0), pytest.param(-3e7, 1e12, marks=pytest.mark.long)]
)
def test_meanvar_null_matches_published_matrices(method, scale, shift):
    def compute_xy_correlation(_, table):
        return np.corrcoef(table.T)[0, 1]

    tables = (np.transpose(POSTER_XY + rest) * scale + shift for rest in (POSTER_A, POSTER_B))
    a, b = (
        run_test(t, None, MeanVarNull(method), compute_xy_correlation, n_resamples=999)
        for t in tables
    )
    assert a.adjusted_pvalues_ <= 0.01
    assert b.adjusted_pvalues_ >= 0.2


def test_meanvar_null_published_noise_is_not_significant():
    rng = np.random.default_rng(0)
    for data in (rng.normal(size=(100, 100)), rng.normal(size=(1000, 10)) + rng.normal(size=10)):
        assert not run_test(data, None, MeanVarNull(), "row_correlation").significant_.any()


def test_meanvar_null_golub_row_correlation_is_significant():
    test = run_test(
        load_table("golub")[:600], None, MeanVarNull(), "row_correlation", n_resamples=99
    )
    assert test.adjusted_pvalues_.min() == 0.01


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (make_dataframe(X).assign(c3=np.inf), {}, "infinity in column 'c3'"),
        (make_dataframe(X).assign(gene="abc"), {}, "'gene' holds text"),
        (X[:1], {}, "2 rows and 2 columns"),
        (X[:, :1], {}, "2 rows and 2 columns"),
        (X, {"method": "swap"}, "method must be one of"),
        (X, {"tolerance": 0}, "tolerance == 0"),
        (X, {"n_bins": 0}, "n_bins == 0"),
    ],
)
def test_meanvar_null_invalid_input_raises(data, options, message):
    with pytest.raises(ValueError, match=message):
        MeanVarNull(**options).fit(data)
