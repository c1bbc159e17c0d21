"""Find where a distance curve levels off, if its slow tail hides a sharp plateau."""

import numpy as np
from scipy.optimize import isotonic_regression


def find_plateau_step(
    distances: dict[int, np.ndarray], lookahead_factor: float, fraction: float
) -> float | None:
    """Return the first t whose distance is `fraction` of that at ``lookahead_factor * t``, or None.

    `distances` maps a step count to the distances of the pilot chains from X.
    """
    steps = np.array(list(distances))
    curve = isotonic_regression(np.mean(list(distances.values()), axis=1)).x
    candidates = np.geomspace(0.5, steps[-1] / lookahead_factor, 200)
    current, later = (
        np.interp(factor * candidates, steps, curve) for factor in (1, lookahead_factor)
    )
    has_plateaued = (current >= fraction * later) & (later > 0)
    return float(candidates[has_plateaued.argmax()]) if has_plateaued.any() else None
