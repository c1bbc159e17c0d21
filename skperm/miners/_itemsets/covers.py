"""Itemsets as boolean columns that mark the rows that contain them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..._data.adapters.categorical import get_item_container
from ..._data.binary import BinaryMatrix, convert_bitsets_to_lists, read_binary
from ..._data.labels import make_object_array
from ...base import PatternTransformer


@dataclass(frozen=True)
class Covers(PatternTransformer):
    """One boolean column per itemset.

    `items` is a callable that returns an array in the layout of ``ItemsetTable.items``, whose
    values are indices into `item_names`.
    """

    items: Callable[[], np.ndarray]
    item_names: pd.Index
    binarize: float | None
    has_categories: bool

    def transform(self, X: Any) -> Any:
        return self.transform_matrix(*read_binary(X, self.binarize), sparse.issparse(X))

    def transform_matrix(self, container: Any, matrix: BinaryMatrix, as_sparse: bool) -> Any:
        """Return the boolean row-by-itemset matrix for `matrix`, sparse if `as_sparse`.

        An itemset with a category that `container` lacks gets an all-False column.
        """
        # Replace the padding with the first item: a repeated item does not change the cover.
        items = np.where(self.items() < 0, self.items()[:, :1], self.items())
        if self.has_categories:  # The categories may differ from those seen in fit.
            items = get_item_container(container).columns.get_indexer(self.item_names)[items]
        bits = compute_covers(matrix, items.clip(0))
        bits[np.any(items < 0, axis=1)] = 0
        entries = convert_bitsets_to_lists(bits, matrix.shape[0]).to_entries(
            (matrix.shape[0], len(items)), axis=1
        )
        return entries.to_sparse(bool) if as_sparse else entries.to_dense(bool)

    def get_feature_names(self, input_names: Sequence[str]) -> np.ndarray:
        """Return a name for each itemset: the names of its items, joined with " & "."""
        names = list(map(str, self.item_names)) if self.has_categories else input_names
        rows = [sorted(item for item in row if item >= 0) for row in self.items().tolist()]
        return make_object_array([" & ".join(names[item] for item in row) for row in rows])


def compute_covers(matrix: BinaryMatrix, items: np.ndarray) -> np.ndarray:
    """Return the bitset of the rows that contain each itemset. `items` must have no padding."""
    unique_items, bitset_indices = np.unique(items, return_inverse=True)
    columns = matrix.to_bitsets(1, unique_items)
    bitset_indices = bitset_indices.reshape(items.shape)
    bits = columns[bitset_indices[:, 0]]
    for indices in bitset_indices.T[1:]:
        bits &= columns[indices]
    return bits
