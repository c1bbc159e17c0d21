"""Find the few patterns that explain the other significant ones."""

from collections.abc import Callable, Hashable
from typing import Self

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._checks import check_auto_or_count
from .._random import Seed, as_generator, draw_seed, seed_global_rngs
from ..base import FitContext, PatternSet
from ..miners._runner import MinerRunner
from ..nulls._base import BaseNull
from ..statistics._registry import mine_observed, read_patterns
from ._base import BaseTest, StatisticParameter
from ._corrections.groups import Grouping, is_among
from ._progress import make_progress_bar
from ._rounds import ComponentRounds, PatternRounds, Rounds, RoundsInput
from ._significance import SignificanceWrapper
from ._split_rounds import SplitRounds
from ._summary import format_summary
from ._warnings import deduplicate_warnings

# A run uses the first of these that applies to the miner's result.
_ROUND_TYPES: list[type[Rounds]] = [SplitRounds, ComponentRounds, PatternRounds]


class IterativeMiner(BaseTest):
    """Test, let the null keep the most significant pattern, and test again.

    A pattern that ceases to be significant is explained by those selected so far, and is dropped
    for good. Round r is the test whose null keeps r selected patterns.

    With ``PCA`` and :class:`ShuffleNull`, round r tests component r, and the first that is not
    significant ends the run.

    With a clusterer and :class:`UnimodalNull`, the patterns are the splits of a tree over its
    clusters. Each round tests the splits below the last one selected, and `labels_` merges the
    clusters that no selected split separates. `alpha` then holds for the whole run.

    Parameters
    ----------
    miner, statistic
        As in :class:`SignificanceWrapper`. The patterns must be sets of columns, rules,
        principal components or clusters of rows.
    null : BaseNull
        A null with an ``itemsets`` parameter, as :class:`SwapNull` has, or with
        ``n_components``, or with its own ``condition_on``. What it already keeps is taken as known.
        For clusters, :class:`UnimodalNull` or :class:`GaussianNull`.
    max_iter : int or "auto", default="auto"
        The most patterns to select. One more test shows what the last one explains. "auto" is 10,
        but sets no limit for splits.
    choose : callable or None, default=None
        ``choose(table)`` gets a round's summary of the patterns still significant, most
        significant first. It returns one of them, or None to stop. The default takes the first
        or, under "interaction", the longest that extends it and has half its excess support.
    n_resamples, alpha, alternative, correction, pattern_groups, n_jobs, random_state, verbose
        As in :class:`SignificanceWrapper`, for each round.

    Attributes
    ----------
    selected_ : list
        The selected patterns, in order.
    history_ : DataFrame
        For each "round": "n_significant", the patterns significant in it and in all before it;
        "n_explained", those that it dropped; and the pattern "selected" after it, with its
        "statistic" and "adjusted_pvalue".
    patterns_ : ndarray of object
        The patterns found in the data. A split is a pair of sets of the clusterer's labels.
    explained_in_ : ndarray of int
        The first round in which each pattern was not significant: 0 if it never was, and -1 if
        it still is.
    tests_ : list of SignificanceWrapper
        The fitted test of each round, or of each split that was tested.
    n_iter_ : int
        The number of rounds.
    miner_ : object
        For a clusterer, its fit to the data.
    labels_ : ndarray of shape (n_rows,)
        For a clusterer, each row's merged cluster, numbered from 0. Noise keeps the label -1.
    n_clusters_ : int
        For a clusterer, the number of merged clusters.

    References
    ----------
    Hanhijärvi (2012, chapter 4).
    See :doc:`references`.

    Examples
    --------
    >>> from skperm import ItemsetMiner, IterativeMiner, SwapNull
    >>> from skperm.datasets import make_baskets
    >>> planted = [("a", "b", "c")]
    >>> baskets = make_baskets(600, 20, planted=planted, planted_support=0.1, random_state=0)
    >>> search = IterativeMiner(ItemsetMiner(), SwapNull(), n_resamples=99, random_state=0)
    >>> [sorted(itemset) for itemset in search.fit(baskets).selected_]
    [['a', 'b', 'c']]
    """

    def __init__(
        self,
        miner: object,
        null: BaseNull,
        statistic: StatisticParameter = "auto",
        max_iter: int | str = "auto",
        *,
        choose: Callable[[pd.DataFrame], object] | None = None,
        n_resamples: int | str = 999,
        alpha: float = 0.05,
        alternative: str = "auto",
        correction: str = "auto",
        pattern_groups: str | Grouping | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int | str = "auto",
    ) -> None:
        self.miner = miner
        self.null = null
        self.statistic = statistic
        self.max_iter = max_iter
        self.choose = choose
        self.n_resamples = n_resamples
        self.alpha = alpha
        self.alternative = alternative
        self.correction = correction
        self.pattern_groups = pattern_groups
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: object, y: object = None, **fit_params: object) -> Self:
        """Run the rounds. The arguments are those of :meth:`SignificanceWrapper.fit`."""
        self._check_parameters()
        settings = self.get_params(deep=False)
        del settings["max_iter"], settings["choose"]
        # With one seed for all rounds, a random miner finds the same patterns in each.
        settings["random_state"] = draw_seed(self._make_rng())
        with deduplicate_warnings():
            observed = self._mine_observed(X, y, fit_params, settings["random_state"])
            inputs = RoundsInput(SignificanceWrapper(**settings), X, y, fit_params, observed)
            rounds = next(cls for cls in _ROUND_TYPES if cls.is_applicable(inputs))(inputs)
            selected = self._run_rounds(rounds)
        # An earlier fit may have had attributes that only its kind of pattern has.
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        names = ["n_significant", "n_explained", "selected", "statistic", "adjusted_pvalue"]
        self.history_ = pd.DataFrame(rounds.history, columns=names).rename_axis("round")
        self.selected_ = selected
        self.tests_ = rounds.tests
        self.n_iter_ = len(rounds.history)
        self.patterns_ = rounds.patterns
        self.explained_in_ = rounds.explained_in
        self._table = rounds.table
        self._order = rounds.order
        rounds.record_attributes(self, selected)
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_auto_or_count(self.max_iter, "max_iter")
        if self.choose is not None and not callable(self.choose):
            raise TypeError(f"choose must be a function of a table, or None; got {self.choose!r}.")

    def _mine_observed(
        self, X: object, y: object, fit_params: dict[str, object], seed: int
    ) -> PatternSet:
        """Return the miner's patterns on X, as the null reads it."""
        X, y, params = self._read_arguments(X, y, fit_params)
        seed = draw_seed(as_generator(seed))
        data = self.null.pack(X)._replace(y=y, seed=seed, is_observed=True)
        context = FitContext(MinerRunner(self.miner, params, X), None, self.alternative, self.alpha)
        with seed_global_rngs(seed):
            result = mine_observed(self.statistic, data, context)
        return read_patterns(result, data, context)

    def _run_rounds(self, rounds: Rounds) -> list[Hashable]:
        """Run `rounds` until none has a pattern to select, and return the selected patterns."""
        max_iter = check_auto_or_count(self.max_iter, "max_iter") or rounds.default_max_iter
        selected: list[Hashable] = []
        with make_progress_bar(max_iter + 1, "round", self.verbose) as progress:
            while True:
                table = rounds.run_round(selected).reset_index(drop=True)
                progress.update()
                if table.empty or len(selected) == max_iter:
                    return selected
                if (index := self._choose_row(table, rounds)) is None:
                    return selected
                selected.append(table["pattern"][index])
                rounds.history[-1] |= table.iloc[index].to_dict() | {"selected": selected[-1]}

    def _choose_row(self, table: pd.DataFrame, rounds: Rounds) -> int | None:
        """Return the index in `table` of the pattern to select, or None to stop."""
        if self.choose is None:
            return rounds.choose_row(table)
        pattern = self.choose(table.copy())
        if pattern is None:
            return None
        is_chosen = is_among(table["pattern"], [pattern])
        if not is_chosen.any():
            raise ValueError(
                f"choose must return a pattern from its table, or None; got {pattern!r}."
            )
        return int(is_chosen.argmax())

    def summary(self, as_text: bool = False) -> pd.DataFrame:
        """Return the first test's table, with the round that explains each pattern.

        Components come in order, each with the result of its own round. So do splits, from the root
        down, with "n_rows". One that was not tested has no statistic, and an adjusted p-value of 1.

        Parameters
        ----------
        as_text : bool, default=False
            Give patterns as plain strings, such as ``{gin, tonic}``, for CSV, Excel and Parquet.

        Returns
        -------
        DataFrame
            As :meth:`SignificanceWrapper.summary`, with "selected", "explained_in" (the round;
            missing if the pattern is still significant) and "explained_by": the pattern that
            was added for that round.
        """
        check_is_fitted(self)
        table = self._table
        rounds = pd.Series(self.explained_in_[self._order], dtype="Int64")
        table = table.assign(
            selected=is_among(table["pattern"], self.selected_),
            explained_in=rounds.mask(rounds < 0),
            explained_by=pd.Series(
                [self.selected_[r - 1] if r > 0 else None for r in rounds], dtype=object
            ),
        )
        return format_summary(table, as_text)
