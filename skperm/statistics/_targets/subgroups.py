"""Subgroups as patterns, and their statistics against a target."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..._data.adapters.columns import Column, ColumnKind, convert_to_durations
from ..._data.labels import make_object_array
from ..._data.targets import Target
from ..._lazy import Lazy
from ...base import Columns, PatternSet, PatternTransformer, ScoreOutput, Scorer, Scores, Statistic
from ...miners._subgroups.conditions import Subgroup, read_frame
from ...miners._subgroups.subgroup_miner import SubgroupMiner
from ...miners._subgroups.subgroup_search import SubgroupTable
from .._scorers import FixedPatternScorer
from .association import ASSOCIATION_NAMES, RANK_NAMES, Association, read_association_target
from .base import get_target, orient_scores
from .column_models import Design
from .fisher import Fisher, FisherScorer
from .occurrences import Occurrences
from .subgroup_model import SubgroupRegression
from .subgroup_selection import select_distinct_subgroups
from .subgroup_sums import SubgroupOccurrences

# The number of target vectors in a batch. With more, a grid no longer fits in the CPU cache.
_BATCH_VECTORS = 64


class Subgroups(PatternSet):
    pattern_attributes = ("patterns_", "supports_")

    @classmethod
    def get_statistics(cls) -> Sequence[Statistic]:
        return [SubgroupFisher(), *map(SubgroupAssociation, ASSOCIATION_NAMES)]

    @classmethod
    def is_supported_result(cls, mined: object) -> bool:
        return isinstance(mined, SubgroupMiner)

    @classmethod
    def may_transform(cls, miner: object) -> bool:
        return cls.is_supported_result(miner)

    def get_patterns(self) -> np.ndarray:
        return self.mined.patterns_

    def get_summary_columns(self) -> Columns:
        return {"size": self.mined.supports_}

    def make_transformer(self, patterns: np.ndarray) -> PatternTransformer | None:
        if not all(isinstance(pattern, Subgroup) for pattern in patterns):
            return None
        return self.mined.make_transformer(patterns.view)


class SubgroupFisher(Fisher):
    def is_applicable(self, patterns: PatternSet) -> bool:
        """Return whether every resample has the same two class sizes, as the block kernel needs."""
        permutations = patterns.context.permutations
        return bool(permutations and permutations.is_binary and permutations.preserves_class_sizes)

    def make_scorer(self, observed: PatternSet) -> Scorer:
        return _SubgroupFisherScorer(self, observed)


class SubgroupAssociation(Association):
    def is_applicable(self, patterns: PatternSet) -> bool:
        return True

    def make_scorer(self, observed: PatternSet) -> Scorer:
        return _SubgroupAssociationScorer(self, observed)


class _SubgroupScorer(FixedPatternScorer):
    """Scores the miner's subgroups or, in a holdout, the `listed` ones from the other rows."""

    def __init__(
        self, statistic: Any, observed: PatternSet, listed: np.ndarray | None = None
    ) -> None:
        self.observed = observed
        self.listed = listed
        self.subgroups = self._build_occurrences(observed)
        super().__init__(statistic, observed)

    def _build_occurrences(self, patterns: PatternSet) -> SubgroupOccurrences:
        if self.listed is None:
            return SubgroupOccurrences(patterns.mined.table_)
        frame = read_frame(patterns.copy_input())
        names = frame.layout.columns.tolist()
        return SubgroupOccurrences(SubgroupTable.from_patterns(self.listed.tolist(), frame, names))

    def get_occurrences(self, patterns: PatternSet) -> SubgroupOccurrences:
        """Return the occurrences in the data set of `patterns`, reusing the observed ones."""
        is_observed = patterns.result is self.observed.result
        return self.subgroups if is_observed else self._build_occurrences(patterns)

    def build_model(self, patterns: PatternSet) -> SubgroupRegression:
        target = read_association_target(self.statistic.name, patterns)
        design = Design(target, self.context.invariants.strata)
        return SubgroupRegression(self.get_occurrences(patterns), design)

    @cached_property
    def model(self) -> SubgroupRegression:
        """The regression on the observed subgroups."""
        return self.build_model(self.observed)

    def name_patterns(self) -> np.ndarray:
        return self._get_patterns(self.observed)

    def _get_patterns(self, patterns: PatternSet) -> np.ndarray:
        return patterns.mined.patterns_ if self.listed is None else self.listed

    def build_scores(self, values: np.ndarray, patterns: PatternSet, name: str) -> Scores:
        """Return `values` of the statistic `name`, with the subgroups' names and summary."""
        describe = partial(_describe_subgroups, self.get_occurrences(patterns), patterns, name)
        name_patterns = partial(self._get_patterns, patterns)
        select_distinct = partial(self._select_distinct, values)
        return Scores(values, name_patterns, describe, select_distinct=select_distinct)

    def restrict_to(self, patterns: np.ndarray) -> Scorer:
        return type(self)(self.statistic, self.observed, patterns)

    def _select_distinct(self, values: np.ndarray, is_candidate: np.ndarray | None) -> np.ndarray:
        strengths = np.max([sign * values for sign in self.context.signs], axis=0)
        return select_distinct_subgroups(self.model, strengths, is_candidate, self.context.alpha)

    def make_transformer(
        self, observed: PatternSet, scores: Scores, is_selected: np.ndarray
    ) -> PatternTransformer | None:
        def list_patterns() -> np.ndarray:
            indices = np.flatnonzero(self._select_distinct(scores.values, is_selected))
            order = np.argsort(-np.abs(scores.values[indices]), kind="stable")
            return self.subgroups.table.to_patterns(indices[order])

        return observed.mined.make_transformer(Lazy(list_patterns))


class _SubgroupFisherScorer(_SubgroupScorer, FisherScorer):
    def _read_inputs(self, patterns: PatternSet) -> tuple[Occurrences, Target]:
        return self.get_occurrences(patterns), get_target(patterns, self.statistic.name)

    def score_patterns(self, patterns: PatternSet) -> Scores:
        values = super().score_patterns(patterns).values
        return self.build_scores(values, patterns, self.test_name)


class _SubgroupAssociationScorer(_SubgroupScorer):
    def __init__(
        self, statistic: Any, observed: PatternSet, listed: np.ndarray | None = None
    ) -> None:
        super().__init__(statistic, observed, listed)
        effect_count = self.model.design.effect_count
        if self.context.reuses_miner_result and self.context.permutations is not None:
            self.releases_gil = True
            self.batch_size = max(2, _BATCH_VECTORS // effect_count)

    def score_patterns(self, patterns: PatternSet) -> Scores:
        model = self.model if patterns.data.is_observed else self.build_model(patterns)
        (signed,) = model.compute_scores(model.design.target.codes[None])
        name = model.design.pooled_name
        name = RANK_NAMES[name] if self.statistic.name == "rank" else name
        return self.build_scores(orient_scores(signed, self.context), patterns, name)

    def score_batch(self, seeds: np.ndarray, output: ScoreOutput) -> Iterable[Scores]:
        assert self.context.permutations is not None
        codes = self.model.design.target.codes[self.context.permutations.draw_sources(seeds)]
        if output is not ScoreOutput.EXTREMES or not len(self.subgroups.supports):
            scores = orient_scores(self.model.compute_scores(codes), self.context)
            return [self.wrap_values(values, output) for values in scores]
        extremes = np.sort(orient_scores(self.model.find_extremes(codes), self.context))
        return [Scores.from_extremes(tuple(pair)) for pair in extremes.tolist()]


def _describe_subgroups(
    occurrences: SubgroupOccurrences, patterns: PatternSet, statistic_name: str
) -> Columns:
    """Return each subgroup's size, and its target rates or mean beside those of its strata."""
    target = get_target(patterns, statistic_name)
    design = Design(target, patterns.context.invariants.strata)
    sizes = occurrences.supports
    values = target.values[:, None] if target.is_continuous else np.eye(len(target.values))
    values = values[target.codes]
    stratum_means = (design.averages @ values)[design.strata]
    sums = occurrences.sum_rows(np.c_[values, stratum_means])
    means, expected = np.hsplit(sums / sizes[:, None], 2)
    columns = {"statistic_name": np.full(len(sizes), statistic_name, object), "size": sizes}
    if target.is_continuous:
        y = patterns.data.y
        return columns | {
            "target_mean": _restore_units(means[:, 0], y),
            "expected_mean": _restore_units(expected[:, 0], y),
        }
    classes = target.values.tolist()
    expected = np.maximum(expected, 1e-12)
    favored = np.argmax((means - expected) / np.sqrt(expected), axis=1)
    columns["favors"] = make_object_array(classes)[favored]
    columns["target_rate"] = np.take_along_axis(means, favored[:, None], axis=1)[:, 0]
    columns["expected_rate"] = np.take_along_axis(expected, favored[:, None], axis=1)[:, 0]
    return columns


def _restore_units(means: np.ndarray, y: Any) -> np.ndarray:
    """Return `means` as times if `y` holds times, which are read as seconds after its minimum."""
    series = pd.Series(y)
    if Column(series).kind is not ColumnKind.TIMES:
        return means
    durations = convert_to_durations(series).min() + pd.to_timedelta(means, unit="s")
    is_date = isinstance(series.iloc[0], date | pd.Period)
    return (pd.Timestamp("1970-01-01") + durations if is_date else durations).to_numpy()
