"""Test membership in an unsorted list with vector (SIMD) comparisons."""

import numpy as np

from ..._jit import inline
from ..._jit.intrinsics import LANES, compare_elements, count_trailing_zeros


@inline
def contains_index(indices: np.ndarray, start: int, length: int, minor_index: int) -> bool:
    """Return whether ``indices[start:start + length]`` contains `minor_index`."""
    while length > LANES:
        if compare_elements(indices, start, minor_index):
            return True
        start += LANES
        length -= LANES
    return count_trailing_zeros(compare_elements(indices, start, minor_index)) < length


@inline
def find_entry(indices: np.ndarray, start: int, minor_index: int) -> int:
    """Return the first offset of `minor_index` in `indices` from `start` on. One must exist."""
    while not compare_elements(indices, start, minor_index):
        start += LANES
    return start + count_trailing_zeros(compare_elements(indices, start, minor_index))
