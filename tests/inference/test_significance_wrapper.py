"""Tests of SignificanceWrapper: p-values, fast paths, miner handling and errors."""

import threading
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.cluster import KMeans
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import (
    ignore_cannot_move_warning,
    ignore_constant_score_warning,
    make_binary_table,
    make_binary_table_strategy,
    make_dataframe,
    run_test,
)
from wrapper_support import ALTERNATIVES, assert_results_equal, make_stub_statistic

from skperm import (
    BaseNull,
    GaussianNull,
    ItemsetMiner,
    RuleMiner,
    ShuffleNull,
    SignificanceWrapper,
    SwapNull,
)
from skperm.datasets import make_baskets
from skperm.miners._itemsets import itemset_search
from skperm.statistics import evaluate

with warnings.catch_warnings():
    from mlxtend.frequent_patterns import apriori, association_rules, fpgrowth, fpmax, hmine

X = make_binary_table(0)
REAL = np.random.default_rng(0).normal(size=(30, 4))


@pytest.mark.parametrize(
    ("alternative", "pvalues", "null_extremes"),
    [
        ("greater", [1 / 5, 3 / 5, 4 / 5], [5, -np.inf, 2, 7]),
        ("less", [4 / 5, 3 / 5, 1 / 5], [1, np.inf, 2, 7]),
        ("two-sided", [2 / 5, 1, 2 / 5], [[1, 5], [np.inf, -np.inf], [2, 2], [7, 7]]),
    ],
)
def test_wrapper_pvalues_match_worked_example(alternative, pvalues, null_extremes):
    statistic = make_stub_statistic(
        {"a": 9, "b": 5, "c": 0}, {"a": 1, "z": 5}, {}, {"y": 2}, {"c": 7}
    )
    test = run_test(
        X, statistic=statistic, n_resamples=4, alpha=0.4, alternative=alternative, correction="max"
    )
    assert test.patterns_.tolist() == ["a", "b", "c"]
    np.testing.assert_allclose(test.adjusted_pvalues_, pvalues)
    np.testing.assert_array_equal(test.null_distribution_, null_extremes)
    np.testing.assert_array_equal(test.significant_, np.array(pvalues) <= 0.4)


@ignore_constant_score_warning
@pytest.mark.parametrize("alternative", ALTERNATIVES)
@pytest.mark.parametrize(
    ("observed", "null"),
    [
        (0.1 + 0.2 + 0.3, 0.3 + 0.2 + 0.1),
        (0.3 + 0.2 + 0.1, 0.1 + 0.2 + 0.3),
        (np.float32(1), np.nextafter(np.float32(1), np.float32(0))),
        (np.inf, np.inf),
    ],
)
def test_wrapper_counts_rounding_errors_as_ties(alternative, observed, null):
    test = run_test(
        X, statistic=make_stub_statistic(observed, *[null] * 39), alternative=alternative
    )
    assert test.adjusted_pvalues_ == [1]


def test_wrapper_distinguishes_small_relative_differences():
    test = run_test(X, statistic=make_stub_statistic(1.000000001e-30, *[1e-30] * 39))
    assert test.adjusted_pvalues_ == [1 / 40]


@pytest.mark.parametrize("alternative", ALTERNATIVES)
def test_wrapper_single_pattern_matches_exact_permutation_test(alternative):
    pair = REAL[:7, :2]
    exact = stats.pearsonr(*pair.T, alternative=alternative, method=stats.PermutationMethod())
    test = run_test(pair, statistic="correlation", alternative=alternative, n_resamples=9999)
    row = test.summary().iloc[0]
    assert row.adjusted_pvalue == pytest.approx(exact.pvalue, abs=3.5 * row.pvalue_se)
    assert row.pvalue_se < 0.0101


@ignore_constant_score_warning
@ignore_cannot_move_warning
@pytest.mark.parametrize("uses_bitsets", [True, False])
@given(
    X=make_binary_table_strategy(),
    null=st.sampled_from([SwapNull(), ShuffleNull(), ShuffleNull("rows")]),
    statistic=st.sampled_from(["interaction", "surprise", "lift", "leverage", "support"]),
    alternative=st.sampled_from(ALTERNATIVES),
    min_len=st.integers(1, 3),
)
def test_wrapper_itemset_fast_path_equals_mlxtend(
    uses_bitsets, X, null, statistic, alternative, min_len
):
    options = {"n_resamples": 9, "alpha": 0.2, "alternative": alternative}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(itemset_search, "are_bitsets_cheaper", lambda *_: uses_bitsets)
        fast, general = (
            run_test(X, ItemsetMiner(3, min_len, 4, algorithm), null, statistic, **options)
            for algorithm in ("auto", "fpgrowth")
        )
    assert_results_equal(fast, general)


@pytest.mark.parametrize(
    ("miner", "name"),
    [(RuleMiner(3, 0.5), name) for name in ("lift", "confidence", "leverage")]
    + [(None, name) for name in ("correlation", "c_score", "nodf")],
)
@pytest.mark.parametrize("null", [SwapNull(size_classes=True), ShuffleNull()], ids=repr)
@pytest.mark.parametrize("convert", [make_dataframe, sparse.csr_array])
def test_wrapper_fast_path_equals_evaluate(miner, name, null, convert):
    fast, general = (
        run_test(convert(X), miner, null, statistic, alternative="two-sided", correction="max")
        for statistic in (name, partial(evaluate, name))
    )
    assert_results_equal(fast, general)


@pytest.mark.parametrize("null", [SwapNull(), ShuffleNull()], ids=repr)
def test_wrapper_rule_surprise_fast_path_equals_general_path(null):
    fast, general = (
        run_test(X, miner, null, "surprise", alternative="two-sided")
        for miner in (RuleMiner(3, 0.5), make_pipeline(RuleMiner(3, 0.5)))
    )
    assert_results_equal(fast, general)


def assert_results_equal_in_any_order(first, second):
    """Assert that two wrappers have equal null scores, and equal scores and p-values by pattern."""
    assert len(first.patterns_) > 0
    for name in ("statistics_", "adjusted_pvalues_"):
        actual, expected = (
            dict(zip(test.patterns_, getattr(test, name), strict=True)) for test in (first, second)
        )
        assert actual == pytest.approx(expected, rel=1e-9)
    np.testing.assert_allclose(first.null_distribution_, second.null_distribution_, atol=1e-12)


@pytest.mark.parametrize("function", [apriori, fpgrowth, hmine, fpmax])
@pytest.mark.parametrize("use_colnames", [True, False])
@pytest.mark.parametrize(
    "table",
    [X, sparse.csc_array(X), make_dataframe(X), pd.DataFrame(X, columns=range(7, -1, -1))],
    ids=type,
)
def test_wrapper_accepts_mlxtend_functions(function, use_colnames, table):
    options = {"null": SwapNull(), "n_resamples": 9, "alpha": 0.2}
    direct = run_test(
        table, partial(function, min_support=0.15, use_colnames=use_colnames), **options
    )
    named = run_test(table, ItemsetMiner(0.15, 1, algorithm=function.__name__), **options)
    assert_results_equal_in_any_order(direct, named)


def test_wrapper_scores_mlxtend_rules_as_rule_miner():
    def mine_rules(table):
        return association_rules(fpgrowth(table, 0.09, use_colnames=True), min_threshold=0.55)

    tests = [
        run_test(make_dataframe(X) > 0, miner, SwapNull())
        for miner in (mine_rules, RuleMiner(3, 0.55))
    ]
    assert_results_equal_in_any_order(*tests)


@pytest.mark.parametrize(
    "statistic",
    [
        lambda miner, X: miner.supports_,
        lambda miner, X: miner.itemsets_["support"] * len(X),
        lambda miner, X: miner.itemsets_.set_index("itemsets")["support"] * len(X),
        lambda miner, X: dict(zip(miner.patterns_, miner.supports_, strict=True)),
    ],
)
def test_wrapper_accepts_array_series_and_mapping_scores(statistic):
    null = SwapNull(size_classes=True)
    custom, named = (
        run_test(make_dataframe(X), ItemsetMiner(3), null, s) for s in (statistic, "support")
    )
    assert_results_equal(custom, named)
    pd.testing.assert_frame_equal(custom.summary(), named.summary())


@pytest.mark.parametrize("alternative", ALTERNATIVES)
def test_wrapper_summary_is_sorted_by_significance(alternative):
    baskets = make_baskets(planted=[("a", "b", "c")], planted_support=0.1, random_state=0)
    summary = run_test(baskets, ItemsetMiner(), SwapNull(), alternative=alternative).summary()
    assert summary["adjusted_pvalue"].is_monotonic_increasing
    best = summary["statistic"].min() if alternative == "less" else summary["statistic"].max()
    assert summary["statistic"][0] == best


@pytest.mark.parametrize(
    "miner", [ItemsetMiner(99), RuleMiner(99), partial(fpgrowth, min_support=1)]
)
def test_wrapper_handles_empty_pattern_set(miner):
    test = run_test(X, miner, SwapNull())
    assert len(test.patterns_) == len(test.adjusted_pvalues_) == len(test.summary()) == 0
    assert test.score(X) == 0


class OverwritingMiner:
    """Miner without a base class that can be fitted once and overwrites its arguments in place."""

    def __init__(self, log):
        self.log = log
        self.random_state = None
        self.is_used = False

    def fit(self, X, y, weights):
        assert not self.is_used
        self.is_used = True
        self.total = X.sum()
        self.log((self.random_state, y.sum(), weights.sum()))
        X[:] = 0
        y[:] = 0
        weights[:] = 0


@ignore_constant_score_warning
def test_wrapper_copies_miner_and_input_for_each_resample():
    calls = []
    data = REAL.copy()
    y = np.ones(30)
    weights = np.ones(3)
    miner = OverwritingMiner(lambda call: calls.append(call))
    test = SignificanceWrapper(miner, ShuffleNull(), lambda m, X: m.total, n_resamples=19)
    test.fit(data, y, weights=weights)
    seeds, y_sums, weight_sums = map(set, zip(*calls, strict=True))
    assert (len(seeds), y_sums, weight_sums) == (20, {30}, {3})
    np.testing.assert_allclose(test.null_distribution_, REAL.sum())
    assert np.array_equal(data, REAL)
    assert not miner.is_used


@ignore_constant_score_warning
@pytest.mark.parametrize(("seed", "n_distinct"), [(None, 39), (5, 1)])
def test_wrapper_draws_only_unset_seeds(seed, n_distinct):
    pipeline = make_pipeline(StandardScaler(), KMeans(2, random_state=seed))
    nested = run_test(REAL, pipeline, statistic=lambda m, X: m[-1].random_state)
    function = partial(lambda X, random_state: random_state, random_state=seed)
    plain = run_test(REAL, function, statistic=lambda result, X: result)
    assert len(set(nested.null_distribution_)) == len(set(plain.null_distribution_)) == n_distinct


def test_wrapper_falls_back_to_null_random_state():
    first, second = (
        run_test(REAL, KMeans(2), GaussianNull(random_state=1), random_state=None) for _ in "12"
    )
    assert_results_equal(first, second)


@ignore_constant_score_warning
def test_wrapper_passes_y_to_miners_that_accept_it():
    y = REAL[:, 0] * 2
    assert run_test(REAL, LinearRegression(), y=y).adjusted_pvalues_ == [1 / 40]
    assert run_test(REAL, lambda X, y: X[:, 0] @ y, statistic=lambda m, X: m, y=y).significant_
    test = run_test(REAL, lambda X, scale=3: scale, statistic=lambda m, X: m, y=y)
    assert test.statistics_ == [3]


def raise_on_resamples(table):
    if not np.array_equal(table, X):
        raise KeyError("boom")


class BrokenNull(BaseNull):
    def _draw(self, X, rng):
        raise OSError("boom")


@ignore_constant_score_warning
@pytest.mark.parametrize(
    ("options", "error_type", "message"),
    [
        (
            {"statistic": make_stub_statistic(1, 1, 1, {"a": np.nan})},
            ValueError,
            "statistic <lambda> .*resample 2.*NaN.*'a'",
        ),
        ({"statistic": make_stub_statistic(np.nan)}, ValueError, "statistic <lambda> gave NaN"),
        (
            {"statistic": make_stub_statistic(1, np.eye(2))},
            ValueError,
            r"resample 0.*shape \(2, 2\)",
        ),
        ({"statistic": make_stub_statistic(None)}, ValueError, "must return a number"),
        ({"statistic": make_stub_statistic({"a": "high"})}, ValueError, "must return a number"),
        (
            {"statistic": lambda m, X: stats.pearsonr(X[0], X[1])},
            ValueError,
            "pick one of its fields",
        ),
        (
            {"miner": raise_on_resamples, "statistic": lambda m, X: 1},
            RuntimeError,
            "miner raise_on_resamples failed on resample 0.*boom",
        ),
        (
            {"null": BrokenNull(), "statistic": "nodf"},
            RuntimeError,
            "null BrokenNull failed on resample 0",
        ),
        (
            {"miner": ItemsetMiner(), "null": GaussianNull()},
            ValueError,
            "resample 0, drawn by GaussianNull.*only 0 and 1",
        ),
        ({"miner": FrozenEstimator(KMeans(2).fit(X))}, ValueError, "frozen KMeans"),
        (
            {"miner": make_pipeline(FrozenEstimator(StandardScaler().fit(X)), KMeans(2))},
            ValueError,
            "frozen StandardScaler",
        ),
        ({"miner": KMeans}, TypeError, r"Pass an instance: KMeans\(\)"),
        ({"miner": "apriori"}, TypeError, "miner must have a fit method"),
        ({"null": "swap"}, TypeError, "null must be a null model"),
        ({"statistic": "lyft"}, ValueError, "statistic must be 'auto', one of .*'interaction'"),
        ({"alpha": 5}, ValueError, "alpha == 5"),
        ({"alpha": np.nan}, ValueError, "alpha must be a number"),
        ({"n_resamples": 0}, ValueError, "n_resamples == 0"),
        ({"n_jobs": 0}, ValueError, "n_jobs cannot be 0"),
        ({"alternative": "both"}, ValueError, "alternative must be one of"),
        ({"correction": "holm"}, ValueError, "correction must be one of"),
    ],
)
def test_wrapper_error_names_component(options, error_type, message):
    with pytest.raises(error_type, match=message):
        run_test(X, **options)


def test_wrapper_error_names_incompatible_null():
    with pytest.raises(ValueError, match=r"(?s)only 0 and 1.*null SwapNull"):
        run_test(REAL, KMeans(2), SwapNull())


@pytest.mark.parametrize(
    ("alternative", "required_resamples"), [("greater", 19), ("two-sided", 39)]
)
def test_wrapper_warns_on_too_few_resamples(alternative, required_resamples):
    with pytest.warns(UserWarning, match=f"Use {required_resamples} resamples"):
        run_test(X, statistic="nodf", n_resamples=required_resamples - 1, alternative=alternative)
    run_test(X, statistic="nodf", n_resamples=required_resamples, alternative=alternative)


def test_wrapper_verbose_shows_progress(capsys):
    run_test(X, ItemsetMiner(3))
    assert capsys.readouterr().err == ""
    run_test(X, ItemsetMiner(3), verbose=1)
    assert "39/39" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("is_terminal", "delay", "options", "is_shown"),
    [
        (True, 0, {}, True),
        (True, 60, {}, False),
        (False, 0, {}, False),
        (True, 0, {"verbose": 0}, False),
    ],
)
def test_wrapper_shows_progress_of_long_run_in_terminal(
    capsys, monkeypatch, is_terminal, delay, options, is_shown
):
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    monkeypatch.setattr("multiprocessing.parent_process", lambda: None)
    monkeypatch.setattr("threading.main_thread", threading.current_thread)
    monkeypatch.setattr("skperm.inference._progress._DELAY_SECONDS", delay)
    run_test(X, ItemsetMiner(3), **options)
    assert ("/39" in capsys.readouterr().err) == is_shown


@pytest.mark.long
def test_wrapper_memory_per_resample_is_bounded():
    peaks = []
    for n_resamples in (999, 999, 20_999):
        tracemalloc.start()
        run_test(X, ItemsetMiner(3), SwapNull(), n_resamples=n_resamples)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[2] - peaks[1]) / 20_000 < 64
