"""What a miner produces: a set of patterns, in the context of one fit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse

from .._data.adapters.containers import PassthroughContainer
from .._pipelines import get_last_step, transform_to_last_step
from ._dataset import Dataset, Invariants
from ._scores import Columns, PatternStability, Scores

if TYPE_CHECKING:
    from ..miners._runner import MinerRunner
    from ..nulls._base import BaseNull
    from ..nulls._labels.permutations import LabelPermutations
    from ._statistic import Statistic

SIGNS_BY_ALTERNATIVE = {"auto": (1,), "greater": (1,), "less": (-1,), "two-sided": (-1, 1)}


@dataclass(frozen=True)
class FitContext:
    """The settings that all data sets of one test share.

    Attributes
    ----------
    miner : MinerRunner
        Runs the user's miner on a data set.
    null : BaseNull or None
        The fitted null, or None while the statistic is chosen or outside a test.
    alternative : str
    alpha : float
    """

    miner: MinerRunner
    null: BaseNull | None = None
    alternative: str = "auto"
    alpha: float = 0.05

    @property
    def signs(self) -> tuple[int, ...]:
        """The tails under test: 1 for high scores, and -1 for low scores."""
        return SIGNS_BY_ALTERNATIVE[self.alternative]

    @property
    def is_unsigned(self) -> bool:
        """Whether an association with the target counts in either direction."""
        return self.alternative == "auto"

    @property
    def invariants(self) -> Invariants:
        """The null's ``invariants_``, or the default ones if there is no null."""
        return Invariants() if self.null is None else self.null.invariants_

    @property
    def permutations(self) -> LabelPermutations | None:
        """The null's ``invariants_.permutations``, or None if there is no null."""
        return self.invariants.permutations

    @property
    def reuses_miner_result(self) -> bool:
        """Whether only y is randomized and the miner ignores y, so that it needs to run once."""
        return self.invariants.randomizes_y and not self.miner.may_use_y


class PatternTransformer(ABC):
    """Converts X to a table with one column for each of some patterns."""

    precedes_steps = False
    """Whether `transform` takes X itself, and not the input of a Pipeline's last step."""

    @abstractmethod
    def transform(self, X: Any) -> object:
        """Return the columns as an array or a sparse matrix."""

    def transform_frame(self, X: Any) -> object:
        """Return the columns for ``set_output``, as a frame if that preserves their dtypes."""
        return self.transform(X)

    @abstractmethod
    def get_feature_names(self, input_names: Sequence[str]) -> np.ndarray:
        """Return the names of the output columns, given those of the input columns."""


class PatternSet:
    """A miner's result on one data set. A subclass reads one type of pattern from it.

    A miner selects a subclass by its class attribute ``__skperm_pattern_set__``.

    Attributes
    ----------
    result : object
        The fitted miner, the function's result, or None.
    mined : object
        The last step of `result` if that is a Pipeline, and otherwise `result`.
    data : Dataset
    context : FitContext
    has_feature_names : bool
        False if the miner may have been given X without its column names.
    """

    pattern_attributes: tuple[str, ...] = ()
    """The names of the attributes of `mined` that have an entry for each pattern."""
    reads_edge_labels = False
    """Whether the miner reads the values on the edges of a graph as labels, and not as weights."""

    def __init__(
        self, result: Any, data: Dataset, has_feature_names: bool = True, *, context: FitContext
    ) -> None:
        self.result = result
        self.mined = get_last_step(result)
        self.data = data
        self.has_feature_names = has_feature_names
        self.context = context

    @classmethod
    def get_statistics(cls) -> Sequence[Statistic]:
        """Return the named statistics of this pattern type, starting with the default."""
        return ()

    @classmethod
    def is_supported_result(cls, mined: object) -> bool:
        """Return whether `mined`, a fitted miner or a function's result, has such patterns."""
        return False

    @classmethod
    def may_transform(cls, miner: object) -> bool:
        """Return whether the patterns of the unfitted `miner` may be convertible to columns."""
        return False

    @property
    def stability(self) -> PatternStability:
        """Whether `mined` lists the same patterns for every data set."""
        return PatternStability.MINED

    @property
    def input(self) -> Dataset:
        """The data set that `mined` was given: `data` after any earlier Pipeline steps."""
        return self.data if self.mined is self.result else self._transformed_data

    @cached_property
    def _transformed_data(self) -> Dataset:
        X = self.copy_input()
        return self.data._replace(packed=X, container=PassthroughContainer(X))

    def copy_input(self) -> Any:
        """Return a new copy of the X that `mined` was given."""
        X = self.context.miner.prepare_input(self.data, self.has_feature_names)
        return transform_to_last_step(self.result, X)

    def make_reader(self) -> Callable[[object, Dataset, bool], Self]:
        """Return the constructor for the pattern sets of resamples. It may share state."""
        return partial(type(self), context=self.context)

    def get_patterns(self) -> np.ndarray | None:
        """Return the patterns as an object array, or None if they cannot recur in other data."""
        return None

    def get_summary_columns(self) -> Columns:
        """Return columns for the summary, with a row for each pattern."""
        return {}

    def get_pattern_orderings(self) -> list[np.ndarray]:
        """Return the pattern lists of `mined` with which a user's array of scores may align."""
        patterns = self.get_patterns()
        return [] if patterns is None else [patterns]

    def filter_scores(self, scores: Scores) -> Scores:
        """Return a user's `scores` without the entries that the miner lists but does not test."""
        return scores

    def find_occurrences(self) -> sparse.sparray | None:
        """Return a 0/1 matrix of rows by patterns that says which rows contain each, or None.

        With such a matrix, the statistics against a target apply to the patterns.
        """
        return None

    def make_transformer(self, patterns: np.ndarray) -> PatternTransformer | None:
        """Return a transformer with a column for each of `patterns`, or None if there is none."""
        return None
