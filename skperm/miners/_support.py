"""The support threshold that all frequent pattern miners share."""

import math
from numbers import Integral
from typing import Any

from .._checks import check_count, check_real


def compute_min_count(min_support: Any, n_rows: int) -> int:
    """Return `min_support` as a row count. A float is a fraction of `n_rows`, rounded up."""
    if isinstance(min_support, Integral):
        return check_count(min_support, "min_support")
    try:
        fraction = check_real(min_support, "min_support", 0, 1, "right")
    except ValueError as error:
        raise ValueError(f"{error} Give a fraction as a float, or a count as an integer.") from None
    # Convert via the shortest decimal representation, so that float32 0.07 of 100 rows is 7.
    fraction = float(str(min_support)) if hasattr(min_support, "dtype") else fraction
    return max(1, math.ceil(fraction * n_rows * (1 - 1e-12)))
