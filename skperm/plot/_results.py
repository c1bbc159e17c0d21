"""Plots of scores, p-values, chain convergence and iterative mining."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from ._canvas import (
    DEFAULT_COLOR,
    NULL_COLOR,
    PLAIN_TEXT,
    SIGNIFICANT_COLOR,
    format_label,
    get_fitted_estimator,
    get_null,
    make_display,
    resolve_axes,
)

_MAX_TICKS = 2000
_N_LABELED = 3


def null_distribution(test: Any, *, ax: Any = None) -> Bunch:
    """Plot the resamples' best scores, the patterns' scores, and the significance threshold.

    Where the correction compares marginal p-values, their negative logarithms are the scores.
    Patterns far beyond the resamples are counted in the legend and not drawn.

    Parameters
    ----------
    test : fitted SignificanceWrapper
    ax : Axes or None, default=None

    Returns
    -------
    Bunch
        ``bars_`` and ``thresholds_`` (one for each side), ``significant_``, ``others_``, and the
        ``names_`` of the best patterns.
    """
    test = get_fitted_estimator(test, "null_distribution_", "a SignificanceWrapper")
    ax = resolve_axes(ax)
    if test.marginal_pvalues_ is None:
        null_extremes = test.null_distribution_
        scores = test.statistics_
        critical = [] if test.critical_score_ is None else test.critical_score_
        name = test.statistic_
        if test.standardized_scores_ is not None:
            scores = test.standardized_scores_
            name = f"{name}, in null standard deviations"
        ax.set_xlabel(name, **PLAIN_TEXT)
    else:
        with np.errstate(divide="ignore", invalid="ignore"):
            null_extremes, scores, critical = (
                -np.log10(values)
                for values in (
                    test.null_min_pvalues_,
                    test.marginal_pvalues_,
                    test.critical_pvalue_,
                )
            )
        scores = scores.max(axis=1) if scores.ndim == 2 else scores
        ax.set_xlabel(f"-log10 marginal p-value of {test.statistic_}", **PLAIN_TEXT)
    finite = null_extremes[np.isfinite(null_extremes)]
    is_shown = np.isfinite(scores)
    if finite.size and np.ptp(finite) and len(scores) > 20:
        is_shown &= np.abs(scores - finite.mean()) <= 6 * np.ptp(finite)
    n_empty = np.count_nonzero(
        ~np.isfinite(null_extremes.reshape(len(null_extremes), -1)).any(axis=1)
    )
    title = "best score of a resample" + (f" ({n_empty} have none)" if n_empty else "")
    bars = [
        ax.hist(
            extremes[np.isfinite(extremes)],
            _choose_bins(extremes),
            color=NULL_COLOR,
            label=None if index else title,
        )[2]
        for index, extremes in enumerate(np.atleast_2d(null_extremes.T))
    ]
    thresholds = [
        ax.axvline(
            value,
            color="black",
            linestyle="--",
            label=None if index else f"threshold, alpha = {test.alpha:g}",
        )
        for index, value in enumerate(value for value in np.ravel(critical) if np.isfinite(value))
    ]
    others = _draw_rug(ax, scores, ~test.significant_, is_shown, "not significant", DEFAULT_COLOR)
    significant = _draw_rug(
        ax, scores, test.significant_, is_shown, "significant", SIGNIFICANT_COLOR
    )
    names = _label_top_patterns(ax, test, scores, is_shown)
    top = ax.get_ylim()[1]
    ax.set(ylim=(-0.1 * top, 1.35 * top), ylabel="resamples")
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= top])
    ax.legend(loc="upper center", ncols=2, frameon=True, framealpha=1, fontsize="small")
    return make_display(
        ax,
        bars_=bars,
        thresholds_=thresholds,
        significant_=significant,
        others_=others,
        names_=names,
    )


def _label_top_patterns(ax: Any, test: Any, scores: np.ndarray, is_shown: np.ndarray) -> list[Any]:
    """Label the first `_N_LABELED` patterns of the summary, and return the Text artists.

    Each label has its own height and a leader line to its score, clipped to the axis limits.
    """
    left, right = ax.get_xlim()
    names = []
    for rank, pattern_index in enumerate(test.get_summary_order()[:_N_LABELED]):
        x = float(np.clip(scores[pattern_index], left, right))
        text = format_label(test.patterns_[pattern_index], 30) + (
            "" if is_shown[pattern_index] else " (off the axis)"
        )
        height = 0.72 - 0.07 * rank
        axis_transform = ax.get_xaxis_transform()
        ax.vlines(x, 0.06, height, DEFAULT_COLOR, ":", linewidth=0.6, transform=axis_transform)
        alignment = "right" if 2 * x > left + right else "left"
        names.append(
            ax.text(
                x,
                height,
                text,
                ha=alignment,
                va="bottom",
                size="small",
                transform=axis_transform,
                **PLAIN_TEXT,
            )
        )
    ax.set_xlim(left, right)
    return names


def _choose_bins(values: np.ndarray) -> Any:
    """Return the histogram bin edges for `values`, or a bin count of 30.

    Values within a relative range of 1e-9 share one bin. If the range is under 40 times the
    smallest difference between values, that difference is the bin width.
    """
    distinct = np.unique(values[np.isfinite(values)])
    if not distinct.size or np.ptp(distinct) <= 1e-9 * np.abs(distinct).max():
        center = distinct[0] if distinct.size else 0
        return center + np.array([-0.01, 0.01]) * (abs(center) or 1)
    min_difference = np.diff(distinct).min()
    if np.ptp(distinct) < 40 * min_difference:
        return np.arange(
            distinct[0] - min_difference / 2, distinct[-1] + min_difference, min_difference
        )
    return 30


def _draw_rug(
    ax: Any, scores: np.ndarray, mask: np.ndarray, is_shown: np.ndarray, name: str, color: str
) -> Any:
    """Draw a rug plot of ``scores[mask & is_shown]``, with the hidden count in its label."""
    shown = np.sort(scores[mask & is_shown])
    n_hidden = mask.sum() - len(shown)
    if len(shown) > _MAX_TICKS:  # keep one tick per occupied interval of the axis
        grid = np.linspace(shown[0], shown[-1], _MAX_TICKS)
        shown = shown[np.unique(np.searchsorted(shown, grid))]
    text = f"{mask.sum()} {name}" + (f" ({n_hidden} off the axis)" if n_hidden else "")
    return ax.vlines(shown, 0.005, 0.06, color, label=text, transform=ax.get_xaxis_transform())


def convergence(null: Any, *, ax: Any = None) -> Bunch:
    """Plot a chain's distance from the data against the number of steps.

    Parameters
    ----------
    null : fitted null that runs a chain, or a fitted test with one
    ax : Axes or None, default=None

    Returns
    -------
    Bunch
        ``line_``, and ``n_steps_``: the vertical line at the number of steps per sample.
    """
    null = get_fitted_estimator(get_null(null), "convergence_", "a null that runs a chain")
    ax = resolve_axes(ax)
    (line,) = ax.plot(null.convergence_["steps"], null.convergence_["distance"], ".-")
    step_line = ax.axvline(
        null.n_steps_, color="black", linestyle="--", label=f"{null.n_steps_} steps a sample"
    )
    ax.set(xlabel="steps", ylabel="distance from the data", xlim=(0, None), ylim=(0, None))
    ax.legend(loc="lower right", framealpha=1)
    return make_display(ax, line_=line, n_steps_=step_line)


def iterations(search: Any, *, ax: Any = None) -> Bunch:
    """Plot the number of significant patterns after each pattern is added as a null constraint.

    Parameters
    ----------
    search : fitted IterativeMiner
    ax : Axes or None, default=None

    Returns
    -------
    Bunch
        ``bars_`` and their ``counts_``, one for each round.
    """
    search = get_fitted_estimator(search, "history_", "an IterativeMiner")
    ax = resolve_axes(ax)
    names = ["at the start", *(f"+ {format_label(pattern)}" for pattern in search.selected_)]
    ax.set_xlabel("patterns still significant")
    return _draw_count_bars(ax, names, search.history_["n_significant"].tolist())


def compare_nulls(tests: Any, *, ax: Any = None) -> Bunch:
    """Plot how many patterns each null leaves unexplained, with its ``score`` and effect size.

    Parameters
    ----------
    tests : mapping from name to fitted SignificanceWrapper, or a fitted search
        A search must have used :func:`skperm.significance_scorer`.
    ax : Axes or None, default=None

    Returns
    -------
    Bunch
        ``bars_`` and their ``counts_``, by decreasing ``score``: the null that explains most first.
    """
    if isinstance(tests, Mapping):
        results = [
            get_fitted_estimator(test, "significant_", "significance tests")
            for test in tests.values()
        ]
        names = list(map(format_label, tests))
        counts = [test.significant_.sum() for test in results]
        scores = [np.log(test.adjusted_pvalues_).sum() for test in results]
        effects = [max(test.effect_sizes_, default=np.nan) for test in results]
    elif "mean_test_n_significant" in (table := getattr(tests, "cv_results_", {})):
        names = [
            format_label(", ".join(f"{name}={value}" for name, value in params.items()))
            for params in table["params"]
        ]
        counts = table["mean_test_n_significant"]
        scores = table["mean_test_score"]
        effects = table["mean_test_effect_size"]
    else:
        raise TypeError(
            "tests must map names to fitted tests, or be a search with significance_scorer."
        )
    order = np.argsort(np.negative(scores), kind="stable")
    ax = resolve_axes(ax)
    ax.set_xlabel("significant patterns")
    return _draw_count_bars(
        ax,
        [f"{names[i]}\nscore {scores[i]:.4g}, effect size {effects[i]:.3g}" for i in order],
        [counts[i] for i in order],
    )


def _draw_count_bars(ax: Any, names: list[str], counts: list[float]) -> Bunch:
    """Draw a horizontal bar chart of `counts`, labeled with `names`, and return the display."""
    bars = ax.barh(range(len(names)), counts, color=SIGNIFICANT_COLOR)
    ax.set_yticks(range(len(names)), names, **PLAIN_TEXT)
    ax.set(xlim=(0, 1.15 * np.nanmax([1, *counts])), ylim=(len(names) - 0.5, -0.5))
    ax.locator_params("x", integer=True)
    return make_display(ax, bars_=bars, counts_=ax.bar_label(bars, padding=3))
