"""The variance that each of several directions adds to those that are stronger."""

from typing import Any

import numpy as np
from scipy import linalg, sparse

# A squared length below this fraction of what it was subtracted from is rounding error.
_MIN_SQUARED_FRACTION = 1e-9


class Residuals:
    """The columns of `values`, less their projection on `baseline`. Sparse `values` stay sparse.

    The default baseline is constant, which centers the columns.

    Attributes
    ----------
    norms, inverse_norms : ndarray
        The length of each residual column, and its inverse. Both are 0 if nothing remains.
    """

    def __init__(self, values: Any, baseline: np.ndarray | None = None) -> None:
        values = values.astype(float, copy=False)
        self.baseline = np.ones(values.shape[0]) if baseline is None else baseline
        baseline_square = self.baseline @ self.baseline
        self.slopes = self.baseline @ values / baseline_square
        removed_squares = self.slopes**2 * baseline_square
        if sparse.issparse(values):
            squares = values.power(2).sum(axis=0) - removed_squares
            tolerance = _MIN_SQUARED_FRACTION
        else:
            values = values - (self.slopes if baseline is None else np.outer(baseline, self.slopes))
            self.slopes = np.zeros_like(self.slopes)
            squares = np.einsum("ij,ij->j", values, values)
            tolerance = 1e-26
        self.values = values
        is_varying = squares > tolerance * removed_squares
        self.norms = np.sqrt(np.where(is_varying, squares, 0))
        self.inverse_norms = is_varying / np.where(is_varying, self.norms, 1)

    def project(self, directions: np.ndarray) -> np.ndarray:
        """Return the rows' coordinates along `directions`, with each column scaled to length 1."""
        weights = (directions * self.inverse_norms).T
        return self.values @ weights - np.outer(self.baseline, self.slopes @ weights)

    def correlate(self, variates: np.ndarray) -> np.ndarray:
        """Return the correlation of each column of `variates` (rows) with each residual column."""
        centered = Residuals(variates, self.baseline)
        return (centered.values * centered.inverse_norms).T @ self.values * self.inverse_norms


def compute_added_variances(directions: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
    """Return the variance along the part of each direction that the stronger ones do not span.

    `coordinates` has a column for each row of `directions`. The strongest direction is taken first,
    and regressed out of the others, and so on. The j-th that is taken scores no more than the j-th
    eigenvalue in the span of all. So data with r real dimensions give at most r high scores, even
    if the miner splits a component in two or estimates it badly.
    """
    lengths = np.linalg.norm(directions, axis=1)
    lengths[lengths == 0] = 1
    directions = directions / lengths[:, None]
    coordinates = coordinates / lengths
    grams = np.stack([coordinates.T @ coordinates, directions @ directions.T])
    order, variances = _order_greedily(grams.copy())
    scores = np.zeros(len(directions))
    if order:
        scatter, metric = grams[:, order][:, :, order]
        eigenvalues = linalg.eigvalsh(scatter, metric, check_finite=False)[::-1]
        scores[order] = np.minimum.accumulate(np.minimum(variances, eigenvalues))
    return scores


def _order_greedily(grams: np.ndarray) -> tuple[list[int], list[float]]:
    """Return the pivots and their variances in a joint Cholesky elimination, which alters `grams`.

    `grams` stacks the inner products of the coordinates and those of the unit directions.
    """
    order: list[int] = []
    variances: list[float] = []
    squares, squared_lengths = np.diagonal(grams, axis1=1, axis2=2)
    for _ in squares:
        ratios = squares / np.where(
            squared_lengths > _MIN_SQUARED_FRACTION, squared_lengths, np.inf
        )
        pivot = int(ratios.argmax())
        if ratios[pivot] <= _MIN_SQUARED_FRACTION:
            break
        order.append(pivot)
        variances.append(ratios[pivot])
        rows = grams[:, pivot]
        grams -= rows[:, :, None] * (rows / rows[:, pivot, None])[:, None]
    return order, variances
