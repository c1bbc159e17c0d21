"""Tests of SubgraphMiner and MotifMiner on expensive inputs: limits, chunking and interrupts."""

import signal
import subprocess
import sys
import time

import networkx as nx
import numpy as np
import pytest

from skperm import MotifMiner, SubgraphMiner
from skperm.miners._graphs import motif_kernel


@pytest.mark.parametrize("copy_count", [1, 3])
def test_subgraph_miner_rejects_too_low_min_support(copy_count):
    pytest.importorskip("fast_gspan")
    graphs = [nx.gnm_random_graph(40, 50, seed) for seed in range(5)]
    for graph in graphs:
        nx.set_node_attributes(graph, {node: node % 4 for node in graph}, "label")
    with pytest.raises(ValueError, match=r"[Rr]aise min_support"):
        SubgraphMiner().fit(graphs * copy_count)


@pytest.mark.parametrize("size", [3, 4])
def test_motif_miner_chunked_counts_equal_single_call(size, monkeypatch):
    upper = np.triu(np.random.default_rng(0).random((500, 500)) < 0.6, 1)
    chunked_counts = MotifMiner(size).fit(upper | upper.T).counts_
    monkeypatch.setattr(motif_kernel, "_MAX_EDGES_IN_ONE_CALL", np.inf)
    assert np.array_equal(MotifMiner(size).fit(upper | upper.T).counts_, chunked_counts)
    if size == 3:
        adjacency = (upper | upper.T).astype(float)
        assert chunked_counts[1] == np.trace(adjacency @ adjacency @ adjacency) / 6


def test_motif_miner_resumes_directed_count_within_hub():
    star = nx.DiGraph((0, leaf) for leaf in range(1, 701))
    miner = MotifMiner(4).fit(star)
    assert miner.counts_.sum() == miner.counts_[0] == 700 * 699 * 698 // 6


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_motif_miner_stops_on_sigint():
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "import numpy as np; from skperm import MotifMiner\n"
        "X = np.triu(np.random.default_rng(0).random((4000, 4000)) < 0.5, 1); X = X | X.T\n"
        "MotifMiner(4).fit(X[:400, :400]); print(flush=True); MotifMiner(4).fit(X)"
    )
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **options) as process:
        try:
            process.stdout.readline()
            time.sleep(4)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=15)[1]
        finally:
            process.kill()
