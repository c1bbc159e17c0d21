"""The registry of adapters, which dispatches on the type of X."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from .containers import Container
    from .frames import Frame


class ContainerAdapter(ABC):
    """Reads one type of input. The defaults suit arrays and lists."""

    @abstractmethod
    def is_supported(self, X: object) -> bool:
        """Return whether this adapter reads X."""

    @abstractmethod
    def read(self, X: Any) -> tuple[Container, Any]:
        """Return X's container and its packed content, which may share memory with X.

        For a :class:`TableContainer`, the content is an array or a CSR array in canonical form.
        """

    def count_rows(self, X: Any) -> int | None:
        """Return the number of rows of X, or None if it has none, as for a graph or a scalar."""
        if hasattr(X, "shape"):
            return next(iter(X.shape), None)
        if isinstance(X, list | tuple | range):
            return len(X)
        return len(np.asarray(X)) if hasattr(X, "__array__") else None

    def take_rows(self, X: Any, rows: np.ndarray) -> Any:
        """Return the rows of X at the indices `rows`, as a type that this adapter reads."""
        return [X[row] for row in rows] if isinstance(X, list | tuple) else np.asanyarray(X)[rows]

    def get_column_names(self, X: Any) -> list[Hashable] | None:
        """Return the column names of X, or None if it has none."""
        return None

    def is_numeric_table(self, X: Any) -> bool:
        """Return whether `read` gives a table of numbers. If not, LabelNull passes X on unread."""
        return False

    def split_columns(self, X: Any) -> Frame | None:
        """Return X by columns if it may hold more than numbers. With None, `read` is used."""
        return None


_adapters: list[ContainerAdapter] = []


def register_adapter[T: type[ContainerAdapter]](cls: T) -> T:
    """Class decorator that registers an adapter, with priority over those registered before it."""
    _adapters.insert(0, cls())
    return cls


def find_adapter(X: object) -> ContainerAdapter:
    """Return the most recently registered adapter that supports X. The first supports anything."""
    return next(adapter for adapter in _adapters if adapter.is_supported(X))


def count_rows(X: object) -> int | None:
    """Return the number of rows of X, or None if it has none."""
    return find_adapter(X).count_rows(X)


def take_rows(X: object, rows: np.ndarray) -> Any:
    """Return the rows of X at the indices `rows`."""
    return find_adapter(X).take_rows(X, rows)


def get_column_names(X: object) -> list[Hashable] | None:
    """Return the column names of X, or None if it has none."""
    return find_adapter(X).get_column_names(X)
