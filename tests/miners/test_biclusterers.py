"""Tests of KMeansBiclustering and BiMDL."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import comb
from sklearn.cluster import AgglomerativeClustering, KMeans, SpectralCoclustering
from sklearn.metrics import consensus_score
from sklearn.mixture import GaussianMixture
from support import estimate_rejection_rate, load_table, make_binary_table, make_dataframe, run_test

from skperm import BiMDL, KMeansBiclustering, MeanVarNull, ShuffleNull, SwapNull
from skperm.datasets import make_binary_checkerboard, make_coherent_biclusters
from skperm.miners._biclusters.bimdl import _prune_overlapping
from skperm.statistics import evaluate

pytestmark = pytest.mark.kernel

NULLS = [*map(ShuffleNull, ["all", "rows", "columns"]), SwapNull()]
CHECKERBOARD, *BLOCKS = make_binary_checkerboard(random_state=0)
PLANTED, *PLANTED_BICLUSTERS = make_coherent_biclusters(random_state=0)


def compute_error(block, norm, axis=None):
    """Return the absolute deviation from the median if `norm` is "l1", else the squared error."""
    if norm == "l1":
        return np.abs(block - np.median(block, axis=axis)).sum()
    return np.sum((block - block.mean(axis=axis)) ** 2)


def enumerate_bipartitions(n):
    """Return each partition of `n` indices into two non-empty sets, as a pair of masks."""
    masks = (np.array([True, *rest]) for rest in product([True, False], repeat=n - 1))
    return [(mask, ~mask) for mask in masks if not mask.all()]


@pytest.mark.parametrize(("norm", "ratio"), [("l2", 2), ("l1", 1 + np.sqrt(2))])
@given(seed=st.integers(0, 10**6))
def test_kmeans_biclustering_approximation_ratio(norm, ratio, seed):
    X = (
        make_binary_table(seed, (5, 4), 0.5)
        if norm == "l1"
        else np.random.default_rng(seed).normal(size=(5, 4))
    )
    model = KMeansBiclustering(2, norm, n_init=40, random_state=0).fit(X)
    min_error = min(
        sum(compute_error(X[r][:, c], norm) for r, c in product(rows, columns))
        for rows, columns in product(enumerate_bipartitions(5), enumerate_bipartitions(4))
    )
    blocks = [model.get_submatrix(i, X) for i in range(len(model.rows_))]
    assert model.error_ == pytest.approx(sum(compute_error(block, norm) for block in blocks))
    assert min_error - 1e-9 <= model.error_ <= ratio * min_error + 1e-9


@pytest.mark.parametrize("norm", ["l2", "l1"])
def test_kmeans_biclustering_is_optimal_on_small_tables(norm):
    for seed in range(20):
        X = np.random.default_rng(seed).normal(size=(7, 2))
        labels = KMeansBiclustering((2, 1), norm, n_init=60, random_state=0).fit(X).row_labels_
        errors = [
            sum(compute_error(X[part], norm, 0) for part in split)
            for split in enumerate_bipartitions(7)
        ]
        assert sum(compute_error(X[labels == k], norm, 0) for k in (0, 1)) == pytest.approx(
            min(errors)
        )


def test_kmeans_biclustering_inertia_is_bounded_by_scikit_learn():
    tables = [make_binary_table(seed, (80, 60), 0.2) for seed in range(5)]
    row_labels = [KMeansBiclustering(random_state=0).fit(X).row_labels_ for X in tables]
    inertia = sum(
        compute_error(X[labels == k], "l2", 0)
        for X, labels in zip(tables, row_labels, strict=True)
        for k in range(3)
    )
    assert inertia <= sum(KMeans(3, n_init=10, random_state=0).fit(X).inertia_ for X in tables)


@pytest.mark.parametrize(
    "clusterer", [None, AgglomerativeClustering(), GaussianMixture(covariance_type="spherical")]
)
def test_kmeans_biclustering_recovers_checkerboard_with_any_clusterer(clusterer):
    model = KMeansBiclustering(2, clusterer=clusterer, random_state=0).fit(
        make_dataframe(CHECKERBOARD)
    )
    assert consensus_score(model.biclusters_, tuple(BLOCKS)) == 1
    counts = [np.bincount(model.get_submatrix(i, CHECKERBOARD).ravel()).max() for i in range(4)]
    assert evaluate("majority", model, CHECKERBOARD).tolist() == counts


@pytest.mark.parametrize("null", NULLS, ids=repr)
def test_kmeans_biclustering_checkerboard_has_four_significant_blocks(null):
    summary = run_test(CHECKERBOARD, KMeansBiclustering(2), null, n_resamples=99).summary()
    assert (
        summary[["significant", "n_rows", "n_columns"]].to_numpy().tolist() == [[True, 10, 10]] * 4
    )


@pytest.mark.parametrize("null", NULLS, ids=repr)
def test_kmeans_biclustering_paleo_has_no_majority_blocks(null):
    test = run_test(load_table("paleo"), KMeansBiclustering(3), null, "majority", n_resamples=99)
    assert test.significant_.tolist() == [False] * 9


@pytest.mark.parametrize("norm", ["l2", "l1"])
def test_kmeans_biclustering_duplicate_rows_give_fewer_clusters(norm):
    model = KMeansBiclustering(3, norm).fit(np.ones((5, 4)))
    assert (len(model.rows_), model.error_) == (1, 0)
    assert evaluate("contrast", model, np.ones((5, 4))).tolist() == [0]


def estimate_tightness(fractions, m):
    """Return the maximum-likelihood tightness and its log-likelihood, by grid search.

    `fractions` holds each row's fraction of squared length along the principal direction, in `m`
    dimensions.
    """
    tightness = np.linspace(0.5, 0.999, 5000)[:, None]
    orthogonal_variance = (1 - tightness) / (m - 1)
    distances = fractions / tightness + (1 - fractions) / orthogonal_variance
    log_likelihoods = np.sum(
        -np.log(tightness * orthogonal_variance ** (m - 1)) / 2 - m / 2 * np.log(distances), axis=1
    )
    return tightness[log_likelihoods.argmax(), 0], log_likelihoods.max()


@pytest.mark.parametrize(
    "X", [PLANTED, make_coherent_biclusters((40, 300), 1, (15, 60), random_state=0)[0]]
)
def test_bimdl_savings_match_formula(X):
    model = BiMDL().fit(X)
    n_rows, n_columns = X.shape
    cells = X - np.median(X - X.mean(axis=1, keepdims=True), axis=0)
    cells -= np.median(cells, axis=1, keepdims=True)
    noise_variance = (0.15 * np.abs(cells).mean()) ** 2
    assert len(model.nats_saved_)
    for rows, columns, saved in zip(*model.biclusters_, model.nats_saved_, strict=True):
        x = cells[:, columns]
        n = rows.sum()
        m = columns.sum()
        outer_products = x[:, :, None] * x[:, None] + noise_variance * np.eye(m)
        shrinkage = np.clip(3 * m / n_rows, 0.1, 1)
        covariance = np.mean(
            outer_products / np.einsum("ijj", outer_products)[:, None, None], axis=0
        )
        precision = np.linalg.inv((1 - shrinkage) * covariance + shrinkage * np.eye(m) / m)
        whitened = x @ np.linalg.cholesky(precision)
        noise = noise_variance * np.trace(precision)
        lengths = np.sum(whitened**2, axis=1) + noise
        units = whitened[rows] / np.sqrt(lengths[rows, None])
        fractions = (units @ np.linalg.svd(units)[2][0]) ** 2 + noise / m / lengths[rows]
        tightness, log_likelihood = estimate_tightness(fractions, m)
        index_cost = np.log(comb(n_rows, n) * comb(n_columns, m))
        index_cost -= np.log(lengths[rows] / lengths.mean()).sum()
        cost = (m - 1) / 2 * np.log(1 + n * tightness / (1 - tightness)) + index_cost
        assert saved == pytest.approx(log_likelihood - cost, rel=1e-3)
    assert evaluate("auto", model, X).tolist() == sorted(model.nats_saved_, reverse=True)


def test_bimdl_removes_row_and_column_effects():
    rng = np.random.default_rng(0)
    raw = PLANTED + rng.normal(8, 3, (500, 1)) + rng.normal(0, 2, 40)
    assert (
        consensus_score(
            tuple(side[:3] for side in BiMDL().fit(raw).biclusters_), tuple(PLANTED_BICLUSTERS)
        )
        >= 0.9
    )


def test_bimdl_ignores_direction_common_to_all_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 20)) + np.outer(rng.normal(size=800), rng.normal(size=20))
    assert BiMDL().fit(X).nats_saved_.max(initial=0) < 20


@pytest.mark.parametrize(
    ("model", "X", "expected"),
    [
        (BiMDL(), PLANTED, PLANTED_BICLUSTERS),
        (KMeansBiclustering(2), CHECKERBOARD, BLOCKS),
    ],
)
def test_biclusterers_accept_missing_values_and_labels(model, X, expected):
    table = make_dataframe(X).mask(make_binary_table(0, X.shape, 0.02) > 0)
    test = run_test(table, model, ShuffleNull("all"), n_resamples=19)
    found = tuple(side[test.significant_] for side in test.miner_.biclusters_)
    assert consensus_score(found, tuple(expected)) >= 0.8
    rows, columns = test.miner_.get_indices(0)
    assert test.miner_.row_names_[0].tolist() == [f"r{i}" for i in rows]
    assert test.miner_.column_names_[0].tolist() == [f"c{j}" for j in columns]
    table.iloc[0] = table.iloc[:, 0] = np.nan
    scores = evaluate("contrast", model.fit(table), table)
    assert len(scores) > 0
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_kmeans_biclustering_scores_ignore_missing_values(convert):
    X = np.where(make_binary_table(0, CHECKERBOARD.shape, 0.1), np.nan, CHECKERBOARD)
    model = KMeansBiclustering(2, random_state=0).fit(convert(X))
    blocks = [X[np.ix_(*sides)] for sides in zip(*model.biclusters_, strict=True)]
    blocks = [block[~np.isnan(block)] for block in blocks]
    contrasts = [b.size * (b.mean() - np.nanmean(X)) ** 2 / np.nanvar(X) for b in blocks]
    np.testing.assert_allclose(evaluate("contrast", model, convert(X)), contrasts)
    majorities = [max(b.sum(), b.size - b.sum()) for b in blocks]
    assert evaluate("majority", model, convert(X)).tolist() == majorities
    assert model.error_ == pytest.approx(sum(b.size * b.var() for b in blocks))


@pytest.mark.parametrize("seed", range(3))
def test_bimdl_planted_biclusters_are_significant(seed):
    X, *expected = make_coherent_biclusters(random_state=seed)
    test = run_test(X, BiMDL(), MeanVarNull(), n_resamples=19)
    found = tuple(side[test.significant_] for side in test.miner_.biclusters_)
    assert consensus_score(found, tuple(expected)) >= 0.9


def make_log_counts(seed):
    rng = np.random.default_rng(seed)
    return np.log1p(rng.poisson(np.exp(rng.normal(1, 1.5, (80, 1)) + rng.normal(0, 0.5, 12))))


def make_normal_noise(seed):
    return np.random.default_rng(seed).normal(size=(60, 10))


@pytest.mark.long
@pytest.mark.parametrize("make_noise", [make_normal_noise, make_log_counts])
def test_bimdl_calibration(make_noise):
    assert estimate_rejection_rate(make_noise, 200, BiMDL(max_seeds=10), MeanVarNull()) <= 0.1


@pytest.mark.parametrize(
    "make_noise", [make_normal_noise, pytest.param(make_log_counts, marks=pytest.mark.long)]
)
def test_bimdl_power(make_noise):
    def make_signal(seed):
        X = make_noise(seed)
        signs = np.random.default_rng(seed).choice([-1, 1], (15, 1))
        X[:15, :4] += 4 * X.std() * signs * [1, -1, 1, -1]
        return X

    assert estimate_rejection_rate(make_signal, 5, BiMDL(max_seeds=10), MeanVarNull()) >= 0.8


@pytest.mark.parametrize(
    "model",
    [
        BiMDL("random", max_seeds=500, random_state=0),
        BiMDL(
            (
                PLANTED_BICLUSTERS[0] & (np.arange(500) < 200),
                PLANTED_BICLUSTERS[1] & (np.arange(40) < 30),
            )
        ),
        BiMDL(BiMDL()),
        BiMDL(threshold=3.5, max_seeds=None, min_rows=10),
    ],
)
def test_bimdl_accepts_each_seed_type(model):
    is_above_noise = model.fit(PLANTED).nats_saved_ > 10
    found = tuple(side[is_above_noise] for side in model.biclusters_)
    assert consensus_score(found, tuple(PLANTED_BICLUSTERS)) >= 0.9


@pytest.mark.parametrize("scale", [1e-200, -1e200])
def test_bimdl_default_threshold_is_scale_invariant(scale):
    assert np.array_equal(BiMDL().fit(PLANTED * scale).rows_, BiMDL().fit(PLANTED).rows_)


def test_bimdl_degenerate_data_give_finite_scores():
    X, *expected = make_coherent_biclusters(noise=0, random_state=0)
    background_rows = np.flatnonzero(~expected[0].any(axis=0))
    X[background_rows[:20]] = 0
    X[background_rows[20]] = X[background_rows[21]]
    model = BiMDL().fit(X)
    assert np.isfinite(model.nats_saved_).all()
    assert consensus_score(tuple(side[:3] for side in model.biclusters_), tuple(expected)) == 1
    assert np.isfinite(BiMDL().fit(CHECKERBOARD).nats_saved_).all()
    assert np.isfinite(BiMDL(SpectralCoclustering(2)).fit(CHECKERBOARD).nats_saved_).all()


@pytest.mark.parametrize(
    ("model", "X"),
    [(BiMDL(threshold=99), PLANTED), (BiMDL(), np.zeros((9, 9))), (BiMDL(), np.eye(2))],
)
def test_bimdl_without_seeds_finds_nothing(model, X):
    test = run_test(X, model)
    assert test.miner_.rows_.shape == (0, len(X))
    assert test.summary().empty


def test_bimdl_pruning_starts_from_largest_overlap():
    # At 0.2, bicluster 1 removes bicluster 2 before bicluster 0 removes bicluster 1.
    rows = np.array([[1, 1, 1, 1, 0, 0, 0], [0, 0, 1, 1, 1, 1, 1], [0, 0, 0, 1, 1, 1, 1]], bool)
    assert _prune_overlapping(rows, np.ones((3, 2), bool), 0.2).tolist() == [True, False, False]
    assert _prune_overlapping(rows, np.ones((3, 2), bool), 0.5).tolist() == [True, True, False]


def test_bimdl_limits_seeds_on_wide_data():
    X, *expected = make_coherent_biclusters((60, 3000), 1, (20, 60), random_state=0)
    best = tuple(side[:1] for side in BiMDL().fit(X).biclusters_)
    assert consensus_score(best, tuple(expected)) >= 0.9
    with pytest.raises(ValueError, match="more than 1,000,000 triplets"):
        BiMDL(max_seeds=None).fit(X)


@pytest.mark.parametrize("name", ["yeast_tavazoie", "golub"])
@pytest.mark.long
def test_bimdl_expression_data_have_significant_modules(name):
    table = load_table(name)
    test = run_test(table.mask(table == -1), BiMDL(), MeanVarNull(), n_resamples=19)
    assert test.significant_.sum() >= 3
    assert test.summary()["n_rows"].max() < len(table) / 10


@pytest.mark.parametrize("name", ["yeast_gasch_prelic", "yeast_tavazoie", "golub"])
def test_bimdl_recovers_module_planted_in_expression_data(name):
    X = load_table(name).to_numpy(float, copy=True)
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(X)) < 60
    columns = rng.permutation(X.shape[1]) < 5
    X[np.ix_(rows, columns)] += 3 * X.std()
    found = BiMDL().fit(X).rows_
    assert np.max((found & rows).sum(axis=1) / (found | rows).sum(axis=1)) >= 0.8


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (KMeansBiclustering((21, 2)), CHECKERBOARD, "21 clusters of only 20 rows"),
        (KMeansBiclustering((2, 2, 2)), CHECKERBOARD, "integer or a pair"),
        (KMeansBiclustering(norm="l3"), CHECKERBOARD, "norm must be one of"),
        (
            KMeansBiclustering(),
            make_dataframe(CHECKERBOARD).assign(c2=-np.inf),
            "infinity in column 'c2'",
        ),
        (BiMDL(), make_dataframe(CHECKERBOARD).assign(c2=np.inf), "infinity in column 'c2'"),
        (BiMDL(), CHECKERBOARD[:1], "2 rows and 2 columns"),
        (BiMDL(tuple(PLANTED_BICLUSTERS)), CHECKERBOARD, r"shapes \(n_seeds, 20\)"),
        (BiMDL(threshold=-1), CHECKERBOARD, "threshold == -1"),
    ],
)
def test_biclusterers_invalid_input_raises(model, X, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X)
