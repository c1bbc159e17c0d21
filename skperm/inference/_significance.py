"""The significance test as an estimator."""

from collections.abc import Callable
from functools import partial
from typing import Self

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._checks import check_choice
from .._data.rows import is_per_row, unwrap
from .._estimator import convert_sparse_bools, copy_columns
from .._lazy import LazyAttribute, set_lazy_attributes
from .._random import Seed
from ..base import (
    Columns,
    Correction,
    CorrectionResult,
    Scores,
)
from ..nulls._base import BaseNull
from ._base import BaseTest, StatisticParameter
from ._corrections import CORRECTIONS
from ._corrections.groups import Grouping, resolve_grouping
from ._corrections.pvalues import select_tails, stack_tails
from ._diagnostics import warn_if_constant
from ._resampling import ResamplingRun
from ._summary import compute_directions, compute_effect_sizes, format_summary
from ._transform import PatternTransformerMixin
from ._warnings import deduplicate_warnings


class SignificanceWrapper(PatternTransformerMixin, BaseTest):
    """Give each pattern that a miner finds a p-value adjusted for the whole search.

    The miner runs on the data and on `n_resamples` random data sets from the null. A pattern's
    p-value is the fraction of all these data sets whose best pattern scores at least as well.

    Parameters
    ----------
    miner : estimator, object with ``fit``, function of the data, or None
        Runs afresh on every data set. None means that the statistic needs only the data.
    null : BaseNull
        Says what is already known about the data.
    statistic : str, callable or Statistic, default="auto"
        One of ``skperm.statistics.NAMES``, or ``statistic(mined, X)``, where `mined` is the
        fitted miner or the function's result. It returns a number, a 1-D array, or a mapping
        or Series from pattern to number. If it has a parameter named y, it gets the target.
    n_resamples : int or "auto", default=999
        No p-value can be below ``1 / (n_resamples + 1)``. "auto" stops once every decision at
        `alpha` is settled, or else at ``50 / alpha - 1``. If y has fewer distinct arrangements
        under :class:`LabelNull`, each is used once, and the p-values have no Monte Carlo error.
    alpha : float, default=0.05
        The accepted probability of calling any pattern significant when the null is true.
    alternative : {"auto", "greater", "less", "two-sided"}, default="auto"
        Which scores are interesting. "auto" is "greater", except that an association with a target
        counts in either direction. "two-sided" doubles the smaller one-sided p-value. With
        low scores of "interaction", itemsets that are too rare for the miner are tested too.
    correction : str or Correction subclass, default="auto"
        "max" compares scores as they are. "stepdown" does so stepwise for a fixed set of patterns,
        and "studentized" first scales each by its own null mean and spread. "counts" does that for
        counts of patterns that differ between data sets, and is the default for a mapping of those.
        "ordered" stops at the first pattern that is not significant.
        "auto" takes "ordered" for PCA and SVD, "studentized" for other patterns that are fixed in
        advance and may differ in scale, and "max" otherwise. "fdr" controls the false discovery
        rate. "threshold" and "conditional" compare marginal p-values; see :doc:`corrections`.
    pattern_groups : "size", callable or None, default=None
        Compare patterns only within groups, named by a function of the pattern. `alpha` still
        holds for all groups together.
    cv, scoring : default=None
        For "cv_score", as in scikit-learn's ``permutation_test_score``, but None or a number gives
        shuffled folds. `cv` is for "importance" too.
    n_jobs : int or None, default=None
        Workers for the resamples, as in joblib. The result does not depend on it.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the resamples and the miner's unset seeds. With None, the null's seed is used.
    verbose : int or "auto", default="auto"
        Show a progress bar if positive, and none if 0. "auto" shows it in a terminal or a notebook,
        once the resamples have taken two seconds.

    Attributes
    ----------
    patterns_ : ndarray of object
        The patterns found in the data.
    statistics_, adjusted_pvalues_, significant_ : ndarray
        Aligned with `patterns_`. A pattern is significant if its p-value is at most `alpha`.
        With "fdr", those are q-values.
    undefined_ : list
        The patterns left out because their score is NaN in the data and in every resample.
    n_resamples_, correction_, statistic_ : int, str, str
        What was used.
    standardized_scores_ : ndarray or None
        The scores in units of their null spread, if the correction compares those. The next two
        attributes are then on that scale.
    null_distribution_ : ndarray of shape (n_resamples,)
        Each resample's best score, or an infinity if it had no pattern. For "two-sided" there
        are two columns: the lowest and the highest score.
    critical_score_ : float, ndarray of shape (2,) or None
        The point of `null_distribution_` beyond which a score is significant, one for each
        column. None with groups, and for "ordered", "threshold" and "conditional".
    marginal_pvalues_, null_min_pvalues_, critical_pvalue_ : ndarray, ndarray, float, or None
        What those last compare: each pattern's p-value among its own scores or in its group,
        each resample's smallest, and the value below which one is significant. All are
        one-sided, with two columns or values for "two-sided".
    effect_sizes_ : ndarray
        How many standard deviations each score lies beyond the mean of `null_distribution_`.
    miner_ : object
        The miner fitted to the data, or the function's result.
    null_ : BaseNull
        The fitted null.

    References
    ----------
    Hanhijärvi (2012) extends the resampling method of Westfall and Young to patterns that differ
    between data sets.
    See :doc:`references`.

    Examples
    --------
    >>> from skperm import ItemsetMiner, SignificanceWrapper, SwapNull
    >>> from skperm.datasets import make_baskets
    >>> baskets = make_baskets(planted=[("gin", "tonic")], random_state=0)
    >>> test = SignificanceWrapper(ItemsetMiner(), SwapNull(), random_state=0).fit(baskets)
    >>> sorted(test.summary()["pattern"][0])
    ['gin', 'tonic']
    """

    patterns_ = LazyAttribute()
    _details = LazyAttribute()
    _is_distinct = LazyAttribute()

    def __init__(
        self,
        miner: object,
        null: BaseNull,
        statistic: StatisticParameter = "auto",
        *,
        n_resamples: int | str = 999,
        alpha: float = 0.05,
        alternative: str = "auto",
        correction: str | type[Correction] = "auto",
        pattern_groups: str | Grouping | None = None,
        cv: object = None,
        scoring: object = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int | str = "auto",
    ) -> None:
        self.miner = miner
        self.null = null
        self.statistic = statistic
        self.n_resamples = n_resamples
        self.alpha = alpha
        self.alternative = alternative
        self.correction = correction
        self.pattern_groups = pattern_groups
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: object, y: object = None, **fit_params: object) -> Self:
        """Run the test.

        Parameters
        ----------
        X : any data that the null accepts
        y : array-like or None, default=None
            Goes to the miner, if that takes it. Only a null for a target changes it. A Series is
            matched to a frame X by its index.
        **fit_params
            Go to the miner for every resample. `groups` goes to the splitter of a cross-validation,
            and sample weights that were derived from y move with its labels.
        """
        self._check_parameters()
        if not (isinstance(self.correction, type) and issubclass(self.correction, Correction)):
            check_choice(self.correction, "correction", ("auto", *CORRECTIONS))
        grouping = resolve_grouping(self.pattern_groups)
        with deduplicate_warnings():
            arguments = self._read_arguments(X, y, fit_params)
            run = ResamplingRun(self, self.null, *arguments, self._make_rng())
            inputs = run.make_correction_input(self._make_grouping(run, grouping))
            self.correction_, correction = run.make_correction(self.correction, inputs)
            result = run.run_correction(correction)
            warn_if_constant(inputs, result, run.statistic.name, run.null)
        self._is_exhaustive = inputs.is_exhaustive
        self._signs = inputs.signs
        self._fit_params = fit_params
        self._record_pvalues(result, run.scores.values.astype(float), run.is_near_data)
        self._record_patterns(run, result)
        copy_columns(self.null_, self)
        return self

    def _make_grouping(self, run: ResamplingRun, grouping: Grouping | None) -> Grouping | None:
        """Return the grouping for the correction. A subclass may derive it from `run`."""
        return grouping

    def _record_pvalues(
        self, result: CorrectionResult, scores: np.ndarray, is_near_data: np.ndarray
    ) -> None:
        tails = select_tails(result.extremes, self._signs)
        self.statistics_ = scores
        self.standardized_scores_ = result.standardized_scores
        self.adjusted_pvalues_ = result.adjusted_pvalues
        self.n_resamples_ = len(result.extremes)
        self.significant_ = self.adjusted_pvalues_ <= self.alpha
        self.null_distribution_ = np.asarray(stack_tails(list(tails)))
        self.critical_score_ = result.critical_score
        self.marginal_pvalues_ = result.marginal_pvalues
        self.null_min_pvalues_ = result.null_min_pvalues
        self.critical_pvalue_ = result.critical_pvalue
        compared = _get_compared_scores(result, scores)
        mixed_tails = tails[:, ~is_near_data[: self.n_resamples_]]
        self.effect_sizes_ = compute_effect_sizes(compared, mixed_tails, self._signs)

    def _record_patterns(self, run: ResamplingRun, result: CorrectionResult) -> None:
        scorer = run.scorer
        self.miner_ = run.observed.result
        self.null_ = run.null
        self.statistic_ = run.statistic.name
        self.undefined_ = list(scorer.undefined_patterns)
        self._transformer = scorer.make_transformer(run.observed, run.scores, self.significant_)
        details = partial(
            _compute_details, run.scores, result, scorer.derive_columns, len(self._signs) == 2
        )
        select = run.scores.select_distinct
        is_distinct = (lambda: None) if select is None else partial(select, self.significant_)
        set_lazy_attributes(
            self, patterns_=run.scores.get_patterns, _details=details, _is_distinct=is_distinct
        )

    def summary(self, as_text: bool = False) -> pd.DataFrame:
        """Return the result as a table, most significant first.

        Among the significant rules, and among the others, each itemset's best rule comes before
        those that are marked "redundant". Redundant subgroups follow the other significant ones.

        Parameters
        ----------
        as_text : bool, default=False
            Give patterns as plain strings, such as ``{gin, tonic}``, for CSV, Excel and Parquet.

        Returns
        -------
        DataFrame
            "pattern", "statistic", "adjusted_pvalue", "pvalue_se" (its Monte Carlo standard
            error) and "significant". A two-sided test has the "direction", "greater" or "less".
            Patterns that are fixed in advance have "null_mean", "null_std", "z" and the unadjusted
            "pvalue". Itemsets, rules and subgraphs have "support" and "expected_support", as counts
            of rows or graphs, and biclusters "n_rows" and "n_columns". Components have a "name" and
            "leading_features". :doc:`itemsets`, :doc:`targets` and :doc:`graphs` explain the rest.
        """
        check_is_fitted(self)
        pvalues = self.adjusted_pvalues_
        errors = np.sqrt(pvalues * (len(self._signs) - pvalues) / self.n_resamples_)
        table = pd.DataFrame(
            {
                "pattern": pd.Series(self.patterns_, dtype=object),
                "statistic": self.statistics_,
                "adjusted_pvalue": pvalues,
                "pvalue_se": 0 * errors if self._is_exhaustive else errors,
                "significant": self.significant_,
                **self._details,
            }
        )
        if (is_redundant := self._find_redundant()) is not None:
            table["redundant"] = is_redundant
        if self.correction_ == "fdr":  # The formula holds only for a fraction of the resamples.
            del table["pvalue_se"]
        return format_summary(table.take(self.get_summary_order()).reset_index(drop=True), as_text)

    def get_summary_order(self) -> np.ndarray:
        """Return the indices in `patterns_` of the rows of :meth:`summary`."""
        order = self._sort_by_significance()
        if (is_redundant := self._find_redundant()) is None:
            return order
        keys = (is_redundant[order], ~self.significant_[order])
        return order[np.lexsort(keys)]

    def _sort_by_significance(self) -> np.ndarray:
        """Return the indices by rising p-value, then by falling effect size and confidence."""
        confidences = self._details.get("confidence", np.zeros(len(self.statistics_)))
        return np.lexsort((-confidences, -self.effect_sizes_, self.adjusted_pvalues_))

    def _find_redundant(self) -> np.ndarray | None:
        """Return a mask of the subgroups or rules that `summary` lists later, or else None.

        A rule is redundant if another rule of the same itemset ranks before it.
        """
        if self._is_distinct is not None:
            return self.significant_ & ~self._is_distinct
        if "itemset" not in self._details:
            return None
        order = self._sort_by_significance()
        is_redundant = np.empty(len(order), bool)
        is_redundant[order] = pd.Series(self._details["itemset"][order]).duplicated()
        return is_redundant

    def score(self, X: object, y: object = None, **fit_params: object) -> float:
        """Return the sum of the log adjusted p-values on X: the higher, the more the null explains.

        On the data of `fit` this costs nothing. On other data it runs a new test, with the fit
        parameters given here or else those of `fit`.
        """
        return float(np.log(self.tested_on(X, y, **fit_params).adjusted_pvalues_).sum())

    def tested_on(self, X: object, y: object = None, **fit_params: object) -> Self:
        """Return this test if it was fitted to X and y, and otherwise a clone fitted to them."""
        check_is_fitted(self)
        X = unwrap(X)
        data = self.null_.data_
        fit_params = {name: value for name, value in fit_params.items() if value is not None}
        same_params = not fit_params or joblib.hash(fit_params) == joblib.hash(self._fit_params)
        if same_params and self.null_.read(X, y).compute_hash() == data.compute_hash():
            return self
        for name, value in self._fit_params.items():
            if is_per_row(value, data.container.shape[0]) and name not in fit_params:
                raise ValueError(f"fit had {name} for each row, so score needs it for these rows.")
        return clone(self).fit(X, y, **{**self._fit_params, **fit_params})

    @available_if(lambda self: hasattr(self.miner, "predict"))
    def predict(self, X: object) -> object:
        """Return the predictions of the miner that was fitted to the data."""
        check_is_fitted(self)
        return self.miner_.predict(
            convert_sparse_bools(self.miner_, self.null_.read(X).restore(copy=False))
        )


def _get_compared_scores(result: CorrectionResult, scores: np.ndarray) -> np.ndarray:
    """Return the observed `scores` on the scale of ``result.extremes``."""
    return scores if result.standardized_scores is None else result.standardized_scores


def _compute_details(
    scores: Scores,
    result: CorrectionResult,
    derive_columns: Callable[[np.ndarray, Columns], Columns],
    is_two_sided: bool,
) -> Columns:
    """Return the summary's columns other than those that every test has."""
    columns = (result.columns or {}) | (scores.get_details() if scores.get_details else {})
    columns |= derive_columns(scores.values, columns)
    if not is_two_sided:
        return columns
    compared = _get_compared_scores(result, scores.values)
    return {"direction": compute_directions(compared, result.extremes, columns)} | columns
