"""Read lists of labeled graphs in the gSpan text format."""

import os
from typing import Any

from .._extras import import_optional
from ._text import read_lines

_LINE_FORMATS = "'t # id', 'v node label' or 'e node node label'"


def read_gspan(path: str | os.PathLike[str], *, encoding: str = "utf-8-sig") -> list[Any]:
    """Read a file of lines ``t # id``, ``v node label`` and ``e node node label``.

    Each ``t`` line starts a graph, and ``t # -1`` may close the file. Fields are separated by
    white space. Blank lines, lines that start with "#", and gBolt's ``x:`` and ``parent :`` lines
    are skipped. Any other line, a repeated node or edge, a self-loop, or an edge before its nodes
    is an error.

    Parameters
    ----------
    path : path
        Read through gzip if the name ends in ".gz".
    encoding : str, default="utf-8-sig"

    Returns
    -------
    list of networkx.Graph
        Nodes are integers. Nodes and edges have a "label", and each graph has an "id": both
        are text, as in the file.
    """
    networkx = import_optional("networkx", "read_gspan")
    graphs: list[Any] = []
    is_closed = False
    for line_number, line in enumerate(read_lines(path, encoding), 1):
        try:
            match line.split():
                case []:
                    pass
                case [first, *_] if first.startswith("#"):
                    pass
                case _ if is_closed:
                    raise ValueError("it follows the closing 't # -1'. Remove one of the two")
                case ["t", "#", "-1"]:
                    is_closed = True
                # Miners write a pattern's support after an asterisk.
                case ["t", "#", name] | ["t", "#", name, "*", _]:
                    graphs.append(networkx.Graph(id=name))
                case ["v" | "e", *_] if not graphs:
                    raise ValueError("a line 't # id' must come first")
                # gBolt lists a pattern's parent, and the graphs that contain it.
                case ["x:", *_] | ["parent", ":", *_] if graphs:
                    pass
                case ["v", node, label]:
                    _add_node(graphs[-1], _parse_node(node), label)
                case ["e", source, target, label]:
                    _add_edge(graphs[-1], _parse_node(source), _parse_node(target), label)
                case _:
                    raise ValueError(f"expected {_LINE_FORMATS}, with no space within a label")
        except ValueError as error:
            raise ValueError(f"{path}, line {line_number}, {line[:60]!r}: {error}.") from None
    if not graphs:
        raise ValueError(f"{path} has no graphs. Its lines should be {_LINE_FORMATS}.")
    return graphs


def _parse_node(field: str) -> int:
    if not field.isdecimal():
        raise ValueError(f"a node must be a whole number, not {field!r}")
    return int(field)


def _add_node(graph: Any, node: int, label: str) -> None:
    if node in graph:
        raise ValueError(f"this graph already has node {node}. Each graph needs its 't' line")
    graph.add_node(node, label=label)


def _add_edge(graph: Any, source: int, target: int, label: str) -> None:
    for node in (source, target):
        if node not in graph:
            raise ValueError(f"node {node} has no 'v' line above it in this graph")
    if source == target or graph.has_edge(source, target):
        raise ValueError("self-loops and repeated edges are not supported. Remove this line")
    graph.add_edge(source, target, label=label)
