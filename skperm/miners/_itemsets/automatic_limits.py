"""Choose the support threshold and the maximum itemset length from the margins alone.

The result is the largest search whose estimated cost on a random table with these margins is within
a budget. Costs are nominal nanoseconds, so results do not depend on timing.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import comb, pdtrc

from ..._data.binary import Margins
from ...nulls._binary.chain_choice import select_fastest_sampling
from .itemset_search import Limits, are_bitsets_cheaper

_MIN_SUPPORT = 2
_BUDGET_PER_SAMPLING_COST = 2
_MIN_BUDGET = 4e5
_COST_PER_ITEMSET = 20
_COST_PER_CANDIDATE = 2
_ROWS_PER_NANOSECOND = 512
# Plan for this fraction of `max_itemsets`: real data have far more itemsets than random data.
_MAX_ITEMSETS_FRACTION = 0.1
# Search only pairs if triples need a support threshold above both this fraction and this count.
_MAX_TRIPLE_FRACTION = 0.02
_MAX_TRIPLE_SUPPORT = 10
# Pairs are searched down to this support regardless of the budget, subject to `max_itemsets`.
_TARGET_PAIR_SUPPORT = 20
_MAX_PAIR_FRACTION = 0.05
# A user who lowers `max_itemsets` below its default asks for the most frequent itemsets only.
DEFAULT_MAX_ITEMSETS = 1_000_000
_MAX_ESTIMATED_LENGTH = 12
# Logarithms are rounded to multiples of this, so that their sums can be counted by convolution.
_LOG_STEP = 0.1


class _MarginProfile(NamedTuple):
    """Rounded margins, used as a cache key.

    An itemset of s items has the expected support ``exp(_LOG_STEP * x)``, where x is ``log_scales[s
    - 1]`` plus the rounded logarithms of its items' supports.
    """

    n_rows: int
    columns_per_log_count: tuple[int, ...]
    log_scales: tuple[int, ...]
    budget: float
    counts_in_all_rows: bool


def choose_automatic_limits(
    margins: Margins,
    limits: Limits,
    *,
    has_one_threshold: bool,
    chooses_length: bool,
    count_patterns_per_itemset: Callable[[int], int],
) -> Limits:
    """Return `limits` with support thresholds and, if `chooses_length`, with a lower `max_len`.

    Unless `has_one_threshold`, pairs may get a lower threshold than longer itemsets.
    `count_patterns_per_itemset` maps an itemset size to the number of patterns that it yields.
    """
    profile = _build_profile(margins)
    selected = _choose_uniform_limits(
        margins, profile, limits, chooses_length, count_patterns_per_itemset
    )
    if (
        has_one_threshold
        or selected.min_count <= _TARGET_PAIR_SUPPORT
        or not limits.min_len <= 2 <= limits.max_len
    ):
        return selected
    max_pairs = selected.max_itemsets / (1 if selected.max_len == 2 else 2)
    min_pair_support = max(
        _TARGET_PAIR_SUPPORT, _find_min_count(profile._replace(budget=np.inf), 2, max_pairs)
    )
    is_too_high = min_pair_support > max(_TARGET_PAIR_SUPPORT, _MAX_PAIR_FRACTION * profile.n_rows)
    if is_too_high and limits.max_itemsets >= DEFAULT_MAX_ITEMSETS:
        raise ValueError(
            f"X has so many common items that max_itemsets={limits.max_itemsets:,} allows only "
            f"the pairs in {min_pair_support:,} of {profile.n_rows:,} rows or more, which would "
            "hide the rarer ones. Raise max_itemsets, set min_support, or drop columns. Give "
            "yes/no answers as booleans, so that 'no' is not an item."
        )
    return selected._replace(
        min_count=min(min_pair_support, selected.min_count), min_long_count=selected.min_count
    )


def _choose_uniform_limits(
    margins: Margins,
    profile: _MarginProfile,
    limits: Limits,
    chooses_length: bool,
    count_patterns_per_itemset: Callable[[int], int],
) -> Limits:
    """Return the least restrictive limits within the budget, with one threshold for all lengths."""

    def choose_for_length(length: int) -> Limits:
        """Return the limits with the lowest threshold within the budget for `length` items."""
        length = min(max(length, limits.min_len), limits.max_len)
        n_patterns = count_patterns_per_itemset(min(length, _MAX_ESTIMATED_LENGTH))
        max_itemsets = max(1, limits.max_itemsets // max(1, n_patterns))
        min_count = _find_min_count(
            profile, length, min(_MAX_ITEMSETS_FRACTION * limits.max_itemsets, max_itemsets / 2)
        )
        return limits._replace(min_count=min_count, max_len=length, max_itemsets=max_itemsets)

    if not chooses_length:
        return choose_for_length(limits.max_len)
    for length in (5, 4):
        n_patterns = _compute_max_itemset_count(margins, length) * count_patterns_per_itemset(
            length
        )
        if n_patterns <= _MAX_ITEMSETS_FRACTION * limits.max_itemsets:
            selected = choose_for_length(length)
            if selected.min_count == _MIN_SUPPORT:
                return selected
    selected = choose_for_length(3)
    is_low = selected.min_count <= max(_MAX_TRIPLE_SUPPORT, _MAX_TRIPLE_FRACTION * profile.n_rows)
    return selected if is_low else choose_for_length(2)


def _compute_max_itemset_count(margins: Margins, length: int) -> float:
    """Return an upper bound on the number of `length`-itemsets with support >= `_MIN_SUPPORT`."""
    rows_per_size = np.bincount(margins.row_sums)
    occurrences = rows_per_size @ comb(np.arange(len(rows_per_size)), length)
    n_items = int(np.count_nonzero(margins.column_sums >= _MIN_SUPPORT))
    return min(math.comb(n_items, length), occurrences / _MIN_SUPPORT)


def _build_profile(margins: Margins) -> _MarginProfile:
    """Return the rounded `margins` and a search budget proportional to the cost of a resample."""
    counts = margins.column_sums[margins.column_sums >= _MIN_SUPPORT]
    rows_per_size = np.bincount(margins.row_sums)
    n_ones = max(1, margins.row_sums.sum())
    # A row of k items contains k (k - 1) ... (k - s + 1) ordered itemsets of size s.
    lengths = np.arange(min(_MAX_ESTIMATED_LENGTH, len(rows_per_size) - 1))
    choices = np.maximum(np.arange(len(rows_per_size)) - lengths[:, None], 0) / n_ones
    budget = max(_MIN_BUDGET, _BUDGET_PER_SAMPLING_COST * select_fastest_sampling(margins)[0])
    return _MarginProfile(
        len(margins.row_sums),
        tuple(np.bincount(_quantize_log(counts), minlength=1).tolist()),
        tuple(_quantize_log(np.cumprod(choices, axis=0) @ rows_per_size).tolist()),
        float(f"{budget:.2g}"),
        are_bitsets_cheaper(margins.row_sums, counts),
    )


def _quantize_log(values: np.ndarray) -> np.ndarray:
    """Return the natural logarithms of `values` as integer multiples of `_LOG_STEP`."""
    return np.rint(np.log(values) / _LOG_STEP).astype(np.int64)


# A null that changes the margins calls this for every resample, usually with the same profile.
@lru_cache(maxsize=1024)
def _find_min_count(profile: _MarginProfile, length: int, max_itemsets: float) -> int:
    """Return the lowest support threshold whose estimates fit `max_itemsets` and the budget."""

    def is_within_budget(min_count: int) -> bool:
        n_itemsets, cost = _estimate_search(profile, length, min_count)
        return n_itemsets <= max_itemsets and cost <= profile.budget

    if is_within_budget(_MIN_SUPPORT):
        return _MIN_SUPPORT
    return bisect_left(range(profile.n_rows), True, _MIN_SUPPORT, key=is_within_budget)


def _estimate_search(profile: _MarginProfile, length: int, min_count: int) -> tuple[float, float]:
    """Return a random table's expected frequent itemset count, and its mining and scoring cost."""
    column_counts = np.array(profile.columns_per_log_count, float)
    column_counts[: round(math.log(min_count) / _LOG_STEP)] = 0
    log_counts = np.arange(len(column_counts))
    itemset_counts = column_counts
    n_frequent = []
    counting_cost = 0.0
    for size, log_scale in enumerate(profile.log_scales[1:length], 2):
        itemset_counts = np.convolve(itemset_counts, column_counts) / size
        probabilities = pdtrc(
            min_count - 1, np.exp(_LOG_STEP * (np.arange(len(itemset_counts)) + log_scale))
        )
        n_frequent.append(itemset_counts @ probabilities)
        if size == 2 and length > 2:
            # For each root, the search counts every pair of the more frequent items that extend it.
            pair_probabilities = (
                np.tri(len(log_counts)) - np.eye(len(log_counts)) / 2
            ).T * probabilities[log_counts + log_counts[:, None]]
            n_rows = (
                profile.n_rows if profile.counts_in_all_rows else np.exp(_LOG_STEP * log_counts)
            )
            cost = _COST_PER_CANDIDATE + n_rows / _ROWS_PER_NANOSECOND
            counting_cost = column_counts @ ((pair_probabilities @ column_counts) ** 2 / 2 * cost)
    # Assume that longer itemsets need as many candidates per frequent itemset as triples do.
    counting_cost *= 1 + sum(n_frequent[2:]) / (1 + sum(n_frequent[1:2]))
    return sum(n_frequent), counting_cost + _COST_PER_ITEMSET * sum(n_frequent)
