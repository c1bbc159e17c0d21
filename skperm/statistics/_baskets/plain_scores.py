"""Support, lift and leverage, which compare with independent columns under any null."""

import numpy as np

from ..._jit import inline, kernel, u64
from ...miners._itemsets.itemset_kernel import ITEM, PARENT, SUPPORT

PLAIN_MEASURES = ("lift", "leverage", "support")
_LIFT, _LEVERAGE = range(2)


@inline
def _compute_plain_score(measure: int, support: float, independent: float, n_rows: int) -> float:
    if measure == _LIFT:
        return support / independent
    return (support - independent) / n_rows if measure == _LEVERAGE else support


@kernel
def compute_plain_scores(
    measure: int, items: np.ndarray, supports: np.ndarray, column_sums: np.ndarray, n_rows: int
) -> np.ndarray:
    """Return ``PLAIN_MEASURES[measure]`` for each row of `items`, an itemset padded with -1."""
    scores = np.empty(len(items))
    for row in range(len(items)):
        independent = float(n_rows)
        for index in range(items.shape[1]):
            if items[row, index] >= 0:
                independent *= column_sums[items[row, index]] / n_rows
        scores[row] = _compute_plain_score(measure, float(supports[row]), independent, n_rows)
    return scores


@kernel
def find_plain_extremes(
    measure: int, tree: np.ndarray, n_rows: int, min_len: int
) -> tuple[float, float]:
    """Return the extremes of ``PLAIN_MEASURES[measure]`` over nodes of `min_len` items or more."""
    probabilities = np.empty(len(tree))
    sizes = np.empty(len(tree), np.int32)
    lowest = np.inf
    highest = -np.inf
    for node in range(len(tree)):
        support = float(tree[node, SUPPORT])
        parent = tree[node, PARENT]
        if parent < 0:
            probabilities[node] = support / n_rows
            sizes[node] = 1
        else:
            probabilities[node] = probabilities[u64(parent)] * probabilities[u64(tree[node, ITEM])]
            sizes[node] = sizes[u64(parent)] + 1
        if sizes[node] >= min_len:
            score = _compute_plain_score(measure, support, n_rows * probabilities[node], n_rows)
            lowest = min(lowest, score)
            highest = max(highest, score)
    return lowest, highest
