"""What a null produces: data sets, and the invariants that they share."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import joblib
import numpy as np

from .._data.adapters.categorical import CategoricalContainer, get_item_container, read_items
from .._data.adapters.containers import PassthroughContainer, TableContainer
from .._data.adapters.graph_containers import GraphContainer
from .._data.adapters.graph_input import read_graphs
from .._data.adapters.tables import read_table
from .._data.binary import BinaryMatrix, as_binary
from .._data.entries import Entries
from .._data.graphs import Graphs

if TYPE_CHECKING:
    from ..nulls._labels.permutations import LabelPermutations


class Dataset(NamedTuple):
    """The observed data, or one resample. Its fields are shared, and must not be modified.

    Attributes
    ----------
    packed : object
        X in the format of its null. For a table, a null may give an array, a CSR array with sorted
        indices and no stored zeros, or :class:`Entries`.
    container : Container
        Converts `packed` back to the type of X, and has X's ``shape``, ``index`` and ``columns``.
    y : array-like or None
        The target.
    seed : int
        Seeds every random step in mining and scoring this data set.
    is_observed : bool
        True for the data under test, and False for a resample.
    """

    packed: Any
    container: Any
    y: Any = None
    seed: int = 0
    is_observed: bool = False

    @classmethod
    def from_input(cls, X: object) -> Dataset:
        """Wrap X without converting or copying it."""
        return cls(X, PassthroughContainer(X))

    def resampled(self, seed: int, packed: object, y: object = None) -> Dataset:
        """Return the resample for `seed` that has this container. With y=None, keep the target."""
        return Dataset(packed, self.container, self.y if y is None else y, seed)

    def restore(self, copy: bool = True) -> Any:
        """Return X in its original type. With copy=False, it may share memory with `packed`."""
        return self.container.restore(self.copy_packed() if copy else self.packed)

    def copy_packed(self) -> object:
        """Return a copy of `packed`, or `packed` itself if restoring its format makes a copy."""
        is_safe = isinstance(self.packed, Entries | BinaryMatrix | Graphs)
        return self.packed if is_safe else deepcopy(self.packed)

    @property
    def is_packed(self) -> bool:
        """False if `packed` is X itself, as the user or a Pipeline step gave it."""
        return not isinstance(self.container, PassthroughContainer)

    def has_categories(self) -> bool:
        """Return whether any column of X contains text or categories."""
        container = self.container if self.is_packed else read_items(self.packed)[0]
        return isinstance(container, CategoricalContainer)

    def as_table(self) -> Dataset:
        """Return this data set with a :class:`TableContainer`. X must be a table of numbers."""
        if isinstance(self.container, TableContainer):
            return self
        container, values = read_table(self.restore(copy=False))
        return self._replace(packed=values, container=container)

    def as_items(self) -> Dataset:
        """Return this data set as a table with a 0/1 column for each value of a category."""
        container = self.container
        packed = self.packed
        if isinstance(container, TableContainer):
            return self
        if not isinstance(container, CategoricalContainer):
            container, packed = read_items(self.restore(copy=False))
        return self._replace(packed=packed, container=get_item_container(container))

    def as_graphs(self) -> Dataset:
        """Return this data set with its edges packed. X must be a graph or a list of graphs."""
        if isinstance(self.container, GraphContainer):
            return self
        container, graphs = read_graphs(self.restore(copy=False))
        return self._replace(packed=graphs, container=container)

    def numbers(self) -> Any:
        """Return the cells as an array or, if X is sparse and under 10% full, a CSR array."""
        table = self.as_table()
        return table.container.to_compact_array(table.packed)

    def to_binary(self, threshold: float | None = None) -> BinaryMatrix:
        """Return the cells as a packed 0/1 matrix. Cells above a given `threshold` become 1."""
        table = self.as_items()
        return as_binary(table.packed, table.container, threshold)

    def compute_hash(self) -> str:
        """Return a hash of the cells, the labels and the target."""
        target = None if self.y is None else np.ascontiguousarray(self.y)
        return joblib.hash((self.packed, repr(self.container.get_labels()), target))


type Sampler = Callable[[int], Dataset]
"""Maps a seed to a resample. It is stateless, so that threads can share it."""


class Invariants(NamedTuple):
    """What all samples of a null share with the data. They must be uniformly random given that.

    Attributes
    ----------
    counts : tuple of {"rows", "columns", "table"}
        Where the number of cells above any threshold is preserved: in each row, in each column, or
        only in the whole table.
    strata : ndarray or None
        Each row's stratum, numbered from 0, if the column counts are preserved in each stratum.
    itemsets : sequence of lists
        The column indices of the itemsets whose supports are preserved.
    can_move : bool
        False if the data are the only possible sample.
    one_hot : sequence of lists
        The column indices of groups that are permuted as a unit, independently of other columns.
    n_components : int
        The number of principal components that are preserved.
    permutations : object or None
        The batch sampler of :class:`~skperm.LabelNull`. If set, y is permuted uniformly.
    outer_strata : ndarray or None
        If `strata` are classes of row size, the strata that were divided into those classes.
    target_type : {"auto", "classes", "continuous"} or None
        How the statistics read y, if this is a null for tests against a target.
    randomizes_y : bool
        True if only y is randomized, so that X is the same in every sample.
    row_totals : ndarray or None
        For a table of counts, the row totals, which samples preserve at least approximately.
    """

    counts: tuple[Literal["rows", "columns", "table"], ...] = ()
    strata: np.ndarray | None = None
    itemsets: Sequence[list[int]] = ()
    can_move: bool = True
    one_hot: Sequence[list[int]] = ()
    n_components: int = 0
    permutations: "LabelPermutations | None" = None  # noqa: UP037 (NamedTuple evaluates it)
    outer_strata: np.ndarray | None = None
    target_type: str | None = None
    randomizes_y: bool = False
    row_totals: np.ndarray | None = None
