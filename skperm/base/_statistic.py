"""Statistics, which are stateless, and their scorers, which keep the state of one fit."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ._dataset import Dataset
from ._patterns import PatternSet, PatternTransformer
from ._scores import Columns, ScoreOutput, Scores


@dataclass(frozen=True, kw_only=True)
class StatisticTags:
    """The properties of a statistic. The defaults are safe for any statistic."""

    uses_y: bool = False
    """Whether a score can change if only y does, for the same result of the miner."""
    requires_miner_result: bool = True
    """Whether the statistic reads the miner's result. If not, resamples are not mined."""
    requires_feature_names: bool = True
    """Whether the scores may change if the miner gets X without its column names."""
    requires_size_classes: bool = False
    """Whether the null should preserve each column's relation to the row size."""
    requires_inlier_model: bool = False
    """Whether the null should leave gross outliers out of the model that it fits."""
    allows_nan: bool = False
    """Whether X may have missing values."""
    is_row_dependent: bool = False
    """Whether patterns refer to rows, so that other rows cannot test them."""
    discounts_known_patterns: bool = False
    """Whether a pattern that the null preserves gets an ordinary score."""
    penalizes_redundant_items: bool = False
    """Whether an itemset scores high only if each of its items contributes."""
    default_correction: Literal["max", "stepdown", "studentized", "ordered"] = "studentized"
    """What correction="auto" means for fixed patterns. "max" compares raw scores."""
    tie_tolerance: float = 1e-12
    """The relative difference up to which scores are ties. Single precision widens it."""


class Statistic(ABC):
    """Scores the patterns of a data set. A subclass implements :meth:`score`.

    An instance serves as the `statistic` of a test, and keeps no state.
    """

    name = "statistic"
    """The name in messages, and the string that selects a named statistic."""
    releases_gil = False
    """Whether :meth:`score` runs mostly in compiled code, so that threads speed it up."""
    tags = StatisticTags()

    def is_applicable(self, patterns: PatternSet) -> bool:
        """Return whether this statistic can score the miner's result in `patterns`."""
        return True

    @abstractmethod
    def score(self, patterns: PatternSet) -> Scores:
        """Return the scores of `patterns`. Larger is more interesting, and NaN is an error."""

    def make_scorer(self, observed: PatternSet) -> Scorer:
        """Return the scorer for one fit, whose data have the patterns `observed`."""
        return Scorer(self, observed)


class MinerError(Exception):
    """Marks its ``__cause__`` as a failure of the miner, and not of the statistic."""


class Scorer:
    """A statistic bound to one fit. By default it mines each data set and scores the result.

    A subclass precomputes state in ``__init__``, or skips the miner in :meth:`score_dataset`, which
    is safe only if ``context.miner.is_exact(cls)``. Workers share or pickle a scorer.

    Attributes
    ----------
    default_correction : str
        What correction="auto" means for fixed patterns. Initially that of the statistic's tags.
    undefined_patterns : sequence
        The patterns that are omitted because their observed scores are undefined.
    batch_size : int
        If above 1, the test calls :meth:`score_batch` with this many seeds at a time.
    """

    undefined_patterns: Sequence[Hashable] = ()
    batch_size = 1

    def __init__(self, statistic: Statistic, observed: PatternSet) -> None:
        self.statistic = statistic
        self.context = observed.context
        self.default_correction = statistic.tags.default_correction
        self.releases_gil = statistic.releases_gil and observed.result is None
        self._read_patterns = observed.make_reader()
        self._reused_result = observed.result if self.context.reuses_miner_result else None

    def score_patterns(self, patterns: PatternSet) -> Scores:
        """Return the scores of a miner's result. The first call gets the observed patterns."""
        return self.statistic.score(patterns)

    def score_dataset(self, data: Dataset, output: ScoreOutput) -> Scores:
        """Mine and score `data`. The result needs to contain only what `output` requires.

        For ``ScoreOutput.EXTREMES``, the extreme of a tail outside ``context.signs`` may be wrong.
        """
        tags = self.statistic.tags
        has_feature_names = output is ScoreOutput.PATTERNS or tags.requires_feature_names
        result = self._reused_result
        if tags.requires_miner_result and not self.context.reuses_miner_result:
            try:
                result = self.context.miner(data, has_feature_names)
            except Exception as error:
                raise MinerError from error
        patterns = self._read_patterns(result, data, has_feature_names)
        return self.validate_scores(self.score_patterns(patterns))

    def score_batch(self, seeds: np.ndarray, output: ScoreOutput) -> Iterable[Scores]:
        """Return the scores of the resamples for `seeds`, without calling the null's sampler."""
        raise NotImplementedError

    def validate_scores(self, scores: Scores) -> Scores:
        """Return `scores`, or raise a ValueError if any is NaN."""
        values = scores.values
        # For one score, the comparison is ten times as fast as np.isnan.
        if values[0] != values[0] if len(values) == 1 else np.isnan(values).any():
            raise ValueError(
                f"The statistic {self.statistic.name} gave NaN for the pattern "
                f"{scores.get_patterns()[np.isnan(values).argmax()]!r}. Give such a pattern a "
                "number, or omit it."
            )
        return scores

    def decode_patterns(self, keys: np.ndarray) -> np.ndarray:
        """Return the patterns for `keys`, which come from this scorer's ``Scores.keys``."""
        return keys

    def restrict_to(self, patterns: np.ndarray) -> Scorer:
        """Return a scorer that scores only `patterns`, or this one if that saves no work."""
        return self

    def make_transformer(
        self, observed: PatternSet, scores: Scores, is_selected: np.ndarray
    ) -> PatternTransformer | None:
        """Return a transformer with a column for each observed score in the mask, or None."""
        return observed.make_transformer(scores.get_patterns()[is_selected])

    @staticmethod
    def derive_columns(values: np.ndarray, columns: Columns) -> Columns:
        """Return more summary columns from the observed `values` and the final `columns`."""
        return {}
