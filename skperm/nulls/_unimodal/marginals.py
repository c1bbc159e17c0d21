"""Unimodal fits of single variables, and random values that have the same fit.

The gaps between sorted values are inverse densities, so a unimodal density has gaps that decrease
up to the mode and then increase. Two isotonic regressions fit that shape: Grenander's estimator.
Its density is constant in each block of pooled gaps.
"""

import numpy as np
from scipy.optimize import isotonic_regression

from ..._jit import inline, kernel

# Standardized values that differ by less are equal up to rounding.
_TIE_TOLERANCE = 1e-12
# An atom is a value that occurs in this fraction of the rows, and in 3 rows or more.
_MIN_ATOM_FRACTION = 0.1


class UnimodalMarginals:
    """The unimodal fit of each row of `variables`, which are standardized and not constant.

    The private arrays have an entry for each distinct value, variable after variable.

    Attributes
    ----------
    is_discrete : ndarray of shape (n_variables,)
        Whether the variable has an atom.
    """

    def __init__(self, variables: np.ndarray) -> None:
        self._shape = variables.shape
        value_count = variables.shape[1]
        sorted_values = np.sort(variables, axis=1)
        starts = np.flatnonzero(np.diff(sorted_values, prepend=-np.inf) > _TIE_TOLERANCE)
        self._values = sorted_values.ravel()[starts]
        self._tie_counts = np.diff(starts, append=variables.size)
        self._midranks = starts + self._tie_counts / 2
        is_atom = self._tie_counts >= max(3, _MIN_ATOM_FRACTION * value_count)
        self.is_discrete = np.isin(np.arange(len(variables)), starts[is_atom] // value_count)
        bounds = np.searchsorted(starts, np.arange(len(variables) + 1) * value_count)
        # An atom at either end is a floor or a ceiling, not a mode, and is left out of the fit.
        fit_starts = bounds[:-1] + is_atom[bounds[:-1]]
        fit_stops = bounds[1:] - is_atom[bounds[1:] - 1]
        blocks = [
            fit_unimodal_blocks(self._values[start:stop], self._midranks[start:stop])
            + np.array([start, start, 0])
            for start, stop in zip(fit_starts, fit_stops, strict=True)
            if stop - start > 2
        ]
        self._blocks = np.concatenate([np.empty((0, 3), np.int64), *blocks])

    def sample_sorted(self, rng: np.random.Generator) -> np.ndarray:
        """Return standardized, sorted values of each variable, uniform in each of its blocks.

        The result has as many ties as the data, in groups of the same sizes.
        """
        values = self._values.copy()
        # The sum of k gaps between uniform points has a gamma distribution of shape k.
        gaps = rng.standard_gamma(np.diff(self._midranks))
        _redraw_blocks(values, self._midranks, gaps, self._blocks)
        values = np.repeat(values, self._tie_counts).reshape(self._shape)
        if len(self._values) < values.size:  # Only tied values can have been reordered.
            values.sort(axis=1)
        return standardize(values)


def standardize(variables: np.ndarray) -> np.ndarray:
    """Return `variables` with a mean of 0 and a variance of 1 in each row."""
    centered = variables - variables.mean(axis=1, keepdims=True)
    centered /= np.sqrt(np.vecdot(centered, centered)[:, None] / variables.shape[1])
    return centered


def fit_unimodal_blocks(values: np.ndarray, midranks: np.ndarray) -> np.ndarray:
    """Return the blocks of the most likely unimodal density of the distinct, sorted `values`.

    Each row has a block's first index, its last index, and -1 below the mode or 1 above it.
    """
    gaps = np.diff(values)
    weights = np.diff(midranks)
    lower_costs = _compute_prefix_costs(gaps, weights)
    upper_costs = _compute_prefix_costs(gaps[::-1].copy(), weights[::-1].copy())[::-1]
    mode = np.argmin(lower_costs + upper_costs)
    slopes = gaps / weights
    lower = isotonic_regression(slopes[:mode], weights=weights[:mode], increasing=False)
    upper = isotonic_regression(slopes[mode:], weights=weights[mode:])
    knots = np.union1d(lower.blocks, mode + upper.blocks)
    return np.column_stack([knots[:-1], knots[1:], np.where(knots[:-1] < mode, -1, 1)])


@kernel
def _compute_prefix_costs(gaps: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the negative log-likelihood of an increasing density on each prefix of `gaps`."""
    costs = np.zeros(len(gaps) + 1)
    block_starts = np.empty(len(gaps), np.int64)
    block_widths = np.empty(len(gaps))
    block_weights = np.empty(len(gaps))
    top = -1
    for index in range(len(gaps)):
        start = index
        width = gaps[index]
        weight = weights[index]
        while top >= 0 and block_widths[top] * weight <= width * block_weights[top]:
            start = block_starts[top]
            width += block_widths[top]
            weight += block_weights[top]
            top -= 1
        top += 1
        block_starts[top] = start
        block_widths[top] = width
        block_weights[top] = weight
        costs[index + 1] = costs[start] + weight * np.log(width / weight)
    return costs


@kernel
def _redraw_blocks(
    values: np.ndarray, midranks: np.ndarray, gaps: np.ndarray, blocks: np.ndarray
) -> None:
    """Replace the `values` inside each of `blocks` by random ones. This overwrites `gaps`."""
    for block in range(len(blocks)):
        first = blocks[block, 0]
        last = blocks[block, 1]
        stop = last + 1
        _redraw_block(values[first:stop], midranks[first:stop], gaps[first:last], blocks[block, 2])


@inline
def _redraw_block(
    values: np.ndarray, midranks: np.ndarray, gaps: np.ndarray, direction: int
) -> None:
    """Put the inner `values` on the line between the outer ones, plus the deviations of `gaps`.

    An isotonic regression pools gaps only if the values stay on one side of that line, above it for
    `direction` 1. Exactly one cyclic shift of the deviations has that property, and it is the one
    used. Without the shift, the samples would be more concentrated at the mode than the data.
    """
    width = values[-1] - values[0]
    slope = width / (midranks[-1] - midranks[0])
    total = 0.0
    for gap in gaps:
        total += gap
    deviation = 0.0
    min_deviation = 0.0
    offset = 0
    for index in range(len(gaps)):
        if deviation < min_deviation:
            min_deviation = deviation
            offset = index
        gaps[index] = gaps[index] * width / total - slope * (midranks[index + 1] - midranks[index])
        deviation += direction * gaps[index]
    for index in range(len(gaps) - 1):
        step = slope * (midranks[index + 1] - midranks[index])
        values[index + 1] = values[index] + step + gaps[(offset + index) % len(gaps)]
