"""Divide the rows of a 0/1 table into classes of similar size.

Fixed margins alone assume that all items depend on the row size in the same way. Two items that
occur mainly in large rows then exceed their expected support, although they are independent at
every size. The classes are a function of the row sums, which all samples share, so a test that
uses them as strata stays exact under the null without classes.
"""

import numpy as np

_MAX_SIZE_RATIO = 1.2
_MIN_CLASS_ROWS = 10
_MAX_VARIANCE_FRACTION = 1 / 3


def has_enough_columns(column_sums: np.ndarray, row_count: int) -> bool:
    """Return whether no column accounts for a third of the variance of a row sum over them.

    Otherwise, keeping the counts by row size would fix the supports of that column's itemsets.
    """
    variances = column_sums * (1 - column_sums / row_count)
    return bool(variances.max(initial=0) < _MAX_VARIANCE_FRACTION * variances.sum())


def compute_size_classes(row_sizes: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Return each row's class, numbered from 0. No class has rows of two `strata`.

    Sizes are binned on a logarithmic scale. Within each stratum, bins are then merged from the
    largest size down until a class has `_MIN_CLASS_ROWS` rows. A smaller remainder joins the
    last class.
    """
    bins = np.zeros(len(row_sizes), np.int64)
    is_nonempty = row_sizes > 0
    bins[is_nonempty] = 1 + np.log(row_sizes[is_nonempty]) // np.log(_MAX_SIZE_RATIO)
    bin_count = bins.max() + 1
    cells, cell_of_row = np.unique((strata + 1) * bin_count - 1 - bins, return_inverse=True)
    row_counts = np.bincount(cell_of_row)
    cell_strata = cells // bin_count
    stratum_ends = np.cumsum(np.bincount(strata))[cell_strata]
    remaining_counts = stratum_ends - np.cumsum(row_counts) + row_counts

    starts_class = np.diff(cell_strata, prepend=-1) > 0
    class_rows = 0
    for cell, row_count in enumerate(row_counts.tolist()):
        starts_class[cell] |= min(class_rows, remaining_counts[cell]) >= _MIN_CLASS_ROWS
        class_rows = row_count if starts_class[cell] else class_rows + row_count
    return (np.cumsum(starts_class) - 1)[cell_of_row]
