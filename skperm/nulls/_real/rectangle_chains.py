"""Chains on real matrices whose moves change the four corners of a rectangle."""

import numpy as np

from .matrix_chain import MatrixChain
from .moment_penalty import N_ERRORS
from .moments import Moments
from .rectangle_kernel import add_errors, run_rectangle_moves


class RotationChain(MatrixChain):
    """A chain that rotates the values at the four corners of a random rectangle."""

    min_round_steps = 4

    def __init__(self, moments: Moments, tolerance: float) -> None:
        super().__init__(moments, tolerance)
        self.step_cost = 100 + 25 * moments.values.size
        self.constants = self.compute_scaled_constants()
        self.offsets = np.zeros((len(self.constants), N_ERRORS))

    def start(self, seed: int) -> np.ndarray:
        return self.moments.values.copy()

    def compute_errors(self, chain_state: np.ndarray) -> np.ndarray:
        return self.compute_scaled_errors(chain_state) * self.penalty_width + self.offsets

    def compute_scaled_errors(self, chain_state: np.ndarray) -> np.ndarray:
        """Return the errors minus the offsets, in units of the penalty width."""
        errors = self.offsets / -self.penalty_width
        add_errors(chain_state, self.moments.values, self.constants, errors)
        return errors

    def build_sample(self, chain_state: np.ndarray) -> np.ndarray:
        sample = self.moments.X.copy()
        sample_view = self.moments.transpose_to_layout(sample)
        np.multiply(chain_state, self.moments.scale, out=sample_view, where=self.moments.is_movable)
        return sample

    def get_mask_limits(self) -> tuple[np.ndarray, float, float]:
        """Return the maximum change per row and column, and the minimum and maximum cell value.

        An empty array of changes selects rotations instead of additive moves.
        """
        return np.empty(0), -np.inf, np.inf

    def build_bin_index(self, chain_state: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return each cell's rank, each rank's cell, each rank's bin, and each bin's first rank.

        Four empty arrays mean that moves are not restricted to bins of similar values.
        """
        return (np.empty(0, np.uint32),) * 4

    def move(
        self, chain_state: np.ndarray, seed: int, first_step: int, last_step: int
    ) -> tuple[int, int]:
        errors = self.compute_scaled_errors(chain_state)
        move_options = (self.get_mask_limits(), self.build_bin_index(chain_state))
        n_accepted = run_rectangle_moves(
            chain_state, self.constants, errors, *move_options, seed, first_step, last_step
        )
        return n_accepted, (last_step - first_step) * chain_state.size


class MaskChain(RotationChain):
    """A chain that adds a value to one diagonal of a rectangle and subtracts it from the other."""

    def get_mask_limits(self) -> tuple[np.ndarray, float, float]:
        values = self.moments.values
        return 1.5 * self.moments.stds, np.nanmin(values), np.nanmax(values)


class BinnedChain(RotationChain):
    """A chain that rotates only rectangles whose opposite corners are in the same bin.

    Bins have about equal frequency. Tied values are in one bin, and fixed cells in the last.
    """

    def __init__(self, moments: Moments, tolerance: float, n_bins: int | None) -> None:
        super().__init__(moments, tolerance)
        sorted_values = np.sort(moments.values, axis=None)
        n_movable = int(moments.is_movable.sum())
        n_bins = n_bins or int(np.clip(round(n_movable ** (1 / 3) / 2), 2, 8))
        edges = np.linspace(0, n_movable, min(n_bins, n_movable) + 1).astype(int)
        starts = np.union1d(
            np.searchsorted(sorted_values, sorted_values[edges[:-1]]),
            [n_movable, len(sorted_values)],
        )
        self.bin_starts = starts.astype(np.uint32)
        self.bin_by_rank = np.repeat(np.arange(len(starts) - 1, dtype=np.uint32), np.diff(starts))

    def build_bin_index(self, chain_state: np.ndarray) -> tuple[np.ndarray, ...]:
        cell_by_rank = np.argsort(chain_state, axis=None, kind="stable").astype(np.uint32)
        rank_by_cell = np.empty_like(cell_by_rank)
        rank_by_cell[cell_by_rank] = np.arange(len(cell_by_rank))
        return rank_by_cell, cell_by_rank, self.bin_by_rank, self.bin_starts
