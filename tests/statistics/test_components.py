"""Tests of the statistics, null checks, summaries and transforms of decompositions."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, sparse, stats
from sklearn.cluster import DBSCAN
from sklearn.cross_decomposition import CCA, PLSSVD, PLSCanonical, PLSRegression
from sklearn.decomposition import (
    NMF,
    PCA,
    FactorAnalysis,
    FastICA,
    KernelPCA,
    LatentDirichletAllocation,
    SparseCoder,
    SparsePCA,
)
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import VarianceThreshold
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import all_estimators
from support import assert_type_one_error_rate, run_test
from wrapper_support import assert_results_equal

from skperm import (
    CountNull,
    GaussianNull,
    LabelNull,
    MeanVarNull,
    ShuffleNull,
    SwapNull,
    UnimodalNull,
)
from skperm.statistics import evaluate
from skperm.statistics._components.patterns import Components
from skperm.statistics._components.subspace import Residuals, compute_added_variances

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def make_factor_table(seed=0):
    """Return 8 named columns, of which a to d share one factor."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(80, 8))
    values[:, :4] += 2 * rng.normal(size=(80, 1))
    return pd.DataFrame(values, columns=list("abcdefgh"))


def make_corpus(seed=0, topic_count=3):
    """Return documents of unequal length. Topic t favors the words 5t to 5t + 4 of 20."""
    rng = np.random.default_rng(seed)
    rates = np.ones((45, 20))
    rates[:, :15] += 8 * np.repeat(np.eye(3)[np.arange(45) % topic_count], 5, axis=1)
    return pd.DataFrame(rng.poisson(rates * rng.lognormal(0, 0.5, (45, 1)))).add_prefix("w")


def make_linked_tables(seed=0):
    """Return X and y, all of whose columns share one factor, except for X's last four."""
    table = make_factor_table(seed)
    rng = np.random.default_rng(seed + 1)
    y = rng.normal(size=(80, 4)) + table.to_numpy()[:, :4].mean(axis=1, keepdims=True)
    return table, pd.DataFrame(y, columns=list("wxyz"))


def make_mixture(seed=0):
    """Return three mixed sources, of which one is not Gaussian."""
    rng = np.random.default_rng(seed)
    sources = np.column_stack([rng.exponential(size=300), rng.normal(size=(300, 2))])
    return pd.DataFrame(sources @ rng.normal(size=(3, 3)), columns=list("abc"))


FACTORS = make_factor_table()
CORPUS = make_corpus()
LINKED_X, LINKED_Y = make_linked_tables()
MIXTURE = make_mixture()
# For each statistic: the data, the null, and the number of real components.
FAMILIES = {
    "explained_variance": (FACTORS, None, ShuffleNull(), 1),
    "kernel_variance": (FACTORS, None, ShuffleNull(), 1),
    "shared_variance": (FACTORS, None, ShuffleNull(), 1),
    "topic_contrast": (CORPUS, None, CountNull(), 3),
    "negentropy": (MIXTURE, None, GaussianNull(), 1),
    "canonical_correlation": (LINKED_X, LINKED_Y, LabelNull(), 1),
    "cross_covariance": (LINKED_X, LINKED_Y, LabelNull(), 1),
}
DEFAULT_STATISTICS = {
    "CCA": "canonical_correlation",
    "FastICA": "negentropy",
    "KernelPCA": "kernel_variance",
    **dict.fromkeys(["PCA", "IncrementalPCA", "TruncatedSVD"], "explained_variance"),
    **dict.fromkeys(["NMF", "MiniBatchNMF", "LatentDirichletAllocation"], "topic_contrast"),
    **dict.fromkeys(["PLSSVD", "PLSCanonical"], "cross_covariance"),
}
DECOMPOSITIONS = [
    cls
    for _, cls in all_estimators()
    if cls.__module__.startswith(("sklearn.decomposition", "sklearn.cross_decomposition"))
    and cls not in (SparseCoder, PLSRegression)
]


@pytest.mark.parametrize("cls", DECOMPOSITIONS, ids=lambda cls: cls.__name__)
def test_auto_keeps_planted_components_of_every_decomposition(cls):
    name = DEFAULT_STATISTICS.get(cls.__name__, "shared_variance")
    X, y, null, expected_count = FAMILIES[name]
    miner = cls(n_components=3)
    fast_params = {"max_iter": 2 if name == "shared_variance" else 8, "method": "cd"}
    fast_params |= {"fit_algorithm": "cd", "max_doc_update_iter": 5}
    miner.set_params(**{key: fast_params[key] for key in fast_params.keys() & vars(miner)})
    test = run_test(X, miner, null, y=y, n_resamples=19)
    assert test.statistic_ == name
    assert test.patterns_.tolist() == [0, 1, 2]
    assert test.significant_.sum() == expected_count
    expected_names = test.miner_.get_feature_names_out()[test.significant_]
    assert test.get_feature_names_out().tolist() == expected_names.tolist()
    assert set(test.summary().query("significant")["name"]) == set(expected_names)
    np.testing.assert_allclose(test.transform(X), test.miner_.transform(X)[:, test.significant_])
    if X is FACTORS:
        assert set(test.summary()["leading_features"][0][:4]) == set("abcd")


def test_auto_rejects_sparse_coder_which_learns_nothing():
    with pytest.raises(ValueError, match="SparseCoder"):
        run_test(FACTORS, SparseCoder(np.eye(8)))


def test_auto_cross_validates_pls_regression():
    test = run_test(
        LINKED_X, PLSRegression(1), LabelNull(), y=LINKED_Y[::-1].to_numpy(), n_resamples=19, cv=2
    )
    assert test.statistic_ == "cv_score"
    assert not hasattr(test, "transform")


def test_auto_recognizes_foreign_miner_by_attributes():
    class FirstAxes:
        def fit(self, X):
            self.components_ = np.linalg.svd(X - X.mean(), full_matrices=False)[2][:2]

    summary = run_test(FACTORS, FirstAxes()).summary()
    assert summary["name"].tolist() == ["firstaxes0", "firstaxes1"]
    assert summary["significant"].tolist() == [True, False]


@pytest.mark.parametrize("miner", [DBSCAN(3), Nystroem(n_components=3)], ids=repr)
def test_components_excludes_miners_that_store_rows(miner):
    assert hasattr(miner.fit(FACTORS), "components_")
    assert not Components.is_supported_result(miner)


def test_added_variances_of_principal_axes_equal_eigenvalues():
    eigenvalues, axes = np.linalg.eigh(FACTORS.corr())
    scores = compute_added_variances(axes.T, Residuals(FACTORS.to_numpy()).project(axes.T))
    np.testing.assert_allclose(scores, eigenvalues)


@pytest.mark.parametrize("seed", range(20))
def test_added_variances_never_exceed_eigenvalues(seed):
    table = make_factor_table(seed)
    directions = np.random.default_rng(seed).normal(size=(2 + seed % 10, 8))
    directions[-1] = directions[0] * (seed % 3)  # An empty or a duplicate component.
    scores = compute_added_variances(directions, Residuals(table.to_numpy()).project(directions))
    rank = np.linalg.matrix_rank(directions)
    assert np.count_nonzero(scores) == rank
    eigenvalues = np.linalg.eigvalsh(table.corr())[::-1]
    assert np.all(np.sort(scores)[::-1][:rank] <= eigenvalues[:rank] + 1e-9)


def test_shared_variance_ignores_offset_and_constant_column():
    components = np.random.default_rng(0).normal(size=(3, 9))
    expected = evaluate("auto", SimpleNamespace(components_=components[:, :8]), FACTORS)
    scores = evaluate("auto", SimpleNamespace(components_=components), FACTORS.assign(i=0.1) + 1e7)
    np.testing.assert_allclose(scores, expected, rtol=1e-6)


def test_shared_variance_of_factors_ignores_units():
    units = np.geomspace(0.01, 100, 8)
    mined = FactorAnalysis(2).fit(FACTORS)
    expected = evaluate("auto", mined, FACTORS)
    mined.components_ *= units
    np.testing.assert_allclose(evaluate("auto", mined, FACTORS * units), expected)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_topic_contrast_of_two_topics_equals_definition(convert):
    counts = CORPUS.to_numpy()
    expected_counts = stats.contingency.expected_freq(counts)
    residuals = (counts - expected_counts) / np.sqrt(counts.sum(axis=1, keepdims=True))
    norms = np.linalg.norm(residuals, axis=0)
    topics = np.random.default_rng(0).dirichlet(np.ones(20), 2)
    direction = (topics[0] - topics[1]) / norms
    expected = np.sum((residuals / norms @ direction) ** 2) / np.sum(direction**2)
    # Empty rows and columns keep the sparse table sparse, and must change nothing.
    mined = SimpleNamespace(
        components_=np.pad(topics * [[1], [7]], [(0, 1), (0, 300)]), reconstruction_err_=0
    )
    scores = evaluate("auto", mined, convert(np.pad(counts, [(0, 2), (0, 300)])))
    np.testing.assert_allclose(scores, [expected, expected, 0])


@pytest.mark.parametrize(
    ("miner", "X", "null"),
    [
        (NMF(6, tol=1e-2), CORPUS, CountNull()),
        pytest.param(
            make_pipeline(TfidfTransformer(), NMF(6, tol=1e-2)),
            CORPUS,
            CountNull(),
            marks=pytest.mark.long,
        ),
        pytest.param(NMF(6, tol=1e-2), CORPUS > 4, SwapNull(), marks=pytest.mark.long),
        pytest.param(NMF(6, tol=1e-2), CORPUS / 3, MeanVarNull(), marks=pytest.mark.long),
    ],
    ids=["counts", "tf-idf", "binary", "measurements"],
)
def test_topic_contrast_keeps_each_planted_topic_once(miner, X, null):
    summary = run_test(X, miner, null, n_resamples=19).summary().query("significant")
    assert sorted(int(words[0][1:]) // 5 for words in summary["leading_features"]) == [0, 1, 2]


def test_topic_contrast_takes_sparse_matrix_from_pipeline():
    X = np.pad(CORPUS, [(0, 0), (0, 300)])
    miner = make_pipeline(TfidfTransformer(), NMF(3, tol=1e-2)).fit(sparse.csr_matrix(X))
    expected = evaluate("auto", miner[-1], miner[0].transform(X).toarray())
    np.testing.assert_allclose(evaluate("auto", miner, sparse.csr_matrix(X)), expected)


def test_topic_contrast_rejects_single_topic():
    with pytest.raises(ValueError, match="n_components must be at least 2; got 1"):
        run_test(CORPUS, NMF(1), CountNull())


@pytest.mark.parametrize("is_odd", [False, True])
def test_negentropy_equals_entropy_loss_near_gaussian(is_odd):
    grid = np.linspace(-7, 7, 20_001)
    weights = stats.norm.pdf(grid) / stats.norm.pdf(grid).sum()
    bump = grid**is_odd * np.exp(-(grid**2) / 2)
    polynomial = np.polynomial.Polynomial.fit(grid, bump, 2, w=np.sqrt(weights))
    density = weights * (1 + 0.1 * (bump - polynomial(grid)))
    source = np.interp((np.arange(200_000) + 0.5) / 200_000, density.cumsum(), grid)
    mined = SimpleNamespace(components_=np.eye(1), mixing_=np.eye(1))
    score = evaluate("auto", mined, 3 + 2 * source[:, None]).item()
    assert score == pytest.approx(stats.entropy(density, weights), rel=0.05)


def test_kernel_variance_with_linear_kernel_equals_eigenvalues():
    expected = np.linalg.eigvalsh(FACTORS.cov(ddof=0))[::-1]
    np.testing.assert_allclose(run_test(FACTORS, KernelPCA()).statistics_, expected)


def test_canonical_correlation_equals_cosines_of_principal_angles():
    test = run_test(LINKED_X, CCA(3, tol=1e-14), LabelNull(), y=LINKED_Y, n_resamples=19)
    angles = linalg.subspace_angles(LINKED_X - LINKED_X.mean(), LINKED_Y - LINKED_Y.mean())
    np.testing.assert_allclose(test.statistics_, np.cos(angles)[::-1][:3], atol=1e-5)
    assert set(test.summary()["leading_targets"][0]) == set("wxyz")


@pytest.mark.parametrize("miner", [PLSSVD(2), PLSSVD(2, scale=False), PLSCanonical(2)], ids=repr)
def test_cross_covariance_equals_covariance_of_transforms(miner):
    test = run_test(LINKED_X, miner, LabelNull(), y=LINKED_Y, n_resamples=19)
    variates = np.hstack(test.miner_.transform(LINKED_X, LINKED_Y)).T
    np.testing.assert_allclose(test.statistics_, np.cov(variates).diagonal(2))
    np.testing.assert_allclose(test.summary()["correlation"], np.corrcoef(variates).diagonal(2))


@pytest.mark.parametrize("miner", [PLSSVD(2), CCA(1)], ids=repr)
def test_cross_decomposition_fast_path_equals_pipeline(miner):
    fast, general = (
        run_test(LINKED_X, each, LabelNull(), y=LINKED_Y, n_resamples=19)
        for each in (miner, make_pipeline(FunctionTransformer(), miner))
    )
    assert_results_equal(fast, general)


def test_canonical_correlation_takes_only_first_component_of_pls():
    options = {"statistic": "canonical_correlation", "y": LINKED_Y["w"], "n_resamples": 19}
    assert run_test(LINKED_X, PLSRegression(1), LabelNull(), **options).significant_.all()
    with pytest.raises(ValueError, match="Use statistic='cross_covariance'"):
        run_test(LINKED_X, PLSRegression(2), LabelNull(), **options)


def test_canonical_correlation_rejects_too_few_rows():
    with pytest.raises(ValueError, match="perfect correlation in any data"):
        run_test(LINKED_X[:12], CCA(1), LabelNull(), y=LINKED_Y[:12])


@pytest.mark.parametrize(
    ("miner", "null", "remedy"),
    [
        (PCA(2), GaussianNull(), "ShuffleNull"),
        (FactorAnalysis(2), UnimodalNull(), "ShuffleNull"),
        (KernelPCA(2), ShuffleNull(n_components=1), "PCA"),
        (SparsePCA(2, max_iter=2), LabelNull(), "ShuffleNull"),
        (FastICA(2), ShuffleNull(), "GaussianNull"),
        (FastICA(2), UnimodalNull(), "GaussianNull"),
        (NMF(2), ShuffleNull(), "CountNull"),
        (LatentDirichletAllocation(2, max_iter=1), GaussianNull(), "CountNull"),
        (CCA(1), ShuffleNull(), "LabelNull"),
        (PLSSVD(1), GaussianNull(), "LabelNull"),
    ],
    ids=repr,
)
def test_wrapper_names_unsuitable_null_and_remedy(miner, null, remedy):
    with pytest.raises(ValueError, match=f"{type(null).__name__} cannot test .* Use {remedy}"):
        run_test(CORPUS, miner, null, y=np.arange(45.0))


def test_wrapper_names_null_for_unsupervised_miner_under_label_null():
    with pytest.raises(ValueError, match="ShuffleNull"):
        run_test(FACTORS, PCA(2), LabelNull(), y=np.arange(80) % 2)


def test_wrapper_accepts_custom_null_for_components():
    class CustomNull(ShuffleNull):
        pass

    assert run_test(MIXTURE, FastICA(2, max_iter=5), CustomNull()).statistic_ == "negentropy"


@pytest.mark.parametrize(
    ("steps", "convert", "expected"),
    [
        ([], np.asarray, {1, 2, 3, 4}),
        ([VarianceThreshold()], pd.DataFrame, set("abcd")),
        ([FunctionTransformer()], pd.DataFrame, set("abcd")),
    ],
)
def test_summary_names_leading_features_of_last_step(steps, convert, expected):
    X = convert(pd.concat([pd.Series(np.ones(80), name="constant"), FACTORS], axis=1))
    test = pickle.loads(pickle.dumps(run_test(X, make_pipeline(*steps, PCA(2)))))
    assert set(test.summary()["leading_features"][0][:4]) == expected


@pytest.mark.long
def test_topic_contrast_calibration_with_unequal_lengths():
    miner = NMF(3, init="random", tol=1e-2)
    assert_type_one_error_rate(lambda seed: make_corpus(seed, 1), 200, miner, CountNull())


@pytest.mark.long
def test_cross_covariance_calibration_beside_real_component():
    tables = map(make_linked_tables, range(0, 400, 2))
    counts = [
        run_test(X, PLSSVD(2), LabelNull(), y=y, n_resamples=19).significant_.sum()
        for X, y in tables
    ]
    assert min(counts) == 1
    assert counts.count(2) <= 16
