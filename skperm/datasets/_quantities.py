"""Find the column of quantities in order lines, and the lines that are purchases."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ._text import MISSING

_QUANTITY_NAME = re.compile(
    r"((order|item|product|sales)[\W_]*)?(quantity|qty|units)\.?([\W_]*(ordered|sold|purchased))?",
    re.IGNORECASE,
)
# Only the sign matters, so a decimal comma need not be told from a thousands separator.
_DIGIT_SEPARATOR = re.compile(r"(?<=\d)[,.' \u202f](?=\d)")


def find_quantity_names(names: Iterable[Any]) -> list[Any]:
    """Return the one of `names` that denotes a quantity, if any; raise ValueError for several."""
    found = [name for name in names if _QUANTITY_NAME.fullmatch(str(name).strip())]
    if len(found) > 1:
        raise ValueError(
            f"The columns {found} may each hold the quantity. Choose one, as in "
            f"quantity={found[0]!r}, or pass quantity=None."
        )
    return found


def find_purchases(quantities: Any, name: Any) -> np.ndarray:
    """Return whether each of `quantities`, the column `name`, is positive and not missing."""
    column = pd.Series(quantities)
    if column.dtype == object:
        # Cells such as lists are not hashable.
        column = column.map(str, na_action="ignore")
    if column.dtype.kind in "biuf":
        return (column > 0).to_numpy(bool, na_value=False)
    codes, values = pd.factorize(column)
    return np.array([*(_is_positive(str(value), name) for value in values), False])[codes]


def _is_positive(text: str, name: Any) -> bool:
    """Return whether `text`, from the column `name`, is a positive number."""
    if text.strip() in MISSING:
        return False
    try:
        return float(_DIGIT_SEPARATOR.sub("", text).replace("\u2212", "-")) > 0
    except ValueError:
        raise ValueError(
            f"The quantity column {name!r} has {text!r}, which is not a number. Correct it, or "
            "pass quantity=None to count every line as a purchase."
        ) from None
