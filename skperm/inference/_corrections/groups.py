"""Groups of patterns, within which scores are compared."""

from collections.abc import Callable, Hashable, Iterable, Sized
from typing import Any

import numpy as np
import pandas as pd

type Grouping = Callable[[Any], Hashable]

EXCLUDED = sentinel("EXCLUDED")
"""The group of patterns that take no part in a test."""


def resolve_grouping(pattern_groups: str | Grouping | None) -> Grouping | None:
    """Return the function that the parameter `pattern_groups` selects, or None."""
    if pattern_groups is None or callable(pattern_groups):
        return pattern_groups
    if isinstance(pattern_groups, str) and pattern_groups == "size":
        return _count_items
    raise ValueError(
        f"pattern_groups must be None, 'size' or a function of the pattern; got {pattern_groups!r}."
    )


def exclude_patterns(patterns: Iterable[object], grouping: Grouping | None) -> Grouping:
    """Return a grouping that maps `patterns` to EXCLUDED, and all others as `grouping` does."""
    excluded = set(map(_normalize_pattern, patterns))

    def get_group(pattern: object) -> Hashable:
        is_excluded = _normalize_pattern(pattern) in excluded
        return EXCLUDED if is_excluded else grouping and grouping(pattern)

    return get_group


def is_among(patterns: Iterable[object], others: Iterable[object]) -> np.ndarray:
    """Return whether each of `patterns` is in `others`, ignoring the order of an itemset."""
    normalized = set(map(_normalize_pattern, others))
    return np.fromiter((_normalize_pattern(pattern) in normalized for pattern in patterns), bool)


def get_group_label(pattern: object, grouping: Grouping) -> Hashable:
    """Return ``grouping(pattern)``, checked to be hashable, with None for a missing value."""
    try:
        label = grouping(pattern)
    except Exception as error:
        error.add_note(f"pattern_groups raised this on the pattern {pattern!r}.")
        raise
    if not pd.api.types.is_hashable(label):
        raise TypeError(
            f"pattern_groups must return a hashable label; got {label!r} for {pattern!r}."
        )
    # NaN is not equal to itself, so each NaN would be a group of its own.
    return None if pd.api.types.is_scalar(label) and pd.isna(label) else label


def get_items(pattern: Any) -> Any:
    """Return the union of the two sides of a rule, or any other `pattern` unchanged."""
    return pattern.antecedent | pattern.consequent if hasattr(pattern, "antecedent") else pattern


def _normalize_pattern(pattern: Any) -> object:
    """Return a list-like `pattern` that is not a rule as a frozenset, and any other unchanged."""
    is_itemset = pd.api.types.is_list_like(pattern) and get_items(pattern) is pattern
    return frozenset(pattern) if is_itemset else pattern


def _count_items(pattern: object) -> int:
    if isinstance(pattern, str) or not isinstance(pattern, Sized):
        raise ValueError(
            f"pattern_groups='size' needs patterns that have a length, such as itemsets; got "
            f"{pattern!r}. Pass a function of the pattern."
        )
    return len(get_items(pattern))
