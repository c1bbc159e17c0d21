"""Tests of LabelNull and of the statistics that it is used with."""

import itertools
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GroupKFold,
    StratifiedKFold,
    cross_val_score,
    permutation_test_score,
)
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from support import assert_uniform, get_data_path, load_table, make_binary_table, make_dataframe
from wrapper_support import assert_results_equal, run_label_test

from skperm import (
    ItemsetMiner,
    LabelNull,
    PairMiner,
    ShuffleNull,
    SignificanceWrapper,
    SubgraphMiner,
)
from skperm.datasets import read_baskets
from skperm.statistics._targets import fisher
from skperm.statistics._targets.fisher_kernel import ClassTotals, compute_fisher_score

pytestmark = pytest.mark.kernel

RNG = np.random.default_rng(0)
REAL = RNG.normal(size=(60, 5))
BINARY = make_binary_table(0, (200, 7), 0.5)
PLANTED = (BINARY[:, 0] & BINARY[:, 1]) ^ (RNG.random(200) < 0.1)
TARGETS = {
    "binary": REAL[:, 0] + REAL[:, 1] > 0,
    "text": np.array(["low", "mid", "high"])[np.digitize(REAL[:, 0], [-0.5, 0.5])],
    "continuous": REAL[:, 0] + REAL[:, 1],
}


def record_resampled_targets(X, y, null=None, **options):
    """Return the permuted `y` of each resample, one per row."""
    targets = []
    run_label_test(X, y, None, lambda _, X, y: targets.append(y) or len(targets), null, **options)
    return np.array(targets[1:])


@pytest.mark.parametrize("labels", ["aabab", "abcab"])
@pytest.mark.parametrize("strata", [None, [0, 0, 1, 1, 0]])
@pytest.mark.parametrize("repeats", [1, [1, 2, 1, 3, 1]])
def test_label_null_permutations_are_uniform(labels, strata, repeats):
    rows = np.arange(5).repeat(repeats)
    stratum_labels = np.array(strata or [0] * 5)
    y = np.array(list(labels))
    orders = (
        list(o)
        for o in itertools.permutations(range(5))
        if (stratum_labels[list(o)] == stratum_labels).all()
    )
    null = LabelNull(strata and stratum_labels[rows], rows, random_state=0).fit(
        rows[:, None], y[rows]
    )
    assert_uniform(map(tuple, null.sample(900)), {tuple(y[order][rows]) for order in orders})


@pytest.mark.parametrize("convert", [np.asarray, make_dataframe, sparse.csr_array])
def test_label_null_student_equals_scipy(convert):
    y = TARGETS["binary"]
    text = TARGETS["text"]
    references = {
        "binary": stats.ttest_ind(REAL[y], REAL[~y]).statistic,
        "text": stats.f_oneway(*(REAL[text == label] for label in set(text))).statistic,
        "continuous": stats.pearsonr(REAL, TARGETS["continuous"][:, None]).statistic,
    }
    for kind, expected in references.items():
        test = run_label_test(convert(REAL), TARGETS[kind], statistic="student")
        assert np.allclose(test.statistics_, np.abs(expected))
        assert test.get_support(indices=True).tolist() == ([0] if kind == "text" else [0, 1])
    signed = run_label_test(convert(REAL), ~y, statistic="student", alternative="two-sided")
    assert np.allclose(signed.statistics_, -references["binary"])


@pytest.mark.parametrize("kind", TARGETS)
def test_label_null_batched_equals_unbatched(kind):
    class UnbatchedLabelNull(LabelNull):
        def sampler(self, rng):
            return super().sampler(rng)

    options = {"n_resamples": 150, "statistic": "association"}
    batched, unbatched = (
        run_label_test(REAL, TARGETS[kind], null=n(), **options)
        for n in (LabelNull, UnbatchedLabelNull)
    )
    assert_results_equal(batched, unbatched)
    parallel = run_label_test(REAL, TARGETS[kind], n_jobs=2, **options)
    pd.testing.assert_frame_equal(batched.summary(), parallel.summary())


def test_label_null_strata_remove_confounder():
    batch = np.arange(60) % 2
    X = REAL + 5 * batch[:, None]
    y = (np.arange(60) // 2 % 5 == 0) ^ batch.astype(bool)
    X[:, 4] += 2 * y
    assert run_label_test(X, y).significant_.all()
    assert run_label_test(X, y, null=LabelNull(batch)).get_support(indices=True).tolist() == [4]


def test_label_null_finds_known_gene_count_on_golub():
    X = load_table("golub").T
    test = run_label_test(X, X.index.str.contains("AML"), statistic="student", n_resamples=9999)
    assert 90 <= test.significant_.sum() <= 104


@pytest.mark.parametrize(("n_rows", "n_positive"), [(12, 6), (30, 7), (2000, 1500)])
def test_fisher_score_equals_scipy(n_rows, n_positive):
    classes = ClassTotals.from_labels(np.arange(n_rows) < n_positive)
    for support in RNG.integers(0, n_rows + 1, 12):
        min_count = max(0, support + n_positive - n_rows)
        max_count = min(support, n_positive)
        for count in np.unique(np.linspace(min_count, max_count, 9).astype(int)):
            rest = n_positive - count
            table = [[count, support - count], [rest, n_rows - support - rest]]
            pvalue = np.exp(-compute_fisher_score(classes, support, count))
            assert pvalue == pytest.approx(stats.fisher_exact(table).pvalue, rel=1e-8, abs=1e-290)


def compute_reference_scores(X, targets):
    """Return the itemsets that occur in `X`, and their signed Fisher scores for each target."""
    subsets = (
        s for k in range(1, X.shape[1] + 1) for s in itertools.combinations(range(X.shape[1]), k)
    )
    covers = {frozenset(s): cover for s in subsets if (cover := X[:, s].all(axis=1)).any()}
    counts = targets.astype(int) @ np.array(list(covers.values())).T
    n = len(X)
    scores = np.empty(counts.shape)
    totals = targets.sum(axis=1)
    for (j, cover), total in itertools.product(enumerate(covers.values()), set(totals)):
        probabilities = stats.hypergeom(n, total, cover.sum()).pmf(np.arange(n + 1))
        observed_counts = counts[totals == total, j]
        pvalues = (
            probabilities <= probabilities[observed_counts, None] * (1 + 1e-7)
        ) @ probabilities
        scores[totals == total, j] = -np.log10(pvalues) * np.sign(
            observed_counts * n - total * cover.sum() + 0.5
        )
    return list(covers), scores


@pytest.mark.parametrize(
    ("closed", "alternative", "null"),
    [
        (True, "auto", LabelNull()),
        (False, "two-sided", LabelNull()),
        (False, "auto", LabelNull(groups=pd.factorize(np.arange(200) // 3 * 2 + PLANTED)[0])),
    ],
)
def test_fisher_itemsets_equal_brute_force(closed, alternative, null):
    X = BINARY[:, :6]
    y = 1 - PLANTED
    options = {"alternative": alternative, "n_resamples": 600}
    test = run_label_test(X, y, ItemsetMiner(1, 1, closed=closed), null=null, **options)
    itemsets, scores = compute_reference_scores(
        X, np.vstack([y, record_resampled_targets(X, y, null, **options)])
    )
    scores = np.abs(scores) if alternative == "auto" else scores
    expected = dict(zip(itemsets, scores[0], strict=True))
    assert np.allclose(test.statistics_, [expected[itemset] for itemset in test.patterns_])
    extremes = np.column_stack([scores[1:].min(axis=1), scores[1:].max(axis=1)])
    assert np.allclose(
        test.null_distribution_, extremes[:, 1] if alternative == "auto" else extremes
    )


def test_fisher_min_support_increase_preserves_discoveries(monkeypatch):
    X = np.column_stack([BINARY, make_binary_table(1, (200, 5), 0.3)])
    baseline = run_label_test(X, PLANTED, ItemsetMiner(1, 1), n_resamples=999)
    monkeypatch.setattr(fisher, "_SMALL_ITEMSET_COUNT", 100)
    raised = run_label_test(X, PLANTED, ItemsetMiner(1, 1), n_resamples=999)
    assert raised.miner_.min_support_ > baseline.miner_.min_support_ == 1
    expected, actual = (
        test.summary().query("significant").set_index("pattern") for test in (baseline, raised)
    )
    assert frozenset({0, 1}) in expected.index
    assert actual["adjusted_pvalue"].to_dict() == expected["adjusted_pvalue"].to_dict()
    assert actual["statistic"].to_dict() == pytest.approx(expected["statistic"].to_dict())


def test_fisher_matches_published_count_on_mushroom():
    table = read_baskets(get_data_path("mushroom.dat.gz"))
    X = table.drop(columns=["1", "2"])
    y = table["1"].to_numpy()
    test = run_label_test(X, y, ItemsetMiner(1, 1, closed=True), n_resamples=999)
    assert np.sum(test.statistics_ >= -np.log10(1.43e-6)) == 72372
    assert 0.5 < 10**-test.critical_score_ / 1.43e-6 < 2


@pytest.mark.parametrize(
    "miner", [ItemsetMiner(), PairMiner(), make_pipeline(None, ItemsetMiner())]
)
@pytest.mark.parametrize("kind", ["binary", "continuous"])
def test_label_null_transform_omits_redundant_itemsets(miner, kind):
    y = np.where(PLANTED, "ill", "well") if kind == "binary" else PLANTED + RNG.normal(0, 0.2, 200)
    test = pickle.loads(pickle.dumps(run_label_test(make_dataframe(BINARY), y, miner)))
    best = test.summary().iloc[0]
    assert best.pattern == {"c0", "c1"}
    assert test.significant_.sum() > 1
    assert test.get_feature_names_out().tolist() == ["c0 & c1"]
    assert np.array_equal(test.transform(make_dataframe(BINARY))[:, 0], BINARY[:, :2].all(axis=1))
    if kind == "binary":
        table = pd.crosstab(BINARY[:, :2].all(axis=1), y).to_numpy()
        assert [best.support_ill, best.support_well] == table[1].tolist()
        assert best.odds_ratio == pytest.approx(stats.fisher_exact(table).statistic)


def test_label_null_finds_discriminative_subgraph():
    pytest.importorskip("fast_gspan")
    graphs = [
        nx.lollipop_graph(3, 1 + i % 3) if i % 2 else nx.path_graph(4 + i % 3) for i in range(30)
    ]
    table = run_label_test(graphs, np.arange(30) % 2, SubgraphMiner(5, 3)).summary()
    assert table["significant"].tolist() == [True, False, False]
    assert (len(table["pattern"][0]), table["support_1"][0], table["support_0"][0]) == (3, 15, 0)


def test_label_null_refits_only_supervised_miners():
    calls = []

    def compute_score(mined, X, y):
        return float(y @ X[:, 0])

    y = TARGETS["continuous"]
    run_label_test(REAL, y, lambda X: calls.append("once"), compute_score)
    run_label_test(REAL, y, lambda X, y: calls.append("each"), compute_score)
    assert (calls.count("once"), calls.count("each")) == (1, 40)
    with pytest.raises(ValueError, match="every p-value would be 1"):
        run_label_test(REAL, y, KMeans(2))


@pytest.mark.parametrize("null", [LabelNull(), ShuffleNull()], ids=repr)
def test_cv_score_of_tree_on_breast_cancer_is_significant(null):
    X, y = load_breast_cancer(return_X_y=True)
    tree = DecisionTreeClassifier(random_state=0)
    test = run_label_test(
        X[::4, :5], y[::4], tree, null=null, n_resamples=19, cv=StratifiedKFold(3), scoring="f1"
    )
    assert test.statistics_ == cross_val_score(tree, X[::4, :5], y[::4], cv=3, scoring="f1").mean()
    assert test.significant_.all()


def test_cv_score_matches_permutation_test_score():
    X = REAL[:, 1:]
    y = REAL[:, 0] + 0.4 * REAL[:, 1] > 0
    score, null_scores, pvalue = permutation_test_score(
        GaussianNB(), X, y, cv=2, n_permutations=199
    )
    test = run_label_test(X, y, GaussianNB(), n_resamples=199, cv=StratifiedKFold(2))
    assert test.statistics_ == score
    assert stats.ks_2samp(test.null_distribution_, null_scores).pvalue > 0.01
    assert test.adjusted_pvalues_ == pytest.approx(pvalue, abs=3 * (2 * pvalue / 199) ** 0.5)


def test_cv_score_respects_groups_and_accepts_text():
    groups = np.arange(60) // 3
    y = TARGETS["continuous"][::3].repeat(3)
    test = run_label_test(
        REAL, y, Ridge(), null=LabelNull(groups=groups), n_resamples=19, cv=GroupKFold()
    )
    assert (
        test.statistics_ == cross_val_score(Ridge(), REAL, y, groups=groups, cv=GroupKFold()).mean()
    )
    texts = ["good film", "bad film"] * 10
    model = make_pipeline(CountVectorizer(), MultinomialNB())
    assert run_label_test(texts, [1, 0] * 10, model, n_resamples=19, cv=2).significant_.all()
    with pytest.raises(ValueError, match="cv is for 'cv_score'"):
        run_label_test(REAL, y, cv=3)


def test_importance_selects_columns():
    X = make_dataframe(REAL)
    y = TARGETS["continuous"]
    test = SignificanceWrapper(Ridge(), LabelNull(), "importance", n_resamples=39, random_state=0)
    model = make_pipeline(test.set_output(transform="pandas"), Ridge()).fit(X, y)
    assert model[0].transform(X).equals(X[["c0", "c1"]])
    selecting = run_label_test(X, y > 0, make_pipeline(SelectKBest(k=2), Ridge()), "importance")
    assert selecting.patterns_.tolist() == ["c0", "c1"]
    assert selecting.get_support().tolist() == [*selecting.significant_, False, False, False]
    with pytest.warns(UserWarning, match="No features were selected"):
        assert run_label_test(REAL[:, 2:], y).transform(REAL[:, 2:]).shape == (60, 0)


@pytest.mark.parametrize(
    ("miner", "statistic"),
    [
        (None, "auto"),
        (ItemsetMiner(), "auto"),
        pytest.param(Ridge(), "importance", marks=pytest.mark.long),
    ],
)
def test_label_null_calibration_with_groups_and_strata(miner, statistic):
    groups = np.arange(200) // 4
    X = BINARY[groups]
    null = LabelNull(groups % 2, groups)
    labels = np.random.default_rng(0).random((200, 50))[:, groups] < 0.2 + 0.5 * (groups % 2)
    tests = (
        run_label_test(X, y, miner, statistic, null, n_resamples=19, random_state=i)
        for i, y in enumerate(labels)
    )
    assert np.mean([test.significant_.any() for test in tests]) <= 0.1


@pytest.mark.parametrize(
    ("y", "null", "message"),
    [
        (None, {}, "requires y"),
        ([1] * 4, {}, "constant"),
        (["a", "b", np.nan, "a"], {}, "NaN, missing or infinite at position 2"),
        (pd.Series([1, 0, 1, None], dtype="Int64"), {}, "position 3"),
        ([0, 1, 0], {}, "each of 4 rows"),
        ([0, 1, 0, 0], {"groups": list("aabb")}, "mixed labels"),
        ([0, 0, 1, 1], {"groups": list("aabb"), "strata": list("xyyy")}, "several strata"),
        (np.eye(4), {}, "one column"),
    ],
)
def test_label_null_rejects_invalid_target(y, null, message):
    with pytest.raises(ValueError, match=message):
        run_label_test(REAL[:4], y, null=LabelNull(**null))
