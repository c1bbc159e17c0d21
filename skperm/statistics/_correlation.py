"""Correlations of all pairs of columns, or of rows. A constant vector gives 0.

Two vectors that are constant but for a few cells often correlate strongly by chance, and would set
the maximum of every resample. A test therefore shrinks the correlation of two heavy-tailed vectors
to about the value that is as improbable for two normal ones.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from types import NoneType
from typing import Any

import numpy as np
from scipy import sparse

from .._data.adapters.containers import densify_if_full
from .._data.adapters.tables import read_dense
from .._jit import kernel, u64
from ..base import (
    Columns,
    Dataset,
    FitContext,
    PatternSet,
    PatternStability,
    ScoreOutput,
    Scorer,
    Scores,
    Statistic,
    StatisticTags,
)
from ._ranks import rank_rows
from ._scorers import FixedPatternScorer

MAX_PAIRS = 20_000_000
_BLOCK_CELLS = 2**17


class Correlation(Statistic):
    """Pearson's correlation."""

    releases_gil = True
    max_light_tail = 3.0
    """The largest one-sided fourth moment that is not shrunk: twice that of a normal vector."""

    def __init__(self, name: str, axis: int) -> None:
        self.name = name
        self.axis = axis
        self.tags = StatisticTags(
            allows_nan=True, is_row_dependent=axis == 0, default_correction="max"
        )

    def is_applicable(self, patterns: PatternSet) -> bool:
        return patterns.mined is None

    def check_size(self, X: Any) -> None:
        """Raise a ValueError if X has more than `MAX_PAIRS` pairs along `axis`."""
        vector_count = X.shape[self.axis] if len(getattr(X, "shape", ())) == 2 else 0
        if (n_pairs := vector_count * (vector_count - 1) // 2) > MAX_PAIRS:
            raise ValueError(
                f"{self.name!r} would score {n_pairs:,} pairs, and the limit is {MAX_PAIRS:,}. "
                f"Keep fewer {('rows', 'columns')[self.axis]}, such as those that vary most."
            )

    def score(self, patterns: PatternSet) -> Scores:
        table = patterns.input.as_table()
        self.check_size(table.container)
        vectors = self.read_vectors(table, patterns.context, patterns.input is patterns.data)
        scores = self.compute_scores(vectors, patterns.context)
        return Scores(
            scores,
            partial(self.list_pairs, table.container),
            partial(_describe_pairs, vectors, scores),
            PatternStability.from_guarantee(patterns.result is None),
        )

    def list_pairs(self, container: Any) -> np.ndarray:
        return np.fromiter(combinations(container.get_labels()[self.axis], 2), object)

    def read_vectors(self, table: Dataset, context: FitContext, is_raw: bool = True) -> Any:
        """Return the vectors to correlate, as rows. `is_raw` is False after Pipeline steps."""
        return table.numbers().T if self.axis else table.numbers()

    def compute_scores(self, vectors: Any, context: FitContext) -> np.ndarray:
        """Return a score for each pair of `vectors`. Outside a test, none is shrunk."""
        return _correlate_rows(vectors, None if context.null is None else self.max_light_tail)

    def make_scorer(self, observed: PatternSet) -> Scorer:
        is_fast = observed.context.miner.is_exact(NoneType)
        return _CorrelationScorer(self, observed) if is_fast else Scorer(self, observed)


class Spearman(Correlation):
    """Pearson's correlation of mean ranks; of proportions, if the null is one for counts."""

    # Ranks without ties have 0.9, and a rare 0/1 column has about its squared skewness plus 1.
    max_light_tail = 1.0

    def read_vectors(self, table: Dataset, context: FitContext, is_raw: bool = True) -> Any:
        vectors = super().read_vectors(table, context).astype(float)
        totals = context.null.invariants_.row_totals if context.null and is_raw else None
        # A resample's own totals differ slightly, which would break the ties of rarefied data.
        divisors = np.ones(vectors.shape[1]) if totals is None else np.maximum(totals, 1)
        if not sparse.issparse(vectors):
            return rank_rows(vectors / divisors)
        vectors = sparse.csr_array(vectors)
        vectors.data /= divisors[vectors.indices]
        return rank_rows(vectors)


def _describe_pairs(vectors: Any, scores: np.ndarray) -> Columns:
    """Return the plain correlations if they differ from `scores`, and with NaN the shared cells."""
    correlations = _correlate_rows(vectors, None)
    if not _has_nan(vectors):
        return {} if np.array_equal(correlations, scores) else {"correlation": correlations}
    presence = 1.0 - np.isnan(read_dense(vectors, allow_nan=True)[1])
    counts = (presence @ presence.T)[np.triu_indices(len(presence), 1)]
    scales = np.sqrt((vectors.shape[1] - 1) / np.maximum(counts - 1, 1))
    return {"correlation": correlations * scales, "n_shared": counts.astype(np.int64)}


def _correlate_rows(vectors: Any, max_light_tail: float | None) -> np.ndarray:
    """Return the correlation of each pair of rows, in the order of `Correlation.list_pairs`.

    Pairs whose tails both exceed `max_light_tail` are shrunk, unless that is None.
    """
    row_count, length = vectors.shape
    if _has_nan(vectors):
        vectors = read_dense(vectors, allow_nan=True)[1]
        is_present = ~np.isnan(vectors)
        vectors = _standardize_present_cells(vectors, is_present)
        offsets = None
        length = is_present.sum(axis=1)
        blocks = _correlate_present_cells(vectors, is_present.astype(float))
    else:
        vectors, offsets = _standardize_rows(vectors)
        blocks = _correlate_complete_rows(vectors, offsets)
    tails = np.zeros((2, row_count))
    if max_light_tail is not None:
        tails = np.sqrt((length * _sum_fourth_powers(vectors, offsets) - max_light_tail).clip(0))
    scores = np.empty(math.comb(row_count, 2))
    offset = 0
    for block in blocks:
        offset = _shrink_above_diagonal(block, tails, scores, offset)
    return scores


def _correlate_complete_rows(vectors: Any, offsets: np.ndarray | None) -> Iterator[np.ndarray]:
    """Yield row blocks of the correlation matrix, each from its diagonal to the last column.

    The arguments are the results of `_standardize_rows`.
    """
    stride = max(32, _BLOCK_CELLS // vectors.shape[0])
    for start in range(0, vectors.shape[0] - 1, stride):
        block = vectors[start : start + stride] @ vectors[start:].T
        if offsets is not None:
            block = block.toarray() - np.outer(offsets[start : start + stride], offsets[start:])
        yield block


def _has_nan(values: Any) -> bool:
    return values.dtype.kind == "f" and bool(
        np.isnan(values.data if sparse.issparse(values) else values).any()
    )


def _standardize_present_cells(vectors: np.ndarray, is_present: np.ndarray) -> np.ndarray:
    """Return each row's present cells centered and scaled to unit norm, with 0 in the others."""
    first_values = vectors[np.arange(len(vectors)), is_present.argmax(axis=1), None]
    vectors = _rescale_rows(np.where(is_present, vectors - first_values, 0))
    vectors -= is_present * (vectors.sum(axis=1) / np.maximum(is_present.sum(axis=1), 1))[:, None]
    return vectors * _invert_square_roots(np.einsum("ij,ij->i", vectors, vectors))[:, None]


def _correlate_present_cells(vectors: np.ndarray, presence: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the blocks of `_correlate_complete_rows`, each pair from the cells present in both.

    Each correlation is scaled to the null variance of a complete pair, since the number of shared
    cells differs between pairs, and between the data and a resample. Fewer than three give 0.
    """
    squares = vectors**2
    stride = max(32, _BLOCK_CELLS // len(vectors))
    for start in range(0, len(vectors) - 1, stride):
        rows = slice(start, start + stride)
        counts = np.maximum(presence[rows] @ presence[start:].T, 1)
        sums = (vectors[rows] @ presence[start:].T, presence[rows] @ vectors[start:].T)
        raw_squares = (squares[rows] @ presence[start:].T, presence[rows] @ squares[start:].T)
        block = (vectors[rows] @ vectors[start:].T - sums[0] * sums[1] / counts) * (counts > 2)
        for total, raw in zip(sums, raw_squares, strict=True):
            centered_squares = raw - total**2 / counts
            block *= _invert_square_roots(
                np.where(centered_squares > 1e-12 * raw, centered_squares, 0)
            )
        yield block * np.sqrt((counts - 1) / (vectors.shape[1] - 1))


def _sum_fourth_powers(vectors: Any, offsets: np.ndarray | None) -> np.ndarray:
    """Return each row's sum of fourth powers above its mean, and below it, as shape (2, n_rows).

    The arguments are the results of `_standardize_rows`.
    """
    if offsets is None:
        return _sum_dense_fourth_powers(np.ascontiguousarray(vectors.T))
    row_count, length = vectors.shape
    means = offsets / np.sqrt(length)
    stored_counts = np.diff(vectors.indptr)
    rows = np.repeat(np.arange(row_count), stored_counts)
    deviations = vectors.data - means[rows]
    indices = rows + row_count * (deviations < 0)
    sums = np.bincount(indices, np.square(deviations**2), 2 * row_count).reshape(2, row_count)
    return sums + (length - stored_counts) * np.maximum([-means, means], 0) ** 4


@kernel
def _sum_dense_fourth_powers(columns: np.ndarray) -> np.ndarray:
    """Return the sums of the fourth powers of each column's positive and negative cells."""
    sums = np.zeros((2, columns.shape[1]))
    for row in range(columns.shape[0]):
        for column in range(columns.shape[1]):
            value = columns[row, column]
            power = (value * value) * (value * value)
            sums[0, column] += power * (value > 0)
            sums[1, column] += power * (value < 0)
    return sums


@kernel
def _shrink_above_diagonal(
    block: np.ndarray, tails: np.ndarray, scores: np.ndarray, offset: int
) -> int:
    """Write the shrunk entries right of the diagonal of `block` to scores[offset:]; return the end.

    `tails` has the weights of each vector's upper and lower tail. Under independence, a correlation
    of sparse vectors is close to a scaled Poisson count, whose skewness is proportional to the
    product of those weights. The score is Freeman and Tukey's square root of that count, with the
    factor 2/3 that cancels the skewness.
    """
    start = tails.shape[1] - block.shape[1]
    for row in range(len(block)):
        correlations = block[row, row + 1 :]
        upper = tails[0, start + row]
        lower = tails[1, start + row]
        if upper == 0 and lower == 0:
            for index in range(len(correlations)):
                scores[u64(offset + index)] = correlations[index]
        else:
            uppers = tails[0, start + row + 1 :]
            lowers = tails[1, start + row + 1 :]
            for index in range(len(correlations)):
                correlation = correlations[index]
                same_side = max(upper * uppers[index], lower * lowers[index])
                opposite_side = max(upper * lowers[index], lower * uppers[index])
                excess = max(correlation * same_side, -correlation * opposite_side)
                scores[u64(offset + index)] = 2 * correlation / (1 + np.sqrt(1 + 2 / 3 * excess))
        offset += len(correlations)
    return offset


def _standardize_rows(vectors: Any) -> tuple[Any, np.ndarray | None]:
    """Return `vectors` centered and scaled to unit norm, and None.

    Sparse rows are not centered, and the second value then has their scaled means.
    """
    length = vectors.shape[1]
    vectors = densify_if_full(vectors.astype(float))
    if not np.isfinite(vectors.data if sparse.issparse(vectors) else vectors).all():
        raise ValueError("X holds infinity, so correlations are undefined. Replace it with NaN.")
    if not sparse.issparse(vectors):
        # Subtracting one cell first leaves a constant vector exactly zero.
        vectors = vectors - vectors[:, :1]
        vectors -= vectors.mean(axis=1, keepdims=True)
        squares = np.einsum("ij,ij->i", vectors, vectors)
        if squares.min() > 1e-200 and squares.max() < 1e200:
            return vectors * (1 / np.sqrt(squares))[:, None], None
        is_extreme = ~((squares > 1e-200) & (squares < 1e200))
        vectors[is_extreme] = rescaled = _rescale_rows(vectors[is_extreme])
        squares[is_extreme] = np.einsum("ij,ij->i", rescaled, rescaled)
        return vectors * _invert_square_roots(squares)[:, None], None
    sizes = np.abs(vectors.data)
    if sizes.max(initial=1) > 1e100 or sizes.min(initial=1) < 1e-100:
        vectors = _rescale_rows(vectors)
    sums = vectors.sum(axis=1)
    squares = (vectors * vectors).sum(axis=1)
    centered_squares = squares - sums**2 / length
    scales = _invert_square_roots(np.where(centered_squares > 1e-12 * squares, centered_squares, 0))
    return sparse.csr_array(vectors * scales[:, None]), sums * scales / np.sqrt(length)


def _rescale_rows(vectors: Any) -> Any:
    """Return each row times the power of two that brings its maximum near 1, which is exact."""
    largest = abs(vectors).max(axis=1)
    largest = largest.toarray().ravel() if sparse.issparse(largest) else largest
    return vectors * 0.5 ** np.frexp(largest)[1].clip(-1000)[:, None]


def _invert_square_roots(squares: np.ndarray) -> np.ndarray:
    """Return 1 / sqrt(squares), with 0 where `squares` is not positive."""
    return np.divide(1, np.sqrt(squares), out=np.zeros_like(squares), where=squares > 0)


class _CorrelationScorer(FixedPatternScorer):
    statistic: Correlation

    def __init__(self, statistic: Correlation, observed: PatternSet) -> None:
        super().__init__(statistic, observed)
        self.container = observed.input.as_table().container

    def name_patterns(self) -> np.ndarray:
        return self.statistic.list_pairs(self.container)

    def score_dataset(self, data: Dataset, output: ScoreOutput) -> Scores:
        vectors = self.statistic.read_vectors(data, self.context)
        return self.wrap_values(self.statistic.compute_scores(vectors, self.context), output)


STATISTICS = [
    Correlation("correlation", axis=1),
    Correlation("row_correlation", axis=0),
    Spearman("spearman", axis=1),
]
