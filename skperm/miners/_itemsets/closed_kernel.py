"""Depth-first search that enumerates only the closed itemsets.

Each closed itemset is reached once, by adding items in decreasing rank. An item that occurs in
every row of an itemset's cover belongs to its closure. If the search has already passed that item's
rank, the closure is reached along another path, so its subtree is pruned.

The tree layout is that of `itemset_kernel`. A closure that adds several items is stored as a chain
of nodes, in which the nodes that are not closed itemsets have a support of 0.
"""

import numpy as np

from ..._data.binary_kernels import allocate_zeroed_bitsets
from ..._jit import ZERO, kernel, subroutine, u64
from ..._jit.aligned import allocate_aligned
from ..._jit.bitsets import set_bit
from ..._jit.intrinsics import BLOCK_WORDS, count_shared_bits
from .itemset_kernel import SLICE_WORK, SUPPORT, SearchParameters, write_node

# The columns of a stack frame, which stores the state of one level of the search.
_NODE, _SIZE, _N_CANDIDATES, _NEXT = range(4)


@subroutine
def _project_rows(
    rows: np.ndarray, indptr: np.ndarray, ranks: np.ndarray, min_count: int, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the items that are frequent within `rows`, by decreasing rank, and their bitsets.

    Bit i of a bitset refers to ``rows[i]``. `counts` is a work buffer that is all zeros on entry
    and on return. Its last element is shared by all globally infrequent items.
    """
    for row in rows:
        for entry in range(indptr[row], indptr[row + 1]):
            counts[ranks[u64(entry)]] += 1
    items = np.empty(len(counts), np.int64)
    n_items = 0
    for item in range(len(counts) - 1, -1, -1):
        is_frequent = counts[item] >= min_count and item < len(counts) - 1
        items[n_items] = item
        n_items += is_frequent
        counts[item] = n_items * is_frequent
    n_words = (len(rows) // (64 * BLOCK_WORDS) + 1) * BLOCK_WORDS
    columns = allocate_zeroed_bitsets(n_items + 1, n_words)
    for index in range(len(rows)):
        for entry in range(indptr[rows[index]], indptr[rows[index] + 1]):
            set_bit(columns, counts[ranks[u64(entry)]], index)
    for index in range(n_items):
        counts[items[index]] = 0
    return items[:n_items], columns[1:]


@kernel
def search_closed(
    params: SearchParameters,
    item_indptr: np.ndarray,
    tid_lists: np.ndarray,
    row_indptr: np.ndarray,
    ranks: np.ndarray,
    tree: np.ndarray,
    root: int,
    n_nodes: int,
    n_nonclosed: int,
) -> tuple[int, int, int]:
    """Search roots from `root` on, for about `SLICE_WORK` operations.

    Return the next root and the updated `n_nodes` and `n_nonclosed` (nodes that are not closed
    itemsets). ``candidates[level]`` lists the items that extend that level's itemset to a frequent
    one.
    """
    n_items = len(item_indptr) - 1
    max_row_length = 0
    for row in range(len(row_indptr) - 1):
        max_row_length = max(max_row_length, row_indptr[row + 1] - row_indptr[row])
    counts = np.zeros(n_items + 1, np.int64)
    work = 0
    while root < n_items and n_nodes - n_nonclosed <= params.max_itemsets and work < SLICE_WORK:
        rows = tid_lists[item_indptr[root] : item_indptr[root + 1]]
        items, columns = _project_rows(rows, row_indptr, ranks, params.min_count, counts)
        depth = min(params.max_len, max_row_length, len(items)) + 1
        n_words = columns.shape[1]
        candidates = np.empty((depth, len(items)), np.int32)
        frames = np.zeros((depth, 4), np.int64)
        covers = allocate_aligned(depth, n_words)
        for word in range(n_words):
            covers[0, word] = ~ZERO
        # Level 0 is the empty itemset, which is extended by the root alone.
        for column in range(len(items)):
            candidates[0, column] = column
            if items[column] == root:
                frames[0, _N_CANDIDATES] = len(items)
                frames[0, _NEXT] = column
        tree[root, SUPPORT] = 0
        n_nonclosed = n_nonclosed + 1
        level = 0
        while True:
            added_column = candidates[level, frames[level, _NEXT]]
            frames[level, _NEXT] += 1
            for word in range(n_words):
                covers[level + 1, word] = covers[level, word] & columns[added_column, word]
            support = count_shared_bits(covers, level + 1, columns, added_column)
            node = root
            size = frames[level, _SIZE]
            next_node = n_nodes
            n_candidates = 0
            n_skipped = 0
            is_new = True
            for index in range(frames[level, _N_CANDIDATES]):
                column = candidates[level, index]
                count = count_shared_bits(covers, level + 1, columns, column)
                if count < support:
                    candidates[level + 1, n_candidates] = column
                    n_candidates += count >= params.min_count
                    continue
                size += 1
                if column < added_column or size > params.max_len:
                    is_new = False
                    break
                if column == added_column:
                    n_skipped = n_candidates
                if size > 1:
                    parent = frames[level, _NODE] if column == added_column else node
                    write_node(tree, next_node, parent, items[column], 0)
                    node = next_node
                    next_node = next_node + 1
            work += frames[level, _N_CANDIDATES] * n_words
            if is_new:
                if node < len(tree):
                    tree[node, SUPPORT] = support
                n_nonclosed = n_nonclosed + next_node - n_nodes - 1
                n_nodes = next_node
                level = level + 1
                frames[level, _NODE] = node
                frames[level, _SIZE] = size
                frames[level, _N_CANDIDATES] = n_candidates
                frames[level, _NEXT] = n_skipped if size < params.max_len else n_candidates
            while level > 0 and frames[level, _NEXT] >= frames[level, _N_CANDIDATES]:
                level -= 1
            if level == 0 or n_nodes - n_nonclosed > params.max_itemsets:
                break
        work += 8 * len(rows) * max_row_length + n_items
        root += 1
    return root, n_nodes, n_nonclosed
