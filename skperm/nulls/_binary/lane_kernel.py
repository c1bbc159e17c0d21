"""Swaps in 32 rows at once, for sparse 0/1 data.

Rows of about equal length form a band, with a lane for each. A slot is a block that holds one item
of each row of its band, or the padding. A move pairs each lane i of one slot with lane i ^ c of
another, for a random c, and swaps every pair that would not leave an item twice in a row.

The slots and the pairing do not depend on the items, and a move is its own inverse, so it preserves
the uniform distribution. Each move is combined with an exchange within random rows of the band, so
that items in one slot do not move together. A sweep runs forwards or backwards at random, which
makes it reversible.
"""

import numpy as np

from ..._jit import ONE, i64, inline, kernel, u64
from ..._jit.blocks import Block, broadcast_word, load_block, store_block
from ..._jit.intrinsics import BLOCK_WORDS, prefetch
from ..._jit.random_bits import GOLDEN_GAMMA, derive_rng_state, draw_word, hash_word
from ..._jit.references import strip_refcounts
from ..._jit.shorts import (
    N_SHORTS,
    compare_shorts_equal,
    compute_min_shorts,
    expand_to_mask,
    permute_shorts,
    select_bits,
)

PADDING = 2**16 - 1
# More slots than this exceed the processor's inner caches, so partners are prefetched.
_MAX_CACHED_SLOTS = 2**16
_LANES = np.arange(N_SHORTS)
# Row c is the mask of the lanes i that are not below their partner i ^ c.
_UPPER_LANES = (PADDING * (_LANES ^ _LANES[:, None] <= _LANES)).astype(np.uint16).view(np.uint64)


@inline
def _find_blocked_lanes(slots: np.ndarray, bands: np.ndarray, slot: int, items: Block) -> Block:
    """Return the mask of the lanes i in which ``items[i]`` cannot enter the row of `slot`.

    Either the row contains it already, or it is padding.
    """
    first = i64(bands[u64(slot), 0])
    last = i64(bands[u64(slot), 1]) - 1
    min_xor = items ^ broadcast_word(-1)
    # Reading the last slot again costs less than a loop whose length cannot be predicted.
    while True:
        for offset in range(4):
            row_items = load_block(slots, min(first + offset, last))
            min_xor = compute_min_shorts(min_xor, row_items ^ items)
        first += 4
        if first > last:
            return compare_shorts_equal(min_xor, broadcast_word(0))


@inline
def _exchange_within_rows(
    slots: np.ndarray, bands: np.ndarray, slot: int, exchange_bits: int
) -> None:
    """Exchange items between `slot` and a random slot of its band, which changes no row's set.

    The upper half of `exchange_bits` selects the slot, and the lower half the lanes. Padding does
    not move.
    """
    first = u64(bands[u64(slot), 0])
    stop = u64(bands[u64(slot), 1])
    other_slot = i64(first + ((exchange_bits >> u64(32)) * (stop - first) >> u64(32)))
    source_items = load_block(slots, slot)
    target_items = load_block(slots, other_slot)
    padding = broadcast_word(-1)
    is_static = (
        expand_to_mask(exchange_bits)
        | compare_shorts_equal(source_items, padding)
        | compare_shorts_equal(target_items, padding)
    )
    store_block(slots, slot, select_bits(is_static, source_items, target_items))
    store_block(slots, other_slot, select_bits(is_static, target_items, source_items))


@inline
def _swap_slots(
    slots: np.ndarray, bands: np.ndarray, slot: int, other_slot: int, xor_mask: int, skip_bits: int
) -> None:
    """Swap the item in each lane i of `slot` with that in lane ``i ^ xor_mask`` of `other_slot`.

    A pair is skipped if `skip_bits` has its bit, if it has padding, or if the swap would duplicate
    an item in a row.
    """
    source_items = load_block(slots, slot)
    incoming = permute_shorts(load_block(slots, other_slot), xor_mask)
    outgoing = permute_shorts(source_items, xor_mask)
    is_rejected = _find_blocked_lanes(slots, bands, slot, incoming) | permute_shorts(
        _find_blocked_lanes(slots, bands, other_slot, outgoing), xor_mask
    )
    # Within one band, a pair of rows must swap only once.
    is_same_band = broadcast_word(-i64(bands[u64(slot), 0] == bands[u64(other_slot), 0]))
    is_rejected = (
        is_rejected
        | expand_to_mask(skip_bits)
        | (is_same_band & load_block(_UPPER_LANES, xor_mask))
    )
    changes = select_bits(is_rejected, broadcast_word(0), source_items ^ incoming)
    store_block(slots, slot, source_items ^ changes)
    store_block(
        slots, other_slot, load_block(slots, other_slot) ^ permute_shorts(changes, xor_mask)
    )


@inline
def _draw_skipped_lanes(bands: np.ndarray, slot: int, partner_bits: int) -> int:
    """Return 32 bits for the lanes that a move skips, so that lanes do not move in lockstep.

    That is an eighth of them or, in rows of one item, where no exchange separates lanes, a half.
    """
    word = hash_word(partner_bits)
    has_one_slot = bands[u64(slot), 1] - bands[u64(slot), 0] == 1
    return word if has_one_slot else word & (word >> u64(32)) & (partner_bits >> u64(5))


@inline
def _select_partner_slot(partner_bits: int, low: int, count: int) -> int:
    """Map the upper half of `partner_bits` to a slot in ``range(low, low + count)``."""
    return low + i64((partner_bits >> u64(32)) * u64(count) >> u64(32))


@inline
def _prefetch_partners(
    slots: np.ndarray, bands: np.ndarray, rng_state: int, low: int, count: int
) -> None:
    """Prefetch the band bounds for 8 moves ahead, and the slots for 4 moves ahead.

    Each move consumes two random words, so these partners can be computed from `rng_state`.
    """
    prefetch(
        bands, 2 * _select_partner_slot(hash_word(rng_state + u64(16) * GOLDEN_GAMMA), low, count)
    )
    slot = u64(_select_partner_slot(hash_word(rng_state + u64(8) * GOLDEN_GAMMA), low, count))
    for other_slot in range(i64(bands[slot, 0]), i64(bands[slot, 1])):
        prefetch(slots, BLOCK_WORDS * other_slot)


@kernel
def swap_lanes(
    slots: np.ndarray,
    bands: np.ndarray,
    stratum_starts: np.ndarray,
    seed: int,
    first_step: int,
    last_step: int,
) -> None:
    """Advance `slots` in place, one sweep per step.

    ``bands[s]`` has the start and stop of the band of slot s, and `stratum_starts` has the first
    slot of each stratum.
    """
    slots, bands = strip_refcounts((slots, bands))
    for step in range(first_step, last_step):
        rng_state = derive_rng_state(seed, step)
        for stratum in range(len(stratum_starts) - 1):
            low = stratum_starts[stratum]
            count = stratum_starts[stratum + 1] - stratum_starts[stratum]
            rng_state, direction_bits = draw_word(rng_state)
            is_forward = direction_bits & ONE == ONE
            for offset in range(count):
                slot = low + offset if is_forward else low + count - 1 - offset
                rng_state, exchange_bits = draw_word(rng_state)
                rng_state, partner_bits = draw_word(rng_state)
                if is_forward:
                    _exchange_within_rows(slots, bands, slot, exchange_bits)
                if count > _MAX_CACHED_SLOTS:
                    _prefetch_partners(slots, bands, rng_state, low, count)
                other_slot = _select_partner_slot(partner_bits, low, count)
                skip_bits = _draw_skipped_lanes(bands, slot, partner_bits)
                _swap_slots(
                    slots, bands, slot, other_slot, i64(partner_bits % u64(N_SHORTS)), skip_bits
                )
                if not is_forward:
                    _exchange_within_rows(slots, bands, slot, exchange_bits)


@kernel
def gather_indices(cells: np.ndarray, cell_offsets: np.ndarray, indices: np.ndarray) -> None:
    """Copy ``cells[cell_offsets]`` to the start of `indices`."""
    for entry in range(len(cell_offsets)):
        indices[entry] = cells[cell_offsets[entry]]
