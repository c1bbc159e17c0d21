"""The chains on 0/1 matrices with fixed margins, on lists and on bitsets."""

from typing import Any

import numpy as np

from ..._data.binary import (
    BinaryMatrix,
    BitMatrix,
    ListMatrix,
    Lists,
    Margins,
    PermutedBitMatrix,
    SplitColumnMatrix,
    compute_indptr,
    count_set_bits,
    locate_selected_lists,
)
from ..._jit.intrinsics import LANES
from .._chains.chain import Chain
from .occurrence_guard import OccurrenceGuard
from .swap_kernel import count_moved_entries, shuffle_lists, swap_entries
from .trade_kernel import trade_bitsets


class MarginChain(Chain):
    """A chain that preserves the margins of each stratum. `strata` numbers them from 0."""

    is_serial = True
    weights: np.ndarray
    """The weight in the distance of a moved 1, by the index that the chain counts it under."""

    def __init__(self, matrix: BinaryMatrix, strata: np.ndarray, axis: int) -> None:
        self.margins = matrix.margins
        self.axis = axis
        self.n_ones = max(1, int(matrix.margins.row_sums.sum()))
        self.can_move = _has_swap(matrix, strata)

    def emphasize_columns(self, columns: np.ndarray) -> None:
        """Give `columns` half of the distance's weight: they mix slowest, but may have few ones."""
        self.weights /= 2
        self.weights[columns] += self.n_ones / 2 / max(1, self.margins.column_sums[columns].sum())


class ListChain(MarginChain):
    """A chain that stores the rows (axis=0) or columns (axis=1) as index lists.

    The lists are sorted by stratum and length. A column has one list for each stratum.
    """

    def __init__(self, matrix: BinaryMatrix, strata: np.ndarray, axis: int) -> None:
        super().__init__(matrix, strata, axis)
        self.weights = np.ones(matrix.shape[1 - axis])
        self.lists, self.list_strata = _sort_lists(*split_lists(matrix, strata, axis))
        self.is_split = axis == 1 and strata.any()

    def get_indices(self, chain_state: Any) -> np.ndarray:
        """Return the concatenated index lists of `chain_state`."""
        return chain_state

    def start(self, seed: int) -> Any:
        indices = self.lists.indices.copy()
        shuffle_lists(indices, self.lists.indptr, seed)
        return indices

    def compute_distance(self, chain_state: Any) -> float:
        indptr, original, _ = self.lists
        return (
            count_moved_entries(self.get_indices(chain_state), original, indptr, self.weights)
            / self.n_ones
        )

    def build_sample(self, chain_state: Any) -> BinaryMatrix:
        indptr, _, major_indices = self.lists
        matrix_type = SplitColumnMatrix if self.is_split else ListMatrix
        return matrix_type(
            self.margins, self.axis, Lists(indptr, self.get_indices(chain_state), major_indices)
        )


class SwapChain(ListChain):
    """A chain whose step proposes one swap for each nonzero cell."""

    guard: OccurrenceGuard | None = None

    def __init__(self, matrix: BinaryMatrix, strata: np.ndarray, axis: int) -> None:
        super().__init__(matrix, strata, axis)
        indptr = self.lists.indptr
        list_strata = self.list_strata
        lengths = np.diff(self.lists.indptr)
        self.step_cost = self.estimate_step_cost(lengths)
        starts_run = (np.diff(lengths, prepend=-1) != 0) | (np.diff(list_strata, prepend=-1) != 0)
        run_starts = np.flatnonzero(starts_run & (lengths > 0))
        runs = np.array(
            [[*indptr[run_starts], indptr[-1]], [*lengths[run_starts], 0]], np.uint32
        ).T.copy()
        shift = max(0, (self.n_ones // (64 * len(runs))).bit_length() - 1)
        run_lookup = np.searchsorted(runs[:, 0], np.arange(0, self.n_ones, 1 << shift), "right") - 1
        first_runs = np.append(
            np.flatnonzero(np.diff(list_strata[run_starts], prepend=-1)), len(run_starts)
        )
        self.layout = (runs, run_lookup.astype(np.uint32), shift, first_runs)

    @staticmethod
    def estimate_step_cost(lengths: np.ndarray) -> float:
        """Return the nominal nanoseconds of a step on lists of these `lengths`."""
        return 20 + float(np.sum(lengths * (5 + 2 * lengths / LANES)))

    def advance(self, chain_state: np.ndarray, seed: int, first_step: int, last_step: int) -> None:
        swap_entries(
            chain_state, len(self.weights), *self.layout, seed, first_step, last_step, self.guard
        )


class TradeChain(MarginChain):
    """A chain whose step pairs the rows or columns for Curveball trades. Strata require axis=1."""

    itemsets: np.ndarray | None = None

    def __init__(self, matrix: BinaryMatrix, strata: np.ndarray, axis: int) -> None:
        super().__init__(matrix, strata, axis)
        self.weights = np.ones(matrix.shape[axis])
        stratum_sizes = np.bincount(strata) if axis == 1 else np.array([matrix.shape[1]])
        self.stratum_starts = compute_indptr(stratum_sizes)
        self.step_cost = self.estimate_step_cost(matrix.margins, axis, len(stratum_sizes))
        self.row_order = np.argsort(strata, kind="stable")
        if len(stratum_sizes) > 1:
            rows = matrix.to_lists(0)
            labels = np.argsort(self.row_order).astype(np.uint32)[rows.major_indices]
            matrix = ListMatrix(matrix.margins, 0, rows._replace(major_indices=labels))
        self.bits = matrix.to_bitsets(axis, np.arange(matrix.shape[axis]))

    @staticmethod
    def estimate_step_cost(margins: Margins, axis: int, stratum_count: int = 1) -> float:
        """Return the nominal nanoseconds of a step that trades along `axis`."""
        return len(margins[axis]) * (30 * stratum_count + len(margins[1 - axis]) / 40)

    def start(self, seed: int) -> np.ndarray:
        return self.bits.copy()

    def advance(self, chain_state: np.ndarray, seed: int, first_step: int, last_step: int) -> None:
        trade_bitsets(chain_state, self.stratum_starts, self.itemsets, seed, first_step, last_step)

    def compute_distance(self, chain_state: np.ndarray) -> float:
        return float(count_set_bits(chain_state & ~self.bits) @ self.weights) / self.n_ones

    def build_sample(self, chain_state: np.ndarray) -> BinaryMatrix:
        if len(self.stratum_starts) > 2:
            return PermutedBitMatrix(self.margins, self.axis, chain_state, self.row_order)
        return BitMatrix(self.margins, self.axis, chain_state)


def split_lists(matrix: BinaryMatrix, strata: np.ndarray, axis: int) -> tuple[Lists, np.ndarray]:
    """Return the index lists along `axis` and their strata. A column gets a list per stratum."""
    lists = matrix.to_lists(axis)
    if axis == 0:
        return lists, strata[lists.major_indices]
    if not strata.any():
        return lists, np.zeros(len(lists.major_indices), np.int64)
    rows = lists.indices[: lists.indptr[-1]]
    entry_ids = strata[rows] * matrix.shape[1] + np.repeat(
        lists.major_indices, np.diff(lists.indptr)
    )
    indices = lists.indices.copy()
    indices[: len(rows)] = rows[np.argsort(entry_ids, kind="stable")]
    list_ids, lengths = np.unique(entry_ids, return_counts=True)
    list_strata, columns = np.divmod(list_ids, matrix.shape[1])
    return Lists(compute_indptr(lengths), indices, columns.astype(np.uint32)), list_strata


def _sort_lists(lists: Lists, strata: np.ndarray) -> tuple[Lists, np.ndarray]:
    """Return `lists` and their `strata`, sorted by stratum and then by length."""
    # Neighbors in the data may be similar, and should not share a band.
    tie_breakers = np.random.default_rng(0).random(len(strata))
    order = np.lexsort((tie_breakers, np.diff(lists.indptr), strata))
    indptr, source = locate_selected_lists(lists.indptr, order)
    indices = lists.indices.copy()
    indices[: len(source)] = lists.indices[source]
    return Lists(indptr, indices, lists.major_indices[order]), strata[order]


def _has_swap(matrix: BinaryMatrix, strata: np.ndarray) -> bool:
    """Return whether any swap is possible: False if the rows of each stratum are nested sets."""
    rows, columns = np.divmod(matrix.to_entries().positions, matrix.shape[1])
    _, column_sums = np.unique(strata[rows] * matrix.shape[1] + columns, return_counts=True)
    # The sum of the squared column sums equals the total overlap of all ordered pairs of rows.
    # An overlap is at most the length of the shorter row, and equals it only if they are nested.
    order = np.lexsort((-matrix.margins.row_sums, strata))
    n_longer = np.arange(len(order)) - np.searchsorted(strata[order], strata[order])
    return bool(column_sums @ column_sums < matrix.margins.row_sums[order] @ (2 * n_longer + 1))
