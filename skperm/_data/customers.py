"""Read the customers that a table declares in its index."""

from typing import Any

import numpy as np
import pandas as pd

CUSTOMER_LEVEL = "customer"


def read_customers(container: Any) -> np.ndarray | None:
    """Return each row's customer, numbered from 0, or None if the index has no customer level.

    A row with a missing id has a customer of its own.
    """
    index = getattr(container, "index", None)
    if index is None or CUSTOMER_LEVEL not in index.names:
        return None
    customers, ids = pd.factorize(index.get_level_values(CUSTOMER_LEVEL))
    is_missing = customers < 0
    customers[is_missing] = len(ids) + np.arange(is_missing.sum())
    return customers


def compute_customer_strata(customers: np.ndarray) -> np.ndarray:
    """Return a stratum for each repeat customer, and a shared one for all customers with one row.

    A stratum of one row cannot be randomized. Customers with two rows are not pooled, because
    their repeated purchases would count as independent evidence.
    """
    is_repeat = np.bincount(customers)[customers] > 1
    return pd.factorize(np.where(is_repeat, customers, -1))[0].astype(np.int64)
