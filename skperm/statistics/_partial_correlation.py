"""The partial correlation of each pair of columns given the others, and its z-score.

Arrays in this module have a row for each column of X.
"""

from typing import NamedTuple

import numpy as np

from .._jit import kernel

# Added to the diagonal of the correlation matrix, so that a singular resample has scores too.
_RIDGE = 1e-11
# A column is a linear function of others if they leave a smaller fraction of its variance.
MIN_RESIDUAL_VARIANCE = 1e-8
# Regressions on all other columns need this many degrees of freedom for each column.
_MIN_DEGREES_PER_COLUMN = 2
# With fewer, a regression takes columns stepwise, and at most one for this many degrees of freedom.
_DEGREES_PER_REGRESSOR = 5
_MAX_REGRESSOR_COUNT = 20


class Regressions(NamedTuple):
    """The least-squares regression of each standardized column on the others.

    Attributes
    ----------
    slopes : ndarray of shape (n_columns, n_columns)
        A row for each regression, with 0 on the diagonal.
    residuals : ndarray of shape (n_columns, n_rows)
        Their sum of squares is the fraction of the variance that is left, or 0 if there was none.
    is_constant : ndarray of shape (n_columns,)
    """

    slopes: np.ndarray
    residuals: np.ndarray
    is_constant: np.ndarray


def fit_regressions(values: np.ndarray, strata: np.ndarray | None = None) -> Regressions:
    """Regress each column of the table `values` on the others, within `strata`."""
    strata = np.zeros(len(values), np.intp) if strata is None else strata
    _, first_rows, codes, sizes = np.unique_all(strata)
    # Subtracting a row first leaves a constant column exactly zero.
    columns = np.ascontiguousarray((values - values[first_rows[codes]]).T)
    for column in columns:
        column -= (np.bincount(codes, column) / sizes)[codes]
    norms = np.linalg.norm(columns, axis=1)
    columns /= np.where(norms > 0, norms, 1)[:, None]
    correlations = columns @ columns.T
    np.fill_diagonal(correlations, 1 + _RIDGE)
    degree_count = len(values) - len(sizes)
    if degree_count >= _MIN_DEGREES_PER_COLUMN * len(columns):
        precision = np.linalg.inv(correlations)
        slopes = np.eye(len(columns)) - precision / precision.diagonal()[:, None]
    else:
        slopes = np.array(
            [_regress_stepwise(correlations, index, degree_count) for index in range(len(columns))]
        )
    return Regressions(slopes, columns - slopes @ columns, norms == 0)


def _regress_stepwise(correlations: np.ndarray, target: int, degree_count: int) -> np.ndarray:
    """Return the slopes of the column `target` on those that forward selection takes.

    A column is taken if its squared t is above 2 ln(n_columns), as in the risk inflation criterion.
    """
    column_count = len(correlations)
    max_count = min(degree_count // _DEGREES_PER_REGRESSOR, _MAX_REGRESSOR_COUNT)
    selected: list[int] = []
    # The partial Cholesky factor, and the moments that are left after the selected columns.
    factor = np.zeros((max_count, column_count))
    covariances = correlations[target].copy()
    variances = correlations.diagonal().copy()
    for step in range(max_count):
        gains = covariances**2 / np.where(variances > MIN_RESIDUAL_VARIANCE, variances, np.inf)
        gains[target] = 0
        best = int(gains.argmax())
        error_variance = (variances[target] - gains[best]) / (degree_count - step - 1)
        if gains[best] <= 2 * np.log(column_count) * max(error_variance, _RIDGE):
            break
        selected.append(best)
        factor[step] = (correlations[best] - factor[:, best] @ factor) / np.sqrt(variances[best])
        covariances -= factor[step, target] * factor[step]
        variances -= factor[step] ** 2
    slopes = np.zeros(column_count)
    if selected:
        gram = correlations[np.ix_(selected, selected)]
        slopes[selected] = np.linalg.solve(gram, correlations[target, selected])
    return slopes


def compute_partial_correlations(regressions: Regressions) -> tuple[np.ndarray, np.ndarray]:
    """Return the partial correlations and their z-scores, in the order of ``np.triu_indices``.

    The standard error is the larger of the classical one and the sandwich estimate. The latter
    allows for columns that are uncorrelated, but tend to be extreme in the same rows.
    """
    column_count, row_count = regressions.residuals.shape
    sums = np.empty((column_count * (column_count - 1) // 2, 3))
    offset = 0
    for first in range(column_count - 1):
        _sum_products(regressions.residuals, regressions.slopes, first, sums[offset:])
        offset += column_count - 1 - first
    products, squared_products, squared_norms = sums.T
    variances = np.maximum(squared_products - products**2 / row_count, squared_norms / row_count)
    is_defined = squared_norms > 0
    correlations = products / np.sqrt(np.where(is_defined, squared_norms, np.inf))
    return correlations, products / np.sqrt(np.where(is_defined, variances, np.inf))


@kernel
def _sum_products(residuals: np.ndarray, slopes: np.ndarray, first: int, sums: np.ndarray) -> None:
    """Write a row of `sums` for the pair of the column `first` with each later column.

    With a and b the pair's residuals after the other columns, the row has sum(a * b),
    sum((a * b)**2) and sum(a**2) * sum(b**2). Adding back each column's share of the other's
    residual gives a and b, up to a factor.
    """
    for second in range(first + 1, len(residuals)):
        first_slope = slopes[first, second]
        second_slope = slopes[second, first]
        products = 0.0
        squared_products = 0.0
        first_squares = 0.0
        second_squares = 0.0
        for row in range(residuals.shape[1]):
            a = residuals[first, row] + first_slope * residuals[second, row]
            b = residuals[second, row] + second_slope * residuals[first, row]
            products += a * b
            squared_products += (a * b) ** 2
            first_squares += a * a
            second_squares += b * b
        sums[second - first - 1, 0] = products
        sums[second - first - 1, 1] = squared_products
        sums[second - first - 1, 2] = first_squares * second_squares
