"""The chain that preserves the supports of some itemsets softly, for an explicit `omega`.

Supports alone are not enough. Random samples would put an itemset mainly into large rows, but an
itemset that occurs independently of the other items is in small rows too. The samples would then
have biased co-occurrence counts for all other items. So the chain preserves the distribution of net
row sizes too.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..._data.binary import BinaryMatrix, assign_buckets
from ..._data.binary_kernels import count_covers
from .._chains.centering import SoftChain, center_constraints
from .constrained_swap_kernel import swap_and_relocate
from .constraints import build_incidence, build_padded_indices
from .occurrence_guard import build_guard
from .relocation_kernel import RowLayout
from .support_penalty import DECREASES, ERRORS, INCREASES, TOUCHED, Penalty
from .swap_chains import SwapChain

_ATTEMPTS_PER_OCCURRENCE = 3
_CALIBRATION_OMEGA = 1e3
_CALIBRATION_STEPS = 30
_ROWS_PER_SIZE_CLASS = 50
_MAX_SIZE_CLASSES = 24
# With fewer rows, classes make the supports harder to center and correct too little to matter.
_MIN_ROWS_FOR_CLASSES = 200


@dataclass(frozen=True)
class _State:
    indices: np.ndarray
    counters: np.ndarray

    def copy(self) -> _State:
        return _State(self.indices.copy(), self.counters.copy())


class ItemsetChain(SoftChain):
    """A chain that preserves supports approximately, and the net size counts on average."""

    def __init__(
        self, matrix: BinaryMatrix, strata: np.ndarray, itemsets: list[list[int]], omega: float
    ) -> None:
        self.swap_chain = swap_chain = SwapChain(matrix, strata, axis=0)
        self.can_move = swap_chain.can_move
        self.omega = omega
        (row_sums, column_sums) = matrix.margins
        (indptr, indices, order) = swap_chain.lists
        incidence = build_incidence(itemsets, matrix.shape[1])
        classes = bin_net_sizes(row_sums)
        columns = np.unique(incidence.indices)
        constrained_incidence = incidence[:, columns]
        # The last bitset represents all other columns, and is in no itemset.
        bitset_itemsets = np.pad(
            build_padded_indices(constrained_incidence.T.tocsr()),
            ((0, 1), (0, 0)),
            constant_values=-1,
        )
        bitset_of_column = assign_buckets(columns, matrix.shape[1])
        itemset_bitsets = build_padded_indices(constrained_incidence)
        supports = count_covers(matrix.to_bitsets(1, columns), itemset_bitsets)
        self.tables = bitset_of_column, itemset_bitsets, bitset_itemsets, len(itemsets) + classes
        lengths = row_sums[order]
        # Itemsets of one item each keep these columns out of the swaps that have no penalty.
        self.guard = build_guard(columns[:, None].tolist(), matrix.shape[1], indptr)
        self.rows = RowLayout(
            indptr,
            self.guard.row_of_entry,
            _compute_entry_ranges(strata[order], lengths),
            columns.astype(indices.dtype),
            connected_components(incidence.T @ incidence)[1].astype(np.int64),
            _ATTEMPTS_PER_OCCURRENCE * supports,
        )
        attempt_cost = 40 + 5 * (lengths @ lengths) / swap_chain.n_ones
        self.step_cost = float(
            swap_chain.step_cost
            + 30 * (incidence @ column_sums).sum()
            + attempt_cost * self.rows.n_attempts.sum()
        )
        swap_chain.emphasize_columns(columns)

        # A tilt shifts the mean of an error by about the tilt times the error's variance. That
        # is about 2 / omega**2 under the penalty, and at most about the support without it.
        support_variances = np.maximum(0.5, 1 / (min(omega, 2) ** 2 / 2 + 1 / (supports + 1)))
        # A class of net sizes has no penalty. Occurrences enter and leave its rows at random.
        n_rows = np.bincount(classes[row_sums], minlength=classes[-1] + 1)
        class_variances = 1 + np.minimum(n_rows, 2 * supports.sum() * n_rows / len(row_sums))
        # A row of just one itemset has a net size of 0.
        class_variances[0] = max(class_variances[:2])
        self.variances = np.append(support_variances, class_variances)
        self.is_support = np.arange(len(self.variances)) < len(itemsets)
        self.offsets = np.zeros(len(self.variances))

    def calibrate_offsets(self) -> Self:
        """Center the chain and return it.

        The initial tilts balance the proposed increases and decreases in each support. Starting
        from zero, a strong itemset would lose its support before the offsets adapted.
        """
        if self.can_move:
            omega = self.omega
            self.omega = _CALIBRATION_OMEGA
            chain_state = self.run(self.start(0), -2, 0, _CALIBRATION_STEPS)
            chain_state.counters[[INCREASES, DECREASES]] = 0
            counters = self.run(chain_state, -3, 0, _CALIBRATION_STEPS).counters
            self.omega = omega
            self.offsets = self.variances * np.log(
                (counters[DECREASES] + 1) / (counters[INCREASES] + 1)
            )
            center_constraints(self)
        return self

    def start(self, seed: int) -> _State:
        return _State(
            self.swap_chain.start(seed), np.zeros((TOUCHED + 1, len(self.offsets)), np.int64)
        )

    def build_penalty(self) -> Penalty:
        return Penalty(*self.tables, self.offsets / self.variances, self.omega * self.is_support)

    def advance(self, chain_state: _State, seed: int, first_step: int, last_step: int) -> None:
        swap_and_relocate(
            chain_state.indices, self.swap_chain.layout, self.guard, self.rows,
            self.build_penalty(), chain_state.counters, seed, first_step, last_step,
        )  # fmt: skip

    def compute_errors(self, chain_state: _State) -> np.ndarray:
        """Return the errors, clipped at 5 standard deviations so that centering is robust."""
        limits = 5 * np.sqrt(self.variances)
        return np.clip(chain_state.counters[ERRORS], -limits, limits)

    def compute_distance(self, chain_state: _State) -> float:
        return self.swap_chain.compute_distance(chain_state.indices)

    def build_sample(self, chain_state: _State) -> BinaryMatrix:
        return self.swap_chain.build_sample(chain_state.indices)


def bin_net_sizes(row_sums: np.ndarray) -> np.ndarray:
    """Return a bin index for each size from 0 to the maximum of `row_sums`.

    The bins classify a row's net size: its size without the preserved itemsets that it contains.

    The bins have about equal weight, where a row weighs its size plus the mean size.
    """
    n_classes = min(len(row_sums) // _ROWS_PER_SIZE_CLASS, _MAX_SIZE_CLASSES)
    n_classes = n_classes if len(row_sums) >= _MIN_ROWS_FOR_CLASSES else 1
    n_rows = np.bincount(row_sums)
    weights = n_rows * (np.arange(len(n_rows)) + row_sums.mean() + 1e-9)
    classes = np.floor(n_classes * (weights.cumsum() - weights / 2) / weights.sum())
    # Many tables leave out their empty rows, so size 0 is unlike the others.
    classes[0] -= n_classes > 1
    return np.unique(classes, return_inverse=True)[1]


def _compute_entry_ranges(row_strata: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return, for each row, the first entry of its stratum and the stratum's entry count.

    The rows must be sorted by stratum.
    """
    n_entries = np.bincount(row_strata, lengths).astype(np.int64)
    return np.column_stack([n_entries.cumsum() - n_entries, n_entries])[row_strata]
