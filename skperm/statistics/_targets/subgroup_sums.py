"""Sum values over the rows of each subgroup, for many targets at once.

The subgroups on one tuple of columns are boxes in the grid of those columns' bins. One pass over
the rows fills the grid, and its summed-area table gives each box from its corners.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from ..._jit import kernel, u64
from ...miners._itemsets.itemset_lists import ItemsetLists, ItemsetTidLists
from ...miners._subgroups.subgroup_search import SubgroupTable
from .occurrences import Occurrences

# The grids of one kernel call take about this many additions for each column of values.
_CHUNK_COST = 2**16
_MAX_GRID_CELLS = 2**18


class SubgroupOccurrences(Occurrences):
    """The rows of the subgroups in `table`."""

    def __init__(self, table: SubgroupTable) -> None:
        binned = table.binned
        matrix = binned.build_matrix(np.arange(len(binned.conditions)))
        row_lists = ItemsetTidLists(matrix, ItemsetLists.from_table(table.itemsets))
        super().__init__(None, table.itemsets.supports, row_lists, binned.row_count)
        self.table = table

    def get_patterns(self) -> np.ndarray:
        return self.table.to_patterns()

    def sum_rows(self, values: np.ndarray) -> np.ndarray:
        """Return each subgroup's sum of `values`, or a row of sums if that has several columns."""
        sums = np.empty((len(self.supports), *values.shape[1:]), np.result_type(values, np.int64))
        for indices, chunk in self.iter_sums(values.reshape(len(values), -1)):
            sums[indices] = chunk.reshape(-1, *values.shape[1:])
        return sums

    def iter_sums(self, values: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the indices of some subgroups, and their sums of each column of `values`."""
        values = np.ascontiguousarray(values, float)
        if len(self.supports) and self._grids.is_cheaper_than(self.supports.sum()):
            yield from self._grids.iter_sums(values)
            return
        for indptr, rows, indices in self.row_lists:
            cells = (np.ones(indptr[-1]), rows[: indptr[-1]], indptr)
            yield indices, sparse.csr_array(cells, (len(indices), self.n_rows)) @ values

    @cached_property
    def _grids(self) -> _Grids:
        return _Grids(self.table)


class _Grids:
    """The subgroups of `table`, ordered so that grid g has those from ``indptr[g]`` on."""

    def __init__(self, table: SubgroupTable) -> None:
        self.binned = binned = table.binned
        items = table.itemsets.items
        columns = np.append(binned.columns, -1)[items]
        self.order = np.lexsort(columns.T)
        self.items = items[self.order]
        columns = columns[self.order]
        first_indices = np.flatnonzero(np.diff(columns, axis=0, prepend=-2).any(axis=1))
        self.indptr = np.append(first_indices, len(items))
        self.columns = columns[first_indices]
        self.bin_counts = np.ones(len(binned.bins), np.int64)
        np.maximum.at(self.bin_counts, binned.columns, binned.stops)
        self.bin_counts = np.maximum(self.bin_counts, binned.bins.max(axis=1) + 1)
        self.cell_counts = np.append(self.bin_counts, 1.0)[self.columns].prod(axis=1)
        axis_counts = np.count_nonzero(self.columns >= 0, axis=1)
        corner_counts = np.diff(self.indptr) * 2.0**axis_counts
        self.costs = binned.row_count + axis_counts * self.cell_counts + corner_counts

    def is_cheaper_than(self, addition_count: int) -> bool:
        """Return whether the grids fit in memory and need fewer additions than `addition_count`."""
        return self.cell_counts.max() <= _MAX_GRID_CELLS and self.costs.sum() < addition_count

    def iter_sums(self, values: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        binned = self.binned
        grid = np.empty((int(self.cell_counts.max()), values.shape[1]))
        boundaries = np.unique(self.costs.cumsum() // _CHUNK_COST, return_index=True)[1]
        for first, stop in pairwise([*boundaries, len(self.costs)]):
            indptr = self.indptr[first : stop + 1]
            sums = np.zeros((indptr[-1] - indptr[0], values.shape[1]))
            _sum_boxes(
                binned.bins,
                self.bin_counts,
                binned.starts,
                binned.stops,
                self.columns[first:stop],
                indptr,
                self.items,
                values,
                grid,
                sums,
            )
            yield self.order[indptr[0] : indptr[-1]], sums


@kernel
def _sum_boxes(
    bins: np.ndarray,
    bin_counts: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    grid_columns: np.ndarray,
    indptr: np.ndarray,
    items: np.ndarray,
    values: np.ndarray,
    grid: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add to ``sums[i - indptr[0]]`` the rows of `values` that satisfy the conditions ``items[i]``.

    The axes of grid g are the columns ``grid_columns[g]``, which are padded with -1, and its boxes
    are ``range(indptr[g], indptr[g + 1])``. `grid` is a buffer with a row for each cell.
    """
    width = u64(values.shape[1])
    strides = np.ones(grid_columns.shape[1] + 1, np.int64)
    for grid_index in range(len(grid_columns)):
        columns = grid_columns[grid_index]
        axis_count = 0
        while axis_count < len(columns) and columns[axis_count] >= 0:
            strides[axis_count + 1] = strides[axis_count] * bin_counts[columns[axis_count]]
            axis_count += 1
        for cell in range(strides[axis_count]):
            for lane in range(width):
                grid[u64(cell), lane] = 0.0
        for row in range(len(values)):
            cell = 0
            for axis in range(axis_count):
                cell += strides[axis] * bins[u64(columns[axis]), row]
            for lane in range(width):
                grid[u64(cell), lane] += values[row, lane]
        for axis in range(axis_count):
            for block in range(0, strides[axis_count], strides[axis + 1]):
                for cell in range(block + strides[axis], block + strides[axis + 1]):
                    previous = grid[u64(cell - strides[axis])]
                    for lane in range(width):
                        grid[u64(cell), lane] += previous[lane]
        for box in range(indptr[grid_index], indptr[grid_index + 1]):
            for corner in range(1 << axis_count):
                cell = 0
                sign = 1.0
                for axis in range(axis_count):
                    condition = u64(items[u64(box), axis])
                    is_lower = corner >> axis & 1
                    bound = starts[condition] if is_lower else stops[condition]
                    cell += strides[axis] * (bound - 1)
                    # A corner before the first bin contributes nothing.
                    sign *= (1 - 2 * is_lower) * (bound > 0)
                if sign != 0:
                    for lane in range(width):
                        sums[u64(box - indptr[0]), lane] += sign * grid[u64(cell), lane]
