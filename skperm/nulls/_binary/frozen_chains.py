"""The chains that keep each of some itemsets in exactly the rows where X has it.

They reject every move that would break an occurrence or make a new one, which leaves the
distribution uniform on the tables that remain.
"""

import numpy as np

from ..._data.binary import BinaryMatrix
from .._chains.chain import Chain
from .constraints import build_incidence, build_padded_indices
from .occurrence_guard import build_guard
from .swap_chains import SwapChain, TradeChain

_GUARD_COST_FACTOR = 1.5
_MIN_TRIAL_STEPS = 20
_TRIAL_COST = 1e6


class FrozenSwapChain(SwapChain):
    """A chain of swaps between rows, for sparse data."""

    def __init__(self, matrix: BinaryMatrix, strata: np.ndarray, itemsets: list[list[int]]) -> None:
        super().__init__(matrix, strata, axis=0)
        self.guard = build_guard(itemsets, matrix.shape[1], self.lists.indptr)
        self.step_cost *= _GUARD_COST_FACTOR
        self.emphasize_columns(np.unique(np.concatenate(itemsets)))
        self.can_move = self.can_move and self.has_moved_in_trial(_count_trial_steps(self))


class FrozenTradeChain(TradeChain):
    """A chain of trades between columns, for dense data."""

    def __init__(self, matrix: BinaryMatrix, strata: np.ndarray, itemsets: list[list[int]]) -> None:
        super().__init__(matrix, strata, axis=1)
        self.itemsets = build_padded_indices(build_incidence(itemsets, matrix.shape[1]))
        self.step_cost *= _GUARD_COST_FACTOR
        self.emphasize_columns(np.unique(np.concatenate(itemsets)))
        self.can_move = self.can_move and self.has_moved_in_trial(_count_trial_steps(self))


def _count_trial_steps(chain: Chain) -> int:
    """Return the steps of a trial for any move, as occurrences may block every swap."""
    return _MIN_TRIAL_STEPS + int(_TRIAL_COST / chain.step_cost)


def count_frozen_cells(matrix: BinaryMatrix, itemsets: list[list[int]]) -> np.ndarray:
    """Return for each row the number of its ones that are part of an occurrence of `itemsets`."""
    columns = np.unique(np.concatenate(itemsets))
    bits = matrix.to_bitsets(1, columns)
    frozen_bits = np.zeros_like(bits)
    for itemset in itemsets:
        bitset_indices = np.searchsorted(columns, itemset)
        frozen_bits[bitset_indices] |= np.bitwise_and.reduce(bits[bitset_indices])
    cells = np.unpackbits(frozen_bits.view(np.uint8), 1, matrix.shape[0], bitorder="little")
    return cells.sum(axis=0, dtype=np.int64)
