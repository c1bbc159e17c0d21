"""Read the input of the itemset miners, and reject order lines and lists of items."""

from collections import Counter
from contextvars import ContextVar
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ..._data.adapters.categorical import CategoricalContainer, read_items
from ..._data.adapters.containers import TableContainer
from ..._data.adapters.foreign import as_pandas
from ..._data.adapters.order_lines import find_order_lines, has_too_few_repeats, is_basket_id_column
from ..._data.adapters.tables import LISTS_REMEDY
from ..._data.binary import BinaryMatrix, pack_items

CHECKS_LAYOUT = ContextVar("CHECKS_LAYOUT", default=True)
"""False while a resample is mined, as one in many thousands resembles order lines by chance."""

# A table of numbers with more columns is not checked for order lines.
_MAX_ORDER_LINE_COLUMNS = 30
_MAX_COMPARED_COLUMNS = 5
_MIN_CROSSED_FRACTION = 0.8


def read_item_table(
    X: Any, binarize: float | None = None
) -> tuple[TableContainer | CategoricalContainer, BinaryMatrix]:
    """Return what ``read_binary`` does. Raise ValueError if X has order lines or lists of items."""
    container, entries = read_items(X)
    try:
        matrix = pack_items(container, entries, binarize)
    except ValueError as error:
        frame = as_pandas(X)
        if isinstance(frame, pd.DataFrame) and frame.shape[1] <= _MAX_ORDER_LINE_COLUMNS:
            codes = {name: column.factorize()[0] for name, column in frame.items()}
            if hint := _describe_order_lines(codes):
                raise ValueError(f"{error} {hint}") from None
        raise
    if isinstance(container, CategoricalContainer) and CHECKS_LAYOUT.get():
        if isinstance(X, list | tuple):
            raise ValueError(f"X is a list of lists of text. {LISTS_REMEDY}")
        _check_item_names(container.items.columns)
        _check_layout(container, container.unpack_columns(entries))
    return container, matrix


def _check_item_names(names: pd.Index) -> None:
    if names.has_duplicates:
        ((name, _),) = Counter(names).most_common(1)
        raise ValueError(
            f"Two items would be named {name!r}. Rename a column, or give its values one type."
        )


def _check_layout(container: CategoricalContainer, columns: list[np.ndarray]) -> None:
    """Raise ValueError if the categorical ones of the unpacked `columns` are no attributes."""
    names = container.columns.tolist()
    codes = {names[index]: columns[index] - 1 for index in container.levels}
    if _are_item_lists(list(codes.values()), list(container.levels.values())):
        raise ValueError(
            "Each row of X seems to be a list of items, as its columns share values but no row "
            "repeats one. Convert them with skperm.datasets.to_baskets(X.to_numpy()). If the "
            "columns are attributes, pass pandas.get_dummies(X)."
        )
    if hint := _describe_order_lines(codes):
        raise ValueError(
            f"{hint} If they are something else, move the basket column to the index with "
            "X.set_index."
        )


def _describe_order_lines(codes: dict[Any, np.ndarray]) -> str | None:
    """Return how to convert the table with the columns `codes`, if it looks like order lines."""
    found = find_order_lines(codes)
    if found is None:
        return None
    basket, item = found
    if not is_basket_id_column(basket) and _are_crossed(codes[basket], codes[item]):
        return None
    return (
        "X seems to hold order lines, with an item in each row. Convert them with "
        f"skperm.datasets.to_baskets(X, basket={basket!r}, item={item!r})."
    )


def _are_item_lists(codes: list[np.ndarray], levels: list[pd.Index]) -> bool:
    """Return whether columns look like "item 1", "item 2" and so on.

    Such columns share their `levels`, but a row rarely repeats a value.
    """
    if len(codes) < 2 or _are_crossed(codes[0], codes[1]):
        return False
    all_levels = np.concatenate([column.to_numpy(object) for column in levels])
    numbers, values = pd.factorize(all_levels)
    parts = np.split(numbers, np.cumsum(list(map(len, levels)))[:-1])[:_MAX_COMPARED_COLUMNS]
    cells = [np.append(part, -1)[column] for part, column in zip(parts, codes, strict=False)]
    observed = expected = 0.0
    for first, second in combinations(cells, 2):
        is_known = (first >= 0) & (second >= 0)
        counts = [np.bincount(array[is_known], minlength=len(values)) for array in (first, second)]
        observed += np.count_nonzero(first[is_known] == second[is_known])
        expected += float(counts[0] @ counts[1]) / max(1, is_known.sum())
    # Require many distinct values, because two yes/no columns can be complements.
    return len(values) > 2 * len(cells) and has_too_few_repeats(observed, expected)


def _are_crossed(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether most pairs of two columns' codes occur, and none twice, as in a design.

    Subjects by visits and a league's fixtures are such tables.
    """
    second_count = int(second.max()) + 1
    pair_count = (int(first.max()) + 1) * second_count
    if not _MIN_CROSSED_FRACTION * pair_count <= len(first) <= pair_count:
        return False
    return len(np.unique(first * np.int64(second_count) + second)) == len(first)
