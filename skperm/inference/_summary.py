"""The derived columns of a summary, and its conversion to text."""

import numpy as np
import pandas as pd

from .._data.labels import format_pattern
from ..base import Columns


def format_summary(table: pd.DataFrame, as_text: bool) -> pd.DataFrame:
    """Return `table`, with its object columns converted to strings if `as_text`."""
    if not as_text:
        return table
    names = [name for name, dtype in table.dtypes.items() if dtype.kind == "O"]
    texts = {
        name: [None if x is None else format_pattern(x) for x in table[name]] for name in names
    }
    return table.assign(**{name: pd.array(text, "string") for name, text in texts.items()})


def compute_directions(scores: np.ndarray, extremes: np.ndarray, columns: Columns) -> np.ndarray:
    """Return "greater" or "less" for each of `scores`, relative to the resamples' `extremes`."""
    low, high = (np.median(tail[np.isfinite(tail)].tolist() or 0) for tail in extremes.T)
    if "z" in columns:
        deviations = columns["z"]
    elif low < 0 < high:
        deviations = scores
    else:
        deviations = scores - (low + high) / 2
        if "expected_support" in columns:
            excess = columns["support"] - columns["expected_support"]
            deviations = np.where((low <= scores) & (scores <= high), excess, deviations)
    return np.where(deviations < 0, "less", "greater").astype(object)


def compute_effect_sizes(
    scores: np.ndarray, tails: np.ndarray, signs: tuple[int, ...]
) -> np.ndarray:
    """Return by how many standard deviations each score lies beyond the mean of a row of `tails`.

    Infinite entries, from resamples with no pattern, are ignored. A constant row counts as std 1.
    """
    effects = []
    for sign, tail in zip(signs, tails, strict=True):
        finite = tail[np.isfinite(tail)]
        mean = finite.mean() if finite.size else 0.0
        std = finite.std() if finite.size else 0.0
        effects.append(sign * (scores - mean) / (std if std > 1e-12 * abs(mean) else 1))
    return np.max(effects, axis=0)
