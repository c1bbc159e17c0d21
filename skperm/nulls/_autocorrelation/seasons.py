"""Separate a series into a polynomial, the sinusoids of its seasons, and a remainder."""

import math

import numpy as np
from scipy import fft

_MAX_SINUSOIDS = 16
# With fewer cycles in the series, a sinusoid is nearly a polynomial of low degree.
_MIN_CYCLES = 1.5
_MIN_ROWS_PER_PARAMETER = 2
_OVERSAMPLING = 4
# The approximate probability of finding a sinusoid in AR(1) noise, which costs only power.
_FALSE_PEAK_RATE = 0.2
_MAX_FRACTION = 0.999
_RELATIVE_ROUNDING_ERROR = 1e-12


def decompose_series(
    values: np.ndarray, steps: np.ndarray, polynomials: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients of the orthonormal rows of `polynomials`, and the remainder.

    `values` were observed at the increasing integer times `steps`. Sinusoids are added to the least
    squares fit one at a time, until the spectrum of the remainder has no peak.
    """
    coefficients = polynomials @ values
    detrended = values - coefficients @ polynomials
    remainder = detrended
    noise_floor = _RELATIVE_ROUNDING_ERROR * np.abs(values).max()
    spare_parameter_count = len(values) // _MIN_ROWS_PER_PARAMETER - len(polynomials)
    sinusoids = np.empty((0, len(values)))
    leakage = np.zeros(len(polynomials))
    for _ in range(min(_MAX_SINUSOIDS, spare_parameter_count // 2)):
        scale = np.abs(remainder).max()
        if scale <= noise_floor or (frequency := _find_peak(remainder / scale, steps)) is None:
            break
        phases = _refine_phases(2 * np.pi * frequency * steps, remainder / scale, polynomials)
        sinusoids = np.vstack([sinusoids, np.cos(phases), np.sin(phases)])
        overlaps = sinusoids @ polynomials.T
        regressors = sinusoids - overlaps @ polynomials
        amplitudes = _solve_least_squares(regressors, detrended)
        remainder = detrended - amplitudes @ regressors
        leakage = amplitudes @ overlaps
    return coefficients - leakage, remainder


def _refine_phases(phases: np.ndarray, values: np.ndarray, polynomials: np.ndarray) -> np.ndarray:
    """Return `phases` at a frequency that fits `values` better, after one Gauss-Newton step.

    The periodogram's peak is biased, as `polynomials` have absorbed a part of the sinusoid.
    """
    times = phases / phases[-1]
    waves = np.array([np.cos(phases), np.sin(phases)])
    regressors = np.vstack([waves, (times - 0.5) * waves])
    regressors -= regressors @ polynomials.T @ polynomials
    cosine, sine, cosine_slope, sine_slope = _solve_least_squares(regressors, values)
    change = (sine * cosine_slope - cosine * sine_slope) / (cosine**2 + sine**2)
    return phases + np.clip(change, -np.pi, np.pi) * times


def _solve_least_squares(regressors: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the weights of the rows of `regressors` whose sum is nearest to `values`."""
    return np.linalg.lstsq(regressors @ regressors.T, regressors @ values, rcond=1e-10)[0]


def _find_peak(values: np.ndarray, steps: np.ndarray) -> float | None:
    """Return the frequency, in cycles a step, of the highest peak above an AR(1) spectrum.

    The result is None if the periodogram has no peak that is unlikely for AR(1) noise.
    """
    step_count = steps[-1] + 1
    length = 2 * fft.next_fast_len(_OVERSAMPLING * step_count // 2, real=True)
    padded = np.zeros(length)
    padded[steps] = values
    sum_of_squares = values @ values
    power = np.abs(fft.rfft(padded)) ** 2 / sum_of_squares
    cosines = np.cos(np.linspace(0, np.pi, len(power)))
    # At each frequency, the noise is fitted to what a sinusoid of that frequency would leave.
    explained = np.minimum(2 * power / len(values), _MAX_FRACTION)
    autocorrelation = values[1:] @ values[:-1] / sum_of_squares
    correlations = (autocorrelation - explained * cosines) / (1 - explained)
    correlations = correlations.clip(-_MAX_FRACTION, _MAX_FRACTION)
    background = (1 - explained) * (1 - correlations**2)
    background /= 1 + correlations**2 - 2 * correlations * cosines
    # The periodogram is symmetric about its first and last frequency.
    extended = np.concatenate([power[1:2], power, power[-2:-1]])
    is_candidate = (power > extended[:-2]) & (power >= extended[2:])
    is_candidate[: math.ceil(_MIN_CYCLES * length / step_count)] = False
    is_candidate &= power > background * math.log(step_count / _FALSE_PEAK_RATE)
    if not is_candidate.any():
        return None
    index = np.argmax(power * is_candidate)
    # Interpolate the maximum with a parabola.
    before, peak, after = np.sqrt(extended[index : index + 3])
    return (index + (before - after) / (2 * (before - 2 * peak + after))) / length
