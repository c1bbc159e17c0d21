"""Integer-encoded labels, and subgraphs as DFS codes and as user-facing objects."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..._data.labels import make_object_array
from ..._extras import import_optional

# The columns of a DFS code, which has a row for each edge. Nodes are numbered as they are reached.
FROM, TO, FROM_LABEL, EDGE_LABEL, TO_LABEL = range(5)


@dataclass(frozen=True, repr=False)
class Subgraph:
    """A connected labeled graph in canonical form: isomorphic patterns are equal.

    It prints as its edges, such as ``C(0)-[2]-O(1)``: node labels with node numbers in round
    brackets, and the edge's label in square ones.

    Attributes
    ----------
    nodes : tuple
        The label of each node; None where there are no labels.
    edges : tuple of (int, int, label)
    """

    nodes: tuple[Hashable, ...]
    edges: tuple[tuple[int, int, Hashable], ...]

    def __len__(self) -> int:
        return len(self.edges)

    def __repr__(self) -> str:
        names = [f"{'' if label is None else label}({i})" for i, label in enumerate(self.nodes)]
        text = ""
        previous_target = None
        for source, target, label in self.edges:
            text += "" if source == previous_target else f", {names[source]}"
            text += ("-" if label is None else f"-[{label}]-") + names[target]
            previous_target = target
        return text.removeprefix(", ")

    def to_networkx(self) -> Any:
        """Return a ``networkx.Graph`` whose nodes and edges have the attribute "label"."""
        graph = import_optional("networkx", "Subgraph.to_networkx").Graph()
        graph.add_nodes_from((node, {"label": label}) for node, label in enumerate(self.nodes))
        graph.add_edges_from(
            (source, target, {"label": label}) for source, target, label in self.edges
        )
        return graph


@dataclass(frozen=True)
class EncodedLabels:
    """Integer-encoded labels: ``names[codes[i]]`` is the label of node or edge i.

    Codes follow the sort order of the labels, so a pattern has the same minimum DFS code in any
    data set.
    """

    codes: np.ndarray
    names: list[Hashable]

    @classmethod
    def read(cls, attributes: list[dict[Any, Any]], name: Hashable, kind: str) -> EncodedLabels:
        """Encode the attribute `name` of each node or edge. `kind` is "node" or "edge", for
        messages.

        If `name` is None or there are no attributes at all, every label is None.
        """
        if name is None or not any(attributes):
            return cls(np.zeros(len(attributes), np.int64), [None])
        try:
            labels = [element[name] for element in attributes]
            distinct = set(labels)
        except KeyError:
            available = sorted({repr(key) for element in attributes for key in element})
            raise ValueError(
                f"Not every {kind} has the attribute {name!r}; they have {', '.join(available)}. "
                f"Set {kind}_label to one that all have, or to None to ignore labels."
            ) from None
        except TypeError as error:
            raise ValueError(f"Each {kind}'s {name!r} must be hashable: {error}.") from None
        if any(pd.isna(label) is True for label in distinct if label is not None):
            raise ValueError(f"Some {kind}'s {name!r} is missing (NaN). Give it a label.")
        names = sorted(distinct, key=_get_sort_key)
        code_of = {label: code for code, label in enumerate(names)}
        return cls(np.array([code_of[label] for label in labels], np.int64), names)


def _get_sort_key(label: Hashable) -> tuple[int, Any]:
    """Return a key that orders numbers first, then strings, then other labels by their repr."""
    if isinstance(label, Real):
        return 0, label
    return (1, label) if isinstance(label, str) else (2, repr(label))


@dataclass(frozen=True)
class SubgraphTable:
    """Mined patterns in CSR layout: pattern i has the DFS code ``codes[starts[i]:starts[i + 1]]``.

    `graph_indices` lists the graphs that contain each pattern, ``supports[i]`` for pattern
    i.
    """

    codes: np.ndarray
    starts: np.ndarray
    supports: np.ndarray
    graph_indices: np.ndarray

    def to_patterns(self, nodes: EncodedLabels, edges: EncodedLabels) -> np.ndarray:
        """Return the patterns as an object array of `Subgraph`, with decoded labels."""
        rows = self.codes.tolist()
        starts = self.starts.tolist()
        patterns = []
        for start, stop in pairwise(starts):
            code = rows[start:stop]
            node_codes = [
                code[0][FROM_LABEL],
                *(row[TO_LABEL] for row in code if row[TO] > row[FROM]),
            ]
            labeled_edges = tuple(
                (row[FROM], row[TO], edges.names[row[EDGE_LABEL]]) for row in code
            )
            patterns.append(
                Subgraph(tuple(nodes.names[label] for label in node_codes), labeled_edges)
            )
        return make_object_array(patterns)
