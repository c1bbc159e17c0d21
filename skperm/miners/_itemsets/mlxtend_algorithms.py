"""Run mlxtend's itemset algorithms on any table."""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from ..._data.adapters.categorical import get_item_container
from ..._data.adapters.containers import make_sparse_frame
from ..._data.binary import BinaryMatrix
from .item_input import read_item_table
from .itemset_search import ItemsetSearch, SearchResult, TooManyItemsetsError
from .itemset_table import ItemsetTable, concatenate_tables, get_item_indices

ALGORITHMS = ("apriori", "fpgrowth", "fpmax", "hmine")
_MAX_DENSE_CELLS = 2**27


@cache
def _import_algorithm(name: str) -> Callable[..., pd.DataFrame]:
    with warnings.catch_warnings():  # the import changes the global filters
        from mlxtend import frequent_patterns
    return getattr(frequent_patterns, name)


def _build_bool_frame(matrix: BinaryMatrix, columns: np.ndarray | slice) -> pd.DataFrame:
    """Return `columns` of `matrix` as a boolean DataFrame, sparse above `_MAX_DENSE_CELLS` cells.

    The column labels are a range index, because mlxtend fails on several types of column name.
    """
    values = matrix.to_entries().to_sparse(bool)[:, columns]
    if values.shape[0] * values.shape[1] > _MAX_DENSE_CELLS:
        return make_sparse_frame(values)
    return pd.DataFrame(values.toarray(), copy=False)


def mine_with_mlxtend(name: str, matrix: BinaryMatrix, search: ItemsetSearch) -> SearchResult:
    """Mine `matrix` with mlxtend's algorithm `name`, within the limits of `search`."""
    if name != "fpmax":
        # The built-in search detects faster that `max_itemsets` is exceeded.
        search = search.mine_tree(matrix).search
    limits = search.limits
    if len(search.ranked) == 0:
        return SearchResult(search, search.mine_tree(matrix).to_table())
    frame = _build_bool_frame(matrix, search.ranked)
    if limits.max_len > 2 and limits.get_min_count(3) > limits.min_count:
        long_itemsets = _run_algorithm(name, frame, limits.get_min_count(3), limits.max_len)
        result = concatenate_tables(
            _run_algorithm(name, frame, limits.min_count, 2), long_itemsets[long_itemsets.sizes > 2]
        )
    else:
        result = _run_algorithm(name, frame, limits.min_count, limits.max_len)
    if len(result.supports) > limits.max_itemsets:
        raise TooManyItemsetsError.from_limits(limits)
    items = np.where(result.items < 0, -1, search.ranked[result.items]).astype(np.int32)
    return SearchResult(search, ItemsetTable(items, result.supports))


def _run_algorithm(name: str, frame: pd.DataFrame, min_count: int, max_len: int) -> ItemsetTable:
    """Return the itemsets that mlxtend's algorithm `name` finds, as column indices in `frame`."""
    # The algorithms round a fraction differently; min_count - 0.5 rows is correct for all of them.
    result = _import_algorithm(name)(
        frame, min_support=(min_count - 0.5) / len(frame), max_len=max_len
    )
    items = get_item_indices(result["itemsets"].tolist(), range(frame.shape[1]))
    supports = np.rint(result["support"].to_numpy(float) * len(frame)).astype(np.int64)
    return ItemsetTable(items, supports)


@dataclass(frozen=True)
class MlxtendFunction:
    """A wrapper that lets an mlxtend algorithm accept every table format that skperm accepts."""

    function: partial

    def __call__(self, X: Any, **params: Any) -> pd.DataFrame:
        container, matrix = read_item_table(X)
        result = self.function(_build_bool_frame(matrix, slice(None)), **params)
        if {**self.function.keywords, **params}.get("use_colnames"):
            items = get_item_indices(result["itemsets"].tolist(), range(matrix.shape[1]))
            result["itemsets"] = ItemsetTable(items, np.empty(0)).to_patterns(
                get_item_container(container).columns
            )
        return result


def adapt_mlxtend(miner: Any) -> Any:
    """Wrap `miner` if it is an mlxtend algorithm or a partial of one, or else return it as is."""
    function = miner.func if isinstance(miner, partial) else miner
    # If `miner` is an mlxtend function, mlxtend is already imported.
    module = sys.modules.get("mlxtend.frequent_patterns")
    if module is not None and any(function is getattr(module, name) for name in ALGORITHMS):
        return MlxtendFunction(partial(miner))
    return miner
