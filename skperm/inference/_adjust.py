"""Adjust p-values that were computed one hypothesis at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special, stats

from .._checks import check_choice, check_count

METHODS = ("bonferroni", "holm", "bh", "by", "layered")


def adjust_pvalues(
    p: ArrayLike,
    method: str,
    n_hypotheses: int | Mapping[Any, int] | None = None,
    *,
    layers: ArrayLike | None = None,
) -> np.ndarray | pd.Series:
    """Adjust p-values for the number of hypotheses.

    If the patterns were mined from the data that gave their p-values, `n_hypotheses` must count
    every pattern that the miner could have returned, not only those that it did.

    Parameters
    ----------
    p : array-like or Series of shape (n_pvalues,)
    method : {"bonferroni", "holm", "bh", "by", "layered"}
        "bonferroni", "holm" and Webb's "layered" critical values control the family-wise error
        rate. Benjamini-Yekutieli ("by") controls the false discovery rate, as does
        Benjamini-Hochberg ("bh") for independent or positively dependent p-values.
    n_hypotheses : int, mapping or None, default=None
        The size of the whole family; those missing from `p` count as 1. None means that `p` is
        the whole family. For "layered", a mapping from every layer that was searched to its
        size: each layer gets an equal part of the error rate.
    layers : array-like of shape (n_pvalues,) or None, default=None
        For "layered", each p-value's layer, such as the number of items in its itemset.

    Returns
    -------
    ndarray, or a Series with the index of `p`

    Examples
    --------
    >>> from skperm import adjust_pvalues
    >>> adjust_pvalues([0.01, 0.04, 0.03], "holm")
    array([0.03, 0.06, 0.06])
    >>> adjust_pvalues([1e-4, 1e-4], "layered", {2: 45, 3: 120}, layers=[2, 3])
    array([0.009, 0.024])
    """
    check_choice(method, "method", METHODS)
    values = _read_pvalues(p)
    if method == "layered":
        adjusted = values * _compute_layer_factors(layers, n_hypotheses, len(values))
    elif layers is not None:
        raise ValueError(f"layers is only for method='layered'; got method={method!r}.")
    else:
        size = len(values) if n_hypotheses is None else n_hypotheses
        size = check_count(size, "n_hypotheses", len(values))
        adjusted = _adjust_family(values, method, float(size)) if len(values) else values
    adjusted = np.minimum(adjusted, 1)
    return pd.Series(adjusted, p.index, name=p.name) if isinstance(p, pd.Series) else adjusted


def compute_harmonic_number(count: Any) -> Any:
    """Return 1 + 1/2 + ... + 1/count."""
    return special.digamma(count + 1) + np.euler_gamma


def _adjust_family(values: np.ndarray, method: str, size: float) -> np.ndarray:
    """Return `values` adjusted by `method` for a family of `size` hypotheses, not capped at 1."""
    if method == "bonferroni":
        return values * size
    if method == "holm":
        order = np.argsort(values)
        adjusted = np.empty_like(values)
        adjusted[order] = np.maximum.accumulate(values[order] * (size - np.arange(len(values))))
        return adjusted
    # The missing p-values of 1 change only the constant factor.
    growth = (
        size
        / len(values)
        * (
            compute_harmonic_number(size) / compute_harmonic_number(len(values))
            if method == "by"
            else 1
        )
    )
    return np.atleast_1d(stats.false_discovery_control(values, method=method)) * growth


def _read_pvalues(p: ArrayLike) -> np.ndarray:
    try:
        values = np.array(p, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"p must hold numbers: {error}") from None
    if values.ndim != 1:
        raise ValueError(f"p must have one dimension; got shape {values.shape}.")
    if not (is_valid := (values >= 0) & (values <= 1)).all():
        first = is_valid.argmin()
        raise ValueError(
            f"p must lie between 0 and 1, but holds {values[first]} at position {first}."
        )
    return values


def _compute_layer_factors(layers: Any, sizes: Any, n_pvalues: int) -> np.ndarray:
    """Return for each p-value the number of layers times the size of its layer."""
    if not isinstance(sizes, Mapping) or not pd.api.types.is_list_like(layers, allow_sets=False):
        raise ValueError(
            "method='layered' needs each p-value's layer in layers, and n_hypotheses as a mapping "
            "from every layer searched to its number of possible patterns."
        )
    labels = pd.Series(list(layers), dtype=object)
    if len(labels) != n_pvalues:
        raise ValueError(
            f"layers must have one entry for each of {n_pvalues} p-values; got {len(labels)}."
        )
    for layer, count in labels.value_counts(dropna=False).items():
        if layer not in sizes:
            raise ValueError(f"n_hypotheses has no size for the layer {layer!r}.")
        check_count(sizes[layer], f"n_hypotheses[{layer!r}]", count)
    return len(sizes) * np.array([float(sizes[layer]) for layer in labels])
