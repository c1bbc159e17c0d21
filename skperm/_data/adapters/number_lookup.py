"""Restore exactly the numbers that a table of floats cannot hold.

These are decimals, integers from 2**53 on, Python numbers of mixed types, and nulls beside NaN.
"""

from typing import Any

import numpy as np

from .columns import Column, find_example_rows, has_large_values

_SIGN_BIT = np.int64(-(2**63))


class NumberLookup:
    """A decoder that maps each of `keys` back to a cell of the original column.

    A key is the float nearest to its value. Values that would share a float get consecutive floats,
    in their order, so that no two merge. A column with any other number, such as a Gaussian sample,
    is only cast.
    """

    def __init__(self, column: Column, ranks: np.ndarray) -> None:
        rows = find_example_rows(ranks)
        numbers = column.numbers[rows].astype(np.float64)
        numbers[np.isnan(numbers)] = np.nan  # This clears the sign, so that NaN sorts last.
        steps = np.arange(len(rows))
        ordinals = np.maximum.accumulate(_convert_to_ordinals(numbers) - steps) + steps
        self.keys = _flip_negative(ordinals).view(np.float64)
        self.has_large_keys = has_large_values(self.keys[~np.isinf(self.keys)])
        self._ordinals = ordinals
        self._take_cells = column.make_row_decoder(rows)
        self._cast = column.make_cast_decoder()

    def __call__(self, numbers: Any) -> Any:
        ordinals = _convert_to_ordinals(np.asarray(numbers, np.float64))
        ranks = self._ordinals[:-1].searchsorted(ordinals)
        if np.array_equal(self._ordinals[ranks], ordinals):
            return self._take_cells(ranks)
        return self._cast(numbers)


def _convert_to_ordinals(numbers: np.ndarray) -> np.ndarray:
    """Return integers that are consecutive for consecutive float64 `numbers`, including NaNs."""
    return _flip_negative(numbers.view(np.int64))


def _flip_negative(bits: np.ndarray) -> np.ndarray:
    """Convert `bits` between sign-magnitude and two's complement, in either direction."""
    return np.where(bits < 0, _SIGN_BIT - bits, bits)
