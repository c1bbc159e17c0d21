"""Interaction: the score of the weakest split of an itemset or rule, that is, the nearest to 0.

A split assigns each item to a side. An item on BOTH sides is a condition: only the rows that
contain it are counted.
"""

from typing import NamedTuple

import numpy as np

from ..._jit import inline, kernel, subroutine
from ..._jit.references import borrow, strip_refcounts
from .._deviance import compute_association, compute_surprise
from .expected_supports import SupportModel, get_expected_support
from .subset_supports import SubsetSupports, get_observed_support

LEFT = 1
RIGHT = 2
BOTH = 3
# A longer itemset has too many splits to enumerate, so its weakest split is searched greedily.
MAX_EXHAUSTIVE_ITEMS = 10

# The rows of a workspace, each with an element for every item.
ITEMS, _SIDES, WEAKEST, _SUBSET, _RULE = range(5)


class SupportTables(NamedTuple):
    """Lookups for the observed supports and for the expected supports under the null."""

    supports: SubsetSupports
    model: SupportModel
    memo: np.ndarray


@inline
def allocate_workspace(width: int) -> np.ndarray:
    """Return an uninitialized workspace for itemsets of up to `width` items."""
    return np.empty((_RULE + 1, width), np.int32)


@subroutine
def _get_side_supports(
    tables: SupportTables, work: np.ndarray, size: int, sides: int
) -> tuple[float, float]:
    """Return the observed and expected support of the items that are on all of `sides`."""
    subset = work[_SUBSET]
    n_items = 0
    for index in range(size):
        subset[n_items] = work[ITEMS, index]
        n_items += work[_SIDES, index] & sides == sides
    if n_items == 0:
        return float(tables.supports.n_rows), float(tables.supports.n_rows)
    support = float(get_observed_support(tables.supports, subset, n_items))
    return support, get_expected_support(tables.model, tables.memo, subset, n_items)


@subroutine
def _score_split(
    tables: SupportTables, work: np.ndarray, size: int, itemset_supports: tuple
) -> float:
    """Return the association between the two sides in ``work[_SIDES, :size]``.

    `itemset_supports` is the observed and the expected support of all the items.
    """
    work = strip_refcounts(work)
    left = right = total = itemset_supports
    for sides in range(LEFT, BOTH + 1):
        left = right
        right = total
        total = _get_side_supports(tables, work, size, sides)
    if (
        min(left[0], right[0]) < itemset_supports[0]
    ):  # A side is infrequent, so it is not in the tree.
        return 0.0
    return compute_association(
        (itemset_supports[0], left[0], right[0], total[0]),
        (itemset_supports[1], left[1], right[1], total[1]),
    )


@inline
def compute_minmod(first: float, second: float) -> float:
    """Return the score that is nearer to 0, or 0 if the two differ in sign."""
    return min(max(first, min(second, 0.0)), max(second, 0.0))


@kernel
def apply_minmod(scores: np.ndarray, others: np.ndarray) -> None:
    """Replace each of `scores` by the one of it and `others` nearer to 0, or 0 if signs differ."""
    for index in range(len(scores)):
        scores[index] = compute_minmod(scores[index], others[index])


@subroutine
def score_itemset(
    tables: SupportTables,
    work: np.ndarray,
    size: int,
    itemset_supports: tuple,
    min_score: float,
    max_score: float,
) -> float:
    """Return the interaction of ``work[ITEMS, :size]``, which must be in descending rank.

    The weakest split is written to ``work[WEAKEST]``. As soon as the score is known to be between
    `min_score` and `max_score`, an arbitrary value between them is returned.
    """
    for index in range(size):
        work[_SIDES, index] = work[WEAKEST, index] = LEFT
    if size == 1:
        return compute_surprise(
            itemset_supports[0], itemset_supports[1], float(tables.supports.n_rows)
        )
    score = np.nan
    min_magnitude = np.inf
    is_exhaustive = size <= MAX_EXHAUSTIVE_ITEMS
    # In each round of the greedy search, the item whose move leaves the weakest split moves right.
    for _ in range(1 if is_exhaustive else size - 1):
        round_min_magnitude = np.inf
        best_move = 0
        for move in range(2 ** (size - 1) - 1 if is_exhaustive else size):
            if is_exhaustive:
                for index in range(size):
                    work[_SIDES, index] = LEFT + ((move + 1) >> index & 1)
            elif work[_SIDES, move] == LEFT:
                work[_SIDES, move] = RIGHT
            else:
                continue
            value = _score_split(tables, work, size, itemset_supports)
            score = value if np.isnan(score) else compute_minmod(score, value)
            if abs(value) < min_magnitude:
                min_magnitude = abs(value)
                for index in range(size):
                    work[WEAKEST, index] = work[_SIDES, index]
            if min_magnitude == 0 or (
                min_score <= min(score, 0.0) and max(score, 0.0) <= max_score
            ):
                return score
            if not is_exhaustive:
                work[_SIDES, move] = LEFT
                if abs(value) < round_min_magnitude:
                    round_min_magnitude = abs(value)
                    best_move = move
        work[_SIDES, best_move] = RIGHT
    return score


@subroutine
def _score_rule(
    tables: SupportTables, work: np.ndarray, size: int, itemset_supports: tuple, score: float
) -> float:
    """Return the minmod of an itemset's `score` and the conditional scores of a rule.

    The antecedent is the items marked LEFT in ``work[_RULE]``. Each of them must predict the
    consequent in the rows that contain the others.
    """
    n_conditions = -1
    for index in range(size):
        is_antecedent = work[_RULE, index] == LEFT
        work[_SIDES, index] = BOTH if is_antecedent else RIGHT
        n_conditions += is_antecedent
    for index in range(size):
        if n_conditions > 0 and score != 0 and work[_RULE, index] == LEFT:
            work[_SIDES, index] = LEFT
            score = compute_minmod(score, _score_split(tables, work, size, itemset_supports))
            work[_SIDES, index] = BOTH
    return score


@subroutine
def score_best_rule(
    tables: SupportTables,
    work: np.ndarray,
    size: int,
    itemset_supports: tuple,
    score: float,
    min_confidence: float,
) -> float:
    """Return the score furthest from 0 among an itemset's rules with `min_confidence`, or NaN."""
    best = np.nan
    for antecedent in range(1, 2**size - 1):
        for index in range(size):
            work[_RULE, index] = work[_SIDES, index] = RIGHT - (antecedent >> index & 1)
        if itemset_supports[0] >= min_confidence * _get_side_supports(tables, work, size, LEFT)[0]:
            value = _score_rule(tables, work, size, itemset_supports, score)
            best = best if abs(best) >= abs(value) else value
    return best


@inline
def _load_sorted_items(tables: SupportTables, items: np.ndarray, row: int, work: np.ndarray) -> int:
    """Write ``items[row]`` to ``work[ITEMS]`` in descending rank, and return the item count."""
    ranks = tables.supports.ranks
    size = 0
    while size < items.shape[1] and items[row, size] >= 0:
        item = items[row, size]
        index = size
        while index > 0 and ranks[work[ITEMS, index - 1]] < ranks[item]:
            work[ITEMS, index] = work[ITEMS, index - 1]
            index -= 1
        work[ITEMS, index] = item
        size += 1
    return size


@kernel
def score_itemsets(
    tables: SupportTables, items: np.ndarray, supports: np.ndarray, expected: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's interaction, and a mask of the left `items` of its weakest split."""
    scores = np.empty(len(items))
    is_left = np.empty(items.shape, np.bool_)
    tables = borrow(tables)
    work = allocate_workspace(items.shape[1])
    for row in range(len(items)):
        size = _load_sorted_items(tables, items, row, work)
        itemset_supports = (float(supports[row]), expected[row])
        scores[row] = score_itemset(tables, work, size, itemset_supports, np.inf, -np.inf)
        for index in range(items.shape[1]):
            is_left[row, index] = False
            for loaded_index in range(size):
                if work[ITEMS, loaded_index] == items[row, index]:
                    is_left[row, index] = work[WEAKEST, loaded_index] == LEFT
    return scores, is_left


@kernel
def score_rules(
    tables: SupportTables,
    antecedents: np.ndarray,
    unions: np.ndarray,
    supports: np.ndarray,
    expected: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Overwrite `scores`, the interactions of the itemsets `unions`, with those of the rules."""
    tables = borrow(tables)
    work = allocate_workspace(unions.shape[1])
    for row in range(len(unions)):
        size = _load_sorted_items(tables, unions, row, work)
        for index in range(size):
            work[_RULE, index] = RIGHT
            for antecedent_index in range(antecedents.shape[1]):
                if antecedents[row, antecedent_index] == work[ITEMS, index]:
                    work[_RULE, index] = LEFT
        itemset_supports = (float(supports[row]), expected[row])
        scores[row] = _score_rule(tables, work, size, itemset_supports, scores[row])
