"""Scores of columns against many permutations of a target at once, by matrix products.

Each model has `name`, the statistic that it computes, and ``compute_scores(codes)``, which returns
a row of scores for each row of permuted target codes.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ..._data.targets import Target
from ..._jit import kernel

# A lower bound on the unexplained variance, so that rounding errors do not rank perfect fits.
MIN_UNEXPLAINED = 1e-8


class Design:
    """A target, and the strata within which it is permuted."""

    def __init__(self, target: Target, strata: np.ndarray | None) -> None:
        row_count = len(target.codes)
        self.target = target
        self.strata = np.zeros(row_count, np.int64) if strata is None else strata
        self.sizes = np.bincount(self.strata)
        cells = (1 / self.sizes[self.strata], (self.strata, np.arange(row_count)))
        self.averages = sparse.csr_array(cells)
        self.effect_count = 1 if target.is_continuous else len(target.values) - 1
        self.pooled_name = "student_t" if self.effect_count == 1 else "anova_f"
        self.residual_count = max(1, row_count - len(self.sizes) - self.effect_count)
        if target.is_continuous:
            self.pooled_name = "pearson_r"
            self.residual_count = 0

    def encode(self, codes: np.ndarray, first_class: int = 0) -> np.ndarray:
        """Return the scaled target, or an indicator of each class, of shape (batch, k, rows)."""
        if self.target.is_continuous:
            values = self.target.values
            return ((values - values.min()) / np.ptp(values))[codes][:, None]
        return 1.0 * (codes[:, None] == np.arange(first_class, len(self.target.values))[:, None])

    def center(self, vectors: np.ndarray) -> np.ndarray:
        """Return `vectors` less their means within the strata, along the last axis."""
        flat = vectors.reshape(-1, len(self.strata))
        return (flat - (self.averages @ flat.T).T[:, self.strata]).reshape(vectors.shape)

    def compute_basis(self, codes: np.ndarray) -> np.ndarray:
        """Return for each row of `codes` orthonormal vectors that span the centered target."""
        vectors = self.center(self.encode(codes, first_class=1))
        eigenvalues, eigenvectors = np.linalg.eigh(vectors @ vectors.mT)
        weights = np.where(eigenvalues > 1e-14, 1 / np.sqrt(np.maximum(eigenvalues, 1e-14)), 0)
        return (eigenvectors * weights[:, None]).mT @ vectors

    def compute_residuals(self, X: np.ndarray, is_present: np.ndarray | None = None) -> np.ndarray:
        """Return X centered within the strata, with columns of unit norm and 0 in missing cells."""
        # Subtracting one cell first leaves a constant column exactly zero.
        first_rows = 0 if is_present is None else is_present.argmax(axis=0)
        X = np.subtract(X, X[first_rows, np.arange(X.shape[1])], dtype=float)
        if is_present is not None:
            X[~is_present] = 0
        squares = np.einsum("ij,ij->j", X, X)
        means = self.averages @ X
        if is_present is not None:
            means /= np.maximum(self.averages @ is_present.astype(float), 1e-300)
        X -= means if len(self.sizes) == 1 else means[self.strata]
        if is_present is not None:
            X *= is_present
        X *= invert_norms(np.einsum("ij,ij->j", X, X), 1e-24 * squares)
        return X


def invert_norms(squares: np.ndarray, tolerance: Any = 0.0) -> np.ndarray:
    """Return ``1 / sqrt(squares)``, or 0 where `squares` is at most `tolerance`."""
    roots = np.sqrt(np.maximum(squares, 0))
    return np.divide(1, roots, out=np.zeros_like(roots), where=squares > tolerance)


def multiply(vectors: np.ndarray, X: Any) -> np.ndarray:
    """Return the products of `vectors`, of shape (batch, k, rows), with the columns of X."""
    products = vectors.reshape(len(vectors) * vectors.shape[1], vectors.shape[2]) @ X
    return np.ascontiguousarray(products).reshape(*vectors.shape[:2], X.shape[1])


class Regression:
    """Student's t, the pooled F or Pearson's r of complete columns, adjusted for stratum means."""

    def __init__(self, X: Any, design: Design) -> None:
        self.design = design
        self.name = design.pooled_name
        if not sparse.issparse(X):
            self.X = design.compute_residuals(X)
            return
        X = sparse.csr_array(X, dtype=float)
        means = design.averages @ X
        squares = (X * X).sum(axis=0)
        scales = invert_norms(squares - design.sizes @ (means * means), 1e-12 * squares)
        self.X = sparse.csr_array((X.data * scales[X.indices], X.indices, X.indptr), X.shape)

    def compute_scores(self, codes: np.ndarray) -> np.ndarray:
        products = multiply(self.design.compute_basis(codes), self.X)
        convert_correlations(products, self.design.residual_count)
        return products[:, 0]


@kernel
def convert_correlations(products: np.ndarray, residual_count: int) -> None:
    """Overwrite ``products[:, 0]`` with t or F, given the correlations with each basis vector.

    If `residual_count` is 0, `products` is not changed.
    """
    effect_count = products.shape[1]
    for permutation in range(len(products) if residual_count else 0):
        first = products[permutation, 0]
        for effect in range(1, effect_count):
            for j in range(len(first)):
                first[j] = np.sqrt(first[j] ** 2 + products[permutation, effect, j] ** 2)
        for j in range(len(first)):
            t = first[j] * np.sqrt(residual_count / max(1 - first[j] ** 2, MIN_UNEXPLAINED))
            first[j] = t if effect_count == 1 else t * t / effect_count


class ClassMoments:
    """Welch's t or F, or the pooled ones if `is_pooled`, from each class's non-missing cells."""

    def __init__(self, X: np.ndarray, design: Design, is_pooled: bool) -> None:
        self.design = design
        self.is_pooled = is_pooled
        names = ("student_t", "anova_f") if is_pooled else ("welch_t", "welch_f")
        self.name = names[design.effect_count > 1]
        is_missing = np.isnan(X)
        self.presence = 1.0 - is_missing if is_missing.any() else None
        residuals = design.compute_residuals(X, None if self.presence is None else ~is_missing)
        self.residuals = residuals
        self.squares = residuals**2
        row_counts = len(X) - is_missing.sum(axis=0)
        self.totals = np.array([row_counts, residuals.sum(axis=0), self.squares.sum(axis=0)])
        stratum_counts = len(design.sizes)
        if self.presence is not None:
            stratum_counts = np.count_nonzero(design.averages @ self.presence, axis=0)
        # Each additional stratum removes one degree of freedom from the variances.
        degrees_of_freedom = np.maximum(row_counts - design.effect_count - 1, 1)
        self.inflations = degrees_of_freedom / np.maximum(
            degrees_of_freedom - stratum_counts + 1, 1
        )

    def compute_scores(self, codes: np.ndarray) -> np.ndarray:
        indicators = self.design.encode(codes, first_class=1)
        sums = multiply(indicators, self.residuals)
        squares = multiply(indicators, self.squares)
        if self.presence is None:
            counts = indicators.sum(axis=2, keepdims=True)
        else:
            counts = multiply(indicators, self.presence)
        if self.presence is None and self.name == "welch_t":
            return _compute_welch_t(counts, sums, squares, self.totals, self.inflations)
        counts = np.broadcast_to(counts, sums.shape).copy()
        return _compare_classes(counts, sums, squares, self.totals, self.inflations, self.is_pooled)


@kernel
def _compute_welch_t(
    counts: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
    totals: np.ndarray,
    inflations: np.ndarray,
) -> np.ndarray:
    """Return Welch's t for two classes and complete columns, from their counts and moments."""
    for permutation in range(len(sums)):
        count = counts[permutation, 0, 0]
        rest_count = totals[0, 0] - count
        weight = 1 / (count * (count - 1))
        rest_weight = 1 / (rest_count * (rest_count - 1))
        if min(count, rest_count) < 2:
            weight = rest_weight = (1 / count + 1 / rest_count) / max(count + rest_count - 2, 1)
        min_variance = MIN_UNEXPLAINED * min(weight, rest_weight)
        class_sums = sums[permutation, 0]
        class_squares = squares[permutation, 0]
        total_sums = totals[1]
        total_squares = totals[2]
        for j in range(len(class_sums)):
            mean = class_sums[j] * (1 / count)
            rest_mean = (total_sums[j] - class_sums[j]) * (1 / rest_count)
            variance = weight * (class_squares[j] - count * mean**2) + rest_weight * (
                total_squares[j] - class_squares[j] - rest_count * rest_mean**2
            )
            class_sums[j] = (mean - rest_mean) / np.sqrt(
                max(variance, min_variance) * inflations[j]
            )
    return sums[:, 0]


@kernel
def _compare_classes(
    counts: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
    totals: np.ndarray,
    inflations: np.ndarray,
    is_pooled: bool,
) -> np.ndarray:
    """Return t or F from the moments of all classes but the first, and the columns' `totals`.

    The variances are pooled where a class has one cell. Classes without cells are left out.
    """
    scores = np.zeros((len(sums), sums.shape[2]))
    class_count = sums.shape[1] + 1
    moments = np.empty((3, class_count))
    sizes = moments[0]
    means = moments[1]
    weights = moments[2]
    for permutation in range(len(sums)):
        for j in range(sums.shape[2]):
            sizes[0] = totals[0, j]
            means[0] = totals[1, j]
            weights[0] = totals[2, j]
            for k in range(1, class_count):
                sizes[k] = counts[permutation, k - 1, j]
                means[k] = sums[permutation, k - 1, j]
                weights[k] = squares[permutation, k - 1, j]
                for moment in range(3):
                    moments[moment, 0] -= moments[moment, k]
            nonempty_count = 0
            unexplained = 0.0
            uses_pooled = is_pooled
            for k in range(class_count):
                means[k] /= max(sizes[k], 1)
                weights[k] -= sizes[k] * means[k] ** 2
                unexplained += weights[k]
                nonempty_count += sizes[k] > 0
                uses_pooled |= sizes[k] == 1
            if nonempty_count < 2:
                continue
            pooled = max(unexplained, MIN_UNEXPLAINED) / max(totals[0, j] - nonempty_count, 1)
            total_weight = center = 0.0
            for k in range(class_count):
                class_variance = max(weights[k], MIN_UNEXPLAINED) / max(sizes[k] - 1, 1)
                weights[k] = sizes[k] / (
                    (pooled if uses_pooled else class_variance) * inflations[j]
                )
                total_weight += weights[k]
                center += weights[k] * means[k]
            between = heterogeneity = 0.0
            for k in range(class_count):
                between += weights[k] * (means[k] - center / total_weight) ** 2
                if not uses_pooled and sizes[k] > 0:
                    heterogeneity += (1 - weights[k] / total_weight) ** 2 / (sizes[k] - 1)
            if class_count == 2:
                scores[permutation, j] = np.copysign(np.sqrt(between), means[1] - means[0])
            else:
                correction = 1 + 2 * (nonempty_count - 2) * heterogeneity / (nonempty_count**2 - 1)
                scores[permutation, j] = between / (nonempty_count - 1) / correction
    return scores


def _compute_target_squares(values: np.ndarray, presence: Any) -> np.ndarray:
    """Return the sum of squared deviations of `values` over each column's present rows."""
    row_counts = np.maximum(presence.sum(axis=0), 1)
    return multiply(values**2, presence) - multiply(values, presence) ** 2 / row_counts


class IncompleteCorrelation:
    """Pearson's r of each column with a continuous target, on the column's present rows."""

    name = "pearson_r"

    def __init__(self, X: np.ndarray, design: Design) -> None:
        is_present = ~np.isnan(X)
        self.design = design
        self.presence = is_present.astype(float)
        self.residuals = design.compute_residuals(X, is_present)

    def compute_scores(self, codes: np.ndarray) -> np.ndarray:
        values = self.design.center(self.design.encode(codes))
        scales = invert_norms(_compute_target_squares(values, self.presence), 1e-12)
        return (multiply(values, self.residuals) * scales)[:, 0]


class Contingency:
    """The association of categorical columns with the target, on each column's present rows.

    The score is comparable to that of numeric columns: the root of Pearson's chi-square corresponds
    to t, chi-square per degree of freedom to F, and the correlation ratio to r.
    """

    def __init__(self, columns: list[np.ndarray], design: Design) -> None:
        self.design = design
        self.name = "root_chi2" if design.effect_count == 1 else "chi2_per_df"
        if design.target.is_continuous:
            self.name = "correlation_ratio"
        self.levels = sparse.hstack(list(map(_encode_levels, columns)), format="csc")
        self.presence = np.column_stack([column >= 0 for column in columns]).astype(float)
        level_counts = np.array([len(np.unique(column[column >= 0])) for column in columns])
        self.level_columns = np.repeat(np.arange(len(columns)), level_counts)
        level_count = len(self.level_columns)
        cells = (np.ones(level_count), (np.arange(level_count), self.level_columns))
        self.membership = sparse.csr_array(cells, (level_count, len(columns)))
        self.level_sizes = self.levels.sum(axis=0)
        self.row_counts = self.presence.sum(axis=0)
        self.degrees_of_freedom = np.maximum(level_counts - 1, 1) * design.effect_count

    def compute_scores(self, codes: np.ndarray) -> np.ndarray:
        vectors = self.design.encode(codes)
        centered = self.design.center(vectors)
        means = multiply(centered, self.presence) / np.maximum(self.row_counts, 1)
        residuals = (
            multiply(centered, self.levels) - means[..., self.level_columns] * self.level_sizes
        )
        explained = multiply(residuals**2 / self.level_sizes, self.membership)
        if self.design.target.is_continuous:
            scales = invert_norms(_compute_target_squares(centered, self.presence), 1e-12)
            return (np.sqrt(explained) * scales)[:, 0]
        class_sizes = np.maximum(multiply(vectors, self.presence), 1)
        chi2 = self.row_counts * np.sum(explained / class_sizes, axis=1)
        return np.sqrt(chi2) if self.name == "root_chi2" else chi2 / self.degrees_of_freedom


def _encode_levels(codes: np.ndarray) -> sparse.csc_array:
    """Return a 0/1 column for each level that occurs in `codes`. A negative code is missing."""
    rows = np.flatnonzero(codes >= 0)
    levels, columns = np.unique(codes[rows], return_inverse=True)
    return sparse.csc_array((np.ones(len(rows)), (rows, columns)), (len(codes), len(levels)))
