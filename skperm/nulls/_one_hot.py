"""The base class of the nulls that preserve one-hot groups of columns."""

from typing import Any

from .._data.adapters.categorical import get_item_container
from .._data.entries import Entries
from .._data.one_hot import Groups, read_groups
from ._strata import StratifiedNull


class OneHotNull(StratifiedNull):
    """A null with a `one_hot` parameter."""

    one_hot: Any

    def _fit_groups(self, entries: Entries) -> Groups:
        """Return the groups of column indices that `one_hot` specifies, and set ``one_hot_``."""
        container = self.data_.container
        names = get_item_container(container).columns
        declared_groups = getattr(container, "groups", [])
        self._groups = read_groups(self.one_hot, entries, names, declared_groups)
        self.one_hot_ = [names[group].tolist() for group in self._groups]
        return self._groups
