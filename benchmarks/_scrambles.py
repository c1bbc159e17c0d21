"""Scrambles of 0/1 tables that remove item associations but preserve the nuisance structure."""

import numba
import numpy as np
from scipy import sparse

from skperm import ShuffleNull

BLOCK_SIZE = 20
SWEEP_COUNT = 50


def shuffle_within_groups(X, groups, rng):
    """Return X with each column shuffled within each group of rows."""
    return ShuffleNull(strata=groups, one_hot=False).fit(X).sample(random_state=rng)[0]


def shuffle_within_blocks(X, rng, strata=0):
    """Return X with each column shuffled within blocks of 20 rows of similar size.

    No block has rows of two `strata`. Each column has its own random order of the rows of equal
    size. With one order for all columns, a pair would retain 5% of its real excess support.
    """
    row_sizes = np.asarray(X.sum(axis=1))
    strata = np.broadcast_to(strata, len(row_sizes))
    order = np.lexsort((-row_sizes, strata))
    ranks = np.arange(len(order))
    blocks = np.empty_like(order)
    blocks[order] = ranks - (ranks - np.searchsorted(strata[order], strata[order])) % BLOCK_SIZE
    ties = np.column_stack([strata, row_sizes])
    for groups in (ties, blocks, ties):
        X = shuffle_within_groups(X, groups, rng)
    return X


def swap_within_sizes(X, rng):
    """Return X after random exchanges of items between rows of the same size.

    Unlike a shuffle of the columns, this preserves each row's size. It does not use skperm's
    samplers. Rare sizes are pooled into groups of 20 rows, or their real associations would remain.
    """
    X = sparse.csr_array(X, copy=True)
    row_sizes = np.diff(X.indptr)
    groups = _group_by_size(row_sizes)
    rows = np.repeat(np.arange(X.shape[0]), row_sizes)
    entries = np.argsort(groups[rows], kind="stable")
    group_indptr = np.searchsorted(groups[rows[entries]], np.arange(groups.max() + 2))
    _swap_entries(X.indices, X.indptr, rows, groups, entries, group_indptr, rng)
    X.has_sorted_indices = False
    return X.sorted_indices()


def _group_by_size(row_sizes):
    """Return a group index per row, pooling sizes from the largest until `BLOCK_SIZE` rows are
    reached.
    """
    sizes, size_indices, row_counts = np.unique(row_sizes, return_inverse=True, return_counts=True)
    groups = np.empty(len(sizes), np.int64)
    group = 0
    group_rows = 0
    for index in reversed(range(len(sizes))):
        groups[index] = group
        group_rows += row_counts[index]
        if group_rows >= BLOCK_SIZE:
            group += 1
            group_rows = 0
    return groups[size_indices]


@numba.njit(cache=True)
def _swap_entries(items, indptr, rows, groups, entries, group_indptr, rng):
    """Swap `items` in place between random entries of one group, avoiding duplicates in a row."""
    for _ in range(SWEEP_COUNT):
        for entry in range(len(items)):
            row = rows[entry]
            start = group_indptr[groups[row]]
            other = entries[start + int(rng.random() * (group_indptr[groups[row] + 1] - start))]
            is_valid = True
            for index in range(indptr[row], indptr[row + 1]):
                is_valid &= items[index] != items[other]
            for index in range(indptr[rows[other]], indptr[rows[other] + 1]):
                is_valid &= items[index] != items[entry]
            if is_valid:
                items[entry], items[other] = items[other], items[entry]


def make_unequal_slopes(row_count, rng, planted_fraction=0.0, slope_half_range=1.0, item_count=40):
    """Return baskets whose items are independent given a latent size, with unequal slopes on it.

    The pairs of columns (0, 1) and (2, 3) are each added to `planted_fraction` of the rows.
    """
    latent_sizes = rng.normal(0, 0.8, (row_count, 1))
    slopes = 1 + slope_half_range * rng.uniform(-1, 1, item_count)
    intercepts = rng.normal(-1.7, 0.6, item_count)
    X = rng.logistic(size=(row_count, item_count)) < intercepts + slopes * latent_sizes
    for pair in ([0, 1], [2, 3]):
        rows = rng.choice(row_count, round(planted_fraction * row_count), replace=False)
        X[np.ix_(rows, pair)] = True
    return X
