"""Moves on the corners of a rectangle that approximately preserve row and column moments.

`constants` and `errors` have one entry per major index: the rows, then the columns, as in
`Moments`. `errors` have the offsets subtracted, and are scaled so that the penalty is the sum of
their squares. A fixed cell is NaN, which fails every comparison, so any move that involves it is
rejected.
"""

import numpy as np

from ..._jit import inline, kernel, u64
from ..._jit.random_bits import convert_to_exponential, derive_rng_state, draw_integer, draw_word
from .moment_penalty import N_ERRORS, PROFILE, MomentErrors, compute_penalty, compute_updated_errors


@inline
def _load_moments(table: np.ndarray, major_index: int) -> MomentErrors:
    """Return the first five entries of ``table[major_index]`` as a tuple."""
    return (
        table[major_index, 0],
        table[major_index, 1],
        table[major_index, 2],
        table[major_index, 3],
        table[major_index, 4],
    )


@inline
def _load_constants(constants: np.ndarray, major_index: int) -> tuple:
    return (
        *_load_moments(constants, major_index),
        constants[major_index, 5],
        constants[major_index, 6],
    )


@inline
def _store_errors(errors: np.ndarray, major_index: int, new_errors: MomentErrors) -> None:
    for error_index in range(N_ERRORS):
        errors[major_index, error_index] = new_errors[error_index]


@kernel
def add_errors(
    values: np.ndarray, original: np.ndarray, constants: np.ndarray, errors: np.ndarray
) -> None:
    """Add to `errors` the change of each row and column from `original` to `values`."""
    n_rows, n_columns = values.shape
    for i in range(n_rows):
        for j in range(n_columns):
            old = original[i, j]
            new = values[i, j]
            row = u64(i)
            column = u64(n_rows + j)
            if not np.isnan(new):
                for major_index, minor_index in ((row, column), (column, row)):
                    own_constants = _load_constants(constants, major_index)
                    profile = constants[minor_index, PROFILE]
                    _store_errors(
                        errors,
                        major_index,
                        compute_updated_errors(
                            _load_moments(errors, major_index), own_constants, profile, old, new
                        ),
                    )


@inline
def _evaluate_change(
    constants: np.ndarray,
    errors: np.ndarray,
    major_index: int,
    first_cell: tuple[int, float, float],
    second_cell: tuple[int, float, float],
) -> tuple[MomentErrors, float]:
    """Return the new errors and the penalty increase of a row or column if two cells change.

    Each cell is a tuple (index into `constants` on the other axis, old value, new value).
    """
    old_errors = _load_moments(errors, major_index)
    own_constants = _load_constants(constants, major_index)
    new_errors = compute_updated_errors(
        old_errors, own_constants, constants[first_cell[0], PROFILE], first_cell[1], first_cell[2]
    )
    new_errors = compute_updated_errors(
        new_errors,
        own_constants,
        constants[second_cell[0], PROFILE],
        second_cell[1],
        second_cell[2],
    )
    return new_errors, compute_penalty(new_errors) - compute_penalty(old_errors)


@kernel
def run_rectangle_moves(
    values: np.ndarray,
    constants: np.ndarray,
    errors: np.ndarray,
    mask_limits: tuple[np.ndarray, float, float],
    bin_index: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    seed: int,
    first_step: int,
    last_step: int,
) -> int:
    """Rotate the corners of random rectangles in place, and return the number of accepted moves.

    Each step makes ``values.size`` proposals.

    `mask_limits` has the maximum change for each row and column, and the minimum and maximum value.
    If its array is not empty, a move instead adds a random amount to two opposite corners and
    subtracts it from the other two.

    `bin_index` has each cell's rank, each rank's cell, each rank's bin and each bin's first rank.
    If these are not empty, opposite corners must be in the same bin. The reverse rotation is
    proposed by drawing the same two values, so the proposal is symmetric.
    """
    n_rows = u64(values.shape[0])
    n_columns = u64(values.shape[1])
    max_changes, min_value, max_value = mask_limits
    rank_by_cell, cell_by_rank, bin_by_rank, bin_starts = bin_index
    n_accepted = 0
    for step in range(first_step, last_step):
        rng_state = derive_rng_state(seed, step)
        for _ in range(values.size):
            rng_state, index_a = draw_integer(rng_state, values.size)
            if len(rank_by_cell):
                bin_a = bin_by_rank[rank_by_cell[index_a]]
                rng_state, rank = draw_integer(rng_state, bin_starts[bin_a + 1] - bin_starts[bin_a])
                index_c = u64(cell_by_rank[u64(bin_starts[bin_a]) + rank])
            else:
                rng_state, index_c = draw_integer(rng_state, values.size)
            i = index_a // n_columns
            k = index_c // n_columns
            j = index_a - i * n_columns
            m = index_c - k * n_columns
            index_b = index_a - j + m
            index_d = index_c - m + j
            if (
                i == k
                or j == m
                or (
                    len(rank_by_cell)
                    and bin_by_rank[rank_by_cell[index_b]] != bin_by_rank[rank_by_cell[index_d]]
                )
            ):
                continue
            rng_state, word = draw_word(rng_state)
            left = n_rows + j
            right = n_rows + m
            a = values[i, j]
            b = values[i, m]
            c = values[k, m]
            d = values[k, j]
            new_a = d
            new_b = a
            new_c = b
            new_d = c
            if len(max_changes):
                amount = (np.float64(word >> u64(32)) + 0.5) / 2**31 - 1
                amount *= min(max_changes[i], max_changes[k], max_changes[left], max_changes[right])
                new_a = a + amount
                new_b = b - amount
                new_c = c + amount
                new_d = d - amount
                if (
                    min(new_a, new_b, new_c, new_d) < min_value
                    or max(new_a, new_b, new_c, new_d) > max_value
                ):
                    continue
            top_change = _evaluate_change(constants, errors, i, (left, a, new_a), (right, b, new_b))
            bottom_change = _evaluate_change(
                constants, errors, k, (right, c, new_c), (left, d, new_d)
            )
            left_change = _evaluate_change(constants, errors, left, (i, a, new_a), (k, d, new_d))
            right_change = _evaluate_change(constants, errors, right, (i, b, new_b), (k, c, new_c))
            if top_change[1] + bottom_change[1] + left_change[1] + right_change[
                1
            ] < convert_to_exponential(word):
                n_accepted += 1
                values[i, j] = new_a
                values[i, m] = new_b
                values[k, m] = new_c
                values[k, j] = new_d
                for major_index, change in (
                    (i, top_change),
                    (k, bottom_change),
                    (left, left_change),
                    (right, right_change),
                ):
                    _store_errors(errors, major_index, change[0])
                if len(rank_by_cell):
                    previous_rank = rank_by_cell[index_d]
                    for cell in (index_a, index_b, index_c, index_d):
                        cell_by_rank[previous_rank] = cell
                        rank_by_cell[cell], previous_rank = previous_rank, rank_by_cell[cell]
    return n_accepted
