"""The Markov chain that permutes each column of a count table and keeps each row's depth."""

import math
from typing import NamedTuple

import numpy as np

from ..._data.binary import compute_indptr
from ..._data.entries import Entries
from .._binary.size_classes import compute_size_classes
from .._chains.chain import Chain
from .._chains.plateau import find_plateau_step
from .count_kernel import BLOCK_MASK, COUNT_SHIFT, allocate_scratch, run_trades, sum_root_products
from .count_model import CountCells, CountModel, index_cells

# The penalty widths of a row's three sums, in the order and units of their standard errors.
_TOLERANCES = (0.1, 0.15, 0.15)
# A narrower penalty would allow only exchanges of equal counts.
_MIN_WIDTH = 0.5
_LOOKAHEAD_FACTOR = 4
_PLATEAU_FRACTION = 0.9
_MIN_STEPS = 8
# The nonzero cell count, summed over pilot chains, at which the distance has little noise.
_PILOT_CELLS = 4000
_MAX_PILOT_CHAINS = 16
_CELL_COST = 10
_ROW_COST = 40


class CountState(NamedTuple):
    """Each row's packed cells, in any order, and the errors of its three sums."""

    cells: np.ndarray
    errors: np.ndarray

    def copy(self) -> CountState:
        return CountState(self.cells.copy(), self.errors.copy())


class CountChain(Chain):
    """A chain on the tables with the values of each column and the nonzero cell count of each row.

    A table has its probability under :class:`CountModel`, times a Gaussian penalty on the errors of
    the model's three sums of each row. Rows trade only within classes of similar total, so that
    each column keeps its own relation to the depth. Empty rows take no part.

    The penalties are not centered. The model already has each row's size, and centering would add
    the samples' noise to the data's own, which makes the data appear less variable than chance.
    """

    def __init__(self, entries: Entries, strata: np.ndarray) -> None:
        cells = index_cells(entries, strata)
        row_lengths = np.bincount(cells.rows)
        classes = compute_size_classes(np.bincount(cells.rows, cells.counts), cells.row_strata)
        self.shape = entries.shape
        self.row_positions = entries.positions - cells.block_columns[cells.blocks]
        self.block_columns = cells.block_columns
        self.indptr = compute_indptr(row_lengths).astype(np.uint64)
        self.cells = cells.counts.astype(np.uint64) << COUNT_SHIFT | cells.blocks.astype(np.uint64)
        self.total = cells.counts.sum()
        self.classes = (compute_indptr(np.bincount(classes)), np.argsort(classes, kind="stable"))
        self.scratch_sizes = (len(row_lengths), len(cells.block_columns), int(row_lengths.max()))
        self.can_move = _has_moves(cells, classes)
        self.step_cost = _CELL_COST * len(self.cells) + _ROW_COST * len(row_lengths)
        self.pilot_chains = min(math.ceil(_PILOT_CELLS / len(self.cells)), _MAX_PILOT_CHAINS)
        model = CountModel(cells)
        self.model = (model.levels.astype(np.uint8), model.row_terms, model.block_terms)
        self.stiffnesses = np.maximum(model.standard_errors * _TOLERANCES, _MIN_WIDTH) ** -2

    def start(self, seed: int) -> CountState:
        keys = np.random.default_rng(seed % 2**64).permutation(len(self.cells))
        order = np.lexsort((keys, self.row_positions))
        return CountState(self.cells[order], np.zeros_like(self.stiffnesses))

    def advance(self, chain_state: CountState, seed: int, first_step: int, last_step: int) -> None:
        table = (self.indptr, chain_state.cells)
        penalty = (chain_state.errors, self.stiffnesses)
        scratch = allocate_scratch(*self.scratch_sizes)
        run_trades(table, self.model, penalty, self.classes, scratch, seed, first_step, last_step)

    def compute_distance(self, chain_state: CountState) -> float:
        """Return the squared Hellinger distance from X, with each table scaled to a sum of 1."""
        row_counts = np.zeros(len(self.block_columns))
        overlap = sum_root_products(self.indptr, self.cells, chain_state.cells, row_counts)
        return 1 - overlap / self.total

    def estimate_mixing_steps(self, distances: dict[int, np.ndarray]) -> float | None:
        """Return half of the steps that reach 90% of the distance of 4 times as many, or None.

        X and its samples are joined through the hub, so they are twice the result apart. There is
        no sharp plateau: the largest counts, which the row totals nearly fix, drift for far longer.
        """
        steps = find_plateau_step(distances, _LOOKAHEAD_FACTOR, _PLATEAU_FRACTION)
        return None if steps is None else max(steps / 2, _MIN_STEPS)

    def build_sample(self, chain_state: CountState) -> Entries:
        columns = self.block_columns[(chain_state.cells & BLOCK_MASK).view(np.int64)]
        counts = (chain_state.cells >> COUNT_SHIFT).view(np.int64)
        return Entries(self.shape, self.row_positions + columns, counts)


def _has_moves(cells: CountCells, classes: np.ndarray) -> bool:
    """Return whether, in any class, a column has two nonzero values or the rows are not nested."""
    order = np.lexsort((-np.bincount(cells.rows), classes))
    ranks = np.argsort(order) - compute_indptr(np.bincount(classes))[classes]
    _, first_cells, groups, group_sizes = np.unique(
        classes[cells.rows] * len(cells.block_columns) + cells.blocks,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    # In a nested class, a column with k nonzero cells has them in the k longest rows.
    is_nested = np.all(ranks[cells.rows] < group_sizes[groups])
    return not is_nested or bool(np.any(cells.counts != cells.counts[first_cells[groups]]))
