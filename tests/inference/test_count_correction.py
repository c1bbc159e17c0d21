"""Tests of the correction for counts whose patterns differ between data sets."""

from collections import Counter
from functools import partial

import joblib
import numpy as np
import pytest
from support import assert_type_one_error_rate, run_test

from skperm import ItemsetMiner, ShuffleNull, SwapNull
from skperm.datasets import make_baskets

NULL = ShuffleNull("rows")
PLANTED = (21, 22, 23)


def make_sequences(seed, planted_count=0, sequence_count=400):
    """Return sequences of 6 events of unequal frequency, of which some start with `PLANTED`."""
    X = np.random.default_rng(seed).geometric(0.5, (sequence_count, 6))
    X[:planted_count, :3] = PLANTED
    return X


def count_trigrams(_, X, min_count=1):
    counts = Counter(tuple(row[start : start + 3]) for row in X.tolist() for start in range(4))
    return {trigram: count for trigram, count in counts.items() if count >= min_count}


@pytest.mark.parametrize("min_count", [1, 10])
def test_count_correction_is_default_and_finds_rare_pattern(min_count):
    X = make_sequences(0, 40)
    statistic = partial(count_trigrams, min_count=min_count)
    test = run_test(X, None, NULL, statistic)
    assert test.correction_ == "counts"
    assert test.summary().loc[0, ["pattern", "statistic", "significant"]].tolist() == [
        PLANTED,
        40,
        True,
    ]
    assert np.array_equal(test.significant_, test.standardized_scores_ > test.critical_score_)
    masked = run_test(X, None, NULL, statistic, correction="max")
    assert masked.adjusted_pvalues_[masked.patterns_.tolist().index(PLANTED)] == 1


def test_count_correction_expected_count_matches_combinatorics():
    table = run_test(make_sequences(0, 40), None, NULL, count_trigrams).summary()
    # 4 of the 6 * 5 * 4 placements of three events are consecutive and in order.
    assert table["expected_count"][0] == pytest.approx(40 * 4 / 120, abs=0.6)


def test_count_correction_applies_to_single_observed_pattern():
    X = np.tile([1, 2, 3], (30, 1))
    test = run_test(X, None, NULL, lambda _, X: Counter(map(tuple, X.tolist())))
    assert (test.correction_, test.significant_.tolist()) == ("counts", [True])


@pytest.mark.parametrize(("alternative", "sign"), [("greater", 1), ("less", -1)])
def test_count_correction_pvalues_equal_definition(alternative, sign):
    recorded = []

    def record_counts(_, X):
        recorded.append(count_trigrams(None, X))
        return recorded[-1]

    X = make_sequences(1, 4, 40)
    test = run_test(X, None, NULL, record_counts, correction="counts", alternative=alternative)
    references = recorded[1:31]

    def standardize(pattern, count):
        counts = np.array([reference.get(pattern, 0) for reference in references])
        mean = (counts.sum() + 0.5) / 30
        weight = np.count_nonzero(counts) / (np.count_nonzero(counts) + 10)
        dispersion = weight * counts.var() / mean + 1 - weight
        deviance = 2 * (count * np.log(count / mean) - count + mean)
        return sign * np.sign(count - mean) * np.sqrt(deviance / dispersion)

    maxima = [
        max(map(standardize, counts, counts.values(), strict=True)) for counts in recorded[31:]
    ]
    scores = np.array(list(map(standardize, recorded[0], recorded[0].values(), strict=True)))
    assert len(maxima) == 39
    assert np.allclose(
        test.adjusted_pvalues_, (1 + np.sum(maxima >= scores[:, None] - 1e-9, 1)) / 40
    )


def test_count_correction_is_independent_of_n_jobs():
    X = make_sequences(0, 5, 50)
    first = run_test(X, None, NULL, count_trigrams)
    with joblib.parallel_config("threading"):
        second = run_test(X, None, NULL, count_trigrams, n_jobs=2)
    assert np.array_equal(first.null_distribution_, second.null_distribution_)


def test_count_correction_limits_stored_patterns(monkeypatch):
    monkeypatch.setattr("skperm.inference._corrections.counts._MAX_PATTERN_COUNT", 5)
    table = run_test(make_sequences(0, 0, 50), None, NULL, count_trigrams).summary()
    assert np.sum(table["expected_count"] > 0.5 / 30) in range(1, 6)


def test_count_correction_takes_supports_of_itemsets():
    X = make_baskets(300, 10, planted=[("a", "b")], planted_support=0.1, random_state=0)
    test = run_test(X, ItemsetMiner(5), SwapNull(), "support", correction="counts")
    assert test.summary().loc[0, ["pattern", "significant"]].tolist() == [{"a", "b"}, True]


@pytest.mark.parametrize(
    ("statistic", "message"),
    [
        (lambda _, X: {key: count - 3 for key, count in count_trigrams(_, X).items()}, "0 or more"),
        (lambda _, X: list(count_trigrams(_, X).values()), "needs pattern identities"),
    ],
)
def test_count_correction_is_not_for_other_scores(statistic, message):
    X = make_sequences(0, 0, 30)
    assert run_test(X, None, NULL, statistic).correction_ == "max"
    with pytest.raises(ValueError, match=message):
        run_test(X, None, NULL, statistic, correction="counts")


@pytest.mark.long
def test_count_correction_calibration():
    make_data = partial(make_sequences, sequence_count=30)
    assert_type_one_error_rate(make_data, 200, None, NULL, count_trigrams)
