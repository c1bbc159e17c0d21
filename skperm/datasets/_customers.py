"""Find the column of customers in order lines, and add it to the index of the baskets."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._data.customers import CUSTOMER_LEVEL

_CUSTOMER_NAME = re.compile(
    r"(customer|cust|client|household|member|shopper|user)"
    r"[\W_]*((?P<id>id|no|nr|num|number|key|code)|name)?",
    re.IGNORECASE,
)
# A column such as "member" that has only these values is a boolean flag, not a customer id.
_FLAG_VALUES = {"true", "false", "yes", "no", "y", "n", "0", "1", "0.0", "1.0"}


class CustomerColumns(NamedTuple):
    """The candidate customer columns by name, each with one value per input line."""

    columns: Mapping[Any, Any]
    is_explicit: bool


def is_auto(customer: Any) -> bool:
    """Return whether `customer` is the string "auto"."""
    return isinstance(customer, str) and customer == "auto"


def find_customer_names(names: Iterable[Any]) -> list[Any]:
    """Return the `names` that denote a customer. If some denote an id, return only those."""
    matches = {name: _CUSTOMER_NAME.fullmatch(str(name).strip()) for name in names}
    id_names = [name for name, match in matches.items() if match and match["id"]]
    return id_names or [name for name, match in matches.items() if match]


def add_customer_level(index: pd.Index, rows: np.ndarray, candidates: CustomerColumns) -> pd.Index:
    """Return `index` with a last level of customers, if `candidates` has any.

    Input line i belongs to the basket ``index[rows[i]]``. A column that was not named explicitly is
    taken only if some customer has several baskets.
    """
    customers_by_name = {}
    for name, column in candidates.columns.items():
        customers = _get_basket_customers(index, rows, name, column, candidates.is_explicit)
        if customers is not None and (candidates.is_explicit or customers.dropna().has_duplicates):
            customers_by_name[name] = customers
    if len({customers.factorize()[0].tobytes() for customers in customers_by_name.values()}) > 1:
        raise ValueError(
            f"The columns {list(customers_by_name)} may each identify the customer. Choose one, "
            f"as in customer={next(iter(customers_by_name))!r}, or pass customer=None."
        )
    if not customers_by_name:
        return index
    name, customers = next(iter(customers_by_name.items()))
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    if CUSTOMER_LEVEL not in index.names:
        return pd.MultiIndex.from_arrays([*levels, customers.rename(CUSTOMER_LEVEL)])
    if name != CUSTOMER_LEVEL:
        raise ValueError(
            f"customer={name!r} needs the index level {CUSTOMER_LEVEL!r}, but a basket column has "
            "that name. Rename that column."
        )
    return index


def _get_basket_customers(
    index: pd.Index, rows: np.ndarray, name: Any, column: Any, is_explicit: bool
) -> pd.Index | None:
    """Return each basket's value in `column`; raise ValueError if a basket has several values.

    Unless `is_explicit`, return None if `column` contains flags, or if it varies within more than
    half of the baskets that have several non-missing lines.
    """
    codes, ids = pd.factorize(pd.Series(column).replace(["", "NA", "NULL"], None))
    if not is_explicit and {str(value).lower() for value in ids[:3]} <= _FLAG_VALUES:
        return None
    is_known = codes >= 0
    known_rows = rows[is_known]
    basket_codes = np.full(len(index), -1)
    basket_codes[known_rows] = codes[is_known]
    conflicting_rows = np.unique(known_rows[basket_codes[known_rows] != codes[is_known]])
    if not len(conflicting_rows):
        return pd.Index(ids.array.take(basket_codes, allow_fill=True))
    if not is_explicit and 2 * len(conflicting_rows) > np.count_nonzero(
        np.bincount(known_rows) > 1
    ):
        return None
    raise ValueError(
        f"The basket {index.tolist()[conflicting_rows[0]]!r} has several values in the customer "
        f"column {name!r}. Correct them, add that column to basket, or pass customer=None."
    )
