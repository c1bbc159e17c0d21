"""Permutations of a target, singly or in batches. A seed gives the same one either way."""

import numpy as np
import pandas as pd

from ..._data.binary import compute_indptr
from ..._data.targets import is_pairwise
from ..._jit import ONE, ZERO, kernel, u64
from ..._jit.aligned import allocate_aligned
from ..._jit.blocks import BLOCK_BITS
from ..._jit.intrinsics import BLOCK_WORDS
from ..._jit.random_bits import derive_rng_state, shuffle_range
from ...base import Dataset
from .._binary.trade_kernel import sample_bit_subset
from .arrangements import Arrangements


class LabelPermutations:
    """Permutes the labels of units within strata. A unit is a group of rows, or else one row.

    For a binary y, `is_marked` is true in the rows whose label appears second, and `class_rows` has
    a row of the other label and one of that.
    """

    def __init__(
        self, data: Dataset, strata: np.ndarray, groups: np.ndarray | None, target_type: str
    ) -> None:
        self.data = data
        self.strata = strata
        self.groups = groups
        self.target_type = target_type
        self.is_pairwise = is_pairwise(data.y)
        if self.is_pairwise:
            codes = np.arange(len(data.y))
        else:
            codes = pd.factorize(data.y)[0] if data.y.ndim == 1 else _factorize_rows(data.y)
        unit_indices = np.arange(len(codes)) if groups is None else groups
        rows = np.empty(unit_indices.max() + 1, np.int64)
        rows[unit_indices] = np.arange(len(codes))
        for values, problem in ((codes, _MIXED_LABELS), (strata, _MIXED_STRATA)):
            if np.any(is_mixed := values != values[rows][unit_indices]):
                raise ValueError(f"The group of the row at position {is_mixed.argmax()} {problem}")
        order = np.argsort(strata[rows], kind="stable")
        self.rows = rows[order]
        self.unit_indices = np.argsort(order, kind="stable")[unit_indices]
        codes = codes[self.rows]
        strata = strata[self.rows]
        sizes = np.bincount(strata)
        self.offsets = compute_indptr(sizes)
        self.can_move = bool(np.any(codes != codes[self.offsets[:-1]][strata]))
        self.preserves_class_sizes = np.ptp(np.bincount(unit_indices)) == 0
        self.arrangements = Arrangements(codes, self.offsets)
        self.is_binary = codes.max() == 1
        if self.is_binary:
            # Two labels are drawn as bits, which is much faster. Each stratum starts a word.
            self.class_rows = self.rows[[codes.argmin(), codes.argmax()]]
            self.is_marked = (codes == 1)[self.unit_indices]
            word_offsets = compute_indptr(-(-sizes // 64))
            bit_indices = np.arange(len(codes)) + (64 * word_offsets - self.offsets)[strata]
            self.layout = sizes, np.bincount(strata, codes).astype(np.int64), word_offsets
            self.bit_indices = bit_indices[self.unit_indices]

    def __call__(self, seed: int) -> Dataset:
        y = self.data.y
        (sources,) = self.draw_sources(np.array([seed]))
        permuted = y.iloc[sources].set_axis(y.index) if isinstance(y, pd.Series) else y[sources]
        permuted = permuted[:, sources] if self.is_pairwise else permuted
        return self.data.resampled(seed, self.data.packed, permuted)

    def enumerate_seeds(self, max_count: int, rng: np.random.Generator) -> np.ndarray | None:
        """Return a seed for each other arrangement of y, or None if those exceed `max_count`."""
        count = self.arrangements.count
        if count is None or not 1 < count <= max_count + 1:
            return None
        # The remainder selects the arrangement, and the rest of the seed seeds the miner.
        return rng.integers(2**62 // count, size=count - 1) * count + rng.permutation(count - 1) + 1

    def draw_sources(self, seeds: np.ndarray) -> np.ndarray:
        """Return for each of `seeds` the index in y from which each row takes its label."""
        if (count := self.arrangements.count) is not None:
            return self.rows[self.arrangements.compute_sources(seeds % count)[:, self.unit_indices]]
        if not self.is_binary:
            return self.rows[_permute(self.offsets, seeds)[:, self.unit_indices]]
        words = _draw_label_bits(*self.layout, seeds).astype("<u8", copy=False)
        return self.class_rows[
            np.unpackbits(words.view(np.uint8), 1, bitorder="little")[:, self.bit_indices]
        ]

    def draw_bit_blocks(self, seeds: np.ndarray) -> np.ndarray:
        """Return a block for each row, whose bit i is whether seeds[i] gives it the marked label.

        The seeds are repeated to fill a block, and one more block at the end is all zeros.
        """
        seeds = np.resize(seeds, BLOCK_BITS)
        blocks = allocate_aligned(len(self.bit_indices) + 1, BLOCK_WORDS)
        blocks[-1] = 0
        if self.arrangements.count is not None:
            is_set = self.is_marked[self.draw_sources(seeds).T]
            blocks[:-1] = np.packbits(is_set, axis=1, bitorder="little").copy().view("<u8")
            return blocks
        by_bit = _transpose_bits(_draw_label_bits(*self.layout, seeds))
        np.take(by_bit, self.bit_indices, axis=0, out=blocks[:-1], mode="clip")
        return blocks


_MIXED_LABELS = (
    "has mixed labels, but groups exchange one label each. To permute within them, pass them as "
    "strata."
)
_MIXED_STRATA = "lies in several strata. Each group must be in one."


def _factorize_rows(y: np.ndarray) -> np.ndarray:
    return pd.MultiIndex.from_arrays(y.reshape(len(y), -1).T).factorize()[0]


@kernel
def _permute(offsets: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Return for each of `seeds` a permutation of the units within the strata at `offsets`."""
    orders = np.empty((len(seeds), offsets[-1]), np.int32)
    for index in range(len(seeds)):
        order = orders[index]
        rng_state = derive_rng_state(seeds[index], 0)
        for unit in range(len(order)):
            order[unit] = unit
        for stratum in range(len(offsets) - 1):
            rng_state = shuffle_range(rng_state, order, offsets[stratum], offsets[stratum + 1])
    return orders


@kernel
def _draw_label_bits(
    sizes: np.ndarray, n_ones: np.ndarray, word_offsets: np.ndarray, seeds: np.ndarray
) -> np.ndarray:
    """Return for each of `seeds` a bitset with `n_ones` uniformly random bits in each stratum."""
    words = np.empty((len(seeds), word_offsets[-1]), np.uint64)
    candidates = np.full(word_offsets[-1], ~ZERO)
    for stratum in range(len(sizes)):
        candidates[word_offsets[stratum + 1] - 1] >>= u64(-sizes[stratum] % 64)
    for index in range(len(seeds)):
        rng_state = derive_rng_state(seeds[index], 0)
        for stratum in range(len(sizes)):
            start = word_offsets[stratum]
            stop = word_offsets[stratum + 1]
            size = sizes[stratum]
            minority_count = min(n_ones[stratum], size - n_ones[stratum])
            rng_state = sample_bit_subset(
                rng_state, candidates[start:stop], size, minority_count, words[index, start:stop]
            )
            for word in range(start, stop if minority_count < n_ones[stratum] else start):
                words[index, word] ^= candidates[word]
    return words


@kernel
def _transpose_bits(words: np.ndarray) -> np.ndarray:
    """Transpose `BLOCK_BITS` bitsets, by swapping ever smaller corners of 64 x 64 bit squares."""
    blocks = np.empty((64 * words.shape[1], BLOCK_WORDS), np.uint64)
    for word in range(words.shape[1]):
        square = blocks[64 * word : 64 * word + 64]
        for row in range(64):
            for lane in range(BLOCK_WORDS):
                square[row, lane] = words[64 * lane + row, word]
        flat = square.reshape(-1)
        for level in range(6):
            half = u64(32 >> level)
            mask = ~ZERO // ((ONE << half) + ONE)
            stride = half * u64(BLOCK_WORDS)
            for first in range(ZERO, u64(len(flat)), stride + stride):
                for position in range(first, first + stride):
                    change = ((flat[position] >> half) ^ flat[position + stride]) & mask
                    flat[position] ^= change << half
                    flat[position + stride] ^= change
    return blocks
