"""The mean support of any itemset under a null, with a memo that kernels can query."""

from typing import Any, NamedTuple

import numpy as np

from ..._jit import ZERO, inline, kernel, subroutine, u64
from ..._jit.intrinsics import prefetch
from ..._jit.random_bits import hash_word
from ..._jit.references import borrow
from .basket_model import BasketModel
from .basket_supports import PreservedColumns, compute_expected_support, insert_sorted

# A memo has capacity for all item triples, up to a limit proportional to the table's ones.
_MIN_SLOTS = 2**14
_MAX_SLOTS = 2**22
_SLOTS_PER_ONE = 32
# A small table has a low support threshold, so its resamples have many different itemsets.
_SMALL_TABLE_SLOTS = 2**20
_SMALL_TABLE_SLOTS_PER_ONE = 512
_MAX_PROBES = 4


class SupportModel(NamedTuple):
    """The parameters from which expected supports are computed.

    The first three arrays are indexed by the miner's columns, and all others by the null's.
    """

    item_supports: np.ndarray
    # An itemset's hash is the sum of its items' hashes. Exchangeable items share a hash.
    hashes: np.ndarray
    null_columns: np.ndarray
    # Items with the same attribute never co-occur. An ungrouped item has its own attribute.
    attributes: np.ndarray
    # If `scales` is not empty, the support is ``scales[size]`` times the items' `probabilities`.
    scales: np.ndarray
    probabilities: np.ndarray
    # Otherwise it is the support in `baskets`, which pools `n_tables` tables, over `n_tables`.
    baskets: BasketModel
    preserved: PreservedColumns
    n_tables: int


class ExpectedSupports:
    """A model and a memo of its results, which is useful because resamples share most itemsets.

    If the null has size classes, `unclassed` gives the expected supports without them.
    """

    def __init__(
        self,
        model: SupportModel,
        memo: np.ndarray | None = None,
        unclassed: ExpectedSupports | None = None,
    ) -> None:
        if memo is None:
            one_count = int(model.item_supports.sum())
            max_slots = min(_MAX_SLOTS, _SLOTS_PER_ONE * one_count)
            max_slots = max(
                max_slots, min(_SMALL_TABLE_SLOTS, _SMALL_TABLE_SLOTS_PER_ONE * one_count)
            )
            n_slots = max(min(len(np.unique(model.hashes)) ** 3 // 4, max_slots), _MIN_SLOTS)
            memo = np.zeros((2 ** (n_slots - 1).bit_length(), 2), np.uint64)
        self.model = model
        self.memo = memo
        self.unclassed = unclassed

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, None, self.unclassed)

    def get_supports(self, items: np.ndarray) -> np.ndarray:
        """Return the expected support of each row of `items`, which is padded with -1."""
        return _get_expected_supports(self.model, self.memo, np.ascontiguousarray(items))

    def select_columns(self, columns: np.ndarray) -> ExpectedSupports:
        """Return the expected supports for ``table[:, columns]``. The memo is shared."""
        item_supports, hashes, null_columns = (values[columns] for values in self.model[:3])
        unclassed = self.unclassed and self.unclassed.select_columns(columns)
        return ExpectedSupports(
            SupportModel(item_supports, hashes, null_columns, *self.model[3:]), self.memo, unclassed
        )


@kernel
def hash_integers(labels: np.ndarray) -> np.ndarray:
    """Return a 64-bit hash of each integer in `labels`."""
    hashes = np.empty(len(labels), np.uint64)
    for column in range(len(labels)):
        hashes[column] = hash_word(hash_word(u64(labels[column]) + u64(0x5851F42D4C957F2D)))
    return hashes


@inline
def prefetch_cached_support(memo: np.ndarray, itemset_hash: int) -> None:
    """Prefetch the first slot of `memo` that a lookup of `itemset_hash` probes."""
    prefetch(memo, np.int64(u64(2) * (itemset_hash & u64(len(memo) - 1))))


@inline
def get_cached_support(memo: np.ndarray, itemset_hash: int) -> float:
    """Return the expected support that `memo` stores for `itemset_hash`, or -1 if there is none.

    Threads share a memo without a lock. A slot stores a value and its XOR with the hash, so a slot
    that another thread has partly written matches no hash.
    """
    for probe in range(_MAX_PROBES):
        slot = (itemset_hash ^ u64(probe)) & u64(len(memo) - 1)
        value = memo[slot, 1]
        if memo[slot, 0] ^ value == itemset_hash:
            return u64(value).view(np.float64)
    return -1.0


@subroutine
def _compute_and_cache_support(
    model: SupportModel, memo: np.ndarray, items: np.ndarray, size: int, itemset_hash: int
) -> float:
    """Return the expected support of ``items[:size]``, with size >= 2, and store it in `memo`."""
    columns = np.empty(size, np.int64)
    can_cooccur = True
    for index in range(size):
        columns[index] = model.null_columns[items[index]]
        for earlier_index in range(index):
            can_cooccur &= (
                model.attributes[columns[earlier_index]] != model.attributes[columns[index]]
            )
    if not can_cooccur:
        expected = 0.0
    elif len(model.scales):
        expected = model.scales[min(size, len(model.scales) - 1)]
        probabilities = np.empty(size)
        # Sort the factors, so that rounding does not depend on the order of the items.
        for index in range(size):
            insert_sorted(probabilities, index, model.probabilities[columns[index]])
        for probability in probabilities:
            expected *= probability
    else:
        expected = (
            compute_expected_support(model.baskets, model.preserved, columns) / model.n_tables
        )
    for probe in range(_MAX_PROBES):
        slot = (itemset_hash ^ u64(probe)) & u64(len(memo) - 1)
        if memo[slot, 0] == ZERO:
            break
    value = np.float64(expected).view(np.uint64)
    memo[slot, 0] = itemset_hash ^ value
    memo[slot, 1] = value
    return expected


@inline
def get_expected_support(
    model: SupportModel, memo: np.ndarray, items: np.ndarray, size: int
) -> float:
    """Return the expected support of ``items[:size]``, computing it if it is not in `memo`."""
    itemset_hash = ZERO
    for index in range(size):
        itemset_hash += model.hashes[items[index]]
    expected = (
        model.item_supports[items[0]] if size == 1 else get_cached_support(memo, itemset_hash)
    )
    return (
        expected
        if expected >= 0
        else _compute_and_cache_support(model, memo, items, size, itemset_hash)
    )


@kernel
def _get_expected_supports(model: SupportModel, memo: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return the expected support of each row of `items`, which is padded with -1."""
    model = borrow(model)
    expected = np.empty(len(items))
    for row in range(len(items)):
        size = items.shape[1]
        while items[row, size - 1] < 0:
            size -= 1
        expected[row] = get_expected_support(model, memo, items[row], size)
    return expected
