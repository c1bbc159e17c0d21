"""Convert order lines, or lists of items, to a table with a column for each item."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._data.adapters.containers import make_sparse_frame
from .._data.adapters.foreign import as_foreign, as_pandas
from .._data.adapters.order_lines import find_item_names, is_basket_id_column
from .._data.adapters.registry import get_column_names
from .._data.labels import make_natural_sort_key, make_object_array
from ._customers import CustomerColumns, add_customer_level, find_customer_names, is_auto
from ._quantities import find_purchases, find_quantity_names
from ._text import normalize_text


def to_baskets(
    data: Any,
    basket: Any = None,
    item: Any = None,
    *,
    customer: Any = "auto",
    quantity: Any = "auto",
    ignore_case: bool | None = None,
) -> pd.DataFrame:
    """Convert order lines, or lists of items, to the table that miners and nulls take.

    An item that is twice in a basket counts once, and spaces around its name are ignored. A
    missing item is left out, but its basket is kept. Rows of lists are separate baskets, unless
    they have the same id in a basket column, or in an index with a name such as "order_id".

    Parameters
    ----------
    data : table, or sequence, Series or mapping of lists
        A pandas, polars or pyarrow table has an item, or a list of items, in each row.
    basket : column name, list of names or None, default=None
        The basket id columns, such as "order_id" or ``["customer", "date"]``. With None, it is
        the one column with such a name, or else the other of two columns.
    item : column name or None, default=None
        With None, it is the one column with a name like "item" or "product", or else the other or
        the second of two columns.
    customer : column name, "auto" or None, default="auto"
        The column of the customer ids. The nulls then randomize within customers, so that one
        customer's repeat purchases are not reported as associations. "auto" takes a column with a
        name like "customer_id", "household", "member" or "user", if it is constant within baskets
        and repeats between them.
    quantity : column name, "auto" or None, default="auto"
        The column of the quantities. A line with no positive quantity, such as a return, is no
        purchase: its item is treated as missing. "auto" takes a column with a name like
        "quantity", "qty" or "units".
    ignore_case : bool or None, default=None
        Whether "Tea" and "tea" are one item. With None, such a pair is an error.

    Returns
    -------
    DataFrame
        Sparse, with 0 and 1 as uint8, since scikit-learn's estimators fail on sparse booleans. Its
        index holds the basket ids in order of appearance, so that strata can be aligned with it,
        and any customers in a last level "customer". The items are sorted.

    Examples
    --------
    >>> import pandas as pd
    >>> from skperm.datasets import to_baskets
    >>> lines = pd.DataFrame({"order_id": [7, 7, 9], "product": ["tea", "milk", "tea"]})
    >>> to_baskets(lines).sparse.to_dense().to_dict("index")
    {7: {'milk': 1, 'tea': 1}, 9: {'milk': 0, 'tea': 1}}
    """
    names = get_column_names(data)
    if names is None:
        optional = (customer, quantity)
        if basket is not None or item is not None or any(map(_is_column_name, optional)):
            raise TypeError(
                "basket, item, customer and quantity name columns, but data is a "
                f"{type(data).__name__}."
            )
        if isinstance(data, Mapping):
            data = pd.Series(data, dtype=object)
        elif (series := as_foreign(data)) is not None:
            data = series.to_list()
        index = data.index if isinstance(data, pd.Series) else None
        return convert_item_lists(data, index, _has_basket_ids(index), ignore_case)
    id_columns, item = _choose_columns(names, basket, item)
    others = [name for name in names if name != item and names.count(name) == 1]
    customer_names = _choose_optional_columns(others, "customer", customer, find_customer_names)
    others = [name for name in others if name not in id_columns]
    quantity_names = _choose_optional_columns(others, "quantity", quantity, find_quantity_names)
    data = as_pandas(data, [*id_columns, item, *customer_names, *quantity_names])
    customers = CustomerColumns(
        {name: data[name] for name in customer_names}, not is_auto(customer)
    )
    items = data[item]
    is_purchase = [find_purchases(data[name], name) for name in quantity_names]
    if _contains_lists(items):
        index = data.set_index(id_columns).index if id_columns else data.index
        for mask in is_purchase:
            items = [cell if flag else () for cell, flag in zip(items, mask, strict=True)]
        has_ids = bool(id_columns) or _has_basket_ids(index)
        return convert_item_lists(items, index, has_ids, ignore_case, customers)
    if not id_columns:
        raise ValueError(f"Name the column that identifies a basket, as in basket={names[0]!r}.")
    rows, index = _factorize_basket_ids(
        pd.MultiIndex.from_frame(data[id_columns]) if id_columns[1:] else data[id_columns[0]]
    )
    index = add_customer_level(index, rows, customers)
    for mask in is_purchase:
        rows = rows[mask]
        items = items[mask]
    return _build_basket_table(rows, items, index, ignore_case)


def _is_column_name(value: Any) -> bool:
    return value is not None and not is_auto(value)


def _has_basket_ids(index: pd.Index | None) -> bool:
    """Return whether `index` is named for basket ids, so that equal labels are one basket."""
    return index is not None and any(map(is_basket_id_column, index.names))


def _choose_optional_columns(
    names: list[Any], parameter: str, value: Any, find_names: Callable[[list[Any]], list[Any]]
) -> list[Any]:
    """Return the `names` that `value` selects: none for None, and by `find_names` for "auto"."""
    if not _is_column_name(value):
        return [] if value is None else find_names(names)
    if value not in names:
        raise ValueError(
            f"{parameter}={value!r} must be one column other than the item column: {names[:20]}."
        )
    return [value]


def _contains_lists(items: pd.Series) -> bool:
    """Return whether the first non-missing value of `items` is list-like."""
    if not (items.dtype == object or isinstance(items.dtype, pd.ArrowDtype)):
        return False
    cells = (cell for cell in items if pd.api.types.is_list_like(cell) or not pd.isna(cell))
    return pd.api.types.is_list_like(next(cells, None))


def _choose_columns(names: list[Any], basket: Any, item: Any) -> tuple[list[Any], Any]:
    """Return the basket id columns (possibly none) and the item column, from `names`.

    `basket` and `item` are validated, or inferred if they are None.
    """
    id_columns = basket if isinstance(basket, list) else [basket] * (basket is not None)
    for name in [*id_columns, *[item] * (item is not None)]:
        if names.count(name) != 1:
            raise ValueError(
                f"There must be one column {name!r}, but the columns are {names[:20]}."
            )
    if item in id_columns:
        raise ValueError(f"basket and item must be different columns; both have {item!r}.")
    if not id_columns:
        id_columns = [name for name in names if is_basket_id_column(name) and name != item]
        id_columns = id_columns if len(id_columns) == 1 else []
    if item is None:
        others = [name for name in names if name not in id_columns]
        candidates = find_item_names(others) or (others[-1:] if len(names) <= 2 else [])
        if len(candidates) != 1:
            raise ValueError(
                f"Say which of the columns {names[:20]} are the baskets and the items, as in "
                f"basket={(id_columns or names)[0]!r}, item={(candidates or others)[-1]!r}."
            )
        item = candidates[0]
    return id_columns or [name for name in names if name != item and len(names) == 2], item


def convert_item_lists(
    lists: Iterable[Any],
    index: pd.Index | None,
    merge_equal_ids: bool,
    ignore_case: bool | None,
    customers: CustomerColumns | None = None,
) -> pd.DataFrame:
    """Return the sparse DataFrame of the item `lists`, whose labels are `index`."""
    lists = [items if type(items) is list else _validate_item_list(items) for items in lists]
    rows = np.arange(len(lists))
    if index is None or index.is_unique or not merge_equal_ids:
        index = pd.RangeIndex(len(lists)) if index is None else index
    else:
        rows, index = _factorize_basket_ids(index)
    if customers is not None:
        index = add_customer_level(index, rows, customers)
    items = make_object_array(list(chain.from_iterable(lists)))
    return _build_basket_table(rows.repeat(list(map(len, lists))), items, index, ignore_case)


def _validate_item_list(items: Any) -> Any:
    """Return `items` as a sized collection, which is empty if `items` is a missing value."""
    if pd.api.types.is_list_like(items):
        return items if hasattr(items, "__len__") else list(items)
    if pd.isna(items):
        return ()
    raise ValueError(
        f"Each basket must be a list of items; got {items!r}. Split text first, as str.split does, "
        "or read a file with read_baskets."
    )


def _factorize_basket_ids(ids: Any) -> tuple[np.ndarray, pd.Index]:
    """Return the row index of each of `ids`, and the unique ids in order of appearance."""
    rows, index = ids.factorize()
    is_missing = np.min(ids.codes, axis=0) < 0 if index.nlevels > 1 else rows < 0
    if is_missing.any():
        raise ValueError(
            f"The line at position {is_missing.argmax()} has no basket id. Drop such lines, or "
            "fill them in, as ffill() does."
        )
    if isinstance(index, pd.CategoricalIndex):
        index = index.astype(index.categories.dtype)
    return rows, index.set_names(ids.names if index.nlevels > 1 else ids.name)


def _build_basket_table(
    rows: np.ndarray, items: Any, index: pd.Index, ignore_case: bool | None
) -> pd.DataFrame:
    """Return a sparse DataFrame that is 1 at each pair (rows[i], items[i]).

    Missing and empty items are skipped.
    """
    codes, values = pd.factorize(items)
    normalized_names = [_normalize_item_name(value, ignore_case) for value in values.tolist()]
    names = sorted(set(normalized_names) - {""}, key=lambda name: make_natural_sort_key(str(name)))
    if not names:
        raise ValueError("There are no baskets with any item.")
    if ignore_case is None:
        _check_name_collisions(names)
    positions_by_name = {name: position for position, name in enumerate(names)}
    columns = np.array(
        [*(positions_by_name.get(name, -1) for name in normalized_names), -1], np.int32
    )[codes]
    if np.any(is_missing := columns < 0):
        rows = rows[~is_missing]
        columns = columns[~is_missing]
    cells = np.ones(len(rows), bool), (rows.astype(np.int32), columns)
    # Repeated items are summed as booleans, so that they count once.
    frame = make_sparse_frame(sparse.csc_array(cells, (len(index), len(names))).astype(np.uint8))
    frame.index = index
    # pandas would convert integers to floats if any name is a float.
    dtype = object if any(isinstance(name, float) for name in names) else None
    frame.columns = pd.Index(names, dtype, tupleize_cols=False)
    return frame


def _normalize_item_name(value: Any, ignore_case: bool | None) -> Any:
    """Return `value` normalized and stripped if it is text, or as an int if it is an integral
    float.
    """
    if isinstance(value, str):
        return normalize_text(value.casefold() if ignore_case else value).strip()
    # pandas converts an integer column with missing values to float.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _check_name_collisions(names: list[Any]) -> None:
    """Raise ValueError if two of `names` differ only in case, or only in type as 1 and "1" do."""
    names_by_casefold: dict[str, Any] = {}
    for name in names:
        if (first_name := names_by_casefold.setdefault(str(name).casefold(), name)) == name:
            continue
        if str(first_name) == str(name):
            raise ValueError(
                f"The items {first_name!r} and {name!r} differ only in type. Convert one."
            )
        raise ValueError(
            f"The items {first_name!r} and {name!r} differ only in case. Pass ignore_case=True to "
            "merge such items, or ignore_case=False to keep them apart."
        )
