"""Kernels that assign uniformly random rows to the nonzero entries of columns."""

import numpy as np

from .._jit import kernel, u64
from .._jit.random_bits import derive_rng_state, draw_integer


@kernel
def assign_rows(
    indptr: np.ndarray,
    ranges: np.ndarray,
    candidate_rows: np.ndarray,
    out_indices: np.ndarray,
    seed: int,
    out: np.ndarray,
) -> None:
    """Draw distinct rows for the entries of each group, by a partial Fisher-Yates shuffle.

    Group i has the entries ``indptr[i]:indptr[i + 1]`` and draws from
    ``candidate_rows[ranges[i, 0]:ranges[i, 1]]``, which is permuted in place. The row of entry e is
    written to ``out[out_indices[e]]``.
    """
    rng_state = derive_rng_state(seed, 0)
    for group in range(len(indptr) - 1):
        low = ranges[group, 0]
        high = ranges[group, 1]
        for drawn_count in range(indptr[group + 1] - indptr[group]):
            rng_state, offset = draw_integer(rng_state, high - low - drawn_count)
            current = u64(low + drawn_count)
            drawn = u64(low + drawn_count) + offset
            candidate_rows[current], candidate_rows[drawn] = (
                candidate_rows[drawn],
                candidate_rows[current],
            )
            out[out_indices[u64(indptr[group] + drawn_count)]] = candidate_rows[current]


@kernel
def fill_columns(
    indptr: np.ndarray, rows: np.ndarray, values: np.ndarray, cells: np.ndarray
) -> None:
    """Write the CSC matrix (`values`, `rows`, `indptr`) into the dense matrix `cells`."""
    for column in range(len(indptr) - 1):
        for entry in range(u64(indptr[column]), u64(indptr[column + 1])):
            cells[rows[entry], column] = values[entry]
