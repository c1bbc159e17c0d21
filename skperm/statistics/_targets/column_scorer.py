"""Choose the model that scores each column of a table against a target."""

from typing import Any

import numpy as np
from scipy import sparse

from ..._jit import kernel
from .column_models import ClassMoments, Contingency, Design, IncompleteCorrelation, Regression

type ColumnModel = Regression | ClassMoments | IncompleteCorrelation | Contingency


class ColumnScorer:
    """Scores the columns of `numbers` and the codes in `categories`, which is keyed by column
    index.

    The numeric columns have the remaining indices, in order.
    """

    def __init__(
        self, numbers: Any, categories: dict[int, np.ndarray], design: Design, uses_welch: bool
    ) -> None:
        self.design = design
        self.column_count = numbers.shape[1] + len(categories)
        self.numbers = numbers
        self.numeric_positions = np.delete(np.arange(self.column_count), list(categories))
        is_incomplete = _find_incomplete_columns(numbers)
        self.has_common_scale = not (categories or is_incomplete.any())
        is_welch = np.zeros(numbers.shape[1], bool)
        if uses_welch and not design.target.is_continuous:
            is_welch = ~_find_tied_columns(numbers)
        self.parts: list[tuple[np.ndarray, ColumnModel]] = []
        self._add_part(~is_welch & ~is_incomplete, Regression, accepts_sparse=True)
        self._add_part(is_welch & ~is_incomplete, ClassMoments, False)
        self._add_part(is_welch & is_incomplete, ClassMoments, False)
        if design.target.is_continuous:
            self._add_part(is_incomplete, IncompleteCorrelation)
        else:
            self._add_part(~is_welch & is_incomplete, ClassMoments, True)
        if categories:
            model = Contingency(list(categories.values()), design)
            self.parts.append((np.array(list(categories)), model))

    def _add_part(
        self, is_selected: np.ndarray, model_type: Any, *options: Any, accepts_sparse: bool = False
    ) -> None:
        """Add a `model_type` for the numeric columns in the mask `is_selected`, if any."""
        if not is_selected.any():
            return
        X = self.numbers if is_selected.all() else self.numbers[:, np.flatnonzero(is_selected)]
        X = X.toarray() if sparse.issparse(X) and not accepts_sparse else X
        self.parts.append(
            (self.numeric_positions[is_selected], model_type(X, self.design, *options))
        )

    def compute_scores(self, codes: np.ndarray) -> np.ndarray:
        """Return a row of signed scores for each row of permuted target `codes`."""
        if len(self.parts) == 1:
            return self.parts[0][1].compute_scores(codes)
        scores = np.empty((len(codes), self.column_count))
        for indices, model in self.parts:
            scores[:, indices] = model.compute_scores(codes)
        return scores

    def get_statistic_names(self) -> np.ndarray:
        """Return the name of each column's statistic."""
        names = np.empty(self.column_count, object)
        for indices, model in self.parts:
            names[indices] = model.name
        return names


def _find_incomplete_columns(X: Any) -> np.ndarray:
    """Return whether each column contains NaN. Raise ValueError if X contains infinity."""
    values = X.data if sparse.issparse(X) else X
    if np.isfinite(values).all():
        return np.zeros(X.shape[1], bool)
    if np.isinf(values).any():
        raise ValueError("X holds infinity, so associations are undefined. Replace it with NaN.")
    return np.isnan(X.sum(axis=0))


def _find_tied_columns(X: Any) -> np.ndarray:
    """Return whether one value fills half of each column's present cells, or more.

    In such a column, a small class often has no variance by chance, and Welch's statistic is then
    so large that it would hide all other columns.
    """
    if not sparse.issparse(X):
        return _has_dominant_value(np.ascontiguousarray(X, float))
    is_tied = 2 * X.count_nonzero(axis=0) <= X.shape[0]
    dense_columns = np.flatnonzero(~is_tied)
    is_tied[dense_columns] = _find_tied_columns(X[:, dense_columns].toarray())
    return is_tied


@kernel
def _has_dominant_value(X: np.ndarray) -> np.ndarray:
    """Return for each column whether one value fills at least half of its non-NaN cells.

    The first pass finds two candidates by the Misra-Gries algorithm, and the second counts them.
    """
    first_values = np.zeros(X.shape[1])
    second_values = np.ones(X.shape[1])
    first_votes = np.zeros(X.shape[1])
    second_votes = np.zeros(X.shape[1])
    for row in X:
        for j in range(len(row)):
            value = row[j]
            is_present = not np.isnan(value)
            is_new = is_present & (value != first_values[j]) & (value != second_values[j])
            replaces_first = is_new & (first_votes[j] == 0)
            replaces_second = is_new & (first_votes[j] > 0) & (second_votes[j] == 0)
            first_values[j] = value if replaces_first else first_values[j]
            second_values[j] = value if replaces_second else second_values[j]
            is_unmatched = is_new & (not replaces_first) & (not replaces_second)
            first_votes[j] += 1.0 * (value == first_values[j]) - 1.0 * is_unmatched
            second_votes[j] += 1.0 * (value == second_values[j]) - 1.0 * is_unmatched
    first_counts = np.zeros(X.shape[1])
    second_counts = np.zeros(X.shape[1])
    present_counts = np.zeros(X.shape[1])
    for row in X:
        for j in range(len(row)):
            first_counts[j] += row[j] == first_values[j]
            second_counts[j] += row[j] == second_values[j]
            present_counts[j] += not np.isnan(row[j])
    return 2 * np.maximum(first_counts, second_counts) >= present_counts
