"""The minimum and maximum score in the tree of a search, which is all that a resample needs.

For nearly every itemset, a cheap bound shows that its score is between the current extremes.
"""

from typing import NamedTuple

import numpy as np

from ..._jit import i64, inline, kernel, subroutine, u64
from ..._jit.references import borrow, strip_refcounts
from ...miners._itemsets.itemset_kernel import BORDER, ITEM, N_CHILDREN, PARENT, SUPPORT
from .._deviance import compute_surprise, is_association_within, is_surprise_within
from .expected_supports import get_cached_support, get_expected_support, prefetch_cached_support
from .interaction import ITEMS, SupportTables, allocate_workspace, score_best_rule, score_itemset

EXCLUSION_SCORE = -2.0
"""An infrequent itemset is a pattern if its interaction is below this."""


class ExtremeSearchOptions(NamedTuple):
    """Options of `find_deviance_extremes`."""

    min_len: int
    needs_min: bool
    needs_max: bool
    is_interaction: bool


@inline
def _load_node_items(
    tree: np.ndarray, ranked_items: np.ndarray, node: int, work: np.ndarray
) -> int:
    """Write the items of `node`, root first, to ``work[ITEMS]``, and return their count."""
    size = 0
    ancestor = node
    while ancestor >= 0:
        size = size + 1
        ancestor = tree[ancestor, PARENT]
    for index in range(size - 1, -1, -1):
        work[ITEMS, index] = ranked_items[tree[node, ITEM]]
        node = tree[node, PARENT]
    return size


@subroutine
def _find_next_candidate(
    tree: np.ndarray,
    memo: np.ndarray,
    hashes: np.ndarray,
    scales: np.ndarray,
    start: int,
    n_rows: float,
    options: ExtremeSearchOptions,
    min_score: float,
    max_score: float,
) -> int:
    """Return the first node from `start` on that the bound does not prune, or ``len(tree)``.

    A node is pruned if `memo` has a positive expected support for it and its score is provably
    between `min_score` and `max_score`. For each pruned node, `scales` is set to its observed over
    its expected support.
    """
    tree, memo, hashes, scales = strip_refcounts((tree, memo, hashes, scales))
    for node in range(u64(start), u64(len(tree))):
        parent = u64(tree[node, PARENT])
        item = u64(tree[node, ITEM])
        prefetch_cached_support(memo, hashes[min(node + u64(16), u64(len(tree) - 1))])
        support = float(tree[node, SUPPORT])
        mean = get_cached_support(memo, hashes[node])
        if mean <= 0:
            return i64(node)
        scales[node] = support / mean
        if options.is_interaction:
            # The score of the split between the last item and the others bounds the interaction.
            left = float(tree[parent, SUPPORT])
            right = float(tree[item, SUPPORT])
            mean *= scales[parent] * scales[item]
            bound = max_score if support > mean else -min_score
            is_within = is_association_within(support, left, right, n_rows, mean, bound)
        else:
            is_within = is_surprise_within(
                support, mean, n_rows, max_score if support > mean else -min_score
            )
        if not (is_within and min_score <= 0 <= max_score):
            return i64(node)
    return len(tree)


@kernel
def find_deviance_extremes(
    tables: SupportTables,
    ranked_items: np.ndarray,
    options: ExtremeSearchOptions,
    min_confidence: float | None,
) -> tuple[float, float]:
    """Return the minimum and maximum interaction or surprise of the patterns in the tree.

    With a `min_confidence`, the patterns are rules. With None, their code is not compiled.
    An extreme that `options` does not request is returned as a meaningless value.
    """
    tables = borrow(tables)
    tree = tables.supports.tree
    n_rows = float(tables.supports.n_rows)
    memo = tables.memo
    hashes = np.empty(len(tree), np.uint64)
    scales = np.empty(len(tree))
    work = allocate_workspace(len(ranked_items))
    min_score = np.inf if options.needs_min else -1e100
    max_score = -np.inf if options.needs_max else 1e100
    for node in range(len(ranked_items)):
        hashes[node] = tables.model.hashes[ranked_items[node]]
        scales[node] = tree[node, SUPPORT] / tables.model.item_supports[ranked_items[node]]
    for node in range(len(ranked_items), len(tree)):
        hashes[node] = hashes[u64(tree[node, PARENT])] + hashes[u64(tree[node, ITEM])]
    node = i64(0 if options.min_len == 1 else len(ranked_items))
    retried_node = -1
    while True:
        if node >= len(ranked_items):
            node = _find_next_candidate(
                tree, memo, hashes, scales, node, n_rows, options, min_score, max_score
            )
        if node == len(tree):
            return min_score, max_score
        size = _load_node_items(tree, ranked_items, node, work)
        support = float(tree[node, SUPPORT])
        is_new = size > 1 and get_cached_support(memo, hashes[node]) < 0
        itemset_supports = (support, get_expected_support(tables.model, memo, work[ITEMS], size))
        if is_new and node != retried_node:
            # With its expected support in the memo, the cheap bound probably prunes the node.
            retried_node = node
            continue
        is_border = tree[node, N_CHILDREN] == BORDER
        scales[node] = support / itemset_supports[1]
        node = node + 1
        if size < options.min_len:
            continue
        if options.is_interaction:
            score = score_itemset(tables, work, size, itemset_supports, min_score, max_score)
        else:
            score = compute_surprise(support, itemset_supports[1], n_rows)
        if min_score <= score <= max_score or (is_border and score >= EXCLUSION_SCORE):
            continue
        if min_confidence is not None:
            score = score_best_rule(tables, work, size, itemset_supports, score, min_confidence)
        if not np.isnan(score):
            min_score = min(min_score, score)
            max_score = max(max_score, score)
