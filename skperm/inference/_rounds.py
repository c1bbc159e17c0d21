"""The rounds of iterative mining: what each one tests, and which patterns remain after it."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._estimator import copy_columns
from ..base import PatternSet
from ..nulls._base import BaseNull
from ..statistics._registry import resolve_statistic
from ._corrections.groups import Grouping, exclude_patterns, get_items, is_among
from ._resampling import ResamplingRun
from ._significance import SignificanceWrapper


@dataclass(frozen=True)
class RoundsInput:
    """An unfitted test with the settings of a run, its arguments, and the miner's result on X."""

    template: SignificanceWrapper
    X: object
    y: object
    fit_params: dict[str, object]
    observed: PatternSet


class Rounds(ABC):
    """The state of one run. A subclass tests one kind of pattern, given those selected so far.

    Attributes
    ----------
    tests : list of SignificanceWrapper
    history : list of dict
        A row of ``IterativeMiner.history_`` for each round.
    patterns, explained_in : ndarray
        As the attributes of ``IterativeMiner``.
    table, order : DataFrame, ndarray
        The summary, and the indices in `patterns` of its rows.
    """

    patterns: np.ndarray
    explained_in: np.ndarray
    table: pd.DataFrame
    order: np.ndarray
    default_max_iter = 10

    def __init__(self, inputs: RoundsInput) -> None:
        self.inputs = inputs
        self.tests: list[SignificanceWrapper] = []
        self.history: list[dict[Any, object]] = []

    @classmethod
    @abstractmethod
    def is_applicable(cls, inputs: RoundsInput) -> bool:
        """Return whether this class tests the patterns in `inputs`."""

    @abstractmethod
    def run_round(self, selected: Sequence[Hashable]) -> pd.DataFrame:
        """Test given the `selected` patterns, and return the summary rows that can be selected."""

    def choose_row(self, table: pd.DataFrame) -> int:
        """Return the index of the default choice in `table`, which the last round returned."""
        return 0

    def record_attributes(self, estimator: Any, selected: Sequence[Hashable]) -> None:
        """Set the columns of X on `estimator`, and any attributes of this kind of pattern."""
        copy_columns(self.tests[0], estimator)

    def _fit_conditioned[T: SignificanceWrapper](
        self, cls: type[T], selected: Sequence[Hashable]
    ) -> T:
        """Return a fitted test of type `cls`, whose null preserves the `selected` patterns."""
        inputs = self.inputs
        test = cls(**inputs.template.get_params(deep=False))
        test.set_params(null=test.null.condition_on(selected))
        return clone(test).fit(inputs.X, inputs.y, **inputs.fit_params)


class RoundTest(SignificanceWrapper):
    """The test of one round. Patterns that the null preserves must not mask the others."""

    def _make_grouping(self, run: ResamplingRun, grouping: Grouping | None) -> Grouping | None:
        self.statistic_tags_ = tags = run.statistic.tags
        if tags.is_row_dependent:
            raise ValueError(
                f"IterativeMiner needs patterns of columns, but those of "
                f"statistic={run.statistic.name!r} name rows."
            )
        _check_preservable(self.null, run.scores.get_patterns().tolist())
        _check_column_indices(run)
        known = self.null.get_known_patterns()
        if not known or tags.discounts_known_patterns:
            return grouping
        return exclude_patterns(known, grouping)


class PatternRounds(Rounds):
    """Tests all patterns in every round, and drops those that are not significant."""

    @classmethod
    def is_applicable(cls, inputs: RoundsInput) -> bool:
        return True

    def run_round(self, selected: Sequence[Hashable]) -> pd.DataFrame:
        test = self._fit_conditioned(RoundTest, selected)
        self.prefers_supersets = test.statistic_tags_.penalizes_redundant_items
        summary = test.summary()
        order = test.get_summary_order()
        if not self.tests:
            self.patterns = test.patterns_
            self.explained_in = np.full(len(order), -1)
            self.table = summary
            self.order = order
        elif test.patterns_.tolist() != self.patterns.tolist():
            raise ValueError(
                "The miner found other patterns on the same data. Give it a seed, or a "
                "random_state parameter."
            )
        is_known = is_among(self.patterns, test.null.get_known_patterns())
        is_dropped = (self.explained_in < 0) & (~test.significant_ | is_known)
        self.explained_in[is_dropped] = len(self.tests)
        is_remaining = self.explained_in < 0
        self.tests.append(test)
        self.history.append({"n_significant": is_remaining.sum(), "n_explained": is_dropped.sum()})
        return summary[is_remaining[order]]

    def choose_row(self, table: pd.DataFrame) -> int:
        return _select_maximal_superset(table) if self.prefers_supersets else 0


class ComponentRounds(Rounds):
    """Tests the first principal component that the null of each round does not preserve."""

    @classmethod
    def is_applicable(cls, inputs: RoundsInput) -> bool:
        statistic = resolve_statistic(inputs.template.statistic, inputs.observed)
        return statistic.name == "explained_variance"

    def __init__(self, inputs: RoundsInput) -> None:
        super().__init__(inputs)
        # This raises, before any resample, if the null cannot preserve a component.
        inputs.template.null.condition_on([0])

    def run_round(self, selected: Sequence[Hashable]) -> pd.DataFrame:
        test = self._fit_conditioned(SignificanceWrapper, selected)
        summary = test.summary()
        row = summary[
            summary["pattern"] == test.null.get_params().get("n_components", len(selected))
        ]
        round_index = len(self.tests)
        if round_index and len(row):
            # A component is selected only if all before it were, so p-values never decrease.
            previous = self.table.iloc[-1]
            if previous["adjusted_pvalue"] >= row["adjusted_pvalue"].item():
                row = row.assign(**previous.filter(["adjusted_pvalue", "pvalue_se"]))
            self.table = pd.concat([self.table, row], ignore_index=True)
        elif not round_index:
            self.table = row.reset_index(drop=True)
        self.patterns = self.table["pattern"].to_numpy()
        self.order = np.arange(len(self.table))
        last_state = -self.table["significant"].to_numpy(int)
        self.explained_in = np.where(self.order < round_index, self.order + 1, last_state)
        self.tests.append(test)
        self.history.append(
            {"n_significant": test.significant_.sum(), "n_explained": min(round_index, 1)}
        )
        return row[row["significant"]]


def _check_preservable(null: BaseNull, patterns: list[Hashable]) -> None:
    """Raise an error if `null` cannot preserve `patterns`, which are not components."""
    conditioned = null.condition_on(patterns)
    # The default method either lists the patterns, or counts them as components.
    is_default = type(null).condition_on is BaseNull.condition_on
    if is_default and patterns and not conditioned.get_known_patterns():
        raise TypeError(
            f"{type(null).__name__} cannot keep patterns other than the components of PCA, scored "
            "by 'explained_variance'. For itemsets use SwapNull, and for clusters UnimodalNull."
        )


def _select_maximal_superset(table: pd.DataFrame) -> int:
    """Return the row of the longest superset of row 0 that has at least half its excess support.

    The subsets of a bundle score about as high as the bundle, but only the bundle explains them.
    """
    itemsets = list(map(get_items, table["pattern"]))
    excess = (table["support"] - table["expected_support"]).to_numpy()
    is_superset = np.array([itemset >= itemsets[0] for itemset in itemsets])
    is_candidate = is_superset & (excess * excess[0] >= excess[0] ** 2 / 2)
    return int(np.argmax(is_candidate * np.array(list(map(len, itemsets)))))


def _check_column_indices(run: ResamplingRun) -> None:
    """Raise a ValueError if patterns index the unnamed output of Pipeline steps, and not X."""
    observed = run.observed
    if observed.input is observed.data:
        return
    X = observed.input.packed
    if not isinstance(X, pd.DataFrame) and np.shape(X) != observed.data.container.shape:
        raise ValueError(
            "The Pipeline's steps change the columns, so the patterns' positions are not X's. "
            "Apply those steps to X first."
        )
