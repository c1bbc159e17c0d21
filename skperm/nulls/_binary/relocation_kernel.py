"""Move whole occurrences of itemsets between rows.

A swap can move an occurrence only by breaking it, which is penalized, so swaps alone
leave strong itemsets in the rows where the data have them. A relocation takes a row that
contains an itemset and another row, and exchanges their parts in a block of columns: the itemset,
or all itemsets linked to it by shared items. If the two parts differ in size, random entries
from outside the block move too, so that the row sums stay the same.
"""

from typing import NamedTuple

import numpy as np

from ..._jit import ONE, i64, inline, kernel, u64
from ..._jit.bitsets import has_bit
from ..._jit.random_bits import draw_integer, draw_word, shuffle_range
from ..._jit.references import strip_refcounts
from .list_search import contains_index
from .support_penalty import Penalty, list_covered_rows, record_swap, resolve_proposal, revert_swap


class RowLayout(NamedTuple):
    """Fixed tables for the moves. Rows are numbered in the order in which they are stored."""

    indptr: np.ndarray
    row_of_entry: np.ndarray
    stratum_entries: np.ndarray  # for each row, the first entry of its stratum and their number
    constrained_columns: np.ndarray  # for each bitset index, its column
    clusters: np.ndarray  # for each column, a label that linked itemsets share
    n_attempts: np.ndarray  # for each itemset


@inline
def _list_movable_entries(
    indices: np.ndarray,
    source_span: tuple[int, int],
    target_span: tuple[int, int],
    labels: np.ndarray,
    block: int,
    inside: np.ndarray,
    outside: np.ndarray,
) -> tuple[int, int]:
    """List the entries of the source row whose column the target row lacks.

    Spans are (start, length). Entries whose column has the label `block` are written to `inside`,
    and the others to `outside`. Return the two counts.
    """
    n_inside = 0
    n_outside = 0
    for entry in range(source_span[0], source_span[0] + source_span[1]):
        minor_index = indices[u64(entry)]
        can_move = not contains_index(indices, target_span[0], target_span[1], minor_index)
        is_inside = labels[minor_index] == block
        inside[u64(n_inside)] = entry
        outside[u64(n_outside)] = entry
        n_inside += can_move & is_inside
        n_outside += can_move & (not is_inside)
    return n_inside, n_outside


@inline
def _extend_sample(
    rng_state: int,
    moving: np.ndarray,
    n_moving: int,
    spare: np.ndarray,
    n_spare: int,
    target_count: int,
) -> int:
    """Extend `moving` to `target_count` entries, drawn from `spare` without replacement."""
    for offset in range(n_moving, target_count):
        rng_state, drawn = draw_integer(rng_state, n_spare)
        n_spare -= 1
        moving[u64(offset)] = spare[drawn]
        spare[drawn] = spare[u64(n_spare)]
    return rng_state


@kernel
def relocate_occurrences(
    rng_state: int,
    indices: np.ndarray,
    row_index: tuple[np.ndarray, np.ndarray],
    rows: RowLayout,
    penalty: Penalty,
    counters: np.ndarray,
    is_forward: bool,
) -> int:
    """Attempt ``rows.n_attempts[i]`` relocations of each itemset i; return the new `rng_state`.

    Each attempt is reversible. The itemsets are visited in reverse order unless `is_forward`.
    """
    indices, (bitsets, net_sizes), rows = strip_refcounts((indices, row_index, rows))
    penalty, counters = strip_refcounts((penalty, counters))
    indptr = rows.indptr
    bitset_of_column = penalty.bitset_of_column
    n_itemsets = len(penalty.itemset_bitsets)
    covered_rows = np.empty(len(indptr), np.int64)
    buffers = np.empty((4, len(bitset_of_column) + 1), np.uint32)
    source_entries = buffers[0]
    source_spare = buffers[1]
    target_entries = buffers[2]
    target_spare = buffers[3]
    latest_itemset = np.full(len(bitset_of_column), -1)
    for iteration in range(n_itemsets):
        itemset = iteration if is_forward else n_itemsets - 1 - iteration
        bitset_indices = penalty.itemset_bitsets[
            itemset, : penalty.itemset_bitsets[itemset].argmin()
        ]
        for bitset_index in bitset_indices:
            latest_itemset[rows.constrained_columns[bitset_index]] = itemset
        support = list_covered_rows(bitsets, bitset_indices, covered_rows)
        for _ in range(rows.n_attempts[itemset] if support else 0):
            rng_state, cover_index = draw_integer(rng_state, support)
            row = covered_rows[cover_index]
            rng_state, drawn = draw_integer(rng_state, rows.stratum_entries[row, 1])
            partner = i64(rows.row_of_entry[u64(rows.stratum_entries[row, 0]) + drawn])
            source_span = (indptr[row], indptr[row + 1] - indptr[row])
            target_span = (indptr[partner], indptr[partner + 1] - indptr[partner])
            rng_state, random_bits = draw_word(rng_state)
            labels = (
                strip_refcounts(rows.clusters)
                if random_bits & ONE
                else strip_refcounts(latest_itemset)
            )
            block = labels[rows.constrained_columns[bitset_indices[0]]]
            n_source, n_source_spare = _list_movable_entries(
                indices, source_span, target_span, labels, block, source_entries, source_spare
            )
            n_target, n_target_spare = _list_movable_entries(
                indices, target_span, source_span, labels, block, target_entries, target_spare
            )
            is_partner_covered = True
            for bitset_index in bitset_indices:
                is_partner_covered &= has_bit(bitsets, bitset_index, partner)

            # The Hastings ratio corrects for two asymmetries: partners are drawn in proportion
            # to their length, and the reverse move draws from another number of spare entries.
            hastings_ratio = 1.0 if is_partner_covered else source_span[1] / target_span[1]
            n_moving = max(n_source, n_target)
            spare_counts = (
                (n_target_spare, n_source_spare)
                if n_source > n_target
                else (n_source_spare, n_target_spare)
            )
            for drawn_count in range(abs(n_source - n_target)):
                hastings_ratio *= max(spare_counts[0] - drawn_count, 0) / (
                    spare_counts[1] + drawn_count + 1
                )
            if n_moving == 0 or hastings_ratio == 0:
                continue
            rng_state = _extend_sample(
                rng_state, source_entries, n_source, source_spare, n_source_spare, n_moving
            )
            rng_state = _extend_sample(
                rng_state, target_entries, n_target, target_spare, n_target_spare, n_moving
            )
            rng_state = shuffle_range(rng_state, target_entries, 0, n_moving)

            changes = (0, 0, 0)
            pair = (row, partner)
            for offset in range(n_moving):
                moved = (
                    i64(bitset_of_column[indices[source_entries[offset]]]),
                    i64(bitset_of_column[indices[target_entries[offset]]]),
                )
                changes = record_swap(bitsets, penalty, counters, changes, moved, pair)
            rng_state, is_accepted = resolve_proposal(
                rng_state, penalty, counters, net_sizes, changes, pair, hastings_ratio
            )
            for offset in range(n_moving):
                source_column = indices[source_entries[offset]]
                target_column = indices[target_entries[offset]]
                if is_accepted:
                    indices[source_entries[offset]] = target_column
                    indices[target_entries[offset]] = source_column
                else:
                    revert_swap(
                        bitsets,
                        (bitset_of_column[source_column], bitset_of_column[target_column]),
                        pair,
                    )
            if is_accepted and not is_partner_covered:
                covered_rows[cover_index] = partner
    return rng_state
