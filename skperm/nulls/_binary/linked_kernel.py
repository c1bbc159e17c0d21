"""Gibbs steps on the attributes that occur in constrained itemsets.

``values[attribute, row]`` is the column of the attribute in which the row has a 1, or -1. A move
shuffles the values of some attributes within classes of rows. For each itemset that the move
affects, the rows of a class agree on whether they contain all of its other items. That preserves
every support exactly, and is uniform among such shuffles. The moves are applied in random order, so
a step is reversible.
"""

import numpy as np

from ..._jit import kernel, subroutine, u64
from ..._jit.random_bits import derive_rng_state, shuffle_range


@subroutine
def _refine_classes(
    classes: np.ndarray,
    n_classes: int,
    values: np.ndarray,
    attribute_of_column: np.ndarray,
    static_columns: np.ndarray,
) -> int:
    """Split `classes` in place by whether a row contains all `static_columns`.

    Entries of -1 in `static_columns` are ignored. Return the new number of classes.
    """
    contains_all = np.ones(len(classes), np.uint8)
    for column in static_columns:
        if column >= 0:
            attribute_values = values[attribute_of_column[column]]
            for row in range(len(classes)):
                contains_all[row] &= attribute_values[row] == column
    new_class_ids = np.full(2 * n_classes, -1, np.int32)
    n_classes = 0
    for row in range(len(classes)):
        split_index = u64(2 * classes[row] + contains_all[row])
        if new_class_ids[split_index] < 0:
            new_class_ids[split_index] = n_classes
            n_classes = n_classes + 1
        classes[row] = new_class_ids[split_index]
    return n_classes


@kernel
def shuffle_linked_attributes(
    values: np.ndarray,
    strata: np.ndarray,
    attribute_of_column: np.ndarray,
    itemsets: np.ndarray,
    moves: np.ndarray,
    seed: int,
    first_step: int,
    last_step: int,
) -> None:
    """Advance `values` in place. ``moves[m, attribute]`` is True if move m shuffles `attribute`."""
    rows = np.empty(len(strata), np.uint32)
    static_columns = np.empty(itemsets.shape[1], itemsets.dtype)
    for step in range(first_step, last_step):
        order = np.arange(len(moves))
        rng_state = shuffle_range(derive_rng_state(seed, -1 - step), order, 0, len(order))
        for move in order:
            classes = strata.astype(np.int32)
            n_classes = strata.max() + 1
            for itemset in itemsets:
                is_touched = False
                for index, column in enumerate(itemset):
                    is_moved = column >= 0 and moves[move, attribute_of_column[column]]
                    static_columns[index] = -1 if is_moved else column
                    is_touched = is_touched or is_moved
                if is_touched:
                    n_classes = _refine_classes(
                        classes, n_classes, values, attribute_of_column, static_columns
                    )
            ends = np.zeros(n_classes + 1, np.int64)
            for class_id in classes:
                ends[class_id + 1] += 1
            for class_id in range(n_classes):
                ends[class_id + 1] += ends[class_id]
            for row, class_id in enumerate(classes):
                rows[u64(ends[class_id])] = row
                ends[class_id] += 1
            sources = rows.copy()
            for class_id in range(n_classes):
                rng_state = shuffle_range(
                    rng_state, sources, ends[class_id - 1] if class_id else 0, ends[class_id]
                )
            for attribute in range(len(values)):
                if moves[move, attribute]:
                    old_values = values[attribute].copy()
                    for index in range(len(rows)):
                        values[attribute, rows[index]] = old_values[sources[index]]
