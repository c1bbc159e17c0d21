"""The significance profile of motifs."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._checks import check_count
from ._canvas import (
    DEFAULT_COLOR,
    PLAIN_TEXT,
    SIGNIFICANT_COLOR,
    get_fitted_estimator,
    make_display,
    resolve_axes,
)
from ._effects import clip_infinite_scores, get_fixed_pattern_summary


def motifs(test: Any, *, max_patterns: int = 13, ax: Any = None) -> Bunch:
    """Plot the z-score of each motif, with a drawing of it.

    Parameters
    ----------
    test : fitted SignificanceWrapper whose miner is a MotifMiner
    max_patterns : int, default=13
        The maximum number of motifs to draw: significant ones first, then by absolute z-score.
    ax : Axes or None, default=None

    Returns
    -------
    Bunch
        ``bars_`` and ``drawings_``, in the miner's order.
    """
    test = get_fitted_estimator(test, "null_distribution_", "a SignificanceWrapper")
    if not all(hasattr(pattern, "directed") for pattern in test.patterns_):
        raise TypeError("This plot needs a test of the patterns of MotifMiner.")
    table = get_fixed_pattern_summary(test).assign(size=lambda table: table["z"].abs())
    table = table.nlargest(check_count(max_patterns, "max_patterns"), ["significant", "size"])
    table = table.iloc[np.argsort(list(map(test.patterns_.tolist().index, table["pattern"])))]
    ax = resolve_axes(ax)
    positions = np.arange(len(table))
    colors = np.where(table["significant"], SIGNIFICANT_COLOR, DEFAULT_COLOR)
    bars = ax.bar(positions, clip_infinite_scores(table["z"].to_numpy()), 0.6, color=colors)
    ax.axhline(0, color="black", linewidth=0.8)
    low, high = ax.get_ylim()
    ax.set(xlim=(-0.6, len(table) - 0.4), ylim=(low - 0.3 * (high - low), high), ylabel="z-score")
    ax.set_yticks([tick for tick in ax.get_yticks() if low <= tick <= high])
    names = [
        str(motif).replace(" (", "\n(") if ">" not in motif else "" for motif in table["pattern"]
    ]
    ax.set_xticks(
        positions, names, rotation=90 if len(table) > 6 else 0, size="small", **PLAIN_TEXT
    )
    ax.set_title(f"Orange: significant at alpha = {test.alpha:g}", size="medium")
    drawings = [
        _draw_motif(
            ax.inset_axes((position - 0.48, 0.01, 0.96, 0.19), transform=ax.get_xaxis_transform()),
            motif,
        )
        for position, motif in enumerate(table["pattern"])
    ]
    return make_display(ax, bars_=bars, drawings_=drawings)


def _draw_motif(ax: Any, motif: Any) -> Any:
    """Draw `motif` on `ax` with its nodes on a circle, and return `ax`."""
    n_nodes = np.max(motif.edges) + 1
    angles = np.pi / 2 + 2 * np.pi * (np.arange(n_nodes) + (n_nodes - 3) / 2) / n_nodes
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    style = {
        "arrowstyle": "-|>" if motif.directed else "-",
        "color": DEFAULT_COLOR,
        "linewidth": 0.7,
    }
    for source, target in motif.edges:
        ax.annotate(
            "",
            points[target],
            points[source],
            arrowprops=style | {"mutation_scale": 7, "shrinkA": 1, "shrinkB": 1},
        )
    ax.scatter(*points.T, 6, "black")
    ax.set(xlim=(-1.15, 1.15), ylim=(-1.15, 1.15), aspect="equal")
    ax.set_axis_off()
    return ax
