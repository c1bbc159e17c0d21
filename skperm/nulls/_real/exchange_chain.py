"""The default chain on real matrices: its tiled layout and its schedule of exchanges."""

import math
from dataclasses import dataclass

import numpy as np

from ..._jit import kernel, u64
from ..._jit.aligned import copy_aligned
from ..._jit.lanes import WIDTH
from .exchange_kernel import BATCH_SIZE, N_PAIRINGS, Schedule, run_exchanges
from .matrix_chain import MatrixChain
from .moment_penalty import N_CONSTANTS, N_ERRORS
from .moments import Moments

_PANEL_BLOCKS = 8
# Exchanges between similar rows or columns are accepted more often, so they are proposed more
# often. Dissimilar ones are still paired, so that every value can reach every cell.
_SIMILAR_PAIR_WEIGHT = 3
# A pairing within one block leaves half of the lanes idle, so it has a lower weight.
_SAME_BLOCK_WEIGHT = 0.5


@dataclass(frozen=True)
class Tiles:
    """The state of `ExchangeChain`: the cells in tiled layout, and their moment errors."""

    cells: np.ndarray
    moment_errors: np.ndarray
    """Indexed by block, statistic and lane, in units of the penalty width. Updated in place."""

    def copy(self) -> Tiles:
        return Tiles(copy_aligned(self.cells), copy_aligned(self.moment_errors))


class ExchangeChain(MatrixChain):
    """A chain that exchanges two cells of a row or of a column, `WIDTH` pairs at a time."""

    min_round_steps = 1

    def __init__(self, moments: Moments, tolerance: float) -> None:
        super().__init__(moments, tolerance)
        n_rows, n_columns = moments.values.shape
        self.schedule = _build_schedule(n_rows, n_columns)
        self.step_cost = 100 + 20 * self.schedule.shared.size
        n_row_blocks = _count_blocks(n_rows)
        n_column_blocks = _count_blocks(n_columns)
        row_blocks, row_lanes = _assign_blocks_and_lanes(
            moments.means[:n_rows], moments.stds[:n_rows]
        )
        column_blocks, column_lanes = _assign_blocks_and_lanes(
            moments.means[n_rows:], moments.stds[n_rows:]
        )
        self.blocks = np.concatenate([row_blocks, n_row_blocks + column_blocks])
        self.lanes = np.concatenate([row_lanes, column_lanes])

        constants = np.zeros((n_row_blocks + n_column_blocks, N_CONSTANTS, WIDTH))
        constants[self.blocks, :, self.lanes] = self.compute_scaled_constants()
        self.constants = copy_aligned(constants)
        self.offsets = np.zeros((len(constants), N_ERRORS, WIDTH))

        # Cell (i, j) is stored at ``(row_offsets[i] ^ column_xor_masks[j]) + column_offsets[j]``.
        self.row_offsets = WIDTH * (WIDTH * row_blocks + row_lanes) + row_lanes
        self.column_xor_masks = WIDTH * column_lanes
        self.column_offsets = WIDTH**2 * n_row_blocks * column_blocks
        cells = np.full(WIDTH**2 * n_row_blocks * n_column_blocks, np.nan)
        cells[(self.row_offsets[:, None] ^ self.column_xor_masks) + self.column_offsets] = (
            moments.values
        )
        self.original = Tiles(cells, np.zeros_like(self.offsets))

    def start(self, seed: int) -> Tiles:
        return self.original.copy()

    def move(
        self, chain_state: Tiles, seed: int, first_step: int, last_step: int
    ) -> tuple[int, int]:
        errors = chain_state.moment_errors
        targets = self.offsets / self.penalty_width
        errors -= targets
        counts = run_exchanges(
            chain_state.cells, errors, self.constants, self.schedule, seed, first_step, last_step
        )
        errors += targets
        return counts

    def compute_errors(self, chain_state: Tiles) -> np.ndarray:
        return chain_state.moment_errors * self.penalty_width

    def compute_row_and_column_errors(self, chain_state: Tiles) -> np.ndarray:
        return self.compute_errors(chain_state)[self.blocks, :, self.lanes]

    def build_sample(self, chain_state: Tiles) -> np.ndarray:
        moments = self.moments
        sample = np.empty_like(self.moments.X)
        layout = self.row_offsets, self.column_xor_masks, self.column_offsets
        _unpack_tiles(
            chain_state.cells,
            layout,
            moments.scale,
            moments.transpose_to_layout(moments.X),
            moments.transpose_to_layout(sample),
        )
        return sample


@kernel
def _unpack_tiles(
    cells: np.ndarray,
    layout: tuple[np.ndarray, np.ndarray, np.ndarray],
    scale: float,
    data: np.ndarray,
    sample: np.ndarray,
) -> None:
    """Write the tiled `cells`, times `scale`, to `sample`; copy fixed (NaN) cells from `data`."""
    row_offsets, column_xor_masks, column_offsets = layout
    for j in range(len(column_xor_masks)):
        xor_mask = column_xor_masks[j]
        offset = column_offsets[j]
        for i in range(len(row_offsets)):
            value = cells[u64((row_offsets[i] ^ xor_mask) + offset)]
            sample[i, j] = data[i, j] if np.isnan(value) else value * scale


def _count_blocks(axis_length: int) -> int:
    return math.ceil(axis_length / WIDTH)


def _assign_blocks_and_lanes(means: np.ndarray, stds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the block and the lane of each row (or column).

    Rows are sorted by `means` or `stds`, whichever varies more, so that similar rows get the same
    lane of different blocks.
    """
    order = np.argsort(means if means.std() > stds.std() else stds, kind="stable")
    lanes, blocks = np.divmod(np.argsort(order), _count_blocks(len(means)))
    return blocks, lanes


def _build_schedule(n_rows: int, n_columns: int) -> Schedule:
    """Schedule one sweep of exchanges within the columns, then one within the rows.

    If they were interleaved, one sweep could move a value into cells that the other has already
    visited, and that value would miss its proposal.
    """
    n_row_blocks = _count_blocks(n_rows)
    n_column_blocks = _count_blocks(n_columns)
    pairings, n_rounds = zip(*map(_build_pairings, (n_rows, n_columns)), strict=True)
    shared = []
    sources = []
    for in_rows, round_count in enumerate(n_rounds):
        rows, columns, diagonals = _compute_visit_order(n_row_blocks, n_column_blocks, round_count)
        shared.append(WIDTH * (rows if in_rows else n_row_blocks + columns) + diagonals)
        sources.append(n_row_blocks + columns if in_rows else rows)
    shape = math.ceil(sum(map(len, shared)) / BATCH_SIZE), BATCH_SIZE
    shared_visits, source_visits = (
        np.resize(np.concatenate(part), shape) for part in (shared, sources)
    )
    return Schedule(shared_visits, source_visits, np.array(pairings), n_row_blocks, n_column_blocks)


def _compute_visit_order(n_row_blocks: int, n_column_blocks: int, n_rounds: int) -> np.ndarray:
    """Return the row block, column block and diagonal of each visit, as three rows.

    Column blocks are processed in panels of at most `_PANEL_BLOCKS`, which fit in the cache.
    Consecutive visits mostly differ in both blocks, so that the CPU can pipeline them.
    """
    panel_width = math.ceil(n_column_blocks / math.ceil(n_column_blocks / _PANEL_BLOCKS))
    shape = math.ceil(n_column_blocks / panel_width), n_rounds, panel_width, n_row_blocks
    panel, round_index, shift, row = np.indices(shape, np.int32)
    column = panel_width * panel + (shift + row) % panel_width
    return np.array([row, column, round_index % WIDTH])[:, column < n_column_blocks]


def _build_pairings(axis_length: int) -> tuple[np.ndarray, int]:
    """Return a table of pairings to draw from, and the number of visits to each tile in a sweep.

    The visits give `axis_length` cells about ``axis_length - 1`` proposals, as if each cell could
    also draw itself.
    """
    n_blocks = _count_blocks(axis_length)
    lanes = np.arange(WIDTH)
    occupancy = np.clip(axis_length / n_blocks - lanes, 0, 1)
    paired_occupancy = occupancy[lanes[:, None] ^ lanes]
    cross_block_pairs = paired_occupancy @ occupancy
    same_block_pairs = np.minimum(paired_occupancy, occupancy).sum(axis=1) / 2 * (lanes > 0)
    n_pairs = np.concatenate([cross_block_pairs * (n_blocks > 1), same_block_pairs])
    weights = np.repeat([n_blocks - 1, _SAME_BLOCK_WEIGHT], WIDTH)
    # XOR masks 0 and 1 pair similar rows or columns. They are not favored if an odd number of lanes
    # is in use: mask 1 leaves the last lane unpaired, so it would get too few proposals.
    if np.count_nonzero(occupancy) % 2 == 0:
        weights[:2] *= _SIMILAR_PAIR_WEIGHT
    # A minimum weight ensures that every possible pairing appears in the table.
    weights = np.maximum(weights, 1.1 * weights.sum() / N_PAIRINGS) * (n_pairs > 0)
    quantiles = (np.arange(N_PAIRINGS) + 0.5) / N_PAIRINGS
    pairings = np.searchsorted(np.cumsum(weights) / weights.sum(), quantiles).astype(np.uint8)
    return pairings, max(
        WIDTH, round(WIDTH * (axis_length - 1) / n_blocks / n_pairs[pairings].mean())
    )
