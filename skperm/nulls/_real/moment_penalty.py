"""The preserved statistics of a row or column of a real matrix, and their penalty.

Each row is regressed on the profile of the columns, and each column on the profile of the rows,
with an intercept and a slope. The slope and the first four moments of the residuals are preserved.
Each function accepts scalars, for one row or column, or SIMD vectors, for several.
"""

from typing import Any

from ..._jit import inline

PRESERVED_STATISTICS = ("mean", "slope", "variance", "skewness", "kurtosis")
N_ERRORS = len(PRESERVED_STATISTICS)

# Indices into the constants of a row (for a column, swap rows and columns). A cell's standardized
# residual is ``SCALE * value + OFFSET + SLOPE * p``, where p is the PROFILE of the cell's column.
# WEIGHT is 1 / sqrt(cell count). HAS_SLOPE is 1 if the slope is preserved, else 0. SHAPE_WEIGHT, in
# [0, 1], multiplies the skewness and kurtosis errors.
PROFILE, SCALE, OFFSET, SLOPE, WEIGHT, HAS_SLOPE, SHAPE_WEIGHT = range(7)
N_CONSTANTS = 7

type MomentErrors = tuple[Any, Any, Any, Any, Any]


@inline
def compute_updated_errors(
    errors: MomentErrors, constants: tuple, crossing_profile: Any, old_value: Any, new_value: Any
) -> MomentErrors:
    """Return the `errors` of a row or column after one cell goes from `old_value` to `new_value`.

    `crossing_profile` is the profile of the cell on the other axis. The errors are sums of Hermite
    polynomials of the residuals, divided by their standard errors. For Gaussian residuals these are
    uncorrelated, so no moment is penalized twice.
    """
    shift = constants[OFFSET] + constants[SLOPE] * crossing_profile
    old_residual = constants[SCALE] * old_value + shift
    new_residual = constants[SCALE] * new_value + shift
    residual_sum = new_residual + old_residual
    square_sum = new_residual * new_residual + old_residual * old_residual
    mean_change = constants[WEIGHT] * (new_residual - old_residual)
    shape_change = mean_change * constants[SHAPE_WEIGHT]
    return (
        errors[0] + mean_change,
        errors[1] + mean_change * (constants[HAS_SLOPE] * crossing_profile),
        errors[2] + mean_change * residual_sum * 2**-0.5,
        errors[3] + shape_change * (square_sum + new_residual * old_residual - 3.0) * 6**-0.5,
        errors[4] + shape_change * residual_sum * (square_sum - 6.0) * 24**-0.5,
    )


@inline
def compute_penalty(errors: MomentErrors) -> Any:
    """Return the sum of squares of `errors`, which are in units of the penalty width."""
    mean, slope, variance, skew, kurtosis = errors
    return mean * mean + slope * slope + variance * variance + skew * skew + kurtosis * kurtosis
