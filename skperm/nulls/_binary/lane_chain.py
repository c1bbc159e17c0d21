"""The chain that swaps in 32 rows or columns of a 0/1 matrix at once, with SIMD instructions."""

import numpy as np

from ..._data.binary import BinaryMatrix, compute_indptr
from ..._jit.aligned import allocate_aligned, copy_aligned
from ..._jit.intrinsics import BLOCK_WORDS
from ..._jit.shorts import N_SHORTS
from .lane_kernel import PADDING, gather_indices, swap_lanes
from .swap_chains import ListChain, split_lists

_MAX_CELLS_PER_ONE = 1.5


class _Slots:
    def __init__(self, blocks: np.ndarray) -> None:
        self.blocks = blocks

    @property
    def cells(self) -> np.ndarray:
        return self.blocks.reshape(-1).view(np.uint16)

    def copy(self) -> _Slots:
        return _Slots(copy_aligned(self.blocks))


class LaneChain(ListChain):
    """A SwapChain variant that swaps in all lists of a band at once. A state has all slots."""

    def __init__(self, matrix: BinaryMatrix, strata: np.ndarray, axis: int) -> None:
        super().__init__(matrix, strata, axis)
        indptr = self.lists.indptr
        lengths = np.diff(self.lists.indptr)
        band_of_list, lanes, widths, band_strata = _assign_bands(lengths, self.list_strata)
        band_starts = compute_indptr(widths)
        self.bands = (
            np.column_stack([band_starts[:-1], band_starts[1:]]).repeat(widths, 0).astype(np.uint32)
        )
        self.stratum_starts = band_starts[
            np.flatnonzero(np.diff(band_strata, prepend=-1, append=-1))
        ]
        offsets = np.repeat(N_SHORTS * (band_starts[band_of_list] - indptr[:-1]) + lanes, lengths)
        self.cell_offsets = (offsets + N_SHORTS * np.arange(indptr[-1])).astype(np.uint32)
        self.step_cost = _estimate_step_cost(widths)

    def start(self, seed: int) -> _Slots:
        chain_state = _Slots(allocate_aligned(len(self.bands), BLOCK_WORDS))
        chain_state.cells[:] = PADDING
        chain_state.cells[self.cell_offsets] = super().start(seed)[: len(self.cell_offsets)]
        return chain_state

    def advance(self, chain_state: _Slots, seed: int, first_step: int, last_step: int) -> None:
        swap_lanes(chain_state.blocks, self.bands, self.stratum_starts, seed, first_step, last_step)

    def get_indices(self, chain_state: _Slots) -> np.ndarray:
        indices = np.zeros(len(self.lists.indices), np.uint16)
        gather_indices(chain_state.cells, self.cell_offsets, indices)
        return indices


def _assign_bands(lengths: np.ndarray, list_strata: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each list's band and lane, and each band's width and stratum.

    The lists must be sorted by stratum and then by length.
    """
    length_ranks = (
        np.searchsorted(list_strata, list_strata, "right") - 1 - np.arange(len(list_strata))
    )
    is_longest = length_ranks % N_SHORTS == 0
    band_of_list = np.cumsum(is_longest) - is_longest
    return band_of_list, length_ranks % N_SHORTS, lengths[is_longest], list_strata[is_longest]


def _estimate_step_cost(widths: np.ndarray) -> float:
    """Return the nominal nanoseconds of a step on bands of these `widths`."""
    return 20 + float(widths @ (15 + widths / 2))


def estimate_lane_step_cost(matrix: BinaryMatrix, strata: np.ndarray, axis: int) -> float:
    """Return the nominal nanoseconds of a step of LaneChain, or infinity if it does not apply.

    It requires a minor axis shorter than 65,535, at least 64 lists, and at most
    `_MAX_CELLS_PER_ONE` cells for each 1, padding included.
    """
    if matrix.shape[1 - axis] >= PADDING:
        return np.inf
    lists, list_strata = split_lists(matrix, strata, axis)
    lengths = np.diff(lists.indptr)
    order = np.lexsort((lengths, list_strata))
    widths = _assign_bands(lengths[order], list_strata[order])[2]
    max_cells = min(_MAX_CELLS_PER_ONE * lengths.sum(), 2**32 - 1)
    is_applicable = len(lengths) >= 2 * N_SHORTS and 0 < N_SHORTS * widths.sum() <= max_cells
    return _estimate_step_cost(widths) if is_applicable else np.inf
