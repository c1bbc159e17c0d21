"""Detect the swaps that would break or make an occurrence of an itemset.

Each row has a counter for each itemset, and several counters share a word. A counter is the number
of the itemset's items in the row, plus a bias that sets its top bit only if the row has them all.
"""

from typing import NamedTuple

import numpy as np

from ..._jit import ZERO, i64, inline, u64
from ..._jit.references import strip_refcounts


class OccurrenceGuard(NamedTuple):
    increments: np.ndarray  # by column and word: 1 in the counter of each itemset with the column
    biases: np.ndarray  # by word
    top_bits: np.uint64
    row_of_entry: np.ndarray


def build_guard(itemsets: list[list[int]], n_columns: int, indptr: np.ndarray) -> OccurrenceGuard:
    """Return the guard of `itemsets`, for rows that are stored as lists with this `indptr`."""
    top_shift = (max(map(len, itemsets)) - 1).bit_length()
    shifts = range(0, 64 - top_shift, top_shift + 1)
    word_count = -(-len(itemsets) // len(shifts))
    increments = np.zeros((n_columns, word_count), np.uint64)
    biases = np.zeros(word_count, np.uint64)
    for itemset_index, itemset in enumerate(itemsets):
        word, counter = divmod(itemset_index, len(shifts))
        increments[itemset, word] += u64(1 << shifts[counter])
        biases[word] += u64((2**top_shift - len(itemset)) << shifts[counter])
    top_bits = u64(sum(1 << (shift + top_shift) for shift in shifts))
    row_of_entry = np.repeat(np.arange(len(indptr) - 1, dtype=np.uint32), np.diff(indptr))
    return OccurrenceGuard(increments, biases, top_bits, row_of_entry)


@inline
def count_items(guard: OccurrenceGuard, indices: np.ndarray) -> np.ndarray:
    """Return the counters of the rows whose concatenated lists are `indices`, by word and row."""
    row_of_entry = guard.row_of_entry
    row_count = i64(row_of_entry[-1]) + 1 if len(row_of_entry) else 0
    counters = np.empty((len(guard.biases), row_count), np.uint64)
    for word in range(len(guard.biases)):
        for row in range(row_count):
            counters[word, row] = guard.biases[word]
        for entry in range(len(row_of_entry)):
            counters[word, row_of_entry[entry]] += guard.increments[indices[entry], word]
    return counters


@inline
def guard_swap(
    guard: OccurrenceGuard, counters: np.ndarray, entries: tuple, columns: tuple, accept_mask: int
) -> int:
    """Return `accept_mask`, or 0 if the swap changes an occurrence. Count an accepted swap.

    The swap exchanges the two `columns` of the two `entries`. `accept_mask` is -1 or 0.
    """
    guard, counters = strip_refcounts((guard, counters))
    source_row = guard.row_of_entry[entries[0]]
    target_row = guard.row_of_entry[entries[1]]
    changed_bits = ZERO
    for word in range(len(counters)):
        change = guard.increments[columns[1], word] - guard.increments[columns[0], word]
        source = counters[word, source_row]
        target = counters[word, target_row]
        changed_bits |= (source ^ (source + change)) | (target ^ (target - change))
    accept_mask &= -i64(changed_bits & guard.top_bits == ZERO)
    for word in range(len(counters)):
        change = guard.increments[columns[1], word] - guard.increments[columns[0], word]
        counters[word, source_row] += change & u64(accept_mask)
        counters[word, target_row] -= change & u64(accept_mask)
    return accept_mask
