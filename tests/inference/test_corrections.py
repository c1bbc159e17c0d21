"""Tests of the per-pattern corrections and of pattern_groups against their definitions."""

import re
import tracemalloc
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from support import (
    estimate_rejection_rate,
    ignore_cannot_move_warning,
    ignore_constant_score_warning,
    make_binary_table,
    make_dataframe,
    run_test,
)
from wrapper_support import ALTERNATIVES, assert_results_equal, make_stub_statistic

from skperm import ItemsetMiner, RuleMiner, ShuffleNull, SwapNull
from skperm._data.adapters.containers import TableContainer
from skperm.datasets import make_baskets
from skperm.statistics import evaluate

pytestmark = pytest.mark.kernel

ignore_low_resample_warning = pytest.mark.filterwarnings("ignore:.*no (adjusted )?p-value can")
X = make_binary_table(0)
REAL = np.random.default_rng(0).normal(size=(30, 4))
CORRECTIONS = ["max", "threshold", "conditional"]


def run_stub_test(data_sets, **options):
    """Fit a wrapper with the scores `data_sets[0]` for the data and the rest for the resamples."""
    return run_test(
        X, statistic=make_stub_statistic(*data_sets), n_resamples=len(data_sets) - 1, **options
    )


@ignore_low_resample_warning
def test_threshold_correction_matches_equation_2_3_on_fixed_patterns():
    # Raw p-values in fifths: a has 1 2 3 4 5, b has 3 5 1 2 4. The minima are 1 2 1 2 4.
    data_sets = [{"a": a, "b": b} for a, b in [(9, 300), (8, 100), (7, 500), (6, 400), (5, 200)]]
    test = run_stub_test(data_sets, correction="threshold")
    np.testing.assert_allclose(test.marginal_pvalues_ * 5, [1, 3])
    np.testing.assert_allclose(test.null_min_pvalues_ * 5, [2, 1, 2, 4])
    np.testing.assert_allclose(test.adjusted_pvalues_ * 5, [2, 4])


@ignore_low_resample_warning
@pytest.mark.parametrize(
    ("correction", "marginal", "null_min", "numerators"),
    [
        ("max", None, None, [2, 4]),
        ("threshold", [1 / 5, 2 / 5], [1 / 5, np.inf, 3 / 5, 1 / 5], [3, 3]),
        ("conditional", [1 / 4, 1], [1 / 2, np.inf, 3 / 4, 1], [1, 4]),
    ],
)
def test_correction_matches_equations_2_4_to_2_6_on_varying_patterns(
    correction, marginal, null_min, numerators
):
    data_sets = [{"a": 5, "b": 1}, {"a": 4, "b": 2}, {}, {"a": 3}, {"a": 0, "c": 7}]
    test = run_stub_test(data_sets, correction=correction)
    np.testing.assert_allclose(test.adjusted_pvalues_ * 5, numerators)
    np.testing.assert_array_equal(test.null_distribution_, [4, -np.inf, 3, 7])
    np.testing.assert_array_equal(test.marginal_pvalues_, marginal)
    np.testing.assert_array_equal(test.null_min_pvalues_, null_min)


def compute_reference_pvalues(data_sets, correction, get_group, sign):
    """Return the one-sided adjusted p-values of `data_sets[0]`, computed with exact fractions.

    The scores of the data and of each resample get the same transformations.
    """
    score_sets = [{x: sign * score for x, score in scores.items()} for scores in data_sets]

    def compute_negative_marginal_pvalue(x, score):
        pattern_scores = [other[x] for other in score_sets if x in other]
        total = len(pattern_scores) if correction == "conditional" else len(score_sets)
        return -Fraction(sum(value >= score for value in pattern_scores), total)

    def compute_group_pvalue(x, score, get_label):
        # With a single group, a data set with no pattern counts as scoring minus infinity.
        if score == -np.inf and not get_group:
            return 1
        exceedances = (
            any(get_label(y) == get_label(x) and other[y] >= score for y in other)
            for other in score_sets
        )
        return Fraction(sum(exceedances), len(score_sets))

    if correction != "max":
        score_sets = [
            {x: compute_negative_marginal_pvalue(x, score) for x, score in s.items()}
            for s in score_sets
        ]
    if get_group:
        score_sets = [
            {x: -compute_group_pvalue(x, score, get_group) for x, score in s.items()}
            for s in score_sets
        ]
    return np.array(
        [compute_group_pvalue(x, score, lambda _: 0) for x, score in score_sets[0].items()], float
    )


@ignore_constant_score_warning
@ignore_low_resample_warning
@pytest.mark.parametrize("correction", CORRECTIONS)
@pytest.mark.parametrize("groups", [None, "size"])
@given(
    data_sets=st.lists(
        st.dictionaries(
            st.sampled_from([(0,), (1,), (0, 1), (1, 2), (0, 1, 2)]),
            st.sampled_from([-np.inf, -2, -1, 0, 1, 2, 3, np.inf]),
        ),
        min_size=2,
        max_size=9,
    ),
    alternative=st.sampled_from(ALTERNATIVES),
)
def test_correction_pvalues_equal_definition(correction, groups, data_sets, alternative):
    test = run_stub_test(
        data_sets, correction=correction, pattern_groups=groups, alternative=alternative
    )
    signs = {"greater": [1], "less": [-1], "two-sided": [-1, 1]}[alternative]
    sides = [
        compute_reference_pvalues(data_sets, correction, groups and len, sign) for sign in signs
    ]
    np.testing.assert_allclose(test.adjusted_pvalues_, np.minimum(1, len(signs) * np.min(sides, 0)))


@ignore_low_resample_warning
@pytest.mark.parametrize("correction", CORRECTIONS)
@pytest.mark.parametrize("groups", [None, lambda x: x % 2])
def test_correction_controls_error_rate_exactly_over_rotations(correction, groups):
    rng = np.random.default_rng(0)
    score_sets = [{x: rng.integers(8) for x in range(4) if rng.random() < 0.7} for _ in range(20)]
    tests = [
        run_stub_test(score_sets[i:] + score_sets[:i], correction=correction, pattern_groups=groups)
        for i in range(20)
    ]
    min_pvalues = np.sort([test.adjusted_pvalues_.min(initial=1) for test in tests])
    assert np.all(min_pvalues >= np.arange(1, 21) / 20 - 1e-12)
    assert min_pvalues[0] < 0.6


@ignore_constant_score_warning
@ignore_low_resample_warning
@pytest.mark.parametrize("options", [{"correction": "threshold"}, {"pattern_groups": str}])
def test_correction_tie_tolerance_is_relative_to_each_pattern(options):
    first = {"a": 0.1 + 0.2, "b": 2e-30}
    rest = {"a": 0.3, "b": 1e-30}
    test = run_stub_test([first, *[rest] * 9], **options)
    np.testing.assert_allclose(test.adjusted_pvalues_, [1, 0.1])


@ignore_low_resample_warning
@pytest.mark.parametrize(
    ("miner", "name"),
    [
        (ItemsetMiner(3, 1), "surprise"),
        (ItemsetMiner(5), "interaction"),
        (RuleMiner(4, 0.5), "lift"),
        (None, "correlation"),
    ],
)
@pytest.mark.parametrize("null", [SwapNull(), ShuffleNull("rows")], ids=repr)
@pytest.mark.parametrize(
    "options",
    [
        {"correction": "threshold"},
        {"correction": "conditional", "pattern_groups": "size"},
        {"pattern_groups": lambda pattern: "c0" in repr(pattern)},
    ],
)
def test_correction_fast_path_equals_general_path_without_unpacking(
    miner, name, null, options, monkeypatch
):
    run = partial(run_test, make_dataframe(X), null=null, alternative="two-sided", **options)
    if miner is None:
        general = run(statistic=partial(evaluate, name))
    else:
        general = run(make_pipeline(miner), statistic=name)
    restore_calls = []
    restore = TableContainer.restore
    monkeypatch.setattr(
        TableContainer, "restore", lambda *args: restore_calls.append(1) or restore(*args)
    )
    packed = run(miner, statistic=name)
    assert len(restore_calls) == (miner is not None)
    assert_results_equal(packed, general)
    assert np.array_equal(packed.marginal_pvalues_, general.marginal_pvalues_)
    assert np.array_equal(packed.null_min_pvalues_, general.null_min_pvalues_)


@ignore_low_resample_warning
@pytest.mark.parametrize("options", [{"correction": "threshold"}, {"pattern_groups": "size"}])
def test_correction_is_independent_of_n_jobs(options):
    serial, parallel = (run_test(X, ItemsetMiner(3), n_jobs=n, **options) for n in (1, 2))
    assert_results_equal(serial, parallel)
    assert len(serial.null_min_pvalues_) == 39
    assert np.array_equal(serial.null_min_pvalues_, parallel.null_min_pvalues_)


def test_pattern_index_trim_preserves_groups(monkeypatch):
    run = partial(run_test, X, ItemsetMiner(5), n_resamples=199, pattern_groups="size")
    untrimmed = run()
    monkeypatch.setattr("skperm.inference._corrections.pattern_index._MAX_SPARE_PATTERNS", 0)
    trimmed = run()
    assert_results_equal(trimmed, untrimmed)
    assert np.array_equal(trimmed.null_min_pvalues_, untrimmed.null_min_pvalues_)


def test_pattern_groups_by_size_find_long_itemset_by_support():
    baskets = make_baskets(800, 15, planted=[("a", "b", "c")], planted_support=0.04, random_state=0)
    ungrouped, grouped = (
        run_test(baskets, ItemsetMiner(5), SwapNull(), "support", n_resamples=199, pattern_groups=g)
        for g in (None, "size")
    )
    assert frozenset("abc") not in ungrouped.patterns_[ungrouped.significant_]
    assert frozenset("abc") in grouped.patterns_[grouped.significant_]


@pytest.mark.parametrize(
    "options",
    [{"correction": "threshold"}, {"correction": "conditional"}, {"pattern_groups": frozenset}],
)
def test_correction_calibration_and_power(options):
    def make_columns(seed, loading=0):
        rng = np.random.default_rng(seed)
        return rng.normal(size=(20, 3)) + loading * rng.normal(size=(20, 1))

    compute_rate = partial(
        estimate_rejection_rate, miner=None, null=None, statistic="correlation", n_resamples=79
    )
    assert 0 < compute_rate(make_columns, 200, **options) <= 0.1
    assert compute_rate(partial(make_columns, loading=2), 10, **options) == 1


@pytest.mark.parametrize("options", [{"correction": "threshold"}, {"pattern_groups": frozenset}])
def test_correction_low_power_warning_gives_sufficient_n_resamples(options):
    table = np.random.default_rng(0).normal(size=(40, 7))
    table[:, 1] = table[:, 0]
    with pytest.warns(UserWarning, match="There are too many") as caught:
        test = run_test(table, statistic="correlation", n_resamples=99, **options)
    assert not test.significant_.any()
    required_resamples = int(re.search(r"about (\d+)", str(caught[0].message))[1])
    assert required_resamples <= 22 / 0.05
    test = run_test(table, statistic="correlation", n_resamples=required_resamples, **options)
    assert (0, 1) in test.patterns_[test.significant_].tolist()


@pytest.mark.parametrize("alternative", ALTERNATIVES)
def test_correction_critical_value_separates_significant_patterns(alternative):
    rng = np.random.default_rng(0)
    score_sets = [dict(enumerate(rng.normal(size=2))) for _ in range(199)]
    score_sets.insert(0, dict(enumerate(np.linspace(-4, 4, 400))))
    signs = {"greater": 1, "less": -1, "two-sided": np.array([-1, 1])}[alternative]
    ungrouped = run_stub_test(score_sets, alternative=alternative, alpha=0.2, correction="max")
    exceeds_critical_score = (
        signs * ungrouped.statistics_[:, None] > signs * ungrouped.critical_score_
    )
    assert np.array_equal(exceeds_critical_score.any(axis=1), ungrouped.significant_)
    grouped = run_stub_test(
        score_sets, alternative=alternative, alpha=0.2, pattern_groups=lambda x: x % 2
    )
    is_below = (grouped.marginal_pvalues_ < grouped.critical_pvalue_).reshape(400, -1)
    assert np.array_equal(is_below.any(axis=1), grouped.significant_)
    assert 0 < grouped.significant_.mean() < 1


@ignore_cannot_move_warning
@pytest.mark.parametrize("options", [{"correction": "threshold"}, {"pattern_groups": "size"}])
def test_correction_handles_degenerate_null_and_empty_result(options):
    assert np.all(
        run_test(np.tri(5), ItemsetMiner(1), SwapNull(), **options).adjusted_pvalues_ == 1
    )
    assert run_test(X, ItemsetMiner(99), SwapNull(), **options).summary().empty


@ignore_low_resample_warning
@pytest.mark.parametrize(
    ("options", "max_bytes_per_score"),
    [({"correction": "threshold"}, 48), ({"pattern_groups": "size"}, 2)],
)
def test_correction_memory_per_score_is_bounded(options, max_bytes_per_score, monkeypatch):
    # Results are buffered for _BATCH_SECONDS, which by default is longer than each of these runs.
    monkeypatch.setattr("skperm.inference._parallel._BATCH_SECONDS", 0)
    table = make_binary_table(0, (60, 12), 0.5)
    peaks = []
    for n_resamples in (99, 99, 599):
        tracemalloc.start()
        test = run_test(table, ItemsetMiner(1, max_len=3), n_resamples=n_resamples, **options)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[2] - peaks[1]) / 500 / len(test.patterns_) < max_bytes_per_score


@pytest.mark.parametrize(
    ("options", "error_type", "message"),
    [
        (
            {"miner": PCA(2), "correction": "threshold"},
            ValueError,
            "correction needs pattern identities",
        ),
        (
            {"statistic": make_stub_statistic({"a": 1}, [1, 2]), "correction": "conditional"},
            ValueError,
            "resample 0.*needs pattern identities",
        ),
        (
            {
                "statistic": make_stub_statistic(pd.Series([1, 2], ["a", "a"])),
                "correction": "threshold",
            },
            ValueError,
            "one score a pattern, but 'a' has 2",
        ),
        (
            {"miner": PCA(2), "pattern_groups": "size"},
            ValueError,
            "needs patterns that have a length",
        ),
        (
            {"miner": PCA(2), "pattern_groups": "length"},
            ValueError,
            "pattern_groups must be None, 'size'",
        ),
        (
            {"miner": PCA(2), "pattern_groups": lambda x: [x]},
            TypeError,
            "must return a hashable label",
        ),
        (
            {"miner": PCA(2), "pattern_groups": len},
            TypeError,
            "pattern_groups raised this on the pattern 0",
        ),
    ],
)
def test_correction_rejects_invalid_patterns_and_groups(options, error_type, message):
    with pytest.raises(error_type, match=message):
        run_test(REAL, **options)
