"""Curveball trades on bitsets, for dense 0/1 data.

A round pairs the bitsets at random. Within each stratum, the positions where exactly one bitset of
a pair has a 1 are reassigned at random, preserving the count of each bitset. Each trade draws
uniformly and their order is random, so a round is reversible and aperiodic.
"""

import numpy as np

from ..._jit import ONE, ZERO, inline, kernel, u64
from ..._jit.intrinsics import popcount
from ..._jit.random_bits import (
    derive_rng_state,
    draw_integer,
    draw_word,
    shuffle_range,
)
from ..._jit.references import strip_refcounts

_RATE_BITS = 6


@inline
def sample_bit_subset(
    rng_state: int, candidates: np.ndarray, candidate_count: int, subset_size: int, out: np.ndarray
) -> int:
    """Set `out` to a uniform subset of `subset_size` of the bits set in `candidates`.

    `candidate_count` is the number of those bits. Each is first selected independently, at a rate
    that tends to select slightly too few, and single draws add the rest. All bits are treated
    alike, so the subset is uniform at any rate. Return the new `rng_state`.
    """
    n_words = len(candidates)
    rate = np.int64((subset_size - np.sqrt(subset_size / 32)) / candidate_count * (1 << _RATE_BITS))
    while True:
        for word in range(n_words):
            out[word] = ZERO
        # Build the rate p from its binary digits, lowest first. For a 1, OR with a random word
        # turns p into (1 + p) / 2. For a 0, AND turns it into p / 2.
        for digit in range(_RATE_BITS):
            if rate & ((2 << digit) - 1):
                or_mask = ZERO - u64((rate >> digit) & 1)
                for word in range(n_words):
                    rng_state, random_bits = draw_word(rng_state)
                    out[word] = (out[word] & random_bits) | (or_mask & (out[word] | random_bits))
        selected_count = 0
        for word in range(n_words):
            out[word] &= candidates[word]
            selected_count += popcount(out[word])
        if selected_count <= subset_size:
            break
    while selected_count < subset_size:
        rng_state, position = draw_integer(rng_state, 64 * n_words)
        word_index = position >> u64(6)
        bit = (ONE << (position & u64(63))) & candidates[word_index] & ~out[word_index]
        out[word_index] |= bit
        selected_count += bit != ZERO
    return rng_state


@inline
def _find_movable_rows(
    bits: np.ndarray, itemsets: np.ndarray, bitset_pair: tuple, buffers: np.ndarray
) -> None:
    """Set ``buffers[2]`` to the rows in which a trade of `bitset_pair` changes no occurrence.

    A trade's rows have just one of its two columns, so they never contain an itemset with both.
    """
    cover = buffers[0]
    movable = buffers[2]
    for word in range(len(movable)):
        movable[word] = ~ZERO
    for itemset in itemsets:
        traded_count = 0
        for item in itemset:
            traded_count += (item == bitset_pair[0]) | (item == bitset_pair[1])
        if traded_count != 1:
            continue
        for word in range(len(cover)):
            cover[word] = ~ZERO
        for item in itemset:
            if item >= 0 and item != bitset_pair[0] and item != bitset_pair[1]:
                for word in range(len(cover)):
                    cover[word] &= bits[u64(item), word]
        for word in range(len(cover)):
            movable[word] &= ~cover[word]


@inline
def _trade_pair(
    rng_state: int,
    bits: np.ndarray,
    bitset_pair: tuple,
    stratum_starts: np.ndarray,
    itemsets: np.ndarray | None,
    buffers: np.ndarray,
) -> int:
    """Trade between the rows `bitset_pair` of `bits` in each stratum; return `rng_state`."""
    bits, stratum_starts, buffers = strip_refcounts((bits, stratum_starts, buffers))
    if itemsets is not None:
        _find_movable_rows(bits, itemsets, bitset_pair, buffers)
    for stratum in range(len(stratum_starts) - 1):
        start = stratum_starts[stratum] >> 6
        stop = (stratum_starts[stratum + 1] + 63) >> 6
        first = bits[bitset_pair[0], start:stop]
        second = bits[bitset_pair[1], start:stop]
        candidates = buffers[0, start:stop]
        subset = buffers[1, start:stop]
        for word in range(len(candidates)):
            candidates[word] = first[word] ^ second[word]
            if itemsets is not None:
                candidates[word] &= buffers[2, u64(start + word)]
        # The first and the last word may have bits of the neighboring strata.
        candidates[0] &= ~ZERO << u64(stratum_starts[stratum] & 63)
        candidates[len(candidates) - 1] &= ~ZERO >> u64(-stratum_starts[stratum + 1] & 63)
        candidate_count = 0
        first_count = 0
        for word in range(len(candidates)):
            candidate_count += popcount(candidates[word])
            first_count += popcount(candidates[word] & first[word])
        subset_size = min(first_count, candidate_count - first_count)
        if subset_size == 0:
            continue
        rng_state = sample_bit_subset(rng_state, candidates, candidate_count, subset_size, subset)
        complement_mask = ZERO if subset_size == first_count else ~ZERO
        for word in range(len(candidates)):
            subset[word] ^= (first[word] ^ complement_mask) & candidates[word]
        for word in range(len(candidates)):
            first[word] ^= subset[word]
        for word in range(len(candidates)):
            second[word] ^= subset[word]
    return rng_state


@kernel
def trade_bitsets(
    bits: np.ndarray,
    stratum_starts: np.ndarray,
    itemsets: np.ndarray | None,
    seed: int,
    first_step: int,
    last_step: int,
) -> None:
    """Advance `bits` in place. Stratum s has the bit positions from ``stratum_starts[s]`` on.

    The occurrences of `itemsets`, whose rows are padded with -1, do not change.
    """
    order = np.empty(len(bits), np.uint32)
    buffers = np.empty((3, bits.shape[1]), np.uint64)
    for step in range(first_step, last_step):
        for bitset_index in range(len(bits)):
            order[bitset_index] = bitset_index
        rng_state = shuffle_range(derive_rng_state(seed, step), order, 0, len(bits))
        for pair in range(len(bits) // 2):
            bitset_pair = (order[2 * pair], order[2 * pair + 1])
            rng_state = _trade_pair(rng_state, bits, bitset_pair, stratum_starts, itemsets, buffers)
