"""The chain for a 0/1 table in which some groups of columns encode one attribute each.

Each group is shuffled as a unit, and the ungrouped columns are swapped among themselves. A group
that has a column in a constrained itemset is linked: it moves only in ways that preserve the
support. If any group is linked, the ungrouped columns of all constrained itemsets stay fixed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._data.binary import BinaryMatrix, ListMatrix, Lists, Margins, concatenate_lists, pack_ones
from ..._data.entries import Entries
from ..._data.one_hot import Groups
from .._chains.chain import Chain
from .._column_shuffle import ColumnShuffle
from .linked_kernel import shuffle_linked_attributes

_COST_PER_CELL = 10


@dataclass
class _State:
    ungrouped: Any
    linked: np.ndarray
    seed: int | None = None

    def copy(self) -> _State:
        return _State(None if self.ungrouped is None else self.ungrouped.copy(), self.linked.copy())


class GroupedChain(Chain):
    """A chain that shuffles the one-hot `groups` and swaps the other columns.

    ``build_chain(matrix, itemsets)`` returns the chain for the table of ungrouped columns.
    """

    def __init__(
        self,
        matrix: BinaryMatrix,
        strata: np.ndarray,
        groups: Groups,
        itemsets: list[list[int]],
        build_chain: Callable[[BinaryMatrix, list[list[int]]], Chain],
    ) -> None:
        self.margins = matrix.margins
        self.strata = strata
        entries = matrix.to_entries().to_sorted()
        constrained_columns = {column for itemset in itemsets for column in itemset}
        linked = [group for group in groups if constrained_columns.intersection(group)]
        unlinked = [group for group in groups if not constrained_columns.intersection(group)]
        fixed = sorted(constrained_columns.difference(*linked)) if linked else []
        self._initialize_linked_attributes(
            entries, linked + [[column] for column in fixed], len(linked), itemsets
        )

        self.unlinked = np.array(
            sorted(column for group in unlinked for column in group), np.uint32
        )
        unlinked = [np.searchsorted(self.unlinked, group).tolist() for group in unlinked]
        self.shuffle = ColumnShuffle(entries.select_columns(self.unlinked), unlinked, strata)
        self.ungrouped = np.setdiff1d(
            np.flatnonzero(self.attribute_of_column < 0), self.unlinked
        ).astype(np.uint32)
        ungrouped = pack_ones(entries.select_columns(self.ungrouped))
        itemsets = [] if linked else [np.searchsorted(self.ungrouped, s).tolist() for s in itemsets]
        swap_chain = build_chain(ungrouped, itemsets) if len(self.ungrouped) else None
        self.swap_chain = swap_chain if swap_chain is not None and swap_chain.can_move else None
        self.ungrouped_lists = ungrouped.to_lists(1)
        self.ungrouped_row_sums = ungrouped.margins.row_sums

        self.can_move = self.swap_chain is not None or _has_variation_within_strata(
            entries, groups, strata
        )
        self.is_serial = self.swap_chain is None or self.swap_chain.is_serial
        self.step_cost = 1e4 + (self.swap_chain.step_cost if self.swap_chain else 0)
        self.step_cost += _COST_PER_CELL * len(strata) * len(self.moves)

    def _initialize_linked_attributes(
        self, entries: Entries, attributes: Groups, n_moving: int, itemsets: Groups
    ) -> None:
        """Build the tables for `shuffle_linked_attributes`.

        `attributes` lists the columns of each attribute. The first `n_moving` are the linked
        groups; the others are fixed single columns.
        """
        self.attribute_of_column = np.full(entries.shape[1], -1)
        for attribute, group in enumerate(attributes):
            self.attribute_of_column[group] = attribute
        rows, columns = np.divmod(entries.positions, entries.shape[1])
        is_linked = self.attribute_of_column[columns] >= 0
        self.values = np.full((len(attributes), entries.shape[0]), -1, np.int32)
        self.values[self.attribute_of_column[columns[is_linked]], rows[is_linked]] = columns[
            is_linked
        ]
        itemsets = itemsets if attributes else []
        self.itemsets = np.full((len(itemsets), max(map(len, itemsets), default=0)), -1)
        # Attributes that determine each other can only move together.
        moves = np.eye(n_moving + len(itemsets), len(attributes), dtype=bool)
        for itemset_index, itemset in enumerate(itemsets):
            self.itemsets[itemset_index, : len(itemset)] = itemset
            moves[n_moving + itemset_index] = np.isin(
                np.arange(len(attributes)), self.attribute_of_column[itemset]
            )
        moves[:, n_moving:] = False
        self.moves = np.unique(moves[moves.any(axis=1)], axis=0) if attributes else moves

    def start(self, seed: int) -> _State:
        return _State(self.swap_chain and self.swap_chain.start(seed), self.values.copy())

    def advance(self, chain_state: _State, seed: int, first_step: int, last_step: int) -> None:
        # The unlinked groups need no steps: `build_sample` shuffles them once.
        chain_state.seed = seed
        if self.swap_chain:
            self.swap_chain.advance(chain_state.ungrouped, seed, first_step, last_step)
        if len(self.moves):
            shuffle_linked_attributes(
                chain_state.linked, self.strata, self.attribute_of_column, self.itemsets,
                self.moves, seed, first_step, last_step,
            )  # fmt: skip

    def compute_distance(self, chain_state: _State) -> float:
        parts = [self.swap_chain.compute_distance(chain_state.ungrouped)] if self.swap_chain else []
        parts += [float(np.mean(chain_state.linked != self.values))] if len(self.moves) else []
        return float(np.mean(parts)) if parts else float(chain_state.seed is not None)

    def build_sample(self, chain_state: _State) -> BinaryMatrix:
        # The complement of the seed starts a stream that the steps have not used.
        unlinked = self.shuffle.sample_lists(~(chain_state.seed or 0))
        ungrouped = (
            self.swap_chain.build_sample(chain_state.ungrouped).to_lists(1)
            if self.swap_chain
            else self.ungrouped_lists
        )
        parts = [part._replace(major_indices=columns[part.major_indices]) for part, columns in
                 ((unlinked, self.unlinked), (ungrouped, self.ungrouped))]  # fmt: skip
        margins = self.margins
        if len(self.values):
            parts.append(self._build_linked_lists(chain_state.linked))
        if not self.shuffle.preserves_row_sums or np.any(self.values[: self.moves.shape[1]] < 0):
            row_sums = (
                self.ungrouped_row_sums
                + self.shuffle.compute_row_sums(unlinked)
                + np.sum(chain_state.linked >= 0, 0)
            )
            margins = Margins(row_sums, margins.column_sums)
        return ListMatrix(margins, 1, concatenate_lists(parts, len(self.strata)))

    def _build_linked_lists(self, values: np.ndarray) -> Lists:
        """Return the row indices of each linked or fixed column, given the attribute `values`."""
        attribute_indices, rows = np.nonzero(values >= 0)
        columns = np.flatnonzero(self.attribute_of_column >= 0)
        shape = (len(self.attribute_of_column), len(self.strata))
        ones = Entries(shape, np.sort(values[attribute_indices, rows] * np.int64(shape[1]) + rows))
        indptr, indices = ones.to_csr_indices()
        return Lists(np.append(indptr[columns], indptr[-1]), indices, columns.astype(np.uint32))


def _has_variation_within_strata(entries: Entries, groups: Groups, strata: np.ndarray) -> bool:
    """Return whether any column of `groups` has both a 0 and a 1 within one stratum."""
    ones = entries.select_columns(np.sort(np.concatenate(groups)))
    rows, columns = np.divmod(ones.positions, ones.shape[1])
    cells, counts = np.unique(strata[rows] * ones.shape[1] + columns, return_counts=True)
    return bool(np.any(counts < np.bincount(strata)[cells // ones.shape[1]]))
