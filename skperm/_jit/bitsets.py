"""Single bits of a matrix that has a bitset in each row, for kernels."""

import numpy as np

from . import ONE, inline, u64


@inline
def has_bit(bits: np.ndarray, row: int, bit_index: int) -> bool:
    return bits[u64(row), u64(bit_index) >> u64(6)] >> (u64(bit_index) & u64(63)) & ONE == ONE


@inline
def set_bit(bits: np.ndarray, row: int, bit_index: int) -> None:
    bits[u64(row), u64(bit_index) >> u64(6)] |= ONE << (u64(bit_index) & u64(63))


@inline
def flip_bit(bits: np.ndarray, row: int, bit_index: int) -> None:
    bits[u64(row), u64(bit_index) >> u64(6)] ^= ONE << (u64(bit_index) & u64(63))
