"""The CPU seconds of each feature's first use, with an empty cache: python speed_first_run.py"""

import os
import subprocess
import sys
import tempfile
import time

import networkx as nx
import numpy as np
from _common import print_table
from sklearn.cluster import KMeans

import skperm as sp
from skperm.datasets import make_baskets

BASKETS = make_baskets(planted=[("gin", "tonic"), ("chips", "salsa")], random_state=0)
NUMBERS = np.random.default_rng(0).normal(size=(60, 20))
GRAPH = nx.Graph(nx.karate_club_graph().edges)
LABELS = np.arange(len(BASKETS)) % 2
# The first is the README's example. Each is a miner, a null, a statistic, X and y.
FEATURES = {
    "itemsets": (sp.ItemsetMiner(), sp.SwapNull(), "auto", BASKETS, None),
    "rules": (sp.RuleMiner(), sp.SwapNull(), "auto", BASKETS, None),
    "pairs": (sp.PairMiner(), sp.SwapNull(), "auto", BASKETS, None),
    "closed itemsets": (sp.ItemsetMiner(20, closed=True), sp.SwapNull(), "auto", BASKETS, None),
    "kept itemsets": (
        sp.ItemsetMiner(),
        sp.SwapNull(itemsets=[("gin", "tonic")]),
        "auto",
        BASKETS,
        None,
    ),
    "itemsets against y": (sp.ItemsetMiner(), sp.LabelNull(), "auto", BASKETS, LABELS),
    "columns against y": (None, sp.LabelNull(), "association", NUMBERS, LABELS[:60]),
    "correlations": (None, sp.ShuffleNull(), "correlation", NUMBERS, None),
    "clusters": (KMeans(2), sp.GaussianNull(), "auto", NUMBERS, None),
    "MeanVarNull": (None, sp.MeanVarNull(), "correlation", NUMBERS, None),
    "BiMDL": (sp.BiMDL(), sp.ShuffleNull(), "auto", NUMBERS, None),
    "motifs": (sp.MotifMiner(4), sp.GraphNull(), "auto", GRAPH, None),
    "kept clustering": (
        None,
        sp.GraphNull(preserve="clustering", n_steps=5),
        "assortativity",
        GRAPH,
        None,
    ),
}


def time_first_uses():
    rows = []
    for name, (miner, null, statistic, X, y) in FEATURES.items():
        test = sp.SignificanceWrapper(miner, null, statistic, random_state=0)
        test.set_params(n_resamples=19 if rows else 999)
        started = time.process_time()
        test.fit(X, y).summary()
        rows.append({"feature": name, "CPU s": time.process_time() - started})
    print_table("First uses, in this order in one process", rows)


if __name__ == "__main__":
    if "--in-process" in sys.argv:
        time_first_uses()
    else:
        with tempfile.TemporaryDirectory() as directory:
            environment = os.environ | {"NUMBA_CACHE_DIR": directory}
            subprocess.run([sys.executable, __file__, "--in-process"], env=environment, check=True)
