"""Axes, colors and labels that all plots share."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted
lazy from matplotlib import pyplot  # the import is slow and selects a backend

from .._pipelines import get_last_step
from ..nulls._base import BaseNull

NULL_COLOR = "#9ecae1"
SIGNIFICANT_COLOR = "#d55e00"
DEFAULT_COLOR = "#555555"
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def resolve_axes(ax: Any, n_panels: int = 1) -> Any:
    """Return `ax`, which must have `n_panels` Axes, or a new figure's Axes if it is None."""
    if ax is None:
        size = (6.4 if n_panels == 1 else 9, 4.4)
        return pyplot.subplots(1, n_panels, figsize=size, layout="constrained")[1]
    if np.size(ax) != n_panels:
        raise ValueError(f"ax must hold {n_panels} Axes; got {np.size(ax)}.")
    return ax


def make_display(ax: Any, **artists: Any) -> Bunch:
    """Return a Bunch of `artists` with ``ax_`` and ``figure_``."""
    return Bunch(ax_=ax, figure_=np.ravel(ax)[0].figure, **artists)


def get_fitted_estimator(estimator: Any, attribute: str, description: str) -> Any:
    """Return the fitted `estimator`, or its last step if it is a Pipeline.

    Raise TypeError if it lacks `attribute`. `description` names the expected type in the message.
    """
    estimator = get_last_step(estimator)
    check_is_fitted(estimator)
    if not hasattr(estimator, attribute):
        raise TypeError(f"This plot needs {description}; got {type(estimator).__name__}.")
    return estimator


def get_null(estimator: Any) -> Any:
    """Return `estimator` if it is a null, or else the ``null_`` of the fitted test."""
    return (
        estimator
        if isinstance(estimator, BaseNull)
        else get_fitted_estimator(estimator, "null_", "a null or a test").null_
    )


def format_label(pattern: Any, width: int = 45) -> str:
    """Return `pattern` as text, truncated with an ellipsis to `width` characters."""
    text = ", ".join(sorted(map(str, pattern))) if isinstance(pattern, frozenset) else str(pattern)
    return text if len(text) <= width else text[: width - 1] + "…"
