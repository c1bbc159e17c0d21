"""Run gBolt, the gSpan program that fast-gspan ships, and validate its output.

fast-gspan's own wrapper raises the support to 1%, uses every core and turns a crash into an empty
result, so the program is called directly.
"""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..._data.graphs import Graphs
from ..._extras import import_optional
from .subgraph_kernel import build_host, count_supports, format_gspan_input
from .subgraph_table import EncodedLabels, SubgraphTable

# gBolt silently drops a pattern with more embeddings than this, and all its extensions.
MAX_EMBEDDINGS = 500_000
MAX_SUBGRAPHS = 1_000_000
# Up to this support, one graph or a few similar ones can make all their subgraphs frequent.
_MAX_CHECKED_COUNT = 5
# The growth in the number of patterns is extrapolated this many steps of two nodes.
_PREDICTED_STEPS = 3
_MIN_COUNT_FOR_PREDICTION = 10_000
_RECORD = re.compile(rb"t # \d+ \* (\d+)\n(?:v .*\n)+((?:e .*\n)+)x: .*\n\n")


def find_executable() -> Path:
    """Return the path of the gBolt executable. Raise RuntimeError if it has not been built."""
    package = Path(import_optional("fast_gspan", "SubgraphMiner").__file__).parent
    path = package / "vendor" / "gbolt" / "build" / "gbolt"
    if not path.exists():
        raise RuntimeError("fast-gspan lacks its compiled program. Run: python -m fast_gspan build")
    return path


@dataclass(frozen=True)
class SubgraphSearch:
    """The labels and limits that the searches in X and in every resample share."""

    nodes: EncodedLabels
    edges: EncodedLabels
    min_count: int
    max_nodes: int | None

    def run(self, graphs: Graphs) -> SubgraphTable:
        """Return the frequent subgraphs of `graphs`, with supports verified by a recount."""
        if graphs.directed:
            raise ValueError(
                "SubgraphMiner needs undirected graphs. Convert each with to_undirected(), or "
                "make each matrix symmetric."
            )
        output = self._run_gbolt(graphs) if self.min_count <= graphs.n_graphs else b""
        table = _parse_output(output)
        host = build_host(graphs.edges, self.nodes.codes, self.edges.codes)
        limits = self.min_count, MAX_EMBEDDINGS, self.max_nodes or graphs.n_nodes
        supports, overflows = count_supports(
            host,
            graphs.get_node_graph_indices(),
            table.codes,
            table.starts,
            limits,
            table.graph_indices,
        )
        if overflows:
            raise ValueError(
                f"A frequent subgraph occurs in more than {MAX_EMBEDDINGS:,} ways, and fast-gspan "
                "would omit it. Lower max_nodes, raise min_support, or use more labels."
            )
        n_single_edges = np.count_nonzero(np.diff(table.starts) == 1)
        if (
            n_single_edges != self._count_frequent_edges(graphs)
            or (supports != table.supports).any()
        ):
            raise RuntimeError("fast-gspan's result does not agree with the graphs it was given.")
        return table

    def check_size(self, graphs: Graphs) -> None:
        """Raise ValueError if the number of patterns is predicted to exceed `MAX_SUBGRAPHS`.

        The prediction extrapolates from searches with ``max_nodes`` of 4, 6, 8 and so on. It is
        skipped if `min_count` is above `_MAX_CHECKED_COUNT`.
        """
        if self.min_count > _MAX_CHECKED_COUNT:
            return
        max_node_count = min(
            self.max_nodes or graphs.n_nodes, int(np.diff(graphs.node_starts).max())
        )
        previous_count = 0
        for node_count in range(4, max_node_count - 1, 2):
            count = len(replace(self, max_nodes=node_count).run(graphs).supports)
            if count == previous_count:
                return
            growth = count / max(previous_count, 1)
            remaining_steps = min((max_node_count - node_count) // 2, _PREDICTED_STEPS)
            if (
                previous_count
                and count > _MIN_COUNT_FOR_PREDICTION
                and count * growth**remaining_steps > MAX_SUBGRAPHS
            ):
                raise ValueError(
                    f"With a min_support of {self.min_count} graph(s), {count:,} subgraphs of up "
                    f"to {node_count} nodes are frequent, and larger ones would pass the limit of "
                    f"{MAX_SUBGRAPHS:,}. Raise min_support, or set max_nodes."
                )
            previous_count = count

    def format_input(self, graphs: Graphs) -> np.ndarray:
        """Return `graphs` in gBolt's input format, as an array of bytes."""
        layout = graphs.edges, graphs.node_starts, graphs.edge_starts
        return format_gspan_input(*layout, self.nodes.codes, self.edges.codes)

    def _run_gbolt(self, graphs: Graphs) -> bytes:
        """Run gBolt on `graphs` in a single-threaded subprocess and return its output."""
        path = find_executable()
        # gBolt multiplies the fraction by the number of graphs, and rounds down.
        fraction = min(1.0, (self.min_count + 0.5) / graphs.n_graphs)
        options = ["-d", "-s", repr(fraction), "-x", str(self.max_nodes or 0)]
        # The macOS wheel has its OpenMP library in the lib directory.
        environment = {"OMP_NUM_THREADS": "1", "DYLD_LIBRARY_PATH": str(path.parent / "lib")}
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "in").write_bytes(self.format_input(graphs).data)
            command = [str(path), "-i", "in", "-o", "out", *options]
            process = subprocess.run(
                command, cwd=directory, env=os.environ | environment, capture_output=True
            )
            if process.returncode or not Path(directory, "out.t0").exists():
                raise RuntimeError(
                    f"fast-gspan failed with exit code {process.returncode}. If it ran out of "
                    "memory, raise min_support or lower max_nodes. "
                    f"{process.stderr.decode(errors='replace')}"
                )
            return Path(directory, "out.t0").read_bytes()

    def _count_frequent_edges(self, graphs: Graphs) -> int:
        """Return the number of single-edge patterns that occur in at least `min_count` graphs."""
        source_labels, target_labels = (self.nodes.codes[ends] for ends in graphs.unpack_edges())
        pairs = np.minimum(source_labels, target_labels) * len(self.nodes.names) + np.maximum(
            source_labels, target_labels
        )
        edge_types = (
            np.unique_inverse(pairs).inverse_indices * len(self.edges.names) + self.edges.codes
        )
        edge_types = np.unique_inverse(edge_types).inverse_indices
        occurrences = np.unique(edge_types * graphs.n_graphs + graphs.get_edge_graph_indices())
        return int(np.count_nonzero(np.bincount(occurrences // graphs.n_graphs) >= self.min_count))


def _parse_output(output: bytes) -> SubgraphTable:
    """Return the patterns in gBolt's `output`. Their graph indices are left uninitialized."""
    records = list(_RECORD.finditer(output))
    if sum(record.end() - record.start() for record in records) != len(output):
        raise RuntimeError("fast-gspan's output is cut short or garbled. Is the disk full?")
    lines = b"".join(record[2] for record in records)
    codes = np.array(lines.replace(b"e", b"").split(), np.int64).reshape(-1, 5)
    starts = np.cumsum([0, *(record[2].count(b"\n") for record in records)])
    supports = np.array([int(record[1]) for record in records], np.int64)
    return SubgraphTable(codes, starts, supports, np.empty(supports.sum(), np.uint32))
