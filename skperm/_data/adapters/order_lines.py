"""Detect the basket and item columns of order lines, by their names or their contents."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

_NUMBER = r"[\W_]*(id|no|nr|num|number|key|code)"
_BASKET_NAME = re.compile(
    rf"(order|bill|trans|txn|sale){_NUMBER}|tid"
    rf"|(basket|transaction|invoice|receipt|cart|session|ticket)({_NUMBER})?",
    re.IGNORECASE,
)
_ITEM_NAME = re.compile(
    rf"(item|product|article|sku|stock)s?({_NUMBER}|[\W_]*(name|description))?|description",
    re.IGNORECASE,
)
_ITEM_GROUP_NAME = re.compile(r"(item|product|article)[\W_]*(type|category|group)", re.IGNORECASE)
_MIN_BASKETS = 20
_MIN_EXPECTED_REPEATS = 8


def is_basket_id_column(name: Any) -> bool:
    return bool(_BASKET_NAME.fullmatch(str(name).strip()))


def is_item_column(name: Any) -> bool:
    return bool(_ITEM_NAME.fullmatch(str(name).strip()))


def find_item_names(names: Collection[Any]) -> list[Any]:
    """Return the `names` that denote an item or, if none does, a type of item."""
    group_names = [name for name in names if _ITEM_GROUP_NAME.fullmatch(str(name).strip())]
    return list(filter(is_item_column, names)) or group_names


def find_order_lines(codes: dict[Any, np.ndarray]) -> tuple[Any, Any] | None:
    """Return the names of the basket id column and the item column, or None if there are none.

    `codes` maps each column name to its factorized values. If the names do not identify the
    columns, select a pair with far fewer duplicate (basket, item) rows than independence predicts.
    """
    counts = {name: np.bincount(column[column >= 0]) for name, column in codes.items()}
    for basket in sorted(
        codes, key=lambda name: (not is_basket_id_column(name), is_item_column(name))
    ):
        sizes = counts[basket]
        # Prefer a column named like an item, and then the one with the most distinct values.
        item_candidates = sorted(
            codes.keys() - {basket}, key=lambda n: (not is_item_column(n), -len(counts[n]))
        )
        if not item_candidates or sizes.max(initial=0) < 2:
            continue
        if is_basket_id_column(basket) and (
            is_item_column(item_candidates[0]) or len(sizes) >= _MIN_BASKETS
        ):
            return basket, item_candidates[0]
        for item in item_candidates if len(sizes) >= _MIN_BASKETS else ():
            is_known = (codes[basket] >= 0) & (codes[item] >= 0)
            pairs = codes[basket][is_known] * np.int64(len(counts[item])) + codes[item][is_known]
            fractions = counts[item] / max(1, int(counts[item].sum()))
            if has_too_few_repeats(
                _count_pairs(np.unique_counts(pairs).counts),
                _count_pairs(sizes) * np.sum(fractions**2),
            ):
                return basket, item
    return None


def _count_pairs(counts: np.ndarray) -> float:
    """Return the number of unordered pairs within groups of sizes `counts`."""
    return float(counts @ (counts - 1.0)) / 2


def has_too_few_repeats(observed: float, expected: float) -> bool:
    """Return whether `expected` is at least 8 and `observed` at most ``expected / 4 - 2``."""
    return expected >= _MIN_EXPECTED_REPEATS and observed <= expected / 4 - 2
