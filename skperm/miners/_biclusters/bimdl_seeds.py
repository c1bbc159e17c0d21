"""Generators of the seeds from which BiMDL grows biclusters."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from ..._data.binary import count_set_bits, read_binary
from ..._data.binary_kernels import count_covers
from ..._jit import ONE, kernel, u64
from ..._jit.intrinsics import count_shared_bits, count_trailing_zeros
from .bimdl_growth import Bicluster
from .bimdl_kernel import MIN_AXIS_SIZE

MAX_TRIPLETS = 1_000_000
_N_PARTNERS = 3


def iter_triplet_seeds(
    is_high: np.ndarray, min_rows: int, max_seeds: int | None
) -> Iterator[Bicluster]:
    """Yield (rows, columns) for column triplets with at least `min_rows` rows high in all three.

    Sorted by score alone, all early triplets would come from the dominant bicluster. They are
    therefore grouped in rounds that use each column at most once, and sorted within a round by
    ``support * log(support / expected support)``. If `max_seeds` is None, all triplets are
    candidates; otherwise only those of `_find_frequent_triplets`.
    """
    _, matrix = read_binary(is_high)
    n_columns = matrix.shape[1]
    bits = matrix.to_bitsets(1, np.arange(n_columns))
    if max_seeds is not None:
        triplets = _find_frequent_triplets(bits, 4 * max_seeds)
    elif math.comb(n_columns, 3) <= MAX_TRIPLETS:
        triplets = np.array(list(combinations(range(n_columns), 3)))
    else:
        raise ValueError(
            f"max_seeds=None grows every triplet, but {n_columns} columns have more than "
            f"{MAX_TRIPLETS:,} triplets. Set max_seeds to an integer."
        )
    supports = count_covers(bits, triplets)
    triplets = triplets[supports >= min_rows]
    supports = supports[supports >= min_rows]
    expected_supports = len(is_high) * np.prod(
        matrix.margins.column_sums[triplets] / len(is_high), axis=1
    )
    triplets = triplets[np.argsort(-supports * np.log(supports / expected_supports), kind="stable")]
    for columns in triplets[np.argsort(_assign_rounds(triplets, n_columns), kind="stable")]:
        yield np.flatnonzero(is_high[:, columns].all(axis=1)), columns


@kernel
def _assign_rounds(triplets: np.ndarray, n_columns: int) -> np.ndarray:
    """Assign each triplet the first round, up to 63, in which no earlier one uses its columns."""
    used_rounds = np.zeros(n_columns, np.uint64)
    rounds = np.empty(len(triplets), np.int64)
    for index in range(len(triplets)):
        a, b, c = triplets[index]
        rounds[index] = min(
            count_trailing_zeros(~(used_rounds[a] | used_rounds[b] | used_rounds[c])), 63
        )
        for column in (a, b, c):
            used_rounds[column] |= ONE << u64(rounds[index])
    return rounds


def _find_frequent_triplets(bits: np.ndarray, n_anchors: int) -> np.ndarray:
    """Return column triplets with many common high rows, by greedy search in the bitsets `bits`.

    Extend each of the `n_anchors` columns with most high cells by the `_N_PARTNERS` columns that
    overlap it most, then extend each pair in the same way.
    """
    column_sets = np.argsort(-count_set_bits(bits), kind="stable")[:n_anchors, None]
    for size in (1, 2):
        overlaps = np.empty((len(column_sets), len(bits)), np.int32)
        _count_overlaps(np.bitwise_and.reduce(bits[column_sets], axis=1), bits, overlaps)
        np.put_along_axis(overlaps, column_sets, -1, axis=1)
        n_partners = min(_N_PARTNERS, len(bits) - size)
        partners = np.argpartition(-overlaps, n_partners - 1, axis=1)[:, :n_partners]
        extended = np.column_stack([column_sets.repeat(n_partners, axis=0), partners.ravel()])
        column_sets = np.unique(np.sort(extended, axis=1), axis=0)
    return column_sets


@kernel
def _count_overlaps(left: np.ndarray, right: np.ndarray, overlaps: np.ndarray) -> None:
    """Set ``overlaps[i, j]`` to the number of bits set in both ``left[i]`` and ``right[j]``."""
    for i in range(len(left)):
        for j in range(len(right)):
            overlaps[i, j] = count_shared_bits(left, i, right, j)


def iter_random_seeds(
    shape: tuple[int, ...], count: int, rng: np.random.Generator
) -> Iterator[Bicluster]:
    """Yield `count` seeds of `MIN_AXIS_SIZE` uniformly drawn rows and columns."""
    for _ in range(count):
        rows, columns = (np.sort(rng.choice(n, MIN_AXIS_SIZE, replace=False)) for n in shape)
        yield rows, columns


def iter_given_seeds(biclusters: Any, shape: tuple[int, ...]) -> Iterator[Bicluster]:
    """Validate the masks `biclusters` against `shape`, and yield their row and column indices.

    Seeds with fewer than two rows or with no column are skipped.
    """
    try:
        rows, columns = map(np.asarray, biclusters)
    except TypeError, ValueError:
        rows = columns = np.empty(0)
    has_valid_shapes = rows.ndim == 2 and (rows.shape, columns.shape) == tuple(
        (len(rows), n) for n in shape
    )
    if not (has_valid_shapes and np.isin(rows, (0, 1)).all() and np.isin(columns, (0, 1)).all()):
        raise ValueError(
            "seeds must be 'triplets', 'random', a biclusterer, or a pair (rows, columns) of "
            f"boolean arrays with shapes (n_seeds, {shape[0]}) and (n_seeds, {shape[1]})."
        )
    for row_mask, column_mask in zip(rows, columns, strict=True):
        if row_mask.sum() > 1 and column_mask.any():
            yield np.flatnonzero(row_mask), np.flatnonzero(column_mask)
