"""Statistics of biclusters. A pattern is a bicluster's index in ``rows_`` and ``columns_``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .._data.adapters.tables import read_dense
from ..base import (
    Columns,
    PatternSet,
    Scores,
    Statistic,
    StatisticTags,
)
from ..miners._biclusters.biclusterer import compute_block_errors


class Biclusters(PatternSet):
    pattern_attributes = ("rows_", "columns_", "nats_saved_")

    @classmethod
    def get_statistics(cls) -> Sequence[Statistic]:
        return [NatsSaved(), Contrast(), Majority()]

    @classmethod
    def is_supported_result(cls, mined: Any) -> bool:
        return hasattr(mined, "rows_") and hasattr(mined, "columns_")

    def get_pattern_orderings(self) -> list[np.ndarray]:
        return [np.arange(len(self.mined.rows_))]

    def get_summary_columns(self) -> Columns:
        return {"n_rows": self.mined.rows_.sum(1), "n_columns": self.mined.columns_.sum(1)}


class BiclusterStatistic(Statistic):
    tags = StatisticTags(requires_feature_names=False)


class NatsSaved(BiclusterStatistic):
    """The reduction in the description length of the data that a bicluster gives, in nats."""

    name = "nats_saved"

    def is_applicable(self, patterns: PatternSet) -> bool:
        return hasattr(patterns.mined, "nats_saved_")

    def score(self, patterns: PatternSet) -> Scores:
        return Scores(patterns.mined.nats_saved_, None, patterns.get_summary_columns)


class Majority(BiclusterStatistic):
    """Size minus absolute error: on 0/1 data, the number of cells with the majority value."""

    name = "majority"

    def score(self, patterns: PatternSet) -> Scores:
        mined = patterns.mined
        values = read_dense(patterns.input.numbers(), allow_nan=True)[1]
        errors = compute_block_errors(values, mined.rows_, mined.columns_, "l1")
        return Scores(
            _sum_blocks(mined, ~np.isnan(values)) - errors, None, patterns.get_summary_columns
        )


class Contrast(BiclusterStatistic):
    """Size times the squared difference of the block and overall means, over the variance."""

    name = "contrast"

    def score(self, patterns: PatternSet) -> Scores:
        mined = patterns.mined
        values = patterns.input.numbers().astype(float)
        stored = values.data if sparse.issparse(values) else values
        n_cells = values.shape[0] * values.shape[1]
        sizes = mined.rows_.sum(axis=1) * mined.columns_.sum(axis=1)
        is_missing = np.isnan(stored)
        if n_missing := np.count_nonzero(is_missing):
            n_cells = max(1, n_cells - n_missing)
            sizes = sizes - _sum_blocks(mined, values != values)  # np.isnan takes no sparse array.
            stored[is_missing] = 0
        # At a scale near 1, the squares stay in range.
        stored *= 0.5 ** np.frexp(max(stored.max(initial=0), -stored.min(initial=0)))[1]
        # Zeros that are not stored add to the squares, and those that replaced NaN are subtracted.
        mean = stored.sum() / n_cells
        n_zeros = n_cells - stored.size
        variance = (np.sum((stored - mean) ** 2) + n_zeros * mean**2) / n_cells
        excess = _sum_blocks(mined, values) - sizes * mean
        scale = sizes * variance
        scores = np.divide(excess**2, scale, out=np.zeros(len(sizes)), where=scale > 0)
        return Scores(scores, None, patterns.get_summary_columns)


def _sum_blocks(mined: Any, values: Any) -> np.ndarray:
    """Return the sum of `values` in each bicluster of `mined`."""
    return np.sum((mined.rows_.astype(float) @ values) * mined.columns_, axis=1)
