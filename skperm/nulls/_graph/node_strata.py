"""Node strata from labels, from a node attribute, or from a graph's declared bipartition."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from ..._data.adapters.graph_containers import GraphContainer
from ..._data.alignment import make_mismatch_error, match_index
from ..._data.graphs import Graphs
from ..._data.labels import make_object_array
from .._strata import factorize_row_labels


def encode_node_strata(strata: Any, container: GraphContainer, graphs: Graphs) -> np.ndarray:
    """Return each node's stratum, numbered from 0.

    The labels in `strata` are crossed with the declared bipartition, if any. None uses only the
    bipartition, and False puts all nodes in stratum 0.
    """
    members: list[Any] = container.get_members()
    if strata is False:
        return np.zeros(graphs.n_nodes, np.int64)
    modes = np.concatenate(
        [_read_bipartition(member, graphs.extract_graph(i)) for i, member in enumerate(members)]
    )
    if strata is None:
        return modes
    nodes = SimpleNamespace(shape=(graphs.n_nodes,), has_index=False)
    labels = align_to_nodes(strata, container, "strata")
    return pd.factorize(2 * factorize_row_labels(labels, nodes) + modes)[0]


def align_to_nodes(values: Any, container: GraphContainer, name: str) -> Any:
    """Return `values` in node order, given an attribute name, a mapping or a pandas object.

    Any other sequence is returned unchanged. `name` is the parameter name for error messages.
    """
    members: list[Any] = container.get_members()
    names = [node for member in members for node in member.get_node_names()]
    if isinstance(values, str):
        attribute_values = make_object_array(
            [value for member in members for value in member.get_node_values(values)]
        )
        if np.any(is_missing := pd.isna(attribute_values)):
            raise ValueError(
                f"The node {names[is_missing.argmax()]!r} has no attribute {values!r}. "
                f"Set it on every node, or pass {name} as one value per node."
            )
        return attribute_values
    if isinstance(values, Mapping):
        values = pd.Series(
            make_object_array(values.values()), pd.Index(list(values), tupleize_cols=False)
        )
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values
    matched = match_index(values, pd.Index(names, tupleize_cols=False))
    if matched is None:
        raise make_mismatch_error(name)
    return matched


def _read_bipartition(container: Any, graph: Graphs) -> np.ndarray:
    """Return each node's side, 0 or 1, in the bipartition that `container` declares.

    Return all zeros unless the attribute is set on every node, has exactly two values, and differs
    between the endpoints of every edge.
    """
    modes, values = pd.factorize(make_object_array(container.get_modes()))
    sources, targets = graph.unpack_edges()
    is_declared = len(values) == 2 and modes.min() == 0 and np.all(modes[sources] != modes[targets])
    return modes if is_declared else np.zeros(graph.n_nodes, np.int64)
