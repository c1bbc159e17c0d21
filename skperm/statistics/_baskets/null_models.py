"""Select and fit the model of expected supports for each null."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..._data.binary import BinaryMatrix, compute_indptr
from ..._random import draw_seed
from ...base import Invariants
from .basket_model import BasketModel, fit_basket_model
from .basket_supports import PreservedColumns
from .expected_supports import ExpectedSupports, SupportModel, hash_integers

# The error of an expected support that involves kept columns is then a tenth of its std.
_REFERENCE_SAMPLES = 100


class NullModels:
    """Caches the expected supports under a null that preserves counts, for one fit."""

    def __init__(self, null: Any) -> None:
        self.null = null
        self._expected: dict[float | None, ExpectedSupports] = {}

    def get_expected_supports(self, binarize: float | None) -> ExpectedSupports:
        """Return the model of the null's data, with cells above `binarize` counted as 1."""
        if binarize not in self._expected:
            matrix = self.null.data_.to_binary(binarize)
            self._expected[binarize] = _fit_null_model(self.null, matrix)
        return self._expected[binarize]


def _fit_null_model(null: Any, matrix: BinaryMatrix) -> ExpectedSupports:
    if null.invariants_.itemsets:
        return ExpectedSupports(_fit_itemset_model(null, matrix))
    expected = fit_table_model(null.invariants_, matrix)
    if (outer_strata := null.invariants_.outer_strata) is None:
        return expected
    unclassed = fit_table_model(null.invariants_._replace(strata=outer_strata), matrix)
    return ExpectedSupports(expected.model, expected.memo, unclassed)


def fit_table_model(invariants: Invariants, matrix: BinaryMatrix) -> ExpectedSupports:
    """Return the model of tables that share `invariants` with `matrix`, by default both margins."""
    (row_sums, column_sums) = matrix.margins
    strata = invariants.strata
    groups = invariants.one_hot
    if strata is None or len(strata) != len(row_sums):
        strata = np.zeros(len(row_sums), np.int64)
    if len(invariants.counts) == 1 and not strata.any():
        return ExpectedSupports(_fit_shuffle_model(matrix, invariants.counts[0], groups))
    if not (strata.any() or groups):
        return _fit_margin_model(tuple(np.bincount(row_sums).tolist()), tuple(column_sums.tolist()))
    columns = np.arange(len(column_sums))
    independent = columns if len(invariants.counts) == 1 else _flatten_groups(groups)
    sizes = _count_by_stratum(strata, matrix.sum_rows_excluding(independent))
    baskets = fit_basket_model(_count_items(matrix, strata), sizes, independent)
    return ExpectedSupports(_build_model(column_sums, columns, groups, baskets=baskets))


def _flatten_groups(groups: Sequence[list[int]]) -> np.ndarray:
    return np.array([column for group in groups for column in group], np.int64)


# A user's own null or statistic asks again for every resample, often with the same margins.
@lru_cache(maxsize=1)
def _fit_margin_model(
    size_counts: tuple[int, ...], item_counts: tuple[int, ...]
) -> ExpectedSupports:
    column_sums = np.array(item_counts)
    baskets = fit_basket_model(sparse.coo_array(column_sums[None]), sparse.coo_array([size_counts]))
    return ExpectedSupports(_build_model(column_sums, column_sums, baskets=baskets))


def match_columns(subset: BinaryMatrix, source: BinaryMatrix) -> np.ndarray | None:
    """Return the index in `source` of each column of `subset`, or None if any is missing.

    Matching by content recognizes a selection by any Pipeline step. Equal columns match in order.
    """
    if subset.shape[0] != source.shape[0]:
        return None
    row_hashes = hash_integers(np.arange(subset.shape[0]))

    def hash_columns(matrix: BinaryMatrix) -> pd.Index:
        rows, columns = np.divmod(matrix.to_entries().positions, matrix.shape[1])
        hashes = np.zeros(matrix.shape[1], np.uint64)
        np.add.at(hashes, columns, row_hashes[rows])
        order = np.argsort(hashes, kind="stable")
        hashes[order] += (
            np.arange(len(hashes)) - np.searchsorted(hashes[order], hashes[order])
        ).view("u8")
        return pd.Index(hashes)

    indices = hash_columns(source).get_indexer(hash_columns(subset))
    return None if np.any(indices < 0) else indices


def _build_model(
    item_supports: np.ndarray, labels: np.ndarray, groups: Sequence[list[int]] = (), **parts: Any
) -> SupportModel:
    """Return a model with empty arrays for all but the given `parts`.

    Columns with equal `labels` are interchangeable, and share cached supports.
    """
    no_floats = np.empty(0)
    no_indices = np.empty(0, np.int64)
    unused: dict[str, Any] = {
        "scales": no_floats,
        "probabilities": no_floats,
        "preserved": PreservedColumns(
            np.full(len(labels), -1), no_indices, np.empty((0, 0), np.uint64)
        ),
        "n_tables": 1,
    }
    if "baskets" not in parts:
        parts["baskets"] = fit_basket_model(*[sparse.coo_array((0, 0), dtype=np.int64)] * 2)
    columns = np.arange(len(labels))
    attributes = np.arange(len(labels))
    labels = labels.copy()
    for group in groups:
        attributes[group] = group[0]
        labels[group] = -1 - columns[group]
    return SupportModel(
        item_supports.astype(float), hash_integers(labels), columns, attributes, **unused | parts
    )


def _fit_shuffle_model(
    matrix: BinaryMatrix, within: str, groups: Sequence[list[int]]
) -> SupportModel:
    """Return the exact model for a ShuffleNull that permutes `within` rows, columns or all."""
    (n_rows, n_columns) = matrix.shape
    (row_sums, column_sums) = matrix.margins
    if within == "columns":
        scales = np.array([float(n_rows)])
        return _build_model(
            column_sums, column_sums, groups, scales=scales, probabilities=column_sums / n_rows
        )
    # An itemset's cells draw without replacement from the cells of their row, or from all.
    if within == "rows":
        (n_ones, row_counts) = np.unique(row_sums, return_counts=True)
        n_cells = n_columns
    else:
        n_ones = np.array([row_sums.sum()])
        row_counts = np.array([n_rows])
        n_cells = n_rows * n_columns
    drawn = np.arange(min(n_ones.max() + 1, n_columns))[:, None]
    probabilities = np.cumprod(np.maximum(n_ones - drawn, 0) / (n_cells - drawn), axis=0)
    scales = np.append(n_rows, probabilities @ row_counts)
    labels = np.zeros(n_columns, np.int64)
    return _build_model(labels + scales[1], labels, scales=scales, probabilities=np.ones(n_columns))


def _fit_itemset_model(null: Any, matrix: BinaryMatrix) -> SupportModel:
    """Return the model for a null that preserves itemsets, whose columns come from its samples.

    Given those columns, the rest of a table is as random as its margins allow, so the basket model
    applies to it. The seed is fixed, so that the model is a function of the null alone.
    """
    strata = null.invariants_.strata
    groups = null.invariants_.one_hot
    strata = np.zeros(matrix.shape[0], np.int64) if strata is None else strata
    columns = _flatten_groups(null.invariants_.itemsets)
    columns = np.union1d(columns, _flatten_groups([g for g in groups if np.isin(g, columns).any()]))
    independent = np.setdiff1d(_flatten_groups(groups), columns)
    (n_rows, n_columns) = matrix.shape
    column_sums = matrix.margins.column_sums
    # If groups are linked by the itemsets, no 1 moves between those columns and the others.
    n_free = matrix.sum_rows_excluding(np.union1d(columns, independent))
    row_sums = (
        None
        if np.isin(_flatten_groups(groups), columns).any()
        else matrix.sum_rows_excluding(independent)
    )
    rng = np.random.default_rng(0).spawn(1)[0]
    sampler = null.sampler(rng)
    sizes = []
    basket_parts = []
    for _ in range(_REFERENCE_SAMPLES):
        bits = sampler(draw_seed(rng)).to_binary().to_bitsets(1, columns)
        cells = np.unpackbits(bits.view(np.uint8), axis=1, count=n_rows, bitorder="little")
        n_preserved = cells.sum(axis=0, dtype=np.int64)
        rows = np.flatnonzero(n_preserved)
        n_free = n_free if row_sums is None else row_sums - n_preserved
        sizes.append(_count_by_stratum(strata, n_free, matrix.margins.row_sums.max() + 1).tocsr())
        basket_parts.append((strata[rows], n_free[rows], cells[:, rows]))
    bitset_indices = np.full(n_columns, -1)
    bitset_indices[columns] = np.arange(len(columns))
    counts = _count_items(matrix, strata) * _REFERENCE_SAMPLES
    counts.data[bitset_indices[counts.col] >= 0] = 0
    counts.eliminate_zeros()
    baskets = fit_basket_model(counts, sum(sizes[1:], sizes[0]).tocoo(), independent)
    preserved = _pack_preserved_columns(
        baskets, bitset_indices, *map(np.hstack, zip(*basket_parts, strict=True))
    )
    labels = np.where((bitset_indices >= 0) | strata.any(), -1 - np.arange(n_columns), column_sums)
    return _build_model(
        column_sums,
        labels,
        groups,
        baskets=baskets,
        preserved=preserved,
        n_tables=_REFERENCE_SAMPLES,
    )


def _pack_preserved_columns(
    model: BasketModel,
    bitset_indices: np.ndarray,
    strata: np.ndarray,
    sizes: np.ndarray,
    cells: np.ndarray,
) -> PreservedColumns:
    """Pack the columns of `cells`, which are baskets, so that each slot starts a new word."""
    slots = model.slot_starts[strata] + sizes
    n_baskets = np.bincount(slots, minlength=len(model.n_baskets))
    word_starts = compute_indptr(-(-n_baskets // 64))
    order = np.argsort(slots, kind="stable")
    shifts = 64 * word_starts - compute_indptr(n_baskets)
    padded = np.zeros((len(cells), 64 * word_starts[-1]), np.uint8)
    padded[:, np.arange(len(slots)) + shifts[slots[order]]] = cells[:, order]
    bits = np.packbits(padded, axis=1).view(np.uint64)
    return PreservedColumns(bitset_indices, word_starts, bits)


def _count_items(matrix: BinaryMatrix, strata: np.ndarray) -> sparse.coo_array:
    """Return a sparse table with the column sums of `matrix` in each of `strata`."""
    rows, columns = np.divmod(matrix.to_entries().positions, matrix.shape[1])
    return _count_by_stratum(strata[rows], columns, matrix.shape[1], strata.max() + 1)


def _count_by_stratum(
    strata: np.ndarray, values: np.ndarray, n_values: int = 0, n_strata: int = 0
) -> sparse.coo_array:
    """Return a sparse table with the count of each of `values` (columns) in each stratum (rows)."""
    shape = (n_strata or strata.max() + 1, n_values or values.max() + 1)
    return sparse.csr_array((np.ones(len(values), np.int64), (strata, values)), shape).tocoo()
