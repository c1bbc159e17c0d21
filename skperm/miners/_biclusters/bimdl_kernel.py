"""BiMDL's description length, and the selection of rows for fixed columns, or vice versa.

Each candidate row or column is a unit vector of `n_dimensions` cells. Its fraction is its squared
cosine with the principal direction. The concentration is the variance along that direction of an
angular Gaussian whose total variance is 1.
"""

import numpy as np

from ..._jit import inline, kernel, subroutine, u64
from ..._jit.intrinsics import compute_dot_product

MIN_AXIS_SIZE = 3
# Lower bound on the residual variance fraction, so that an exact bicluster has a finite saving.
_MIN_RESIDUAL_FRACTION = 1e-4
_TYLER_ITERATIONS = 8


@inline
def _clip_fraction(fraction: float, n_dimensions: int) -> float:
    return min(max(fraction, 1 / n_dimensions), 1 - _MIN_RESIDUAL_FRACTION)


@inline
def _compute_direction_cost(n_vectors: int, n_dimensions: int, concentration: float) -> float:
    """Return the nats needed to code the principal direction of `n_vectors` unit vectors."""
    return (n_dimensions - 1) / 2 * np.log1p(n_vectors * concentration / (1 - concentration))


@inline
def _compute_log_density(fraction: float, n_dimensions: int, concentration: float) -> float:
    """Return the log density of a unit vector with `fraction`, relative to uniform directions."""
    orthogonal_variance = (1 - concentration) / (n_dimensions - 1)
    distance = fraction / concentration + (1 - fraction) / orthogonal_variance
    return (
        -(
            np.log(concentration)
            + (n_dimensions - 1) * np.log(orthogonal_variance)
            + n_dimensions * np.log(distance)
        )
        / 2
    )


@subroutine
def _estimate_concentration(fractions: np.ndarray, members: np.ndarray, n_dimensions: int) -> float:
    """Return the maximum likelihood concentration of `members`, by Tyler's iteration."""
    concentration = 1 / n_dimensions
    for _ in range(_TYLER_ITERATIONS):
        weighted_sum = 0.0
        weight_sum = 0.0
        orthogonal_variance = (1 - concentration) / (n_dimensions - 1)
        for member in members:
            weight = 1 / (
                fractions[member] / concentration + (1 - fractions[member]) / orthogonal_variance
            )
            weighted_sum = weighted_sum + weight * fractions[member]
            weight_sum = weight_sum + weight
        concentration = _clip_fraction(weighted_sum / weight_sum, n_dimensions)
    return concentration


@kernel
def compute_nats_saved(fractions: np.ndarray, n_dimensions: int) -> float:
    """Return the saving of vectors with `fractions`, before coding row and column indices."""
    concentration = _estimate_concentration(fractions, np.arange(len(fractions)), n_dimensions)
    saving = -_compute_direction_cost(len(fractions), n_dimensions, concentration)
    for fraction in fractions:
        saving += _compute_log_density(fraction, n_dimensions, concentration)
    return saving


@kernel
def estimate_row_savings(
    fractions: np.ndarray, discounts: np.ndarray, members: np.ndarray, n_dimensions: int
) -> np.ndarray:
    """Return each row's linearized saving, up to a constant, at the mean fraction of `members`."""
    total = 0.0
    for row in members:
        total += fractions[row]
    fraction = _clip_fraction(total / len(members), n_dimensions)
    savings = np.empty(len(fractions), np.float32)
    slope = ((n_dimensions - 1) / (1 - fraction) - 1 / fraction) / 2
    for row in range(len(fractions)):
        savings[row] = slope * (fractions[row] - 1) + discounts[row]
    return savings


@kernel
def find_best_prefix(
    order: np.ndarray,
    fractions: np.ndarray,
    discounts: np.ndarray,
    n_dimensions: int,
    index_costs: np.ndarray,
) -> int:
    """Return the length of the prefix of `order` with the maximum approximate saving.

    All vectors of a prefix are given its mean fraction. That is a lower bound on the saving, and
    needs no fit of the concentration for each length.
    """
    best_count = MIN_AXIS_SIZE
    max_saving = -np.inf
    total = 0.0
    discount = 0.0
    for n_vectors in range(1, len(order) + 1):
        total = total + fractions[order[n_vectors - 1]]
        discount = discount + discounts[order[n_vectors - 1]]
        # From 128 vectors on, evaluate only about every 3% of the length, to avoid logarithms.
        if n_vectors >= MIN_AXIS_SIZE and (
            n_vectors % (1 + n_vectors // 32) == 0 or n_vectors < 128 or n_vectors == len(order)
        ):
            mean = _clip_fraction(total / n_vectors, n_dimensions)
            saving = n_vectors * _compute_log_density(
                mean, n_dimensions, mean
            ) - _compute_direction_cost(n_vectors, n_dimensions, mean)
            if saving + discount - index_costs[n_vectors] > max_saving:
                best_count = n_vectors
                max_saving = saving + discount - index_costs[n_vectors]
    return best_count


@kernel
def extend_prefix(
    order: np.ndarray,
    count: int,
    fractions: np.ndarray,
    discounts: np.ndarray,
    n_dimensions: int,
    index_costs: np.ndarray,
) -> tuple[int, float]:
    """Return the best prefix length of `order`, up to ``2 * count``, and its saving.

    The concentration is estimated from the first `count` vectors.
    """
    concentration = _estimate_concentration(fractions, order[:count], n_dimensions)
    best_count = count
    max_saving = -np.inf
    total = 0.0
    for n_vectors in range(1, min(len(order), 2 * count) + 1):
        total += (
            _compute_log_density(fractions[order[n_vectors - 1]], n_dimensions, concentration)
            + discounts[order[n_vectors - 1]]
        )
        saving = (
            total
            - _compute_direction_cost(n_vectors, n_dimensions, concentration)
            - index_costs[n_vectors]
        )
        if n_vectors >= MIN_AXIS_SIZE and saving > max_saving:
            best_count = n_vectors
            max_saving = saving
    return best_count, max_saving


@inline
def _project_columns(
    cells: np.ndarray, rows: np.ndarray, direction: np.ndarray, loadings: np.ndarray
) -> None:
    """Set `loadings` to ``direction @ cells[rows]``."""
    loadings[:] = 0
    for index in range(len(rows)):
        row = u64(rows[index])
        weight = direction[index]
        for column in range(len(loadings)):
            loadings[column] += weight * cells[row, column]


@kernel
def compute_squared_cosines(
    cells: np.ndarray,
    rows: np.ndarray,
    members: np.ndarray,
    direction: np.ndarray,
    n_iterations: int,
    loadings: np.ndarray,
    cosines: np.ndarray,
) -> None:
    """Set `cosines` to each column's squared cosine with the principal direction of `members`.

    `members` are column indices, and only `rows` of `cells` are used. `direction` is the initial
    vector of the power iteration and is overwritten with its result. `loadings` receives each
    column's projection on it.
    """
    inverse_squares = np.zeros(len(loadings))
    weights = np.zeros((1, len(loadings)))
    for row in rows:
        for column in range(len(loadings)):
            inverse_squares[column] += cells[u64(row), column] ** 2
    for column in range(len(loadings)):
        inverse_squares[column] = (
            1 / inverse_squares[column] if inverse_squares[column] > 1e-300 else 0
        )
    for iteration in range(n_iterations + 1):
        if iteration:
            for column in members:
                weights[0, column] = loadings[column] * inverse_squares[column]
            for index in range(len(rows)):
                direction[index] = compute_dot_product(cells, rows[index], weights, 0)
        squared_norm = 1e-300
        for value in direction:
            squared_norm += value * value
        for index in range(len(rows)):
            direction[index] /= np.sqrt(squared_norm)
        _project_columns(cells, rows, direction, loadings)
    for column in range(len(loadings)):
        cosines[column] = loadings[column] ** 2 * inverse_squares[column]
