"""Describe a result to which a statistic does not apply, and suggest one that would."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ..base import PatternSet
from ..miners._runner import get_display_name

_MAX_LISTED_COUNT = 8
_METHOD_NAMES = ("transform", "predict", "decision_function", "score_samples", "score")
# An attribute whose name has one of these is smaller for a better fit.
_LOSS_WORDS = ("err", "loss", "stress", "divergence")


def describe_mismatch(name: object, patterns: PatternSet, applicable_names: list[str]) -> str:
    """Return the message that the statistic `name` does not apply to `patterns`."""
    mined = patterns.mined
    subject = "miner=None" if mined is None else f"a result of type {get_display_name(mined)}"
    attributes = _get_fitted_attributes(mined)
    methods = [method for method in _METHOD_NAMES if hasattr(mined, method)]
    listings = [
        f"the {kind} {_format_list(names)}"
        for kind, names in (("fitted attributes", list(attributes)), ("methods", methods))
        if names and hasattr(mined, "fit")
    ]
    contents = f", which has {' and '.join(listings)}" if listings else ""
    expression = _suggest_expression(patterns, attributes)
    example = f", such as `statistic=lambda mined, X: {expression}`" if expression else ""
    choices = ", ".join(map(repr, applicable_names))
    return (
        f"statistic={name!r} does not apply to {subject}{contents}. Pass a function statistic("
        f"mined, X) that returns a number, or one for each pattern, where larger is more "
        f"interesting{example}{f', or choose from {choices}' if choices else ''}."
    )


def _get_fitted_attributes(mined: object) -> dict[str, Any]:
    """Return the public attributes of `mined` that end in "_", except those that describe X."""
    return {
        name: value
        for name, value in getattr(mined, "__dict__", {}).items()
        if name.endswith("_") and not name.startswith("_") and not name.endswith("_in_")
    }


def _format_list(names: list[str]) -> str:
    return ", ".join(names[:_MAX_LISTED_COUNT]) + ", ..." * (len(names) > _MAX_LISTED_COUNT)


def _suggest_expression(patterns: PatternSet, attributes: dict[str, Any]) -> str | None:
    """Return the source code of valid scores of the miner's result `mined`, or None."""
    source = "mined"
    mined = patterns.result
    while isinstance(mined, Pipeline):
        source += "[-1]"
        mined = mined[-1]
    if patterns.mined is None:
        return None
    if isinstance(mined, Mapping) and _is_numeric(list(mined.values()), "biuf"):
        return source
    if not hasattr(mined, "fit") and _is_numeric(mined, "biuf"):
        return _reduce_to_scores(source, mined)
    names = [name for name, value in attributes.items() if _is_numeric(value, "f")]
    for name in names:
        if np.ndim(attributes[name]) == 0 and any(word in name for word in _LOSS_WORDS):
            return f"-{source}.{name}"
    if names:
        largest = max(names, key=lambda name: np.size(attributes[name]))
        return _reduce_to_scores(f"{source}.{largest}", attributes[largest])
    if hasattr(mined, "transform"):
        return "abs(np.asarray(mined.transform(X).sum(axis=0))).max()"
    return f"len({source})" if isinstance(mined, Sized) else None


def _reduce_to_scores(source: str, value: Any) -> str:
    """Return the source code of a number or a 1-D array, for the array `value` at `source`."""
    return source if np.ndim(value) <= 1 else f"np.abs(np.asarray({source})).max()"


def _is_numeric(value: Any, kinds: str) -> bool:
    """Return whether `value` is a finite number or array whose dtype is of one of `kinds`."""
    try:
        values = np.asarray(value)
    except ValueError:  # ragged
        return False
    return values.dtype.kind in kinds and values.size > 0 and bool(np.isfinite(values).all())
