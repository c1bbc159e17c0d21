"""The Metropolis penalty on the supports of itemsets.

A table's weight is ``exp(sum(tilts * errors - omegas * abs(errors)))``, where an error is a count
minus the data's. The counts are the itemsets' supports, followed by the number of rows in each
class of net sizes. A row's net size is its size minus that of each itemset that it contains. A
proposal first records the changes in support that it causes, and `resolve_proposal` then applies or
discards them.

Each column of an itemset has a bitset index, and ``bitsets[bitset_index]`` has the rows with a 1 in
that column. A last, dummy bitset receives the changes of all other columns.
"""

from typing import NamedTuple

import numpy as np

from ..._jit import ONE, i64, inline, u64
from ..._jit.bitsets import flip_bit, has_bit
from ..._jit.intrinsics import count_trailing_zeros
from ..._jit.random_bits import draw_uniform

# The rows of `counters`, which has a column for each count. ERRORS and PENDING hold the error and
# its proposed change. INCREASES and DECREASES count the proposals that affect only that support.
# TOUCHED lists the counts that the current proposal affects.
ERRORS, PENDING, INCREASES, DECREASES, TOUCHED = range(5)


class Penalty(NamedTuple):
    """The penalty's tables. Each row of `itemset_bitsets` and `bitset_itemsets` ends with -1."""

    bitset_of_column: np.ndarray  # for each column, its bitset index
    itemset_bitsets: np.ndarray  # for each itemset, the bitset indices of its items
    bitset_itemsets: np.ndarray  # for each bitset, the itemsets that contain its column
    counter_of_size: np.ndarray  # for each net size from 0 up, its column in `counters`
    tilts: np.ndarray
    omegas: np.ndarray


type Changes = tuple[int, int, int]
"""The number of supports that a proposal affects, and the changes in its two rows' net sizes."""


@inline
def move_item(bitsets: np.ndarray, bitset_index: int, source_row: int, target_row: int) -> None:
    flip_bit(bitsets, bitset_index, source_row)
    flip_bit(bitsets, bitset_index, target_row)


@inline
def list_covered_rows(bitsets: np.ndarray, bitset_indices: np.ndarray, out: np.ndarray) -> int:
    """Write the rows that are in all of `bitset_indices` to `out`, and return their number."""
    count = 0
    for word_index in range(bitsets.shape[1]):
        word = ~u64(0)
        for bitset_index in bitset_indices:
            word &= bitsets[u64(bitset_index), word_index]
        while word:
            out[u64(count)] = 64 * word_index + count_trailing_zeros(word)
            count += 1
            word &= word - ONE
    return count


@inline
def _record_change(counters: np.ndarray, n_touched: int, counter_index: int, change: int) -> int:
    """Add `change` to the pending change of `counter_index`, and return the new `n_touched`."""
    counters[PENDING, u64(counter_index)] += change
    touched_index = 0
    while touched_index < n_touched and counters[TOUCHED, u64(touched_index)] != counter_index:
        touched_index += 1
    counters[TOUCHED, u64(touched_index)] = counter_index
    return max(n_touched, touched_index + 1)


@inline
def _record_move(
    bitsets: np.ndarray,
    penalty: Penalty,
    counters: np.ndarray,
    changes: Changes,
    bitset_index: int,
    rows: tuple,
) -> Changes:
    """Move the item of `bitset_index` from ``rows[0]`` to ``rows[1]`` in `bitsets`.

    Record the pending changes in support in `counters`, and return the updated `changes`.
    """
    (source_row, target_row) = rows
    (n_touched, source_change, target_change) = changes
    move_item(bitsets, bitset_index, source_row, target_row)
    for offset in range(penalty.bitset_itemsets.shape[1]):
        itemset = i64(penalty.bitset_itemsets[u64(bitset_index), offset])
        is_lost = True
        is_gained = True
        size = 0
        if itemset < 0:
            break
        for item_offset in range(penalty.itemset_bitsets.shape[1]):
            other = i64(penalty.itemset_bitsets[u64(itemset), item_offset])
            if other < 0:
                break
            is_lost &= (other == bitset_index) | has_bit(bitsets, other, source_row)
            is_gained = is_gained & has_bit(bitsets, other, target_row)
            size = size + 1
        if is_lost | is_gained:
            n_touched = _record_change(counters, n_touched, itemset, i64(is_gained) - i64(is_lost))
            source_change = source_change + size * is_lost
            target_change = target_change - size * is_gained
    return n_touched, source_change, target_change


@inline
def record_swap(
    bitsets: np.ndarray,
    penalty: Penalty,
    counters: np.ndarray,
    changes: Changes,
    bitset_indices: tuple,
    rows: tuple,
) -> Changes:
    """Move item ``bitset_indices[0]`` from ``rows[0]`` to ``rows[1]``, and the other item back.

    Record the pending changes in support in `counters`, and return the updated `changes`.
    """
    n_touched, first, second = _record_move(
        bitsets, penalty, counters, changes, bitset_indices[0], rows
    )
    n_touched, second, first = _record_move(
        bitsets,
        penalty,
        counters,
        (n_touched, second, first),
        bitset_indices[1],
        (rows[1], rows[0]),
    )
    return n_touched, first, second


@inline
def revert_swap(bitsets: np.ndarray, bitset_indices: tuple, rows: tuple) -> None:
    """Revert the changes that `record_swap` made to `bitsets`."""
    for bitset_index in bitset_indices:
        move_item(bitsets, bitset_index, rows[0], rows[1])


@inline
def resolve_proposal(
    rng_state: int,
    penalty: Penalty,
    counters: np.ndarray,
    net_sizes: np.ndarray,
    changes: Changes,
    rows: tuple,
    hastings_ratio: float,
) -> tuple[int, bool]:
    """Accept or reject the pending changes by the Metropolis-Hastings rule, and clear them.

    On acceptance, update the errors in `counters` and `net_sizes`. Return the new `rng_state` and
    whether the proposal was accepted.
    """
    n_touched = changes[0]
    if n_touched == 0 and hastings_ratio >= 1:
        return rng_state, True
    if n_touched == 1 and counters[PENDING, u64(counters[TOUCHED, 0])]:
        support = u64(counters[TOUCHED, 0])
        counters[INCREASES if counters[PENDING, support] > 0 else DECREASES, support] += 1
    for row, change in ((rows[0], changes[1]), (rows[1], changes[2])):
        old_counter = penalty.counter_of_size[max(net_sizes[u64(row)], 0)]
        new_counter = penalty.counter_of_size[max(net_sizes[u64(row)] + change, 0)]
        if old_counter != new_counter:
            n_touched = _record_change(
                counters, _record_change(counters, n_touched, old_counter, -1), new_counter, 1
            )
    log_ratio = 0.0
    for touched_index in range(n_touched):
        counter_index = u64(counters[TOUCHED, touched_index])
        error = counters[ERRORS, counter_index]
        change = counters[PENDING, counter_index]
        log_ratio += penalty.tilts[counter_index] * change
        log_ratio -= penalty.omegas[counter_index] * (abs(error + change) - abs(error))
    rng_state, uniform = draw_uniform(rng_state)
    is_accepted = uniform < hastings_ratio * np.exp(log_ratio)
    for touched_index in range(n_touched):
        counter_index = u64(counters[TOUCHED, touched_index])
        counters[ERRORS, counter_index] += is_accepted * counters[PENDING, counter_index]
        counters[PENDING, counter_index] = 0
    net_sizes[u64(rows[0])] += is_accepted * changes[1]
    net_sizes[u64(rows[1])] += is_accepted * changes[2]
    return rng_state, is_accepted
