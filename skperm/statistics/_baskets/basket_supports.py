"""The expected support of an itemset under a fitted model of baskets."""

from typing import NamedTuple

import numpy as np

from ..._jit import inline, subroutine, u64
from ..._jit.intrinsics import popcount
from ..._jit.references import strip_refcounts
from .basket_model import MAX_TIED_ITEMS, BasketModel, compute_probabilities

# Divided differences are used while the terms that cancel are at most this many times the result.
_MAX_CANCELLATION = 1e7


class PreservedColumns(NamedTuple):
    """Bitsets over a model's baskets, for the columns of preserved itemsets, which it excludes.

    ``bits[bitset_indices[column], word_starts[slot]:word_starts[slot + 1]]`` marks the baskets of
    `slot` that contain `column`. `bitset_indices` is -1 for all other columns.
    """

    bitset_indices: np.ndarray
    word_starts: np.ndarray
    bits: np.ndarray


@inline
def insert_sorted(values: np.ndarray, size: int, value: int) -> None:
    """Insert `value` into the ascending ``values[:size]``, which grows by one element."""
    while size > 0 and values[size - 1] > value:
        values[size] = values[size - 1]
        size -= 1
    values[size] = value


@inline
def _combine_supports(model: BasketModel, entries: np.ndarray, work: np.ndarray) -> float:
    """Return the expected support of `entries` in their stratum, or NaN if it would be inaccurate.

    For items a and b of different weights, ``E(S + a + b)`` is
    ``(w[a] * E(S + b) - w[b] * E(S + a)) / (w[a] - w[b])``, whatever the basket sizes. That builds
    the support from those of runs of equal weights, as in a table of divided differences. The
    rows of `work` store the supports, and bounds on the magnitudes that cancel in them.
    """
    last = u64(entries[len(entries) - 1])
    # A basket with an item of one tier contains all items of the earlier tiers.
    n_skipped = 0
    while model.tiers[u64(entries[u64(n_skipped)]), 0] != model.tiers[last, 0]:
        n_skipped += 1
    item_count = len(entries) - n_skipped
    if model.tiers[last, 0] + item_count > model.max_sizes[u64(model.strata[last])]:
        return 0.0
    for span in range(item_count):
        for index in range(item_count - span):
            entry = u64(entries[u64(n_skipped + index)])
            high = model.weights[entry]
            low = model.weights[u64(entries[u64(n_skipped + index + span)])]
            if high != low:
                scale = 1 / (high - low)
                work[0, index] = (high * work[0, index + 1] - low * work[0, index]) * scale
                work[1, index] = (high * work[1, index + 1] + low * work[1, index]) * abs(scale)
            elif span < MAX_TIED_ITEMS:
                work[0, index] = work[1, index] = model.tied_supports[entry, span]
            else:
                return np.nan
    return work[0, 0] if work[1, 0] <= _MAX_CANCELLATION * work[0, 0] else np.nan


@inline
def _find_entries(
    model: BasketModel, columns: np.ndarray, cursors: np.ndarray, stratum: int, out: np.ndarray
) -> bool:
    """Write the sorted entries of `columns` in `stratum`. Return False if one has none there.

    `cursors` index `column_entries` and only advance, so the strata must come in ascending order.
    """
    for index in range(len(columns)):
        cursor = cursors[index]
        stop = model.column_starts[u64(columns[index] + 1)]
        while cursor < stop and model.column_entries[u64(cursor)] < model.entry_starts[stratum]:
            cursor += 1
        cursors[index] = cursor
        if cursor == stop or model.column_entries[u64(cursor)] >= model.entry_starts[stratum + 1]:
            return False
        insert_sorted(out, index, model.column_entries[u64(cursor)])
    return True


@subroutine
def compute_expected_support(
    model: BasketModel, preserved: PreservedColumns, columns: np.ndarray
) -> float:
    """Return the expected number of the model's baskets that contain all `columns`."""
    scratch = np.empty((4, len(columns)), np.int64)
    return _sum_over_strata(model, preserved, columns, scratch, np.empty((2, len(columns))))


@inline
def _sum_over_strata(
    model: BasketModel,
    preserved: PreservedColumns,
    columns: np.ndarray,
    scratch: np.ndarray,
    work: np.ndarray,
) -> float:
    """Return the expected support of `columns`, summed over strata. `scratch` and `work` are
    buffers.
    """
    scratch, work = strip_refcounts((scratch, work))
    free_columns = scratch[0]
    bitset_indices = scratch[1]
    entries = scratch[2]
    cursors = scratch[3]
    n_free = 0
    n_preserved = 0
    n_strata = len(model.max_sizes)
    rarest_start = -1
    for column in columns:
        if preserved.bitset_indices[column] >= 0:
            bitset_indices[n_preserved] = preserved.bitset_indices[column]
            n_preserved = n_preserved + 1
            continue
        start = model.column_starts[column]
        stop = model.column_starts[column + 1]
        free_columns[n_free] = column
        cursors[n_free] = start
        n_free += 1
        if stop - start <= n_strata:
            n_strata = stop - start
            rarest_start = start
    probabilities = np.empty((2, 0))
    free_support = 0.0
    joint_support = 0.0
    for index in range(n_strata):
        stratum = (
            index if rarest_start < 0 else model.strata[model.column_entries[rarest_start + index]]
        )
        if not _find_entries(model, free_columns[:n_free], cursors, stratum, entries):
            continue
        n_tiered = n_free
        independent_probability = 1.0
        while n_tiered > 0 and entries[n_tiered - 1] >= model.independent_starts[stratum]:
            n_tiered -= 1
            independent_probability *= model.weights[entries[n_tiered]]
        if n_preserved == 0 and n_tiered > 0:
            support = _combine_supports(model, entries[:n_tiered], work)
            if not np.isnan(support):
                free_support += independent_probability * support
                continue
        slot = model.slot_starts[stratum]
        slot_count = model.slot_starts[stratum + 1] - slot
        if probabilities.shape[1] < slot_count:
            probabilities = np.empty((2, 2 * slot_count))
        row = compute_probabilities(model, entries[:n_tiered], probabilities) if n_tiered else 0
        for size in range(model.max_sizes[stratum] + 1):
            if model.n_baskets[slot + size] > 0:
                probability = independent_probability * (
                    max(probabilities[row, size], 0.0) if n_tiered else 1.0
                )
                free_support += model.n_baskets[slot + size] * probability
                if n_preserved > 0 and probability > 0:
                    joint_support += probability * _count_preserved(
                        preserved, bitset_indices, n_preserved, slot + size
                    )
    if n_preserved == 0:
        return free_support
    # Add a pseudocount of 0.5 baskets, so that preserved columns that co-occur in no reference
    # sample still get a non-zero expected support.
    return joint_support + 0.5 * free_support / model.n_baskets.sum()


@inline
def _count_preserved(
    preserved: PreservedColumns, bitset_indices: np.ndarray, n_preserved: int, slot: int
) -> int:
    """Return the number of baskets of `slot` that are in all of the first `n_preserved` bitsets."""
    count = 0
    for word in range(preserved.word_starts[slot], preserved.word_starts[slot + 1]):
        intersection = preserved.bits[bitset_indices[0], word]
        for index in range(1, n_preserved):
            intersection &= preserved.bits[bitset_indices[index], word]
        count += popcount(intersection)
    return count
