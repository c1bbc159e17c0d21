"""Surrogates of spatial fields, by Moran spectral randomization."""

from itertools import pairwise

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from .variables import Variables

MAX_POINTS = 5_000
# The fields are assumed to have as much white noise as signal at the eigenvector of this index.
_NUGGET_INDEX = 8


class FieldSurrogates:
    """A function from a seed to a surrogate of each row of ``variables.values``.

    A field keeps its linear gradient, and its coefficients in the eigenvectors of the distances
    between `points` get random signs. All strata get the same signs, which preserves a pattern that
    repeated surveys of the same points have in common.
    """

    def __init__(self, variables: Variables, points: np.ndarray) -> None:
        if (point_count := np.diff(variables.offsets).max()) > MAX_POINTS:
            raise ValueError(
                f"coordinates has {point_count:,} points in one stratum, and the limit is "
                f"{MAX_POINTS:,}. Average nearby points, or pass regions as strata."
            )
        self.variable_ids = variables.ids
        self.values = variables.values
        self.strata = []
        for start, stop in pairwise(variables.offsets):
            eigenvectors, modes = _compute_modes(points[start:stop])
            # Subtracting one cell first leaves a constant column exactly zero.
            fields = self.values[:, start:stop] - self.values[:, start, None]
            self.strata.append((slice(start, stop), fields @ eigenvectors.T, modes))
        self.max_mode_count = max(len(modes) for *_, modes in self.strata)

    def __call__(self, seed: int) -> np.ndarray:
        rng = np.random.default_rng(seed)
        is_flipped = (rng.random((len(self.values), self.max_mode_count)) < 0.5)[self.variable_ids]
        surrogates = self.values.copy()
        for rows, coefficients, modes in self.strata:
            surrogates[:, rows] -= (2 * coefficients * is_flipped[:, : len(modes)]) @ modes
        return surrogates


def _compute_modes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return eigenvectors and their modes as rows, starting with the smoothest.

    The eigenvectors are those of the distance matrix with the linear functions projected out. In a
    smooth field, their coefficients correlate with the least squares gradient. So each mode is its
    eigenvector plus the gradient that this predicts, as in universal kriging.
    """
    points = points - points.mean(axis=0)
    points /= np.abs(points).max() or 1
    slopes = linalg.orth(points, rcond=1e-8)
    linear = np.column_stack([np.full(len(points), len(points) ** -0.5), slopes])
    distances = cdist(points, points)
    slope_distances = distances @ slopes
    distances -= linear @ (linear.T @ distances)
    distances -= (distances @ linear) @ linear.T
    # All eigenvalues are negative, except those of the linear functions, which this sets to 1.
    distances += linear @ linear.T
    eigenvalues, eigenvectors = linalg.eigh(distances.T, overwrite_a=True, driver="evd")
    eigenvalues = eigenvalues[: -linear.shape[1]]
    eigenvectors = eigenvectors.T[: len(eigenvalues)]
    nugget = eigenvalues[: _NUGGET_INDEX + 1].max(initial=-np.inf)
    gradients = eigenvectors @ slope_distances / (eigenvalues + nugget)[:, None]
    return eigenvectors, eigenvectors + gradients @ slopes.T
