"""Arrays of names and patterns, and patterns as text."""

from collections.abc import Collection, Set
from typing import Any

import numpy as np
import pandas as pd

# Spreadsheets evaluate text that starts with one of these as a formula.
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


def make_object_array(values: Collection[Any]) -> np.ndarray:
    """Return `values` as a 1-D object array, even if they are tuples."""
    return np.fromiter(values, object, len(values))


class ColumnNames:
    """A lookup from column names to column indices."""

    def __init__(self, columns: pd.Index) -> None:
        self.names = columns.tolist()
        self.index_by_name = {name: index for index, name in enumerate(self.names)}

    def get_indices(self, requested: Collection[Any], parameter_name: str) -> list[int]:
        """Return the sorted, distinct indices of the `requested` names.

        An unknown name raises a ValueError that mentions `parameter_name`.
        """
        for name in requested:
            if not pd.api.types.is_hashable(name) or name not in self.index_by_name:
                raise ValueError(
                    f"{parameter_name} holds {name!r}, which is not a column of X. X has "
                    f"{len(self.names)} feature(s), starting with {self.names[:5]}."
                )
        return sorted({self.index_by_name[name] for name in requested})


def make_natural_sort_key(name: str) -> tuple[float, str]:
    """Return a sort key that puts whole numbers first, in numeric order, and then other text."""
    return len(name) if name.isdecimal() else np.inf, name


def format_pattern(pattern: Any) -> str:
    """Return `pattern` as deterministic text, quoted if a spreadsheet would evaluate it."""
    text = _format_value(pattern)
    return _quote_text(text) if text.startswith(_FORMULA_PREFIXES) else text


def _format_value(pattern: Any) -> str:
    if isinstance(pattern, Set):
        return (
            "{" + ", ".join(sorted(map(_format_member, pattern), key=make_natural_sort_key)) + "}"
        )
    if type(pattern) in (tuple, list):
        return "(" + ", ".join(map(_format_member, pattern)) + ")"
    return str(pattern)


def _format_member(member: Any) -> str:
    """Return `member` as text, quoted if it contains a separator or unprintable character."""
    needs_quotes = isinstance(member, str) and (", " in member or not member.isprintable())
    return _quote_text(member) if needs_quotes else _format_value(member)


def _quote_text(text: str) -> str:
    """Return `text` in double quotes, escaping control characters, which Excel cannot store."""
    return '"' + "".join(c if c.isprintable() else repr(c)[1:-1] for c in text) + '"'
