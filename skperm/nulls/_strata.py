"""Row strata, from labels or from a clusterer."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._data.adapters.foreign import as_pandas
from .._data.alignment import make_mismatch_error, match_index
from .._data.customers import compute_customer_strata, read_customers
from .._estimator import convert_sparse_bools
from .._random import clone_with_seed, draw_seed
from ._base import BaseNull


class StratifiedNull(BaseNull):
    """A null with a `strata` parameter."""

    strata: Any

    def _fit_strata(self) -> np.ndarray:
        """Return each row's stratum, numbered from 0, as `strata` specifies."""
        labels = self.strata
        container = self.data_.container
        if labels is None and (customers := self._get_customers()) is not None:
            return compute_customer_strata(customers)
        if labels is None or labels is False:
            return np.zeros(container.shape[0], np.int64)
        if hasattr(labels, "fit_predict"):
            clusterer = clone_with_seed(labels, draw_seed(self._rng))
            labels = clusterer.fit_predict(convert_sparse_bools(labels, self.data_.restore()))
        return factorize_row_labels(labels, container)

    def _get_customers(self) -> np.ndarray | None:
        """Return the customers that serve as strata by default, or None."""
        return read_customers(self.data_.container)

    def select_rows(self, X: Any, rows: np.ndarray) -> Self:
        """Return an unfitted null for the subset `rows` of X, with `strata` restricted to it."""
        if self.strata is None or self.strata is False or hasattr(self.strata, "fit_predict"):
            return self
        return clone(self).set_params(
            strata=factorize_row_labels(self.strata, self.pack(X).container)[rows]
        )


def factorize_row_labels(labels: Any, container: Any, name: str = "strata") -> np.ndarray:
    """Number each row's group from 0, in order of first appearance. Several columns are crossed."""
    index = container.index if container.has_index else None
    columns = [_align_labels(column, index, name) for column in _split_label_columns(labels, name)]
    n_rows = container.shape[0]
    group_ids = np.zeros(n_rows, np.int64)
    for column in columns:
        if len(column) != n_rows:
            raise ValueError(
                f"{name} must hold one label for each of {n_rows} rows; got {len(column)}. Where X "
                f"is split, as in cross-validation, pass X as a frame and {name} as a Series with "
                "its index."
            )
        codes, values = pd.factorize(column)
        if codes.min() < 0:
            row = (range(n_rows) if index is None else index.tolist())[codes.argmin()]
            raise ValueError(
                f"{name} has no label for row {row!r}. Drop that row, or give such rows a label of "
                "their own."
            )
        group_ids = pd.factorize(group_ids * len(values) + codes)[0].astype(np.int64)
    return group_ids


def _split_label_columns(labels: Any, name: str) -> list[Any]:
    """Return `labels` as a list of one-dimensional columns.

    A pandas column stays a Series, as its index identifies the rows. Other input is positional.
    """
    if not isinstance(labels, pd.DataFrame | pd.Series):
        labels = as_pandas(labels)
        if isinstance(labels, pd.DataFrame | pd.Series):
            return [column.array for _, column in pd.DataFrame(labels).items()]
    if not pd.api.types.is_list_like(labels, allow_sets=False) or isinstance(labels, dict):
        raise TypeError(f"{name} must be one label for each row, or a clusterer; got {labels!r}.")
    if isinstance(labels, pd.DataFrame):
        return [column for _, column in labels.items()]
    if isinstance(labels, list | tuple) and all(getattr(item, "shape", ()) for item in labels):
        return [column for item in labels for column in _split_label_columns(item, name)] or [
            labels
        ]
    return list(labels.T) if getattr(labels, "ndim", 1) == 2 else [labels]


def _align_labels(labels: Any, index: pd.Index | None, name: str) -> pd.Series:
    """Return `labels` as a Series, reordered to `index` if both have a pandas index."""
    if not isinstance(labels, pd.Series):
        return pd.Series(labels)
    matched = labels if index is None else match_index(labels, index)
    if matched is None:
        raise make_mismatch_error(name)
    return matched
