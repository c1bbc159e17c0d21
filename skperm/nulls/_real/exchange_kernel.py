"""The SIMD kernel that exchanges two cells of a row or column, eight pairs at a time.

Rows and columns are grouped in blocks of eight, and the row blocks are numbered first. A tile is
the intersection of a row block and a column block. It is stored by diagonals: lane i of diagonal s
is the cell in row i and column ``i ^ s``. The cells of a diagonal have no row or column in common,
so they can be updated in parallel.

A visit proposes to exchange a source and a target diagonal that lie in the same eight rows (or
columns), the shared block. Their blocks on the other axis are the source block and the target
block. Source lane i is paired with target lane ``i ^ xor_mask``, which is a permutation of lanes.
Fixed cells and padding are NaN, which fails every comparison.
"""

from typing import NamedTuple

import numpy as np

from ..._jit import ONE, i32, inline, kernel, u64
from ..._jit.intrinsics import popcount, prefetch
from ..._jit.lanes import (
    WIDTH,
    Lanes,
    equal,
    less,
    load_lanes,
    load_permuted,
    store_permuted,
    where,
)
from ..._jit.random_bits import convert_to_exponential, derive_rng_state, draw_word
from .moment_penalty import (
    N_CONSTANTS,
    N_ERRORS,
    PROFILE,
    MomentErrors,
    compute_penalty,
    compute_updated_errors,
)

BATCH_SIZE = 64
N_PAIRINGS = 256
_N_FIELDS = 10
_SOURCE_DIAGONAL, _SOURCE_DIAGONAL_XOR, _TARGET_DIAGONAL, _TARGET_DIAGONAL_XOR = range(4)
_SHARED_BLOCK, _SHARED_XOR, _SOURCE_BLOCK, _TARGET_BLOCK, _TARGET_XOR, _LANE_MASK = range(
    4, _N_FIELDS
)
_PREFETCH_DISTANCE = 16
_MAX_CACHED_CELLS = 2**17

# If the source block is also the target block, lanes i and ``i ^ xor_mask`` would update the same
# two rows or columns. A random bit disables one lane: adding NaN to its threshold rejects it.
_LANE_MASKS = np.array(
    [
        0.0 if xor_mask == 0 or (lane < lane ^ xor_mask) == random_bit else np.nan
        for xor_mask in range(WIDTH)
        for random_bit in (False, True)
        for lane in range(WIDTH)
    ]
)


class Schedule(NamedTuple):
    """The visits of one step, in rows of `BATCH_SIZE`, and the distribution of their targets."""

    shared: np.ndarray
    """`WIDTH` times the index of the shared block, plus the index of the diagonal."""
    home: np.ndarray
    """The index of the source block."""
    pairings: np.ndarray
    """XOR masks to draw uniformly, for rows and columns; plus `WIDTH` if within one block."""
    n_row_blocks: int
    n_column_blocks: int


@inline
def _load_moment_vectors(table: np.ndarray, start: int, xor_mask: int) -> MomentErrors:
    """Load five consecutive vectors of `table` from `start`, with lanes permuted by `xor_mask`."""
    return (
        load_permuted(table, start, xor_mask),
        load_permuted(table, start + 1, xor_mask),
        load_permuted(table, start + 2, xor_mask),
        load_permuted(table, start + 3, xor_mask),
        load_permuted(table, start + 4, xor_mask),
    )


@inline
def _load_block(
    constants: np.ndarray, errors: np.ndarray, block: int, xor_mask: int
) -> tuple[tuple, MomentErrors]:
    """Return the constants and the errors of `block`, with lanes permuted by `xor_mask`."""
    start = N_CONSTANTS * block
    last_constants = (
        load_permuted(constants, start + 5, xor_mask),
        load_permuted(constants, start + 6, xor_mask),
    )
    return _load_moment_vectors(constants, start, xor_mask) + last_constants, _load_moment_vectors(
        errors, N_ERRORS * block, xor_mask
    )


@inline
def _store_errors(
    errors: np.ndarray, block: int, xor_mask: int, mask: int, new: MomentErrors, old: MomentErrors
) -> None:
    """Store the errors of `block`: `new` in the lanes set in `mask`, and `old` in the others."""
    for error_index in range(N_ERRORS):
        store_permuted(
            errors,
            N_ERRORS * block + error_index,
            xor_mask,
            where(mask, new[error_index], old[error_index]),
        )


@inline
def _propose_exchanges(
    cells: np.ndarray,
    errors: np.ndarray,
    constants: np.ndarray,
    plans: np.ndarray,
    visit_index: int,
    threshold: Lanes,
) -> tuple[int, int]:
    """Execute ``plans[:, visit_index]``; return the counts of accepted and proposed exchanges.

    All vectors are in the lane order of the source block. A lane is accepted if its penalty
    increases by less than its `threshold`.
    """
    source_diagonal = plans[_SOURCE_DIAGONAL, visit_index]
    source_diagonal_xor = plans[_SOURCE_DIAGONAL_XOR, visit_index]
    target_diagonal = plans[_TARGET_DIAGONAL, visit_index]
    target_diagonal_xor = plans[_TARGET_DIAGONAL_XOR, visit_index]
    shared_block = plans[_SHARED_BLOCK, visit_index]
    shared_xor = plans[_SHARED_XOR, visit_index]
    source_block = plans[_SOURCE_BLOCK, visit_index]
    target_block = plans[_TARGET_BLOCK, visit_index]
    target_xor = plans[_TARGET_XOR, visit_index]
    threshold += load_lanes(_LANE_MASKS, plans[_LANE_MASK, visit_index])

    x = load_permuted(cells, source_diagonal, source_diagonal_xor)
    y = load_permuted(cells, target_diagonal, target_diagonal_xor)
    shared_constants, shared_old = _load_block(constants, errors, shared_block, shared_xor)
    source_constants, source_old = _load_block(constants, errors, source_block, 0)
    target_constants, target_old = _load_block(constants, errors, target_block, target_xor)
    source_new = compute_updated_errors(
        source_old, source_constants, shared_constants[PROFILE], x, y
    )
    target_new = compute_updated_errors(
        target_old, target_constants, shared_constants[PROFILE], y, x
    )
    shared_new = compute_updated_errors(
        shared_old, shared_constants, source_constants[PROFILE], x, y
    )
    shared_new = compute_updated_errors(
        shared_new, shared_constants, target_constants[PROFILE], y, x
    )
    max_penalty = threshold + compute_penalty(source_old) + compute_penalty(target_old)
    max_penalty = max_penalty + compute_penalty(shared_old) - compute_penalty(shared_new)
    accepted = less(compute_penalty(source_new) + compute_penalty(target_new), max_penalty)

    _store_errors(errors, shared_block, shared_xor, accepted, shared_new, shared_old)
    _store_errors(errors, target_block, target_xor, accepted, target_new, target_old)
    # Reload the source errors, which have just changed if the source is also the target block.
    _store_errors(
        errors,
        source_block,
        0,
        accepted,
        source_new,
        _load_moment_vectors(errors, N_ERRORS * source_block, 0),
    )
    store_permuted(cells, source_diagonal, source_diagonal_xor, where(accepted, y, x))
    store_permuted(cells, target_diagonal, target_diagonal_xor, where(accepted, x, y))
    return popcount(u64(accepted)), popcount(u64(equal(max_penalty, max_penalty)))


@inline
def _locate_tile(block: int, crossing_block: int, n_row_blocks: int) -> int:
    """Return the index of the first diagonal of the tile of `block` and `crossing_block`."""
    row = min(block, crossing_block)
    column = max(block, crossing_block) - n_row_blocks
    return i32(WIDTH * (column * n_row_blocks + row))


@inline
def _plan_batch(schedule: Schedule, batch: int, words: np.ndarray, plans: np.ndarray) -> None:
    """Fill `plans` with the visits of `batch`, drawing their targets from the random `words`.

    The casts to 32 bits let the second loop vectorize well.
    """
    n_row_blocks = schedule.n_row_blocks
    n_column_blocks = schedule.n_column_blocks
    for visit_index in range(BATCH_SIZE):
        in_rows = schedule.shared[batch, visit_index] < WIDTH * n_row_blocks
        plans[_TARGET_XOR, visit_index] = schedule.pairings[
            u64(in_rows), np.uint8(words[visit_index])
        ]
    for visit_index in range(BATCH_SIZE):
        visit = schedule.shared[batch, visit_index]
        shared_block = i32(visit >> 3)
        diagonal = i32(visit & 7)
        source_block = schedule.home[batch, visit_index]
        in_rows = shared_block < n_row_blocks
        n_blocks = i32(n_column_blocks if in_rows else n_row_blocks)
        end = i32(n_row_blocks + n_column_blocks if in_rows else n_row_blocks)
        xor_mask = i32(plans[_TARGET_XOR, visit_index] & 7)
        is_same_block = plans[_TARGET_XOR, visit_index] >= WIDTH
        # This draw is slightly biased, which is harmless because it does not depend on the cells.
        offset = ((words[visit_index] >> u64(32)) * u64(np.uint32(n_blocks - 1))) >> u64(32)
        target_block = i32(source_block + 1 + i32(offset))
        target_block = (
            source_block
            if is_same_block
            else i32(target_block - n_blocks)
            if target_block >= end
            else target_block
        )
        plans[_SOURCE_DIAGONAL, visit_index] = (
            _locate_tile(shared_block, source_block, n_row_blocks) + diagonal
        )
        plans[_TARGET_DIAGONAL, visit_index] = _locate_tile(
            shared_block, target_block, n_row_blocks
        ) + (diagonal ^ xor_mask)
        plans[_SOURCE_DIAGONAL_XOR, visit_index] = diagonal if in_rows else 0
        plans[_TARGET_DIAGONAL_XOR, visit_index] = diagonal if in_rows else xor_mask
        plans[_SHARED_BLOCK, visit_index] = shared_block
        plans[_SHARED_XOR, visit_index] = diagonal
        plans[_SOURCE_BLOCK, visit_index] = source_block
        plans[_TARGET_BLOCK, visit_index] = target_block
        plans[_TARGET_XOR, visit_index] = xor_mask
        plans[_LANE_MASK, visit_index] = (
            2 * xor_mask + (np.int64(words[visit_index]) >> 8 & 1) if is_same_block else 0
        )


@inline
def _prefetch_visit(
    cells: np.ndarray,
    errors: np.ndarray,
    constants: np.ndarray,
    plans: np.ndarray,
    visit_index: int,
) -> None:
    """Prefetch both diagonals of a visit, and the errors and constants of its target block."""
    prefetch(cells, WIDTH * plans[_SOURCE_DIAGONAL, visit_index])
    prefetch(cells, WIDTH * plans[_TARGET_DIAGONAL, visit_index])
    for index in range(N_ERRORS):
        prefetch(errors, WIDTH * (N_ERRORS * plans[_TARGET_BLOCK, visit_index] + index))
    for index in range(N_CONSTANTS):
        prefetch(constants, WIDTH * (N_CONSTANTS * plans[_TARGET_BLOCK, visit_index] + index))


@kernel
def run_exchanges(
    cells: np.ndarray,
    errors: np.ndarray,
    constants: np.ndarray,
    schedule: Schedule,
    seed: int,
    first_step: int,
    last_step: int,
) -> tuple[int, int]:
    """Advance `cells` and `errors` in place; return the counts of accepted and proposed exchanges.

    `errors` are scaled so that the penalty is the sum of their squares. A step executes the visits
    of `schedule` in order or in exact reverse, each with probability 1/2, so it is reversible.
    """
    words = np.empty(BATCH_SIZE + BATCH_SIZE * WIDTH // 2, np.uint64)
    half_words = words[BATCH_SIZE:].view(np.uint32)
    thresholds = np.empty(BATCH_SIZE * WIDTH, np.float32)
    plans = np.empty((_N_FIELDS, BATCH_SIZE), np.int32)
    n_batches = len(schedule.shared)
    n_accepted = 0
    n_proposed = 0
    is_large = len(cells) > _MAX_CACHED_CELLS
    for step in range(first_step, last_step):
        rng_state, direction_word = draw_word(derive_rng_state(seed, step))
        reversal_mask = u64(0 if direction_word & ONE else BATCH_SIZE - 1)
        for batch_index in range(n_batches):
            for word_index in range(len(words)):
                rng_state, words[word_index] = draw_word(rng_state)
            _plan_batch(
                schedule,
                u64(n_batches - 1 - batch_index if reversal_mask else batch_index),
                words,
                plans,
            )
            for index in range(_PREFETCH_DISTANCE if is_large else 0):
                _prefetch_visit(cells, errors, constants, plans, u64(index) ^ reversal_mask)
            for word_index in range(len(thresholds)):
                thresholds[word_index] = convert_to_exponential(half_words[word_index])
            for index in range(BATCH_SIZE):
                if is_large and index + _PREFETCH_DISTANCE < BATCH_SIZE:
                    _prefetch_visit(
                        cells,
                        errors,
                        constants,
                        plans,
                        u64(index + _PREFETCH_DISTANCE) ^ reversal_mask,
                    )
                accepted, proposed = _propose_exchanges(
                    cells,
                    errors,
                    constants,
                    plans,
                    u64(index) ^ reversal_mask,
                    load_lanes(thresholds, index),
                )
                n_accepted = n_accepted + accepted
                n_proposed = n_proposed + proposed
    return n_accepted, n_proposed
