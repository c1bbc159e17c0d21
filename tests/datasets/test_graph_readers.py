"""Tests of to_graph and read_gspan."""

import gzip

import pandas as pd
import polars as pl
import pytest

from skperm import GraphNull
from skperm.datasets import read_gspan, to_graph


@pytest.mark.parametrize("make_table", [pd.DataFrame, pl.DataFrame])
def test_to_graph_merges_edges_and_validates_columns(make_table):
    table = make_table(
        {"from": list("aabcd"), "to": ["b", "b ", "a", "c", "a"], "n": [1, 2, 4, 8, 16]}
    )
    with pytest.warns(UserWarning, match=r"1 self-loop\(s\), and merged 2"):
        graph = to_graph(table, "from", "to", "n")
    assert (list(graph), list(graph.edges(data="weight"))) == (
        list("abcd"),
        [("a", "b", 7), ("a", "d", 16)],
    )
    with pytest.warns(UserWarning, match="merged 1"):
        assert to_graph(table, "from", "to", "n", directed=True)["a"]["b"]["weight"] == 3
    symmetric = make_table({"a": [1, 2], "b": [2, 1], "w": [5, 5]})
    with pytest.warns(UserWarning, match="merged 1"):
        assert to_graph(symmetric, "a", "b", "w")[1][2] == {"weight": 5}
    with pytest.raises(ValueError, match="to_graph"):
        GraphNull().fit(table)
    with pytest.raises(ValueError, match="different columns"):
        to_graph(table, "from", "where")


GSPAN_TEXT = "t # a\nv 0 C\nv 1 01\nv 5 C\ne 1 0 2\nt # b\n"


@pytest.mark.parametrize(
    "text",
    [
        GSPAN_TEXT,
        GSPAN_TEXT.replace("a\n", "a * 2\nparent : -1\n").replace("t # b", "x: 0 7 \n\nt # b * 1"),
        f"```\n{GSPAN_TEXT}```\n",
        GSPAN_TEXT + "t # -1\n\n",
        "\ufeff# note\n" + GSPAN_TEXT.replace(" ", "\t").replace("\n", " \r\n\r\n"),
    ],
)
@pytest.mark.parametrize("name", ["graphs.txt", "graphs.gz"])
def test_read_gspan_parses_graphs(tmp_path, text, name):
    (tmp_path / name).write_bytes(gzip.compress(text.encode()) if "gz" in name else text.encode())
    first, second = read_gspan(tmp_path / name)
    assert dict(first.nodes(data="label")) == {0: "C", 1: "01", 5: "C"}
    assert list(first.edges(data="label")) == [(0, 1, "2")]
    assert (first.graph, second.graph, len(second)) == ({"id": "a"}, {"id": "b"}, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no graphs"),
        ("v 0 C", "line 1.*must come first"),
        ("t # 0\nv 0 C\nv 0 N", "line 3.*already has node 0"),
        ("t # 0\nv 0 C\ne 0 1 1", "node 1 has no 'v' line"),
        ("t # 0\nv 0 C\ne 0 0 1", "self-loops"),
        ("t # 0\nv 0 C\nv 1 C\ne 0 1 1\ne 1 0 2", "line 5.*repeated edges"),
        ("t # 0\nv a C", "whole number"),
        ("t # 0\nv 0 two words", "no space within a label"),
        (GSPAN_TEXT + "t # -1\n" + GSPAN_TEXT, "follows the closing"),
    ],
)
def test_read_gspan_invalid_line_raises(tmp_path, text, message):
    (tmp_path / "graphs.txt").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_gspan(tmp_path / "graphs.txt")
