"""What a statistic produces and a correction consumes."""

from collections.abc import Callable
from enum import Enum, IntEnum
from typing import NamedTuple

import numpy as np

from .._data.labels import make_object_array

type Columns = dict[str, np.ndarray]

_NO_VALUES = np.empty(0)


class PatternStability(Enum):
    """Whether every data set has the same patterns in the same order."""

    FIXED = "fixed"
    MINED = "mined"
    UNKNOWN = "unknown"
    """The test compares the patterns of each resample with the observed ones."""

    @classmethod
    def from_guarantee(cls, is_fixed: bool) -> PatternStability:
        """Return FIXED if `is_fixed`, and otherwise UNKNOWN."""
        return cls.FIXED if is_fixed else cls.UNKNOWN


class ScoreOutput(IntEnum):
    """How much of a resample's scores is required. Each level includes those before it."""

    EXTREMES = 0
    VALUES = 1
    PATTERNS = 2


class Scores(NamedTuple):
    """A score for each pattern. Names and details are computed on demand, since they are costly.

    Attributes
    ----------
    values : ndarray of float
    name_patterns : callable or None
        Returns the patterns as an object array. With None, a pattern is only its index.
    get_details : callable or None
        Returns more columns for the summary.
    stability : PatternStability
    keys : ndarray or None
        Integer or bytes identifiers of the patterns, which :meth:`Scorer.decode_patterns` decodes.
    extremes : pair of floats or None
        The lowest and the highest score, if a scorer found them without computing `values`.
    select_distinct : callable or None
        Maps a mask of candidate patterns to a mask of those that the others do not explain. A test
        passes its significant patterns, and a holdout None, for the statistic's own choice.
    """

    values: np.ndarray
    name_patterns: Callable[[], np.ndarray] | None = None
    get_details: Callable[[], Columns] | None = None
    stability: PatternStability = PatternStability.MINED
    keys: np.ndarray | None = None
    extremes: tuple[float, float] | None = None
    select_distinct: Callable[[np.ndarray | None], np.ndarray] | None = None

    @classmethod
    def from_scalar(cls, value: float | np.ndarray, name: str) -> Scores:
        """Return the scores of a statistic that has one `value` for the whole data set."""
        return cls(
            np.array([value]), lambda: make_object_array([name]), None, PatternStability.FIXED
        )

    @classmethod
    def from_extremes(cls, extremes: tuple[float, float]) -> Scores:
        """Return scores that suffice for ``ScoreOutput.EXTREMES`` only."""
        return cls(_NO_VALUES, extremes=extremes)

    def get_patterns(self) -> np.ndarray:
        """Return the patterns as an object array, or their indices if they have no names."""
        if self.name_patterns is None:
            return np.arange(len(self.values)).astype(object)
        patterns = self.name_patterns()
        if np.shape(patterns) != self.values.shape:
            raise ValueError(
                f"name_patterns must give one name for each of {len(self.values)} scores; got "
                f"shape {np.shape(patterns)}."
            )
        return patterns

    def get_extremes(self) -> tuple[float, float]:
        """Return the lowest and the highest score, or (inf, -inf) if there are no scores."""
        if len(self.values) == 1:
            return self.values[0], self.values[0]
        return self.extremes or (self.values.min(initial=np.inf), self.values.max(initial=-np.inf))
