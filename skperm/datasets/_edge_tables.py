"""Convert a table of edges to a graph."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from .._data.adapters.foreign import as_pandas
from .._data.adapters.registry import get_column_names
from .._extras import import_optional
from ._text import normalize_text


def to_graph(
    edges: Any, source: Any, target: Any, weight: Any = None, directed: bool = False
) -> Any:
    """Convert a table with an edge in each row to a simple networkx graph.

    Self-loops are dropped and repeated edges merged, with a warning that counts both. Spaces
    around the name of a node are ignored.

    Parameters
    ----------
    edges : pandas, polars or pyarrow table
    source, target : column names
    weight : column name or None, default=None
        The column of the edge attribute "weight". The weights of a repeated edge are summed. If the
        graph is undirected and every edge is listed in both directions with equal weights, only one
        direction is counted.
    directed : bool, default=False

    Returns
    -------
    Graph or DiGraph
        Its ``graph`` attributes "n_self_loops" and "n_repeated" hold the counts.

    Examples
    --------
    >>> import pandas as pd
    >>> from skperm.datasets import to_graph
    >>> table = pd.DataFrame({"from": ["a", "b"], "to": ["b", "c"]})
    >>> list(to_graph(table, "from", "to").edges)
    [('a', 'b'), ('b', 'c')]
    """
    networkx = import_optional("networkx", "to_graph")
    names, (sources, targets), weights = _parse_edges(edges, source, target, weight)
    table = pd.DataFrame({"source": sources, "target": targets, "weight": weights})[
        sources != targets
    ]
    n_non_loops = len(table)
    table = table.groupby(["source", "target"], sort=False, as_index=False).sum()
    if not directed:
        reversed_table = table.rename(columns={"source": "target", "target": "source"})
        if len(table.merge(reversed_table)) == len(table):
            table = table[table["source"] < table["target"]]
        table[["source", "target"]] = np.sort(table[["source", "target"]], axis=1)
        table = table.groupby(["source", "target"], sort=False, as_index=False).sum()
    counts = {"n_self_loops": len(sources) - n_non_loops, "n_repeated": n_non_loops - len(table)}
    if any(counts.values()):
        warnings.warn(
            f"Dropped {counts['n_self_loops']} self-loop(s), and merged {counts['n_repeated']} "
            "repeated edge(s).",
            stacklevel=2,
        )
    graph = (networkx.DiGraph if directed else networkx.Graph)(**counts)
    graph.add_nodes_from(names)
    endpoints = names[table["source"]], names[table["target"]]
    if weight is None:
        graph.add_edges_from(zip(*endpoints, strict=True))
    else:
        graph.add_weighted_edges_from(zip(*endpoints, table["weight"].tolist(), strict=True))
    return graph


def _parse_edges(
    edges: Any, source: Any, target: Any, weight: Any
) -> tuple[np.ndarray, np.ndarray, Any]:
    """Return the node names, a (2, n_edges) array of node indices, and the weights (1 if none)."""
    columns = get_column_names(edges)
    selected = [source, target, *[weight] * (weight is not None)]
    if columns is None:
        raise TypeError(f"edges must be a table with named columns; got {type(edges).__name__}.")
    if any(columns.count(name) != 1 or selected.count(name) != 1 for name in selected):
        raise ValueError(
            f"{selected} must be different columns of edges, which has {columns[:20]}."
        )
    table = as_pandas(edges, selected)[selected].copy()
    if (is_missing := table.isna().any(axis=1)).any():
        raise ValueError(
            f"The edge at position {is_missing.argmax()} has a missing value. Drop it."
        )
    if weight is not None and table[weight].dtype.kind not in "biuf":
        raise ValueError(f"The column {weight!r} must hold numbers; got {table[weight].dtype}.")
    codes, values = pd.factorize(table[[source, target]].to_numpy(object).ravel())
    normalized_names = [
        normalize_text(value).strip() if isinstance(value, str) else value for value in values
    ]
    node_indices, names = pd.factorize(np.fromiter(normalized_names, object))
    if len(set(map(str, names))) < len(names):
        raise ValueError(
            f"A node is both text and a number. Give {source!r} and {target!r} one type."
        )
    return (
        names,
        node_indices[codes].reshape(-1, 2).T,
        1 if weight is None else 1 * table[weight].to_numpy(),
    )
