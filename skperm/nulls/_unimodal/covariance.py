"""The principal axes of a table, and the linear map that gives a sample their variances."""

import numpy as np

from .._orthonormal import combine_orthonormalized

# An axis of standardized variables with a smaller standard deviation is rounding error.
MIN_STD = 1e-9


class PrincipalAxes:
    """The principal axes of the centered rows of `variables`, by decreasing variance.

    Attributes
    ----------
    directions : ndarray of shape (n_variables, rank)
        The unit vector of each axis.
    stds : ndarray of shape (rank,)
        The standard deviation along each axis.
    scores : ndarray of shape (rank, n_values)
        The standardized coordinates along each axis.
    factor : ndarray of shape (rank, n_variables)
        The coefficients that restore `variables` from the scores, if those have unit norm.
    """

    def __init__(self, variables: np.ndarray) -> None:
        root_count = np.sqrt(variables.shape[1])
        directions, norms, basis = np.linalg.svd(variables, full_matrices=False)
        rank = np.count_nonzero(norms > MIN_STD * root_count)
        self.directions = directions[:, :rank]
        self.stds = norms[:rank] / root_count
        self.scores = basis[:rank] * root_count
        self.factor = (self.directions * norms[:rank]).T


class CovarianceMap:
    """Gives samples the covariance of the standardized `variables`, without changing some rows.

    The rows at `fixed_indices` stay as they are in the sample. The others get the data's regression
    on those, and the data's residual covariance, so every linear identity of the data holds.
    """

    def __init__(self, variables: np.ndarray, fixed_indices: np.ndarray) -> None:
        self.fixed_indices = fixed_indices
        fixed = variables[fixed_indices]
        self.slopes = np.linalg.lstsq(fixed.T, variables.T)[0].T
        self.residual_axes = PrincipalAxes(variables - self.slopes @ fixed)

    def apply(self, sample: np.ndarray) -> np.ndarray:
        """Return a linear transform of the rows of `sample` that has the data's covariance."""
        fixed = sample[self.fixed_indices]
        scores = self.residual_axes.directions.T @ sample
        result = combine_residuals(scores, self.residual_axes.factor, fixed)
        if len(fixed):
            result += self.slopes @ fixed
            result[self.fixed_indices] = fixed  # Rounding errors would break their ties.
        return result


def combine_residuals(scores: np.ndarray, factor: np.ndarray, regressors: np.ndarray) -> np.ndarray:
    """Return ``factor.T`` times `scores`, after centering and orthonormalizing the scores in order.

    The result is also orthogonal to the rows of `regressors`.
    """
    vectors = np.vstack([np.ones(scores.shape[1]), regressors, scores])
    coefficients = np.vstack([np.zeros((1 + len(regressors), factor.shape[1])), factor])
    return np.ascontiguousarray(combine_orthonormalized(vectors, coefficients).T)
