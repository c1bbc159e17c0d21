"""Packed 0/1 matrices, stored along a major axis as index lists or as bitsets.

As in CSR and CSC, a major index denotes a row if ``axis == 0`` and a column if ``axis == 1``, and a
minor index refers to the other axis. A packed matrix must not be modified once it has been
returned.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._checks import check_real
from .._jit.intrinsics import BLOCK_WORDS, LANES
from .adapters.categorical import CategoricalContainer, get_item_container, read_items
from .adapters.containers import TableContainer
from .binary_kernels import (
    allocate_zeroed_bitsets,
    scatter_major_indices,
    set_major_bits,
    set_transposed_bits,
    take_bitsets,
    write_bit_indices,
)
from .entries import Entries, find_nonzero_entries

MAX_SIZE = 2**31 - 1


class Margins(NamedTuple):
    row_sums: np.ndarray
    column_sums: np.ndarray


class Lists(NamedTuple):
    """Index lists in CSR layout, each with an explicit major index.

    Row or column ``major_indices[i]`` has its ones at ``indices[indptr[i]:indptr[i + 1]]``, in any
    order.
    """

    indptr: np.ndarray
    indices: np.ndarray
    major_indices: np.ndarray

    def to_entries(self, shape: tuple[int, int], axis: int) -> Entries:
        """Return the unsorted entries of a matrix of `shape` whose major axis is `axis`."""
        strides = (np.int64(shape[1]), np.int64(1))
        positions = np.repeat(
            self.major_indices * strides[axis], self.indptr[1:] - self.indptr[:-1]
        )
        positions += self.indices[: self.indptr[-1]] * strides[1 - axis]
        return Entries(shape, positions)


def compute_indptr(lengths: np.ndarray) -> np.ndarray:
    """Return the CSR index pointer of lists with `lengths`: 0, then their cumulative sum."""
    indptr = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=indptr[1:])
    return indptr


def locate_selected_lists(
    indptr: np.ndarray, selected: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the index pointer of the `selected` lists, and their entries' offsets in `indices`."""
    lengths = np.diff(indptr)[selected]
    selected_indptr = compute_indptr(lengths)
    return selected_indptr, np.repeat(indptr[selected] - selected_indptr[:-1], lengths) + np.arange(
        selected_indptr[-1]
    )


def allocate_indices(n_entries: int, n_minor: int) -> np.ndarray:
    """Return zeros for `n_entries` indices below `n_minor`, padded to keep SIMD loads in bounds."""
    return np.zeros(n_entries + LANES, np.uint16 if n_minor < 2**16 else np.uint32)


def count_padded_words(n_bits: int) -> int:
    """Return the number of 64-bit words for `n_bits`, rounded up to a multiple of BLOCK_WORDS."""
    return -(-n_bits // (64 * BLOCK_WORDS)) * BLOCK_WORDS


def count_set_bits(bits: np.ndarray) -> np.ndarray:
    """Return the number of set bits in each row of `bits`."""
    return np.bitwise_count(bits).sum(axis=1, dtype=np.int64)


def convert_bitsets_to_lists(bits: np.ndarray, n_minor: int) -> Lists:
    """Return the indices of the set bits in each row of `bits`, which are all below `n_minor`."""
    indptr = compute_indptr(count_set_bits(bits))
    indices = allocate_indices(indptr[-1], n_minor)
    write_bit_indices(bits, indices)
    return Lists(indptr, indices, np.arange(len(bits), dtype=np.uint32))


def concatenate_lists(parts: list[Lists], n_minor: int) -> Lists:
    indptr = compute_indptr(np.concatenate([np.diff(part.indptr) for part in parts]))
    indices = allocate_indices(indptr[-1], n_minor)
    part_indices = [part.indices[: part.indptr[-1]] for part in parts]
    np.concatenate(part_indices, out=indices[: indptr[-1]], casting="unsafe")
    return Lists(indptr, indices, np.concatenate([part.major_indices for part in parts]))


def assign_buckets(selected: np.ndarray, n_minor: int) -> np.ndarray:
    """Map each index below `n_minor` to its position in `selected`, or to ``len(selected)``."""
    buckets = np.full(n_minor, len(selected), np.uint32)
    buckets[selected] = np.arange(len(selected))
    return buckets


@dataclass(frozen=True, eq=False)
class BinaryMatrix(ABC):
    margins: Margins
    axis: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.margins.row_sums), len(self.margins.column_sums)

    @abstractmethod
    def _get_stored_lists(self) -> Lists: ...

    def to_lists(self, axis: int) -> Lists:
        """Return the matrix as index lists whose major axis is `axis`."""
        stored = self._get_stored_lists()
        if axis == self.axis:
            return stored
        indptr = compute_indptr(self.margins[axis])
        indices = allocate_indices(indptr[-1], self.shape[1 - axis])
        major_indices = np.arange(self.shape[axis], dtype=np.uint32)
        scatter_major_indices(*stored, major_indices, indptr.astype(np.uint32), indices, 1)
        return Lists(indptr, indices, major_indices)

    def to_bitsets(self, axis: int, major_indices: np.ndarray) -> np.ndarray:
        """Return a bitset for each of `major_indices` along `axis`. They must be distinct."""
        bits = allocate_zeroed_bitsets(
            len(major_indices) + 1, count_padded_words(self.shape[1 - axis])
        )
        fill = set_major_bits if axis == self.axis else set_transposed_bits
        fill(*self._get_stored_lists(), assign_buckets(major_indices, self.shape[axis]), bits)
        return bits[:-1]

    def get_unordered_bitsets(self, columns: np.ndarray) -> np.ndarray:
        """Return a bitset for each of `columns`, with the rows in an arbitrary common order."""
        return self.to_bitsets(1, columns)

    def to_entries(self) -> Entries:
        return self._get_stored_lists().to_entries(self.shape, self.axis)

    def sum_rows_excluding(self, columns: np.ndarray) -> np.ndarray:
        """Return the row sums over all columns that are not in `columns`."""
        if not len(columns):
            return self.margins.row_sums
        rows = self.to_entries().select_columns(columns).positions // len(columns)
        return self.margins.row_sums - np.bincount(rows, minlength=self.shape[0])


@dataclass(frozen=True, eq=False)
class ListMatrix(BinaryMatrix):
    stored_lists: Lists

    def _get_stored_lists(self) -> Lists:
        return self.stored_lists

    def transpose(self) -> ListMatrix:
        return ListMatrix(Margins(*self.margins[::-1]), 1 - self.axis, self.stored_lists)


@dataclass(frozen=True, eq=False)
class BitMatrix(BinaryMatrix):
    bits: np.ndarray

    def _get_stored_lists(self) -> Lists:
        return convert_bitsets_to_lists(self.bits, self.shape[1 - self.axis])

    def to_bitsets(self, axis: int, major_indices: np.ndarray) -> np.ndarray:
        return (
            take_bitsets(self.bits, major_indices)
            if axis == self.axis
            else super().to_bitsets(axis, major_indices)
        )


@dataclass(frozen=True, eq=False)
class SplitColumnMatrix(BinaryMatrix):
    """Stores each column as several lists with the same major index. `axis` is 1."""

    stored_lists: Lists

    def _get_stored_lists(self) -> Lists:
        return self.stored_lists

    def to_lists(self, axis: int) -> Lists:
        return ListMatrix(self.margins, 0, super().to_lists(0)).to_lists(axis)


@dataclass(frozen=True, eq=False)
class PermutedBitMatrix(BinaryMatrix):
    """Stores each column as a bitset in which bit i stands for row ``row_order[i]``."""

    bits: np.ndarray
    row_order: np.ndarray

    def _get_stored_lists(self) -> Lists:
        lists = convert_bitsets_to_lists(self.bits, self.shape[0])
        return lists._replace(indices=self.row_order.astype(lists.indices.dtype)[lists.indices])

    def get_unordered_bitsets(self, columns: np.ndarray) -> np.ndarray:
        return take_bitsets(self.bits, columns)


def read_binary(
    X: Any, binarize: float | None = None
) -> tuple[TableContainer | CategoricalContainer, BinaryMatrix]:
    """Split a table of zeros, ones and categories into its container and its packed form."""
    container, entries = read_items(X)
    return container, pack_items(container, entries, binarize)


def pack_items(
    container: TableContainer | CategoricalContainer, entries: Entries, binarize: float | None
) -> BinaryMatrix:
    """Return the result of ``read_items`` as a 0/1 matrix. Values above `binarize` become 1."""
    if binarize is not None:
        check_real(binarize, "binarize", 0, None, "left")
    return pack_ones(_binarize_entries(entries, get_item_container(container), binarize))


def as_binary(data: Any, container: TableContainer, binarize: float | None = None) -> BinaryMatrix:
    """Return `data`, a null sample of the table that `container` describes, in packed form."""
    if isinstance(data, BinaryMatrix) and (binarize is None or binarize < 1):
        return data
    if isinstance(data, Entries):
        return pack_ones(_binarize_entries(data.to_sorted(), container, binarize))
    return pack_ones(
        _binarize_entries(find_nonzero_entries(container.to_array(data)), container, binarize)
    )


def pack_ones(entries: Entries) -> ListMatrix:
    """Return a row-major matrix with a 1 at each of `entries`, which must be sorted."""
    n_rows, n_columns = entries.shape
    if max(n_columns, n_rows + len(entries.positions)) > MAX_SIZE:
        raise ValueError(
            f"X of shape {entries.shape} is too large: the number of columns, and that of rows "
            f"plus ones, must be at most {MAX_SIZE:,}. Use a subset of X."
        )
    indptr, columns = entries.to_csr_indices()
    indices = allocate_indices(len(columns), n_columns)
    indices[: len(columns)] = columns
    margins = Margins(np.diff(indptr), np.bincount(columns, minlength=n_columns))
    return ListMatrix(margins, 0, Lists(indptr, indices, np.arange(n_rows, dtype=np.uint32)))


def _binarize_entries(
    entries: Entries, container: TableContainer, binarize: float | None
) -> Entries:
    """Return the entries above `binarize` or, if that is None, all of them.

    Raise ValueError for a value that is not finite or, if `binarize` is None, not 1.
    """
    values = np.ones(len(entries.positions), bool) if entries.values is None else entries.values
    is_invalid = values != 1 if binarize is None else ~np.isfinite(values)
    if is_invalid.any():
        value = values[is_invalid.argmax()]
        location = container.locate(entries.positions[is_invalid.argmax()])
        if not np.isfinite(value):
            raise ValueError(
                f"X holds {'NaN' if np.isnan(value) else 'infinity'} in {location}. If that means "
                "absent, replace it with 0, as fillna(0) does; otherwise drop the row."
            )
        raise ValueError(
            f"X must hold only 0 and 1, but holds {value} in {location}. To treat every positive "
            "value as present, pass X > 0 or set binarize=0. If the values are counts, use "
            "CountNull. If they are categories, pass X.astype('category'). If they are ids of "
            "baskets or items, convert them with skperm.datasets.to_baskets(X)."
        )
    if binarize is None:
        return entries
    return Entries(entries.shape, entries.positions[values > binarize])
