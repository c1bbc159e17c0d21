"""Surrogates of series, which keep the trend, the seasons and the autocorrelation of each."""

from itertools import pairwise

import numpy as np
from numpy.polynomial import legendre

from ..._jit import kernel, u64
from ..._jit.random_bits import derive_rng_state, draw_integer, draw_word
from .seasons import decompose_series
from .variables import Variables

# The polynomials up to `_KEPT_DEGREE` stay in a surrogate, and the higher ones get random signs.
_KEPT_DEGREE = 2
_MAX_DEGREE = 4


class SeriesSurrogates:
    """A function from a seed to a surrogate of each row of ``variables.values``.

    A series is the sum of a kept part (its trend and seasons), polynomial terms that get random
    signs, and a remainder that gets a circular shift and a random direction. All strata get the
    same signs and shift, which preserves the fluctuations that they have in common.
    """

    def __init__(self, variables: Variables, steps: np.ndarray) -> None:
        values = variables.values
        self.variable_ids = variables.ids
        self.offsets = variables.offsets
        self.kept = np.empty(values.shape)
        self.remainders = np.empty(values.shape)
        term_count = _MAX_DEGREE - _KEPT_DEGREE
        self.terms = np.empty((term_count, values.shape[1]))
        self.coefficients = np.empty((len(values), len(self.offsets) - 1, term_count))
        for stratum, (start, stop) in enumerate(pairwise(self.offsets)):
            polynomials = _compute_polynomials(steps[start:stop])
            terms = polynomials[-term_count:]
            self.terms[:, start:stop] = terms
            for index, series in enumerate(values[:, start:stop]):
                # Subtracting one cell first leaves a constant column exactly zero.
                coefficients, remainder = decompose_series(
                    series - series[0], steps[start:stop], polynomials
                )
                coefficients = coefficients[-term_count:]
                self.coefficients[index, stratum] = coefficients
                self.remainders[index, start:stop] = remainder
                self.kept[index, start:stop] = series - remainder - coefficients @ terms
        indicators = values[variables.is_indicator]
        probabilities = indicators - self.remainders[variables.is_indicator]
        self.remainders[variables.is_indicator] = -_compute_thresholds(indicators, probabilities)

    def __call__(self, seed: int) -> np.ndarray:
        surrogates = self.kept.copy()
        _add_random_parts(
            self.terms,
            self.coefficients,
            self.remainders,
            self.offsets,
            self.variable_ids,
            seed,
            surrogates,
        )
        return surrogates


def _compute_polynomials(steps: np.ndarray) -> np.ndarray:
    """Return a row for each degree, orthonormal at `steps`, or of zeros if they are too few."""
    degree = min(_MAX_DEGREE, len(steps) - 1)
    basis = np.linalg.qr(legendre.legvander(2 * steps / max(1, steps[-1]) - 1, degree))[0]
    polynomials = np.zeros((_MAX_DEGREE + 1, len(steps)))
    polynomials[: degree + 1] = basis.T
    return polynomials


def _compute_thresholds(indicators: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return uniform variates that are below `probabilities` exactly where `indicators` is 1.

    These are randomized quantile residuals. Plain residuals of a 0/1 series are so much larger than
    its trend that they alone would decide the classes of a surrogate. A run of equal values
    shares one random number, so that a surrogate has runs of similar length.
    """
    run_ids = np.cumulative_sum(np.diff(indicators) != 0, axis=1, include_initial=True)
    # The seed is constant, so that a surrogate depends on its own seed alone.
    rng = np.random.default_rng(0)
    fractions = np.take_along_axis(rng.random(indicators.shape), run_ids, axis=1)
    thresholds = probabilities.clip(0, 1)
    return np.where(indicators, fractions * thresholds, 1 - fractions * (1 - thresholds))


@kernel
def _add_random_parts(
    terms: np.ndarray,
    coefficients: np.ndarray,
    remainders: np.ndarray,
    offsets: np.ndarray,
    variable_ids: np.ndarray,
    seed: int,
    surrogates: np.ndarray,
) -> None:
    """Add to each row of `surrogates` its `terms` with random signs, and its shifted remainder."""
    max_length = 0
    for stratum in range(len(offsets) - 1):
        max_length = max(max_length, offsets[stratum + 1] - offsets[stratum])
    for index in range(len(surrogates)):
        rng_state, bits = draw_word(derive_rng_state(seed, variable_ids[index]))
        rng_state, shift = draw_integer(rng_state, max_length)
        for stratum in range(len(offsets) - 1):
            start = offsets[stratum]
            stop = offsets[stratum + 1]
            surrogate = surrogates[index, start:stop]
            for degree in range(len(terms)):
                sign = 1.0 if (bits >> u64(degree + 1)) & u64(1) else -1.0
                coefficient = sign * coefficients[index, stratum, degree]
                term = terms[degree, start:stop]
                for row in range(len(surrogate)):
                    surrogate[row] += coefficient * term[row]
            remainder = remainders[index, start:stop]
            length = u64(stop - start)
            source = shift % length
            for row in range(len(surrogate)):
                surrogate[row] += remainder[length - u64(1) - source if bits & u64(1) else source]
                source = u64(0) if source + u64(1) == length else source + u64(1)
