"""Depth-first search for frequent itemsets.

Items are identified by rank, most frequent first. An itemset is stored under its rarest item, the
root. Supports below the root are popcounts of bitsets. For dense data the bitsets are whole
columns. For sparse data they are built per root, from only the rows that contain it.

The search records a tree with one row per itemset. The first rows are the single items. The
frequent children of an itemset are contiguous and sorted by rank, to allow binary search.

With `with_border` it also records the border: itemsets that were counted and found infrequent,
although their expected support may be high. A border node is in no node's range of children.
"""

from typing import NamedTuple

import numpy as np

from ..._jit import ONE, ZERO, i64, inline, kernel, subroutine, u64
from ..._jit.aligned import allocate_aligned
from ..._jit.bitsets import set_bit
from ..._jit.blocks import add_bit_counts, broadcast_word, load_block, sum_block_pair
from ..._jit.intrinsics import (
    BLOCK_WORDS,
    copy_block,
    count_trailing_zeros,
    popcount,
    prefetch,
)
from ..._jit.references import strip_refcounts

# The columns of a tree. ITEM is the rank of the item that a node adds to its parent.
PARENT, ITEM, SUPPORT, FIRST_CHILD, N_CHILDREN = range(5)
NODE_WIDTH = 5
# The value of N_CHILDREN in a node of the border.
BORDER = -1
# An itemset is visited after all its subsets without the root, so `max_itemsets` stops the search
# before this depth.
_MAX_DEPTH = 48
# About 50 ms of work, after which a search returns so that Python can handle Ctrl-C.
SLICE_WORK = 2 * 10**8
# Unused bits are spread over this many dummy columns, to avoid store-to-load dependencies.
_DUMMY_COLUMNS = 8


class SearchParameters(NamedTuple):
    """The search parameters, in a form that the kernels accept."""

    n_rows: int
    min_count: int
    min_long_count: int  # for 3 items or more
    max_len: int
    max_itemsets: int
    with_border: bool


@inline
def write_node(
    tree: np.ndarray, node: int, parent: int, item: int, support: int, child_count: int = 0
) -> None:
    """Write row `node` of `tree`, or do nothing if it is out of bounds.

    The caller detects the overflow from the node count and repeats the search with a larger tree.
    """
    if node < len(tree):
        row = u64(node)
        tree[row, PARENT] = parent
        tree[row, ITEM] = item
        tree[row, SUPPORT] = support
        tree[row, N_CHILDREN] = child_count


@inline
def _count_extensions(
    n_rows: int, cover: np.ndarray, columns: np.ndarray, column_indices: np.ndarray, out: np.ndarray
) -> None:
    """Write to `out` the popcount of `cover` AND each of ``columns[column_indices]``.

    `cover` may have fewer words than the columns. `out` needs 3 extra elements of capacity.
    """
    if n_rows < 128:  # For two words, scalar popcounts are faster than a vector.
        for index, column in enumerate(column_indices):
            low = cover[0] & columns[column, 0]
            high = cover[1] & columns[column, 1]
            out[index] = popcount(low) + popcount(high)
        return
    # Four columns share each load of `cover`. The last column is repeated to fill the last group.
    last = len(column_indices) - 1
    stride = columns.shape[1] // BLOCK_WORDS
    for index in range(0, len(column_indices), 4):
        first = stride * column_indices[index]
        second = stride * column_indices[u64(min(index + 1, last))]
        third = stride * column_indices[u64(min(index + 2, last))]
        fourth = stride * column_indices[u64(min(index + 3, last))]
        a = b = c = d = broadcast_word(0)
        for block in range(len(cover) // BLOCK_WORDS):
            rows = load_block(cover, block)
            a = add_bit_counts(a, rows & load_block(columns, first + block))
            b = add_bit_counts(b, rows & load_block(columns, second + block))
            c = add_bit_counts(c, rows & load_block(columns, third + block))
            d = add_bit_counts(d, rows & load_block(columns, fourth + block))
        out[u64(index)], out[u64(index + 1)] = sum_block_pair(a, b)
        out[u64(index + 2)], out[u64(index + 3)] = sum_block_pair(c, d)


@inline
def _allocate_stack(params: SearchParameters, n_items: int, n_words: int) -> tuple:
    """Return uninitialized `children`, `covers` and `frames` arrays for `_search_subtree`."""
    depth = min(params.max_len, _MAX_DEPTH)
    return (
        np.empty((2 * depth + 1, n_items + 4), np.uint32),
        allocate_aligned(depth, n_words),
        np.empty((depth, 4), np.int64),
    )


@subroutine
def _search_subtree(
    params: SearchParameters,
    root: int,
    n_children: int,
    columns: np.ndarray,
    item_of: np.ndarray,
    widths: np.ndarray,
    stack: tuple,
    tree: np.ndarray,
    n_nodes: int,
    n_border: int,
) -> tuple[int, int, int]:
    """Record all itemsets under `root`. Return the updated `n_nodes` and `n_border`, and the work.

    ``children[2 * level]`` lists the indices into `columns` that extend the itemset of that level,
    and ``children[2 * level + 1]`` their supports. The caller fills level 0 and its cover. The bits
    of all rows with at least k items are within the first ``widths[k]`` words.
    """
    (children, covers, frames), columns, tree = strip_refcounts((stack, columns, tree))
    level = 0
    parent = root
    support = i64(tree[root, SUPPORT])
    work = 0
    while True:
        if n_nodes + n_children <= len(tree):
            tree[parent, FIRST_CHILD] = n_nodes
            tree[parent, N_CHILDREN] = n_children
            for child in range(n_children):
                item = item_of[children[u64(2 * level), child]]
                write_node(tree, n_nodes + child, parent, item, children[u64(2 * level + 1), child])
        frames[level, 0] = n_nodes
        frames[level, 1] = 1 if level + 2 < params.max_len else n_children
        frames[level, 2] = n_children
        frames[level, 3] = support
        n_nodes += n_children
        while level >= 0 and frames[level, 1] >= frames[level, 2]:
            level -= 1
        if level < 0 or n_nodes - n_border > params.max_itemsets:
            return n_nodes, n_border, work

        child_index = frames[level, 1]
        frames[level, 1] += 1
        parent = frames[level, 0] + child_index
        column = children[2 * level, child_index]
        support = i64(children[2 * level + 1, child_index])
        if support < params.min_long_count:
            child_index = 0  # No extension of this pair can be frequent.
        support_fraction = support / frames[level, 3]
        current_level = u64(level)
        next_level = u64(level + 1)
        n_words = min(widths[min(level + 3, len(widths) - 1)], columns.shape[1])
        for word in range(n_words if child_index else 0):
            covers[next_level, word] = covers[current_level, word] & columns[column, word]
        siblings = children[2 * level, :child_index]
        counts = children[-1]
        _count_extensions(params.n_rows, covers[level + 1, :n_words], columns, siblings, counts)
        level += 1
        n_children = 0
        for sibling in range(child_index):
            column = siblings[sibling]
            count = i64(counts[sibling])
            children[u64(2 * level), u64(n_children)] = column
            children[u64(2 * level + 1), u64(n_children)] = count
            n_children += count >= params.min_long_count
            if params.with_border and count < params.min_long_count:
                # The expected support if the last two items were conditionally independent.
                expected_support = support_fraction * children[u64(2 * level - 1), sibling]
                if count <= expected_support - 2 * np.sqrt(expected_support):
                    write_node(tree, n_nodes, parent, item_of[column], count, BORDER)
                    n_nodes = n_nodes + 1
                    n_border = n_border + 1
        work += child_index * n_words


@kernel
def search_bitsets(
    params: SearchParameters,
    columns: np.ndarray,
    widths: np.ndarray,
    n_partners: np.ndarray,
    tree: np.ndarray,
    root: int,
    n_nodes: int,
    n_border: int,
) -> tuple[int, int, int]:
    """Search roots from `root` on in whole-column bitsets, for about `SLICE_WORK` operations.

    Return the next root and the updated `n_nodes` and `n_border`. An infrequent pair is added to
    the border if the rank of its other item is below ``n_partners[root]``.
    """
    n_items, n_words = columns.shape
    stack = _allocate_stack(params, n_items, n_words)
    children, covers, _ = strip_refcounts(stack)
    item_of = np.arange(n_items).astype(np.uint32)
    counts = children[-1]
    work = 0
    while root < n_items and n_nodes - n_border <= params.max_itemsets and work < SLICE_WORK:
        n_children = 0
        n_border_items = n_partners[root]
        cover = columns[root, : widths[2]]
        _count_extensions(params.n_rows, cover, columns, item_of[:root], counts)
        for item in range(root):
            count = i64(counts[item])
            children[0, u64(n_children)] = item
            children[1, u64(n_children)] = count
            n_children += count >= params.min_count
            if item < n_border_items and count < params.min_count:
                write_node(tree, n_nodes, root, item, count, BORDER)
                n_nodes = n_nodes + 1
                n_border = n_border + 1
        for word in range(len(cover)):
            covers[0, word] = cover[word]
        n_nodes, n_border, subtree_work = _search_subtree(
            params, root, np.int64(n_children), columns, item_of, widths, stack, tree, n_nodes,
            n_border,
        )  # fmt: skip
        work += subtree_work + root * n_words
        root += 1
    return root, n_nodes, n_border


@inline
def _gather_rows(
    tid_lists: np.ndarray,
    start: int,
    stop: int,
    row_buffer: np.ndarray,
    root: int,
    separator: int,
    gathered: np.ndarray,
) -> np.int64:
    """Copy the rows that contain `root` to `gathered`, and return the number of values written.

    Each copy is preceded by `separator`. A row in `row_buffer` is a length followed by the roots
    processed so far, which are the more frequent items. `root` is appended to each row after the
    copy.
    """
    n_gathered = np.int64(0)
    for entry in range(start, stop):
        prefetch(row_buffer, tid_lists[u64(min(entry + 16, stop - 1))])
        row = np.int64(tid_lists[u64(entry)])
        length = np.int64(row_buffer[u64(row)]) + 1
        copy_block(gathered, n_gathered, row_buffer, row)
        offset = 16
        while offset < length:
            copy_block(gathered, n_gathered + offset, row_buffer, row + offset)
            offset += 16
        gathered[u64(n_gathered)] = separator
        n_gathered += length
        row_buffer[u64(row)] = length
        row_buffer[u64(row + length)] = root
    return n_gathered


@inline
def _count_partners(
    gathered: np.ndarray, root: int, min_count: int, counts: np.ndarray, frequent: np.ndarray
) -> None:
    """Count the `gathered` items in `counts`, and flag in `frequent` those >= `min_count`."""
    for item in gathered:
        counts[item] += 1
    is_sparse = len(gathered) < root
    for index in range(len(gathered) if is_sparse else root):
        item = u64(gathered[index]) if is_sparse else u64(index)
        if counts[item] >= min_count:
            frequent[item >> u64(6)] |= ONE << (item & u64(63))


@kernel
def search_lists(
    params: SearchParameters,
    starts: np.ndarray,
    stops: np.ndarray,
    tid_lists: np.ndarray,
    row_buffer: np.ndarray,
    gathered: np.ndarray,
    n_partners: np.ndarray,
    tree: np.ndarray,
    root: int,
    n_nodes: int,
    n_border: int,
) -> tuple[int, int, int]:
    """Search like `search_bitsets`, but build each root's bitsets from the rows that contain it.

    ``tid_lists[starts[i]:stops[i]]`` are the offsets in `row_buffer` of the rows with item i.
    """
    n_items = len(starts) - 1
    block_bits = 64 * BLOCK_WORDS
    stack = _allocate_stack(params, n_items, (starts[1] // block_bits + 1) * BLOCK_WORDS)
    children = stack[0]
    covers = stack[1]
    widths = np.full(1, stack[1].shape[1])
    counts = np.zeros(n_items + 1, np.uint32)
    # The row separator and the items that are infrequent with the root map to the dummy columns.
    column_of = (np.arange(n_items + 1) % _DUMMY_COLUMNS).astype(np.uint32)
    item_of = np.empty(n_items + _DUMMY_COLUMNS, np.uint32)
    frequent = np.zeros(n_items // 64 + 1, np.uint64)
    flat_columns = np.empty(0, np.uint64)
    work = 0
    while root < n_items and n_nodes - n_border <= params.max_itemsets and work < SLICE_WORK:
        n_gathered = _gather_rows(
            tid_lists, starts[root], stops[root], row_buffer, root, n_items, gathered
        )
        _count_partners(gathered[:n_gathered], root, params.min_count, counts, frequent)
        for partner in range(n_partners[root]):
            if counts[partner] < params.min_count:
                write_node(tree, n_nodes, root, partner, counts[partner], BORDER)
                n_nodes = n_nodes + 1
                n_border = n_border + 1
        frequent[n_items // 64] &= ~(ONE << u64(n_items % 64))
        n_children = 0
        for word_index in range(root // 64 + 1):
            while frequent[word_index]:
                item = u64(64 * word_index + count_trailing_zeros(frequent[word_index]))
                frequent[word_index] &= frequent[word_index] - ONE
                column = _DUMMY_COLUMNS + n_children
                children[0, n_children] = column
                children[1, n_children] = counts[item]
                column_of[item] = column
                item_of[column] = item
                n_children = n_children + 1

        n_columns = _DUMMY_COLUMNS + n_children
        n_words = 0
        if n_children > 1 and params.max_len > 2:
            n_words = (stops[root] - starts[root]) // block_bits * BLOCK_WORDS + BLOCK_WORDS
        if len(flat_columns) < n_columns * n_words:
            flat_columns = allocate_aligned(1, 2 * n_columns * n_words)[0]
        columns = flat_columns[: n_columns * n_words].reshape((n_columns, n_words))
        if n_words:
            for word in range(n_columns * n_words):
                flat_columns[word] = ZERO
            for word in range(n_words):
                covers[0, word] = ~ZERO
            row = ZERO
            for index in range(n_gathered):
                item = u64(gathered[index])
                row += u64(item == u64(n_items))
                set_bit(columns, column_of[item], row)
        n_nodes, n_border, subtree_work = _search_subtree(
            params, root, np.int64(n_children), columns, item_of, widths, stack, tree, n_nodes,
            n_border,
        )  # fmt: skip

        for child in item_of[_DUMMY_COLUMNS:n_columns]:
            column_of[child] = child % _DUMMY_COLUMNS
        if 8 * n_gathered < root:
            for index in range(n_gathered):
                counts[gathered[index]] = 0
        else:
            for previous_item in range(root):
                counts[previous_item] = 0
        counts[n_items] = 0
        work += subtree_work + 8 * n_gathered
        root += 1
    return root, n_nodes, n_border


@kernel
def extract_itemsets(tree: np.ndarray, ranked_items: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Return the column indices of the itemsets at `nodes`, one row each, padded with -1."""
    sizes = np.empty(len(tree), np.int32)
    width = 1
    for node in range(len(tree)):
        sizes[node] = 1 if node < len(ranked_items) else sizes[tree[node, PARENT]] + 1
    for node in nodes:
        width = max(width, int(sizes[node]))
    items = np.empty((len(nodes), width), np.int32)
    for row in range(len(nodes)):
        ancestor = nodes[row]
        for index in range(width):
            items[row, index] = -1
            if ancestor >= 0:
                items[row, index] = ranked_items[tree[ancestor, ITEM]]
                ancestor = tree[ancestor, PARENT]
    return items
