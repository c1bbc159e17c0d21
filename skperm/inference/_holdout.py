"""Mine one part of the rows, and test what was found on the other."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from .._checks import check_auto_or_count, check_choice, check_count, check_real
from .._data.adapters.registry import count_rows, take_rows
from .._data.fit_params import FitParams
from .._data.rows import is_per_row
from .._data.targets import is_pairwise
from .._estimator import copy_columns
from .._random import Seed
from ..base import SIGNS_BY_ALTERNATIVE, CorrectionInput, PatternStability, Scores
from ..nulls._base import BaseNull
from ._adjust import adjust_pvalues, compute_harmonic_number
from ._base import BaseTest, StatisticParameter
from ._corrections.effects import Aligner, Effects
from ._corrections.pattern_index import validate_pattern_ids
from ._corrections.pvalues import warn_if_too_few_resamples
from ._resampling import ResamplingRun
from ._summary import format_summary
from ._warnings import deduplicate_warnings


class HoldoutWrapper(BaseTest):
    """Mine some rows, then test the patterns found on the other rows.

    The patterns are fixed before the test sees its rows, so the classical adjustments apply,
    that for the false discovery rate included. The rows must be independent of each other.

    Parameters
    ----------
    miner, null, statistic
        As in :class:`SignificanceWrapper`. The patterns must have identities, as itemsets do.
        An integer ``min_support`` counts the rows of one part.
    test_size : float, default=0.5
        The fraction of the rows, chosen at random, that is held out.
    max_patterns : "auto", int or None, default="auto"
        Test only this many patterns: those that score best where they were mined. "auto" takes
        as many as leave a single pattern able to reach `alpha`, and no redundant subgroup. None
        takes all.
    n_resamples : int, default=9999
    alpha : float, default=0.05
        The accepted family-wise error rate or false discovery rate.
    alternative : {"auto", "greater", "less", "two-sided"}, default="auto"
    correction : {"holm", "by"}, default="holm"
        Holm's method controls the family-wise error rate, and Benjamini-Yekutieli the false
        discovery rate.
    n_jobs, random_state, verbose
        As in :class:`SignificanceWrapper`.

    Attributes
    ----------
    patterns_ : ndarray of object
        The patterns that were tested.
    statistics_ : ndarray
        Their scores on the held-out rows; NaN for one that was not found there.
    pvalues_, adjusted_pvalues_, significant_ : ndarray
        Aligned with `patterns_`.
    n_mined_ : int
        How many patterns the miner found.
    test_rows_ : ndarray of int
        The indices of the held-out rows.
    miner_ : object
        The miner fitted to the other rows, or the function's result.
    null_ : BaseNull
        The null fitted to the held-out rows.

    References
    ----------
    Webb's holdout, as described by Hanhijärvi (2012, section 2.1.5).
    See :doc:`references`.

    Examples
    --------
    >>> from skperm import HoldoutWrapper, ItemsetMiner, SwapNull
    >>> from skperm.datasets import make_baskets
    >>> baskets = make_baskets(planted=[("gin", "tonic")], planted_support=0.08, random_state=0)
    >>> test = HoldoutWrapper(ItemsetMiner(), SwapNull(), n_resamples=999, random_state=0)
    >>> sorted(test.fit(baskets).summary()["pattern"][0])
    ['gin', 'tonic']
    """

    def __init__(
        self,
        miner: object,
        null: BaseNull,
        statistic: StatisticParameter = "auto",
        *,
        test_size: float = 0.5,
        max_patterns: int | str | None = "auto",
        n_resamples: int = 9999,
        alpha: float = 0.05,
        alternative: str = "auto",
        correction: str = "holm",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int | str = "auto",
    ) -> None:
        self.miner = miner
        self.null = null
        self.statistic = statistic
        self.test_size = test_size
        self.max_patterns = max_patterns
        self.n_resamples = n_resamples
        self.alpha = alpha
        self.alternative = alternative
        self.correction = correction
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: object, y: object = None, **fit_params: object) -> Self:
        """Split, mine and test. `y`, and fit parameters with an entry a row, are split too."""
        self._check_parameters()
        check_count(self.n_resamples, "n_resamples")
        check_choice(self.correction, "correction", ("holm", "by"))
        check_real(self.test_size, "test_size", 0, 1, "neither")
        if self.max_patterns is not None:
            check_auto_or_count(self.max_patterns, "max_patterns")
        rng = self._make_rng()
        X, y, params = self._read_arguments(X, y, fit_params)
        mining_rows, test_rows = self._split_rows(X, y, rng)
        with deduplicate_warnings():
            mining = self._start_run(X, y, params, mining_rows, rng)
            if not mining.null.has_exchangeable_rows:
                raise ValueError(
                    f"A holdout would split the groups or series of dependent rows that "
                    f"{type(self.null).__name__} preserves. Use SignificanceWrapper."
                )
            validate_pattern_ids(mining.scores, "HoldoutWrapper")
            if mining.statistic.tags.is_row_dependent:
                raise ValueError(
                    f"The patterns of {mining.statistic.name!r} name rows, so other rows cannot "
                    "test them. Use SignificanceWrapper."
                )
            testing = self._start_run(X, y, params, test_rows, rng)
            # The held-out rows may have fewer arrangements than n_resamples.
            inputs = replace(testing.make_correction_input(), observed=mining.scores)
            patterns = mining.scores.get_patterns()[self._select_patterns(inputs)]
            self.statistics_, self.pvalues_ = _test_patterns(patterns, testing)
        self.miner_ = mining.observed.result
        self.null_ = testing.null
        self.test_rows_ = test_rows
        self.patterns_ = patterns
        self.n_mined_ = len(mining.scores.values)
        self.adjusted_pvalues_ = adjust_pvalues(self.pvalues_, self.correction)
        # The products of an adjustment can round to just above a level that they equal.
        self.significant_ = self.adjusted_pvalues_ <= self.alpha * (1 + 1e-12)
        self._strengths = _compute_strengths(self.statistics_, self.alternative)
        copy_columns(self.null_, self)
        return self

    def summary(self, as_text: bool = False) -> pd.DataFrame:
        """Return the result as a table, most significant first.

        Parameters
        ----------
        as_text : bool, default=False
            Give patterns as plain strings, such as ``{gin, tonic}``, for CSV, Excel and Parquet.

        Returns
        -------
        DataFrame
            "pattern", "statistic", "pvalue", "adjusted_pvalue" and "significant".
        """
        check_is_fitted(self)
        table = pd.DataFrame(
            {
                "pattern": self.patterns_,
                "statistic": self.statistics_,
                "pvalue": self.pvalues_,
                "adjusted_pvalue": self.adjusted_pvalues_,
                "significant": self.significant_,
            }
        )
        order = np.lexsort((-self._strengths, self.pvalues_))
        return format_summary(table.take(order).reset_index(drop=True), as_text)

    def _split_rows(
        self, X: object, y: object, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the sorted indices of the rows to mine and of the rows to hold out."""
        n_rows = count_rows(X)
        if n_rows is None:
            raise ValueError(
                f"A holdout needs rows to split, and a {type(X).__name__} has none. Use "
                "SignificanceWrapper."
            )
        clone(self.null).pack(X)
        if y is not None and not is_per_row(y, n_rows):
            raise ValueError(f"y must have an entry for each of {n_rows} rows, to be split with X.")
        n_test = round(self.test_size * n_rows)
        order = rng.permutation(n_rows)
        if not 2 <= n_test <= n_rows - 2:
            raise ValueError(
                f"X cannot be split: test_size={self.test_size} of {n_rows} sample(s) leaves fewer "
                "than 2 rows in one part."
            )
        parts = np.sort(order[n_test:]), np.sort(order[:n_test])
        try:
            for rows in parts:
                clone(self.null).pack(take_rows(X, rows))
        except ValueError as error:
            raise ValueError(
                f"X cannot be split: {type(self.null).__name__} takes it whole, but not a part of "
                "its rows. Use SignificanceWrapper."
            ) from error
        return parts

    def _start_run(
        self, X: object, y: object, params: FitParams, rows: np.ndarray, rng: np.random.Generator
    ) -> ResamplingRun:
        """Fit the null to the given `rows` of X, and mine and score them."""

        def select_rows(value: object) -> object:
            return take_rows(value, rows) if is_per_row(value, count_rows(X)) else value

        params = params.map_values(lambda _, value: select_rows(value))
        y = np.asarray(y)[np.ix_(rows, rows)] if is_pairwise(np.asarray(y)) else select_rows(y)
        return ResamplingRun(self, self.null.select_rows(X, rows), select_rows(X), y, params, rng)

    def _select_patterns(self, inputs: CorrectionInput) -> np.ndarray:
        """Return the sorted indices of the `max_patterns` strongest of the observed scores."""
        indices = np.arange(len(inputs.observed.values))
        if self.max_patterns == "auto" and inputs.observed.select_distinct:
            indices = indices[inputs.observed.select_distinct(None)]
        scores = inputs.observed.values[indices]
        count = len(scores) if self.max_patterns is None else self.max_patterns
        if isinstance(count, str):
            counts = np.arange(1, len(scores) + 1)
            factors = counts * (compute_harmonic_number(counts) if self.correction == "by" else 1)
            max_factor = inputs.tail_alpha * (inputs.n_resamples + 1) * (1 + 1e-12)
            count = max(1, int(np.count_nonzero(factors <= max_factor)))
        if count := min(count, len(scores)):
            # Benjamini-Yekutieli's factor is smallest if all patterns have the smallest p-value.
            factor = compute_harmonic_number(count) if self.correction == "by" else count
            warn_if_too_few_resamples(inputs, factor, f" for {count} pattern(s)")
        order = np.argsort(-_compute_strengths(scores, self.alternative), kind="stable")
        return indices[np.sort(order[:count])]


def _test_patterns(patterns: np.ndarray, run: ResamplingRun) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores of `patterns` in `run`, NaN if not found, and their unadjusted p-values."""
    if not len(patterns):
        return np.empty(0), np.empty(0)
    if (scorer := run.scorer.restrict_to(patterns)) is not run.scorer:
        run.scorer = scorer
        run.scores = scorer.score_patterns(run.observed)
    validate_pattern_ids(run.scores, "HoldoutWrapper")
    selected = Scores(np.empty(len(patterns)), patterns.view, None, PatternStability.UNKNOWN)
    inputs = replace(run.make_correction_input(), observed=selected)
    values = Aligner(inputs)(run.scores).values[: len(patterns)]
    effects = Effects(replace(inputs, observed=selected._replace(values=values)), run.is_near_data)
    run.feed_consumers([effects])
    return values, effects.compute_pvalues()


def _compute_strengths(scores: np.ndarray, alternative: str) -> np.ndarray:
    """Return sort keys that rise with interest: for "two-sided", the distance from the median."""
    if alternative != "two-sided":
        return SIGNS_BY_ALTERNATIVE[alternative][0] * scores
    finite = scores[np.isfinite(scores)]
    return np.abs(scores - (np.median(finite) if finite.size else 0))
