"""Count and number the distinct arrangements of labels within strata."""

import math
from itertools import pairwise

import numpy as np
from scipy.special import gammaln

from ..._jit import kernel

MAX_ARRANGEMENTS = 2**20


class Arrangements:
    """Numbers the arrangements of `codes` from 0, which is their given order.

    Stratum s has the positions ``offsets[s]:offsets[s + 1]``. `count` is None if there
    are more than `MAX_ARRANGEMENTS`.
    """

    def __init__(self, codes: np.ndarray, offsets: np.ndarray) -> None:
        sizes = np.diff(offsets)
        keys = np.repeat(np.arange(len(sizes)), sizes) * (codes.max() + 1) + codes
        _, firsts, inverse, counts = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        self.count: int | None = None
        if gammaln(sizes + 1).sum() - gammaln(counts + 1).sum() > math.log(MAX_ARRANGEMENTS):
            return
        self.offsets = offsets
        # A label is represented by the first position that has it in the stratum.
        self.representatives = firsts[inverse]
        self.label_counts = np.bincount(self.representatives, minlength=len(codes))
        self.stratum_counts = np.array(
            [_count_orders(self.label_counts[start:stop]) for start, stop in pairwise(offsets)]
        )
        self.count = int(self.stratum_counts.prod())

    def compute_sources(self, numbers: np.ndarray) -> np.ndarray:
        """Return for each of `numbers` the position from which each position takes its label."""
        return _decode_arrangements(
            numbers, self.offsets, self.stratum_counts, self.representatives, self.label_counts
        )


def _count_orders(label_counts: np.ndarray) -> int:
    """Return the multinomial coefficient of `label_counts`."""
    counts = label_counts[label_counts > 0].tolist()
    return math.prod(map(math.comb, np.cumsum(counts).tolist(), counts, strict=True))


@kernel
def _decode_arrangements(
    numbers: np.ndarray,
    offsets: np.ndarray,
    stratum_counts: np.ndarray,
    representatives: np.ndarray,
    label_counts: np.ndarray,
) -> np.ndarray:
    sources = np.empty((len(numbers), offsets[-1]), np.int32)
    for row in range(len(numbers)):
        number = numbers[row]
        remaining = label_counts.copy()
        for stratum in range(len(stratum_counts)):
            start = offsets[stratum]
            stop = offsets[stratum + 1]
            total = stratum_counts[stratum]
            rank = number % total
            number //= total
            for position in range(start, stop):
                # Each position tries its own label first, so that rank 0 is the given order.
                label = representatives[position]
                while True:
                    count = total * remaining[label] // (stop - position)
                    if rank < count:
                        break
                    rank -= count
                    label = label + 1 if label + 1 < stop else start
                sources[row, position] = label
                remaining[label] -= 1
                total = count
    return sources
