"""Trades of nonzero cells between pairs of rows of a count table.

The table is a CSR structure whose rows keep their lengths, with the cells of a row in any order. A
move exchanges a cell of one row with a cell of the other. Either both are in the same block, or
each is in a block that the other row lacks, so every block keeps its values.

A cell is one word: its count in the upper half, and its block in the lower. A trade is split into
short loops without branches on the data, since acceptances are unpredictable.
"""

import numpy as np

from ..._jit import ONE, ZERO, i64, inline, kernel, u64
from ..._jit.random_bits import (
    GOLDEN_GAMMA,
    convert_to_exponential,
    derive_rng_state,
    draw_integer,
    draw_word,
    hash_word,
    shuffle_range,
)
from ..._jit.references import strip_refcounts

type Arrays = tuple[np.ndarray, ...]
type RowPair = tuple[int, int]

COUNT_SHIFT = u64(32)
BLOCK_MASK = u64(2**32 - 1)
MAX_COUNT = 2**32 - 1


@kernel
def run_trades(
    table: Arrays,
    model: Arrays,
    penalty: Arrays,
    classes: Arrays,
    scratch: Arrays,
    seed: int,
    first_step: int,
    last_step: int,
) -> None:
    """Advance `table` in place. Each step pairs the rows of each class at random, and they trade.

    `table` is (indptr, cells), `model` is (levels, row_terms, block_terms) of a `CountModel`, and
    `classes` is (indptr, rows). `penalty` is (errors, stiffnesses) of each row's three sums, and an
    error costs ``stiffness * error**2 / 2``. `scratch` comes from `allocate_scratch`.
    """
    table, model, penalty, scratch = strip_refcounts((table, model, penalty, scratch))
    class_indptr, class_rows = classes
    rows, index_by_block, moves, terms, thresholds = scratch
    for step in range(first_step, last_step):
        rng_state = derive_rng_state(seed, step)
        for index in range(len(rows)):
            rows[index] = class_rows[index]
        for class_index in range(len(class_indptr) - 1):
            start = class_indptr[class_index]
            stop = class_indptr[class_index + 1]
            rng_state = shuffle_range(rng_state, rows, start, stop)
            for index in range(start, stop - 1, 2):
                pair = (rows[index], rows[index + 1])
                rng_state, count = _list_moves(rng_state, table, pair, index_by_block, moves)
                rng_state = _draw_logistic_variates(rng_state, thresholds, count)
                _compute_terms(table[1], model, pair, moves, terms, count)
                rng_state = _select_moves(rng_state, penalty, pair, terms, thresholds, count)
                _exchange_cells(table[1], moves, terms, count)


def allocate_scratch(row_count: int, block_count: int, max_row_length: int) -> Arrays:
    """Return the working arrays of `run_trades`."""
    capacity = max_row_length + 8
    return (
        np.empty(row_count, np.uint64),
        np.zeros(block_count, np.uint64),
        np.empty((5, capacity), np.uint64),
        np.empty((capacity, 4)),
        np.empty(capacity, np.float32),
    )


@inline
def _list_moves(
    rng_state: int, table: Arrays, pair: RowPair, index_by_block: np.ndarray, moves: np.ndarray
) -> tuple[int, int]:
    """Write each move's cell indices to ``moves[:2]``; return the new `rng_state` and their count.

    No move changes which indices are listed, so the proposal is symmetric.
    """
    indptr, cells = table
    first_start = indptr[pair[0]]
    first_length = indptr[pair[0] + ONE] - first_start
    second_start = indptr[pair[1]]
    second_length = indptr[pair[1] + ONE] - second_start
    firsts = moves[0]
    seconds = moves[1]
    first_unshared = moves[2]
    second_unshared = moves[3]
    partners = moves[4]
    for index in range(first_length):
        index_by_block[cells[first_start + index] & BLOCK_MASK] = index
        first_unshared[index] = ONE
    for index in range(second_length):
        block = cells[second_start + index] & BLOCK_MASK
        # An index that an earlier row left points to another block, and becomes first_length.
        partner = min(index_by_block[block], first_length - ONE)
        mismatch = (cells[first_start + partner] ^ block) << COUNT_SHIFT
        partners[index] = min(partner | mismatch, first_length)
    move_count = ZERO
    for index in range(second_length):
        partner = partners[index]
        firsts[move_count] = first_start + partner
        seconds[move_count] = second_start + index
        second_unshared[index - move_count] = second_start + index
        first_unshared[partner] = ZERO
        move_count += u64(partner != first_length)
    second_count = second_length - move_count
    first_count = ZERO
    for index in range(first_length):
        is_unshared = first_unshared[index]
        first_unshared[first_count] = first_start + index
        first_count += is_unshared
    # The unshared cells of each row are matched in order, from a random one and cyclically.
    rng_state, first_index = draw_integer(rng_state, max(first_count, ONE))
    rng_state, second_index = draw_integer(rng_state, max(second_count, ONE))
    for _ in range(min(first_count, second_count)):
        firsts[move_count] = first_unshared[first_index]
        seconds[move_count] = second_unshared[second_index]
        move_count += ONE
        first_index = first_index + ONE if first_index + ONE < first_count else ZERO
        second_index = second_index + ONE if second_index + ONE < second_count else ZERO
    return rng_state, move_count


@inline
def _draw_logistic_variates(rng_state: int, variates: np.ndarray, count: int) -> int:
    """Write `count` or up to 7 more standard logistic `variates`; return the new `rng_state`."""
    for index in range((count + u64(7)) & ~u64(7)):
        rng_state += GOLDEN_GAMMA
        word = hash_word(rng_state)
        variates[index] = convert_to_exponential(word) - convert_to_exponential(~word)
    return rng_state


@inline
def _compute_terms(
    cells: np.ndarray,
    model: Arrays,
    pair: RowPair,
    moves: np.ndarray,
    terms: np.ndarray,
    count: int,
) -> None:
    """Write each move's log ratio under the model, and what it adds to the second row's sums."""
    for move in range(count):
        first = _compute_cell_terms(cells[moves[0, move]], model, pair)
        second = _compute_cell_terms(cells[moves[1, move]], model, pair)
        terms[move, 0] = first[0] - second[0]
        terms[move, 1] = first[1] - second[1]
        terms[move, 2] = first[2] - second[2]
        terms[move, 3] = first[3] - second[3]


@inline
def _compute_cell_terms(cell: int, model: Arrays, pair: RowPair) -> tuple[float, ...]:
    """Return the log ratio of moving `cell` to the second row, and its terms in the row sums."""
    levels, row_terms, block_terms = model
    count = float(i64(cell >> COUNT_SHIFT))
    block = cell & BLOCK_MASK
    level = levels[block]
    count_factor = row_terms[pair[1], level, 0] - row_terms[pair[0], level, 0]
    zero_factor = row_terms[pair[1], level, 1] - row_terms[pair[0], level, 1]
    log_ratio = count * count_factor - block_terms[block, 0] * zero_factor
    return log_ratio, count, count * block_terms[block, 1], block_terms[block, 2]


@inline
def _select_moves(
    rng_state: int,
    penalty: Arrays,
    pair: RowPair,
    terms: np.ndarray,
    thresholds: np.ndarray,
    count: int,
) -> int:
    """Replace each move's log ratio by 1 if it is accepted, else 0; return the new `rng_state`.

    A move is accepted if its log ratio exceeds a logistic threshold, which is Barker's rule.
    Metropolis's would accept all moves between equal counts, and so only exchange the two rows. The
    order is forward or backward at random, which makes the sequence reversible.
    """
    rng_state, word = draw_word(rng_state)
    total_slope, total_curvature = _expand_penalty(penalty, pair, 0)
    weighted_slope, weighted_curvature = _expand_penalty(penalty, pair, 1)
    presence_slope, presence_curvature = _expand_penalty(penalty, pair, 2)
    total_sum = 0.0
    weighted_sum = 0.0
    presence_sum = 0.0
    for index in range(count):
        move = count - ONE - index if word & ONE else index
        total = terms[move, 1]
        weighted = terms[move, 2]
        presence = terms[move, 3]
        total_rate = total * total_curvature
        weighted_rate = weighted * weighted_curvature
        presence_rate = presence * presence_curvature
        margin = (
            (terms[move, 0] - thresholds[move])
            - total * (total_slope + 0.5 * total_rate)
            - weighted * (weighted_slope + 0.5 * weighted_rate)
            - presence * (presence_slope + 0.5 * presence_rate)
        )
        cost = total_rate * total_sum + weighted_rate * weighted_sum + presence_rate * presence_sum
        # A float factor compiles to a mask, and a bool to an unpredictable branch.
        acceptance = 1.0 if margin > cost else 0.0
        total_sum += acceptance * total
        weighted_sum += acceptance * weighted
        presence_sum += acceptance * presence
        terms[move, 0] = acceptance
    errors = penalty[0]
    for column, transfer in enumerate((total_sum, weighted_sum, presence_sum)):
        errors[pair[0], column] -= transfer
        errors[pair[1], column] += transfer
    return rng_state


@inline
def _expand_penalty(penalty: Arrays, pair: RowPair, column: int) -> tuple[float, float]:
    """Return the first two derivatives of the penalty on `column` by a transfer within `pair`."""
    errors, stiffnesses = penalty
    first, second = pair
    first_slope = stiffnesses[first, column] * errors[first, column]
    second_slope = stiffnesses[second, column] * errors[second, column]
    return second_slope - first_slope, stiffnesses[first, column] + stiffnesses[second, column]


@inline
def _exchange_cells(cells: np.ndarray, moves: np.ndarray, terms: np.ndarray, count: int) -> None:
    """Exchange the two cells of each move that `_select_moves` has accepted."""
    for move in range(count):
        first = moves[0, move]
        second = moves[1, move]
        first_cell = cells[first]
        second_cell = cells[second]
        difference = (first_cell ^ second_cell) * u64(i64(terms[move, 0]))
        cells[first] = first_cell ^ difference
        cells[second] = second_cell ^ difference


@kernel
def sum_root_products(
    indptr: np.ndarray, cells: np.ndarray, other_cells: np.ndarray, row_counts: np.ndarray
) -> float:
    """Return the sum of ``sqrt(x * y)`` over two tables. `row_counts` has a 0 for each block."""
    total = 0.0
    for row in range(len(indptr) - 1):
        indices = range(indptr[row], indptr[row + 1])
        for index in indices:
            row_counts[cells[index] & BLOCK_MASK] = cells[index] >> COUNT_SHIFT
        for index in indices:
            cell = other_cells[index]
            total += np.sqrt(row_counts[cell & BLOCK_MASK] * (cell >> COUNT_SHIFT))
        for index in indices:
            row_counts[cells[index] & BLOCK_MASK] = 0
    return total
