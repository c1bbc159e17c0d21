"""Plots of whole tables."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Bunch

from .._data.adapters.graph_input import read_graphs
from .._data.adapters.tables import read_table
from .._data.graphs import Graphs
from .._pipelines import get_last_step, transform_to_last_step
from .._random import Seed
from ..base import Dataset, Invariants
from ._canvas import (
    PLAIN_TEXT,
    format_label,
    get_fitted_estimator,
    get_null,
    make_display,
    resolve_axes,
)

_MAX_PIXELS = 600
_MAX_TICK_LABELS = 40
_OUTLINE_COLORS = ("#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#f0e442", "#d55e00")


def data_and_sample(null: Any, *, random_state: Seed = 0, ax: Any = None) -> Bunch:
    """Show the data beside one sample of the null, on one color scale.

    Large tables are averaged in blocks. A graph is shown as its adjacency matrix, and a list
    of graphs as one graph.

    Parameters
    ----------
    null : fitted null, or a fitted test
    random_state : int, Generator, RandomState or None, default=0
    ax : pair of Axes or None, default=None

    Returns
    -------
    Bunch
        ``images_`` and ``colorbar_``.
    """
    null = get_null(null)
    if getattr(null, "invariants_", Invariants()).randomizes_y:
        raise TypeError(
            f"null={type(null).__name__} permutes only y, so its sample of X equals the data. "
            "Use plot.null_distribution."
        )
    (sample,) = null.sample(1, random_state)
    ax = resolve_axes(ax, 2)
    tables = [
        Dataset.from_input(_as_table(X, null)).as_items() for X in (null.data_.restore(), sample)
    ]
    pixels = [_compute_block_means(table.container.to_array(table.packed)) for table in tables]
    color_scale = _choose_color_scale(pixels[0])
    images = []
    for panel, title, table, image in zip(ax, ("data", "sample"), tables, pixels, strict=True):
        images.append(_draw_heatmap(panel, image, color_scale, *table.container.get_labels()))
        panel.set_title(title)
    ax[1].tick_params(labelleft=False)
    return make_display(ax, images_=images, colorbar_=ax[0].figure.colorbar(images[0], ax=list(ax)))


def biclusters(test: Any, *, ax: Any = None) -> Bunch:
    """Outline the significant biclusters on a heatmap, sorted to group their rows and columns.

    Parameters
    ----------
    test : fitted SignificanceWrapper whose miner is a biclusterer
    ax : Axes or None, default=None

    Returns
    -------
    Bunch
        ``image_``, ``colorbar_``, ``outlines_`` (rectangles for each significant bicluster),
        ``row_order_`` and ``column_order_``.
    """
    test = get_fitted_estimator(test, "miner_", "a SignificanceWrapper")
    miner = get_last_step(test.miner_)
    if not hasattr(miner, "rows_") or test.patterns_.tolist() != list(range(len(miner.rows_))):
        raise TypeError("This plot needs a test with one score for each of a miner's biclusters.")
    container, values = read_table(transform_to_last_step(test.miner_, test.null_.data_.restore()))
    significant = test.summary().query("significant")
    memberships = [
        axis_values[significant["pattern"].to_numpy(int)]
        for axis_values in (miner.rows_, miner.columns_)
    ]
    rows = _sort_by_membership(memberships[0], values, memberships[1])
    columns = _sort_by_membership(memberships[1], values.T, memberships[0])
    names = (
        [axis_values[i] for i in order]
        for axis_values, order in zip(container.get_labels(), (rows, columns), strict=True)
    )
    pixels = _compute_block_means(values[rows][:, columns])
    ax = resolve_axes(ax)
    image = _draw_heatmap(ax, pixels, _choose_color_scale(pixels), *names)
    outlines = []
    for rank, (bicluster_index, pvalue) in enumerate(
        zip(significant["pattern"], significant["adjusted_pvalue"], strict=True)
    ):
        style = {
            "facecolor": "none",
            "edgecolor": _OUTLINE_COLORS[rank % len(_OUTLINE_COLORS)],
            "linewidth": 2,
        }
        spans = _find_runs(memberships[1][rank, columns])
        outlines.append(
            [ax.broken_barh(spans, run, **style) for run in _find_runs(memberships[0][rank, rows])]
        )
        if outlines[-1] and rank < len(_OUTLINE_COLORS):
            outlines[-1][0].set_label(f"{bicluster_index}: p = {pvalue:.3g}")
    if outlines:
        ax.legend(loc="upper right", fontsize="small", framealpha=0.9)
    ax.set_title(f"{len(significant)} of {len(miner.rows_)} biclusters are significant")
    colorbar = ax.figure.colorbar(image, ax=ax)
    return make_display(
        ax,
        image_=image,
        colorbar_=colorbar,
        outlines_=outlines,
        row_order_=rows,
        column_order_=columns,
    )


def _as_table(X: Any, null: Any) -> Any:
    """Return X, or its sparse adjacency matrix if `null` was fitted to graphs."""
    if not isinstance(null.data_.packed, Graphs):
        return X
    return read_graphs(X, null.data_.packed.directed)[1].to_adjacency().astype(float)


def _sort_by_membership(
    memberships: np.ndarray, values: Any, other_memberships: np.ndarray
) -> np.ndarray:
    """Return the row order of `values`: by bicluster membership, then by decreasing loading.

    A row's loading approximates the leading singular vector of the first bicluster that contains
    it. `memberships` and `other_memberships` are the biclusters' row and column masks.
    """
    loadings = np.zeros(values.shape[0])
    for row_mask, column_mask in zip(memberships[::-1], other_memberships[::-1], strict=True):
        block = values[np.flatnonzero(row_mask)][:, np.flatnonzero(column_mask)].astype(float)
        block = np.nan_to_num(block.toarray() if sparse.issparse(block) else block)
        if min(block.shape):
            loadings[row_mask] = block @ (block.T @ (block @ np.ones(block.shape[1])))
    return np.lexsort([-loadings, *~memberships[::-1]])


def _find_runs(mask: np.ndarray) -> list[tuple[float, float]]:
    """Return the (left edge, length) of each run of True in `mask`, in image coordinates."""
    starts, stops = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).T
    return list(zip(starts - 0.5, stops - starts, strict=True))


def _compute_block_means(values: Any) -> np.ndarray:
    """Return block means of `values`, at most `_MAX_PIXELS` per axis, without densifying it."""
    averaging_matrices = []
    for size in values.shape:
        blocks = np.arange(size) * min(size, _MAX_PIXELS) // size
        averaging_matrices.append(
            sparse.csr_array((1 / np.bincount(blocks)[blocks], (blocks, np.arange(size))))
        )
    means = averaging_matrices[0] @ values.astype(float) @ averaging_matrices[1].T
    return means.toarray() if sparse.issparse(means) else means


def _choose_color_scale(pixels: np.ndarray) -> dict[str, Any]:
    """Return the ``imshow`` color options for `pixels`, diverging if any value is negative.

    The limit is the 0.99 quantile of the nonzero magnitudes, so that outliers do not set the scale.
    """
    nonzero = pixels[np.isfinite(pixels) & (pixels != 0)]
    limit = np.quantile(np.abs(nonzero), 0.99) if nonzero.size else 1
    if np.any(nonzero < 0):
        return {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit}
    return {
        "cmap": "Greys",
        "vmin": min(np.nanmin(pixels, initial=limit), 0.999 * limit),
        "vmax": limit,
    }


def _draw_heatmap(
    ax: Any, pixels: np.ndarray, color_scale: dict[str, Any], rows: list, columns: list
) -> Any:
    """Draw `pixels` and return the image. Label axes of up to `_MAX_TICK_LABELS` names."""
    extent = (-0.5, len(columns) - 0.5, len(rows) - 0.5, -0.5)
    image = ax.imshow(pixels, aspect="auto", extent=extent, **color_scale)
    for axis, names, rotation in ((ax.yaxis, rows, 0), (ax.xaxis, columns, 90)):
        if len(names) <= _MAX_TICK_LABELS:
            texts = [format_label(name, 20) for name in names]
            axis.set_ticks(
                range(len(names)), texts, rotation=rotation, fontsize="x-small", **PLAIN_TEXT
            )
    return image
