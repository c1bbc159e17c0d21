"""Arrays aligned to a cache line. A vector within one cache line loads twice as fast."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

_CACHE_LINE_BYTES = 64


@register_jitable
def allocate_aligned(n_rows: int, n_columns: int, dtype: Any = np.uint64) -> np.ndarray:
    """Return an uninitialized, 64-byte aligned matrix. `dtype` must have an item size of 8."""
    buffer = np.empty(n_rows * n_columns + _CACHE_LINE_BYTES // 8, dtype)
    offset = -np.int64(buffer.ctypes.data) % _CACHE_LINE_BYTES // 8
    return buffer[offset : offset + n_rows * n_columns].reshape((n_rows, n_columns))


def copy_aligned(array: np.ndarray) -> np.ndarray:
    """Return a 64-byte aligned copy of `array`, which must have an item size of 8."""
    copy = allocate_aligned(1, array.size, array.dtype).reshape(array.shape)
    copy[...] = array
    return copy
