"""The association of each column, or pattern, with a target."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse, stats

from ..._data.adapters.categorical import split_categories
from ..._data.adapters.tables import read_dense
from ..._data.binary import compute_indptr
from ..._data.labels import make_object_array
from ..._data.targets import Target
from ..._lazy import Lazy
from ...base import (
    Columns,
    Dataset,
    PatternSet,
    PatternStability,
    PatternTransformer,
    ScoreOutput,
    Scorer,
    Scores,
    StatisticTags,
    TableContainer,
)
from .._scorers import FixedPatternScorer, StatefulStatistic
from .base import ColumnSelector, describe_classes, get_target, orient_scores
from .column_models import Design
from .column_scorer import ColumnScorer
from .occurrences import Occurrences, has_occurrences, read_occurrences

ASSOCIATION_NAMES = ("association", "student", "rank")
_MAX_CLASSES = 200
_MAX_OCCURRENCES = 10**8
# A batch has about this many numbers, and at most this many permutations.
_BATCH_CELLS = 2**23
_BATCH_SIZE = 128
RANK_NAMES = {"student_t": "rank_t", "anova_f": "rank_f", "pearson_r": "spearman_r"}


class Association(StatefulStatistic):
    """Welch's statistics if named "association", and the pooled ones if "student" or "rank"."""

    releases_gil = True
    # Near a perfect fit, t and F magnify the rounding of the products by up to 1e8.
    tags = StatisticTags(
        uses_y=True, allows_nan=True, default_correction="stepdown", tie_tolerance=1e-6
    )

    def __init__(self, name: str) -> None:
        self.name = name

    def is_applicable(self, patterns: PatternSet) -> bool:
        return patterns.mined is None or has_occurrences(patterns)

    def make_scorer(self, observed: PatternSet) -> Scorer:
        return _AssociationScorer(self, observed)


class _Features:
    """The columns of one data set, or the occurrences of its patterns, prepared for any target."""

    def __init__(self, statistic_name: str, patterns: PatternSet) -> None:
        self.is_rank = statistic_name == "rank"
        self.occurrences = occurrences = read_occurrences(patterns)
        categories: dict[int, np.ndarray] = {}
        if occurrences is None:
            names, self.numbers, categories = _read_columns(patterns.input)
            self.name_patterns = Lazy(partial(make_object_array, names))
        else:
            self.numbers = _build_occurrence_matrix(occurrences)
            self.name_patterns = Lazy(occurrences.get_patterns)
        values = self.numbers
        if self.is_rank and occurrences is None and values.shape[1]:
            values = read_dense(values, allow_nan=True)[1]
            values = stats.rankdata(values, axis=0, nan_policy="omit")
        null = patterns.context.null
        self.target = read_association_target(statistic_name, patterns)
        design = Design(self.target, None if null is None else null.invariants_.strata)
        uses_welch = statistic_name == "association" and occurrences is None
        self.scorer = ColumnScorer(values, categories, design, uses_welch)

    def describe_scores(self, signed: np.ndarray) -> Columns:
        """Return the summary columns for the `signed` scores of the features."""
        scorer = self.scorer
        target = self.target
        occurrences = self.occurrences
        names = scorer.get_statistic_names()
        if self.is_rank:
            names = make_object_array([RANK_NAMES.get(name, name) for name in names])
        columns = {"statistic_name": names}
        is_numeric = np.isin(np.arange(len(signed)), scorer.numeric_positions)
        effects = np.where(is_numeric, signed, np.nan)
        if scorer.design.effect_count == 1:
            columns["correlation" if target.is_continuous else "t"] = effects
        if not target.is_continuous:
            means = np.full((len(target.values), len(signed)), np.nan)
            means[:, is_numeric] = _compute_class_means(self.numbers, target)
            columns |= describe_classes(target, means, effects, "rate" if occurrences else "mean")
        if occurrences is None:
            return columns
        basis = scorer.design.compute_basis(target.codes[None])[0] * np.sqrt(len(target.codes))
        return (
            {"support": occurrences.supports} | columns | occurrences.describe_redundancy(basis.T)
        )


class _AssociationScorer(FixedPatternScorer):
    """If only y is permuted, scores the observed features against batches of permutations."""

    def __init__(self, statistic: Association, observed: PatternSet) -> None:
        super().__init__(statistic, observed)
        self.features = _Features(statistic.name, observed)
        scorer = self.features.scorer
        if not scorer.has_common_scale:
            # Columns with other numbers of rows or of categories have other null distributions.
            self.default_correction = "studentized"
        if self.context.reuses_miner_result and self.context.permutations is not None:
            self.releases_gil = True
            design = scorer.design
            cell_count = design.effect_count * max(len(design.strata), scorer.column_count)
            self.batch_size = int(np.clip(_BATCH_CELLS // cell_count, 2, _BATCH_SIZE))

    def name_patterns(self) -> np.ndarray:
        return self.features.name_patterns()

    def score_patterns(self, patterns: PatternSet) -> Scores:
        is_observed = patterns.data.is_observed
        features = self.features if is_observed else _Features(self.statistic.name, patterns)
        (signed,) = features.scorer.compute_scores(features.target.codes[None])
        stability = PatternStability.from_guarantee(patterns.result is None)
        return Scores(
            orient_scores(signed, self.context),
            features.name_patterns,
            Lazy(partial(features.describe_scores, signed)),
            PatternStability.MINED if features.occurrences else stability,
        )

    def score_batch(self, seeds: np.ndarray, output: ScoreOutput) -> Iterable[Scores]:
        assert self.context.permutations is not None
        codes = self.features.target.codes[self.context.permutations.draw_sources(seeds)]
        scores = self.features.scorer.compute_scores(codes)
        if self.context.is_unsigned:
            np.abs(scores, out=scores)
        return [self.wrap_values(values, output) for values in scores]

    def make_transformer(
        self, observed: PatternSet, scores: Scores, is_selected: np.ndarray
    ) -> PatternTransformer | None:
        if (occurrences := self.features.occurrences) is None:
            return ColumnSelector(is_selected)
        return occurrences.make_transformer(scores, is_selected)


def read_association_target(statistic_name: str, patterns: PatternSet) -> Target:
    """Return the target of `patterns`, as ranks if it is continuous and the statistic "rank"."""
    target = get_target(patterns, statistic_name)
    if not target.is_continuous and len(target.values) > _MAX_CLASSES:
        raise ValueError(f"y has {len(target.values):,} classes; the limit is {_MAX_CLASSES}.")
    if statistic_name == "rank" and target.is_continuous:
        counts = np.bincount(target.codes)
        order = np.argsort(target.values)
        ranks = np.empty(len(counts))
        ranks[order] = counts[order].cumsum() - counts[order] / 2
        return target._replace(values=ranks)
    return target


def _read_columns(data: Dataset) -> tuple[list[Any], Any, dict[int, np.ndarray]]:
    """Return the column names, the numeric columns, and the others' codes by index."""
    if not isinstance(data.container, TableContainer) and (
        parts := split_categories(data.restore(copy=False))
    ):
        return parts
    table = data.as_table()
    return table.container.columns.tolist(), table.numbers(), {}


def _compute_class_means(X: Any, target: Target) -> np.ndarray:
    """Return a row for each class, with the means of the present cells of X's columns."""
    row_count = len(target.codes)
    indicators = sparse.csr_array((np.ones(row_count), (target.codes, np.arange(row_count))))
    counts = np.bincount(target.codes)[:, None]
    X = X.astype(float)
    values = X.data if sparse.issparse(X) else X
    if (is_missing := np.isnan(values)).any():
        missing = X != X if sparse.issparse(X) else is_missing
        counts = counts - sparse.csr_array(indicators @ missing.astype(float)).toarray()
        values[is_missing] = 0
    with np.errstate(invalid="ignore"):
        return sparse.csr_array(indicators @ X).toarray() / counts


def _build_occurrence_matrix(occurrences: Occurrences) -> sparse.csc_array:
    if (n_occurrences := occurrences.supports.sum()) > _MAX_OCCURRENCES:
        raise ValueError(
            f"The patterns occur {n_occurrences:,} times, and the limit is {_MAX_OCCURRENCES:,}. "
            "Raise min_support, or set max_len."
        )
    rows = np.concatenate(
        [
            np.empty(0, np.int32),
            *(part.indices[: part.indptr[-1]] for part in [*occurrences.row_lists][::-1]),
        ]
    )
    cells = np.ones(len(rows)), rows, compute_indptr(occurrences.supports)
    return sparse.csc_array(cells, (occurrences.n_rows, len(occurrences.supports)))
