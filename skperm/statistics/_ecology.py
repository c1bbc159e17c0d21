"""Co-occurrence and nestedness of sites (rows) by species (columns), from their presences."""

import math
from collections.abc import Callable

import numpy as np

from .._data.binary import BinaryMatrix, count_padded_words
from .._jit import kernel, u64
from .._jit.intrinsics import count_shared_bits
from ..base import (
    PatternSet,
    Scores,
    Statistic,
)

# A kernel compares about this many words, or cells, before it returns to allow a KeyboardInterrupt.
_SLICE_WORK = 10**8
# Counting one overlap cell by cell takes about as long as this many words of bitsets do.
_WORDS_PER_CELL = 10


def _compute_c_score(matrix: BinaryMatrix) -> float:
    """Return the mean number of checkerboards per pair of columns, as vegan's ``nestedchecker``."""
    n_species = matrix.shape[1]
    if n_species < 2:
        raise ValueError("'c_score' needs two columns (species) or more.")
    # A checkerboard is one for its pair of rows too, so either axis can be paired.
    axis = int(n_species < matrix.shape[0])
    sums = matrix.margins[axis]
    vectors = np.flatnonzero(sums)
    bitset_cost = len(vectors) ** 2 * count_padded_words(matrix.shape[1 - axis]) // 2
    if bitset_cost > _SLICE_WORK // 100:
        sparse_costs = [transposed @ transposed for transposed in matrix.margins[::-1]]
        if _WORDS_PER_CELL * min(sparse_costs) < bitset_cost:
            total = _count_sparse_checkerboards(matrix, int(np.argmin(sparse_costs)))
            return total / math.comb(n_species, 2)
    bits = matrix.to_bitsets(axis, vectors)
    step = 1 + len(vectors) * _SLICE_WORK // (1 + 2 * bitset_cost)
    counts = (
        _count_checkerboards(bits, sums[vectors], start, min(start + step, len(vectors)))
        for start in range(0, len(vectors), step)
    )
    return sum(counts) / math.comb(n_species, 2)


@kernel
def _count_checkerboards(bits: np.ndarray, sums: np.ndarray, start: int, stop: int) -> float:
    """Count the checkerboards of the bitsets from `start` to `stop` with all earlier ones."""
    total = 0.0
    for first in range(start, stop):
        for second in range(first):
            overlap = count_shared_bits(bits, first, bits, second)
            total += (sums[first] - overlap) * (sums[second] - overlap)
    return total


def _count_sparse_checkerboards(matrix: BinaryMatrix, axis: int) -> float:
    """Return the number of checkerboards, from the overlaps of the vectors along `axis`.

    Two vectors with sums r and s and overlap o have ``r s - o (r + s - o)`` checkerboards.
    """
    table = matrix.to_entries().to_sparse(float)
    vectors, transposed = (table.T.tocsr(), table) if axis else (table, table.T.tocsr())
    sums = matrix.margins[axis].astype(float)
    total = sums.sum() ** 2
    n_blocks = 1 + 10 * np.sum(matrix.margins[1 - axis] ** 2) // _SLICE_WORK
    for block in np.array_split(np.arange(len(sums)), n_blocks):
        overlaps = (vectors[block] @ transposed).tocoo()
        total -= overlaps.data @ (sums[block[overlaps.row]] + sums[overlaps.col] - overlaps.data)
    # A vector has none with itself, and every other pair was counted twice.
    return total / 2


def _compute_nodf(matrix: BinaryMatrix) -> float:
    """Return the nestedness from 0 to 100, as vegan's ``nestednodf`` with ``order=TRUE``."""
    n_pairs = sum(n * (n - 1) / 2 for n in matrix.shape)
    if n_pairs == 0:
        raise ValueError("'nodf' needs two rows or two columns.")
    overlap = 0.0
    for axis in (0, 1):
        indptr, indices, _ = matrix.to_lists(axis)
        order = np.argsort(indptr[:-1] - indptr[1:], kind="stable")
        overlap += _sum_nested_overlaps(indptr, indices, order, matrix.shape[1 - axis])
    return 100 * overlap / n_pairs


@kernel
def _sum_nested_overlaps(
    indptr: np.ndarray, indices: np.ndarray, longest_first: np.ndarray, index_count: int
) -> float:
    """Sum, over index lists of unequal length, the fraction of the shorter in the longer."""
    longer_counts = np.zeros(index_count, np.int64)
    equal_counts = np.zeros(index_count, np.int64)
    last_length = np.zeros(index_count, np.int64)
    total = 0.0
    for vector in longest_first:
        length = indptr[vector + 1] - indptr[vector]
        overlap = 0
        for entry in range(indptr[vector], indptr[vector + 1]):
            index = indices[u64(entry)]
            if last_length[index] != length:
                longer_counts[index] += equal_counts[index]
                equal_counts[index] = 0
                last_length[index] = length
            overlap += longer_counts[index]
            equal_counts[index] += 1
        total += overlap / max(length, 1)
    return total


class CommunityIndex(Statistic):
    releases_gil = True

    def __init__(self, name: str, index: Callable[[BinaryMatrix], float]) -> None:
        self.name = name
        self.index = index

    def is_applicable(self, patterns: PatternSet) -> bool:
        return patterns.mined is None

    def score(self, patterns: PatternSet) -> Scores:
        null = patterns.context.null
        has_counts = null is not None and null.invariants_.row_totals is not None
        presences = patterns.input.to_binary(0 if has_counts else None)
        return Scores.from_scalar(self.index(presences), self.name)


STATISTICS = [CommunityIndex("c_score", _compute_c_score), CommunityIndex("nodf", _compute_nodf)]
