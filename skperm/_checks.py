"""Parameter checks that ``sklearn.utils.check_scalar`` does not cover."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from sklearn.utils import check_scalar


def check_choice(value: Any, name: str, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_count(value: Any, name: str, min_value: int = 1) -> int:
    """Return `value` as an int. It must be an integer of at least `min_value`, and not a bool."""
    if isinstance(value, bool):
        raise TypeError(f"{name} must be an integer; got {value}.")
    return int(check_scalar(value, name, Integral, min_val=min_value))


def check_real(
    value: Any,
    name: str,
    min_value: float | None,
    max_value: float | None,
    include_boundaries: str = "both",
) -> float:
    """Return `value` as a float. It must be a number within the bounds, and not NaN or a bool."""
    if isinstance(value, bool) or (isinstance(value, Real) and math.isnan(value)):
        raise ValueError(f"{name} must be a number; got {value}.")
    check_scalar(
        value,
        name,
        Real,
        min_val=min_value,
        max_val=max_value,
        include_boundaries=include_boundaries,
    )
    return float(value)


def check_auto_or_count(value: Any, name: str, min_value: int = 1) -> int | None:
    """Return None for "auto", or `value` as an int of at least `min_value`. Reject all else."""
    if not isinstance(value, str):
        return check_count(value, name, min_value)
    if value != "auto":
        raise ValueError(f"{name} must be 'auto' or an integer; got {value!r}.")
    return None


def check_pair(value: Any, name: str) -> tuple[int, int]:
    """Return `value` as positive counts (rows, columns). A single integer is used for both."""
    pair = (value, value) if isinstance(value, Integral) else value
    if isinstance(pair, str) or not isinstance(pair, Collection) or len(pair) != 2:
        raise ValueError(f"{name} must be an integer or a pair (rows, columns); got {value!r}.")
    rows, columns = pair
    return check_count(rows, name), check_count(columns, name)
