"""A splitter and a scorer for searches over nulls and miners."""

from collections.abc import Iterator, Sized
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from .._data.adapters.graph_input import is_graph_object, is_networkx
from .._data.adapters.igraph_graphs import is_igraph
from .._data.adapters.registry import count_rows
from .._data.rows import WrappedInput
from .._pipelines import get_last_step, transform_to_last_step
from ._significance import SignificanceWrapper


class NoSplit(BaseCrossValidator):
    """A splitter that gives a search all the data, for fitting and for scoring.

    A significance test makes its own comparison data, so it needs no rows held out. Give the
    search a graph, or any other X that is no table, through :meth:`wrap`.

    Examples
    --------
    >>> from skperm import NoSplit
    >>> list(NoSplit().split([[0], [1], [2]]))
    [(array([0, 1, 2]), array([0, 1, 2]))]
    """

    @staticmethod
    def wrap(X: Any) -> WrappedInput:
        """Return an object that passes through a search unchanged, and that a test reads as X.

        Parameters
        ----------
        X : any data that the null accepts
            Such as a graph of networkx or igraph.
        """
        row_count = X.vcount() if is_igraph(X) else count_rows(X)
        if row_count is None:
            row_count = len(X) if isinstance(X, Sized) else 1
        return WrappedInput(X, row_count)

    def split(
        self, X: Any, y: object = None, groups: object = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield all rows as the training rows and as the test rows, once."""
        is_indexable = is_networkx(X) and set(X) == set(range(len(X)))
        if is_graph_object(X) and not (is_indexable and not _has_modes(X)):
            raise ValueError(
                "A search would index this graph as a table, and lose its nodes or their "
                "attributes. Pass NoSplit.wrap(X) to the search."
            )
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        yield np.arange(n_rows), np.arange(n_rows)

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:
        """Return 1."""
        return 1


def _has_modes(graph: Any) -> bool:
    return any(mode is not None for _, mode in graph.nodes("bipartite"))


def significance_scorer(estimator: object, X: object, y: object = None) -> dict[str, float]:
    """Score a fitted test in several ways at once. Use it with ``refit="score"`` or False.

    Parameters
    ----------
    estimator : SignificanceWrapper, or a Pipeline that ends in one
    X : the data to score
        The test is run again only if these are not the data that it was fitted to.
    y : array-like or None, default=None

    Returns
    -------
    dict
        "score" as ``SignificanceWrapper.score``, "n_significant", "min_pvalue", and
        "effect_size": the standard deviations by which the best pattern exceeds the mean of
        the resamples' best. With no pattern, these are 0, 0, 1 and NaN.
    """
    test = get_last_step(estimator)
    if not isinstance(test, SignificanceWrapper):
        raise TypeError(f"The estimator must be, or end in, a SignificanceWrapper; got {test!r}.")
    test = test.tested_on(transform_to_last_step(estimator, X), y)
    effects = test.effect_sizes_
    return {
        "score": float(np.log(test.adjusted_pvalues_).sum()),
        "n_significant": int(test.significant_.sum()),
        "min_pvalue": float(test.adjusted_pvalues_.min(initial=1)),
        "effect_size": float(effects.max()) if effects.size else np.nan,
    }
