"""Plots of patterns that were fixed in advance, each against its own null distribution."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from .._checks import check_choice, check_count
from ._canvas import (
    DEFAULT_COLOR,
    NULL_COLOR,
    PLAIN_TEXT,
    SIGNIFICANT_COLOR,
    format_label,
    get_fitted_estimator,
    make_display,
    resolve_axes,
)


def effects(test: Any, *, scale: str = "z", max_patterns: int = 25, ax: Any = None) -> Bunch:
    """Plot each pattern's score against its null mean ± 2 null standard deviations.

    Parameters
    ----------
    test : fitted SignificanceWrapper whose patterns are fixed in advance
    scale : {"z", "statistic"}, default="z"
        Draw z-scores, or the raw scores.
    max_patterns : int, default=25
        The maximum number of patterns to draw, the most significant first.
    ax : Axes or None, default=None

    Returns
    -------
    Bunch
        ``intervals_``, and the points ``significant_`` and ``others_``.
    """
    check_choice(scale, "scale", ("z", "statistic"))
    table = get_fixed_pattern_summary(test).head(check_count(max_patterns, "max_patterns"))
    ax = resolve_axes(ax)
    rows = np.arange(len(table))
    is_significant = table["significant"].to_numpy()
    centers, stds = (0, 1) if scale == "z" else (table["null_mean"], table["null_std"])
    intervals = ax.barh(
        rows, 4 * stds, 0.6, centers - 2 * stds, color=NULL_COLOR, label="null mean ± 2 s.d."
    )
    scores = clip_infinite_scores(table[scale].to_numpy())
    points = [
        ax.scatter(scores[mask], rows[mask], color=color, label=name, zorder=3)
        for mask, color, name in (
            (is_significant, SIGNIFICANT_COLOR, "significant"),
            (~is_significant, DEFAULT_COLOR, "not significant"),
        )
    ]
    ax.use_sticky_edges = False
    ax.set_yticks(rows, list(map(format_label, table["pattern"])), **PLAIN_TEXT)
    ax.set_ylim(len(table) - 0.4, -0.6)
    ax.set_xlabel(
        "z-score" if scale == "z" else get_fitted_estimator(test, "statistic_", "a test").statistic_
    )
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, fontsize="small", frameon=False)
    return make_display(ax, intervals_=intervals, significant_=points[0], others_=points[1])


def get_fixed_pattern_summary(test: Any) -> pd.DataFrame:
    """Return ``test.summary()``. Raise TypeError unless it has z-scores, as for fixed patterns."""
    table = get_fitted_estimator(test, "null_distribution_", "a SignificanceWrapper").summary()
    if "z" not in table:
        raise TypeError(
            "This plot needs patterns that are fixed in advance, but test.summary() has no 'z' "
            "column. For mined patterns, use plot.null_distribution."
        )
    return table


def clip_infinite_scores(scores: np.ndarray) -> np.ndarray:
    """Return `scores` with infinities clipped to 1.2 times the largest finite magnitude (3.6 at
    least).

    A z-score is infinite if the null standard deviation is 0.
    """
    limit = 1.2 * np.abs(scores[np.isfinite(scores)]).max(initial=3)
    return scores.clip(-limit, limit)


def pairs(test: Any, *, max_items: int = 40, ax: Any = None) -> Bunch:
    """Show the significant pairs as a heatmap of their z-scores or, if mined, of their scores.

    Parameters
    ----------
    test : fitted SignificanceWrapper
        Its patterns of two items, columns or rows are drawn.
    max_items : int, default=40
        The maximum number of items to draw, ranked by their number of significant pairs.
    ax : Axes or None, default=None

    Returns
    -------
    Bunch
        ``image_``, ``colorbar_``, and ``items_`` in the order drawn.
    """
    test = get_fitted_estimator(test, "null_distribution_", "a SignificanceWrapper")
    table = test.summary().query("significant")
    ax = resolve_axes(ax)
    is_pair = [type(p) in (frozenset, tuple) and len(p) == 2 for p in table["pattern"]]
    table = table[np.array(is_pair, bool)]
    measure = "z" if "z" in table else "statistic"
    if table.empty:
        raise ValueError("No pair is significant, so there is nothing to draw.")
    sorted_pairs = [sorted(pair, key=str) for pair in table["pattern"]]
    counts = Counter(item for pair in sorted_pairs for item in pair)
    items = [item for item, _ in counts.most_common(check_count(max_items, "max_items", 2))]
    index_of = {item: i for i, item in enumerate(items)}
    cells = np.full((len(items),) * 2, np.nan)
    for (first, second), score in zip(
        sorted_pairs, clip_infinite_scores(table[measure].to_numpy()), strict=True
    ):
        if first in index_of and second in index_of:
            cells[index_of[first], index_of[second]] = cells[index_of[second], index_of[first]] = (
                score
            )
    limit = np.abs(np.nan_to_num(cells)).max()
    image = ax.imshow(cells, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="nearest")
    names = [format_label(item, 20) for item in items]
    style = {"fontsize": min(10, 260 / len(items)), **PLAIN_TEXT}
    ax.set_xticks(range(len(items)), names, rotation=90, **style)
    ax.set_yticks(range(len(items)), names, **style)
    ax.set_title(f"{np.count_nonzero(~np.isnan(cells)) // 2} of {len(table)} significant pairs")
    colorbar = ax.figure.colorbar(
        image, ax=ax, label="z-score" if measure == "z" else test.statistic_
    )
    return make_display(ax, image_=image, colorbar_=colorbar, items_=items)
