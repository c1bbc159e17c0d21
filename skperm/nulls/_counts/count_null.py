"""The null model for tables of counts."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from ..._checks import check_choice
from ..._data.adapters.tables import read_table
from ..._data.entries import Entries, find_nonzero_entries
from ..._random import Seed
from ...base import Dataset, Invariants, Sampler, TableContainer
from .._chains.chain import ChainNull
from .._strata import StratifiedNull
from .count_chain import CountChain
from .count_kernel import MAX_COUNT
from .patefield import PatefieldSampler


class CountNull(ChainNull, StratifiedNull):
    """Random count tables whose columns are independent, given the depth of each row.

    Rows are samples, sites, cells or documents, and columns are taxa, genes or terms. X may be
    sparse. See :doc:`counts`.

    Parameters
    ----------
    method : {"columns", "patefield"}, default="columns"
        "columns" permutes the values of each column, and so keeps its overdispersion and its zeros.
        Each row keeps its number of nonzero cells exactly, and its total approximately.
        "patefield" keeps the row and column totals exactly and nothing else, as vegan's
        ``r2dtable`` does. It is valid only if the counted events are independent of each other.
    strata : array-like of one or more columns, clusterer, False or None, default=None
        Randomize within groups of rows, given as for :class:`SwapNull`.
    n_steps : "auto" or int, default="auto"
        For "columns" only: the steps that each sample takes. In one step, each row trades cells
        with one other row.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the stream that :meth:`sample` continues.

    Attributes
    ----------
    strata_ : ndarray of shape (n_rows,)
        Each row's stratum, numbered from 0.
    n_steps_ : int
        For "columns" only: the steps that each sample takes; 0 if no move is possible.
    convergence_ : DataFrame
        For "columns" only: the squared Hellinger distance from X ("distance") against "steps".

    Examples
    --------
    >>> import numpy as np
    >>> from skperm import CountNull
    >>> X = np.random.default_rng(0).negative_binomial(1, 0.2, size=(30, 20))
    >>> (sample,) = CountNull(random_state=0).fit(X).sample()
    >>> np.array_equal(np.sort(sample, axis=0), np.sort(X, axis=0))
    True
    >>> np.array_equal((sample > 0).sum(axis=1), (X > 0).sum(axis=1))
    True
    """

    def __init__(
        self,
        method: str = "columns",
        *,
        strata: Any = None,
        n_steps: int | str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.method = method
        self.strata = strata
        self.n_steps = n_steps
        self.random_state = random_state

    def pack(self, X: Any) -> Dataset:
        container, values = read_table(X)
        entries = find_nonzero_entries(values)
        counts = np.array(entries.values, float)
        _check_counts(counts, entries.positions, container)
        return Dataset(Entries(entries.shape, entries.positions, counts), container)

    def prepare(self) -> None:
        check_choice(self.method, "method", ("columns", "patefield"))
        if not len(self.data_.packed.positions):
            raise ValueError("X holds only zeros, so there are no counts to randomize.")
        self.strata_ = self._fit_strata()
        self._patefield = None
        if self.method == "columns":
            super().prepare()
            return
        self._patefield = PatefieldSampler(self.data_, self.strata_)
        if not self._patefield.can_move:
            self._warn("cannot move: every sample equals X, and every p-value is 1.")

    def _build_chain(self) -> CountChain:
        return CountChain(self.data_.packed, self.strata_)

    def sampler(self, rng: np.random.Generator) -> Sampler:
        return self._patefield or super().sampler(rng)

    def invariants(self) -> Invariants:
        entries = self.data_.packed
        n_rows, n_columns = entries.shape
        return Invariants(
            can_move=(self._patefield or self._chain).can_move,
            row_totals=np.bincount(entries.positions // n_columns, entries.values, n_rows),
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


def _check_counts(counts: np.ndarray, positions: np.ndarray, container: TableContainer) -> None:
    """Raise a ValueError that locates the first of `counts` that is not a whole number >= 0."""
    problems = {
        "NaN or infinity": (
            ~np.isfinite(counts),
            "If that means absent, replace it with 0, as fillna(0) does; otherwise drop the row.",
        ),
        "Negative values": (
            counts < 0,
            "Pass the raw counts, before any logarithm or centering, or use MeanVarNull.",
        ),
        "Fractional values": (
            counts != np.rint(counts),
            "Pass the raw counts, before any normalization. Round them if they are estimates.",
        ),
        "Oversized values": (
            counts > MAX_COUNT,
            f"The limit is {MAX_COUNT:,}. If they are measurements, use MeanVarNull.",
        ),
    }
    for problem, (is_invalid, remedy) in problems.items():
        if is_invalid.any():
            cell = is_invalid.argmax()
            raise ValueError(
                f"{problem} in data: CountNull needs counts, but X holds {counts[cell]} in "
                f"{container.locate(positions[cell])}. {remedy}"
            )
