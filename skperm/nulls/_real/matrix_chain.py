"""The base class of the Markov chains on real matrices."""

from abc import abstractmethod
from typing import Any

import numpy as np

from .._chains.centering import SoftChain
from .._chains.plateau import find_plateau_step
from .moment_penalty import WEIGHT
from .moments import Moments

_LOOKAHEAD_FACTOR = 5
_STEP_MARGIN = 5
_ROUND_COST = 1.5e5
_MAX_ROUND_STEPS = 16


class MatrixChain(SoftChain):
    """A chain with a Gaussian penalty, of std `tolerance`, on each error minus its offset."""

    min_round_steps: int

    def __init__(self, moments: Moments, tolerance: float) -> None:
        self.moments = moments
        self.can_move = moments.can_change
        self.penalty_width = tolerance * np.sqrt(2)

    @property
    def round_steps(self) -> int:
        """The steps per centering round. Small matrices need more, and their steps cost less."""
        return int(np.clip(_ROUND_COST / self.step_cost, self.min_round_steps, _MAX_ROUND_STEPS))

    def compute_scaled_constants(self) -> np.ndarray:
        """Return the row and column constants, weighted to give errors in penalty widths."""
        constants = self.moments.constants.copy()
        constants[:, WEIGHT] /= self.penalty_width
        return constants

    @abstractmethod
    def move(self, chain_state: Any, seed: int, first_step: int, last_step: int) -> tuple[int, int]:
        """Advance `chain_state` in place; return the counts of accepted and of all proposals."""

    def advance(self, chain_state: Any, seed: int, first_step: int, last_step: int) -> None:
        self.move(chain_state, seed, first_step, last_step)

    def estimate_mixing_steps(self, distances: dict[int, np.ndarray]) -> float | None:
        """Return `_STEP_MARGIN` times the step at which `distances` plateau, or None.

        The plateau is the first step t whose distance is at least 85% of that at step
        ``_LOOKAHEAD_FACTOR * t``. The few extreme cells that dominate the moments of their rows and
        columns mix very slowly, so the curve has no sharp plateau and a 99% criterion would be
        dominated by noise.
        """
        steps = find_plateau_step(distances, _LOOKAHEAD_FACTOR, 0.85)
        return None if steps is None else _STEP_MARGIN * steps

    def compute_row_and_column_errors(self, chain_state: Any) -> np.ndarray:
        """Return the errors as an array of shape (n_rows + n_columns, N_ERRORS)."""
        return self.compute_errors(chain_state)

    def compute_distance(self, chain_state: Any) -> float:
        """Return the mean squared change of the movable cells from X, in units of `cell_stds`.

        Each squared change is capped at 16 to limit the influence of outliers.
        """
        moments = self.moments
        values = moments.transpose_to_layout(self.build_sample(chain_state)) / moments.scale
        changes = (values - moments.values) / moments.cell_stds
        return float(np.minimum(changes[moments.is_movable] ** 2, 16).mean())
