"""Detect a null that does not fit the miner or the statistic, and explain failures."""

import warnings

import numpy as np
from pandas.api.types import is_list_like
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.utils import get_tags

from .._data.adapters.graph_containers import GraphContainer
from .._data.graphs import Graphs
from ..base import CorrectionInput, CorrectionResult, Dataset
from ..miners._runner import MinerRunner
from ..nulls._base import BaseNull
from ._corrections.pvalues import select_tails

_MIN_RELATIVE_STD = 1e-9


def check_edge_weights(miner: MinerRunner, data: Dataset) -> None:
    """Raise a ValueError if `data` is a graph and `miner` has a list of its edge weights."""
    if not isinstance(data.container, GraphContainer):
        return
    for name in ("weights", "edge_weights"):
        if is_list_like(miner.get_argument(name, None)):
            raise ValueError(
                f"{name} lists a value for each edge of X, but the miner gets graphs with other "
                f"edges, in another order. Store the values as an edge attribute, and pass its "
                f"name, as in {name}='weight'."
            )


def check_preserves_symmetry(null: BaseNull, miner: MinerRunner) -> None:
    """Raise a ValueError unless `null` draws the symmetric matrices that `miner` takes."""
    if get_tags(null).input_tags.pairwise:
        return
    cells = null.sampler(np.random.default_rng(0))(0).numbers()
    if cells.shape[0] != cells.shape[1] or (cells != cells.T).sum():
        raise ValueError(
            f"The miner {miner.name} takes distances or affinities between rows, but the samples "
            f"of {type(null).__name__} are not symmetric, so any real matrix would stand out. Pass "
            "the rows themselves and let the miner compare them, or use GraphNull for a graph."
        )


def warn_if_constant(
    inputs: CorrectionInput, result: CorrectionResult, statistic_name: str, null: BaseNull
) -> None:
    """Warn if the resamples differ from the data, but all have the observed scores."""
    scores = inputs.observed.values
    is_testable = inputs.can_move and len(scores) and len(result.extremes) > 1
    is_significant = result.adjusted_pvalues <= inputs.alpha
    if not is_testable or not np.isfinite(scores).all() or is_significant.any():
        return
    if (columns := result.columns) and "null_std" in columns:
        deviations = columns["null_std"] + np.abs(scores - columns["null_mean"])
    elif inputs.pattern_groups is not None:  # The extremes may be those of an excluded pattern.
        return
    else:
        deviations = np.abs(
            select_tails(result.extremes - inputs.observed.get_extremes(), inputs.signs)
        )
    tolerance = max(inputs.tie_tolerance, _MIN_RELATIVE_STD)
    if np.all(deviations <= tolerance * np.abs(scores).max()):
        warnings.warn(
            f"The statistic {statistic_name} has the same value in the data and in every "
            f"resample, so {type(null).__name__} seems to keep what it measures. The p-values of 1 "
            "are no evidence that nothing is there. Use a null that keeps less, or another "
            "statistic.",
            stacklevel=2,
        )


def find_degenerate_properties(sample: Dataset, data: Dataset) -> list[str]:
    """Return the properties of `sample` that `data` lacks and that may break a miner."""
    try:
        observed = _list_degenerate_properties(data)
        return [text for text in _list_degenerate_properties(sample) if text not in observed]
    except Exception:  # This hint must never replace the error that it accompanies.
        return []


def _list_degenerate_properties(data: Dataset) -> list[str]:
    if isinstance(graphs := data.packed, Graphs):
        is_disconnected = connected_components(graphs.to_adjacency())[0] > graphs.n_graphs
        return ["a graph that is not connected"] if is_disconnected else []
    cells = sparse.csr_array(data.as_items().numbers(), dtype=float)
    row_count, column_count = cells.shape
    values = cells.data[~np.isnan(cells.data)]
    is_missing = sparse.csr_array((np.isnan(cells.data), cells.indices, cells.indptr), cells.shape)
    properties = {
        "a row of only zeros": np.any(np.diff(cells.indptr) == 0),
        "a column of only zeros": len(np.unique(cells.indices)) < column_count,
        "a row of only NaN": np.any(is_missing.sum(axis=1) == column_count),
        "a column of only NaN": np.any(is_missing.sum(axis=0) == row_count),
        "negative values": np.any(values < 0),
        "values that are not whole numbers": np.any(values != np.rint(values)),
    }
    return [text for text, is_present in properties.items() if is_present]
