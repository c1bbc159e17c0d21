"""The steps of the chain that preserves supports approximately, on rows as unsorted lists.

A step has three phases. The columns that are in no itemset swap among themselves, which needs no
penalty and so runs at full speed. A swap is proposed for each 1 in the other columns. Then whole
occurrences are relocated. The phases run forwards or backwards at random, so a step is reversible.
"""

import numpy as np

from ..._data.binary_kernels import set_transposed_bits
from ..._jit import ONE, i64, kernel, u64
from ..._jit.bitsets import has_bit
from ..._jit.random_bits import derive_rng_state, draw_integer, draw_word, shuffle_range
from ..._jit.references import strip_refcounts
from .list_search import contains_index, find_entry
from .occurrence_guard import OccurrenceGuard
from .relocation_kernel import RowLayout, relocate_occurrences
from .support_penalty import Penalty, list_covered_rows, record_swap, resolve_proposal, revert_swap
from .swap_kernel import swap_entries


@kernel
def build_row_index(
    indices: np.ndarray, rows: RowLayout, penalty: Penalty
) -> tuple[np.ndarray, np.ndarray]:
    """Return the constrained columns' bitsets and the rows' net sizes. The moves update both."""
    net_sizes = np.diff(rows.indptr)
    bitsets = np.zeros((len(penalty.bitset_itemsets), len(net_sizes) // 64 + 1), np.uint64)
    set_transposed_bits(
        rows.indptr, indices, np.arange(len(net_sizes)), penalty.bitset_of_column, bitsets
    )
    covered_rows = np.empty(len(rows.indptr), np.int64)
    for bitset_indices in penalty.itemset_bitsets:
        size = bitset_indices.argmin()
        for row in covered_rows[: list_covered_rows(bitsets, bitset_indices[:size], covered_rows)]:
            net_sizes[row] -= size
    return bitsets, net_sizes


@kernel
def swap_constrained_columns(
    rng_state: int,
    indices: np.ndarray,
    row_index: tuple[np.ndarray, np.ndarray],
    rows: RowLayout,
    penalty: Penalty,
    counters: np.ndarray,
    is_forward: bool,
) -> int:
    """Propose a swap for each 1 in the constrained columns, and return the new `rng_state`.

    Column by column, each 1 in random order draws a partner entry uniformly from its stratum.
    """
    indices, (bitsets, net_sizes), rows = strip_refcounts((indices, row_index, rows))
    penalty, counters = strip_refcounts((penalty, counters))
    indptr = rows.indptr
    n_constrained = len(rows.constrained_columns)
    covered_rows = np.empty(len(rows.indptr), np.int64)
    for iteration in range(n_constrained):
        bitset_index = iteration if is_forward else n_constrained - 1 - iteration
        source_column = rows.constrained_columns[bitset_index]
        support = list_covered_rows(bitsets, np.full(1, bitset_index), covered_rows)
        rng_state = shuffle_range(rng_state, covered_rows, 0, support)
        for cover_index in range(support):
            row = covered_rows[cover_index]
            rng_state, drawn = draw_integer(rng_state, rows.stratum_entries[u64(row), 1])
            partner = u64(rows.stratum_entries[u64(row), 0]) + drawn
            partner_row = i64(rows.row_of_entry[partner])
            target_column = indices[partner]
            start = indptr[u64(row)]
            length = indptr[u64(row + 1)] - indptr[u64(row)]
            if has_bit(bitsets, bitset_index, partner_row) | contains_index(
                indices, start, length, target_column
            ):
                continue
            bitset_indices = (bitset_index, i64(penalty.bitset_of_column[target_column]))
            pair = (row, partner_row)
            changes = record_swap(bitsets, penalty, counters, (0, 0, 0), bitset_indices, pair)
            rng_state, is_accepted = resolve_proposal(
                rng_state, penalty, counters, net_sizes, changes, pair, 1.0
            )
            if is_accepted:
                indices[u64(find_entry(indices, start, source_column))] = target_column
                indices[partner] = source_column
            else:
                revert_swap(bitsets, bitset_indices, pair)
    return rng_state


@kernel
def swap_and_relocate(
    indices: np.ndarray,
    list_layout: tuple,
    guard: OccurrenceGuard,
    rows: RowLayout,
    penalty: Penalty,
    counters: np.ndarray,
    seed: int,
    first_step: int,
    last_step: int,
) -> None:
    """Advance `indices` and `counters` in place. `guard` blocks the constrained columns."""
    n_columns = len(penalty.bitset_of_column)
    row_index = build_row_index(indices, rows, penalty)
    for step in range(first_step, last_step):
        rng_state, random_bits = draw_word(derive_rng_state(seed, -1 - step))
        is_forward = (random_bits & ONE) == ONE
        for iteration in range(3):
            phase = iteration if is_forward else 2 - iteration
            if phase == 0:
                swap_entries(indices, n_columns, *list_layout, seed, step, step + 1, guard)
            elif phase == 1:
                rng_state = swap_constrained_columns(
                    rng_state, indices, row_index, rows, penalty, counters, is_forward
                )
            else:
                rng_state = relocate_occurrences(
                    rng_state, indices, row_index, rows, penalty, counters, is_forward
                )
