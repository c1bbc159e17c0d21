"""Rank the cells of each row of a dense or sparse table."""

from typing import Any

import numpy as np
from scipy import sparse

from .._jit import kernel, u64


def rank_rows(table: Any) -> Any:
    """Return each row's mean ranks, up to a constant that keeps a sparse row's zeros at 0.

    `table` is a float64 array or CSR array. NaN gets no rank, and stays NaN.
    """
    row_count, length = table.shape
    if sparse.issparse(table):
        rows = np.repeat(np.arange(row_count), np.diff(table.indptr))
        order = np.lexsort((table.data, rows))
        ranks = _assign_ranks(table.indptr.astype(np.int64), table.data, order, length)
        return sparse.csr_array((ranks, table.indices, table.indptr), table.shape)
    table = np.ascontiguousarray(table)
    indptr = np.arange(row_count + 1) * length
    order = np.argsort(table, axis=1) + indptr[:-1, None]
    return _assign_ranks(indptr, table.ravel(), order.ravel(), length).reshape(table.shape)


@kernel
def _assign_ranks(
    indptr: np.ndarray, values: np.ndarray, order: np.ndarray, length: int
) -> np.ndarray:
    """Return the ranks of the stored `values` of rows of `length` cells, which `order` sorts."""
    ranks = values.copy()
    for row in range(len(indptr) - 1):
        start = indptr[row]
        stop = indptr[row + 1]
        zero_count = length - (stop - start)
        zero_rank = start + (zero_count - 1) / 2
        for index in range(start, stop):
            zero_rank += values[u64(index)] < 0
        while start < stop:
            value = values[order[start]]
            end = start + 1
            while end < stop and values[order[end]] == value:
                end += 1
            rank = (start + end - 1) / 2 + zero_count * (value > 0) - zero_rank
            for index in range(start, end):
                ranks[order[index]] = rank if value == value else value
            start = end
    return ranks
