"""Fisher's exact test, for one target or for a block of its permutations.

A table has `n_rows`, of which `n_positive` are positive. Of a pattern's `support` rows, `count` are
positive. `log_factorials` runs up to `n_rows`. A score is minus the logarithm of a p-value.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ..._jit import ONE, i64, inline, kernel, subroutine, u64
from ..._jit.blocks import (
    BLOCK_BITS,
    Block,
    broadcast_word,
    find_nonzero_words,
    load_block,
    store_block,
)
from ..._jit.intrinsics import BLOCK_WORDS, count_trailing_zeros
from ..._jit.references import strip_refcounts
from .stratified import compute_z_score

# Tables whose probabilities have a relative difference below this count as equally probable.
_TIE_TOLERANCE = 1e-7
# Permutations are ranked by maximum score and split at these ranks into tiers that share a bound.
_TIER_STARTS = (0, 8, 64, 192)


class ClassTotals(NamedTuple):
    """The row count, the positive count and a table of log-factorials for a binary target."""

    n_rows: int
    n_positive: int
    log_factorials: np.ndarray

    @classmethod
    def from_labels(cls, is_positive: np.ndarray) -> ClassTotals:
        n_rows = len(is_positive)
        return cls(n_rows, int(is_positive.sum()), gammaln(np.arange(1.0, n_rows + 2)))


@inline
def _compute_negative_log_pmf(classes: ClassTotals, support: int, count: int) -> float:
    """Return minus the hypergeometric log-pmf of `count`, an upper bound on its score."""
    n, n_positive, log_factorials = classes
    inside = log_factorials[u64(count)] + log_factorials[u64(support - count)]
    outside = (
        log_factorials[u64(n_positive - count)]
        + log_factorials[u64(n - n_positive - support + count)]
    )
    margins = (log_factorials[u64(support)] + log_factorials[u64(n - support)]) + (
        log_factorials[n_positive] + log_factorials[n - n_positive]
    )
    return (inside + outside) + log_factorials[n] - margins


@inline
def _compute_count_range(classes: ClassTotals, support: int) -> tuple[int, int, int]:
    """Return the minimum, the mode and the maximum of the positive count in `support` rows."""
    n, n_positive, _ = classes
    return (
        max(0, support + n_positive - n),
        (support + 1) * (n_positive + 1) // (n + 2),
        min(support, n_positive),
    )


@subroutine
def _find_tail_start(classes: ClassTotals, support: int, step: int, negative_log_pmf: float) -> int:
    """Return the first count whose negative log-pmf is at least `negative_log_pmf`.

    The search starts at the mode and goes in the direction `step`, 1 or -1. If no count qualifies,
    the result is one step beyond the range of counts.
    """
    min_count, near, max_count = _compute_count_range(classes, support)
    near = near - step
    far = max_count + 1 if step > 0 else min_count - 1
    while abs(far - near) > 1:
        middle = (near + far) // 2
        if _compute_negative_log_pmf(classes, support, middle) >= negative_log_pmf:
            far = middle
        else:
            near = middle
    return far


@kernel
def compute_fisher_score(classes: ClassTotals, support: int, count: int) -> float:
    """Return minus the log of the two-sided p-value, which sums all tables at most as probable."""
    classes = strip_refcounts(classes)
    n, n_positive, _ = classes
    min_count, mode, max_count = _compute_count_range(classes, support)
    negative_log_pmf = _compute_negative_log_pmf(classes, support, count)
    if negative_log_pmf <= _compute_negative_log_pmf(classes, support, mode) + _TIE_TOLERANCE:
        return 0.0
    total = 0.0
    rest = n - n_positive - support
    for step in (-1, 1):
        is_observed_tail = (count - mode) * step > 0
        current_count = (
            count
            if is_observed_tail
            else _find_tail_start(classes, support, step, negative_log_pmf - _TIE_TOLERANCE)
        )
        term = (
            np.exp(negative_log_pmf - _compute_negative_log_pmf(classes, support, current_count))
            if min_count <= current_count <= max_count
            else 0.0
        )
        while term > 1e-14 * total:
            total += term
            if step > 0:
                term *= (
                    (support - current_count)
                    * (n_positive - current_count)
                    / ((current_count + 1) * (rest + current_count + 1))
                )
            else:
                term *= (
                    current_count
                    * (rest + current_count)
                    / ((support - current_count + 1) * (n_positive - current_count + 1))
                )
            current_count += step
    return max(0.0, negative_log_pmf - np.log(total))


@kernel
def compute_fisher_scores(
    classes: ClassTotals, supports: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Return each pattern's Fisher score, negated if it has fewer positives than expected."""
    scores = np.empty(len(supports))
    cache = np.full((64, 64), -1.0)
    for i in range(len(supports)):
        support = supports[i]
        count = counts[i]
        if support >= len(cache):
            scores[i] = compute_fisher_score(classes, support, count)
        else:
            if cache[support, count] < 0:
                cache[support, count] = compute_fisher_score(classes, support, count)
            scores[i] = cache[support, count]
        scores[i] *= -1 if count * classes.n_rows < support * classes.n_positive else 1
    return scores


def compute_tarone_bound(classes: ClassTotals, score: float) -> int:
    """Return Tarone's bound: a pattern of lower support cannot reach `score` for any labels."""
    minority_count = min(classes.n_positive, classes.n_rows - classes.n_positive)
    log_factorials = classes.log_factorials
    supports = np.arange(minority_count + 1)
    max_scores = (
        log_factorials[-1]
        - log_factorials[classes.n_rows - supports]
        - log_factorials[minority_count]
        + log_factorials[minority_count - supports]
    )
    return max(1, int(np.searchsorted(max_scores, score)))


@inline
def _add_bits(first: Block, second: Block, third: Block) -> tuple[Block, Block]:
    """Return the bitwise carry and sum of three blocks, as a full adder does."""
    return (first & second) | (third & (first ^ second)), first ^ second ^ third


@inline
def _add_row_pair(
    blocks: np.ndarray, rows: np.ndarray, offset: int, stop: int, ones: Block
) -> tuple:
    """Return the carry and sum of `ones` and the blocks of ``rows[offset:offset + 2]``.

    Offsets from `stop` on use the last block, which is all zeros.
    """
    first = i64(rows[u64(offset)])
    second = i64(rows[u64(offset + 1)])
    first = first if offset < stop else len(blocks) - 1
    second = second if offset + 1 < stop else len(blocks) - 1
    return _add_bits(ones, load_block(blocks, first), load_block(blocks, second))


@inline
def _sum_blocks(
    blocks: np.ndarray, rows: np.ndarray, offset: int, stop: int, planes: np.ndarray
) -> int:
    """Sum the blocks of ``rows[offset:stop]`` with carry-save adders, and return the plane count.

    ``planes[b]`` receives bit b of the sum of each lane.
    """
    n_planes = 6
    zero = broadcast_word(0)
    while (stop - offset) >> n_planes:
        store_block(planes, n_planes, zero)
        n_planes += 1
    ones = twos = fours = eights = sixteens = thirty_twos = zero
    while offset < stop:
        # In 64 rows, the lowest six bits overflow once at most.
        carry = zero
        end = min(stop, offset + 64)
        while offset < end:
            first, ones = _add_row_pair(blocks, rows, offset, stop, ones)
            second, ones = _add_row_pair(blocks, rows, offset + 2, stop, ones)
            first_carry, twos = _add_bits(twos, first, second)
            first, ones = _add_row_pair(blocks, rows, offset + 4, stop, ones)
            second, ones = _add_row_pair(blocks, rows, offset + 6, stop, ones)
            second_carry, twos = _add_bits(twos, first, second)
            carry_8, fours = _add_bits(fours, first_carry, second_carry)
            carry_16 = eights & carry_8
            eights = eights ^ carry_8
            carry_32 = sixteens & carry_16
            sixteens = sixteens ^ carry_16
            carry = carry | (thirty_twos & carry_32)
            thirty_twos = thirty_twos ^ carry_32
            offset += 8
        for plane in range(6, n_planes):
            bit = load_block(planes, plane)
            store_block(planes, plane, bit ^ carry)
            carry = bit & carry
    for plane, bit in enumerate((ones, twos, fours, eights, sixteens, thirty_twos)):
        store_block(planes, plane, bit)
    return n_planes


@inline
def _mask_sums_from(planes: np.ndarray, n_planes: int, bound: int) -> Block:
    """Return a mask of the lanes whose sum in ``planes[:n_planes]`` is at least `bound`."""
    is_above = broadcast_word(-1)
    for plane in range(n_planes):
        bit = load_block(planes, plane)
        is_above = _add_bits(is_above, bit, broadcast_word((bound >> plane & 1) - 1))[0]
    return is_above & broadcast_word(-i64(bound >> n_planes == 0))


@subroutine
def _assign_tiers(max_scores: np.ndarray, masks: np.ndarray, tier_minima: np.ndarray) -> None:
    """Write each tier's permutations to `masks`, and its lowest of `max_scores` to `tier_minima`.

    Both are indexed by ``2 * tier + side``, where side 0 is the lower tail and 1 the upper.
    """
    masks[:] = 0
    for side in range(2):
        side_scores = max_scores[side * (len(max_scores) - 1)]
        for lane in range(BLOCK_BITS):
            # Numba takes a second to compile a sort, so the ranks are counted.
            rank = 0
            for other in range(BLOCK_BITS):
                is_tied = (side_scores[other] == side_scores[lane]) & (other < lane)
                rank += (side_scores[other] < side_scores[lane]) | is_tied
            tier = -1
            for start in _TIER_STARTS:
                tier += rank >= start
            masks[2 * tier + side, lane >> 6] |= ONE << u64(lane & 63)
            if rank == _TIER_STARTS[tier]:
                tier_minima[2 * tier + side] = side_scores[lane]


@kernel
def update_maximum_scores(
    classes: ClassTotals,
    blocks: np.ndarray,
    indptr: np.ndarray,
    rows: np.ndarray,
    moments: np.ndarray | None,
    max_scores: np.ndarray,
) -> None:
    """Update `max_scores`, each permutation's maximum, with the scores of these patterns.

    Pattern i occurs in ``rows[indptr[i]:indptr[i + 1]]``, and `rows` is padded. `max_scores` has
    one row, or one for the lower tail and one for the upper. Only counts that might exceed the
    minimum of their tier are extracted from the bit planes. The patterns are processed in reverse,
    because rare ones tend to be last and raise the maxima cheaply. If `moments` gives the mean and
    variance of each pattern's count within strata, the scores are absolute values of
    `compute_z_score`.
    """
    n_bounds = 2 * len(_TIER_STARTS)
    max_support = 0
    for pattern in range(len(indptr) - 1):
        max_support = max(max_support, indptr[pattern + 1] - indptr[pattern])
    planes = np.empty((34, BLOCK_WORDS), np.uint64)
    masks = np.empty((n_bounds, BLOCK_WORDS), np.uint64)
    # The last column stores the value of `next_ranking` for which a support's bounds were computed.
    bounds = np.zeros((max_support + 1, n_bounds + 1), np.int32)
    tier_minima = np.empty(n_bounds)
    next_ranking = 0
    classes, blocks, rows = strip_refcounts((classes, blocks, rows))
    for n_done in range(len(indptr) - 1):
        pattern = len(indptr) - 2 - n_done
        if n_done == next_ranking:
            next_ranking = 8 * next_ranking + 8
            _assign_tiers(max_scores, masks, tier_minima)
        support = indptr[pattern + 1] - indptr[pattern]
        mean = support * classes.n_positive / classes.n_rows
        if moments is not None:
            mean = moments[pattern, 0]
            std = np.sqrt(moments[pattern, 1])
            if std < 1e-6:
                continue
            for low_column in range(0, n_bounds, 2):
                bounds[support, low_column] = max(0, np.ceil(mean - tier_minima[low_column] * std))
                bounds[support, low_column + 1] = np.ceil(mean + tier_minima[low_column + 1] * std)
        elif bounds[support, n_bounds] != next_ranking:
            bounds[support, n_bounds] = next_ranking
            for low_column in range(0, n_bounds, 2):
                bounds[support, low_column] = (
                    _find_tail_start(classes, support, -1, tier_minima[low_column]) + 1
                )
                bounds[support, low_column + 1] = _find_tail_start(
                    classes, support, 1, tier_minima[low_column + 1]
                )
        n_planes = _sum_blocks(blocks, rows, indptr[pattern], indptr[pattern + 1], planes)
        candidates = broadcast_word(0)
        for low_column in range(0, n_bounds, 2):
            is_below = _mask_sums_from(
                planes, n_planes, bounds[support, low_column]
            ) ^ broadcast_word(-1)
            is_above = _mask_sums_from(planes, n_planes, bounds[support, low_column + 1])
            is_below = is_below & load_block(masks, low_column)
            is_above = is_above & load_block(masks, low_column + 1)
            candidates = candidates | is_below | is_above
        store_block(planes, n_planes, candidates)
        words = find_nonzero_words(candidates)
        while words:
            word = count_trailing_zeros(words)
            words = words & (words - ONE)
            bits = planes[n_planes, word]
            while bits:
                bit = count_trailing_zeros(bits)
                bits = bits & (bits - ONE)
                count = 0
                for plane in range(n_planes):
                    count |= i64(planes[plane, word] >> u64(bit) & ONE) << plane
                is_high = count >= mean
                side = is_high * (len(max_scores) - 1)
                lane = 64 * word + bit
                if moments is not None:
                    score = compute_z_score(
                        classes.n_rows,
                        classes.n_positive,
                        support,
                        count,
                        mean,
                        moments[pattern, 1],
                    )
                    max_scores[side, lane] = max(max_scores[side, lane], abs(score))
                elif (
                    _compute_negative_log_pmf(classes, support, count)
                    > max_scores[side, lane] + _TIE_TOLERANCE / 100
                ):
                    score = compute_fisher_score(classes, support, count)
                    max_scores[side, lane] = max(max_scores[side, lane], score)
