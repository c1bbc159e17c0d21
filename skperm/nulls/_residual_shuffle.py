"""Preserve the first principal components, and shuffle each column of the residuals.

Residuals are orthogonal to the preserved components, but shuffled residuals are not. Their variance
would be divided among more dimensions, and the data's next component would appear significant. So
the shuffled columns are projected as the residuals were, after a scaling that compensates for the
variance that the projection removes from each column.
"""

import numpy as np

from .._data.entries import Entries
from ._column_shuffle import ColumnShuffle

_SCALING_ROUNDS = 100


class ResidualShuffle:
    def __init__(self, values: np.ndarray, n_components: int, strata: np.ndarray) -> None:
        if n_components > min(values.shape):
            raise ValueError(
                f"n_components={n_components} exceeds the dimensions of X, which has {len(values)} "
                f"sample(s) and {values.shape[1]} feature(s). Lower n_components."
            )
        means = values.mean(axis=0)
        scores, singular_values, axes = np.linalg.svd(values - means, full_matrices=False)
        self.scores = scores[:, :n_components].copy()
        self.axes = axes[:n_components].copy()
        self.reconstruction = means + (self.scores * singular_values[:n_components]) @ self.axes
        residuals = values - self.reconstruction
        row_dof_fraction = max(len(values) - 1 - n_components, 1) / max(len(values) - 1, 1)
        residuals *= np.sqrt(
            _compute_variance_factors(residuals.var(axis=0), self.axes) / row_dof_fraction
        )
        cells = Entries(values.shape, np.arange(values.size), residuals.ravel())
        self.shuffle = ColumnShuffle(cells, [], strata)

    def __call__(self, seed: int) -> np.ndarray:
        noise = self.shuffle(seed)
        assert isinstance(noise, np.ndarray)
        noise -= (noise @ self.axes.T) @ self.axes
        noise -= self.scores @ (self.scores.T @ noise)
        return self.reconstruction + noise


def _compute_variance_factors(variances: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Return a scale factor for each of the `variances` of independent columns.

    After scaling and projecting out `axes`, the columns have their original `variances`.
    """
    factors = np.ones(len(variances))
    leverages = np.sum(axes**2, axis=0)
    for _ in range(_SCALING_ROUNDS):
        scaled = factors * variances
        projected = scaled * (1 - 2 * leverages) + np.sum(
            ((axes * scaled) @ axes.T @ axes) * axes, 0
        )
        has_variance = projected > 1e-12 * scaled
        factors[has_variance] *= variances[has_variance] / projected[has_variance]
    return factors
