"""The random numbers that every kernel shares.

The generator is splitmix64. Its state is one integer, which is passed in and returned, so that
it stays in a register.
"""

import numpy as np

from . import ZERO, f32, i32, inline, u64
from .intrinsics import multiply_high

GOLDEN_GAMMA = u64(0x9E3779B97F4A7C15)


@inline
def hash_word(word: int) -> int:
    """Return the splitmix64 finalizer of `word`, a bijective 64-bit hash."""
    word = (word ^ (word >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> u64(27))) * u64(0x94D049BB133111EB)
    return word ^ (word >> u64(31))


@inline
def derive_rng_state(seed: int, step: int) -> int:
    """Return the initial generator state for `step` of the chain that `seed` seeds."""
    return hash_word(hash_word(u64(seed)) + u64(step) * GOLDEN_GAMMA)


@inline
def draw_word(rng_state: int) -> tuple[int, int]:
    """Return the new `rng_state` and 64 random bits."""
    rng_state += GOLDEN_GAMMA
    return rng_state, hash_word(rng_state)


@inline
def draw_uniform(rng_state: int) -> tuple[int, float]:
    """Return the new `rng_state` and a uniform float in [0, 1)."""
    rng_state, word = draw_word(rng_state)
    return rng_state, np.int64(word >> u64(11)) * 2.0**-53


@inline
def accept_proposal(rng_state: int, log_ratio: float) -> tuple[int, bool]:
    """Return the new `rng_state`, and True with probability ``min(1, exp(log_ratio))``.

    This is the Metropolis rule.
    """
    rng_state, uniform = draw_uniform(rng_state)
    return rng_state, log_ratio >= 0 or uniform < np.exp(log_ratio)


@inline
def draw_integer(rng_state: int, bound: int) -> tuple[int, int]:
    """Return the new `rng_state` and an exactly uniform integer in ``range(bound)``.

    Uses Lemire's multiply-and-reject method.
    """
    bound = u64(bound)
    while True:
        rng_state, word = draw_word(rng_state)
        low = word * bound
        if low >= bound or low >= (ZERO - bound) % bound:
            return rng_state, multiply_high(word, bound)


@inline
def convert_to_exponential(word: int) -> float:
    """Convert bits 1 to 31 of `word` to a standard exponential variate of single precision.

    The logarithm is computed by a series, so that calling loops vectorize.
    """
    bits = f32(f32(i32(np.uint32(word) >> 1)) + f32(0.5)).view(np.int32)
    # Split the uniform variate into 2**power * factor, with factor in [1 / sqrt(2), sqrt(2)).
    power = i32(bits - 0x3F3504F3) >> 23
    factor = i32(bits - (power << 23)).view(np.float32)
    z = (factor - f32(1)) / (factor + f32(1))
    square = z * z
    series = f32(2) + square * (f32(2 / 3) + square * (f32(2 / 5) + square * f32(2 / 7)))
    return f32(i32(31 - power)) * f32(0.6931471805599453) - z * series


@inline
def shuffle_range(rng_state: int, values: np.ndarray, start: int, stop: int) -> int:
    """Shuffle ``values[start:stop]`` in place, and return the new `rng_state`."""
    for last in range(stop - 1, start, -1):
        rng_state, offset = draw_integer(rng_state, last - start + 1)
        other = u64(start) + offset
        values[u64(last)], values[other] = values[other], values[u64(last)]
    return rng_state
