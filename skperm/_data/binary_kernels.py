"""Conversions between lists and bitsets, and counts of shared bits."""

import numpy as np

from .._jit import ONE, ZERO, inline, kernel, u64
from .._jit.aligned import allocate_aligned
from .._jit.bitsets import set_bit
from .._jit.intrinsics import count_shared_bits, count_trailing_zeros


@kernel
def allocate_zeroed_bitsets(n_bitsets: int, n_words: int) -> np.ndarray:
    bits = allocate_aligned(n_bitsets, n_words)
    bits.reshape(-1)[:] = ZERO
    return bits


@kernel
def take_bitsets(bits: np.ndarray, bitset_indices: np.ndarray) -> np.ndarray:
    taken = allocate_aligned(len(bitset_indices), bits.shape[1])
    for index, bitset_index in enumerate(bitset_indices):
        for word in range(bits.shape[1]):
            taken[index, word] = bits[u64(bitset_index), word]
    return taken


@kernel
def scatter_major_indices(
    indptr: np.ndarray,
    indices: np.ndarray,
    major_indices: np.ndarray,
    buckets: np.ndarray,
    cursors: np.ndarray,
    out: np.ndarray,
    min_length: int,
) -> None:
    """Append each list's major index to the bucket of each of its minor indices.

    Minor index j belongs to bucket ``buckets[j]``, which is written at ``out[cursors[bucket]]``.
    `cursors` advance in place. Lists shorter than `min_length` are skipped.
    """
    for list_index in range(len(major_indices)):
        major_index = major_indices[list_index]
        start = indptr[list_index]
        stop = indptr[list_index + 1]
        for entry in range(start, stop if stop - start >= min_length else start):
            bucket = buckets[indices[u64(entry)]]
            out[cursors[bucket]] = major_index
            cursors[bucket] += 1


@kernel
def set_transposed_bits(
    indptr: np.ndarray,
    indices: np.ndarray,
    major_indices: np.ndarray,
    buckets: np.ndarray,
    bits: np.ndarray,
) -> None:
    """For each entry with minor index j, set its major index in ``bits[buckets[j]]``."""
    for list_index in range(len(major_indices)):
        major_index = major_indices[list_index]
        for entry in range(indptr[list_index], indptr[list_index + 1]):
            set_bit(bits, buckets[indices[u64(entry)]], major_index)


@kernel
def set_major_bits(
    indptr: np.ndarray,
    indices: np.ndarray,
    major_indices: np.ndarray,
    buckets: np.ndarray,
    bits: np.ndarray,
) -> None:
    """For each list with major index i, set its minor indices in ``bits[buckets[i]]``.

    Lists in the last bucket are skipped.
    """
    for list_index in range(len(major_indices)):
        bucket = buckets[major_indices[list_index]]
        for entry in range(
            indptr[list_index], indptr[list_index + 1] if bucket < len(bits) - 1 else 0
        ):
            set_bit(bits, bucket, indices[u64(entry)])


@kernel
def write_bit_indices(bits: np.ndarray, indices: np.ndarray) -> None:
    """Write the indices of the set bits to `indices`, in ascending order for each row of `bits`."""
    n_written = 0
    for bitset_index in range(bits.shape[0]):
        for word_index in range(bits.shape[1]):
            word = bits[bitset_index, word_index]
            while word:
                indices[u64(n_written)] = 64 * word_index + count_trailing_zeros(word)
                n_written += 1
                word &= word - ONE


@inline
def count_cover(bits: np.ndarray, bitset_indices: np.ndarray, cover: np.ndarray) -> int:
    """Count the bits set in all of ``bits[bitset_indices]``. `cover` is a one-row buffer."""
    if len(bitset_indices) < 3:
        return count_shared_bits(bits, bitset_indices[0], bits, bitset_indices[-1])
    for word in range(bits.shape[1]):
        cover[0, word] = bits[bitset_indices[0], word] & bits[bitset_indices[1], word]
    for bitset_index in bitset_indices[2:-1]:
        for word in range(bits.shape[1]):
            cover[0, word] &= bits[bitset_index, word]
    return count_shared_bits(cover, 0, bits, bitset_indices[-1])


@kernel
def count_covers(bits: np.ndarray, bitset_indices: np.ndarray) -> np.ndarray:
    """Return for each row of `bitset_indices` the number of bits set in all those rows of `bits`.

    The rows of `bitset_indices` are padded with -1.
    """
    counts = np.empty(len(bitset_indices), np.int64)
    cover = allocate_aligned(1, bits.shape[1])
    for i in range(len(bitset_indices)):
        size = bitset_indices.shape[1]
        while bitset_indices[i, size - 1] < 0:
            size -= 1
        counts[i] = count_cover(bits, bitset_indices[i, :size], cover)
    return counts
