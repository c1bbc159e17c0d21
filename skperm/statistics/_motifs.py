"""Motifs, and their counts as a statistic."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import clone

from .._data.graphs import Graphs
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
)
from ..miners._graphs.motif_miner import MotifMiner, count_motifs
from ._scorers import FixedPatternScorer


class Motifs(PatternSet):
    pattern_attributes = ("patterns_", "counts_")

    @classmethod
    def get_statistics(cls) -> Sequence[Statistic]:
        return [MotifCount()]

    @classmethod
    def is_supported_result(cls, mined: object) -> bool:
        return isinstance(mined, MotifMiner)

    @property
    def stability(self) -> PatternStability:
        return PatternStability.from_guarantee(self.context.miner.is_exact(MotifMiner))

    def get_patterns(self) -> np.ndarray:
        return self.mined.patterns_

    def get_summary_columns(self) -> Columns:
        return {"count": self.mined.counts_}


def mine_packed_motifs(data: Dataset, context: FitContext) -> MotifMiner | None:
    """Return the MotifMiner fitted to packed graphs, or None for any other miner or data.

    The null may know that a symmetric matrix is directed, which the miner could not infer.
    """
    if not _has_fast_path(data, context):
        return None
    return clone(context.miner.miner).fit_packed(data.packed)


def _has_fast_path(data: Dataset, context: FitContext) -> bool:
    return context.miner.is_exact(MotifMiner) and isinstance(data.packed, Graphs)


class MotifCount(Statistic):
    name = "count"

    def score(self, patterns: PatternSet) -> Scores:
        mined = patterns.mined
        counts = mined.counts_.astype(float)
        return Scores(
            counts, mined.patterns_.view, patterns.get_summary_columns, patterns.stability
        )

    def make_scorer(self, observed: PatternSet) -> Scorer:
        cls = _MotifScorer if _has_fast_path(observed.data, observed.context) else Scorer
        return cls(self, observed)


class _MotifScorer(FixedPatternScorer):
    def __init__(self, statistic: Statistic, observed: PatternSet) -> None:
        super().__init__(statistic, observed)
        self.releases_gil = True
        self.miner = observed.mined

    def name_patterns(self) -> np.ndarray:
        return self.miner.patterns_

    def score_dataset(self, data: Dataset, output: ScoreOutput) -> Scores:
        return self.wrap_values(count_motifs(data.packed, self.miner.size).astype(float), output)
